"""Selection of a data frame's columns by name."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np


def get_column_names(table: Any) -> list[Hashable] | None:
    """Return the names of a frame's columns, or None for an unlabelled array."""
    return list(table.columns) if hasattr(table, "columns") else None


def select_columns(table: Any, names: Sequence[Hashable] | None, parameter: str) -> Any:
    """Return the columns `names` of a frame, mapping or labelled row; other input is unchanged."""
    available = get_column_names(table)
    if names is None or available == names:
        return table
    # The index of a Series labels either one row's columns or one column's rows.
    if isinstance(table, Mapping) or (hasattr(table, "keys") and any(n in table for n in names)):
        if available is None and not isinstance(table, Mapping) and len(names) == 1:
            return table
        available = list(table.keys())
    if available is None:
        return table
    if any(available.count(name) != 1 for name in names):
        raise ValueError(f"{parameter} must have each of the columns {names} once, got {available}")
    return np.column_stack([table[name] for name in names])
