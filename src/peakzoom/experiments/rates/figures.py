"""The log-log figures. Markers are measured, and lines have the slope that theory gives."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from peakzoom.experiments.rates.cases import Case
from peakzoom.experiments.rates.slopes import TARGETS
from peakzoom.plots.style import BLACK, GREY, PALETTE, WIDTH, styled

_MARKERS = "os^Dv<"
_LEGEND = {"fontsize": 7, "handlelength": 1, "borderaxespad": 0, "labelspacing": 0.2}
_PROCEDURES = {"single": "one stage", "two": "two stages", "multi": "multi-stage"}


@styled
def figures(errors: pd.DataFrame, terms: pd.DataFrame, slopes: pd.DataFrame) -> dict[str, Figure]:
    errors = errors.sort_values("n")
    return {"main": _main(errors), "terms": _terms(terms), "special": _special(errors, slopes)}


def _main(errors: pd.DataFrame) -> Figure:
    rows = errors.query("study == 'main' and procedure != 'multi'")
    alphas, dimensions = sorted(set(rows.smoothness)), sorted(set(rows.dimension))
    figure = Figure(figsize=(WIDTH, 4.5))
    axes = figure.subplots(2, len(alphas), sharex=True, sharey="row", squeeze=False)
    for (alpha, d, procedure), line in rows.groupby(["smoothness", "dimension", "procedure"]):
        for ax, target in zip(axes[:, alphas.index(alpha)], TARGETS, strict=True):
            _draw(ax, line, target, dimensions.index(d), hollow=procedure == "single")
    for alpha, (top, bottom) in zip(alphas, axes.T, strict=True):
        top.set_title(f"α = {alpha:g}")
        bottom.set_xlabel("budget n")
    for ax, target in zip(axes[:, 0], TARGETS, strict=True):
        ax.set_ylabel(f"median error in {target}")
    keys = [_key(f"d = {d}", PALETTE[k], _MARKERS[k]) for k, d in enumerate(dimensions)]
    keys += [_key("one stage", BLACK, "o", mfc="none", ls="--"), _key("two stages", BLACK, "o")]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys))
    return figure


def _terms(terms: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(WIDTH, 2.6))
    keys = []
    axes = dict(zip(TARGETS, figure.subplots(1, 2), strict=True))
    for k, (alpha, rows) in enumerate(terms.groupby("smoothness")):
        keys.append(_key(f"α = {alpha:g}", PALETTE[k], _MARKERS[k], ls=""))
        for target, line in rows.groupby("target"):
            ax = axes[str(target)]
            ax.loglog(line.delta, line.bias, color=PALETTE[k], lw=0.9)
            ax.loglog(line.delta, line.spread, "--", color=PALETTE[k], lw=0.9)
            ax.loglog(line.delta, line.error, _MARKERS[k], color=PALETTE[k], ms=3)
    for target, ax in axes.items():
        ax.set(xlabel="δ", ylabel=f"error in {target}")
        ax.set_ylim(bottom=terms.spread[terms.target == target].min() / 10)
    keys += [_key("bias", BLACK, ""), _key("spread", BLACK, "", ls="--")]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys))
    return figure


def _special(errors: pd.DataFrame, slopes: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(WIDTH, 4.5))
    axes = figure.subplots(2, 3).ravel()
    _slope_against_dimension(axes[0], slopes)
    rough = errors.query("study == 'rough'")
    for ax, target in zip(axes[1:3], TARGETS, strict=True):
        for k, (procedure, label) in enumerate(_PROCEDURES.items()):
            _draw(ax, rough[rough.procedure == procedure], target, k, label=label)
    unknown = errors.query("procedure == 'unknown'").groupby(["smoothness", "dimension"])
    for k, ((alpha, d), line) in enumerate(unknown):
        scaled, label = np.sqrt(line.n) * line.height, f"α = {alpha:g}, d = {d}"
        axes[3].loglog(line.n, scaled, f"{_MARKERS[k]}-", ms=2.8, lw=0.7, label=label)
    noises = errors.query("study == 'robust' and pilot == 'polynomial'").groupby("noise")
    for k, (noise, line) in enumerate(noises):
        _draw(axes[4], line, "location", k, label=str(noise).replace("gaussian", "Gaussian"))
        _draw(axes[4], line, "height", k, hollow=True)
    for k, (d, line) in enumerate(errors.query("study == 'sequential'").groupby("dimension")):
        _draw(axes[5], line, "location", k, label=f"d = {d}")
        _draw(axes[5], line, "height", k, hollow=True)
    labels = [
        ("(b) Below the threshold", "median error in location"),
        ("(c) The same, height", "median error in height"),
        ("(d) α unknown", "√n × median error in height"),
        ("(e) Other noise", "median error"),
        ("(f) Fully sequential", "median error"),
    ]
    for ax, (title, label) in zip(axes[1:], labels, strict=True):
        ax.set(title=title, xlabel="budget n", ylabel=label)
        low, high = ax.get_ylim()
        ax.set_ylim(bottom=low * (low / high) ** 0.15)
        ax.legend(loc="upper left" if ax is axes[3] else "lower left", **_LEGEND)
    return figure


def _slope_against_dimension(ax: Axes, slopes: pd.DataFrame) -> None:
    rows = slopes.query("study == 'main' and target == 'location' and procedure != 'multi'")
    smoothest = rows[rows.smoothness == rows.smoothness.max()]
    for k, (procedure, line) in enumerate(smoothest.groupby("procedure")):
        spread = [line.slope - line.low, line.high - line.slope]
        label = _PROCEDURES[str(procedure)]
        ax.errorbar(line.dimension, line.slope, spread, fmt=_MARKERS[k], ms=3, lw=0.8, label=label)
        ax.plot(line.dimension, line.theory, color=GREY, lw=0.8, zorder=0)
    ax.set(title=f"(a) Dimension, α = {rows.smoothness.max():g}", xlabel="d")
    ax.set(ylabel="slope in location", xticks=sorted(set(rows.dimension)))
    ax.legend(loc="upper left", **_LEGEND)


def _draw(
    ax: Axes, line: pd.DataFrame, target: str, k: int, hollow: bool = False, label: str = ""
) -> None:
    """One case's errors, and the theory's slope through their geometric mean."""
    slope = Case(*line.iloc[0][list(Case._fields)]).theory[TARGETS.index(target)]
    n, error = line.n.to_numpy(float), line[target].to_numpy()
    anchor = np.exp(np.mean(np.log(error) - slope * np.log(n)))
    ax.loglog(n, anchor * n**slope, "--" if hollow else "-", color=PALETTE[k], lw=0.7)
    face = "white" if hollow else PALETTE[k]
    ax.loglog(n, error, _MARKERS[k], color=PALETTE[k], mfc=face, ms=2.8, mew=0.7, label=label)


def _key(label: str, colour: str, marker: str, **style: Any) -> Line2D:
    return Line2D([], [], color=colour, marker=marker, label=label, lw=0.8, **style)
