"""Infer a search space from data in hand."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from peakzoom.checks import Array, whole_number
from peakzoom.space.constraints import Constraints, build_record
from peakzoom.space.data_bounds import find_data_bounds
from peakzoom.space.factors import Choice, Factor, Range, normalize_level
from peakzoom.space.mixtures import find_mixtures
from peakzoom.space.rows import parse_column, parse_number
from peakzoom.space.search_space import MAX_FACTORS, SearchSpace, build_space

# Factors are dependent when a combination varies by less than this fraction of their spread,
# which allows for the rounding of a printed table.
_DEPENDENCE_TOLERANCE = 1e-3
# Up to this fraction of text cells in a column of numbers are typos, not levels.
_MAX_TYPO_FRACTION = 0.2
# Searches run on this many rows; what they find is verified on all rows.
_SUBSAMPLE_SIZE = 2000


def infer_space(columns: Mapping[str, Any]) -> tuple[SearchSpace, Array]:
    """Return the space that the columns cover, and their settings (n, d).

    The settings are as given, so rows of a rounded mixture may miss its equality slightly.
    """
    names = tuple(map(str, columns))
    whole_number(len(names), "the number of factors", maximum=MAX_FACTORS)
    shapes = {name: np.shape(column) for name, column in columns.items()}
    if len(set(shapes.values())) > 1 or any(len(s) != 1 or not s[0] for s in shapes.values()):
        raise ValueError(f"the columns must be non-empty vectors of one length, got {shapes}")
    factors, parsed = zip(*map(_infer_factor, columns.values(), names, strict=True), strict=True)
    values = np.array(parsed)
    box = build_space(factors, names=names)
    notes = [
        f"{names[axis]} is analysed by its logarithm, since its levels crowd at the low end."
        for axis in np.flatnonzero(box.is_log)
    ]
    sample = values
    if (row_count := values.shape[1]) > _SUBSAMPLE_SIZE:
        sample = values[:, np.random.default_rng(0).choice(row_count, _SUBSAMPLE_SIZE, False)]
    covariance = np.atleast_2d(np.cov(values))
    is_independent = box.level_counts == 0
    is_bounded = ~box.is_discrete & ~box.is_log
    records = []
    for parts, lower, upper in find_mixtures(box, values, sample, covariance):
        records.append(build_record(parts.astype(float), lower, upper, names))
        kind = "a mixture" if lower == upper else "a mixture with a part left out"
        notes.append(f"The data are {kind}: {records[-1]['description']}.")
        is_bounded &= ~parts
        if lower == upper:
            is_independent[parts.argmax()] = False
    _check_independence(covariance, np.flatnonzero(is_independent), names, row_count)
    bounds = [
        {**build_record(normal, -np.inf, offset, names), "physical": False}
        for normal, offset in find_data_bounds(box, values, sample, np.flatnonzero(is_bounded))
    ]
    if bounds:
        notes.append("The data leave corners of their ranges empty, so those are excluded.")
    constraints = Constraints.from_records([*records, *bounds], len(names))
    return SearchSpace(box.factors, names, constraints, tuple(notes)), values.T


def replace_bounds(space: SearchSpace, bounds: ArrayLike) -> SearchSpace:
    """Return an inferred space with other `bounds` (d, 2) and only its physical constraints.

    Rows for a Choice are ignored. Parts of a mixture stay between 0 and its total. A two-valued
    factor whose bounds change becomes continuous.
    """
    constraints = space.constraints.select_rows(np.flatnonzero(space.constraints.is_physical))
    limits = np.array(bounds, dtype=float)
    if limits.shape != space.bounds.shape:
        raise ValueError(f"bounds must have shape {space.bounds.shape}, got {limits.shape}")
    for row, total in zip(constraints.matrix, constraints.upper, strict=True):
        limits[row != 0] = limits[row != 0].clip(0, total)
    factors = tuple(
        f
        if isinstance(f, Choice) or (low, high) == (f.low, f.high)
        else replace(f, low=low, high=high, step=None)
        for f, (low, high) in zip(space.factors, limits.tolist(), strict=True)
    )
    return replace(space, factors=factors, constraints=constraints)


def _infer_factor(column: Any, name: str) -> tuple[Factor, Array]:
    is_categorical = str(getattr(column, "dtype", "")) == "category"
    column = np.asanyarray(column, dtype=None if hasattr(column, "dtype") else object)
    if column.dtype.kind in "mM":
        raise ValueError(f"the factor {name!r} holds dates or durations: convert them to numbers")
    is_text = is_categorical or column.dtype.kind in "OUST"
    if is_text and (levels := _find_levels(column, name, is_categorical)):
        if len(levels) == 1:
            raise _build_constant_error(name, repr(levels[0]))
        try:
            choice = Choice(levels)
        except ValueError as error:
            raise ValueError(f"the factor {name!r}: {error}") from None
        return choice, parse_column(column, name, choice)
    values = parse_column(column, name)
    low, high = values.min(), values.max()
    if low == high:
        raise _build_constant_error(name, f"{low:g}")
    if np.all((values == low) | (values == high)):
        return Range(low, high, step=high - low, log=False), values
    return Range(low, high, log=_is_logarithmic(values, low, high)), values


def _is_logarithmic(values: Array, low: float, high: float) -> bool:
    """Over 50-fold, with half of the distinct values in the lowest tenth of the range."""
    if not 0 < 50 * low < high:
        return False
    median = np.median(np.unique(values))
    # The logarithm does not help if it crowds the values into the highest tenth instead.
    return bool(median < min(low + (high - low) / 10, low * (high / low) ** 0.9))


def _build_constant_error(name: str, value: str) -> ValueError:
    return ValueError(
        f"the factor {name!r} is {value} in every run, so the data cannot say where it is best: "
        "leave it out"
    )


def _find_levels(column: np.ndarray, name: str, is_categorical: bool) -> list[Any]:
    """Return the sorted levels, or none if the column is meant to be numeric."""
    cells = column.tolist()
    counts = Counter(cells)
    text_counts = [count for cell, count in counts.items() if np.isnan(parse_number(cell))]
    text_fraction = sum(text_counts) / len(cells)
    has_no_repeats = text_fraction <= 0.5 and set(text_counts) == {1}
    if not is_categorical and (text_fraction <= _MAX_TYPO_FRACTION or has_no_repeats):
        return []
    levels: dict[str | float, Any] = {}
    for cell, _ in counts.most_common():
        # The text "none" is a valid level, as for an additive.
        if cell is None or (key := normalize_level(cell)) in ("", "nan", "<na>"):
            row = next(row for row, other in enumerate(cells) if other is cell)
            raise ValueError(f"row {row}, factor {name!r}: the level is missing")
        levels.setdefault(key, cell.strip() if isinstance(cell, str) else cell)
    return [levels[key] for key in sorted(levels, key=lambda key: (isinstance(key, str), key))]


def _check_independence(
    covariance: Array, axes: np.ndarray, names: tuple[str, ...], row_count: int
) -> None:
    if row_count <= len(axes):
        raise ValueError(f"{len(axes)} factors need more than {len(axes)} rows, got {row_count}")
    if not len(axes):
        return
    spread = np.sqrt(covariance.diagonal()[axes])
    variances, vectors = np.linalg.eigh(covariance[np.ix_(axes, axes)] / np.outer(spread, spread))
    if variances[0] < _DEPENDENCE_TOLERANCE**2:
        dependent = ", ".join(repr(names[axis]) for axis in axes[np.abs(vectors[:, 0]) > 0.01])
        raise ValueError(
            f"the factors {dependent} move together (one is a linear function of the rest), "
            "so their effects cannot be told apart: leave one of them out"
        )
