import csv
import json
import os
import shutil
from itertools import count
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import peakzoom as pz
from peakzoom.cli import next as next_command

PLAN = "plan trial --factor temp=150:200:0.5 --factor time=60:120 --budget 120 --response yield"
TRIAL = Path("trial")


def measure(x):
    hill = 80 * np.exp(-(((x[:, 0] - 172) / 25) ** 2) - ((x[:, 1] - 85) / 35) ** 2)
    return np.random.default_rng(len(x)).normal(hill, 0.5).round(2)


def fill_rows(stage, suffix="csv"):
    """A stage's rows of run, temp, time and yield."""
    rows = pz.read_table(TRIAL / f"stage-{stage}.{suffix}").matrix(["run", "temp", "time"])
    return np.column_stack([rows, measure(rows[:, 1:])])


def format_rows(rows):
    return [["" if np.isnan(value) else f"{value:.15g}" for value in row] for row in rows]


def save_plain(stage, rows):
    with (TRIAL / f"stage-{stage}.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["run", "temp", "time", "yield"], *format_rows(rows)])


def save_german(stage, rows):
    lines = [";".join([*row, "trübe, 5 °C"]).replace(".", ",") for row in format_rows(rows)]
    text = "\r\n".join(["Versuch 7;;;;", ";;;;", "Run;Temp ;TIME;Yield;Notiz", *lines, ";;;;"])
    (TRIAL / f"stage-{stage}.csv").write_bytes(text.encode("cp1252"))


def save_workbook(stage, rows):
    workbook = openpyxl.Workbook()
    workbook.active.append(["yield", "time", "temp", "run"])
    for row in rows:
        workbook.active.append([None if np.isnan(value) else value for value in row[::-1]])
    workbook.save(TRIAL / f"stage-{stage}.xlsx")


def save_unicode_text(stage, rows):
    lines = ["run\ttemp\ttime\tyield", *map("\t".join, format_rows(rows))]
    (TRIAL / f"stage-{stage}.txt").write_bytes("\r\n".join(lines).encode("utf-16"))


def take_snapshot():
    return {path.name: path.read_bytes() for path in TRIAL.iterdir()}


def read_stored_responses():
    return pz.read_table(TRIAL / "measurements.csv").numbers("yield", missing=True)


@pytest.fixture
def planned(peakzoom):
    peakzoom(PLAN, "--seed", 5)


@pytest.fixture
def no_plot(monkeypatch):
    monkeypatch.setattr(next_command, "save_peak_plot", lambda *args: None)


def test_a_whole_study_through_spreadsheets_matches_python(peakzoom, planned):
    reference = pz.Study({"temp": (150, 200), "time": (60, 120)}, budget=120, steps=[0.5, 0], rng=5)
    shuffler = np.random.default_rng(0)
    for stage, save in enumerate([save_german, save_workbook, save_unicode_text, save_plain], 1):
        if reference.done:
            break
        rows = fill_rows(stage)
        assert_array_equal(rows[:, 1:3], reference.ask())
        rows[1, 2] = round(rows[1, 2] + 0.3, 2)  # the setting actually used
        rows[:, 3] = (measure(rows[:, 1:3]) + 3 * stage).round(2)  # another day
        rows[4, 3] = np.nan
        reference.tell(rows[:, 1:3], rows[:, 3])
        save(stage, shuffler.permutation(rows))
        output = peakzoom("next trial").out
        assert "1 failed run." in output

    expected = reference.result()
    assert "What to do now: Use temp = 17" in output
    assert json.loads(peakzoom("next trial --json").out) == {"done": True, **expected.to_dict()}
    assert json.loads((TRIAL / "result.json").read_text())["location"] == list(expected.location)
    assert pz.Study.open(TRIAL).result().to_dict() == expected.to_dict()
    assert (TRIAL / "result.png").read_bytes().startswith(b"\x89PNG")
    assert_allclose(expected.location, [172, 85], atol=2)


def test_a_minimum_with_workbooks_for_sheets(peakzoom, no_plot):
    peakzoom(PLAN, "--minimize", "--format", "xlsx", "--stages", 2, "--seed", 1)
    for stage in (1, 2):
        save_workbook(stage, fill_rows(stage, "xlsx") * [1, 1, 1, -1])
        result = json.loads(peakzoom("next trial --json").out)
        assert result["done"] == (stage == 2)
    assert_allclose([*result["location"], result["height"]], [172, 85, -80], atol=2)


def test_commands_run_twice_change_nothing(peakzoom):
    peakzoom(PLAN)
    save_plain(1, fill_rows(1))
    before = take_snapshot()
    assert "already" in peakzoom(PLAN).out
    assert "another study (different budget)" in peakzoom(PLAN, "--budget", 99, status=1).err
    assert take_snapshot() == before
    peakzoom("next trial")
    after = take_snapshot()
    assert "stage-2.csv is not filled in yet" in peakzoom("next trial", status=1).err
    assert "under way" in peakzoom(PLAN).out
    assert take_snapshot() == after
    assert after["stage-1.csv"] == before["stage-1.csv"]


@pytest.mark.parametrize("command", [f"{PLAN} --seed 5", "next trial"], ids=["plan", "next"])
def test_a_command_killed_at_any_write_can_be_run_again(peakzoom, monkeypatch, command):
    Path("start").mkdir()
    if command == "next trial":
        peakzoom(PLAN)
        save_plain(1, fill_rows(1))
        TRIAL.replace("start")
    shutil.copytree("start", TRIAL)
    writes = []
    monkeypatch.setattr(os, "fsync", writes.append)
    peakzoom(command)
    expected = take_snapshot()
    assert len(writes) == 3

    for survived in range(len(writes)):
        shutil.rmtree(TRIAL)
        shutil.copytree("start", TRIAL)
        calls = count()

        def interrupt(_, calls=calls, survived=survived):
            if next(calls) == survived:
                raise KeyboardInterrupt

        monkeypatch.setattr(os, "fsync", interrupt)
        peakzoom(command, status=130)
        peakzoom(command)
        assert take_snapshot() == expected


def test_an_unfinished_sheet_is_not_taken_for_failed_runs(peakzoom, planned):
    rows, empty = fill_rows(1), slice(-8, None)
    rows[empty, 3] = np.nan
    save_plain(1, rows)
    assert "looks unfinished: 8 of its" in peakzoom("next trial", status=1).err
    assert_array_equal(pz.Study.open(TRIAL).ask(), rows[empty, 1:3])
    assert "8 failed runs" in peakzoom("next trial --accept-blanks").out


def test_deleted_added_and_marked_rows(peakzoom, planned):
    rows = fill_rows(1)
    save_plain(1, [*rows[2:], [np.nan, 171, 84, 79.5]])
    with (TRIAL / "stage-1.csv").open("a") as file:
        file.write("1,,,failed\n")
    assert f"{len(rows) - 1} measurements and 2 failed runs" in peakzoom("next trial").out
    assert_array_equal(
        read_stored_responses()[: len(rows) + 1], [np.nan] * 2 + [*rows[2:, 3], 79.5]
    )


def test_a_correction_is_applied_and_the_next_sheet_can_be_replanned(peakzoom, planned):
    rows = fill_rows(1)
    reference = pz.Study.open(TRIAL)
    reference.tell(rows[:, 1:3], rows[:, 3])
    mistyped = rows.copy()
    mistyped[3, 3] *= 100
    save_plain(1, mistyped)
    peakzoom("next trial")
    outdated = (TRIAL / "stage-2.csv").read_bytes()
    save_plain(1, rows)
    assert "Read corrections in" in peakzoom("next trial").out
    assert (TRIAL / "stage-2.csv").read_bytes() == outdated
    peakzoom("next trial --replan")
    assert (TRIAL / "discarded-stage-2-1.csv").read_bytes() == outdated
    assert_array_equal(fill_rows(2)[:, 1:3], reference.ask())


def test_a_lost_or_cut_sheet_loses_no_measurement(peakzoom, planned):
    rows = fill_rows(1)
    save_plain(1, rows)
    peakzoom("next trial")
    before = take_snapshot()
    save_plain(1, rows[:5])
    assert f"lost {len(rows) - 5} of its responses" in peakzoom("next trial", status=1).err
    for stage in (1, 2):
        (TRIAL / f"stage-{stage}.csv").unlink()
    peakzoom("next trial")
    assert take_snapshot() == {name: text for name, text in before.items() if name != "stage-1.csv"}


def test_a_lost_record_is_rebuilt_from_the_sheets(peakzoom, planned):
    for stage in (1, 2):
        save_plain(stage, fill_rows(stage))
        peakzoom("next trial")
    before = take_snapshot()
    (TRIAL / "measurements.csv").unlink()
    peakzoom("next trial", status=1)
    assert take_snapshot() == before


def test_two_copies_of_a_sheet_must_agree(peakzoom, planned):
    rows = fill_rows(1)
    save_workbook(1, rows)
    save_plain(1, rows + np.array([0, 0, 0, 1]))
    assert "both filled in, and they disagree" in peakzoom("next trial", status=1).err
    save_plain(1, rows[:5])
    assert "stage-1.xlsx" in peakzoom("next trial").out


def test_python_and_sheets_can_alternate(peakzoom, planned):
    rows = fill_rows(1)
    study = pz.Study.open(TRIAL)
    study.tell(rows[:, 1:3], rows[:, 3])
    study.save(TRIAL)
    save_plain(2, fill_rows(2))
    assert "stage-3.csv" in peakzoom("next trial").out
    save_plain(1, rows + np.array([0, 0, 0, 1]))
    assert "disagrees with the measurements" in peakzoom("next trial", status=1).err


def test_python_can_resume_a_half_filled_sheet(planned):
    rows = fill_rows(1)
    save_plain(1, rows[:5])
    study = pz.Study.open(TRIAL)
    study.tell(rows[5:9, 1:3], rows[5:9, 3])
    study.save(TRIAL)
    assert_array_equal(pz.Study.open(TRIAL).measurements[1], rows[:9, 3])


def test_last_stage_s_sheet_is_not_counted_again(peakzoom, planned):
    save_plain(1, fill_rows(1))
    peakzoom("next trial")
    shutil.copy(TRIAL / "stage-1.csv", TRIAL / "stage-2.csv")
    assert "those of another stage" in peakzoom("next trial", status=1).err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("7,170,80,8o.5", "row 2, column 'yield': '8o.5' is not a number"),
        ("7,1700,80,80", "row 2, column 'temp': 1700 is far outside the range of 150 to 200"),
        ("7,170,,80", "row 2, column 'time': the cell has no value"),
        ("7,170,80,80,5", "row 2: 5 cells in a table of 4 columns"),
        ("7,170,80,80\n7,170,80,80", "row 3, column 'run': run 7 is listed twice"),
    ],
)
def test_a_typo_is_named_and_nothing_changes(peakzoom, planned, line, message):
    save_plain(1, fill_rows(1))
    sheet = TRIAL / "stage-1.csv"
    sheet.write_text(sheet.read_text().replace("\n", f"\n{line}\n", 1))
    before = take_snapshot()
    assert f"stage-1.csv, {message}" in peakzoom("next trial", status=1).err
    assert take_snapshot() == before


@pytest.mark.parametrize(
    ("response", "advice"),
    [
        (lambda x: x[:, 0] - (x[:, 1] - 85) ** 2 / 50, "a wider range for temp (higher)."),
        (lambda x: np.full(len(x), 5.0), "Do not rely on this location"),
    ],
)
def test_the_advice_follows_the_status(peakzoom, no_plot, response, advice):
    peakzoom(PLAN, "--seed", 5, "--stages", 2)
    study = pz.Study.open(TRIAL)
    study.run(response, vectorized=True)
    study.save(TRIAL)
    assert advice in peakzoom("next trial").out


def test_plan_reports_how_it_read_its_input(peakzoom):
    Path("old.csv").write_text("a,b,c,s,response,who\n5,1,1,x,3,me\n50,1,1,X,,me\n")
    factors = "--factor a=0.01:10 --factor b=0.01:10:linear --factor c=1:9:2:log --factor"
    options = "--budget 24 --batch-size 5 --initial-data old.csv --constraint a+b<=6"
    output = peakzoom(f"plan trial {options} {factors}", 's=x, "1,4-dioxane"').out
    assert "a spans three decades or more, so it is treated as logarithmic. Add :linear" in output
    assert "s has 2 levels: 'x', '1,4-dioxane'." in output
    assert "Read 2 earlier runs, 1 failed, 1 outside the ranges. Columns not used" in output
    assert "Stage 1 of at most 5" in output
    study = pz.Study.open(TRIAL)
    assert study.plan.space.is_log.tolist() == [True, False, True, False]
    assert (study.ask()[:, :2].sum(axis=1) <= 6 + 1e-9).tolist() == [True] * 5


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--factor a=0:1:log", 1, "--factor a: the range (0, 1) cannot be logarithmic"),
        ("--factor a=1,5:2,5", 2, "with decimal points"),
        ("--factor a=x,X", 1, "must differ"),
        ("--factor a=0:1 --constraint aa<=1", 1, "aa"),
        ("--factor a=0:1 --stages 4 --batch-size 4", 2, "not allowed with"),
        ("--factor a=0:1 --response-constraint a>=1", 1, "'a' is taken"),
    ],
)
def test_a_bad_plan_is_named_and_writes_nothing(peakzoom, options, status, message):
    assert message in peakzoom(f"plan trial --budget 20 {options}", status=status).err
    assert not TRIAL.exists()


def test_a_finished_study_is_extended_once(peakzoom, no_plot):
    peakzoom(command := f"{PLAN} --budget 12 --batch-size 12 --seed 5")
    save_plain(1, fill_rows(1))
    assert "lists 4 of the 16 runs" in peakzoom("next trial --extend-budget 4").out
    before = take_snapshot()
    assert "needs a finished study" in peakzoom("next trial --extend-budget 4", status=1).err
    assert "under way" in peakzoom(command).out
    assert take_snapshot() == before
    save_plain(2, fill_rows(2))
    peakzoom("next trial")
    text = (TRIAL / "result.txt").read_text()
    assert "from 16 measurements" in text
    assert "Another batch of 12 is" in text
