"""Classical designs keep the classical estimate: the maximum of one least-squares quadratic."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import stdtr

from peakzoom.analysis.dataset import Dataset
from peakzoom.analysis.regression import (
    Regression,
    build_indicators,
    build_polynomial_terms,
    compare_with_pure_error,
)
from peakzoom.checks import Array
from peakzoom.data.aggregation import group_replicates
from peakzoom.inference.local_search import find_local_maxima
from peakzoom.inference.uncertainty import SIGNIFICANCE
from peakzoom.models.polynomial import Polynomial, fit_polynomial
from peakzoom.models.posterior import Posterior
from peakzoom.peak import Peak
from peakzoom.space.search_space import SearchSpace

# The replicates reject the quadratic below this p-value for lack of fit.
_MIN_P_VALUE = 1e-3
# Composite designs have five levels of a factor, and Doehlert designs seven.
_MAX_LEVELS = 7
_SADDLE_NOTE = "The fitted quadratic is a saddle, so it has no interior maximum or minimum."
UNDERDETERMINED_NOTE = (
    "The design cannot place the peak, since it cannot fit and check a quadratic. "
    "With the suggested runs it can."
)


def apply_classical_analysis(peak: Peak, posterior: Posterior, data: Dataset) -> tuple[Peak, str]:
    """Return the result and the name of its model. Only a classical design changes `peak`."""
    space, rows = posterior.space, posterior.fit.screened.rows
    points, y, block = posterior.observations.points[rows], data.y[rows], data.block[rows]
    if peak.uncertainty is None or peak.surrogate is None or not _is_classical(space, points):
        return peak, "flexible"
    blocks = build_indicators("block", "blocks", block, data.block_names)
    fit = Regression.from_terms(blocks + build_polynomial_terms(2 * points - 1, space.names), y)
    test = compare_with_pure_error(points, block, y, fit.residual_squares, fit.df)
    uncertainty = replace(peak.uncertainty, lack_of_fit=test)
    if fit.omitted or not fit.df:
        status = "ridge" if uncertainty.status == "interior" else uncertainty.status
        notes = (*peak.notes, _describe_effects(fit), UNDERDETERMINED_NOTE)
        return replace(
            peak, uncertainty=replace(uncertainty, status=status), notes=notes
        ), "flexible"
    # A quadratic knows nothing of failures or of limits on other responses.
    if peak.status == "flat" or posterior.limits or (test and test.p_value < _MIN_P_VALUE):
        return replace(peak, uncertainty=uncertainty), "flexible"

    y = y - sum(c * term.values for c, term in zip(fit.coefficients[1:], blocks, strict=False))
    quadratic = fit_polynomial(points, y, 2)
    point, is_saddle = _find_maximum(quadratic, space, points)
    settings, height = space.inverse_transform(point), float(quadratic(point[None])[0])
    if uncertainty.status == "interior" and space.is_on_boundary(point[None]).any():
        uncertainty = replace(uncertainty, status="boundary")
    return replace(
        peak,
        location=settings,
        height=height,
        surface=peak.surrogate.expand_quadratic(settings, height)
        if space.is_log.any()
        else fit_polynomial(data.settings[rows], y, 2),
        uncertainty=uncertainty.include_estimate(settings, height),
        notes=peak.notes + (_SADDLE_NOTE,) * is_saddle,
    ), "quadratic"


def _is_classical(space: SearchSpace, points: Array) -> bool:
    """Three levels of each factor, or a few more at too few points to fit and check a cubic."""
    if space.level_counts.any() or np.any(space.constraints.lower == space.constraints.upper):
        return False
    d, level_count = space.dimension, max(len(np.unique(column)) for column in points.T)
    if not 3 < level_count <= _MAX_LEVELS:
        return level_count <= 3
    point_count = len(group_replicates(points, np.zeros(len(points), dtype=np.intp))[1])
    return point_count <= max(math.comb(d + 3, 3), 2**d + 2 * d) + 1


def _find_maximum(quadratic: Polynomial, space: SearchSpace, points: Array) -> tuple[Array, bool]:
    """Return the quadratic's highest point in the space, and whether the quadratic is a saddle."""
    gradient, hessian = (quadratic.derivative(quadratic.centre, order) for order in (1, 2))
    low, high = np.linalg.eigvalsh(hessian)[[0, -1]]
    tolerance = 1e-9 * np.abs(quadratic.coefficients[1:]).max()
    if high < -tolerance:
        stationary = quadratic.centre - np.linalg.solve(hessian, gradient)
        if space.contains(stationary[None])[0]:
            return stationary, False
    starts = np.unique(space.project(points), axis=0)
    maxima, values = find_local_maxima(quadratic, space, starts[np.argsort(-quadratic(starts))[:8]])
    return maxima[values.argmax()], bool(low < -tolerance and high > tolerance)


def _describe_effects(fit: Regression) -> str:
    """Name the significant terms, with the false discovery rate held at `SIGNIFICANCE`."""
    if fit.df < 2:
        fit = Regression.from_terms([term for term in fit.terms if len(term.axes) < 2], fit.y)
    tested = [(index + 1, term) for index, term in enumerate(fit.terms) if term.axes]
    effects = (fit.coefficients / fit.unit_errors)[[index for index, _ in tested]]
    sizes, noise, df = np.abs(effects), math.sqrt(fit.variance), float(fit.df)
    if df < 2:  # Lenth's pseudo standard error, from the smaller effects.
        noise, df = 1.5 * np.median(sizes[sizes <= 3.75 * np.median(sizes)]), len(sizes) / 3
    p_values = 2 * stdtr(df, -sizes / max(noise, 1e-12 * np.abs(fit.y).max(), 1e-300))
    ordered = np.sort(p_values)
    passed = ordered[ordered <= SIGNIFICANCE * np.arange(1, len(ordered) + 1) / len(ordered)]
    aliased = {term.source for term in fit.omitted}
    names = dict.fromkeys(
        # An aliased second-order term stands for others, so it cannot be named.
        ("curvature" if term.source == "pure quadratic" else "an interaction")
        if term.source in aliased and len(term.axes) > 1
        else term.name
        + (len(term.axes) == 1) * f" ({'higher' if effect > 0 else 'lower'} is better)"
        for (_, term), effect, p_value in zip(tested, effects, p_values, strict=True)
        if p_value <= passed.max(initial=-1)
    )
    return f"Effects found: {', '.join(names) or 'none'}."
