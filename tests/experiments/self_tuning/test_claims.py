"""The summaries and the verdicts, on synthetic runs whose outcome is known."""

import numpy as np
import pandas as pd
import pytest

from peakzoom.experiments.problems import BELITSER, YOO_GHOSAL
from peakzoom.experiments.random_problems import FAMILIES
from peakzoom.experiments.self_tuning import methods
from peakzoom.experiments.self_tuning.claims import collect_findings
from peakzoom.experiments.self_tuning.runs import NOISE_NAME
from peakzoom.experiments.self_tuning.small_budgets import summarize_comparators
from peakzoom.experiments.self_tuning.summary import (
    Summary,
    estimate_relative_width,
    summarize_fixed_problems,
    summarize_random_problems,
)
from peakzoom.experiments.self_tuning.tables import format_tables

RUN = np.arange(40)
COVERAGE = dict.fromkeys(("location", "region", "height"), 1.0 * (RUN >= 2))


def build_runs(problem, method, error, **columns):
    scatter = 1 + 0.5 * (-1) ** RUN
    table = {"run": RUN, "squared_error": error * scatter, "height_error": 1e-3 * scatter}
    return pd.DataFrame({"problem": problem, "method": method, **table, **columns})


@pytest.fixture
def tables():
    """Runs that meet every target."""
    plan = [
        (BELITSER.name, methods.DEFAULT, "interior"),
        (BELITSER.name, methods.HEIGHT_FOCUS, "interior"),
        (YOO_GHOSAL.name, methods.DEFAULT, "interior"),
        (NOISE_NAME, methods.DEFAULT, "flat"),
    ]
    own = [build_runs(name, method, 1e-7, status=s, **COVERAGE) for name, method, s in plan]
    peers = [build_runs(p.name, m, 4e-7) for p in (BELITSER, YOO_GHOSAL) for m in methods.PEERS]
    random = [
        pd.DataFrame({"family": family, "run": RUN, "budget": 120 + RUN % 2, **COVERAGE})
        for family in FAMILIES
    ]
    comparators = pd.DataFrame(
        {"suite": suite, "family": family, "problem": f"{family}-{run}", "run": run}
        | {"method": method, "regret": regret, "scale": 1.0, "version": "1.0"}
        for suite in ("validation", "mixed")
        for family in FAMILIES
        for run in range(2)
        for method, regret in (("peakzoom", 0.009), ("botorch", 0.039), ("optuna", 0.099))
    )
    return {
        "own": pd.concat(own, ignore_index=True),
        "peers": pd.concat(peers, ignore_index=True),
        "random": pd.concat(random, ignore_index=True).assign(
            problem_seed=lambda runs: runs.index,
            regret=lambda runs: np.where(runs.budget == 120, 0.1, 0.001),
            status="interior",
            standardized_x1=0.8,
            standardized_height=0.625,
        ),
        "comparators": comparators,
    }


def summarize_tables(tables):
    return (
        summarize_fixed_problems(tables["own"], tables["peers"]),
        summarize_random_problems(tables["random"]),
        summarize_comparators(tables["comparators"]),
    )


def collect_results(tables):
    """The numbers by name, and the verdicts other than "holds"."""
    found = collect_findings(*summarize_tables(tables), tables["comparators"], 600_000)
    numbers, claims = (
        table.set_index(table.name.str.removeprefix("self_tuning.")) for table in found.values()
    )
    return numbers, claims.verdict[claims.verdict != "holds"].to_dict()


def test_a_procedure_that_meets_every_target_holds(tables):
    numbers, verdicts = collect_results(tables)
    assert verdicts == {}
    expected = {
        "coverage.smooth.region": 0.95,
        "width.location": 1.25,
        "width.height": 1.6,
        "regret.small": 0.1,
        "regret.large": 0.001,
        "ratio.validation.botorch": 0.25,
        "ratio.mixed.optuna": 0.1,
    }
    assert numbers.value[list(expected)].to_dict() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("table", "rows", "column", "value", "expected"),
    [
        ("own", f"problem == '{YOO_GHOSAL.name}'", "squared_error", 3e-7, {"yoo_ghosal": "fails"}),
        ("own", f"problem == '{BELITSER.name}'", "height_error", 0.02, {"height": "fails"}),
        ("own", "index == 0", "squared_error", 0.14, {"location": "undecided"}),
        ("own", f"problem == '{NOISE_NAME}' & run < 12", "status", "interior", {"noise": "fails"}),
        ("random", "family == 'ridge' & run < 12", "region", 0, {"coverage.smooth": "fails"}),
        ("random", "family == 'ridge' & run < 4", "height", 0, {"coverage.smooth": "undecided"}),
        ("random", "family == 'kink' & run < 4", "height", 0, {}),
        ("random", "family == 'kink' & run < 16", "location", 0, {"coverage.kink": "fails"}),
        ("random", "run >= 0", "standardized_x1", 0.4, {"width": "fails"}),
        ("comparators", "method == 'botorch'", "regret", 0.009, {"ratio": "fails"}),
        (
            "comparators",
            "method == 'peakzoom' & family == 'kink'",
            "regret",
            0.079,
            {"family_ratio": "fails"},
        ),
    ],
)
def test_each_fault_changes_its_own_verdict(tables, table, rows, column, value, expected):
    tables[table].loc[tables[table].query(rows).index, column] = value
    assert collect_results(tables)[1] == expected


def test_a_family_without_runs_is_undecided(tables):
    tables["random"] = tables["random"].query("family != 'kink'")
    assert collect_results(tables)[1] == {"coverage.kink": "undecided"}


def test_the_best_comparator_is_named_and_tabulated(tables):
    tables["peers"].loc[tables["peers"].method == methods.SPSA, "squared_error"] /= 8
    assert collect_results(tables)[0].text["location.best_peer"] == methods.SPSA
    summaries = summarize_tables(tables)
    assert Summary(summaries[1]).get_count("small", "smooth", "region") == 120
    expected = r"SPSA & \ensuremath{40} & \ensuremath{(5.0\pm0.4)\times10^{-8}}"
    assert expected in format_tables(*summaries)["published"]


@pytest.mark.parametrize("rows", ["method != 'peakzoom'", "suite != 'mixed'"])
def test_an_incomplete_comparator_table_is_refused(tables, rows):
    with pytest.raises(ValueError, match="rows of peakzoom"):
        summarize_comparators(tables["comparators"].query(rows))


def test_relative_width_is_the_inflation_of_normal_intervals():
    errors = np.abs(np.random.default_rng(0).standard_normal((2000, 1))) / (1.5 * 1.96)
    width = estimate_relative_width(errors)
    assert width.value == pytest.approx(1.5, abs=3 * width.se)
    # Copies of a coordinate add no information, and padding is ignored.
    padded = np.hstack([errors, errors, np.full_like(errors, np.nan)])
    assert estimate_relative_width(padded) == pytest.approx(width)
