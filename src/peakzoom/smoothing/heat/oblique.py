"""Diffusion on a regular grid with a covariance whose axes are not the grid's.

The usual stencil for a mixed derivative has negative weights, and overshoots. Instead the
covariance is split into second differences along lattice directions, all with positive weights.
"""

from itertools import permutations, product

import numpy as np
from numpy.typing import NDArray
from scipy import fft, sparse
from scipy.optimize import linprog
from scipy.special import ive

from peakzoom.checks import Array
from peakzoom.smoothing.heat.problem import Boundary

Directions = NDArray[np.int64]
MAX_WIDTH = 10  # Bandwidths in units of the grid's longest side; the series' length grows with it.


def diffuse_oblique(values: Array, covariance: Array, boundary: Boundary) -> Array:
    """Diffuse over the last axes, adding `covariance`, which is in grid steps."""
    shape = values.shape[-len(covariance) :]
    directions, variances = decompose_covariance(covariance)
    if boundary == "periodic":
        return _diffuse_periodic(values, shape, directions, variances)
    width = np.sqrt(covariance.diagonal().max())
    if width > MAX_WIDTH * max(shape):
        raise ValueError(
            f"a bandwidth matrix may be at most {MAX_WIDTH} times as wide as the grid, but this "
            f"one spans {width:.3g} steps on a grid of shape {shape}; is it in the units of x?"
        )
    step = _build_transition_matrix(
        shape, directions, variances / variances.sum(), boundary == "fixed"
    )
    columns = np.ascontiguousarray(values.reshape(-1, step.shape[0]).T)
    return _sum_chebyshev_series(step, variances.sum(), columns).T.reshape(values.shape)


def decompose_covariance(covariance: Array) -> tuple[Directions, Array]:
    """Return integer vectors e and weights w > 0 with Σ w e e' = covariance.

    The largest Σ w gives the shortest vectors (Voronoi's first reduction).
    """
    dimension = len(covariance)
    basis = _reduce_basis(np.linalg.inv(covariance).astype(float))
    to_basis = np.linalg.inv(basis).round()
    reduced = to_basis.T @ covariance @ to_basis
    (rows, columns), scale = np.triu_indices(dimension), np.trace(reduced)
    for radius in (1, 2):
        vectors = np.array(list(product(range(-radius, radius + 1), repeat=dimension)))
        vectors = vectors[len(vectors) // 2 + 1 :]
        solution = linprog(
            -np.ones(len(vectors)),
            A_eq=(vectors[:, rows] * vectors[:, columns]).T,
            b_eq=reduced[rows, columns] / scale,
            options={"primal_feasibility_tolerance": 1e-10},
        )
        if solution.success:
            used = solution.x > 0
            return vectors[used] @ basis, scale * solution.x[used]
    raise ValueError("the bandwidth matrix is too close to singular to be represented on a grid")


def _reduce_basis(metric: Array) -> Directions:
    """Return a lattice basis, as rows, in which no vector is shortened by adding another."""
    basis = np.eye(len(metric), dtype=np.int64)
    shortened = True
    while shortened:
        shortened = False
        for i, j in permutations(range(len(metric)), 2):
            overlap = (basis[i] @ metric @ basis[j]) / (basis[j] @ metric @ basis[j])
            if abs(overlap) > 0.501:
                basis[i] -= round(overlap) * basis[j]
                shortened = True
    return basis


def _diffuse_periodic(
    values: Array, shape: tuple[int, ...], directions: Directions, variances: Array
) -> Array:
    axes = tuple(range(-len(shape), 0))
    cycles = np.ix_(*map(fft.fftfreq, shape[:-1]), fft.rfftfreq(shape[-1]))
    exponent = sum(
        2 * variance * np.sin(np.pi * sum(map(np.multiply, direction, cycles, strict=True))) ** 2
        for direction, variance in zip(directions, variances, strict=True)
    )
    return fft.irfftn(fft.rfftn(values, axes=axes) * np.exp(-exponent), shape, axes=axes)


def _build_transition_matrix(
    shape: tuple[int, ...], directions: Directions, fractions: Array, fixed_faces: bool
) -> sparse.csr_array:
    """Return one step of a walk along the directions, in which moves off the grid are rejected."""
    nodes = np.indices(shape).reshape(len(shape), -1)
    last = np.array(shape)[:, None] - 1
    free = ((nodes > 0) & (nodes < last)).all(axis=0) if fixed_faces else True
    targets = []
    for move in [*directions, *-directions]:
        moved = nodes + move[:, None]
        allowed = free & ((moved >= 0) & (moved <= last)).all(axis=0)
        targets.append(np.ravel_multi_index(tuple(np.where(allowed, moved, nodes)), shape))
    size = nodes.shape[1]
    starts = np.arange(size + 1) * len(targets)
    entries = (np.tile(fractions / 2, 2 * size), np.transpose(targets).ravel(), starts)
    return sparse.csr_array(entries, shape=(size, size))


def _sum_chebyshev_series(step: sparse.csr_array, duration: float, columns: Array) -> Array:
    """Return exp(duration · (step - 1)) @ columns."""
    coefficients = ive(np.arange(int(9 * np.sqrt(duration)) + 20), duration)
    previous, current = columns, step @ columns
    result = coefficients[0] * columns
    for coefficient in coefficients[1:][coefficients[1:] > 1e-17]:
        result += 2 * coefficient * current
        previous, current = current, 2 * (step @ current) - previous
    return result
