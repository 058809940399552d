"""Count and list the feasible combinations of discrete factors."""

import math

import numpy as np
from numpy.typing import NDArray

from peakzoom.checks import Array
from peakzoom.space.polytope import Polytope

# Keeps the arrays within about 1 GB.
_MAX_ROWS = 5_000_000


def _find_step_ranges(polytope: Polytope, sums: Array, axis: int) -> tuple[Array, Array]:
    """Return the first step index of `axis` that each row of partial sums allows, and how many."""
    column = polytope.constraints.matrix[:, axis]
    is_used = column != 0
    limits = np.array(polytope.compute_limits(np.arange(polytope.dimension) > axis))
    ends = (limits[:, None] - sums)[..., is_used] / column[is_used]
    ends = (ends - polytope.bounds[axis, 0]) / polytope.steps[axis]
    first = np.ceil(ends.min(axis=0).max(axis=1, initial=0))
    last = np.floor(ends.max(axis=0).min(axis=1, initial=polytope.value_counts[axis] - 1))
    return first, np.maximum(last - first + 1, 0)


def _expand_ranges(
    polytope: Polytope, axis: int, first: Array, counts: Array
) -> tuple[NDArray[np.intp], Array]:
    """Return the parent row and the setting of every step in the ranges."""
    parents = np.repeat(np.arange(len(first)), counts.astype(np.intp))
    indices = np.arange(len(parents)) + (first + counts - counts.cumsum())[parents]
    return parents, polytope.bounds[axis, 0] + polytope.steps[axis] * indices


def enumerate_settings(polytope: Polytope) -> Array:
    """Return every feasible row, extending only the prefixes that can still be completed."""
    if not polytope.is_discrete.all():
        name = polytope.names[polytope.is_discrete.argmin()]
        raise ValueError(f"cannot enumerate the space: the factor {name!r} is continuous")
    settings = np.empty((1, 0))
    for axis in range(polytope.dimension):
        sums = settings @ polytope.constraints.matrix[:, :axis].T
        first, counts = _find_step_ranges(polytope, sums, axis)
        if counts.sum() > _MAX_ROWS:
            raise ValueError(f"cannot enumerate more than {_MAX_ROWS:,} combinations")
        parents, values = _expand_ranges(polytope, axis, first, counts)
        settings = np.column_stack([settings[parents], values])
    return polytope.snap_to_steps(settings)


def count_combinations(polytope: Polytope) -> int:
    """Count by dynamic programming over the distinct partial sums of the constraints."""
    matrix = polytope.constraints.matrix
    sums, weights = np.zeros((1, len(matrix))), np.ones(1)
    for axis in range(polytope.dimension):
        first, counts = _find_step_ranges(polytope, sums, axis)
        if axis == polytope.dimension - 1 or counts.sum() * len(matrix) > _MAX_ROWS:
            break
        parents, values = _expand_ranges(polytope, axis, first, counts)
        sums = sums[parents] + values[:, None] * matrix[:, axis]
        keys = np.rint(sums / polytope.tolerances)
        _, rows, groups = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        sums, weights = sums[rows], np.bincount(groups, weights[parents])
    return int(weights @ counts) * math.prod(map(int, polytope.value_counts[axis + 1 :]))
