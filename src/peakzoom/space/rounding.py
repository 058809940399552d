"""Round settings to few digits without violating constraints."""

import numpy as np
from numpy.typing import NDArray

from peakzoom.checks import Array
from peakzoom.space.box import Box
from peakzoom.space.polytope import Polytope

# Removes round-off, as in 0.30000000000000004, and survives a spreadsheet's 15 digits.
_MAX_DIGITS = 14


def _count_decimals(magnitudes: Array, digits: int) -> NDArray[np.intp]:
    return digits - 1 - np.floor(np.log10(magnitudes) + 1e-12).astype(np.intp)


def _count_max_decimals(box: Box, settings: Array) -> NDArray[np.intp]:
    magnitudes = np.where(box.is_log, settings, np.abs(box.bounds).max(axis=1))
    return _count_decimals(magnitudes, _MAX_DIGITS)


def choose_decimals(box: Box, settings: Array, digits: int) -> NDArray[np.intp]:
    """Return (n, d) decimals: `digits` of the batch's spread, or of the value if logarithmic."""
    spread, width = np.ptp(settings, axis=0), np.ptp(box.bounds, axis=1)
    spread = np.where(spread > 1e-12 * width, spread, width)  # a smaller spread is round-off
    decimals = _count_decimals(np.where(box.is_log, settings, spread), digits)
    limit = _count_max_decimals(box, settings)
    return np.where(box.is_discrete, limit, np.minimum(decimals, limit))


def round_decimals(values: Array, decimals: NDArray[np.intp]) -> Array:
    """Round each value to its own number of decimals."""
    rounded = np.empty_like(values)
    for count in range(decimals.min(initial=0), decimals.max(initial=0) + 1):
        if (mask := decimals == count).any():
            rounded[mask] = values[mask].round(count)
    return rounded


def round_within_polytope(polytope: Polytope, settings: Array, decimals: NDArray[np.intp]) -> Array:
    """Round feasible settings one factor at a time, and let the others restore feasibility."""
    limit = _count_max_decimals(polytope, settings)
    scales = polytope.compute_scales(settings)
    # The least sensitive factor comes last and absorbs the error. Absent parts stay absent.
    order = np.lexsort((decimals, scales))
    scales[polytope.is_discrete | (settings == polytope.bounds.T[:, None]).any(axis=0)] = 0
    settings = settings.copy()
    for axes in order.T:
        rows = np.flatnonzero(scales[np.arange(len(axes)), axes])
        # Try the nearest value, then its neighbour. If both fail, the factor keeps its digits.
        for shift in (0, 1):
            trial, trial_scales, cell = settings[rows], scales[rows], (rows, axes[rows])
            values = round_decimals(settings[cell], decimals[cell])
            values += shift * np.sign(settings[cell] - values) * 10.0 ** -decimals[cell]
            values = round_decimals(values, decimals[cell]).clip(*polytope.bounds[axes[rows]].T)
            trial_cell = np.arange(len(rows)), axes[rows]
            trial[trial_cell], trial_scales[trial_cell] = values, 0
            trial = polytope.project_continuous(trial, trial_scales)
            is_accepted = polytope.is_feasible(trial)
            settings[rows[is_accepted]] = trial[is_accepted]
            scales[rows[is_accepted]] = trial_scales[is_accepted]
            rows = rows[~is_accepted]
    rounded = round_decimals(settings, limit).clip(*polytope.bounds.T)
    return np.where(polytope.is_feasible(rounded)[:, None], rounded, settings)
