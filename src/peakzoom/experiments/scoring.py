"""Whether a result's intervals and region contain the true maximum."""

import numpy as np
from numpy.typing import NDArray

from peakzoom.checks import Array
from peakzoom.inference.uncertainty import Uncertainty
from peakzoom.peak import Peak


def get_uncertainty(peak: Peak) -> Uncertainty:
    if peak.uncertainty is None:
        raise ValueError("peak.uncertainty is None, so there are no intervals to score")
    return peak.uncertainty


def score_coverage(
    peak: Peak, location: Array, height: float, is_identified: NDArray[np.bool_] | None = None
) -> dict[str, float]:
    """Coverage indicators. "location" is the covered fraction of the identified coordinates."""
    uncertainty = get_uncertainty(peak)
    low, high = uncertainty.location_interval.T
    is_covered = (low <= location) & (location <= high)
    return {
        "location": float(
            np.mean(is_covered, where=True if is_identified is None else is_identified)
        ),
        "region": float(uncertainty.region.contains(location)),
        "height": float(uncertainty.height_interval[0] <= height <= uncertainty.height_interval[1]),
    }


def standardize_errors(errors: Array, intervals: Array) -> Array:
    """Absolute errors over the half-widths of `intervals` (..., 2). An error of 0 gives 0.

    >>> standardize_errors(np.array([-1.0, 0, 1]), np.array([[0.0, 4], [1, 1], [1, 1]])).tolist()
    [0.5, 0.0, inf]
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(errors == 0, 0.0, 2 * np.abs(errors) / np.ptp(intervals, axis=-1))
