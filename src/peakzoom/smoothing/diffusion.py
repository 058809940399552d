"""Smoothing by the heat equation, solved exactly in time."""

from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from peakzoom.checks import Array, finite_array
from peakzoom.smoothing.diffusion_bandwidth import choose_bandwidth
from peakzoom.smoothing.heat.even import diffuse_even
from peakzoom.smoothing.heat.problem import Axes, Boundary, build_problem
from peakzoom.smoothing.heat.solve import smooth_present, solve_heat


def diffuse(
    y: ArrayLike,
    bandwidth: ArrayLike | Literal["cv"],
    x: ArrayLike | None = None,
    *,
    boundary: Boundary = "reflect",
    axis: Axes = None,
    period: float | None = None,
) -> Array:
    """Smooth `y` by letting it diffuse for the time `bandwidth**2 / 2`.

    Away from the ends this is Gaussian smoothing. The result never leaves the range of `y`.
    Without missing values or gaps, smoothing twice by σ equals smoothing once by √2 σ.

    Parameters
    ----------
    y : array_like
        Axes that are not smoothed hold separate signals. NaN and masked values get no weight, and
        stay missing in the result.
    bandwidth : float, array_like of shape (d,) or (d, d), or "cv"
        The Gaussian's σ in the units of `x`; one σ for each axis of a regular grid; a matrix H, for
        the covariance H H'; or "cv" for the result of `choose_bandwidth`.
    x : array_like, optional
        Positions of the samples, by default 0, 1, 2, ... They may be uneven or unsorted, and values
        at one position are averaged. A gap counts as missing values. For a grid, one evenly spaced
        vector per axis.
    boundary : {"reflect", "fixed", "periodic"}
        Insulate the ends half a step beyond the outer samples; hold the outer samples at their
        values; or join the ends.
    axis : int or sequence of int, optional
        The axes to smooth. By default the last, or the last d for d bandwidths.
    period : float, optional
        The period of `x`. By default the ends are joined across the mean of the two outer steps.

    Returns
    -------
    ndarray
        Floats in the shape and order of `y`.

    Examples
    --------
    >>> diffuse([0, 0, 9, 0, 0], 1.0).round(2)
    array([0.52, 1.88, 4.19, 1.88, 0.52])
    >>> diffuse([0, 9, 0, 0], 1.0, [0.0, 0.5, 2.0, 5.0], boundary="fixed").round(2)
    array([0.  , 2.46, 0.65, 0.  ])
    >>> diffuse(np.eye(4), [1.0, 0.5]).shape
    (4, 4)
    """
    if x is axis is period is None and boundary in ("reflect", "periodic"):
        result = _diffuse_vector(y, bandwidth, boundary)
        if result is not None:
            return result
    if isinstance(bandwidth, str) or bandwidth is None:
        if bandwidth != "cv":
            raise ValueError(f"bandwidth must be a number, an array or 'cv', got {bandwidth!r}")
        bandwidth = choose_bandwidth(y, x, boundary=boundary, axis=axis, period=period).bandwidth
    widths, correlation = _check_bandwidth(bandwidth)
    problem = build_problem(y, x, boundary, axis, period, len(widths)).fill_gaps(widths[0])
    widths *= len(problem.axes) // len(widths)
    solve = partial(solve_heat, problem, widths=widths, correlation=correlation)

    values = problem.values
    low, high = (ufunc.reduce(values, problem.axes, keepdims=True) for ufunc in (np.fmin, np.fmax))
    # Rounding errors scale with the values, so a signal far from zero is centred first.
    centred = ((2 * low > high) | (2 * high < low)).any()
    if centred:
        offset = np.clip(0, low, high)
        values = values - offset
    result = solve(values) if problem.complete else smooth_present(solve, values)[0]
    if centred:
        result += offset
    return problem.restore_layout(result.clip(low, high, out=result), y)


def _diffuse_vector(y: Any, sigma: Any, boundary: Boundary) -> Array | None:
    """Return the result for one finite float vector, or None for any other input.

    On a short signal, the general validation would take longer than the convolution.
    """
    plain = type(y) is np.ndarray and y.ndim == 1 and y.dtype == float and len(y) > 1
    if not (plain and isinstance(sigma, (int, float)) and 1e-9 < sigma < 1e9):
        return None
    low, high = y.item(y.argmin()), y.item(y.argmax())
    if not high - low < np.inf:
        return None
    if 2 * low > high or 2 * high < low:
        result = diffuse_even((y - low)[None], sigma, boundary)[0] + low
    else:
        result = diffuse_even(y[None], sigma, boundary)[0]
    return result.clip(low, high, out=result)


def _check_bandwidth(bandwidth: ArrayLike) -> tuple[list[float], Array | None]:
    """Return σ along each axis, and the kernel's correlation matrix if it is oblique."""
    given = np.atleast_1d(finite_array(bandwidth, "bandwidth"))
    if given.ndim == 1:
        if given.min() < 0:
            raise ValueError(f"bandwidth must not be negative, got {given.min():g}")
        return given.tolist(), None
    if given.shape != (len(given), len(given)):
        raise ValueError(f"a bandwidth matrix must be square, got shape {given.shape}")
    widths = np.hypot.reduce(given, axis=1, initial=0)
    unit_rows = given / np.where(widths > 0, widths, 1)[:, None]
    correlation = unit_rows @ unit_rows.T + np.diag(widths == 0)
    if np.linalg.eigvalsh(correlation)[0] < 1e-9:
        raise ValueError(f"the bandwidth matrix must not be singular, got {given.tolist()}")
    return widths.tolist(), correlation if np.abs(np.triu(correlation, 1)).max() > 1e-14 else None
