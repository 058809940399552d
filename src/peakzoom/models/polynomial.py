"""Polynomial surfaces of any degree in any dimension, in centred and scaled coordinates."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import ArrayLike, NDArray

from peakzoom.checks import Array, as_points, finite_array, whole_number


@cache
def multi_indices(degree: int, dimension: int) -> NDArray[np.intp]:
    """The exponents of all monomials: by total degree, then in dictionary order.

    >>> multi_indices(2, 2).tolist()
    [[0, 0], [0, 1], [1, 0], [0, 2], [1, 1], [2, 0]]
    """
    rows = [
        row
        for total in range(degree + 1)
        for row in sorted(
            tuple(axes.count(axis) for axis in range(dimension))
            for axes in combinations_with_replacement(range(dimension), total)
        )
    ]
    indices = np.array(rows, dtype=np.intp)
    indices.flags.writeable = False
    return indices


@cache
def _raised(degree: int, dimension: int) -> NDArray[np.intp]:
    """Entry [axis, k] is the position of monomial k times coordinate `axis`, up to `degree`."""
    position = {tuple(row): k for k, row in enumerate(multi_indices(degree, dimension))}
    lower = multi_indices(degree - 1, dimension)
    steps = np.eye(dimension, dtype=np.intp)
    return np.array([[position[tuple(row + step)] for row in lower] for step in steps])


@cache
def _halves(degree: int, dimension: int) -> tuple[NDArray[np.intp], ...]:
    """Each monomial as a product of two: one in each half of the coordinates."""

    def positions(part: NDArray[np.intp]) -> NDArray[np.intp]:
        position = {tuple(row): k for k, row in enumerate(multi_indices(degree, part.shape[1]))}
        return np.array([position[tuple(row)] for row in part])

    return tuple(map(positions, np.hsplit(multi_indices(degree, dimension), [dimension // 2])))


def _products(powers: Array) -> Array:
    """From each coordinate's powers, (degree + 1, d, n), to all monomials, (terms, n)."""
    size, dimension, _ = powers.shape
    if dimension == 1:
        return powers[:, 0]
    first, second = _halves(size - 1, dimension)
    terms = _products(powers[:, : dimension // 2]).take(first, axis=0)
    terms *= _products(powers[:, dimension // 2 :]).take(second, axis=0)
    return terms


def monomials(z: Array, degree: int) -> Array:
    """All monomials of the points `z`: shape (..., d) gives (..., terms)."""
    coordinates = z.reshape(-1, z.shape[-1]).T
    powers = np.empty((degree + 1, *coordinates.shape))
    powers[0], powers[1:2] = 1, coordinates
    known = 1
    while known < degree:  # Each product doubles the number of powers known.
        more = min(known, degree - known)
        np.multiply(powers[1 : more + 1], powers[known], out=powers[known + 1 : known + more + 1])
        known += more
    terms = _products(powers)
    return terms.T.reshape(*z.shape[:-1], len(terms))


def differentiate(coefficients: Array, degree: int, dimension: int) -> Array:
    """Coefficients of the partial derivatives: shape (..., terms) gives (..., d, fewer terms)."""
    if degree <= 0:
        return np.zeros((*coefficients.shape[:-1], dimension, 1))
    exponents = multi_indices(degree - 1, dimension).T + 1
    return coefficients[..., _raised(degree, dimension)] * exponents


@dataclass(frozen=True, eq=False)
class Polynomial:
    """A polynomial in z = (x - centre) / scale, or a batch of them along leading axes.

    Attributes
    ----------
    coefficients : (..., terms) array
        In the order of `multi_indices`.
    centre, scale : (..., d) arrays
    degree : int
    """

    coefficients: Array
    centre: Array
    scale: Array
    degree: int

    @property
    def dimension(self) -> int:
        return self.centre.shape[-1]

    def __call__(self, points: ArrayLike) -> Array:
        """Values at points of shape (..., m, d), as (..., m)."""
        z = (np.asarray(points) - self.centre[..., None, :]) / self.scale[..., None, :]
        return np.einsum("...mk,...k->...m", monomials(z, self.degree), self.coefficients)

    def __getitem__(self, index: int) -> Polynomial:
        """One polynomial of a batch."""
        scale = np.broadcast_to(self.scale, self.centre.shape)
        return Polynomial(self.coefficients[index], self.centre[index], scale[index], self.degree)

    def derivative(self, point: ArrayLike, order: int) -> Array:
        """All partial derivatives of one order at a point of shape (..., d), in x's units.

        Order 1 is the gradient, (..., d); order 2 the Hessian, (..., d, d); and so on.
        """
        z = (np.asarray(point) - self.centre) / self.scale
        coefficients, scale = self.coefficients, self.scale
        for taken in range(order):
            coefficients = differentiate(coefficients, self.degree - taken, self.dimension)
            coefficients = coefficients / scale[..., None]
            scale, z = scale[..., None, :], z[..., None, :]
        return np.sum(coefficients * monomials(z, max(self.degree - order, 0)), axis=-1)


def fit_polynomial(x: ArrayLike, y: ArrayLike, degree: int) -> Polynomial:
    """Fit by least squares, in coordinates that map the points' bounding box to [-1, 1]^d.

    Parameters
    ----------
    x : (n, d) array
    y : (n,) array, or (batch, n) for many responses on one design
    degree : int

    Examples
    --------
    >>> surface = fit_polynomial([0, 1, 2], [1, 2, 5], 2)
    >>> surface([[3.0]]).round(9)
    array([10.])
    """
    points, responses = as_points(x, "x"), finite_array(y, "y")
    degree = whole_number(degree, "degree", minimum=0)
    if responses.ndim not in (1, 2) or responses.shape[-1] != len(points):
        raise ValueError(f"x has {len(points)} points but y has shape {responses.shape}")
    low, high = points.min(axis=0), points.max(axis=0)
    centre, scale = (low + high) / 2, np.where(high > low, (high - low) / 2, 1.0)
    basis = monomials((points - centre) / scale, degree)
    coefficients, _, rank, _ = np.linalg.lstsq(basis, responses.T)
    if rank < basis.shape[1]:
        raise ValueError(
            f"the points determine only {rank} of the {basis.shape[1]} coefficients of a "
            f"polynomial of degree {degree}: lower the degree or add distinct points"
        )
    centres = np.broadcast_to(centre, (*responses.shape[:-1], len(centre)))
    return Polynomial(coefficients.T.astype(float), centres, scale, degree)
