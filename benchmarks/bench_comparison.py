"""The 10,000-run comparison of the simulation study."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import Case, SelfTimed, rscript

from peakzoom.experiments.problems import BELITSER
from peakzoom.experiments.two_stage import simulation
from peakzoom.experiments.two_stage.simulation import SINGLE, TWO

PUBLISHED = {"grid": 25, "span": 0.085, "delta": 0.1, "replicates": 70, "single_grid": 36}
RUNS, R_RUNS, SHARED_RUNS = 10_000, 1_000, 50

# Arguments: runs, the LOESS surface, and optionally a file of noise to use in place of rnorm.
R_LOOP = """
arguments <- commandArgs(TRUE)
f <- function(p) 5 * p$x * (p$x - 1) * p$y * (p$y - 1) * sin(11 * p$x) * sin(11 * p$y)
square <- function(levels) expand.grid(y = levels, x = levels)[2:1]
noise <- if (length(arguments) > 2) file(arguments[3], "rb")
draw <- function(n) if (is.null(noise)) rnorm(n, sd = 0.1) else readBin(noise, "double", n)
best <- function(grid) {
  grid$z <- grid$truth + draw(nrow(grid))
  fit <- loess(z ~ x + y, grid, span = 0.085, degree = 1,
               surface = arguments[2], statistics = "none")
  unlist(grid[which.max(fit$fitted), 1:2])
}
grids <- lapply(c(36, 25), function(side) {
  grid <- square(seq(0, 1, length.out = side))
  cbind(grid, truth = f(grid))
})
cube <- square(c(-0.1, 0, 0.1))[rep(1:9, each = 70), ]
seconds <- system.time(found <- replicate(as.integer(arguments[1]), {
  single <- best(grids[[1]])
  pilot <- best(grids[[2]])
  cube$z <- f(list(x = cube$x + pilot[1], y = cube$y + pilot[2])) + draw(630)
  b <- coef(lm(z ~ x + y + I(x^2) + I(y^2) + I(x * y), cube))
  c(single, pilot - solve(matrix(c(2 * b[4], b[6], b[6], 2 * b[5]), 2), b[2:3]))
}))[["elapsed"]]
cat(seconds, sprintf("%.17g", found))
"""


def check_that_r_finds_the_same_estimates() -> None:
    block, noise = range(SHARED_RUNS), []
    for method, grid in ((SINGLE, 36), (TWO, 25)):
        points = simulation.square_grid(grid).points
        responses = simulation.grid_responses(0, method, block, points)
        noise.append(responses - BELITSER.function(points))
    noise.append(np.repeat(simulation.cube_noise(0, block, 70), 70, axis=1))
    with tempfile.TemporaryDirectory() as folder:
        np.hstack(noise).tofile(file := Path(folder) / "noise")
        theirs = rscript(R_LOOP, SHARED_RUNS, "direct", file).value
    ours = simulation.compare(0, SHARED_RUNS, PUBLISHED)[["x1", "x2"]].to_numpy()
    np.testing.assert_allclose(np.hstack(np.split(ours, 2)).ravel(), theirs, atol=1e-8)


def r_loop(surface: str, runs: int) -> SelfTimed:
    value, seconds = rscript(R_LOOP, runs, surface)
    return SelfTimed(value, seconds * RUNS / runs)


def cases() -> Iterator[Case]:
    check_that_r_finds_the_same_estimates()
    yield Case(
        "both estimators, 10,000 runs",
        lambda: simulation.compare(0, RUNS, PUBLISHED),
        {
            "R (default loess)": lambda: r_loop("interpolate", R_RUNS),
            "R (exact loess)": lambda: r_loop("direct", R_RUNS // 10),
        },
        tolerance=None,
        memory=True,
        note="R's times are scaled up from 1,000 and 100 runs; equal estimates on the same noise",
    )
