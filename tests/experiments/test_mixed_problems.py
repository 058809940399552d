import numpy as np
import pytest

from peakzoom.experiments.mixed_problem import build_mixed_problem
from peakzoom.experiments.problem_domain import ConstraintRow, Domain, FactorSpec
from peakzoom.experiments.random_mixed_problems import FAMILY_SPECS, generate_mixed_problem

DOMAIN = Domain(
    (
        FactorSpec("a"),
        FactorSpec("b"),
        FactorSpec("temperature", 20, 120),
        FactorSpec("dose", 0.01, 100, log=True),
        FactorSpec("passes", 1, 7, step=2),
        FactorSpec.from_levels("solvent", ["THF", "DMF", "MeCN"]),
    ),
    (ConstraintRow.from_mixture("ab"), ConstraintRow({"a": 100, "temperature": 1}, "<=", 150)),
)


@pytest.fixture(scope="module")
def problems():
    return [generate_mixed_problem(seed) for seed in range(14)]


def test_transform_takes_logarithms_and_inverts():
    point = DOMAIN.encode_settings([0.25, 0.75, 70, 1, 3, "MeCN"])
    np.testing.assert_allclose(DOMAIN.transform(point), [0.25, 0.75, 0.5, 0.5, 1 / 3, 1])
    np.testing.assert_allclose(DOMAIN.inverse_transform(DOMAIN.transform(point)), point)


@pytest.mark.parametrize(("index", "value"), [(1, 0.6), (2, 101), (3, 200), (4, 4), (5, 3)])
def test_each_kind_of_violation_is_infeasible(index, value):
    point = np.array([0.5, 0.5, 100, 1, 3, 0])
    assert DOMAIN.is_feasible(point)
    point[index] = value
    assert not DOMAIN.is_feasible(point)


def test_samples_meet_the_constraints_and_balance_the_steps():
    points = DOMAIN.sample_points(4000, np.random.default_rng(0))
    np.testing.assert_allclose(points[:, 0] + points[:, 1], 1)
    assert np.max(100 * points[:, 0] + points[:, 2]) < 150.001
    values, counts = np.unique(points[:, 4], return_counts=True)
    np.testing.assert_array_equal(values, [1, 3, 5, 7])
    np.testing.assert_allclose(counts, 1000, rtol=0.05)


def test_sampling_an_empty_domain_raises():
    domain = Domain((FactorSpec("a"),), (ConstraintRow({"a": 1}, "<=", -1),))
    with pytest.raises(ValueError, match="meets constraints"):
        domain.sample_points(1, np.random.default_rng(0))


def test_location_matches_a_closed_form_on_an_active_constraint():
    target = np.array([1, 0, 1, 0.75, 0.6, 0.5])

    def evaluate(points):
        return -np.sum((DOMAIN.transform(points) - target) ** 2, axis=-1)

    problem = build_mixed_problem("name", "family", DOMAIN, evaluate, sigma=0, budget=24)
    # With t the scaled temperature: minimise 2 (1 - a)² + (1 - t)² subject to a + t = 1.3.
    expected = [23 / 30, 7 / 30, 20 + 1600 / 30, 10, 5, 1]
    np.testing.assert_allclose(problem.location, expected, rtol=1e-4)


def test_seeds_cycle_through_the_families_deterministically(problems):
    assert [problem.family for problem in problems] == 2 * list(FAMILY_SPECS)
    assert generate_mixed_problem(6).height == problems[6].height
    assert all(problem.budget == 4 * problem.batch_size for problem in problems)
    assert all(24 <= problem.budget <= 96 for problem in problems)


def test_no_feasible_point_exceeds_the_height(problems):
    for problem in problems:
        points = problem.domain.sample_points(50_000, np.random.default_rng(1))
        assert problem.domain.is_feasible(problem.location)
        assert problem.function(points).max() <= problem.height + 1e-9 * problem.scale


@pytest.mark.parametrize(("seed", "expected"), [(0, False), (1, True)])
def test_numeric_optimum_depends_on_the_level_only_where_specified(problems, seed, expected):
    problem = problems[seed]
    points = problem.domain.sample_points(2000, np.random.default_rng(1))
    best_indices = set()
    for level in range(3):
        points[:, problem.domain.is_categorical] = level
        best_indices.add(problem.function(points).argmax())
    assert (len(best_indices) > 1) == expected
