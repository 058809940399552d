"""The posterior of one response: an equal mixture of Gaussian processes, one for each particle."""

from dataclasses import dataclass, replace

import numpy as np

from peakzoom.checks import Array
from peakzoom.data.observations import Index, embed_points
from peakzoom.models.kernel import Inputs, Kernel
from peakzoom.models.likelihood import Likelihood

# Predictions are made in chunks whose temporary arrays have about this many elements.
_CHUNK_SIZE = 50_000
_ARRAYS = ("whitening", "weights", "mean", "top_slope", "warp")


@dataclass(frozen=True, eq=False)
class GaussianProcessPosterior:
    """Predictions are of the latent function: the standardized response less its highest site
    mean, with low values compressed. `to_response` and `to_latent` convert to and from it.
    """

    kernel: Kernel
    level_counts: Index
    inputs: Inputs
    whitening: Array
    weights: Array
    mean: Array
    top_slope: Array
    warp: Array
    top: float
    origin: float
    scale: float

    @classmethod
    def from_likelihood(
        cls, likelihood: Likelihood, level_counts: Index, origin: float = 0.0, scale: float = 1.0
    ) -> GaussianProcessPosterior:
        arrays = {name: getattr(likelihood, name) for name in ("kernel", "inputs", *_ARRAYS)}
        top = float(likelihood.data.values.max())
        return cls(level_counts=level_counts, top=top, origin=origin, scale=scale, **arrays)

    @property
    def particle_count(self) -> int:
        return len(self.weights)

    def resize(self, count: int) -> GaussianProcessPosterior:
        """Return the mixture of the first `count` particles, repeated if there are too few."""
        index = np.arange(count) % self.particle_count
        kernel = Kernel(self.kernel.prior, self.kernel.parameters[index])
        arrays = {name: getattr(self, name)[index] for name in _ARRAYS}
        return replace(self, kernel=kernel, inputs=kernel.prepare(self.inputs.x), **arrays)

    def _condition(self, x: Array) -> tuple[Inputs, Array, Array]:
        inputs = self.kernel.prepare(x)
        cross = self.kernel.compute_covariance(inputs, self.inputs)
        return inputs, cross, (self.mean + np.matvec(cross, self.weights)) / self.top_slope

    def _split_rows(self, x: Array) -> list[Array]:
        return np.array_split(x, 1 + len(x) * self.weights.size // _CHUNK_SIZE)

    def predict_embedded_means(self, x: Array) -> Array:
        """Return (particles, n) means at embedded points (n, D)."""
        return np.hstack([self._condition(chunk)[2] for chunk in self._split_rows(x)])

    def predict_particle_means(self, points: Array) -> Array:
        return self.predict_embedded_means(embed_points(points, self.level_counts))

    def predict_marginals(
        self, points: Array, reference: Array | None = None
    ) -> tuple[Array, Array]:
        """Return (particles, n) means and variances, of differences from `reference` if given."""
        means, variances = [], []
        if reference is not None:
            anchor, cross, anchor_mean = self._condition(
                embed_points(reference[None], self.level_counts)
            )
            anchor_cross, anchor_variance = cross, self.kernel.compute_variance(anchor)
        for chunk in self._split_rows(embed_points(points, self.level_counts)):
            inputs, cross, mean = self._condition(chunk)
            variance = self.kernel.compute_variance(inputs)
            if reference is not None:
                cross, mean = cross - anchor_cross, mean - anchor_mean
                variance += (
                    anchor_variance - 2 * self.kernel.compute_covariance(inputs, anchor)[..., 0]
                )
            whitened = cross @ self.whitening.mT
            means.append(mean)
            variances.append(np.maximum(variance - np.vecdot(whitened, whitened), 1e-14))
        return np.hstack(means), np.hstack(variances) / self.top_slope**2

    def predict_joint(self, points: Array) -> tuple[Array, Array]:
        """Return means (particles, n) and covariances at points (n, d) or (particles, n, d)."""
        inputs, cross, mean = self._condition(embed_points(points, self.level_counts))
        whitened = cross @ self.whitening.mT
        covariance = self.kernel.compute_covariance(inputs, inputs)
        diagonal = np.einsum("sii->si", covariance)
        diagonal *= 1 + 1e-13  # more than the rounding error of the difference below
        covariance -= whitened @ whitened.mT
        covariance /= self.top_slope[..., None] ** 2
        return mean, covariance

    def predict_noise(self, points: Array, latent: Array) -> Array:
        """Return the (n,) variance of one measurement where the latent means are `latent`."""
        depth = -self._invert_warp(np.minimum(latent, 0))
        level = self.top - depth
        variance = self.kernel.compute_noise_variance(
            embed_points(points, self.level_counts), level
        )
        return np.mean(variance / (1 + self.warp * depth) ** 2, axis=0)

    def _invert_warp(self, latent: Array) -> Array:
        strength = self.warp
        depth = np.expm1(np.clip(-strength * latent, 0, 50)) / strength
        return np.where(latent < 0, -depth, latent)

    def to_response(self, latent: Array) -> Array:
        """Convert (particles, n) latent values to the response's units."""
        return self.origin + self.scale * (self.top + self._invert_warp(latent))

    def to_latent(self, response: float) -> Array:
        """Return the (particles, 1) latent value of a response, which may be infinite."""
        strength = self.warp
        depth = self.top - (response - self.origin) / self.scale
        return -np.log1p(strength * max(depth, 0)) / strength - min(depth, 0)
