"""Gaps in an uneven mesh, which are filled with missing samples."""

import numpy as np
from numpy.typing import NDArray
lazy from scipy.ndimage import percentile_filter

from peakzoom.checks import Array

WINDOW = 65  # Intervals from which the local spacing is estimated.
GROWTH = 1.25  # The ratio of successive intervals inside a gap.


def estimate_gap_spacings(intervals: Array, periodic: bool) -> Array:
    """Return the local spacing at each interval that is an outlier, and infinity elsewhere.

    Random positions leave intervals of up to about log(n) interquartile ranges, which are kept.
    """
    finite = intervals if periodic else intervals[:-1]
    spacings = np.full(len(intervals), np.inf)
    if finite.max() > 2 * finite.min():
        window, mode = min(WINDOW, len(finite) | 1), "wrap" if periodic else "reflect"
        lower, upper = (percentile_filter(finite, q, window, mode=mode) for q in (25, 74.9))
        outlying = np.flatnonzero(finite > 2 * upper + (np.log(len(finite)) + 5) * (upper - lower))
        spacings[outlying] = (lower + upper)[outlying] / 2
    return spacings


def subdivide_gaps(
    intervals: Array, spacings: Array, bandwidth: float
) -> tuple[Array, NDArray[np.intp]]:
    """Return the intervals of a mesh with nodes inside each gap, and the original nodes' indices.

    Otherwise a sample beside a gap fills half of it, and outweighs its neighbours. That adds less
    noise than an end has while gap² < 2 · bandwidth · spacing, so those gaps are not subdivided.
    """
    gaps = np.flatnonzero(intervals / (2 * bandwidth) > spacings / intervals.clip(max=1e300))
    gaps = gaps[np.isfinite(spacings[gaps])]
    ratios = intervals[gaps] / spacings[gaps]
    counts = np.ones(len(intervals), dtype=np.intp)
    counts[gaps] = 2 * np.log1p(ratios / 2 * (GROWTH - 1)) / np.log(GROWTH) + 1.5
    starts = np.cumsum(counts) - counts
    parents = np.repeat(np.arange(len(intervals)), counts)
    ranks = np.arange(len(parents)) - starts[parents]
    depths = np.minimum(ranks, counts[parents] - 1 - ranks)
    # The outer intervals equal the local spacing, and the inner ones fill the remainder.
    result = np.where(counts > 1, spacings, intervals)[parents]
    inner, widths = depths > 0, GROWTH**depths * (depths > 0)
    gap, totals = parents[inner], np.add.reduceat(widths, starts)
    result[inner] = widths[inner] / totals[gap] * (intervals[gap] - 2 * spacings[gap])
    return result, starts
