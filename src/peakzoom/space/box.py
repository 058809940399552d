"""Factors without constraints, and the only transform between user units and model coordinates.

Settings are in user units. Points map each Range to [0, 1], through the logarithm if it is
logarithmic. Both hold a Choice as its level index.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from peakzoom.checks import Array
from peakzoom.space.factors import Choice, Factor, Range

type Mask = NDArray[np.bool_]


def freeze_array(values: ArrayLike) -> np.ndarray:
    array = np.array(values)
    array.flags.writeable = False
    return array


@dataclass(frozen=True, eq=False)
class Box:
    """The Cartesian product of the factors."""

    factors: tuple[Factor, ...]
    names: tuple[str, ...]

    @property
    def dimension(self) -> int:
        return len(self.factors)

    @cached_property
    def bounds(self) -> Array:
        """(d, 2), in settings."""
        return freeze_array(
            [
                (f.low, f.high) if isinstance(f, Range) else (0.0, len(f.levels) - 1.0)
                for f in self.factors
            ]
        )

    @cached_property
    def level_counts(self) -> NDArray[np.intp]:
        return freeze_array([len(f.levels) if isinstance(f, Choice) else 0 for f in self.factors])

    @cached_property
    def value_counts(self) -> Array:
        """The number of levels or steps of each factor; infinite if it is continuous."""
        counts = [f.value_count if isinstance(f, Range) else len(f.levels) for f in self.factors]
        return freeze_array(np.array(counts, dtype=float))

    @cached_property
    def steps(self) -> Array:
        """In settings: 0 for a continuous factor and 1 for a Choice."""
        return freeze_array(
            [(f.step or 0.0) if isinstance(f, Range) else 1.0 for f in self.factors]
        )

    @cached_property
    def is_log(self) -> Mask:
        return freeze_array([isinstance(f, Range) and bool(f.log) for f in self.factors])

    @cached_property
    def is_discrete(self) -> Mask:
        return freeze_array(self.steps > 0)

    @cached_property
    def attainable_bounds(self) -> Array:
        """(2, d): each factor's first and last setting. The last step may be below `high`."""
        return freeze_array(self.snap_to_steps(self.bounds.T.copy()))

    @cached_property
    def point_bounds(self) -> Array:
        """(2, d): `attainable_bounds` as points."""
        return freeze_array(self.transform(self.attainable_bounds))

    @cached_property
    def _anchors(self) -> Array:
        """(2, d): the settings that map to 0 and 1."""
        return np.where(self.level_counts > 0, [[0.0], [1.0]], self.bounds.T)

    @cached_property
    def _scaling(self) -> tuple[Array, Array]:
        low, high = self._apply_log(self._anchors)
        return low, high - low

    def _apply_log(self, settings: ArrayLike) -> Array:
        values = np.array(settings, dtype=float)
        if self.is_log.any():
            positive = values[..., self.is_log]
            if (positive <= 0).any():
                index = tuple(np.argwhere((values <= 0) & self.is_log)[0])
                raise ValueError(
                    f"the factor {self.names[index[-1]]!r} is logarithmic, so its settings "
                    f"must be greater than 0, got {values[index]:g}"
                )
            values[..., self.is_log] = np.log(positive)
        return values

    def transform(self, settings: ArrayLike) -> Array:
        """Map settings (..., d) to points, without clipping."""
        offset, scale = self._scaling
        return (self._apply_log(settings) - offset) / scale

    def inverse_transform(self, points: ArrayLike) -> Array:
        """Map points (..., d) to settings, without clipping."""
        points = np.asarray(points, dtype=float)
        offset, scale = self._scaling
        settings = offset + scale * points
        if self.is_log.any():
            settings[..., self.is_log] = np.exp(settings[..., self.is_log])
            np.copyto(settings, self._anchors[0], where=points == 0)
            np.maximum(settings, self._anchors[0], out=settings, where=points > 0)
        # Round-off must not move a point at or near an end out of its range.
        np.copyto(settings, self._anchors[1], where=points == 1)
        np.minimum(settings, self._anchors[1], out=settings, where=points < 1)
        return settings

    def snap_to_steps(self, settings: Array) -> Array:
        """Move discrete factors, in place, to the step that is nearest in model coordinates."""
        for axis in np.flatnonzero(self.is_discrete):
            (low, high), step = self.bounds[axis], self.steps[axis]
            position = (settings[..., axis] - low) / step
            index = np.rint(position)
            if self.is_log[axis]:
                index = np.floor(position)
                below = low + step * index
                index += settings[..., axis] ** 2 > below * (below + step)
            index = np.minimum(np.maximum(index, 0), self.value_counts[axis] - 1)
            settings[..., axis] = np.minimum(low + step * index, high)
        return settings

    def compute_scales(self, settings: Array) -> Array:
        """Return the derivative of `settings` with respect to their points."""
        return np.where(self.is_log, settings, 1.0) * self._scaling[1]

    def map_quantiles(self, quantiles: Array) -> Array:
        """Map [0, 1)^d to points, with equal mass on each level and step. Ignores constraints."""
        if not self.is_discrete.any():
            return quantiles
        is_even = self.is_discrete & ~self.is_log
        indices = np.floor(quantiles * np.where(is_even, self.value_counts, 0))
        settings = np.where(
            is_even, self.bounds[:, 0] + self.steps * indices, self.inverse_transform(quantiles)
        )
        return self.transform(self.snap_to_steps(settings))
