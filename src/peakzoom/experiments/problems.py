"""Test problems with a known peak, and the two published ones."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from peakzoom.checks import Array

Noise = Callable[[np.random.Generator, Array], Array]


def gaussian_noise(rng: np.random.Generator, points: Array) -> Array:
    """One standard normal draw for each point of shape (..., d)."""
    return rng.standard_normal(points.shape[:-1])


@dataclass(frozen=True, eq=False)
class Problem:
    """A function of points (..., d), where it peaks, and how it is measured.

    A measurement is `function(x) + sigma * noise(rng, x)`. An estimate is on the wrong peak if it
    is further than `basin` from `location`, with each side of the bounds scaled to length 1.
    """

    name: str
    function: Callable[[Array], Array]
    bounds: Array
    location: Array
    sigma: float
    budget: int
    basin: float = 0.02**0.5
    noise: Noise = gaussian_noise

    @property
    def height(self) -> float:
        return float(self.function(self.location))

    def measure(self, points: Array, rng: np.random.Generator) -> Array:
        return self.function(points) + self.sigma * self.noise(rng, points)

    def squared_error(self, locations: Array) -> Array:
        """Squared distance to the peak, with each side of the bounds scaled to length 1."""
        return np.sum(((locations - self.location) / np.ptp(self.bounds, axis=1)) ** 2, axis=-1)


def unit_cube(dimension: int) -> Array:
    return np.tile([0.0, 1.0], (dimension, 1))


def _belitser(points: Array) -> Array:
    factors = points * (points - 1) * np.sin(11 * points)
    return 5 * factors[..., 0] * factors[..., 1]


def belitser_turning_point(low: float, high: float) -> float:
    """The turning point of x(x-1) sin(11x) between `low` and `high`."""
    return brentq(
        lambda x: (2 * x - 1) * np.sin(11 * x) + 11 * x * (x - 1) * np.cos(11 * x), low, high
    )


def _yoo_ghosal(points: Array) -> Array:
    u, v = 2 * points[..., 0] - 1, 2 * points[..., 1] - 1
    return (1 + np.exp(-5 * u**2 - 2 * v**4)) * (np.cos(4 * u) + np.cos(5 * v))


BELITSER = Problem(
    "Belitser et al.",
    _belitser,
    unit_cube(2),
    np.full(2, belitser_turning_point(0.35, 0.5)),
    sigma=0.1,
    budget=1255,
)
YOO_GHOSAL = Problem(
    "Yoo-Ghosal", _yoo_ghosal, unit_cube(2), np.full(2, 0.5), sigma=0.1, budget=1764
)
