"""From single runs to estimates with standard errors. Every run counts, whatever its status."""

import math
from collections.abc import Iterator
from typing import get_args

import numpy as np
import pandas as pd

from peakzoom.checks import Array
from peakzoom.experiments.montecarlo import Estimate, mean, quantile, stream
from peakzoom.experiments.random_problems import FAMILIES, MAX_SMALL_BUDGET
from peakzoom.experiments.self_tuning.runs import PUBLISHED_PROBLEMS
from peakzoom.inference.uncertainty import Status

STATUSES: tuple[str, ...] = get_args(Status.__value__)
COVERAGES = ("location", "region", "height")
ALL, SMOOTH, KINK = "all", "smooth", "kink"
SMOOTH_FAMILIES = tuple(family for family in FAMILIES if family != KINK)
LEVEL = 0.95
_BOOTSTRAP_SAMPLE_COUNT = 400

type Measures = Iterator[tuple[str, Estimate]]


class Summary:
    """Look-ups in a table whose first three columns are the key. An absent key gives NaN."""

    def __init__(self, table: pd.DataFrame, count_column: str = "run_count") -> None:
        rows = {row[:3]: row for row in table.itertuples(index=False)}
        self._estimates = {key: Estimate(row.value, row.se) for key, row in rows.items()}
        self._counts = {key: getattr(row, count_column) for key, row in rows.items()}

    def get_estimate(self, *key: str) -> Estimate:
        return self._estimates.get(key, Estimate(math.nan, math.nan))

    def get_count(self, *key: str) -> int:
        return int(self._counts.get(key, 0))


def summarize_fixed_problems(own: pd.DataFrame, peers: pd.DataFrame) -> pd.DataFrame:
    """A row for each problem, method and measure."""
    runs = pd.concat([own, peers]).sort_values(["problem", "method", "run"])
    return pd.DataFrame(
        {"problem": problem, "method": method, "measure": measure, "run_count": len(group)}
        | estimate._asdict()
        for (problem, method), group in runs.groupby(["problem", "method"])
        for measure, estimate in _estimate_fixed_measures(problem, group.dropna(axis=1, how="all"))
    )


def summarize_random_problems(runs: pd.DataFrame) -> pd.DataFrame:
    """A row for each budget class, family and measure, and for their unions."""
    runs = runs.sort_values("problem_seed")
    is_small = runs.budget <= MAX_SMALL_BUDGET
    classes = {"small": runs[is_small], "large": runs[~is_small], ALL: runs}
    families = {name: (name,) for name in FAMILIES} | {SMOOTH: SMOOTH_FAMILIES, ALL: FAMILIES}
    return pd.DataFrame(
        {"budget_class": name, "family": family, "measure": measure, "run_count": len(group)}
        | estimate._asdict()
        for name, class_runs in classes.items()
        for family, members in families.items()
        if len(group := class_runs[class_runs.family.isin(members)])
        for measure, estimate in _estimate_random_measures(group)
    )


def estimate_relative_width(standardized_errors: Array) -> Estimate:
    """1 over the `LEVEL` quantile of error / half-width, with a bootstrap over the rows.

    A row holds one problem's coordinates, padded with NaN.
    """

    def compute_width(errors: Array) -> float:
        limit = float(np.quantile(errors[~np.isnan(errors)], LEVEL, method="inverted_cdf"))
        return 1 / limit if limit else math.inf

    row_count = len(standardized_errors)
    resamples = stream(0, "bootstrap").choice(
        standardized_errors, (_BOOTSTRAP_SAMPLE_COUNT, row_count)
    )
    widths = np.array([compute_width(resample) for resample in resamples])
    se = float(widths.std(ddof=1)) if row_count > 1 and np.isfinite(widths).all() else math.nan
    return Estimate(compute_width(standardized_errors), se)


def _estimate_fixed_measures(name: str, runs: pd.DataFrame) -> Measures:
    for problem in PUBLISHED_PROBLEMS:
        if problem.name == name:
            yield "mse", mean(runs.squared_error)
            yield "median", _estimate_median(runs.squared_error)
            yield "wrong_peak", mean(runs.squared_error > problem.basin**2)
    if "height_error" in runs:
        yield "height_mse", mean(runs.height_error**2)
    if "status" in runs:
        yield from _estimate_rates(runs)


def _estimate_random_measures(runs: pd.DataFrame) -> Measures:
    yield from _estimate_rates(runs)
    for name, prefix in (("location", "standardized_x"), ("height", "standardized_height")):
        yield f"{name}_width", estimate_relative_width(runs.filter(like=prefix).to_numpy(float))
    yield "regret", _estimate_median(runs.regret)


def _estimate_rates(runs: pd.DataFrame) -> Measures:
    yield from ((name, mean(runs[name])) for name in COVERAGES)
    yield from ((status, mean(runs.status == status)) for status in STATUSES)


def _estimate_median(values: pd.Series) -> Estimate:
    return quantile(values) if len(values) > 1 else mean(values)
