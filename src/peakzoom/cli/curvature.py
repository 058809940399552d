"""`peakzoom curvature`: outlines in, their curvature at each vertex out."""

from argparse import Namespace
from collections import Counter
from itertools import batched, chain
from typing import Any

import numpy as np
lazy from joblib import Parallel, cpu_count, delayed

from peakzoom.cli.files import output_table, print_diagnostic, save_figure
from peakzoom.cli.outline_input import Outlines, read_outlines
from peakzoom.outlines.comparison import OutlineComparison, compare_outlines, compute_curves
from peakzoom.outlines.curvature import Curvature
lazy from peakzoom.plots.curvature import plot_comparison, plot_curvature

MAX_LISTED_PEAKS = 3
BATCH_SIZE = 250  # Outlines: about as much work as starting a process.


def run(arguments: Namespace) -> None:
    _check_output_paths(arguments)
    outlines = read_outlines(arguments)
    named = {name: outlines.points[rows] for name, rows in outlines.rows.items()}
    curves = _compute_in_parallel(named, bandwidth=arguments.bandwidth, closed=arguments.closed)
    comparison = None
    if outlines.groups or arguments.profiles or (arguments.plot and len(curves) > 1):
        by_name = dict(zip(named, curves, strict=True))
        comparison = compare_outlines(
            by_name, outlines.groups, normalize_size=arguments.normalize_size
        )

    if len(curves) == 1:
        print_diagnostic(curves[0].describe())
        for _, (x, y), _, value in curves[0].peaks[:MAX_LISTED_PEAKS]:
            print_diagnostic(f"Curvature peaks at ({x:.6g}, {y:.6g}): {value:.3g}")
    else:
        lengths = [curve.length for curve in curves]
        print_diagnostic(
            f"{len(curves):,} curves, {sum(not curve.closed for curve in curves):,} of them open: "
            f"lengths {min(lengths):.5g} to {max(lengths):.5g}."
        )
    if comparison:
        _report_comparison(comparison, outlines, arguments)

    results = np.empty((len(outlines.points), 4))
    for rows, curve in zip(outlines.rows.values(), curves, strict=True):
        fields = curve.arc_length, curve.values, curve.curvature_interval
        results[rows] = np.column_stack(fields)[curve.index]
    names = "x", "y", "arc_length", "curvature", "curvature_low", "curvature_high"
    numbers = zip(names, [*outlines.points.T, *results.T], strict=True)
    output_table([*outlines.label_columns, *numbers], arguments.output)
    if arguments.plot:
        figure = plot_comparison(comparison) if comparison else plot_curvature(curves[0])
        figure.axes[0].yaxis.set_inverted(outlines.from_images)
        save_figure(figure, arguments.plot)


def _compute_in_parallel(outlines: dict[str, Any], **options: Any) -> list[Curvature]:
    if len(outlines) < 2 * BATCH_SIZE:
        return compute_curves(outlines, **options)
    batches = [dict(batch) for batch in batched(outlines.items(), BATCH_SIZE, strict=False)]
    run_all = Parallel(min(len(batches), cpu_count()))
    results = run_all(delayed(compute_curves)(batch, **options) for batch in batches)
    return list(chain.from_iterable(results))


def _check_output_paths(arguments: Namespace) -> None:
    used = {path.resolve() for path in (arguments.file, *arguments.more_files)}
    for path in filter(None, (arguments.output, arguments.profiles, arguments.plot)):
        if path.resolve() in used:
            raise ValueError(f"{path} is the input file or another output. Choose another name.")
        if not path.parent.is_dir():
            raise ValueError(f"{path} cannot be written: there is no directory {path.parent}.")
        used.add(path.resolve())


def _report_comparison(
    comparison: OutlineComparison, outlines: Outlines, arguments: Namespace
) -> None:
    columns: list[tuple[str, Any]] = [("position", comparison.positions)]
    columns += zip("xy", comparison.outline.T, strict=True)
    for name, mean in comparison.means.items():
        low, high = comparison.bands[name].T
        columns += [(f"{name}_mean", mean), (f"{name}_low", low), (f"{name}_high", high)]
    if comparison.p_values is not None:
        columns.append(("p_value", comparison.p_values))
        sizes = ", ".join(f"{name} ({size:,})" for name, size in Counter(outlines.groups).items())
        regions = ", ".join(f"{start:.1%} to {end:.1%}" for start, end in comparison.regions)
        finding = (
            f"differ at {regions} of the length" if regions else "show no significant difference"
        )
        print_diagnostic(f"Groups {sizes} {finding}: corrected p = {comparison.p_value:.2g}.")
    if arguments.profiles:
        output_table(columns, arguments.profiles)
