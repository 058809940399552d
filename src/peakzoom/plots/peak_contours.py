"""Panels over two factors or three parts of a mixture."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm
from matplotlib.contour import ContourSet

from peakzoom.checks import Array
from peakzoom.plots import peak_panels as panels
from peakzoom.plots.labels import PLAIN, label_axes, shorten_label
from peakzoom.plots.peak_data import PlotData
from peakzoom.plots.peak_slices import TRIANGLE, Slice
from peakzoom.plots.style import BLACK, GREY

# The grid size for edges that cost no prediction.
_FINE_GRID_SIZE = 161


class ContourPlotter:
    """Draws `planes` on one colour scale."""

    def __init__(self, data: PlotData, planes: Sequence[Slice]) -> None:
        self.data = data
        self.means = {p: p.predict_band(p.build_grid())[0] for p in planes if data.peak.surrogate}

    @cached_property
    def norm(self) -> BoundaryNorm:
        values = [mean[p.compute_slack(p.build_grid()) > 0] for p, mean in self.means.items()]
        pooled = np.concatenate([[self.data.peak.height], *(values or [self.data.y])])
        # The worst values would take up most of the scale, and hide the shape near the peak.
        ends = np.nanquantile(pooled, [0, 0.95] if self.data.peak.minimum else [0.05, 1])
        levels = ticker.MaxNLocator(12).tick_values(*ticker.MaxNLocator().nonsingular(*ends))
        return BoundaryNorm(levels, 256, extend="both")

    def draw(self, plane: Slice, ax: Axes) -> None:
        data, norm = self.data, self.norm
        if plane in self.means:
            grid, means = plane.build_grid(), self.means[plane]
            _fill(ax, grid, means, norm.boundaries, norm=norm, extend="both", gid="mean")
        order = np.argsort(-data.y if data.peak.minimum else data.y, kind="stable")
        edges = np.where(norm(data.y[order]) < 100, "white", BLACK)
        style = {"c": data.y[order], "norm": norm, "edgecolors": edges, "gid": "runs"}
        style["linewidths"] = min(0.5, 8 / np.sqrt(len(order)))
        for settings, marks in (data.x[order], style), (data.failures, panels.FAILURE):
            x, y = plane.compute_coordinates(settings).T
            panels.draw_points(ax, x, y, plane.compute_opacity(settings), **marks)
        _draw_frame(ax, plane)


def draw_region(plane: Slice, ax: Axes) -> None:
    """Magnify the joint confidence region of two factors."""
    region, window = plane.data.peak.region, panels.compute_close_up_window(plane.data)
    assert region is not None
    grid = plane.build_grid(_FINE_GRID_SIZE, window)
    is_inside = np.asarray(region.contains(grid))
    colour, alpha = panels.BAND["color"], panels.BAND["alpha"]
    _fill(ax, grid, is_inside, [0.5, 1.5], colors=[colour], alpha=alpha, gid="region")
    _draw_frame(ax, plane, window)


def _fill(ax: Axes, grid: Array, values: Array, levels: Any, **style: Any) -> None:
    size = round(np.sqrt(len(grid)))
    ax.contourf(*np.vstack([grid.T, values]).reshape(3, size, size), levels, **style)


def _draw_frame(ax: Axes, plane: Slice, window: Array | None = None) -> None:
    """Draw the limits, the constraints, the scales and the estimate."""
    data, intervals = plane.data, plane.data.peak.location_interval
    grid = plane.build_grid(window=window)
    for name, scores in plane.compute_limit_scores(grid):
        hatches = [panels.get_hatch(name)]
        _fill(ax, grid, scores, [-1e3, 0], colors=["#FFFFFF66"], hatches=hatches, gid="limit")
    if data.space.constraints:
        grid = plane.build_grid(_FINE_GRID_SIZE, window)
        _fill(ax, grid, plane.compute_slack(grid), [0, 2], colors="none", gid="feasible")
        *layers, feasible = ax.findobj(ContourSet)
        for layer in layers:
            layer.set_clip_path(feasible.get_paths()[0], ax.transData)
    if plane.is_ternary:
        _draw_triangle(ax, plane)
    else:
        for index, axis in enumerate(plane.axes):
            panels.set_scale(ax, "xy"[index], data, axis, None if window is None else window[index])
        label_axes(ax, *(data.names[axis] for axis in plane.axes), width=panels.LABEL_WIDTH)
    if plane.has_estimate:
        intervals = None if plane.is_ternary or intervals is None else intervals[plane.axes]
        panels.draw_estimate(ax, plane.compute_coordinates(data.estimate), intervals)


def _draw_triangle(ax: Axes, plane: Slice) -> None:
    """Each part has its scale on the edge that runs anticlockwise to its vertex."""
    ax.set(xlim=(-0.17, 1.17), ylim=(-0.2, 0.95), aspect="equal")
    ax.set_axis_off()
    ax.fill(*TRIANGLE.T, fill=False, edgecolor=BLACK, linewidth=0.6, zorder=2)
    corners, centred = plane.build_settings(TRIANGLE), {"ha": "center", "va": "center", **PLAIN}
    for index, (axis, rotation) in enumerate(zip(plane.axes, (60, 0, -60), strict=True)):
        vertex, start, other = TRIANGLE[[index, index - 1, index - 2]]
        low, high = corners[[index - 1, index], axis]
        middle = (start + vertex) / 2
        normal = (middle - other) / np.linalg.norm(middle - other)
        name = shorten_label(plane.data.names[axis], 20)
        ax.annotate(name, middle + 0.19 * normal, rotation=rotation, **centred)
        for value in ticker.MaxNLocator(7, steps=panels.TICK_STEPS).tick_values(low, high):
            if 0.02 < (fraction := (value - low) / (high - low)) < 0.98:
                ends = fraction * vertex + (1 - fraction) * np.array([start, other])
                ax.plot(*ends.T, color=GREY, linewidth=0.4, zorder=2)
                position = ends[0] + 0.07 * normal
                ax.annotate(f"{value:g}", position, size=7, rotation=rotation, **centred)
