"""Sample a polytope approximately uniformly in model coordinates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from peakzoom.checks import Array
from peakzoom.space.factors import TOLERANCE
from peakzoom.space.polytope import POOL_SIZE, Polytope

# Below this acceptance rate, rejection sampling costs more than the random walk.
_MIN_ACCEPTANCE = 0.05
# Steps per factor that take the walk from its start to the uniform distribution.
_BURN_IN = 20


@dataclass(frozen=True, eq=False)
class PolytopeSampler:
    """Rejection sampling if the polytope fills enough of its box, and otherwise hit-and-run."""

    polytope: Polytope

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Return `count` feasible points."""
        polytope = self.polytope
        if self._acceptance >= _MIN_ACCEPTANCE:
            points = np.empty((0, polytope.dimension))
            while (missing := count - len(points)) > 0:
                accepted = self._draw_accepted(int(missing / self._acceptance) + 32, rng)
                points = np.vstack([points, accepted])
            return points[:count]
        settings = self._chains[np.resize(rng.permutation(POOL_SIZE), count)]
        settings = self._walk(settings, 2 * polytope.dimension, rng)
        return polytope.project(polytope.transform(settings))

    def _draw_accepted(self, count: int, rng: np.random.Generator) -> Array:
        points = self.polytope.map_quantiles(rng.random((count, self.polytope.dimension)))
        return points[self.polytope.is_feasible(self.polytope.inverse_transform(points))]

    @cached_property
    def _acceptance(self) -> float:
        return len(self._draw_accepted(POOL_SIZE, np.random.default_rng(0))) / POOL_SIZE

    @cached_property
    def _starts(self) -> Array:
        """Averages of boundary points, which lie in the relative interior."""
        polytope, rng = self.polytope, np.random.default_rng(0)
        width = np.ptp(polytope.bounds, axis=1)
        targets = polytope.bounds[:, 0] + width * rng.uniform(-1, 2, (POOL_SIZE // 4, len(width)))
        settings = polytope.project_continuous(targets, width)
        return settings[rng.integers(len(settings), size=(len(width) + 1, POOL_SIZE))].mean(axis=0)

    @cached_property
    def _chains(self) -> Array:
        step_count = _BURN_IN * self.polytope.dimension
        return self._walk(self._starts, step_count, np.random.default_rng(1))

    @cached_property
    def _directions(self) -> Array:
        """Sparse directions, which mix fast, and chords, which follow thin oblique polytopes."""
        c, rng = self.polytope.constraints, np.random.default_rng(2)
        width = np.ptp(self.polytope.bounds, axis=1)
        equalities = c.matrix[c.lower == c.upper] * width
        equalities /= np.linalg.norm(equalities, axis=1, keepdims=True)
        ranks = rng.random((POOL_SIZE // 2, len(width))).argsort(axis=1)
        # Project an axis onto the null space of the equalities, within a few random factors.
        restricted = equalities * (ranks <= len(equalities))[:, None]
        sparse = (ranks == 0).astype(float)
        sparse -= np.matvec(np.linalg.pinv(restricted, 1e-10), np.matvec(restricted, sparse))
        chords = np.diff(self._starts[: POOL_SIZE // 4], axis=0) / width
        directions = np.vstack([sparse, chords])
        directions[np.abs(directions) < TOLERANCE] = 0
        return directions[directions.any(axis=1)] * width

    def _walk(self, settings: Array, step_count: int, rng: np.random.Generator) -> Array:
        polytope, directions = self.polytope, self._directions
        if not len(directions):
            return settings
        # Half a step beyond each end gives the end steps their full probability after rounding.
        low, high = polytope.attainable_bounds
        margin = np.where(polytope.is_log, 0, polytope.steps / 2)
        normals, offsets, _ = polytope.constraints.faces
        normals = np.vstack([normals, np.eye(len(low)), -np.eye(len(low))])
        offsets = np.concatenate([offsets, high + margin, margin - low])[:, None]
        rates = normals @ directions.T
        rates[np.abs(rates) <= TOLERANCE * np.abs(normals) @ np.abs(directions.T)] = 0
        rows = np.arange(len(settings))
        for _ in range(step_count):
            choice = rng.integers(len(directions), size=len(rows))
            direction = directions[choice]
            inverse = rates[:, choice] / np.maximum(offsets - normals @ settings.T, 1e-100)
            start, stop = 1 / inverse.min(axis=0), 1 / inverse.max(axis=0)
            quantile = rng.random(len(rows))
            distance = start + quantile * (stop - start)
            if polytope.is_log.any():
                # Propose uniformly in one moving factor's model coordinate. Metropolis
                # acceptance accounts for the density 1/x of the other logarithmic factors.
                axis = (rng.random(settings.shape) + (direction != 0)).argmax(axis=1)
                value, rate = settings[rows, axis], direction[rows, axis]
                is_log = polytope.is_log[axis]
                ends = np.where(is_log, np.maximum(value + rate * [start, stop], low[axis]), 1)
                proposal = ends[0] * (ends[1] / ends[0]) ** quantile
                distance = np.where(is_log, (proposal - value) / rate, distance)
                growth = np.ones_like(settings)
                moved = np.maximum(settings + distance[:, None] * direction, low)
                np.divide(moved, settings, out=growth, where=polytope.is_log)
                growth[rows, axis] = 1
                distance *= rng.random(len(rows)) * growth.prod(axis=1) < 1
            settings = (settings + distance[:, None] * direction).clip(low - margin, high + margin)
        return settings
