"""The model-free screen: error codes, penalties, large block offsets and wild replicates."""

from dataclasses import dataclass, replace

import numpy as np

from peakzoom.checks import Array
from peakzoom.data.aggregation import group_replicates
from peakzoom.data.observations import Mask, Observations

# A value is a gross error if its gap to the rest is this many times their whole range.
_MIN_GAP = 3.0
# In a small sample, one run on a narrow peak also leaves a gap, so the ratio is at least this / n.
_SMALL_SAMPLE_GAP = 1000.0
# The largest fraction of distinct gross errors on each side.
_MAX_OUTLIER_FRACTION = 0.1
# A replicate is winsorized at this many standard deviations, or more in a large group.
_WINSOR_LIMIT = 3.0


@dataclass(frozen=True, eq=False)
class ScreenedObservations:
    """The usable rows, as `(value - origin) / scale` less a rough offset for each shifted block.

    `rows` holds their indices in the input, to which the two masks refer.
    """

    observations: Observations
    rows: np.ndarray
    origin: float
    scale: float
    is_outlier: Mask
    is_failed: Mask
    is_discrete: bool
    value_limits: tuple[float, float]
    resolution: float


def screen_observations(observations: Observations) -> ScreenedObservations:
    """Set aside what no model should see, and standardize the rest."""
    is_failed = ~np.isfinite(observations.values)
    # A canonical order makes every sum independent of the order of the input.
    rows = np.argsort(observations.values)
    rows = rows[~is_failed[rows]]
    data = observations.select(rows)
    distinct = np.unique(data.values)
    is_discrete = len(distinct) ** 2 <= len(rows) and not np.any(distinct % 1)
    # Repeated values show that the response is rounded. Counts and yes-or-no responses are exact.
    is_rounded = 2 < len(distinct) < len(rows) and bool(
        np.any(distinct % 1) or np.ptp(distinct) > 10
    )
    resolution = float(np.diff(distinct).min()) if is_rounded else 0.0
    # A response of 0 or 1 has a mean between them. It is negated when it is minimized.
    low, high = float(data.values.min()), float(data.values.max())
    is_binary = not np.any(data.values % 1) and (low, high) in ((0, 1), (-1, 0))
    limits = (low, high) if is_binary else (-np.inf, np.inf)
    data, offsets = _subtract_large_offsets(data, is_discrete)
    group, count = group_replicates(data.points, np.zeros_like(data.block))
    is_low, is_high = (_find_gross_errors(sign * data.values) for sign in (-1, 1))
    # A high value that most of its replicates confirm is a narrow peak.
    confirmations = np.bincount(group, is_high)
    if np.any((confirmations > 1) & (2 * confirmations > count)):
        is_high &= (2 * confirmations <= count)[group] & (data.values > 0) & (count[group] > 1)
    is_outlier = np.zeros_like(is_failed)
    is_outlier[rows] = is_low | is_high
    # Low codes, such as a penalty, mark settings that do not work.
    is_failed[rows] = is_low
    if not (is_kept := ~(is_low | is_high)).all():
        data, rows, group = data.select(is_kept), rows[is_kept], group[is_kept]
    centre = float(np.median(data.values))
    magnitude = float(np.abs(data.values - centre).max()) or abs(centre) or 1.0
    values = (data.values - centre) / magnitude  # squares of raw values may overflow
    if not is_discrete:
        values = _winsorize_replicates(values, group)
    spread = float(values.std()) or 1.0
    origin = centre + float(data.reference_weights @ offsets)
    data = replace(data, values=values / spread)
    scale = magnitude * spread
    return ScreenedObservations(
        data, rows, origin, scale, is_outlier, is_failed, is_discrete, limits, resolution / scale
    )


def _subtract_large_offsets(data: Observations, is_discrete: bool) -> tuple[Observations, Array]:
    """Align the medians of shifted blocks. All count as shifted if their ranges are far apart."""
    quantiles = np.zeros((len(data.is_shifted), 3))
    counts = np.bincount(data.block, minlength=len(quantiles))
    groups = np.split(data.values[np.argsort(data.block, kind="stable")], np.cumsum(counts)[:-1])
    for index in np.flatnonzero(counts):
        values = np.sort(groups[index])
        trim = int(_MAX_OUTLIER_FRACTION * len(values))
        quantiles[index] = values[trim], values[len(values) // 2], values[-1 - trim]
    low, median, high = quantiles.T
    is_shifted = data.is_shifted
    # Fewer than three runs have no median that one gross error could not move.
    is_tested = ~is_shifted & (counts >= 3) & (not is_discrete)
    if is_tested.any() and np.ptp(median[is_tested]) > _MIN_GAP * np.max(high - low) > 0:
        is_shifted = np.ones_like(is_shifted)
    is_base = ~is_shifted[data.block]
    offsets = np.where(is_shifted, median, np.median(data.values[is_base]) if is_base.any() else 0)
    return replace(data, values=data.values - offsets[data.block], is_shifted=is_shifted), offsets


def _find_gross_errors(values: Array) -> Mask:
    """Mark the values above the lowest gap that dwarfs the range below it."""
    distinct = np.unique(values)
    start = int(_MAX_OUTLIER_FRACTION * len(distinct))
    ranges = distinct[:-1] - distinct[start]
    is_gap = np.diff(distinct) / max(_MIN_GAP, _SMALL_SAMPLE_GAP / len(values)) > ranges
    is_gap[: max(len(distinct) - 2 - start, 3)] = False
    return values > distinct[is_gap.argmax()] if is_gap.any() else np.zeros(len(values), bool)


def _winsorize_replicates(values: Array, group: np.ndarray) -> Array:
    """Clip replicates about their mean. The limit grows with their count, so the bias vanishes."""
    count = np.maximum(np.bincount(group), 1)
    if count.max() < _WINSOR_LIMIT**2:
        return values
    limit = np.maximum(_WINSOR_LIMIT, np.sqrt(count) / 2)
    clipped = values
    for _ in range(3):
        mean = np.bincount(group, clipped) / count
        variance = np.bincount(group, (clipped - mean[group]) ** 2) / np.maximum(count - 1, 1)
        reach = limit * np.sqrt(variance)
        clipped = np.clip(values, (mean - reach)[group], (mean + reach)[group])
    return clipped
