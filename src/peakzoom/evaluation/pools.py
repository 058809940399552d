"""Distributing chunks over workers, and storing each result as soon as it exists."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import ExitStack
from functools import partial
from queue import SimpleQueue
from typing import Any
lazy from multiprocessing.pool import Pool

lazy from joblib.externals.loky import ProcessPoolExecutor, cpu_count

from peakzoom.checks import whole_number
from peakzoom.evaluation.task import Chunk, ChunkResult, Task

Workers = int | Callable[..., Any]
# Yields a ChunkResult or a future for each chunk.
Submit = Callable[[list[Chunk]], Iterable[Any]]

_process_task: Task


def count_processes(workers: int) -> int:
    """The number of processes that `workers` asks for; -1 respects CPU affinity and quotas."""
    return cpu_count() if workers == -1 else whole_number(workers, "workers (or -1 for all cores)")


def start_processes(task: Task, process_count: int, cleanup: ExitStack) -> Submit:
    """Start loky processes, which need no `__main__` guard, and send `task` once to each."""
    executor = ProcessPoolExecutor(process_count, initializer=_set_process_task, initargs=(task,))
    # After an interrupt, do not wait for evaluations in progress.
    cleanup.push(lambda kind, *_: executor.shutdown(kill_workers=kind is not None))

    # Nothing waits in loky's queue: it cannot kill its workers once a future has been cancelled.
    def submit(chunks: list[Chunk]) -> Iterator[ChunkResult]:
        queued = deque(chunks)
        running: set[Future[ChunkResult]] = set()
        while queued or running:
            while queued and len(running) < process_count:
                running.add(executor.submit(_run_process_task, queued.popleft()))
            done, running = wait(running, return_when=FIRST_COMPLETED)
            for future in sorted(done, key=lambda future: future.exception() is not None):
                if future.result().error is not None:
                    queued.clear()
                yield future.result()

    return submit


def wrap_map(task: Task, mapper: Callable[..., Any]) -> Submit:
    """Use the user's map, in a form that holds no result back behind a slower one."""
    owner = getattr(mapper, "__self__", None)
    if getattr(mapper, "__name__", None) in ("map", "imap"):
        if isinstance(owner, Executor):
            return lambda chunks: [owner.submit(task, chunk) for chunk in chunks]
        if isinstance(owner, Pool):
            mapper = owner.imap_unordered
    return partial(mapper, task)


def collect_results(items: Iterable[Any], store: Callable[[ChunkResult], None]) -> None:
    """Store each result on arrival. Raise the first error once the work in progress is stored."""
    futures: list[Any] = []
    errors: list[BaseException] = []
    completed: SimpleQueue[Any] = SimpleQueue()

    def cancel_queued() -> None:
        for future in futures:
            if isinstance(future, Future):  # Dask's cancel would also discard running work
                future.cancel()

    def receive(item: Any) -> None:
        try:
            result = item if isinstance(item, ChunkResult) else item.result()
        except Exception as error:  # cancelled, or the worker died
            errors.append(error)
        else:
            store(result)
            errors.extend([] if result.error is None else [result.error])

    try:
        for item in items:
            if isinstance(item, ChunkResult):
                receive(item)
            else:
                futures.append(item)
                item.add_done_callback(completed.put)
        for _ in futures:
            had_errors = bool(errors)
            receive(completed.get())
            if errors and not had_errors:
                cancel_queued()
    except KeyboardInterrupt:
        while not completed.empty():
            receive(completed.get())
        raise
    finally:
        cancel_queued()
    if errors:
        raise errors[0]


def _set_process_task(task: Task) -> None:
    global _process_task
    _process_task = task


def _run_process_task(chunk: Chunk) -> ChunkResult:
    return _process_task(chunk)
