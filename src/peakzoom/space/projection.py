"""Exact projection of many points onto an intersection of half-spaces."""

import numpy as np

from peakzoom.checks import Array

# A unit normal with a shorter component outside the active normals' span depends on them.
_MIN_PIVOT = 1e-9


def project_to_halfspaces(
    targets: Array, scales: Array, normals: Array, offsets: Array, tolerances: Array
) -> Array:
    """Minimise |(x - target) / scale| subject to `normals @ x <= offsets`, for each row.

    This is the dual active-set method of Goldfarb and Idnani, vectorised over the rows. A scale
    of 0 fixes a coordinate. A row with no solution is returned infeasible.
    """
    count, dimension = targets.shape
    result, x, rows = targets.copy(), targets.copy(), np.arange(count)
    scales = np.broadcast_to(scales, targets.shape)
    # The projector onto the null space of the active normals, above their pseudo-inverse.
    operators = np.tile(np.eye(2 * dimension, dimension), (count, 1, 1))
    multipliers = np.full(targets.shape, np.inf)  # infinite in unused slots
    entering, entering_multiplier = np.zeros(count, np.intp), np.zeros(count)
    is_partial, is_solvable = np.zeros(count, bool), np.ones(count, bool)
    for _ in range(10 * (dimension + 1)):  # the limit only guards against cycling
        excess = x @ normals.T - offsets
        entering = np.where(is_partial, entering, (excess / tolerances).argmax(axis=1))
        excess = excess[np.arange(len(x)), entering]
        keep = np.flatnonzero(is_solvable & (excess > tolerances[entering]))
        result[rows] = x
        if not len(keep):
            break
        if len(keep) < len(x):
            x, rows, scales, operators = x[keep], rows[keep], scales[keep], operators[keep]
            multipliers, entering_multiplier = multipliers[keep], entering_multiplier[keep]
            entering, excess = entering[keep], excess[keep]
        index = np.arange(len(x))
        normal = normals[entering] * scales
        length = np.sqrt(np.vecdot(normal, normal))
        length[length == 0] = 1
        directions = np.einsum("nij,nj->ni", operators, normal / length[:, None])
        primal, dual = directions[:, :dimension], directions[:, dimension:]
        pivot = np.vecdot(primal, primal)
        is_independent = pivot > _MIN_PIVOT**2
        pivot[~is_independent] = 1
        full_step = np.where(is_independent, excess / length / pivot, np.inf)
        ratios = np.where(dual > _MIN_PIVOT, multipliers / np.maximum(dual, _MIN_PIVOT), np.inf)
        leaving = ratios.argmin(axis=1)
        step = np.minimum(full_step, ratios[index, leaving])
        is_solvable, is_partial = np.isfinite(step), step < full_step
        step[~is_solvable] = 0
        x -= (step * is_independent)[:, None] * primal * scales
        multipliers -= step[:, None] * dual
        entering_multiplier += step

        # Adding and dropping a constraint are both rank-one updates.
        slot = np.where(is_partial, leaving, multipliers.argmax(axis=1))
        vector = primal / pivot[:, None]
        if is_partial.any():
            dropped = operators[is_partial, dimension + slot[is_partial]]
            vector[is_partial] = dropped / np.vecdot(dropped, dropped)[:, None]
            directions[is_partial] = np.einsum("nij,nj->ni", operators[is_partial], dropped)
            directions[is_partial, :dimension] = -dropped
        operators -= np.einsum("ni,nj->nij", directions, vector)
        operators[index, dimension + slot] = vector * ~is_partial[:, None]
        multipliers[index, slot] = np.where(is_partial, np.inf, entering_multiplier)
        entering_multiplier *= is_partial
    return result
