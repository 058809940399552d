"""Run the library's plans over a range of budgets, and over a range of δ."""

import math
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from peakzoom.checks import Array
from peakzoom.experiments.montecarlo import blocks, mean, quantile, stream
from peakzoom.experiments.problems import Problem
from peakzoom.experiments.rates.cases import Case, cases
from peakzoom.experiments.rates.problems import ReplicateMeans, skewed_peak
from peakzoom.fixed_designs.domain import Domain
from peakzoom.fixed_designs.first_stage import FirstStage, PilotOptions
from peakzoom.fixed_designs.kiefer_wolfowitz import run_iterations
from peakzoom.fixed_designs.multi_stage import plan_multi_stage
from peakzoom.fixed_designs.plan import Plan
from peakzoom.fixed_designs.two_stage import plan_two_stage

_VALUES_AT_ONCE = 1_000_000


def errors_by_budget(seed: int, settings: dict[str, Any], job: int, jobs: int) -> pd.DataFrame:
    """One row for each case and budget: the median errors and the share of wrong peaks."""
    cells = [
        (case, budget)
        for case in cases(settings)
        for budget in _spaced(settings[case.study]["decades"], settings["budgets"])
    ]
    rows = []
    for case, target in cells[job::jobs]:
        problem = skewed_peak(case.smoothness, case.dimension, case.noise)
        rng, runs = stream(seed, "rates", *case, round(target)), settings["runs"]
        if case.procedure == "sequential":
            budget, stages, locations, heights = _sequential(problem, round(target), runs, rng)
        else:
            plan = plan_for(case, problem, round(target), settings["resolution"])
            budget, stages = plan.n_evaluations, 1 + len(plan.steps)
            locations, heights = run_many(plan, problem, case.noise, runs, rng)
        distances = np.sqrt(problem.squared_error(locations))
        summaries = {
            "location": quantile(distances),
            "height": quantile(np.abs(heights - problem.height)),
            "wrong": mean(distances > problem.basin),
        }
        row = {**case._asdict(), "n": budget, "stages": stages}
        for name, estimate in summaries.items():
            row |= {name: estimate.value, f"{name}_se": estimate.se}
        rows.append(row)
    return pd.DataFrame(rows)


def errors_by_delta(seed: int, settings: dict[str, Any]) -> pd.DataFrame:
    """Theorem 1's two terms, for a zoom centred on the peak.

    The bias is the error without noise, and the spread is the median distance from that answer.
    """
    theorem, rows = settings["theorem"], []
    for alpha in settings["main"]["smoothness"]:
        problem = skewed_peak(alpha, theorem["dimension"])
        domain, centre = Domain(problem.bounds), problem.location[None]
        for k, delta in enumerate(_spaced(theorem["delta_decades"], theorem["deltas"])):
            plan = plan_two_stage(domain, centre, alpha, 10 ** theorem["decade"], delta)
            exact = plan.run(partial(_noiseless, problem))[-1][:2]
            rng = stream(seed, "rates by delta", alpha, k)
            noisy = run_many(plan, problem, "gaussian", settings["runs"], rng)
            truths = problem.location, np.array(problem.height)
            for j, target in enumerate(("location", "height")):
                found, limit = noisy[j].reshape(settings["runs"], -1), exact[j][0]
                spread = quantile(np.linalg.norm(found - limit, axis=1))
                rows.append(
                    {
                        "smoothness": alpha,
                        "delta": delta,
                        "target": target,
                        "bias": np.linalg.norm(limit - truths[j]),
                        "spread": spread.value,
                        "spread_se": spread.se,
                        "error": np.median(np.linalg.norm(found - truths[j], axis=1)),
                    }
                )
    return pd.DataFrame(rows)


def run_many(
    plan: Plan, problem: Problem, noise: str, runs: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The final locations and heights of independent runs, in batches that fit in memory."""
    size = len(plan.first.pilot.design) if isinstance(plan.first, FirstStage) else 1
    measure = ReplicateMeans(problem, noise)
    finals = [
        plan.run(partial(measure, runs=len(block), rng=rng))[-1]
        for block in blocks(runs, max(_VALUES_AT_ONCE // size, 1))
    ]
    return np.vstack([f.locations for f in finals]), np.hstack([f.heights for f in finals])


def plan_for(case: Case, problem: Problem, budget: int, resolution: list[float]) -> Plan:
    """A case's plan for about `budget` measurements."""
    domain, alpha = Domain(problem.bounds), case.smoothness
    if case.pilot == "exact":
        return plan_multi_stage(domain, problem.location[None], None, budget)
    if case.study == "robust":
        return plan_two_stage(domain, PilotOptions(domain, case.pilot, alpha, True), alpha, budget)
    parts = 1 if case.procedure == "single" else 2
    assumed = 2.0 if case.procedure == "unknown" else alpha
    points_per_bandwidth = resolution[min(case.dimension, len(resolution)) - 1]
    choice, size = _replicated_grid(domain, assumed, budget // parts, points_per_bandwidth)
    if case.procedure == "single":
        return Plan(domain, choice.build(size))
    # A margin of a few measurements keeps rounding from costing the grid a replicate.
    margin = 5**case.dimension
    budget = 2 * size + margin
    share = 0.5 + margin / budget
    if case.procedure == "two":
        return plan_two_stage(domain, choice, alpha, budget, first_share=share)
    known = None if case.procedure == "unknown" else alpha
    return plan_multi_stage(domain, choice, known, budget, first_share=share)


def _replicated_grid(
    domain: Domain, smoothness: float, size: int, points_per_bandwidth: float
) -> tuple[PilotOptions, int]:
    """A grid that is refined in step with the bandwidth, and the nearest size that it divides."""
    d = domain.dimension
    exponent = -1 / (2 * smoothness + d)
    # Budgets are round numbers, so without the rounding a last bit could change the grid.
    wanted = math.ceil(round(points_per_bandwidth / size**exponent, 6)) + 1
    side = min(wanted, int(round(size ** (1 / d), 6)))
    size = side**d * round(size / side**d)
    choice = PilotOptions(domain, "polynomial", smoothness, True, None, size**exponent, side)
    return choice, size


def _spaced(decades: list[float], count: int) -> Array:
    return np.logspace(decades[0], decades[1], count)


def _noiseless(problem: Problem, points: Array, replicates: int) -> tuple[Array, None]:
    return problem.function(points), None


def _sequential(
    problem: Problem, budget: int, runs: int, rng: np.random.Generator
) -> tuple[int, int, Array, Array]:
    cost = 2 * len(problem.bounds) + 1
    starts = np.tile(problem.bounds.mean(axis=1), (runs, 1))
    iterations = budget // cost
    found = run_iterations(partial(problem.measure, rng=rng), starts, problem.bounds, iterations)
    return iterations * cost, iterations, *found
