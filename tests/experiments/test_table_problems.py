import itertools

import numpy as np
import pandas as pd
import pytest

from peakzoom.experiments.table_problems import TableSpec, build_table_problem, load_table_problem


@pytest.fixture
def factorial():
    table = pd.DataFrame(itertools.product("AB", "XYZ"), columns=["base", "ligand"])
    return table.assign(**{"yield": [5.0, 20, 30, 40, 90, 60]})


def test_categorical_table_is_looked_up_without_noise(factorial, tmp_path):
    factorial.to_csv(tmp_path / "coupling.csv", index=False)
    problem = load_table_problem("coupling", tmp_path)
    assert (problem.height, problem.location.tolist(), problem.batch_size) == (90, [1, 1], 12)
    point = problem.domain.encode_settings(["A", "Z"])
    assert problem.measure(point, np.random.default_rng(0)) == 30


def test_incomplete_lookup_table_raises(factorial):
    with pytest.raises(ValueError, match=r"6 combinations .* cover 5"):
        build_table_problem("name", factorial[1:], TableSpec("yield"))


def test_spline_recovers_the_minimum_of_a_rounded_mixture():
    parts = np.random.default_rng(0).dirichlet(np.ones(3), 150)
    table = pd.DataFrame(parts.round(3), columns=list("abc"))
    table["loss"] = 0.2 + np.sum((parts - [0.2, 0.3, 0.5]) ** 2, axis=1)
    problem = build_table_problem("name", table, TableSpec("loss", minimize=True, is_mixture=True))
    np.testing.assert_allclose(problem.location, [0.2, 0.3, 0.5], atol=0.02)
    assert problem.height == pytest.approx(-0.2, abs=0.005)


def test_spline_recovers_the_best_level_and_step_and_the_noise():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(5 * list(itertools.product("ABC", range(0, 50, 5))), columns=["c", "x"])
    expected = (50 + 30 * (table["c"] == "B")) * np.exp(-(((table["x"] - 20) / 25) ** 2))
    table["y"] = expected + rng.normal(0, 1, len(table))
    problem = build_table_problem("name", table, TableSpec("y", upper_limit=100, is_stepped=True))
    assert problem.location.tolist() == [1, 20]
    measurements = problem.measure(np.tile(problem.location, (2000, 1)), rng)
    assert measurements.mean() == pytest.approx(80, abs=2)
    assert measurements.std() == pytest.approx(1, rel=0.4)
