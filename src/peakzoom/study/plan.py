"""The validated arguments of a study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from peakzoom.checks import Array, one_of
from peakzoom.space.factors import Factor
from peakzoom.space.search_space import SearchSpace, build_space
from peakzoom.strategies.settings import SearchSettings
from peakzoom.study.columns import check_levels
from peakzoom.study.initial_data import InitialData, load_initial_data
from peakzoom.tables.cells import is_text
from peakzoom.tables.table import normalize_name

FactorLike = Factor | tuple[float, float]
Bounds = ArrayLike | Factor | Sequence[FactorLike] | Mapping[str, FactorLike]
Steps = ArrayLike | Mapping[str, float] | None
Seed = int | np.random.Generator | np.random.SeedSequence | None
ResponseConstraints = Mapping[str, tuple[float | None, float | None]] | None

RUN_COLUMN = "run"
DEFAULT_RESPONSE = "response"
SHEET_FORMATS = ("csv", "xlsx")

# A setting further outside a range or constraint than this fraction of the range is a typo.
_RANGE_TOLERANCE = 0.25


@dataclass(frozen=True, eq=False)
class Plan:
    """The search's settings and earlier runs, and the names shown to users.

    `extended_from` holds the budget and the number of stages before the first extension.
    """

    settings: SearchSettings
    response: str
    minimize: bool
    sheet_format: str
    initial_data: InitialData | None = None
    extended_from: dict[str, int] | None = None

    @classmethod
    def from_arguments(
        cls,
        bounds: Bounds,
        *,
        steps: Steps = None,
        names: Sequence[str] | None = None,
        constraints: Any = None,
        **options: Any,
    ) -> Self:
        space = build_space(bounds, names=names, steps=steps, constraints=constraints)
        return cls.from_space(space, **options)

    @classmethod
    def from_space(
        cls,
        space: SearchSpace,
        *,
        rng: Seed = None,
        response: str = DEFAULT_RESPONSE,
        response_constraints: ResponseConstraints = None,
        minimize: bool = False,
        sheet_format: str = "csv",
        initial_data: Any = None,
        **options: Any,
    ) -> Self:
        constrained = response_constraints if isinstance(response_constraints, Mapping) else {}
        responses = [response, *constrained]
        _check_names([*space.names, *responses])
        check_levels(space)
        one_of(sheet_format, "sheet_format", SHEET_FORMATS)
        data = None if initial_data is None else load_initial_data(initial_data, space, responses)
        settings = SearchSettings.from_arguments(
            space,
            seed=_convert_seed(rng),
            response_constraints=response_constraints,
            initial_count=0 if data is None else int(np.isfinite(data.y[:, 0]).sum()),
            **options,
        )
        return cls(settings, response, bool(minimize), sheet_format, data)

    @property
    def space(self) -> SearchSpace:
        return self.settings.space

    @property
    def names(self) -> tuple[str, ...]:
        return self.space.names

    @property
    def responses(self) -> tuple[str, ...]:
        """The main response, then the constrained ones."""
        return self.response, *self.settings.response_constraints

    def find_out_of_range(self, x: Array) -> tuple[int, int, str] | None:
        """The row and factor of the first setting far outside the space, and a message."""
        space, constraints = self.space, self.space.constraints
        low, high = space.bounds.T
        margin = _RANGE_TOLERANCE * (high - low)
        floor = np.where(
            space.is_log,
            space.inverse_transform(np.full_like(low, -_RANGE_TOLERANCE)),
            low - margin,
        )
        if (is_far := (x < floor) | (x > high + margin)).any():
            row, axis = np.argwhere(is_far)[0].tolist()
            limits = f"{low[axis]:g} to {high[axis]:g}"
            return row, axis, f"{x[row, axis]:g} is far outside the range of {limits}"
        values, margins = x @ constraints.matrix.T, np.abs(constraints.matrix) * margin
        excess = np.maximum(constraints.lower - values, values - constraints.upper)
        if (is_far := excess > margins.max(axis=1)).any():
            row, index = np.argwhere(is_far)[0].tolist()
            problem = f"the row is far outside the constraint {constraints.descriptions[index]!r}"
            return row, int(margins[index].argmax()), problem
        return None


def _convert_seed(rng: Seed) -> int:
    if isinstance(rng, Integral) and int(rng) >= 0:
        return int(rng)
    try:
        return int(np.random.default_rng(rng).integers(2**53))  # exact in any JSON reader
    except TypeError, ValueError:
        raise ValueError(
            f"rng must be a whole number from 0 up, a numpy Generator or None, got {rng!r}"
        ) from None


def _check_names(names: Sequence[str]) -> None:
    """Names become column headings, so each must read back as one."""
    used_keys = {RUN_COLUMN}
    for name in names:
        readable = isinstance(name, str) and name.isprintable() and name == name.strip()
        if not (readable and is_text(name)):
            raise ValueError(
                f"{name!r} cannot name a column: use one line of text that is not a number or 'NA'"
            )
        if normalize_name(name) in used_keys:
            raise ValueError(
                f"the name {name!r} is taken: factors, responses and {RUN_COLUMN!r} "
                "must all differ, in more than case"
            )
        used_keys.add(normalize_name(name))
