"""Replace redundant points of a design until it identifies as many coefficients as it can."""

import numpy as np

from peakzoom.checks import Array
from peakzoom.space.search_space import SearchSpace

# Features are of order 1, so a smaller singular value leaves a coefficient unidentified.
_MIN_SINGULAR_VALUE = 1e-5


def repair_rank(
    space: SearchSpace, points: Array, existing: Array, rng: np.random.Generator
) -> Array:
    """Return `points`, changed in place. The models have a main effect for each level."""
    candidates = None
    # A point that is redundant for the quadratic is redundant for the linear model too, so the
    # second pass keeps the rank of the first.
    for degree in (1, 2):
        features = _build_features(space, np.vstack([points, existing]), degree)
        if _has_full_rank(features):
            continue
        if candidates is None:
            candidates = space.sample(500, rng)
        candidate_features = _build_features(space, candidates, degree)
        for _ in range(len(points)):
            left, singular_values, right = np.linalg.svd(features, full_matrices=False)
            rank = np.count_nonzero(singular_values > _MIN_SINGULAR_VALUE)
            residuals = candidate_features - candidate_features @ right[:rank].T @ right[:rank]
            # Rounding makes the index, not the BLAS kernel, break ties.
            distances = np.linalg.norm(residuals, axis=1).round(6)
            leverages = np.sum(left[: len(points), :rank] ** 2, axis=1).round(6)
            if distances.max() < 100 * _MIN_SINGULAR_VALUE or leverages.min() == 1:
                break
            row, best = leverages.argmin(), distances.argmax()
            points[row], features[row] = candidates[best], candidate_features[best]
    return points


def _build_features(space: SearchSpace, points: Array, degree: int) -> Array:
    is_numeric = space.level_counts == 0
    numeric = 2 * points[:, is_numeric] - 1
    blocks = [np.ones((len(points), 1)), numeric]
    for axis in np.flatnonzero(~is_numeric):
        blocks.append(points[:, [axis]] == np.arange(1, space.level_counts[axis]))
    if degree == 2:
        for index, has_square in enumerate(space.value_counts[is_numeric] > 2):
            blocks.append(numeric[:, [index]] * numeric[:, : index + has_square])
    return np.hstack(blocks)


def _has_full_rank(features: Array) -> bool:
    gram = features.T @ features if len(features) > features.shape[1] else features @ features.T
    try:
        np.linalg.cholesky(gram - _MIN_SINGULAR_VALUE**2 * np.eye(len(gram)))
    except np.linalg.LinAlgError:
        return False
    return True
