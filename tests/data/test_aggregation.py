import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from peakzoom.data.aggregation import aggregate_observations
from peakzoom.data.observations import Observations
from peakzoom.data.screening import screen_observations


def build_observations(points, values, block=None):
    block = np.zeros(len(values), dtype=np.intp) if block is None else block
    return Observations(points, values, block, np.zeros(block.max() + 1, dtype=bool))


@given(seed=st.integers(0, 999), dimension=st.integers(1, 8), max_sites=st.integers(2, 300))
def test_sites_keep_the_counts_sums_and_second_moments(seed, dimension, max_sites):
    rng = np.random.default_rng(seed)
    points = rng.random((200, dimension))[rng.integers(200, size=600)]
    data = build_observations(points, rng.normal(size=600), rng.integers(3, size=600))
    sites = aggregate_observations(data, np.zeros(dimension, dtype=np.intp), max_sites)
    assert len(sites.x) <= max_sites
    assert_allclose(sites.count, np.bincount(sites.site_index))
    assert_allclose(sites.count * sites.mean, np.bincount(sites.site_index, data.values), atol=1e-9)
    assert_allclose(sites.count @ sites.block_fractions, np.bincount(data.block))
    moments = sites.x[:, :, None] * sites.x[:, None] + sites.cell_axes.mT @ sites.cell_axes
    assert_allclose(np.tensordot(sites.count, moments, 1), (points - 0.5).T @ (points - 0.5))


def test_replicates_give_the_pure_error():
    data = build_observations(np.array([[0.2], [0.2], [0.2], [0.7]]), np.array([1.0, 2, 6, 5]))
    sites = aggregate_observations(data, np.zeros(1, dtype=np.intp), 10)
    assert (sites.mean.tolist(), sites.scatter.tolist()) == ([3, 5], [14, 0])
    assert sites.pure_df.tolist() == [2, 0]


def test_cells_are_finest_at_a_narrow_peak():
    rng = np.random.default_rng(0)
    points = rng.random((50_000, 2))
    values = 8 * np.exp(-np.sum((points - 0.8) ** 2, axis=1) / 2e-4) + rng.normal(size=50_000)
    sites = aggregate_observations(build_observations(points, values), np.zeros(2, np.intp), 150)
    assert sites.mean.max() > 6


@pytest.mark.parametrize(("code", "is_failure"), [(9.9e37, False), (1e4, False), (-1e9, True)])
def test_error_codes_are_set_aside_and_penalties_count_as_failures(code, is_failure):
    rng = np.random.default_rng(1)
    values = rng.normal(size=60)
    values[[3, 30]] = code
    screened = screen_observations(build_observations(rng.random((60, 2)), values))
    assert np.flatnonzero(screened.is_outlier).tolist() == [3, 30]
    assert screened.is_failed.any() == is_failure
    assert screened.scale == pytest.approx(np.delete(values, [3, 30]).std())


def test_a_high_value_that_its_replicates_confirm_is_kept():
    rng = np.random.default_rng(2)
    points, values = rng.random((60, 2)), rng.normal(size=60)
    points[:3], values[:3] = 0.5, [1e4, 1e4 + 1, 1e4 - 1]
    assert not screen_observations(build_observations(points, values)).is_outlier.any()


def test_rare_events_are_neither_outliers_nor_clipped():
    values = np.tile(np.arange(100) == 0, 5).astype(float)
    screened = screen_observations(build_observations(np.repeat([[0.1], [0.9]], 250, 0), values))
    assert_allclose(
        screened.origin + screened.scale * screened.observations.values,
        values[screened.rows],
        atol=1e-12,
    )
    assert screened.value_limits == (0, 1)
