import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from peakzoom import Choice, Range, locate

X = np.random.default_rng(0).random((20, 2))
Y = -np.sum((X - 0.5) ** 2, axis=1)


def test_frames_and_arrays_agree(trial):
    by_name = locate(trial, "gain", block="day")
    by_series = locate(trial, trial.gain, block=trial.day)
    arrays = locate(trial[["temp", "time"]].to_numpy(), list(trial.gain), block=list(trial.day))
    assert by_series.to_dict() == by_name.to_dict()
    assert arrays.names == ("x1", "x2")
    assert_array_equal(arrays.location_interval, by_name.location_interval)
    assert json.loads(json.dumps(by_name.to_dict()))["stages"] == [7, 7]


def test_a_minimum_mirrors_a_maximum(trial):
    peak = locate(trial, "gain", block="day")
    low = locate(trial.assign(gain=-trial.gain), "gain", block="day", minimize=True)
    assert_array_equal(low.location, peak.location)
    assert low.height_interval == tuple(-end for end in peak.height_interval[::-1])
    assert_array_equal(low.stages[0].y, -trial.gain[:7])
    assert str(low).startswith("Minimum")


def test_failed_runs_are_counted_and_do_not_widen_the_range():
    x, y = np.vstack([X, [[9, 9], [np.nan, 0]]]), np.append(Y, [np.nan, np.nan])
    peak = locate(x, y)
    assert_allclose(peak.location, 0.5, atol=1e-3)
    assert (peak.n_evaluations, peak.n_failed) == (21, 1)
    assert peak.bounds.max() < 1


def test_a_result_keeps_its_own_data_and_can_be_sent_between_processes():
    x, y = X.copy(), Y.copy()
    peak = locate(x, y)
    x[:], y[:] = 0, 0
    assert_array_equal(peak.stages[0].y, Y)
    assert str(pickle.loads(pickle.dumps(peak))) == str(peak)


def test_the_next_points_are_distinct_and_surround_the_peak(trial):
    peak = locate(trial, "gain", block="day")
    points = peak.next_points
    assert len(np.unique(points, axis=0)) == len(points) == 7
    assert np.all((points.min(axis=0) < peak.location) & (peak.location < points.max(axis=0)))
    assert np.all((peak.bounds[:, 0] <= points) & (points <= peak.bounds[:, 1]))


def test_the_next_points_step_out_but_not_past_the_bounds_or_below_zero():
    y = X @ [1, -1]
    points = locate(X, y).next_points
    assert points[:, 0].max() > 1.2
    assert points.min() == 0
    bounded = locate(X, y, bounds=[(0, 1), (-np.inf, 1)]).next_points
    assert bounded.max() <= 1
    assert bounded.min() < -0.2


@settings(max_examples=8)
@given(
    seed=st.integers(0, 999),
    d=st.integers(1, 3),
    n=st.integers(7, 60),
    levels=st.sampled_from([2, 3, 5, 1000]),
    noise=st.sampled_from([0, 0.01, 1]),
)
def test_any_small_data_give_a_coherent_answer(seed, d, n, levels, noise):
    rng = np.random.default_rng(seed)
    corners = np.vstack([np.zeros(d), np.eye(d)])
    x = np.vstack([corners, rng.integers(levels, size=(n, d)) / (levels - 1)])
    peak = locate(x, np.sin(x @ rng.normal(0, 3, d)) + noise * rng.standard_t(2, len(x)))
    low, high = peak.location_interval.T
    assert np.all((low >= 0) & (low <= peak.location) & (peak.location <= high) & (high <= 1))
    assert peak.height_interval[0] <= peak.height <= peak.height_interval[1]
    assert peak.region.contains(peak.location)
    assert np.isfinite(peak.next_points).all()
    assert_allclose(peak.surface(peak.location[None]), peak.height, atol=1e-9)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": [], "y": []}, "x is empty"),
        ({"y": Y[:5]}, r"got \(5,\) for y and \(20,\)"),
        ({"y": np.full(20, np.nan)}, "no finite value"),
        ({"y": "gain"}, "only when x is a data frame"),
        ({"x": np.where(X[3, 1] == X, np.inf, X)}, "row 3, factor 'x2': inf"),
        ({"x": X[:3], "y": Y[:3]}, "at least 4 measurements, got 3"),
        ({"x": np.ones((20, 13))}, "factors must be at most 12, got 13"),
        ({"x": np.c_[X, np.full(20, 7)]}, "'x3' is 7 in every run"),
        ({"x": np.c_[X, (1 - X.sum(axis=1)).round(4)]}, "'x1', 'x2', 'x3' move together"),
        ({"x": np.c_[X, Y > -0.2], "block": Y > -0.2}, "'x3' cannot be told from.*blocks"),
        ({"block": [1, 2]}, "block has shape"),
        ({"block": ["a"] * 19 + [None]}, r"block\[19\] is missing"),
        ({"names": ["a", "a"]}, "2 different names"),
        ({"level": 95}, "level"),
        ({"minimize": "yes"}, "minimize"),
        ({"bounds": [(0, 1), (0.5, 1)]}, "'x2'.*must enclose its data"),
        ({"bounds": [(0, 1)]}, "2 pairs"),
        ({"bounds": {"x3": (0, 1)}}, "a factor in bounds must be one of 'x1', 'x2', got 'x3'"),
        ({"bounds": {"x1": Range(0, 1, step=0.1)}}, "'x1' must be 0 plus multiples of 0.1"),
        ({"bounds": {"x1": Choice([1, 2])}}, "row 0, factor 'x1': unknown level"),
        ({"x": X - 0.5, "log": {"x2": True}}, "'x2'.*cannot be logarithmic"),
        ({"log": ["x1"]}, "log must be"),
        ({"constraints": "x1 + x3 <= 1"}, "x3"),
        ({"constraints": "x1 >= 2"}, "x1 >= 2"),
        ({"response_constraints": {"purity": (1, None)}}, "only when x is a data frame"),
        ({"x": np.where(X[3, 1] == X, np.inf, X), "y": np.r_[np.nan, Y[1:]]}, "row 3, factor"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        locate(**{"x": X, "y": Y} | change)


def test_bad_frames_are_named(trial):
    with pytest.raises(ValueError, match="y='gian' is not among the columns"):
        locate(trial, "gian")
    with pytest.raises(ValueError, match="'purity' is not among the columns"):
        locate(trial, "gain", response_constraints={"purity": (98, None)})
    with pytest.raises(ValueError, match="'site' cannot be told from that of the blocks"):
        locate(trial.assign(site=trial.day), "gain", block="day")
    with pytest.raises(ValueError, match="different indexes"):
        locate(trial[["temp", "time"]], trial.gain.sort_values())


def test_no_slow_library_is_loaded():
    code = (
        "import sys, numpy as np, peakzoom as pz; x = np.linspace(0, 3, 50);"
        "str(pz.locate(x, np.sin(x))); print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"numba", "pandas", "statsmodels", "matplotlib", "scipy.stats"}
