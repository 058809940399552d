"""A k-d tree held in two arrays, in which every node is a contiguous run of points."""

import numpy as np
from numpy.typing import NDArray

from peakzoom.checks import Array

LEAF_SIZE = 16


def build_tree(points: Array) -> tuple[NDArray[np.intp], Array]:
    """Order points of shape (n, d) so that neighbours are close in memory, and box them.

    Returns
    -------
    order : ndarray, shape (n,)
        The permutation. Each node covers an aligned run of it whose length is a power of two.
    boxes : ndarray, shape (nodes, 2, d)
        The lowest and highest corner of each node. The root is node 1, node k has children 2k and
        2k + 1, and an empty node has the corners (inf, -inf).
    """
    n, d = points.shape
    leaves = 1 << ((n - 1) // LEAF_SIZE).bit_length()
    boxes = np.empty((2 * leaves, 2, d))
    boxes[:, 0], boxes[:, 1] = np.inf, -np.inf
    columns = np.ascontiguousarray(points.T)
    order = np.argsort(columns[0]) if d == 1 else np.arange(n)
    for level in range(leaves.bit_length()):
        nodes = 1 << level
        size = LEAF_SIZE * leaves // nodes
        starts = np.arange(0, n, size)
        ordered = columns.take(order, axis=1)
        low = np.minimum.reduceat(ordered, starts, axis=1).T
        high = np.maximum.reduceat(ordered, starts, axis=1).T
        boxes[nodes : nodes + len(starts), 0] = low
        boxes[nodes : nodes + len(starts), 1] = high
        if d > 1 and nodes < leaves:
            order = order[_halve_runs(ordered, np.argmax(high - low, axis=1), size)]
    return order, boxes


def _halve_runs(columns: Array, axes: NDArray[np.intp], size: int) -> NDArray[np.intp]:
    """Return the permutation that splits each run of `size` points in half along its axis."""
    n = columns.shape[1]
    keys = np.full(len(axes) * size, np.inf)
    keys[:n] = columns.take(np.repeat(axes * n, size)[:n] + np.arange(n))
    moves = np.argpartition(keys.reshape(-1, size), size // 2, axis=1)
    moves += np.arange(0, n, size)[:, None]
    return moves[moves < n]
