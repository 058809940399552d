"""Recognition of outlines that were traced on a pixel lattice, in any orientation."""

import numpy as np
from numpy.typing import NDArray

from peakzoom.checks import Array
from peakzoom.outlines.arc_mesh import get_next, get_previous
from peakzoom.outlines.polyline import Polyline

MANY_CORNERS = 32
MIN_TURN = 0.02  # Radians. Rounding the coordinates of a rotated lattice bends its runs by less.


def detect_staircase(outline: Polyline) -> tuple[float, Array] | None:
    """Return the height of a step and each vertex's run length, if the outline is a staircase.

    A staircase is made of straight runs in few directions: eight at most, or a few dozen if a
    short moving average was run over it.
    """
    turns, mesh = np.abs(outline.turns), outline.mesh
    # If the edges are near the eight compass directions, smaller turns are jitter.
    compass = abs(np.exp(8j * np.angle(outline.edges)).sum()) > 0.85 * len(turns)
    min_turn = 0.3 if compass and turns.max() > 0.6 else MIN_TURN
    corners = np.flatnonzero(turns > min_turn)
    # A smooth curve passes through small turns between a bend and a straight section.
    if len(corners) < 2 or np.count_nonzero(turns > min_turn / 2) > len(corners):
        return None
    ends = np.append(corners, corners[0]) if outline.closed else np.r_[0, corners, -1]
    runs = np.diff(outline.vertices[ends])
    headings = np.sort(np.angle(runs))
    jumps = (get_next(headings) - headings) % (2 * np.pi)
    directions = np.count_nonzero(jumps > min_turn)
    # Thousands of random headings also have few jumps, but they fill the circle.
    if jumps[jumps <= min_turn].sum() > np.pi:
        return None
    # A few runs have few directions in any case, so they must be long.
    if directions > 48 or (len(corners) < 12 and len(turns) < 4 * len(corners)):
        return None
    run_lengths = _measure_run_lengths(outline, turns > min_turn)
    if directions > 8:
        inner = (turns <= MIN_TURN) & (get_next(turns) <= MIN_TURN) & (mesh.steps > 0)
        repeats = len(corners) > 1.5 * directions and inner.any()
        return (float(np.abs(outline.edges[inner]).min()), run_lengths) if repeats else None

    ahead = get_next(runs)
    steps = np.minimum(np.abs(runs), np.abs(ahead)) * np.abs(np.sin(np.angle(ahead * runs.conj())))
    steps = np.sort(steps if outline.closed else steps[:-1])
    pitch = float(min(steps[int(0.85 * len(steps))], 1.5 * np.abs(runs).min()))
    # A polygon may have few directions too, but its corners are few and several points apart.
    stepped = len(corners) >= MANY_CORNERS or pitch < 2.1 * mesh.spacing
    return (pitch, run_lengths) if stepped and pitch > mesh.spacing / 100 else None


def estimate_contour_pitch(outline: Polyline) -> float | None:
    """Return the pixel size, if the outline is a marching-squares contour of a grey image.

    Many edges of such a contour span a whole cell, and none is longer. Two of those in a row
    differ by a vector along a lattice axis, which gives the orientation.
    """
    edges = outline.edges if outline.closed else outline.edges[:-1]
    lengths = np.abs(edges)
    if len(edges) < MANY_CORNERS or lengths.std() < 0.15 * outline.mesh.spacing:
        return None
    changes = get_next(edges) - edges
    angles, count = np.sort(np.angle(changes**4)), len(edges) // 8
    angles = np.concatenate((angles, angles[:count] + 2 * np.pi))
    mode = angles[np.argmin(angles[count:] - angles[:-count]) + count // 2]
    aligned = edges * np.exp(-0.25j * mode)
    extents = np.abs([aligned.real, aligned.imag])
    sides = extents.max(axis=1, keepdims=True)
    spanning = np.mean((extents > 0.994 * sides).any(axis=0))
    return float(np.sqrt(sides.prod())) if spanning > 0.25 else None


def _measure_run_lengths(outline: Polyline, is_corner: NDArray[np.bool_]) -> Array:
    """Return the length of the straight run through each vertex; at a corner, the mean of two."""
    runs = is_corner.cumsum()
    if outline.closed:
        runs %= max(runs[-1], 1)
    of_edge = np.bincount(runs, outline.mesh.steps)[runs]
    return outline.fill_ends((of_edge + get_previous(of_edge)) / 2)


def count_edges_per_side(outline: Polyline) -> NDArray[np.intp]:
    """Return the number of edges in each exactly straight side."""
    corners, size = np.flatnonzero(np.abs(outline.turns) > 1e-7), len(outline.vertices)
    ends = (corners, corners[:1] + size) if outline.closed else ([0], corners, [size - 1])
    return np.diff(np.concatenate(ends))
