"""Seeded random problems with categories, log scales, steps, mixtures and linear constraints.

The ranges of seeds are those of `random_problems`. Consecutive seeds cycle through the families.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import logit

from peakzoom.experiments.mixed_problem import MixedProblem, build_mixed_problem
from peakzoom.experiments.montecarlo import stream
from peakzoom.experiments.problem_domain import ConstraintRow, Domain, FactorSpec
from peakzoom.experiments.random_problems import LABORATORY_NOISE_RANGE, rescale_to_random_units
from peakzoom.experiments.random_surfaces import GENERATORS, draw_log_uniform
from peakzoom.experiments.synthetic_problem import SCALE_SAMPLE_SIZE, Array, Function


class FamilySpec(NamedTuple):
    """Inclusive ranges of the number of factors of each kind."""

    linear: tuple[int, int] = (0, 0)
    log: tuple[int, int] = (0, 0)
    stepped: tuple[int, int] = (0, 0)
    parts: tuple[int, int] = (0, 0)
    categorical: tuple[int, int] = (0, 0)
    inequalities: tuple[int, int] = (0, 0)
    has_level_specific_optima: bool = False


FAMILY_SPECS = {
    "shared_optimum": FamilySpec(linear=(2, 4), categorical=(1, 2)),
    "level_optima": FamilySpec(linear=(2, 3), categorical=(1, 2), has_level_specific_optima=True),
    "log_scale": FamilySpec(linear=(1, 2), log=(1, 3), stepped=(0, 1)),
    "mixture": FamilySpec(parts=(3, 5), inequalities=(0, 1)),
    "constrained": FamilySpec(linear=(3, 6), inequalities=(1, 2)),
    "mixture_process": FamilySpec(linear=(0, 1), parts=(3, 4), categorical=(1, 1)),
    "combined": FamilySpec(
        linear=(2, 3),
        log=(1, 1),
        categorical=(1, 1),
        inequalities=(1, 1),
        has_level_specific_optima=True,
    ),
}
SURFACE_FAMILIES = ("quadratic", "skewed", "skewed", "multimodal", "ridge", "boundary")
MIN_BUDGET, MAX_BUDGET = 24, 96


def generate_mixed_problem(seed: int) -> MixedProblem:
    """The problem that `seed` identifies, with Gaussian noise."""
    rng = stream(seed, "mixed problem")
    family = list(FAMILY_SPECS)[seed % len(FAMILY_SPECS)]
    spec = FAMILY_SPECS[family]
    domain = _draw_domain(rng, spec)
    function = _draw_function(rng, domain, spec.has_level_specific_optima)
    for _ in range(rng.integers(*spec.inequalities, endpoint=True)):
        row = _draw_inequality(rng, domain, function)
        domain = Domain(domain.factors, (*domain.constraints, row))
    points = domain.sample_points(SCALE_SAMPLE_SIZE, rng)
    function = rescale_to_random_units(rng, function, function(points))
    sigma = float(function(points).std()) * draw_log_uniform(rng, *LABORATORY_NOISE_RANGE)
    # Six runs for each numeric factor and two for each level.
    min_budget = max(MIN_BUDGET, sum(2 * len(factor.levels) or 6 for factor in domain.factors))
    budget = 4 * round(draw_log_uniform(rng, math.ceil(min_budget / 4), MAX_BUDGET / 4))
    name = f"{family}-{seed}"
    return build_mixed_problem(name, family, domain, function, sigma=sigma, budget=budget)


def _draw_domain(rng: Generator, spec: FamilySpec) -> Domain:
    def draw_names(prefix: str, count_range: tuple[int, int]) -> list[str]:
        return [f"{prefix}{i + 1}" for i in range(rng.integers(*count_range, endpoint=True))]

    factors = []
    for name in draw_names("x", spec.linear):
        low, width = float(rng.choice([0, 1, 20])), float(rng.choice([1, 10, 80]))
        factors.append(FactorSpec(name, low, low + width))
    for name in draw_names("dose", spec.log):
        exponent, decades = rng.integers(-3, 1).item(), rng.integers(2, 5).item()
        factors.append(FactorSpec(name, 10.0**exponent, 10.0 ** (exponent + decades), log=True))
    for name in draw_names("count", spec.stepped):
        factors.append(FactorSpec(name, 1, rng.integers(4, 10).item(), step=1))
    parts = draw_names("part", spec.parts)
    factors += [FactorSpec(name) for name in parts]
    for name in draw_names("choice", spec.categorical):
        factors.append(FactorSpec.from_levels(name, "ABCDEF"[: rng.integers(3, 7)]))
    return Domain(tuple(factors), (ConstraintRow.from_mixture(parts),) if parts else ())


def _draw_function(rng: Generator, domain: Domain, has_level_specific_optima: bool) -> Function:
    """A surface in the numeric factors, with an offset and a gain for each combination of levels.

    The numeric optimum is moved by adding to the logit of each coordinate, which keeps the
    surface's argument inside the unit cube.
    """
    is_numeric, is_part = ~domain.is_categorical, domain.is_mixture_part[~domain.is_categorical]
    surface = GENERATORS[str(rng.choice(SURFACE_FAMILIES))](rng, int(is_numeric.sum()))
    shape = tuple(len(factor.levels) for factor in domain.factors if factor.levels)
    shifts = np.zeros((*shape, is_numeric.sum()))
    if is_part.any():
        # Otherwise the parts of the optimum would sum to more than 1, far from the simplex.
        source = np.clip(surface.location[is_part], 0.1, 0.9)
        shifts[..., is_part] = logit(source) - logit(rng.dirichlet(np.full(is_part.sum(), 3.0)))
    if has_level_specific_optima:
        shifts += np.stack([_draw_level_effects(rng, shape) for _ in is_part], axis=-1)
    offsets = rng.uniform(0.3, 0.9) * _draw_level_effects(rng, shape)
    gains = np.exp(0.25 * _draw_level_effects(rng, shape))

    def evaluate_surface(points: Array) -> tuple[Array, tuple]:
        indices = tuple(np.moveaxis(points[..., ~is_numeric].astype(int), -1, 0))
        coordinates, odds = domain.transform(points)[..., is_numeric], np.exp(shifts[indices])
        return surface.function(odds * coordinates / (1 + (odds - 1) * coordinates)), indices

    sample = evaluate_surface(domain.sample_points(SCALE_SAMPLE_SIZE, rng))[0]
    baseline, deviation = np.quantile(sample, 0.1), sample.std()

    def evaluate(points: Array) -> Array:
        values, indices = evaluate_surface(points)
        return offsets[indices] + gains[indices] * (values - baseline) / deviation

    return evaluate


def _draw_level_effects(rng: Generator, shape: tuple[int, ...]) -> Array:
    """Main effects and a weaker interaction, with a variance near 1 in total."""
    main_effects = np.meshgrid(*(rng.standard_normal(size) for size in shape), indexing="ij")
    return np.asarray(sum(main_effects) + 0.4 * rng.standard_normal(shape)) / math.sqrt(
        max(len(shape), 1)
    )


def _draw_inequality(rng: Generator, domain: Domain, function: Function) -> ConstraintRow:
    """A bound on a weighted sum of two factors that removes 20% to 50% of the feasible points.

    It removes the side of the best sampled point, so that it is usually active.
    """
    eligible = [i for i, factor in enumerate(domain.factors) if not (factor.log or factor.step)]
    indices = np.sort(rng.choice(eligible, 2, replace=False))
    factors = [domain.factors[index] for index in indices]
    weights = np.round([rng.uniform(0.5, 2) / (f.high - f.low) for f in factors], 4)
    points = domain.sample_points(SCALE_SAMPLE_SIZE, rng)
    sums = points[:, indices] @ weights
    sign = 1 if sums[function(points).argmax()] > np.median(sums) else -1
    bound = round(float(np.quantile(sign * sums, rng.uniform(0.5, 0.8))), 3)
    pairs = zip(factors, (sign * weights).tolist(), strict=True)
    return ConstraintRow({factor.name: weight for factor, weight in pairs}, "<=", bound)
