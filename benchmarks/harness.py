"""Time peakzoom beside its peers, after checking that they compute the same thing.

A file bench_<topic>.py defines `cases()`, which yields `Case`s. See run.py for the command.
"""

import statistics
import subprocess
import time
import tracemalloc
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

MOST_REPEATS = 9
SECONDS_PER_TIMING = 1.5


class SelfTimed(NamedTuple):
    """The result of a peer that times itself, so that starting R is not held against it."""

    value: Any
    seconds: float


@dataclass(frozen=True)
class Case:
    """One piece of work. Each callable returns an array or number to compare with ours.

    Peers agree within `tolerance`, absolute: one number, or one for each peer. None is for a peer
    that estimates the same thing by another method; then say in `note` what was checked instead.
    """

    name: str
    ours: Callable[[], Any]
    peers: Mapping[str, Callable[[], Any]] = field(default_factory=dict)
    tolerance: float | Mapping[str, float | None] | None = 1e-8
    memory: bool = False
    note: str = ""


def timed(work: Callable[[], Any]) -> SelfTimed:
    """The median time of a few calls, leaving out the first, which may compile."""
    seconds: list[float] = []
    deadline = time.perf_counter() + SECONDS_PER_TIMING
    while len(seconds) < 2 or (len(seconds) < MOST_REPEATS and time.perf_counter() < deadline):
        start = time.perf_counter()
        value = work()
        seconds.append(time.perf_counter() - start)
        if isinstance(value, SelfTimed):
            return value
    return SelfTimed(value, statistics.median(seconds[1:]))


def peak_megabytes(work: Callable[[], Any]) -> float:
    """The most memory that Python, NumPy and Numba hold at once during the work."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def rscript(code: str, *arguments: object) -> SelfTimed:
    """Run R code that prints the seconds it took, then the numbers it computed."""
    command = ["Rscript", "-e", code, *map(str, arguments)]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    numbers = np.array(output.split(), dtype=float)
    return SelfTimed(numbers[1:], numbers[0])


def measure(case: Case) -> list[str]:
    """The cells of the case's row: work, our time, the peers' times, our lead and remarks."""
    ours = timed(case.ours)
    peers = {name: timed(work) for name, work in case.peers.items()}
    for name, peer in peers.items():
        limit = case.tolerance[name] if isinstance(case.tolerance, Mapping) else case.tolerance
        if limit is not None:
            np.testing.assert_allclose(
                np.ravel(ours.value),
                np.ravel(peer.value),
                rtol=0,
                atol=limit,
                err_msg=f"{case.name}: {name} computes something else",
            )
    remarks = [f"{peak_megabytes(case.ours):.0f} MB" if case.memory else "", case.note]
    lead = min(peer.seconds for peer in peers.values()) / ours.seconds if peers else None
    return [
        case.name,
        _duration(ours.seconds),
        ", ".join(f"{name} {_duration(peer.seconds)}" for name, peer in peers.items()),
        "" if lead is None else f"{float(f'{lead:.2g}'):g}×",
        "; ".join(filter(None, remarks)),
    ]


def _duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"
