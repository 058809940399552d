"""The self-tuning procedure's own computing time.

The function evaluations take a small part of any time here. The peers are other estimators, so each
is only checked to end near ours. The local ones start close to the true peak and skip the first
stage that they would need.
"""

from dataclasses import replace

import numpy as np
from harness import Case

import peakzoom as pz
from peakzoom.experiments.problems import BELITSER, Problem, unit_cube
from peakzoom.experiments.self_tuning.peers import local
from peakzoom.experiments.self_tuning.peers.gaussian_process import gaussian_process
from peakzoom.experiments.self_tuning.peers.meter import Meter

WIDTH, GAIN = 0.12, 0.03
NEAR = 0.06
MIXED_FACTORS = {
    **{f"x{index}": (0, 1) for index in range(4)},
    "loading": pz.Range(0.01, 10, log=True),
    "passes": pz.Range(1, 9, step=1),
    "solvent": pz.Choice(["THF", "DMF", "MeCN"]),
    "base": pz.Choice(["K2CO3", "Et3N"]),
}
INITIAL_RUN_COUNT = 100


def build_skewed_problem(dimension, budget):
    location = np.linspace(0.35, 0.65, dimension)

    def function(points):
        z = 1.2 * (points - location)
        return np.exp(4 * np.sum(1 + z - np.exp(z), axis=-1))

    return Problem("Skewed", function, unit_cube(dimension), location, sigma=0.05, budget=budget)


def build_planning_case(batch_size):
    """Time the fit to the earlier runs and the first `ask`, in a new study each time."""
    rng = np.random.default_rng(0)
    rows = pz.Study(MIXED_FACTORS, budget=400, batch_size=INITIAL_RUN_COUNT, rng=0).ask()
    data = {name: column.tolist() for name, column in zip(MIXED_FACTORS, rows.T, strict=True)}
    points = np.c_[rows[:, :4].astype(float), (np.log10(data["loading"]) + 2) / 3]
    points = np.c_[points, np.divide(data["passes"], 9)]
    effects = 0.2 * (rows[:, 6] == "DMF") + 0.1 * (rows[:, 7] == "Et3N")
    data["y"] = build_skewed_problem(6, len(rows)).measure(points, rng) + effects
    options = {"budget": 4 * batch_size, "batch_size": batch_size, "response": "y", "rng": 0}
    return Case(
        f"plan a batch of {batch_size}, 8 mixed factors, {len(rows)} runs in hand",
        lambda: pz.Study(MIXED_FACTORS, initial_data=data, **options).ask(),
    )


def maximize(problem, vectorized=True):
    noise = np.random.default_rng(0)
    return pz.maximize(
        lambda points: problem.measure(points, noise),
        problem.bounds,
        budget=problem.budget,
        rng=0,
        vectorized=vectorized,
        progress=False,
    ).location


def peers(problem, gain, *, sequential):
    def meter():
        return Meter(problem, np.random.default_rng(0))

    start = problem.location + 0.02
    batched = {
        "pycma": lambda: local.cma_es(meter(), start, WIDTH / 3),
        "scikit-learn Gaussian process": lambda: gaussian_process(meter())[0],
    }
    spsa = {"noisyopt SPSA": lambda: local.spsa(meter(), start[None], [WIDTH], [gain])}
    return batched | spsa if sequential else batched


def cases():
    laboratory = build_skewed_problem(4, 48)
    yield Case("`maximize`, 48 observations, d = 4", lambda: maximize(laboratory))
    yield from map(build_planning_case, (12, 96))
    note = "all end on the same peak"
    yield Case(
        "`maximize`, 1,255 observations, d = 2",
        lambda: maximize(BELITSER),
        peers(BELITSER, GAIN, sequential=True),
        NEAR,
        note=note,
    )
    yield Case("the same, f called point by point", lambda: maximize(BELITSER, vectorized=False))
    million = replace(BELITSER, budget=1_000_000)
    yield Case(
        "`maximize`, a million observations, d = 2",
        lambda: maximize(million),
        peers(million, GAIN, sequential=False),
        NEAR,
        memory=True,
        note=f"{note}; the peers see means of replicates",
    )
    six = build_skewed_problem(6, 4000)
    yield Case(
        f"`maximize`, {six.budget:,} observations, d = 6",
        lambda: maximize(six),
        peers(six, 0.4, sequential=True),
        NEAR,
        note=note,
    )
    yield Case(
        "`maximize`, a million observations, d = 6",
        lambda: maximize(replace(six, budget=1_000_000)),
        memory=True,
    )
