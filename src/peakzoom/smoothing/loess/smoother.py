"""LOESS as a linear operator on a fixed design."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import combinations_with_replacement
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy.sparse import csr_array

from peakzoom.checks import Array, one_of, positive, whole_number
from peakzoom.smoothing.loess.design import Design
from peakzoom.smoothing.loess.kernel import fit_locally
from peakzoom.smoothing.loess.tree import LEAF_SIZE

# Below this many (point, neighbour) pairs, starting a thread costs more than it saves.
_PAIRS_PER_THREAD = 50_000
# The compiled loop cannot be interrupted, so it returns to Python after about this many pairs.
_PAIRS_PER_CALL = 20_000_000


class Rows(NamedTuple):
    """What is kept of the smoother matrix L at each point."""

    fitted: Array  # L y, shape (batch, points)
    leverage: Array  # the entry of an observation of weight 1 that lies at the point
    squares: Array  # the sum of the squared entries
    variance: Array  # the variance of the fit when an observation of weight 1 has variance 1


@dataclass(frozen=True)
class Smoother:
    """A design with a span and a degree."""

    design: Design
    span: float
    degree: int

    def __post_init__(self) -> None:
        n, terms = self.design.n, self.design.count_terms(self.degree)
        # The farthest neighbour gets no weight, unless the span stretches the radius past it.
        if self.neighbours <= terms and self.span <= 1:
            raise ValueError(
                f"span {self.span:g} is too small for degree {self.degree}: it takes "
                f"{self.neighbours} of the {n} observations and a local fit needs {terms + 1}; "
                f"use a span of at least {format_span(terms + 1, n)}"
            )

    @property
    def neighbours(self) -> int:
        """The size of a neighbourhood, rounded as in R."""
        return min(self.design.n, math.floor(self.design.n * min(self.span, 1) + 1e-5))

    def apply(
        self, y: Array, weights: Array, points: Array | None = None, prior: Array | None = None
    ) -> Rows:
        """Smooth y of shape (batch, n), whose variances are proportional to 1 / `prior`."""
        sorted_points, order = self.design.sort_points(points)
        variances = np.empty(0)
        if prior is not None:
            variances = np.divide(1, prior, out=np.zeros_like(prior), where=prior > 0)
            variances = variances[self.design.order]
        fitted, summary = self._run_kernel(sorted_points, weights, y, variances)
        inverse = _invert_permutation(order)
        _, leverage, squares, variance = summary[inverse].T
        return Rows(np.ascontiguousarray(fitted[inverse].T), leverage, squares, variance)

    def build_matrix(self, weights: Array, points: Array | None = None) -> csr_array:
        """Return the smoother matrix, with one row for each point."""
        sorted_points, order = self.design.sort_points(points)
        no_response = np.empty((0, self.design.n)), np.empty(0)
        lengths = self._run_kernel(sorted_points, weights, *no_response)[1][:, 0].astype(np.intp)
        starts = np.concatenate([[0], np.cumsum(lengths[_invert_permutation(order)])])
        columns, entries = np.empty(starts[-1], np.uint32), np.empty(starts[-1])
        self._run_kernel(
            sorted_points, weights, *no_response, storage=(starts[order], columns, entries)
        )
        index_type = np.int32 if starts[-1] < 2**31 else np.int64
        matrix = csr_array(
            (entries, self.design.order.astype(index_type)[columns], starts.astype(index_type)),
            shape=(len(sorted_points), self.design.n),
        )
        matrix.sort_indices()
        return matrix

    def _run_kernel(
        self,
        points: Array,
        weights: Array,
        y: Array,
        variances: Array,
        storage: tuple[NDArray[np.intp], NDArray[np.uint32], Array] | None = None,
    ) -> tuple[Array, Array]:
        design, m = self.design, len(points)
        equal_products = _find_equal_products(design.d, self.degree)
        settings = design.columns, design.boxes, LEAF_SIZE, equal_products, self.neighbours
        data = weights[design.order], variances, np.ascontiguousarray(y.T[design.order])
        fitted, summary = np.zeros((m, len(y))), np.empty((m, 4))
        starts, *stored = storage or (np.empty(0, np.intp), np.empty(0, np.uint32), np.empty(0))
        pairs = m * (self.neighbours + 50)
        threads = max(1, min(numba.config.NUMBA_NUM_THREADS, pairs // _PAIRS_PER_THREAD))  # type: ignore[attr-defined]
        size = math.ceil(m / (threads * math.ceil(pairs / threads / _PAIRS_PER_CALL)))
        parts = [slice(first, first + size) for first in range(0, m, size)]

        def run_worker() -> None:
            # The odd number of cache lines keeps the rows from competing for the same cache sets.
            length = (design.n // 8 + 1 | 1) * 8
            scratch = (
                np.empty(length, np.uint32),
                np.empty((3, length)),
                np.empty((len(equal_products), length)),
                np.empty((len(equal_products) + 1, len(equal_products))),
                np.empty(design.d),
            )
            while True:
                try:
                    part = parts.pop()
                except IndexError:
                    return
                outputs = fitted[part], summary[part], starts[part], *stored
                fit_locally(*settings, max(self.span, 1.0), *data, points[part], *outputs, *scratch)

        # Threads that end with the call leave nothing behind to break a later fork, as the pool
        # behind Numba's parallel=True would.
        with ThreadPoolExecutor(threads) as pool:
            others = [pool.submit(run_worker) for _ in range(threads - 1)]
            try:
                run_worker()
            finally:
                parts.clear()
            for other in others:
                other.result()
        return fitted, summary


def format_span(neighbour_count: int, n: int) -> str:
    """Return a span of three significant digits that takes `neighbour_count` of `n` points."""
    decimals = 2 - math.floor(math.log10(neighbour_count / n))
    return f"{math.ceil(round(neighbour_count / n * 10**decimals, 6)) / 10**decimals:g}"


def loess_matrix(
    x: ArrayLike,
    points: ArrayLike | None = None,
    *,
    span: float = 0.75,
    degree: int = 2,
    weights: ArrayLike | None = None,
    normalize: bool = True,
) -> csr_array:
    """Return the sparse matrix that maps responses at `x` to their LOESS fit at `points`.

    Parameters
    ----------
    x : array_like, shape (n,) or (n, d)
        The design.
    points : array_like, shape (m,) or (m, d), optional
        Where to evaluate the fit; by default at `x`.
    span, degree, weights, normalize
        As in `peakzoom.loess`, except that `span` must be a number.

    Returns
    -------
    scipy.sparse.csr_array, shape (m, n)

    Examples
    --------
    >>> loess_matrix([0, 1, 2, 3, 4], [2], span=1, degree=0).toarray().round(3)
    array([[0.   , 0.286, 0.427, 0.286, 0.   ]])
    """
    design = Design(x, normalize=one_of(normalize, "normalize", (True, False)))
    degree = whole_number(degree, "degree", minimum=0, maximum=2)
    smoother = Smoother(design, positive(span, "span"), degree)
    return smoother.build_matrix(design.check_weights(weights), design.check_points(points))


@cache
def _find_equal_products(d: int, degree: int) -> NDArray[np.intp]:
    """For each pair of terms, find the first pair with the same product, to sum it only once."""
    terms = [t for k in range(degree + 1) for t in combinations_with_replacement(range(d), k)]
    equal_products = np.zeros((len(terms), len(terms), 2), np.intp)
    first: dict[tuple[int, ...], tuple[int, int]] = {}
    for a, b in np.transpose(np.tril_indices(len(terms))).tolist():
        equal_products[a, b] = first.setdefault(tuple(sorted(terms[a] + terms[b])), (a, b))
    return equal_products


def _invert_permutation(order: NDArray[np.intp]) -> NDArray[np.intp]:
    inverse = np.empty_like(order)
    inverse[order] = np.arange(len(order))
    return inverse
