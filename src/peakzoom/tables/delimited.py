"""Text tables: cells separated by commas, semicolons, tabs or spaces."""

import csv
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from statistics import mode

import numpy as np
from charset_normalizer import from_bytes

from peakzoom.tables.cells import find_decimal_marks, is_number, is_text
from peakzoom.tables.layout import SAMPLE_ROWS, Layout, find_layout
from peakzoom.tables.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, check_limit
from peakzoom.tables.table import Column, Table, build_table

_MAX_LINE_LENGTH = 100 * MAX_COLUMNS
_CELLS_COMPARED = 50
_END = "\x03"


def read_delimited(source: str, content: bytes, decimal: str | None) -> Table:
    text = _decode_text(source, content)
    line_count = text.count("\n") + 1
    check_limit(source, line_count - 1, MAX_ROWS, "rows")
    head = list(islice(_iterate_lines(text), SAMPLE_ROWS))
    _check_line_lengths(source, head)
    separator = _choose_separator(source, head)
    sample = list(islice(_parse_records(source, _iterate_lines(text), separator), SAMPLE_ROWS))
    width = max(map(len, sample), default=0)
    check_limit(source, width, MAX_COLUMNS, "columns")
    check_limit(source, width * (line_count - 1), MAX_CELLS, "cells")
    layout = find_layout(sample, spaced=separator == " ")
    if layout is None:
        searched = f" in its first {SAMPLE_ROWS} lines" if line_count > SAMPLE_ROWS else ""
        raise ValueError(f"{source} has no rows of numbers{searched}.")

    columns = _read_rectangle(text, sample, layout, separator, decimal)
    # loadtxt skips empty lines and joins quoted ones, which would shift the row numbers.
    if columns and len(columns[0]) == line_count - layout.start:
        numbers = np.arange(layout.start + 1, line_count + 1)
        return Table(
            source, layout.headings, columns, numbers, layout.skipped_rows, decimal, separator
        )
    _check_line_lengths(source, _iterate_lines(text))
    rows = islice(_parse_records(source, _iterate_lines(text), separator), layout.start, None)
    checked_rows = _check_widths(source, rows, sample, layout, separator)
    return build_table(source, checked_rows, layout, decimal, separator)


def _decode_text(source: str, content: bytes) -> str:
    # The first valid encoding is taken. The options disable the library's language statistics,
    # which mistake short UTF-8 tables for Windows-1252.
    matches = from_bytes(
        content,
        cp_isolation=["utf_8", "utf_16", "cp1252", "latin_1"],
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        preemptive_behaviour=False,
    )
    text = str(matches.best())
    if "\0" in text:
        raise ValueError(f"{source} is not a text table. Save it as CSV (UTF-8) or as .xlsx.")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.rstrip("\n")


def _iterate_lines(text: str) -> Iterator[str]:
    """Split in chunks, since a list of every line takes much longer to allocate."""
    chunks = re.finditer(r"(?s)(.{0,50000}[^\n]*)\n?", text)
    return chain.from_iterable(chunk[1].split("\n") for chunk in chunks if chunk[0])


def _check_line_lengths(source: str, lines: Iterable[str]) -> None:
    check_limit(source, max(map(len, lines), default=0), _MAX_LINE_LENGTH, "characters on one line")


def _parse_records(source: str, lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """The rows, with the spaces around each cell removed."""
    if separator == " ":
        lines = (re.sub(r"^#(?=\S)", "# ", line.replace("\t", " ").strip()) for line in lines)
    ended = chain((line + "\n" for line in lines), [_END])
    number = 0
    try:
        for row in csv.reader(ended, delimiter=separator, skipinitialspace=True):
            if row and row[-1].endswith(_END):
                if row == [_END]:
                    return
                break
            number += 1
            yield [cell.strip() for cell in row]
    except csv.Error:  # the open quote exceeds the field size limit
        pass
    raise ValueError(f'{source}, row {number + 1}: a quotation mark (") is never closed.')


def _choose_separator(source: str, lines: Sequence[str]) -> str:
    """The separator that splits most lines into several cells with a number among them."""
    # Each line stands alone here, so that one open quote cannot hide the rest.
    lines = [line.replace('"', "") if line.count('"') % 2 else line for line in lines]
    if _is_one_named_column(lines):
        return "\t"
    split_rows, scores = {}, {}
    for separator in "\t;, ":
        rows: list[list[str]] = []
        with suppress(ValueError):  # a wrong separator can cut a quoted cell in two
            rows.extend(_parse_records(source, lines, separator))
        rows = [row[:_CELLS_COMPARED] for row in rows if len(row) > 1 and row[0] != "#"]
        counts = [sum(map(is_number, row)) for row in rows]
        split_rows[separator] = sum(map(bool, counts))
        # A header with the width of the data is the best evidence; then the fraction of numbers.
        header_widths = {len(row) for row, count in zip(rows, counts, strict=True) if not count}
        has_header = bool(rows) and mode(map(len, rows)) in header_widths
        scores[separator] = has_header, sum(counts) / max(sum(map(len, rows)), 1)
    most = max(split_rows.values())
    if 3 * most < sum(is_number(line.strip()) for line in lines) or not most:
        return "\t"  # a single column
    plausible = [separator for separator, count in split_rows.items() if 2 * count > most]
    # Commas and spaces also occur inside numbers and notes; tabs and semicolons hardly do.
    if plausible[0] in "\t;":
        return plausible[0]
    return max(plausible, key=scores.__getitem__)


def _is_one_named_column(lines: Sequence[str]) -> bool:
    """Under a single name, "1,5" is one number and not two."""
    name, *cells = [line.strip() for line in lines if line.strip()] or [""]
    return (
        is_text(name)
        and not re.search("[,;\t]", name)
        and all(" " not in cell and not is_text(cell) for cell in cells)
    )


def _read_rectangle(
    text: str, sample: list[list[str]], layout: Layout, separator: str, decimal: str | None
) -> list[Column] | None:
    """Read a table with the same cells on every line at C speed; None for any other."""
    first = sample[layout.start]
    if not first or (layout.headings and len(first) != len(layout.headings[0])):
        return None
    # Numbers are converted on the way only where "1.234" cannot be a thousand and more.
    marks = {decimal} if decimal else find_decimal_marks(chain.from_iterable(sample))
    columns = None
    if marks == {"."} or (not marks and separator != ";"):
        body = [row for row in sample[layout.start :] if len(row) == len(first)]
        numeric = [all(map(is_number, cells)) for cells in zip(*body, strict=True)]
        columns = _load_columns(text, layout.start, separator, numeric)
    columns = columns or _load_columns(text, layout.start, separator, [False] * len(first))
    if columns and isinstance(columns[0], list):
        # Comments and empty rows need the row-by-row reader.
        indices = (i for i, cell in enumerate(columns[0]) if cell == "" or "#" in str(cell))
        rows = ([column[i] for column in columns] for i in indices)
        if any(str(row[0]).startswith("#") or row.count("") == len(row) for row in rows):
            return None
    return columns


def _load_columns(
    text: str, start: int, separator: str, numeric: list[bool]
) -> list[Column] | None:
    try:
        records = np.loadtxt(
            _iterate_lines(text),
            dtype=[("", float if is_numeric else object) for is_numeric in numeric],
            delimiter=None if separator == " " else separator,
            skiprows=start,
            comments=None,
            quotechar='"',
            ndmin=1,
        )
    except ValueError:
        return None
    columns: list[Column] = []
    for name, is_numeric in zip(records.dtype.names or (), numeric, strict=True):
        if is_numeric:
            columns.append(records[name])
            continue
        cells = list(map(str.strip, records[name].tolist()))
        if '"' in "".join(cells):
            return None  # loadtxt does not see a quotation mark that follows a space
        columns.append([*cells])
    return columns


def _check_widths(
    source: str,
    rows: Iterable[list[str]],
    sample: list[list[str]],
    layout: Layout,
    separator: str,
) -> Iterator[list[str]]:
    """Yield the rows, rejecting one whose cells may be shifted into the wrong columns."""
    body = [row for row in sample[layout.start :] if any(row) and not layout.is_comment(row)]
    width = len(layout.headings[0]) if layout.headings else mode(map(len, body))
    usual_numbers = max(
        (sum(map(is_number, row)) for row in body if len(row) <= width), default=width
    )
    for number, row in enumerate(rows, start=layout.start + 1):
        if len(row) != width and any(row) and not layout.is_comment(row):
            too_long = len(row) > width and (
                is_number(row[width]) or sum(map(is_number, row)) > usual_numbers
            )
            too_short = len(row) < width and separator == " " and any(map(is_number, row))
            if too_long or too_short:
                advice = {
                    ",": " If a number has a decimal comma, write it with a point.",
                    " ": " Spaces separate the cells here, so write NA for an empty one.",
                }
                raise ValueError(
                    f"{source}, row {number}: {len(row)} cells in a table of {width} "
                    f"column{'s' * (width != 1)}.{advice.get(separator, '')}"
                )
        yield row
