"""The search on a Python function."""

from pathlib import Path
from typing import Any

from peakzoom.evaluation import Function, Workers
from peakzoom.peak import Peak
from peakzoom.study.plan import DEFAULT_RESPONSE, Bounds, ResponseConstraints, Seed, Steps
from peakzoom.study.record import PLAN_FILE, require_same_plan
from peakzoom.study.study import DirectoryPath, Study


def maximize(
    f: Function,
    bounds: Bounds,
    *,
    budget: int,
    rng: Seed = None,
    vectorized: bool = False,
    stages: int = 4,
    focus: str = "both",
    level: float = 0.95,
    steps: Steps = None,
    batch_size: int | None = None,
    constraints: Any = None,
    initial_data: Any = None,
    response: str = DEFAULT_RESPONSE,
    response_constraints: ResponseConstraints = None,
    workers: Workers = 1,
    progress: bool = True,
    checkpoint: DirectoryPath | None = None,
) -> Peak:
    """Find where a noisy function is highest, and how high, in a few batches of evaluations.

    Nothing about the noise, the smoothness or the width of the peak has to be known.

    Parameters
    ----------
    f : callable
        Takes a point of shape (d,) and returns a number. NaN or infinity marks a failed
        measurement, which is left out and counted. If it requires a second parameter named
        `rng`, each call gets its own numpy.random.Generator, whichever worker makes the call.
        With a Choice, the point holds its level and has dtype object. With
        `response_constraints`, `f` returns a dict of those responses and `response`.
    bounds : list or {name: factor}
        Each factor as (low, high) in its own units, a `Range` or a `Choice`.
    budget : int
        The number of evaluations of `f`.
    rng : int or numpy.random.Generator, optional
        Fixes the designs, the order of the evaluations and the generators that `f` receives.
    vectorized : bool
        `f` takes points of shape (n, d) and returns n numbers.
    stages : int
        The largest number of batches.
    focus : {"both", "location", "height"}
        What the budget should pin down.
    level : float
        The confidence level of the intervals and the region.
    steps : sequence of float or {name: float}, optional
        A factor with a step is only set to low, low + step and so on. Zero means any value.
    batch_size : int, optional
        The number of runs in each batch, down to 1. It overrides `stages`.
    constraints : str, (A, b), scipy.optimize.LinearConstraint or a list of them, optional
        Linear constraints on the settings, such as "a + b <= 1". (A, b) means A @ x <= b.
    initial_data : data frame, dict or path-like, optional
        Earlier runs, with a column for each factor and for `response`. They cost no budget, may
        lie outside the ranges, and may differ from the new runs by a constant.
    response : str
        The name of the response to optimize.
    response_constraints : {name: (low, high)}, optional
        Limits on other responses, with None for no limit.
    workers : int or callable
        A number of processes (-1 for one per core), or a function like `map`, such as
        the `map` of a pool, an executor or a Dask client. Other random generators than `rng`
        get fresh seeds in worker processes, so that the copies of `f` do not repeat their noise.
    progress : bool
        Show a progress bar once the run has lasted two seconds.
    checkpoint : path-like, optional
        A directory in which values are stored as they arrive. The same call made again, even
        after the process was killed, goes on from there. So does the call with a larger `budget`.

    Returns
    -------
    Peak
        The location and height with their intervals, and a `status` that says what was found.

    Notes
    -----
    An exception from `f`, or an interrupt, is passed on with two attributes added:
    `measurements`, the (x, y) of this call, and `study`, whose `run(f)` goes on from there.

    Examples
    --------
    >>> import numpy as np
    >>> import peakzoom as pz
    >>> noise = np.random.default_rng(1)
    >>> def f(x):
    ...     return 5 - (x[0] - 1) ** 2 - (x[1] + 2) ** 2 + noise.normal(0, 0.1)
    >>> peak = pz.maximize(f, [(-4, 4), (-4, 4)], budget=400, rng=0)
    >>> peak.location.round(1), peak.status
    (array([ 1., -2.]), 'interior')
    """
    study = Study(
        bounds,
        budget=budget,
        rng=rng,
        stages=stages,
        focus=focus,
        level=level,
        steps=steps,
        batch_size=batch_size,
        constraints=constraints,
        initial_data=initial_data,
        response=response,
        response_constraints=response_constraints,
    )
    return _run(
        study, f, rng, checkpoint, vectorized=vectorized, workers=workers, progress=progress
    )


def minimize(
    f: Function,
    bounds: Bounds,
    *,
    budget: int,
    rng: Seed = None,
    vectorized: bool = False,
    stages: int = 4,
    focus: str = "both",
    level: float = 0.95,
    steps: Steps = None,
    batch_size: int | None = None,
    constraints: Any = None,
    initial_data: Any = None,
    response: str = DEFAULT_RESPONSE,
    response_constraints: ResponseConstraints = None,
    workers: Workers = 1,
    progress: bool = True,
    checkpoint: DirectoryPath | None = None,
) -> Peak:
    """Find where a noisy function is lowest. The arguments are those of `maximize`.

    The result's `height` and measurements are in the function's own sign, and so are the
    limits in `response_constraints`.

    Examples
    --------
    >>> import peakzoom as pz
    >>> valley = pz.minimize(lambda x: 3 + (x[0] - 2) ** 2, [(0, 5)], budget=60, rng=0)
    >>> valley.location.round(2), round(valley.height, 2)
    (array([2.]), 3.0)
    """
    study = Study(
        bounds,
        budget=budget,
        rng=rng,
        stages=stages,
        focus=focus,
        level=level,
        steps=steps,
        batch_size=batch_size,
        constraints=constraints,
        initial_data=initial_data,
        response=response,
        response_constraints=response_constraints,
        minimize=True,
    )
    return _run(
        study, f, rng, checkpoint, vectorized=vectorized, workers=workers, progress=progress
    )


def _run(
    study: Study, f: Function, rng: Seed, checkpoint: DirectoryPath | None, **options: Any
) -> Peak:
    if checkpoint is not None and Path(checkpoint, PLAN_FILE).exists():
        ignore: tuple[str, ...] = ("budget", "sheet_format", "default_scale")
        ignore += ("response",) * (study.plan.response == DEFAULT_RESPONSE)
        ignore += ("seed",) * (not isinstance(rng, int))
        budget = study.plan.settings.budget
        stored = require_same_plan(Path(checkpoint), study.plan, ignore=ignore).settings.budget
        if budget < stored:
            raise FileExistsError(
                f"{checkpoint} holds a study with budget={stored}, got budget={budget}. "
                "Pass at least the stored budget, or use another directory."
            )
        study = Study.open(checkpoint)
        if budget > stored:
            study.extend_budget(budget - stored)
    return study.run(f, checkpoint=checkpoint, **options)
