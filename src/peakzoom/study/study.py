"""The search with the caller in charge of measuring."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from peakzoom.checks import Array
from peakzoom.evaluation import Function, Workers
from peakzoom.peak import Peak
from peakzoom.study.columns import convert_responses, convert_settings
from peakzoom.study.directory import load_study, save_study
from peakzoom.study.plan import DEFAULT_RESPONSE, Bounds, Plan, ResponseConstraints, Seed, Steps
from peakzoom.study.repeats import reject_repeats
from peakzoom.study.running import run_study
from peakzoom.study.state import StudyState

DirectoryPath = str | os.PathLike[str]


class Study:
    """A search for a peak in a few batches: `ask` for settings, measure them, `tell` the results.

    Parameters
    ----------
    bounds : list or {name: factor}
        Each factor as (low, high) in its own units, a `Range` or a `Choice`.
    budget : int
        The number of measurements over all batches.
    rng : int or numpy.random.Generator, optional
        Fixes the designs and the order of the runs.
    stages : int
        The largest number of batches.
    focus : {"both", "location", "height"}
        What the budget should pin down.
    level : float
        The confidence level of the intervals and the region.
    steps : sequence of float or {name: float}, optional
        A factor with a step is only set to low, low + step and so on. Zero means any value.
    minimize : bool
        Look for the lowest point.
    names : sequence of str, optional
        The factors' names, if `bounds` does not give them.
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

    Examples
    --------
    >>> import numpy as np
    >>> import peakzoom as pz
    >>> noise = np.random.default_rng(1)
    >>> def measure(x):
    ...     return 80 - (x[:, 0] - 170) ** 2 / 20 + noise.normal(0, 0.5, len(x))
    >>> study = pz.Study({"temp": (150, 200)}, budget=100, steps={"temp": 0.5}, rng=0)
    >>> while not study.done:
    ...     x = study.ask()
    ...     study.tell(x, measure(x))
    >>> study.result().location.round()
    array([170.])
    """

    def __init__(
        self,
        bounds: Bounds,
        *,
        budget: int,
        rng: Seed = None,
        stages: int = 4,
        focus: str = "both",
        level: float = 0.95,
        steps: Steps = None,
        minimize: bool = False,
        names: Sequence[str] | None = None,
        batch_size: int | None = None,
        constraints: Any = None,
        initial_data: Any = None,
        response: str = DEFAULT_RESPONSE,
        response_constraints: ResponseConstraints = None,
    ) -> None:
        plan = Plan.from_arguments(
            bounds,
            budget=budget,
            rng=rng,
            stages=stages,
            focus=focus,
            level=level,
            steps=steps,
            minimize=minimize,
            names=names,
            batch_size=batch_size,
            constraints=constraints,
            initial_data=initial_data,
            response=response,
            response_constraints=response_constraints,
        )
        if plan.initial_data is not None and plan.initial_data.notes:
            warnings.warn(" ".join(plan.initial_data.notes), stacklevel=2)
        self._state = StudyState(plan)

    def __repr__(self) -> str:
        return (
            f"<Study of {', '.join(self.names)}: {len(self.measurements[1]):,} of "
            f"{self.plan.settings.budget:,} measurements>"
        )

    @property
    def plan(self) -> Plan:
        """The validated arguments."""
        return self._state.plan

    @property
    def names(self) -> tuple[str, ...]:
        """The factors, in the order of the columns of `ask`."""
        return self.plan.names

    @property
    def done(self) -> bool:
        """Whether every batch has been measured."""
        return self._state.done

    @property
    def measurements(self) -> tuple[Array, Array]:
        """Everything told so far, as settings (n, d) and the main response (n,)."""
        rows = [np.empty((0, len(self.names))), *(b.x[b.recorded] for b in self._state.batches)]
        return self.plan.space.format_rows(np.vstack(rows)), self.responses[self.plan.response]

    @property
    def responses(self) -> dict[str, Array]:
        """Each response by name, in the row order of `measurements`."""
        names = self.plan.responses
        rows = [np.empty((0, len(names))), *(b.y[b.recorded] for b in self._state.batches)]
        return dict(zip(names, np.vstack(rows).T, strict=True))

    def ask(self) -> Array:
        """The (n, d) settings still to be measured in the current batch, in the order to run them.

        With a Choice, the array holds its levels and has dtype object.
        Asking again gives the same rows, less those told since.
        """
        batch = self._state.get_pending_batch()
        if batch is None:
            raise ValueError("the study is done; call result() or extend_budget()")
        return self.plan.space.format_rows(batch.x[~batch.recorded])

    def tell(self, x: Any, y: Any) -> None:
        """Report measurements: the whole batch or part of it, in any order.

        The batch ends once as many runs have been told as were asked for. Measurements that have
        been told already raise ValueError, and nothing is recorded.

        Parameters
        ----------
        x : array (n, d) or data frame
            The settings actually used, which may differ from those asked for. A data frame's
            columns are read by name.
        y : array (n,), dict or data frame
            The responses, NaN where a run failed. An infinite one also counts as failed.
            With `response_constraints`, give every response by name.
        """
        points, values = self._validate_measurements(x, y)
        batch = self._state.get_pending_batch()
        if batch is None:
            raise ValueError("the study is done and takes no more measurements; call result()")
        space = self.plan.space
        indices = batch.match_runs(points, space)
        offsets = np.abs(space.transform(batch.x[indices]) - space.transform(points)).max(axis=1)
        reject_repeats(self._state.batches, points, values, np.where(indices < 0, np.inf, offsets))
        batch.record(indices, points, values)

    def extend_budget(self, extra: int) -> None:
        """Allow `extra` more runs, in batches of about the present size, also once `done`."""
        self._state.extend_budget(extra)

    def result(self) -> Peak:
        """The peak as estimated from the complete batches; final once the study is `done`."""
        return self._state.build_peak()

    def run(
        self,
        f: Function,
        *,
        vectorized: bool = False,
        workers: Workers = 1,
        progress: bool = True,
        checkpoint: DirectoryPath | None = None,
    ) -> Peak:
        """Measure all that is left with `f`, and return the result. The options are `maximize`'s.

        If `f` raises or the run is interrupted, the study keeps every value so far. Call `run`
        again to go on from there.
        """
        directory = None if checkpoint is None else Path(checkpoint)
        options = {"vectorized": vectorized, "workers": workers, "progress": progress}
        try:
            run_study(self._state, f, directory, **options)
            return self.result()
        except BaseException as error:
            vars(error)["study"] = self
            if len(self.measurements[1]):
                error.add_note("To go on from here, call this exception's `study.run(f)`.")
            raise

    def save(self, folder: DirectoryPath) -> None:
        """Store the study as plain files, with a run sheet for the batch to be measured.

        Raises FileExistsError rather than overwrite another study, or measurements that this
        one lacks.
        """
        save_study(Path(folder), self._state)

    @classmethod
    def open(cls, folder: DirectoryPath, *, decimal: str | None = None) -> Self:
        """Load a study made by `save` or `peakzoom plan`, with all that its sheets now hold.

        Rows and columns of a sheet that are left out are named in a warning. `decimal` is as for
        `read_table`.
        """
        study = cls.__new__(cls)
        study._state, updates = load_study(Path(folder), decimal=decimal)
        for update in updates:
            if update.sheet.notes:
                warnings.warn(" ".join(update.sheet.notes), stacklevel=2)
        return study

    def _validate_measurements(self, x: Any, y: Any) -> tuple[Array, Array]:
        is_labelled = hasattr(x, "columns") and hasattr(x, "reindex") and hasattr(y, "reindex")
        if is_labelled and not x.index.equals(y.index) and set(x.index) == set(y.index):
            raise ValueError(
                "x and y have the same index labels in different orders; pass y.loc[x.index] to "
                "pair the rows by label, or y.to_numpy() to pair them by position"
            )
        points, values = (
            convert_settings(self.plan.space, x),
            convert_responses(self.plan.responses, y),
        )
        if len(points) != len(values):
            raise ValueError(
                f"x must have shape (n, {len(self.names)}) and each response shape (n,), "
                f"got {points.shape} and {values[:, 0].shape}"
            )
        if (fault := self.plan.find_out_of_range(points)) is not None:
            row, axis, problem = fault
            raise ValueError(f"x[{row}, {axis}], the setting of {self.names[axis]}: {problem}")
        return points, values
