"""A parsed table: its columns by name, with errors that name the cell."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby, islice
from typing import cast
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from peakzoom.tables.cells import (
    MISSING_MARKERS,
    UNSAVED_FORMULA,
    Cell,
    Percentage,
    find_decimal_marks,
    format_cell,
    format_cells,
    is_missing,
    is_number,
    is_text,
    parse_candidates,
)
from peakzoom.tables.layout import SAMPLE_ROWS, Layout, Row
from peakzoom.tables.limits import MAX_CELLS, MAX_COLUMNS, check_limit

Column = list[Cell] | NDArray[np.float64]

# A trailing unit, the "# " of `numpy.savetxt`, or Design-Expert's factor letter ("A:").
_DECORATION = re.compile(r"\s*[(\[].*[)\]]$|^#\s*|^[A-Z]:")
_MAX_LISTED_RANGES = 10


class WorksheetChoiceError(ValueError):
    """Several worksheets of a workbook hold a table."""


def format_ranges(noun: str, numbers: Iterable[int]) -> str:
    """List integers for a message.

    >>> format_ranges("row", [7, 2, 3, 4]), format_ranges("run", [5])
    ('rows 2-4, 7', 'run 5')
    """
    ordered = sorted(set(numbers))
    groups = [
        [n for _, n in group] for _, group in groupby(enumerate(ordered), lambda p: p[1] - p[0])
    ]
    texts = [f"{group[0]}" + f"-{group[-1]}" * (len(group) > 1) for group in groups]
    if len(texts) > _MAX_LISTED_RANGES:
        texts[_MAX_LISTED_RANGES:] = [f"... ({len(ordered):,} in all)"]
    return f"{noun}{'s' * (len(ordered) > 1)} {', '.join(texts)}"


def normalize_name(name: str) -> str:
    """Remove case, extra whitespace and the apostrophe that escapes a formula."""
    return " ".join(normalize("NFKC", name).lstrip("'").casefold().split())


@dataclass(eq=False, repr=False)
class Table:
    """The result of `read_table`. A column is given by name, in any case, or by index from 0.

    Attributes
    ----------
    source : str
        The file, and for a workbook the worksheet, as error messages name it.
    names : list of str
        The column names; "column 1", "column 2" and so on where the file gives none.
    row_numbers : ndarray
        Each row's number as a spreadsheet shows it.
    skipped_rows : dict
        The number of each non-empty row that is neither data nor the header, with the reason.
    """

    source: str
    headings: list[list[str]]
    columns: list[Column]
    row_numbers: NDArray[np.int64]
    skipped_rows: dict[int, str]
    decimal: str | None
    separator: str | None
    skipped_worksheets: list[str] = field(default_factory=list)
    names: list[str] = field(init=False)

    def __post_init__(self) -> None:
        width = len(self.columns)
        headings = [(names + [""] * width)[:width] for names in self.headings]
        kept = [
            j
            for j, column in enumerate(self.columns)
            if any(names[j] for names in headings) or any(cell != "" for cell in column)
        ]
        self.columns = [self.columns[j] for j in kept]
        self.headings = [[names[j] for j in kept] for names in headings]
        self.names = [
            next((names[j] for names in self.headings if names[j]), f"column {j + 1}")
            for j in range(len(kept))
        ]

    def __len__(self) -> int:
        return len(self.row_numbers)

    def __repr__(self) -> str:
        return f"<Table of {len(self)} rows: {', '.join(self.names)}>"

    def __contains__(self, name: str) -> bool:
        return bool(self._find_columns(name))

    def get_column_index(self, column: str | int) -> int:
        """The index of a column, counted from 0."""
        if isinstance(column, str):
            found = self._find_columns(column)
        else:
            found = [column] if 0 <= column < len(self.names) else []
        if not found:
            raise ValueError(
                f"{self.source} has no column {column!r}. Its columns are: {', '.join(self.names)}."
            )
        if len(found) > 1:
            raise ValueError(f"{self.source} has {len(found)} columns {column!r}. Rename one.")
        return found[0]

    def find_numeric_columns(self) -> list[int]:
        """The columns that hold mostly numbers. One mistyped cell does not hide a column."""
        return [j for j, column in enumerate(self.columns) if _is_mostly_numbers(column)]

    def is_row_index(self, column: str | int) -> bool:
        """Whether a column holds each of 1, 2, ..., n (or 0, ..., n - 1) once, in any order."""
        try:
            values = np.sort(self.numbers(column))
        except ValueError:
            return False
        return values[0] in (0, 1) and bool(np.all(np.diff(values) == 1))

    def numbers(self, column: str | int, *, missing: bool = False) -> NDArray[np.float64]:
        """A column as finite numbers. With `missing`, a missing value is NaN, not an error."""
        j = self.get_column_index(column)
        self._check_formulas(j)
        values = np.array(self.parse_column(j))
        if (infinite := np.isinf(values)).any():
            location = self.format_location(infinite.argmax(), j)
            raise ValueError(f"{location}: the cell is not a finite number.")
        if (percentages := self.find_percentages(j)).any():
            plain = ~percentages & ~np.isnan(values)
            if plain.any():
                row = min(percentages, plain, key=np.sum).argmax()
                raise ValueError(
                    f"{self.format_location(row, j)}: the column mixes percentages with plain "
                    f"numbers, and this cell shows {values[row]:g}{'%' * percentages[row].item()}. "
                    "Give its cells one number format, and check their values."
                )
        if not missing:
            self.require_values([j], np.isnan(values)[:, None])
        return values

    def matrix(self, columns: Iterable[str | int], *, missing: bool = False) -> NDArray[np.float64]:
        """Several columns as an (n, k) array."""
        return np.column_stack([self.numbers(column, missing=missing) for column in columns])

    def labels(self, column: str | int) -> list[str]:
        """A column as text."""
        self._check_formulas(j := self.get_column_index(column))
        return format_cells(self.columns[j])

    def find_percentages(self, column: str | int) -> NDArray[np.bool_]:
        """A mask of the column's cells that a workbook displays as percentages."""
        if self.separator:
            return np.zeros(len(self), bool)
        cells = self.columns[self.get_column_index(column)]
        return np.array([isinstance(cell, Percentage) for cell in cells])

    def get_row(self, row: int) -> list[Cell]:
        return [column[row] for column in self.columns]

    def skip_rows(self, reasons: dict[int, str]) -> None:
        """Remove the rows at the indices in `reasons`, and record why."""
        self.skipped_rows |= {int(self.row_numbers[i]): reason for i, reason in reasons.items()}
        self.row_numbers = np.delete(self.row_numbers, list(reasons))
        self.columns = [
            np.delete(column, list(reasons))
            if isinstance(column, np.ndarray)
            else [cell for i, cell in enumerate(column) if i not in reasons]
            for column in self.columns
        ]

    def describe_skipped(self) -> list[str]:
        """A sentence that names the skipped rows and worksheets, if there are any."""
        rows: dict[str, list[int]] = {}
        for number, reason in sorted(self.skipped_rows.items()):
            rows.setdefault(reason, []).append(number)
        parts = [f"{format_ranges('row', numbers)} ({reason})" for reason, numbers in rows.items()]
        parts += [f"worksheet {title!r} (one is read)" for title in self.skipped_worksheets]
        return [f"Left out of {self.source}: {'; '.join(parts)}."] if parts else []

    def require_values(self, columns: Sequence[str | int], is_absent: NDArray[np.bool_]) -> None:
        """Reject the first cell marked in `is_absent`, an (n, k) array over `columns`."""
        if is_absent.any():
            row, k = np.argwhere(is_absent)[0]
            raise ValueError(f"{self.format_location(row, columns[k])}: the cell has no value.")

    def format_location(self, row: int | np.integer, column: str | int) -> str:
        """The file, row and column of a cell, for a message."""
        name = self.names[self.get_column_index(column)]
        return f"{self.source}, row {self.row_numbers[row]}, column {name!r}"

    def _find_columns(self, name: str) -> list[int]:
        """Exact matches; failing that those in another case; failing that undecorated ones."""
        key = normalize_name(name)
        tests = (
            lambda heading: heading == name,
            lambda heading: normalize_name(heading) == key,
            lambda heading: normalize_name(_DECORATION.sub("", heading)) == key,
        )
        for test in tests:
            for names in (self.names, *self.headings):
                if found := [j for j, heading in enumerate(names) if heading and test(heading)]:
                    return found
        return []

    def _check_formulas(self, j: int) -> None:
        if not self.separator and UNSAVED_FORMULA in self.columns[j]:
            numbers = self.row_numbers[[cell == UNSAVED_FORMULA for cell in self.columns[j]]]
            raise ValueError(
                f"{self.source}, {format_ranges('row', numbers)}, column {self.names[j]!r}: the "
                "formula has no saved value. Recalculate the workbook in a spreadsheet program and "
                "save it, or type the values."
            )

    @cached_property
    def _marks_in_use(self) -> set[str]:
        texts = (column[:SAMPLE_ROWS] for column in self.columns if isinstance(column, list))
        return find_decimal_marks(cell for column in texts for cell in column)

    def parse_column(self, j: int, *, strict: bool = True) -> NDArray[np.float64]:
        """A column's values, unvalidated. Unless `strict`, an unreadable cell is NaN."""
        cells = self.columns[j]
        if isinstance(cells, np.ndarray):
            return cells
        marks = {self.decimal} if self.decimal else find_decimal_marks(cells[:SAMPLE_ROWS])
        if (values := _parse_plain(cells, marks)) is not None:
            return values
        marks = {self.decimal} if self.decimal else find_decimal_marks(set(cells))
        values = np.full(len(cells), np.nan)
        for i in range(len(cells)):
            try:
                values[i] = self._parse_cell(i, j, marks)
            except ValueError:
                if strict:
                    raise
        return values

    def _parse_cell(self, i: int, j: int, marks_in_column: set[str]) -> float:
        cell = self.columns[j][i]
        values = parse_candidates(cell)
        if not values:
            if is_missing(cell):
                return math.nan
            raise ValueError(
                f"{self.format_location(i, j)}: {cell!r} is not a number. Write the number alone, "
                "or leave the cell empty if there is none."
            )
        if len(set(values.values())) == 1:
            return next(iter(values.values()))
        marks = marks_in_column or self._infer_marks("." if "." in str(cell) else ",")
        if len(marks) == 1:
            return values[next(iter(marks))]
        low, high = (format_cell(value) for value in sorted(values.values(), key=abs))
        raise ValueError(
            f"{self.format_location(i, j)}: {cell!r} could mean {low} or {high}. "
            "Name the decimal mark: --decimal point or --decimal comma (in Python, decimal=)."
        )

    def _infer_marks(self, written: str) -> set[str]:
        """The decimal mark for "1.234" or "1,234" when its own column is ambiguous."""
        if self._marks_in_use == {written}:
            return {written}
        if self.separator == "," and "," not in self._marks_in_use:
            return {"."} if written == "." or self._marks_in_use else set()
        if written == "." and not self._marks_in_use and self.separator != ";":
            return {"."}
        return set()


def build_table(
    source: str,
    rows: Iterable[Row],
    layout: Layout,
    decimal: str | None,
    separator: str | None = None,
) -> Table:
    """Build a table from the rows from `layout.start` on."""
    skipped_rows = dict(layout.skipped_rows)
    columns: list[list[Cell]] = [[] for _ in range(max(map(len, layout.headings), default=0))]
    numbers: list[int] = []
    for number, row in enumerate(rows, start=layout.start + 1):
        if row.count("") == len(row):
            continue
        if layout.is_comment(row):
            skipped_rows[number] = "comment"
            continue
        if (cells := max(len(row), len(columns)) * (len(numbers) + 1)) > MAX_CELLS:
            check_limit(source, cells, MAX_CELLS, "cells or more")
        if len(row) > len(columns):
            check_limit(source, len(row), MAX_COLUMNS, "columns")
            columns += [[""] * len(numbers) for _ in range(len(row) - len(columns))]
        elif len(row) < len(columns):
            row = [*row, *[""] * (len(columns) - len(row))]
        for column, cell in zip(columns, row, strict=True):
            column.append(cell)
        numbers.append(number)
    return Table(
        source, layout.headings, [*columns], np.array(numbers), skipped_rows, decimal, separator
    )


def _is_mostly_numbers(column: Column) -> bool:
    if isinstance(column, np.ndarray):
        return not np.isnan(column).all()
    filled = list(islice((cell for cell in column if not is_missing(cell)), SAMPLE_ROWS))
    return sum(map(is_number, filled)) > sum(map(is_text, filled))


def _parse_plain(cells: Sequence[Cell], marks: set[str]) -> NDArray[np.float64] | None:
    """The fast path for a column of bare numbers and empty cells with one decimal mark."""
    if len(marks) > 1 or set(map(type, cells)) != {str}:
        return None
    texts = ["" if text.lower() in MISSING_MARKERS else text for text in cast(Sequence[str], cells)]
    joined = "\0".join(texts)
    if not re.fullmatch(rf"[-+0-9eE\0{''.join(marks)}]*", joined):
        return None
    try:
        return np.array([float(text or "nan") for text in joined.replace(",", ".").split("\0")])
    except ValueError:
        return None
