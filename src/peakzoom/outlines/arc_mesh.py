"""Positions along a curve, and Gaussian smoothing of values at them."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from peakzoom.checks import Array

GRID_DENSITY = 2.5  # Nodes of the even grid for each vertex.


def get_next[T: np.generic](values: NDArray[T]) -> NDArray[T]:
    """Return each element's cyclic successor; on short arrays `np.roll` is ten times slower."""
    return np.concatenate((values[1:], values[:1]))


def get_previous[T: np.generic](values: NDArray[T]) -> NDArray[T]:
    return np.concatenate((values[-1:], values[:-1]))


class ArcMesh:
    """`steps[i]` is the distance to the next vertex. On an open curve the last step is zero.

    Transforms use an even grid over one `period`. An open curve is mirrored to make it periodic.
    """

    def __init__(self, steps: Array, closed: bool) -> None:
        self.steps, self.closed = steps, closed
        ends = steps.cumsum()
        self.length, self.knots = float(ends[-1]), np.concatenate(([0], ends))
        self.positions = self.knots[:-1]
        self.widths = (steps + get_previous(steps)) / 2
        self.spacing = self.length / (len(steps) - (not closed))
        self.period = self.length * (1 if closed else 2)
        self.grid_size = _round_fft_size(GRID_DENSITY * len(steps)) * (1 if closed else 2)

    def average(self, values: Array) -> float:
        return float(values @ self.widths) / self.length

    def stretch(self, factors: Array) -> ArcMesh:
        return ArcMesh(self.steps * (factors + get_next(factors)) / 2, self.closed)

    def differentiate(self, values: Array) -> Array:
        """Return the slope along each edge, and zero for the edge that an open curve lacks."""
        slopes = get_next(values) - values
        if self.closed:
            return slopes / self.steps
        return np.append(slopes[:-1] / self.steps[:-1], 0)

    def compute_grid(self) -> Array:
        grid = np.arange(self.grid_size, dtype=float) * (self.period / self.grid_size)
        return grid if self.closed else np.minimum(grid, self.period - grid)

    def compute_frequencies(self) -> Array:
        return np.arange(self.grid_size // 2 + 1, dtype=float) * (2 * np.pi / self.period)

    def diffuse(self, values: NDArray, sigma: float, passes: int = 1, odd: bool = False) -> NDArray:
        """Smooth real or complex values, with `passes` - 1 further passes over the residual.

        The ends of an open curve reflect; if `odd`, with a change of sign.
        """
        size, grid = self.grid_size, self.compute_grid()
        samples = np.interp(grid, self.knots, np.append(values, values[0 if self.closed else -1]))
        if odd:
            samples[size // 2 :] *= -1
        gain = 1 - compute_attenuation(self.compute_frequencies(), sigma, passes)
        smoothed = np.fft.ifft(np.fft.fft(samples) * np.concatenate((gain, gain[-2:0:-1])))
        smoothed = smoothed if values.dtype == complex else smoothed.real
        indices = self.positions * (size / self.period)
        return np.interp(indices, np.arange(size + 1), np.concatenate((smoothed, smoothed[:1])))


def compute_attenuation(frequencies: Array, sigma: Array | float, passes: int) -> Array:
    """Return the fraction of each frequency left in the residual after `passes` diffusions."""
    once = 1 - np.exp(np.maximum(-0.5 * (sigma * frequencies) ** 2, -50))
    return math.prod([once] * (passes - 1), start=once)


@lru_cache
def _round_fft_size(size: float) -> int:
    """Return the next even size with only small prime factors."""
    return min(k << max(1, math.ceil(math.log2(size / k))) for k in (4, 5, 6))
