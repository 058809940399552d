"""Linear smoothers along one axis of a grid. Their products smooth in any dimension.

Each function takes evenly spaced `nodes` (k,) and `targets` (m,), and returns weights (m, k).
"""

import numpy as np
from numpy.polynomial import polynomial
lazy from scipy.interpolate import CubicSpline

from peakzoom.checks import Array
from peakzoom.smoothing.heat.even import diffuse_rationally

_BIWEIGHT = np.array([1.0, 0.0, -2.0, 0.0, 1.0])


def local_polynomial_weights(nodes: Array, targets: Array, bandwidth: float, degree: int) -> Array:
    """A polynomial fitted with biweight weights to the nodes within `bandwidth` of each target.

    A window that holds too few nodes for the degree is widened.

    >>> nodes = np.linspace(0, 1, 11)
    >>> (local_polynomial_weights(nodes, np.array([0.25]), 0.3, 3) @ nodes**3).round(9)
    array([0.015625])
    """
    degree = min(degree, len(nodes) - 1)
    step = nodes[1] - nodes[0]
    to_edge = np.minimum(targets - nodes[0], nodes[-1] - targets)
    needed = np.maximum((degree + 2) * step / 2, (degree + 1) * step - to_edge)
    u = (nodes - targets[:, None]) / np.maximum(bandwidth, needed)[:, None]
    weights = np.maximum(1 - u * u, 0) ** 2
    moments, term = [], weights.copy()
    for _ in range(2 * degree + 1):
        moments.append(term.sum(axis=1))
        term *= u
    powers = np.arange(degree + 1)
    gram = np.stack(moments, axis=-1)[:, powers[:, None] + powers]
    intercept = np.linalg.solve(gram, np.eye(degree + 1)[0])
    return weights * polynomial.polyval(u, intercept.T[..., None], tensor=False)


def kernel_weights(nodes: Array, targets: Array, bandwidth: float, degree: int) -> Array:
    """The Gasser-Müller estimator: a kernel of order `degree` + 1, integrated over each cell.

    The kernel is a polynomial times the biweight, and the data are mirrored at the ends. Boundary
    kernels would have less bias there, but so much variance that a corner would often be
    the maximum.
    """
    # Column j integrates s^j times the biweight, from -1.
    integrals = polynomial.polyint(
        np.column_stack([np.pad(_BIWEIGHT, (j, 2 * degree - j)) for j in range(2 * degree + 1)]),
        lbnd=-1,
    )
    powers = np.arange(degree + 1)
    moments = integrals.sum(axis=0)[powers[:, None] + powers]
    cumulative = integrals[:, powers] @ np.linalg.solve(moments, np.eye(degree + 1)[0])
    edges = np.concatenate([nodes[:1], (nodes[:-1] + nodes[1:]) / 2, nodes[-1:]])
    width = min(bandwidth, nodes[-1] - nodes[0])
    mass = np.zeros((len(targets), len(edges)))
    for image in (targets, 2 * nodes[0] - targets, 2 * nodes[-1] - targets):
        mass += polynomial.polyval(np.clip((edges - image[:, None]) / width, -1, 1), cumulative)
    return np.diff(mass, axis=1)


def diffusion_weights(nodes: Array, targets: Array, bandwidth: float) -> Array:
    """Diffusion with reflecting ends, for a Gaussian σ of `bandwidth`, splined between nodes."""
    spacing = (nodes[-1] - nodes[0]) / (len(nodes) - 1)
    sigma = np.clip(bandwidth / spacing, 1e-30, 1e12 * len(nodes))
    weights = diffuse_rationally(np.eye(len(nodes)), sigma, "reflect").clip(0, 1)
    return CubicSpline(nodes, weights.T)(targets)
