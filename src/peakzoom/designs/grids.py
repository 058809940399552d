"""Regular grids and the second-stage cube design."""

import numpy as np

from peakzoom.checks import Array


def regular_grid(bounds: Array, per_side: int) -> Array:
    """`per_side`^d evenly spaced points that include the bounds; the last axis runs fastest."""
    axes = [np.linspace(low, high, per_side) for low, high in bounds]
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(bounds))


def count_cube_levels(degree: int) -> int:
    """Step 3's l: the smallest integer with 2l >= degree, and at least 1."""
    return max((degree + 1) // 2, 1)


def build_cube_design(degree: int, dimension: int) -> Array:
    """Step 3's (2l+1)^d distinct points, scaled to [-1, 1]^d."""
    return regular_grid(np.tile([-1.0, 1.0], (dimension, 1)), 2 * count_cube_levels(degree) + 1)


def shift_inside(centre: Array, half_width: Array, bounds: Array) -> Array:
    """The nearest centre at which the cube lies within the bounds."""
    return np.clip(centre, bounds[:, 0] + half_width, bounds[:, 1] - half_width)
