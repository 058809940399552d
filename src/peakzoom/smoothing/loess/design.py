"""The predictors, scaled as LOESS measures distance."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from peakzoom.checks import Array, as_points, finite_array
from peakzoom.smoothing.frames import get_column_names, select_columns
from peakzoom.smoothing.loess.tree import build_tree

# Further than this many data ranges away, rounding cannot tell the observations' distances apart.
_MAX_DISTANCE = 1e8
# Scaled coordinates are raised to the fourth power and summed, which must not overflow.
_MAX_COORDINATE = 1e60


class Design:
    """Predictor values, indexed for neighbour search; `points` holds them in the tree's order."""

    def __init__(self, x: ArrayLike, *, normalize: bool) -> None:
        self.x = coordinates = as_points(x, "x").copy()
        self.n, self.d = coordinates.shape
        self.names = get_column_names(x)
        ranked = np.sort(coordinates, axis=0)
        self.centre = ranked[self.n // 2]
        with np.errstate(all="ignore"):
            ranges = ranked[-1] - ranked[0]
            # A power of two keeps squared distances in range and rounds nothing.
            self.scale = np.ldexp(1.0, np.frexp(ranges if normalize else ranges.max())[1])
            if normalize and self.d > 1:
                self.scale *= _compute_trimmed_sd((ranked - self.centre) / self.scale)
            scaled = (coordinates - self.centre) / self.scale
        if not (np.abs(scaled).max() < _MAX_COORDINATE and np.isfinite(self.scale).all()):
            raise ValueError(
                f"x holds {np.abs(coordinates).max():g}, too far from its other values to compute "
                "with; is that a code for a missing value?"
            )
        self.order, self.boxes = build_tree(scaled)
        self.points = scaled[self.order]
        self.columns = np.ascontiguousarray(self.points.T)

    def check_points(self, points: ArrayLike | None) -> Array | None:
        """Return prediction points of shape (m, d), or None for the observations."""
        if points is None:
            return None
        points = select_columns(points, self.names, "points")
        array = np.atleast_1d(finite_array(points, "points"))
        array = as_points(array[None] if array.ndim == 1 and self.d > 1 else array, "points")
        if array.shape[1] != self.d:
            raise ValueError(f"points must have shape (m, {self.d}), got {np.shape(points)}")
        distances = np.abs((array - self.centre) / self.scale).max(axis=1)
        if distances.max() > _MAX_DISTANCE * max(np.abs(self.boxes[1]).max(), 1):
            raise ValueError(
                f"points[{distances.argmax()}] = {array[distances.argmax()]} is over "
                f"{_MAX_DISTANCE:.0e} times the data's range away from them, too far to extrapolate"
            )
        return array

    def sort_points(self, points: Array | None) -> tuple[Array, NDArray[np.intp]]:
        """Return the scaled `points` in k-d tree order, and that permutation."""
        if points is None:
            return self.points, self.order
        scaled = (points - self.centre) / self.scale
        order, _ = build_tree(scaled)
        return scaled[order], order

    def check_weights(self, weights: ArrayLike | None) -> Array:
        """Return prior weights of shape (n,)."""
        if weights is None:
            return np.ones(self.n)
        array = finite_array(weights, "weights").copy()
        if array.shape != (self.n,):
            raise ValueError(f"weights must have shape ({self.n},) to match x, got {array.shape}")
        if array.min() < 0:
            raise ValueError(
                f"weights must not be negative, but weights[{array.argmin()}] is {array.min()}"
            )
        if not array.any():
            raise ValueError("weights are all zero; at least one must be positive")
        return array

    def count_terms(self, degree: int) -> int:
        """Return the number of coefficients of a local polynomial, which must not exceed n."""
        terms = math.comb(self.d + degree, degree)
        if self.n < terms:
            raise ValueError(
                f"degree {degree} in {self.d} dimension(s) needs at least {terms} observations, "
                f"got {self.n}; lower the degree"
            )
        return terms


def _compute_trimmed_sd(ranked: Array) -> Array:
    """Return R's divisor: the standard deviation of each sorted column less 10% at each end.

    Where trimming leaves a constant, on which R fails, the whole column is used.
    """
    trim = math.ceil(0.1 * len(ranked))
    spread = np.ones(ranked.shape[1])
    for part in (ranked, ranked[trim:-trim]):
        if len(part) > 1:
            spread = np.where(part[-1] > part[0], part.std(axis=0, ddof=1), spread)
    return spread
