"""The compiled core of LOESS: find a point's neighbours and solve for their weights.

Numba renews a cached function only when its own file changes, so everything that `fit_locally`
calls is in this file. Unsigned indices spare the test for negative ones, which blocks SIMD.
"""

import math
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from peakzoom.checks import Array
from peakzoom.smoothing.compilation import compile_cached

Indices = NDArray[np.uint32]
uint64: Any = np.uint64

# Squared distances this close to the radius are ties split by rounding; their weight is < 1e-29.
_TIE = 1e-10
# The normal equations are trusted while they lose no more than this factor of accuracy.
_MAX_LOSS = 1e4
# A term is dropped when the earlier ones explain all but this fraction of its length.
_DEPENDENT = 1e-9
_TINY = float(np.finfo(float).tiny)

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
# Functions that only compiled code calls need no wrappers, which shortens the first compilation.
_UNWRAPPED: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_compile_inner = njit(**_OPTIONS, **_UNWRAPPED)


@_compile_inner
def _scan_ball(
    x: Array,
    boxes: Array,
    leaf_size: int,
    run_size: int,
    point: Array,
    squared_radius: float,
    index: Indices,
    distance: Array,
) -> int:
    """List, with squared distances, the points of all nodes within `squared_radius`."""
    d, n = x.shape
    node, size, start = 1, leaf_size * len(boxes) // 2, 0
    found = run_start = run_stop = 0
    while True:
        intersects = False
        if start < n:
            gap = 0.0
            for axis in range(d):
                side = max(boxes[node, 0, axis] - point[axis], point[axis] - boxes[node, 1, axis])
                gap += side * side if side > 0 else 0.0
            intersects = gap <= squared_radius * (1 + 4 * _TIE)
        if intersects and size > run_size:
            node, size = 2 * node, size // 2
            continue
        if start >= n or (intersects and start != run_stop):
            source, target, length = uint64(run_start), uint64(found), uint64(run_stop - run_start)
            for j in range(length):
                index[target + j] = source + j
                distance[target + j] = 0.0
            for axis in range(d):
                centre = point[axis]
                for j in range(length):
                    offset = x[axis, source + j] - centre
                    distance[target + j] += offset * offset
            found += run_stop - run_start
            if start >= n:
                return found
            run_start = start
        start += size
        if intersects:
            run_stop = min(start, n)
        while node & 1:
            node, size = node // 2, 2 * size
        node += 1


@_compile_inner
def _select_rank(
    distance: Array, found: int, rank: int, low: float, high: float, band: Array
) -> float:
    """Return the `rank`-th smallest distance (from 1) if it is in [low, high], and else -1."""
    kept = uint64(0)
    for j in range(uint64(found)):
        value = distance[j]
        rank -= value < low
        band[kept] = value
        kept += uint64((value >= low) & (value <= high))
    if rank < 1 or rank > np.int64(kept):
        return -1.0
    while True:
        pivot = band[(kept * uint64(618)) // uint64(1000)]
        below = through = 0
        for j in range(kept):
            below += band[j] < pivot
            through += band[j] <= pivot
        if below < rank <= through:
            return pivot
        side = 1.0 if rank > through else -1.0
        rank -= through if rank > through else 0
        before, kept = kept, uint64(0)
        for j in range(before):
            value = band[j]
            band[kept] = value
            kept += uint64(side * value > side * pivot)


@_compile_inner
def _assign_weights(
    weights: Array, edge: float, uniform: bool, found: int, index: Indices, work: Array
) -> tuple[int, int]:
    """Keep the points within the squared radius `edge`, and give them tricube weights.

    If none is strictly inside, or if `uniform`, those on the edge are kept and all count equally.
    Returns the number kept and how many of them have a prior weight of zero.
    """
    distance, weight, near = work[0], work[1], work[2]
    limit, inverse, inside = edge * (1 - _TIE), 1 / edge, 0
    for j in range(uint64(found)):
        inside += distance[j] < limit
    if uniform or inside == 0:
        limit, inverse = edge * (1 + _TIE) + _TINY, 0.0
    kept, zero_count = uint64(0), 0
    for j in range(uint64(found)):
        value = near[kept] = distance[j]
        index[kept] = index[j]
        kept += uint64(value < limit)
    for j in range(kept):
        value = weight[j] = weights[index[j]]
        zero_count += value == 0
    for j in range(kept):
        value = near[j] * inverse
        value = 1 - value * math.sqrt(value)
        weight[j] *= value * value * value
    return np.intp(kept), zero_count  # type: ignore[return-value]


@_compile_inner
def _fill_basis(
    x: Array, index: Indices, count: int, point: Array, origin: Array, basis: Array
) -> None:
    """Evaluate the terms at the neighbours and the point, centred at `origin`."""
    d, terms = len(x), len(basis)
    for axis in range(min(d, terms - 1)):
        centre = origin[axis]
        for j in range(uint64(count)):
            basis[1 + axis, j] = x[axis, index[j]] - centre
        basis[1 + axis, count] = point[axis] - centre
    for j in range(uint64(count + 1)):
        basis[0, j] = 1.0
    a = b = 1
    for term in range(1 + d, terms):
        for j in range(uint64(count + 1)):
            basis[term, j] = basis[a, j] * basis[b, j]
        a, b = (a, b + 1) if b < d else (a + 1, a + 1)


@_compile_inner
def _solve_normal_equations(
    basis: Array,
    weight: Array,
    count: int,
    equal_products: NDArray[np.intp],
    gram: Array,
    row: Array,
) -> float:
    """Fill `row` by the normal equations and return the leverage, or -1 if they are unsafe."""
    terms = len(basis)
    for a in range(terms):
        for j in range(uint64(count)):
            row[j] = weight[j] * basis[a, j]
        for b in range(a + 1):
            total = 0.0
            if equal_products[a, b, 0] == a and equal_products[a, b, 1] == b:
                for j in range(uint64(count)):
                    total += row[j] * basis[b, j]
            else:
                total = gram[equal_products[a, b, 0], equal_products[a, b, 1]]
            gram[a, b] = total
    # Eliminate from the last term up, then substitute back for the inverse's first column. The
    # spare row of `gram` holds the original diagonal, and then that column.
    for a in range(terms):
        gram[terms, a] = gram[a, a]
    for a in range(terms - 1, -1, -1):
        if not gram[a, a] * _MAX_LOSS > gram[terms, a]:
            return -1.0
        for b in range(a):
            ratio = gram[a, b] / gram[a, a]
            for c in range(b + 1):
                gram[b, c] -= ratio * gram[a, c]
    for j in range(uint64(count)):
        row[j] = 0.0
    for a in range(terms):
        total = 1.0 if a == 0 else 0.0
        for b in range(a):
            total -= gram[a, b] * gram[terms, b]
        coefficient = gram[terms, a] = total / gram[a, a]
        for j in range(uint64(count)):
            row[j] += coefficient * weight[j] * basis[a, j]
    return gram[terms, 0]


@_compile_inner
def _solve_gram_schmidt(basis: Array, weight: Array, count: int, row: Array) -> tuple[float, bool]:
    """Fill `row` by Gram-Schmidt, dropping terms that the neighbours cannot tell apart.

    Column `count` of `basis` holds the terms at the point of prediction. Returns the leverage, and
    whether the fit at that point is the same whichever terms are dropped.
    """
    leverage, determined = 0.0, True
    for j in range(uint64(count)):
        row[j] = 0.0
    for a in range(len(basis)):
        before = after = 0.0
        for j in range(uint64(count)):
            before += weight[j] * basis[a, j] * basis[a, j]
        scale = abs(basis[a, count]) + math.sqrt(before) * abs(basis[0, count])
        # The second round removes what rounding left in the first.
        for step in range(2 * a):
            b, overlap = step % a, 0.0
            for j in range(uint64(count)):
                overlap += weight[j] * basis[a, j] * basis[b, j]
            for j in range(uint64(count + 1)):
                basis[a, j] -= overlap * basis[b, j]
        for j in range(uint64(count)):
            after += weight[j] * basis[a, j] * basis[a, j]
        factor = 0.0
        if after > before * _DEPENDENT * _DEPENDENT:
            factor = 1 / math.sqrt(after)
        elif abs(basis[a, count]) > 1e3 * _DEPENDENT * scale:
            determined = False
        at_point = basis[a, count] = factor * basis[a, count]
        leverage += at_point * at_point
        for j in range(uint64(count)):
            basis[a, j] *= factor
            row[j] += at_point * weight[j] * basis[a, j]
    return leverage, determined


@compile_cached(nogil=True, **_OPTIONS)
def fit_locally(
    x: Array,
    boxes: Array,
    leaf_size: int,
    equal_products: NDArray[np.intp],
    neighbours: int,
    stretch: float,
    weights: Array,
    variances: Array,
    y: Array,
    points: Array,
    fitted: Array,
    summary: Array,
    starts: NDArray[np.intp],
    columns: Indices,
    entries: Array,
    index: Indices,
    work: Array,
    basis: Array,
    gram: Array,
    anchor: Array,
) -> None:
    """Compute the row of the smoother matrix at each point, and apply it.

    `x` (d, n), `weights`, `variances` and `y` (n, batch) are in the tree's order. `fitted`
    (points, batch) must hold zeros. `summary` receives each row's length, leverage per unit weight,
    sum of squares and variance. If `starts` is not empty, the rows are stored in `columns` and
    `entries`. The last five arguments are scratch space.

    A row depends on its own point alone: the previous radius only speeds up the search.
    """
    d, n = x.shape
    distance, weight, row = work[0], work[1], work[2]
    radius, count, leverage, squares, variance = 0.0, 0, 0.0, 0.0, 0.0
    for i in range(len(points)):
        point = points[i]
        step = 0.0 if i else np.inf
        for axis in range(d if i else 0):
            step += (point[axis] - points[i - 1, axis]) * (point[axis] - points[i - 1, axis])
        # The radius moves by at most the step, and usually by far less.
        # A literal False would make Numba compile `_assign_weights` twice.
        rank, uniform, margin = neighbours, neighbours < 0, math.sqrt(step) + _TIE * radius
        if radius > 0:
            margin = min(margin, radius * (0.03 + 1 / math.sqrt(rank)) / math.sqrt(d))
        while step > 0:
            low, high = max(radius - margin, 0.0), radius + margin
            run_size = max(2 * leaf_size, rank // (8 * d))
            found = _scan_ball(x, boxes, leaf_size, run_size, point, high * high, index, distance)
            edge = _select_rank(distance, found, rank, low * low, high * high, row)
            if edge < 0:
                margin = 3 * margin if margin > 0 else np.inf
                continue
            radius = math.sqrt(edge)
            count, zero_count = _assign_weights(
                weights, edge * stretch, uniform, found, index, work
            )
            leverage, determined = -1.0, zero_count < count
            if determined:
                _fill_basis(x, index, count, point, point, basis)
                leverage = _solve_normal_equations(basis, weight, count, equal_products, gram, row)
            if determined and leverage < 0:
                # Terms centred on a neighbour stay distinct however far away the point is.
                heaviest = 0
                for j in range(count):
                    heaviest = j if weight[j] > weight[heaviest] else heaviest
                for axis in range(d):
                    anchor[axis] = x[axis, index[heaviest]]
                _fill_basis(x, index, count, point, anchor, basis)
                leverage, determined = _solve_gram_schmidt(basis, weight, count, row)
            if determined or zero_count == 0 or (rank == n and zero_count < count):
                break
            # Zero weights have thinned the neighbourhood: widen it until it supports the fit.
            uniform, rank, margin = rank == n, min(2 * rank, n), radius

        if step > 0:
            squares = variance = 0.0
            for j in range(uint64(count)):
                squares += row[j] * row[j]
            for j in range(uint64(count if len(variances) else 0)):
                variance += row[j] * row[j] * variances[index[j]]
            if y.shape[1] == 1:
                total = 0.0
                for j in range(uint64(count)):
                    total += row[j] * y[index[j], 0]
                fitted[i, 0] = total
            elif y.shape[1]:
                for j in range(uint64(count)):
                    value, source = row[j], index[j]
                    for response in range(uint64(y.shape[1])):
                        fitted[i, response] += value * y[source, response]
        else:
            for response in range(y.shape[1]):
                fitted[i, response] = fitted[i - 1, response]
        summary[i, 0], summary[i, 1], summary[i, 2] = count, leverage, squares
        summary[i, 3] = variance if len(variances) else squares
        for j in range(count if len(starts) else 0):
            columns[starts[i] + j], entries[starts[i] + j] = index[j], row[j]
