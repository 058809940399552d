"""Where a function may be measured: a box, optionally cut by linear constraints."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy.optimize import linprog, nnls

from peakzoom.checks import Array, as_bounds
from peakzoom.designs.grids import shift_inside
from peakzoom.space.box import Box
from peakzoom.space.constraints import Constraints, parse_constraints
from peakzoom.space.factors import Range

# Points keep this fraction of a side clear of each constraint, so rounding cannot carry them over.
_CLEARANCE = 1e-9
_EMPTY_INTERIOR_MESSAGE = (
    "the constraints leave no room within the bounds; "
    "for an equality, leave out one factor and compute it from the others"
)


@dataclass(frozen=True, eq=False)
class Domain:
    """The points within `bounds`, of shape (d, 2), that satisfy `matrix @ x <= limits`."""

    bounds: Array
    matrix: Array | None = None
    limits: Array | None = None

    @property
    def dimension(self) -> int:
        return len(self.bounds)

    @cached_property
    def sides(self) -> Array:
        return np.ptp(self.bounds, axis=1)

    @cached_property
    def box(self) -> Box:
        factors = tuple(Range(low, high, log=False) for low, high in self.bounds)
        return Box(factors, tuple(f"x{axis + 1}" for axis in range(self.dimension)))

    @property
    def constraints(self) -> Constraints:
        return parse_constraints(
            None if self.matrix is None else (self.matrix, self.limits), self.box
        )

    def from_unit(self, unit: Array) -> Array:
        """Invert `box.transform` and clip. The estimates' last digits depend on this rounding."""
        low, high = self.bounds[:, 0], self.bounds[:, 1]
        return np.minimum(np.maximum(low + unit * self.sides, low), high)

    @cached_property
    def faces(self) -> tuple[Array, Array]:
        """The constraints on the unit cube, as unit normals (k, d) and offsets (k,)."""
        if self.matrix is None or self.limits is None:
            return np.empty((0, self.dimension)), np.empty(0)
        normals = self.matrix * self.sides
        lengths = np.linalg.norm(normals, axis=1)
        offsets = (self.limits - self.matrix @ self.bounds[:, 0]) / lengths
        return normals / lengths[:, None], offsets - _CLEARANCE

    def contains(self, points: Array) -> NDArray[np.bool_]:
        """Which of the points (..., d) lie in the domain."""
        inside = np.all((self.bounds[:, 0] <= points) & (points <= self.bounds[:, 1]), axis=-1)
        if self.matrix is None or self.limits is None:
            return inside
        return inside & np.all(points @ self.matrix.T <= self.limits, axis=-1)

    @cached_property
    def extent(self) -> Array:
        """The smallest box around the domain, shape (d, 2)."""
        if self.matrix is None:
            return self.bounds
        axes = np.eye(self.dimension)
        ends = [
            [_minimize_linear(sign * axis, *self.faces) @ axis for axis in axes] for sign in (1, -1)
        ]
        return self.from_unit(np.array(ends)).T

    @cached_property
    def max_half_width(self) -> float:
        """Half the width of the largest cube that fits, as a fraction of each side."""
        if self.matrix is None:
            return 0.5
        normals, offsets = self._halfspaces
        radius = np.abs(normals).sum(axis=1, keepdims=True)
        widen = -np.eye(self.dimension + 1)[-1]
        return float(_minimize_linear(widen, np.hstack([normals, radius]), offsets)[-1])

    def shift_inside(self, centres: Array, half_width: float) -> Array:
        """The nearest centres (..., d) where a cube fits. `half_width` is a fraction of a side."""
        shifted = shift_inside(centres, half_width * self.sides, self.bounds)
        if self.matrix is None:
            return shifted
        normals, offsets = self._halfspaces
        offsets = offsets - half_width * np.abs(normals).sum(axis=1)
        unit = self.box.transform(centres).reshape(-1, self.dimension)
        shifted = shifted.reshape(unit.shape)
        for row in np.flatnonzero(np.any(unit @ normals.T > offsets, axis=1)):
            shifted[row] = self.from_unit(_project_to_polytope(unit[row], normals, offsets))
        return shifted.reshape(centres.shape)

    @cached_property
    def _halfspaces(self) -> tuple[Array, Array]:
        normals, offsets = self.faces
        d = self.dimension
        box_normals, positions = np.vstack([np.eye(d), -np.eye(d)]), np.repeat([1.0, 0.0], d)
        return np.vstack([normals, box_normals]), np.concatenate([offsets, positions])


def build_domain(bounds: ArrayLike, constraints: Any = None) -> Domain:
    """Validate the bounds, and constraints in any form that the search space accepts."""
    domain = Domain(as_bounds(bounds))
    parsed = parse_constraints(constraints, domain.box)
    limits = np.concatenate([parsed.upper, -parsed.lower])
    if not (is_binding := limits != np.inf).any():
        return domain
    matrix = np.vstack([parsed.matrix, -parsed.matrix])[is_binding]
    domain = Domain(domain.bounds, matrix, limits[is_binding])
    if domain.max_half_width < 1e-6:
        raise ValueError(_EMPTY_INTERIOR_MESSAGE)
    return domain


def _minimize_linear(cost: Array, normals: Array, offsets: Array) -> Array:
    """The point of the unit cube that minimises a linear cost, subject to the constraints."""
    solution = linprog(cost, A_ub=normals, b_ub=offsets, bounds=(0, 1))
    if not solution.success:
        raise ValueError(_EMPTY_INTERIOR_MESSAGE)
    return solution.x


def _project_to_polytope(point: Array, normals: Array, offsets: Array) -> Array:
    """The nearest point of a polytope, by way of its dual, a non-negative least-squares problem."""
    system = np.vstack([-normals.T, normals @ point - offsets])
    target = np.eye(len(system))[-1]
    residual = system @ nnls(system, target)[0] - target
    return point - residual[:-1] / residual[-1]
