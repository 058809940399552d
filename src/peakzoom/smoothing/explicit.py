"""Chung's explicit finite-difference scheme for the heat equation, with fixed ends."""

from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from peakzoom.checks import Array, finite_array, positive, whole_number
from peakzoom.smoothing.heat.banded import Convolution

BATCH_SIZE = 256


def explicit_diffuse(y: ArrayLike, step: float, iterations: int, *, spacing: float = 1.0) -> Array:
    """Take forward Euler steps of the heat equation, holding both end values.

    The result approaches ``diffuse(y, sqrt(2 * step * iterations), boundary="fixed")`` as the step
    shrinks. A step above ``spacing**2 / 2`` is taken only while `largest_step` allows it for the
    current values, so the result always obeys the maximum principle.

    Parameters
    ----------
    y : array_like
        Evenly spaced signals along the last axis.
    step : float
        The time step δt.
    iterations : int
        The number of steps.
    spacing : float
        The distance δx between samples.

    Raises
    ------
    ValueError
        If the step would diverge. The message names the limit.

    Examples
    --------
    >>> explicit_diffuse([0, 0, 8, 0, 0], 0.25, 2)
    array([0., 2., 3., 2., 0.])
    """
    values = _check_signals(y)
    step, spacing = positive(step, "step"), positive(spacing, "spacing")
    iterations, ratio = whole_number(iterations, "iterations", minimum=0), step / spacing**2
    if ratio <= 0.5 * (1 + 1e-12) and iterations:
        return _convolve_steps(values, ratio, iterations)
    values = values.copy()
    for iteration in range(iterations):
        limit = largest_step(values, spacing=spacing)
        if step > limit * (1 + 1e-12):
            raise ValueError(
                f"step {step:g} would diverge: the limit that is stable for all data is "
                f"spacing²/2 = {spacing**2 / 2:g}, and at iteration {iteration + 1} the maximum "
                f"principle allows these data at most {limit:g}"
            )
        euler_step(values, ratio)
    return values


def largest_step(y: ArrayLike, *, spacing: float = 1.0) -> float:
    """Return the largest step that keeps each sample within the range of its three-point window.

    This is the lecture's bound from the discrete maximum principle, at the point where it is
    tightest. It holds for the next step only. It is at least ``spacing**2 / 2``, and infinite for
    a straight line.

    Examples
    --------
    >>> largest_step([0, 1, 0, 1]), largest_step([0, 1, 4, 9])
    (0.5, 1.5)
    """
    rises = np.diff(_check_signals(y))
    max_rise = np.maximum(np.abs(rises[..., :-1]), np.abs(rises[..., 1:]))
    bend = np.abs(np.diff(rises))
    ratios = np.divide(max_rise, bend, out=np.full(bend.shape, np.inf), where=bend > 0)
    return float(ratios.min() * positive(spacing, "spacing") ** 2)


def euler_step(values: Array, ratio: float) -> None:
    """Advance `values` in place by δt = `ratio` · δx², whether that is stable or not."""
    values[..., 1:-1] += ratio * np.diff(values, 2)


def _convolve_steps(values: Array, ratio: float, iterations: int) -> Array:
    """Take stable steps in batches, each as one convolution with a power of the stencil."""
    size = values.shape[-1]
    rows = values.reshape(-1, size)
    ends = rows[:, [0, -1]]
    low, high = rows.min(axis=1, keepdims=True), rows.max(axis=1, keepdims=True)
    for done in range(0, iterations, BATCH_SIZE):
        count = min(BATCH_SIZE, iterations - done)
        kernel = reduce(np.convolve, [np.array([ratio, 1 - 2 * ratio, ratio])] * count)
        radius = count - int(np.argmax(kernel > 1e-16))
        # Point reflection holds the end values.
        padded = np.pad(rows, ((0, 0), (radius, radius)), "reflect", reflect_type="odd")
        kernel = kernel[count - radius : count + radius + 1]
        rows = Convolution(kernel, padded.shape[1], "periodic")(padded)[:, radius : radius + size]
        rows[:, [0, -1]] = ends
    return rows.clip(low, high, out=rows).reshape(values.shape)


def _check_signals(y: ArrayLike) -> Array:
    values = finite_array(y, "y")
    if values.ndim == 0 or values.shape[-1] < 3:
        raise ValueError(f"y needs at least 3 samples on its last axis, got shape {values.shape}")
    return values
