import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import peakzoom as pz
from peakzoom.evaluation import Evaluator, evaluator
from peakzoom.evaluation.pools import count_processes

POINTS = np.arange(24.0).reshape(12, 2)


def evaluate(f, points=POINTS, **options):
    with Evaluator(f, **options) as instance:
        return instance.evaluate(points)


@pytest.mark.parametrize("vectorized", [False, True])
def test_values_are_in_the_order_of_the_points(workers, vectorized):
    values = evaluate(lambda x: x.sum(axis=-1), vectorized=vectorized, workers=workers)
    assert_array_equal(values, POINTS.sum(axis=1))


def test_points_may_have_dtype_object(workers):
    points = np.array([[0.5, "THF"], [2.0, "MeCN"]], dtype=object)
    assert_array_equal(evaluate(lambda x: x[0] * len(x[1]), points, workers=workers), [1.5, 8])


def test_an_error_keeps_its_class_and_carries_every_computed_value(workers, tmp_path):
    class SolverError(Exception):
        pass

    def f(x):
        if x[0] == 16:
            raise SolverError("diverged")
        (tmp_path / str(x[1])).touch()
        return x[1]

    with pytest.raises(SolverError, match="diverged") as caught:
        evaluate(f, workers=workers)
    x, y = caught.value.measurements
    assert sorted(float(path.name) for path in tmp_path.iterdir()) == y.tolist()
    assert_array_equal(y, x[:, 1])


@pytest.mark.parametrize("vectorized", [False, True])
def test_f_gets_the_same_generators_on_any_workers(workers, vectorized):
    def f(x, rng):
        return rng.normal(size=x.shape[:-1])

    points, options = np.zeros((100, 1)), {"vectorized": vectorized, "rng": 1}
    with Evaluator(f, workers=workers, **options) as instance:
        first, second = instance.evaluate(points), instance.evaluate(points)
    assert_array_equal(first, evaluate(f, points, **options))
    assert len({*first, *second, *evaluate(f, points, vectorized=vectorized, rng=2)}) == 300


def test_a_default_for_rng_is_not_replaced():
    assert set(evaluate(lambda x, rng=7: rng)) == {7}


@pytest.mark.parametrize("procedure", [pz.two_stage, pz.kiefer_wolfowitz])
def test_rng_makes_a_fixed_design_repeatable(procedure):
    def f(x, rng):
        return rng.normal(-((x[0] - 0.4) ** 2), 0.01)

    heights = [procedure(f, [(0, 1)], budget=90, rng=seed).height for seed in (1, 1, 2)]
    assert heights[0] == heights[1] != heights[2]


def test_a_script_needs_no_main_guard_and_catches_its_own_exception(tmp_path):
    script = tmp_path / "script.py"
    script.write_text("""
import peakzoom as pz
class SolverError(Exception): pass
def f(x): raise SolverError
print(pz.maximize(lambda x: -(x[0] - 0.3) ** 2, [(0, 1)], budget=60, workers=2).location.round(2))
try:
    pz.maximize(f, [(0, 1)], budget=60, workers=2)
except SolverError:
    print("caught")
""")
    run = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert run.stdout.split() == ["[0.3]", "caught"], run.stderr


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="requires CPU affinity")
def test_all_cores_means_those_that_the_process_may_use():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert count_processes(-1) == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_an_exception_that_cannot_be_unpickled_is_still_reported():
    class TwoArgumentError(Exception):
        def __init__(self, cause, location):
            super().__init__(f"{cause} at {location}")

    def f(x):
        raise TwoArgumentError("overflow", x[0])

    with pytest.raises(RuntimeError, match="overflow at"):
        evaluate(f, workers=2)


def test_earlier_batches_survive_a_worker_crash():
    with Evaluator(lambda x: os._exit(1) if x[0] < 0 else 1.0, workers=2) as instance:
        instance.evaluate(POINTS)
        with pytest.raises(RuntimeError, match="terminated") as caught, instance:
            instance.evaluate(-1 - POINTS)
    assert len(caught.value.measurements[1]) == 12


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_an_interrupt_keeps_the_values_and_does_not_wait_for_blocked_workers(request):
    # A background job inherits an ignored SIGINT.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    received = []

    def interrupt_after_three(rows, values):
        received.extend(rows)
        if len(received) == 3:
            signal.raise_signal(signal.SIGINT)

    with (
        pytest.raises(KeyboardInterrupt) as caught,
        Evaluator(lambda x: x[1] if x[0] < 6 else time.sleep(3600), workers=2) as instance,
    ):
        instance.evaluate(POINTS, on_values=interrupt_after_three)
    assert_array_equal(caught.value.measurements[1], [1, 3, 5])


def test_f_cannot_modify_the_points():
    def f(x):
        x *= 0
        return 1

    points = POINTS.copy()
    evaluate(f, points)
    assert_array_equal(points, POINTS)


@pytest.mark.parametrize(
    ("f", "options", "message"),
    [
        (lambda x: None, {}, "returned None"),
        (lambda x: x, {}, r"one number for each point.*\(2,\)"),
        (lambda x: "high", {}, "real numbers"),
        (np.sum, {"vectorized": True}, r"shape \(\) for 12 point"),
        (np.sum, {"workers": 0}, "workers"),
        (np.sum, {"workers": lambda task, items: []}, "0 values for 12"),
        (threading.Lock().acquire, {"workers": 2}, "f cannot be pickled"),
        (3, {}, "must be a function"),
    ],
)
def test_invalid_input_is_named(f, options, message):
    with pytest.raises(ValueError, match=message):
        evaluate(f, **options)


@pytest.mark.parametrize(
    ("delay", "progress", "expected"), [(0, True, True), (0, False, False), (60, True, False)]
)
def test_only_long_runs_show_progress(monkeypatch, capsys, delay, progress, expected):
    monkeypatch.setattr(evaluator, "PROGRESS_DELAY", delay)
    evaluate(np.sum, total=12, progress=progress)
    assert ("12/12" in capsys.readouterr().err) == expected
