"""The accuracy of the automatic bandwidth."""

import numpy as np
import pytest

from peakzoom import curvature
from peakzoom.experiments.diffusion import shapes
from peakzoom.experiments.diffusion.tracings import STAIRCASES, TRACINGS, trace

ELLIPSE = shapes.ellipse(40, 20)
TURN = np.exp(1j * shapes.ANGLES)
# Kinds of shape that played no part in choosing the method's constants.
UNSEEN = [
    shapes.Shape(45 * (TURN + 0.2 * TURN**-2)),
    shapes.polar(lambda angle: 30 * (1 + 0.7 * np.cos(angle))),
    shapes.Shape(60 * TURN.real + 22j * TURN.imag + 35j * TURN.real**2),
    shapes.polar(lambda angle: 70 + 18 * np.exp(12 * (np.cos(angle) - 1))),
]


def measure_error(shape, points):
    curve = curvature(points)
    return shape.error(curve.points, curve.values)


@pytest.mark.parametrize("tracing", STAIRCASES)
@pytest.mark.parametrize(("shape", "limit"), [(shapes.circle(30), 0.05), (ELLIPSE, 0.17)])
def test_staircases_meet_their_targets(tracing, shape, limit):
    rng = np.random.default_rng(0)
    for placed in [
        shape,
        shapes.Shape(shape.path + 0.5 + 0.5j),
        *(shape.placed(rng) for _ in "abc"),
    ]:
        assert measure_error(placed, trace(placed, tracing, rng)) < limit


@pytest.mark.parametrize("tracing", TRACINGS)
def test_unseen_shapes_beat_the_oracle_tuned_gaussian(tracing):
    rng, ratios = np.random.default_rng(0), []
    for shape in (shape.placed(rng) for shape in UNSEEN):
        points = trace(shape, tracing, rng)
        ratios.append(measure_error(shape, points) / shapes.compute_oracle_error(shape, points))
    assert np.exp(np.mean(np.log(ratios))) < 1


def test_a_staircase_has_the_length_of_its_curve():
    assert curvature(trace(ELLIPSE, "pixel edges", None)).length == pytest.approx(
        ELLIPSE.length, 0.005
    )


def test_a_flat_side_nearly_along_the_pixels_is_not_taken_for_bends():
    shape = shapes.Shape(shapes.rounded_square(50, 8).path * np.exp(0.06j) + 0.3)
    assert len(curvature(trace(shape, "marching squares", None)).peaks) == 4


@pytest.mark.parametrize("tracing", ["pixel edges", "8-connected", "noisy"])
def test_points_interpolated_along_the_edges_add_nothing(tracing):
    points = trace(ELLIPSE, tracing, np.random.default_rng(0))
    fractions = np.arange(4)[:, None] / 4
    dense = points[:, None] + fractions * (np.roll(points, -1, axis=0) - points)[:, None]
    assert measure_error(ELLIPSE, dense.reshape(-1, 2)) < 0.12


def test_noise_far_wider_than_the_spacing_is_removed():
    exact = ELLIPSE.at(np.arange(2000) / 2000)
    noisy = exact + np.random.default_rng(0).normal(0, 1, exact.shape)
    assert ELLIPSE.error(exact, curvature(noisy).values) < 0.15


@pytest.mark.parametrize("count", [16, 24, 64])
def test_a_few_exact_points_are_not_taken_for_noise(count):
    points = ELLIPSE.at(np.arange(count) / count)
    curve = curvature(points)
    assert ELLIPSE.error(points, curve.values) < 1.1 * ELLIPSE.error(points, curve.raw)


def test_fine_exact_teeth_and_a_lone_bump_are_kept():
    gear = shapes.flower(10, 30, 0.004)
    assert measure_error(gear, gear.at(np.arange(300) / 300)) < 0.05
    bump = shapes.polar(lambda angle: 30 + 0.5 * np.exp(400 * (np.cos(angle) - 1)))
    assert measure_error(bump, bump.at(np.arange(600) / 600)) < 0.05
