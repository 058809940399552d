"""Gaps in x, and NaN or masked values in y."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import ive

from peakzoom import diffuse, kernel_smooth

T = np.r_[0:100, 140:300.0]


@pytest.mark.parametrize("smooth", [diffuse, kernel_smooth])
def test_a_sample_beside_a_gap_is_weighted_like_the_others(smooth):
    kernel = ive(np.arange(100), 25)
    assert smooth((T == 99) * 1.0, 5, T)[99] == pytest.approx(kernel[0] / kernel.sum(), rel=0.02)
    assert_allclose(smooth(T > 120, 5, T), T > 120, atol=1e-6)


@pytest.mark.parametrize("gap", [3, 5, 12, 40, 1e6])
@pytest.mark.parametrize("bandwidth", [2, 5, 20])
@pytest.mark.parametrize("jitter", [0, 0.02])
def test_noise_beside_a_gap_is_no_more_than_at_an_end(gap, bandwidth, jitter):
    x = np.r_[0:100, np.arange(100) + 99 + gap] + jitter * np.sin(np.arange(200))
    noise = np.linalg.norm(diffuse(np.eye(200), bandwidth, x), axis=0)
    assert noise[90:110].max() <= noise[0]


def test_dropped_rows_and_nan_rows_agree_in_any_order_and_layout():
    rng = np.random.default_rng(0)
    y, order = rng.normal(size=(len(T), 3)), rng.permutation(len(T))
    padded = np.full((300, 3), np.nan)
    padded[T.astype(int)] = y
    expected = diffuse(padded, 5, axis=0)[T.astype(int)]
    assert_allclose(diffuse(y[order], 5, T[order], axis=0), expected[order], atol=0.01)


def test_a_gap_across_the_period_is_a_gap():
    x = np.arange(100.0)
    assert diffuse(x == 0, 5, x, boundary="periodic", period=200)[0] == pytest.approx(0.149, 0.02)


@given(
    st.integers(0, 2**32),
    st.sampled_from(["reflect", "fixed", "periodic"]),
    st.sampled_from([[0.1, 0.1], [2, 3], [[2, 1], [0, 2]], [1e4, 1e4]]),
)
def test_an_image_is_averaged_over_the_cells_that_are_present(seed, boundary, bandwidth):
    rng = np.random.default_rng(seed)
    y, missing = rng.normal(size=(6, 7)), rng.random((6, 7)) < 0.4
    weights = diffuse(np.eye(42).reshape(42, 6, 7), bandwidth, boundary=boundary)
    weights = weights[~missing.ravel()][:, ~missing]
    result = diffuse(np.where(missing, np.nan, y), bandwidth, boundary=boundary)
    assert_array_equal(np.isnan(result), missing)
    if weights.sum(axis=0).min() > 1e-3:  # Otherwise the reference itself is rounding error.
        assert_allclose(result[~missing], y[~missing] @ weights / weights.sum(axis=0), atol=1e-8)


def test_a_masked_constant_stays_constant_and_masked():
    y = np.ma.masked_array(np.where(np.eye(9), 1e9, 0.3), np.eye(9))
    result = diffuse(y, [2, 2])
    assert_array_equal(result.mask, y.mask)
    assert_array_equal(result.compressed(), 0.3)


def test_a_missing_replicate_or_signal_leaves_the_others():
    result = diffuse([[1, np.nan, 5, 2], [np.nan] * 4], 1, [0, 0, 1, 3])
    assert_allclose(result[0], np.insert(diffuse([1, 5, 2], 1, [0, 1, 3]), 1, np.nan))
    assert np.isnan(result[1]).all()


@pytest.mark.parametrize("boundary", ["reflect", "fixed"])
def test_cross_validation_uses_the_cells_that_are_present(boundary):
    rng = np.random.default_rng(0)
    truth = np.outer(np.sin(np.arange(50) / 8), np.cos(np.arange(60) / 8))
    y = np.where(rng.random(truth.shape) < 0.3, np.nan, truth + rng.normal(0, 0.5, truth.shape))
    errors = [
        np.nanstd(diffuse(y, bandwidth, axis=(0, 1), boundary=boundary) - truth)
        for bandwidth in ("cv", 1, 1.5, 2, 3, 4)
    ]
    assert errors[0] < 1.1 * min(errors)
