"""First stages: the single-stage estimator, and the starting points of the other peers."""

import math
from dataclasses import dataclass

from peakzoom.checks import Array
from peakzoom.experiments.problems import Problem, unit_cube
from peakzoom.experiments.self_tuning.peers.meter import Meter
from peakzoom.fixed_designs.domain import Domain
from peakzoom.fixed_designs.first_stage import FirstStage, PilotOptions

_OTHER_SHARES = (0.15, 0.3, 0.7)
_NEIGHBOURS = (1.5, 2.5, 4, 7, 12, 20, 32)  # in multiples of a grid point's star of 2d + 1
_BANDWIDTHS = (0.07, 0.1, 0.14, 0.2, 0.28, 0.4, 0.56, 0.8, 1.0)


@dataclass(frozen=True)
class Start:
    """A grid of `size` points and a smoother.

    With a `span` it is the published one: local linear LOESS and its best grid point. With a
    `bandwidth` it is a local quadratic, maximised between the grid points.
    """

    size: int
    span: float | None = None
    bandwidth: float | None = None

    def build(self, dimension: int) -> FirstStage:
        domain = Domain(unit_cube(dimension))
        if self.span is not None:
            return PilotOptions(domain, "loess", 3, refine=False, span=self.span).build(self.size)
        choice = PilotOptions(domain, "polynomial", 3, refine=True, bandwidth=self.bandwidth)
        return choice.build(self.size)


def first_stage(stage: FirstStage, meter: Meter, runs: int) -> tuple[Array, Array]:
    """Locations (runs, d) on the unit cube, and heights (runs,)."""
    return stage.pilot(meter.repeated(stage.pilot.design.points, (runs,), stage.replicates))


def grid_size(most: float, dimension: int) -> int:
    """The largest grid of at most `most` points whose sides differ by at most one, or 3^d.

    >>> grid_size(627, 2), grid_size(700, 2), grid_size(100, 6)
    (625, 676, 729)
    """
    side = max(int(most ** (1 / dimension) + 1e-9), 3)
    sizes = [side ** (dimension - longer) * (side + 1) ** longer for longer in range(dimension)]
    return max((size for size in sizes if size <= most), default=sizes[0])


def loess_starts(size: int, dimension: int) -> list[Start]:
    counts = {min(math.ceil(stars * (2 * dimension + 1)), size) for stars in _NEIGHBOURS}
    # Half a point more, so that rounding cannot cost the span a neighbour.
    return [Start(size, span=min((count + 0.5) / size, 1.0)) for count in sorted(counts)]


def pilot_sizes(problem: Problem) -> list[int]:
    """The first stages on offer that leave room for a zoom.

    The first is the published one: the square grid nearest to half the budget.
    """
    d, budget = len(problem.bounds), problem.budget
    side = max(round((budget / 2) ** (1 / d)), 3)
    published = side**d if side**d + 3**d <= budget else grid_size(budget / 2, d)
    sizes = dict.fromkeys([published, *(grid_size(share * budget, d) for share in _OTHER_SHARES)])
    return [size for size in sizes if size + 3**d <= budget]


def single_stage_starts(problem: Problem) -> list[Start]:
    dimension = len(problem.bounds)
    size = grid_size(problem.budget, dimension)
    # A local quadratic needs three points of each axis in its window, at the edge too.
    narrowest = 2 / (int(size ** (1 / dimension) + 1e-9) - 1)
    bandwidths = [width for width in _BANDWIDTHS if width > narrowest]
    return loess_starts(size, dimension) + [Start(size, bandwidth=width) for width in bandwidths]
