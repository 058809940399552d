"""The lecture's figures: the ends, convergence to the kernel estimate, and stability."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from peakzoom.experiments.diffusion import lecture
from peakzoom.plots.style import BLACK, BLUE, GREEN, GREY, ORANGE, VERMILION, WIDTH, styled

LINES: dict[str, dict] = {
    "kernel": {"color": VERMILION},
    "renormalised kernel": {"color": ORANGE},
    "fixed ends": {"color": BLUE, "linestyle": "--"},
    "reflecting ends": {"color": GREEN, "linestyle": ":"},
}


def draw(
    signal: pd.DataFrame,
    boundary: pd.DataFrame,
    convergence: pd.DataFrame,
    stability: pd.DataFrame,
    noise: float,
) -> dict[str, Figure]:
    return {
        "boundary": draw_boundary(signal, boundary, noise),
        "iterations": draw_iterations(signal, convergence, stability),
    }


@styled
def draw_boundary(signal: pd.DataFrame, boundary: pd.DataFrame, noise: float) -> Figure:
    figure = Figure(figsize=(WIDTH, 2.5))
    *fits, errors = figure.subplots(1, 3)
    for ax, letter, (count, table) in zip(fits, "ab", boundary.groupby("iterations"), strict=True):
        _draw_data(ax, signal)
        for name, style in LINES.items():
            ax.plot("x", "fit", data=table[table["method"] == name], label=name, **style)
        ax.set(title=f"({letter}) {count} iterations", xlabel="$x$", ylim=(0, None))
    fits[0].set_ylabel("$y$")
    for name, style in LINES.items():
        near = table[(table["method"] == name) & (table["x"] <= 20)]
        errors.semilogy(near["x"], np.hypot(near["bias"], noise * near["gain"]), **style)
    errors.set(title="(c) Error near the left end", xlabel="$x$", ylabel="RMS error")
    figure.legend(*fits[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


@styled
def draw_iterations(
    signal: pd.DataFrame, convergence: pd.DataFrame, stability: pd.DataFrame
) -> Figure:
    figure = Figure(figsize=(WIDTH, 4.1))
    fits, (distance, roughness, limit) = figure.subplots(2, 3)
    for ax, letter, count in zip(fits, "abc", lecture.CONVERGENCE_ITERATIONS, strict=True):
        table = convergence[convergence["iterations"] == count]
        _draw_data(ax, signal)
        ax.plot("x", "kernel", data=table, label="kernel", color=ORANGE)
        ax.plot("x", "fit", data=table, label="diffusion", color=BLUE, linestyle="--", linewidth=1)
        ax.set(title=f"({letter}) {count} iterations", xlabel="$x$")
    fits[0].set_ylabel("$y$")
    figure.legend(*fits[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    distance.semilogy(lecture.distances(convergence), ".-", color=BLACK)
    distance.set(title="(d) Distance from kernel", xlabel="iterations", ylabel="RMS difference")

    styles = zip((GREEN, BLUE, VERMILION), ("-", "--", "-."), strict=True)
    for (step, table), (color, dashes) in zip(stability.groupby("step"), styles, strict=True):
        line = {"data": table, "color": color, "linestyle": dashes}
        roughness.semilogy("iteration", "roughness", label=rf"$\delta t={step:g}$", **line)
        limit.plot("iteration", "limit", **line)
    roughness.set(title="(e) Zigzag", xlabel="iterations", ylabel="RMS amplitude")
    limit.set(title="(f) The data's step limit", xlabel="iterations", ylabel=r"largest $\delta t$")
    figure.legend(*roughness.get_legend_handles_labels(), loc="outside lower right", ncols=3)
    return figure


def _draw_data(ax: Axes, signal: pd.DataFrame) -> None:
    ax.plot(signal["x"], signal["y"], ".", color=GREY, markersize=2)
