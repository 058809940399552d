"""Recognise mixtures: non-negative columns whose sum is constant, or at most 1 or 100."""

from collections.abc import Iterator

import numpy as np

from peakzoom.checks import Array
from peakzoom.space.box import Box, Mask

# Fractions and percentages. Only these totals count as evidence by themselves.
_USUAL_TOTALS = (1.0, 100.0)
# Rounding to whole per cent moves each part by up to this fraction of the total.
_PART_ROUNDING = 0.005
# The largest standard deviation of a sum, relative to that of independent parts. It is ten
# times smaller for an unusual total, which correlated factors could produce.
_MAX_RELATIVE_SPREAD = 0.2
# If independent columns would exceed the total in this many rows, none doing so is not chance.
_MIN_EXPECTED_EXCESS = 12

type Mixture = tuple[Mask, float, float]


def find_mixtures(box: Box, values: Array, sample: Array, covariance: Array) -> list[Mixture]:
    """Return disjoint (parts, lower, upper). `values` and its subsample `sample` are (d, n)."""
    subsets = (np.arange(2**box.dimension)[:, None] >> np.arange(box.dimension) & 1).astype(bool)
    is_eligible = (box.level_counts == 0) & (box.bounds[:, 0] >= 0)
    subsets = subsets[(subsets.sum(axis=1) > 1) & ~(subsets @ ~is_eligible)]
    mixtures = list(_find_equalities(subsets, values, covariance))
    # On/off factors are no parts: varying them one at a time would look like a mixture.
    is_excluded = np.any([box.is_discrete, *(parts for parts, _, _ in mixtures)], axis=0)
    return [*mixtures, *_find_inequalities(subsets[~(subsets @ is_excluded)], box, values, sample)]


def _find_equalities(subsets: Mask, values: Array, covariance: Array) -> Iterator[Mixture]:
    variances = np.vecdot(subsets @ covariance, subsets)
    ratios = np.sqrt(np.maximum(variances, 0) / (subsets @ covariance.diagonal()))
    # A further part must halve the variance of the sum, so unrelated small columns stay out.
    scores = (np.maximum(ratios, 1e-6) ** 2 * 2.0 ** subsets.sum(axis=1)).astype(np.float32)
    is_used = np.zeros(len(values), bool)
    for index in np.argsort(scores, kind="stable"):
        parts = subsets[index]
        if ratios[index] > _MAX_RELATIVE_SPREAD or (parts & is_used).any():
            continue
        sums = parts @ values
        low, high = sums.min() * (1 - 1e-12), sums.max() * (1 + 1e-12)
        rounded = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 18))
        total = next(value for value in (*_USUAL_TOTALS, *rounded) if low <= value <= high)
        max_ratio = _MAX_RELATIVE_SPREAD / (1 if total in _USUAL_TOTALS else 10)
        deviation = max(high - total, total - low)
        if ratios[index] <= max_ratio and deviation <= _PART_ROUNDING * parts.sum() * total:
            is_used |= parts
            yield parts, total, total


def _find_inequalities(subsets: Mask, box: Box, values: Array, sample: Array) -> Iterator[Mixture]:
    sample = np.unique(sample, axis=1)
    shuffled = np.random.default_rng(0).permuted(
        np.tile(sample, 1 + 500 // sample.shape[1]), axis=1
    )
    subsets = subsets[np.argsort(-subsets.sum(axis=1), kind="stable")]
    is_used = np.zeros(len(values), bool)
    for total in _USUAL_TOTALS:
        # A column far below the total would fit into any sum.
        is_unfit = (box.bounds[:, 1] > total) | (box.bounds[:, 1] < total / 20)
        candidates = subsets[~(subsets @ is_unfit)]
        tolerances = _PART_ROUNDING * total * candidates.sum(axis=1)
        is_below = (candidates @ sample[:, :: 1 + sample.shape[1] // 64]).max(axis=1) <= (
            total + tolerances
        )
        for parts, tolerance in zip(candidates[is_below], tolerances[is_below], strict=True):
            sums = parts @ sample
            if (parts & is_used).any() or not 0.9 * total <= sums.max() <= total + tolerance:
                continue
            expected = np.mean(parts @ shuffled > total + tolerance) * len(sums)
            # Runs without the omitted part reach the total exactly, which is evidence too.
            has_full_rows = np.isclose(sums, total, rtol=1e-5).sum() > 1 and expected >= 1
            is_significant = has_full_rows or expected >= _MIN_EXPECTED_EXCESS
            if is_significant and (parts @ values).max() <= total + tolerance:
                is_used |= parts
                yield parts, -np.inf, total
