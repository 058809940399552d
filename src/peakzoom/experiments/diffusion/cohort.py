"""Simulated subjects for the group test."""

import numpy as np

from peakzoom.checks import Array
from peakzoom.experiments.diffusion.shapes import to_pairs

POINT_COUNT, NOISE = 200, 0.2
BUMP_ANGLE, BUMP_HEIGHT, BUMP_WIDTH = 2.0, 0.05, 0.15  # Radians, radii and radians.


def draw_subject(rng: np.random.Generator, bump: bool, random_pose: bool = True) -> Array:
    """Return noisy points of one shape with individual harmonics, and optionally a bump."""
    angles = 2 * np.pi * (np.arange(POINT_COUNT) / POINT_COUNT + random_pose * rng.random())
    waves = np.arange(2, 6)[:, None]
    radii = 1 + 0.2 * np.cos(2 * angles) + 0.08 * np.cos(3 * angles + 1)
    radii += (rng.normal(0, 0.04 / waves) * np.cos(waves * angles + 7 * rng.random((4, 1)))).sum(0)
    radii += bump * BUMP_HEIGHT * np.exp((np.cos(angles - BUMP_ANGLE) - 1) / BUMP_WIDTH**2)
    path = rng.normal(35, 2) * radii * np.exp(1j * (angles + random_pose * 7 * rng.random()))
    points = to_pairs(np.asarray(path, complex)) + rng.normal(0, NOISE, (POINT_COUNT, 2))
    return points[:: rng.choice([1, -1]) if random_pose else 1]
