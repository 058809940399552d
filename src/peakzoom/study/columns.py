"""Converting settings and responses between users' columns and the arrays of a `Batch`."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from peakzoom.checks import Array, real_array
from peakzoom.space.factors import Choice
from peakzoom.space.search_space import SearchSpace
from peakzoom.tables.cells import is_missing, is_number, parse_candidates
from peakzoom.tables.table import Table, normalize_name
from peakzoom.tables.writer import Columns


def encode_settings(space: SearchSpace, x: Array) -> Columns:
    return [
        (
            name,
            [str(factor.levels[int(i)]) for i in column] if isinstance(factor, Choice) else column,
        )
        for name, factor, column in zip(space.names, space.factors, x.T, strict=True)
    ]


def decode_settings(
    space: SearchSpace, table: Table, columns: Sequence[int] | None = None
) -> Array:
    """The settings in `columns` (default: by name), with NaN for an empty cell."""
    indices = columns or map(table.get_column_index, space.names)
    return np.column_stack(
        [
            _decode_levels(factor, table, j)
            if isinstance(factor, Choice)
            else table.numbers(j, missing=True)
            for factor, j in zip(space.factors, indices, strict=True)
        ]
    )


def _decode_levels(choice: Choice, table: Table, column: int) -> Array:
    labels, is_percentage = table.labels(column), table.find_percentages(column)
    # A spreadsheet turns the text "5%" into a number with a percent format.
    labels = [text + "%" * flag for text, flag in zip(labels, is_percentage.tolist(), strict=True)]
    indices = {}
    for label in dict.fromkeys(labels):
        try:
            indices[label] = _match_level(choice, label)
        except ValueError as error:
            location = table.format_location(labels.index(label), column)
            raise ValueError(f"{location}: {error}.") from None
    return np.array([indices[label] for label in labels], dtype=float)


def _match_level(choice: Choice, label: str) -> float:
    """The level's index, or NaN for a missing value. A number may have a decimal comma."""
    matches = set()
    for candidate in list(parse_candidates(label).values()) if "," in label else ():
        with suppress(ValueError):
            matches.add(choice.get_index(candidate))
    try:
        return matches.pop() if len(matches) == 1 else choice.get_index(label.removeprefix("'"))
    except ValueError:
        if is_missing(label):
            return math.nan
        raise


def describe_omissions(table: Table, is_empty: np.ndarray, names: Sequence[str]) -> list[str]:
    """Sentences that name the skipped rows, those in `is_empty`, and the columns not in `names`."""
    empty_rows = table.row_numbers[is_empty].tolist()
    table.skipped_rows |= dict.fromkeys(empty_rows, "no response and incomplete settings")
    notes = table.describe_skipped()
    used = set(map(table.get_column_index, names))
    if unused := [name for j, name in enumerate(table.names) if j not in used]:
        notes.append(f"Columns not used (not in the plan): {', '.join(unused)}.")
    return notes


def check_levels(space: SearchSpace) -> None:
    """Reject a level that would not read back from a sheet as itself."""
    for name, factor in zip(space.names, space.factors, strict=True):
        for text in map(str, factor.levels if isinstance(factor, Choice) else ()):
            is_localized = is_number(text) and not set(text) <= set("0123456789+-.eE")
            is_nan = text.strip(" +-").lower() == "nan"
            if is_localized or is_nan or not text.isprintable() or text.lstrip().startswith("'"):
                raise ValueError(
                    f"the level {text!r} of {name!r} cannot be stored in a sheet: use one line of "
                    "text other than 'nan', with no leading apostrophe, or a number like 1500.5"
                )


def convert_settings(space: SearchSpace, x: Any) -> Array:
    """Settings (n, d) from rows. A frame, series or mapping is read by name."""
    x = _transpose_records(x)
    labels = list_labels(x)
    has_default_names = space.names == tuple(f"x{axis + 1}" for axis in range(space.dimension))
    is_unnamed = has_default_names or not any(isinstance(label, str) for label in labels)
    if (
        is_unnamed
        and not isinstance(x, Mapping)
        and not any(find_labels(x, n) for n in space.names)
    ):
        return space.parse_rows(x.to_numpy() if labels else x)
    return select_settings(space, x, "x")


def select_settings(space: SearchSpace, data: Any, argument: str) -> Array:
    """Settings (n, d) from the columns of `data` that have the factors' names."""
    data = _transpose_records(data)
    return space.parse_rows({name: _select_column(data, name, argument) for name in space.names})


def convert_responses(names: Sequence[str], y: Any, argument: str = "y") -> Array:
    """Responses (n, len(names)) from a mapping or frame. A single one may be a plain array."""
    y = _transpose_records(y)
    is_named = isinstance(y, Mapping) or len(getattr(y, "columns", ())) > 1
    if len(names) == 1 and not is_named:
        return real_array(y, argument).reshape(-1, 1)
    if not list_labels(y):
        raise ValueError(f"{argument} must be a dict or a data frame with {list(names)}")
    columns = [
        real_array(_select_column(y, n, argument), f"{argument}[{n!r}]").ravel() for n in names
    ]
    if len({len(column) for column in columns}) > 1:
        lengths = dict(zip(names, map(len, columns), strict=True))
        raise ValueError(f"the responses in {argument} must have equal lengths, got {lengths}")
    return np.column_stack(columns)


def list_labels(data: Any) -> list[Any]:
    data = _transpose_records(data)
    return list(getattr(data, "columns", data.keys() if hasattr(data, "keys") else []))


def find_labels(data: Any, name: str) -> list[Any]:
    """The labels of `data` that equal `name`, ignoring case and extra spaces."""
    key = normalize_name(name)
    return [label for label in list_labels(data) if normalize_name(str(label)) == key]


def _select_column(data: Any, name: str, argument: str) -> Any:
    if len(found := find_labels(data, name)) != 1:
        raise ValueError(
            f"{argument} must have one column named {name!r}, "
            f"but has the columns {list_labels(data)}"
        )
    return data[found[0]]


def _transpose_records(data: Any) -> Any:
    """Convert a list of dicts to a dict of lists. Return anything else unchanged."""
    if isinstance(data, list | tuple) and data and all(isinstance(row, Mapping) for row in data):
        keys = dict.fromkeys(key for row in data for key in row)
        return {key: [row.get(key) for row in data] for key in keys}
    return data
