"""Categories, mixtures, declared scales, constraints and failures."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from peakzoom import Choice, Range, locate


@pytest.fixture
def runs():
    """The best gain is with DMF at temp 70, but purity is at least 98 only up to temp 50."""
    rng = np.random.default_rng(0)
    temp, solvent = rng.uniform(30, 110, 45), np.tile(["THF", "DMF", "MeCN"], 15)
    gain = 50 + 20 * (solvent == "DMF") - (temp - 70) ** 2 / 50 + rng.normal(0, 0.5, 45)
    purity = 103 - temp / 10 + rng.normal(0, 0.05, 45)
    return pd.DataFrame({"solvent": solvent, "temp": temp, "gain": gain, "purity": purity})


def test_a_text_column_is_a_factor(runs):
    peak = locate(runs.drop(columns="purity"), "gain")
    assert peak.settings == {"solvent": "DMF", "temp": pytest.approx(70, abs=3)}
    assert peak.choice_probabilities["solvent"]["DMF"] > 0.9
    assert len({tuple(row) for row in peak.next_points}) == 7
    rows = runs[["solvent", "temp"]].to_numpy().tolist()
    assert locate(rows, runs.gain).location.tolist() == peak.location.tolist()


def test_a_choice_makes_numbers_categorical(runs):
    runs["solvent"] = runs.solvent.map({"THF": 10, "DMF": 2, "MeCN": 1})
    peak = locate(runs.drop(columns="purity"), "gain", bounds={"solvent": Choice([10, 7, 2, 1])})
    assert peak.settings["solvent"] == 2
    assert list(peak.choice_probabilities["solvent"]) == [10, 2, 1]


def test_a_limit_on_another_response_moves_the_answer(runs):
    peak = locate(runs, "gain", response_constraints={"purity": (98, None)})
    assert peak.settings == {"solvent": "DMF", "temp": pytest.approx(49, abs=2)}
    assert peak.constraint_probabilities["purity"] > 0.5


def test_a_level_that_always_fails_is_counted_and_never_suggested(runs):
    runs.loc[runs.solvent == "MeCN", "gain"] = np.nan
    peak = locate(runs.drop(columns="purity"), "gain")
    assert peak.n_failed == 15
    assert peak.stages[0].x[:, 0].tolist() == runs.solvent.tolist()
    assert "MeCN" not in peak.next_points[:, 0]


def test_the_answer_is_on_the_side_where_runs_work():
    rng = np.random.default_rng(0)
    a, b = rng.random((2, 120))
    y = np.where(a + b > 1.2, np.nan, a - 2 * (b - 0.7) ** 2 + rng.normal(0, 0.02, 120))
    peak = locate({"a": a, "b": b, "y": y}, "y")
    assert 1.1 < peak.location.sum() < 1.22


@pytest.mark.parametrize("part_count", [2, 3], ids=["one left out", "all parts"])
def test_a_rounded_mixture_is_never_left(part_count):
    sixths = np.array([(a, b, 6 - a - b) for a in range(7) for b in range(7 - a)])
    x = (sixths / 6).round(3)
    y = x @ [1, 1, 0] + 2 * x[:, 0] * x[:, 1] + np.random.default_rng(0).normal(0, 0.01, len(x))
    peak = locate(x[:, :part_count], y)
    assert_allclose(peak.location[:2], 0.5, atol=0.05)
    points = np.vstack([peak.location, peak.next_points])
    assert points.min() >= 0
    assert points.sum(axis=1).max() <= 1 + 1e-9
    assert part_count == 2 or points.sum(axis=1).min() >= 1 - 1e-9


@pytest.mark.parametrize(
    ("options", "is_log"),
    [
        ({}, False),
        ({"log": {"x1": True}}, True),
        ({"bounds": {"x1": Range(0.1, 100, log=True)}}, True),
    ],
)
def test_a_scale_can_be_declared(options, is_log):
    x = np.linspace(1, 20, 20)
    peak = locate(x, -(np.log(x / 4) ** 2), **options)
    assert peak.to_dict()["region"]["log"] == ["x1"] * is_log


def test_an_inferred_logarithm_can_be_switched_off():
    x = np.geomspace(0.01, 10, 20)
    peak = locate(x, -((x - 4) ** 2), log={"x1": False})
    assert peak.to_dict()["region"]["log"] == []
    assert "logarithm" not in str(peak)


def test_steps_switches_and_constraints_hold_in_the_widened_space():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.integers(3, 9, 40), rng.integers(2, size=40), rng.uniform(-1, 1, 40)])
    y = x @ [1, 1, -1] + rng.normal(0, 0.1, 40)
    peak = locate(x, y, bounds={"x1": Range(1, 20, step=1)}, constraints="x1 - x3 <= 11")
    passes, switch, offset = peak.next_points.T
    assert passes.max() > 8
    assert offset.min() < -1
    assert set(passes % 1) == {0}
    assert set(switch) <= {0, 1}
    assert np.all(passes - offset <= 11 + 1e-9)
