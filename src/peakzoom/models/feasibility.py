"""Where runs fail: a Gaussian process classifier, fitted by expectation propagation.

A run fails wherever a latent function is negative, and elsewhere at a constant random rate. So an
edge is learned from a few failures, and scattered failures change nothing.
"""

import numpy as np
from scipy.special import log_ndtr

from peakzoom.checks import Array
from peakzoom.data.aggregation import group_replicates
from peakzoom.data.observations import Index, Mask, embed_points
from peakzoom.models.gaussian_process import GaussianProcessPosterior
from peakzoom.models.kernel import Kernel
from peakzoom.models.likelihood import invert_cholesky
from peakzoom.models.prior import COMPONENTS, build_prior

_MAX_SITES = 200
# The edge is close to a plane, as most limits of a process are, or a quadric, or of any shape.
_AMPLITUDES = (
    {"linear": 6.0, "smooth": 0.3},
    {"linear": 4.0, "quadratic": 4.0, "smooth": 0.5},
    {"smooth": 4.0, "rough": 1.0},
)
_ITERATION_COUNT = 25


def fit_feasibility(
    points: Array, is_failed: Mask, level_counts: Index
) -> GaussianProcessPosterior | None:
    """Return the latent function's posterior, or None if the failures look random."""
    if is_failed.all() or not is_failed.any():
        return None
    x, failures, successes = _select_sites(points, is_failed, level_counts)
    prior = build_prior(tuple(level_counts.tolist()))
    fits = []
    for amplitudes in _AMPLITUDES:
        parameters = prior.means[:1].copy()
        for name in COMPONENTS:
            parameters[:, prior.slices[name]] = np.log(amplitudes.get(name, 1e-9))
        kernel = Kernel(prior, parameters)
        inputs = kernel.prepare(x)
        covariance = kernel.compute_covariance(inputs, inputs)[0]
        fits.append(
            (*_propagate_expectations(covariance, failures, successes), kernel, inputs, covariance)
        )
    # Each step up in flexibility, from random failures on, must pay Schwarz's penalty.
    penalty = np.log(len(x)) / 2
    index = np.argmax([fit[2] - penalty * k for k, fit in enumerate(fits)])
    precision, shift, log_predictive, kernel, inputs, covariance = fits[index]
    # Both models predict each site from the others.
    rate = (failures.sum() - failures + 0.5) / (
        np.sum(failures + successes) - failures - successes + 1
    )
    chance = failures @ np.log(rate) + successes @ np.log1p(-rate)
    if log_predictive - chance < penalty:
        return None
    whitening = invert_cholesky((covariance + np.diag(1 / precision))[None])
    weights = np.vecmat(np.matvec(whitening, shift / precision), whitening)
    zero, one = np.zeros((1, 1)), np.ones((1, 1))
    return GaussianProcessPosterior(
        kernel, level_counts, inputs, whitening, weights, zero, one, 1e-9 * one, 0, 0, 1
    )


def _select_sites(
    points: Array, is_failed: Mask, level_counts: Index
) -> tuple[Array, Array, Array]:
    """Return embedded sites with their counts of failures and successes."""
    group, count = group_replicates(points, np.zeros(len(points), dtype=np.intp))
    failures, member = np.bincount(group, is_failed), np.empty(len(count), dtype=np.intp)
    member[group] = np.arange(len(group))
    kept = np.arange(len(count))
    if len(count) > _MAX_SITES:
        # Replicated sites are those near the peak. Others are sampled, with both outcomes alike.
        is_mostly_failed = (2 * failures > count).astype(int)
        weights = count / np.bincount(is_mostly_failed)[is_mostly_failed]
        keys = np.random.default_rng(0).exponential(size=len(count)) / weights
        kept = np.sort(np.argsort(keys)[:_MAX_SITES])
    return (
        embed_points(points[member[kept]], level_counts),
        failures[kept],
        (count - failures)[kept],
    )


def _propagate_expectations(
    covariance: Array, failures: Array, successes: Array
) -> tuple[Array, Array, float]:
    """Return the sites' natural parameters, and the leave-one-out log probability of the data."""
    precision, shift = np.full(len(failures), 1e-6), np.zeros(len(failures))
    rate = failures.sum() / np.sum(failures + successes) / 2
    for _ in range(_ITERATION_COUNT):
        whitening = invert_cholesky((covariance + np.diag(1 / precision))[None])[0]
        diagonal = np.sum(whitening**2, axis=0)
        mean = shift / precision - (whitening @ (shift / precision)) @ whitening / diagonal
        variance = np.maximum(1 / diagonal - 1 / precision, 1e-10)
        score = mean / np.sqrt(variance)
        # The log likelihood if the latent function is positive, and if it is negative.
        above = failures * np.log(rate) + successes * np.log1p(-rate)
        below = successes * np.log(1e-4)
        log_total = np.logaddexp(above + log_ndtr(score), below + log_ndtr(-score))
        density = -(score**2) / 2 - np.log(2 * np.pi) / 2 - log_total
        pull = np.exp(above + density) - np.exp(below + density)
        shrinkage = np.clip(pull * (pull + score), 1e-6 * variance / (1 + variance), 0.95)
        new_precision = shrinkage / (1 - shrinkage) / variance
        new_shift = new_precision * mean + pull / np.sqrt(variance) / (1 - shrinkage)
        # Simultaneous updates oscillate unless they are damped.
        precision += (new_precision - precision) / 3
        shift += (new_shift - shift) / 3
        is_above = np.exp(above + log_ndtr(score) - log_total)
        rate = (is_above @ failures + 0.1) / (is_above @ (failures + successes) + 1)
    return precision, shift, float(log_total.sum())
