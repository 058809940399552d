"""A lightly smoothed copy of the outline, along which lengths and angles are measured.

A staircase is up to 41% longer than its curve, and the mean of its edges' angles is not the angle
of their mean. Measured along the guide, errors in the points are errors in a second difference,
which cancel when they are diffused.
"""

import numpy as np

from peakzoom.outlines.arc_mesh import ArcMesh, get_previous
from peakzoom.outlines.polyline import Complex, Polyline

# A vertex is moved in part, then fully, as the noise SD reaches these fractions of an edge at it.
NOISE_RATIOS = (0.06, 0.12)


def compute_guide_width(noise: float) -> float:
    """Return the σ that leaves errors in direction of a few degrees, given the noise density."""
    return (100 * noise) ** (1 / 3)


def build_guide(outline: Polyline, noise: float, spacing: float, max_shift: float = 0) -> Polyline:
    """Return the smoothed outline, smoothed further if that removes loops that noise made.

    No vertex moves by more than `max_shift`, by default 4.5 times the noise SD at this `spacing`,
    so that sharp processes keep their length.
    """
    chords = np.abs(outline.edges)
    shortest = np.minimum(chords, get_previous(chords)) + 1e-300
    sd = np.sqrt(noise / spacing)
    ratios = sd / shortest
    if ratios.max() <= NOISE_RATIOS[0]:
        return outline
    fractions, guides = np.interp(ratios, NOISE_RATIOS, (0, 1)), []
    for factor in (0, 1, 1.5, 2.25, 3.5):
        shifts = _compute_shifts(outline, (factor or 1) * compute_guide_width(noise), spacing)
        if not factor:
            shifts *= fractions / np.maximum(np.abs(shifts) / (max_shift or 4.5 * sd), 1)
        guides.append(Polyline(outline.vertices + shifts, outline.closed))
        if not outline.closed or round(guides[-1].turns.sum() / (2 * np.pi)) == 1:
            return guides[-1]
    return guides[0]


def _compute_shifts(outline: Polyline, sigma: float, spacing: float) -> Complex:
    vertices, closed = outline.vertices, outline.closed
    # Any wider and the guide would shrink, which reads as more noise and widens it again.
    sigma = min(sigma, float(np.sqrt(np.vdot(vertices, vertices).real / len(vertices))) / 2)
    # Noisy edges have the wrong lengths, so the first pass counts points instead.
    steps = np.sign(outline.mesh.steps) * spacing
    for passes in (2, 3):
        mesh = ArcMesh(steps, closed)
        trend = 0 if closed else np.interp(mesh.positions, (0, mesh.length), vertices[[0, -1]])
        smoothed = mesh.diffuse(vertices - trend, sigma, passes, odd=not closed) + trend
        steps = np.abs(np.diff(smoothed, append=smoothed[0 if closed else -1]))
    return smoothed - vertices
