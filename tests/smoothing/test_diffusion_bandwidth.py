import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from peakzoom import choose_bandwidth, diffuse

BOUNDARIES = ["reflect", "fixed", "periodic"]


def noisy_wave(size, even, seed=0):
    rng = np.random.default_rng(seed)
    x = np.linspace(0, 1, size) if even else np.sort(rng.random(size))
    truth = np.sin(6 * np.pi * x)
    return x, truth, truth + rng.normal(0, 0.3, size)


@pytest.mark.parametrize("boundary", BOUNDARIES)
@pytest.mark.parametrize("even", [True, False])
def test_scores_follow_from_the_weight_matrix(boundary, even):
    x, _, y = noisy_wave(30, even)
    choice = choose_bandwidth(y, x, boundary=boundary)
    free = slice(1, -1) if boundary == "fixed" else slice(None)
    for bandwidth, score in zip(choice.candidates, choice.scores, strict=True):
        weights = diffuse(np.eye(30), bandwidth, x, boundary=boundary)
        leverage = weights.diagonal()[free]
        errors = (y - y @ weights)[free] / (1 - (leverage.mean() if even else leverage))
        assert score == pytest.approx(np.mean(errors**2))


@pytest.mark.parametrize("boundary", BOUNDARIES)
@pytest.mark.parametrize("even", [True, False])
def test_the_choice_is_nearly_as_good_as_the_best(boundary, even):
    ratios = []
    for seed in range(6):
        x, truth, y = noisy_wave(600, even, seed)
        errors = [
            np.mean((diffuse(y, bandwidth, x, boundary=boundary) - truth) ** 2)
            for bandwidth in ["cv", *np.geomspace(0.004, 0.05, 12)]
        ]
        ratios.append(errors[0] / min(errors))
    assert np.mean(ratios) < 1.2


def test_cv_is_the_chosen_bandwidth():
    x, _, y = noisy_wave(100, False)
    assert_array_equal(diffuse(y, "cv", x), diffuse(y, choose_bandwidth(y, x).bandwidth, x))


def test_units_of_x_scale_the_choice_and_units_of_a_signal_do_not():
    x, _, y = noisy_wave(200, True)
    other = np.random.default_rng(1).normal(size=200)
    expected = 1e4 * choose_bandwidth([y, other], x).bandwidth
    assert choose_bandwidth([y + 1e6, 1e9 * other], 1e4 * x).bandwidth == pytest.approx(expected)


@pytest.mark.parametrize("boundary", BOUNDARIES)
def test_a_grid_gets_a_bandwidth_per_axis(boundary):
    x = (np.linspace(0, 1, 50), np.linspace(0, 100, 60))
    truth = np.outer(np.sin(2 * np.pi * x[0]), np.sin(np.pi * x[1] / 25))
    y = truth + np.random.default_rng(0).normal(0, 0.5, truth.shape)
    assert choose_bandwidth(y, x, boundary=boundary, axis=(0, 1)).bandwidth.shape == (2,)
    residual = diffuse(y, "cv", x, boundary=boundary, axis=(0, 1)) - truth
    assert residual[3:-3, 3:-3].std() < 0.11


@pytest.mark.parametrize("even", [True, False])
def test_a_constant_stays_constant(even):
    assert_allclose(diffuse(np.full(20, 3), "cv", noisy_wave(20, even)[0]), 3)


def test_clusters_far_apart_are_smoothed_on_their_own_scale():
    x, truth, y = noisy_wave(400, True)
    x[200:] += 1000
    assert np.std(diffuse(y, "cv", x) - truth) < 0.12


def test_too_few_positions_are_refused():
    with pytest.raises(ValueError, match="at least 3 distinct positions on an axis, got 2"):
        choose_bandwidth([1, 2, 3], [0, 0, 1])
