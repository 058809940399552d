"""Validation of an outline's points, and their conversion to a standard position."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from peakzoom.checks import Array, finite_array
from peakzoom.outlines.arc_mesh import get_next
from peakzoom.outlines.polyline import Complex, Polyline, to_complex
from peakzoom.smoothing.frames import get_column_names, select_columns

SAME_POINT = 1e-9  # Of the outline's extent.
JUMP_RATIO = 4  # An edge this many times longer than all the others is not part of the curve.


class PreparedOutline(NamedTuple):
    """The distinct `points`, and each input row's index among them.

    `polyline` is centred, divided by `size` and anticlockwise. Its vertex `order[i]` is point i.
    """

    points: Array
    row_indices: NDArray[np.intp]
    polyline: Polyline
    size: float
    order: NDArray[np.intp]


def prepare_outline(points: Any, closed: bool | None) -> PreparedOutline:
    """Validate `points`. If `closed` is None, they are closed unless their ends are far apart."""
    names = {str(name).lower(): name for name in get_column_names(points) or ()}
    if "x" in names and "y" in names:
        points = select_columns(points, [names["x"], names["y"]], "points")
    array = finite_array(points, "points")
    if array.ndim != 2 or array.shape[1] != 2:
        raise ValueError(f"points must have shape (n, 2), for x and y, got shape {array.shape}")
    path = to_complex(array)
    edges = np.abs(get_next(path) - path)
    tolerance = SAME_POINT * np.abs(path - path.mean()).max() + 8 * np.spacing(np.abs(path).max())
    new = np.concatenate(([True], edges[:-1] > tolerance))
    kept, index = np.flatnonzero(new), new.cumsum() - 1
    may_close = closed is None or bool(closed)
    if closed is None:
        closed = bool(edges[-1] <= JUMP_RATIO * edges[:-1].max(initial=0))
    if closed and len(kept) > 1 and edges[-1] <= tolerance:
        kept = kept[:-1]
        index %= len(kept)
    if len(kept) < 3:
        raise ValueError(f"curvature needs at least 3 distinct points, got {len(kept)}")

    path = path[kept] - path[kept].mean()
    radii, count = np.abs(path), len(path)
    size, farthest = float(radii.max()), int(radii.argmax())
    if closed and np.abs((path / path[farthest]).imag).max() < SAME_POINT:
        raise ValueError("the points lie on a straight line and enclose nothing; use closed=False")
    path /= size
    _check_single_curve(path, kept)
    # Starting at the farthest point makes the even grid independent of the input's first point.
    clockwise = np.vdot(path, get_next(path)).imag < 0
    first = farthest if closed else clockwise * (count - 1)
    order = (np.arange(count) - first) * (-1 if clockwise else 1) % count
    polyline = Polyline(path[order.argsort()], bool(closed))
    _check_order(path, polyline, may_close)
    return PreparedOutline(array[kept], index, polyline, size, order)


def _check_single_curve(path: Complex, rows: NDArray[np.intp]) -> None:
    """Reject a path that returns to its first point and then jumps away."""
    edges = np.abs(path[1:] - path[:-1])
    longest = np.maximum.accumulate(edges)[:-1]
    for end in np.flatnonzero(edges[1:] > JUMP_RATIO * longest) + 1:
        if abs(path[end] - path[0]) < 2 * longest[end - 1] < edges[:end].sum() / 4:
            raise ValueError(
                f"points holds several outlines: the first closes at points[{rows[end]}]. "
                "Pass them separately to compare_outlines, or use --by in the command"
            )


def _check_order(path: Complex, polyline: Polyline, may_close: bool) -> None:
    """Reject a path that often reverses, and crosses edges that are far away in the sequence."""
    count = len(path)
    if count < 12 or np.count_nonzero(np.abs(polyline.turns) > np.pi / 2 + 0.1) < count / 10:
        return
    # Rows in raster order cross the closing edge only, so the sample includes it.
    sample = np.linspace(0, count - 2 + may_close, min(count - 1 + may_close, 256)).astype(np.intp)
    starts, ends = path[sample], get_next(path)[sample]
    directions = (ends - starts).conj()[:, None]
    sides = [((points - starts[:, None]) * directions).imag for points in (starts, ends)]
    straddles = sides[0] * sides[1] < -1e-18
    separation = np.abs(sample - sample[:, None])
    crossings = straddles & straddles.T & (np.minimum(separation, count - separation) > count / 10)
    if np.count_nonzero(crossings) > max(len(sample) / 5, 8):
        raise ValueError(
            "points must be in order along one curve, but the path through them repeatedly crosses "
            "itself. For the boundary of a mask, use trace_outline(mask)"
        )
