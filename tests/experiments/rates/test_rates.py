from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.stats import ks_2samp, linregress

import peakzoom as pz
from peakzoom.experiments.findings import Findings
from peakzoom.experiments.rates.cases import Case, cases
from peakzoom.experiments.rates.findings import agreement
from peakzoom.experiments.rates.problems import NOISES, ReplicateMeans, skewed_peak
from peakzoom.experiments.rates.simulation import errors_by_budget, plan_for, run_many
from peakzoom.experiments.rates.slopes import fit_slope
from peakzoom.fixed_designs.domain import Domain
from peakzoom.fixed_designs.first_stage import PilotOptions
from peakzoom.fixed_designs.multi_stage import plan_multi_stage

DECADES = {"decades": [3, 4]}
SETTINGS = {
    "runs": 3,
    "budgets": 1,
    "resolution": [3],
    "main": {"smoothness": [4], "dimensions": [1, 2], **DECADES},
    "rough": {"smoothness": 2.2, "dimension": 3, **DECADES},
    "unknown": {"cases": [[3, 1]], **DECADES},
    "stranded": DECADES,
    "sequential": {"dimensions": [1], **DECADES},
    "robust": {"smoothness": 3, "dimension": 2, **DECADES},
}


@pytest.mark.parametrize("d", range(1, 7))
def test_the_rival_is_a_little_lower_than_the_peak(d):
    problem = skewed_peak(2.5, d)
    rival = minimize(lambda x: -problem.function(x), [0.1, *problem.location[1:]])
    assert 0.9 < -rival.fun < 0.98
    assert np.sqrt(problem.squared_error(rival.x)) > problem.basin
    points = np.random.default_rng(0).random((5000, d))
    assert problem.function(points).max() < problem.height == 1


@pytest.mark.parametrize("alpha", [2.2, 3, 4])
def test_the_skew_is_of_order_alpha_exactly(alpha):
    problem, steps = skewed_peak(alpha, 2), np.array([0.002, 0.02])
    up, down = (problem.function(problem.location + sign * steps[:, None]) for sign in (1, -1))
    assert_allclose(np.log10((down - up)[1] / (down - up)[0]), alpha, atol=1e-5)


@pytest.mark.parametrize("noise", NOISES)
def test_replicate_means_have_the_law_of_averaged_measurements(noise):
    problem, rng = skewed_peak(3, 2, noise), np.random.default_rng(0)
    point = np.array([[0.75, 0.5]])
    drawn, _ = ReplicateMeans(problem, noise)(point, 4, runs=4000, rng=rng)
    averaged = problem.measure(np.broadcast_to(point, (4000, 4, 2)), rng).mean(axis=1)
    assert ks_2samp(drawn[:, 0], averaged).pvalue > 0.001


def test_the_monte_carlo_runs_what_users_call():
    problem = replace(skewed_peak(2.2, 2), sigma=0.0)
    domain = Domain(problem.bounds)
    plan = plan_multi_stage(domain, PilotOptions(domain, "polynomial", 2.2, True), 2.2, 5000)
    locations, heights = run_many(plan, problem, "gaussian", 3, np.random.default_rng(0))
    peak = pz.multi_stage(
        problem.function, problem.bounds, budget=5000, smoothness=2.2, vectorized=True
    )
    assert_allclose(locations, [peak.location] * 3)
    assert_allclose(heights, peak.height)


def test_every_budget_is_near_its_target_and_split_in_half():
    for case in cases(SETTINGS):
        if case.study in ("main", "rough", "unknown"):
            plan = plan_for(case, skewed_peak(case.smoothness, case.dimension), 10**5, [5])
            assert 0.6e5 < plan.n_evaluations < 1.5e5
            share = plan.first.size / plan.n_evaluations
            assert share == pytest.approx(1 if case.procedure == "single" else 0.5, abs=0.01)


def test_results_do_not_depend_on_the_split():
    run = partial(errors_by_budget, 1, SETTINGS)
    split = pd.concat([run(0, 2), run(1, 2)]).sort_values("location", ignore_index=True)
    pd.testing.assert_frame_equal(split, run(0, 1).sort_values("location", ignore_index=True))


@pytest.mark.parametrize(
    ("case", "theory"),
    [
        (("single", 3, 2), (-1 / 4, -3 / 8)),
        (("two", 4, 3), (-3 / 8, -1 / 2)),
        (("two", 2.5, 4), (-1 / 4, -5 / 12)),
        (("multi", 2.5, 4), (-3 / 10, -1 / 2)),
    ],
)
def test_theory_worked_by_hand(case, theory):
    assert_allclose(Case("main", *case).theory, theory)


def test_slopes_equal_scipy_and_their_errors_match_simulation():
    n, rng = np.logspace(2, 6, 9), np.random.default_rng(0)
    samples = n**-0.4 * np.exp(rng.normal(0, 0.05, (2000, 9)))
    fit = fit_slope(n, samples[0], 0.05 * samples[0])
    peer = linregress(np.log(n), np.log(samples[0]))
    assert_allclose([fit.slope, fit.high], [peer.slope, peer.slope + 2.364624 * peer.stderr], 1e-6)
    assert_allclose(fit.se, np.polyfit(np.log(n), np.log(samples.T), 1)[0].std(), rtol=0.05)


@pytest.mark.parametrize(
    ("slope", "late", "expected"),
    [
        ([-0.5, -0.46], [0, 0], "holds"),
        ([-0.5, -0.4], [0, -0.48], "holds"),
        ([-0.5, -0.4], [0, -0.4], "partly"),
        ([-0.3, -0.4], [-0.3, -0.4], "fails"),
    ],
)
def test_verdicts_follow_the_slopes(slope, late, expected):
    rows = pd.DataFrame({"slope": slope, "late": late, "theory": -0.5})
    assert agreement(Findings("test"), "claim", rows, 0.05)[1] == expected
