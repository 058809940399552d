"""Inequalities that exclude the corners which the data leave empty, in each pair of factors."""

from collections.abc import Iterator
from itertools import combinations, product

import numpy as np

from peakzoom.checks import Array
from peakzoom.space.box import Box

# A smaller fraction of the square is not worth a constraint. A disc leaves 0.04 in each corner.
_MIN_CORNER_AREA = 0.03
# Uniform data leave an area that would hold this many points empty in under 1 pair in 1,000.
_MIN_EXPECTED_POINTS = 17
# Positions that differ by less than this fraction of a range are the same.
_POSITION_TOLERANCE = 0.01


def find_data_bounds(
    box: Box, values: Array, sample: Array, axes: np.ndarray
) -> Iterator[tuple[Array, float]]:
    """Yield (normal, offset) in user units. `values` and its subsample `sample` are (d, n)."""
    points = box.transform(np.unique(sample, axis=1).T)
    pairs = [list(pair) for pair in combinations(axes, 2)]
    ticks = (np.arange(32) + 0.5) / 32
    grid = np.array([np.repeat(ticks, len(ticks)), np.tile(ticks, len(ticks))])
    for pair in pairs:
        plane = points[:, pair].T
        corners = [_find_normals(plane, np.array(signs)) for signs in product((1, -1), repeat=2)]
        areas = [_measure_area(n @ grid, (n @ plane).max(axis=1)) for n in corners]
        expected = -len(points) * np.log(max(1 - sum(areas), 1e-3))
        if max(areas) < _MIN_CORNER_AREA or not (
            expected > _MIN_EXPECTED_POINTS + np.log(len(pairs)) or _has_axial_points(plane)
        ):
            continue
        low, width = box.bounds[pair, :1], np.ptp(box.bounds[pair], axis=1)
        columns = values[pair]
        for normals in corners:
            normals = normals / width
            normals /= np.abs(normals).max(axis=1, keepdims=True)
            normals = np.vectorize(lambda value: float(f"{value:.4g}"), otypes=[float])(normals)
            offsets = (normals @ columns).max(axis=1)
            if _measure_area(normals @ (low + width[:, None] * grid), offsets) >= _MIN_CORNER_AREA:
                yield from zip(normals @ np.eye(box.dimension)[pair], offsets, strict=True)


def _measure_area(grid_values: Array, offsets: Array) -> float:
    return float(np.any(grid_values > offsets[:, None], axis=0).mean())


def _find_normals(plane: Array, signs: Array) -> Array:
    """Return up to two normals of the hull of `plane` (2, n) that face the corner `signs`."""
    x, y = plane = plane * signs[:, None]
    right = plane[:, np.where(x == x.max(), y, -np.inf).argmax()]
    top = plane[:, np.where(y == y.max(), x, -np.inf).argmax()]
    # One step of Quickhull: split the chord at the point furthest beyond it.
    heights = (top[1] - right[1]) * (x - right[0]) + (right[0] - top[0]) * (y - right[1])
    vertices = [right, plane[:, heights.round(12).argmax()], top]
    if heights.max() <= _POSITION_TOLERANCE * np.hypot(*(top - right)):
        del vertices[1]
    normals = np.diff(vertices, axis=0)[:, ::-1] * [1, -1]
    return normals[(normals > 0).all(axis=1)] * signs


def _has_axial_points(plane: Array) -> bool:
    """Detect a composite design, whose corners are empty by construction, however few its runs."""
    is_central = np.abs(plane - np.median(plane, axis=1, keepdims=True)) <= _POSITION_TOLERANCE
    is_axial = [
        is_central[1 - axis, plane[axis] == end].all()
        for axis in (0, 1)
        for end in (plane[axis].min(), plane[axis].max())
    ]
    return sum(is_axial) >= 3  # one of the four may be missing
