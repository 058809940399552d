import numpy as np
import pytest

from peakzoom.experiments.standard_problems import build_standard_problems
from peakzoom.experiments.synthetic_problem import refine_maximum

PUBLISHED_MINIMA = {
    "branin": 0.397887,
    "six_hump_camel": -1.0316,
    "hartmann_3": -3.86278,
    "hartmann_6": -3.32237,
    "log_goldstein_price": np.log(3),
    "rosenbrock": 0,
    "styblinski_tang": -39.166166 * 4,
    "ackley": 0,
    "levy": 0,
    "michalewicz": -1.80130341,
}


@pytest.fixture(params=PUBLISHED_MINIMA)
def problem(request):
    return {problem.name: problem for problem in build_standard_problems()}[request.param]


def test_height_is_the_published_optimum(problem):
    assert problem.height == pytest.approx(-PUBLISHED_MINIMA[problem.name], abs=5e-5)


def test_multistart_finds_no_value_above_the_height(problem):
    points = np.random.default_rng(0).random((20_000, problem.dimension))
    best = refine_maximum(problem.function, points[np.argsort(problem.function(points))[-10:]])
    assert problem.function(best) <= problem.height + 1e-9 * problem.scale


def test_maximum_is_off_centre_and_budget_fits_four_batches(problem):
    assert np.abs(problem.location - 0.5).max() > 0.15
    assert problem.budget in range(24, 121, 4)
