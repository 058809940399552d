"""Distinguishing measurements that are told twice from true replicates."""

import numpy as np

from peakzoom.checks import Array
from peakzoom.study.batch import Batch
from peakzoom.tables.table import format_ranges

# A replicate may be this fraction of each range from its planned settings.
_SETTING_TOLERANCE = 0.01
# Replicates are rejected if equal responses are less probable than this.
_MIN_TIE_PROBABILITY = 1e-3


def reject_repeats(batches: list[Batch], x: Array, y: Array, offsets: Array) -> None:
    """Raise ValueError if rows of (x, y) duplicate earlier rows and are not plausible replicates.

    `offsets` holds each row's distance from the unrecorded run that it would fill, as a fraction
    of the ranges, or infinity if no run is left.
    """
    earlier = [
        np.column_stack([batch.x[rows], batch.y[rows]])
        for batch in batches
        for rows in [batch.recorded & (np.isin(batch.y[:, 0], y[:, 0]) | batch.is_failed)]
    ]
    repeated = _find_duplicates(np.vstack([*earlier, np.column_stack([x, y])]))[-len(y) :]
    if not repeated.any():
        return
    tolerance = 0 if repeated.all() and len(y) > 2 else _SETTING_TOLERANCE
    is_unplanned = (offsets[repeated] > tolerance).any()
    # Failures repeat at a setting whatever the noise, so only measured values are evidence.
    tie_count = int(np.isfinite(y[:, 0]).sum()) * bool(repeated.all())
    if (is_unplanned or _is_doubled(x, y)) or (
        tie_count and _estimate_tie_rate(batches) ** tie_count < _MIN_TIE_PROBABILITY
    ):
        raise ValueError(
            f"x and y at {format_ranges('row', np.flatnonzero(repeated))} have been told already, "
            "so nothing was recorded. Tell each measurement once; for a true replicate, give the "
            "settings as ask() lists them."
        )


def _is_doubled(x: Array, y: Array) -> bool:
    """Whether the rows are one list given twice, which a random run order all but rules out."""
    rows, half = np.column_stack([x, y]), len(y) // 2
    return half >= 4 and np.array_equal(rows[:half], rows[half:]) and bool(np.ptp(x, axis=0).any())


def _estimate_tie_rate(batches: list[Batch]) -> float:
    """The fraction of replicates that repeat a response: 1 without noise, or without replicates."""
    ties = replicates = 1
    for batch in batches:
        rows = np.column_stack([batch.x, batch.y])[np.isfinite(batch.y[:, 0])]
        ties += int(_find_duplicates(rows).sum())
        replicates += int(_find_duplicates(rows[:, : batch.x.shape[1]]).sum())
    return ties / replicates


def _find_duplicates(rows: Array) -> np.ndarray:
    """A mask of the rows that equal an earlier row. All non-finite values are equal."""
    rows = np.where(np.isfinite(rows), rows, np.inf)
    order = np.lexsort(rows.T)
    duplicates = np.zeros(len(rows), bool)
    duplicates[order[1:]] = (rows[order[1:]] == rows[order[:-1]]).all(axis=1)
    return duplicates
