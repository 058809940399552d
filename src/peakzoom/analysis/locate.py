"""The `locate` function."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from peakzoom.analysis.classical import apply_classical_analysis
from peakzoom.analysis.dataset import Dataset
from peakzoom.analysis.inputs import InputData, parse_inputs
from peakzoom.analysis.result import MAX_LISTED_OUTLIERS, LocatedPeak
from peakzoom.checks import one_of
from peakzoom.data.observations import Index
from peakzoom.inference.result import build_result
from peakzoom.inference.uncertainty import validate_level
from peakzoom.models.fit import ResponseFit
from peakzoom.models.posterior import Limits
from peakzoom.strategies.settings import validate_response_constraints

# Heavy tails alone inflate a site's noise variance by up to this factor.
_MIN_OUTLIER_INFLATION = 9


def locate(
    x: Any,
    y: ArrayLike | str,
    *,
    block: ArrayLike | str | None = None,
    minimize: bool = False,
    level: float = 0.95,
    names: Sequence[str] | None = None,
    bounds: Any = None,
    log: Mapping[str, bool] | None = None,
    constraints: Any = None,
    response_constraints: Mapping[str, Limits] | None = None,
) -> LocatedPeak:
    """Find the peak of existing data within their range, with the model of `maximize`.

    On a classical design that a quadratic fits, the estimate is that quadratic's maximum.

    Parameters
    ----------
    x : array_like of shape (n,) or (n, d), DataFrame or dict of columns
        The settings. Columns not named by `y`, `block` or `response_constraints` are factors.
        Text is categorical, and mixtures are recognised.
    y : array_like of shape (n,), or str
        The response, or its column in `x`. NaN marks a failed run.
    block : array_like of shape (n,), or str, optional
        Labels of groups of runs, such as days, that may differ by a constant. The height is that
        in the block whose label sorts first.
    minimize : bool
        Whether to find the lowest point instead.
    level : float
        The confidence level of the intervals and the region.
    names : sequence of str, optional
        The factors' names; by default those of the columns.
    bounds : sequence or dict of (low, high), Range or Choice, optional
        How far factors can be set, which limits the suggested points. An end of a pair may be
        infinite. By default a factor that was never negative stays so. A Range also declares a
        step or a scale, and a Choice makes a column of numbers categorical.
    log : dict of bool, optional
        Whether a factor is logarithmic. By default it is if its levels crowd at the low end.
    constraints : str, (A, b), LinearConstraint or a list of them, optional
        Linear constraints on the answer and the suggested points. All rows inform the fit.
    response_constraints : dict, optional
        {column: (low, high)}: limits on other responses, with None for no limit.

    Returns
    -------
    LocatedPeak
        A `Peak` that also has `model`, `outliers`, `next_points` and `summary()`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(0, 3, (400, 2))
    >>> y = np.sin(x[:, 0]) * np.sin(x[:, 1]) + rng.normal(0, 0.02, 400)
    >>> peak = locate(x, y)
    >>> peak.status, peak.location.round(1), round(peak.height, 1)
    ('interior', array([1.6, 1.6]), 1.0)
    """
    level, minimize = validate_level(level), one_of(minimize, "minimize", (True, False))
    limits = validate_response_constraints(response_constraints)
    given = parse_inputs(x, y, block, names, limits)
    signed = replace(given, y=-given.y) if minimize else given
    data = Dataset.from_inputs(signed, limits, bounds=bounds, log=log, constraints=constraints)
    posterior = data.fit(data.spaces.constrain(data.spaces.inferred))
    peak, model = apply_classical_analysis(
        build_result(posterior, data.stages, level), posterior, data
    )
    is_outlier = posterior.fit.screened.is_outlier.copy()
    if model == "flexible":  # Least squares gives every screened row its full weight.
        is_outlier[_find_downweighted_rows(posterior.fit)] = True
    outliers = np.union1d(data.rows[is_outlier], data.mistyped)
    peak = replace(peak, notes=(*peak.notes, *_describe_rows(given, data, outliers)))
    located = LocatedPeak(**vars(peak), model=model, outliers=outliers, dataset=data)
    return located.negated() if minimize else located


def _find_downweighted_rows(fit: ResponseFit) -> Index:
    """Return the rows of inflated sites. A site with several rows contributes its extreme ones."""
    site = fit.data.sites.site_index
    residuals = np.abs(fit.screened.observations.values - fit.data.level[site])
    largest = np.zeros(len(fit.data.level))
    np.maximum.at(largest, site, residuals)
    is_inflated = fit.data.inflation[site] > _MIN_OUTLIER_INFLATION
    return fit.screened.rows[is_inflated & (residuals >= largest[site] / 2)]


def _describe_rows(given: InputData, data: Dataset, outliers: Index) -> Iterator[str]:
    if len(data.block_names) > 1:
        yield f"The height is that in block {data.block_names[data.reference_block]}."
    listed = []
    for row in outliers[:MAX_LISTED_OUTLIERS]:
        cells = (np.asarray(column)[row] for column in given.columns.values())
        settings = ", ".join(cell if isinstance(cell, str) else f"{cell:g}" for cell in cells)
        listed.append(f"{given.y[row]:g} at ({settings})")
    if listed:
        listing = "; ".join(listed + ["..."] * (len(outliers) > len(listed)))
        yield f"Set aside or down-weighted as outliers, {len(outliers):,} in all: {listing}"
