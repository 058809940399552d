"""Diffusion of many signals along one mesh."""

from collections.abc import Callable
from functools import partial

from peakzoom.checks import Array
from peakzoom.smoothing.heat.even import diffuse_even
from peakzoom.smoothing.heat.mesh import Mesh, compute_cell_widths
from peakzoom.smoothing.heat.problem import Boundary
lazy from peakzoom.smoothing.heat.uneven import CellDiffusion


def diffuse_line(signals: Array, mesh: Mesh, bandwidth: float, boundary: Boundary) -> Array:
    """Diffuse each row of `signals`, which are in mesh order."""
    if mesh.size <= (2 if boundary == "fixed" else 1):
        return signals.copy()
    if mesh.intervals is None:
        sigma = bandwidth / mesh.spacing
        solve: Callable[[Array], Array] = partial(diffuse_even, sigma=sigma, boundary=boundary)
    else:
        solve = build_uneven_solver(mesh.intervals, bandwidth, boundary)
    return apply_solver(solve, signals, mesh, boundary)


def apply_solver(
    solve: Callable[[Array], Array], signals: Array, mesh: Mesh, boundary: Boundary
) -> Array:
    """Apply `solve`; with fixed ends, to the interior's deviation from the line between them."""
    if boundary != "fixed":
        return solve(signals)
    positions, first, last = mesh.compute_positions(), signals[:, :1], signals[:, -1:]
    result = (last - first) / positions[-1] * positions
    result += first
    result[:, -1:] = last
    result[:, 1:-1] += solve(signals[:, 1:-1] - result[:, 1:-1])
    return result


def build_uneven_solver(intervals: Array, bandwidth: float, boundary: Boundary) -> CellDiffusion:
    """Return the solver for the free samples. Fixed ends are held at zero."""
    widths = compute_cell_widths(intervals)
    if boundary == "fixed":
        return CellDiffusion(widths[1:-1], intervals[:-1], bandwidth, grounded=True)
    return CellDiffusion(widths, intervals, bandwidth)
