"""The constrained factors: feasibility, and projection onto their constraints and steps."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
lazy from scipy.optimize import milp

from peakzoom.checks import Array
from peakzoom.space.box import Box, Mask
from peakzoom.space.constraints import Constraints
from peakzoom.space.projection import project_to_halfspaces

# Relative to the size of a constraint's terms; it covers settings written with 14 digits.
_ROUNDOFF = 1e-12
# Cached points are drawn with a fixed seed, so that results do not depend on earlier calls.
POOL_SIZE = 1024
# Bounds the integer search deterministically, which a timeout would not.
_MAX_NODES = 20_000


@dataclass(frozen=True, eq=False)
class Polytope(Box):
    """A box cut by constraints. Methods work on settings (n, d), except `project`."""

    constraints: Constraints

    @cached_property
    def tolerances(self) -> Array:
        return _ROUNDOFF * np.abs(self.constraints.matrix) @ np.abs(self.bounds).max(axis=1)

    @cached_property
    def _halfspaces(self) -> tuple[Array, Array, Array]:
        c, (low, high) = self.constraints, self.attainable_bounds
        normals = np.vstack([c.matrix, np.eye(self.dimension)])
        # The margin leaves room for clipping, and for a round trip through model coordinates.
        tolerances = np.append(self.tolerances, _ROUNDOFF * np.abs(self.bounds).max(axis=1)) / 4
        offsets = np.concatenate([c.upper, high, -c.lower, -low])
        rows = np.isfinite(offsets)
        return np.vstack([normals, -normals])[rows], offsets[rows], np.tile(tolerances, 2)[rows]

    def is_feasible(self, settings: Array) -> Mask:
        """Return which rows satisfy the constraints. Bounds and steps are not checked."""
        c, values = self.constraints, settings @ self.constraints.matrix.T
        return np.all(np.maximum(c.lower - values, values - c.upper) <= self.tolerances, axis=-1)

    def compute_limits(self, is_free: Mask) -> tuple[Array, Array]:
        """Return each constraint's limits on the other factors' terms, if `is_free` may vary."""
        c = self.constraints
        terms = c.matrix * is_free * self.attainable_bounds[:, None]
        lower, upper = c.lower - terms.max(axis=0).sum(1), c.upper - terms.min(axis=0).sum(1)
        return lower - self.tolerances / 2, upper + self.tolerances / 2

    def project_continuous(self, targets: Array, scales: Array) -> Array:
        """Project without regard to steps. A coordinate with a scale of 0 is fixed."""
        settings = project_to_halfspaces(targets, scales, *self._halfspaces)
        for end in self.attainable_bounds:
            # Round-off must not leave a part that is absent at 1e-17.
            tolerance = _ROUNDOFF / 100 * np.abs(self.compute_scales(end))
            np.copyto(settings, end, where=np.abs(settings - end) <= tolerance)
        return settings.clip(*self.attainable_bounds)

    def project(self, points: Array) -> Array:
        """Return feasible points near `points`, both in model coordinates."""
        relaxed = self._project_relaxed(points)
        settings = self._round_to_steps(relaxed)
        if (failed := ~self.is_feasible(settings)).any():
            pool, targets = self.transform(self._pool), self.transform(relaxed[failed])
            # Continuous factors are projected again, so the stepped ones choose the neighbour.
            weighted = pool * (self.is_discrete if self.is_discrete.any() else 1)
            distances = np.vecdot(weighted, pool) - 2 * targets @ weighted.T
            nearest = self._pool[distances.round(9).argmin(axis=1)]
            adjusted = self._adjust_continuous(np.where(self.is_discrete, nearest, relaxed[failed]))
            settings[failed] = np.where(self.is_feasible(adjusted)[:, None], adjusted, nearest)
        return self.transform(settings)

    def _project_relaxed(self, points: Array) -> Array:
        def linearize(settings: Array) -> tuple[Array, Array]:
            scales = self.compute_scales(settings)
            return settings + scales * (points - self.transform(settings)), scales

        def compute_distances(settings: Array) -> Array:
            return np.sum((self.transform(settings) - points) ** 2, axis=1)

        targets, scales = linearize(self.inverse_transform(points.clip(*self.point_bounds)))
        best = self.project_continuous(targets, scales)
        if self.is_log.any():
            # Scales many decades apart can defeat the solver; the linear metric cannot.
            failed = ~self.is_feasible(best)
            best[failed] = self.project_continuous(targets[failed], np.ptp(self.bounds, axis=1))
            # Constraints are curved in model coordinates: take Gauss-Newton steps. The last
            # ones are undamped, so that they end on the faces.
            for damping in (0.5, 0.5, 1, 1):
                trial = (1 - damping) * best + damping * self.project_continuous(*linearize(best))
                is_nearer = compute_distances(trial) < compute_distances(best)
                np.copyto(best, trial, where=(is_nearer & self.is_feasible(trial))[:, None])
        return best

    def _adjust_continuous(self, settings: Array) -> Array:
        if self.is_discrete.all():
            return settings
        return self.project_continuous(settings, self.compute_scales(settings) * ~self.is_discrete)

    def _round_to_steps(self, relaxed: Array) -> Array:
        """Round, then move one or two factors by a step while that reduces the violation."""
        if not self.is_discrete.any():
            return relaxed
        settings = self.snap_to_steps(relaxed.copy())
        matrix, (low, high) = self.constraints.matrix, self.attainable_bounds
        lower, upper = self.compute_limits(~self.is_discrete)
        weights = _ROUNDOFF / self.tolerances

        def compute_violations(values: Array) -> Array:
            return np.maximum(np.maximum(lower - values, values - upper), 0) @ weights

        for moves in self._moves:
            rows = np.arange(len(settings))
            for _ in range(4 * self.dimension):  # rounding errs by half a step in each factor
                violations = compute_violations(settings[rows] @ matrix.T)
                rows, violations = rows[violations > 0], violations[violations > 0]
                if not len(rows):
                    break
                x, scales = settings[rows], self.compute_scales(relaxed[rows])
                values = (x @ matrix.T)[:, None] + moves @ matrix.T
                gains = violations[:, None] - compute_violations(values)
                is_blocked = (x + self.steps / 2 > high) @ (moves.T > 0)
                is_blocked |= (x - self.steps / 2 < low) @ (moves.T < 0)
                is_blocked |= gains <= 10 * _ROUNDOFF
                costs = 2 * (x - relaxed[rows]) / scales**2 @ moves.T + scales**-2 @ moves.T**2
                # Rounding makes the index, not the BLAS kernel, break ties.
                costs = (costs / np.where(is_blocked, 1, gains)).round(7)
                best = np.where(is_blocked, np.inf, costs).argmin(axis=1)
                can_move = ~is_blocked.all(axis=1)
                rows = rows[can_move]
                settings[rows] += moves[best[can_move]]
        return self._adjust_continuous(self.snap_to_steps(settings))

    @cached_property
    def _moves(self) -> tuple[Array, Array]:
        steps = np.diag(self.steps)[self.is_discrete]
        singles = np.vstack([steps, -steps])
        return singles, np.vstack([singles, *(a + b for a, b in combinations(singles, 2))])

    def _search_settings(self, count: int) -> Array:
        """Return the feasible results of projecting `count` fixed random points."""
        points = np.random.default_rng(0).random((count, self.dimension))
        settings = self._round_to_steps(self._project_relaxed(points))
        return settings[self.is_feasible(settings)]

    def _solve_integer_program(self, costs: Array) -> Array:
        """Return one feasible row of least cost, or no row."""
        c, (low, high) = self.constraints, self.attainable_bounds
        units = np.where(self.is_discrete, self.steps, high - low)
        lengths, shift = np.abs(c.matrix * units).max(axis=1), c.matrix @ low
        limits = (c.lower - shift) / lengths, (c.upper - shift) / lengths
        solution = milp(
            costs,
            integrality=self.is_discrete.astype(int),
            bounds=(0, np.where(self.is_discrete, self.value_counts - 1, 1)),
            constraints=(c.matrix * units / lengths[:, None], *limits),
            options={"node_limit": _MAX_NODES},
        )
        if solution.x is None:
            return np.empty((0, self.dimension))
        settings = (low + units * solution.x[None]).clip(low, high)
        settings = self._adjust_continuous(self.snap_to_steps(settings))
        return settings[self.is_feasible(settings)]

    @cached_property
    def _feasible_row(self) -> Array:
        """One feasible row, or none if the polytope is empty."""
        found = self._search_settings(8)
        return found[:1] if len(found) else self._solve_integer_program(np.zeros(self.dimension))

    @cached_property
    def _pool(self) -> Array:
        """Feasible settings to fall back on where local search fails."""
        found = [self._feasible_row, self._search_settings(POOL_SIZE)]
        if len(found[1]) < POOL_SIZE / 2:
            axes = np.eye(self.dimension)[self.is_discrete]
            found.extend(map(self._solve_integer_program, [*axes, *-axes]))
        return np.unique(np.vstack(found), axis=0)

    def check_not_empty(self) -> None:
        """Raise ValueError, naming a minimal set of conflicting constraints, if it is empty."""
        if len(self._feasible_row):
            return
        conflict = self
        for row in reversed(range(len(self.constraints))):
            rows = np.delete(np.arange(len(conflict.constraints)), row)
            trial = replace(self, constraints=conflict.constraints.select_rows(rows))
            if len(rows) and not len(trial._feasible_row):
                conflict = trial
        relaxed = conflict.project_continuous(self.bounds.T, np.ptp(self.bounds, axis=1))
        cause = "on the steps" if conflict.is_feasible(relaxed).any() else "within the ranges"
        ranges = ", ".join(
            f"{self.names[axis]} ({self.bounds[axis, 0]:g} to {self.bounds[axis, 1]:g}"
            + (f", step {self.steps[axis]:g})" if self.steps[axis] else ")")
            for axis in np.flatnonzero(conflict.constraints.matrix.any(axis=0))
        )
        descriptions = " and ".join(map(repr, dict.fromkeys(conflict.constraints.descriptions)))
        raise ValueError(
            f"the search space is empty: no setting {cause} of {ranges} satisfies {descriptions}"
        )
