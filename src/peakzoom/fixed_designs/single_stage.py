"""The single-stage estimator: one near-uniform design, and the top of a smoothed surface."""

from typing import Any

from numpy.typing import ArrayLike

from peakzoom.checks import one_of, whole_number
from peakzoom.evaluation import Function, Workers
from peakzoom.fixed_designs.domain import build_domain
from peakzoom.fixed_designs.execution import MAX_BUDGET, execute_plan
from peakzoom.fixed_designs.first_stage import (
    METHODS,
    PilotOptions,
    compute_default_size,
    is_refined_by_default,
)
from peakzoom.fixed_designs.plan import Plan
from peakzoom.fixed_designs.schedule import validate_smoothness
from peakzoom.peak import Peak


def single_stage(
    f: Function,
    bounds: ArrayLike,
    *,
    budget: int | None = None,
    grid: int | None = None,
    span: float | None = None,
    smoothness: float = 3.0,
    pilot: str = "loess",
    bandwidth: float | None = None,
    refine: bool | None = None,
    constraints: Any = None,
    level: float = 0.95,
    vectorized: bool = False,
    workers: Workers = 1,
    progress: bool = True,
    rng: Any = None,
) -> Peak:
    """Estimate a peak from one batch of measurements spread over the whole domain.

    In two dimensions the defaults are those of Belitser, Ghosal and van Zanten (2012): the best
    point of a 36 × 36 grid, after local linear LOESS with a span of 0.085.

    Parameters
    ----------
    f : callable
        Takes a point of shape (d,) and returns one noisy measurement.
    bounds : sequence of (low, high)
    budget : int, optional
        The most measurements to take. Without `grid` they are spread nearly uniformly.
    grid : int, optional
        The number of points on each side. With `budget`, the grid is replicated.
    pilot : {"loess", "polynomial", "kernel", "diffusion"}
        The smoother.
    span, smoothness, bandwidth, refine, constraints, level, vectorized, workers, progress, rng
        As in `two_stage`.

    Returns
    -------
    Peak

    Examples
    --------
    >>> peak = single_stage(lambda x: -((x[0] - 0.3) ** 2), [(0, 1)], grid=51)
    >>> peak.location.round(6), peak.n_evaluations
    (array([0.3]), 51)
    """
    domain = build_domain(bounds, constraints)
    choice = PilotOptions(
        domain,
        one_of(pilot, "pilot", METHODS),
        validate_smoothness(smoothness),
        is_refined_by_default(domain, grid, budget) if refine is None else refine,
        span,
        bandwidth,
        grid,
    )
    if budget is not None:
        budget = whole_number(budget, "budget", minimum=choice.min_size, maximum=MAX_BUDGET)
    elif grid is None:
        budget = compute_default_size(36**2, domain.dimension)
    plan = Plan(domain, choice.build(budget))
    return execute_plan(plan, f, level, vectorized, workers, progress, rng)
