"""What one fit tells the next about the sites: cell corrections, levels and robust weights."""

from dataclasses import replace

import numpy as np

from peakzoom.checks import Array
from peakzoom.data.aggregation import aggregate_observations
from peakzoom.data.observations import Index
from peakzoom.data.screening import ScreenedObservations
from peakzoom.models.gaussian_process import GaussianProcessPosterior
from peakzoom.models.likelihood import Likelihood, TrainingData

# The warp must be nearly linear over the noise: its strength times the noise is at most this.
_MAX_WARP_CURVATURE = 0.1
# The robust likelihood is a scale mixture: these multiples of the noise variance, with a Dirichlet
# prior that expects one run in twenty to be wild and gives the tail the shape of a power law.
_NOISE_MULTIPLES = 9.0 ** np.arange(6)
_NOISE_MULTIPLE_COUNTS = np.append(19, 0.8 / 4.0 ** np.arange(5))


def build_training_data(
    screened: ScreenedObservations, level_counts: Index, max_sites: int
) -> TrainingData:
    data = screened.observations
    sites = aggregate_observations(data, level_counts, max_sites)
    # Without enough noise to dither it, the rounding of a response repeats in every replicate.
    noise = sites.scatter.sum() / max(sites.pure_df.sum(), 1)
    rounding = max(screened.resolution**2 / 12 - noise, 0) / (sites.count - sites.pure_df)
    zeros, max_warp = np.zeros(len(sites.mean)), 5 * _MAX_WARP_CURVATURE
    blocks = data.is_shifted, data.reference_weights
    return TrainingData(sites, sites.mean, rounding, zeros, zeros, zeros + 1, max_warp, *blocks)


def update_training_data(
    likelihood: Likelihood, level_counts: Index, *, is_robust: bool
) -> TrainingData:
    data, sites = likelihood.data, likelihood.data.sites
    errors = likelihood.site_variance * likelihood.weights / likelihood.slopes
    fitted = data.values - errors.mean(axis=0)
    noise = np.sqrt(likelihood.site_variance * sites.count) / likelihood.slopes
    max_warp = _MAX_WARP_CURVATURE / float(np.median(noise[:, fitted.argmax()]))
    data = replace(data, level=fitted, max_warp=max_warp)
    if is_robust:
        data = replace(data, inflation=_compute_inflation(likelihood))
    if sites.cell_axes is not None and sites.cell_axes.max() > 1e-6:
        posterior = GaussianProcessPosterior.from_likelihood(likelihood, level_counts)
        correction = _compute_cell_corrections(posterior, sites.x, sites.cell_axes)
        # The correction is of second order only, and comes from a fit.
        data = replace(data, values=sites.mean - correction, cell_variance=(correction / 4) ** 2)
    return data


def _compute_cell_corrections(posterior: GaussianProcessPosterior, x: Array, axes: Array) -> Array:
    """Return each cell's mean response less that at its centroid, from the fitted curvature."""
    is_cell, size = np.abs(axes).max(axis=(1, 2)) > 1e-6, axes.shape[1]
    stencil = np.repeat(x[is_cell, None], 2 * size + 1, axis=1)
    stencil[:, 1:, :size] += np.hstack([axes[is_cell], -axes[is_cell]])
    means = posterior.to_response(posterior.predict_embedded_means(stencil.reshape(-1, x.shape[1])))
    means = np.median(means, axis=0).reshape(stencil.shape[:2])
    correction = np.zeros(len(x))
    correction[is_cell] = np.sum(means[:, 1:] - means[:, :1], axis=1) / 2
    return correction


def _compute_inflation(likelihood: Likelihood) -> Array:
    """Return the factor by which the robust likelihood raises each site's noise variance."""
    residuals, variances = (part[..., None] for part in likelihood.compute_loo_residuals())
    model = np.maximum(variances - likelihood.site_variance[..., None], 0)
    noise = (likelihood.site_variance / likelihood.data.inflation)[..., None]
    # The model's errors have heavy tails too, as where one run touches a narrow peak.
    totals = np.stack([model + noise * _NOISE_MULTIPLES, noise + model * _NOISE_MULTIPLES])
    log_densities = -(residuals**2 / totals + np.log(totals)) / 2
    log_densities -= log_densities.max(axis=(0, 3), keepdims=True)
    densities, of_model_error = np.exp(log_densities).mean(axis=1)
    weights = _NOISE_MULTIPLE_COUNTS / _NOISE_MULTIPLE_COUNTS.sum()
    densities[:, 0] = of_model_error @ weights
    for _ in range(3):
        chances = densities * weights
        chances /= chances.sum(axis=1, keepdims=True)
        weights = chances.sum(axis=0) + _NOISE_MULTIPLE_COUNTS
    return 1 / (chances @ (1 / _NOISE_MULTIPLES))
