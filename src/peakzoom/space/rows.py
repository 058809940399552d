"""Convert rows of user input to settings."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from peakzoom.checks import Array, real_array
from peakzoom.space.factors import Choice, Factor


def parse_rows(x: Any, names: Sequence[str], factors: Sequence[Factor]) -> Array:
    """Return settings (n, d). Mappings and data frames are read by name."""
    columns = _split_columns(x, names)
    if len({column.shape for column in columns}) > 1 or columns[0].ndim != 1:
        shapes = {name: column.shape for name, column in zip(names, columns, strict=True)}
        raise ValueError(f"the factors must have one value in each row, got shapes {shapes}")
    return np.column_stack(list(map(parse_column, columns, names, factors, strict=True)))


def parse_column(column: np.ndarray, name: str, factor: Factor | None = None) -> Array:
    """Return level indices for a Choice, and otherwise finite numbers."""
    if isinstance(factor, Choice):
        cells = column.tolist()
        indices = {}
        for cell in dict.fromkeys(cells):
            try:
                indices[cell] = factor.get_index(cell)
            except ValueError as error:
                row = next(row for row, other in enumerate(cells) if other is cell)
                raise ValueError(f"row {row}, factor {name!r}: {error}") from None
        return np.fromiter(map(indices.__getitem__, cells), float, len(cells))
    try:
        values = real_array(column, name)
    except ValueError:
        values = np.array([parse_number(cell) for cell in column.tolist()])
    if not (is_finite := np.isfinite(values)).all():
        row = int(is_finite.argmin())
        cell = column.tolist()[row]
        raise ValueError(f"row {row}, factor {name!r}: {cell!r} is not a finite number")
    return values


def parse_number(cell: Any) -> float:
    """Return `cell` as a float, or NaN if it is not a number."""
    with suppress(TypeError, ValueError):
        return float(cell)
    return math.nan


def _split_columns(x: Any, names: Sequence[str]) -> list[np.ndarray]:
    if isinstance(x, list | tuple) and x and all(isinstance(row, Mapping) for row in x):
        x = {key: [row.get(key) for row in x] for key in x[0]}
    labels = getattr(x, "columns", x.keys() if hasattr(x, "keys") else None)
    # A series is a labelled row only if its index holds a factor's name.
    if labels is not None and (getattr(x, "ndim", 2) == 2 or set(names) & set(labels)):
        keys = {str(label): label for label in labels}
        if missing := [name for name in names if name not in keys]:
            raise ValueError(f"the factors {missing} are not among the columns {list(keys)}")
        return [np.atleast_1d(_convert_to_array(x[keys[name]])) for name in names]
    array = _convert_to_array(x)
    if array.ndim < 2 and (len(names) == 1 or array.size in (0, len(names))):
        array = array.reshape(-1, len(names))
    if array.ndim != 2 or array.shape[1] != len(names):
        raise ValueError(
            f"each row must have {len(names)} values, for {list(names)}, got shape {array.shape}"
        )
    return list(array.T)


def _convert_to_array(values: Any) -> np.ndarray:
    # Without dtype=object, NumPy converts the numbers in a mixed list to text.
    return np.asanyarray(values, dtype=None if hasattr(values, "dtype") else object)
