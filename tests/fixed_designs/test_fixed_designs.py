"""single_stage, two_stage and multi_stage, as users call them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import peakzoom as pz
from peakzoom.experiments.problems import BELITSER
from peakzoom.fixed_designs.first_stage import METHODS

SQUARE = [(0, 1), (0, 1)]
PROCEDURES = [pz.single_stage, pz.two_stage, pz.multi_stage]


def hill(location, sigma=0.0, seed=0):
    rng = np.random.default_rng(seed)
    return lambda x: np.exp(-4 * np.sum((x - location) ** 2, -1)) + rng.normal(0, sigma, len(x))


def unreachable(x):
    raise AssertionError("f was called before the options were checked")


@pytest.mark.parametrize(
    ("procedure", "published", "sizes"),
    [
        (pz.two_stage, {"grid": 25, "span": 0.085, "delta": 0.1, "replicates": 70}, [625, 630]),
        (pz.single_stage, {"grid": 36, "span": 0.085}, [1296]),
    ],
)
def test_the_defaults_are_the_published_settings(procedure, published, sizes):
    peaks = []
    for options in ({}, published):
        rng = np.random.default_rng(3)
        peaks.append(procedure(lambda x, rng=rng: BELITSER.measure(x, rng), SQUARE, **options))
    assert [len(stage.y) for stage in peaks[0].stages] == sizes
    assert_array_equal(peaks[0].location, peaks[1].location)
    assert peaks[0].height == peaks[1].height


@pytest.mark.parametrize("d", range(1, 7))
def test_the_defaults_work_in_every_dimension(d):
    location = np.linspace(0.37, 0.6, d)
    for procedure, tolerance in [(pz.single_stage, 0.06), (pz.two_stage, 0.03)]:
        peak = procedure(hill(location, 0.02), [(0, 1)] * d, vectorized=True)
        assert_allclose(peak.location, location, atol=tolerance)


@pytest.mark.parametrize("procedure", [pz.two_stage, pz.multi_stage])
@pytest.mark.parametrize("d", [1, 2, 3, 4])
@pytest.mark.parametrize("degree", [2, 3, 4])
def test_noiseless_polynomials_are_recovered_exactly(procedure, d, degree):
    sides = np.array([1, 200, 0.01, 7])[:d]
    location = 50 + sides * np.linspace(0.43, 0.58, d)

    def f(x):
        u = (x - location) / sides
        s = u.sum(axis=1)
        return 3 - np.sum(u**2, 1) - s**2 + (degree > 2) * 0.3 * s**3 - (degree > 3) * s**4

    bounds = np.column_stack([np.full(d, 50), 50 + sides])
    peak = procedure(f, bounds, budget=4000, smoothness=degree + 1, vectorized=True)
    assert_allclose((peak.location - location) / sides, 0, atol=1e-8)
    assert_allclose(peak.height, 3, atol=1e-10)
    assert_allclose(peak.gradient * sides, 0, atol=1e-7)
    assert_allclose(peak.hessian * np.outer(sides, sides), -2 * np.eye(d) - 2, atol=1e-6)
    third = peak.derivative(3) * np.einsum("i,j,k", sides, sides, sides)
    assert_allclose(third, 1.8 * (degree > 2), atol=1e-5)


@pytest.mark.parametrize("procedure", [*PROCEDURES, pz.kiefer_wolfowitz])
@given(
    d=st.integers(1, 3),
    budget=st.integers(260, 1200),
    smoothness=st.sampled_from([2.3, 3, 4]),
    pilot=st.sampled_from(METHODS),
    corner=st.floats(-0.2, 1.2),
)
def test_no_procedure_exceeds_its_budget_or_its_bounds(
    procedure, d, budget, smoothness, pilot, corner
):
    calls, surface = [], hill(corner, 0.05)
    sequential = procedure is pz.kiefer_wolfowitz
    options = {} if sequential else {"smoothness": smoothness, "pilot": pilot}

    def f(x):
        calls.append(x)
        return surface(x)

    peak = procedure(f, [(0.1, 0.7)] * d, budget=budget, vectorized=True, **options)
    x = np.vstack(calls)
    assert budget - 2 * d * sequential <= len(x) == peak.n_evaluations <= budget
    assert 0.1 <= min(x.min(), peak.location.min()) <= max(x.max(), peak.location.max()) <= 0.7


@pytest.mark.parametrize("procedure", PROCEDURES)
def test_a_large_budget_is_kept_to(procedure):
    peak = procedure(hill(0.4, 0.01), SQUARE, budget=100_003, pilot="polynomial", vectorized=True)
    assert 99_900 < peak.n_evaluations <= 100_003
    assert_allclose(peak.location, 0.4, atol=0.005)


@pytest.mark.parametrize("pilot", METHODS)
@pytest.mark.parametrize("location", [[0.3, 0.45], [0.7, 0.7]], ids=["inside", "cut off"])
def test_constraints_are_never_crossed(pilot, location):
    peak = pz.two_stage(
        hill(location, 0.01),
        SQUARE,
        budget=3000,
        pilot=pilot,
        constraints=([[1, 1]], [1]),
        vectorized=True,
    )
    assert all(stage.x.sum(axis=1).max() <= 1 for stage in peak.stages)
    assert peak.n_evaluations == 3000
    cut_off = sum(location) > 1
    assert_allclose(peak.location, 0.5 if cut_off else location, atol=0.06 if cut_off else 0.005)
    assert peak.status == ("boundary" if cut_off else "interior")


def test_the_pilot_may_be_a_function_or_a_location():
    f = hill([0.3, 0.6])
    own = pz.two_stage(f, SQUARE, pilot=lambda x, y: x[y.argmax()], vectorized=True)
    assert_allclose(own.stages[1].x.mean(axis=0), [7 / 24, 14 / 24])
    known = pz.two_stage(f, SQUARE, pilot=[0.32, 0.58], budget=900, vectorized=True)
    assert [len(stage.y) for stage in known.stages] == [900]
    assert_allclose(known.location, [0.3, 0.6], atol=0.002)


def test_a_random_order_changes_nothing_else():
    plain, shuffled = (
        pz.two_stage(hill(0.4), SQUARE, vectorized=True, rng=rng) for rng in (None, 0)
    )
    assert not np.array_equal(plain.stages[1].x, shuffled.stages[1].x)
    assert_allclose(shuffled.stages[1].y, hill(0.4)(shuffled.stages[1].x))
    assert_allclose(shuffled.location, plain.location)


@pytest.mark.parametrize("procedure", PROCEDURES)
@pytest.mark.parametrize("pilot", METHODS)
def test_failed_measurements_are_left_out_and_counted(procedure, pilot):
    def f(x):
        y = hill([0.4, 0.6], 0.02)(x)
        y[::5], y[3] = np.nan, np.inf
        return y

    peak = procedure(f, SQUARE, budget=1500, pilot=pilot, vectorized=True)
    assert peak.n_failed == sum(-(-len(stage.y) // 5) + 1 for stage in peak.stages)
    assert_allclose(peak.location, [0.4, 0.6], atol=0.02)


@pytest.mark.parametrize(("good", "kept"), [(0, 625), (625, 1255)])
def test_a_stage_that_fails_altogether_loses_no_data(good, kept):
    calls = iter(range(2000))
    with pytest.raises(ValueError, match="NaN or infinite") as caught:
        pz.two_stage(lambda x: -x @ x if next(calls) < good else np.nan, SQUARE)
    assert len(caught.value.measurements[1]) == kept


def test_an_interrupted_run_keeps_its_measurements():
    values = list(range(700))
    with pytest.raises(IndexError) as caught:
        pz.two_stage(lambda x: values.pop(0), SQUARE)
    assert_array_equal(caught.value.measurements[1], np.arange(700))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": [(1, 0), (0, 1)]}, "reversed"),
        ({"span": 0.001}, "use a span of at least"),
        ({"span": -1}, "span must be a positive"),
        ({"delta": 0.6}, "at most 0.5"),
        ({"delta": 0.3, "smoothness": 4}, "at most 0.25"),
        ({"delta": 1e-18}, "rounding"),
        ({"delta": np.nan}, "delta must be a positive"),
        ({"replicates": 0}, "replicates must be at least 1"),
        ({"replicates": 10**9}, "limit"),
        ({"grid": 2.5}, "grid must be a whole number"),
        ({"grid": 10**6}, "limit"),
        ({"grid": 1000}, "limit"),
        ({"budget": 17}, "at least 18"),
        ({"budget": 1000, "grid": 25, "replicates": 70}, "at least 1,255"),
        ({"smoothness": 2}, "above 2"),
        ({"pilot": "spline"}, "pilot must be one of"),
        ({"pilot": [2, 0.5]}, "within the bounds"),
        ({"pilot": [0.5]}, r"shape \(2,\)"),
        ({"pilot": [0.5, 0.5], "grid": 9}, "no first stage"),
        ({"pilot": "kernel", "span": 0.1}, "take bandwidth"),
        ({"bandwidth": 0.1}, "takes span"),
        ({"budget": 500, "first_share": 1}, "below 1"),
        ({"pilot_rate": 0}, "pilot_rate"),
        ({"level": 95}, "level"),
        ({"bounds": [(0, 1)] * 30}, "limit"),
    ],
)
def test_bad_options_are_refused_before_any_measurement(options, message):
    with pytest.raises(ValueError, match=message):
        pz.two_stage(unreachable, **{"bounds": SQUARE} | options)
