"""Diffusion on a regular grid in its eigenvectors: cosines, sines or complex exponentials."""

import numpy as np
lazy from scipy import fft

from peakzoom.checks import Array
from peakzoom.smoothing.heat.problem import Boundary


def compute_decay_rates(size: int, boundary: Boundary) -> Array:
    """Return the eigenvalues of minus the second difference on `size` unit-spaced samples."""
    if boundary == "fixed":
        half_turns = np.arange(1, size - 1) / (size - 1)
    else:
        half_turns = np.arange(size) * (2 if boundary == "periodic" else 1) / size
    return 4 * np.sin(np.pi / 2 * half_turns) ** 2


def compute_grid_rates(shape: tuple[int, ...], times: Array, boundary: Boundary) -> Array:
    """Return each mode's decay exponent after diffusing for `times[k]` along axis k."""
    per_axis = [
        time * compute_decay_rates(size, boundary) for size, time in zip(shape, times, strict=True)
    ]
    return np.asarray(sum(np.meshgrid(*per_axis, indexing="ij", sparse=True)))


def compute_free_modes(values: Array, times: Array) -> Array:
    """Return the sine coefficients of what decays when the faces of the last axes are held.

    That is the interior minus its steady state, whose Laplacian is the Laplacian of the values.
    """
    axes = tuple(range(-len(times), 0))
    laplacian = sum(
        time * np.diff(values[_slice_interior(axes, except_axis=axis)], 2, axis)
        for axis, time in zip(axes, times, strict=True)
    )
    rates = compute_grid_rates(values.shape[axes[0] :], times, "fixed")
    return -fft.dstn(laplacian, type=1, axes=axes, norm="ortho") / rates


def diffuse_with_fixed_faces(values: Array, times: Array) -> Array:
    """Diffuse over the last `len(times)` axes, holding every value on the grid's faces."""
    axes = tuple(range(-len(times), 0))
    shape = values.shape[axes[0] :]
    result = values.copy()
    if min(shape) > 2:
        change = compute_free_modes(values, times) * np.expm1(
            -compute_grid_rates(shape, times, "fixed")
        )
        result[_slice_interior(axes)] += fft.idstn(change, type=1, axes=axes, norm="ortho")
    return result


def _slice_interior(axes: tuple[int, ...], except_axis: int | None = None) -> tuple:
    return (..., *(slice(None) if axis == except_axis else slice(1, -1) for axis in axes))
