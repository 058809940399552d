"""The covariance function, for many hyperparameter vectors (particles) at once.

Global components (three stationary kernels, a random quadratic and a function that is even about
the hill's centre) are scaled by a gain near the hill, and the hill's own features are added.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from peakzoom.checks import Array
from peakzoom.models.hill import HILL_COMPONENTS, HillFeatures, compute_bell, get_feature_components
from peakzoom.models.prior import GLOBAL_COMPONENTS, Prior

# The constant term, and the offset of a shifted block, are left almost free.
FREE_VARIANCE = 9.0
# Keeps the jagged kernel differentiable at distance zero.
_MIN_SQUARE = 1e-9


@dataclass(frozen=True, eq=False)
class Inputs:
    """Embedded points `x` as each particle's kernel needs them.

    `scaled` (particles, n, D) is measured from the hill's centre in length scales, `features` is
    (particles, features, n) and `gain` (particles, n).
    """

    x: Array
    scaled: Array
    hill: HillFeatures
    features: Array
    gain: Array

    @cached_property
    def norms(self) -> Array:
        return np.einsum("snd,snd->sn", self.scaled, self.scaled)


class GlobalTerms(NamedTuple):
    """The `components` with unit variance, their weighted `total`, and parts of their slopes."""

    components: list[Array]
    total: Array
    half_square: Array
    base: Array
    mirrored_square: Array
    mirrored: Array


@dataclass(frozen=True, eq=False)
class Kernel:
    prior: Prior
    parameters: Array

    def get_scale(self, name: str) -> Array:
        """Return (particles, k) values of a parameter that is stored as a logarithm."""
        return np.exp(self.prior.get(self.parameters, name))

    @cached_property
    def variances(self) -> Array:
        """(components, particles, 1, 1), in the order of `GLOBAL_COMPONENTS`."""
        return np.array([self.get_scale(name) ** 2 for name in GLOBAL_COMPONENTS])[..., None]

    @cached_property
    def feature_amplitudes(self) -> Array:
        amplitudes = np.hstack([self.get_scale(name) for name in HILL_COMPONENTS])
        return amplitudes[:, get_feature_components(self.prior.numeric_count), None]

    @cached_property
    def _geometry(self) -> tuple[Array, Array, Array]:
        """The centre and the length scales, for each embedded column, and the shear matrices."""
        size, count = self.prior.numeric_count, len(self.parameters)
        lengths = self.get_scale("length")[:, None, self.prior.factor_of_column]
        centre, shear = np.zeros(lengths.shape), np.tile(np.eye(size), (count, 1, 1))
        centre[:, 0, :size] = self.prior.get(self.parameters, "centre")
        shear[:, *np.triu_indices(size, 1)] = self.prior.get(self.parameters, "shear")
        return centre, lengths, shear

    def prepare(self, x: Array) -> Inputs:
        """Transform embedded points, (n, D) or (particles, n, D)."""
        centre, lengths, shear = self._geometry
        offsets = x - centre
        v = offsets[..., : self.prior.numeric_count].mT.copy()
        v /= self.get_scale("hill_width")[..., None]
        hill = HillFeatures(v, self.prior.get(self.parameters, "asymmetry")[..., None], shear)
        features = hill.compute_values() * self.feature_amplitudes
        gain = 1 + (self.get_scale("gain") - 1) * hill.window
        return Inputs(x, offsets / lengths, hill, features, gain)

    def compute_global_terms(self, first: Inputs, second: Inputs) -> GlobalTerms:
        inner = first.scaled @ second.scaled.mT.copy()
        half_square = first.norms[:, :, None] / 2 - inner
        half_square += second.norms[:, None] / 2
        np.maximum(half_square, 0, out=half_square)
        # Gamma scale mixtures of the Matérn 1/2 and 3/2 kernels, which need no exponential.
        rough = np.sqrt(6 * half_square + _MIN_SQUARE)
        base = 8 / (8 + rough)
        jagged = base * base
        jagged *= jagged
        jagged *= jagged
        rough *= base
        rough += 1
        rough *= jagged
        # Adding the covariance with the mirror image gives a function even about the centre.
        size, numeric_inner = self.prior.numeric_count, inner
        if size < first.x.shape[-1]:
            numeric_inner = first.scaled[..., :size] @ second.scaled[..., :size].mT
        mirrored_square = half_square + 2 * numeric_inner
        smooth, mirrored = compute_bell(half_square, 4), compute_bell(mirrored_square, 4)
        components = [smooth, rough, inner, inner * inner, smooth + mirrored, jagged]
        total = self.variances[0] * smooth
        for variance, component in zip(self.variances[1:], components[1:], strict=True):
            total += variance * component
        return GlobalTerms(components, total, half_square, base, mirrored_square, mirrored)

    def compute_covariance(
        self, first: Inputs, second: Inputs, total: Array | None = None
    ) -> Array:
        """Return (particles, n_first, n_second). `total` is the global terms' sum, if known."""
        if total is None:
            total = self.compute_global_terms(first, second).total
        covariance = total * first.gain[..., None]
        covariance *= second.gain[:, None]
        covariance += first.features.mT @ second.features
        covariance += FREE_VARIANCE
        return covariance

    def compute_variance(self, inputs: Inputs) -> Array:
        """Return the diagonal of `compute_covariance`, as (particles, n)."""
        smooth, rough, linear, quadratic, even, jagged = self.variances[..., 0]
        numeric = inputs.scaled[..., : self.prior.numeric_count]
        total = smooth + rough + jagged * np.exp(-np.sqrt(_MIN_SQUARE))
        total = total + (linear + quadratic * inputs.norms) * inputs.norms
        total += even * (1 + compute_bell(2 * np.vecdot(numeric, numeric), 4))
        local = np.einsum("sfn,sfn->sn", inputs.features, inputs.features)
        return FREE_VARIANCE + total * inputs.gain**2 + local

    def compute_noise_variance(self, x: Array, level: Array) -> Array:
        """Return (particles, n): one measurement's variance, log-linear in x and the response."""
        slopes = self.prior.get(self.parameters, "noise_slope")
        log_sd = self.prior.get(self.parameters, "noise") + slopes @ x[:, : slopes.shape[1]].T
        log_sd += self.prior.get(self.parameters, "noise_level") * np.clip(level, -3, 3)
        return np.exp(2 * log_sd) + 1e-12
