"""The global maximum of a polynomial over its cube (step 5 of the two-stage procedure)."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from peakzoom.checks import Array
from peakzoom.fixed_designs.multistart import maximize_polynomial
from peakzoom.models.polynomial import Polynomial


def box_maximum(surface: Polynomial) -> tuple[Array, Array]:
    """Location (..., d) and height (...) of the maximum over centre ± scale.

    Up to degree 2 it is exact. Higher degrees are searched from many starts.
    """
    d, (*batch, terms) = surface.dimension, surface.coefficients.shape
    unit = Polynomial(surface.coefficients, np.zeros(d), np.ones(d), surface.degree)
    if surface.degree > 2:
        z = maximize_polynomial(unit.coefficients.reshape(-1, terms), unit.degree, d)
    else:
        gradient, hessian = (unit.derivative(unit.centre, order) for order in (1, 2))
        z = maximize_quadratic(gradient.reshape(-1, d), hessian.reshape(-1, d, d))
    z = z.reshape(*batch, d)
    return surface.centre + z * surface.scale, unit(z[..., None, :])[..., 0]


def maximize_quadratic(gradient: Array, hessian: Array) -> Array:
    """Maximise g'z + z'Hz/2 over [-1, 1]^d exactly, for batches (b, d) and (b, d, d)."""
    best, found = _find_stationary_maxima(gradient[:, None], hessian)
    best, elsewhere = best[:, 0], ~found[:, 0]
    if elsewhere.any():
        best[elsewhere] = _search_faces(gradient[elsewhere], hessian[elsewhere])
    return best


def _find_stationary_maxima(gradients: Array, hessian: Array) -> tuple[Array, NDArray[np.bool_]]:
    """Stationary points for gradients (b, m, k), and which are strict maxima inside the cube."""
    curvatures, axes = np.linalg.eigh(hessian)
    concave = np.all(curvatures < 0, axis=-1)
    with np.errstate(over="ignore", invalid="ignore"):
        steps = gradients @ axes / -np.where(concave[:, None], curvatures, -1.0)[:, None]
        z = steps @ axes.mT
    inside = concave[:, None] & np.all(np.abs(z) <= 1, axis=-1)
    return np.where(inside[..., None], z, 0.0), inside


def _search_faces(gradient: Array, hessian: Array) -> Array:
    """Search every face of the cube.

    The maximum is a vertex or a strict maximum within a face: along a flat direction the value
    is constant up to a smaller face. A face without one contributes its centre, which is feasible.
    """
    batch, d = gradient.shape
    best, best_value = np.zeros((batch, d)), np.zeros(batch)
    for free in map(np.array, product([False, True], repeat=d)):
        if free.all():
            continue
        corners = np.array(list(product([-1.0, 1.0], repeat=d - free.sum())))
        z = np.zeros((batch, len(corners), d))
        z[..., ~free] = corners
        if free.any():
            slopes = (gradient[:, None] + z @ hessian)[..., free]
            z[..., free] = _find_stationary_maxima(slopes, hessian[:, free][:, :, free])[0]
        values = np.sum(z * (gradient[:, None] + z @ hessian / 2), axis=-1)
        argmax = np.arange(batch), values.argmax(axis=1)
        better = values[argmax] > best_value
        best[better], best_value[better] = z[argmax][better], values[argmax][better]
    return best
