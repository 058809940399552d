"""The chapter's tables, as LaTeX."""

from collections.abc import Callable, Sequence

import pandas as pd

from peakzoom.experiments.latex import escape, format_estimate, format_number, tabular
from peakzoom.experiments.montecarlo import Estimate
from peakzoom.experiments.random_problems import FAMILIES, MAX_SMALL_BUDGET
from peakzoom.experiments.regret_ratios import ALL_FAMILIES, COMPARATORS
from peakzoom.experiments.self_tuning.methods import DEFAULT, HEIGHT_FOCUS, PEERS
from peakzoom.experiments.self_tuning.runs import PUBLISHED_PROBLEMS
from peakzoom.experiments.self_tuning.small_budgets import VALIDATION_SUITES
from peakzoom.experiments.self_tuning.summary import ALL, COVERAGES, STATUSES, Summary

_BUDGET_CLASSES = {
    "small": f"Budgets of {MAX_SMALL_BUDGET} or under",
    "large": f"Budgets above {MAX_SMALL_BUDGET}",
    ALL: "All budgets",
}
_SUITES = {
    "validation": "Random problems",
    "mixed": "Mixed problems",
    "standard": "Standard test functions",
    "tables": "Tables of real measurements",
    "development": "Random problems, low seeds",
    "mixed_development": "Mixed problems, low seeds",
}

type Rows = list[Sequence[str]]


def format_tables(
    fixed: pd.DataFrame, random: pd.DataFrame, ratios: pd.DataFrame
) -> dict[str, str]:
    return {
        "published": _format_published(Summary(fixed)),
        "random": _format_random(Summary(random)),
        "statuses": _format_statuses(Summary(random)),
        "ratios": _format_ratios(ratios),
    }


def _format_published(summary: Summary) -> str:
    def format_row(problem: str, method: str) -> list[str]:
        run_count = summary.get_count(problem, method, "mse")
        mse, median, wrong_rate, height_mse = (
            summary.get_estimate(problem, method, measure)
            for measure in ("mse", "median", "wrong_peak", "height_mse")
        )
        return [
            escape(method),
            format_number(run_count, ",d"),
            format_estimate(*mse, ".1e"),
            format_estimate(*median, ".1e"),
            format_number(run_count * wrong_rate.value, ",d"),
            format_estimate(*height_mse, ".1e"),
        ]

    sections: dict[str, Rows] = {
        escape(problem.name): [
            format_row(problem.name, method)
            for method in (DEFAULT, HEIGHT_FOCUS, *PEERS)
            if summary.get_count(problem.name, method, "mse")
        ]
        for problem in PUBLISHED_PROBLEMS
    }
    header = ["Method", "Runs", "Location MSE", "Median", "Wrong", "Height MSE"]
    return _format_sections(header, sections)


def _format_random(summary: Summary) -> str:
    def format_cells(*key: str) -> list[str]:
        widths = (summary.get_estimate(*key, f"{name}_width") for name in ("location", "height"))
        return [
            *(_format_percentage(summary.get_estimate(*key, kind)) for kind in COVERAGES),
            *(format_estimate(*width, ".1f") for width in widths),
            format_estimate(*summary.get_estimate(*key, "regret"), ".1e"),
        ]

    groups = (
        r" & & \multicolumn{3}{c}{Coverage (\%)} & \multicolumn{2}{c}{Relative width} & \\ "
        r"\cmidrule(lr){3-5}\cmidrule(lr){6-7} "
    )
    columns = ["Location", "Region", "Height", "Location", "Height", "Median regret"]
    header = [f"{groups}Family", "Problems", *columns]
    return _format_sections(header, _group_by_budget(summary, format_cells, [*_BUDGET_CLASSES]))


def _format_statuses(summary: Summary) -> str:
    def format_cells(*key: str) -> list[str]:
        return [_format_percentage(summary.get_estimate(*key, status)) for status in STATUSES]

    header = ["Family", "Problems", *map(str.capitalize, STATUSES)]
    return _format_sections(header, _group_by_budget(summary, format_cells, ["small", "large"]))


def _format_ratios(ratios: pd.DataFrame) -> str:
    summary = Summary(ratios, "problem_count")

    def format_row(label: str, *key: str) -> list[str]:
        cells = [escape(label.replace("_", " "))]
        for baseline in COMPARATORS:
            estimate = summary.get_estimate(*key, baseline)
            cells += [str(summary.get_count(*key, baseline)), format_estimate(*estimate, ".2f")]
        return cells

    sections: dict[str, Rows] = {}
    for suite in VALIDATION_SUITES:
        families = sorted(set(ratios.family[ratios.suite == suite]) - {ALL_FAMILIES})
        sections[_SUITES[suite]] = [format_row(f, suite, f) for f in (*families, ALL_FAMILIES)]
    sections["Problems available during tuning"] = [
        format_row(label, suite, ALL_FAMILIES)
        for suite, label in _SUITES.items()
        if suite not in VALIDATION_SUITES and summary.get_count(suite, ALL_FAMILIES, "botorch")
    ]
    header = ["Family", "Problems", "Over BoTorch", "Problems", "Over Optuna"]
    return _format_sections(header, sections)


def _group_by_budget(
    summary: Summary, format_cells: Callable[[str, str], list[str]], budget_classes: list[str]
) -> dict[str, Rows]:
    return {
        _BUDGET_CLASSES[name]: [
            [family, str(problem_count), *format_cells(name, family)]
            for family in (*FAMILIES, ALL)
            if (problem_count := summary.get_count(name, family, "regret"))
        ]
        for name in budget_classes
    }


def _format_sections(header: list[str], sections: dict[str, Rows]) -> str:
    lines: list[Sequence[str] | str] = []
    for title, rows in sections.items():
        if rows:
            heading = rf"\multicolumn{{{len(header)}}}{{@{{}}l}}{{\itshape {title}}}\\"
            lines += [r"\midrule", heading, *rows]
    return tabular("l" + "r" * (len(header) - 1), header, lines[1:])


def _format_percentage(rate: Estimate) -> str:
    return format_estimate(100 * rate.value, 100 * rate.se, ".0f")
