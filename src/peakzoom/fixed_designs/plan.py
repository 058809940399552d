"""A fixed-design procedure: everything that is settled before the first measurement."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from peakzoom.checks import Array, positive
from peakzoom.designs.grids import count_cube_levels
from peakzoom.fixed_designs.domain import Domain
from peakzoom.fixed_designs.first_stage import FirstStage, PilotOptions
from peakzoom.fixed_designs.schedule import compute_single_stage_rate
from peakzoom.fixed_designs.zoom import Zoom
from peakzoom.models.polynomial import Polynomial

# Takes points (m, d) or (batch, m, d), and how often to measure each. Returns the means
# (batch, m), and the count behind each mean, or None if no measurement failed.
Measure = Callable[[Array, int], tuple[Array, Array | None]]

MAX_CUBE_POINTS = 200_000


class Step(NamedTuple):
    """One zoom: the spacing of its design, as a fraction of each side, and its replicates."""

    delta: float
    replicates: int


class Estimates(NamedTuple):
    """What a stage concludes, for each run of a batch."""

    locations: Array
    heights: Array
    surfaces: Polynomial | None = None


@dataclass(frozen=True, eq=False)
class Plan:
    """A first stage, or locations (batch, d) known beforehand, and then any number of zooms."""

    domain: Domain
    first: FirstStage | Array
    steps: tuple[Step, ...] = ()
    degree: int = 2

    def __post_init__(self) -> None:
        widest = self.domain.max_half_width / count_cube_levels(self.degree)
        finest = np.max(100 * np.spacing(np.abs(self.domain.bounds)).T / self.domain.sides)
        for step in self.steps:
            if step.delta < finest:
                raise ValueError(
                    f"delta must be at least {finest:.1e}, or rounding merges the design's points "
                    f"within these bounds, got {step.delta:g}"
                )
            if step.delta > widest:
                raise ValueError(
                    f"delta is a fraction of each side, and must be at most {widest:.3g} for the "
                    f"design of degree {self.degree} to fit in the domain, got {step.delta:g}"
                )

    @property
    def n_evaluations(self) -> int:
        first = self.first.size if isinstance(self.first, FirstStage) else 0
        replicates = sum(step.replicates for step in self.steps)
        return first + replicates * count_cube_points(self.degree, self.domain.dimension)

    @property
    def radius(self) -> float:
        """The half-width of the last cube, or else of the smoother's window."""
        if self.steps or not isinstance(self.first, FirstStage):
            return count_cube_levels(self.degree) * self.steps[-1].delta
        return max(self.first.radius, self.first.pilot.design.spacing)

    def run(self, measure: Measure) -> list[Estimates]:
        """The estimates after each stage."""
        found = []
        if isinstance(self.first, FirstStage):
            pilot = self.first.pilot
            means, _ = measure(pilot.design.points, self.first.replicates)
            found.append(Estimates(*pilot(means)))
            centres = found[0].locations
        else:
            centres = self.first
        for step in self.steps:
            zoom = Zoom.from_domain(self.domain, centres, step.delta, self.degree)
            surfaces = zoom.fit(*measure(zoom.points, step.replicates))
            centres, heights = zoom.find_maximum(surfaces)
            found.append(Estimates(centres, heights, surfaces))
        return found


def count_cube_points(degree: int, dimension: int) -> int:
    """(2l+1)^d, the number of distinct points of a zoom."""
    size = (2 * count_cube_levels(degree) + 1) ** dimension
    if size > MAX_CUBE_POINTS:
        raise ValueError(
            f"a zoom of degree {degree} in {dimension} dimensions has {size:,} points, but the "
            f"limit is {MAX_CUBE_POINTS:,}: lower the smoothness, or use peakzoom.maximize"
        )
    return size


def resolve_pilot_rate(
    domain: Domain, start: PilotOptions | Array, smoothness: float, given: float | None
) -> float:
    """The pilot's rate. The user's own estimate is taken to have the best single-stage rate."""
    if given is None:
        own = compute_single_stage_rate(smoothness, domain.dimension)
        return start.rate if isinstance(start, PilotOptions) else own
    if not 0.001 <= positive(given, "pilot_rate") <= 1:
        raise ValueError(f"pilot_rate is an exponent from 0.001 to 1, got {given:g}")
    return float(given)


def clamp_delta(
    delta: float, domain: Domain, first: FirstStage | Array | None, degree: int
) -> float:
    """A default δ, made to reach the peak from a pilot on a coarse grid, and to fit the domain."""
    radius = count_cube_levels(degree) * delta
    if isinstance(first, FirstStage):
        # The best grid point can be half a step off; between points, the error is of second order.
        step, refined = first.pilot.design.spacing, getattr(first.pilot, "refine", False)
        radius = max(radius, 1.25 * step**2 if refined else 0.75 * step)
    return min(radius, 0.8 * domain.max_half_width) / count_cube_levels(degree)


def split_budget(
    start: PilotOptions | Array,
    budget: int,
    fraction: float,
    zooms: int,
    points: int,
    replicates: int | None = None,
) -> tuple[FirstStage | Array, Sequence[int]]:
    """Steps 1 and 3: the first stage, with `fraction` of the budget, and each zoom's replicates.

    Every zoom measures its `points` equally often, and the first stage takes up the remainder.
    """
    if positive(fraction, "first_share") >= 1:
        raise ValueError(f"first_share must be below 1, got {fraction:g}")
    min_size = start.min_size if isinstance(start, PilotOptions) else 0
    needed = min_size + zooms * points * (replicates or 1)
    if budget < needed:
        raise ValueError(
            f"budget must be at least {needed:,}, for {min_size:,} points in the first stage and "
            f"{needed - min_size:,} in the rest, got {budget:,}"
        )
    first: FirstStage | Array
    if isinstance(start, PilotOptions):
        rounds = zooms * replicates if replicates else round(budget * (1 - fraction) / points)
        rounds = min(max(rounds, zooms), (budget - min_size) // points)
        first = start.build(budget - rounds * points)
        budget -= first.size
    else:
        first = start
    rounds = zooms * replicates if replicates else budget // points
    return first, [(rounds + k) // zooms for k in range(zooms)]
