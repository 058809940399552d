"""A batch: runs that check what the model may have missed, and runs that it asks for."""

import numpy as np

from peakzoom.checks import Array
from peakzoom.data.aggregation import group_replicates
from peakzoom.data.observations import Index
from peakzoom.designs.space_filling import generate_space_filling
from peakzoom.inference.maxima import find_maxima, perturb_points
from peakzoom.models.fit import SUSPECT_SCORE
from peakzoom.models.posterior import Posterior
from peakzoom.space.search_space import SearchSpace
from peakzoom.strategies.variance_reduction import choose_runs

_DRAW_COUNT = 128
# In up to two factors a space-filling design can resolve narrow peaks, with this many points. In
# more it cannot, and has 20 (d + 1) replicated points, which the model need not merge.
_MAX_DISTINCT_POINTS, _POINTS_PER_FACTOR = 400, 20
# The ranges were chosen to hold the peak, so a small first batch keeps this far from their ends.
_MAX_MARGIN = 0.12
# One run in this many fills gaps, where a peak too narrow for the model may be. A batch of
# laboratory size has none to spare.
_EXPLORATION_PERIOD, _MIN_EXPLORING_SIZE = 8, 40


def plan_space_filling(
    space: SearchSpace, size: int, rng: np.random.Generator, existing: Array
) -> tuple[Array, Index]:
    """Return points that fill the gaps between `existing` ones, and counts that sum to `size`."""
    dimension, max_count = space.dimension, _MAX_DISTINCT_POINTS
    if dimension > 2:
        max_count = int(_POINTS_PER_FACTOR * max(dimension + 1, space.level_counts.max() / 4))
    count = min(size, max_count)
    if len(existing):  # Later batches share the model's sites with the earlier ones.
        group, _ = group_replicates(existing, np.zeros(len(existing), dtype=np.intp))
        existing = existing[np.unique(group, return_index=True)[1]]
        count = max_count // 5 if dimension > 2 and size > max_count else count
        count = min(count, _MAX_DISTINCT_POINTS // 4)
    points = generate_space_filling(space, count, rng, existing)
    if not len(existing) and count <= _MIN_EXPLORING_SIZE:
        is_free = ~space.is_discrete & ~np.isin(np.arange(dimension), space.constrained_axes)
        points += is_free * (1 - 2 * points) * _MAX_MARGIN * (1 - 1 / dimension)
    return points, np.diff(np.arange(count + 1) * size // max(count, 1))


def plan_batch(
    posterior: Posterior, size: int, focus: str, rng: np.random.Generator, *, is_last: bool
) -> tuple[Array, Index]:
    """Return distinct points and their replicate counts, which sum to `size`."""
    space, parts = posterior.space, [_plan_checks(posterior, size // 4, rng)]
    if size >= _MIN_EXPLORING_SIZE and not is_last:
        count = size // _EXPLORATION_PERIOD if posterior.fit.has_signal else size // 2
        points, counts = plan_space_filling(space, count, rng, posterior.observations.points)
        is_feasible = posterior.compute_log_feasibility(points) > np.log(0.1)
        parts.append((points[is_feasible], counts[is_feasible]))
    remaining = size - sum(int(counts.sum()) for _, counts in parts)
    maxima = find_maxima(posterior, _DRAW_COUNT)
    points, counts, _ = choose_runs(posterior, maxima, remaining, focus, rng)
    parts.append((points, counts))
    if posterior.fit.data.sites.is_deterministic and 1 < counts.max() <= _MAX_DISTINCT_POINTS:
        # Replicates would repeat the same value, so they are moved slightly apart.
        copies = np.repeat(points, counts - 1, axis=0)
        factors = np.where(space.level_counts, 0, rng.normal(0, 0.1, copies.shape))
        copies = space.project(copies + factors * (copies - maxima.estimate))
        parts[-1] = np.vstack([points, copies]), np.ones(remaining, dtype=np.intp)
    return np.vstack([part[0] for part in parts]), np.concatenate([part[1] for part in parts])


def _plan_checks(
    posterior: Posterior, max_runs: int, rng: np.random.Generator
) -> tuple[Array, Index]:
    """Repeat and surround each unexplained high run: it is an outlier or on a narrow peak."""
    space, fit, observations = posterior.space, posterior.fit, posterior.observations
    screened, scores = fit.screened, np.zeros(len(observations.values))
    scores[screened.rows] = fit.loo_scores[fit.data.sites.site_index]
    scores[screened.is_outlier & ~screened.is_failed] = np.inf
    group, count = group_replicates(observations.points, np.zeros_like(observations.block))
    # A run that a later batch has repeated is settled.
    is_repeated = np.bincount(group, observations.block)[group] != count[group] * observations.block
    rows = np.flatnonzero((scores > SUSPECT_SCORE) & (np.bincount(group, is_repeated) == 0)[group])
    rows = rows[np.lexsort((-observations.values[rows], -scores[rows]))]
    rows = rows[np.sort(np.unique(scores[rows], return_index=True)[1])][: min(max_runs // 2, 3)]
    suspects = space.project(observations.points[rows])
    neighbour_count = min(max_runs // (2 * len(rows)) - 2, 4 * space.dimension) if len(rows) else 0
    spacing = len(count) ** (-1 / space.dimension)
    neighbours = np.repeat(suspects, max(neighbour_count, 0), axis=0)
    if len(neighbours):
        neighbours = perturb_points(space, neighbours, rng, (spacing / 6, spacing / 2))
    return np.vstack([suspects, neighbours]), np.repeat([2, 1], [len(suspects), len(neighbours)])
