"""The maximum over [-1, 1]^d of polynomials above degree 2, for which no formula exists.

A grid scan finds the local maxima, and projected Newton steps refine the highest of them.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from peakzoom.checks import Array
from peakzoom.designs.grids import regular_grid
from peakzoom.models.polynomial import Polynomial, monomials, multi_indices

_SCAN_SIZE, _MAX_CHUNK_VALUES = 20_000, 2_000_000
_STEP_SIZES = np.array([1, 1 / 2, 1 / 8, 1 / 64, 1 / 4096])[:, None]
_MAX_STEPS = 200


def maximize_polynomial(coefficients: Array, degree: int, dimension: int) -> Array:
    """The highest point of the cube for each row of coefficients, shape (batch, d)."""
    # The constant cannot move the maximum, and would swamp the comparisons of heights.
    shapes = coefficients.copy()
    shapes[:, 0] = 0
    shapes /= np.maximum(np.abs(shapes).max(axis=1, keepdims=True), np.finfo(float).tiny)
    rows = max(_MAX_CHUNK_VALUES // len(_build_scan_grid(degree, dimension)[0]), 1)
    chunks = (shapes[first : first + rows] for first in range(0, len(shapes), rows))
    return np.concatenate([_search_chunk(chunk, degree, dimension) for chunk in chunks])


def _search_chunk(shapes: Array, degree: int, dimension: int) -> Array:
    owners, z = _select_starts(shapes, degree, dimension)
    heights = np.empty(len(z))
    active = np.arange(len(z))
    origin, unit = np.zeros(dimension), np.ones(dimension)
    for _ in range(_MAX_STEPS):
        surfaces = Polynomial(shapes[owners[active]], origin, unit, degree)
        z[active], heights[active], gains = _take_step(surfaces, z[active])
        active = active[gains > 1e-15]
        if not len(active):
            break
    ranked = np.lexsort((-heights, owners))
    return z[ranked[np.searchsorted(owners[ranked], np.arange(len(shapes)))]]


@lru_cache(maxsize=8)
def _build_scan_grid(degree: int, dimension: int) -> tuple[Array, Array]:
    """A grid that is finer near the faces, where polynomials turn fastest, and its axis' powers."""
    side = max(min(int(_SCAN_SIZE ** (1 / dimension)), 4 * degree + 1), degree + 1)
    grid = np.sin(np.pi / 2 * regular_grid(np.tile([-1.0, 1.0], (dimension, 1)), side))
    return grid, monomials(grid[:side, -1:], degree)


def _select_starts(shapes: Array, degree: int, dimension: int) -> tuple[NDArray[np.intp], Array]:
    """The grid's highest local maxima and highest points, and the polynomial each belongs to."""
    grid, powers = _build_scan_grid(degree, dimension)
    batch = len(shapes)
    values = np.zeros((batch, *[degree + 1] * dimension))
    values[:, *multi_indices(degree, dimension).T] = shapes
    for _ in range(dimension):
        values = np.tensordot(values, powers, axes=(1, 1))
    is_local_maximum = np.ones(values.shape, dtype=bool)
    for axis in range(1, dimension + 1):
        along, flags = np.moveaxis(values, axis, 0), np.moveaxis(is_local_maximum, axis, 0)
        rising = along[1:] > along[:-1]
        flags[1:] &= rising
        flags[:-1] &= ~rising
    values, is_local_maximum = values.reshape(batch, -1), is_local_maximum.reshape(batch, -1)
    # Two maxima may share one local maximum of the grid, so the highest nodes are starts too.
    chosen = _mark_highest(values, 2 * dimension)
    chosen |= is_local_maximum & _mark_highest(
        np.where(is_local_maximum, values, -np.inf), degree * 2**dimension
    )
    owners, nodes = np.nonzero(chosen)
    return owners, grid[nodes]


def _mark_highest(values: Array, count: int) -> NDArray[np.bool_]:
    mask = np.zeros(values.shape, dtype=bool)
    count = min(count, values.shape[1])
    np.put_along_axis(mask, np.argpartition(-values, count - 1, axis=1)[:, :count], True, axis=1)
    return mask


def _take_step(surfaces: Polynomial, z: Array) -> tuple[Array, Array, Array]:
    """The best of a few trial steps from each point, its height and the gain in height."""
    gradient, hessian = surfaces.derivative(z, 1), surfaces.derivative(z, 2)
    free = (np.abs(z) < 1) | (gradient * z <= 0)
    gradient = gradient * free
    hessian = hessian * free[:, None] * free[..., None] - np.eye(z.shape[1]) * ~free[:, None]
    curvatures, axes = np.linalg.eigh(hessian)
    slopes = (gradient[:, None] @ axes)[:, 0]
    # Taking the curvature's size makes the step ascend, also where the surface is convex.
    lengths = slopes / np.maximum(np.abs(curvatures), np.abs(slopes) / 2 + 1e-14)
    newton = (axes @ lengths[..., None])[..., 0]
    # The gradient helps where the faces cut off Newton's step; the last two leave a saddle.
    directions = np.stack([newton, gradient, axes[..., -1], -axes[..., -1]], axis=1)
    moves = (directions[:, :, None] * _STEP_SIZES).reshape(len(z), -1, z.shape[1])
    trials = np.concatenate([np.clip(z[:, None] + moves, -1, 1), z[:, None]], axis=1)
    values = surfaces(trials)
    # At the top, heights tie to rounding, and the full Newton step is the most accurate.
    best = np.arange(len(z)), np.argmax(values >= values.max(axis=1, keepdims=True) - 1e-15, axis=1)
    return trials[best], values[best], values[best] - values[:, -1]
