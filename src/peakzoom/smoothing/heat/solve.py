"""Selection of the solver for a problem, and normalisation for its missing values."""

from collections.abc import Callable, Sequence

import numpy as np

from peakzoom.checks import Array
from peakzoom.smoothing.heat.line import diffuse_line
from peakzoom.smoothing.heat.problem import HeatProblem
lazy from peakzoom.smoothing.heat.oblique import diffuse_oblique
lazy from peakzoom.smoothing.heat.spectral import diffuse_with_fixed_faces


def solve_heat(
    problem: HeatProblem, values: Array, widths: Sequence[float], correlation: Array | None = None
) -> Array:
    """Diffuse finite `values` by σ = `widths` along the axes, with the kernel's `correlation`."""
    # Long before the upper limit, only the steady state is left.
    active = [
        (axis, mesh, min(width, 1e12 * mesh.spacing * mesh.size))
        for axis, mesh, width in zip(problem.axes, problem.meshes, widths, strict=True)
        if width > 1e-30 * mesh.spacing
    ]
    if not active:
        return values.copy()
    if correlation is None and (problem.boundary != "fixed" or len(active) == 1):
        for axis, mesh, width in reversed(active):
            lines = values.swapaxes(axis, -1)
            rows = diffuse_line(lines.reshape(-1, mesh.size), mesh, width, problem.boundary)
            values = rows.reshape(lines.shape).swapaxes(axis, -1)
        return values

    steps = np.array([width / mesh.spacing for _, mesh, width in active])
    axes, last = [axis for axis, _, _ in active], range(-len(active), 0)
    grids = np.moveaxis(values, axes, last)
    if correlation is None:
        grids = diffuse_with_fixed_faces(grids, steps**2 / 2)
    else:
        kept = [problem.axes.index(axis) for axis in axes]
        covariance = correlation[np.ix_(kept, kept)] * np.outer(steps, steps)
        grids = diffuse_oblique(grids, covariance, problem.boundary)
    return np.moveaxis(grids, last, axes)


def smooth_present(smooth: Callable[[Array], Array], values: Array) -> tuple[Array, Array]:
    """Return the weighted means of the values that are not NaN, and their total weights."""
    present = ~np.isnan(values)
    weights = np.where(present, smooth(present.astype(float)), np.nan)
    return smooth(np.where(present, values, 0)) / weights, weights
