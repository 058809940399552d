"""A permutation test at many positions, which controls the family-wise error rate."""

import numpy as np
from numpy.typing import NDArray

from peakzoom.checks import Array

BATCH_SIZE = 250


def compute_adjusted_p_values(
    profiles: Array, groups: NDArray[np.intp], permutation_count: int, rng: np.random.Generator
) -> Array:
    """Return each column's p-value against the largest statistic over all columns.

    The statistic is the variance-weighted sum of squares between the group means: for two groups,
    the square of Welch's t.
    """
    centred = profiles - profiles.mean(axis=0)
    # The floor keeps rounding errors from counting as differences between identical outlines.
    floor = 1e-12 * centred.var(axis=0) + (1e-7 * np.abs(profiles).max()) ** 2 + 1e-300
    moments, sizes = np.hstack([centred, centred**2]), np.bincount(groups)[:, None, None]

    def compute_statistics(labels: NDArray[np.intp]) -> Array:
        members = labels == np.arange(len(sizes))[:, None, None]
        means, squares = np.split(members.astype(float) @ moments / sizes, 2, axis=-1)
        weights = (sizes - 1) / np.maximum(squares - means**2, floor)
        grand_mean = (weights * means).sum(axis=0) / weights.sum(axis=0)
        return (weights * (means - grand_mean) ** 2).sum(axis=0)

    thresholds = compute_statistics(groups[None])[0] * (1 - 1e-9) - 1e-9
    exceedances = np.ones(len(thresholds))
    for done in range(0, permutation_count, BATCH_SIZE):
        labels = np.tile(groups, (min(BATCH_SIZE, permutation_count - done), 1))
        maxima = compute_statistics(rng.permuted(labels, axis=1)).max(axis=1)
        exceedances += (maxima[:, None] >= thresholds).sum(axis=0)
    return exceedances / (permutation_count + 1)
