"""The autocorrelation of the noise in a smooth signal, from a second-order variogram.

The variogram is the mean squared distance of a sample from the line through the samples `lag`
before and after it. Correlated noise makes it rise ever more slowly to a sill, the noise variance,
whereas a smooth signal makes it rise as lag⁴.
"""

from typing import NamedTuple

import numpy as np

from peakzoom.checks import Array
from peakzoom.smoothing.heat.problem import HeatProblem

MAX_LAG, MAX_SAMPLES = 96, 8192
MAX_SILL_GROWTH = 1.6  # Per doubling of the lag. A random walk has 2.
MAX_ROUGH_GROWTH = 3  # From lag 1 to 2. Autoregressions and moving averages stay below it.
MAX_OUTLIER_RATIO = 30  # Of the median square; it limits the influence of jumps and spikes.


class CorrelatedNoise(NamedTuple):
    """Each signal's noise variance, and the correlation at lags 1, 2, ... along each axis."""

    variances: Array
    correlations: list[Array]

    def compute_effective_variance(self, width: float) -> Array:
        """Return the white-noise variance with the same covariance of data and fit at `width`."""
        factors = (
            1 + 2 * values @ np.exp(-((np.arange(1, len(values) + 1) / width) ** 2) / 2)
            for values in self.correlations
        )
        return self.variances * np.prod(list(factors))


def estimate_correlated_noise(problem: HeatProblem) -> CorrelatedNoise | None:
    """Return the noise of signals of shape (batch, *grid), or None if it appears independent."""
    variances, correlations = [], []
    for axis, mesh in zip(problem.axes, problem.meshes, strict=True):
        lines = problem.values.swapaxes(axis, -1).reshape(len(problem.values), -1, mesh.size)
        variograms, count = _compute_variograms(lines, mesh.compute_positions())
        pooled = np.exp(np.log(variograms / variograms[:, :1]).mean(axis=0))
        total = np.median(np.nanvar(lines, axis=(1, 2)) / variograms[:, 0])
        lag = _find_sill(pooled, count, total)
        if lag > 1:
            sill = pooled[lag - 1]
            # variogram(L) / sill = 1 - 4 c(L) / 3 + c(2L) / 3, solved from the longest lag down.
            values = np.zeros(2 * lag + 1)
            for k in range(lag, 0, -1):
                values[k] = 0.75 * max(1 - pooled[k - 1] / sill, 0) + values[2 * k] / 4
            variances.append(sill * variograms[:, 0])
            correlations.append(values[1:])
    return CorrelatedNoise(np.max(variances, axis=0), correlations) if variances else None


def _compute_variograms(lines: Array, positions: Array) -> tuple[Array, int]:
    """Return each signal's variogram at lags 1, 2, ..., and the number of terms at lag 1."""
    batch, line_count, size = lines.shape
    variograms, count = [np.ones(batch)], 0
    for lag in range(1, min(MAX_LAG, size // 4) + 1):
        total = line_count * (size - 2 * lag)
        # Multiples of the golden ratio do not alias with a periodic signal.
        sample = np.arange(min(total, max(MAX_SAMPLES // batch, 64)))
        sample = sample if len(sample) == total else (sample * 0.618034 % 1 * total).astype(int)
        line, centre = np.divmod(sample, size - 2 * lag)
        indices = centre + lag * np.arange(3)[:, None]
        left, middle, right = lines[:, line, indices].swapaxes(0, 1)
        start, position, end = positions[indices]
        t = (position - start) / (end - start)
        squares = (middle - left - t * (right - left)) ** 2 / (1 + t**2 + (1 - t) ** 2)
        counts = np.isfinite(squares).sum(axis=1)
        if counts.min() < 8:
            break
        medians = np.sort(squares, axis=1)[np.arange(batch), counts // 2, None]
        squares = np.minimum(squares, MAX_OUTLIER_RATIO * medians)
        variograms.append(np.nansum(squares, axis=1) / counts + 1e-26)
        count = count or counts.sum()
    return np.transpose(variograms[1:] or variograms), count


def _find_sill(variogram: Array, count: int, total: float) -> int:
    """Return the lag at which the variogram levels off, which is 1 for independent noise.

    `total` is the variance of signal and noise together.
    """
    if len(variogram) < 8:
        return 1
    half = len(variogram) // 2
    growth, error = np.log(variogram[1::2][:half] / variogram[:half]), 1.6 / np.sqrt(count)
    if growth[0] < 2.5 * error:
        return 1
    best = 0
    for index in range(1, half):
        if growth[index] < growth[best]:
            best = index
        tolerance = (2 if growth[best] < np.log(MAX_SILL_GROWTH) else 4) * error
        if growth[best] < error / 2 or growth[index] > growth[best] + tolerance:
            break
    sill = variogram[best]
    # An oscillation also levels off, but then falls. Smooth noise needs a signal above it.
    oscillates = variogram[best : 4 * best + 1].min() < sill / 2
    ambiguous = growth[0] > np.log(MAX_ROUGH_GROWTH) and total < 2 * sill
    return 1 if growth[best] > np.log(MAX_SILL_GROWTH) or oscillates or ambiguous else best + 1
