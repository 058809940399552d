import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import peakzoom as pz
from peakzoom.fixed_designs import schedule


def stage_count(d, **options):
    peak = pz.multi_stage(
        lambda x: -np.sum((x - 0.4) ** 2, axis=1),
        [(0, 1)] * d,
        budget=8000,
        vectorized=True,
        **options,
    )
    return len(peak.stages)


# Each chain starts at γ = (α - 1)/(2α + d), and grows by a factor α - 1 until it reaches 1/(2α).
@pytest.mark.parametrize(
    ("alpha", "d", "options", "stages"),
    [
        (3, 2, {}, 2),  # 1/4 > 1/6
        (3, 6, {}, 2),  # 1/6 = 1/6
        (2.5, 2, {}, 2),  # 3/14 > 1/5
        (2.5, 3, {}, 3),  # 3/16, 9/32 > 1/5
        (2.2, 3, {}, 4),  # 0.162, 0.195, 0.234 > 0.227
        (2.1, 1, {}, 4),  # 0.212, 0.233, 0.256 > 0.238
        (3, 1, {"pilot_rate": 0.02}, 6),  # 0.02, 0.04, 0.08, 0.16, 0.32 > 1/6
        (3, 1, {"pilot_rate": 1 / 24}, 4),  # 1/24, 1/12, 1/6 = 1/6
        (3, 1, {"pilot_rate": 0.1, "pilot": [0.45]}, 2),  # 0.1, 0.2, and no first stage
    ],
)
def test_stage_counts_worked_by_hand(alpha, d, options, stages):
    assert stage_count(d, smoothness=alpha, **options) == stages


# The zooms number the smallest integer above log2(4 + d) - 1.
@pytest.mark.parametrize(("d", "zooms"), [(1, 2), (3, 2), (4, 3)])
def test_stage_counts_with_unknown_smoothness(d, zooms):
    assert stage_count(d, smoothness=None) == 1 + zooms


@pytest.mark.parametrize("d", range(1, 12))
def test_one_zoom_suffices_just_above_the_threshold(d):
    threshold = schedule.compute_two_stage_threshold(d)
    for alpha, zooms in [(threshold + 1e-6, 1), (threshold - 1e-6, 2)]:
        assert len(schedule.compute_zoom_rates(alpha, (alpha - 1) / (2 * alpha + d))) == zooms


def test_each_zoom_has_the_delta_of_the_paper():
    n = 100_000
    peak = pz.multi_stage(
        lambda x: -((x[:, 0] - 5) ** 2),
        [(0, 10)],
        budget=n,
        smoothness=3,
        pilot=[5.1],
        pilot_rate=0.06,
        vectorized=True,
    )
    margin = math.log(math.log(n)) / 2
    orders = np.array([margin * n**-0.06, margin * n**-0.12, n ** (-1 / 6)])
    deltas = [np.ptp(stage.x) / 20 for stage in peak.stages]
    assert_allclose(deltas, schedule.DELTA_CONSTANT * orders)


def test_the_published_budget_gives_the_published_delta():
    assert schedule.compute_delta(1255, 3, 1 / 4) == pytest.approx(0.1)
