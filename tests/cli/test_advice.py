from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import peakzoom as pz
from peakzoom.cli.advice import format_conclusion, format_expected_gain
from peakzoom.inference.surrogate import Surrogate


@pytest.fixture(scope="module")
def study():
    factors = dict.fromkeys("abc", (0, 1))
    study = pz.Study(factors, constraints="a + b == 1", budget=12, batch_size=12, rng=0)
    study.tell(
        x := study.ask(), np.random.default_rng(0).normal(-((x - 0.5) ** 2).sum(axis=1), 0.02)
    )
    return study


@pytest.fixture(scope="module")
def peak(study):
    return study.result()


@pytest.mark.parametrize(
    ("faces", "expected", "is_widened"),
    [
        ([("c", "high")], "wider range for c (higher)", True),
        ([("c", "high"), ("", "limit")], "settings at which runs fail", False),
        ([("a <= c", "constraint")], "the constraint a <= c", False),
        ([("purity", "limit")], "the limit on purity", False),
        ([("a", "high"), ("b", "low")], "Confirm it", False),
    ],
)
def test_only_a_free_end_of_a_range_is_widened(study, peak, faces, expected, is_widened):
    uncertainty = replace(peak.uncertainty, status="boundary", faces=tuple(faces))
    text = format_conclusion(replace(peak, uncertainty=uncertainty), study.plan)
    assert expected in text
    assert ("wider" in text) == is_widened


@pytest.mark.parametrize(("ratio", "verdict"), [(0.1, "unlikely"), (100, "likely")])
def test_the_expected_gain_is_judged_against_the_noise(study, peak, monkeypatch, ratio, verdict):
    monkeypatch.setattr(Surrogate, "expected_regret", ratio * peak.surrogate.noise_sd)
    text = format_expected_gain(peak, study.plan, Path("trial"))
    assert f"Another batch of 12 is {verdict} to pay" in text
    assert ("--extend-budget 12" in text) == (verdict == "likely")
