"""The peak of data in hand, beside R's interpolated LOESS with an arg-max, and R's `lm`."""

import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from harness import Case, SelfTimed, peak_megabytes, rscript
from locate_coverage import Scenario

import peakzoom as pz

R_READ = "data <- as.matrix(read.table(commandArgs(TRUE)[1])); y <- data[, 1]; x <- data[, -1]\n"
# By default R would spend most of its time on an exact trace, which the arg-max does not need.
R_LOESS = """
run <- function() which.max(loess(y ~ x, statistics = "none")$fitted)
cat(min(replicate(3, system.time(run())[["elapsed"]])), x[run(), ])
"""
R_QUADRATIC = """
run <- function() {
  b <- coef(lm(y ~ x + I(x^2) + I(x[, 1] * x[, 2])))
  solve(matrix(c(2 * b[4], b[6], b[6], 2 * b[5]), 2), -b[2:3])
}
seconds <- system.time(for (k in 1:100) top <- run())[["elapsed"]] / 100
cat(sprintf("%.17g", c(seconds, top)))
"""


def in_r(code: str, x: np.ndarray, y: np.ndarray):
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(Path(folder) / "data", np.c_[y, x])
        return rscript(R_READ + code, Path(folder) / "data")


def location(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return pz.locate(x, y).location


def cases() -> Iterator[Case]:
    rng = np.random.default_rng(0)
    x, y, *_ = Scenario("quadratic", 2, 14, "composite", 0.35, 0.05).draw(rng)
    yield Case(
        "`locate`, a 14-run central composite design",
        partial(location, x, y),
        {"R `lm`": partial(in_r, R_QUADRATIC, x, y)},
        note="R gives the point alone, with no interval or status",
    )
    for n, d in [(1000, 2), (50_000, 2), (50_000, 3), (10**6, 2), (10**6, 6)]:
        x, y, top, _ = Scenario("skewed", d, n, width=0.2 if d < 4 else 0.4).draw(rng)
        ours, peers = partial(location, x, y), {}
        start = time.perf_counter()
        found = SelfTimed(ours(), time.perf_counter() - start)
        note = f"off the true peak by {np.linalg.norm(found.value - top):.2g}"
        name = f"`locate`, {n:,} scattered, d = {d}"
        if n <= 50_000:
            timing = in_r(R_LOESS, x, y)
            peers = {"R `loess`": lambda timing=timing: timing}
            note += f", R by {np.linalg.norm(timing.value - top):.2g}"
        else:  # One timed call is enough.
            note = f"{peak_megabytes(ours):.0f} MB; {note}"
            ours = partial(SelfTimed, *found)
        yield Case(name, ours, peers, None, note=note)
