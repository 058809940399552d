"""Atomic file writes, and tables whose text a spreadsheet does not evaluate."""

import csv
import io
import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
lazy import openpyxl
lazy from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

from peakzoom.tables.cells import Cell, format_cell, format_cells, is_number

Columns = Sequence[tuple[str, Sequence[Cell] | NDArray[np.number]]]

_WORKSHEET_ROWS = 1_048_575
_CHUNK_ROWS = 50_000


def write_atomically(path: Path, content: bytes) -> None:
    """Replace a file in one step, keeping its mode and any symbolic link to it."""
    target = path.resolve()
    temporary_path = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        with temporary_path.open("wb") as file:
            if target.exists():
                temporary_path.chmod(stat.S_IMODE(target.stat().st_mode))
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        temporary_path.unlink(missing_ok=True)


def write_table(path: Path, columns: Columns) -> None:
    """Write (name, values) pairs as .xlsx, .tsv or CSV, by the suffix. NaN is an empty cell."""
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        write_atomically(path, _encode_workbook(columns))
    else:
        write_atomically(path, encode_csv(columns, separator="\t" if suffix == ".tsv" else ","))


def encode_csv(columns: Columns, *, separator: str = ",") -> bytes:
    text = format_csv(columns, separator=separator)
    # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def format_csv(columns: Columns, *, separator: str = ",") -> str:
    """The table as CSV, each number in the shortest form that reads back exactly."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=separator, lineterminator="\n")
    writer.writerow(_escape_formula(name) for name, _ in columns)
    for start in range(0, len(columns[0][1]), _CHUNK_ROWS):
        chunk = [values[start : start + _CHUNK_ROWS] for _, values in columns]
        if len(chunk) > 1 and all(isinstance(cells, np.ndarray) for cells in chunk):
            # Numbers need no quoting, and looking for it would double the time.
            rows = map(separator.join, zip(*map(format_cells, chunk), strict=True))
            buffer.write("\n".join(rows) + "\n")
        else:
            writer.writerows(zip(*map(_escape_formulas, chunk), strict=True))
    return buffer.getvalue()


def _list_cells(values: Sequence[Cell] | NDArray[np.number]) -> Iterable[Cell]:
    return values.tolist() if isinstance(values, np.ndarray) else values


def _escape_formulas(values: Sequence[Cell] | NDArray[np.number]) -> Iterable[str]:
    return format_cells(values) if isinstance(values, np.ndarray) else map(_escape_formula, values)


def _escape_formula(cell: Cell) -> str:
    """A leading apostrophe stops a spreadsheet from running text as a formula."""
    if not isinstance(cell, str):
        return format_cell(cell)
    looks_like_formula = cell.lstrip().startswith(("=", "+", "-", "@")) and not is_number(cell)
    return f"'{cell}" if looks_like_formula else cell


def _encode_workbook(columns: Columns) -> bytes:
    if len(columns[0][1]) > _WORKSHEET_ROWS:
        raise ValueError(f"A worksheet holds {_WORKSHEET_ROWS:,} rows at most. Write a CSV file.")
    workbook = openpyxl.Workbook(write_only=True)
    worksheet = workbook.create_sheet("data")

    def convert_row(row: Iterable[Cell]) -> Iterator[object]:
        for value in row:
            if isinstance(value, str) and value:
                cell = WriteOnlyCell(worksheet, ILLEGAL_CHARACTERS_RE.sub(" ", value))
                cell.data_type = "s"  # openpyxl would store "=..." as a formula
                yield cell
            else:
                yield value if format_cell(value) else None

    worksheet.append(list(convert_row(name for name, _ in columns)))
    for row in zip(*(_list_cells(values) for _, values in columns), strict=True):
        worksheet.append(list(convert_row(row)))
    buffer = io.BytesIO()
    workbook.save(buffer)
    return buffer.getvalue()
