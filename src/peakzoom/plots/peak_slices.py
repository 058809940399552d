"""Slices of the search space through the estimate, and the choice of which to draw."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.special import ndtri_exp

from peakzoom.checks import Array
from peakzoom.plots.peak_data import PlotData

TRIANGLE = np.array([[0, 0], [1, 0], [0.5, np.sqrt(0.75)]])
# A constraint holds if it is violated by less than this fraction of its range.
_TOLERANCE = 1e-6
_GRID_SIZE = 41


@dataclass(frozen=True, eq=False)
class Slice:
    """The settings reached by varying `axes`: one factor, two, or three parts of a mixture.

    Other factors stay at the estimate, except for `level`, the (axis, index) of a Choice.
    Coordinates are the varied settings, or for three parts the position in `TRIANGLE`.
    """

    data: PlotData
    axes: list[int]
    level: tuple[int, int] | None = None

    @cached_property
    def base(self) -> Array:
        base = self.data.estimate.copy()
        if self.level:
            base[self.level[0]] = self.level[1]
        return base

    @property
    def is_ternary(self) -> bool:
        return len(self.axes) == 3

    @property
    def has_estimate(self) -> bool:
        return np.array_equal(self.base, self.data.estimate)

    def compute_coordinates(self, settings: Array) -> Array:
        if not self.is_ternary:
            return settings[..., self.axes]
        parts = np.maximum(settings - self.data.space.bounds[:, 0], 0)[..., self.axes] + 1e-100
        return parts / parts.sum(axis=-1, keepdims=True) @ TRIANGLE

    def build_settings(self, coordinates: Array) -> Array:
        """Return (n, d) settings, which may be infeasible."""
        space, settings = self.data.space, np.tile(self.base, (len(coordinates), 1))
        excess = self.base - space.bounds[:, 0]
        if self.is_ternary:
            fractions = coordinates @ np.linalg.inv(TRIANGLE[1:])
            fractions = np.column_stack([1 - fractions.sum(axis=1), fractions])
            coordinates = space.bounds[self.axes, 0] + excess[self.axes].sum() * fractions
        settings[:, self.axes] = coordinates
        # Other factors restore the equalities. In a mixture they keep their proportions.
        weights = excess + 1e-9 * np.ptp(space.bounds, axis=1)
        weights[self.axes] = 0
        matrix = space.constraints.matrix[space.constraints.lower == space.constraints.upper]
        correction = np.linalg.pinv(matrix * weights @ matrix.T) @ matrix * weights
        return settings - (settings - self.base) @ matrix.T @ correction

    def build_grid(self, size: int = _GRID_SIZE, window: Array | None = None) -> Array:
        """Return (size ** k, k) coordinates over `window` (k, 2), even on each factor's scale."""
        space = self.data.space
        window = space.bounds[self.axes] if window is None else window
        if self.is_ternary:
            ticks = [np.linspace(0, end, size) for end in TRIANGLE.max(axis=0)]
        else:
            spacings = [np.geomspace if space.is_log[axis] else np.linspace for axis in self.axes]
            ticks = [f(low, high, size) for f, (low, high) in zip(spacings, window, strict=True)]
        return np.stack(np.meshgrid(*ticks), axis=-1).reshape(-1, len(ticks))

    def compute_slack(self, coordinates: Array) -> Array:
        """Return the distance to the nearest bound or constraint; negative where infeasible."""
        space, constraints = self.data.space, self.data.space.constraints
        matrix = np.vstack([np.eye(space.dimension), constraints.matrix])
        low, high = np.hstack([space.bounds.T, [constraints.lower, constraints.upper]])
        values = self.build_settings(coordinates) @ matrix.T
        scales = np.abs(matrix) @ np.ptp(space.bounds, axis=1)
        slack = np.minimum(values - low, high - values) / scales + _TOLERANCE
        # A limit that holds throughout would distort the interpolated edge of the others.
        return slack.min(axis=1, where=(slack < 0).any(axis=0), initial=1)

    def _build_points(self, coordinates: Array) -> Array:
        space = self.data.space
        settings = self.build_settings(coordinates)
        # Extrapolation keeps contours straight at the edges, but a logarithm needs settings > 0.
        np.maximum(settings, space.bounds[:, 0], out=settings, where=space.is_log)
        return space.transform(settings)

    def predict_band(self, coordinates: Array) -> Array:
        """Return (3, n): the mean response and the two ends of its interval."""
        space = self.data.space
        rows = space.format_rows(space.inverse_transform(self._build_points(coordinates)))
        mean, interval = self.data.peak.predict(rows)
        return np.vstack([mean, interval.T])

    def compute_limit_scores(self, coordinates: Array) -> list[tuple[str | None, Array]]:
        """Return each learned limit's name and z-scores, negative where it is violated."""
        surrogate, points = self.data.peak.surrogate, self._build_points(coordinates)
        return [
            (limit.name, ndtri_exp(limit.compute_log_probability(points).clip(-1e3, -1e-12)))
            for limit in (surrogate.posterior.limits if surrogate else ())
        ]

    def compute_opacity(self, settings: Array) -> Array:
        """Return an alpha for each run, which falls with its distance from the slice."""
        space = self.data.space
        offsets = space.transform(settings) - self._build_points(self.compute_coordinates(settings))
        offsets = np.where(space.level_counts, np.abs(offsets) > 0.5, offsets)
        proximity = np.exp(-np.vecdot(offsets, offsets) / (0.015 * space.dimension))
        floor = min(0.3, 3 / np.sqrt(len(settings) + 1))
        opacity = floor + (1 - floor) * proximity
        return opacity * (offsets[:, self.level[0]] == 0) if self.level else opacity


def select_planes(data: PlotData) -> list[Slice]:
    """Return two-dimensional slices: mixtures first, then pairs of factors by importance."""
    space, constraints = data.space, data.space.constraints
    equalities = constraints.matrix[constraints.lower == constraints.upper]
    pairs = list(combinations(np.flatnonzero(space.level_counts == 0).tolist(), 2))
    pairs.sort(key=lambda pair: -np.prod(data.importance[list(pair)] + 1e-3))
    triples = []
    for row in equalities:
        parts = data.rank_factors(np.flatnonzero(row))
        is_mixture = len(parts) > 2 and np.ptp(row[parts]) == 0
        if is_mixture or len(parts) == 2:
            pairs = [pair for pair in pairs if not set(pair) <= set(parts)]
        if is_mixture:
            # With the largest part in it, a triangle cannot collapse to a point.
            largest = max(parts, key=lambda axis: data.estimate[axis] - space.bounds[axis, 0])
            parts.remove(largest)
            triples += [sorted([largest, *others]) for others in combinations(parts[:3], 2)]
    return [Slice(data, list(axes)) for axes in (*triples, *pairs)]
