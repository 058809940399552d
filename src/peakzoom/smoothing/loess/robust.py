"""The robust family: bisquare reweighting, as in R's ``family="symmetric"``."""

from dataclasses import replace

import numpy as np

from peakzoom.checks import Array
from peakzoom.smoothing.loess.smoother import Rows, Smoother

# Residuals below this fraction of the response's spread are rounding error.
_ROUNDING = 1e-10
# Robustness weights may at most double the variance of a fit that amplifies noise.
_MAX_VARIANCE_RATIO = 2


def reweight(
    smoother: Smoother, y: Array, prior: Array, first: Rows, iterations: int
) -> tuple[Rows, Array]:
    """Refit each response with its outliers weighted down; return the fits and those weights.

    `y` has shape (batch, n) and median zero, and `first` is its least-squares fit. The leverages
    of the result have shape (batch, n) too.
    """
    robustness = np.ones_like(y)
    fitted, leverage = first.fitted.copy(), np.tile(first.leverage, (len(y), 1))
    for k, response in enumerate(y):
        for _ in range(iterations - 1):
            residuals = response - fitted[k]
            cutoff = _compute_cutoff(residuals, response, prior)
            robustness[k] = _compute_bisquare(np.abs(residuals) / cutoff)
            rows = apply_robustly(smoother, response, prior, robustness[k])
            fitted[k], leverage[k] = rows.fitted[0], rows.leverage
    return first._replace(fitted=fitted, leverage=leverage), robustness


def apply_robustly(
    smoother: Smoother, y: Array, prior: Array, robustness: Array, points: Array | None = None
) -> Rows:
    """Smooth one response, doubling the span where `robustness` makes the local fit unstable.

    If the weights reject most of a neighbourhood, the polynomial is extrapolated from the rest.
    """
    rows = smoother.apply(y[None], prior * robustness, points, prior)
    points = smoother.design.x if points is None else points
    unstable, limit = np.flatnonzero(rows.squares > 1), np.ones(len(points))
    if len(unstable):
        unweighted = smoother.apply(y[None], prior, points[unstable]).squares
        limit[unstable] = np.maximum(_MAX_VARIANCE_RATIO * unweighted, 1)
    while smoother.span < 1 and len(unstable := np.flatnonzero(rows.squares > limit)):
        smoother = replace(smoother, span=min(2 * smoother.span, 1))
        wider = smoother.apply(y[None], prior * robustness, points[unstable], prior)
        for field, replacement in zip(rows, wider, strict=True):
            field[..., unstable] = replacement
    return rows


def compute_pseudovalues(y: Array, fitted: Array, prior: Array, robustness: Array) -> Array:
    """Return responses whose least-squares residuals measure the noise of the robust fit."""
    values = np.empty_like(y)
    for k, residuals in enumerate(y - fitted):
        scaled = residuals * np.sqrt(prior)
        cutoff = _compute_cutoff(scaled, y[k] * np.sqrt(prior), prior)
        used = (robustness[k] > 0) & (prior > 0)
        slopes = (1 - 5 * (scaled[used] / cutoff) ** 2) * np.sqrt(robustness[k, used])
        values[k] = fitted[k] + np.count_nonzero(prior) / slopes.sum() * robustness[k] * residuals
    return values


def _compute_cutoff(residuals: Array, y: Array, prior: Array) -> float:
    """Return six median absolute residuals, floored so that rounding errors are not outliers."""
    sizes = np.abs(y[prior > 0])
    spread = np.median(sizes) or sizes.max() or 1.0
    return float(max(6 * np.median(np.abs(residuals[prior > 0])), _ROUNDING * spread))


def _compute_bisquare(ratio: Array) -> Array:
    """Return Tukey's weights, rounded to 0 and 1 at the ends as in R."""
    weights = (1 - np.minimum(ratio, 1) ** 2) ** 2
    return np.where(ratio > 0.999, 0.0, np.where(ratio > 0.001, weights, 1.0))
