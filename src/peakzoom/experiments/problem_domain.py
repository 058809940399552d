"""The factors and constraints of a benchmark problem, as plain data.

This is independent of `peakzoom.space` on purpose: it judges whether the library's runs are
feasible. A point is a float array in user units, with a level's index for a categorical factor.
"""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.stats import qmc

from peakzoom.experiments.synthetic_problem import Array

FEASIBILITY_TOLERANCE = 1e-5  # SLSQP, which BoTorch uses, meets constraints to about 1e-6


@dataclass(frozen=True)
class FactorSpec:
    """A numeric range, or the `levels` of a categorical factor and the range of their indices."""

    name: str
    low: float = 0.0
    high: float = 1.0
    log: bool = False
    step: float | None = None
    levels: tuple[str, ...] = ()

    @classmethod
    def from_levels(cls, name: str, levels: Iterable[str]) -> FactorSpec:
        labels = tuple(levels)
        return cls(name, 0, len(labels) - 1, step=1, levels=labels)

    @property
    def grid(self) -> Array:
        """The permitted values, or an empty array for a continuous factor."""
        count = round((self.high - self.low) / self.step) + 1 if self.step else 0
        return np.linspace(self.low, self.high, count)

    def transform(self, values: Array) -> Array:
        if self.log:
            return np.log(values / self.low) / math.log(self.high / self.low)
        return (values - self.low) / (self.high - self.low)

    def inverse_transform(self, coordinates: Array) -> Array:
        if self.log:
            return self.low * (self.high / self.low) ** coordinates
        return self.low + (self.high - self.low) * coordinates


@dataclass(frozen=True)
class ConstraintRow:
    """A linear constraint on continuous, linearly scaled factors. An equality is a mixture."""

    coefficients: dict[str, float]
    relation: Literal["<=", "=="]
    bound: float

    @classmethod
    def from_mixture(cls, names: Iterable[str]) -> ConstraintRow:
        return cls(dict.fromkeys(names, 1.0), "==", 1.0)

    def __str__(self) -> str:
        """The row as `peakzoom.maximize` accepts it.

        >>> print(ConstraintRow({"a": 1.0, "b": -0.5}, "<=", 2.0))
        1.0*a - 0.5*b <= 2.0
        """
        terms = " + ".join(f"{value}*{name}" for name, value in self.coefficients.items())
        return f"{terms.replace('+ -', '- ')} {self.relation} {self.bound}"


@dataclass(frozen=True)
class Domain:
    factors: tuple[FactorSpec, ...]
    constraints: tuple[ConstraintRow, ...] = ()

    @property
    def names(self) -> list[str]:
        return [factor.name for factor in self.factors]

    @property
    def is_discrete(self) -> NDArray[np.bool_]:
        return np.array([factor.step is not None for factor in self.factors])

    @property
    def is_categorical(self) -> NDArray[np.bool_]:
        return np.array([bool(factor.levels) for factor in self.factors])

    @property
    def is_mixture_part(self) -> NDArray[np.bool_]:
        return self.build_constraint_matrix("==")[0].any(axis=0)

    def transform(self, points: Array) -> Array:
        """From user units to the unit cube."""
        columns = [factor.transform(points[..., i]) for i, factor in enumerate(self.factors)]
        return np.stack(columns, axis=-1)

    def inverse_transform(self, coordinates: Array) -> Array:
        """From the unit cube to user units, rounded to the steps."""
        columns = []
        for index, factor in enumerate(self.factors):
            values = factor.inverse_transform(coordinates[..., index])
            if factor.step:
                values = factor.grid[np.abs(values[..., None] - factor.grid).argmin(axis=-1)]
            columns.append(values)
        return np.stack(columns, axis=-1)

    def encode_settings(self, values: Iterable[Any]) -> Array:
        """The point for one value or level label of each factor, in the factors' order."""
        pairs = zip(self.factors, values, strict=True)
        return np.array([f.levels.index(value) if f.levels else value for f, value in pairs], float)

    def build_constraint_matrix(self, relation: str) -> tuple[Array, Array]:
        """`(A, b)` of the constraints with `relation`, on the unit cube."""
        rows = [row for row in self.constraints if row.relation == relation]
        matrix = np.array(
            [[row.coefficients.get(name, 0.0) for name in self.names] for row in rows]
        ).reshape(len(rows), len(self.factors))
        low, high = np.array([(factor.low, factor.high) for factor in self.factors]).T
        return matrix * (high - low), np.array([row.bound for row in rows]) - matrix @ low

    def is_feasible(self, points: Array) -> NDArray[np.bool_]:
        """Whether each point is in range, on the steps and within the constraints."""
        coordinates = self.transform(points)
        inequalities, upper_bounds = self.build_constraint_matrix("<=")
        equalities, totals = self.build_constraint_matrix("==")
        violations = [
            np.abs(coordinates - 0.5) - 0.5,
            np.abs(coordinates - self.transform(self.inverse_transform(coordinates))),
            coordinates @ inequalities.T - upper_bounds,
            np.abs(coordinates @ equalities.T - totals),
        ]
        return np.concatenate(violations, axis=-1).max(axis=-1) <= FEASIBILITY_TOLERANCE

    def normalize_mixture(self, points: Array) -> Array:
        """Map independent uniform mixture parts to a uniform point of the simplex."""
        points, is_part = points.copy(), self.is_mixture_part
        parts = -np.log(np.clip(points[..., is_part], 1e-12, 1 - 1e-12))
        points[..., is_part] = parts / parts.sum(axis=-1, keepdims=True)
        return points

    def sample_points(self, count: int, rng: np.random.Generator) -> Array:
        """The first `count` feasible points of a scrambled Sobol sequence."""
        sampler = qmc.Sobol(len(self.factors), rng=rng)
        points = np.empty((0, len(self.factors)))
        while len(points) < count:
            coordinates = sampler.random(1024)
            for index in np.flatnonzero(self.is_discrete):
                # Rounding alone would give the first and the last value half the probability.
                size = len(self.factors[index].grid)
                coordinates[:, index] = np.floor(coordinates[:, index] * size) / (size - 1)
            candidates = self.normalize_mixture(self.inverse_transform(coordinates))
            is_feasible = self.is_feasible(candidates)
            if not is_feasible.any():
                raise ValueError(f"None of 1024 points meets constraints={self.constraints}.")
            points = np.vstack([points, candidates[is_feasible]])
        return points[:count]

    def enumerate_combinations(self) -> Array:
        """Every combination of the discrete factors' values, one column for each such factor."""
        grids = [factor.grid for factor in self.factors if factor.step]
        return np.array(list(itertools.product(*grids)))
