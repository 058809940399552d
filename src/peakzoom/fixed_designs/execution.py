"""Execute a plan on the user's function, and report it as a Peak."""

from typing import Any

import numpy as np

from peakzoom.checks import Array
from peakzoom.evaluation import Evaluator, Function, Workers
from peakzoom.fixed_designs.assessment import CompletedRun
from peakzoom.fixed_designs.plan import Plan
from peakzoom.inference.uncertainty import validate_level
from peakzoom.peak import Peak, Stage

# Every measurement is kept, at about 8(d + 1) bytes each.
MAX_BUDGET = 100_000_000


def execute_plan(
    plan: Plan,
    f: Function,
    level: float,
    vectorized: bool,
    workers: Workers,
    progress: bool,
    rng: Any,
) -> Peak:
    """Run the plan as a batch of one."""
    level, total = validate_level(level), plan.n_evaluations
    if total > MAX_BUDGET:
        raise ValueError(f"the design has {total:,} measurements, but the limit is {MAX_BUDGET:,}")
    generator = None if rng is None else np.random.default_rng(rng)
    stages: list[Stage] = []

    def measure(points: Array, replicates: int) -> tuple[Array, Array | None]:
        x = np.repeat(points.reshape(-1, points.shape[-1]), replicates, axis=0)
        order: Any = slice(None) if generator is None else generator.permutation(len(x))
        x = x[order]
        stages.append(Stage(x, evaluator.evaluate(x)))
        y = np.empty(len(x))
        y[order] = stages[-1].y
        return _average_replicates(y.reshape(1, -1, replicates))

    with Evaluator(
        f, vectorized=vectorized, workers=workers, progress=progress, total=total, rng=generator
    ) as evaluator:
        locations, heights, surfaces = plan.run(measure)[-1]
    surface = None if surfaces is None else surfaces[0]
    estimate = locations[0], float(heights[0]), surface
    return CompletedRun(plan.domain, tuple(stages), *estimate, plan.radius, level).build_peak()


def _average_replicates(y: Array) -> tuple[Array, Array | None]:
    """The mean of each point's usable replicates, and their number if any failed."""
    usable = np.isfinite(y)
    if usable.all():
        return y.mean(axis=-1), None
    counts = usable.sum(axis=-1, dtype=float)
    return np.where(usable, y, 0).sum(axis=-1) / np.where(counts > 0, counts, np.nan), counts
