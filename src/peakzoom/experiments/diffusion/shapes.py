"""Closed curves of known curvature, and the Gaussian comparator that is tuned on them."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree

from peakzoom.checks import Array

Complex = NDArray[np.complex128]
SAMPLES = 4096
ANGLES = np.linspace(0, 2 * np.pi, SAMPLES, endpoint=False)


class Shape:
    """A smooth anticlockwise curve, given by complex points at the parameters `ANGLES`."""

    def __init__(self, path: Complex) -> None:
        self.path = path
        self._spectrum = fft.fft(path)
        self._waves = fft.fftfreq(SAMPLES, 1 / SAMPLES)
        self.velocity = fft.ifft(1j * self._waves * self._spectrum)
        acceleration = fft.ifft(-(self._waves**2) * self._spectrum)
        self.curvature = (acceleration / self.velocity).imag / np.abs(self.velocity)
        self.length = 2 * np.pi * np.abs(self.velocity).mean()

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(to_pairs(self.path))

    def placed(self, rng: np.random.Generator) -> Shape:
        """Return the shape turned at random and moved by a fraction of a pixel."""
        turn, dx, dy = rng.random(3)
        return Shape(self.path * np.exp(2j * np.pi * turn) + complex(dx, dy))

    def at(self, fractions: Array) -> Array:
        """Return exact points at the given fractions of the length."""
        travelled = np.append(0, np.cumsum(np.abs(self.velocity)))
        angles = np.interp(fractions, travelled / travelled[-1], np.append(ANGLES, 2 * np.pi))
        used = np.abs(self._spectrum) > 1e-13 * np.abs(self._spectrum).max()
        waves = np.exp(1j * np.outer(angles, self._waves[used]))
        return to_pairs(waves @ self._spectrum[used] / SAMPLES)

    def nearest(self, points: Array) -> NDArray[np.intp]:
        return self._tree.query(points)[1]

    def depth(self, points: Array) -> Array:
        """Return the distance of points inside the curve, negative outside."""
        near = self.nearest(points)
        tangents = self.velocity[near] / np.abs(self.velocity[near])
        return ((points @ [1, 1j] - self.path[near]) / tangents).imag

    def error(self, points: Array, values: Array) -> Array:
        """Return the RMS error of curvatures at `points`, over the mean absolute curvature."""
        truth = self.curvature[self.nearest(points)]
        typical = np.average(np.abs(self.curvature), weights=np.abs(self.velocity))
        return np.sqrt(np.mean((values - truth) ** 2, axis=-1)) / typical

    def measure_coverage(self, points: Array, intervals: Array) -> float:
        """Return the fraction of `points` whose interval contains the true curvature."""
        truth = self.curvature[self.nearest(points)]
        return float(np.mean((intervals[:, 0] <= truth) & (truth <= intervals[:, 1])))


def to_pairs(path: Complex) -> Array:
    return np.column_stack([path.real, path.imag])


def measure_perimeter(points: Array) -> float:
    """Return the length of the closed polygon through the points."""
    return float(np.hypot(*(points - np.roll(points, 1, axis=0)).T).sum())


def polar(radius: Callable[[Array], ArrayLike]) -> Shape:
    return Shape(np.multiply(radius(ANGLES), np.exp(1j * ANGLES)))


def circle(radius: float) -> Shape:
    return polar(lambda _: radius)


def ellipse(major: float, minor: float) -> Shape:
    return Shape(major * np.cos(ANGLES) + 1j * minor * np.sin(ANGLES))


def flower(radius: float, petals: int, depth: float) -> Shape:
    return polar(lambda angle: radius * (1 + depth * np.cos(petals * angle)))


def rounded_square(half_side: float, power: int = 4) -> Shape:
    return polar(lambda a: half_side * (np.cos(a) ** power + np.sin(a) ** power) ** (-1 / power))


def arch(radius: float) -> Shape:
    """Return a bent band with a thin middle and two swollen ends, like a corpus callosum."""
    across = 0.13 * np.sin(ANGLES) * (1 + 2.5 * np.cos(ANGLES) ** 2 + 0.4 * np.cos(ANGLES))
    return Shape(radius * (1 + across) * np.exp(-1.2j * np.cos(ANGLES)))


def blob(radius: float, rng: np.random.Generator) -> Shape:
    """Return a random shape with six harmonics."""
    waves = np.arange(2, 8)[:, None]
    sizes, phases = rng.normal(0, 0.3 / waves**1.3), rng.uniform(0, 2 * np.pi, waves.shape)
    return polar(lambda angle: radius * np.exp((sizes * np.cos(waves * angle + phases)).sum(0)))


def peanut(radius: float, waist: float) -> Shape:
    """Return a Cassini oval, whose waist deepens as `waist` approaches 1."""
    foci = waist**2 * np.exp(2j * ANGLES)
    return polar(lambda _: radius * np.sqrt(foci.real + np.sqrt(1 - foci.imag**2)))


def egg(radius: float, taper: float) -> Shape:
    along = np.cos(ANGLES)
    return Shape(radius * (1.4 * along + 1j * np.sin(ANGLES) * (1 + taper * along)))


FAMILIES: tuple[Callable[[float, np.random.Generator], Shape], ...] = (
    lambda size, rng: ellipse(size, size / rng.uniform(1.1, 3.5)),
    lambda size, rng: flower(size, int(rng.integers(3, 9)), rng.uniform(0.03, 0.2)),
    lambda size, rng: rounded_square(size, int(rng.choice([4, 8]))),
    lambda size, rng: peanut(size, rng.uniform(0.7, 0.95)),
    lambda size, rng: egg(size, rng.uniform(0.1, 0.4)),
    lambda size, rng: arch(size),
    blob,
)
SIZES, MIN_RADIUS = (15, 100), 3


def draw_shape(family: int, rng: np.random.Generator) -> Shape:
    """Return a shape of random size and pose, enlarged if a bend is too tight for its pixels."""
    shape = FAMILIES[family % len(FAMILIES)](np.exp(rng.uniform(*np.log(SIZES))), rng)
    return Shape(shape.path * max(1, MIN_RADIUS * np.abs(shape.curvature).max())).placed(rng)


def estimate_gaussian_curvature(points: Array, sigma: float) -> Array:
    """Return the comparator's estimate: the curvature of coordinates smoothed by `sigma` points."""
    path = gaussian_filter1d(points, sigma, axis=0, mode="wrap", truncate=6) @ [1, 1j]
    after, before = np.roll(path, -1), np.roll(path, 1)
    velocity = (after - before) / 2
    return ((after - 2 * path + before) / velocity).imag / np.abs(velocity)


def compute_oracle_error(shape: Shape, points: Array) -> float:
    """Return the comparator's error with the oracle-tuned σ for these points."""
    fits = [
        estimate_gaussian_curvature(points, sigma)
        for sigma in np.geomspace(0.3, len(points) / 8, 40)
    ]
    return float(shape.error(points, np.array(fits)).min())
