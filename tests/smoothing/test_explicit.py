import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from peakzoom import diffuse, explicit_diffuse, largest_step
from peakzoom.smoothing.explicit import euler_step


@pytest.mark.parametrize(("size", "iterations"), [(3, 7), (20, 300), (500, 40)])
@pytest.mark.parametrize("step", [1e-20, 0.1, 0.5])
def test_batched_steps_equal_single_steps(size, iterations, step):
    y = np.random.default_rng(0).normal(size=(2, size))
    expected = y.copy()
    for _ in range(iterations):
        euler_step(expected, step)
    assert_allclose(explicit_diffuse(y, step, iterations), expected, atol=1e-12)


def test_converges_to_diffuse_at_first_order_in_the_step():
    y, x = np.random.default_rng(0).normal(size=(2, 60)), 0.2 * np.arange(60)
    exact = diffuse(y, 1, x, boundary="fixed")
    errors = [
        np.abs(explicit_diffuse(y, 0.5 / steps, steps, spacing=0.2) - exact).max()
        for steps in (100, 200, 400, 800)
    ]
    assert_allclose(-np.diff(np.log2(errors)), 1, atol=0.02)
    # No mode errs by more than 2 / e² of its size, divided by the number of steps.
    assert errors[-1] < 2 / np.e**2 / 800 * np.abs(y).max()


def test_ends_stay_fixed_and_the_input_is_left_alone():
    y = np.array([3.0, 0, 8, 0, -1])
    assert_allclose(explicit_diffuse(y, 0.4, 500), [3, 2, 1, 0, -1], atol=1e-12)
    assert_array_equal(y, [3, 0, 8, 0, -1])


@given(st.integers(0, 2**32), st.integers(3, 30))
def test_the_largest_step_is_safe_and_never_below_half(seed, size):
    y = np.random.default_rng(seed).normal(size=size).cumsum().cumsum()
    step = largest_step(y)
    assert step >= 0.5
    windows = np.lib.stride_tricks.sliding_window_view(y, 3)

    def overshoot(values):
        return np.maximum(values[1:-1] - windows.max(1), windows.min(1) - values[1:-1]).max()

    assert overshoot(explicit_diffuse(y, step, 1)) < 1e-10
    beyond = y.copy()
    euler_step(beyond, 1.01 * step)
    assert overshoot(beyond) > 0


def test_the_largest_step_scales_with_the_spacing_and_is_infinite_on_a_line():
    assert largest_step([0, 1, 0], spacing=0.1) == pytest.approx(0.005)
    assert largest_step([1, 2, 3, 4]) == largest_step([5, 5, 5]) == np.inf


def test_half_the_squared_spacing_only_flips_a_zigzag():
    zigzag = (-1.0) ** np.arange(41)
    assert_allclose(explicit_diffuse(zigzag, 0.1**2 / 2, 5, spacing=0.1)[5:-5], -zigzag[5:-5])


@pytest.mark.parametrize("y", [[0, 1, 0, 1, 0], np.sin(np.linspace(0, 3, 50))])
def test_a_divergent_step_is_refused_with_the_limit(y):
    with pytest.raises(ValueError, match=r"step 2.2 would diverge.*spacing²/2 = 2\b"):
        explicit_diffuse(y, 2.2, 2000, spacing=2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2], 0.1, 1), "at least 3 samples"),
        (([1, 2, 3], 0, 1), "step must be a positive"),
        (([1, 2, 3], 0.1, 1.5), "whole number"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        explicit_diffuse(*arguments)
