"""The search on functions with a known peak. The report measures the rates precisely."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from peakzoom.experiments.problems import BELITSER, YOO_GHOSAL
from peakzoom.experiments.standard_problems import build_standard_problems
from peakzoom.space.factors import Choice, Range

STANDARD = {problem.name: problem for problem in build_standard_problems()}


@pytest.fixture(scope="session")
def find_peaks(run_search):
    def find(measure, factors, budget, count, **options):
        return [
            run_search(measure, factors, budget, k, **options).build_peak() for k in range(count)
        ]

    return find


def add_noise(function, sd):
    return lambda x, rng: function(x) + rng.normal(0, sd, len(x))


@pytest.mark.parametrize(("problem", "target"), [(BELITSER, 1.5e-5), (YOO_GHOSAL, 2e-7)])
def test_the_published_functions(find_peaks, problem, target):
    # Six runs give the mean to about half, so the limit is three times the target.
    peaks = find_peaks(problem.measure, 2, problem.budget, 6)
    assert problem.squared_error(np.array([peak.location for peak in peaks])).mean() < 3 * target


def test_the_answer_stays_on_the_side_of_an_edge_where_runs_work(find_peaks):
    def evaluate(x):
        return np.where(x[:, 0] > 0.6, np.nan, x[:, 0] - 2 * (x[:, 1] - 0.5) ** 2)

    for peak in find_peaks(add_noise(evaluate, 0.02), 2, 120, 3):
        assert 0.57 < peak.location[0] <= 0.6
        assert peak.region.contains([0.6, 0.5])
        assert peak.n_failed < 40
        assert ("", "limit") in peak.uncertainty.faces


def test_scattered_failures_are_harmless(find_peaks, noisy_hill):
    def measure(x, rng):
        return np.where(rng.random(len(x)) < 0.25, np.nan, noisy_hill(x, rng))

    for peak in find_peaks(measure, 2, 120, 2):
        assert_allclose(peak.location, 0.37, atol=0.03)
        assert peak.status == "interior"


def test_a_lopsided_kink_is_covered(find_peaks):
    measure = add_noise(lambda x: -np.maximum(0.4 - x[:, 0], 4 * (x[:, 0] - 0.4)), 0.05)
    # At 85%, five misses in ten have a chance of 1%.
    assert sum(peak.region.contains([0.4]) for peak in find_peaks(measure, 1, 300, 10)) >= 6


@pytest.mark.parametrize(("name", "budget"), [("log_goldstein_price", 1000), ("hartmann_3", 3000)])
def test_standard_functions_are_covered_and_interior(find_peaks, name, budget):
    problem = STANDARD[name]
    peaks = find_peaks(add_noise(problem.function, 0.1), problem.dimension, budget, 4)
    assert sum(peak.region.contains(problem.location) for peak in peaks) >= 3
    assert "boundary" not in [peak.status for peak in peaks]


def test_a_win_rate_stays_a_probability(run_search):
    def measure(x, rng):
        return 1.0 * (rng.random(len(x)) < 0.97 * np.exp(-np.sum((x - 0.35) ** 2, axis=1)))

    peak = run_search(measure, 3, 120).build_peak()
    assert 0 <= peak.height_interval[0] <= 0.97 <= peak.height_interval[1] <= 1


def test_stepped_factors_give_the_best_setting_that_can_be_run(run_search):
    factors = [Range(0, 1, step=1), Range(0, 1, step=0.25)]
    measure = add_noise(lambda x: x[:, 0] - 4 * (x[:, 1] - 0.55) ** 2, 0.05)
    peak = run_search(measure, factors, 40).build_peak()
    assert (peak.location.tolist(), peak.status) == ([1, 0.5], "interior")
    assert peak.height_interval[0] < 0.99 < peak.height_interval[1]


def test_each_category_has_its_own_best_loading(run_search):
    def evaluate(x):
        best_loading, height = np.array([[3, 0.1, 1], [0.5, 1, 0.2]])[:, x[:, 1].astype(int)]
        return height * np.exp(-(np.log10(x[:, 0] / best_loading) ** 2))

    factors = {"loading": (0.01, 10), "solvent": Choice(["THF", "DMF", "MeCN"])}
    peak = run_search(add_noise(evaluate, 0.03), factors, 48).build_peak()
    assert peak.settings == {"loading": pytest.approx(0.1, rel=0.3), "solvent": "DMF"}
    assert peak.choice_probabilities["solvent"]["DMF"] > 0.9


def test_six_factors_on_a_budget_of_thirty(run_search):
    measure = add_noise(lambda x: -np.sum((x - 0.37) ** 2, axis=1), 0.01)
    assert_allclose(run_search(measure, 6, 30).build_peak().location, 0.37, atol=0.1)


def test_a_large_budget_keeps_paying(run_search, noisy_hill):
    assert_allclose(run_search(noisy_hill, 2, 100_000).build_peak().location, 0.37, atol=1e-3)


def test_a_quadratic_without_noise_is_exact(run_search):
    hessian = np.array([[-2.0, 0.6], [0.6, -0.5]])

    def measure(x, rng):
        return 7 + np.einsum("ni,ij,nj->n", x - [1, 4], hessian, x - [1, 4]) / 2

    peak = run_search(measure, [(0, 3), (0, 10)], 100).build_peak()
    assert_allclose([*peak.location, peak.height], [1, 4, 7], atol=1e-4)
    assert_allclose(peak.hessian, hessian, atol=1e-2)


HARD_NOISE = {
    "Cauchy": lambda x, f, rng: f + 0.02 * rng.standard_cauchy(len(x)),
    "proportional": lambda x, f, rng: f * rng.normal(1, 0.2, len(x)),
    "outliers": lambda x, f, rng: rng.normal(f, 0.05) + 1e3 * (rng.random(len(x)) < 0.01),
    "overflows": lambda x, f, rng: np.where(rng.random(len(x)) < 0.02, 9.9e37, rng.normal(f, 0.05)),
    "repeatable": lambda x, f, rng: f + 0.07 * np.sin(x @ [1e4, 1e5]),
    "rounded": lambda x, f, rng: f.round(1),
    "penalty": lambda x, f, rng: np.where(x.sum(axis=1) > 1.1, -1e9, rng.normal(f, 0.05)),
    "binary": lambda x, f, rng: 1.0 * (rng.random(len(x)) < f),
}


@pytest.mark.parametrize("kind", HARD_NOISE)
def test_hard_noise(find_peaks, hill, kind):
    peaks = find_peaks(lambda x, rng: HARD_NOISE[kind](x, hill(x), rng), 2, 600, 3)
    assert np.median([np.abs(peak.location - 0.37).max() for peak in peaks]) < 0.03
    assert np.median([abs(peak.height - 1) for peak in peaks]) < 0.1


STATUSES = {
    "interior": lambda x: np.exp(-8 * np.sum((x - 0.4) ** 2, axis=1)),
    "boundary": lambda x: x[:, 0] - (x[:, 1] - 0.5) ** 2,
    "ridge": lambda x: np.exp(-8 * (x[:, 0] - 0.4) ** 2),
    "ambiguous": lambda x: np.cos(4 * np.pi * (x[:, 0] - 0.25)) - 4 * (x[:, 1] - 0.5) ** 2,
    "flat": lambda x: np.zeros(len(x)),
}


@pytest.mark.parametrize("status", STATUSES)
def test_status(find_peaks, status):
    peaks = find_peaks(add_noise(STATUSES[status], 0.05), 2, 300, 3, stages=2)
    assert [peak.status for peak in peaks].count(status) >= 2


def test_pure_noise_is_seldom_a_peak(find_peaks):
    peaks = find_peaks(lambda x, rng: rng.normal(size=len(x)), 1, 60, 20, stages=2)
    assert [peak.status for peak in peaks].count("interior") <= 2
    assert sum(peak.height_interval[0] <= 0 <= peak.height_interval[1] for peak in peaks) >= 17


def test_a_constant_rules_out_nothing(run_search):
    peak = run_search(lambda x, rng: np.full(len(x), 5.0), 2, 60).build_peak()
    assert (peak.status, peak.height) == ("flat", 5)
    assert peak.region.contains([[0, 0], [1, 0], [1, 1]]).all()


def test_twin_peaks_are_both_in_the_region_and_the_valley_is_not(find_peaks):
    measure = add_noise(lambda x: np.cos(4 * np.pi * (x[:, 0] - 0.25)), 0.1)
    regions = [peak.region for peak in find_peaks(measure, 1, 200, 6, stages=2)]
    first, valley, second = np.sum([r.contains([[0.25], [0.5], [0.75]]) for r in regions], axis=0)
    assert (min(first, second) >= 4, valley) == (True, 0)


def test_later_batches_keep_exploring(run_search, noisy_hill):
    search = run_search(noisy_hill, 2, 600)
    first = type(search)(search.settings, search.stages[:1]).build_peak()
    assert search.build_peak().resolution < 0.95 * first.resolution
