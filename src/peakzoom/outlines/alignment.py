"""Correspondence between outlines, by Procrustes alignment of their tangents."""

import numpy as np
from numpy.typing import NDArray

from peakzoom.checks import Array
from peakzoom.outlines.curvature import Curvature
from peakzoom.outlines.polyline import Complex, to_complex

POSITION_COUNT = 256
HARMONICS = 20  # The scale of the Gaussian window that keeps noise out of the alignment.
ITERATIONS = 4


def align_curves(curves: list[Curvature]) -> tuple[Array, Complex]:
    """Return the curvature at equal fractions of length, and the mean outline of unit length.

    Outlines run anticlockwise, and only closed ones are shifted. The first curve sets the start
    and the orientation only, so the correspondence does not depend on the order of `curves`.
    """
    profiles, paths = map(np.array, zip(*map(_resample, curves), strict=True))
    closed = curves[0].closed
    tangents = np.diff(paths, axis=1)
    if closed:
        window = np.exp(-((np.fft.fftfreq(POSITION_COUNT) * POSITION_COUNT / HARMONICS) ** 2) / 2)
        tangents = np.fft.ifft(np.fft.fft(tangents) * window)
    tangents /= np.linalg.norm(tangents, axis=1, keepdims=True)

    # The first template is the outline whose amplitude spectrum is most typical.
    amplitudes = np.abs(np.fft.fft(tangents))
    template = tangents[np.argmax(amplitudes @ amplitudes.mean(axis=0))]
    rows, spectra = np.arange(len(curves))[:, None], np.fft.fft(tangents)
    for _ in range(ITERATIONS):
        fits = np.fft.ifft(spectra * np.fft.fft(template).conj())
        shifts = _choose_shifts(fits if closed else fits[:, :1])[:, None]
        order = (np.arange(POSITION_COUNT) + shifts) % POSITION_COUNT
        rotations = np.exp(-1j * np.angle(fits[rows, shifts]))
        template = (tangents[rows, order] * rotations).mean(axis=0)
        template /= np.linalg.norm(template)

    first = np.argsort(order[0])
    template = template[first] / rotations[0]
    outline = np.cumsum(template) - template / 2
    return profiles[rows, order][:, first], (outline - outline.mean()) / np.abs(template).sum()


def _choose_shifts(fits: Complex) -> NDArray[np.intp]:
    """Return the index of each row's best fit.

    A nearly symmetric shape fits at several rotations. If the outlines share an orientation, as
    images from one scanner do, rotations beyond 45 degrees are excluded.
    """
    free = np.abs(fits)
    upright = np.where(fits.real > np.abs(fits.imag), free, 0)
    free_error, upright_error = (np.mean(1 - values.max(axis=1)) for values in (free, upright))
    return (upright if upright_error < 2 * free_error + 1e-9 else free).argmax(axis=1)


def _resample(curve: Curvature) -> tuple[Array, Complex]:
    """Return the mean curvature in equal cells of arc length, and the points that bound them."""
    along, values, path = curve.arc_length, curve.values, to_complex(curve.points)
    clockwise = np.vdot(path - path[0], np.roll(path, -1) - path[0]).imag < 0
    if curve.closed:
        along = np.append(along, curve.length)
        values, path = np.append(values, values[0]), np.append(path, path[0])
    edges = np.linspace(0, curve.length, POSITION_COUNT + 1)
    # The exact integral of the linear interpolant, which cannot step over a narrow peak.
    knots = np.union1d(along, edges)
    values = np.interp(knots, along, values)
    turning = np.append(0, np.cumsum(np.diff(knots) * (values[1:] + values[:-1]) / 2))
    profile, path = (
        np.diff(np.interp(edges, knots, turning)) / edges[1],
        np.interp(edges, along, path),
    )
    return (profile[::-1], path[::-1]) if clockwise else (profile, path)
