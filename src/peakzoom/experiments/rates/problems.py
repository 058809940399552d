"""Skewed peaks of an exact Hölder smoothness, and cheap ways to measure them many times."""

from functools import partial

import numpy as np

from peakzoom.checks import Array
from peakzoom.experiments.problems import Noise, Problem, gaussian_noise, unit_cube

SIGMA, BASIN = 0.1, 0.25
# The peak's first coordinate, and the others in turn. None falls on a grid of few points.
FIRST, OTHERS = 0.637, (0.471, 0.523, 0.449)
RIVAL_CENTRE, RIVAL_WIDTH, RIVAL_LIFT = 0.1, 0.2, 1.05
TAIL_DEGREES = 3


def _skewed_peak(points: Array, location: Array, smoothness: float) -> Array:
    u = points - location
    first, others = u[..., 0] ** 2, np.einsum("...i,...i", u[..., 1:], u[..., 1:])
    bowl = 4 * (first + others) + 2 * np.einsum("...i,...i", u[..., 1:], u[..., :-1])
    # A one-sided power is α-Hölder and no better. Its odd part biases the location, and its even
    # part the height. It runs along the diagonal, since the cube design interpolates sums.
    diagonal = np.einsum("...i->...", u) / np.sqrt(u.shape[-1])
    skew = np.maximum(4 * diagonal, 0) ** smoothness / 4
    bump = np.maximum(1 - ((points[..., 0] - RIVAL_CENTRE) / RIVAL_WIDTH) ** 2, 0)
    return 1 - bowl - skew + RIVAL_LIFT * bump**6 * np.exp(-4 * others)


def noise_scale(points: Array, noise: str) -> Array:
    """Uneven noise has a standard deviation that swings ninefold, fastest at the peak."""
    if noise != "uneven":
        return np.ones(points.shape[:-1])
    return 1 + 0.8 * np.sin(4 * np.pi * (points[..., 0] - FIRST))


def _uneven(rng: np.random.Generator, points: Array) -> Array:
    return noise_scale(points, "uneven") * gaussian_noise(rng, points)


def _heavy(rng: np.random.Generator, points: Array) -> Array:
    spread = np.sqrt(TAIL_DEGREES / (TAIL_DEGREES - 2))
    return rng.standard_t(TAIL_DEGREES, points.shape[:-1]) / spread


NOISES: dict[str, Noise] = {"gaussian": gaussian_noise, "uneven": _uneven, "heavy": _heavy}


def skewed_peak(smoothness: float, dimension: int, noise: str = "gaussian") -> Problem:
    """A peak of height 1, with a slightly lower rival whose bump does not reach it."""
    location = np.array([FIRST, *np.resize(OTHERS, dimension - 1)])
    function = partial(_skewed_peak, location=location, smoothness=smoothness)
    name = f"skewed, α = {smoothness:g}, d = {dimension}"
    return Problem(name, function, unit_cube(dimension), location, SIGMA, 0, BASIN, NOISES[noise])


class ReplicateMeans:
    """Measures for `Plan.run`. A mean of Gaussian replicates is drawn whole, which is exact.

    Means of heavy-tailed noise have no such law, so every one of those measurements is drawn.
    """

    def __init__(self, problem: Problem, noise: str) -> None:
        self._problem, self._noise = problem, noise
        self._grid_values: Array | None = None

    def __call__(
        self, points: Array, replicates: int, *, runs: int, rng: np.random.Generator
    ) -> tuple[Array, None]:
        shape = (runs, *points.shape[-2:])
        if self._noise == "heavy":
            repeated = np.broadcast_to(0.0, (shape[1], replicates, 1))
            errors = np.array([_heavy(rng, repeated).mean(axis=1) for _ in range(runs)])
        else:
            errors = rng.standard_normal(shape[:-1])
            errors *= noise_scale(points, self._noise) / replicates**0.5
        errors *= self._problem.sigma
        errors += self._values(points)
        return errors, None

    def _values(self, points: Array) -> Array:
        if points.ndim > 2:
            return self._problem.function(points)
        # Only the first stage has the same points in every run.
        if self._grid_values is None:
            self._grid_values = self._problem.function(points)
        return self._grid_values
