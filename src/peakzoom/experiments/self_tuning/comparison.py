"""Every peer on the two published functions."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from peakzoom.experiments.montecarlo import stream
from peakzoom.experiments.problems import Problem
from peakzoom.experiments.self_tuning import methods
from peakzoom.experiments.self_tuning.peers import starts, tuning
from peakzoom.experiments.self_tuning.peers.gaussian_process import gaussian_process
from peakzoom.experiments.self_tuning.peers.meter import Meter, natural
from peakzoom.experiments.self_tuning.peers.tuning import Estimates, Setting, Trials
from peakzoom.experiments.self_tuning.runs import PUBLISHED_PROBLEMS, compute_errors


def run_peers(seed: int, runs: Mapping[str, int], job: int, jobs: int) -> dict[str, pd.DataFrame]:
    """One job's problems: the errors of each run, and the settings that tuning chose."""
    tables, chosen = [], []
    for problem in PUBLISHED_PROBLEMS[job::jobs]:
        for name, setting, found in peer_estimates(problem, seed, runs):
            labels = {"problem": problem.name, "method": name}
            locations = natural(problem, found.locations)
            tables.append(pd.DataFrame(labels | compute_errors(problem, locations, found.heights)))
            if setting is not None:
                chosen.append(labels | vars(setting.start) | setting._asdict())
    if not tables:
        return {"runs": pd.DataFrame(), "settings": pd.DataFrame()}
    scored = pd.concat([table.reset_index(names="run") for table in tables])
    return {"runs": scored, "settings": pd.DataFrame(chosen).drop(columns="start")}


def peer_estimates(
    problem: Problem, seed: int, runs: Mapping[str, int]
) -> Iterator[tuple[str, Setting | None, Estimates]]:
    """Each peer's name, its tuned setting, and its estimates on noise that tuning never saw."""
    trials = Trials(problem, seed)
    for name, method, setting, count in _tuned_peers(trials, runs):
        yield name, setting, trials.run(method, [setting], count, f"scoring {name}")[0]
    found = [
        gaussian_process(Meter(problem, stream(seed, "Gaussian process", problem.name, run)))
        for run in range(runs["gaussian_process"])
    ]
    yield methods.GAUSSIAN_PROCESS, None, Estimates(*map(np.array, zip(*found, strict=True)))


def _tuned_peers(
    trials: Trials, runs: Mapping[str, int]
) -> Iterator[tuple[str, tuning.Method, Setting, int]]:
    problem, dimension = trials.problem, len(trials.problem.bounds)
    tuning_runs = runs["tuning"]

    alone = trials.best_start(starts.single_stage_starts(problem), tuning_runs)
    yield methods.SINGLE_STAGE, tuning.single_stage, Setting(alone), runs["gradient"]

    pilots = [
        trials.best_start(starts.loess_starts(size, dimension), tuning_runs)
        for size in starts.pilot_sizes(problem)
    ]
    zooms = trials.tune(tuning.two_stage, tuning.zoom_settings(pilots), tuning_runs)
    published = next(setting for setting in zooms if setting.start == pilots[0])
    yield methods.TWO_STAGE, tuning.two_stage, published, runs["two_stage"]
    yield methods.FREE_GRID, tuning.two_stage, zooms[0], runs["two_stage"]

    candidates = tuning.gradient_settings(problem, pilots)
    for name, method in (
        (methods.KIEFER_WOLFOWITZ, tuning.kiefer_wolfowitz),
        (methods.SPSA, tuning.spsa),
    ):
        best = trials.tune(method, candidates, tuning_runs // 4)[0]
        yield name, method, best, runs["gradient"]

    # pycma makes one run at a time, which is too slow for more than a few first steps.
    steps = [Setting(zooms[0].start, zooms[0].width * share) for share in (0.25, 0.5, 1)]
    best = trials.best_first(tuning.cma_es, steps, runs["cma_es"] // 4)[0]
    yield methods.CMA_ES, tuning.cma_es, best, runs["cma_es"]
