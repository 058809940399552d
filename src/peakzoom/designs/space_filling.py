"""Space-filling designs.

Matrix products that decide between candidates are taken over whole numbers. They are then exact,
so ties do not depend on the BLAS kernel.
"""

import numpy as np

from peakzoom.checks import Array
from peakzoom.designs.rank import repair_rank
from peakzoom.space.search_space import SearchSpace

# Exchanges cost count^3. Beyond this count the lattice is well spread without them.
_MAX_EXCHANGE_COUNT = 100
# More existing points than this change the gaps too little to be worth their distances.
_MAX_EXISTING_COUNT = 4000
# Fine enough to order candidates, and coarse enough for exact sums of products.
_QUANTIZATION = 2.0**20


def generate_space_filling(
    space: SearchSpace, count: int, rng: np.random.Generator, existing: Array | None = None
) -> Array:
    """Return `count` well-spread feasible points (count, d) that fill the gaps of `existing`.

    Together with `existing`, they give a linear and a quadratic model the highest rank possible.
    """
    existing = np.empty((0, space.dimension)) if existing is None else existing
    if count == 0:
        return existing[:0].copy()
    if len(existing) > _MAX_EXISTING_COUNT:
        existing = rng.choice(existing, _MAX_EXISTING_COUNT, replace=False)
    axes = np.arange(space.dimension) if len(existing) else space.constrained_axes
    points = space.map_quantiles(_generate_lattice(count, space.dimension, rng))
    is_choice = space.level_counts > 0
    if len(axes):
        candidates = space.sample(2 * count + 500, rng)[:, axes]
        points[:, axes] = _select_maximin(candidates, existing[:, axes], count, is_choice[axes])
    free_axes = np.delete(np.arange(space.dimension), axes)
    if len(free_axes) and space.dimension > 1 and count <= _MAX_EXCHANGE_COUNT:
        _exchange_coordinates(points, free_axes, is_choice)
    return repair_rank(space, points, existing, rng)


def _generate_lattice(count: int, dimension: int, rng: np.random.Generator) -> Array:
    """Return a shifted rank-1 lattice, a Latin hypercube, built component by component."""
    indices = np.arange(count)
    generators = rng.permutation(indices[np.gcd(indices, count) == 1])[:48]
    columns = generators[:, None] * indices % count
    # The kernel of the periodic discrepancy, weighted to favour low-order projections.
    fractions = indices / count
    kernels = (1 + 6 * (fractions * (fractions - 1) + 1 / 6))[columns]
    products, chosen = np.ones(count), []
    whole_kernels = np.rint(kernels * _QUANTIZATION)
    for _ in range(dimension):
        best = (whole_kernels @ np.rint(products / products[0] * _QUANTIZATION)).argmin()
        products *= kernels[best]
        chosen.append(best)
    return ((columns[chosen].T + rng.integers(count, size=dimension)) % count + 0.5) / count


def _exchange_coordinates(points: Array, axes: np.ndarray, is_choice: np.ndarray) -> None:
    """Swap values within columns, in place, to reduce a repulsive energy between the points."""
    count, dimension = points.shape
    gaps = np.abs(points.T[:, :, None] - points.T[:, None])
    gaps[is_choice] = gaps[is_choice] > 0
    # The width follows the spacing of the points. The floor makes pairs of factors count too.
    kernels = 0.1 + np.exp(-2 * count ** (2 / dimension) * gaps**2)
    products = kernels.prod(axis=0) * (1 - np.eye(count))
    failure_count = 0
    for axis in np.resize(axes, 40 + 4 * len(axes)):
        others = products / kernels[axis]
        weights = np.rint(others * (_QUANTIZATION / max(others.max(), 1e-300)))
        kernel = np.rint(kernels[axis] * _QUANTIZATION)
        # changes[i, j] is the change in energy if rows i and j swap their values.
        changes = weights @ kernel
        changes += weights * (kernel - kernel[0, 0]) - changes.diagonal()[:, None]
        changes = changes + changes.T
        first, second = divmod(int(changes.argmin()), count)
        failure_count = 0 if changes[first, second] < 0 else failure_count + 1
        if failure_count == len(axes):
            break
        for array in (points[:, axis], kernels[axis], kernels[axis].T):
            array[[first, second]] = array[[second, first]]
        products = others * kernels[axis]


def _select_maximin(candidates: Array, existing: Array, count: int, is_choice: np.ndarray) -> Array:
    """Repeatedly take the candidate that is furthest from all points so far."""
    points = np.vstack([candidates, existing])
    numeric = np.rint(points[:, ~is_choice] * _QUANTIZATION)
    norms, levels = np.vecdot(numeric, numeric), points[:, is_choice]
    size = len(candidates)
    columns, level_columns = -2 * numeric[:size].T.copy(), levels[:size].T.copy()
    # Another level is further than any numeric distance, which balances the levels.
    level_distance = len(is_choice) * _QUANTIZATION**2

    def compute_distances(row: int) -> Array:
        distances = numeric[row] @ columns + norms[:size] + norms[row]
        for column, level in zip(level_columns, levels[row], strict=True):
            distances += level_distance * (column != level)
        return distances

    nearest, chosen = np.full(size, np.inf), []
    for row in range(size, len(points)):
        np.minimum(nearest, compute_distances(row), out=nearest)
    for _ in range(count):
        row = int(nearest.argmax())
        if nearest[row] == 0:  # a finite space is exhausted, so start a replicate of it
            nearest[:] = np.inf
        np.minimum(nearest, compute_distances(row), out=nearest)
        chosen.append(row)
    return candidates[chosen]
