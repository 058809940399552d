"""Earlier runs, from a file, a data frame or a dict."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from peakzoom.checks import Array
from peakzoom.space.search_space import SearchSpace
from peakzoom.study.columns import (
    convert_responses,
    decode_settings,
    describe_omissions,
    find_labels,
    list_labels,
    select_settings,
)
from peakzoom.tables.reader import read_table
from peakzoom.tables.table import Table


class InitialData(NamedTuple):
    """Settings `x` and responses `y`, as in a `Batch`. `notes` name what is unused or absent."""

    x: Array
    y: Array
    notes: tuple[str, ...] = ()


def load_initial_data(data: Any, space: SearchSpace, responses: Sequence[str]) -> InitialData:
    """Validate the runs. A constrained response may be absent; it is then NaN."""
    if isinstance(data, str | os.PathLike):
        data = read_table(data, expect=[*space.names, responses[0]])
    is_table = isinstance(data, Table)
    absent = [n for n in responses[1:] if not (n in data if is_table else find_labels(data, n))]
    present = [name for name in responses if name not in absent]
    x, values, notes = (_decode_table if is_table else _convert_columns)(data, space, present)
    if not np.isfinite(values[:, 0]).any():
        raise ValueError(f"initial_data has no finite value of {responses[0]!r}")
    try:
        space.transform(x)
    except ValueError as error:
        raise ValueError(f"initial_data: {error}") from None
    y = np.full((len(x), len(responses)), np.nan)
    y[:, [name in present for name in responses]] = np.where(np.isinf(values), np.nan, values)
    notes += tuple(f"The earlier runs have no column {name!r}." for name in absent)
    return InitialData(x, y, notes)


def _decode_table(table: Table, space: SearchSpace, responses: list[str]) -> InitialData:
    x, y = decode_settings(space, table), table.matrix(responses, missing=True)
    table.require_values(space.names, np.isnan(x) & np.isfinite(y).any(axis=1)[:, None])
    usable = ~np.isnan(x).any(axis=1)
    notes = describe_omissions(table, ~usable, [*space.names, *responses])
    return InitialData(x[usable], y[usable], tuple(notes))


def _convert_columns(data: Any, space: SearchSpace, responses: list[str]) -> InitialData:
    if len(list_labels(data)) < 2:
        raise ValueError(
            "initial_data must be a file, a data frame or a dict with the columns "
            f"{[*space.names, *responses]}, got {type(data).__name__} with {list_labels(data)}"
        )
    y = convert_responses(responses, data, "initial_data")
    x = select_settings(space, data, "initial_data")
    if len(x) != len(y):
        raise ValueError(f"initial_data has {len(x)} rows of settings but {len(y)} of responses")
    return InitialData(x, y)
