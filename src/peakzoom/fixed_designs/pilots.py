"""Step 2: estimate the peak from a first-stage design, for a batch of responses at once."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from peakzoom.checks import Array, finite_array
from peakzoom.fixed_designs.domain import Domain
from peakzoom.fixed_designs.grid_design import GridDesign
from peakzoom.fixed_designs.zoom import Zoom
lazy from peakzoom.smoothing.linear import apply_weights
lazy from peakzoom.smoothing.loess import loess, loess_matrix

AxisWeights = Callable[[Array, Array], Array]

# The half-widths of the cubes on which refinement fits the smoothed surface, in grid steps.
_REFINEMENT = (1, 1 / 2, 1 / 8, 1 / 32, 1 / 256)
# LOESS weights are stored up to the first count, and computed afresh up to the second.
MAX_STORED_WEIGHTS, _MAX_WEIGHTS = 20_000_000, 10_000_000_000
_MAX_AXIS_NODES = 5_000


@dataclass(frozen=True, eq=False)
class Pilot(ABC):
    """An estimator of the peak from responses at the points of a design."""

    design: GridDesign

    def __call__(self, y: Array) -> tuple[Array, Array]:
        """Locations (batch, d) and heights (batch,) from responses (batch, n). NaN is left out."""
        usable = np.isfinite(y)
        if usable.all():
            return self._estimate(y)
        found = []
        for row, keep in zip(y, usable, strict=True):
            if keep.sum() <= 2 * self.design.domain.dimension:
                raise ValueError(
                    f"f gave NaN or infinite values at {np.sum(~keep):,} of the {len(keep):,} "
                    "points of the first stage, which leaves too few to smooth"
                )
            found.append(self._restrict_design(keep)._estimate(row[None, keep]))
        locations, heights = map(np.concatenate, zip(*found, strict=True))
        return locations, heights

    def _restrict_design(self, keep: NDArray[np.bool_]) -> Pilot:
        return replace(self, design=self.design.select_nodes(keep))

    @abstractmethod
    def _estimate(self, y: Array) -> tuple[Array, Array]: ...


@dataclass(frozen=True, eq=False)
class SmoothingPilot(Pilot):
    """The best design point of a smoothed surface or, with `refine`, the maximum next to it."""

    refine: bool

    @abstractmethod
    def fitted(self, y: Array) -> Array:
        """The smoothed responses, shape (batch, n)."""

    @abstractmethod
    def _build_evaluator(self, y: Array) -> Callable[[Zoom], Array]:
        """The function that evaluates each smoothed surface at the points of its own cube."""

    def _estimate(self, y: Array) -> tuple[Array, Array]:
        fitted = self.fitted(y)
        locations, heights = self.design.points[fitted.argmax(axis=1)], fitted.max(axis=1)
        if not self.refine:
            return locations, heights
        domain, surface, guesses = self.design.domain, self._build_evaluator(y), locations
        for steps in _REFINEMENT:
            delta = steps * min(self.design.spacing, 0.99 * domain.max_half_width)
            zoom = Zoom.from_domain(domain, guesses, delta)
            values = surface(zoom)
            # Only evaluated points are kept, so the result is never below the best design point.
            best = np.arange(len(y)), values.argmax(axis=1)
            better = values[best] > heights
            locations = np.where(better[:, None], zoom.points[best], locations)
            heights = np.where(better, values[best], heights)
            guesses = zoom.find_maximum(zoom.fit(values))[0]
        return locations, heights


@dataclass(frozen=True, eq=False)
class LoessPilot(SmoothingPilot):
    """LOESS. It is imported on first use, so that the other pilots do not load Numba."""

    span: float
    degree: int

    def __post_init__(self) -> None:
        if self._weight_count > _MAX_WEIGHTS:
            raise ValueError(
                f"LOESS on {len(self.design):,} points with span {self.span:g} needs "
                f"{self._weight_count:.1e} weights, but the limit is {_MAX_WEIGHTS:.0e}: "
                "use pilot='polynomial', or give a budget in place of the grid"
            )
        # Let LOESS reject too small a span before anything is measured.
        terms = math.comb(self.design.domain.dimension + self.degree, self.degree)
        if len(self.design) * min(self.span, 1) < terms + 2:
            self._compute_weights(self.design.points[:1])

    def fitted(self, y: Array) -> Array:
        if len(y) == 1 or self._weight_count > MAX_STORED_WEIGHTS:
            return loess(self.design.points, y, span=self.span, degree=self.degree).fitted
        return apply_weights(self._matrix, y)

    def _build_evaluator(self, y: Array) -> Callable[[Zoom], Array]:
        def evaluate(zoom: Zoom) -> Array:
            rows = self._compute_weights(np.concatenate(zoom.points))
            size = rows.shape[0] // len(y)
            return np.array([rows[k * size : (k + 1) * size] @ row for k, row in enumerate(y)])

        return evaluate

    def _restrict_design(self, keep: NDArray[np.bool_]) -> LoessPilot:
        # The neighbourhoods keep their number of points.
        span = max(min(self.span / float(keep.mean()), 1.0), self.span)
        return replace(self, design=self.design.select_nodes(keep), span=span)

    def _compute_weights(self, points: Array | None) -> Any:
        return loess_matrix(self.design.points, points, span=self.span, degree=self.degree)

    @cached_property
    def _matrix(self) -> Any:
        return self._compute_weights(None)

    @property
    def _weight_count(self) -> float:
        return len(self.design) ** 2 * min(self.span, 1)


@dataclass(frozen=True, eq=False)
class ProductPilot(SmoothingPilot):
    """One smoother applied along each axis in turn. `weights` works on the interval [0, 1]."""

    weights: AxisWeights

    def __post_init__(self) -> None:
        if max(self.design.shape) > _MAX_AXIS_NODES:
            raise ValueError(
                f"the grid has {max(self.design.shape):,} points on a side, but this pilot's "
                f"limit is {_MAX_AXIS_NODES:,}: give a budget in place of the grid"
            )

    def fitted(self, y: Array) -> Array:
        values = _apply_along_axes(self.design.fill_grid(y), self._matrices)
        return values if values.shape == y.shape else values[:, self.design.nodes]

    def _build_evaluator(self, y: Array) -> Callable[[Zoom], Array]:
        grids, extent = self.design.fill_grid(y), Domain(self.design.domain.extent)

        def evaluate(zoom: Zoom) -> Array:
            levels = zoom.centre[:, None] + np.outer([-1, 0, 1], zoom.half_width)
            targets = np.clip(extent.box.transform(levels), 0, 1)
            matrices = [
                self.weights(nodes, targets[..., axis].ravel()).reshape(len(y), 3, -1)
                for axis, nodes in enumerate(self._nodes)
            ]
            return _apply_along_axes(grids, matrices)

        return evaluate

    @property
    def _nodes(self) -> list[Array]:
        return [np.linspace(0, 1, side) for side in self.design.shape]

    @cached_property
    def _matrices(self) -> list[Array]:
        return [self.weights(nodes, nodes) for nodes in self._nodes]


@dataclass(frozen=True, eq=False)
class CustomPilot(Pilot):
    """The user's function from points (n, d) and responses (n,) to a location."""

    estimator: Callable[[Array, Array], ArrayLike]

    def _estimate(self, y: Array) -> tuple[Array, Array]:
        points, domain = self.design.points, self.design.domain
        found = [self.estimator(points.copy(), row.copy()) for row in y]
        locations = [
            validate_location(location, domain, "the pilot's estimate") for location in found
        ]
        return np.array(locations), np.full(len(y), np.nan)


def build_loess_pilot(
    design: GridDesign, span: float, degree: int = 1, refine: bool = False
) -> SmoothingPilot:
    """The published pilot. Its weights are built once, and serve every batch."""
    return LoessPilot(design, refine, span, degree)


def validate_location(values: ArrayLike, domain: Domain, name: str) -> Array:
    """Return one point of the domain, shape (d,)."""
    point = np.atleast_1d(finite_array(values, name))
    if point.shape != (domain.dimension,):
        raise ValueError(f"{name} must have shape ({domain.dimension},), got {point.shape}")
    if not domain.contains(point):
        raise ValueError(f"{name} must lie within the bounds and constraints, got {point}")
    return point


def _apply_along_axes(grids: Array, matrices: list[Array]) -> Array:
    """Apply a matrix (m, k), or one for each grid, along each axis. The result is flattened."""
    for matrix in matrices:
        # The smoothed axis moves to the end, which brings the next one to the front.
        grids = grids.reshape(len(grids), matrix.shape[-1], -1).mT @ matrix.mT
    return grids.reshape(len(grids), -1)
