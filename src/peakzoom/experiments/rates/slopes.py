"""Log-log slopes, with confidence intervals, beside the theory."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
lazy from statsmodels.regression.linear_model import OLS

from peakzoom.experiments.rates.cases import Case

TARGETS = ("location", "height")


class Slope(NamedTuple):
    """`se` is the Monte Carlo error. The interval comes from the scatter about the line."""

    slope: float
    se: float
    low: float
    high: float


def fit_slope(x: ArrayLike, y: ArrayLike, y_se: ArrayLike = 0.0) -> Slope:
    """Least squares of log y on log x, with a 95% interval.

    >>> round(fit_slope([1, 4, 16], [8, 4, 2]).slope, 9)
    -0.5
    """
    logs = np.log(np.asarray(x, dtype=float))
    model = OLS(np.log(np.asarray(y)), np.column_stack([np.ones(len(logs)), logs]))
    fit = model.fit()
    se = np.linalg.norm(model.pinv_wexog[1] * np.divide(y_se, y))
    return Slope(float(fit.params[1]), float(se), *map(float, fit.conf_int()[1]))


def slopes(errors: pd.DataFrame, terms: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {"by_budget": _by_budget(errors), "by_delta": _by_delta(terms)}


def _by_budget(errors: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for key, line in errors.sort_values("n").groupby(list(Case._fields)):
        case = Case(*key)
        facts = {**case._asdict(), "stages": line.stages.max(), "wrong": line.wrong.max()}
        for target, theory in zip(TARGETS, case.theory, strict=True):
            fits = _fits(line.n, line[target], line[f"{target}_se"])
            rows.append({**facts, "target": target, "theory": theory, **fits})
    return pd.DataFrame(rows)


def _by_delta(terms: pd.DataFrame) -> pd.DataFrame:
    rows = []
    shrinking = terms.sort_values("delta", ascending=False)
    for (alpha, target), line in shrinking.groupby(["smoothness", "target"]):
        lost = float(target == "location")
        facts = {"smoothness": alpha, "target": target}
        bias = _fits(line.delta, line.bias, 0 * line.bias)
        spread = _fits(line.delta, line.spread, line.spread_se)
        rows.append({**facts, "term": "bias", "theory": alpha - lost, **bias})
        rows.append({**facts, "term": "spread", "theory": 0 - lost, **spread})
    return pd.DataFrame(rows)


def _fits(x: pd.Series, y: pd.Series, y_se: pd.Series) -> dict[str, float]:
    """The slope over the whole range, and local slopes over its halves: `late` nears the limit."""
    middle = len(x) // 2
    whole, early, late = (
        fit_slope(x.iloc[part], y.iloc[part], y_se.iloc[part])
        for part in (slice(None), slice(middle + 1), slice(middle, None))
    )
    return {**whole._asdict(), "early": early.slope, "late": late.slope, "late_se": late.se}
