"""Outlines whose roughness is shape, and not noise."""

import numpy as np
import pytest
from scipy.spatial import ConvexHull

from peakzoom import curvature
from peakzoom.experiments.diffusion import shapes
from peakzoom.experiments.diffusion.tracings import trace
from peakzoom.outlines.polyline import Polyline, to_complex


def draw_cell(rng, process_count):
    """Sixty unevenly spaced points of a body with sharp processes."""
    angles = (np.arange(60) + rng.uniform(-0.45, 0.45, 60)) * 2 * np.pi / 60
    centres = (np.arange(process_count) + rng.uniform(-0.2, 0.2)) * 2 * np.pi / process_count
    processes = np.exp((np.cos(angles - centres[:, None]) - 1) / rng.uniform(0.07, 0.12) ** 2)
    radii = 1 + rng.uniform(0.6, 1.2, process_count) @ processes + rng.normal(0, 0.01, 60)
    return shapes.to_pairs(30 * radii * np.exp(1j * angles))


@pytest.mark.parametrize("seed", range(10))
def test_a_coarse_cell_keeps_its_length_bays_and_bandwidth(seed):
    rng, process_count = np.random.default_rng(seed), 4 + seed % 4
    points = draw_cell(rng, process_count)
    curve = curvature(points)
    assert curve.length == pytest.approx(shapes.measure_perimeter(points), rel=0.02)
    assert curve.length > ConvexHull(points).area
    tips = np.sort([peak.index for peak in curve.peaks if peak.value > 0][:process_count])
    bays = {np.searchsorted(tips, p.index) % process_count for p in curve.peaks if p.value < 0}
    assert len(bays) == process_count
    for _ in range(3):
        jittered = curvature(points + rng.normal(0, 0.3, points.shape))
        assert jittered.bandwidth == pytest.approx(curve.bandwidth, rel=0.25)


@pytest.mark.parametrize("seed", range(4))
def test_a_chain_of_corners_keeps_its_bandwidth_under_jitter(seed):
    rng = np.random.default_rng(seed)
    chain = trace(shapes.blob(20, rng), "8-connected", rng)
    corners = chain[np.diff(chain, 2, axis=0, prepend=chain[-1:], append=chain[:1]).any(axis=1)]
    jittered = curvature(corners + rng.normal(0, 0.02, corners.shape))
    assert jittered.bandwidth == pytest.approx(curvature(corners).bandwidth, rel=0.25)


def test_interpolation_errors_of_a_contour_are_never_taken_for_shape():
    rng = np.random.default_rng(0)
    for _ in range(30):
        shape = shapes.ellipse(rng.uniform(25, 40), 12).placed(rng)
        curve = curvature(trace(shape, "sub-pixel contour", rng))
        assert shape.error(curve.points, curve.values) < 0.25


def test_dense_noise_with_three_collinear_edges_is_not_a_staircase():
    points = shapes.circle(70).at(np.arange(1800) / 1800)
    points += np.random.default_rng(0).normal(0, 0.3, points.shape)
    for _ in range(3):  # Slight turns would rule out a staircase by themselves.
        points = points[np.abs(Polyline(to_complex(points), closed=True).turns) > 0.03]
    points[:4] = np.linspace(points[0], points[3], 4)
    np.testing.assert_allclose(curvature(points).values, 1 / 70, rtol=0.1)


def test_sixty_noisy_points_of_a_smooth_shape_are_still_smoothed():
    shape, rng = shapes.ellipse(40, 25), np.random.default_rng(0)
    points = shape.at(np.arange(60) / 60)
    errors = [
        shape.error(points, curvature(points + rng.normal(0, 0.6, (60, 2))).values)
        for _ in range(10)
    ]
    assert max(errors) < 0.3
