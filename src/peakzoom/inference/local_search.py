"""Maximize many functions at once within a space, by quadratic models on a stencil."""

from collections.abc import Callable
from functools import cache

import numpy as np

from peakzoom.checks import Array
from peakzoom.space.search_space import SearchSpace

# A quadratic is trusted for this many stencil radii.
_TRUST_RADII = 4.0
_PENALTY = 1e7
_MAX_ITERATIONS = 12
_TOLERANCE = 2e-4


@cache
def _build_unit_stencil(size: int) -> Array:
    axes, (rows, columns) = np.eye(size), np.triu_indices(size, 1)
    return np.vstack([np.zeros(size), axes, -axes, axes[rows] + axes[columns]])


def build_stencil(space: SearchSpace, centres: Array, radii: Array) -> Array:
    """Return (..., n, d) points that determine a quadratic in the numeric factors, centre first."""
    is_numeric = space.level_counts == 0
    unit = _build_unit_stencil(int(is_numeric.sum()))
    points = np.repeat(centres[..., None, :], len(unit), axis=-2)
    points[..., is_numeric] += unit * radii[..., None, :]
    return points


def differentiate_stencil(values: Array, size: int) -> tuple[Array, Array]:
    """Return the gradients and Hessians, in stencil radii, from values (..., n) on a stencil."""
    changes = values[..., 1:] - values[..., :1]
    plus, minus, pairs = np.split(changes, [size, 2 * size], axis=-1)
    hessians = (plus + minus)[..., None] * np.eye(size)
    rows, columns = np.triu_indices(size, 1)
    hessians[..., rows, columns] = pairs - plus[..., rows] - plus[..., columns]
    hessians[..., columns, rows] = hessians[..., rows, columns]
    return (plus - minus) / 2, hessians


def propose_maxima(
    space: SearchSpace,
    centres: Array,
    radii: Array,
    values: Array,
    margins: Array | None = None,
    *,
    is_step_fixed: bool = False,
) -> Array:
    """Return the unprojected maxima (k, d) of the quadratics through `values` (k, n) on stencils.

    `margins` (k, limits, n) are further functions on the stencils, which must stay positive.
    """
    is_numeric, count = space.level_counts == 0, len(values)
    points = np.array(np.broadcast_to(centres, (count, space.dimension)))
    if not (size := int(is_numeric.sum())):
        return points
    radii = np.broadcast_to(radii, (count, size))
    gradients, hessians = differentiate_stencil(values, size)
    magnitude = np.abs(values - values[:, :1]).max(axis=1, keepdims=True) + 1e-100
    eigenvalues, vectors = np.linalg.eigh(hessians / magnitude[..., None])
    curvatures = vectors * np.maximum(-eigenvalues, 1e-4)[:, None] @ vectors.mT
    reach = _TRUST_RADII * ~(space.is_discrete[is_numeric] & is_step_fixed)
    low = np.maximum(-points[:, is_numeric] / radii, -reach)
    high = np.minimum((1 - points[:, is_numeric]) / radii, reach)
    normals, slack = _linearize_faces(space, points, radii, margins)
    steps, is_low, is_high = np.zeros((count, size)), low >= 0, high <= 0
    is_active = slack <= 1e-9
    for _ in range(size + 3):
        # Each violated face becomes a stiff spring, which stays stretched only while it is needed.
        weighted = normals.mT * (_PENALTY * is_active)[:, None]
        system = curvatures + weighted @ normals
        np.einsum("kii->ki", system)[:] += _PENALTY * (1.0 * is_low + is_high)
        pull = gradients / magnitude + _PENALTY * (is_low * low + is_high * high)
        pull += np.matvec(weighted, slack)
        previous, steps = steps, np.linalg.solve(system, pull[..., None])[..., 0]
        is_low, is_high, is_active = steps < low, steps > high, np.matvec(normals, steps) > slack
        if np.array_equal(previous, steps):
            break
    points[:, is_numeric] += radii * np.clip(steps, -reach, reach)
    return points


def _linearize_faces(
    space: SearchSpace, centres: Array, radii: Array, margins: Array | None
) -> tuple[Array, Array]:
    """Return unit normals (k, faces, numeric) and slacks, in stencil radii."""
    size, constraints = radii.shape[1], space.constraints
    parts = [] if margins is None else [margins]
    if len(constraints.matrix):
        sums = constraints.matrix @ space.inverse_transform(build_stencil(space, centres, radii)).mT
        both = np.hstack([sums - constraints.lower[:, None], constraints.upper[:, None] - sums])
        parts.append(both[:, np.isfinite(both[0, :, 0])])
    if not parts:
        return np.empty((len(centres), 0, size)), np.empty((len(centres), 0))
    values = np.hstack(parts)
    normals = -differentiate_stencil(values, size)[0]
    lengths = np.linalg.norm(normals, axis=-1) + 1e-100
    return normals / lengths[..., None], np.clip(values[..., 0] / lengths, -_TRUST_RADII, 1e3)


def list_discrete_neighbours(space: SearchSpace, points: Array) -> Array:
    """Return (k, n, d): each point with one category changed, or one factor moved by a step."""
    settings, parts = space.inverse_transform(points), [points[:, None]]
    for axis in np.flatnonzero(space.is_discrete):
        values = settings[:, axis, None] + space.steps[axis] * np.array([-1, 1])
        if space.level_counts[axis]:
            values = np.arange(space.level_counts[axis])
        moved = np.repeat(settings[:, None], values.shape[-1], axis=1)
        moved[..., axis] = np.clip(values, *space.bounds[axis])
        parts.append(space.transform(moved))
    return np.hstack(parts)


def find_local_maxima(
    function: Callable[[Array], Array], space: SearchSpace, starts: Array, radius: float = 0.05
) -> tuple[Array, Array]:
    """Climb from each of the feasible `starts` (k, d). Returns the points and their values."""
    points, values = starts.copy(), np.empty(len(starts))
    size = int(np.sum(space.level_counts == 0))
    radii, active = np.full((len(starts), 1), radius), np.arange(len(starts))

    def evaluate(batch: Array) -> Array:
        return function(batch.reshape(-1, space.dimension)).reshape(batch.shape[:2])

    for _ in range(_MAX_ITERATIONS):
        centres, scale = points[active], radii[active] * np.ones(size)
        stencil = build_stencil(space, centres, scale)
        on_stencil = evaluate(stencil)
        moves = propose_maxima(space, centres, scale, on_stencil) - centres
        parts = [list_discrete_neighbours(space, centres)]
        parts.append(centres[:, None] + moves[:, None] * np.array([[1], [0.4], [0.1]]))
        parts.append(stencil[np.arange(len(active)), on_stencil.argmax(axis=1), None])
        if space.is_discrete.any():
            parts.append(
                propose_maxima(space, centres, scale, on_stencil, is_step_fixed=True)[:, None]
            )
        trials = np.hstack(parts)
        trials = space.project(trials.reshape(-1, space.dimension)).reshape(trials.shape)
        on_trials = evaluate(trials)
        is_best = on_trials >= on_trials.max(axis=1, keepdims=True) - 1e-10
        points[active] = trials[np.arange(len(active)), is_best.argmax(axis=1)]
        values[active] = on_trials.max(axis=1)
        distances = np.abs(points[active] - centres).max(axis=1, keepdims=True)
        radii[active] = np.clip(distances / 2, radii[active] / 8, 2 * radius)
        # A start that is no longer moving enough to overtake the leader is good enough.
        is_trailing = values[active] - on_trials[:, 0] < (values.max() - values[active]) / 20
        active = active[(radii[active, 0] > _TOLERANCE) & ~is_trailing]
        if not len(active):
            break
    return points, values
