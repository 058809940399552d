from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from peakzoom.experiments.random_problems import generate_problem
from peakzoom.experiments.self_tuning import runs

INERT_SEED = 4


def test_the_split_into_jobs_changes_nothing(monkeypatch):
    # A small budget keeps the odd seed cheap.
    monkeypatch.setattr(runs, "generate_problem", lambda s: replace(generate_problem(s), budget=28))
    counts = {"published": 0, "height_focus": 0, "yoo_ghosal": 0, "noise": 2}

    def run_jobs(jobs):
        parts = [runs.run_fixed_problems(1, counts, job, jobs) for job in range(jobs)]
        parts += [runs.run_random_problems(1, 0, 2, job, jobs) for job in range(jobs)]
        return pd.concat(parts, ignore_index=True).sort_index(axis=1)

    whole = run_jobs(1)
    assert whole.height_error.nunique() == whole.regret.nunique() == 2
    pd.testing.assert_frame_equal(whole, run_jobs(3), check_dtype=False)


def test_reserved_seeds_are_refused():
    with pytest.raises(ValueError, match="reserved"):
        runs.run_random_problems(1, 999_999, 2, 0, 1)


def test_scores_count_identified_factors_only():
    problem = generate_problem(INERT_SEED)
    peak = runs.run_maximize(problem, 0)
    identified = np.flatnonzero(problem.is_identified)
    assert 0 < len(identified) < problem.dimension

    def score_truth(location, height):
        truth = replace(problem, location=location, function=lambda x: height)
        return runs.score_random_run(truth, peak)

    exact = score_truth(peak.location, peak.height)
    assert [exact[kind] for kind in ("location", "region", "height")] == [1, 1, 1]

    # Move the truth out of the bounds in every inert factor and in one identified factor.
    location = np.where(problem.is_identified, peak.location, 2.0)
    location[identified[0]] = 2.0
    missed = score_truth(location, peak.height + 1.5 * np.ptp(peak.height_interval))
    assert missed["location"] == pytest.approx(1 - 1 / len(identified))
    assert (missed["region"], missed["height"]) == (0, 0)
    assert missed["standardized_height"] == pytest.approx(3)
    assert sum(name.startswith("standardized_x") for name in missed) == len(identified)

    expected = (problem.height - problem.function(peak.location)) / problem.scale
    assert runs.score_random_run(problem, peak)["regret"] == pytest.approx(expected)
