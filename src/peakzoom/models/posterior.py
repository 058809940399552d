"""All that is known about an experiment. Inference and the next batch use nothing else."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_ndtr, logsumexp

from peakzoom.checks import Array
from peakzoom.data.observations import Index, Mask, Observations
from peakzoom.models.feasibility import fit_feasibility
from peakzoom.models.fit import ResponseFit, fit_response
from peakzoom.models.gaussian_process import GaussianProcessPosterior
from peakzoom.models.threads import limit_blas_threads
from peakzoom.space.search_space import SearchSpace

type Limits = tuple[float | None, float | None]


@dataclass(frozen=True, eq=False)
class Limit:
    """The condition `sign * (response - value) >= 0`. `name` is None for runs that do not fail."""

    name: str | None
    process: GaussianProcessPosterior
    value: float
    sign: float

    def compute_margins(self, latent: Array) -> Array:
        """Return how far (particles, n) latent values are inside the limit."""
        return self.sign * (latent - self.process.to_latent(self.value))

    def compute_log_probability(self, points: Array) -> Array:
        mean, variance = self.process.predict_marginals(points)
        log_chances = log_ndtr(self.compute_margins(mean) / np.sqrt(variance))
        return np.minimum(logsumexp(log_chances, axis=0) - np.log(len(mean)), 0)


@dataclass(frozen=True, eq=False)
class Posterior:
    """The response to maximize over `space`, and the learned `limits` on where that may be."""

    space: SearchSpace
    observations: Observations
    fit: ResponseFit
    limits: tuple[Limit, ...]

    @property
    def process(self) -> GaussianProcessPosterior:
        return self.fit.posterior

    def compute_log_feasibility(self, points: Array) -> Array:
        """Return the log probability that every limit holds."""
        return sum(
            (limit.compute_log_probability(points) for limit in self.limits), np.zeros(len(points))
        )

    def compute_utility(self, points: Array) -> Array:
        """The mean response, less one standard deviation of the data for a violated limit."""
        means = self.process.predict_particle_means(points)
        return means.mean(axis=0) + self.compute_log_feasibility(points)


def _select_informative_runs(block: Index, is_failed: Mask) -> Mask:
    """Leave out a batch that failed as a whole if no other run has: its settings are not why."""
    is_first = block == block[is_failed.argmax()]
    is_lost = is_first.sum() > 2 and np.array_equal(is_first, is_failed)
    return ~(is_first & is_lost)


@limit_blas_threads()
def fit_posterior(
    space: SearchSpace,
    observations: Observations,
    constrained: Mapping[str, tuple[Array, Limits]] | None = None,
) -> Posterior:
    """Fit the response, the failures, and each `constrained` response's values and limits."""
    fit = fit_response(observations, space.level_counts)
    limits = []
    rows = _select_informative_runs(observations.block, fit.screened.is_failed)
    is_failed = fit.screened.is_failed[rows]
    if process := fit_feasibility(observations.points[rows], is_failed, space.level_counts):
        limits.append(Limit(None, process, 0.0, 1.0))
    for name, (values, ends) in (constrained or {}).items():
        if np.isfinite(values).any():
            process = fit_response(
                replace(observations, values=values), space.level_counts
            ).posterior
            signed = zip(ends, (1.0, -1.0), strict=True)
            limits += [Limit(name, process, end, sign) for end, sign in signed if end is not None]
    return Posterior(space, observations, fit, tuple(limits))
