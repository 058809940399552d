"""Studies with categories, constraints, earlier runs, several responses and extended budgets."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import LinearConstraint

import peakzoom as pz
from peakzoom.strategies import search
from peakzoom.study.journal import JOURNAL_FILE

DATA = Path(__file__).parent / "data"
FACTORS = {"dose": (0, 1), "solvent": pz.Choice(["THF", "DMF"])}
OPTIONS = {
    "budget": 16,
    "batch_size": 8,
    "rng": 0,
    "response": "cost",
    "response_constraints": {"purity": (95, None)},
}
EARLIER = {"dose": [0.2, 0.9, 7], "solvent": ["thf", " DMF", "THF"], "cost": [1, None, 3]}


def measure(x):
    dose = np.asarray(x[..., 0], dtype=float)
    return {"cost": dose + (x[..., 1] == "THF"), "purity": 90 + 10 * dose, "operator": "A"}


def forbid_fits(monkeypatch):
    monkeypatch.setattr(search, "fit_posterior", lambda *_: pytest.fail("unexpected fit"))


@pytest.fixture(scope="module")
def expected():
    return pz.minimize(measure, FACTORS, **OPTIONS)


def test_only_the_main_response_is_minimized(expected):
    assert expected.settings == {"dose": pytest.approx(0.5, abs=0.1), "solvent": "DMF"}
    for stage in expected.stages:
        assert stage.x.shape == (8, 2)
        assert_array_equal(stage.y, measure(stage.x)["cost"])
        assert_array_equal(stage.responses["purity"], measure(stage.x)["purity"])


@pytest.mark.parametrize("options", [{"vectorized": True}, {"workers": 2}], ids=str)
def test_a_dict_is_returned_in_any_evaluation_mode(expected, options):
    def f(x):  # local, so that a worker need not import this module
        return {"cost": x[..., 0] + (x[..., 1] == "THF"), "purity": 90 + 10 * x[..., 0]}

    assert pz.minimize(f, FACTORS, **OPTIONS, **options).to_dict() == expected.to_dict()


def test_the_journal_and_the_exception_hold_every_response(tmp_path):
    def f(x):
        if (tmp_path / "run" / JOURNAL_FILE).read_text().count("}") == 3:
            shutil.copytree(tmp_path / "run", tmp_path / "killed")
            raise KeyboardInterrupt
        return measure(x)

    with pytest.raises(KeyboardInterrupt) as caught:
        pz.minimize(f, FACTORS, checkpoint=tmp_path / "run", **OPTIONS)
    x, y = caught.value.measurements
    assert_array_equal(y["purity"], measure(x)["purity"])
    for name in ("run", "killed"):
        study = pz.Study.open(tmp_path / name)
        assert_array_equal(study.measurements[0], x)
        np.testing.assert_equal(study.responses, y)


@pytest.mark.parametrize("returned", [1.0, {"cost": 1.0}])
def test_a_response_that_f_omits_is_named(returned):
    with pytest.raises(ValueError, match=r"dict with the keys \['cost', 'purity'\]"):
        pz.maximize(lambda x: returned, FACTORS, **OPTIONS)


@pytest.mark.parametrize(
    "convert", [dict, pd.DataFrame, lambda y: pd.DataFrame(y).to_dict("records")]
)
def test_responses_are_told_by_name(convert):
    study = pz.Study(FACTORS, **OPTIONS)
    study.tell([[0.5, " dmf"]], convert({"Purity": [96], "cost": [2]}))
    assert study.measurements[0].tolist() == [[0.5, "DMF"]]
    assert study.responses == {"cost": [2], "purity": [96]}


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([0.5, "DMF"], [1], "dict or a data frame"),
        ([0.5, "DMF"], {"cost": 1}, "one column named 'purity'"),
        ([0.5, "DMF"], {"cost": [1], "purity": [1, 2]}, "equal lengths"),
        ([0.5, "water"], {"cost": 1, "purity": 1}, "unknown level 'water'"),
    ],
)
def test_bad_measurements_are_rejected(x, y, message):
    with pytest.raises(ValueError, match=message):
        pz.Study(FACTORS, **OPTIONS).tell(x, y)


def test_only_a_large_deviation_from_the_space_is_rejected():
    factors = {"a": pz.Range(0, 1, step=0.1), "b": (0, 1), "c": (0.01, 10)}
    study = pz.Study(factors, budget=20, constraints="a + b == 1", rng=0)
    study.tell([0.52, 0.5, 0.009], 1)
    assert study.measurements[0].tolist() == [[0.52, 0.5, 0.009]]
    for x, message in [([0.9, 0.9, 1], r"a \+ b == 1"), ([0.5, 0.5, 0], "c: 0 is far outside")]:
        with pytest.raises(ValueError, match=message):
            study.tell(x, 1)


def test_earlier_runs_are_read_alike_from_any_source_and_stored(tmp_path):
    pd.DataFrame(EARLIER).to_excel(path := tmp_path / "old.xlsx", index=False)
    for index, source in enumerate([EARLIER, pd.DataFrame(EARLIER), path]):
        with pytest.warns(UserWarning, match="no column 'purity'"):
            study = pz.Study(FACTORS, initial_data=source, **OPTIONS)
        study.save(tmp_path / str(index))
    path.unlink()
    for index in range(3):
        stored = pz.Study.open(tmp_path / str(index))
        assert_array_equal(stored.plan.initial_data.x, [[0.2, 0], [0.9, 1], [7, 0]])
        assert_array_equal(stored.plan.initial_data.y.T, [[1, np.nan, 3], [np.nan] * 3])
        assert (len(stored.ask()), len(stored.measurements[1])) == (8, 0)


def test_earlier_runs_inform_the_first_batch():
    x = np.linspace(-0.2, 1.2, 15)
    earlier = {"dose": x, "response": (x - 0.3) ** 2 + 0.01 * np.cos(99 * x)}
    options = {"budget": 1, "batch_size": 1, "minimize": True, "rng": 0}
    study = pz.Study({"dose": (0, 1)}, initial_data=earlier, **options)
    assert study.ask().shape == (1, 1)
    assert_allclose(study.result().location, [0.3], atol=0.05)


def test_a_limit_on_a_response_that_is_never_measured_does_not_stop_the_study():
    study = pz.Study(FACTORS, **OPTIONS)
    study.tell(x := study.ask(), {"cost": measure(x)["cost"], "purity": [np.nan] * 8})
    assert len(study.ask()) == 8


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.ones((3, 3)), "a file, a data frame or a dict"),
        (EARLIER | {"solvent": ["THF", "water", "THF"]}, "unknown level 'water'"),
        (EARLIER | {"cost": [None] * 3}, "no finite value of 'cost'"),
        (EARLIER | {"cost": [1]}, "3 rows of settings but 1"),
        ({"dose": [1], "cost": [1]}, "one column named 'solvent'"),
    ],
)
def test_bad_earlier_runs_are_rejected(data, message):
    with pytest.raises(ValueError, match=message):
        pz.Study(FACTORS, initial_data=data, **OPTIONS)


def test_a_larger_budget_continues_a_checkpoint(expected, tmp_path):
    pz.minimize(measure, FACTORS, checkpoint=tmp_path, **OPTIONS | {"budget": 8})
    stale, calls = pz.Study.open(tmp_path), []
    peak = pz.minimize(
        lambda x: calls.append(x) or measure(x), FACTORS, checkpoint=tmp_path, **OPTIONS
    )
    assert (len(calls), peak.to_dict()) == (8, expected.to_dict())
    with pytest.raises(FileExistsError, match="budget=16, got budget=8"):
        pz.minimize(measure, FACTORS, checkpoint=tmp_path, **OPTIONS | {"budget": 8})
    with pytest.raises(FileExistsError, match="extended to a budget of 16"):
        stale.save(tmp_path)


def test_telling_saving_opening_and_extending_need_no_fit(tmp_path, monkeypatch):
    forbid_fits(monkeypatch)
    study = pz.Study([(0, 1)], budget=6, batch_size=6, rng=0)
    study.tell(x := study.ask(), x[:, 0])
    study.save(tmp_path)
    study = pz.Study.open(tmp_path)
    assert study.done
    study.extend_budget(2)
    assert not study.done


def test_a_version_1_checkpoint_stays_linear_and_resumes_from_the_same_call(tmp_path):
    shutil.copy(DATA / "version-1" / "measurements.csv", tmp_path)
    stored = json.loads((DATA / "version-1" / "study.json").read_bytes())
    stored["factors"][1]["low"] = 0.1
    (tmp_path / "study.json").write_text(json.dumps(stored))
    planned = pz.Study.open(tmp_path).ask()
    entry = {"stage": 2, "rows": [3], "x": planned[:1].tolist(), "y": [70.0]}
    (tmp_path / JOURNAL_FILE).write_text(json.dumps(entry))

    def interrupt(x):
        raise KeyboardInterrupt(x.tolist())

    options = {"budget": 70, "steps": [0.5, 0], "rng": 1, "checkpoint": tmp_path}
    for _ in range(2):  # the first call converts the files
        with pytest.raises(KeyboardInterrupt) as caught:
            pz.maximize(interrupt, {"temp °C": (150, 200), "time": (0.1, 120)}, **options)
        assert caught.value.args == (planned[1].tolist(),)
        assert not caught.value.study.plan.space.is_log.any()
    with pytest.raises(FileExistsError, match="different factors"):
        pz.maximize(
            interrupt, {"temp °C": (150, 200), "time": pz.Range(0.1, 120, log=True)}, **options
        )


def test_a_version_2_study_opens_and_saves_unchanged(tmp_path, monkeypatch):
    forbid_fits(monkeypatch)
    directory = shutil.copytree(DATA / "version-2", tmp_path / "study")
    study = pz.Study.open(directory)
    record = pd.read_csv(directory / "measurements.csv")
    assert_array_equal(study.ask(), record.loc[8:, list(study.names)])
    assert_array_equal(study.responses["purity"], record["purity"][:8])
    assert study.plan.space.is_log.tolist() == [True, False, False]
    assert (study.plan.settings.budget, len(study.plan.initial_data.x)) == (12, 2)
    study.save(directory)
    for path in (DATA / "version-2").iterdir():
        assert (directory / path.name).read_bytes() == path.read_bytes()


@pytest.mark.parametrize("seed", range(8))
def test_no_run_or_answer_is_infeasible_or_off_step(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(2, 5)
    low = rng.choice([0.01, 1, 20], count)
    high, steps = low * rng.choice([11, 101, 1001], count), low * rng.choice([0, 0.5, 1], count)
    factors = [pz.Range(a, b, step=step) for a, b, step in zip(low, high, steps, strict=True)]
    factors += [pz.Choice(list("abc"))] * rng.integers(2)
    anchor = low * rng.integers(2, 10, count)  # on the steps, so the space is not empty
    matrix = np.zeros((2, len(factors)))
    matrix[:, :count] = rng.choice([-1, 1, 2], (2, count)) / low
    limits = matrix[:, :count] @ anchor + [0, rng.uniform(1, 5)]
    lower = [limits[0] if seed % 2 else -np.inf, -np.inf]
    weights = rng.normal(size=count) / high
    peak = pz.maximize(
        lambda x: x[:count] @ weights + rng.normal(0, 0.001),
        factors,
        constraints=LinearConstraint(matrix, lower, limits),
        budget=16,
        batch_size=12,
        rng=seed,
    )
    x = np.vstack([*(stage.x for stage in peak.stages), peak.location])[:, :count].astype(float)
    assert ((low <= x) & (x <= high)).all()
    values = x @ matrix[:, :count].T
    assert ((lower <= values + 1e-6) & (values - 1e-6 <= limits)).all()
    positions = (x - low)[:, steps > 0] / steps[steps > 0]
    assert_allclose(positions, positions.round(), rtol=0, atol=1e-6)
