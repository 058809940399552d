"""Levels and further responses in a run sheet are read intact or cause an error."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import peakzoom as pz
from peakzoom.study.directory import load_study, save_study
from peakzoom.study.plan import Plan
from peakzoom.study.state import StudyState

OPTIONS = {"budget": 12, "batch_size": 12, "rng": 0, "response": "yield"}


@pytest.mark.parametrize("sheet_format", ["csv", "xlsx"])
@pytest.mark.parametrize(
    "levels",
    [
        ["=1", "1", "NA", "none", "-", "failed"],
        ["1", "007", "1e3", "Na"],
        [1, 2.5, -3],
        [True, False],
        ["1,4-dioxane", 'a "b"; c', "# 2", "5%", "*", "µ"],
    ],
    ids=str,
)
def test_levels_round_trip(tmp_path, levels, sheet_format):
    plan = Plan.from_arguments({"=a": pz.Choice(levels)}, sheet_format=sheet_format, **OPTIONS)
    save_study(tmp_path, state := StudyState(plan))
    path, y = tmp_path / f"stage-1.{sheet_format}", np.cos(np.arange(12)).round(3)
    if sheet_format == "csv":
        assert ",=" not in path.read_text(encoding="utf-8-sig")
        sheet = pd.read_csv(path, dtype=str, keep_default_na=False)
        sheet.assign(**{"yield": y}).to_csv(path, index=False)
    else:
        workbook = openpyxl.load_workbook(path)
        assert {cell.data_type for cell in workbook.active["B"]} == {"s"}
        for row, value in enumerate(y, 2):
            workbook.active.cell(row, 3, value)
        workbook.save(path)
    pz.Study.open(tmp_path).save(tmp_path)
    x, stored = pz.Study.open(tmp_path).measurements
    assert x[:, 0].tolist() == [levels[int(i)] for i in state.batches[0].x[:, 0]]
    assert set(x[:, 0]) == set(levels)
    assert_array_equal(stored, y)


@pytest.mark.parametrize("level", ["1,5", "'a", "a\nb", "NaN"])
def test_a_level_that_would_not_read_back_is_rejected(level):
    with pytest.raises(ValueError, match="cannot be stored in a sheet"):
        pz.Study([pz.Choice([level, "b"])], **OPTIONS)


@pytest.fixture
def sheet(tmp_path):
    factors = {"solvent": pz.Choice(["THF", "DMF", "MeCN"]), "ratio": pz.Choice([0.5, 1.5])}
    pz.Study(factors, response_constraints={"purity": (98, None)}, **OPTIONS).save(tmp_path)
    values = np.random.default_rng(0).uniform(50, 99, (2, 12)).round(1)
    columns = dict(zip(["yield", "purity"], values, strict=True))
    return pd.read_csv(tmp_path / "stage-1.csv").assign(**columns).astype(object)


def store_sheet(directory, sheet, **options):
    """Return the record after `sheet` is merged with it."""
    sheet.to_csv(directory / "stage-1.csv", index=False)
    save_study(directory, load_study(directory, **options)[0], with_sheet=False)
    study = pz.Study.open(directory)
    return pd.DataFrame(np.column_stack([study.measurements[0], *study.responses.values()]))


def replace_cells(sheet, rows, column, value):
    edited = sheet.copy()
    edited.loc[rows, column] = value
    return edited


def test_levels_match_in_another_case_and_with_a_decimal_comma(tmp_path, sheet):
    ratios = sheet["ratio"].map({0.5: "0,5", 1.5: "1,50"})
    edited = sheet.assign(solvent=sheet["solvent"].str.lower() + " ", ratio=ratios)
    assert_array_equal(store_sheet(tmp_path, edited), sheet.iloc[:, 1:])


@pytest.mark.parametrize(
    ("rows", "column", "value", "message"),
    [
        (3, "solvent", "water", "row 5, column 'solvent': unknown level 'water'"),
        (3, "solvent", None, "row 5, column 'solvent': the cell has no value"),
        (3, "purity", "9x", "row 5, column 'purity': '9x' is not a number"),
        (slice(None), "purity", None, "12 of its runs have no 'purity'"),
        (slice(None), "yield", None, "12 of its runs have no 'yield'"),
    ],
)
def test_a_bad_cell_or_an_unfinished_column_is_named(tmp_path, sheet, rows, column, value, message):
    with pytest.raises(ValueError, match=message):
        store_sheet(tmp_path, replace_cells(sheet, rows, column, value))


@pytest.mark.parametrize("column", ["solvent", "purity"])
def test_a_column_sorted_on_its_own_is_an_error(tmp_path, sheet, column):
    with pytest.raises(ValueError, match=f"column '{column}'.*sorted on its own"):
        store_sheet(tmp_path, sheet.assign(**{column: np.sort(sheet[column])}))


def test_a_copied_row_is_an_error_even_with_an_empty_response(tmp_path, sheet):
    sheet = replace_cells(sheet, 3, "purity", None)
    with pytest.raises(ValueError, match="run 4 is listed twice"):
        store_sheet(tmp_path, pd.concat([sheet, sheet.loc[[3]]]))


@pytest.mark.parametrize(("column", "index"), [("yield", 2), ("purity", 3)])
def test_one_response_can_be_added_later_but_not_lost(tmp_path, sheet, column, index):
    partial = replace_cells(sheet, 3, column, None)
    assert np.argwhere(store_sheet(tmp_path, partial).isna()).tolist() == [[3, index]]
    assert_array_equal(store_sheet(tmp_path, sheet), sheet.iloc[:, 1:])
    with pytest.raises(ValueError, match=r"lost 1 of its responses.*run 4"):
        store_sheet(tmp_path, partial)
    stored = store_sheet(tmp_path, partial, accept_blanks=True)
    assert np.argwhere(stored.isna()).tolist() == [[3, index]]
    backups = map(pd.read_csv, tmp_path.glob("replaced-measurements-*"))
    assert any(backup[column][3] == sheet[column][3] for backup in backups)
