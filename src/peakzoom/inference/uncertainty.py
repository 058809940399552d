"""Intervals, a joint region and a status, read off the maxima of posterior draws."""

from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from scipy.special import fdtrc, stdtrit

from peakzoom.checks import Array
from peakzoom.data.observations import Index
from peakzoom.inference.maxima import CALIBRATION, Maxima, compute_square_distances
from peakzoom.inference.region import Region
from peakzoom.models.posterior import Posterior

type Status = Literal["interior", "boundary", "ridge", "ambiguous", "flat"]

# The status is decided at this error rate, whatever the level of the intervals.
SIGNIFICANCE = 0.05
# A direction is undetermined if the draws' standard deviation along it is this part of the range.
_RIDGE_SPREAD = 0.1
_MAX_BASINS = 5


class LackOfFit(NamedTuple):
    """The F test of a surface's residuals against the scatter among replicates."""

    statistic: float
    df: float
    pure_df: float
    p_value: float


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """How well a peak is determined. `Peak` shows each of these fields as its own.

    `faces` lists the faces of the space that the peak may be on, as in `SearchSpace.face_names`.
    """

    level: float
    status: Status
    location_interval: Array
    height_interval: tuple[float, float]
    region: Region
    lack_of_fit: LackOfFit | None = None
    choice_probabilities: dict[str, dict[Any, float]] = field(default_factory=dict)
    faces: tuple[tuple[str, str], ...] = ()

    def include_estimate(self, settings: Array, height: float) -> Self:
        """Stretch the intervals and the region to hold an estimate."""
        (low, high), ends = self.location_interval.T, (*self.height_interval, float(height))
        return replace(
            self,
            location_interval=np.stack([np.minimum(low, settings), np.maximum(high, settings)], 1),
            height_interval=(min(ends), max(ends)),
            region=self.region.include_point(self.region.space.transform(settings)),
        )


def validate_level(level: Any) -> float:
    if not (isinstance(level, Real) and 0.5 <= float(level) <= 0.999):
        raise ValueError(f"level must be a number from 0.5 to 0.999, got {level!r}")
    return float(level)


def compute_lack_of_fit(
    residual: float, df: float, pure: float, pure_df: float
) -> LackOfFit | None:
    """Compare two sums of squares. There is no test unless both have degrees of freedom."""
    if df < 1 or pure_df < 1 or pure <= 0:
        return None
    statistic = float(residual / df / (pure / pure_df))
    return LackOfFit(statistic, float(df), float(pure_df), float(fdtrc(df, pure_df, statistic)))


def summarize_maxima(
    posterior: Posterior, maxima: Maxima, level: float
) -> tuple[float, Uncertainty]:
    """Return the mean response at the estimate, and the uncertainty of the maximum."""
    space, process, fit = posterior.space, posterior.process, posterior.fit
    estimate, is_numeric = maxima.estimate, space.level_counts == 0
    draws = maxima.locations.reshape(-1, space.dimension)
    basin, seeds = _assign_basins(posterior, maxima)
    spread = np.where(is_numeric, seeds[basin] + CALIBRATION * (draws - seeds[basin]), draws)
    tails = [(1 - level) / 2, (1 + level) / 2]
    # Rounding gives an interval on a vertex of the constraints a width of exactly zero.
    ends = np.clip(np.quantile(spread, tails, axis=0).round(12), *space.point_bounds)
    region = Region.from_draws(space, spread, basin, level)
    height = float(process.to_response(process.predict_marginals(estimate[None])[0]).mean())
    # The lower limit is for the value at the estimate, which is what its user will get.
    lower = np.quantile(maxima.process.to_response(maxima.values), tails[0])
    upper = np.quantile(maxima.process.to_response(maxima.heights), tails[1])
    limits = np.array([lower, height + CALIBRATION * (upper - height)])
    status, faces = _choose_status(posterior, maxima, basin)
    if status == "flat":
        data = fit.screened.observations
        values = data.values[data.reference_weights[data.block] > 0]
        height = fit.screened.origin + fit.screened.scale * float(values.mean())
        error = fit.screened.scale * values.std() / np.sqrt(max(len(values) - 1, 1))
        margin = stdtrit(max(len(values) - 1, 1), tails[1]) * error
        limits = np.array([height - margin, max(height + margin, limits[1] if error else -np.inf)])
        ends, region = space.point_bounds, Region.from_space(space)
    interval = space.snap_to_steps(space.inverse_transform(ends)).T
    interval[~is_numeric] = np.nan
    choices = {
        space.names[axis]: dict(
            zip(
                space.factors[axis].levels,  # type: ignore[union-attr]
                (np.bincount(draws[:, axis].astype(int), minlength=count) / len(draws)).tolist(),
                strict=True,
            )
        )
        for axis, count in enumerate(space.level_counts)
        if count
    }
    sites = fit.data.sites
    test = compute_lack_of_fit(*fit.residual_squares, sites.scatter.sum(), sites.pure_df.sum())
    height, low, high = np.clip([height, *limits], *fit.screened.value_limits).tolist()
    return height, Uncertainty(level, status, interval, (low, high), region, test, choices, faces)


def _assign_basins(posterior: Posterior, maxima: Maxima) -> tuple[Index, Array]:
    """Return each draw's basin and the basins' best points. A valley separates two basins."""
    space, seeds = posterior.space, [maxima.estimate]
    draws = maxima.locations.reshape(-1, space.dimension)
    is_numeric, basin = space.level_counts == 0, np.zeros(len(draws), dtype=np.intp)
    remaining = np.flatnonzero(compute_square_distances(space, draws, seeds[0]) > _RIDGE_SPREAD**2)
    depth = np.mean(np.abs(maxima.heights - maxima.values))
    values = np.zeros(len(draws))
    if len(remaining):
        values[remaining] = posterior.compute_utility(draws[remaining])
    while len(remaining) and len(seeds) < _MAX_BASINS:
        middles = np.where(is_numeric, (draws[remaining] + seeds[-1]) / 2, draws[remaining])
        remaining = remaining[posterior.compute_utility(middles) < values[remaining] - depth]
        if len(remaining):
            basin[remaining] = len(seeds)
            seeds.append(draws[remaining[values[remaining].argmax()]])
    return basin, np.array(seeds)


def _choose_status(
    posterior: Posterior, maxima: Maxima, basin: Index
) -> tuple[Status, tuple[tuple[str, str], ...]]:
    space, is_numeric = posterior.space, posterior.space.level_counts == 0
    if not posterior.fit.has_signal:
        return "flat", ()
    draws = maxima.locations.reshape(-1, space.dimension)
    is_main = (basin == 0) & np.all((draws == maxima.estimate)[:, ~is_numeric], axis=1)
    if is_main.mean() < 1 - SIGNIFICANCE:
        return "ambiguous", ()
    chances = space.is_on_boundary(draws[is_main]).mean(axis=0)
    chances = np.append(chances, maxima.limit_chances)
    names = (*space.face_names, *((limit.name or "", "limit") for limit in posterior.limits))
    # Adjacent steps are not a ridge, however far apart they are.
    offsets = np.abs(draws[is_main] - maxima.estimate) - 1 / (space.value_counts - 1)
    offsets = np.copysign(np.maximum(offsets, 0), draws[is_main] - maxima.estimate)
    is_wide = np.linalg.norm(offsets, 2) > _RIDGE_SPREAD * np.sqrt(len(offsets))
    # Along a factor with no effect, draws end on either face by chance.
    is_face = chances > (1 - SIGNIFICANCE if is_wide else 0.5)
    faces = tuple(name for name, flag in zip(names, is_face, strict=True) if flag)
    return "boundary" if faces else "ridge" if is_wide else "interior", faces
