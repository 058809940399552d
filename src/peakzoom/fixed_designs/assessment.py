"""The uncertainty of a fixed design's estimate, from the posterior on all of its stages.

The estimate is biased, often by more than its standard error, and the last stage cannot detect a
competing maximum. So the intervals are the posterior's, stretched to hold the estimate.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from peakzoom.checks import Array
from peakzoom.fixed_designs.domain import Domain
from peakzoom.models.polynomial import Polynomial
from peakzoom.peak import Peak, Stage
lazy from peakzoom.analysis.regression import compare_with_pure_error
lazy from peakzoom.data.observations import Observations
lazy from peakzoom.inference.result import build_result
lazy from peakzoom.inference.surrogate import Surrogate
lazy from peakzoom.inference.uncertainty import LackOfFit, Uncertainty
lazy from peakzoom.models.posterior import fit_posterior
lazy from peakzoom.space.search_space import SearchSpace


@dataclass(frozen=True, eq=False)
class CompletedRun:
    """A design's estimate. `radius` is half its last cube or window, as a fraction of each side."""

    domain: Domain
    stages: tuple[Stage, ...]
    location: Array
    height: float
    surface: Polynomial | None
    radius: float
    level: float

    def build_peak(self) -> Peak:
        bounds = self.domain.bounds
        return PlannedPeak(self.location, self.height, bounds, self.stages, self.surface, run=self)

    @cached_property
    def posterior_peak(self) -> Peak:
        """The posterior's own result. The designs assume no offsets between their stages."""
        space = SearchSpace(self.domain.box.factors, self.domain.box.names, self.domain.constraints)
        x, y = np.vstack([s.x for s in self.stages]), np.hstack([s.y for s in self.stages])
        block = np.zeros(len(y), dtype=np.intp)
        observations = Observations(space.transform(x), y, block, np.array([False]))
        return build_result(fit_posterior(space, observations), self.stages, self.level)

    def compute_uncertainty(self) -> Uncertainty:
        uncertainty = self.posterior_peak.uncertainty
        assert uncertainty is not None
        distances = np.abs(self.posterior_peak.location - self.location) / self.domain.sides
        if uncertainty.status in ("interior", "boundary") and distances.max() > 2 * self.radius:
            uncertainty = replace(uncertainty, status="ambiguous", faces=())
        uncertainty = replace(uncertainty, lack_of_fit=self._test_last_stage())
        return uncertainty.include_estimate(self.location, self.height)

    def _test_last_stage(self) -> LackOfFit | None:
        if self.surface is None:
            return None
        is_usable = np.isfinite(self.stages[-1].y)
        x, y = self.stages[-1].x[is_usable], self.stages[-1].y[is_usable]
        squares, df = (
            float(np.sum((y - self.surface(x)) ** 2)),
            len(y) - len(self.surface.coefficients),
        )
        points, block = self.domain.box.transform(x), np.zeros(len(y), dtype=np.intp)
        return compare_with_pure_error(points, block, y, squares, df)


@dataclass(frozen=True, eq=False, repr=False)
class PlannedPeak(Peak):
    """A Peak whose posterior is fitted on first use, as it costs more than the estimate."""

    run: CompletedRun = field(kw_only=True)

    def __post_init__(self) -> None:
        for name in ("uncertainty", "surrogate"):
            if vars(self)[name] is None:
                del vars(self)[name]

    @cached_property  # type: ignore[misc]
    def uncertainty(self) -> Uncertainty:
        return self.run.compute_uncertainty()

    @cached_property  # type: ignore[misc]
    def surrogate(self) -> Surrogate | None:
        return self.run.posterior_peak.surrogate
