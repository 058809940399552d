"""Runs of `maximize`, called as a user would call it, and their errors."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from peakzoom.checks import Array
from peakzoom.experiments.montecarlo import blocks, stream
from peakzoom.experiments.problems import BELITSER, YOO_GHOSAL, Problem, unit_cube
from peakzoom.experiments.random_problems import FIRST_RESERVED_SEED, generate_problem
from peakzoom.experiments.scoring import get_uncertainty, score_coverage, standardize_errors
from peakzoom.experiments.self_tuning.methods import DEFAULT, HEIGHT_FOCUS
from peakzoom.experiments.synthetic_problem import SyntheticProblem
from peakzoom.peak import Peak
from peakzoom.study.optimize import maximize

PUBLISHED_PROBLEMS = (BELITSER, YOO_GHOSAL)
NOISE_NAME = "Pure noise"
NOISE_PROBLEMS = tuple(
    Problem(
        NOISE_NAME,
        lambda points: np.zeros(points.shape[:-1]),
        unit_cube(dimension),
        np.full(dimension, 0.5),
        sigma=1.0,
        budget=budget,
    )
    for dimension, budget in ((1, 24), (2, 40), (4, 60))
)


def run_fixed_problems(seed: int, runs: Mapping[str, int], job: int, jobs: int) -> pd.DataFrame:
    """One job's runs on the published functions and on `NOISE_PROBLEMS`, which take turns."""
    plan = {
        "published": ((BELITSER,), DEFAULT, "both"),
        "height_focus": ((BELITSER,), HEIGHT_FOCUS, "height"),
        "yoo_ghosal": ((YOO_GHOSAL,), DEFAULT, "both"),
        "noise": (NOISE_PROBLEMS, DEFAULT, "both"),
    }
    rows = []
    for key, (problems, method, focus) in plan.items():
        for (run,) in blocks(runs[key], 1, job, jobs):
            problem = problems[run % len(problems)]
            peak = run_maximize(problem, seed, run, focus)
            rows.append(
                {"problem": problem.name, "method": method, "run": run, "status": peak.status}
                | compute_errors(problem, peak.location, np.asarray(peak.height))
                | score_coverage(peak, problem.location, problem.height)
            )
    return pd.DataFrame(rows)


def run_random_problems(
    seed: int, first_seed: int, problem_count: int, job: int, jobs: int
) -> pd.DataFrame:
    """One job's generated problems, run once each. `seed` sets the noise and the designs."""
    if first_seed + problem_count > FIRST_RESERVED_SEED:
        raise ValueError(
            f"first_seed={first_seed} and problem_count={problem_count} reach the reserved "
            f"seeds, which start at {FIRST_RESERVED_SEED}"
        )
    rows = []
    for (index,) in blocks(problem_count, 1, job, jobs):
        problem = generate_problem(first_seed + index)
        scores = score_random_run(problem, run_maximize(problem, seed))
        rows.append({"problem_seed": first_seed + index} | scores)
    return pd.DataFrame(rows)


def run_maximize(
    problem: Problem | SyntheticProblem, seed: int, run: int = 0, focus: str = "both"
) -> Peak:
    """The procedure sees the bounds, the budget and its measurements, and nothing else."""
    noise_rng, design_rng = (stream(seed, use, problem.name, run) for use in ("noise", "design"))
    return maximize(
        lambda points: problem.measure(points, noise_rng),
        problem.bounds,
        budget=problem.budget,
        rng=design_rng,
        vectorized=True,
        focus=focus,
        progress=False,
    )


def compute_errors(problem: Problem, locations: Array, heights: Array) -> dict[str, Array]:
    return {
        "squared_error": problem.squared_error(locations),
        "height_error": heights - problem.height,
    }


def score_random_run(problem: SyntheticProblem, peak: Peak) -> dict[str, Any]:
    """Regret, coverage and errors over half-widths. Inert factors have no standardized error."""
    uncertainty = get_uncertainty(peak)
    errors = standardize_errors(
        np.append(peak.location - problem.location, peak.height - problem.height),
        np.vstack([uncertainty.location_interval, uncertainty.height_interval]),
    )
    return {
        "family": problem.family,
        "noise_kind": problem.noise_kind,
        "dimension": problem.dimension,
        "budget": problem.budget,
        "status": peak.status,
        "regret": (problem.height - float(problem.function(peak.location))) / problem.scale,
        **score_coverage(peak, problem.location, problem.height, problem.is_identified),
        "standardized_height": errors[-1],
        **{f"standardized_x{i + 1}": errors[i] for i in np.flatnonzero(problem.is_identified)},
    }
