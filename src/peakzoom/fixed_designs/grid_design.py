"""First-stage designs (step 1): points spread nearly uniformly over a domain."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.ndimage import distance_transform_edt
lazy from scipy.sparse import csc_array

from peakzoom.checks import Array
from peakzoom.fixed_designs.domain import Domain

MAX_NODES = 20_000_000
_GOLDEN_RATIO_CONJUGATE = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True, eq=False)
class GridDesign:
    """Some or all nodes of a regular grid over a domain's extent.

    `nodes` holds their flat positions in a grid of this `shape`; the last axis runs fastest.
    """

    domain: Domain
    shape: tuple[int, ...]
    nodes: NDArray[np.intp]

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def spacing(self) -> float:
        """The widest step between neighbours, as a fraction of a side of the bounds."""
        steps = np.ptp(self.domain.extent, axis=1) / np.subtract(self.shape, 1)
        return float(np.max(steps / self.domain.sides))

    @cached_property
    def points(self) -> Array:
        axes = _build_axes(self.domain.extent, self.shape)
        indices = np.unravel_index(self.nodes, self.shape)
        return np.column_stack([axis[i] for axis, i in zip(axes, indices, strict=True)])

    def select_nodes(self, keep: NDArray[np.bool_]) -> GridDesign:
        return replace(self, nodes=self.nodes[keep])

    def fill_grid(self, values: Array) -> Array:
        """Values (batch, n) as whole grids.

        An absent node takes the mean of its neighbours or, if it has none, the nearest value.
        """
        if len(self) == math.prod(self.shape):
            return values.reshape(-1, *self.shape)
        nearest, adjacent, neighbours = self._imputation
        grids = values[:, nearest]
        grids[:, adjacent] = values @ neighbours
        return grids.reshape(-1, *self.shape)

    @cached_property
    def _imputation(self) -> tuple[NDArray[np.intp], NDArray[np.intp], Any]:
        """Each node's nearest point, the absent nodes next to a point, and their weights."""
        row = np.full(self.shape, -1)
        row.flat[self.nodes] = np.arange(len(self))
        indices = distance_transform_edt(row < 0, return_distances=False, return_indices=True)
        flat = np.arange(row.size).reshape(self.shape)
        sources, targets = [], []
        for axis in range(row.ndim):
            rows, flats = np.moveaxis(row, axis, 0), np.moveaxis(flat, axis, 0)
            for here, there in [(np.s_[1:], np.s_[:-1]), (np.s_[:-1], np.s_[1:])]:
                is_donor = (rows[here] < 0) & (rows[there] >= 0)
                sources.append(rows[there][is_donor])
                targets.append(flats[here][is_donor])
        adjacent, column, counts = np.unique(
            np.concatenate(targets), return_inverse=True, return_counts=True
        )
        entries = 1 / counts[column], (np.concatenate(sources), column)
        return row[tuple(indices)].ravel(), adjacent, csc_array(entries, (len(self), len(adjacent)))


def build_full_grid(domain: Domain, per_side: int) -> GridDesign:
    """Every node of a grid with `per_side` nodes on each axis that lies in the domain."""
    return _build_grid(domain, (per_side,) * domain.dimension)


def build_near_uniform(domain: Domain, size: int) -> GridDesign:
    """Exactly `size` points, whose gaps and separation are both of order size^(-1/d).

    The grid is the coarsest with enough nodes whose sides differ by at most one node. Its
    surplus nodes are left out, scattered so that they do not merge into larger gaps.

    Examples
    --------
    >>> design = build_near_uniform(Domain(np.array([[0.0, 1.0], [0.0, 1.0]])), 55)
    >>> design.shape, design.points.shape
    ((8, 7), (55, 2))
    """
    d = domain.dimension

    def build_with_total(total: int) -> GridDesign:
        return _build_grid(domain, tuple((total + d - 1 - axis) // d for axis in range(d)))

    low = high = d * max(int(size ** (1 / d)), 2)
    while len(build_with_total(high)) < size:
        low, high = high, high + max(high // (4 * d), 1)
    totals = range(low, high + 1)
    design = build_with_total(
        totals[bisect_left(totals, size, key=lambda t: len(build_with_total(t)))]
    )
    # Neighbours differ in phase by over a third, so no two in the lowest third are neighbours.
    steps = 0.35 + 0.3 * (_GOLDEN_RATIO_CONJUGATE * np.arange(1, d + 1) % 1)
    phases = (0.5 + steps @ np.unravel_index(design.nodes, design.shape)).round(9) % 1
    kept = np.sort(np.argsort(phases.round(9), kind="stable")[len(design) - size :])
    return replace(design, nodes=design.nodes[kept])


def _build_axes(box: Array, shape: tuple[int, ...]) -> list[Array]:
    return [np.linspace(low, high, side) for (low, high), side in zip(box, shape, strict=True)]


def _build_grid(domain: Domain, shape: tuple[int, ...]) -> GridDesign:
    if math.prod(shape) > MAX_NODES:
        raise ValueError(
            f"the first stage needs a grid of {' × '.join(map(str, shape))} nodes, "
            f"but the limit is {MAX_NODES:,}: use fewer points, or tighter bounds"
        )
    unit_axes = _build_axes(domain.box.transform(domain.extent.T).T, shape)
    mesh = np.meshgrid(*unit_axes, indexing="ij", sparse=True)
    inside = np.ones(shape, dtype=bool)
    for normal, offset in zip(*domain.faces, strict=True):
        inside &= sum(map(np.multiply, normal, mesh, strict=True)) <= offset
    return GridDesign(domain, shape, np.flatnonzero(inside))
