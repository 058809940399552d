"""The original's three figures, redrawn, and one on where the procedure goes wrong."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from mpl_toolkits.mplot3d import Axes3D

from peakzoom.designs.grids import regular_grid
from peakzoom.experiments.findings import DECISIVE
from peakzoom.experiments.problems import BELITSER
from peakzoom.experiments.two_stage.simulation import SINGLE, TWO
from peakzoom.experiments.two_stage.summary import on_wrong_peak
from peakzoom.plots.style import BLACK, BLUE, GREY, SEQUENTIAL, VERMILION, WIDTH, styled

COLOURS = {SINGLE: VERMILION, TWO: BLUE}
SQUARED_ERROR = "squared error of the location"
MSE = "mean squared error of the location"
MARK = {"edgecolor": "white", "linewidth": 0.6, "depthshade": False}


@styled
def one_run(
    data: pd.DataFrame,
    loess: pd.DataFrame,
    pilot: pd.DataFrame,
    cube: pd.DataFrame,
    quadratic: pd.DataFrame,
    estimate: pd.DataFrame,
) -> Figure:
    """Figure 1: the truth and the data, the first stage, and the second."""
    figure = Figure(figsize=(WIDTH, 2.65))
    figure.set_layout_engine("none")
    truth, first, second = figure.subplots(
        1,
        3,
        subplot_kw={"projection": "3d", "computed_zorder": False},
        gridspec_kw={"left": 0.025, "right": 0.94, "bottom": 0.22, "top": 0.97, "wspace": 0.25},
    )
    _surface(truth, _true_surface(), "(a) Truth and grid data")
    truth.scatter(data.x1, data.x2, data.y, s=0.8, color=BLACK, linewidth=0, depthshade=False)
    _surface(first, loess, "(b) LOESS surface")
    first.set_zlim(loess.fitted.min(), BELITSER.height)
    _surface(second, quadratic, "(c) Quadratic on the cube")

    means = cube.groupby(["x1", "x2"], as_index=False).y.mean()
    for axes in (first, second):
        design = axes.scatter(*means.to_numpy().T, s=14, color=BLACK, **MARK)
    marks = {
        "mean at a second-stage point": design,
        "pilot": first.scatter(*pilot.to_numpy().T, s=40, marker="^", color=VERMILION, **MARK),
        "estimate": second.scatter(*estimate.to_numpy().T, s=35, marker="D", color=BLUE, **MARK),
        "true peak": second.scatter(
            *BELITSER.location, BELITSER.height, s=80, marker="*", color=BLACK, **MARK
        ),
    }
    figure.legend(marks.values(), marks.keys(), loc="lower center", ncols=4)
    return figure


@styled
def comparison(selection: pd.DataFrame, runs: pd.DataFrame) -> Figure:
    """Figure 2: the single-stage span, and both methods' errors."""
    figure = Figure()
    left, right = figure.subplots(1, 2)
    _mse_curves(left, selection, "span", COLOURS[SINGLE])
    left.set(title="(a) Single stage", xlabel="span", ylabel=MSE)
    left.legend()

    for position, (method, colour) in enumerate(COLOURS.items()):
        errors = runs.squared_error[runs.method == method]
        right.boxplot(
            errors,
            positions=[position],
            tick_labels=[method],
            widths=0.45,
            whis=(5, 95),
            medianprops={"color": colour, "linewidth": 2},
            flierprops={"marker": "_", "markeredgecolor": colour, "alpha": 0.25},
        )
        right.plot(position + 0.28, errors.mean(), "<", color=BLACK, markersize=5)
        right.text(position + 0.35, errors.mean(), "mean", va="center", fontsize=8)
    right.set(title="(b) Both methods", yscale="log", ylabel=SQUARED_ERROR)
    right.set(xlim=(-0.45, 1.75), ylim=(1e-7, 1))
    return figure


@styled
def sweeps(selection: pd.DataFrame, spans: pd.DataFrame, deltas: pd.DataFrame) -> Figure:
    """Figure 3: the two-stage error against each setting, beside the best single stage."""
    figure = Figure(figsize=(WIDTH, 3.1))
    left, right = figure.subplots(1, 2, sharey=True)
    for axes, sweep, setting in ((left, spans, "span"), (right, deltas, "delta")):
        _mse_curves(axes, sweep, setting, COLOURS[TWO], f"{TWO}, ")
        for measure, dashes, runs in (("mse", "--", "all runs"), ("right_mse", ":", "right peak")):
            label = f"best {SINGLE}, {runs}"
            axes.axhline(selection[measure].min(), color=VERMILION, linestyle=dashes, label=label)
    left.set(title="(a) Varying the first stage", xlabel="span", ylabel=MSE)
    right.set(title="(b) Varying the second stage", xlabel=r"$\delta$")
    figure.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


@styled
def failures(runs: pd.DataFrame, deltas: pd.DataFrame) -> Figure:
    """Where the two-stage estimates fall, and the bias of their height."""
    figure = Figure()
    left, right = figure.subplots(1, 2)
    levels = np.linspace(-0.275, 0.275, 12)
    left.contour(*_mesh(_true_surface()), levels=levels, colors=GREY, linewidths=0.5)
    runs = runs[runs.method == TWO]
    wrong = on_wrong_peak(runs)
    for rows, name, colour in ((runs[~wrong], "right", BLUE), (runs[wrong], "wrong", VERMILION)):
        label = f"{name} peak: {len(rows):,}"
        left.plot(rows.x1, rows.x2, ".", color=colour, markersize=2, label=label, rasterized=True)
    left.set(title="(a) Two-stage estimates", xlabel="$x_1$", ylabel="$x_2$", aspect="equal")
    left.legend(loc="upper left", markerscale=4, frameon=True, framealpha=1, edgecolor="none")

    right.axhline(0, color=GREY, linewidth=0.6)
    right.errorbar(deltas.delta, deltas.height_bias, DECISIVE * deltas.height_bias_se, fmt="o-")
    right.set(title="(b) Two-stage height", xlabel=r"$\delta$", ylabel="bias of the height")
    right.locator_params(axis="x", nbins=5)
    return figure


def _true_surface() -> pd.DataFrame:
    points = regular_grid(BELITSER.bounds, 61)
    return pd.DataFrame(points, columns=["x1", "x2"]).assign(fitted=BELITSER.function(points))


def _mesh(surface: pd.DataFrame) -> np.ndarray:
    side = math.isqrt(len(surface))
    return surface[["x1", "x2", "fitted"]].to_numpy().T.reshape(3, side, side)


def _surface(axes: Axes3D, surface: pd.DataFrame, title: str) -> None:
    limits = {"vmin": -BELITSER.height, "vmax": BELITSER.height}
    facets = {"rstride": 1, "cstride": 1, "antialiased": False, "rasterized": True}
    axes.plot_surface(*_mesh(surface), cmap=SEQUENTIAL, **facets, **limits)
    axes.view_init(elev=20, azim=-60)
    axes.set_box_aspect((1, 1, 1.15), zoom=1.08)
    axes.grid(False)
    axes.set_title(title)
    axes.set_xlabel("$x_1$", labelpad=-7)
    axes.set_ylabel("$x_2$", labelpad=-7)
    axes.tick_params(pad=-2, labelsize=7)
    axes.tick_params(axis="z", pad=1)
    for axis in (axes.xaxis, axes.yaxis, axes.zaxis):
        axis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))


def _mse_curves(axes: Axes, sweep: pd.DataFrame, setting: str, colour: str, name: str = "") -> None:
    for measure, fill, runs in (("mse", colour, "all runs"), ("right_mse", "white", "right peak")):
        axes.errorbar(
            sweep[setting],
            sweep[measure],
            DECISIVE * sweep[f"{measure}_se"],
            fmt="o-",
            color=colour,
            markerfacecolor=fill,
            elinewidth=0.7,
            label=name + runs,
        )
    axes.set_yscale("log")
    axes.locator_params(axis="x", nbins=5)
