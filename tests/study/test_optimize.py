import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import peakzoom as pz

BOX = [(-2, 2), (0, 1000)]
OPTIONS = {"budget": 150, "stages": 2, "rng": 3}


def response(x):
    return np.cos(x[0] - 0.5) + x[1] / 250 * np.exp(-x[1] / 250)


class FailingFunction:
    """`response`, counting its calls and raising on one of them."""

    def __init__(self, failing_call, error):
        self.calls, self.failing_call, self.error = 0, failing_call, error

    def __call__(self, x):
        self.calls += 1
        if self.calls == self.failing_call:
            raise self.error
        return response(x)


@pytest.fixture(scope="module")
def expected():
    return pz.maximize(response, BOX, **OPTIONS)


def test_finds_the_peak_within_budget(expected):
    assert_allclose(expected.location, [0.5, 250], rtol=0.05)
    assert expected.n_evaluations == 150
    assert len(expected.stages) == 2


def test_minimize_mirrors_maximize(expected):
    minimum = pz.minimize(lambda x: -response(x), BOX, **OPTIONS)
    assert_array_equal(minimum.location, expected.location)
    assert minimum.height == -expected.height
    assert_array_equal(minimum.height_interval, -np.flip(expected.height_interval))
    assert_array_equal(minimum.stages[0].y, -expected.stages[0].y)


@pytest.mark.parametrize("workers", [2, map])
def test_workers_do_not_change_the_answer(expected, workers):
    assert pz.maximize(response, BOX, workers=workers, **OPTIONS).to_dict() == expected.to_dict()


@pytest.mark.parametrize("failure", [np.nan, -np.inf])
def test_failed_runs_are_left_out_and_counted(failure):
    calls = iter(range(150))
    peak = pz.maximize(lambda x: response(x) if next(calls) % 10 else failure, BOX, **OPTIONS)
    assert peak.n_failed == 15
    assert_allclose(peak.location, [0.5, 250], rtol=0.05)


@pytest.mark.parametrize("error", [OSError("disconnected"), KeyboardInterrupt()], ids=repr)
def test_a_failed_run_resumes_mid_batch_without_repeating_a_call(expected, error):
    function = FailingFunction(100, error)
    with pytest.raises(type(error)) as caught:
        pz.maximize(function, BOX, **OPTIONS)
    study = caught.value.study
    assert_array_equal(study.measurements[1], caught.value.measurements[1])
    assert len(study.measurements[1]) == 99
    assert study.run(function).to_dict() == expected.to_dict()
    assert function.calls == 151
