"""Turn the user's choice of pilot into a first-stage design and an estimator on it."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

from peakzoom.checks import Array, one_of, positive, whole_number
from peakzoom.fixed_designs import pilots
from peakzoom.fixed_designs.domain import Domain
from peakzoom.fixed_designs.grid_design import GridDesign, build_full_grid, build_near_uniform
from peakzoom.fixed_designs.schedule import choose_degree, compute_single_stage_rate
from peakzoom.smoothing import axis_weights

METHODS = ("loess", "polynomial", "kernel", "diffusion")

# Default windows start from the published one: a span of 0.085 on up to 36 × 36 points.
_PUBLISHED_RADIUS, _PUBLISHED_SIZE = math.sqrt(0.085 / math.pi), 36**2
# The standard deviation of LOESS's tricube weight, as a fraction of its radius.
_TRICUBE_SPREAD = math.sqrt(35 / 243)


@dataclass(frozen=True, eq=False)
class FirstStage:
    """A pilot, with the number of measurements at each point of its design.

    `radius` is that of its smoothing window, as a fraction of each side.
    """

    pilot: pilots.Pilot
    replicates: int
    radius: float

    @property
    def size(self) -> int:
        return len(self.pilot.design) * self.replicates


@dataclass(frozen=True, eq=False)
class PilotOptions:
    """The options that shape the first stage. `method` is one of METHODS, or a function."""

    domain: Domain
    method: Any
    smoothness: float
    refine: bool
    span: float | None = None
    bandwidth: float | None = None
    grid: int | None = None

    def __post_init__(self) -> None:
        if not callable(self.method):
            one_of(self.method, "pilot", METHODS)
        one_of(self.refine, "refine", (True, False))
        if self.span is not None:
            positive(self.span, "span")
            if self.method != "loess":
                raise ValueError("span belongs to pilot='loess'; the other pilots take bandwidth")
        if self.bandwidth is not None:
            if self.method not in METHODS[1:]:
                raise ValueError(
                    "bandwidth belongs to the pilots 'polynomial', 'kernel' and 'diffusion'; "
                    "'loess' takes span"
                )
            if positive(self.bandwidth, "bandwidth") > 1:
                raise ValueError(
                    f"bandwidth is a fraction of each side, so at most 1, got {self.bandwidth:g}"
                )
        if self.grid is not None:
            whole_number(self.grid, "grid", minimum=3)

    @property
    def rate(self) -> float:
        """The exponent of the pilot's error in location, at the default bandwidth."""
        return compute_single_stage_rate(self._usable_smoothness, self.domain.dimension)

    @property
    def min_size(self) -> int:
        if self.grid is None:
            return 3**self.domain.dimension
        return len(build_full_grid(self.domain, int(self.grid)))

    def build(self, size: int | None = None) -> FirstStage:
        """The first stage that spends at most `size` measurements; by default, the grid once."""
        if self.grid is not None:
            design = build_full_grid(self.domain, int(self.grid))
            if len(design) <= 2 * self.domain.dimension:
                raise ValueError(
                    f"only {len(design)} points of a grid of {self.grid} a side satisfy the "
                    "constraints: use a finer grid, or give a budget in its place"
                )
            replicates = (size or len(design)) // len(design)
        elif size is not None:
            replicates = math.ceil(size / self._compute_max_points(size))
            design = build_near_uniform(self.domain, size // replicates)
        else:
            raise ValueError("the first stage needs a grid or a budget")
        size = len(design) * replicates
        return FirstStage(self._build_pilot(design, size), replicates, self._compute_radius(size))

    @property
    def _usable_smoothness(self) -> float:
        """Smoothers of second order gain nothing from more than three derivatives."""
        second_order = self.method in ("loess", "diffusion")
        return min(self.smoothness, 3) if second_order else self.smoothness

    @property
    def _degree(self) -> int:
        return max(choose_degree(self.smoothness), 1)

    @property
    def _unit_ball_volume(self) -> float:
        d = self.domain.dimension
        return math.pi ** (d / 2) / math.gamma(d / 2 + 1)

    def _compute_radius(self, size: int) -> float:
        """The radius of a smoothing window. By default it is of order n^(-1/(2α+d))."""
        d = self.domain.dimension
        if self.span is not None:
            return (self.span / self._unit_ball_volume) ** (1 / d)
        if self.bandwidth is not None:
            return self.bandwidth / (_TRICUBE_SPREAD if self.method == "diffusion" else 1)
        shrinkage = min(_PUBLISHED_SIZE / size, 1) ** (1 / (2 * self._usable_smoothness + d))
        # A higher degree has less bias and more variance, so it takes a wider window.
        widening = (self._degree + 1) / 2 if self.method in ("polynomial", "kernel") else 1
        return _PUBLISHED_RADIUS * shrinkage * widening

    def _compute_max_points(self, size: int) -> float:
        """Beyond eight points to a radius, replicates tell a smoother as much and cost less."""
        d, radius = self.domain.dimension, self._compute_radius(size)
        min_limit = _PUBLISHED_SIZE if d == 1 else 4096
        max_points = min(max((8 / radius) ** d, min_limit), 4096**d, 1_000_000)
        if self.method == "loess":
            stored_limit = math.sqrt(
                pilots.MAX_STORED_WEIGHTS / min(self._unit_ball_volume * radius**d, 1)
            )
            max_points = min(max_points, stored_limit, 50_000)
        return max(max_points, 2 * self.min_size)

    def _build_pilot(self, design: GridDesign, size: int) -> pilots.Pilot:
        if callable(self.method):
            return pilots.CustomPilot(design, self.method)
        d, radius = self.domain.dimension, self._compute_radius(size)
        if self.method == "loess":
            # On a coarse grid, the window still takes in the two nearest shells of neighbours.
            span = max(self._unit_ball_volume * radius**d, min((2 * d * d + 3) / len(design), 1))
            return pilots.build_loess_pilot(
                design, self.span or round(span, 12), refine=self.refine
            )
        return pilots.ProductPilot(
            design, self.refine, partial(self._compute_weights, radius=radius)
        )

    def _compute_weights(self, nodes: Array, targets: Array, radius: float) -> Array:
        if self.method == "polynomial":
            return axis_weights.local_polynomial_weights(nodes, targets, radius, self._degree)
        if self.bandwidth is None:
            radius = max(radius, 1.5 * nodes[1])
        if self.method == "kernel":
            return axis_weights.kernel_weights(nodes, targets, radius, self._degree)
        return axis_weights.diffusion_weights(nodes, targets, radius * _TRICUBE_SPREAD)


def compute_default_size(published: int, dimension: int) -> int:
    """The size of the full grid that replaces a published one in another dimension."""
    min_side = 5 if dimension <= 5 else 4 if dimension == 6 else 3
    return max(round(published ** (1 / dimension)), min_side) ** dimension


def is_refined_by_default(domain: Domain, grid: int | None, budget: int | None) -> bool:
    """The published set-up, and any grid that the user chose, keep the best grid point."""
    return grid is None and (budget is not None or domain.dimension > 2)


def choose_start(domain: Domain, pilot: Any, **options: Any) -> PilotOptions | Array:
    """Check the `pilot` option: a method, a function, or a location that needs no first stage."""
    if isinstance(pilot, str) or callable(pilot):
        return PilotOptions(domain, pilot, **options)
    for name in ("grid", "span", "bandwidth"):
        if options.get(name) is not None:
            raise ValueError(f"{name} has no use when pilot is a location: there is no first stage")
    return pilots.validate_location(pilot, domain, "pilot")[None]
