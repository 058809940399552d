"""From single runs to errors with their standard errors, and the choice of the span."""

import pandas as pd

from peakzoom.experiments.montecarlo import Estimate, mean, quantile
from peakzoom.experiments.problems import BELITSER


def on_wrong_peak(runs: pd.DataFrame) -> pd.Series:
    return runs.squared_error > BELITSER.basin**2


def measures(runs: pd.DataFrame) -> dict[str, Estimate]:
    """How well one method did at one setting."""
    wrong = on_wrong_peak(runs)
    return {
        "mse": mean(runs.squared_error),
        "median": quantile(runs.squared_error),
        "wrong": mean(wrong),
        "right_mse": mean(runs.squared_error[~wrong]),
        "height_bias": mean(runs.height_error),
        "height_mse": mean(runs.height_error**2),
    }


def summarise(**sweeps: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For each table of runs, one row a setting: every measure beside its standard error."""
    return {name: _summary(runs) for name, runs in sweeps.items()}


def select_span(runs: pd.DataFrame) -> pd.DataFrame:
    """The single-stage sweep, with each span's excess MSE over the best span.

    All spans saw the same noise, so the excess has the standard error of a paired difference.
    """
    summary = _summary(runs)
    errors = runs.pivot(index="run", columns="span", values="squared_error")
    best = summary.span[summary.mse.idxmin()]
    excess = pd.DataFrame([mean(errors[span] - errors[best]) for span in summary.span])
    return summary.assign(best=summary.span == best, excess=excess.value, excess_se=excess.se)


def estimate(row: pd.Series, measure: str) -> Estimate:
    """One measure from a row of a summary."""
    return Estimate(row[measure], row[f"{measure}_se"])


def _summary(runs: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (method, span, delta), group in runs.groupby(["method", "span", "delta"], dropna=False):
        row = {"method": method, "span": span, "delta": delta, "runs": len(group)}
        for name, (value, se) in measures(group).items():
            row |= {name: value, f"{name}_se": se}
        rows.append(row)
    return pd.DataFrame(rows)
