import numpy as np
import pytest
from numpy.testing import assert_allclose

from peakzoom.experiments.diffusion import shapes
from peakzoom.experiments.diffusion.tracings import TRACINGS, trace


def test_an_ellipse_has_its_known_curvature_and_length():
    shape = shapes.ellipse(40, 20)
    assert_allclose([shape.curvature.min(), shape.curvature.max()], [20 / 40**2, 40 / 20**2], 1e-6)
    assert shape.length == pytest.approx(193.768964)


@pytest.mark.parametrize("family", range(len(shapes.FAMILIES)))
def test_random_shapes_turn_once_and_gently(family):
    shape = shapes.draw_shape(family, np.random.default_rng(family))
    assert np.mean(shape.curvature * np.abs(shape.velocity)) == pytest.approx(1)
    assert np.abs(shape.curvature).max() <= 1 / shapes.MIN_RADIUS + 1e-6


@pytest.mark.parametrize("tracing", TRACINGS)
def test_every_tracing_runs_anticlockwise_along_the_shape(tracing):
    rng = np.random.default_rng(0)
    shape = shapes.ellipse(30, 15).placed(rng)
    points = trace(shape, tracing, rng)
    path = points @ [1, 1j]
    area = (path.conj() * np.roll(path, -1)).imag.sum() / 2
    assert area == pytest.approx(np.pi * 30 * 15, rel=0.08)
    assert np.abs(shape.depth(points)).max() < 1.5
    steps = {
        "pixel edges": {1},
        "4-connected": {1},
        "8-connected": {1, 2},
        "marching squares": {0.5, 1},
    }
    if tracing in steps:
        assert set(np.round(np.abs(path - np.roll(path, 1)) ** 2, 6)) == steps[tracing]


def test_the_peer_is_exact_on_a_circle_apart_from_its_shrinkage():
    points = shapes.circle(30).at(np.arange(2000) / 2000)
    shrinkage = np.exp(-((50 * 2 * np.pi / 2000) ** 2) / 2)
    assert_allclose(shapes.estimate_gaussian_curvature(points, 50), 1 / (30 * shrinkage), rtol=1e-5)
