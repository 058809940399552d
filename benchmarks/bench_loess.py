"""Exact LOESS beside fastloess, R and statsmodels, and the batched smoother beside SciPy."""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path

import fastloess
import numpy as np
from harness import Case, SelfTimed, rscript
from statsmodels.nonparametric.smoothers_lowess import lowess

import peakzoom as pz
from peakzoom.designs.grids import regular_grid
from peakzoom.smoothing.linear import apply_weights
from peakzoom.smoothing.loess import loess_matrix

SIZES = [(1296, 0.085), (10_000, 0.085), (50_000, 0.01)]
# From this size peers are timed once. Above it R, whose time grows as n squared, is left out.
LARGE = 10_000

R_LOESS = """
a <- commandArgs(TRUE); data <- as.matrix(read.table(a[1])); y <- data[, 1]; x <- data[, -1]
run <- function() loess(y ~ x, span = as.numeric(a[2]), degree = as.integer(a[3]),
                        normalize = FALSE, surface = "direct", statistics = "none")
repeats <- if (length(y) < 2000) 10 else 1
seconds <- system.time(for (k in seq_len(repeats)) fit <- run())[["elapsed"]] / repeats
cat(sprintf("%.17g", c(seconds, fit$fitted)))
"""


def ours(x, y, span, degree):
    return pz.loess(x, y, span=span, degree=degree, normalize=False).fitted


def in_fastloess(x, y, span, degree):
    model = fastloess.Loess(
        span,
        degree=("linear", "quadratic")[degree - 1],
        dimensions=x.shape[1],
        iterations=0,
        boundary_policy="noboundary",
        boundary_degree_fallback=False,
        distance_metric="euclidean",
        surface_mode="direct",
    )
    return model.fit(x.ravel(), y).y


def in_r(x, y, span, degree):
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(Path(folder) / "data", np.c_[y, x])
        return rscript(R_LOESS, Path(folder) / "data", span, degree)


def in_statsmodels(x, y, span, degree):
    return lowess(y, x[:, 0], frac=span, it=0, return_sorted=False)


def once(work: Callable[[], np.ndarray]) -> SelfTimed:
    start = time.perf_counter()
    return SelfTimed(work(), time.perf_counter() - start)


def fit_case(layout: str, x: np.ndarray, span: float, degree: int) -> Case:
    n, d = x.shape
    y = np.sin(5 * x).sum(axis=1) + np.random.default_rng(1).normal(0, 0.1, n)
    peers = {"fastloess": in_fastloess}
    if n <= LARGE:
        peers["R"] = in_r
    if d == degree == 1:
        peers["statsmodels"] = in_statsmodels
    calls = {name: partial(peer, x, y, span, degree) for name, peer in peers.items()}
    if n >= LARGE:
        calls |= {name: partial(once, call) for name, call in calls.items() if name != "R"}
    name = f"`loess`, {n:,} {layout}, d = {d}, degree {degree}, span {span}"
    return Case(name, partial(ours, x, y, span, degree), calls)


def cases() -> Iterator[Case]:
    rng = np.random.default_rng(0)
    grid = regular_grid(np.array([[0.0, 1.0], [0.0, 1.0]]), 36)
    yield fit_case("on a grid", grid, 0.085, 1)
    for (n, span), d, degree in product(SIZES, (1, 2, 3), (1, 2)):
        yield fit_case("scattered", rng.random((n, d)), span, degree)

    matrix, batch = loess_matrix(grid, span=0.085, degree=1), rng.normal(size=(1000, len(grid)))
    dense = matrix.toarray()
    yield Case(
        "one LOESS matrix applied to 1,000 responses on the 36×36 grid",
        lambda: apply_weights(matrix, batch),
        {"SciPy sparse": lambda: (matrix @ batch.T).T, "NumPy dense": lambda: batch @ dense.T},
    )
