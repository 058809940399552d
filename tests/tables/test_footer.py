from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from peakzoom.tables.reader import read_table

TEMP, TIME = (grid.ravel() for grid in np.meshgrid([160, 170, 180], [70, 85, 100] * 2))
HILL = 80 - (TEMP - 172) ** 2 / 20 - (TIME - 85) ** 2 / 40
DATA = pd.DataFrame(
    {"temp": TEMP, "time": TIME, "yield": np.random.default_rng(0).normal(HILL, 0.3).round(2)}
)


@pytest.fixture(params=["notes", "run"])
def read_with_rows(request, tmp_path):
    """Read DATA, after a first column of notes or run numbers, with (label, values) rows added."""

    def read(*rows, index=18):
        labels = [""] * 18 if request.param == "notes" else range(1, 19)
        lines = [[label, *values] for label, values in zip(labels, DATA.to_numpy(), strict=True)]
        lines[index:index] = [[label, *values] for label, values in rows]
        frame = pd.DataFrame(lines, columns=[request.param, *DATA])
        frame.to_csv(tmp_path / "t.csv", index=False)
        return read_table(tmp_path / "t.csv")

    return read


@pytest.mark.parametrize(
    "rows",
    [
        [("Totals (18)", DATA.sum())],
        [("Summe", DATA.sum().round(2))],
        [("", DATA.sum())],
        [("Std Dev", DATA.std().round(2))],
        [("", DATA.mean())],
        [("", DATA.mean().round(2))],
        [("", [np.nan, np.nan, DATA["yield"].mean()])],
        [("Max", DATA.max())],
        [("Ergebnis", [*DATA[["temp", "time"]].sum(), DATA["yield"].mean()])],
        [("", DATA.min()), ("", DATA.median()), ("", DATA.mean()), ("", DATA.sem())],
        [("Statistics", [None] * 3), ("平均", DATA.mean()), ("checked by AB", [None] * 3)],
    ],
)
def test_summary_rows_are_left_out_and_named(read_with_rows, rows):
    table = read_with_rows(*rows)
    assert_array_equal(table.matrix(DATA.columns), DATA)
    assert sorted(table.skipped_rows) == list(range(20, 20 + len(rows)))


@pytest.mark.parametrize("index", [0, 7])
def test_a_total_elsewhere_in_the_table_is_left_out(read_with_rows, index):
    table = read_with_rows(("Summe", DATA.sum()), index=index)
    assert_array_equal(table.matrix(DATA.columns), DATA)
    assert table.skipped_rows == {index + 2: "the sum of the other rows"}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("", DATA.sum() + 7)], "row 20.*close to, but not, the sum"),
        ([("Mean", [170, 85, 76])], "row 20.*every column but one"),
        ([("", DATA.mean().round(1))], "row 20.*equals the mean"),
        ([("Sum", DATA.sum()), ("", [171, 84, 79.5])], "row 21.*follows the sum in row 20"),
    ],
)
def test_an_unclear_row_is_an_error(read_with_rows, rows, message):
    with pytest.raises(ValueError, match=message):
        read_with_rows(*rows)


@pytest.mark.parametrize("note", ["total", "max", "minor spill", ""])
@pytest.mark.parametrize("values", [[170, 85, 79.9], [180, 100, 71.3], [160, 70, np.nan]])
def test_a_measurement_in_the_last_row_is_kept(tmp_path, note, values):
    frame = pd.DataFrame([*DATA.to_numpy(), values], [""] * 18 + [note], DATA.columns)
    frame.to_csv(tmp_path / "t.csv", index_label="notes")
    assert_array_equal(read_table(tmp_path / "t.csv").matrix(DATA.columns, missing=True), frame)


@pytest.mark.parametrize("responses", [[79.31], [79.31, 78.2, 80.05], [np.nan], [50]])
@pytest.mark.parametrize(
    "design",
    [np.array([*product([100, 500], repeat=4)]), np.vstack([np.eye(3), (1 - np.eye(3)) / 2])],
    ids=["factorial", "mixture"],
)
def test_centre_points_are_not_means(tmp_path, design, responses):
    centre = design.mean(axis=0).round(4)
    y = np.resize([45, 55, 47, 53, 51, 49], len(design))
    rows = [*np.column_stack([design, y]), *([*centre, response] for response in responses)]
    np.savetxt(tmp_path / "t.csv", rows, "%g", ",")
    assert len(read_table(tmp_path / "t.csv")) == len(rows)


def test_a_numbered_run_at_the_centroid_is_not_a_mean(tmp_path):
    x = np.random.default_rng(0).random((12, 3))
    np.savetxt(tmp_path / "t.csv", np.column_stack([range(13), [*x, x.mean(axis=0)]]), "%g", ",")
    assert len(read_table(tmp_path / "t.csv")) == 13


@pytest.mark.parametrize("last_row", ["Total,160", "Gesamt,160", "Average,40"])
def test_a_summary_of_a_single_column_of_numbers(tmp_path, last_row):
    (tmp_path / "t.csv").write_text(f"id,y\na,15\nb,41\nc,25\nd,79\n{last_row}\n")
    assert_array_equal(read_table(tmp_path / "t.csv").numbers("y"), [15, 41, 25, 79])
