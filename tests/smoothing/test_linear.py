import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from peakzoom.smoothing.linear import apply_weights


@given(st.integers(0, 999), st.integers(1, 40), st.integers(1, 40), st.integers(0, 50))
def test_equals_the_dense_product_and_is_the_same_in_any_batch(seed, rows, n, batch):
    rng = np.random.default_rng(seed)
    dense = rng.normal(size=(rows, n)) * (rng.random((rows, n)) < 0.3)
    matrix, y = csr_array(dense), rng.normal(size=(n, batch)).T
    smoothed = apply_weights(matrix, y)
    assert_allclose(smoothed, y @ dense.T, atol=1e-12)
    for part in (slice(0, 1), slice(3, 6), slice(7, None)):
        assert_array_equal(apply_weights(matrix, y[part]), smoothed[part])


@pytest.mark.parametrize("shape", [(3,), (2, 4)])
def test_a_wrong_shape_is_named(shape):
    with pytest.raises(ValueError, match=r"shape \(batch, 3\)"):
        apply_weights(csr_array(np.eye(3)), np.ones(shape))
