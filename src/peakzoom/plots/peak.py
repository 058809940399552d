"""The layout of `Peak.plot`."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
lazy from matplotlib import pyplot

from peakzoom.peak import Peak
from peakzoom.peak_text import format_probability
from peakzoom.plots import peak_diagnostics as diagnostics
from peakzoom.plots import peak_panels as panels
from peakzoom.plots.labels import PLAIN, shorten_label, wrap_label
from peakzoom.plots.peak_contours import ContourPlotter, draw_region
from peakzoom.plots.peak_data import PlotData
from peakzoom.plots.peak_profiles import draw_profile
from peakzoom.plots.peak_slices import Slice, select_planes
from peakzoom.plots.style import WIDTH, styled

_MAX_COLUMNS = 4
_PANEL_WIDTH, _PANEL_HEIGHT = 2.7, 2.3


class Section(NamedTuple):
    """Panels of one kind, each a title and the function that draws it."""

    title: str
    panels: list[tuple[str, Callable[[Axes], None]]]
    norm: Normalize | None = None
    shares_y: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        row_count = math.ceil(len(self.panels) / _MAX_COLUMNS)
        return row_count, math.ceil(len(self.panels) / row_count)


@styled
def plot_peak(
    peak: Peak,
    *,
    names: Sequence[str] | None = None,
    response: str = "response",
    figure: Figure | None = None,
) -> Figure:
    """Draw slices and profiles of the predicted response, the runs, and the model's diagnostics.

    Parameters
    ----------
    peak : Peak
        Without a surrogate, the panels show the runs and the estimate.
    names : sequence of str, optional
        The factors' names, by default the peak's own.
    response : str
        The name of what was measured.
    figure : matplotlib.figure.Figure, optional
        An empty figure to draw on. By default pyplot opens one, so that `plt.show()` shows it.

    Examples
    --------
    >>> import peakzoom as pz
    >>> peak = pz.kiefer_wolfowitz(lambda x: -((x[0] - 0.3) ** 2), [(0, 1)], budget=99)
    >>> figure = plot_peak(peak, names=["dose"], response="yield", figure=Figure())
    >>> figure.axes[0].get_xlabel()
    'dose'
    """
    dimension = len(peak.bounds)
    names = list(peak.settings) if names is None else names
    if isinstance(names, str) or len(names) != dimension:
        raise ValueError(f"names must list one name for each of {dimension} factors, got {names!r}")
    if not (peak.surrogate or any(np.isfinite(stage.y).any() for stage in peak.stages)):
        raise ValueError("the peak holds no measurements to plot")
    data = PlotData(peak, names, response)
    sections = [section for section in _build_sections(data) if section.panels]
    row_counts, column_counts = np.array([section.shape for section in sections]).T
    heights = _PANEL_HEIGHT * row_counts + 0.3
    figure = pyplot.figure() if figure is None else figure
    figure.set_layout_engine("constrained")
    figure.set_size_inches(max(WIDTH, _PANEL_WIDTH * column_counts.max()), heights.sum() + 0.8)
    subfigures = figure.subfigures(len(sections), squeeze=False, height_ratios=heights)
    for subfigure, section in zip(subfigures.flat, sections, strict=True):
        _draw_section(subfigure, section, response)
    figure.suptitle(_format_title(peak), fontsize=11, **PLAIN)
    handles = list(_build_legend_handles(data))
    column_count = int(figure.get_figwidth() / 1.9)
    for text in figure.legend(
        handles=handles, loc="outside lower center", ncols=column_count
    ).texts:
        text.set(**PLAIN)
    return figure


def _build_sections(data: PlotData) -> Iterator[Section]:
    peak, space = data.peak, data.space
    lines = [Slice(data, [axis]) for axis in range(space.dimension)]
    planes = select_planes(data)
    choices = data.rank_factors(np.flatnonzero(space.level_counts))
    numeric = [lines[axis] for axis in data.rank_factors(np.flatnonzero(space.level_counts == 0))]
    level_slices, level_title = {}, ""
    if choices and numeric:
        # The most important slice is repeated for the levels of the most important Choice.
        axis, source = choices[0], planes.pop(0) if planes else numeric[0]
        levels = data.rank_levels(axis)
        for index, label, p in levels[: _MAX_COLUMNS if len(levels) > 2 * _MAX_COLUMNS else None]:
            title = f"{shorten_label(label, 20)} ({format_probability(p)})"
            level_slices[Slice(data, source.axes, (axis, index))] = title
        level_title = f"By {shorten_label(data.names[axis], 40)}, with the chance of being best"
    del planes[_MAX_COLUMNS:]
    level_planes = [plane for plane in level_slices if len(plane.axes) > 1]
    plotter = ContourPlotter(data, level_planes + planes)
    draw = plotter.draw if level_planes else draw_profile
    yield Section(
        level_title,
        [(title, partial(draw, s)) for s, title in level_slices.items()],
        plotter.norm if level_planes else None,
        shares_y=not level_planes,
    )
    contours = Section("Slices through the estimate", [], plotter.norm)
    contours.panels.extend(("", partial(plotter.draw, plane)) for plane in planes)
    profiles = Section("Profiles through the estimate", [], shares_y=len(lines) > 1)
    profiles.panels.extend(("", partial(draw_profile, line)) for line in lines)
    if peak.uncertainty and not space.is_discrete.any():
        if len(lines) == 1:
            window = panels.compute_close_up_window(data)[0]
            profiles.panels.append(("Close-up", partial(draw_profile, lines[0], window=window)))
        elif len(lines) == 2 and planes:
            contours.panels.append(("Close-up", partial(draw_region, planes[0])))
    yield from (contours, profiles)
    if peak.surrogate:
        draws = [partial(diagnostics.draw_level_probabilities, data, axis) for axis in choices]
        draws += [partial(diagnostics.draw_importance, data)] * (len(lines) > 1)
        draws.append(partial(diagnostics.draw_cross_validation, data))
        yield Section("The model", [("", draw) for draw in draws])


def _draw_section(subfigure: SubFigure, section: Section, response: str) -> None:
    grid = subfigure.add_gridspec(*section.shape)
    axes: list[Axes] = []
    for index, (title, draw) in enumerate(section.panels):
        ax = subfigure.add_subplot(
            grid[index], sharey=axes[0] if axes and section.shares_y else None
        )
        draw(ax)
        ax.set_title(title, loc="center", **PLAIN)
        if section.shares_y and index % section.shape[1]:
            ax.set_ylabel("")
            ax.tick_params(labelleft=False)
        axes.append(ax)
    if section.norm:
        colours = ScalarMappable(section.norm)
        bar = subfigure.colorbar(colours, ax=axes, pad=0.02, fraction=0.04, aspect=18)
        bar.set_label(wrap_label(response, panels.LABEL_WIDTH), **PLAIN)
        bar.minorticks_off()
    elif len(axes) == 1:
        axes[0].set_box_aspect(0.8)
    subfigure.suptitle(section.title, x=0.01, ha="left", fontsize=9, weight="bold", **PLAIN)


def _format_title(peak: Peak) -> str:
    kind = "Minimum" if peak.minimum else "Maximum"
    if peak.status == "flat":
        return f"No {kind.lower()} stands out in {peak.n_evaluations:,} measurements"
    status = f" ({peak.status})" if peak.status else ""
    return f"{kind} {peak.height:.5g}{status}, from {peak.n_evaluations:,} measurements"


def _build_legend_handles(data: PlotData) -> Iterator[Artist]:
    peak = data.peak
    for group, label in data.group_labels.items():
        yield Line2D([], [], ls="", marker="o", color=panels.GROUP_COLOURS[group], label=label)
    if len(data.failures):
        yield Line2D([], [], ls="", label="failed run", **panels.FAILURE)
    yield Line2D([], [], ls="-" if peak.level else "", label="estimate", **panels.ESTIMATE)
    if peak.surrogate or peak.surface:
        yield Line2D([], [], label="predicted mean", **panels.CURVE)
    if peak.level:
        yield Patch(label=f"{100 * peak.level:g}% interval or region", **panels.BAND)
    limits = peak.surrogate.posterior.limits if peak.surrogate else ()
    names = dict.fromkeys(limit.name for limit in limits)
    if None in names:
        yield Patch(fill=False, lw=0, hatch=panels.get_hatch(None), label="runs predicted to fail")
    if text := wrap_label(" or ".join(filter(None, names)), 20):
        yield Patch(fill=False, lw=0, hatch=panels.get_hatch(text), label=f"outside limits: {text}")
