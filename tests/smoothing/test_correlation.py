import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.signal import lfilter

from peakzoom import choose_bandwidth, diffuse


def measure_error_ratio(y, truth, x=None, axis=None):
    """The error of "cv" over the least error of any bandwidth."""
    step = 1 if x is None else np.ptp(x) / len(x)
    bandwidths = ["cv", *step * np.geomspace(1, 150, 12)]
    errors = [np.nanmean((diffuse(y, h, x, axis=axis) - truth) ** 2) for h in bandwidths]
    return np.sqrt(errors[0] / min(errors))


@pytest.mark.parametrize("layout", ["even", "uneven", "missing"])
@pytest.mark.parametrize(("moving", "auto"), [([1], [1, -0.5]), ([1, 1, 1], [1])])
def test_cv_allows_for_correlated_noise(layout, moving, auto):
    ratios = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        x = np.sort(rng.random(1500)) if layout == "uneven" else np.linspace(0, 1, 1500)
        truth, noise = np.sin(4 * np.pi * x), lfilter(moving, auto, rng.normal(size=1500))
        y = truth + 0.3 * noise / noise.std()
        y[600 : 700 if layout == "missing" else 0] = np.nan
        ratios.append(measure_error_ratio(y, truth, x))
    assert np.mean(ratios) < 1.2
    assert max(ratios) < 1.5


def test_cv_allows_for_correlated_noise_in_an_image():
    truth = np.outer(np.sin(np.arange(120) / 15), np.cos(np.arange(150) / 20))
    noise = gaussian_filter(np.random.default_rng(0).normal(size=truth.shape), 0.8)
    assert measure_error_ratio(truth + noise, truth, axis=(0, 1)) < 1.2


@pytest.mark.parametrize("noise", [0, 0.02, 0.3])
@pytest.mark.parametrize("period", [5, 9, 14, 60])
def test_a_fast_oscillation_is_not_taken_for_noise(period, noise):
    x = np.arange(1000)
    y = np.sin(x / 100) + np.sin(2 * np.pi * x / period)
    y += np.random.default_rng(0).normal(0, noise, 1000)
    assert choose_bandwidth(y).bandwidth == choose_bandwidth(y, independent=True).bandwidth
