"""The significant peaks of a curvature function."""

from collections.abc import Callable
from operator import le, lt

import numpy as np
from numpy.typing import NDArray

from peakzoom.checks import Array
from peakzoom.outlines.arc_mesh import ArcMesh

STANDARD_ERRORS = 3
MIN_FRACTION = 0.02  # Of the mean absolute curvature.
MAX_RIPPLE = 0.25  # Of a peak's height: the largest side lobe that the smoother gives it.


def find_peak_indices(values: Array, errors: Array, radii: Array, mesh: ArcMesh) -> list[int]:
    """Return the convex maxima and concave minima, strongest first.

    A peak's height and prominence must be several standard `errors`. A low one within `radii` of
    a high one is a ripple of the smoother.
    """
    floor = max(MIN_FRACTION * mesh.average(np.abs(values)), 1e-6 / mesh.length)
    thresholds = np.maximum(STANDARD_ERRORS * errors, floor)
    peaks = np.concatenate([_find_maxima(v, thresholds, mesh.closed) for v in (values, -values)])
    peaks = peaks[np.argsort(-np.abs(values[peaks]), kind="stable")]
    heights, positions = np.abs(values[peaks]), mesh.positions[peaks]
    ripple = np.zeros(len(peaks), dtype=bool)
    for rank in np.flatnonzero(MAX_RIPPLE * heights > heights.min(initial=np.inf)):
        distances = np.abs(positions - positions[rank])
        if mesh.closed:
            distances = np.minimum(distances, mesh.length - distances)
        ripple |= (distances < radii[peaks]) & (heights < MAX_RIPPLE * heights[rank])
    return peaks[~ripple].tolist()


def _find_maxima(values: Array, thresholds: Array, closed: bool) -> NDArray[np.intp]:
    """Return the local maxima whose height and prominence reach their `thresholds`."""
    count = len(values)
    order = (np.arange(count + 1) + values.argmin()) % count if closed else np.arange(count)
    slopes = np.sign(np.diff(values[order]))
    order = order[np.concatenate([[True], slopes[1:] != slopes[:-1], [True]])]
    heights = values[order]
    # Of two equal maxima, the first counts as the higher.
    left, right = _find_bases(heights, lt), _find_bases(heights[::-1], le)[::-1]
    return order[heights - np.maximum(np.maximum(left, right), 0) >= thresholds[order]]


def _find_bases(heights: Array, is_lower: Callable[[float, float], bool]) -> Array:
    """Return the lowest value between each height and the last one before it that is higher."""
    stack: list[tuple[float, float]] = []
    bases = []
    for height in heights.tolist():
        base = height
        while stack and is_lower(stack[-1][0], height):
            base = min(base, stack.pop()[1])
        stack.append((height, base))
        bases.append(base)
    return np.array(bases)
