"""Classifying a cell as a number in either decimal convention, a missing value, or text."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

# Text files give strings only; workbooks also give numbers.
Cell = str | float

# Minitab writes an empty cell as "*", and JMP as ".".
EMPTY_MARKERS = frozenset({"", "*", "."})
MISSING_MARKERS = EMPTY_MARKERS | {"na", "n/a", "n.a.", "#n/a", "nan", "null", "failed"}
# The cell for a formula without a saved value. A workbook cannot store an infinite number.
UNSAVED_FORMULA = math.inf
OTHER_MARK = {".": ",", ",": "."}

_TYPOGRAPHY = str.maketrans({"−": "-", "–": "-", "\xa0": " ", "\u202f": " ", "’": "'"})
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d?\d?(?:[{other} ']\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][-+]?\d+)?"
    )
    for mark, other in OTHER_MARK.items()
}
_TO_PYTHON = {
    mark: str.maketrans({mark: ".", other: None, " ": None, "'": None})
    for mark, other in OTHER_MARK.items()
}


class Percentage(float):
    """A workbook cell formatted as a percentage, as displayed: 85.5 for a stored 0.855."""


def is_missing(cell: Cell) -> bool:
    """Whether the cell is empty or holds a missing-value marker."""
    return cell.lower() in MISSING_MARKERS if isinstance(cell, str) else math.isnan(cell)


def parse_candidates(cell: Cell) -> dict[str, float]:
    """The cell's value under each decimal mark that makes it a number.

    >>> parse_candidates("12,5"), parse_candidates("1,234"), parse_candidates("warm")
    ({',': 12.5}, {'.': 1234.0, ',': 1.234}, {})
    """
    if not isinstance(cell, str):
        return {} if math.isnan(cell) else dict.fromkeys(OTHER_MARK, cell)
    text = cell.translate(_TYPOGRAPHY)
    return {
        mark: float(text.translate(_TO_PYTHON[mark]))
        for mark, pattern in _NUMBER.items()
        if pattern.fullmatch(text)
    }


@lru_cache(maxsize=4096)  # the layout search tests the same cells many times
def is_number(cell: Cell) -> bool:
    return bool(parse_candidates(cell))


def is_text(cell: Cell) -> bool:
    return not is_missing(cell) and not is_number(cell)


def find_decimal_marks(cells: Iterable[Cell]) -> set[str]:
    """The marks that some of these cells can only be using as their decimal mark."""
    return {next(iter(values)) for values in map(parse_candidates, cells) if len(values) == 1}


def format_cell(cell: Cell) -> str:
    """The shortest text that reads back as this cell; whole numbers get no decimal point."""
    if isinstance(cell, str):
        return cell
    return "" if math.isnan(cell) else repr(float(cell)).removesuffix(".0")


def format_cells(cells: Sequence[Cell] | NDArray[np.number]) -> list[str]:
    """`format_cell` for a whole column, vectorised for arrays."""
    if not isinstance(cells, np.ndarray):
        return list(map(format_cell, cells))
    texts = ",".join(map(repr, cells.tolist())) + ","
    return texts.replace(".0,", ",").replace("nan", "").split(",")[: len(cells)]
