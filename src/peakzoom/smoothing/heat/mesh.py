"""The positions along one axis: sorted, with ties merged, and classified as even or uneven."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from peakzoom.checks import Array, finite_array
from peakzoom.smoothing.heat.gaps import estimate_gap_spacings


@dataclass
class Mesh:
    """`size` increasing positions, either `spacing` apart or separated by uneven `intervals`.

    The last interval wraps to the first position, and is infinite unless the axis is periodic.
    `rows` gives each sample's position index, where the samples were unsorted or tied.
    """

    size: int
    spacing: float = 1.0
    intervals: Array | None = None
    rows: NDArray[np.intp] | None = None

    @cached_property
    def gap_spacings(self) -> Array:
        assert self.intervals is not None
        return estimate_gap_spacings(self.intervals, bool(np.isfinite(self.intervals[-1])))

    def compute_positions(self) -> Array:
        """Return each position's distance from the first, in units of `spacing`."""
        if self.intervals is None:
            return np.arange(self.size, dtype=float)
        return np.append(0, np.cumsum(self.intervals[:-1])) / self.spacing

    def gather(self, values: Array, axis: int) -> Array:
        """Put samples in the mesh's order, averaging the non-missing ones at each position."""
        if self.rows is None:
            return values
        ordered = np.moveaxis(values, axis, -1)[..., np.argsort(self.rows, kind="stable")]
        if len(self.rows) > self.size:
            counts, present = np.bincount(self.rows), ~np.isnan(ordered)
            terms = np.array([np.where(present, ordered, 0), present])
            totals, weights = np.add.reduceat(terms, np.cumsum(counts) - counts, axis=-1)
            ordered = totals / np.where(weights > 0, weights, np.nan)
        return np.moveaxis(ordered, -1, axis)

    def scatter(self, values: Array, axis: int) -> Array:
        """Give each sample the value at its position."""
        return values if self.rows is None else np.take(values, self.rows, axis)


def build_mesh(
    x: ArrayLike | None, size: int, periodic: bool, period: float | None, tolerance: float
) -> Mesh:
    """Return the mesh of `size` samples at positions `x`, which default to 0, 1, 2, ...

    It is even if, beyond rounding, every interval equals the mean to the relative `tolerance`.
    """
    if x is None and period is None:
        return Mesh(size)
    positions = np.arange(size, dtype=float) if x is None else finite_array(x, "x")
    if positions.shape != (size,):
        raise ValueError(
            f"x must hold one position for each of the {size:,} samples along the smoothed axis, "
            f"got shape {positions.shape}; use axis= to smooth along another axis"
        )
    rounding = 4 * np.spacing(np.abs(positions).max())
    if period is not None:
        positions = positions % period
    rows = None
    if not (positions[1:] > positions[:-1]).all():
        positions, rows = np.unique(positions, return_inverse=True)
    size, span = len(positions), positions[-1] - positions[0]
    if size == 1:
        return Mesh(1, rows=rows)

    spacing = span / (size - 1)
    intervals = np.diff(positions, append=np.inf)
    if periodic:
        intervals[-1] = (intervals[0] + intervals[-2]) / 2 if period is None else period - span
    deviation = np.abs((intervals if periodic else intervals[:-1]) - spacing).max()
    even = deviation <= min(rounding, spacing / 100) + tolerance * spacing
    return Mesh(size, spacing, None if even else intervals, rows)


def compute_cell_widths(intervals: Array) -> Array:
    """Return the width of each position's cell: half the interval on either side.

    An open end has no interval beyond it, and mirrors the one before it.
    """
    inner, last = intervals[:-1], intervals[-1:]
    parts = (inner[:1], inner, inner[-1:]) if last[0] == np.inf else (last, intervals)
    around = np.concatenate(parts)
    return (around[:-1] + around[1:]) / 2
