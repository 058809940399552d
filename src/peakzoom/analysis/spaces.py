"""The spaces of `locate`: the one that the data cover, and a wider one for the next runs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from peakzoom.checks import Array, one_of, real_array
from peakzoom.data.observations import Index
from peakzoom.space.constraints import Constraints, parse_constraints
from peakzoom.space.factors import Choice, Range
from peakzoom.space.inferred import infer_space, replace_bounds
from peakzoom.space.rows import parse_column
from peakzoom.space.search_space import SearchSpace


@dataclass(frozen=True, eq=False)
class DataSpace:
    """The `inferred` space, the user's `constraints`, and the (d, 2) `limits` of the settings.

    `steps` holds each factor's declared step, or 0.
    """

    inferred: SearchSpace
    constraints: Constraints
    limits: Array
    steps: Array

    @classmethod
    def from_columns(
        cls, columns: dict[str, Any], rows: Index, bounds: Any, log: Any, constraints: Any
    ) -> tuple[Self, Array]:
        """Return the space that `rows` cover, as declared in `bounds` and `log`, and settings."""
        declared, log = _parse_bounds(bounds, tuple(columns)), _parse_log(log, tuple(columns))
        space, settings = _infer_rows(columns, rows, declared)
        factors, notes = list(space.factors), space.notes
        limits = np.where(space.bounds[:, :1] >= 0, [0, np.inf], [-np.inf, np.inf])
        steps = np.zeros(space.dimension)
        for axis, (name, factor) in enumerate(zip(space.names, space.factors, strict=True)):
            given = declared.get(name)
            if isinstance(factor, Choice):
                if name in log or not isinstance(given, Choice | None):
                    raise ValueError(
                        f"the factor {name!r} is categorical: it has no range or scale"
                    )
                continue
            if isinstance(given, Range):
                steps[axis] = given.step or 0
                log = log if given.log is None else {name: given.log} | log
                given = given.low, given.high
            if given is None and factor.step == factor.high == 1:
                # A factor that is only ever 0 or 1 is a switch.
                given, steps[axis] = (0, 1), 1
            if given is not None:
                limits[axis] = _validate_limits(name, given, steps[axis], settings[:, axis])
            try:
                step = steps[axis] or factor.step
                factors[axis] = replace(factor, step=step, log=log.get(name, factor.log))
            except ValueError as error:
                raise ValueError(f"the factor {name!r}: {error}") from None
            if name in log:
                notes = tuple(note for note in notes if not note.startswith(f"{name} is analysed"))
        space = replace(space, factors=tuple(factors), notes=notes)
        return cls(space, parse_constraints(constraints, space), limits, steps), settings

    def constrain(self, space: SearchSpace) -> SearchSpace:
        """Return `space` cut by the user's constraints."""
        if not self.constraints:
            return space
        records = [*space.constraints.to_records(), *self.constraints.to_records()]
        return replace(space, constraints=Constraints.from_records(records, space.dimension))

    def widen(self, faces: tuple[tuple[str, str], ...]) -> SearchSpace:
        """Extend by half of the range at the ends in `faces`, or at all ends if it has none."""
        space = self.inferred
        is_moved = np.array([[(n, end) in faces for end in ("low", "high")] for n in space.names])
        margins = np.where(is_moved | ~is_moved.any(), 0.5, 0) * [-1, 1]
        ends = space.inverse_transform((margins + np.array([0, 1])).T).T
        reach = np.abs(ends.clip(self.limits[:, :1], self.limits[:, 1:]) - space.bounds)
        steps = self.steps[:, None]
        reach = np.where(steps, np.ceil(reach / np.where(steps, steps, 1) - 1e-9) * steps, reach)
        ends = (space.bounds + reach * [-1, 1]).clip(self.limits[:, :1], self.limits[:, 1:])
        # A whole step down may reach 0, which has no logarithm.
        ends = np.where(space.is_log[:, None] & (ends <= 0), space.bounds, ends)
        wider = replace_bounds(space, ends)
        factors = tuple(
            replace(factor, step=step) if isinstance(factor, Range) else factor
            for factor, step in zip(wider.factors, self.steps, strict=True)
        )
        return self.constrain(replace(wider, factors=factors))


def _infer_rows(
    columns: dict[str, Any], rows: Index, declared: dict[str, Any]
) -> tuple[SearchSpace, Array]:
    selected, choices = {name: column.take(rows) for name, column in columns.items()}, {}
    try:
        for name, choice in declared.items():
            if isinstance(choice, Choice):
                indices = parse_column(np.asarray(selected[name]), name, choice).astype(int)
                if len(present := np.unique(indices)) == 1:
                    raise ValueError(
                        f"the factor {name!r} has one level in every run: leave it out"
                    )
                # Text that sorts like the indices makes even numeric levels categorical.
                selected[name] = np.strings.mod("level %03d", indices)
                choices[name] = Choice([choice.levels[index] for index in present])
        space, settings = infer_space(selected)
    except ValueError as error:
        # Report the row's index in the input, not in the selection.
        message = re.sub(r"^row (\d+)", lambda match: f"row {rows[int(match[1])]}", str(error))
        raise ValueError(message) from None
    factors = tuple(map(choices.get, space.names, space.factors, strict=True))
    return replace(space, factors=factors), settings


def _parse_bounds(bounds: Any, names: tuple[str, ...]) -> dict[str, Any]:
    if bounds is None or isinstance(bounds, Mapping):
        return {one_of(n, "a factor in bounds", names): v for n, v in (bounds or {}).items()}
    is_single = not np.iterable(bounds) or all(map(np.isscalar, bounds))
    if len(items := [bounds] if is_single else list(bounds)) != len(names):
        raise ValueError(f"bounds must be a dict or {len(names)} pairs (low, high), got {bounds!r}")
    return dict(zip(names, items, strict=True))


def _parse_log(log: Any, names: tuple[str, ...]) -> dict[str, bool]:
    if not isinstance(log, Mapping | None):
        raise ValueError(f"log must be {{factor: True or False}}, got {log!r}")
    return {one_of(name, "a factor in log", names): flag for name, flag in (log or {}).items()}


def _validate_limits(name: str, pair: Any, step: float, values: Array) -> tuple[float, float]:
    if (ends := real_array(pair, f"the bounds of {name!r}")).shape != (2,):
        raise ValueError(f"the bounds of {name!r} must be (low, high), got {pair!r}")
    low, high = ends
    if not low <= values.min() < values.max() <= high:
        raise ValueError(
            f"the bounds of {name!r}, ({low:g}, {high:g}), must enclose its data, which run from "
            f"{values.min():g} to {values.max():g}; to search a smaller range, use constraints"
        )
    if step and not np.allclose(counts := (values - low) / step, np.rint(counts)):
        raise ValueError(f"the settings of {name!r} must be {low:g} plus multiples of {step:g}")
    return low, high
