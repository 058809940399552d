"""The search space: factors, constraints, and the operations that keep points feasible."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from peakzoom.checks import Array, finite_array, one_of, whole_number
from peakzoom.space.box import Box, Mask
from peakzoom.space.constraints import Constraints, parse_constraints
from peakzoom.space.enumeration import count_combinations, enumerate_settings
from peakzoom.space.factors import TOLERANCE, Choice, Factor, Range
from peakzoom.space.polytope import Polytope
from peakzoom.space.rounding import choose_decimals, round_decimals, round_within_polytope
from peakzoom.space.rows import parse_rows
from peakzoom.space.sampling import PolytopeSampler

MAX_FACTORS = 12
# Over three decades, a linear design puts 90% of its runs in the top decade.
_MIN_LOG_RATIO = 1000


@dataclass(frozen=True, eq=False)
class SearchSpace(Box):
    """A non-empty box cut by linear constraints. Create one with `build_space`."""

    constraints: Constraints
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.constraints:
            self._polytope.check_not_empty()

    def __reduce__(self) -> tuple[Any, ...]:
        # Omit the caches: they are large, and unpickled arrays are writeable.
        return type(self), (self.factors, self.names, self.constraints, self.notes)

    @cached_property
    def constrained_axes(self) -> NDArray[np.intp]:
        """The indices of the factors that appear in a constraint."""
        return np.flatnonzero(self.constraints.matrix.any(axis=0))

    @cached_property
    def _polytope(self) -> Polytope:
        axes = self.constrained_axes
        return Polytope(
            tuple(self.factors[axis] for axis in axes),
            tuple(self.names[axis] for axis in axes),
            replace(self.constraints, matrix=self.constraints.matrix[:, axes]),
        )

    @cached_property
    def _sampler(self) -> PolytopeSampler:
        return PolytopeSampler(self._polytope)

    def _project_to_box(self, points: Array) -> Array:
        points = np.minimum(np.maximum(points, self.point_bounds[0]), self.point_bounds[1])
        if self.is_discrete.any():
            snapped = self.transform(self.snap_to_steps(self.inverse_transform(points)))
            np.copyto(points, snapped, where=self.is_discrete)
        return points

    def project(self, points: ArrayLike) -> Array:
        """Return the feasible points near `points` (n, d). Feasible points do not move."""
        points = np.asarray(points, dtype=float)
        projected = self._project_to_box(points)
        if self.constraints:
            rows = ~self._satisfies_constraints(projected)
            targets = points[rows][:, self.constrained_axes]
            block = projected[rows]
            block[:, self.constrained_axes] = self._polytope.project(targets)
            projected[rows] = block
        return projected

    def _satisfies_constraints(self, points: Array) -> Mask:
        return self._polytope.is_feasible(
            self.inverse_transform(points)[..., self.constrained_axes]
        )

    def contains(self, points: ArrayLike) -> Mask:
        """Return which points (..., d) are in range, on the steps and within the constraints."""
        points = np.asarray(points, dtype=float)
        is_inside = np.all(np.abs(self._project_to_box(points) - points) <= TOLERANCE, axis=-1)
        return is_inside & self._satisfies_constraints(points) if self.constraints else is_inside

    @cached_property
    def _face_axes(self) -> NDArray[np.intp]:
        return np.flatnonzero((self.level_counts == 0) & (self.value_counts > 2))

    @cached_property
    def face_names(self) -> tuple[tuple[str, str], ...]:
        """The name and kind of each column of `is_on_boundary`."""
        ends = [(self.names[axis], end) for axis in self._face_axes for end in ("low", "high")]
        rows = self.constraints.faces[2]
        return (*ends, *((self.constraints.descriptions[row], "constraint") for row in rows))

    def is_on_boundary(self, points: Array) -> Mask:
        """Return (n, faces): whether each point is on or beyond each face."""
        low, high = self.point_bounds
        slack = np.stack([points - low, high - points], axis=-1)[:, self._face_axes]
        at_ends = slack.reshape(len(points), 2 * len(self._face_axes)) <= TOLERANCE
        normals, offsets, _ = self.constraints.faces
        # A point is on a face if no factor can move a whole step towards it.
        step = np.min(np.abs(normals) * self.steps, axis=1, where=normals != 0, initial=np.inf)
        tolerance = TOLERANCE * np.abs(normals) @ np.ptp(self.bounds, axis=1)
        slack = offsets - self.inverse_transform(points) @ normals.T
        return np.hstack([at_ends, slack <= np.maximum(tolerance, step - tolerance)])

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Return `count` feasible points, approximately uniform over the space."""
        points = self.map_quantiles(rng.random((count, self.dimension)))
        if self.constraints:
            points[:, self.constrained_axes] = self._sampler.sample(count, rng)
        return points

    @cached_property
    def combination_count(self) -> float:
        """The number of feasible points; infinite if any factor is continuous.

        It is an upper bound if constraints leave millions of distinct partial sums.
        """
        if not self.is_discrete.all():
            return math.inf
        count = math.prod(map(int, np.delete(self.value_counts, self.constrained_axes)))
        return count * count_combinations(self._polytope) if self.constraints else count

    def enumerate_points(self) -> Array:
        """Return every point of a finite space, in lexicographic order."""
        polytope = Polytope(self.factors, self.names, self.constraints)
        return self.transform(enumerate_settings(polytope))

    def round_settings(self, settings: ArrayLike, digits: int = 5) -> Array:
        """Return feasible settings (n, d) with few enough digits to survive a spreadsheet."""
        settings = np.clip(np.asarray(settings, dtype=float), *self.bounds.T)
        if not settings.size:
            return settings
        if self.constraints:
            settings = self.inverse_transform(self.project(self.transform(settings)))
        decimals = choose_decimals(self, self.snap_to_steps(settings), digits)
        rounded = round_decimals(settings, decimals).clip(*self.bounds.T)
        if self.constraints:
            axes = self.constrained_axes
            block = np.flatnonzero(~self._polytope.is_feasible(rounded[:, axes]))[:, None], axes
            rounded[block] = round_within_polytope(self._polytope, settings[block], decimals[block])
        return rounded + 0.0  # the sum turns -0.0 into 0.0

    def parse_rows(self, x: Any) -> Array:
        """Return settings (n, d) from an array, a list of rows, a dict or a data frame."""
        return parse_rows(x, self.names, self.factors)

    def format_rows(self, settings: ArrayLike) -> np.ndarray:
        """Return a copy of `settings` with levels for indices; object dtype if it has a Choice."""
        settings = np.asarray(settings, dtype=float)
        rows = settings.astype(object if self.level_counts.any() else float)
        for axis, factor in enumerate(self.factors):
            if isinstance(factor, Choice):
                indices = np.rint(settings[..., axis]).astype(int)
                rows[..., axis] = np.array(factor.levels, dtype=object)[indices]
        return rows

    def format_settings(self, row: ArrayLike) -> dict[str, Any]:
        """Return {name: value} for one row of settings, in Python types."""
        values = self.format_rows(row).tolist()
        for axis, f in enumerate(self.factors):
            if isinstance(f, Range) and f.step and f.step % 1 == f.low % 1 == 0:
                values[axis] = round(values[axis])
        return dict(zip(self.names, values, strict=True))

    def to_dict(self) -> dict[str, Any]:
        """Return the space in JSON values."""
        factors = [
            {"name": name, "levels": list(f.levels)}
            if isinstance(f, Choice)
            else {"name": name, "low": f.low, "high": f.high, "step": f.step or 0.0, "log": f.log}
            for name, f in zip(self.names, self.factors, strict=True)
        ]
        constraints = self.constraints.to_records()
        return {"factors": factors, "constraints": constraints, "notes": list(self.notes)}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Invert `to_dict`. A factor without "log" is linear, as in older study files."""
        factors = [
            Choice(f["levels"])
            if "levels" in f
            else Range(f["low"], f["high"], step=f.get("step"), log=f.get("log", False))
            for f in data["factors"]
        ]
        space = build_space(factors, names=[f["name"] for f in data["factors"]])
        constraints = Constraints.from_records(data.get("constraints", ()), space.dimension)
        return cls(space.factors, space.names, constraints, tuple(data.get("notes", ())))


def build_space(
    factors: Any, *, names: Sequence[str] | None = None, steps: Any = None, constraints: Any = None
) -> SearchSpace:
    """Validate the user's factors, steps and constraints.

    >>> build_space({"loading": (0.01, 10), "solvent": Choice(["THF", "DMF"])}).is_log.tolist()
    [True, False]
    """
    if isinstance(factors, Mapping):
        if names is not None:
            raise ValueError("give the factors' names either in bounds or in names, not both")
        names, factors = list(factors), list(factors.values())
    elif isinstance(factors, Range | Choice):
        factors = [factors]
    elif not (isinstance(factors, list | tuple) and not all(map(np.isscalar, factors))):
        factors = np.atleast_2d(finite_array(factors, "bounds")).tolist()
    dimension = whole_number(len(factors), "the number of factors", maximum=MAX_FACTORS)
    names = _validate_names(names, dimension)
    resolved, notes = [], []
    for name, factor, step in zip(names, factors, _list_steps(steps, names), strict=True):
        try:
            factor = _build_factor(factor, step)
        except ValueError as error:
            raise ValueError(f"bounds of the factor {name!r}: {error}") from None
        if isinstance(factor, Range) and factor.log is None:
            is_log = factor.low > 0 and factor.high / factor.low * (1 + TOLERANCE) >= _MIN_LOG_RATIO
            factor = replace(factor, log=is_log)
            if is_log:
                notes.append(
                    f"{name} spans three decades or more, so it is treated as logarithmic. "
                    "Set log=False for a linear scale."
                )
        resolved.append(factor)
    parsed = parse_constraints(constraints, Box(tuple(resolved), names))
    return SearchSpace(tuple(resolved), names, parsed, tuple(notes))


def _validate_names(names: Sequence[str] | None, dimension: int) -> tuple[str, ...]:
    if names is None:
        return tuple(f"x{axis + 1}" for axis in range(dimension))
    if isinstance(names, str) or len(names) != dimension:
        raise ValueError(f"names must list {dimension} factors, got {names!r}")
    if not all(isinstance(n, str) and n.strip() for n in names) or len(set(names)) < dimension:
        raise ValueError(f"the factors' names must be different, non-empty text, got {names!r}")
    return tuple(map(str, names))


def _list_steps(steps: Any, names: tuple[str, ...]) -> list[float]:
    if steps is None or isinstance(steps, Mapping):
        given = {one_of(n, "a factor in steps", names): step for n, step in (steps or {}).items()}
        steps = [given.get(name, 0.0) for name in names]
    array = finite_array(steps, "steps")
    if array.shape != (len(names),):
        raise ValueError(
            "steps must give each factor a number from 0 to the width of its bounds, "
            f"got {array.tolist()}"
        )
    return array.tolist()


def _build_factor(factor: Any, step: float) -> Factor:
    if not isinstance(factor, Range | Choice):
        pair = np.asarray(factor, dtype=object)
        if pair.shape != (2,) or any(isinstance(value, str) for value in pair):
            raise ValueError(f"expected (low, high), a Range or a Choice([...]), got {factor!r}")
        factor = Range(*pair)
    if not step:
        return factor
    if isinstance(factor, Choice) or factor.step not in (None, step):
        raise ValueError(f"steps gives {step:g}, which conflicts with {factor}")
    return replace(factor, step=step)
