from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import kurtosis

from peakzoom.experiments.random_problems import FAMILIES, generate_problem
from peakzoom.experiments.synthetic_problem import refine_maximum


@pytest.fixture(scope="module")
def problems():
    return [generate_problem(seed) for seed in range(280)]


def test_seed_determines_the_problem(problems):
    repeated = generate_problem(9)
    assert repeated.height == problems[9].height != problems[23].height
    np.testing.assert_array_equal(repeated.location, problems[9].location)


def test_consecutive_seeds_balance_families_and_budgets(problems):
    counts = Counter((problem.family, problem.budget <= 120) for problem in problems[5:19])
    assert len(counts) == 2 * len(FAMILIES)
    for problem in problems[::2]:
        assert max(20, 6 * problem.dimension) <= problem.budget <= 120
        assert problem.budget % 4 == 0
        assert problem.noise_kind != "binary"
    assert all(120 < problem.budget <= 100_000 for problem in problems[1::2])
    assert {problem.dimension for problem in problems} == set(range(1, 9))
    assert 0.4 < np.mean([problem.noise_kind == "gaussian" for problem in problems]) < 0.6


def test_multistart_finds_no_value_above_the_height(problems):
    for problem in problems[:98]:
        points = np.random.default_rng(1).random((4000, problem.dimension))
        values = problem.function(points)
        best = refine_maximum(problem.function, points[np.argsort(values)[-4:]])
        assert problem.function(best) <= problem.height + 1e-9 * problem.scale, problem.name
        assert values.std() == pytest.approx(problem.scale, rel=0.35), problem.name


def test_only_identified_factors_change_the_response(problems):
    for problem in problems:
        points = problem.location + np.diag(np.where(problem.location > 0.5, -0.1, 0.1))
        losses = (problem.height - problem.function(points)) / problem.scale
        np.testing.assert_array_equal(losses > 1e-9, problem.is_identified)
        assert problem.is_identified.all() == (problem.family != "inert")


def test_only_the_boundary_family_peaks_on_a_face(problems):
    for problem in problems:
        assert np.isin(problem.location, [0, 1]).any() == (problem.family == "boundary")


@pytest.mark.parametrize("noise_kind", ["gaussian", "heavy_tailed", "uneven", "binary"])
def test_measurements_are_unbiased(problems, noise_kind):
    problem = next(problem for problem in problems if problem.noise_kind == noise_kind)
    points = np.broadcast_to(problem.location, (200, 200, problem.dimension))
    values = problem.measure(points, np.random.default_rng(0))
    assert values.shape == (200, 200)
    assert abs(values.mean() - problem.height) < 4 * values.std() / 200
    assert (kurtosis(values, axis=None) > 2) == (noise_kind == "heavy_tailed") or (
        set(values.flat) == {0, 1}
    )
    assert (set(values.flat) == {0, 1}) == (noise_kind == "binary")


def test_uneven_noise_follows_its_gradient(problems):
    gradient = np.full(problems[0].dimension, np.log(4) / problems[0].dimension)
    problem = replace(problems[0], noise_kind="uneven", log_sigma_gradient=gradient)
    corners = np.broadcast_to(problem.bounds.T, (20_000, 2, problem.dimension))
    deviations = problem.measure(corners, np.random.default_rng(0)).std(axis=0)
    np.testing.assert_allclose(deviations, problem.sigma * np.array([0.5, 2]), rtol=0.03)
