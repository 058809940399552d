"""Joint regions for the location of a peak."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from peakzoom.checks import Array
from peakzoom.data.observations import Index, Mask
from peakzoom.space.search_space import SearchSpace

# The thickness, as a fraction of each range, of a region that lies flat on a face.
_MIN_RADIUS = 1e-7


@dataclass(frozen=True, eq=False)
class Ellipsoid:
    """The points `centre + z @ axes` with |z| <= 1, in the numeric factors' model coordinates."""

    centre: Array
    axes: Array

    def compute_radii(self, points: Array) -> Array:
        return np.linalg.norm((points - self.centre) @ np.linalg.inv(self.axes), axis=-1)


@dataclass(frozen=True, eq=False)
class Region:
    """The settings within the ranges that lie in any of the `ellipsoids`, one for each basin, and
    whose categories are among `levels`, which holds level indices for each Choice.

    Examples
    --------
    >>> from peakzoom.space.search_space import build_space
    >>> region = Region.from_space(build_space([(0, 2), (0, 1)]))
    >>> region.contains([2, 1]), region.contains([[1, 1], [3, 1]]).tolist()
    (True, [True, False])
    """

    space: SearchSpace
    ellipsoids: tuple[Ellipsoid, ...]
    levels: dict[int, list[int]]

    @classmethod
    def from_space(cls, space: SearchSpace) -> Self:
        """Return the region that excludes nothing."""
        size = int(np.sum(space.level_counts == 0))
        levels = {axis: list(range(n)) for axis, n in enumerate(space.level_counts) if n}
        return cls(space, (Ellipsoid(np.full(size, 0.5), size * np.eye(size)),), levels)

    @classmethod
    def from_draws(cls, space: SearchSpace, draws: Array, basin: Index, level: float) -> Self:
        """Return ellipsoids, shaped like each basin's draws, that hold the fraction `level`."""
        numeric = draws[:, space.level_counts == 0]
        # A draw is on a step, and stands for the half step on each side.
        floor = np.maximum(0.25 / space.value_counts[space.level_counts == 0], _MIN_RADIUS)
        shapes, distances = list[Ellipsoid](), np.full(len(draws), np.inf)
        for index in np.unique(basin):
            members = numeric[basin == index]
            if len(members) > (1 - level) * len(draws) / 4 or not shapes:
                offsets = members - members.mean(axis=0)
                covariance = offsets.T @ offsets / len(members) + np.diag(floor**2)
                shapes.append(Ellipsoid(members.mean(axis=0), np.linalg.cholesky(covariance).T))
                distances = np.minimum(distances, shapes[-1].compute_radii(numeric))
        radius = max(np.quantile(distances, level), 1)
        levels = {}
        for axis in np.flatnonzero(space.level_counts).tolist():
            chances = np.bincount(draws[:, axis].astype(int)) / len(draws)
            order = np.argsort(chances, kind="stable")
            is_kept = (
                np.cumsum(chances[order]) > (1 - level) / np.count_nonzero(space.level_counts) / 2
            )
            levels[axis] = sorted(order[is_kept].tolist())
        return cls(space, tuple(replace(e, axes=radius * e.axes) for e in shapes), levels)

    @property
    def bounds(self) -> Array:
        return self.space.bounds

    def contains(self, x: Any) -> bool | Mask:
        """Whether settings of shape (d,), or each of the rows (..., d), are in the region."""
        is_named = hasattr(x, "keys")
        shape = np.shape(x[self.space.names[0]]) if is_named else np.shape(x)[:-1]
        if not is_named:
            x = np.atleast_1d(np.asarray(x, dtype=object if self.levels else None))
            if x.shape[-1] != self.space.dimension:
                raise ValueError(
                    f"x must have {self.space.dimension} coordinates on its last axis, "
                    f"got shape {x.shape}"
                )
            x = x.reshape(-1, self.space.dimension)
        settings = self.space.parse_rows(x)
        clipped = np.clip(settings, *self.bounds.T)
        numeric = self.space.transform(clipped)[:, self.space.level_counts == 0]
        is_inside = np.any([e.compute_radii(numeric) <= 1 for e in self.ellipsoids], axis=0)
        is_inside &= np.all(clipped == settings, axis=1)
        for axis, levels in self.levels.items():
            is_inside &= np.isin(settings[:, axis], levels)
        return is_inside.reshape(shape) if shape else bool(is_inside[0])

    def include_point(self, point: Array) -> Self:
        """Return the region, stretched if necessary to hold a point in model coordinates."""
        numeric, parts = point[self.space.level_counts == 0], list(self.ellipsoids)
        radii = [float(part.compute_radii(numeric)) for part in parts]
        if (radius := min(radii)) > 0.999:
            # Stretch towards the point, keep the far side, and widen so that nothing is lost.
            part, growth = parts[radii.index(radius)], (1.01 * radius - 1) / 2
            reach, across = (numeric - part.centre) / radius, np.sqrt(1 + growth)
            direction = reach @ np.linalg.inv(part.axes)
            axes = across * part.axes + (1 + growth - across) * np.outer(direction, reach)
            parts[radii.index(radius)] = Ellipsoid(part.centre + growth * reach, axes)
        levels = {axis: sorted({*kept, int(point[axis])}) for axis, kept in self.levels.items()}
        return replace(self, ellipsoids=tuple(parts), levels=levels)

    def to_dict(self) -> dict[str, Any]:
        """Plain values. An ellipsoid is the numeric settings `centre + z @ axes` with |z| <= 1,
        in natural logarithms for the factors listed under "log".
        """
        space, is_numeric = self.space, self.space.level_counts == 0
        ends = np.log(space.bounds.T, out=space.bounds.T.copy(), where=space.is_log)[:, is_numeric]
        low, sides = ends[0], ends[1] - ends[0]
        return {
            "bounds": space.bounds.tolist(),
            "ellipsoids": [
                {
                    "centre": (low + sides * part.centre).tolist(),
                    "axes": (sides * part.axes).tolist(),
                }
                for part in self.ellipsoids
            ],
            "log": [space.names[axis] for axis in np.flatnonzero(space.is_log)],
            "levels": {
                space.names[axis]: [space.factors[axis].levels[k] for k in kept]  # type: ignore[union-attr]
                for axis, kept in self.levels.items()
            },
        }
