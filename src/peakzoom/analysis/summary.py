"""The classical summary of a second-order response surface, as R's rsm gives it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import fdtrc, stdtr

from peakzoom.analysis.dataset import Dataset
from peakzoom.analysis.regression import (
    Regression,
    build_indicators,
    build_polynomial_terms,
    compare_with_pure_error,
)
from peakzoom.checks import Array, finite_array
from peakzoom.inference.uncertainty import LackOfFit
from peakzoom.space.factors import Choice


@dataclass(frozen=True, eq=False)
class Canonical:
    """The stationary point of a quadratic, and its curvature along its principal axes.

    Attributes
    ----------
    kind : {"maximum", "minimum", "saddle", "ridge"}
        From the eigenvalues' signs alone, however uncertain. A ridge has a zero eigenvalue.
    stationary_point : Series
        In the factors' own units. On a ridge it is the point nearest the centre.
    height : float
        The fitted response there, in the first block and at each category's first level.
    inside : bool
        Whether the point is within the range of every factor.
    eigenvalues : (d,) array
        In coded units, the largest first.
    eigenvectors : DataFrame
        One column for each eigenvalue.
    """

    kind: str
    stationary_point: pd.Series
    height: float
    inside: bool
    eigenvalues: Array
    eigenvectors: pd.DataFrame

    def __str__(self) -> str:
        point = ", ".join(f"{name} = {value:.7g}" for name, value in self.stationary_point.items())
        where = "inside" if self.inside else "outside"
        axes = self.eigenvectors.set_axis([f"{value:.5g}" for value in self.eigenvalues], axis=1)
        return (
            f"The stationary point is a {self.kind}, {where} the range of the data: {point}\n"
            f"Fitted response there: {self.height:.6g}\n"
            f"Eigenvalues, each above its eigenvector:\n{_format_table(axes.round(4) + 0.0)}"
        )


@dataclass(frozen=True, eq=False)
class ResponseSurface:
    """One quadratic, fitted to all the data by least squares. Print it for a report.

    Attributes
    ----------
    coding : DataFrame
        Each factor enters as (value - centre) / scale.
    coefficients : DataFrame
        The estimate, standard error, t and p of each term. The intercept is the first block's.
    anova : DataFrame
        Sequential sums of squares, with lack of fit and pure error if there are replicates.
    r_squared, adjusted_r_squared : float
    omitted : tuple of str
        Terms that the design cannot tell from earlier ones.
    canonical : Canonical or None
        None if any term is omitted or no factor is numeric.
    """

    coding: pd.DataFrame
    coefficients: pd.DataFrame
    anova: pd.DataFrame
    r_squared: float
    adjusted_r_squared: float
    omitted: tuple[str, ...]
    canonical: Canonical | None

    def __repr__(self) -> str:
        reason = f"the design cannot estimate {', '.join(self.omitted)}"
        ending = self.canonical or f"None: {reason if self.omitted else 'no factor is numeric'}."
        return (
            f"Coding: (value - centre) / scale\n{self.coding.to_string()}\n\n"
            f"Coefficients\n{_format_table(self.coefficients)}\n"
            f"R-squared {self.r_squared:.4f}, adjusted {self.adjusted_r_squared:.4f}\n\n"
            f"Analysis of variance\n{_format_table(self.anova)}\n\n"
            f"Canonical analysis\n{ending}"
        )


def summarize_surface(
    data: Dataset, sign: float, centre: ArrayLike | None, scale: ArrayLike | None
) -> ResponseSurface:
    """Fit the second-order model to `sign` times the response, in the coding given."""
    space, is_used = data.spaces.inferred, np.isfinite(data.y)
    x, y, block = data.settings[is_used], sign * data.y[is_used], data.block[is_used]
    terms = build_indicators("block", "blocks", block, data.block_names)
    for name, factor, column in zip(space.names, space.factors, x.T, strict=True):
        if isinstance(factor, Choice):
            terms += build_indicators(name, name, column.astype(int), tuple(factor.levels))
    # The last part of a mixture follows from the others.
    is_equality = space.constraints.lower == space.constraints.upper
    dependent = [np.flatnonzero(row)[-1] for row in space.constraints.matrix[is_equality]]
    axes = np.setdiff1d(np.flatnonzero(space.level_counts == 0), dependent).astype(int)
    names, bounds = tuple(space.names[axis] for axis in axes), space.bounds[axes]
    half_range = np.ptp(bounds, axis=1) / 2
    origin = _parse_coding(centre, "centre", bounds.mean(axis=1))
    if np.any((unit := _parse_coding(scale, "scale", half_range)) <= 0):
        raise ValueError(f"scale must be positive, got {scale!r}")
    # The fit is made on a common scale, and its coefficients are converted afterwards.
    terms += build_polynomial_terms((x[:, axes] - origin) / half_range, names)
    fit, ratio = Regression.from_terms(terms, y), unit / half_range
    conversion = np.array([1, *(np.prod(ratio[list(term.axes)]) for term in fit.terms)])
    estimates, errors = conversion * [fit.coefficients, fit.unit_errors * np.sqrt(fit.variance)]
    with np.errstate(divide="ignore", invalid="ignore"):  # A perfect fit has no t or F.
        t = estimates / errors
        coefficients = pd.DataFrame(
            {"estimate": estimates, "std_error": errors, "t": t, "p": 2 * stdtr(fit.df, -abs(t))},
            ["intercept", *(term.name for term in fit.terms)],
        )
        test = compare_with_pure_error(space.transform(x), block, y, fit.residual_squares, fit.df)
        anova = _build_anova(fit, test)
        r_squared = 1 - fit.residual_squares / len(y) / y.var(), 1 - fit.variance / y.var(ddof=1)
    coding = pd.DataFrame({"centre": origin, "scale": unit}, list(names))
    canonical = _analyse_canonical(fit, coding, bounds) if names and not fit.omitted else None
    if canonical and dependent:
        point = canonical.stationary_point
        parts = space.constraints.matrix[is_equality][:, axes] @ point.to_numpy()
        remainders = space.constraints.upper[is_equality] - parts
        low, high = space.bounds[dependent].T
        for axis, remainder in zip(dependent, remainders, strict=True):
            point[space.names[axis]] = remainder
        is_inside = canonical.inside and np.all((low <= remainders) & (remainders <= high))
        canonical = replace(canonical, inside=bool(is_inside))
    omitted = tuple(term.name for term in fit.omitted)
    return ResponseSurface(coding, coefficients, anova, *r_squared, omitted, canonical)


def _parse_coding(values: ArrayLike | None, name: str, default: Array) -> Array:
    array = default if values is None else finite_array(values, name)
    if array.shape not in ((), default.shape):
        raise ValueError(f"{name} must be one number or {len(default)}, got shape {array.shape}")
    return np.broadcast_to(array, default.shape)


def _build_anova(fit: Regression, test: LackOfFit | None) -> pd.DataFrame:
    squares = pd.Series((fit.triangle @ fit.coefficients)[1:] ** 2)
    groups = squares.groupby(np.array([term.source for term in fit.terms]), sort=False)
    table = pd.DataFrame({"df": groups.size(), "sum_sq": groups.sum()})
    table["F"] = table.sum_sq / table.df / fit.variance
    table["p"] = fdtrc(table.df, fit.df, table.F)
    table.loc["residuals"] = fit.df, fit.residual_squares, np.nan, np.nan
    if test:
        pure = fit.residual_squares / (1 + test.statistic * test.df / test.pure_df)
        table.loc["lack of fit"] = (
            test.df,
            fit.residual_squares - pure,
            test.statistic,
            test.p_value,
        )
        table.loc["pure error"] = test.pure_df, pure, np.nan, np.nan
    table.insert(2, "mean_sq", table.sum_sq / table.df)
    return table.astype({"df": int})


def _analyse_canonical(fit: Regression, coding: pd.DataFrame, bounds: Array) -> Canonical:
    """Analyse b0 + b'z + z'Bz, where z is scaled by half of each range."""
    d, half_range = len(bounds), np.ptp(bounds, axis=1) / 2
    slope, curvature = np.zeros(d), np.zeros((d, d))
    for term, estimate in zip(fit.terms, fit.coefficients[1:], strict=True):
        if term.axes:
            (slope if len(term.axes) == 1 else curvature)[term.axes] = estimate
    curvature, ratio = (curvature + curvature.T) / 2, coding["scale"].to_numpy() / half_range
    eigenvalues, eigenvectors = np.linalg.eigh(-curvature * np.outer(ratio, ratio))
    eigenvectors *= np.sign(eigenvectors[np.abs(eigenvectors).argmax(axis=0), range(d)])
    # The signs are the same in any units, so zero is judged where the factors are comparable.
    values, directions = np.linalg.eigh(curvature)
    is_curved = np.abs(values) > 1e-12 * np.abs(fit.y).max()
    z = -directions[:, is_curved] @ ((slope @ directions)[is_curved] / values[is_curved]) / 2
    kind = "maximum" if values[-1] < 0 else "minimum" if values[0] > 0 else "saddle"
    point = (coding["centre"] + half_range * z).rename(None)
    return Canonical(
        kind if is_curved.all() else "ridge",
        point,
        float(fit.coefficients[0] + slope @ z / 2),
        bool(point.between(*bounds.T).all()),
        -eigenvalues,
        pd.DataFrame(eigenvectors, coding.index),
    )


def _format_table(table: pd.DataFrame) -> str:
    lines = table.to_string(float_format="{:.5g}".format, na_rep="").splitlines()
    return "\n".join(line.rstrip() for line in lines)
