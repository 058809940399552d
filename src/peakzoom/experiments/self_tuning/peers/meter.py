"""The peers' only access to a problem: noisy measurements on the unit cube, within the budget."""

from dataclasses import dataclass

import numpy as np

from peakzoom.checks import Array
from peakzoom.experiments.problems import Problem


def natural(problem: Problem, unit: Array) -> Array:
    """Points of the unit cube in the problem's own units."""
    low, high = problem.bounds.T
    return low + unit * (high - low)


@dataclass
class Meter:
    """Counts the measurements of one run, or of each run in a batch that moves in step."""

    problem: Problem
    rng: np.random.Generator
    spent: int = 0

    @property
    def dimension(self) -> int:
        return len(self.problem.bounds)

    @property
    def left(self) -> int:
        return self.problem.budget - self.spent

    def __call__(self, unit: Array, replicates: int = 1) -> Array:
        """The mean of `replicates` measurements at each point: (..., m, d) gives (..., m)."""
        return self.repeated(unit, (), replicates)

    def repeated(self, unit: Array, runs: tuple[int, ...], replicates: int = 1) -> Array:
        """The same for a batch of shape `runs` that shares its points: gives (*runs, ..., m)."""
        cost = unit.shape[-2] * replicates
        if cost > self.left:
            raise ValueError(f"{cost} measurements were asked for, but only {self.left} are left")
        self.spent += cost
        points = natural(self.problem, unit)
        copies = np.broadcast_to(points, (replicates, *runs, *points.shape))
        noise = self.problem.noise(self.rng, copies).mean(axis=0)
        return self.problem.function(points) + self.problem.sigma * noise
