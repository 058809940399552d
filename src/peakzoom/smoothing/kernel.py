"""Gaussian kernel smoothing, for comparison with diffusion."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.signal import oaconvolve

from peakzoom.checks import Array, positive
from peakzoom.smoothing.heat.mesh import compute_cell_widths
from peakzoom.smoothing.heat.problem import build_problem
from peakzoom.smoothing.heat.solve import smooth_present

RADIUS = 9  # Bandwidths, beyond which the Gaussian is below rounding.
BLOCK_SIZE = 64


def kernel_smooth(
    y: ArrayLike, bandwidth: float, x: ArrayLike | None = None, *, renormalize: bool = True
) -> Array:
    """Convolve `y` with a Gaussian, weighting each sample by the width of its cell.

    Parameters
    ----------
    y : array_like
        Signals along the last axis. Missing values are treated as in `diffuse`.
    bandwidth : float
        The Gaussian's σ in the units of `x`.
    x : array_like, optional
        Positions, as for `diffuse`. If they are uneven, the cost grows with the bandwidth.
    renormalize : bool
        Scale the weights at each position to sum to 1. Without this the estimate falls towards
        half the signal at the ends, where half the kernel finds no data.

    Examples
    --------
    >>> kernel_smooth(np.ones(7), 1.0, renormalize=False).round(2)
    array([0.7 , 0.94, 1.  , 1.  , 1.  , 0.94, 0.7 ])
    >>> kernel_smooth(np.ones(7), 1.0).round(2)
    array([1., 1., 1., 1., 1., 1., 1.])
    """
    bandwidth = positive(bandwidth, "bandwidth")
    problem = build_problem(y, x, "reflect", -1, None).fill_gaps(bandwidth)
    (mesh,) = problem.meshes
    width, rows = bandwidth / mesh.spacing, problem.values.reshape(-1, mesh.size)
    if mesh.intervals is None:
        convolve = partial(_sum_even, width=width)
    else:
        convolve = partial(_sum_uneven, intervals=mesh.intervals / mesh.spacing, width=width)
    if renormalize:
        result = smooth_present(convolve, rows)[0]
    else:
        result = convolve(np.nan_to_num(rows)) / (width * np.sqrt(2 * np.pi))
    return problem.restore_layout(result.reshape(problem.values.shape), y)


def _sum_even(rows: Array, width: float) -> Array:
    radius = int(min(RADIUS * width + 1, rows.shape[1] - 1))
    kernel = np.exp(-0.5 * (np.arange(-radius, radius + 1) / width) ** 2)
    return oaconvolve(rows, kernel[None], mode="same", axes=1)


def _sum_uneven(rows: Array, intervals: Array, width: float) -> Array:
    positions = np.append(0, np.cumsum(intervals[:-1])) / width
    weighted, sums = rows * compute_cell_widths(intervals), np.empty_like(rows)
    for start in range(0, len(positions), BLOCK_SIZE):
        targets = positions[start : start + BLOCK_SIZE]
        near = slice(*np.searchsorted(positions, [targets[0] - RADIUS, targets[-1] + RADIUS]))
        kernel = np.exp(-0.5 * (positions[near, None] - targets) ** 2)
        sums[:, start : start + BLOCK_SIZE] = weighted[:, near] @ kernel
    return sums
