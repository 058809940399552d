"""Run sheets: the tables in which users enter responses."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from peakzoom.study.batch import Batch
from peakzoom.study.columns import decode_settings, describe_omissions, encode_settings
from peakzoom.study.plan import RUN_COLUMN, Plan
from peakzoom.study.sheet_checks import check_runs, check_scale, check_settings, check_sorting
from peakzoom.study.state import StudyState
from peakzoom.tables.cells import EMPTY_MARKERS
from peakzoom.tables.reader import read_table
from peakzoom.tables.writer import write_table

# Sheets must open in a spreadsheet, which holds 1,048,576 rows.
MAX_SHEET_BUDGET = 1_000_000
# The last two cannot be read, but must cause an error rather than be ignored.
_SUFFIXES = (".csv", ".xlsx", ".tsv", ".txt", ".xlsm", ".xls", ".ods")


@dataclass(frozen=True)
class Sheet:
    """In `batch`, a run is recorded unless all its responses are empty.

    `is_empty` marks the empty cells of `batch.y`, whose columns are `responses`. `notes` name what
    is unused.
    """

    path: Path
    batch: Batch
    responses: tuple[str, ...]
    is_empty: np.ndarray
    notes: list[str]


def find_sheets(directory: Path, stage: int) -> list[Path]:
    """A stage's sheet, in each format that it has been saved in."""
    return sorted(
        path
        for path in directory.iterdir()
        if path.stem.lower() == f"stage-{stage}" and path.suffix.lower() in _SUFFIXES
    )


def write_sheet(directory: Path, stage: int, batch: Batch, plan: Plan) -> None:
    """Write a stage's sheet, unless it has one already."""
    if find_sheets(directory, stage):
        return
    cells = np.where(batch.recorded[:, None] & np.isnan(batch.y), "failed", batch.y.astype(object))
    responses = zip(plan.responses, cells.T.tolist(), strict=True)
    write_table(
        directory / f"stage-{stage}.{plan.sheet_format}",
        [(RUN_COLUMN, batch.runs), *encode_settings(plan.space, batch.x), *responses],
    )


def read_sheet(path: Path, state: StudyState, index: int, decimal: str | None) -> Sheet:
    """Read the sheet of `state.batches[index]` in run order. A deleted row counts as empty."""
    plan, stored = state.plan, state.batches[index]
    names = [RUN_COLUMN, *plan.names, *plan.responses]
    table = read_table(path, decimal=decimal, expect=names)
    runs = table.numbers(RUN_COLUMN, missing=True)
    x, y = decode_settings(plan.space, table), table.matrix(plan.responses, missing=True)
    is_empty = np.isin(np.column_stack([table.labels(n) for n in plan.responses]), [*EMPTY_MARKERS])
    usable = ~(np.isnan(y).all(axis=1) & np.isnan(x).any(axis=1))
    check_settings(table, plan, np.where(usable[:, None], x, stored.x[0]))
    check_runs(table, state, index, runs, x, y)
    check_sorting(table, plan, stored, runs, x, y)
    check_scale(table, state, index, y)

    known = np.where(np.isin(runs, stored.runs), runs, 0).astype(np.int64)
    absent = (stored.runs > 0) & ~np.isin(stored.runs, runs[usable])
    numbers = np.concatenate([known[usable], stored.runs[absent]])
    x = np.concatenate([x[usable], stored.x[absent]])
    y = np.concatenate([y[usable], np.full_like(stored.y[absent], np.nan)])
    is_marked = np.isin(stored.runs[absent], runs[~is_empty.all(axis=1)])
    is_empty = np.concatenate([is_empty[usable], np.tile(~is_marked[:, None], y.shape[1])])
    order = np.lexsort((*y.T, *x.T, numbers, numbers == 0))
    batch = Batch(numbers[order], x[order], y[order], ~is_empty[order].all(axis=1))
    notes = describe_omissions(table, ~usable & (known == 0), names)
    return Sheet(path, batch, plan.responses, is_empty[order], notes)
