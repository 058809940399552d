"""The figures of Problem 25."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, StrMethodFormatter

from peakzoom.experiments.diffusion.outline import select_points
from peakzoom.plots.curvature import draw_outline
from peakzoom.plots.style import BLACK, BLUE, GREY, ORANGE, SKY, VERMILION, WIDTH, styled

MAX_NUMBERED = 5
LABEL_OFFSETS = {"genu": (24, -2), "splenium": (0, -18), "rostrum": (-32, -2)}


def draw(
    outlines: pd.DataFrame,
    profile: pd.DataFrame,
    plain: pd.DataFrame,
    scores: pd.DataFrame,
    peaks: pd.DataFrame,
    summary: pd.DataFrame,
) -> dict[str, Figure]:
    return {
        "bandwidths": draw_bandwidths(outlines, profile, plain, scores, summary),
        "chosen": draw_chosen(profile, peaks),
    }


@styled
def draw_bandwidths(
    outlines: pd.DataFrame,
    profile: pd.DataFrame,
    plain: pd.DataFrame,
    scores: pd.DataFrame,
    summary: pd.DataFrame,
) -> Figure:
    figure = Figure(figsize=(WIDTH, 4.7))
    anatomical = "reference" in profile
    axes = figure.subplot_mosaic("ab;cc;de" if anatomical else "ab;cc;dd")
    for role, color in (("reference", ORANGE), ("outline", BLACK)):
        points = select_points(outlines, role)
        axes["a"].plot(*np.vstack([points, points[:1]]).T, color=color, linewidth=0.7)
    axes["a"].set_aspect("equal", adjustable="datalim")
    axes["a"].locator_params(nbins=5)
    axes["a"].set(title="(a) The outline", **_get_plane_labels(anatomical))
    axes["b"].plot("arc_length", "raw", data=profile, color=GREY, linewidth=0.4)
    axes["b"].set(title="(b) Five-vertex curvature", **_get_profile_labels(anatomical))

    colors = (SKY, BLACK, VERMILION)
    for (width, table), color in zip(plain.groupby("bandwidth"), colors, strict=True):
        line = {
            "data": table,
            "color": color,
            "linewidth": 0.9,
            "label": f"σ = {float(f'{width:.2g}'):g}",
        }
        axes["c"].plot("arc_length", "curvature", **line)
    axes["c"].set(title="(c) Diffused once", **_get_profile_labels(anatomical))
    axes["c"].legend(ncols=3, loc="lower right", bbox_to_anchor=(1, 0.93))

    by_measure = dict(list(scores.groupby("measure")))
    axes["d"].loglog("bandwidth", "score", ".-", data=by_measure["criterion"], color=BLUE)
    axes["d"].set(title="(d) Selection curve", ylabel="score $C$")
    _format_bandwidth_axis(axes["d"], summary)
    if anatomical:
        for name, color, dashes in (("plain", VERMILION, "--"), ("adaptive", BLUE, "-")):
            line = {"data": by_measure[name], "color": color, "linestyle": dashes, "label": name}
            axes["e"].loglog("bandwidth", "score", **line)
        axes["e"].set(title="(e) Distance from the reference", ylabel="RMS (1/mm)")
        axes["e"].legend()
        _format_bandwidth_axis(axes["e"], summary)
        axes["e"].axvline(summary["cross_validated"].item(), color=GREY, linestyle=":")
    return figure


@styled
def draw_chosen(profile: pd.DataFrame, peaks: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(WIDTH, 4.2))
    outline, along = figure.subplots(2, height_ratios=[2, 1])
    anatomical = "reference" in profile
    values = profile["chosen"].to_numpy()
    limit = float(np.quantile(np.abs(values), 0.96))
    line = draw_outline(outline, profile[["x", "y"]].to_numpy(), values, limit=limit)
    figure.colorbar(line, ax=outline, extend="both", aspect=25, pad=0.02, label="curvature")
    outline.set(title="(a) Coloured by curvature", ymargin=0.16, **_get_plane_labels(anatomical))
    if anatomical:
        along.plot("arc_length", "reference", data=profile, color=ORANGE, lw=0.9, label="reference")
    along.plot(profile["arc_length"], values, color=BLUE, linewidth=0.9, label="estimate")
    along.set(
        title="(b) Along the outline",
        ymargin=0.12 if anatomical else 0.35,
        **_get_profile_labels(anatomical),
    )
    if anatomical:
        along.legend(loc="upper left", bbox_to_anchor=(0.15, 1))

    marked = peaks[peaks["name"].str.isalpha()] if anatomical else peaks[:MAX_NUMBERED]
    for name, x, y, arc_length, value in marked.itertuples(index=False):
        _annotate_peak(outline, str(name), (x, y), LABEL_OFFSETS.get(name, (12, 12)))
        _annotate_peak(
            along, str(name), (arc_length, value), (-30, 4) if name == "rostrum" else (0, 14)
        )
    return figure


def _annotate_peak(
    ax: Axes, text: str, position: tuple[float, float], offset: tuple[int, int]
) -> None:
    pointer = {"arrowstyle": "-", "linewidth": 0.5, "shrinkA": 0, "shrinkB": 1}
    ax.annotate(
        text,
        position,
        offset,
        textcoords="offset points",
        ha="center",
        fontsize=8,
        arrowprops=pointer,
    )


def _format_bandwidth_axis(ax: Axes, summary: pd.DataFrame) -> None:
    ax.axvline(summary["bandwidth"].item(), color=BLACK, linewidth=0.6)
    ax.set_xlabel("bandwidth")
    for axis in (ax.xaxis, ax.yaxis):
        low, high = axis.get_view_interval()
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,), numticks=8))
        axis.set_major_formatter(StrMethodFormatter("{x:g}"))
    ax.minorticks_off()


def _get_plane_labels(anatomical: bool) -> dict[str, str]:
    if anatomical:
        return {"xlabel": "back to front (mm)", "ylabel": "height (mm)"}
    return {"xlabel": "$x$", "ylabel": "$y$"}


def _get_profile_labels(anatomical: bool) -> dict[str, str]:
    if anatomical:
        return {"xlabel": "arc length (mm)", "ylabel": "curvature (1/mm)"}
    return {"xlabel": "arc length", "ylabel": "curvature"}
