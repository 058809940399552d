"""What the plots of a Peak need: its space, and its runs reduced to a drawable number."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from peakzoom.checks import Array
from peakzoom.peak import Peak
from peakzoom.plots.cells import cell_means
from peakzoom.space.constraints import Constraints
from peakzoom.space.factors import Range
from peakzoom.space.search_space import SearchSpace

MAX_BATCH_GROUPS = 5
_MAX_POINTS = 2048


def sample_rows(array: Array) -> Array:
    """Return at most `_MAX_POINTS` rows, the same ones on each call."""
    if len(array) <= _MAX_POINTS:
        return array
    return array[np.random.default_rng(0).choice(len(array), _MAX_POINTS, replace=False)]


class PlotData:
    """Settings are in user units, with a Choice as its level index.

    `x` and `y` are the mean runs, less block offsets. `group` indexes `group_labels`, and is -1
    for earlier runs. `failures` are the settings of failed runs.
    """

    def __init__(self, peak: Peak, names: Sequence[str], response: str) -> None:
        self.peak, self.names, self.response = peak, list(map(str, names)), response
        if surrogate := peak.surrogate:
            self.space, observations = surrogate.posterior.space, surrogate.posterior.observations
            points, block = observations.points, observations.block
            y = surrogate.compute_adjusted_values()
            is_failed = surrogate.posterior.fit.screened.is_failed
        else:
            factors = tuple(Range(low, high, log=False) for low, high in peak.bounds)
            constraints = Constraints.from_records((), len(factors))
            self.space = SearchSpace(factors, tuple(self.names), constraints)
            points = self.space.transform(np.vstack([stage.x for stage in peak.stages]))
            y = np.concatenate([stage.y for stage in peak.stages])
            block, is_failed = np.zeros(len(y), dtype=np.intp), ~np.isfinite(y)
        self.estimate = self.space.parse_rows([peak.location])[0]
        self.failures = self.space.inverse_transform(sample_rows(points[is_failed]))
        # Earlier runs are block 0 of the observations, and are not among the stages.
        sizes = [len(y) - peak.n_evaluations, *(len(stage.y) for stage in peak.stages)]
        batch = (
            block - (sizes[0] > 0) if block.any() else np.repeat(range(-1, len(peak.stages)), sizes)
        )
        self._reduce_runs(np.column_stack([points, y]), batch)

    def _reduce_runs(self, runs: Array, batch: np.ndarray) -> None:
        batch_count = max(batch.max() + 1, 1)
        group = batch * min(batch_count, MAX_BATCH_GROUPS) // batch_count
        group[batch < 0] = -1
        self.group_labels, cells = {}, []
        for index in np.unique(group).tolist():
            rows, numbers = runs[group == index], batch[group == index] + 1
            first, last = numbers.min(), numbers.max()
            label = f"batch {first}" if first == last else f"batches {first:,} to {last:,}"
            self.group_labels[index] = "earlier runs" if index < 0 else label
            # Averaging over a coarse grid would mix the levels of a Choice.
            rows = sample_rows(rows) if self.space.level_counts.any() else rows
            cells.append(cell_means(rows[:, :-1], rows[:, -1], _MAX_POINTS))
        self.x = self.space.inverse_transform(np.vstack([cell.x for cell in cells]))
        self.y = np.concatenate([cell.y for cell in cells])
        self.group = np.repeat(list(self.group_labels), [len(cell.y) for cell in cells])

    @cached_property
    def importance(self) -> Array:
        if self.peak.surrogate is None:
            return np.ones(self.space.dimension)
        return np.array(list(self.peak.importance.values()))

    def rank_factors(self, axes: np.ndarray) -> list[int]:
        """Return `axes` from the most important factor to the least."""
        return sorted(axes.tolist(), key=lambda axis: -self.importance[axis])

    def rank_levels(self, axis: int) -> list[tuple[int, str, float]]:
        """Return (index, label, probability of being best): the estimate's, then the likeliest."""
        levels, p = zip(
            *self.peak.choice_probabilities[self.space.names[axis]].items(), strict=True
        )
        settings = np.tile(self.estimate, (len(p), 1))
        settings[:, axis] = range(len(p))
        # Many levels tie at probability 0, so the prediction decides among them.
        means = self.peak.predict(self.space.format_rows(settings)).mean
        keys = (
            means if self.peak.minimum else -means,
            -np.array(p),
            settings[:, axis] != self.estimate[axis],
        )
        return [(index, str(levels[index]), p[index]) for index in np.lexsort(keys).tolist()]
