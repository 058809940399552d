from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from peakzoom import locate
from peakzoom.models.polynomial import monomials


def test_the_estimate_is_the_quadratic_s_stationary_point_in_the_first_block(trial):
    peak = locate(trial, "gain", block="day")
    canonical = peak.summary().canonical
    assert (peak.model, peak.status, peak.names) == ("quadratic", "interior", ("temp", "time"))
    assert_allclose(peak.location, canonical.stationary_point)
    assert peak.height == pytest.approx(canonical.height)
    assert peak.region.contains([172, 55])
    # Nine distinct points cannot rule out a sharper peak between them, so the interval is wide.
    low, high = peak.height_interval
    assert low < 80 < high < low + np.ptp(trial.gain) / 2
    assert peak.lack_of_fit.p_value == pytest.approx(peak.summary().anova.p["lack of fit"])


def test_a_block_s_constant_moves_nothing(trial):
    peak = locate(trial, "gain", block="day")
    trial.loc[trial.day == "tue", "gain"] += 1000
    moved = locate(trial, "gain", block="day")
    assert_allclose(moved.location, peak.location)
    assert_allclose(moved.location_interval, peak.location_interval, rtol=1e-3)
    assert moved.height == pytest.approx(peak.height)


def test_intervals_cover_a_peak_that_is_not_quadratic(composite):
    z, rng, hits, widths = composite[0], np.random.default_rng(1), [], []
    for _ in range(15):
        location = rng.uniform(-0.4, 0.4, 2)
        peak = locate(z, np.exp(-np.sum((z - location) ** 2, axis=1) / 3) + rng.normal(0, 0.03, 14))
        low, high = peak.location_interval.T
        hits.append([*((low < location) & (location < high)), peak.region.contains(location)])
        widths.append(np.max(high - low))
    # At a coverage of 95%, fewer than 12 of 15 has a probability of 0.5%.
    assert np.sum(hits, axis=0).min() >= 12
    assert np.median(widths) < np.ptp(z) / 2


def test_a_composite_design_covers_the_height_of_a_narrow_bump(composite):
    z, rng, hit_count = composite[0], np.random.default_rng(2), 0
    for location in rng.uniform(-0.4, 0.4, (12, 2)):
        y = np.exp(-np.sum((z - location) ** 2, axis=1) / (2 * 0.7**2)) + rng.normal(0, 0.03, 14)
        low, high = locate(z, y).height_interval
        hit_count += low < 1 < high
    # At a coverage of 95%, fewer than 9 of 12 has a probability of 0.2%.
    assert hit_count >= 9


def test_a_weak_factor_of_a_cubic_is_covered():
    location, hit_count = np.array([0.4, 0.5, 0.6, 0.45]), 0
    for rng in np.random.default_rng(3).spawn(6):
        x = rng.random((250, 4))
        y = -((x - location) ** 2 * (1 + 0.8 * (x - location))) @ [2, 2, 2, 0.15]
        low, high = locate(x, rng.normal(y, 0.05)).location_interval[3]
        hit_count += low < location[3] < high
    assert hit_count >= 5


def test_pure_noise_is_seldom_a_peak(composite):
    rng = np.random.default_rng(2)
    statuses = [locate(composite[0], rng.normal(size=14)).status for _ in range(12)]
    # At rates of 1% and 95%, each bound fails with a probability below 1%.
    assert statuses.count("interior") <= 1
    assert statuses.count("flat") >= 9


def test_a_saddle_is_named_and_no_interior_peak_is_claimed(composite):
    z = composite[0]
    peak = locate(z, z[:, 0] ** 2 - z[:, 1] ** 2 + np.random.default_rng(3).normal(0, 0.05, 14))
    assert peak.status != "interior"
    assert "saddle" in str(peak)


def test_a_trend_is_not_followed_into_an_unmeasured_corner(composite):
    z = composite[0]
    peak = locate(z, z.sum(axis=1) + np.random.default_rng(4).normal(0, 0.05, 14))
    assert peak.status == "boundary"
    assert_allclose(peak.location, [1, 1], atol=0.1)
    assert peak.next_points.sum(axis=1).mean() > 2.5


def test_a_two_level_factorial_gives_the_direction_of_ascent():
    z = np.array(2 * list(product([-1.0, 1.0], repeat=3)))
    peak = locate(z, z @ [2, -1, 1] + np.random.default_rng(5).normal(0, 0.1, 16))
    assert peak.status != "interior"
    assert_allclose(peak.location, [1, -1, 1], atol=0.2)
    assert "cannot fit and check a quadratic" in str(peak)
    assert peak.summary().omitted == ("x1^2", "x2^2", "x3^2")
    assert peak.summary().canonical is None


def test_a_quadratic_that_the_replicates_reject_is_not_used():
    x = np.repeat([0.0, 1, 2, 3, 4], 4)
    peak = locate(x, x * np.exp(-x) + np.random.default_rng(6).normal(0, 0.005, 20))
    assert peak.model == "flexible"
    assert peak.lack_of_fit.p_value < 1e-6
    assert peak.location[0] == pytest.approx(1, abs=0.4)


def test_a_factorial_with_centre_points_names_its_effects_and_cannot_place_the_peak(trial):
    first = trial[:7].drop(columns="day")
    peak = locate(first, "gain")
    assert peak.status not in ("interior", "flat")
    assert "temp (higher is better), time (lower is better), temp:time, curvature." in str(peak)
    assert "cannot place the peak" in str(peak)
    x = np.vstack([first[["temp", "time"]], peak.next_points])
    assert np.linalg.matrix_rank(monomials((x - [170, 60]) / 10, 2)) == 6


@pytest.mark.parametrize("dimension", [6, 11])
def test_a_13_run_screening_design_names_its_two_strong_factors(dimension):
    generator = [1, 1, -1, 1, 1, 1, -1, -1, -1, 1, -1]
    z = np.vstack([*(np.roll(generator, k) for k in range(11)), [-1] * 11, [0] * 11])[:, :dimension]
    y = 3 * z[:, 0] - 2 * z[:, 3] + np.random.default_rng(0).normal(0, 0.3, 13)
    peak = locate(z, -y, minimize=True)
    assert "Effects found: x1 (higher is better), x4 (lower is better)." in peak.notes
    assert "cannot place the peak" in peak.notes[-1]
    assert peak.status not in ("interior", "flat")


def test_the_quadratic_s_maximum_respects_the_constraints(trial):
    peak = locate(trial, "gain", block="day", constraints="temp <= 165")
    assert (peak.model, peak.status == "interior") == ("quadratic", False)
    assert_allclose(peak.location, [165, 51.5], atol=0.5)
    assert peak.next_points[:, 0].max() <= 165
