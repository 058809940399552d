"""The bandwidth of `diffuse`, by cross-validation."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.fft import dctn, fftn

from peakzoom.checks import Array
from peakzoom.smoothing.correlation import estimate_correlated_noise
from peakzoom.smoothing.heat.line import apply_solver, build_uneven_solver
from peakzoom.smoothing.heat.problem import Axes, Boundary, HeatProblem, build_problem
from peakzoom.smoothing.heat.solve import smooth_present, solve_heat
from peakzoom.smoothing.heat.spectral import (
    compute_decay_rates,
    compute_free_modes,
    compute_grid_rates,
)

MIN_BANDWIDTH = 0.25  # In median intervals.
# Cp has 2. The long tail of a correlation is underestimated, and undersmoothing costs more.
PENALTY = 2.8


class Fit(NamedTuple):
    """Each signal's mean squared prediction error and residual, and the mean leverage."""

    errors: Array
    residuals: Array
    leverage: Array | float


@dataclass(frozen=True)
class BandwidthChoice:
    """A chosen bandwidth, with the increasing candidates that were tried and their scores.

    On a grid, `bandwidth` and each candidate hold one value per axis.
    """

    bandwidth: float | Array
    candidates: Array
    scores: Array


def choose_bandwidth(
    y: ArrayLike,
    x: ArrayLike | None = None,
    *,
    boundary: Boundary = "reflect",
    axis: Axes = None,
    period: float | None = None,
    independent: bool = False,
) -> BandwidthChoice:
    """Choose the bandwidth of `diffuse` that best predicts a sample from the others.

    The score is the generalised cross-validation error on even meshes, and the leave-one-out error
    on uneven ones. If the errors of neighbours are correlated, it is Mallows' Cp with the estimated
    correlation. Many signals get one bandwidth, from the geometric mean of their scores, so that
    their units do not matter. On a grid the bandwidth is the same number of steps along each axis.

    Parameters
    ----------
    y, x, boundary, axis, period
        As for `diffuse`.
    independent : bool
        Assume independent errors, and treat all correlation as signal.

    Returns
    -------
    BandwidthChoice

    Examples
    --------
    >>> x = np.linspace(0, 10, 500)
    >>> y = np.cos(x) + np.random.default_rng(0).normal(0, 0.3, 500)
    >>> round(choose_bandwidth(y, x).bandwidth, 1)
    0.3
    """
    problem = build_problem(y, x, boundary, axis, period)
    sizes = [mesh.size for mesh in problem.meshes]
    if min(sizes) < 3:
        raise ValueError(
            f"cross-validation needs at least 3 distinct positions on an axis, got {min(sizes)}"
        )
    signals = np.moveaxis(problem.values, problem.axes, range(-len(sizes), 0)).reshape(-1, *sizes)
    axes = tuple(range(1, signals.ndim))
    signals = signals[np.isfinite(signals).sum(axes) >= 3]
    if not len(signals):
        raise ValueError("cross-validation needs a signal with at least 3 values that are not NaN")
    signals = signals - np.nanmean(signals, axes, keepdims=True)
    scale = np.nanmax(np.abs(signals), axes, keepdims=True)
    scale[scale == 0] = 1
    problem = problem._replace(values=signals / scale, axes=axes)

    mesh = problem.meshes[0]
    spectral = mesh.intervals is None and problem.complete
    fit = _prepare_spectral_fit(problem) if spectral else partial(_fit_directly, problem)
    step = 1.0 if mesh.intervals is None else float(np.median(mesh.intervals[:-1])) / mesh.spacing
    noise = None if independent else estimate_correlated_noise(problem)

    def compute_score(width: float) -> float:
        errors, residuals, leverage = fit(width)
        if noise is not None:
            errors = residuals + PENALTY * leverage * noise.compute_effective_variance(width)
        return np.log(errors + 1e-26).mean()  # The floor is for a constant signal.

    steps, log_scores = _search_bandwidths(compute_score, MIN_BANDWIDTH * step, max(sizes))
    candidates = np.multiply.outer(steps, np.squeeze([mesh.spacing for mesh in problem.meshes]))
    best = candidates[np.argmin(log_scores)]
    scores = np.exp(log_scores + 2 * np.log(scale).mean())
    return BandwidthChoice(best if best.ndim else float(best), candidates, scores)


def _search_bandwidths(
    score: Callable[[float], float], low: float, high: float
) -> tuple[Array, Array]:
    """Score bandwidths an octave apart, then bisect around the best to 5%; return all, sorted."""
    octaves = int(np.ceil(np.log2(high / low) - 1e-6))
    tried = {float(power): score(low * 2.0**power) for power in range(octaves + 1)}
    for step in (1 / 2, 1 / 4, 1 / 8):
        best = min(tried, key=tried.__getitem__)
        for power in (best - step, best + step):
            if 0 < power < octaves:
                tried[power] = score(low * 2**power)
    powers, scores = np.transpose(sorted(tried.items()))
    return low * 2**powers, scores


def _prepare_spectral_fit(problem: HeatProblem) -> Callable[[float], Fit]:
    """Return the fit of complete signals on even meshes, from one transform."""
    signals, times = problem.values, np.full(len(problem.axes), 0.5)
    if problem.boundary == "fixed":
        modes = compute_free_modes(signals, times)
    else:
        transform = fftn if problem.boundary == "periodic" else dctn
        modes = transform(signals, axes=problem.axes, norm="ortho")
    power = np.abs(modes.reshape(len(signals), -1)) ** 2
    rates = compute_grid_rates(signals.shape[1:], times, problem.boundary).ravel()

    def fit(width: float) -> Fit:
        removed = -np.expm1(-(width**2) * rates)
        residuals, remainder = power @ removed**2 / len(rates), removed.mean()
        return Fit(residuals / remainder**2, residuals, 1 - remainder)

    return fit


def _fit_directly(problem: HeatProblem, width: float) -> Fit:
    widths = [width * mesh.spacing for mesh in problem.meshes]
    problem, boundary = problem.fill_gaps(widths[0]), problem.boundary
    signals, mesh, axes = problem.values, problem.meshes[0], problem.axes
    free: tuple = (..., *[slice(1, -1) if boundary == "fixed" else slice(None)] * len(axes))
    if mesh.intervals is None:
        smooth = partial(solve_heat, problem, widths=widths)
        rates = (compute_decay_rates(size, boundary) for size in signals.shape[1:])
        leverage = np.prod([np.exp(-(width**2) / 2 * rate).mean() for rate in rates])
    else:
        solver = build_uneven_solver(mesh.intervals, widths[0], boundary)
        smooth = partial(apply_solver, solver, mesh=mesh, boundary=boundary)
        leverage = solver.compute_leverage()
    if problem.complete:
        smoothed, weights = smooth(signals), np.ones(signals.shape)
    else:
        smoothed, weights = smooth_present(smooth, signals)
    squares, leverage = (signals - smoothed)[free] ** 2, leverage / weights[free]
    if mesh.intervals is None:
        leverage = np.nanmean(leverage, axes, keepdims=True)
    errors = squares / np.maximum(1 - leverage, 1e-9) ** 2
    return Fit(*(np.nanmean(values, axes) for values in (errors, squares, leverage)))
