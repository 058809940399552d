import numpy as np
import pytest
from numpy.testing import assert_allclose

from peakzoom import curvature
from peakzoom.experiments.diffusion import shapes
from peakzoom.experiments.diffusion.tracings import STAIRCASES, pixel_edges, trace


@pytest.mark.parametrize("tracing", [*STAIRCASES, "noisy", "exact, coarse"])
def test_an_ellipse_has_two_peaks_and_a_circle_none(tracing):
    rng = np.random.default_rng(0)
    curve = curvature(trace(shapes.ellipse(40, 20), tracing, rng))
    assert_allclose(sorted(peak.point for peak in curve.peaks), [(-40, 0), (40, 0)], atol=2.5)
    for index, point, arc_length, value in curve.peaks:
        assert value == pytest.approx(0.1, rel=0.2)
        assert (*point, arc_length) == (*curve.points[index], curve.arc_length[index])
    assert curvature(trace(shapes.circle(30).placed(rng), tracing, rng)).peaks == ()


def test_bays_are_negative_peaks_and_the_strongest_come_first():
    values = np.array(
        [p.value for p in curvature(trace(shapes.flower(40, 5, 0.2), "4-connected", None)).peaks]
    )
    assert sorted(np.sign(values)) == [-1] * 5 + [1] * 5
    assert (np.diff(np.abs(values)) <= 0).all()


@pytest.mark.parametrize("rounding", [0.5, 6])
def test_a_rectangle_has_four_corners_and_no_ripples(rounding):
    x, y = np.abs(np.indices((121, 121)) - 60)
    mask = np.hypot(np.maximum(x - 45, 0), np.maximum(y - 20, 0)) < rounding
    peaks = curvature(pixel_edges(mask)).peaks
    assert len(peaks) == 4
    corners = np.abs(np.subtract([peak.point for peak in peaks], 60))
    assert_allclose(corners, [np.add([45, 20], 0.7 * rounding)] * 4, atol=1.5)
