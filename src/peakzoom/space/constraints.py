"""Linear constraints in user units, and the forms in which users give them."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from peakzoom.checks import Array, finite_array, real_array
from peakzoom.space.box import Box, Mask, freeze_array
from peakzoom.space.expressions import parse_expression, split_tokens

type Record = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Constraints:
    """`lower <= matrix @ settings <= upper`. A row that is not physical only bounds the data."""

    matrix: Array
    lower: Array
    upper: Array
    descriptions: tuple[str, ...]
    is_physical: Mask

    def __post_init__(self) -> None:
        for name in ("matrix", "lower", "upper", "is_physical"):
            object.__setattr__(self, name, freeze_array(getattr(self, name)))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    def __len__(self) -> int:
        return len(self.matrix)

    @cached_property
    def faces(self) -> tuple[Array, Array, NDArray[np.intp]]:
        """The inequalities as `normals @ settings <= offsets`, and the row of each."""
        limits = np.column_stack([-self.lower, self.upper])
        rows, sides = np.nonzero(np.isfinite(limits) & (self.lower != self.upper)[:, None])
        return self.matrix[rows] * (2 * sides[:, None] - 1), limits[rows, sides], rows

    def select_rows(self, rows: Sequence[int] | NDArray[np.intp]) -> Self:
        records = self.to_records()
        return self.from_records([records[row] for row in rows], self.matrix.shape[1])

    def to_records(self) -> list[dict[str, Any]]:
        """Return JSON values. A missing limit is None."""
        return [
            {
                "description": description,
                "coefficients": self.matrix[row].tolist(),
                "lower": float(self.lower[row]) if self.lower[row] > -math.inf else None,
                "upper": float(self.upper[row]) if self.upper[row] < math.inf else None,
                "physical": bool(self.is_physical[row]),
            }
            for row, description in enumerate(self.descriptions)
        ]

    @classmethod
    def from_records(cls, records: Sequence[Record], dimension: int) -> Self:
        return cls(
            np.array([r["coefficients"] for r in records], float).reshape(-1, dimension),
            np.array([-math.inf if r["lower"] is None else r["lower"] for r in records], float),
            np.array([math.inf if r["upper"] is None else r["upper"] for r in records], float),
            tuple(r["description"] for r in records),
            np.array([r.get("physical", True) for r in records], bool),
        )


def build_record(coefficients: Array, lower: float, upper: float, names: Sequence[str]) -> Record:
    """Return one row for `Constraints.from_records`, with a generated description."""
    text = "".join(
        f" {'+' if value > 0 else '-'} {'' if abs(value) == 1 else f'{abs(value):g}*'}{name}"
        for value, name in zip(coefficients, names, strict=True)
        if value
    )
    text = re.sub(r"^ - ", "-", text.removeprefix(" + ")) or "0"
    if lower == upper:
        text = f"{text} == {upper:g}"
    elif upper == math.inf:
        text = f"{text} >= {lower:g}"
    else:
        text = f"{'' if lower == -math.inf else f'{lower:g} <= '}{text} <= {upper:g}"
    return {"description": text, "coefficients": coefficients, "lower": lower, "upper": upper}


def parse_constraints(constraints: Any, box: Box) -> Constraints:
    """Read one or a list of: a string, (A, b) for A @ x <= b, or SciPy's LinearConstraint."""
    records = [] if constraints is None else list(_parse_records(constraints, box.names))
    for record in records:
        label, is_used = f"the constraint {record['description']!r}", record["coefficients"] != 0
        if not is_used.any():
            raise ValueError(f"{label} depends on no factor")
        if (is_choice := is_used & (box.level_counts > 0)).any():
            name = box.names[is_choice.argmax()]
            raise ValueError(f"{label} uses {name!r}, which is a Choice and not a number")
        if record["lower"] > record["upper"] or math.inf in (record["lower"], -record["upper"]):
            raise ValueError(f"{label} cannot hold: no value is within its limits")
    return Constraints.from_records(records, box.dimension)


def _parse_records(item: Any, names: tuple[str, ...]) -> Iterator[Record]:
    is_sequence = isinstance(item, list | tuple)
    if isinstance(item, str):
        try:
            yield from _parse_text(item, names)
        except ValueError as error:
            raise ValueError(f"cannot parse the constraint {item!r}: {error}") from None
    elif hasattr(item, "lb"):
        if not hasattr(item, "A"):
            raise ValueError(f"constraints must be linear, got a {type(item).__name__}")
        matrix = item.A.toarray() if hasattr(item.A, "toarray") else item.A
        yield from _parse_matrix(matrix, item.lb, item.ub, names)
    elif is_sequence and len(item) == 2 and _is_numeric(item[0]):
        yield from _parse_matrix(item[0], -math.inf, item[1], names)
    elif is_sequence:
        for part in item:
            yield from _parse_records(part, names)
    else:
        raise ValueError(
            "constraints must be strings such as 'a + b <= 1', a pair (A, b), meaning "
            f"A @ x <= b, or a scipy.optimize.LinearConstraint, got {item!r}"
        )


def _is_numeric(values: Any) -> bool:
    try:
        return np.asarray(values).dtype.kind in "biuf"
    except ValueError:
        return False


def _parse_matrix(matrix: Any, lower: Any, upper: Any, names: tuple[str, ...]) -> Iterator[Record]:
    matrix = np.atleast_2d(finite_array(matrix, "the constraints' A"))
    upper = real_array(upper, "the constraints' b").ravel()
    if matrix.shape != (len(upper), len(names)):
        raise ValueError(
            f"constraints need A of shape (k, {len(names)}) and b of shape (k,), "
            f"got {matrix.shape} and {upper.shape}"
        )
    for row, low, high in zip(matrix, np.broadcast_to(lower, len(upper)), upper, strict=True):
        if math.isnan(low) or math.isnan(high):
            raise ValueError(f"the constraints' limits must not be NaN, got {low} and {high}")
        yield build_record(row, low, high, names)


def _parse_text(text: str, names: tuple[str, ...]) -> Iterator[Record]:
    tokens = split_tokens(text, names)
    cuts = [i for i, token in enumerate(tokens) if isinstance(token, str) and token[0] in "<>="]
    if not cuts:
        raise ValueError("it needs <=, >= or ==")
    sides = [
        parse_expression(tokens[start + 1 : stop])
        for start, stop in pairwise([-1, *cuts, len(tokens)])
    ]
    # Comparisons of the same terms share a row, as in 0.1 <= a - b <= 2.
    limits: dict[tuple[float, ...], tuple[float, float]] = {}
    for (left, right), cut in zip(pairwise(sides), cuts, strict=True):
        sign = 1 if left[:-1].any() else -1
        *coefficients, constant = (sign * (left - right) + 0.0).tolist()
        direction = sign * {"<": 1, "=": 0, ">": -1}[tokens[cut][0]]
        lower, upper = limits.get(tuple(coefficients), (-math.inf, math.inf))
        limits[tuple(coefficients)] = (
            max(lower, 0.0 - constant) if direction <= 0 else lower,
            min(upper, 0.0 - constant) if direction >= 0 else upper,
        )
    for row, (lower, upper) in limits.items():
        yield {**build_record(np.array(row), lower, upper, names), "description": text.strip()}
