"""The fixed-design procedures."""

from functools import partial

import numpy as np
from harness import Case, rscript
from noisyopt import minimizeSPSA
from scipy.optimize import differential_evolution

import peakzoom as pz
from peakzoom.experiments.problems import BELITSER
from peakzoom.fixed_designs.box_maximum import box_maximum
from peakzoom.models.polynomial import Polynomial, multi_indices

# Both languages add the same fast sine in place of noise, so their answers can be compared.
R_TWO_STAGE = """
arguments <- commandArgs(TRUE)
side <- as.integer(arguments[1]); replicates <- as.integer(arguments[2]); loops <- 5
f <- function(p) with(p, 5 * x * (x - 1) * y * (y - 1) * sin(11 * x) * sin(11 * y) +
                         0.1 * sin(1000 * x + 1700 * y))
run <- function() {
  grid <- expand.grid(x = seq(0, 1, length = side), y = seq(0, 1, length = side))
  fit <- loess(f(grid) ~ x + y, grid, span = 0.085, degree = 1, surface = "direct",
               statistics = "none")
  pilot <- grid[which.max(fitted(fit)), ]
  cube <- expand.grid(x = pilot$x + c(-0.1, 0, 0.1), y = pilot$y + c(-0.1, 0, 0.1))
  cube <- data.frame(x = rep(cube$x, replicates), y = rep(cube$y, replicates))
  b <- coef(lm(f(cube) ~ x + y + I(x^2) + I(x * y) + I(y^2), cube))
  solve(matrix(c(2 * b[4], b[5], b[5], 2 * b[6]), 2), -b[2:3])
}
location <- run()
seconds <- system.time(for (i in 1:loops) run())[["elapsed"]] / loops
cat(format(c(seconds, location), digits = 15))
"""


def rippled(points):
    return BELITSER.function(points) + 0.1 * np.sin(points @ [1000, 1700])


def published(side, replicates):
    options = {"grid": side, "span": 0.085, "delta": 0.1, "replicates": replicates}
    return pz.two_stage(rippled, BELITSER.bounds, vectorized=True, **options)


def hill(points, rng):
    return np.exp(-4 * np.sum((points - 0.43) ** 2, -1)) + rng.normal(0, 0.1, points.shape[:-1])


def multi_stage(dimension, budget):
    f = partial(hill, rng=np.random.default_rng(0))
    return pz.multi_stage(f, [(0, 1)] * dimension, budget=budget, smoothness=2.5, vectorized=True)


def quartics(dimension, count):
    shape = count, len(multi_indices(4, dimension))
    coefficients = np.random.default_rng(0).normal(size=shape)
    return Polynomial(coefficients, np.zeros((count, dimension)), np.ones(dimension), 4)


def evolve(surfaces):
    return [
        -differential_evolution(
            lambda z, p=surfaces[k]: -p(np.atleast_2d(z.T)),
            [(-1, 1)] * surfaces.dimension,
            vectorized=True,
            updating="deferred",
            rng=0,
        ).fun
        for k in range(len(surfaces.coefficients))
    ]


def cases():
    for side, replicates in [(25, 70), (80, 10_000)]:
        yield Case(
            f"`two_stage`, {side} × {side} + 9 × {replicates:,}",
            lambda size=(side, replicates): published(*size).location,
            {"R `loess` and `lm`": partial(rscript, R_TWO_STAGE, side, replicates)},
        )
    yield Case("`two_stage`, 25 × 25 + 9 × 70, with intervals", lambda: published(25, 70).status)
    for dimension, budget in [(2, 10_000), (6, 1_000_000)]:
        yield Case(
            f"`multi_stage`, d = {dimension}, {budget:,} measurements, with intervals",
            lambda size=(dimension, budget): multi_stage(*size).status,
            memory=True,
        )
    for dimension, count in [(2, 20), (5, 3)]:
        surfaces = quartics(dimension, count)
        ours, theirs = box_maximum(surfaces)[1], np.array(evolve(surfaces))
        np.testing.assert_array_less(theirs, ours + 1e-9)
        yield Case(
            f"maxima of {count} quartics over a cube, d = {dimension}",
            partial(box_maximum, surfaces),
            {"SciPy `differential_evolution`": partial(evolve, surfaces)},
            tolerance=None,
            note=f"the peer is never higher, and is lower on {np.sum(theirs < ours - 1e-6)}",
        )
    f, bounds = partial(hill, rng=np.random.default_rng(0)), [(0, 1)] * 2
    spsa = partial(minimizeSPSA, bounds=bounds, niter=5000, paired=False, a=0.3, c=0.15)
    yield Case(
        "`kiefer_wolfowitz`, 10,000 measurements",
        lambda: pz.kiefer_wolfowitz(f, bounds, budget=10_000, vectorized=True).location,
        {"noisyopt SPSA": lambda: spsa(lambda x: -f(x), np.full(2, 0.5)).x},
        tolerance=0.03,
    )
