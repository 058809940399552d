"""An outline coloured by its curvature, and the curvature along it."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure

from peakzoom.checks import Array
from peakzoom.outlines.curvature import Curvature
from peakzoom.plots.labels import PLAIN, wrap_label
from peakzoom.plots.style import BLACK, BLUE, DIVERGING, GREY, WIDTH, styled
lazy from peakzoom.outlines.comparison import ALPHA, OutlineComparison

_MAX_SEGMENTS = 5000
_MAX_MARKS = 6
_BAND: dict[str, Any] = {"alpha": 0.25, "linewidth": 0}


def draw_outline(
    ax: Axes, points: Array, values: Array, *, closed: bool = True, limit: float | None = None
) -> LineCollection:
    """Draw an outline, red where `values` is positive and blue where negative.

    The colours saturate at ±`limit`, by default the largest value. The result suits a colour bar.
    """
    limit = limit or float(np.abs(values).max()) or 1.0
    kept = np.arange(0, len(points) - 1, math.ceil(len(points) / _MAX_SEGMENTS))
    kept = np.append(kept, [len(points) - 1, 0] if closed else len(points) - 1)
    path, shades = points[kept], values[kept]
    # The dark edge keeps straight stretches, which are white, visible.
    ax.plot(*path.T, color=GREY, linewidth=3.6, solid_capstyle="round", zorder=1)
    line = LineCollection(
        list(np.stack([path[:-1], path[1:]], axis=1)),
        array=(shades[:-1] + shades[1:]) / 2,
        cmap=DIVERGING,
        norm=CenteredNorm(0, limit),
        linewidth=2.6,
        capstyle="round",
    )
    ax.add_collection(line)
    ax.set_aspect("equal", adjustable="datalim")
    return line


@styled
def plot_curvature(curve: Curvature) -> Figure:
    """Draw the result of `curvature`, with its sharpest bends numbered in both panels.

    >>> from peakzoom.outlines.curvature import curvature
    >>> angle = np.linspace(0, 2 * np.pi, 100, endpoint=False)
    >>> ellipse = curvature(np.column_stack([2 * np.cos(angle), np.sin(angle)]))
    >>> plot_curvature(ellipse).axes[1].get_xlabel()
    'arc length'
    """
    figure, outline, profile = _create_panels(
        curve.points, curve.values, curve.closed, "arc length"
    )
    profile.plot(curve.arc_length, curve.values, color=BLUE)
    low, high = curve.curvature_interval.T
    profile.fill_between(
        curve.arc_length, low, high, color=BLUE, rasterized=len(low) > _MAX_SEGMENTS, **_BAND
    )
    profile.set_title(f"Bandwidth {curve.bandwidth:.3g}, with a pointwise 95% interval")
    for rank, bend in enumerate(curve.peaks[:_MAX_MARKS], start=1):
        for ax, position in ((outline, bend.point), (profile, (bend.arc_length, bend.value))):
            ax.plot(*position, ".", color=BLACK)
            ax.annotate(str(rank), position, (4, 3), textcoords="offset points", fontsize=8)
    return figure


@styled
def plot_comparison(comparison: OutlineComparison) -> Figure:
    """Draw the mean outline and the group means of `compare_outlines`, and where they differ."""
    points, positions = comparison.outline, comparison.positions
    mean, closed = comparison.profiles.mean(axis=0), comparison.curves[0].closed
    figure, outline, profile = _create_panels(points, mean, closed, "fraction of length")
    outline.set_title(f"Mean of {len(comparison.curves):,} outlines")
    for quarter in (1, 2, 3):
        x, y = points[quarter * len(points) // 4]
        outline.annotate(f"{quarter / 4:g}", (x, y), (5, 5), textcoords="offset points", fontsize=8)
    lines = [profile.plot(positions, values)[0] for values in comparison.means.values()]
    for line, band in zip(lines, comparison.bands.values(), strict=True):
        profile.fill_between(positions, *band.T, color=line.get_color(), **_BAND)
    names = [wrap_label(name, 20) for name in comparison.means]
    for text in profile.legend(lines, names, loc="upper left", bbox_to_anchor=(1, 1)).get_texts():
        text.set(**PLAIN)
    title = "Means with 95% bands"
    if comparison.p_values is not None:
        title += f"; grey where they differ (p = {comparison.p_value:.2g})"
        outline.plot(*points[comparison.p_values <= ALPHA].T, "o", c="0.85", ms=12, zorder=0)
        for start, end in comparison.regions:
            profile.axvspan(start, end, color="0.85", linewidth=0, zorder=0)
    profile.set_title(title)
    return figure


def _create_panels(
    points: Array, values: Array, closed: bool, x_label: str
) -> tuple[Figure, Axes, Axes]:
    """Return a figure with the coloured outline, above empty axes for its profile."""
    figure = Figure(figsize=(WIDTH, 5.4))
    outline, profile = figure.subplots(2, height_ratios=[3, 2])
    limit = float(np.quantile(np.abs(values), 0.98))  # One corner must not set the scale.
    line = draw_outline(outline, points, values, closed=closed, limit=limit)
    figure.colorbar(line, ax=outline, label="curvature", extend="both")
    outline.plot(*points[0], ">", color=BLACK, label=f"{x_label} 0")
    outline.legend()
    outline.set(xlabel="x", ylabel="y")
    profile.axhline(0, color=GREY, linewidth=0.6)
    profile.set(xlabel=x_label, ylabel="curvature", ymargin=0.15)
    return figure, outline, profile
