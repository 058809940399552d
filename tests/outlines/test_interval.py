import numpy as np
import pytest

from peakzoom import curvature
from peakzoom.experiments.diffusion import shapes
from peakzoom.experiments.diffusion.tracings import trace


@pytest.mark.parametrize(
    ("tracing", "options"),
    [
        ("marching squares", {}),
        ("sub-pixel contour", {}),
        ("noisy", {}),
        ("noisy", {"closed": False}),
        ("noisy", {"adaptive": False}),
    ],
)
def test_the_interval_covers_the_true_curvature(tracing, options):
    rng, coverages = np.random.default_rng(0), []
    for family in range(21):
        shape = shapes.draw_shape(family, rng)
        points = trace(shape, tracing, rng)
        curve = curvature(
            points[: len(points) * 2 // 3] if "closed" in options else points, **options
        )
        coverages.append(shape.measure_coverage(curve.points, curve.curvature_interval))
    assert 0.9 < np.mean(coverages) < 0.99


def test_a_wide_bandwidth_only_extends_the_interval_to_its_estimate():
    points = trace(shapes.ellipse(40, 20), "noisy", np.random.default_rng(0))
    low, high = curvature(points).curvature_interval.T
    curve = curvature(points, 20)
    assert curve.values.max() < 0.08 < 0.1 < high.max()
    expected = np.minimum(low, curve.values), np.maximum(high, curve.values)
    assert np.array_equal(curve.curvature_interval.T, expected)
