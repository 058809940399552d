"""How often the intervals of the fixed designs hold the truth, as users call them."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from peakzoom.experiments.montecarlo import blocks, stream
from peakzoom.experiments.problems import BELITSER, YOO_GHOSAL, Problem
from peakzoom.experiments.rates.problems import skewed_peak
from peakzoom.experiments.scoring import get_uncertainty, score_coverage
from peakzoom.fixed_designs.multi_stage import multi_stage
from peakzoom.fixed_designs.single_stage import single_stage
from peakzoom.fixed_designs.two_stage import two_stage
from peakzoom.peak import Peak

# The labels are LaTeX.
SETUPS: dict[str, tuple[Problem, Callable[..., Peak]]] = {
    "One stage, as published": (BELITSER, single_stage),
    "Two stages, as published": (BELITSER, two_stage),
    "Two stages, Yoo--Ghosal": (
        YOO_GHOSAL,
        partial(two_stage, grid=30, span=0.02, delta=0.06, replicates=96),
    ),
    r"Two stages, $\alpha=3$, $d=1$": (skewed_peak(3, 1), partial(two_stage, budget=300)),
    r"Two stages, $\alpha=2.5$, $d=1$": (
        skewed_peak(2.5, 1),
        partial(two_stage, budget=20_000, smoothness=2.5),
    ),
    r"Two stages, $\alpha=3$, $d=2$, heavy tails": (skewed_peak(3, 2, "heavy"), two_stage),
    r"Two stages, $\alpha=3$, $d=2$, uneven noise": (skewed_peak(3, 2, "uneven"), two_stage),
    r"Multi-stage, $\alpha=2.5$, $d=3$": (
        skewed_peak(2.5, 3),
        partial(multi_stage, budget=4000, smoothness=2.5),
    ),
}


def coverage_runs(seed: int, runs: int, job: int, jobs: int) -> pd.DataFrame:
    rows = []
    for order, (label, (problem, procedure)) in enumerate(SETUPS.items()):
        for (run,) in blocks(runs, 1, job, jobs):
            f = partial(problem.measure, rng=stream(seed, "rates coverage", label, run))
            peak = procedure(f, problem.bounds, vectorized=True, progress=False)
            rows.append({"order": order, "label": label, "run": run, **score(peak, problem)})
    return pd.DataFrame(rows)


def score(peak: Peak, problem: Problem) -> dict[str, float]:
    """What one run's 95% statements got right. `location` is a share of the coordinates."""
    found = get_uncertainty(peak)
    return {
        "n": peak.n_evaluations,
        **score_coverage(peak, problem.location, problem.height),
        "interior": float(found.status == "interior"),
        "misfit": float(found.lack_of_fit.p_value < 0.05) if found.lack_of_fit else np.nan,
    }
