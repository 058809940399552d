"""Checks of user input. Each returns the value in the form that the numerical code expects."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]


def real_array(values: ArrayLike, name: str) -> Array:
    """Return `values` as floats. Masked entries become NaN."""
    try:
        if np.iscomplexobj(values):
            raise TypeError("got complex numbers")
        if np.ma.isMaskedArray(values):
            return np.ma.filled(np.ma.asarray(values, dtype=float), np.nan)
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of real numbers: {error}") from None


def finite_array(values: ArrayLike, name: str) -> Array:
    """Return `values` as floats, refusing an empty array, NaN and infinity."""
    array = real_array(values, name)
    if array.size == 0:
        raise ValueError(f"{name} is empty")
    finite = np.isfinite(array)
    if not finite.all():
        first = np.unravel_index(np.argmin(finite), array.shape)
        where = f"{name}[{', '.join(map(str, first))}]" if first else name
        raise ValueError(
            f"{name} must be finite, with no NaN or infinite value, but {where} is {array[first]}"
        )
    return array


def as_points(values: ArrayLike, name: str) -> Array:
    """Return finite points of shape (n, d). A vector is n points in one dimension."""
    array = finite_array(values, name)
    if array.ndim not in (1, 2):
        raise ValueError(f"{name} must have shape (n,) or (n, d), got shape {array.shape}")
    return array.reshape(len(array), -1)


def as_bounds(bounds: ArrayLike) -> Array:
    """Return bounds of shape (d, 2). A single pair is one dimension."""
    array = np.atleast_2d(finite_array(bounds, "bounds"))
    if array.ndim != 2 or array.shape[1] != 2:
        raise ValueError(f"bounds must be [(low, high), ...], got shape {np.shape(bounds)}")
    for axis, (low, high) in enumerate(array):
        if low >= high:
            fault = "reversed" if low > high else "empty"
            raise ValueError(
                f"bounds[{axis}] = ({low:g}, {high:g}) is {fault}: low must be less than high"
            )
    return array


def positive(value: Any, name: str) -> float:
    """Return a finite number above zero."""
    if not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise ValueError(f"{name} must be a positive number, got {value!r}")
    return float(value)


def whole_number(value: Any, name: str, *, minimum: int = 1, maximum: float = math.inf) -> int:
    """Return an integer from `minimum` to `maximum`. Floats such as 1e6 are accepted."""
    if isinstance(value, bool) or not (isinstance(value, Real) and float(value).is_integer()):
        raise ValueError(f"{name} must be a whole number, got {value!r}")
    number = int(value) if isinstance(value, Integral) else int(float(value))
    if number < minimum:
        raise ValueError(f"{name} must be at least {minimum:,}, got {number:,}")
    if number > maximum:
        raise ValueError(f"{name} must be at most {maximum:,}, got {number:,}")
    return number


def one_of(value: Any, name: str, options: tuple[Any, ...]) -> Any:
    """Return `value` if it is among `options`."""
    if value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, got {value!r}")
    return value
