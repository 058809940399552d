"""Panels about the model: the levels' probabilities, importance and cross-validation."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from peakzoom.peak_text import format_probability
from peakzoom.plots import peak_panels as panels
from peakzoom.plots.labels import PLAIN, label_axes, shorten_label
from peakzoom.plots.peak_data import PlotData, sample_rows
from peakzoom.plots.style import BLUE, GREY

_MAX_LEVELS = 10


def draw_level_probabilities(data: PlotData, axis: int, ax: Axes) -> None:
    _draw_bars(ax, [(label, p) for _, label, p in data.rank_levels(axis)[:_MAX_LEVELS]])
    label_axes(ax, f"chance of being the best {data.names[axis]}", width=panels.LABEL_WIDTH)


def draw_importance(data: PlotData, ax: Axes) -> None:
    _draw_bars(ax, list(zip(data.names, data.importance, strict=True)))
    label_axes(ax, "importance (part of variance)")


def draw_cross_validation(data: PlotData, ax: Axes) -> None:
    surrogate = data.peak.surrogate
    assert surrogate is not None
    pairs = np.column_stack(
        [surrogate.compute_adjusted_values(), surrogate.compute_loo_predictions()]
    )
    pairs = pairs[np.isfinite(pairs).all(axis=1)]
    observed, predicted = sample_rows(pairs).T
    panels.draw_points(ax, observed, predicted, np.full(len(observed), 0.7), color=BLUE)
    ax.plot(*[[pairs.min(), pairs.max()]] * 2, color=GREY, linewidth=0.8)
    if (spread := np.ptp(pairs[:, 0])) > 0:
        observed, predicted = pairs.T / spread
        r_squared = 1 - np.mean((observed - predicted) ** 2) / observed.var()
        ax.text(0.04, 0.96, f"R² = {r_squared:z.2f}", va="top", transform=ax.transAxes)
    ax.locator_params(nbins=4)
    label_axes(
        ax, f"observed {data.response}", "leave-one-out prediction", width=panels.LABEL_WIDTH
    )


def _draw_bars(ax: Axes, fractions: Sequence[tuple[str, float]]) -> None:
    names, values = zip(*sorted(fractions, key=lambda item: -item[1]), strict=True)
    bars = ax.barh(range(len(names)), values, height=0.7, color=BLUE)
    ax.bar_label(bars, list(map(format_probability, values)), padding=2, size=7, usetex=False)
    ax.set_yticks(range(len(names)), [shorten_label(name) for name in names], **PLAIN)
    ax.set(xlim=(0, 1.25), ylim=(max(len(names), 4) - 0.4, -0.6), xticks=[])
    ax.spines["bottom"].set_visible(False)
