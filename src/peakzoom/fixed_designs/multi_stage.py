"""The multi-stage procedure of Belitser, Ghosal and van Zanten (2012), section 4."""

from typing import Any

from numpy.typing import ArrayLike

from peakzoom.checks import Array, whole_number
from peakzoom.evaluation import Function, Workers
from peakzoom.fixed_designs import schedule
from peakzoom.fixed_designs.domain import Domain, build_domain
from peakzoom.fixed_designs.execution import MAX_BUDGET, execute_plan
from peakzoom.fixed_designs.first_stage import PilotOptions, choose_start
from peakzoom.fixed_designs.plan import (
    Plan,
    Step,
    clamp_delta,
    count_cube_points,
    resolve_pilot_rate,
    split_budget,
)
from peakzoom.peak import Peak


def multi_stage(
    f: Function,
    bounds: ArrayLike,
    *,
    budget: int,
    smoothness: float | None = 3.0,
    pilot: Any = "polynomial",
    pilot_rate: float | None = None,
    grid: int | None = None,
    span: float | None = None,
    bandwidth: float | None = None,
    refine: bool = True,
    first_share: float = 0.5,
    constraints: Any = None,
    level: float = 0.95,
    vectorized: bool = False,
    workers: Workers = 1,
    progress: bool = True,
    rng: Any = None,
) -> Peak:
    """Zoom in as often as it takes to match the rates of fully sequential sampling.

    Each zoom turns an error of order n^(-γ) into one of order n^(-γ(α-1)). The number of zooms and
    their widths follow from α, the dimension and the pilot's rate. They share equally the budget
    that the first stage leaves.

    Parameters
    ----------
    f : callable
        Takes a point of shape (d,) and returns one noisy measurement.
    bounds : sequence of (low, high)
    budget : int
        The most measurements to take, over all stages.
    smoothness : float or None
        The Hölder smoothness α > 2. None selects the variant for the height alone, which does not
        know α: it fits quadratics on cubes that shrink to order n^(-1/4).
    pilot, pilot_rate, grid, span, bandwidth, refine, first_share
        The first stage, as in `two_stage`. The default pilot has the best rate for the smoothness.
    constraints, level, vectorized, workers, progress, rng
        As in `two_stage`.

    Returns
    -------
    Peak

    Examples
    --------
    A smoothness of 2.5 is too little for two stages in three dimensions.

    >>> import numpy as np
    >>> def f(x):
    ...     return -np.sum((x - 0.4) ** 2)
    >>> peak = multi_stage(f, [(0, 1)] * 3, budget=2000, smoothness=2.5)
    >>> peak.location.round(6), [len(stage.y) for stage in peak.stages]
    (array([0.4, 0.4, 0.4]), [1001, 486, 513])
    """
    domain = build_domain(bounds, constraints)
    budget = whole_number(budget, "budget", maximum=MAX_BUDGET)
    if smoothness is not None:
        smoothness = schedule.validate_smoothness(smoothness)
    start = choose_start(
        domain,
        pilot,
        smoothness=smoothness or 2.0,
        refine=refine,
        span=span,
        bandwidth=bandwidth,
        grid=grid,
    )
    plan = plan_multi_stage(domain, start, smoothness, budget, pilot_rate, first_share)
    return execute_plan(plan, f, level, vectorized, workers, progress, rng)


def plan_multi_stage(
    domain: Domain,
    start: PilotOptions | Array,
    smoothness: float | None,
    budget: int,
    pilot_rate: float | None = None,
    first_share: float = 0.5,
) -> Plan:
    """The stages, with each zoom's δ set by the rate of the estimate before it."""
    rate = resolve_pilot_rate(domain, start, smoothness or 2.0, pilot_rate)
    if smoothness is None:
        degree, rates = 2, schedule.compute_doubling_rates(rate)
    else:
        degree, rates = (
            schedule.choose_degree(smoothness),
            schedule.compute_zoom_rates(smoothness, rate),
        )
    points = count_cube_points(degree, domain.dimension)
    first, replicates = split_budget(start, budget, first_share, len(rates), points)
    deltas = [
        clamp_delta(
            schedule.compute_delta(budget, smoothness, rate), domain, None if k else first, degree
        )
        for k, rate in enumerate(rates)
    ]
    return Plan(domain, first, tuple(map(Step, deltas, replicates, strict=True)), degree)
