"""Any number of measurements, reduced to as many as a plot can show."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from peakzoom.checks import Array

_MAX_CELLS_PER_SIDE = 4096  # Finer than any plot.


class Cells(NamedTuple):
    """Centres `x` of shape (m, d), and the mean response `y` in each."""

    x: Array
    y: Array


def cell_means(x: Array, y: Array, max_count: int = 4096) -> Cells:
    """Average replicates and, if over `max_count` points remain, neighbours on a grid.

    Failed measurements are left out.

    >>> cells = cell_means(np.array([[0.0], [1], [1], [2]]), np.array([5, 1, 2, np.nan]))
    >>> cells.x.ravel(), cells.y
    (array([0., 1.]), array([5. , 1.5]))
    """
    usable = np.isfinite(y)
    x, y = x[usable], y[usable]
    if not len(y):
        return Cells(x, y)
    cell = _assign_cells(x, min(_MAX_CELLS_PER_SIDE, int(2 ** (62 / x.shape[1]))))
    if cell.max() >= max_count:
        cell = _assign_cells(x, int(max_count ** (1 / x.shape[1]) + 1e-9))
    count = np.bincount(cell)
    means = [np.bincount(cell, column) / count for column in (*x.T, y)]
    return Cells(np.column_stack(means[:-1]), means[-1])


def _assign_cells(x: Array, per_side: int) -> NDArray[np.intp]:
    """Number the occupied cells of a grid over the points, and give each point's number."""
    keys = np.zeros(len(x), dtype=np.int64)
    for column in x.T:
        fraction = (column - column.min()) / (np.ptp(column) or 1)
        keys = keys * per_side + np.minimum((fraction * per_side).astype(np.int64), per_side - 1)
    return np.unique(keys, return_inverse=True)[1]
