"""The entry point for reading any table file."""

import os
from collections.abc import Sequence
from functools import partial
from itertools import islice
from pathlib import Path

from peakzoom.tables.footer import remove_footer
from peakzoom.tables.limits import MAX_FILE_BYTES, check_limit
from peakzoom.tables.table import Table
lazy from peakzoom.tables.delimited import read_delimited
lazy from peakzoom.tables.workbook import read_workbook

_MIN_CHUNK_BYTES = 1 << 20
_ZIP_SIGNATURE = b"PK\x03\x04"
_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    expect: Sequence[str] = (),
) -> Table:
    """Read a CSV, TSV, whitespace-separated or .xlsx file as a spreadsheet saves it.

    The format, separator, header and decimal mark are inferred from the content. Titles,
    comments, summary rows and footnotes are skipped, and listed in the result's `skipped_rows`.

    Parameters
    ----------
    path : path-like
        The file.
    sheet : str, optional
        The worksheet, needed only when several hold a table.
    decimal : {".", ","}, optional
        The decimal mark, needed only when nothing in the file tells what "1,234" means.
    expect : sequence of str, optional
        Columns that the table must have. They also pick among worksheets.

    Returns
    -------
    Table
        Its `numbers`, `matrix` and `labels` methods give the columns.

    Raises
    ------
    ValueError
        If the file holds no table or exceeds the size limits. A bad cell is reported, by file,
        row and column, when its column is asked for.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "trial.csv")
    ...     _ = path.write_text("Trial 7\\n\\nTemp;Yield\\n150;80,5\\n160;\\n")
    ...     table = read_table(path)
    >>> table.numbers("yield", missing=True)
    array([80.5,  nan])
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    source = os.fspath(path)
    check_limit(source, size := Path(path).stat().st_size, MAX_FILE_BYTES, "bytes")
    with Path(path).open("rb") as file:
        # A pipe has no size to check beforehand, and `read(n)` allocates n bytes at once.
        chunk_size = max(size, _MIN_CHUNK_BYTES)
        chunks = iter(partial(file.read, chunk_size), b"")
        content = b"".join(islice(chunks, MAX_FILE_BYTES // chunk_size + 1))
    check_limit(source, len(content), MAX_FILE_BYTES, "bytes or more")
    if not content or content.isspace():
        raise ValueError(f"{source} is empty.")
    if content.startswith(_XLS_SIGNATURE):
        raise ValueError(
            f"{source} is an old .xls workbook or has a password. Save it as plain .xlsx or CSV."
        )

    if content.startswith(_ZIP_SIGNATURE):
        table = read_workbook(source, content, sheet, expect, decimal)
    else:
        table = read_delimited(source, content, decimal)
    for name in expect:
        table.get_column_index(name)
    remove_footer(table)
    return table
