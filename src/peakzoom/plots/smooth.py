"""Measurements with their smoothed values."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from peakzoom.checks import Array, as_points, real_array
from peakzoom.plots.labels import label_axes
from peakzoom.plots.style import BLUE, GREY, WIDTH, styled
from peakzoom.smoothing.heat.gaps import estimate_gap_spacings

_MAX_MARKERS = 20_000


@styled
def plot_smooth(
    x: ArrayLike,
    y: ArrayLike,
    smoothed: ArrayLike,
    *,
    x_label: str | Sequence[str] = "x",
    y_label: str = "y",
) -> Figure:
    """Draw the data and the smooth against each column of `x`, of shape (n,) or (n, d).

    With several columns, `x_label` lists their names. With one, the line is broken at NaN values
    and at gaps in `x`.

    >>> plot_smooth([0, 1, 2], [1, 3, 2], [1.5, 2, 2.5], y_label="depth").axes[0].get_ylabel()
    'depth'
    """
    points, y, smoothed = as_points(x, "x"), real_array(y, "y"), real_array(smoothed, "smoothed")
    n, dimension = points.shape
    labels = [x_label] if isinstance(x_label, str) else list(x_label)
    if not (y.shape == smoothed.shape == (n,) and len(labels) == dimension):
        raise ValueError(
            f"x has shape {points.shape}, so y and smoothed need shape ({n},) and x_label "
            f"{dimension} names; got {y.shape}, {smoothed.shape} and {len(labels)}"
        )
    columns = min(dimension, 3)
    rows = math.ceil(dimension / columns)
    figure = Figure(figsize=(WIDTH, 0.4 + 2.6 * rows))
    # Evenly spaced rows could alias with a periodic signal.
    shown = np.random.default_rng(0).choice(n, min(n, _MAX_MARKERS), replace=False)
    size = float(np.clip(40 / np.sqrt(len(shown)), 1.2, 4))
    markers: dict[str, Any] = {"markersize": size, "markeredgewidth": 0, "rasterized": n > 500}
    measured = "measured" if n == len(shown) else f"measured (a sample of {len(shown):,})"
    for axis, (column, label) in enumerate(zip(points.T, labels, strict=True)):
        ax = figure.add_subplot(rows, columns, axis + 1)
        ax.plot(column[shown], y[shown], "o", color=GREY, label=measured, **markers)
        if dimension == 1:
            order = np.argsort(column, kind="stable")
            _draw_line(ax, column[order], smoothed[order])
        else:
            ax.plot(column[shown], smoothed[shown], "o", color=BLUE, label="smoothed", **markers)
        label_axes(ax, label, "" if axis % columns else y_label, width=75 // columns)
    figure.legend(handles=ax.lines[:2], loc="outside upper right", ncols=2, markerscale=4 / size)
    return figure


def _draw_line(ax: Axes, x: Array, y: Array) -> None:
    """Draw `y` against sorted `x`, with a marker where a value has no neighbour to join."""
    starts = np.flatnonzero(np.diff(x) > 0) + 1
    if len(starts) > 1:
        intervals = np.append(x[starts] - x[starts - 1], np.inf)
        breaks = starts[np.isfinite(estimate_gap_spacings(intervals, periodic=False))[:-1]]
        x, y = np.insert(x, breaks, np.nan), np.insert(y, breaks, np.nan)
    ax.plot(x, y, color=BLUE, label="smoothed")
    missing = np.pad(np.isnan(y), 1, constant_values=True)
    if (isolated := missing[:-2] & ~missing[1:-1] & missing[2:]).any():
        ax.plot(x[isolated], y[isolated], ".", color=BLUE)
