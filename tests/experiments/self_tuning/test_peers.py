from dataclasses import replace

import numpy as np
import pytest
from noisyopt import minimizeSPSA

import peakzoom as pz
from peakzoom.experiments.problems import BELITSER, YOO_GHOSAL, Problem
from peakzoom.experiments.self_tuning.peers import local, starts, tuning
from peakzoom.experiments.self_tuning.peers.gaussian_process import gaussian_process
from peakzoom.experiments.self_tuning.peers.meter import Meter, natural

TOP = np.array([0.37, 0.58])
DOME = Problem(
    "Dome",
    lambda x: 3 - np.sum((x / [10, 0.01] - TOP) ** 2, axis=-1),
    np.array([[0, 10], [0, 0.01]]),
    TOP * [10, 0.01],
    sigma=0.001,
    budget=240,
)
START = np.array([[0.45, 0.5]])


def meter_on(problem):
    return Meter(problem, np.random.default_rng(0))


def test_the_meter_refuses_to_overspend():
    meter = meter_on(DOME)
    meter(np.zeros((7, 100, 2)), replicates=2)
    assert meter.left == 40
    with pytest.raises(ValueError, match=r"41 measurements .* only 40"):
        meter(np.zeros((41, 2)))


def test_replicates_shrink_the_noise_and_runs_are_independent():
    means = meter_on(DOME).repeated(TOP[None], (4000,), replicates=25)
    assert means.mean() == pytest.approx(3, abs=2e-5)
    assert means.std() == pytest.approx(0.001 / 5, rel=0.05)


PEERS = {
    "zoom": lambda meter: local.zoom(meter, START, 0.2)[0],
    "Kiefer-Wolfowitz": lambda meter: local.kiefer_wolfowitz(meter, START, [0.2], [0.5]),
    "SPSA": lambda meter: local.spsa(meter, START, [0.2], [0.7]),
    "CMA-ES": lambda meter: local.cma_es(meter, START[0], 0.1),
    "Gaussian process": lambda meter: gaussian_process(meter)[0],
}


@pytest.mark.parametrize("peer", PEERS.values(), ids=PEERS)
def test_each_peer_spends_the_budget_and_repeatably_finds_an_easy_peak(peer):
    meter = meter_on(DOME)
    found = peer(meter)
    assert np.ravel(found) == pytest.approx(TOP, abs=0.01)
    assert meter.spent > 0.95 * DOME.budget
    assert np.array_equal(found, peer(meter_on(DOME)))


def test_stacked_spsa_is_noisyopt_run_by_run():
    # In one dimension the random direction cancels, so runs without noise can be compared exactly.
    skewed = Problem("", lambda x: x[..., 0] - x[..., 0] ** 3, np.array([[0.0, 1]]), TOP, 0.0, 41)
    runs = [(0.1, 0.1, 0.3), (0.9, 0.3, 0.2)]
    start, width, gain = np.transpose(runs)
    together = local.spsa(meter_on(skewed), start[:, None], width, gain)
    options = {"bounds": [[0, 1]], "niter": 20, "paired": False, "alpha": 1, "gamma": 1 / 6}
    for (x, c, a), found in zip(runs, together, strict=True):
        alone = minimizeSPSA(lambda x: -skewed.function(x), np.array([x]), a=a, c=c, **options)
        assert found == pytest.approx(alone.x, abs=1e-12)


def test_the_two_stage_peer_is_the_library_procedure():
    exact = replace(BELITSER, sigma=0.0)
    setting = tuning.Setting(starts.Start(625, span=0.085), width=0.1)
    (found,) = tuning.Trials(exact, 0).run(tuning.two_stage, [setting], 1, "test")
    peak = pz.two_stage(exact.function, exact.bounds, grid=25, span=0.085, delta=0.1, replicates=70)
    assert natural(exact, found.locations[0]) == pytest.approx(peak.location, abs=1e-9)
    assert found.heights[0] == pytest.approx(peak.height, abs=1e-9)


def test_the_first_pilot_has_the_grid_of_the_papers():
    assert starts.pilot_sizes(BELITSER)[0] == 25**2
    assert starts.pilot_sizes(YOO_GHOSAL)[0] == 30**2


def test_tuning_finds_the_delta_that_is_known_to_be_best():
    pilot = starts.Start(625, span=0.085)
    (best,) = tuning.Trials(BELITSER, 0).tune(tuning.two_stage, tuning.zoom_settings([pilot]), 1200)
    assert 0.06 < best.width < 0.1


def test_scoring_does_not_reuse_the_noise_of_tuning():
    trials, setting = tuning.Trials(DOME, 0), tuning.Setting(starts.Start(25, span=0.5), 0.2)
    tuned, scored = (
        trials.run(tuning.two_stage, [setting], 5, purpose)[0] for purpose in ("tuning", "scoring")
    )
    assert not np.isin(tuned.heights, scored.heights).any()
