"""The comparator benchmark's driver and summary, without the optional libraries."""

import subprocess
import sys
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from peakzoom.experiments.mixed_problem import convert_to_mixed
from peakzoom.experiments.random_problems import generate_problem


@pytest.fixture
def import_benchmark(root, monkeypatch):
    monkeypatch.syspath_prepend(root)
    return lambda name: import_module(f"benchmarks.comparators.{name}")


def test_resumed_command_adds_only_the_missing_runs(root, tmp_path):
    def run_command(output, run_count):
        options = f"standard --methods sobol --problem-count 2 --run-count {run_count}".split()
        command = [sys.executable, "-m", "benchmarks.comparators.run", *options, "--output", output]
        subprocess.run(command, cwd=root, check=True, capture_output=True)
        return pd.read_csv(output).set_index(["problem", "run"])["regret"].sort_index()

    assert len(run_command(tmp_path / "resumed.csv", 1)) == 2
    resumed = run_command(tmp_path / "resumed.csv", 2)
    pd.testing.assert_series_equal(resumed, run_command(tmp_path / "direct.csv", 2))
    assert resumed.nunique() == 4


@pytest.mark.parametrize(
    ("maximize", "message"),
    [
        (lambda objective, *_: objective(np.full((1000, 2), 0.5)), "exceed budget"),
        (lambda objective, *_: objective(np.full((1, 2), 1.5)), "Infeasible"),
        (lambda *_: np.full(2, 1.5), "Infeasible"),
    ],
)
def test_driver_rejects_excess_and_infeasible_points(import_benchmark, maximize, message):
    problem, method = convert_to_mixed(generate_problem(0)), SimpleNamespace(maximize=maximize)
    with pytest.raises(ValueError, match=message):
        import_benchmark("run").measure_regret(method, problem, 0, 0)


def test_summary_averages_runs_then_adds_the_floor(import_benchmark):
    regrets = {
        ("zero", "peakzoom"): [0, 0],
        ("zero", "botorch"): [0, 0.06],
        ("zero", "optuna"): [0, 0],
        ("tie", "peakzoom"): [1, 3],
        ("tie", "botorch"): [2, 2],
        ("tie", "optuna"): [8.03, 8.03],
    }
    results = pd.DataFrame(
        {"problem": problem, "family": problem, "method": method, "run": run, "regret": regret}
        for (problem, method), values in regrets.items()
        for run, regret in enumerate(values)
    ).assign(suite="suite", scale=10, cpu_seconds=1)
    summarize = import_benchmark("summarize")
    lines = [" ".join(x.split()) for x in summarize.format_summary(results, "peakzoom").split("\n")]
    assert lines[1:5] == [
        "botorch optuna better",
        "all 0.50 ± 0.27 (2) 0.50 ± 0.27 (2) 1.00 ± 0.00 (2)",
        "tie 1.00 (1) 0.25 (1) 1.00 (1)",
        "zero 0.25 (1) 1.00 (1) 1.00 (1)",
    ]
    with pytest.raises(ValueError, match="more than once"):
        summarize.format_summary(pd.concat([results, results]), "peakzoom")
