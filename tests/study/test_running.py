"""Checkpoints, and the generators that f receives."""

import subprocess
import sys
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

import peakzoom as pz
from peakzoom.study.journal import JOURNAL_FILE

OPTIONS = {"bounds": [(0, 1)], "budget": 80, "stages": 2, "rng": 3}


class Simulator:
    """A noisy parabola that counts its calls and is interrupted after `call_limit`."""

    def __init__(self, call_limit=None):
        self.call_count, self.call_limit = 0, call_limit

    def __call__(self, x, rng):
        if self.call_count == self.call_limit:
            raise KeyboardInterrupt
        self.call_count += 1
        return rng.normal(-((x[..., 0] - 0.3) ** 2), 0.01)


@pytest.fixture(scope="module")
def expected():
    return pz.maximize(Simulator(), **OPTIONS).to_dict()


def run_until_killed(directory, body, workers="1"):
    script = f"""
import itertools, os, threading, time, peakzoom as pz
from concurrent.futures import ThreadPoolExecutor
calls = itertools.count()
def f(x, rng):
    {body}
    return rng.normal(-((x[0] - 0.3) ** 2), 0.01)
pz.maximize(f, checkpoint={str(directory)!r}, workers={workers}, **{OPTIONS})
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9


def test_a_parallel_run_equals_a_serial_one(expected):
    assert pz.maximize(Simulator(), workers=2, **OPTIONS).to_dict() == expected


def test_a_resumed_vectorized_run_equals_an_uninterrupted_one():
    options = OPTIONS | {"budget": 1000, "vectorized": True}
    with pytest.raises(KeyboardInterrupt) as caught:
        pz.maximize(Simulator(call_limit=10), **options)
    resumed = caught.value.study.run(Simulator(), vectorized=True)
    assert resumed.to_dict() == pz.maximize(Simulator(), **options).to_dict()


@pytest.mark.parametrize("value_count", [8, 70])
def test_a_kill_loses_no_value(expected, tmp_path, value_count):
    run_until_killed(tmp_path, f"if next(calls) == {value_count}: os._exit(9)")
    with (tmp_path / JOURNAL_FILE).open("a") as journal:
        journal.write('\n{"stage": 1, "ro')  # a write that the kill truncated
    assert len(pz.Study.open(tmp_path).measurements[1]) == value_count

    simulator = Simulator()
    assert pz.maximize(simulator, checkpoint=tmp_path, **OPTIONS).to_dict() == expected
    assert simulator.call_count == 80 - value_count
    assert not (tmp_path / JOURNAL_FILE).exists()
    with pytest.raises(FileExistsError, match="different minimize"):
        pz.minimize(simulator, checkpoint=tmp_path, **OPTIONS)


def test_a_blocked_evaluation_does_not_hold_back_later_values(tmp_path):
    body = f"""if (call := next(calls)) == 0:
        while open({str(tmp_path / JOURNAL_FILE)!r}).read().count("}}") < 8: time.sleep(0.01)
        os._exit(9)
    if call > 8: threading.Event().wait()"""
    run_until_killed(tmp_path, body, workers="ThreadPoolExecutor(2).map")
    assert len(pz.Study.open(tmp_path).measurements[1]) == 8


def test_a_new_study_object_takes_over_the_journal(tmp_path):
    run_until_killed(tmp_path, "if next(calls) == 8: os._exit(9)")
    simulator = Simulator()
    pz.Study(**OPTIONS).run(simulator, checkpoint=tmp_path)
    assert simulator.call_count == 72


def test_a_locked_file_neither_stops_the_run_nor_loses_values(expected, tmp_path, monkeypatch):
    replace = Path.replace

    def replace_as_on_windows(source, target):
        if Path(target).name == "measurements.csv" and Path(target).exists():
            raise PermissionError(13, "The file is being used by another process")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_as_on_windows)
    with pytest.warns(UserWarning, match=JOURNAL_FILE):
        peak = pz.maximize(Simulator(), checkpoint=tmp_path, **OPTIONS)
    assert peak.to_dict() == expected
    stored = pz.Study.open(tmp_path)
    assert stored.result().to_dict() == expected
    assert_array_equal(stored.measurements[1][-len(peak.stages[-1].y) :], peak.stages[-1].y)


def test_an_unusable_directory_fails_before_any_evaluation(tmp_path):
    (tmp_path / "file").touch()
    simulator = Simulator()
    with pytest.raises(NotADirectoryError):
        pz.maximize(simulator, checkpoint=tmp_path / "file" / "study", **OPTIONS)
    assert simulator.call_count == 0
