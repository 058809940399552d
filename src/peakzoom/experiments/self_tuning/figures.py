"""The chapter's figures."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from peakzoom.experiments.problems import BELITSER
from peakzoom.experiments.random_problems import FAMILIES
from peakzoom.experiments.self_tuning.runs import run_maximize
from peakzoom.experiments.self_tuning.summary import ALL, COVERAGES, KINK, LEVEL, Summary
from peakzoom.experiments.self_tuning.targets import KINK_COVERAGE, SMOOTH_COVERAGE
from peakzoom.plots.peak import plot_peak
from peakzoom.plots.style import BLACK, GREY, WIDTH, styled


def draw_figures(random: pd.DataFrame, seed: int) -> dict[str, Figure]:
    return {
        "run": plot_peak(run_maximize(BELITSER, seed), names=["x", "y"], figure=Figure()),
        "coverage": draw_coverage(Summary(random)),
    }


@styled
def draw_coverage(summary: Summary) -> Figure:
    """Coverage in each family of random problems, over all budgets, beside its target."""
    figure = Figure(figsize=(WIDTH, 2.6))
    ax: Axes = figure.subplots()
    positions = np.arange(len(FAMILIES))
    for kind, offset, marker in zip(COVERAGES, (-0.2, 0, 0.2), "os^", strict=True):
        rates, errors = 100 * np.array([summary.get_estimate(ALL, f, kind) for f in FAMILIES]).T
        ax.errorbar(positions + offset, rates, errors, fmt=marker, elinewidth=0.8, label=kind)
    targets = [100 * (KINK_COVERAGE if family == KINK else SMOOTH_COVERAGE) for family in FAMILIES]
    ax.hlines(targets, positions - 0.4, positions + 0.4, BLACK, "dashed", lw=0.8, label="target")
    ax.axhline(100 * LEVEL, color=GREY, linewidth=0.8, zorder=1, label="nominal")
    ax.set_xticks(positions, FAMILIES)
    ax.set_ylabel("coverage (%)")
    figure.legend(loc="outside upper right", ncols=5)
    return figure
