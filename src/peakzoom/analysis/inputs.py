"""Validate the data given to `locate`: arrays, a dict of columns or a data frame."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from peakzoom.checks import Array, real_array
from peakzoom.data.observations import Index

MAX_BLOCKS = 400
MISSING_LABELS = ("", "nan", "<NA>", "NaT", "None")


@dataclass(frozen=True, eq=False)
class InputData:
    """Factor `columns`, the response `y`, constrained `responses` and indices of `block_names`."""

    columns: dict[str, Any]
    y: Array
    responses: dict[str, Array]
    block: Index
    block_names: tuple[str, ...]


def parse_inputs(
    x: Any, y: Any, block: Any, names: Sequence[str] | None, constrained: Iterable[str]
) -> InputData:
    """Separate the factors from the other columns. The arrays are copies."""
    responses: dict[str, Any] = dict.fromkeys(constrained)
    if hasattr(x, "columns") or isinstance(x, Mapping):
        labels = list(getattr(x, "columns", x))
        if len(set(labels)) < len(labels):
            raise ValueError(f"the columns of x must have different names, got {labels}")
        columns = {label: x[label] for label in labels}
        y, block = _pop_column(x, columns, y, "y"), _pop_column(x, columns, block, "block")
        responses = {n: _pop_column(x, columns, n, "response_constraints") for n in responses}
        if not columns:
            raise ValueError(f"x has no column left to be a factor, among {labels}")
    elif isinstance(y, str) or isinstance(block, str) or responses:
        raise ValueError(
            "y, block and response_constraints can name columns only when x is a data frame or dict"
        )
    else:
        _check_alignment(x, y, "y")
        columns = _split_array(x)
    y = real_array(y, "y").copy()
    y = y[:, 0] if y.shape[1:] == (1,) else y
    for name, column in (columns | responses).items():
        if y.ndim != 1 or np.shape(column) != y.shape:
            raise ValueError(
                f"y and each column of x must have shape (n,), got {y.shape} for y and "
                f"{np.shape(column)} for {name!r}"
            )
    numeric = {name: real_array(v, f"the column {name!r}").copy() for name, v in responses.items()}
    for name, values in ({"y": y} | numeric).items():
        if not np.isfinite(values).any():
            raise ValueError(f"{name} has no finite value")
    names = list(columns) if names is None else [names] if isinstance(names, str) else names
    if not len(names) == len(set(map(str, names))) == len(columns):
        raise ValueError(f"names must be {len(columns)} different names, got {names!r}")
    factors = dict(zip(map(str, names), map(_convert_column, columns.values()), strict=True))
    return InputData(factors, y, numeric, *_number_blocks(block, y))


def _convert_column(column: Any) -> Any:
    if str(getattr(column, "dtype", "")) == "category":
        return column
    # Without dtype=object, NumPy converts the numbers in a mixed list to text.
    return np.asanyarray(column, dtype=None if hasattr(column, "dtype") else object)


def _split_array(x: Any) -> dict[Any, Any]:
    array = _convert_column(x)
    if array.ndim not in (1, 2):
        raise ValueError(f"x must have shape (n,) or (n, d), got shape {array.shape}")
    if not array.size:
        raise ValueError("x is empty")
    if array.ndim == 1:
        return {getattr(x, "name", None) or "x1": array}
    return {f"x{axis + 1}": column for axis, column in enumerate(array.T)}


def _pop_column(frame: Any, columns: dict[Any, Any], value: Any, role: str) -> Any:
    """Return the column that `value` names or is, and remove it from the factor `columns`."""
    if isinstance(value, str):
        if value not in columns:
            raise ValueError(f"{role}={value!r} is not among the columns {list(columns)}")
        return columns.pop(value)
    _check_alignment(frame, value, role)
    if (name := getattr(value, "name", None)) in columns and value.equals(columns[name]):
        del columns[name]
    return value


def _check_alignment(x: Any, other: Any, role: str) -> None:
    """Rows are matched by position, which would be silently wrong for reordered pandas objects."""
    has_indexes = all(hasattr(getattr(part, "index", None), "equals") for part in (x, other))
    if has_indexes and len(x) == len(other) and not x.index.equals(other.index):
        raise ValueError(
            f"x and {role} have different indexes, so their rows may not match: align them, or "
            f"pass {role}.to_numpy() to match by position"
        )


def _number_blocks(block: Any, y: Array) -> tuple[Index, tuple[str, ...]]:
    """Number the blocks in the sorted order of their labels, which may be of any type."""
    if block is None:
        return np.zeros(len(y), dtype=np.intp), ("",)
    labels = np.asarray(block)
    if labels.shape != y.shape:
        raise ValueError(f"x has {len(y)} rows but block has shape {labels.shape}")
    labels = labels.astype(str) if labels.dtype == object else labels
    distinct, codes = np.unique(labels, return_inverse=True)
    if (is_missing := np.isin(distinct.astype(str), MISSING_LABELS)[codes] & np.isfinite(y)).any():
        raise ValueError(f"block[{is_missing.argmax()}] is missing, but that row has a response")
    if len(distinct) > MAX_BLOCKS:
        raise ValueError(f"block has {len(distinct):,} labels, but the limit is {MAX_BLOCKS}")
    return codes, tuple(distinct.astype(str).tolist())
