"""Parsing a column of dates."""

import re

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from peakzoom.tables.cells import format_cell
from peakzoom.tables.table import Table

_DATE = re.compile(
    r"\d{1,4}([-/.])\d\d?\1\d{1,4}(?![\d.,])|\d\d?[- ][a-z]{3,9}[- ]\d\d|[a-z]{3,9} \d\d?, \d{4}",
    re.IGNORECASE,
)
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2")


def is_date_column(table: Table, column: int) -> bool:
    return bool(_DATE.match(format_cell(table.columns[column][0])))


def parse_days(table: Table, column: int) -> NDArray[np.float64]:
    """Days since the earliest date. All cells must have one order of day and month."""
    texts = table.labels(column)
    fields = [_YEAR_LAST.match(text) for text in texts]
    day_first = any(match and (int(match[1]) > 12 or match[2] == ".") for match in fields)
    month_first = any(match and int(match[3]) > 12 for match in fields)
    dates = pd.to_datetime(texts, format="mixed", dayfirst=day_first, utc=True, errors="coerce")
    for row, (text, match, is_invalid) in enumerate(zip(texts, fields, dates.isna(), strict=True)):
        # pandas completes partial dates, and applies `dayfirst` only where it gives a valid date.
        if is_invalid or not _DATE.match(text) or (day_first and (not match or int(match[3]) > 12)):
            problem = "is not a date in this column's format"
        elif match and not (day_first or month_first) and int(match[1]) != int(match[3]):
            problem = "could have the day or the month first"
        else:
            continue
        raise ValueError(
            f"{table.format_location(row, column)}: {text!r} {problem}. Write dates as 2026-03-31."
        )
    return np.asarray((dates - dates.min()) / pd.Timedelta(days=1))
