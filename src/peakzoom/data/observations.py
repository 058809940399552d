"""The input of the model."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from peakzoom.checks import Array

type Index = NDArray[np.intp]
type Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Observations:
    """One response at `points` (n, d) in model coordinates. A failed run has the value NaN.

    `block` numbers the groups of runs that may differ by a constant. Offsets between batches are
    expected to be small. Those of a block with `is_shifted`, such as earlier runs, may have any
    size. The response is reported for `reference_block`, or else for the average unshifted run.
    """

    points: Array
    values: Array
    block: Index
    is_shifted: Mask
    reference_block: int | None = None

    def select(self, rows: Mask | Index) -> Self:
        index = np.flatnonzero(rows) if rows.dtype == bool else rows
        points = self.points.take(index, axis=0)  # several times as fast as indexing
        return replace(self, points=points, values=self.values[index], block=self.block[index])

    @property
    def reference_weights(self) -> Array:
        """The weight of each block's offset in the reported response."""
        counts = np.bincount(self.block, minlength=len(self.is_shifted)).astype(float)
        preferred = ~self.is_shifted
        if self.reference_block is not None:
            preferred = np.arange(len(counts)) == self.reference_block
        weights = counts * preferred if counts @ preferred else counts
        return weights / weights.sum()


def embed_points(points: Array, level_counts: Index) -> Array:
    """Centre (..., d) points and expand each category to one column a level, numeric columns first.

    Different levels are at distance 1, like the ends of a numeric range.
    """
    if not level_counts.any():
        return points - 0.5
    columns = [points[..., level_counts == 0] - 0.5]
    for axis in np.flatnonzero(level_counts):
        levels = np.arange(level_counts[axis])
        columns.append(((points[..., axis, None] == levels) - 1 / len(levels)) / np.sqrt(2))
    return np.concatenate(columns, axis=-1)
