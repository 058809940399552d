"""The marginal likelihood of aggregated observations."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from peakzoom.checks import Array
from peakzoom.data.aggregation import AggregatedObservations
from peakzoom.data.observations import Mask
from peakzoom.models.kernel import FREE_VARIANCE, Kernel

# Relative to the diagonal, this keeps the covariance of noise-free data positive definite.
_JITTER = 1e-12


@dataclass(frozen=True, eq=False)
class TrainingData:
    """Sites, with what an earlier fit found about them.

    `values` are the means corrected for the extent of their cells, with an error of
    `cell_variance`. `rounding_variance` is from a coarsely recorded response.
    `level` is the fitted response, on which the noise may depend. `inflation`
    multiplies the noise variance, and `max_warp` limits the strength of the warp.
    """

    sites: AggregatedObservations
    values: Array
    rounding_variance: Array
    cell_variance: Array
    level: Array
    inflation: Array
    max_warp: float
    is_shifted: Mask
    reference_weights: Array

    @cached_property
    def block_contrasts(self) -> Array:
        return self.sites.block_fractions - self.reference_weights

    @cached_property
    def offset_covariances(self) -> list[Array]:
        """The sites' covariance from unit offsets of the unshifted and of the shifted blocks."""
        parts = (self.block_contrasts[:, mask] for mask in (~self.is_shifted, self.is_shifted))
        return [part @ part.T for part in parts]


def warp_values(values: Array, strength: Array) -> tuple[Array, Array, Array]:
    """Compress low values logarithmically, so that a deep valley does not set the amplitudes.

    Returns (particles, m) warped values of the original spread, with the highest at 0, the slope of
    the map at each, and (particles, 1) its slope at the top.
    """
    depth = strength * (values.max() - values)
    warped = -np.log1p(depth) / strength
    top_slope = (values.std() + 1e-100) / (warped.std(axis=1, keepdims=True) + 1e-100)
    return warped * top_slope, top_slope / (1 + depth), top_slope


def invert_cholesky(matrices: Array) -> Array:
    """Return each matrix's inverse lower Cholesky factor; NaN if it is not positive definite."""
    inverses = np.empty_like(matrices)
    for matrix, inverse in zip(matrices, inverses, strict=True):
        factor, status = lapack.dpotrf(matrix.T)
        inverse[:] = np.nan if status else lapack.dtrtri(factor, overwrite_c=True)[0].T
    return inverses


class Likelihood:
    """The model conditioned on `data`, for each particle of `kernel`, on the warped scale."""

    def __init__(self, kernel: Kernel, data: TrainingData) -> None:
        self.kernel, self.data, sites = kernel, data, data.sites
        self.inputs = kernel.prepare(sites.x)
        self.terms = kernel.compute_global_terms(self.inputs, self.inputs)
        self.warp = 1 / (1 / kernel.get_scale("warp") + 1 / data.max_warp)
        warped, self.slopes, self.top_slope = warp_values(data.values, self.warp)
        self.mean = warped.mean(axis=1, keepdims=True)
        self.residuals = warped - self.mean
        self.noise = kernel.compute_noise_variance(sites.x, data.level)
        self.site_noise = self.noise * data.inflation / sites.count * self.slopes**2
        self.nugget = kernel.get_scale("nugget") ** 2
        extra_variance = data.rounding_variance + data.cell_variance
        self.site_variance = self.site_noise + extra_variance * self.slopes**2 + self.nugget
        covariance = kernel.compute_covariance(self.inputs, self.inputs, self.terms.total)
        small, large = data.offset_covariances
        covariance += kernel.get_scale("offset")[..., None] ** 2 * small
        if data.is_shifted.any():
            covariance += FREE_VARIANCE * large * self.slopes[:, None] * self.slopes[..., None]
        diagonal = np.einsum("sii->si", covariance)
        diagonal += self.site_variance + _JITTER * diagonal
        self.whitening = invert_cholesky(covariance)
        whitened = np.matvec(self.whitening, self.residuals)
        self.weights = np.vecmat(whitened, self.whitening)
        self.log_likelihood = (
            np.log(np.einsum("sii->si", self.whitening) * self.slopes).sum(axis=1)
            - np.vecdot(whitened, whitened) / 2
            - (np.log(self.noise) @ sites.pure_df + (1 / self.noise) @ sites.scatter) / 2
        )

    def compute_block_offsets(self) -> Array:
        """Return each block's posterior mean offset from the reference."""
        small = self.kernel.get_scale("offset") ** 2 * self.weights / self.top_slope
        large, contrasts = FREE_VARIANCE * self.weights * self.slopes, self.data.block_contrasts
        offsets = np.where(self.data.is_shifted, large @ contrasts, small @ contrasts).mean(axis=0)
        return offsets - self.data.reference_weights @ offsets

    def compute_loo_residuals(self) -> tuple[Array, Array]:
        """Return (particles, m) leave-one-out residuals and their variances."""
        precision = np.einsum("sij,sij->sj", self.whitening, self.whitening)
        return self.weights / precision, 1 / precision

    def compute_loo_scores(self) -> Array:
        """Return each leave-one-out residual over its standard deviation under normal noise."""
        residuals, variances = self.compute_loo_residuals()
        normal_variances = variances - self.site_noise * (1 - 1 / self.data.inflation)
        return np.mean(residuals / np.sqrt(np.abs(normal_variances)), axis=0)
