import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

from peakzoom import diffuse, kernel_smooth


@pytest.mark.parametrize("even", [True, False])
@pytest.mark.parametrize("bandwidth", [0.2, 3, 500])
def test_equals_the_sum_over_all_samples(even, bandwidth):
    rng = np.random.default_rng(0)
    x = 0.5 * np.arange(150) if even else np.cumsum(rng.uniform(0.1, 1, 150))
    y, order = rng.normal(size=(2, 150)), rng.permutation(150)
    weights = norm.pdf(x[:, None], x, bandwidth) * np.gradient(x)[:, None]
    assert_allclose(kernel_smooth(y, bandwidth, x, renormalize=False), y @ weights, atol=1e-12)
    expected = (y @ weights / weights.sum(axis=0))[:, order]
    assert_allclose(kernel_smooth(y[:, order], bandwidth, x[order]), expected, atol=1e-12)


def test_the_plain_kernel_loses_half_at_the_ends():
    result = kernel_smooth(np.ones(2000), 100, renormalize=False)
    assert_allclose(result[[0, 1000, -1]], [0.5, 1, 0.5], atol=0.003)


def test_agrees_with_diffusion_away_from_the_ends():
    y = np.random.default_rng(0).normal(size=1000)
    assert_allclose(kernel_smooth(y, 20)[150:-150], diffuse(y, 20)[150:-150], atol=1e-4)


def test_a_bandwidth_of_zero_is_refused():
    with pytest.raises(ValueError, match="bandwidth must be a positive number"):
        kernel_smooth([1, 2, 3], 0)
