"""Choose the runs that best tell the estimate from the other points that may be the maximum.

Each such point's difference from the estimate is a target, weighted by the loss that it may cause.
Runs are added greedily to shrink the targets' posterior variances. For a target in another basin
this is ranking and selection. For one near the estimate it measures the flanks, as far out as the
posterior trusts the shape of the peak.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from peakzoom.checks import Array
from peakzoom.data.observations import Index
from peakzoom.inference.maxima import (
    Maxima,
    compute_square_distances,
    perturb_points,
    select_separated,
)
from peakzoom.models.posterior import Posterior

# The weight of the height's variance, relative to that of all the draws' maxima together.
HEIGHT_WEIGHTS = {"both": 0.02, "location": 0.0, "height": 10.0}
# Draws that become targets, and further points that runs may go to. More did not lower the regret.
_TARGET_COUNT, _CANDIDATE_COUNT = 48, 90
# A batch of more than a plate is allocated in about this many groups of replicates.
_MAX_SINGLE_RUNS, _GROUP_COUNT = 100, 24


class Targets(NamedTuple):
    """The estimate and the points compared with it. A distant basin has a negative `scores`."""

    points: Array
    weights: Array
    scores: Array


def choose_runs(
    posterior: Posterior, maxima: Maxima, size: int, focus: str, rng: np.random.Generator
) -> tuple[Array, Index, float]:
    """Return points, their replicate counts, and the fraction of regret that they may remove."""
    space, estimate = posterior.space, maxima.estimate
    targets = _select_targets(posterior, maxima, HEIGHT_WEIGHTS[focus])
    count = _CANDIDATE_COUNT + min(size, _MAX_SINGLE_RUNS)
    parents = targets.points[(rng.random(count) * len(targets.points)).astype(int)]
    parents[::2] = estimate
    spread = np.sqrt(np.median(compute_square_distances(space, targets.points, estimate)))
    radii = np.clip(2 * spread, 0.005, 0.08), 0.35 * np.sqrt(space.dimension)
    candidates = np.vstack([targets.points, perturb_points(space, parents, rng, radii)])
    step_count = size if size <= _MAX_SINGLE_RUNS else _GROUP_COUNT + 3 * space.dimension
    counts, reduction = _allocate_runs(posterior, candidates, targets, size, step_count)
    return candidates[counts > 0], counts[counts > 0], reduction


def _select_targets(posterior: Posterior, maxima: Maxima, height_weight: float) -> Targets:
    space, estimate = posterior.space, maxima.estimate
    locations = maxima.locations.reshape(-1, space.dimension)
    regrets = np.abs(maxima.heights - maxima.values).ravel() + 1e-100
    # A third of the weight follows the regret. All of it would chase a few wild draws.
    totals = np.cumsum(regrets / regrets.mean() + 2)
    indices = np.searchsorted(totals, (np.arange(_TARGET_COUNT) + 0.5) / _TARGET_COUNT * totals[-1])
    # A distant basin matters to the location even at odds far below one in the number of draws.
    distances = compute_square_distances(space, maxima.candidates, estimate)
    error = np.mean(compute_square_distances(space, locations, estimate)) + 1e-12
    risks = ndtr(maxima.scores) * distances / error
    is_distant = (distances > 3**2 * error) & (risks > 1e-6)
    rivals = select_separated(space, maxima.candidates, np.where(is_distant, risks, -np.inf), 8)
    return Targets(
        np.vstack([estimate, locations[indices], maxima.candidates[rivals]]),
        np.concatenate([[height_weight], np.full(_TARGET_COUNT, 1 / _TARGET_COUNT), risks[rivals]]),
        np.append(np.zeros(1 + _TARGET_COUNT), maxima.scores[rivals]),
    )


def _allocate_runs(
    posterior: Posterior, candidates: Array, targets: Targets, size: int, step_count: int
) -> tuple[Index, float]:
    """Return the runs at each candidate, of which the first are the targets."""
    process, target_count = posterior.process, len(targets.points)
    means, covariances = process.predict_joint(candidates)
    # The particles' disagreement has a low rank and spurious correlations, so it counts half.
    deviations = means - means.mean(axis=0)
    covariance = covariances.mean(axis=0) + deviations.T @ deviations / len(means) / 2
    contrasts = np.eye(target_count)
    contrasts[1:, 0] = -1
    cross = contrasts @ covariance[:target_count]
    floor = 1e-11 + 1e-9 * covariance.diagonal().max()  # above the rounding errors
    initial = target_variances = np.abs(np.vecdot(cross[:, :target_count], contrasts)) + floor
    # All runs of the batch share its offset, and all runs at one point share the nugget.
    offset, nugget = (np.mean(process.kernel.get_scale(name) ** 2) for name in ("offset", "nugget"))
    covariance += 1.0 if posterior.fit.data.is_shifted[-1] else offset
    covariance += nugget * np.all(candidates[:, None] == candidates, axis=2)
    noise, success = process.predict_noise(candidates, means), np.ones(len(candidates))
    for limit in posterior.limits:
        if limit.name is None:
            success = np.exp(limit.compute_log_probability(candidates))
    variances, counts = covariance.diagonal().copy(), np.zeros(len(candidates), dtype=np.intp)
    factors = np.zeros((step_count, len(candidates)))
    for step, chunk in enumerate(np.diff(np.arange(step_count + 1) * size // step_count)):
        totals = np.maximum(variances, 0) + noise / chunk + floor
        reductions = np.minimum(cross**2 / totals, target_variances[:, None])
        # The risk from a lower basin falls faster than its variance.
        urgency = np.exp(-(targets.scores**2) * (initial / (target_variances + floor) - 1) / 3)
        gains = success * (targets.weights * np.minimum(urgency, 1) / initial @ reductions)
        # Taking the first near tie keeps rounding errors from deciding it.
        best = np.argmax(gains >= (1 - 1e-4) * gains.max())
        counts[best] += chunk
        factors[step] = covariance[best] - factors[:step, best] @ factors[:step]
        limits = np.sqrt(np.maximum(variances, 0))
        factors[step] = np.clip(factors[step] / np.sqrt(totals[best]), -limits, limits)
        cross -= np.outer(cross[:, best] / np.sqrt(totals[best]), factors[step])
        target_variances = target_variances - reductions[:, best]
        variances -= factors[step] ** 2
    return counts, float(
        1 - np.average((target_variances / initial)[1:], weights=targets.weights[1:])
    )
