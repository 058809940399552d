"""A chain of points in the complex plane, and the local estimate of its curvature."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from peakzoom.checks import Array
from peakzoom.outlines.arc_mesh import ArcMesh, get_next, get_previous

Complex = NDArray[np.complex128]


def to_complex(points: Array) -> Complex:
    """Return x + iy for points of shape (n, 2)."""
    return points @ np.array([1, 1j])


class Polyline:
    """Edge i leads from vertex i to the next. An open line's closing edge is never used.

    `turns` are the signed angles at the vertices. For arc length, each edge is bent through
    `edge_turns`, like the two circles through it and a neighbour.
    """

    def __init__(self, vertices: Complex, closed: bool) -> None:
        self.vertices, self.closed = vertices, closed
        self.edges = edges = get_next(vertices) - vertices
        previous, chords = get_previous(edges), np.abs(edges)
        ratios = edges * previous.conj()
        self.turns = np.arctan2(ratios.imag, ratios.real)
        # An exact reversal has no sign. On a traced outline it is the tip of a spur, so convex.
        self.turns[self.turns < 1e-9 - np.pi] = np.pi
        spans = np.maximum(np.abs(edges + previous), 1e-6 * chords.max())
        self._circles = here = self.fill_ends(2 * np.sin(self.turns) / spans)
        there, chords = get_next(here), np.maximum(chords, 1e-12 * chords.max())
        # The less the two circles agree, the straighter the edge, as on the side of a polygon.
        sums = np.abs(here + there) + 1e-150
        agreement = np.maximum(4 * (here / sums) * (there / sums), 0)
        sines = np.minimum(chords * sums * agreement**4 / 4, 1) + 1e-150
        half_turns = np.arcsin(sines)
        arcs, self.edge_turns = chords * (half_turns / sines), np.copysign(2 * half_turns, here)
        if not closed:
            self.turns[0] = self.turns[-1] = arcs[-1] = self.edge_turns[-1] = 0
        self.mesh = ArcMesh(arcs, closed)

    @cached_property
    def tangents(self) -> Complex:
        headings = np.arctan2(self.edges.imag, self.edges.real) - self.turns / 2
        if not self.closed:
            headings[-1] = np.angle(self.edges[-2])
        return np.exp(1j * headings)

    def measure_turns(self, points: Complex) -> Array:
        """Return the turns if the vertices moved to `points`, to first order in their offsets."""
        if points is self.vertices:
            return self.turns
        slopes = self.mesh.differentiate(((points - self.vertices) / self.tangents).imag)
        return self.turns + slopes - get_previous(slopes)

    def estimate_curvature(self, turns: Array | None = None) -> Array:
        """Return curvature from the turns at each vertex and its neighbours: five vertices in all.

        Turning per unit length averages the curvature over two edges, which adds h² κ″ / 12. That
        term is moved back between neighbours, but never so far as to change a sign. The estimate
        is exact on circles and keeps the total turning.
        """
        mesh = self.mesh
        averages = self._circles if turns is None else self.fill_ends(turns / mesh.widths)
        turns = self.turns if turns is None else turns
        limit = np.minimum(np.abs(turns), np.abs(get_next(turns))) / 2
        moved = (mesh.steps * (get_next(averages) - averages) / 12).clip(-limit, limit)
        return self.fill_ends((turns - moved + get_previous(moved)) / mesh.widths)

    def fill_ends(self, values: Array) -> Array:
        """Give open ends, where nothing can be measured, their neighbours' values, in place."""
        if not self.closed:
            values[0], values[-1] = values[1], values[-2]
        return values
