"""Seeded random benchmark problems: a surface, a budget and a noise model.

Seeds below 500,000 are for development, those up to 999,999 for validation, and those from
1,000,000 are reserved for a final evaluation. Even seeds have budgets of 20 to 120, odd seeds of
121 to 100,000. Any 14 consecutive seeds contain every family once in each range of budgets.
"""

import math

import numpy as np
from numpy.random import Generator
from scipy.special import expit, logit

from peakzoom.experiments.montecarlo import stream
from peakzoom.experiments.random_surfaces import GENERATORS, MIN_DIMENSIONS, draw_log_uniform
from peakzoom.experiments.synthetic_problem import (
    Array,
    Function,
    NoiseKind,
    SyntheticProblem,
    evaluate_on_cube,
)

FAMILIES = tuple(GENERATORS)
FIRST_VALIDATION_SEED = 500_000
FIRST_RESERVED_SEED = 1_000_000
MAX_DIMENSION = 8
MAX_SMALL_BUDGET = 120
MAX_BUDGET = 100_000
MIN_BINARY_RUNS_PER_FACTOR = 150
LABORATORY_NOISE_RANGE = (0.03, 0.4)  # sigma / scale


def generate_problem(seed: int) -> SyntheticProblem:
    """The problem that `seed` identifies.

    >>> problem = generate_problem(3)
    >>> problem.family, problem.budget > 120
    ('ridge', True)
    """
    rng = stream(seed, "random problem")
    family = FAMILIES[seed % len(FAMILIES)]
    dimension = int(rng.integers(MIN_DIMENSIONS.get(family, 1), MAX_DIMENSION + 1))
    is_small = seed % 2 == 0
    budget = _draw_budget(rng, dimension, is_small)
    noise_kind = _draw_noise_kind(rng, budget >= MIN_BINARY_RUNS_PER_FACTOR * dimension)
    surface = GENERATORS[family](rng, dimension)
    if noise_kind == "binary":
        function = _rescale_to_probability(rng, surface.function, surface.location)
    else:
        values = evaluate_on_cube(surface.function, dimension)
        function = rescale_to_random_units(rng, surface.function, values)
    scale = float(evaluate_on_cube(function, dimension).std())
    # Large budgets are spent on cheap, noisy measurements.
    sigma = scale * draw_log_uniform(rng, *(LABORATORY_NOISE_RANGE if is_small else (0.05, 1.0)))
    return SyntheticProblem(
        name=f"{family}-{seed}",
        family=family,
        noise_kind=noise_kind,
        function=function,
        location=surface.location,
        is_identified=~np.isin(np.arange(dimension), surface.inert_indices),
        is_smooth=family != "kink",
        budget=budget,
        scale=scale,
        sigma=math.nan if noise_kind == "binary" else sigma,
        log_sigma_gradient=_draw_noise_gradient(rng, dimension) if noise_kind == "uneven" else None,
    )


def rescale_to_random_units(rng: Generator, function: Function, values: Array) -> Function:
    """An increasing affine map of `function`, whose typical `values` are given.

    No method can then rely on the units of the response.
    """
    scale = draw_log_uniform(rng, 0.05, 50)
    slope = scale / values.std()
    intercept = scale * rng.uniform(-3, 10) - slope * values.mean()
    return lambda points: intercept + slope * function(points)


def _rescale_to_probability(rng: Generator, function: Function, location: Array) -> Function:
    """A logistic map with a probability of 0.5 to 0.95 at the maximum."""
    height = function(location)
    median_loss = height - np.median(evaluate_on_cube(function, len(location)))
    intercept, slope = logit(rng.uniform(0.5, 0.95)), rng.uniform(1, 3) / median_loss
    return lambda points: expit(intercept + slope * (function(points) - height))


def _draw_budget(rng: Generator, dimension: int, is_small: bool) -> int:
    if not is_small:
        return round(draw_log_uniform(rng, MAX_SMALL_BUDGET + 1, MAX_BUDGET))
    min_batch_size = max(5, math.ceil(6 * dimension / 4))
    return 4 * round(draw_log_uniform(rng, min_batch_size, MAX_SMALL_BUDGET / 4))


def _draw_noise_kind(rng: Generator, allows_binary: bool) -> NoiseKind:
    kinds: list[NoiseKind] = ["gaussian", "heavy_tailed", "uneven", "binary"]
    weights = [0.5, 0.125, 0.125, 0.25] if allows_binary else [0.5, 0.25, 0.25, 0.0]
    return kinds[rng.choice(len(kinds), p=weights)]


def _draw_noise_gradient(rng: Generator, dimension: int) -> Array:
    """The standard deviation changes 3 to 10 times over unit length in a random direction."""
    direction = rng.standard_normal(dimension)
    return direction / np.linalg.norm(direction) * np.log(rng.uniform(3, 10))
