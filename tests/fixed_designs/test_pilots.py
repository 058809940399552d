import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize

import peakzoom as pz
from peakzoom.experiments.problems import BELITSER
from peakzoom.fixed_designs.domain import build_domain
from peakzoom.fixed_designs.first_stage import METHODS, PilotOptions
from peakzoom.fixed_designs.grid_design import build_full_grid
from peakzoom.fixed_designs.pilots import build_loess_pilot

SQUARE = build_domain(BELITSER.bounds)
DESIGN = build_full_grid(SQUARE, 25)


def responses(points, runs):
    repeated = np.broadcast_to(points, (runs, *points.shape))
    return BELITSER.measure(repeated, np.random.default_rng(0))


def test_the_published_pilot_is_the_best_grid_point_of_loess():
    y = responses(DESIGN.points, 5)
    locations, heights = build_loess_pilot(DESIGN, 0.085)(y)
    fitted = pz.loess(DESIGN.points, y, span=0.085, degree=1).fitted
    assert_array_equal(locations, DESIGN.points[fitted.argmax(axis=1)])
    assert_allclose(heights, fitted.max(axis=1))


def test_refinement_climbs_the_loess_surface():
    y = responses(DESIGN.points, 3)
    starts, grid_heights = build_loess_pilot(DESIGN, 0.085)(y)
    locations, heights = build_loess_pilot(DESIGN, 0.085, refine=True)(y)
    assert np.all(heights > grid_heights)
    for row, start, location, height in zip(y, starts, locations, heights, strict=True):
        predict = pz.loess(DESIGN.points, row, span=0.085, degree=1).predict
        assert_allclose(predict([location]), height)
        peer = minimize(lambda x, p: -p([x])[0], start, (predict,), method="Nelder-Mead")
        assert height > -peer.fun - 1e-3


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("size", [625, 1000])
def test_a_batch_equals_its_runs_one_by_one(method, size):
    pilot = PilotOptions(SQUARE, method, 3, True).build(size).pilot
    y = responses(pilot.design.points, 3)
    y[1, ::7] = np.nan
    together = pilot(y[[0, 2]])
    for k, row in enumerate([0, 2]):
        assert_allclose(pilot(y[[row]])[0][0], together[0][k], atol=1e-9)
    assert_allclose(pilot(y)[0][[0, 2]], together[0], atol=1e-9)


@pytest.mark.parametrize("method", METHODS)
def test_every_pilot_finds_the_published_peak_in_most_runs(method):
    pilot = PilotOptions(SQUARE, method, 3, False).build(625).pilot
    errors = BELITSER.squared_error(pilot(responses(pilot.design.points, 300))[0])
    assert np.mean(errors > 0.02) < 0.08


@pytest.mark.parametrize("d", [1, 2, 3])
def test_the_polynomial_pilot_is_exact_for_its_degree(d):
    location = np.linspace(0.41, 0.57, d)
    pilot = PilotOptions(build_domain([(0, 1)] * d), "polynomial", 4, True, grid=11).build().pilot
    u = pilot.design.points - location
    found, height = pilot(np.sum(0.5 * u**3 - u**2, axis=1)[None])
    assert_allclose(found[0], location, atol=1e-5)
    assert_allclose(height, 0, atol=1e-9)
