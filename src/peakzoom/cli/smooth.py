"""`peakzoom smooth`: a table in, its smoothed columns out."""

from argparse import Namespace
from typing import Any

import numpy as np

from peakzoom.checks import Array
from peakzoom.cli.files import (
    format_column_names,
    open_table,
    output_table,
    print_diagnostic,
    resolve_columns,
    save_figure,
)
from peakzoom.tables.cells import Cell
from peakzoom.tables.dates import is_date_column, parse_days
from peakzoom.tables.table import Table
lazy from peakzoom.plots.smooth import plot_smooth
lazy from peakzoom.smoothing.diffusion import diffuse
lazy from peakzoom.smoothing.diffusion_bandwidth import choose_bandwidth
lazy from peakzoom.smoothing.loess import loess

_POSITION_NAMES = ("x", "t", "time", "date")


def run(arguments: Namespace) -> None:
    table = open_table(arguments)
    x_columns, y_columns = _select_columns(table, arguments)
    use_loess = _uses_loess(arguments, len(x_columns))
    if arguments.plot and len(y_columns) > 1:
        raise ValueError(
            "--plot draws one column. Choose it with --y from: "
            f"{format_column_names(table, y_columns)}."
        )

    x_names = [table.names[j] for j in x_columns] or ["row"]
    output: list[tuple[str, list[Cell] | Array]]
    if len(x_columns) == 1 and is_date_column(table, x_columns[0]):
        x = parse_days(table, x_columns[0])[:, None]
        output = [(x_names[0], list(table.labels(x_columns[0])))]
        x_names = [f"{x_names[0]} in days"]
    else:
        x = table.matrix(x_columns) if x_columns else np.arange(1.0, len(table) + 1)[:, None]
        output = list(zip(x_names, x.T, strict=True))

    for column in y_columns:
        name, y = table.names[column], table.numbers(column, missing=True)
        known = ~np.isnan(y)
        if known.sum() < 3:
            raise ValueError(f"{table.source}: column {name!r} needs at least 3 values to smooth.")
        smoothed, method = (_fit_loess if use_loess else _fit_diffusion)(x, y, arguments)
        gaps = "" if known.all() else f" Rows left empty: {(~known).sum():,}."
        print_diagnostic(f"Smoothed {name} against {', '.join(x_names)} by {method}.{gaps}")
        output += [(name, y), (f"{name}_smoothed", smoothed)]

    output_table(output, arguments.output)
    if arguments.plot:
        figure = plot_smooth(x, y, smoothed, x_label=x_names, y_label=name)
        save_figure(figure, arguments.plot)


def _select_columns(table: Table, arguments: Namespace) -> tuple[list[int], list[int]]:
    """The x and y columns. With no x, the rows count as evenly spaced."""
    x = resolve_columns(table, arguments.x) if arguments.x else []
    y = resolve_columns(table, arguments.y) if arguments.y else []
    numeric = [j for j in table.find_numeric_columns() if j not in (*x, *y)]
    if len(numeric) + len(x) + len(y) > 2 and numeric[:1] == [0] and table.is_row_index(0):
        counter, numeric = numeric[:1], numeric[1:]
    else:
        counter = []
    if not x:
        dates = [j for j in range(len(table.names)) if is_date_column(table, j)]
        named = [table.get_column_index(name) for name in _POSITION_NAMES if name in table]
        if y or len(numeric) > 1:
            x = [j for j in named if j in numeric + counter] or dates or numeric
        x = (x or dates)[:1]
    y = y or [j for j in numeric if j not in x]
    if not y:
        raise ValueError(f"{table.source} has no column of numbers left to smooth.")
    if set(x) & set(y):
        raise ValueError("--x and --y must name different columns.")
    return x, y


def _uses_loess(arguments: Namespace, x_column_count: int) -> bool:
    for_loess = arguments.span is not None or x_column_count > 1 or arguments.method == "loess"
    for_diffusion = (
        arguments.bandwidth is not None or arguments.boundary or arguments.method == "diffusion"
    )
    if for_loess and for_diffusion:
        raise ValueError(
            "--bandwidth and --boundary belong to diffusion, along one x column; "
            "--span and several x columns belong to loess. Choose one method."
        )
    return for_loess


def _fit_diffusion(x: Array, y: Array, arguments: Namespace) -> tuple[Array, str]:
    bandwidth = arguments.bandwidth
    boundary: Any = arguments.boundary or "reflect"
    if bandwidth is None:
        bandwidth = choose_bandwidth(y, x[:, 0], boundary=boundary).bandwidth
    smoothed = diffuse(y, bandwidth, x[:, 0], boundary=boundary)
    return smoothed, f"diffusion with bandwidth {bandwidth:.4g}"


def _fit_loess(x: Array, y: Array, arguments: Namespace) -> tuple[Array, str]:
    known, smoothed = ~np.isnan(y), y.copy()
    fit = loess(x[known], y[known], span="loo" if arguments.span is None else arguments.span)
    smoothed[known] = fit.fitted
    return smoothed, f"loess with span {fit.span:.3g}"
