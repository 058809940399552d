import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import peakzoom as pz


def parse_output(outcome):
    return pd.read_csv(io.StringIO(outcome.out))


@pytest.fixture
def design(peakzoom):
    """A 3 by 3 design on two days, with its peak at (172, 85)."""
    temp, time, day = np.meshgrid([160, 170, 180], [70, 85, 100], [1, 2])
    frame = pd.DataFrame({"temp": temp.ravel(), "time": time.ravel(), "block": day.ravel()})
    hill = 80 - (frame.temp - 172) ** 2 / 20 - (frame.time - 85) ** 2 / 40
    frame["yield"] = hill + 5 * frame.block + np.random.default_rng(0).normal(0, 0.1, 18)
    frame.loc[4, "yield"] = np.nan
    frame.insert(0, "Run order", np.arange(18, 0, -1))
    frame.assign(purity=frame.temp % 7).to_csv("design.csv", index=False)
    return frame


@pytest.fixture
def signal(peakzoom):
    t = np.linspace(0, 6, 60) ** 1.2
    frame = pd.DataFrame({"level": np.sin(t) + np.random.default_rng(0).normal(0, 0.2, 60), "t": t})
    frame.to_csv("signal.csv", index=False)
    return frame


def test_locate_picks_the_columns_and_agrees_with_python(peakzoom, design):
    outcome = peakzoom("locate design.csv --response YIELD --json")
    assert "Factors: temp, time. Block: block." in outcome.err
    assert "Not used: Run order (bookkeeping), purity (after the response)." in outcome.err
    result = json.loads(outcome.out)
    expected = pz.locate(design[["temp", "time"]], design["yield"], block=design.block)
    for field in ("location", "height", "location_interval", "height_interval", "n_failed"):
        assert_allclose(result[field], getattr(expected, field))
    assert_allclose(result["location"], [172, 85], atol=0.2)


def test_locate_a_minimum_with_summary_and_plot(peakzoom, design):
    design.assign(cost=-design["yield"]).to_excel("design.xlsx")
    output = peakzoom(
        "locate design.xlsx --response cost --factors 4,temp --minimize --summary --plot a.svg"
    ).out.lower()
    assert "minimum" in output
    assert "eigenvalues" in output
    assert "<svg" in Path("a.svg").read_text()


def test_locate_asks_whether_a_day_is_a_block(peakzoom, design):
    design.rename(columns={"block": "day"}).to_csv("days.csv")
    assert "--block day" in peakzoom("locate days.csv --response yield", status=1).err
    assert "Factors: temp, time." in peakzoom("locate days.csv --response yield --block day").err


def build_composite_design():
    """A central composite design in coded units: cube and centre points, then axial points."""
    cube = [[-1, -1], [1, -1], [-1, 1], [1, 1], [0, 0], [0, 0], [0, 0]]
    axial = [[-1.414, 0], [1.414, 0], [0, -1.414], [0, 1.414], [0, 0], [0, 0], [0, 0]]
    return np.array(cube + axial), np.repeat([1, 2], 7)


@pytest.fixture
def composite(peakzoom):
    """A maximum of 72 at (154, 28.5) in block 1, and an offset of 4 in block 2."""
    coded, block = build_composite_design()
    heat, soak = (coded * [10, 5] + [150, 30]).T
    gloss = 72 - (heat - 154) ** 2 / 40 - (soak - 28.5) ** 2 / 8 + 4 * (block - 1)
    gloss += np.random.default_rng(0).normal(0, 0.02, 14)
    return pd.DataFrame({"Block": block, "Heat": heat, "Soak": soak, "Gloss": gloss.round(2)})


def locate_gloss(peakzoom, path):
    outcome = peakzoom("locate --response Gloss --json", path)
    return json.loads(outcome.out), outcome.err


def test_locate_gives_the_same_peak_in_natural_and_coded_units(peakzoom, composite):
    composite.to_csv("natural.csv")
    composite.assign(Heat=(composite.Heat - 150) / 10, Soak=(composite.Soak - 30) / 5).to_csv(
        "c.csv"
    )
    natural, coded = (locate_gloss(peakzoom, path)[0] for path in ("natural.csv", "c.csv"))
    assert_allclose(natural["location"], [154, 28.5], atol=0.05)
    assert_allclose(
        np.array(coded["location"]) * [10, 5] + np.array([150, 30]), natural["location"]
    )


ORDER = np.random.default_rng(1).permutation(14) + 1
POINT_TYPES = [1, 1, 1, 1, 0, 0, 0, -1, -1, -1, -1, 0, 0, 0]
PATTERNS = [11, 21, 12, 22, 0, 0, 0, 10, 20, 1, 2, 0, 0, 0]


@pytest.mark.parametrize(
    ("columns", "block", "missing"),
    [
        ({"StdOrder": range(1, 15), "RunOrder": ORDER, "PtType": POINT_TYPES}, "Blocks", "*"),
        ({"Run Order": ORDER, "CenterPt": np.abs(POINT_TYPES)}, "Blocks", "*"),
        ({"Pattern": PATTERNS, "Whole Plots": ORDER % 4}, "Random Block", "."),
        ({"Std": range(1, 15), "ID": PATTERNS, "Run": ORDER, "Group": ORDER % 4}, "Block", ""),
    ],
)
def test_design_columns_are_never_factors(peakzoom, composite, columns, block, missing):
    composite.loc[5, "Gloss"] = np.nan
    frame = pd.DataFrame(columns).join(composite.rename(columns={"Block": block}))
    frame.to_csv("runs.csv", index=False, na_rep=missing)
    result, diagnostics = locate_gloss(peakzoom, "runs.csv")
    assert f"Factors: Heat, Soak. Block: {block}." in diagnostics
    assert all(f"{name} (bookkeeping)" in diagnostics for name in columns)
    assert (result["status"], result["n_failed"]) == ("interior", 1)
    assert_allclose([*result["location"], result["height"]], [154, 28.5, 72], atol=0.05)


@pytest.mark.parametrize("units", [",,,deg C,min,GU", ",,,deg C,,"])
def test_the_three_header_rows_of_design_expert(peakzoom, composite, units):
    header = f",,,Factor 1,Factor 2,Response 1\nStd,Run,Block,A:Heat,B:Soak,Gloss\n{units}\n"
    frame = composite.assign(Block="Day " + composite.Block.astype(str)).set_index([ORDER, ORDER])
    Path("runs.csv").write_text(header + frame.to_csv(header=False))
    result, diagnostics = locate_gloss(peakzoom, "runs.csv")
    assert "Factors: A:Heat, B:Soak. Block: Block." in diagnostics
    assert_allclose(result["location"], [154, 28.5], atol=0.05)


def test_locate_names_each_row_that_it_leaves_out(peakzoom, composite):
    composite.to_csv("clean.csv", index=False)
    totals = ",".join(map(str, composite.sum().round(2)))
    Path("runs.csv").write_text(f"Trial\n{Path('clean.csv').read_text()}2,150,,\n")
    assert "row 17 (no response and incomplete" in locate_gloss(peakzoom, "runs.csv")[1]
    Path("runs.csv").write_text(f"Trial\n{Path('clean.csv').read_text()}{totals}\n")
    result, diagnostics = locate_gloss(peakzoom, "runs.csv")
    assert "row 1 (above the table); row 17 (the sum of the rows above)" in diagnostics
    assert result == locate_gloss(peakzoom, "clean.csv")[0]


def test_locate_advises_the_sheet_option(peakzoom, composite):
    with pd.ExcelWriter("runs.xlsx") as writer:
        composite.to_excel(writer, sheet_name="March")
        composite.to_excel(writer, sheet_name="April")
    assert "--sheet" in peakzoom("locate runs.xlsx --response Gloss", status=1).err
    peakzoom("locate runs.xlsx --response Gloss --sheet April")


def test_locate_claims_no_maximum_at_a_saddle(peakzoom, composite):
    saddle = (composite.Heat - 152) ** 2 / 40 - (composite.Soak - 29) ** 2 / 8
    noise = np.random.default_rng(0).normal(0, 0.05, 14)
    composite.assign(Gloss=saddle + noise).to_csv("saddle.csv")
    assert "saddle" in peakzoom("locate saddle.csv --response Gloss").out
    assert locate_gloss(peakzoom, "saddle.csv")[0]["status"] != "interior"


def test_locate_finds_the_highest_point_of_a_crater_rim(peakzoom):
    x, y = (grid.ravel() for grid in np.meshgrid(np.arange(0, 610, 10), np.arange(0, 610, 10)))
    rim = 60 * np.exp(-(((np.hypot(x - 300, y - 300) - 110) / 70) ** 2))
    z = 100 + rim * (1 + 0.5 * np.exp(-((x - 190) ** 2 + (y - 300) ** 2) / 100**2))
    pd.DataFrame({"x": x, "y": y, "z": z.round()}).to_csv("crater.csv", index=False)
    result = json.loads(peakzoom("locate crater.csv --response z --json").out)
    assert np.hypot(*np.subtract(result["location"], [190, 300])) < 15


def test_curvature_reads_a_clockwise_pixel_outline_without_a_header(peakzoom):
    angle = np.linspace(0, -2 * np.pi, 154, endpoint=False)
    np.savetxt("pixels.data", np.round([40 * np.cos(angle), 25 * np.sin(angle), angle]).T, "%15.7e")
    table = parse_output(peakzoom("curvature pixels.data"))
    assert len(table) == 154
    assert_allclose(np.trapezoid(table.curvature, table.arc_length), 2 * np.pi, rtol=0.05)


def test_curvature_gives_one_row_for_each_input_row(peakzoom):
    angle = np.linspace(0, 2 * np.pi, 81)
    circle = 20 * np.column_stack([np.cos(angle), np.sin(angle)]).round(12)
    np.savetxt("circle.data", circle)
    assert "360.0 degrees" in peakzoom("curvature circle.data -o k.xlsx --plot k.png").err
    table = pz.read_table("k.xlsx")
    assert_allclose(table.matrix(["x", "y"]), circle)
    assert_allclose(table.numbers("curvature"), 1 / 20, rtol=1e-3)
    assert Path("k.png").exists()


def test_smooth_agrees_with_diffuse(peakzoom, signal):
    table = parse_output(peakzoom("smooth signal.csv --plot s.pdf"))
    assert_allclose(table.level_smoothed, pz.diffuse(signal.level, "cv", signal.t))
    assert Path("s.pdf").read_bytes().startswith(b"%PDF")
    table = parse_output(peakzoom("smooth signal.csv --bandwidth 0.5 --boundary fixed"))
    assert_allclose(table.level_smoothed, pz.diffuse(signal.level, 0.5, signal.t, boundary="fixed"))


def test_smooth_agrees_with_loess(peakzoom, design):
    table = parse_output(peakzoom("smooth design.csv --x temp,time --y purity --span 2"))
    expected = pz.loess(design[["temp", "time"]], design.temp % 7, span=2).fitted
    assert_allclose(table.purity_smoothed, expected)


@pytest.mark.parametrize(
    ("content", "x"),
    [
        ("y\n1\n4\nNA\n2\n8\n", [1, 2, 3, 4, 5]),
        (
            "when,y\n2026-02-27,1\n2026-02-28,4\n2026-03-01,\n2026-03-04,2\n2026-03-05,8",
            [0, 1, 2, 5, 6],
        ),
    ],
)
def test_smooth_by_row_or_date_with_a_gap(peakzoom, content, x):
    Path("gap.csv").write_text(content)
    table = parse_output(peakzoom("smooth gap.csv --bandwidth 1"))
    assert_allclose(table.y_smoothed, pz.diffuse([1, 4, np.nan, 2, 8], 1, x))


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("locate missing.csv --response y", 1, "missing.csv: No such file"),
        ("locate . --response y", 1, "Is a directory"),
        ("locate design.csv --response yeild", 1, "no column 'yeild'. Its columns are: Run order"),
        ("locate design.csv --response yield --factors temp,yield", 1, "only one"),
        ("locate design.csv --response yield --factors temp,Temp", 1, "twice"),
        ("locate design.csv --response temp --factors yield", 1, "row 6, column 'yield'"),
        ("locate design.csv --response yield --level 95", 1, "level"),
        ("locate design.csv --response yield --plot a.doc", 2, ".png"),
        ("smooth design.csv -o design.csv", 1, "is the input file"),
        ("smooth design.csv -o nowhere/a.csv", 1, "no directory nowhere"),
        ("smooth design.csv --bandwidth -1", 1, "bandwidth"),
        ("smooth design.csv --bandwidth 1 --span 0.5", 1, "Choose one method"),
        ("smooth design.csv --plot a.png", 1, "Choose it with --y"),
        ("curvature design.csv --x temp", 1, "both --x and --y"),
        ("next design.csv", 1, "holds no study"),
        ("plan design.csv --factor a=0:1 --budget 50", 1, "design.csv: Not a directory"),
        ("plan a --factor temp=150-200 --budget 50", 2, "NAME=LOW:HIGH"),
        ("plan a --factor temp=200:150 --budget 50", 2, "LOW must be less"),
        ("plan a --factor temp=0:1:2 --budget 50", 2, "STEP"),
        ("plan a --factor t=0:1 --factor T=0:1 --budget 50", 1, "'T' is taken"),
        ("plan a --factor t=0:1 --budget 2", 1, "budget must be at least"),
        ("plan a --factor t=0:1 --budget 2000000", 1, "budget must be at most"),
    ],
)
def test_a_mistake_gets_a_message_and_writes_nothing(peakzoom, design, line, status, message):
    assert message in peakzoom(line, status=status).err
    assert [path.name for path in Path().iterdir()] == ["design.csv"]


def test_reproduce_passes_its_options_on(peakzoom, monkeypatch):
    monkeypatch.setattr(
        "peakzoom.cli.reproduce.reproduce", lambda *args, **options: (args, options)
    )
    output = peakzoom("reproduce paper --quick --cores 3").out
    assert str(((Path("paper"),), {"quick": True, "cores": 3})) in output


@pytest.mark.parametrize(
    ("line", "slow_modules"),
    [
        ("--help", {"numpy"}),
        ("locate design.csv --response yield", {"numba", "pandas", "matplotlib", "scipy.stats"}),
    ],
)
def test_start_up_loads_nothing_slow(design, line, slow_modules):
    command = [sys.executable, "-X", "importtime", "-m", "peakzoom", *line.split()]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {entry.rpartition("|")[2].strip() for entry in log.splitlines()}
    assert "argparse" in loaded
    assert not loaded & slow_modules
