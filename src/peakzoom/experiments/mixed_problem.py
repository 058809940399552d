"""The type of benchmark problems with categories, log scales, steps or constraints."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import LinearConstraint, minimize

from peakzoom.experiments.problem_domain import Domain, FactorSpec
from peakzoom.experiments.synthetic_problem import (
    Array,
    Function,
    SyntheticProblem,
    compute_loss_and_gradient,
)

BATCH_COUNT = 4
SEARCH_SAMPLE_SIZE = 16_384
START_COUNT = 64
MAX_REFINED_COMBINATIONS = 16


@dataclass(frozen=True, eq=False)
class MixedProblem:
    """A function of points (..., d) of `domain`, with its feasible maximum at `location`.

    `scale` is the standard deviation of `function` over the feasible points.
    """

    name: str
    family: str
    domain: Domain
    function: Function
    measure: Callable[[Array, np.random.Generator], Array]
    location: Array
    budget: int
    scale: float

    @property
    def height(self) -> float:
        return float(self.function(self.location))

    @property
    def batch_size(self) -> int:
        return math.ceil(self.budget / BATCH_COUNT)


def convert_to_mixed(problem: SyntheticProblem) -> MixedProblem:
    """`problem` with named factors, so that one driver serves both types."""
    return MixedProblem(
        name=problem.name,
        family=problem.family,
        domain=Domain(tuple(FactorSpec(f"x{i + 1}") for i in range(problem.dimension))),
        function=problem.function,
        measure=problem.measure,
        location=problem.location,
        budget=problem.budget,
        scale=problem.scale,
    )


def build_mixed_problem(
    name: str, family: str, domain: Domain, function: Function, *, sigma: float, budget: int
) -> MixedProblem:
    """A problem with Gaussian noise, maximised by enumeration or by multistart."""
    if domain.is_discrete.all():
        points = domain.enumerate_combinations()
    else:
        points = domain.sample_points(SEARCH_SAMPLE_SIZE, np.random.default_rng(0))
    values = function(points)
    scale = float(values.std())
    ranked = points[np.argsort(-values)]
    if domain.is_discrete.all():
        location = ranked[0]
    else:
        location = _refine_best_points(domain, lambda x: function(x) / scale, ranked)

    def measure(points: Array, rng: np.random.Generator) -> Array:
        return function(points) + sigma * rng.standard_normal(points.shape[:-1])

    return MixedProblem(name, family, domain, function, measure, location, budget, scale)


def maximize_locally(domain: Domain, function: Function, start: Array) -> Array:
    """A feasible local maximum from `start` by SLSQP, with the discrete factors fixed."""
    inequalities, upper_bounds = domain.build_constraint_matrix("<=")
    equalities, totals = domain.build_constraint_matrix("==")
    constraints = [LinearConstraint(inequalities, ub=upper_bounds)] if len(inequalities) else []
    constraints += [LinearConstraint(equalities, totals, totals)] if len(equalities) else []
    initial = domain.transform(start)
    result = minimize(
        compute_loss_and_gradient,
        initial,
        (lambda coordinates: function(domain.inverse_transform(coordinates)),),
        method="SLSQP",
        jac=True,
        bounds=np.where(domain.is_discrete[:, None], initial[:, None], [0.0, 1.0]),
        constraints=constraints,
        options={"ftol": 1e-12, "maxiter": 200},
    )
    return domain.inverse_transform(np.clip(result.x, 0, 1))


def _refine_best_points(domain: Domain, function: Function, ranked: Array) -> Array:
    """Start from the first of the `ranked` points in each of the leading discrete combinations."""
    groups: dict[tuple[float, ...], list[Array]] = {}
    for point, combination in zip(ranked, ranked[:, domain.is_discrete], strict=True):
        groups.setdefault(tuple(combination), []).append(point)
    leading = list(groups.values())[:MAX_REFINED_COMBINATIONS]
    starts = [point for group in leading for point in group[: START_COUNT // len(leading)]]
    maxima = np.array([maximize_locally(domain, function, start) for start in starts])
    maxima = maxima[domain.is_feasible(maxima)]
    return maxima[function(maxima).argmax()]
