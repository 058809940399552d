"""The second-order model of R's rsm: its terms, and their standard errors and tests."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, compress
from typing import NamedTuple, Self

import numpy as np

from peakzoom.checks import Array
from peakzoom.data.aggregation import group_replicates
from peakzoom.data.observations import Index
from peakzoom.inference.uncertainty import LackOfFit, compute_lack_of_fit
from peakzoom.models.polynomial import fit_polynomial


class Term(NamedTuple):
    """A column of the model, its `source` in the ANOVA table and the `axes` that it multiplies."""

    name: str
    source: str
    values: Array
    axes: tuple[int, ...] = ()


def build_indicators(name: str, source: str, codes: Index, labels: tuple) -> list[Term]:
    """Return a term for each label that occurs, except the first."""
    return [Term(f"{name} {labels[k]}", source, 1.0 * (codes == k)) for k in np.unique(codes)[1:]]


def build_polynomial_terms(z: Array, names: tuple[str, ...]) -> list[Term]:
    axes = range(len(names))
    terms = [
        *((names[i], "first order", (i,)) for i in axes),
        *((f"{names[i]}:{names[j]}", "interactions", (i, j)) for i, j in combinations(axes, 2)),
        *((f"{names[i]}^2", "pure quadratic", (i, i)) for i in axes),
    ]
    return [Term(name, source, z[:, list(k)].prod(axis=1), k) for name, source, k in terms]


@dataclass(frozen=True, eq=False)
class Regression:
    """A fit to an intercept and `terms`. The `omitted` terms are aliased with earlier ones."""

    terms: list[Term]
    omitted: list[Term]
    y: Array
    coefficients: Array
    residual_squares: float

    @classmethod
    def from_terms(cls, terms: list[Term], y: Array) -> Self:
        columns = np.column_stack([np.ones(len(y)), *(term.values for term in terms)])
        remainder, is_kept = np.linalg.qr(columns, mode="r"), np.zeros(len(terms) + 1, bool)
        for index, norm in enumerate(np.linalg.norm(remainder, axis=0)):
            column = remainder[:, index]
            if (length := np.linalg.norm(column)) > 1e-7 * norm:
                is_kept[index] = True
                remainder = remainder - np.outer(column, column @ remainder) / length**2
        # The model is a plane in its own columns.
        columns = columns[:, is_kept][:, 1:]
        plane, origin = fit_polynomial(columns, y, 1), np.zeros(columns.shape[1])
        coefficients = np.append(plane(origin[None]), plane.derivative(origin, 1))
        kept, omitted = (list(compress(terms, mask[1:])) for mask in (is_kept, ~is_kept))
        return cls(kept, omitted, y, coefficients, float(np.sum((y - plane(columns)) ** 2)))

    @property
    def df(self) -> int:
        return len(self.y) - len(self.coefficients)

    @cached_property
    def triangle(self) -> Array:
        """The R of the model matrix's QR decomposition."""
        columns = np.column_stack([np.ones(len(self.y)), *(term.values for term in self.terms)])
        return np.asarray(np.linalg.qr(columns, mode="r"))

    @property
    def unit_errors(self) -> Array:
        """The coefficients' standard errors for noise of unit variance."""
        return np.linalg.norm(np.linalg.inv(self.triangle), axis=1)

    @property
    def variance(self) -> float:
        return self.residual_squares / self.df if self.df else np.nan


def compare_with_pure_error(
    points: Array, block: Index, y: Array, residual_squares: float, df: int
) -> LackOfFit | None:
    """Test a fit's residual sum of squares, on `df` degrees of freedom, against the replicates."""
    group, count = group_replicates(points, block)
    pure = float(np.sum((y - (np.bincount(group, y) / count)[group]) ** 2))
    # Identical replicates leave only round-off, which is no estimate of the noise.
    pure, pure_df = pure * (pure > 1e-28 * float(y @ y)), len(y) - len(count)
    return compute_lack_of_fit(max(residual_squares - pure, 0), df - pure_df, pure, pure_df)
