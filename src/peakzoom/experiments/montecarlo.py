"""Random streams, the split of replicates into jobs, and summaries with standard errors."""

import math
import zlib
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc


class Estimate(NamedTuple):
    """A Monte Carlo figure and its standard error."""

    value: float
    se: float


def stream(seed: int, *names: str | float) -> np.random.Generator:
    """The random stream that `names` identify under the one seed.

    Leave a swept setting out of the names, and the sweep uses common random numbers.
    """
    key = [zlib.crc32(str(name).encode()) for name in names]
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=key)))


def blocks(replicates: int, size: int, job: int = 0, jobs: int = 1) -> list[range]:
    """One job's share of the replicates, in blocks whose limits do not depend on `jobs`.

    Name each block's stream by `block.start`, and no result depends on the split.

    >>> blocks(10, 4), blocks(10, 4, job=1, jobs=2)
    ([range(0, 4), range(4, 8), range(8, 10)], [range(4, 8), range(8, 10)])
    """
    every = [range(start, min(start + size, replicates)) for start in range(0, replicates, size)]
    return every[len(every) * job // jobs : len(every) * (job + 1) // jobs]


def mean(values: ArrayLike) -> Estimate:
    """The mean, or the share of true values."""
    sample = np.asarray(values, dtype=float)
    if len(sample) < 2:
        return Estimate(float(sample[0]) if len(sample) else math.nan, math.nan)
    return Estimate(float(sample.mean()), float(sample.std(ddof=1)) / math.sqrt(len(sample)))


def quantile(values: ArrayLike, level: float = 0.5) -> Estimate:
    """A quantile, with the exact bootstrap standard error of Maritz and Jarrett."""
    ordered = np.sort(np.asarray(values, dtype=float))
    n = len(ordered)
    rank = max(math.ceil(level * n), 1)
    chances = np.diff(betainc(rank, n - rank + 1, np.arange(n + 1) / n))
    value = float(np.quantile(ordered, level))
    deviations = ordered - value
    variance = chances @ deviations**2 - (chances @ deviations) ** 2
    return Estimate(value, math.sqrt(max(variance, 0.0)))


def ratio(top: Estimate, bottom: Estimate) -> Estimate:
    """The ratio of two independent estimates, by the delta method."""
    value = top.value / bottom.value
    return Estimate(value, math.hypot(top.se, value * bottom.se) / abs(bottom.value))
