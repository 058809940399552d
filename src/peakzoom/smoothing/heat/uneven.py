"""Diffusion along an unevenly spaced axis: finite volumes in space, exact in time.

Each pole needs the solution of (pole · masses + stiffness) u = masses · signal, which describes an
electric network. Its nodes are removed one by one, each linked to the next, to the last (the hub)
and to the ground. A general tridiagonal solver finds the link to the ground by subtraction, and
loses every digit where two samples nearly coincide. Here that link is carried along.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from peakzoom.checks import Array
from peakzoom.smoothing.compilation import compile_cached
from peakzoom.smoothing.heat.rational import POLES, RESIDUES

Complex = NDArray[np.complex128]
# Factors take 224 bytes a sample. Above this size they are made for a few poles at a time.
MAX_CACHED_SIZE = 250_000
MIN_LINK = 1e-150  # Smaller links are flushed to zero, because subnormal numbers are slow.


class CellDiffusion:
    """Diffusion by one bandwidth on one mesh, for any number of signals.

    Sample i fills a cell of width `widths[i]`, and lies `intervals[i]` before the next. The last
    interval closes the ring, and may be infinite. If `grounded`, there is one interval more, and
    the first and last lead to ends that are held at zero.
    """

    def __init__(self, widths: Array, intervals: Array, bandwidth: float, grounded: bool = False):
        self._masses = widths / bandwidth
        self._links = bandwidth / 2 / np.maximum(intervals, 1e-100 * bandwidth)
        self._leaks = np.zeros(len(widths))
        if grounded:
            np.add.at(self._leaks, [0, -1], self._links[[0, -1]])
            self._links = np.append(self._links[1:-1], 0.0)
        self._cached_factors = self._factor(slice(None)) if len(widths) <= MAX_CACHED_SIZE else None

    def __call__(self, signals: Array) -> Array:
        """Return the signals, diffused along their last axis."""
        rows = np.array(signals, order="C", ndmin=2)
        result = np.zeros(rows.shape)
        for residues, pivots, to_hub in self._iterate_factors():
            work = np.empty((len(pivots) + 1, len(residues)), dtype=complex)
            _add_solutions(rows, self._masses, self._links, residues, pivots, to_hub, work, result)
        return result.reshape(signals.shape)

    def compute_leverage(self) -> Array:
        """Return each sample's weight on itself."""
        diagonal = np.zeros_like(self._masses)
        for factors in self._iterate_factors():
            _add_diagonal(self._links, *factors, diagonal)
        return self._masses * diagonal

    def _iterate_factors(self) -> Iterator[tuple[Complex, Complex, Complex]]:
        if self._cached_factors:
            return iter([self._cached_factors])
        return (self._factor(slice(first, first + 2)) for first in range(0, len(POLES), 2))

    def _factor(self, pole_slice: slice) -> tuple[Complex, Complex, Complex]:
        poles = POLES[pole_slice]
        pivots, to_hub = np.empty((2, len(self._masses), len(poles)), dtype=complex)
        grounds = np.zeros(len(poles), dtype=complex)
        _eliminate(self._masses, self._links, self._leaks, poles, grounds, pivots, to_hub)
        return RESIDUES[pole_slice], pivots, to_hub


# The loops over poles are innermost so that the processor can overlap their recurrences.
# The callers allocate, because allocation is slow to compile.


@compile_cached(error_model="numpy", fastmath={"contract"})
def _eliminate(
    masses: Array,
    links: Array,
    leaks: Array,
    poles: Complex,
    grounds: Complex,
    pivots: Complex,
    to_hub: Complex,
) -> None:
    """Find the reciprocal of each node's total link, and its fraction that goes to the hub."""
    hub = len(masses) - 1
    # The hub's row is not yet needed, and holds what is carried from node to node.
    hub_ground, hub_link = pivots[hub], to_hub[hub]
    for k in range(len(poles)):
        hub_ground[k], hub_link[k] = poles[k] * masses[hub] + leaks[hub], links[hub]
    for i in range(hub):
        for k in range(len(poles)):
            ground = grounds[k] + poles[k] * masses[i] + leaks[i]
            total = ground + hub_link[k] + links[i]
            pivot = total.conjugate() * (1 / (total.real**2 + total.imag**2))
            fraction = hub_link[k] * pivot
            pivots[i, k], to_hub[i, k] = pivot, fraction
            hub_ground[k] += ground * fraction
            grounds[k] = ground * pivot * links[i]
            hub_link[k] = fraction * links[i] if abs(fraction.real) > MIN_LINK else 0j
    for k in range(len(poles)):
        pivots[hub, k], to_hub[hub, k] = 1 / (hub_ground[k] + grounds[k]), 0j


@compile_cached(error_model="numpy", fastmath={"contract"})
def _add_solutions(
    rows: Array,
    masses: Array,
    links: Array,
    residues: Complex,
    pivots: Complex,
    to_hub: Complex,
    work: Complex,
    result: Array,
) -> None:
    hub, poles = len(masses) - 1, len(residues)
    loads, at_hub, carried = work, work[hub], work[hub + 1]
    for row in range(len(rows)):
        for k in range(poles):
            carried[k] = at_hub[k] = 0j
        for i in range(hub):
            source = masses[i] * rows[row, i]
            for k in range(poles):
                load = carried[k] + source
                loads[i, k] = load * pivots[i, k]
                at_hub[k] += load * to_hub[i, k]
                carried[k] = loads[i, k] * links[i]
        for k in range(poles):
            at_hub[k] = (at_hub[k] + carried[k] + masses[hub] * rows[row, hub]) * pivots[hub, k]
            carried[k] = 0j
        for i in range(hub, -1, -1):
            total = 0.0
            for k in range(poles):
                from_next = links[i] * pivots[i, k] * carried[k]
                carried[k] = loads[i, k] + to_hub[i, k] * at_hub[k] + from_next
                total += (residues[k] * carried[k]).real
            result[row, i] += total


@compile_cached(error_model="numpy")
def _add_diagonal(
    links: Array, residues: Complex, pivots: Complex, to_hub: Complex, diagonal: Array
) -> None:
    """Add the diagonals of the inverses, by Takahashi's recurrence."""
    hub = len(links) - 1
    for k in range(len(residues)):
        own = with_hub = pivots[hub, k]
        diagonal[hub] += (residues[k] * own).real
        for i in range(hub - 1, -1, -1):
            to_next = links[i] * pivots[i, k]
            with_next = to_next * own + to_hub[i, k] * with_hub
            with_hub = to_next * with_hub + to_hub[i, k] * pivots[hub, k]
            own = pivots[i, k] + to_next * with_next + to_hub[i, k] * with_hub
            diagonal[i] += (residues[k] * own).real
            if abs(with_hub.real) < MIN_LINK:
                with_hub = 0j
