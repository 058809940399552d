"""Tables in .xlsx workbooks."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import chain, islice
from typing import Any

import openpyxl
from openpyxl.cell.read_only import EMPTY_CELL

from peakzoom.tables.cells import UNSAVED_FORMULA, Cell, Percentage
from peakzoom.tables.layout import SAMPLE_ROWS, find_layout
from peakzoom.tables.limits import MAX_WORKBOOK_BYTES, check_limit
from peakzoom.tables.table import Table, WorksheetChoiceError, build_table, normalize_name

# The parts of a number format in which "%" is literal text and does not scale the value.
_FORMAT_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*]')


def read_workbook(
    source: str, content: bytes, sheet: str | None, expect: Sequence[str], decimal: str | None
) -> Table:
    with _report_damage(source):
        archive = zipfile.ZipFile(io.BytesIO(content))
    size = sum(part.file_size for part in archive.infolist())
    check_limit(source, size, MAX_WORKBOOK_BYTES, "bytes when unpacked")
    tables = {}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
        with _report_damage(source):
            workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            # XlsxWriter saves 0 for every formula, and requests a recalculation.
            has_placeholders = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
        titles = workbook.sheetnames
        for worksheet in _select_worksheets(source, workbook, sheet):
            rows = _iterate_rows(source, content, worksheet, has_placeholders)
            sample = list(islice(rows, SAMPLE_ROWS))
            if layout := find_layout(sample):
                name = f"{source}, worksheet {worksheet.title!r}" if len(titles) > 1 else source
                body = chain(sample[layout.start :], rows)
                tables[worksheet.title] = build_table(name, body, layout, decimal)
    if not tables:
        raise ValueError(f"{source} has no rows of numbers.")
    # Prefer the worksheets with the expected columns, then those too long to be side calculations.
    for is_preferred in (lambda t: all(name in t for name in expect), lambda t: len(t) > 2):
        tables = {title: table for title, table in tables.items() if is_preferred(table)} or tables
    if len(tables) > 1:
        raise WorksheetChoiceError(
            f"{source} has tables on several worksheets: {', '.join(tables)}. "
            "Hide or delete all but one."
        )
    (table,) = tables.values()
    if sheet is None:
        table.skipped_worksheets = [title for title in titles if title not in tables]
    return table


@contextmanager
def _report_damage(source: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # openpyxl propagates whatever its zip and XML parsers raise
        raise ValueError(
            f"{source} is damaged or is not an .xlsx workbook. Save it as .xlsx or CSV."
        ) from error


def _select_worksheets(source: str, workbook: Any, sheet: str | None) -> list[Any]:
    if sheet is None:
        return [each for each in workbook.worksheets if each.sheet_state == "visible"]
    for worksheet in workbook.worksheets:
        if normalize_name(worksheet.title) == normalize_name(sheet):
            return [worksheet]
    titles = ", ".join(workbook.sheetnames)
    raise ValueError(f"{source} has no worksheet {sheet!r}. Its worksheets are: {titles}.")


def _iterate_rows(
    source: str, content: bytes, worksheet: Any, has_placeholders: bool
) -> Iterator[list[Cell]]:
    @cache
    def find_formulas() -> set[str]:
        """openpyxl loads either formulas or their values, so this takes a second pass."""
        formulas = openpyxl.load_workbook(io.BytesIO(content), read_only=True)[worksheet.title]
        formulas.reset_dimensions()
        return {cell.coordinate for row in formulas.rows for cell in row if cell.data_type == "f"}

    def convert_cell(cell: Any) -> Cell:
        value = cell.value
        if cell is not EMPTY_CELL and cell.data_type == "n":
            may_be_unsaved = value is None or (has_placeholders and value == 0)
            if may_be_unsaved and cell.coordinate in find_formulas():
                return UNSAVED_FORMULA
            if value is not None:
                is_percentage = "%" in _FORMAT_LITERAL.sub("", cell.number_format)
                return Percentage(f"{100 * value:.15g}") if is_percentage else float(value)
        if isinstance(value, datetime.datetime):
            return value.isoformat(sep=" ").removesuffix(" 00:00:00")
        return "" if value is None else str(value).strip()

    worksheet.reset_dimensions()  # some programs record a wrong size, which would truncate rows
    with _report_damage(source):
        for cells in worksheet.rows:
            row = list(map(convert_cell, cells))
            while row and row[-1] == "":
                row.pop()
            yield row
