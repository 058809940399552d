"""The two-stage procedure of Belitser, Ghosal and van Zanten (2012), section 3."""

from typing import Any

from numpy.typing import ArrayLike

from peakzoom.checks import Array, positive, whole_number
from peakzoom.designs.grids import count_cube_levels
from peakzoom.evaluation import Function, Workers
from peakzoom.fixed_designs.domain import Domain, build_domain
from peakzoom.fixed_designs.execution import MAX_BUDGET, execute_plan
from peakzoom.fixed_designs.first_stage import (
    FirstStage,
    PilotOptions,
    choose_start,
    compute_default_size,
    is_refined_by_default,
)
from peakzoom.fixed_designs.plan import (
    Plan,
    Step,
    clamp_delta,
    count_cube_points,
    resolve_pilot_rate,
    split_budget,
)
from peakzoom.fixed_designs.schedule import choose_degree, compute_delta, validate_smoothness
from peakzoom.peak import Peak

_PUBLISHED_FIRST, _PUBLISHED_SECOND, _PUBLISHED_DELTA = 25**2, 9 * 70, 0.1


def two_stage(
    f: Function,
    bounds: ArrayLike,
    *,
    budget: int | None = None,
    grid: int | None = None,
    span: float | None = None,
    delta: float | None = None,
    replicates: int | None = None,
    smoothness: float = 3.0,
    pilot: Any = "loess",
    bandwidth: float | None = None,
    refine: bool | None = None,
    pilot_rate: float | None = None,
    first_share: float = 0.5,
    constraints: Any = None,
    level: float = 0.95,
    vectorized: bool = False,
    workers: Workers = 1,
    progress: bool = True,
    rng: Any = None,
) -> Peak:
    """Find a peak roughly on a grid, then zoom in on it with a replicated design.

    In two dimensions the defaults are the published ones: a 25 × 25 grid, a span of 0.085,
    δ = 0.1 and 70 replicates. Given a `budget`, the settings left open follow the theory.
    A zoom cannot leave the basin that the first stage picked; `maximize` can, and tunes itself.

    Parameters
    ----------
    f : callable
        Takes a point of shape (d,) and returns one noisy measurement. It is never called outside
        the domain. NaN or infinity marks a failed measurement, which is left out and counted.
    bounds : sequence of (low, high)
    budget : int, optional
        The most measurements to take, over both stages.
    grid : int, optional
        The number of first-stage points on each side.
    span : float, optional
        LOESS's fraction of the points in each neighbourhood, as in R.
    delta : float, optional
        The spacing of the second-stage design, as a fraction of each side.
    replicates : int, optional
        The number of measurements at each second-stage point.
    smoothness : float
        The Hölder smoothness α > 2. The fitted degree is the largest integer below it.
    pilot : {"loess", "polynomial", "kernel", "diffusion"}, callable or array_like
        The first-stage smoother; or a function from points (n, d) and responses (n,) to a
        location; or a location, which takes the place of the first stage.
    bandwidth : float, optional
        For the other smoothers, as a fraction of each side: the window's half-width, or the
        Gaussian σ of diffusion.
    refine : bool, optional
        Whether the pilot is the smoothed surface's maximum between grid points, and not its best
        grid point. By default it is if no `grid` is given, and there is a budget or d > 2.
    pilot_rate : float, optional
        γ, if the pilot's error is of order budget^(-γ). By default, the smoother's own.
    first_share : float
        The first stage's fraction of the budget.
    constraints : (A, b), scipy.optimize.LinearConstraint or str, optional
        Restricts the domain to ``A @ x <= b``, or by an inequality such as ``"x1 + x2 <= 1"``.
    level : float
        The confidence level of the intervals.
    vectorized : bool
        Whether `f` takes points (n, d) and returns values (n,).
    workers : int or map-like callable
        Evaluates `f` in parallel.
    progress : bool
        Whether long runs show a progress bar.
    rng : int or numpy.random.Generator, optional
        If given, each stage is measured in random order, as a guard against drift. It also
        fixes the generators that an ``f(x, rng)`` receives.

    Returns
    -------
    Peak
        If `f` raises, the exception holds the measurements so far in `measurements`.

    Examples
    --------
    >>> import numpy as np
    >>> def f(x):
    ...     return 2 - np.sum((x - [0.31, 0.64]) ** 2)
    >>> peak = two_stage(f, [(0, 1), (0, 1)])
    >>> peak.location.round(6), round(peak.height, 6), peak.n_evaluations
    (array([0.31, 0.64]), 2.0, 1255)
    """
    domain, smoothness = build_domain(bounds, constraints), validate_smoothness(smoothness)
    if budget is not None:
        budget = whole_number(budget, "budget", maximum=MAX_BUDGET)
    start = choose_start(
        domain,
        pilot,
        smoothness=smoothness,
        refine=is_refined_by_default(domain, grid, budget) if refine is None else refine,
        span=span,
        bandwidth=bandwidth,
        grid=grid,
    )
    plan = plan_two_stage(
        domain, start, smoothness, budget, delta, replicates, pilot_rate, first_share
    )
    return execute_plan(plan, f, level, vectorized, workers, progress, rng)


def plan_two_stage(
    domain: Domain,
    start: PilotOptions | Array,
    smoothness: float,
    budget: int | None = None,
    delta: float | None = None,
    replicates: int | None = None,
    pilot_rate: float | None = None,
    first_share: float = 0.5,
) -> Plan:
    """Settle what the options leave open: by the theory if there is a budget, else as published."""
    degree, rate = (
        choose_degree(smoothness),
        resolve_pilot_rate(domain, start, smoothness, pilot_rate),
    )
    points = count_cube_points(degree, domain.dimension)
    if replicates is not None:
        replicates = whole_number(replicates, "replicates")
    first: FirstStage | Array
    if budget is not None:
        first, (replicates,) = split_budget(start, budget, first_share, 1, points, replicates)
        default = compute_delta(budget, smoothness, rate)
    else:
        if isinstance(start, PilotOptions):
            size = None if start.grid else compute_default_size(_PUBLISHED_FIRST, domain.dimension)
            first = start.build(size)
        else:
            first = start
        replicates = replicates or max(round(_PUBLISHED_SECOND / points), 2)
        default = _PUBLISHED_DELTA / count_cube_levels(degree)
    if delta is None:
        delta = clamp_delta(default, domain, first, degree)
    return Plan(domain, first, (Step(positive(delta, "delta"), replicates),), degree)
