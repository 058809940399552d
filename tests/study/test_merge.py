"""An edit to a run sheet leaves the measurements intact or causes an error."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import peakzoom as pz
from peakzoom.cli import main
from peakzoom.study.batch import Batch
from peakzoom.study.directory import save_study

pytestmark = pytest.mark.filterwarnings("ignore:Left out|Columns not used")
COLUMNS = ["temp", "time", "yield"]


class Trial:
    """A saved study whose first stage has 24 scattered runs and 6 replicates."""

    def __init__(self, directory):
        rng = np.random.default_rng(0)
        x = rng.uniform([150, 60], [200, 120], (24, 2)).round(1)[rng.permutation(30) % 24]
        y = rng.normal(85 - ((x - [172, 85]) ** 2).sum(axis=1) / 30, 0.5).round(2)
        self.directory = directory
        self.frame = pd.DataFrame(np.column_stack([x, y]), columns=COLUMNS)
        self.frame.insert(0, "run", np.arange(1, 31))
        study = pz.Study(
            {"temp": (150, 200), "time": (60, 120)}, budget=120, response="yield", rng=0
        )
        study._state.batches.append(Batch.from_design(x, 1))
        study.save(directory)

    def write(self, frame, suffix="csv"):
        path = self.directory / f"stage-1.{suffix}"
        if suffix == "xlsx":
            frame.to_excel(path, index=False)
        else:
            frame.to_csv(path, index=False, sep="\t" if suffix == "tsv" else ",")
        return path

    def store(self):
        """Read the sheets and save, without designing the next stage; return the measurements."""
        study = pz.Study.open(self.directory)
        save_study(self.directory, study._state, with_sheet=False)
        return np.column_stack(study.measurements)

    def tell(self, rows):
        study = pz.Study.open(self.directory)
        study.tell(self.frame.loc[rows], self.frame.loc[rows, "yield"])
        study.save(self.directory)

    def assert_rejected(self, message):
        record = (self.directory / "measurements.csv").read_bytes()
        with pytest.raises(ValueError, match=message):
            self.store()
        assert (self.directory / "measurements.csv").read_bytes() == record

    def read_backups(self):
        paths = self.directory.glob("replaced-measurements-*.csv")
        return [pd.read_csv(path)[COLUMNS].to_numpy() for path in paths]


@pytest.fixture
def trial(tmp_path):
    return Trial(tmp_path)


@pytest.fixture
def stored(trial):
    trial.write(trial.frame)
    trial.store()
    return trial


def replace_responses(frame, rows, value):
    edited = frame.astype({"yield": object})
    edited.loc[rows, "yield"] = value
    return edited


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize("note", ["# 2 pump", "total", "max"])
def test_a_note_in_the_first_column_keeps_its_row(stored, note, suffix):
    stored.frame.insert(0, "notes", [""] * 29 + [note])
    stored.write(stored.frame, suffix)
    assert_array_equal(stored.store(), stored.frame[COLUMNS])


def test_a_summary_row_is_left_out_and_named(trial, capsys):
    trial.write(pd.concat([trial.frame, trial.frame[COLUMNS].mean().to_frame().T]))
    assert main(["next", str(trial.directory)]) == 0
    assert "row 32 (the mean of the rows above)" in capsys.readouterr().out
    assert_array_equal(trial.store(), trial.frame[COLUMNS])


def test_a_summary_row_that_a_correction_has_outdated_is_an_error(stored):
    means = stored.frame[COLUMNS].mean().round(2).to_frame().T
    stored.write(pd.concat([replace_responses(stored.frame, 4, 10), means]))
    stored.assert_rejected("row 32.*in every column but one")


def test_failed_in_a_copy_is_an_error_until_the_original_is_removed(stored):
    stored.write(replace_responses(stored.frame, 4, "failed"), "xlsx")
    stored.assert_rejected("disagree on run 5")
    (stored.directory / "stage-1.csv").unlink()
    assert np.flatnonzero(np.isnan(stored.store()[:, 2])).tolist() == [4]
    assert_array_equal(stored.read_backups(), [stored.frame[COLUMNS]])


@pytest.mark.parametrize("was_read", [False, True])
@pytest.mark.parametrize("column", COLUMNS)
@pytest.mark.parametrize("direction", [1, -1])
def test_a_column_sorted_on_its_own_is_an_error(trial, column, direction, was_read):
    if was_read:
        trial.write(trial.frame)
        trial.store()
    trial.write(trial.frame.assign(**{column: np.sort(trial.frame[column])[::direction]}))
    trial.assert_rejected(f"column '{column}'.*sorted on its own")
    trial.write(trial.frame.sort_values(column))
    assert_array_equal(trial.store(), trial.frame[COLUMNS])


def test_run_numbers_sorted_on_their_own_are_an_error(trial):
    trial.write(trial.frame.sort_values("yield").assign(run=range(1, 31)))
    trial.assert_rejected("a permutation of the plan's")


def test_actual_settings_are_not_a_permutation(trial):
    trial.frame["temp"] += np.random.default_rng(0).normal(0, 0.5, 30).round(1)
    trial.frame.loc[[0, 1], "time"] = trial.frame.loc[[1, 0], "time"].to_numpy()
    trial.write(trial.frame.round(1))
    assert_array_equal(trial.store(), trial.frame[COLUMNS].round(1))


@pytest.mark.parametrize("rows", [np.r_[1:28:2], [7]])
def test_deleted_rows_are_an_error_and_are_discarded_only_with_a_copy(stored, rows):
    stored.write(stored.frame.drop(rows))
    stored.assert_rejected(f"lost {len(rows)} of its responses")
    assert main(["next", str(stored.directory), "--accept-blanks"]) == 0
    assert_array_equal(np.flatnonzero(np.isnan(stored.store()[:, 2])), rows)
    assert_array_equal(stored.read_backups(), [stored.frame[COLUMNS]])


@pytest.mark.parametrize("rows", [np.r_[:10], np.r_[29:9:-2]])
def test_told_rows_and_sheet_rows_are_merged(trial, rows):
    trial.tell(rows)
    trial.write(replace_responses(trial.frame, rows, None))
    assert sorted(trial.store().tolist()) == sorted(trial.frame[COLUMNS].to_numpy().tolist())


def test_a_merged_stage_takes_corrections_of_sheet_rows_only(trial):
    trial.tell(np.r_[:10])
    trial.write(sheet := replace_responses(trial.frame, np.r_[:10], None))
    trial.store()
    trial.write(replace_responses(sheet, 20, 50.5))
    assert_array_equal(trial.store(), replace_responses(trial.frame, 20, 50.5)[COLUMNS])
    trial.write(replace_responses(sheet, 3, 50.5))
    trial.assert_rejected("disagrees with the measurements.* run 4")


@pytest.mark.parametrize("empty", [None, "*", "."])
def test_a_half_filled_sheet_can_be_corrected_and_completed(trial, empty):
    trial.write(replace_responses(replace_responses(trial.frame, 2, 1.5), np.r_[10:30], empty))
    assert len(trial.store()) == 10
    trial.write(trial.frame)
    assert_array_equal(trial.store(), trial.frame[COLUMNS])


def test_rows_pasted_from_the_previous_stage_are_an_error(stored):
    pz.Study.open(stored.directory).save(stored.directory)
    path = stored.directory / "stage-2.csv"
    pd.concat([stored.frame[:2], pd.read_csv(path)]).to_csv(path, index=False)
    stored.assert_rejected("run 1 is listed twice")


def format_as_percent(path):
    workbook = openpyxl.load_workbook(path)
    for cell in workbook.active["D"]:
        cell.number_format = "0.0%"
    workbook.save(path)


def test_a_stage_formatted_as_percent_is_read_as_displayed(trial):
    fractions = trial.frame.assign(**{"yield": trial.frame["yield"] / 100})
    format_as_percent(trial.write(fractions, "xlsx"))
    assert_array_equal(trial.store(), trial.frame[COLUMNS])


def test_percentages_after_a_stage_of_fractions_are_an_error(trial):
    trial.write(trial.frame.assign(**{"yield": trial.frame["yield"] / 100}))
    pz.Study.open(trial.directory).save(trial.directory)
    path = trial.directory / "stage-2.xlsx"
    pd.read_csv(path.with_suffix(".csv")).assign(**{"yield": 0.855}).to_excel(path, index=False)
    format_as_percent(path)
    trial.assert_rejected("row 2, column 'yield': the cell shows 85.5%")


def test_the_advice_for_several_worksheets_works_in_next(trial, capsys):
    workbook = openpyxl.load_workbook(path := trial.write(trial.frame, "xlsx"))
    copy = workbook.copy_worksheet(workbook.active)
    workbook.save(path)
    assert main(["next", str(trial.directory)]) == 1
    assert capsys.readouterr().err.endswith("Hide or delete all but one.\n")
    copy.sheet_state = "hidden"
    workbook.save(path)
    assert main(["next", str(trial.directory)]) == 0


def edit_sheet(sheet, edit, rng):
    """Return the edited sheet. Only a correction changes what the sheet is meant to say."""
    sheet, row = sheet.copy(), rng.choice(sheet.index)
    match edit:
        case "reorder rows":
            return sheet.sample(frac=1, random_state=rng)
        case "reorder columns":
            return sheet.sample(frac=1, random_state=rng, axis=1)
        case "sort rows":
            return sheet.sort_values(rng.choice(COLUMNS))
        case "annotate":
            notes = rng.choice(["", "", "# 2 pump", "total", "max", "cloudy; 5 °C, ok"], len(sheet))
            sheet.insert(0, f"notes {len(sheet.columns)}", notes)
        case "correct":
            sheet.loc[row, "yield"] = round(rng.uniform(20, 90), 2)
        case "repeat":
            return pd.concat([sheet, sheet.loc[[row]]])
        case "delete":
            return sheet.drop(row)
        case "sort column":
            sheet[column] = np.sort(sheet[column := rng.choice(COLUMNS)])
        case "summarise":
            summary = sheet[COLUMNS].agg([rng.choice(["sum", "mean", "std"])])
            return pd.concat([sheet, summary])
    return sheet


@pytest.mark.parametrize("seed", range(40))
def test_random_edits_keep_the_measurements_or_cause_an_error(stored, seed):
    rng = np.random.default_rng(seed)
    harmless = ["reorder rows", "reorder columns", "sort rows", "annotate", "correct", "summarise"]
    sheet = stored.frame
    for edit in rng.choice([*harmless, "repeat", "delete", "sort column"], 8):
        edited, previous = edit_sheet(sheet, edit, rng), stored.store()
        for path in stored.directory.glob("stage-1.*"):
            path.unlink()
        stored.write(edited, rng.choice(["csv", "tsv", "xlsx"]))
        if edit not in harmless and not edited.equals(sheet):
            stored.assert_rejected(r"stage-1\.\w+.*(row|run) \d")
            next(stored.directory.glob("stage-1.*")).unlink()
        elif edit != "summarise":
            sheet = edited
        assert_array_equal(stored.store(), sheet.sort_values("run")[COLUMNS])
        if edit == "correct":
            assert any(np.array_equal(previous, backup) for backup in stored.read_backups())
