"""The search, batch by batch."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from peakzoom.checks import Array
from peakzoom.data.observations import Observations
from peakzoom.inference.result import build_result
from peakzoom.models.posterior import Posterior, fit_posterior
from peakzoom.models.threads import limit_blas_threads
from peakzoom.peak import Peak, Stage
from peakzoom.strategies.batch import plan_batch, plan_space_filling
from peakzoom.strategies.settings import SearchSettings

# Separates the designs from any stream that the user seeds with the same number.
_DESIGN_STREAM = 0x64657369


@dataclass(frozen=True, eq=False)
class SearchState:
    """A search for a maximum after some batches. It is immutable: `add_stage` returns the next.

    Everything follows from the settings and the measurements, whatever the order of a batch's
    rows, so a stored study needs to keep only those. The `x` of a stage are in user units, with a
    Choice as its level index. `initial_data` are earlier runs, which cost no budget.

    Examples
    --------
    >>> from peakzoom.space.search_space import build_space
    >>> space = build_space([(0, 4)])
    >>> search = SearchState(SearchSettings.from_arguments(space, budget=24, seed=0))
    >>> while not search.done:
    ...     x = search.plan_next_batch()
    ...     search = search.add_stage(Stage(x, np.sin(x[:, 0])))
    >>> search.build_peak().location.round(2)
    array([1.57])
    """

    settings: SearchSettings
    stages: tuple[Stage, ...] = ()
    initial_data: Stage | None = None

    @property
    def spent(self) -> int:
        return sum(len(stage.y) for stage in self.stages)

    @property
    def done(self) -> bool:
        return self.settings.compute_batch_size(len(self.stages), self.spent) == 0

    def add_stage(self, stage: Stage) -> SearchState:
        return replace(self, stages=(*self.stages, stage))

    def plan_next_batch(self) -> Array | None:
        """Return the feasible, rounded settings to run next, in random order; None when done."""
        if self.done:
            return None
        settings, space, index = self.settings, self.settings.space, len(self.stages)
        size = settings.compute_batch_size(index, self.spent)
        rng = np.random.default_rng(
            np.random.SeedSequence(settings.seed, spawn_key=(_DESIGN_STREAM, index))
        )
        usable_count = np.isfinite(self._observations.values).sum()
        with limit_blas_threads():
            # Fewer runs than this say too little to aim at anything.
            if usable_count < max(
                min(2 * space.dimension + 2, settings.budget // settings.stages), 3
            ):
                points, counts = plan_space_filling(space, size, rng, self._observations.points)
            else:
                is_last = self.spent + size >= settings.budget
                points, counts = plan_batch(
                    self.posterior, size, settings.focus, rng, is_last=is_last
                )
        runs = space.round_settings(space.inverse_transform(points))
        return runs[rng.permutation(np.repeat(np.arange(len(runs)), counts))]

    def build_peak(self) -> Peak:
        """Return the estimate from the measurements so far."""
        space = self.settings.space
        stages = tuple(replace(stage, x=space.format_rows(stage.x)) for stage in self.stages)
        return build_result(self.posterior, stages, self.settings.level)

    @cached_property
    def posterior(self) -> Posterior:
        if not np.isfinite(self._observations.values).any():
            raise ValueError(
                f"there is no peak to report: none of the {self.spent:,} measurements is a "
                "finite number"
            )
        constrained = {
            name: (np.concatenate([stage.responses[name] for stage in self._blocks]), limits)
            for name, limits in self.settings.response_constraints.items()
        }
        return fit_posterior(self.settings.space, self._observations, constrained)

    @property
    def _blocks(self) -> tuple[Stage, ...]:
        return self.stages if self.initial_data is None else (self.initial_data, *self.stages)

    @cached_property
    def _observations(self) -> Observations:
        space, blocks = self.settings.space, self._blocks
        settings = np.vstack([np.empty((0, space.dimension)), *(stage.x for stage in blocks)])
        return Observations(
            space.transform(settings),
            np.concatenate([[], *(stage.y for stage in blocks)]),
            np.repeat(np.arange(len(blocks)), [len(stage.y) for stage in blocks]),
            np.arange(len(blocks)) < (self.initial_data is not None),
        )
