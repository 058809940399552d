"""Input and output shared by the commands that read a table."""

import io
import json
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

lazy from matplotlib.figure import Figure

from peakzoom.tables.reader import read_table
from peakzoom.tables.table import Table, WorksheetChoiceError
from peakzoom.tables.writer import Columns, format_csv, write_atomically, write_table
lazy from peakzoom.peak import Peak
lazy from peakzoom.plots.style import styled


def open_table(arguments: Namespace, *, expect: Sequence[str] = ()) -> Table:
    """Check the output paths, read the command's file and report its skipped rows."""
    for target in (getattr(arguments, "output", None), arguments.plot):
        if target is not None and target.exists() and target.samefile(arguments.file):
            raise ValueError(f"{target} is the input file. Choose another name for the output.")
        if target is not None and not target.parent.is_dir():
            raise ValueError(f"{target} cannot be written: there is no directory {target.parent}.")
    names = [name for name in expect if not name.isdecimal()]
    try:
        table = read_table(
            arguments.file, sheet=arguments.sheet, decimal=arguments.decimal, expect=names
        )
    except WorksheetChoiceError as error:
        raise ValueError(f"{error} Or choose one with --sheet.") from None
    for note in table.describe_skipped():
        print_diagnostic(note)
    return table


def resolve_column(table: Table, text: str) -> int:
    """The index of a column given by its name, or by its number from 1."""
    if text not in table and text.isdecimal() and 1 <= int(text) <= len(table.names):
        return int(text) - 1
    return table.get_column_index(text)


def resolve_columns(table: Table, text: str) -> list[int]:
    """The indices of a comma-separated list of columns."""
    parts = [text] if text in table else [part.strip() for part in text.split(",")]
    indices = [resolve_column(table, part) for part in parts]
    if len(set(indices)) < len(indices):
        raise ValueError(f"{text!r} names a column twice.")
    return indices


def format_column_names(table: Table, indices: Sequence[int]) -> str:
    return ", ".join(table.names[j] for j in indices)


def print_diagnostic(text: str) -> None:
    """Print to standard error, since standard output may be a piped table or JSON."""
    print(text, file=sys.stderr)


def output_table(columns: Columns, output: Path | None) -> None:
    if output is None:
        sys.stdout.write(format_csv(columns))
    else:
        write_table(output, columns)
        print_diagnostic(f"Wrote {output}.")


def format_json(fields: dict[str, Any]) -> str:
    """Strict JSON, in which an infinite limit or NaN is null."""
    return json.dumps(json.loads(json.dumps(fields), parse_constant=lambda _: None), indent=2)


def save_peak_plot(peak: Peak, response: str, path: Path) -> None:
    save_figure(peak.plot(response=response, figure=Figure()), path)


def save_figure(figure: Figure, path: Path) -> None:
    buffer = io.BytesIO()
    styled(figure.savefig)(buffer, format=path.suffix[1:].lower())
    write_atomically(path, buffer.getvalue())
