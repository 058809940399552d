"""Panels of the response along one factor."""

import numpy as np
from matplotlib.axes import Axes

from peakzoom.checks import Array
from peakzoom.plots import peak_panels as panels
from peakzoom.plots.labels import PLAIN, label_axes, shorten_label
from peakzoom.plots.peak_slices import Slice
from peakzoom.plots.style import GREY

_GRID_SIZE = 151
# The most levels of a Choice, and the most steps of a Range, that are drawn one by one.
_MAX_LEVELS = 12


def draw_profile(line: Slice, ax: Axes, window: Array | None = None) -> None:
    """Draw the runs, and the prediction with its interval. A `window` (2,) makes a close-up."""
    data, (axis,) = line.data, line.axes
    peak, space = data.peak, data.space
    grid = line.build_grid(_GRID_SIZE, None if window is None else window[None])
    positions = None
    if space.level_counts[axis]:
        indices, labels, _ = zip(*sorted(data.rank_levels(axis)[:_MAX_LEVELS]), strict=True)
        grid, positions = (
            np.array(indices, float)[:, None],
            np.full(space.level_counts[axis], np.nan),
        )
        positions[list(indices)] = range(len(indices))
        texts = [shorten_label(label) for label in labels]
        rotation = 90 if len(texts) * max(map(len, texts)) > 24 else 0
        ax.set_xticks(range(len(texts)), texts, rotation=rotation, **PLAIN)
        ax.set_xlim(-0.5, len(texts) - 0.5)
    else:
        panels.set_scale(ax, "x", data, axis, window)
        if space.value_counts[axis] <= _MAX_LEVELS:
            grid = np.unique(space.snap_to_steps(line.build_settings(grid))[:, [axis]], axis=0)

    def compute_x(values: Array) -> Array:
        return values if positions is None else positions[np.rint(values).astype(int)]

    _draw_prediction(ax, line, grid, compute_x(grid[:, 0]))
    if window is None:
        x, colours = compute_x(data.x[:, axis]), panels.GROUP_COLOURS[data.group]
        panels.draw_points(ax, x, data.y, 0.9 * line.compute_opacity(data.x), c=colours)
        # Failed runs have no response, so they go along the bottom edge.
        x, opacity = compute_x(data.failures[:, axis]), line.compute_opacity(data.failures)
        style = panels.FAILURE | {"transform": ax.get_xaxis_transform()}
        panels.draw_points(ax, x, np.full(len(x), 0.03), opacity, **style)
    if line.has_estimate:
        intervals = None
        if peak.location_interval is not None:
            intervals = np.array([peak.location_interval[axis], peak.height_interval])
        position = np.append(compute_x(data.estimate[[axis]]), peak.height)
        panels.draw_estimate(ax, position, intervals)
    label_axes(ax, data.names[axis], data.response, width=panels.LABEL_WIDTH)


def _draw_prediction(ax: Axes, line: Slice, grid: Array, x: Array) -> None:
    peak, (axis,) = line.data.peak, line.axes
    if peak.surrogate is None:
        if peak.surface is not None:
            is_fitted = np.abs(x - peak.surface.centre[axis]) <= peak.surface.scale[axis]
            ax.plot(
                x[is_fitted], peak.surface(line.build_settings(grid))[is_fitted], **panels.CURVE
            )
        return
    is_feasible = line.compute_slack(grid) > 0
    mean, low, high = np.where(is_feasible, line.predict_band(grid), np.nan)
    if len(grid) <= _MAX_LEVELS:
        ax.vlines(x, low, high, **panels.BAND).set_linewidth(8)
        ax.plot(x, mean, "_", markersize=8, gid="mean", **panels.CURVE)
    else:
        ax.fill_between(x, low, high, **panels.BAND)
        ax.plot(x, mean, gid="mean", **panels.CURVE)
    # Each grid value stands for the span up to halfway to its neighbours.
    left, right = ax.get_xlim()
    edges = np.repeat([left, *(x[1:] + x[:-1]) / 2, right], 2)[1:-1]
    for name, scores in line.compute_limit_scores(grid):
        is_violated = np.repeat(is_feasible & (scores < 0), 2)
        span = ax.fill_between(
            edges, 0, 1, is_violated.tolist(), transform=ax.get_xaxis_transform()
        )
        span.set(facecolor="none", edgecolor=GREY, linewidth=0, hatch=panels.get_hatch(name))
