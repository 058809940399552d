import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from peakzoom import locate
from peakzoom.designs.grids import regular_grid

LOCATION = np.array([0.4, 0.6])


def bump(x, centre=LOCATION, width=0.2):
    return np.exp(-np.sum((x - centre) ** 2, axis=1) / width**2 / 2)


def sample(f=bump, n=400, d=2, noise=0.05, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.random((n, d))
    return x, f(x) + rng.normal(0, noise, n)


def skewed(x, location):
    z = (x - location) / 0.25
    return np.exp(np.sum(1 + z - np.exp(z), axis=1))


def test_intervals_cover_a_skewed_peak_and_are_of_use():
    hits, widths = [], []
    for seed in range(15):
        peak = locate(*sample(lambda x: skewed(x, 0.55), n=150, d=1, noise=0.1, seed=seed))
        (low, high), heights = peak.location_interval[0], peak.height_interval
        hits.append([low < 0.55 < high, heights[0] < 1 < heights[1]])
        widths.append(high - low)
    # At a coverage of 95%, fewer than 12 of 15 has a probability of 0.5%.
    assert np.sum(hits, axis=0).min() >= 12
    assert np.median(widths) < 0.15


@pytest.mark.parametrize("d", [2, 4])
def test_a_skewed_peak_in_more_dimensions(d):
    location = np.linspace(0.45, 0.65, d)
    peak = locate(*sample(lambda x: skewed(x, location), n=400 * d, d=d, noise=0.02))
    assert (peak.status, peak.model) == ("interior", "flexible")
    assert peak.region.contains(location)
    assert_allclose(peak.location, location, atol=0.03)


@pytest.mark.parametrize("tails", [3, 1000])
def test_pure_noise_is_seldom_a_peak(tails):
    rng = np.random.default_rng(1)
    statuses = [locate(rng.random(80), rng.standard_t(tails, 80)).status for _ in range(8)]
    # At rates of 1% and 95%, each bound fails with a probability below 1%.
    assert statuses.count("interior") <= 1
    assert statuses.count("flat") >= 6


def test_a_constant_response_is_flat():
    peak = locate(sample()[0], np.full(400, 3.0))
    assert (peak.status, peak.height) == ("flat", pytest.approx(3))


def test_a_noise_free_grid_is_located_far_below_its_spacing():
    x = regular_grid(np.array([[0, 1.0], [0, 1.0]]), 15)
    peak = locate(x, skewed(x, LOCATION))
    assert_allclose([*peak.location, peak.height], [*LOCATION, 1], atol=1e-4)
    assert not len(peak.outliers)


@pytest.mark.parametrize(("second", "status"), [(1.0, "ambiguous"), (0.7, "interior")])
def test_a_rival_counts_only_if_it_could_be_higher(second, status):
    def two_peaks(x):
        return bump(x, [0.25, 0.3], 0.1) + second * bump(x, [0.75, 0.7], 0.1)

    peak = locate(*sample(two_peaks, n=800))
    assert peak.status == status
    inside = peak.region.contains([[0.25, 0.3], [0.5, 0.5], [0.75, 0.7]])
    assert inside.tolist() == [True, False, status == "ambiguous"]


@pytest.mark.parametrize(
    ("f", "status"),
    [
        (lambda x: -4 * (x[:, 0] - x[:, 1]) ** 2, "ridge"),
        (lambda x: bump(x, [1.1, 0.5], 0.3), "boundary"),
    ],
)
def test_ridges_and_edges(f, status):
    assert locate(*sample(f)).status == status


def test_a_peak_narrower_than_the_aggregation_cells_is_found():
    peak = locate(*sample(lambda x: 0.7 * bump(x) + bump(x, [0.85, 0.2], 0.004), n=100_000))
    assert_allclose(peak.location, [0.85, 0.2], atol=0.001)
    assert (peak.status, peak.height) == ("interior", pytest.approx(1, abs=0.1))


def test_a_trend_is_not_followed_outside_a_mixture_s_triangle():
    rng = np.random.default_rng(2)
    x = rng.dirichlet(np.ones(3), 200)[:, :2]
    peak = locate(x, x @ [1.2, 1] + rng.normal(0, 0.02, 200))
    assert peak.status == "boundary"
    assert peak.location.sum() < 1.1


@pytest.mark.parametrize("error", [30, -9999, 1e30])
def test_gross_errors_are_set_aside_and_named(error):
    x, y = sample()
    clean = locate(np.delete(x, [7, 70], axis=0), np.delete(y, [7, 70]))
    y[[7, 70]] = error
    peak = locate(x, y)
    assert_array_equal(peak.outliers, [7, 70])
    assert_allclose(peak.location, clean.location, atol=1e-3)
    assert f"{error:g} at ({x[7, 0]:g}, {x[7, 1]:g})" in str(peak)
    assert np.isclose(x[7], peak.next_points, rtol=0, atol=1e-3).all(axis=1).any() == (error > 0)


def test_a_response_within_the_range_but_far_from_its_neighbours_is_named():
    x, y = sample(lambda x: np.sin(3 * x[:, 0]), n=60, d=1, noise=0.02)
    y[5] += 0.6
    assert_array_equal(locate(x, y).outliers, [5])


def test_rare_events_are_not_outliers():
    rng = np.random.default_rng(3)
    x = rng.random((20_000, 2))
    peak = locate(x, rng.random(20_000) < 0.15 * bump(x))
    assert not len(peak.outliers)
    assert peak.region.contains(LOCATION)
    assert peak.height == pytest.approx(0.15, abs=0.02)


@pytest.mark.parametrize(
    "draw", [lambda rng, p: rng.random(len(p)) < p, np.random.Generator.poisson]
)
def test_a_few_rare_events_side_by_side_are_no_peak(draw):
    rng = np.random.default_rng(0)
    for x in rng.random((3, 6000, 2)):
        assert locate(x, draw(rng, 0.1 * bump(x))).height < 0.25


def test_a_real_clump_of_rare_events_is_a_peak():
    rng = np.random.default_rng(0)
    x = rng.random((10_000, 2))
    chance = 0.02 + 0.8 * np.exp(-np.sum((x - LOCATION) ** 2, axis=1) / (2 * 0.025**2))
    peak = locate(x, rng.random(10_000) < chance)
    assert np.abs(peak.location - LOCATION).max() < 0.025
    assert peak.height > 0.5


def test_blocks_that_cover_different_regions_do_not_move_the_peak():
    x, y = sample()
    block = x[:, 0] + np.random.default_rng(4).normal(0, 0.2, 400) > 0.5
    peak, moved = locate(x, y, block=block), locate(x, y + 50 * block, block=block)
    assert_allclose([*moved.location, moved.height], [*peak.location, peak.height], atol=1e-4)
    assert_allclose([*peak.location, peak.height], [*LOCATION, 1], atol=0.03)


def test_the_order_of_rows_and_the_units_do_not_matter():
    x, y = sample()
    peak, order = locate(x, y), np.random.default_rng(5).permutation(400)
    other = locate(x[order] * [1e-9, 1e9] + [0, 1e12], 1e-6 * y[order] + 1)
    assert_allclose((other.location - [0, 1e12]) / [1e-9, 1e9], peak.location, atol=1e-4)
    assert (other.height - 1) * 1e6 == pytest.approx(peak.height, abs=1e-4)


def test_penalty_responses_and_a_mistyped_setting_are_set_aside():
    x, y = sample()
    y[x[:, 0] > 0.8], x[0] = -1e6, [1e4, 0.5]
    peak = locate(x, y)
    assert_array_equal(peak.outliers, np.flatnonzero(x[:, 0] > 0.8))
    assert_allclose([*peak.location, peak.height], [*LOCATION, 1], atol=0.03)


def test_ripples_finer_than_the_aggregation_are_not_taken_for_noise():
    peak = locate(*sample(lambda x: np.cos(60 * (x - LOCATION)).sum(axis=1) + bump(x), n=20_000))
    assert_allclose(peak.location, LOCATION, atol=0.003)
    assert peak.height == pytest.approx(3, abs=0.1)


def test_a_noise_free_trend_ends_on_the_edge():
    x, y = sample(lambda x: x[:, 0] - (x[:, 1] - 0.5) ** 2, noise=0)
    assert_allclose(locate(x, y).location, [x[:, 0].max(), 0.5], atol=1e-4)


def test_a_second_block_close_to_the_peak_does_not_fix_the_first_one_s_height():
    x, rng = sample(n=100)[0], np.random.default_rng(6)
    x, block = np.vstack([x, rng.normal(LOCATION, 0.02, (2000, 2))]), np.arange(2100) >= 100
    low, high = locate(
        x, bump(x) + 3 * block + rng.normal(0, 0.05, 2100), block=block
    ).height_interval
    assert low < 1 < high
    assert high - low > 0.05


def test_doses_are_analysed_by_their_logarithm_and_reported_in_their_own_units():
    doses = np.repeat(np.geomspace(1e-3, 1e3, 13), 4)
    y = np.exp(-(np.log(doses / 2) ** 2) / 18) + np.random.default_rng(7).normal(0, 0.01, 52)
    peak = locate(doses, y, names=["dose"])
    low, high = peak.location_interval[0]
    assert 1 < low < 2 < high < 4  # the doses are a factor of 3.2 apart
    assert peak.region.contains([[1], [2], [4]]).tolist() == [False, True, False]
    assert peak.hessian[0, 0] == pytest.approx(-1 / 9 / 4, rel=0.3)
    assert 0 < peak.next_points.min() < 2 < peak.next_points.max() < 100
    assert "dose is analysed by its logarithm" in str(peak)
