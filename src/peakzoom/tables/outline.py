"""Reading an x-y outline."""

import os

import numpy as np
from numpy.typing import NDArray

from peakzoom.tables.reader import read_table
from peakzoom.tables.table import Table


def read_outline(path: str | os.PathLike[str]) -> NDArray[np.float64]:
    """The (n, 2) vertices in a table file, with or without a header."""
    table = read_table(path)
    return table.matrix(find_outline_columns(table))


def find_outline_columns(table: Table) -> list[int]:
    """The columns named x and y, or else the first two that hold numbers."""
    if "x" in table and "y" in table:
        return [table.get_column_index("x"), table.get_column_index("y")]
    numeric = table.find_numeric_columns()
    if len(numeric) > 2 and table.is_row_index(numeric[0]):
        numeric = numeric[1:]
    if len(numeric) < 2:
        raise ValueError(
            f"{table.source} needs two columns of numbers, x and y, but has {len(numeric)}."
        )
    return numeric[:2]
