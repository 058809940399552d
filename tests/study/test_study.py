import random
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import peakzoom as pz

BOUNDS = {"temp": (150, 200), "time": (60, 120)}

visits = Counter()


def measure(x):
    """A hill at (172, 85). A setting's k-th visit has the same noise whatever the run order."""
    noise = []
    for point in map(tuple, x.tolist()):
        visits[point] += 1
        noise.append(random.Random(f"{point} {visits[point]}").gauss(0, 0.5))
    return 80 * np.exp(-(((x[:, 0] - 172) / 25) ** 2) - ((x[:, 1] - 85) / 35) ** 2) + noise


def create_study(**options):
    return pz.Study(BOUNDS, **{"budget": 120, "stages": 2, "rng": 0, **options})


def finish_study(study, tell=lambda study, x: study.tell(x, measure(x))):
    visits.clear()
    while not study.done:
        tell(study, study.ask())
    return study.result()


@pytest.fixture(scope="module")
def manual():
    return finish_study(create_study())


def test_ask_and_tell_is_the_same_search_as_maximize(manual):
    visits.clear()
    automatic = pz.maximize(measure, BOUNDS, budget=120, stages=2, rng=0, vectorized=True)
    assert manual.to_dict() == automatic.to_dict()
    assert manual.names == ("temp", "time")
    assert manual.n_evaluations == 120
    assert_allclose(manual.location, [172, 85], atol=1.5)


def tell_in_reverse(study, x):
    for point in x[::-1]:
        study.tell(point, measure(point[None])[0])


def tell_frame(study, x):
    frame = pd.DataFrame({"time": x[:, 1], "notes": "fine", "temp": x[:, 0]})
    study.tell(frame, pd.Series(measure(x)))


@pytest.mark.parametrize(
    "tell",
    [
        tell_in_reverse,
        tell_frame,
        lambda study, x: study.tell(x[:7], measure(x[:7])),
        lambda study, x: study.tell(x[::-1], measure(x[::-1])),
    ],
)
def test_the_manner_of_telling_does_not_matter(manual, tell):
    assert_allclose(
        finish_study(create_study(), tell).location,
        manual.location,
        rtol=1e-6,
    )


def test_a_constant_for_each_batch_moves_the_location_only_within_its_error(manual):
    offsets = iter([25, -40])
    shifted = finish_study(
        create_study(), lambda study, x: study.tell(x, measure(x) + next(offsets))
    )
    half_widths = np.ptp(manual.location_interval, axis=1) / 2
    assert np.all(np.abs(shifted.location - manual.location) < half_widths / 2)


def test_settings_actually_used_stand_for_the_nearest_runs():
    study = create_study()
    asked = study.ask()
    used = asked[[5, 2]] + 0.1
    study.tell(used, [1.0, np.nan])
    assert_array_equal(study.ask(), np.delete(asked, [2, 5], axis=0))
    assert_array_equal(study.measurements[0], used[::-1])


def test_extra_runs_are_kept():
    study = create_study()
    x = np.vstack([study.ask(), [[171, 84]]])
    study.tell(x, measure(x))
    assert_array_equal(study.result().stages[0].x, x)


def test_the_caller_cannot_change_the_study_through_its_arrays():
    study = create_study()
    study.ask()[:] = 0
    x = study.ask()
    study.tell(x, measure(x))
    x[:] = 0
    assert_array_equal(study.measurements[0], create_study().ask())


@given(
    low=st.integers(-2000, 2000), step=st.sampled_from([1, 2, 5, 25]), settings=st.integers(3, 60)
)
def test_settings_lie_on_their_steps_without_rounding_error(low, step, settings):
    high = low + step * (settings - 1) + step // 2
    x = pz.Study([(low / 100, high / 100)], budget=40, steps=[step / 100], rng=0).ask()
    assert set(x[:, 0]) <= {(low + k * step) / 100 for k in range(settings)}


def test_the_run_order_is_random_and_repeatable():
    x = create_study(budget=2000).ask()
    assert np.abs(np.corrcoef(np.arange(len(x)), x.T)[0, 1:]).max() < 4 / np.sqrt(len(x))
    assert_array_equal(x, create_study(budget=2000).ask())
    assert not np.array_equal(x, create_study(budget=2000, rng=np.random.default_rng(1)).ask())


def test_a_batch_told_twice_is_not_counted_twice():
    study = create_study()
    x = study.ask()
    y = measure(x)
    study.tell(x, y)
    with pytest.raises(ValueError, match="told already"):
        study.tell(x, y)
    assert len(study.measurements[1]) == len(x)


@pytest.mark.parametrize("stage", [1, 2])
@pytest.mark.parametrize(
    "rows",
    [np.r_[:8], np.r_[7:-1:-1], np.r_[:16], np.r_[8:12, 8:12]],
    ids=["same", "reversed", "cumulative", "doubled"],
)
def test_rows_told_twice_are_rejected(stage, rows):
    study = create_study(budget=60)
    for _ in range(stage - 1):
        study.tell(x := study.ask(), measure(x))
    x = study.ask()
    y = measure(x)
    study.tell(x[:8], y[:8])
    with pytest.raises(ValueError, match="told already"):
        study.tell(x[rows], y[rows])
    assert_array_equal(study.ask(), x[8:])


@pytest.mark.parametrize("chunk_size", [1, 4, None])
@pytest.mark.parametrize(
    "respond",
    [
        lambda x: -np.abs(x - [172, 85]).sum(axis=1),
        lambda x: measure(x).round(),
        lambda x: np.where(x[:, 0] > 190, np.nan, measure(x) > 78),
    ],
    ids=["noiseless", "rounded", "binary"],
)
def test_true_replicates_with_equal_responses_count(respond, chunk_size):
    study = create_study(steps=[10, 15])
    visits.clear()
    while not study.done:
        study.tell(x := study.ask()[:chunk_size], respond(x))
    rows = np.column_stack(study.measurements)
    assert len(np.unique(rows, axis=0)) < len(rows) == 120


@pytest.mark.parametrize(
    "x",
    [
        pd.DataFrame({"TIME ": [70], "Temp": [160]}),
        pd.Series({"time": 70, "temp": 160}),
        {"time": 70, "temp": 160},
        pd.DataFrame([[160, 70]]),
    ],
)
def test_labelled_settings_are_read_by_name(x):
    study = create_study()
    study.tell(x, [1.0])
    assert_array_equal(study.measurements[0], [[160, 70]])


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([[160, 70]], [1, 2], r"shape \(n, 2\)"),
        ([[160, np.nan]], [1], "finite"),
        (pd.DataFrame({"heat": [160], "time": [70]}), [1], "one column named 'temp'"),
        (pd.DataFrame([[160, 70], [170, 80]]), pd.Series([1, 2], [1, 0]), "different orders"),
        ([[1600, 70]], [1], "temp: 1600 is far outside the range of 150 to 200"),
    ],
)
def test_bad_measurements_are_rejected(x, y, message):
    study = create_study()
    with pytest.raises(ValueError, match=message):
        study.tell(x, y)
    assert len(study.measurements[1]) == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": ["a"]}, "2 factors"),
        ({"names": ["a", "A"]}, "'A' is taken"),
        ({"names": ["a", "Run"]}, "'Run' is taken"),
        ({"names": ["a", "12"]}, "cannot name a column"),
        ({"steps": {"heat": 1}}, "'heat'"),
        ({"rng": -1}, "rng must be"),
        ({"budget": 3}, "budget"),
        ({"budget": 10**12}, "at most"),
    ],
)
def test_bad_plans_are_rejected(options, message):
    with pytest.raises(ValueError, match=message):
        pz.Study([(0, 1), (0, 1)], **{"budget": 100, **options})


def test_calls_out_of_order():
    study = create_study(budget=12, batch_size=12)
    with pytest.raises(ValueError, match="before the first batch"):
        study.result()
    study.tell(x := study.ask(), measure(x))
    with pytest.raises(ValueError, match="done"):
        study.ask()
    with pytest.raises(ValueError, match="done"):
        study.tell([160, 70], 1)
