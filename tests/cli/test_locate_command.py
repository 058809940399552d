import json

import numpy as np
import pandas as pd
import pytest

from peakzoom.cli.options import parse_response_constraints


@pytest.fixture
def runs(peakzoom):
    """The best gain is with DMF at temp 70, but purity is at least 98 only up to temp 50."""
    temp, solvent = np.repeat(np.linspace(30, 110, 12), 2), np.tile(["THF", "DMF"], 12)
    noise = np.random.default_rng(0).normal(0, 0.1, 24)
    frame = pd.DataFrame(
        {
            "vial": [f"V{k}" for k in range(24)],
            "solvent": [*solvent[:-1], " dmf"],
            "temp": temp,
            "purity": 103 - temp / 10,
            "seen": ["cloudy", "foam"] * 2 + [""] * 20,
            "comment": ["ok", "fine", "ok"] * 8,
            "gain": 20 * (solvent == "DMF") - (temp - 70) ** 2 / 50 + noise,
        }
    )
    frame.to_csv("runs.csv", index=False)
    return frame


def test_levels_are_factors_but_ids_and_notes_are_not(peakzoom, runs):
    command = "locate runs.csv --response gain --json --response-constraint"
    outcome = peakzoom(command, "Purity >= 98")
    unused = "vial (not numeric), seen (not numeric), comment (not numeric)"
    assert f"Factors: solvent, temp. Not used: {unused}." in outcome.err
    assert json.loads(outcome.out)["location"] == ["DMF", pytest.approx(49, abs=2)]


def test_constraints_and_scales_reach_the_fit(peakzoom, runs):
    command = "locate runs.csv --response gain --factors temp,solvent --log temp --json"
    result = json.loads(peakzoom(command, "--constraint", "temp >= 90").out)
    assert result["location"] == [pytest.approx(90), "DMF"]
    assert result["region"]["log"] == ["temp"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--log solvent", "'solvent' is categorical"),
        ("--log temp --linear temp", "both name temp"),
        ("--constraint tmep<=50", "tmep"),
        ("--response-constraint purety>=98", "no column 'purety'"),
        ("--response-constraint gain>=5", "only one"),
    ],
)
def test_a_bad_option_is_named(peakzoom, runs, options, message):
    command = f"locate runs.csv --response gain --factors temp,solvent {options}"
    assert message in peakzoom(command, status=1).err


def test_a_missing_level_is_named_by_its_cell(peakzoom, runs):
    runs.assign(solvent=["", *runs.solvent[1:]]).to_csv("runs.csv", index=False)
    outcome = peakzoom("locate runs.csv --response gain", status=1)
    assert "row 2, column 'solvent'" in outcome.err


def test_limits_are_parsed_in_either_direction_and_combined():
    limits = parse_response_constraints(["98 <= purity", "cost ($) < 1e3", "pH > 6", "8 ≥ pH"])
    assert limits == {"purity": (98, None), "cost ($)": (None, 1000), "pH": (6, 8)}


@pytest.mark.parametrize("text", ["purity", "a == 1", "a < b", "1 < 2", "a < 1 < 2", "3 < a < 2"])
def test_a_malformed_limit_is_rejected(text):
    with pytest.raises(ValueError, match=r"must compare one response|low < high"):
        parse_response_constraints([text])
