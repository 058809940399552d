"""Distinct settings to measure next."""

import numpy as np

from peakzoom.checks import Array
from peakzoom.designs.rank import repair_rank
from peakzoom.inference.maxima import Maxima
from peakzoom.models.posterior import Posterior
from peakzoom.strategies.variance_reduction import choose_runs

# `choose_runs` replicates its points, so it is asked several times for enough distinct ones.
_MAX_ROUNDS = 6
_DIGITS = 4


def suggest_settings(posterior: Posterior, maxima: Maxima, repeats: Array) -> Array:
    """Return 1 + d(d + 1) distinct feasible settings, or all there are, starting with `repeats`."""
    space, rng = posterior.space, np.random.default_rng(0)
    count = int(min(1 + space.dimension * (space.dimension + 1), space.combination_count))

    def round_distinct(points: Array) -> Array:
        settings = space.round_settings(space.inverse_transform(points), _DIGITS)
        return settings[np.sort(np.unique(settings, axis=0, return_index=True)[1])][:count]

    points = space.project(space.transform(repeats))
    for _ in range(_MAX_ROUNDS):
        chosen, run_counts, _ = choose_runs(posterior, maxima, count, "both", rng)
        points = np.vstack([points, chosen[np.argsort(-run_counts, kind="stable")]])
        if len(round_distinct(points)) == count:
            break
    spare = space.sample(50 * count, rng)
    points = space.transform(round_distinct(np.vstack([points, spare])))
    fit = posterior.fit
    existing = fit.screened.observations.points[fit.data.sites.distinct_rows]
    points = repair_rank(space, points, existing[:: 1 + len(existing) // 2000], rng)
    return round_distinct(np.vstack([points, spare]))
