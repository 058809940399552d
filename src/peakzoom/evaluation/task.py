"""Calling `f` on a chunk of points, in this process or in a worker."""

import inspect
import os
import pickle
import threading
import traceback
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray
lazy import cloudpickle

from peakzoom.checks import Array, real_array
lazy from peakzoom.evaluation.reseeding import (
    reseed_new_generators,
    reseed_on_import,
    reseed_process,
)

Function = Callable[..., Any]
Points = NDArray[Any]
Indices = NDArray[np.intp]

# A task that is unpickled in its own process calls the original f, not a copy.
_original_tasks: WeakValueDictionary[tuple[str, int], Task] = WeakValueDictionary()
# One copy of f for each worker thread, so that its state advances from chunk to chunk.
_worker = threading.local()


@dataclass(eq=False)
class Chunk:
    """Points, and their indices among all the evaluations of a run."""

    indices: Indices
    points: Points


@dataclass(eq=False)
class ChunkResult:
    """The values of a chunk up to any `error`.

    From another process, `call_count` is the number of earlier evaluations by that copy of `f`.
    """

    indices: Indices
    values: Array
    error: BaseException | None = None
    call_count: int | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        if self.error is None:
            return ChunkResult, (self.indices, self.values, None, self.call_count)
        # cloudpickle maps a class defined in the user's script back to the original.
        try:
            error = pickle.loads(cloudpickle.dumps(self.error))
        except Exception:
            error = RuntimeError(f"f raised {self.error!r}, which cannot be pickled")
        error.add_note("In a worker:\n" + "".join(traceback.format_exception(self.error)))
        return _load_failed_result, (self.indices, self.values, cloudpickle.dumps(error))


def _load_failed_result(indices: Indices, values: Array, error: bytes) -> ChunkResult:
    return ChunkResult(indices, values, pickle.loads(error))


class Task:
    """`f` as a function of a chunk, which any pool can pickle even if `f` is a lambda."""

    def __init__(
        self, f: Function, vectorized: bool, rng: Any, responses: tuple[str, ...] = ()
    ) -> None:
        self._f, self.vectorized, self.responses = f, vectorized, responses
        self.value_shape = (len(responses),) if len(responses) > 1 else ()
        self.seed = int(np.random.default_rng(rng).integers(2**63)) if _takes_rng(f) else None
        # Also keeps Dask, which caches by the hash of a task, from reusing another run's results.
        self._token = uuid.uuid4().hex
        _original_tasks[self._token, os.getpid()] = self

    @cached_property
    def _pickled_f(self) -> bytes:
        try:
            return cloudpickle.dumps(self._f)
        except Exception as error:
            raise ValueError(
                f"f cannot be pickled for a worker process: {error}. Create that object inside f, "
                "or use threads: workers=ThreadPoolExecutor(n).map"
            ) from error

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_f": None, "_pickled_f": self._pickled_f}

    def __call__(self, chunk: Chunk) -> ChunkResult:
        key = self._token, os.getpid()
        values: list[Array] = []
        error, call_count = None, None
        try:
            if (original := _original_tasks.get(key)) is None:
                if getattr(_worker, "key", None) != key:
                    self._start_worker(key)
                call_count = _worker.call_count
            step = len(chunk.points) if self.vectorized else 1
            for start in range(0, len(chunk.points), step):
                arguments = chunk.points[start : start + step], int(chunk.indices[start])
                call = self._call_in_worker if original is None else original.call
                values.append(call(*arguments))
        except Exception as caught:
            error = caught
        found = np.concatenate(values) if values else np.empty((0, *self.value_shape))
        return ChunkResult(chunk.indices[: len(found)], found, error, call_count)

    def call(self, points: Points, index: int, f: Function | None = None) -> Array:
        """Call `f` once, with the generator of evaluation `index` if it takes one."""
        f, options = self._f if f is None else f, {}
        if self.seed is not None:
            seed = np.random.SeedSequence(self.seed, spawn_key=[index])
            options["rng"] = np.random.default_rng(seed)
        argument = (points if self.vectorized else points[0]).copy()  # f may modify it
        returned = f(argument, **options)
        if self.value_shape or (self.responses and _is_named(returned)):
            values = _select_responses(returned, points, self.responses)
            return values.reshape(len(points), *self.value_shape)
        return convert_values(returned, points)

    def _start_worker(self, key: tuple[str, int]) -> None:
        f = pickle.loads(self._pickled_f) if self._f is None else self._f
        reseed_process(f)
        _worker.f, _worker.key, _worker.call_count = f, key, 0

    def _call_in_worker(self, points: Points, index: int) -> Array:
        with reseed_on_import():
            values = self.call(points, index, _worker.f)
            # A generator that f creates and keeps on its first call starts alike in all workers.
            if not _worker.call_count and self.seed is None and reseed_new_generators(_worker.f):
                values = self.call(points, index, _worker.f)
        _worker.call_count += len(points)
        return values


def convert_values(returned: Any, points: Points) -> Array:
    """Convert what one call of `f` returned into one value for each of `points`."""
    if returned is None:
        raise ValueError(
            f"f returned None at {points[0]}; return a number, or NaN for a failed run"
        )
    values = real_array(returned, "the return value of f")
    if values.size != len(points):
        raise ValueError(
            f"f must return one number for each point, but returned shape {values.shape} "
            f"for {len(points)} point(s)"
        )
    return values.flatten()


def _is_named(returned: Any) -> bool:
    return isinstance(returned, Mapping) or len(getattr(returned, "columns", ())) > 1


def _select_responses(returned: Any, points: Points, names: tuple[str, ...]) -> Array:
    """Return (n, len(names)) values from a dict or data frame. A lone NaN is a failed call."""
    if isinstance(returned, float | np.floating) and not np.isfinite(returned):
        return np.full((len(points), len(names)), np.nan)
    keys = list(returned.keys()) if hasattr(returned, "keys") else None
    if keys is None or not set(names) <= set(keys):
        found = type(returned).__name__ if keys is None else f"the keys {keys}"
        raise ValueError(
            f"f must return a dict with the keys {list(names)}, as named by response and "
            f"response_constraints, got {found}"
        )
    return np.column_stack([convert_values(returned[name], points) for name in names])


def _takes_rng(f: Function) -> bool:
    """Whether `f` requires `rng`. A default may be the user's own generator, so it is left."""
    try:
        parameter = inspect.signature(f).parameters.get("rng")
    except TypeError, ValueError:  # some extension functions have no signature
        return False
    return parameter is not None and parameter.default is parameter.empty
