"""The fully sequential baseline: Kiefer-Wolfowitz-Blum, with Mokkadem and Pelletier's height."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from peakzoom.checks import Array, one_of, positive, whole_number
from peakzoom.evaluation import Evaluator, Function
from peakzoom.fixed_designs.domain import Domain, build_domain
from peakzoom.fixed_designs.pilots import validate_location
from peakzoom.peak import Peak, Stage

MAX_BUDGET = 10_000_000


def kiefer_wolfowitz(
    f: Function,
    bounds: ArrayLike,
    *,
    budget: int,
    start: ArrayLike | None = None,
    gain: float | None = None,
    width: float = 0.15,
    companion: bool = True,
    vectorized: bool = False,
    progress: bool = True,
    rng: int | np.random.Generator | None = None,
) -> Peak:
    """Ascend by noisy central differences, choosing each few points from the last.

    Iteration k measures at a distance c_k = `width` k^(-1/6) on both sides along every axis, and
    moves by `gain`/k times the estimated gradient, but by no more than c_k. For a function with
    three derivatives the error in location is of order n^(-1/3). The method is local: it finds
    the maximum of the basin that it starts in. It gives no intervals.

    Parameters
    ----------
    f : callable
        Takes a point of shape (d,) and returns one noisy measurement. It is never called outside
        the bounds. NaN or infinity marks a failed measurement, which is left out and counted.
    bounds : sequence of (low, high)
    budget : int
        The most measurements to take. An iteration takes 2d + 1, or 2d without the companion.
    start : array_like, optional
        By default, the middle of the bounds.
    gain : float, optional
        With every side scaled to length 1. The rate needs more than 1/(3λ), where λ is the weakest
        curvature at the peak. By default it is 1.5 over a running estimate of each axis' curvature.
    width : float
        The first c_k, as a fraction of each side.
    companion : bool
        Whether to measure at each iterate too, which estimates the height at the rate n^(-1/2).
        If not, the height comes from the differences' points, at the rate n^(-1/3), and a `gain`
        is needed.
    vectorized : bool
        Whether `f` takes points (n, d) and returns values (n,).
    progress : bool
        Whether long runs show a progress bar.
    rng : int or numpy.random.Generator, optional
        Fixes the generators that an ``f(x, rng)`` receives.

    Returns
    -------
    Peak
        Its one stage holds all measurements, in order.

    Examples
    --------
    >>> peak = kiefer_wolfowitz(lambda x: -((x[0] - 3) ** 2), [(0, 10)], budget=600)
    >>> peak.location.round(2)
    array([3.])
    """
    domain = build_domain(bounds)
    cost = 2 * domain.dimension + one_of(companion, "companion", (True, False))
    iterations = whole_number(budget, "budget", minimum=cost, maximum=MAX_BUDGET) // cost
    first = (
        domain.bounds.mean(axis=1) if start is None else validate_location(start, domain, "start")
    )
    if gain is not None:
        gain = positive(gain, "gain")
    if positive(width, "width") > 0.5:
        raise ValueError(f"width is a fraction of each side, so at most 0.5, got {width:g}")
    x, y = np.empty((iterations, cost, domain.dimension)), np.empty((iterations, cost))
    rows = iter(range(iterations))

    def measure(points: Array) -> Array:
        row = next(rows)
        x[row], y[row] = points[0], evaluator.evaluate(points[0])
        return y[row, None]

    with Evaluator(f, vectorized=vectorized, progress=progress, total=y.size, rng=rng) as evaluator:
        locations, heights = run_iterations(
            measure, first[None], domain.bounds, iterations, gain, width, companion
        )
        if np.isnan(heights[0]):
            raise ValueError("f gave NaN or infinite values at every point meant for the height")
    stage = Stage(x.reshape(y.size, -1), y.ravel())
    return Peak(locations[0], float(heights[0]), domain.bounds, (stage,))


def run_iterations(
    measure: Callable[[Array], Array],
    starts: Array,
    bounds: Array,
    iterations: int,
    gain: ArrayLike | None = None,
    width: ArrayLike = 0.15,
    companion: bool = True,
) -> tuple[Array, Array]:
    """Locations and heights from starts (batch, d). `measure` maps (batch, m, d) to (batch, m).

    `gain` and `width` are numbers, or one for each run of the batch.
    """
    if gain is None and not companion:
        raise ValueError("without the companion's measurements, the gain must be given")
    domain, (batch, d) = Domain(bounds), starts.shape
    stencil = np.vstack([np.eye(d), -np.eye(d), np.zeros((int(companion), d))])
    widths = np.reshape(width, (-1, 1))
    gains = _CurvatureGain(widths) if gain is None else np.reshape(gain, (-1, 1))
    theta, total, weight = domain.box.transform(starts), np.zeros(batch), np.zeros(batch)
    for k in range(1, iterations + 1):
        c = widths * k ** (-1 / 6)
        y = measure(domain.from_unit(theta[:, None] + c[..., None] * stencil))
        usable = np.isfinite(y)
        y = np.where(usable, y, 0.0)
        paired = usable[:, :d] & usable[:, d : 2 * d]
        difference = (y[:, :d] - y[:, d : 2 * d]) * paired
        # A point that would cross the bounds was measured on them.
        up, down = np.minimum(c, 1 - theta), np.minimum(c, theta)
        if isinstance(gains, _CurvatureGain):
            second_difference = 2 * y[:, -1:] - y[:, :d] - y[:, d : 2 * d]
            a = gains.update(
                difference, second_difference, c, paired & usable[:, -1:] & (up == down)
            )
        else:
            a = gains
        step = a / k * difference / (up + down)
        theta = theta + np.minimum(np.maximum(step, -down), up)
        # The companion recursion with gain 2/(k + 1) is an average with weights k.
        height_columns = slice(-1, None) if companion else slice(None)
        total += k * y[:, height_columns].sum(axis=1)
        weight += k * usable[:, height_columns].sum(axis=1)
    return domain.from_unit(theta), total / np.where(weight > 0, weight, np.nan)


class _CurvatureGain:
    """A gain for each axis that does not depend on the units of the response."""

    def __init__(self, widths: Array) -> None:
        self._widths, self._count = widths, 0
        self._second_difference = self._squares = self._difference = np.zeros(1)

    def update(
        self, difference: Array, second_difference: Array, c: Array, centred: Array
    ) -> Array:
        self._count += 1
        self._second_difference = self._second_difference + second_difference * centred
        self._squares = self._squares + c * c * centred
        self._difference = self._difference + np.abs(difference)
        # The mean slope replaces the curvature where the surface is straight or convex.
        slope = self._difference / (self._widths * (2 * self._count))
        curvature = np.maximum(self._second_difference / (self._squares + 1e-300), slope)
        return 1.5 / (curvature + 1e-280)
