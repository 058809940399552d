"""The `loess` function and the fit that it returns."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from peakzoom.checks import Array, finite_array, one_of, positive, whole_number
from peakzoom.smoothing.loess.design import Design
from peakzoom.smoothing.loess.robust import apply_robustly, compute_pseudovalues, reweight
from peakzoom.smoothing.loess.smoother import Smoother, format_span

# Each span that is tried is this many times the one before.
_SPAN_RATIO = 1.2
# A fit costs n times its neighbourhood, so on more observations than this the search stops once
# _MAX_INCREASES spans in a row have each scored worse than the last.
_MAX_EXHAUSTIVE_SIZE = 2000
_MAX_INCREASES = 4
_MIN_DEGREES_OF_FREEDOM = 1e-8  # Fewer residual degrees of freedom are rounding error.


class LoessFit:
    """A LOESS fit, as returned by `peakzoom.loess`.

    Attributes
    ----------
    span : float
        The span given or chosen.
    degree : int
        The degree of the local polynomials.
    fitted, residuals : ndarray
        The fit at the observations and its residuals, in the shape of `y`.
    robustness_weights : ndarray
        The final weights of the robust family, in the shape of `y`; else ones.
    degrees_of_freedom : float
        The trace of the least-squares smoother matrix (R's ``trace.hat``).
    residual_degrees_of_freedom : float
        The divisor of the residual sum of squares (R's ``one.delta``).
    span_scores : dict
        The criterion at each span tried, if the span was chosen from the data.
    """

    def __init__(self, smoother: Smoother, y: Array, prior: Array, iterations: int) -> None:
        self.span, self.degree = smoother.span, smoother.degree
        self.span_scores: dict[float, float] = {}
        self._smoother, self._prior, self._robust = smoother, prior, iterations > 1
        self._batch_shape = y.shape[:-1]
        responses = np.atleast_2d(y)
        # Smoothing about the median keeps a large constant from causing cancellation errors.
        self._level = np.median(responses[:, prior > 0], axis=1, keepdims=True)
        self._y = responses - self._level

        rows = smoother.apply(self._y, prior)
        self.degrees_of_freedom = float(np.sum(prior * rows.leverage))
        lost = 1 - 2 * prior * rows.leverage + rows.squares
        self.residual_degrees_of_freedom = max(float(lost[prior > 0].sum()), 0.0)
        self._robustness = np.broadcast_to(1.0, responses.shape)
        if self._robust:
            rows, self._robustness = reweight(smoother, self._y, prior, rows, iterations)
        self._rows = rows
        self.robustness_weights = self._robustness.reshape(y.shape)
        self.fitted = (rows.fitted + self._level).reshape(y.shape)
        self.residuals = (self._y - rows.fitted).reshape(y.shape)

    def __repr__(self) -> str:
        design = self._smoother.design
        return (
            f"LoessFit(n={design.n}, d={design.d}, span={self.span:.4g}, degree={self.degree}, "
            f"degrees_of_freedom={self.degrees_of_freedom:.4g})"
        )

    @cached_property
    def residual_scale(self) -> float | Array:
        """The noise's standard deviation at weight 1 (R's ``s``)."""
        if self.residual_degrees_of_freedom < _MIN_DEGREES_OF_FREEDOM:
            raise ValueError(self._describe_interpolation())
        residuals = np.atleast_2d(self.residuals)
        if self._robust:
            values = compute_pseudovalues(self._y, self._rows.fitted, self._prior, self._robustness)
            residuals = values - self._smoother.apply(values, self._prior).fitted
        variance = residuals**2 @ self._prior / self.residual_degrees_of_freedom
        return np.sqrt(variance) if self._batch_shape else math.sqrt(variance[0])

    @cached_property
    def standard_errors(self) -> Array:
        """The standard errors of `fitted`."""
        return self.predict(se=True)[1]

    @overload
    def predict(self, points: ArrayLike | None = None, *, se: Literal[False] = False) -> Array: ...
    @overload
    def predict(
        self, points: ArrayLike | None = None, *, se: Literal[True]
    ) -> tuple[Array, Array]: ...
    def predict(
        self, points: ArrayLike | None = None, *, se: bool = False
    ) -> Array | tuple[Array, Array]:
        """Evaluate the fit anywhere, inside the data or outside.

        Parameters
        ----------
        points : array_like, shape (m,) or (m, d), optional
            By default the observations. If d > 1, a vector of length d is one point. If `x` was a
            data frame, a frame, mapping or labelled row is read by column name.
        se : bool
            Whether to return the standard errors too. They measure noise, not bias.

        Returns
        -------
        values : ndarray, shape (m,) or (batch, m)
        standard_errors : ndarray, in the same shape
            Only if `se` is true.

        Examples
        --------
        >>> x = np.arange(10.0)
        >>> loess(x, x**2).predict([2.5, 12.0]).round(6)
        array([  6.25, 144.  ])
        """
        smoother, prior = self._smoother, self._prior
        points = smoother.design.check_points(points)
        if self._robust:
            pairs = zip(self._y, self._robustness, strict=True)
            rows = [apply_robustly(smoother, y, prior, weights, points) for y, weights in pairs]
        else:
            rows = [smoother.apply(self._y, prior, points, prior if se else None)]
        values = np.concatenate([part.fitted for part in rows]) + self._level
        shape = (*self._batch_shape, -1)
        if not se:
            return values.reshape(shape)
        errors = np.reshape(self.residual_scale, (-1, 1)) * np.sqrt([r.variance for r in rows])
        return values.reshape(shape), errors.reshape(shape)

    def _describe_interpolation(self) -> str:
        """Return an error message with the smallest span that leaves residuals."""
        n, count = self._smoother.design.n, self._smoother.neighbours
        remedy = "lower the degree or add observations"
        while count <= n:
            count += 1 + count // 16
            span = format_span(count, n)
            fit = LoessFit(replace(self._smoother, span=float(span)), self._y[0], self._prior, 1)
            if fit.residual_degrees_of_freedom >= _MIN_DEGREES_OF_FREEDOM:
                remedy = f"use a span of at least {span}"
                break
        return (
            f"span {self.span:g} with degree {self.degree} interpolates the {n} observations, "
            f"which leaves no residuals for standard errors; {remedy}"
        )

    def _compute_score(self, criterion: str) -> float:
        """Estimate the error of prediction: squared, or absolute for the robust family."""
        used = self._prior > 0
        leverage = (self._prior * self._robustness * self._rows.leverage)[:, used]
        if criterion == "gcv":
            leverage = leverage.mean(axis=1, keepdims=True)
        if leverage.max() > 1 - 1e-8:
            return math.inf
        errors = (np.atleast_2d(self.residuals) * np.sqrt(self._prior))[:, used] / (1 - leverage)
        return float(np.mean(np.abs(errors) if self._robust else errors**2))


def loess(
    x: ArrayLike,
    y: ArrayLike,
    *,
    span: float | Literal["loo", "gcv"] = 0.75,
    degree: int = 2,
    weights: ArrayLike | None = None,
    family: Literal["gaussian", "symmetric"] = "gaussian",
    iterations: int = 4,
    normalize: bool = True,
) -> LoessFit:
    """Smooth by local polynomial regression, as R's ``loess(surface="direct")`` does.

    Parameters
    ----------
    x : array_like, shape (n,) or (n, d)
        Where the observations were made.
    y : array_like, shape (n,) or (batch, n)
        The response, or one response a row. The rows fraction one set of local weights.
    span : float, "loo" or "gcv"
        The fraction of the observations in each neighbourhood. Above 1 all are used, and the radius
        is the distance to the farthest times ``sqrt(span)``. "loo" and "gcv" choose the span by
        leave-one-out or generalised cross-validation, one for the whole batch.
    degree : {0, 1, 2}
        The degree of the local polynomials.
    weights : array_like, shape (n,), optional
        Prior weights, inversely proportional to the variances of the observations.
    family : {"gaussian", "symmetric"}
        Least squares, or a robust fit that weights outliers down.
    iterations : int
        The number of fits that the robust family makes, the first by least squares.
    normalize : bool
        Whether to divide each predictor by its trimmed standard deviation before measuring
        distances. Turn it off when the predictors fraction a unit, such as map coordinates.

    Returns
    -------
    LoessFit

    Examples
    --------
    >>> x = np.linspace(0, 6, 200)
    >>> y = np.sin(x) + np.random.default_rng(0).normal(0, 0.1, 200)
    >>> fit = loess(x, y, span=0.4)
    >>> value, error = fit.predict([np.pi / 2], se=True)
    >>> print(value.round(1), error.round(2), round(fit.residual_scale, 1))
    [1.] [0.02] 0.1
    """
    design = Design(x, normalize=one_of(normalize, "normalize", (True, False)))
    responses = finite_array(y, "y")
    if responses.shape == (design.n, 1):
        responses = responses[:, 0]
    if responses.ndim not in (1, 2) or responses.shape[-1] != design.n:
        raise ValueError(
            f"y must have shape ({design.n},) or (batch, {design.n}) to match x of shape "
            f"{np.shape(x)}, got {responses.shape}"
        )
    prior = design.check_weights(weights)
    degree = whole_number(degree, "degree", minimum=0, maximum=2)
    iterations = whole_number(iterations, "iterations")
    if one_of(family, "family", ("gaussian", "symmetric")) == "gaussian":
        iterations = 1

    def fit_with(span: float) -> LoessFit:
        return LoessFit(Smoother(design, span, degree), responses, prior, iterations)

    if not isinstance(span, str):
        return fit_with(positive(span, "span"))
    criterion = one_of(span, "span, if not a number,", ("loo", "gcv"))
    spans = _generate_spans(design.n, design.count_terms(degree))
    return _select_fit(fit_with, spans, criterion, exhaustive=design.n <= _MAX_EXHAUSTIVE_SIZE)


def _generate_spans(n: int, terms: int) -> Iterator[float]:
    """Yield rising spans, from twice as many neighbours as terms to a nearly global fit."""
    neighbours = 2 * terms + 1
    while neighbours < n:
        yield neighbours / n
        neighbours = math.ceil(neighbours * _SPAN_RATIO)
    yield from (1.0, 2.0, 8.0) if n > terms else (8.0,)


def _select_fit(
    fit_with: Callable[[float], LoessFit],
    spans: Iterator[float],
    criterion: str,
    *,
    exhaustive: bool,
) -> LoessFit:
    scores: dict[float, float] = {}
    for span in spans:
        fit = fit_with(span)
        scores[span] = fit._compute_score(criterion)
        if scores[span] <= min(scores.values()):
            best = fit
        recent = list(scores.values())[-_MAX_INCREASES - 1 :]
        if not exhaustive and sum(a < b for a, b in pairwise(recent)) == _MAX_INCREASES:
            break
    best.span_scores = scores
    return best
