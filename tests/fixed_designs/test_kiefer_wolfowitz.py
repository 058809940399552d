import numpy as np
import pytest
from numpy.testing import assert_allclose

import peakzoom as pz
from peakzoom.fixed_designs.kiefer_wolfowitz import run_iterations


def test_two_iterations_worked_by_hand():
    # The slope of -(x - 0.6)² is 0.2 at 0.5, and then 0.1 at 0.55.
    peak = pz.kiefer_wolfowitz(lambda x: -((x[0] - 0.6) ** 2), [(0, 1)], budget=7, gain=0.25)
    c = 0.15 * 2 ** (-1 / 6)
    assert_allclose(peak.stages[0].x[:, 0], [0.65, 0.35, 0.5, 0.55 + c, 0.55 - c, 0.55])
    assert_allclose(peak.location, 0.55 + 0.25 / 2 * 0.1)
    assert_allclose(peak.height, -(0.1**2 + 2 * 0.05**2) / 3)


def test_the_default_gain_does_not_depend_on_units():
    def run(stretch, factor):
        rng = np.random.default_rng(0)
        peak = pz.kiefer_wolfowitz(
            lambda x: factor * (9 - np.sum((x / stretch - 0.3) ** 2) + rng.normal(0, 0.01)),
            [(0, stretch)] * 2,
            budget=1000,
        )
        return [*peak.location / stretch, peak.height / factor]

    assert_allclose(run(1, 1), [0.3, 0.3, 9], atol=0.01)
    assert_allclose(run(1e4, 1e-9), run(1, 1), rtol=1e-8)


def test_the_companion_removes_the_bias_of_the_height():
    bounds, start = np.array([[0.0, 1.0]]), np.array([[0.5]])
    heights = [
        run_iterations(lambda x: -((x[..., 0] - 0.5) ** 2), start, bounds, 100, 1, 0.15, companion)[
            1
        ]
        for companion in (True, False)
    ]
    k = np.arange(1, 101)
    bias = -np.average(0.15**2 * k ** (-1 / 3), weights=k)
    assert_allclose(np.ravel(heights), [0, bias], atol=1e-15)


def test_a_maximum_on_the_boundary_is_reached():
    peak = pz.kiefer_wolfowitz(lambda x: x[0] - (x[1] - 0.3) ** 2, [(0, 1)] * 2, budget=1500)
    assert_allclose([*peak.location, peak.height], [1, 0.3, 1], atol=0.005)


def test_failed_measurements_are_left_out_and_counted():
    calls = iter(range(900))
    peak = pz.kiefer_wolfowitz(
        lambda x: 2 - (x[0] - 0.3) ** 2 if next(calls) % 10 else np.nan, [(0, 1)], budget=900
    )
    assert peak.n_failed == 90
    assert_allclose([*peak.location, peak.height], [0.3, 2], atol=0.005)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": 2}, "at least 3"),
        ({"start": [2]}, "within the bounds"),
        ({"gain": 0}, "positive"),
        ({"width": 0.7}, "at most 0.5"),
        ({"companion": False}, "gain must be given"),
        ({}, "NaN or infinite"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        pz.kiefer_wolfowitz(lambda x: np.nan, [(0, 1)], **{"budget": 30} | options)
