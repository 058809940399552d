import pickle
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import peakzoom as pz
from peakzoom.experiments.problems import BELITSER
from peakzoom.experiments.rates.coverage import score

SQUARE = [(0, 1), (0, 1)]


def add_noise(function, sigma=0.02, seed=0):
    rng = np.random.default_rng(seed)
    return lambda x: function(x) + rng.normal(0, sigma, len(x))


def bump(x, centre=0.4, sharpness=4):
    return np.exp(-sharpness * np.sum((x - centre) ** 2, axis=-1))


def test_intervals_allow_for_the_bias_of_the_published_design():
    f = partial(BELITSER.measure, rng=np.random.default_rng(0))
    peaks = [pz.two_stage(f, SQUARE, vectorized=True) for _ in range(15)]
    hit_counts = pd.DataFrame([score(peak, BELITSER) for peak in peaks]).sum()
    assert np.median([peak.height for peak in peaks]) < BELITSER.height - 0.04
    # At a coverage of 95%, fewer than 12 of 15 has a probability of 0.5%.
    assert hit_counts[["location", "region", "height", "misfit"]].min() >= 12
    assert np.median([np.ptp(peak.location_interval, axis=1) for peak in peaks]) < 0.1  # delta


@pytest.mark.parametrize("procedure", [pz.single_stage, pz.two_stage])
@pytest.mark.parametrize(
    ("function", "status"),
    [
        (bump, "interior"),
        (lambda x: x.sum(axis=1), "boundary"),
        (lambda x: -((x[:, 0] - x[:, 1]) ** 2), "ridge"),
        (lambda x: bump(x, 0.25, 30) + bump(x, 0.75, 30), "ambiguous"),
        (lambda x: 0, "flat"),
    ],
    ids=["bump", "slope", "ridge", "two peaks", "noise"],
)
def test_the_status_names_the_shape(procedure, function, status):
    # A status is right in most runs, not in all.
    peaks = [
        procedure(add_noise(function, 0.05, seed), SQUARE, budget=400, vectorized=True)
        for seed in range(3)
    ]
    assert [peak.status for peak in peaks].count(status) >= 2
    for peak in peaks:
        assert peak.region.contains(peak.location)
        assert peak.height_interval[0] <= peak.height <= peak.height_interval[1]


def test_a_zoom_on_the_wrong_basin_is_not_called_interior():
    f = add_noise(lambda x: bump(x, 0.25, 30) + 0.5 * bump(x, 0.75, 30))
    peak = pz.two_stage(f, SQUARE, pilot=lambda x, y: [0.75, 0.75], vectorized=True)
    assert peak.status == "ambiguous"
    assert np.all(peak.location_interval[:, 0] < 0.26)


def test_a_higher_level_gives_wider_intervals():
    low, high = (
        pz.two_stage(add_noise(bump), SQUARE, vectorized=True, level=level) for level in (0.8, 0.99)
    )
    assert np.all(np.ptp(low.location_interval, axis=1) < np.ptp(high.location_interval, axis=1))


@pytest.mark.parametrize("options", [{}, {"replicates": 1}, {"replicates": 1, "pilot": [0.45]}])
def test_a_quadratic_through_three_points_has_no_lack_of_fit_test(options):
    assert pz.two_stage(add_noise(bump), [(0, 1)], vectorized=True, **options).lack_of_fit is None


def test_the_uncertainty_survives_copies_made_before_its_first_use():
    def run():
        return pz.two_stage(add_noise(bump), SQUARE, vectorized=True)

    interval = np.array(run().height_interval)
    assert_array_equal(pickle.loads(pickle.dumps(run())).height_interval, interval)
    assert_array_equal(replace(run(), names=("a", "b")).height_interval, interval)
    assert_array_equal(run().negated().height_interval, -interval[::-1])


@pytest.mark.parametrize("procedure", [pz.single_stage, pz.multi_stage])
def test_predictions_come_from_all_stages(procedure):
    peak = procedure(add_noise(bump), SQUARE, budget=600, pilot="polynomial", vectorized=True)
    x = np.array([[0.4, 0.4], [0.8, 0.2]])
    assert_allclose(peak.predict(x).mean, bump(x), atol=0.02)
    assert_allclose(peak.negated().predict(x).mean, -bump(x), atol=0.02)
