"""The local model: radial profiles and low-order terms about a peak of unknown centre and shape.

Even and odd terms have separate amplitudes. Only the odd ones move the maximum, so where the data
show a symmetric peak its flanks locate it, and where they do not the posterior allows for the bias.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from peakzoom.checks import Array
from peakzoom.data.observations import Index

HILL_COMPONENTS = ("hill", "profile", "shift", "width", "skew", "additive_even", "additive_odd")
# The component of each radial feature, and of each kind of feature that every factor has.
_RADIAL_COMPONENTS = (0, 1, 1, 1, 1)
_LOCAL_COMPONENTS = (2, 3, 4, 4)
_ADDITIVE_COMPONENTS = (5, 5, 5, 6, 6, 6)
# Bases of bells, each about half as wide as the last. The first radial one is the hill itself.
_RADIAL_RATES = np.array([[1 / 2], [1 / 16], [1 / 5], [3 / 2]])
_ADDITIVE_RATES = np.array([1 / 2, 1, 2])[:, None, None]
WINDOW_INDEX = 2
_DIFFERENCE_STEP = 1e-6


def compute_bell(half_square: Array, doublings: int = 3) -> Array:
    """Return (1 + t / n)^-n for n = 2^doublings. It is near exp(-t), and several times as fast."""
    values = 2.0**doublings / (2.0**doublings + half_square)
    for _ in range(doublings):
        values *= values
    return values


def get_feature_components(numeric_count: int) -> Index:
    """Return each feature's index in `HILL_COMPONENTS`."""
    per_factor = np.repeat(_LOCAL_COMPONENTS + _ADDITIVE_COMPONENTS, numeric_count)
    return np.append(_RADIAL_COMPONENTS, per_factor)


def _compute_radial(square: Array) -> Array:
    """(particles, n) -> (particles, profiles, n): bells and a hyperbola."""
    bells = compute_bell(square[:, None] * _RADIAL_RATES)
    return np.concatenate([bells, np.sqrt(1 + square[:, None]) / 2], axis=1)


def _compute_local(z: Array, square: Array) -> Array:
    """(particles, d, n) -> (particles, terms, d, n): shift, width, skew and lean."""
    return np.stack([z, z * z, z * z * z, z * square[:, None] / 2], axis=1)


def _compute_additive(u: Array) -> Array:
    """(particles, d, n) -> (particles, terms, d, n): even and odd functions of single factors."""
    scaled = u[:, None] * _ADDITIVE_RATES
    bells = compute_bell(scaled * scaled / 2, 2)
    return np.concatenate([bells, bells * scaled], axis=1)


@dataclass(frozen=True, eq=False)
class HillFeatures:
    """The features at offsets `v` (particles, d, n) from the centre, in units of the widths."""

    v: Array
    asymmetry: Array
    shear: Array

    @cached_property
    def _hyperbola(self) -> Array:
        return np.sqrt(1 + self.v * self.v)

    @cached_property
    def _skewed(self) -> Array:
        """One side is stretched and the other compressed, to a plateau at an asymmetry of 1."""
        return self.v + self.asymmetry * (self._hyperbola - 1)

    @cached_property
    def _parts(self) -> tuple[Array, Array, Array, Array, Array]:
        z = self.shear @ self._skewed
        square = np.einsum("sdn,sdn->sn", z, z)
        additive = _compute_additive(self._skewed)
        return z, square, _compute_radial(square), _compute_local(z, square), additive

    @property
    def window(self) -> Array:
        """(particles, n): 1 at the centre, falling to 0 a little beyond the hill."""
        return self._parts[2][:, WINDOW_INDEX]

    def compute_values(self) -> Array:
        """Return (particles, features, n)."""
        _, square, radial, local, additive = self._parts
        shape = len(square), -1, square.shape[1]
        enveloped = local.reshape(shape) * radial[:, :1]
        return np.concatenate([radial, enveloped, additive.reshape(shape)], axis=1)

    def differentiate(self, coefficients: Array) -> Array:
        """Differentiate each point's sum of features times `coefficients` (..., features, n).

        Returns (..., parameters, n), for the log widths, v itself, the asymmetry and the shear.
        """
        z, square, radial, local, additive = self._parts
        step, envelope = _DIFFERENCE_STEP, radial[:, 0]
        of_radial, rest = np.split(coefficients, [radial.shape[1]], axis=-2)
        rest = rest.reshape(*rest.shape[:-2], local.shape[1] + additive.shape[1], *z.shape[1:])
        of_local, of_additive = np.split(rest, [local.shape[1]], axis=-3)
        shift, width, skew, lean = np.moveaxis(of_local, -3, 0)
        radial_slopes = (_compute_radial(square + step) - radial) / step
        by_square = (
            np.einsum("...fn,...fn->...n", of_radial, radial_slopes)
            + np.einsum("...tdn,...tdn->...n", of_local, local) * radial_slopes[:, 0]
            + np.einsum("...dn,...dn->...n", lean, z) * envelope / 2
        )
        by_z = shift + z * (2 * width + 3 * z * skew) + lean * square[:, None] / 2
        by_z = by_z * envelope[:, None] + 2 * z * by_square[..., None, :]
        additive_slopes = (_compute_additive(self._skewed + step) - additive) / step
        by_skewed = np.einsum("...tdn,...tdn->...dn", of_additive, additive_slopes)
        by_skewed += self.shear.mT @ by_z
        by_v = by_skewed * (1 + self.asymmetry * self.v / self._hyperbola)
        rows, columns = np.triu_indices(z.shape[1], 1)
        by_shear = by_z[..., rows, :] * self._skewed[:, columns]
        by_asymmetry = by_skewed * (self._hyperbola - 1)
        return np.concatenate([-self.v * by_v, by_v, by_asymmetry, by_shear], axis=-2)
