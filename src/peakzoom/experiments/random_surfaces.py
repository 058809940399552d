"""Random response surfaces on the unit cube, one generator for each family.

Most are a decreasing function of a non-negative loss that vanishes at one point only, so their
maximum is exact. Sums of bumps are maximised from the centre of every bump.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from peakzoom.experiments.synthetic_problem import Array, Function, evaluate_on_cube, refine_maximum

MAX_BUMP_DIMENSION = 3


class Surface(NamedTuple):
    function: Function
    location: Array
    inert_indices: NDArray[np.intp] | tuple[()] = ()


def draw_log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _draw_location(rng: Generator, dimension: int) -> Array:
    return rng.uniform(0.12, 0.88, dimension)


def _draw_axes(
    rng: Generator, dimension: int, max_aspect: float = 3.0, rotation_probability: float = 0.6
) -> Array:
    """A matrix whose columns are principal axes, each divided by its width."""
    inverse_widths = max_aspect ** rng.uniform(-0.5, 0.5, dimension)
    if rng.random() >= rotation_probability:
        return np.diag(inverse_widths)
    return np.linalg.qr(rng.standard_normal((dimension, dimension))).Q * inverse_widths


def _apply_profile(rng: Generator, loss: Function, location: Array) -> Surface:
    """Map `loss` to a response: additive, multiplicative, Lorentzian or logarithmic."""
    profiles: list[Function] = [
        np.negative,
        lambda value: np.exp(-value),
        lambda value: 1 / (1 + 2 * value),
        lambda value: -np.log1p(2 * value),
    ]
    profile = profiles[rng.integers(len(profiles))]
    # Relative to the median loss, so that the peak is no needle in any dimension.
    rate = draw_log_uniform(rng, 0.7, 3.5) / np.median(evaluate_on_cube(loss, len(location)))
    return Surface(lambda points: profile(rate * loss(points)), location)


def generate_quadratic(rng: Generator, dimension: int) -> Surface:
    location, axes = _draw_location(rng, dimension), _draw_axes(rng, dimension, 4.0)
    return Surface(lambda points: -np.sum(((points - location) @ axes) ** 2, axis=-1), location)


def generate_skewed(rng: Generator, dimension: int) -> Surface:
    """Exponential on one side and linear on the other, or symmetric in saturating factors."""
    location, axes = _draw_location(rng, dimension), _draw_axes(rng, dimension)
    skews = rng.choice([-1.0, 1.0], dimension) * rng.uniform(1.5, 5.0, dimension)
    half_saturations = rng.uniform(0.15, 0.8, dimension)

    def compute_linex_loss(points: Array) -> Array:
        exponents = skews * ((points - location) @ axes) / np.linalg.norm(axes, axis=0)
        weights = np.sum(axes**2, axis=0) / skews**2
        return (np.expm1(exponents) - exponents) @ weights

    def saturate(points: Array) -> Array:
        doses = np.where(skews > 0, points, 1 - points)
        return doses * (1 + half_saturations) / (doses + half_saturations)

    def compute_saturating_loss(points: Array) -> Array:
        return np.sum(((saturate(points) - saturate(location)) @ axes) ** 2, axis=-1)

    loss = compute_linex_loss if rng.random() < 0.5 else compute_saturating_loss
    return _apply_profile(rng, loss, location)


def _generate_ripples(rng: Generator, dimension: int) -> Surface:
    """A bowl with a cosine along one to three of its axes."""
    location, axes = _draw_location(rng, dimension), _draw_axes(rng, dimension, 2.0)
    count = rng.integers(1, min(dimension, 3) + 1)
    frequencies = 2 * np.pi / rng.uniform(0.3, 0.55, count) / np.linalg.norm(axes, axis=0)[:count]
    amplitudes = rng.uniform(12, 30, count) / frequencies**2

    def compute_loss(points: Array) -> Array:
        offsets = (points - location) @ axes
        ripples = (1 - np.cos(frequencies * offsets[..., :count])) @ amplitudes
        return np.sum(offsets**2, axis=-1) + ripples

    return _apply_profile(rng, compute_loss, location)


def _generate_bumps(rng: Generator, dimension: int) -> Surface:
    """A sum of two to four Gaussian or rational quadratic bumps of different heights."""
    count = int(rng.integers(2, 5 if dimension > 1 else 4))
    candidates = rng.uniform(0.1, 0.9, (32, count, dimension))
    distances = np.linalg.norm(candidates[:, :, None] - candidates[:, None], axis=-1)
    separations = distances[:, *np.triu_indices(count, 1)].min(axis=1)
    centres = candidates[separations.argmax()]
    # Narrow enough, against the separation, for the bumps to remain distinct maxima.
    widths = separations.max() * rng.uniform(0.2, 0.3, count)
    axes = np.stack([_draw_axes(rng, dimension, 1.8) / width for width in widths])
    heights = np.append(1.0, rng.uniform(0.5, 0.85, count - 1))
    is_gaussian = rng.random() < 0.5

    def evaluate(points: Array) -> Array:
        total = np.zeros(points.shape[:-1])
        for centre, matrix, height in zip(centres, axes, heights, strict=True):
            loss = np.sum(((points - centre) @ matrix) ** 2, axis=-1) / 2
            total = total + height * (np.exp(-loss) if is_gaussian else (1 + loss / 2) ** -2)
        return total

    return Surface(evaluate, refine_maximum(evaluate, centres))


def generate_multimodal(rng: Generator, dimension: int) -> Surface:
    if rng.random() < 0.35:
        return _generate_ripples(rng, dimension)
    if dimension <= MAX_BUMP_DIMENSION:
        return _generate_bumps(rng, dimension)
    # Bumps that are narrow in every factor would be needles that no method finds, so the
    # remaining factors contribute one broad bump.
    order = rng.permutation(dimension)
    narrow, broad = np.split(order, [rng.integers(2, MAX_BUMP_DIMENSION + 1)])
    bumps, bowl = _generate_bumps(rng, len(narrow)), generate_quadratic(rng, len(broad))
    rate = rng.uniform(0.3, 1.0) / -np.median(evaluate_on_cube(bowl.function, len(broad)))

    def evaluate(points: Array) -> Array:
        envelope = np.exp(rate * bowl.function(points[..., broad]))
        return envelope * bumps.function(points[..., narrow])

    return Surface(evaluate, np.append(bumps.location, bowl.location)[np.argsort(order)])


def generate_ridge(rng: Generator, dimension: int) -> Surface:
    """A rotated ridge that falls slowly along its first axis; two in three are curved."""
    location, axes = _draw_location(rng, dimension), _draw_axes(rng, dimension, 2.0, 1.0)
    weights = np.append(draw_log_uniform(rng, 0.02, 0.12), np.ones(dimension - 1))
    direction = rng.standard_normal(dimension - 1)
    curvature = rng.uniform(0.8, 2.5) if rng.random() < 2 / 3 else 0.0
    bend = np.append(0.0, curvature * direction / np.linalg.norm(direction))

    def compute_loss(points: Array) -> Array:
        offsets = (points - location) @ axes
        return (offsets - bend * offsets[..., :1] ** 2) ** 2 @ weights

    return _apply_profile(rng, compute_loss, location)


def generate_inert(rng: Generator, dimension: int) -> Surface:
    """A smooth surface in at most four of the factors; at least one factor has no effect."""
    active_count = int(rng.integers(1, min(dimension - 1, 4) + 1))
    active, inert = np.split(rng.permutation(dimension), [active_count])
    generators = [generate_quadratic, generate_skewed, generate_skewed, generate_multimodal]
    surface = generators[rng.integers(len(generators))](rng, active_count)
    location = np.full(dimension, 0.5)
    location[active] = surface.location
    return Surface(lambda points: surface.function(points[..., active]), location, inert)


def generate_boundary(rng: Generator, dimension: int) -> Surface:
    """A maximum on one or more faces, approached linearly or with saturation."""
    location, axes = _draw_location(rng, dimension), _draw_axes(rng, dimension)
    faces = rng.permutation(dimension)[: rng.integers(1, (dimension + 1) // 2 + 1)]
    location[faces] = rng.integers(2, size=len(faces))
    axes[faces] *= rng.uniform(0.2, 0.6, (len(faces), 1))
    slopes, rates = rng.uniform(0.1, 0.6, len(faces)), rng.uniform(0.1, 3.0, len(faces))

    def compute_loss(points: Array) -> Array:
        offsets = points - location
        trends = np.expm1(rates * np.abs(offsets[..., faces])) / np.expm1(rates)
        return np.sum((offsets @ axes) ** 2, axis=-1) + trends @ slopes

    return _apply_profile(rng, compute_loss, location)


def generate_kink(rng: Generator, dimension: int) -> Surface:
    """Unequal slopes either side of the maximum along some axes, as creases or as a cone."""
    location, axes = _draw_location(rng, dimension), _draw_axes(rng, dimension, 2.0, 0.4)
    count = rng.integers(1, dimension + 1)
    asymmetries = 2.0 ** rng.uniform(-1, 1, count)
    norm_order = int(rng.integers(1, 3))

    def compute_loss(points: Array) -> Array:
        kinked, smooth = np.split((points - location) @ axes, [count], axis=-1)
        slopes = np.maximum(kinked * asymmetries, -kinked / asymmetries)
        return np.linalg.norm(slopes, norm_order, axis=-1) + 2 * np.sum(smooth**2, axis=-1)

    return _apply_profile(rng, compute_loss, location)


GENERATORS: dict[str, Callable[[Generator, int], Surface]] = {
    "quadratic": generate_quadratic,
    "skewed": generate_skewed,
    "multimodal": generate_multimodal,
    "ridge": generate_ridge,
    "inert": generate_inert,
    "boundary": generate_boundary,
    "kink": generate_kink,
}
MIN_DIMENSIONS = {"ridge": 2, "inert": 2}
