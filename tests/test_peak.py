import json
from dataclasses import replace

import numpy as np
import pytest

from peakzoom.inference.region import Region
from peakzoom.inference.uncertainty import LackOfFit, Uncertainty
from peakzoom.models.polynomial import Polynomial
from peakzoom.peak import Peak, Stage
from peakzoom.space.factors import Choice, Range
from peakzoom.space.search_space import build_space
from peakzoom.strategies.search import SearchState
from peakzoom.strategies.settings import SearchSettings

SPACE = build_space({"time": (80, 90)})
PEAK = Peak(
    np.array([86.86148]),
    2.5,
    SPACE.bounds,
    (Stage(np.full((3, 1), 85.0), np.array([1.0, np.nan, 2.0])),),
    Polynomial(np.array([2.5, 0.0, -1.0]), np.array([86.86148]), np.array([2.0]), 2),
    Uncertainty(
        0.95,
        "interior",
        np.array([[86.512, 87.268]]),
        (2.0, 3.25),
        Region.from_space(SPACE),
        LackOfFit(9.0, 3, 20, 0.0006),
    ),
    names=("time",),
)


def replace_uncertainty(peak, **changes):
    return replace(peak, uncertainty=replace(peak.uncertainty, **changes))


@pytest.fixture(scope="module")
def mixed_peak():
    solvents = Choice(["THF", "<b>DMF</b>", 2.5])
    space = build_space({"dose": (0.01, 10), "solvent": solvents, "passes": Range(1, 5, step=1)})
    rng = np.random.default_rng(0)
    x = space.inverse_transform(space.sample(60, rng))
    y = 3 * (x[:, 1] == 1) - np.log10(x[:, 0] / 0.1) ** 2 - (x[:, 2] - 3) ** 2
    stage = Stage(x, y + rng.normal(0, 0.1, 60), {"purity": rng.normal(99, 0.1, 60)})
    limits = {"purity": (98, None)}
    settings = SearchSettings.from_arguments(space, budget=60, seed=0, response_constraints=limits)
    return SearchState(settings, (stage,)).build_peak()


def test_text():
    assert str(PEAK).splitlines() == [
        "Maximum from 3 measurements (1 failed) in 1 batch",
        "Status: interior (a single maximum inside the bounds)",
        "        estimate  95% interval",
        "time     86.8615  86.51 to 87.27",
        "height     2.500  2.00 to 3.25",
        "The replicates show that the surface fits imperfectly (p = 0.0006).",
    ]


def test_text_of_mixed_factors(mixed_peak):
    lines = [" ".join(line.split()) for line in str(mixed_peak).splitlines()]
    assert lines[4:6] == ["solvent <b>DMF</b>", "passes 3 3 to 3"]
    assert "Chance of being the best solvent: <b>DMF</b> >99%, THF <1%, 2.5 <1%." in lines
    assert "Chance that purity is within its limits: >99%." in lines
    assert lines[-2].startswith("dose spans three decades")
    assert f"radius under {100 * mixed_peak.resolution:.2g}% of the ranges" in lines[-1]


def test_unlikely_levels_are_summed():
    probabilities = dict(zip("abcdef", [0.02, 0.5, 0.2, 0.15, 0.1, 0.03], strict=True))
    text = str(replace_uncertainty(PEAK, choice_probabilities={"base": probabilities}))
    assert "best base: b 50%, c 20%, d 15%, e 10%, the other 2 5%." in text


def test_wide_log_interval_keeps_significant_digits():
    region = Region.from_space(build_space({"time": (1e-4, 1e4)}))
    peak = replace_uncertainty(PEAK, region=region, location_interval=np.array([[0.001234, 2345]]))
    assert "86.86  0.00123 to 2340" in str(peak)


def test_large_offset_keeps_the_interval_digits():
    peak = replace_uncertainty(PEAK, height_interval=(1e10 + 2, 1e10 + 4))
    assert "1.00000000020e+10 to 1.00000000040e+10" in str(replace(peak, height=1e10 + 3))


def test_html_escapes_user_text(mixed_peak):
    html = replace(mixed_peak, names=("<i>", "b", "c"), notes=("a & b",))._repr_html_()
    assert "<td>&lt;i&gt;</td>" in html
    assert "<p>a &amp; b</p>" in html
    assert "<b>" not in html


def test_negation():
    minimum = PEAK.negated()
    assert (minimum.height, minimum.height_interval) == (-2.5, (-3.25, -2.0))
    assert str(minimum).startswith("Minimum")
    assert minimum.hessian[0, 0] == pytest.approx(0.5)
    assert minimum.stages[0].y[0] == -1
    assert minimum.negated().to_dict() == PEAK.to_dict()


def test_json():
    peak = replace_uncertainty(PEAK, height_interval=(2.0, np.inf))
    fields = json.loads(json.dumps(peak.to_dict(), allow_nan=False))
    assert fields["location_interval"] == [[86.512, 87.268]]
    assert fields["height_interval"] == [2, None]
    assert (fields["n_evaluations"], fields["n_failed"], fields["stages"]) == (3, 1, [3])


def test_json_of_mixed_factors_round_trips(mixed_peak):
    fields = mixed_peak.to_dict()
    assert json.loads(json.dumps(fields, allow_nan=False)) == fields
    dose = pytest.approx(0.1, rel=0.3)
    assert fields["settings"] == {"dose": dose, "solvent": "<b>DMF</b>", "passes": 3}
    assert fields["location_interval"][1] == [None, None]
    assert fields["choice_probabilities"]["solvent"]["2.5"] < 0.01
    assert fields["constraint_probabilities"]["purity"] > 0.99
    assert fields["notes"] == list(mixed_peak.notes)


def test_peak_without_uncertainty_surface_or_surrogate():
    peak = replace(PEAK, surface=None, uncertainty=None)
    assert (peak.status, peak.region, peak.hessian, peak.to_dict()["level"]) == (None,) * 4
    with pytest.raises(ValueError, match="fits no surface"):
        peak.derivative(2)
    with pytest.raises(ValueError, match="fits no surrogate"):
        peak.predict([85])
