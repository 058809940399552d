"""Ratios of mean regrets, from the per-run table that `benchmarks/comparators` writes.

For each problem, the ratio is (method's mean regret + floor) / (baseline's mean regret + floor),
and the floor is 0.001 times the problem's `scale`. Exact zeros, which are common at corners and in
tables, then give finite ratios, and differences far below the noise count as ties. The floor was
fixed before any result existed. The summary is the geometric mean over problems; its standard
error comes from a bootstrap over problems, so it includes the variation between runs.

The baseline "better" is the lower of BoTorch's and Optuna's mean regrets on each problem. With few
runs that minimum is biased low, which favours the comparators.
"""

import math

import numpy as np
import pandas as pd

from peakzoom.experiments.montecarlo import Estimate, stream

REGRET_FLOOR = 1e-3  # relative to the problem's scale
BOOTSTRAP_SAMPLE_COUNT = 4000
COMPARATORS = ["botorch", "optuna"]
RUN_KEY = ["suite", "problem", "run", "method"]
ALL_FAMILIES = "all"


def summarize_regret_ratios(results: pd.DataFrame, method: str = "peakzoom") -> pd.DataFrame:
    """A row for each suite, family and baseline, over the problems that have both regrets."""
    means = _compute_mean_regrets(results)
    baselines = [name for name in (*COMPARATORS, "better") if name in means and name != method]
    if method not in means or not baselines:
        raise ValueError(
            f"The results need rows of {method} and of a comparator in {COMPARATORS}, "
            f"but have {sorted(set(results['method']))}."
        )
    ratios = means[baselines].rdiv(means[method], axis=0)
    return pd.DataFrame(
        {"suite": suite, "family": family, "baseline": name, "problem_count": group[name].count()}
        | _estimate_geometric_mean(group[name].dropna())._asdict()
        for suite, suite_ratios in ratios.groupby("suite")
        for family, group in [(ALL_FAMILIES, suite_ratios), *suite_ratios.groupby("family")]
        for name in baselines
    )


def _compute_mean_regrets(results: pd.DataFrame) -> pd.DataFrame:
    """Mean regret over `scale`, plus the floor, with problems as rows and methods as columns."""
    duplicates = results[results.duplicated(RUN_KEY)]
    if len(duplicates):
        raise ValueError(f"Run {duplicates[RUN_KEY].iloc[0].to_dict()} occurs more than once.")
    means = results.assign(relative_regret=results["regret"] / results["scale"]).pivot_table(
        "relative_regret", index=["suite", "family", "problem"], columns="method"
    )
    if set(COMPARATORS) <= set(means):
        means["better"] = means[COMPARATORS].min(axis=1, skipna=False)
    return means + REGRET_FLOOR


def _estimate_geometric_mean(ratios: pd.Series) -> Estimate:
    if len(ratios) < 2:
        return Estimate(float(ratios.max()), math.nan)
    logarithms = np.log(ratios.to_numpy())
    resamples = stream(0, "bootstrap").choice(logarithms, (BOOTSTRAP_SAMPLE_COUNT, len(ratios)))
    return Estimate(math.exp(logarithms.mean()), float(np.exp(resamples.mean(axis=1)).std()))
