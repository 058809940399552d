"""The marks and scales that the panels of a Peak's plot share."""

from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from peakzoom.checks import Array
from peakzoom.plots.peak_data import PlotData
from peakzoom.plots.style import BLACK, BLUE, GREEN, GREY, ORANGE, PURPLE, SKY, VERMILION

type Style = dict[str, Any]

# Indexed by `PlotData.group`, so the last is for earlier runs. Vermilion marks the estimate.
GROUP_COLOURS = np.array([GREY, BLUE, GREEN, ORANGE, PURPLE, BLACK])
ESTIMATE: Style = {"marker": "D", "markersize": 6, "color": VERMILION, "markeredgecolor": "white"}
FAILURE: Style = {"marker": "x", "color": "#B2182B", "gid": "failures"}
CURVE: Style = {"color": BLACK, "linewidth": 1.0}
BAND: Style = {"color": SKY, "alpha": 0.4, "linewidth": 0}
LABEL_WIDTH, TICK_STEPS = 28, (1, 2, 5, 10)


def get_hatch(limit_name: str | None) -> str:
    """Return the pattern for predicted failures (None) or for a violated response limit."""
    return "///" if limit_name is None else "\\\\\\"


def set_scale(ax: Axes, which: str, data: PlotData, axis: int, window: Array | None = None) -> None:
    """Give the "x" or "y" axis the scale of a factor, over `window` or its whole range."""
    space, is_log = data.space, data.space.is_log[axis]
    low, high = space.bounds[axis] if window is None else window
    margin = 0.04 * np.array([-1, 1])
    ends = np.array([low, high])
    limits = ends * (high / low) ** margin if is_log else ends + (high - low) * margin
    ax.set(**{f"{which}scale": "log" if is_log else "linear", f"{which}lim": limits})
    scale = getattr(ax, f"{which}axis")
    scale.set_major_locator(ticker.MaxNLocator(5, steps=TICK_STEPS, integer=space.steps[axis] >= 1))
    if is_log:
        scale.set(major_formatter="{x:g}", minor_formatter=ticker.NullFormatter())
        if high >= 10 * low:
            subs = (1,) if high >= 100 * low else (1, 3)
            scale.set_major_locator(ticker.LogLocator(subs=subs, numticks=5))


def draw_estimate(ax: Axes, position: Array, intervals: Array | None = None) -> None:
    """Mark `position` with its (2, 2) `intervals`, which do not affect the axis limits."""
    x, y = position
    if intervals is not None:
        reach = 1e3 * np.abs(ax.get_ylim()).max()
        for ends in (intervals[0], [y, y]), ([x, x], np.clip(intervals[1], -reach, reach)):
            ax.add_artist(Line2D(*ends, color=VERMILION, zorder=4))
    ax.plot(x, y, zorder=5, gid="estimate", **ESTIMATE)


def draw_points(ax: Axes, x: Array, y: Array, opacity: Array, **style: Any) -> None:
    if len(x):
        size = np.clip(150 / np.sqrt(len(x)), 3, 16)
        style = {
            "linewidths": int("marker" in style),
            "zorder": 3,
            "rasterized": len(x) > 500,
        } | style
        ax.scatter(x, y, s=size, **style).set_alpha(opacity.tolist())


def compute_close_up_window(data: PlotData) -> Array:
    """Return (d, 2) limits around the intervals, which have no width on a boundary."""
    assert data.peak.location_interval is not None
    ends = data.space.transform(data.peak.location_interval.T)
    widths = ends[1] - ends[0]
    margin = 0.6 * np.maximum(widths, max(widths.max() / 10, 1e-7))
    return data.space.inverse_transform(np.clip(ends + np.outer([-1, 1], margin), 0, 1)).T
