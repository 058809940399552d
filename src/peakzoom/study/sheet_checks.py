"""Detecting editing mistakes in a run sheet. `runs`, `x` and `y` are in the sheet's row order."""

import math
from collections import Counter

import numpy as np

from peakzoom.checks import Array
from peakzoom.study.batch import Batch, Index
from peakzoom.study.plan import RUN_COLUMN, Plan
from peakzoom.study.state import StudyState
from peakzoom.tables.table import Table

# Changed cells are a permutation if this fraction of their values belongs to other changed rows.
_PERMUTED_FRACTION = 0.8
# Responses in random order are taken never to be sorted if they have this many orderings.
_MIN_ORDERINGS = 1e6
# Percentages this many times the other stages' responses are on another scale.
_MAX_SCALE_RATIO = 30


def check_settings(table: Table, plan: Plan, x: Array) -> None:
    table.require_values(plan.names, np.isnan(x))
    if (fault := plan.find_out_of_range(x)) is not None:
        row, axis, problem = fault
        raise ValueError(f"{table.format_location(row, plan.names[axis])}: {problem}.")


def check_runs(
    table: Table, state: StudyState, index: int, runs: Array, x: Array, y: Array
) -> None:
    """Reject rows that would count a measurement twice."""
    planned = state.batches[index].runs
    first, last = planned[planned > 0].min(), planned.max()
    if not np.isin(runs, planned).any() or 2 * ((runs >= 1) & (runs < first)).sum() > len(planned):
        raise ValueError(
            f"{table.source} should hold runs {first} to {last}, but its run numbers are those "
            "of another stage."
        )
    seen = {
        key
        for batch in state.batches[:index]
        for rows in [np.isin(batch.runs, runs)]
        for key in _build_keys(batch.runs[rows], batch.x[rows], batch.y[rows])
    }
    for row, key in enumerate(_build_keys(runs, x, y)):
        if key in seen and runs[row] > 0 and np.isfinite(y[row]).any():
            raise ValueError(
                f"{table.format_location(row, RUN_COLUMN)}: run {runs[row]:.0f} is listed twice "
                "with the same result. Delete the copy; if the run was repeated, clear its number."
            )
        seen.add(key)


def check_sorting(table: Table, plan: Plan, stored: Batch, runs: Array, x: Array, y: Array) -> None:
    """Reject a column that was sorted without the rest of its rows."""
    # Settings told in Python need not be those that the sheet was written with.
    comparable = ~stored.recorded | bool(stored.provenance.source)
    comparable[stored.provenance.told_rows] = False
    indices = {int(stored.runs[i]): i for i in np.flatnonzero(comparable & (stored.runs > 0))}
    rows = np.flatnonzero(np.isin(runs, list(indices)))
    expected = np.column_stack([stored.x, stored.y])[[indices[run] for run in runs[rows]]]
    for j, name in enumerate([*plan.names, *plan.responses]):
        values = np.column_stack([x, y])[rows, j]
        changed = np.abs(values - expected[:, j]) > 1e-6 * np.abs(values)
        is_sorted = _is_monotonic(values)
        # Two exchanged settings, or responses moved between rows, can be deliberate corrections.
        is_suspect = changed.sum() > 2 - is_sorted and (is_sorted or name in plan.names)
        if is_suspect and _is_permutation(values[changed], expected[changed, j]):
            origin = "those stored" if name in plan.responses else "the plan's"
            raise ValueError(
                f"{table.format_location(rows[changed][0], name)}: the values in {changed.sum()} "
                f"rows are a permutation of {origin}, as if a column was sorted on its own. "
                "Undo the sort, and sort whole rows only."
            )
    for name, values in zip(plan.responses, y.T, strict=True):
        measured = values[~np.isnan(values)]
        ties = sum(math.lgamma(count + 1) for count in Counter(measured.tolist()).values())
        has_many_orderings = math.lgamma(len(measured) + 1) - ties > math.log(_MIN_ORDERINGS)
        if has_many_orderings and _is_monotonic(values) and _is_monotonic(runs[runs > 0]):
            raise ValueError(
                f"{table.format_location(0, name)}: the responses are sorted although the "
                "runs are randomised, as if this column was sorted on its own. Undo the sort."
            )


def check_scale(table: Table, state: StudyState, index: int, y: Array) -> None:
    """Reject percentages in one stage when the other stages hold fractions."""
    others = [batch.y for i, batch in enumerate(state.batches) if i != index]
    maxima = np.nanmax(np.abs(np.vstack([np.zeros(y.shape[1]), *others])), axis=0)
    for name, values, largest in zip(state.plan.responses, y.T, maxima, strict=True):
        too_large = table.find_percentages(name) & (abs(values) > _MAX_SCALE_RATIO * largest)
        if largest and too_large.any():
            row = too_large.argmax()
            raise ValueError(
                f"{table.format_location(row, name)}: the cell shows {values[row]:g}%, but "
                f"the other stages' responses reach only {largest:g}. Remove the percent format, "
                "and enter the values on the same scale as those."
            )


def _build_keys(runs: Array | Index, x: Array, y: Array) -> list[tuple[float, ...]]:
    """Hashable rows in which missing responses are equal."""
    return list(map(tuple, np.column_stack([runs, x, np.nan_to_num(y, nan=np.inf)]).tolist()))


def _is_monotonic(values: Array) -> bool:
    steps = np.diff(values[~np.isnan(values)])
    return bool((steps >= 0).all() or (steps <= 0).all())


def _is_permutation(values: Array, expected: Array) -> bool:
    """Small deviations that land on other rows' settings do not count."""
    new, old = (Counter(f"{value:.6g}" for value in each) for each in (values, expected))
    is_displaced = np.abs(values - expected).mean() > expected.std() / 4
    return bool(is_displaced and (new & old).total() >= _PERMUTED_FRACTION * len(values))
