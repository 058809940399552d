"""The lecture's experiments on one noisy signal, with unit spacing."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.signal import fftconvolve

from peakzoom.checks import Array
from peakzoom.experiments.montecarlo import stream
from peakzoom.smoothing.diffusion import diffuse
from peakzoom.smoothing.explicit import euler_step, explicit_diffuse, largest_step
from peakzoom.smoothing.kernel import kernel_smooth

X = np.arange(151.0)
TRUTH = 2 + np.sin(2 * np.pi * X / X[-1]) / 2 + X / X[-1]
INTERIOR = slice(40, -40)
SAFE_STEP = 0.25  # The largest step at which no mode changes sign.
BOUNDARY_ITERATIONS = (25, 50)
CONVERGENCE_ITERATIONS = (5, 25, 50)
STEPS = (SAFE_STEP, 0.5, 0.52)
MATRIX = np.array([[3.0, 1.0], [-1.5, 2.0]])

# One iteration of each smoother has σ = 1.
SMOOTHERS: dict[str, Callable[[Array], Array]] = {
    "kernel": lambda y: kernel_smooth(y, 1, renormalize=False),
    "renormalised kernel": lambda y: kernel_smooth(y, 1),
    "fixed ends": lambda y: explicit_diffuse(y, SAFE_STEP, 2),
    "reflecting ends": lambda y: diffuse(y, 1),
}


def run(seed: int, noise: float) -> dict[str, pd.DataFrame]:
    y = TRUTH + stream(seed, "lecture signal").normal(0, noise, len(X))
    return {
        "signal": pd.DataFrame({"x": X, "truth": TRUTH, "y": y}),
        "boundary": boundary(y),
        "convergence": convergence(y),
        "stability": stability(y),
        "identities": identities(),
    }


def boundary(y: Array) -> pd.DataFrame:
    """Return each smoother's fit, and from its weights its exact bias and noise gain."""
    tables = []
    for name, smooth in SMOOTHERS.items():
        for count in BOUNDARY_ITERATIONS:
            weights = np.linalg.matrix_power(smooth(np.eye(len(X))), count)
            columns = {"fit": y @ weights, "bias": TRUTH @ weights - TRUTH}
            columns["gain"] = np.linalg.norm(weights, axis=0)
            tables.append(pd.DataFrame({"method": name, "iterations": count, "x": X} | columns))
    return pd.concat(tables)


def convergence(y: Array) -> pd.DataFrame:
    """Follow the explicit scheme up to and past the time of one kernel estimate."""
    last = CONVERGENCE_ITERATIONS[-1]
    kernel = kernel_smooth(y, np.sqrt(2 * SAFE_STEP * last))
    return pd.concat(
        pd.DataFrame(
            {"iterations": count, "x": X, "fit": explicit_diffuse(y, SAFE_STEP, count)}
        ).assign(kernel=kernel)
        for count in range(0, 2 * last + 1, 5)
    )


def distances(convergence: pd.DataFrame) -> pd.Series:
    """Return the RMS distance from the kernel estimate away from the ends, by iterations."""
    inside = convergence[convergence["x"].isin(X[INTERIOR])]
    return np.sqrt(((inside["fit"] - inside["kernel"]) ** 2).groupby(inside["iterations"]).mean())


def stability(y: Array, iterations: int = 100) -> pd.DataFrame:
    """Iterate without the library's guard, recording roughness and the data's step limit."""
    rows = []
    for step in STEPS:
        values = y.copy()
        for iteration in range(iterations + 1):
            roughness = np.sqrt(np.mean(np.diff(values, 2) ** 2)) / 4
            overshoot = max(values.max() - y.max(), y.min() - values.min(), 0)
            rows.append((step, iteration, roughness, overshoot, largest_step(values)))
            euler_step(values, step)
    return pd.DataFrame(rows, columns=["step", "iteration", "roughness", "overshoot", "limit"])


def identities() -> pd.DataFrame:
    """Check Problems 11 and 12 by quadrature and with `diffuse`, against two factors."""
    rows = []
    for problem, matrix in ((11, MATRIX[:1, :1]), (12, MATRIX)):
        offsets = np.indices((121,) * len(matrix), dtype=float) - 60
        kernel, spike = _gaussian(matrix, offsets), (offsets == 0).all(axis=0)
        convolved = fftconvolve(kernel, kernel, mode="same")
        diffused = diffuse(diffuse(spike, matrix), matrix)
        for name, factor in (("root two", np.sqrt(2)), ("two", 2)):
            for method, twice, once in (
                ("quadrature", convolved, _gaussian(factor * matrix, offsets)),
                ("diffuse", diffused, diffuse(spike, factor * matrix)),
            ):
                rows.append((problem, name, method, np.abs(twice - once).max() / twice.max()))
    return pd.DataFrame(rows, columns=["problem", "factor", "method", "error"])


def _gaussian(matrix: Array, offsets: Array) -> Array:
    standardised = np.tensordot(np.linalg.inv(matrix), offsets, axes=1)
    volume = abs(np.linalg.det(matrix)) * (2 * np.pi) ** (len(matrix) / 2)
    return np.exp(-0.5 * (standardised**2).sum(axis=0)) / volume
