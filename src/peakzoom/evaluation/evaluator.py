"""Evaluating batches of points, and keeping the values when a run fails."""

import math
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
lazy from tqdm import tqdm

from peakzoom.checks import Array
from peakzoom.evaluation.pools import (
    Submit,
    Workers,
    collect_results,
    count_processes,
    start_processes,
    wrap_map,
)
from peakzoom.evaluation.task import Chunk, ChunkResult, Function, Indices, Points, Task

PROGRESS_DELAY = 2.0  # seconds; shorter runs stay silent
# Enough chunks to balance the load, and few enough that a cheap f is not slowed by messages.
_CHUNK_COUNT = 64
# A discrete response passes the repeated-noise test by chance with a probability near 2**-20.
_MIN_REPLICATE_EVIDENCE = 10
_MAX_CHECKED_CALLS = 1000


class Evaluator:
    """The user's function with its workers, its seeds and its progress bar.

    An exception that leaves the `with` block, KeyboardInterrupt included, carries every value so
    far as `error.measurements = (x, y)`. `total` is the expected number of evaluations. If `f`
    requires a parameter `rng`, it gets a generator derived from `rng` and the evaluation's index.

    `responses` names the values to take from a dict that `f` returns. With several, values have a
    column for each, and the `y` of `error.measurements` is a dict.
    """

    def __init__(
        self,
        f: Function,
        *,
        vectorized: bool = False,
        workers: Workers = 1,
        progress: bool = True,
        total: int | None = None,
        rng: Any = None,
        responses: tuple[str, ...] = (),
    ) -> None:
        if not callable(f):
            raise ValueError(f"f must be a function, got {f!r}")
        self._task, self._total = Task(f, vectorized, rng, responses), total
        # Each batch's points and values, and the mask of the values that this evaluator received.
        self.batches: list[tuple[Points, Array, NDArray[np.bool_]]] = []
        self._next_index, self._value_count = 0, 0
        self._bar: Any = None
        self._bar_deadline = time.monotonic() + PROGRESS_DELAY if progress else math.inf
        self._cleanup = ExitStack()
        self._submit: Submit | None = None
        self._process_count = 0
        if callable(workers):
            self._submit = wrap_map(self._task, workers)
        elif (process_count := count_processes(workers)) > 1:
            self._process_count = process_count
            self._submit = start_processes(self._task, process_count, self._cleanup)

    def evaluate(
        self,
        points: Points,
        *,
        first_index: int | None = None,
        skip: NDArray[np.bool_] | None = None,
        on_values: Callable[[Indices, Array], None] | None = None,
    ) -> Array:
        """Return the values at (n, d) `points`, with NaN in the rows that `skip` marks.

        Evaluations are numbered from `first_index`, by default on from the previous batch.
        `on_values(rows, values)` is called as soon as each call of `f` has returned.
        """
        offset = self._next_index if first_index is None else first_index
        self._next_index = offset + len(points)
        pending = np.ones(len(points), dtype=bool) if skip is None else ~skip
        values = np.full((len(points), *self._task.value_shape), np.nan)
        received = np.zeros(len(points), dtype=bool)
        self.batches.append((points, values, received))
        call_indices = np.full(len(points), _MAX_CHECKED_CALLS)

        def store(result: ChunkResult) -> None:
            rows = result.indices - offset
            values[rows], received[rows] = result.values, True
            if result.call_count is not None:
                call_indices[rows] = result.call_count + np.arange(len(rows))
            if on_values is not None:
                on_values(rows, result.values)
            self._update_progress(len(rows))

        if self._submit is None and not self._task.vectorized:
            for row in np.flatnonzero(pending).tolist():  # no chunks: they would dominate a cheap f
                values[row] = self._task.call(points[row : row + 1], offset + row)[0]
                received[row] = True
                if on_values is not None:
                    on_values(np.array([row]), values[[row]])
                self._update_progress(1)
            return values
        size = self._choose_chunk_size(len(points), immediate=on_values is not None)
        # Split before skipping, so that a resumed run makes the same calls.
        groups = (i + np.flatnonzero(pending[i : i + size]) for i in range(0, len(points), size))
        chunks = [Chunk(offset + rows, points.take(rows, axis=0)) for rows in groups if len(rows)]
        if self._submit is None:
            for chunk in chunks:
                found = self._task.call(chunk.points, int(chunk.indices[0]))
                store(ChunkResult(chunk.indices, found))
            return values
        collect_results(self._submit(chunks), store)
        if received.sum() != pending.sum():
            raise ValueError(f"workers returned {received.sum()} values for {pending.sum()} points")
        checked = call_indices < _MAX_CHECKED_CALLS
        _check_independence(points[checked], values[checked], call_indices[checked])
        return values

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        self._cleanup.__exit__(kind, error, traceback)
        if error is not None and self.batches:
            x, y, received = (np.concatenate(parts) for parts in zip(*self.batches, strict=True))
            if received.any():
                x, y, names = x[received], y[received], self._task.responses
                vars(error)["measurements"] = (
                    x,
                    dict(zip(names, y.T, strict=True)) if y.ndim > 1 else y,
                )
                error.add_note(
                    f"The {received.sum():,} measurements so far are in this exception's "
                    "`measurements`, as (x, y). At a prompt: sys.last_value.measurements"
                )

    def _choose_chunk_size(self, point_count: int, *, immediate: bool) -> int:
        if not self._task.vectorized:
            grouped = self._process_count and not immediate
            chunk_count = self._process_count * _CHUNK_COUNT if grouped else point_count
        elif self._task.seed is not None:  # one generator a call, so independent of `workers`
            chunk_count = _CHUNK_COUNT
        else:
            chunk_count = self._process_count or (_CHUNK_COUNT if self._submit else 1)
        return math.ceil(point_count / chunk_count) if point_count else 1

    def _update_progress(self, count: int) -> None:
        self._value_count += count
        if self._bar is not None:
            self._bar.update(count)
        elif time.monotonic() > self._bar_deadline and self._value_count != self._total:
            self._bar = tqdm(
                total=self._total,
                initial=self._value_count,
                desc="measuring",
                unit="run",
                mininterval=0.2 if sys.stderr.isatty() else 5,  # keep log files short
            )
            self._cleanup.callback(self._bar.close)


def _check_independence(points: Points, values: Array, call_indices: Indices) -> None:
    """Detect a generator that cannot be reseeded, such as one inside a C library.

    Its replicates are equal exactly when they have the same call index in their workers.
    """
    settings = list(map(tuple, points.tolist()))
    calls = list(zip(settings, call_indices.tolist(), strict=True))
    outcomes = list(map(np.ndarray.tobytes, values[:, None]))
    call_count = len(set(calls))
    if (
        min(len(calls) - call_count, call_count - len(set(settings))) >= _MIN_REPLICATE_EVIDENCE
        and len(set(zip(calls, outcomes, strict=True))) == call_count
        and len(set(zip(settings, outcomes, strict=True))) == call_count
    ):
        raise ValueError(
            "the workers returned identical noise, so discard this run's measurements and "
            "checkpoint. Define f(x, rng), and seed the simulator from rng in every call."
        )
