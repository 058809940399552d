"""The validated arguments that `diffuse` and `choose_bandwidth` have in common."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import ArrayLike, NDArray

from peakzoom.checks import Array, finite_array, one_of, positive, real_array
from peakzoom.smoothing.heat.gaps import subdivide_gaps
from peakzoom.smoothing.heat.mesh import Mesh, build_mesh

Boundary = Literal["reflect", "fixed", "periodic"]
Axes = int | Sequence[int] | None

# Relative tolerances for even spacing. A grid's coordinates may have been saved rounded.
LINE_TOLERANCE, GRID_TOLERANCE = 1e-12, 0.01


class HeatProblem(NamedTuple):
    """Initial values in mesh order, with one mesh for each smoothed axis.

    `missing` marks the input's NaN values, if it has any. `nodes` indexes the input's positions
    in a mesh whose gaps were filled.
    """

    values: Array
    axes: tuple[int, ...]
    meshes: tuple[Mesh, ...]
    boundary: Boundary
    missing: NDArray[np.bool_] | None
    nodes: NDArray[np.intp] | None = None

    @property
    def complete(self) -> bool:
        return self.missing is None and self.nodes is None

    def fill_gaps(self, bandwidth: float) -> HeatProblem:
        """Return the problem with NaN samples inside the gaps that matter at this bandwidth."""
        mesh, axis = self.meshes[0], self.axes[0]
        if mesh.intervals is None or not bandwidth or np.isinf(mesh.gap_spacings.min()):
            return self
        intervals, nodes = subdivide_gaps(mesh.intervals, mesh.gap_spacings, bandwidth)
        if len(intervals) == mesh.size:
            return self
        values = np.full_like(self.values.take(np.zeros(len(intervals), int), axis), np.nan)
        values.swapaxes(axis, 0)[nodes] = self.values.swapaxes(axis, 0)
        filled = Mesh(len(intervals), mesh.spacing, intervals, mesh.rows)
        return self._replace(values=values, meshes=(filled,), nodes=nodes)

    def restore_layout(self, values: Array, y: ArrayLike) -> Array:
        """Return `values` in the order of the input `y`, and missing or masked where `y` is."""
        if self.nodes is not None:
            values = values.take(self.nodes, self.axes[0])
        for axis, mesh in zip(self.axes, self.meshes, strict=True):
            values = mesh.scatter(values, axis)
        if self.missing is not None:
            values[self.missing] = np.nan
        return np.ma.masked_invalid(values) if isinstance(y, np.ma.MaskedArray) else values


def build_problem(
    y: ArrayLike, x: Any, boundary: Boundary, axis: Axes, period: float | None, dimension: int = 1
) -> HeatProblem:
    """Validate the input. Without `axis`, the last `dimension` axes are smoothed."""
    values, missing = real_array(y, "y"), None
    if not (values.size and -np.inf < values.min() <= values.max() < np.inf):
        missing = np.isnan(values)
        finite_array(np.where(missing, 0, values), "y")
        if missing.all():
            raise ValueError("y has no values to smooth: all are NaN or masked")
    periodic = one_of(boundary, "boundary", ("reflect", "fixed", "periodic")) == "periodic"
    axes = _check_axes(values, axis, dimension)
    grid = len(axes) > 1
    if period is not None:
        period = positive(period, "period")
        if not periodic or grid:
            raise ValueError("period needs boundary='periodic' and a single smoothed axis")

    meshes, tolerance = [], GRID_TOLERANCE if grid else LINE_TOLERANCE
    for number, positions in zip(axes, _split_positions(x, len(axes)), strict=True):
        mesh = build_mesh(positions, values.shape[number], periodic, period, tolerance)
        if grid and mesh.intervals is not None:
            raise ValueError(
                f"a grid must be evenly spaced, but the steps of x along axis {number} range from "
                f"{mesh.intervals[:-1].min():g} to {mesh.intervals[:-1].max():g}; "
                "smooth an uneven grid one axis at a time"
            )
        values = mesh.gather(values, number)
        meshes.append(mesh)
    return HeatProblem(values, axes, tuple(meshes), boundary, missing)


def _check_axes(values: Array, axis: Axes, dimension: int) -> tuple[int, ...]:
    if values.ndim == 0:
        raise ValueError(f"y must be an array, got the single number {values}")
    if values.ndim < dimension:
        raise ValueError(
            f"y needs an axis for each of the {dimension} bandwidths, got shape {values.shape}; "
            "the arguments are y, bandwidth and x, in that order"
        )
    if axis is None:
        if dimension == 1 and values.shape[-1] == 1 < values.size:
            raise ValueError(
                f"y has shape {values.shape}, and its last axis holds nothing to smooth; "
                "use axis=0 to smooth down a column"
            )
        return tuple(range(values.ndim - dimension, values.ndim))
    axes = normalize_axis_tuple(axis, values.ndim, "axis")
    if not axes or dimension not in (1, len(axes)):
        raise ValueError(f"axis must name {dimension} axes, one per bandwidth, got {axis!r}")
    return axes


def _split_positions(x: Any, dimension: int) -> list[Any]:
    if x is None:
        return [None] * dimension
    listed = isinstance(x, tuple | list) or getattr(x, "ndim", 0) == 2
    if listed and len(x) == dimension and all(hasattr(vector, "__len__") for vector in x):
        return list(x)
    if dimension > 1:
        raise ValueError(f"x must be {dimension} vectors, the coordinates along each smoothed axis")
    return [x]
