"""The comparison with BoTorch and Optuna, from the committed per-run table."""

import pandas as pd

from peakzoom.experiments.regret_ratios import (
    ALL_FAMILIES,
    COMPARATORS,
    summarize_regret_ratios,
)
from peakzoom.experiments.self_tuning.summary import Summary

VALIDATION_SUITES = ("validation", "mixed")


def summarize_comparators(results: pd.DataFrame) -> pd.DataFrame:
    """The regret ratios. The text quotes `VALIDATION_SUITES`, so those must have results."""
    ratios = summarize_regret_ratios(results)
    summary = Summary(ratios, "problem_count")
    for suite in VALIDATION_SUITES:
        for baseline in COMPARATORS:
            if not summary.get_count(suite, ALL_FAMILIES, baseline):
                raise ValueError(
                    f"No problem of suite {suite} has rows of peakzoom and {baseline}."
                )
    return ratios
