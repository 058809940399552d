import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import peakzoom as pz
from peakzoom.study import directory

VERSION_1 = Path(__file__).parent / "data" / "version-1"


def measure(x):
    return 80 * np.exp(-(((x[:, 0] - 172) / 25) ** 2) - ((x[:, 1] - 85) / 35) ** 2)


def create_study(rng=0):
    return pz.Study({"temp °C": (150, 200), "state": (60, 120)}, budget=40, stages=2, rng=rng)


def tell_rows(study, count=None):
    x = study.ask()[:count]
    study.tell(x, measure(x))
    return study


def test_saving_and_opening_between_any_two_steps_changes_nothing(tmp_path):
    create_study().save(tmp_path)
    while not (study := pz.Study.open(tmp_path)).done:
        tell_rows(study, 13).save(tmp_path)
    assert study.result().to_dict() == create_study().run(measure, vectorized=True).to_dict()


def test_an_unseeded_study_keeps_its_random_stream(tmp_path):
    study = create_study(rng=None)
    study.save(tmp_path)
    assert_array_equal(tell_rows(pz.Study.open(tmp_path)).ask(), tell_rows(study).ask())


def test_failed_runs_are_not_asked_for_again(tmp_path):
    study = create_study()
    study.tell(study.ask()[:2], [np.nan, 1.0])
    study.save(tmp_path)
    assert_array_equal(pz.Study.open(tmp_path).ask(), study.ask())


def test_saving_never_destroys_measurements(tmp_path):
    stale = create_study()
    stale.save(tmp_path)
    tell_rows(pz.Study.open(tmp_path)).save(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(FileExistsError, match="measurements of stage 1 that this study lacks"):
        stale.save(tmp_path)
    with pytest.raises(FileExistsError, match=r"another study \(different seed\)"):
        create_study(rng=1).save(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("name", ["measurements.csv", "stage-1.xlsx"])
def test_a_new_study_does_not_overwrite_an_unrelated_file(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(FileExistsError, match=name):
        create_study().save(tmp_path)


@pytest.fixture
def version_1(tmp_path):
    return shutil.copytree(VERSION_1, tmp_path / "study")


def test_a_version_1_study_opens_and_resumes(version_1):
    study = pz.Study.open(version_1)
    x, y = study.measurements
    assert study.names == ("temp °C", "time")
    assert (x.shape, np.isnan(y).sum()) == ((31, 2), 1)
    assert np.nansum(y) == pytest.approx(1560.65)
    assert_array_equal(study.ask()[[0, -1]], [[172, 97.592], [181, 84.992]])
    assert_allclose(study.run(measure, vectorized=True).location, [172, 85], atol=2)
    study.save(version_1)
    assert pz.Study.open(version_1).done


def test_a_version_1_study_is_unchanged_when_its_sheets_are_read_again(version_1):
    expected = pz.Study.open(VERSION_1)
    with (version_1 / "stage-1.csv").open("a") as file:
        file.write("\n")
    with pytest.warns(UserWarning, match="Columns not used.*notes"):
        study = pz.Study.open(version_1)
    assert_array_equal(np.column_stack(study.measurements), np.column_stack(expected.measurements))


def test_the_record_is_read_by_column_name(version_1):
    path = version_1 / "measurements.csv"
    frame = pd.read_csv(path)
    frame[["yield", "run", "time", "temp °C", "state", "stage"]].to_csv(path, index=False)
    actual, expected = (pz.Study.open(each).measurements for each in (version_1, VERSION_1))
    assert_array_equal(np.column_stack(actual), np.column_stack(expected))
    frame.rename(columns={"time": "speed"}).to_csv(path, index=False)
    with pytest.raises(ValueError, match="its columns are"):
        pz.Study.open(version_1)
    frame.drop(4).to_csv(path, index=False)
    with pytest.raises(ValueError, match="damaged at row 6"):
        pz.Study.open(version_1)


def test_saving_waits_for_the_lock(tmp_path, monkeypatch):
    monkeypatch.setattr(directory, "_LOCK_TIMEOUT_SECONDS", 0)
    with ThreadPoolExecutor(1) as other_thread:
        with directory.lock_study(tmp_path), pytest.raises(TimeoutError, match="lock"):
            other_thread.submit(create_study().save, tmp_path).result()
        assert not (tmp_path / "study.json").exists()
        other_thread.submit(create_study().save, tmp_path).result()


def test_lost_measurements_are_reported(version_1):
    (version_1 / "measurements.csv").unlink()
    (version_1 / "stage-1.csv").unlink()
    with pytest.raises(ValueError, match="stage 1 was measured"):
        pz.Study.open(version_1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "version 3.*Upgrade"),
        ({"format": "other"}, "not a peakzoom study"),
        ({"factors": [{"name": "a"}]}, "'low' is missing"),
        ({"budget": "many"}, "damaged.*budget"),
    ],
)
def test_an_invalid_plan_is_named(version_1, change, message):
    path = version_1 / "study.json"
    path.write_text(json.dumps({**json.loads(path.read_bytes()), **change}))
    with pytest.raises(ValueError, match=message):
        pz.Study.open(version_1)


def test_a_tampered_record_is_named(version_1):
    path = version_1 / "measurements.csv"
    path.write_bytes(path.read_bytes().replace(b"measured", b"planned", 1))
    with pytest.raises(ValueError, match="damaged at row 2"):
        pz.Study.open(version_1)
