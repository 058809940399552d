"""Measurements of an outline's roughness at several wavelengths."""

from typing import NamedTuple

import numpy as np

from peakzoom.checks import Array
from peakzoom.outlines.displacement import Displacement
from peakzoom.outlines.polyline import Polyline

# The centres of the bands, an octave apart, in radians per spacing; and their SD in log units.
CENTRES, LOG_WIDTH = np.array([2.2, 1.05, 0.52, 0.26]), 0.3
MAX_WINDOWS = 2000


class Bands(NamedTuple):
    """For each band: its frequency; the white-noise density with its power; its kurtosis.

    `floors` are densities too, from the quietest third of the outline. `differences` are the
    densities from the median fourth and sixth divided differences at the vertices.
    """

    frequencies: Array
    levels: list[float]
    floors: Array
    kurtoses: Array
    differences: tuple[float, float]


def measure_bands(outline: Polyline, guide: Polyline, spacing: float) -> Bands:
    mesh = guide.mesh
    displacement = Displacement(mesh, guide.measure_turns(outline.vertices), guide.edge_turns)
    centres, frequencies = CENTRES / spacing, displacement.frequencies + 1e-9 / mesh.length
    gains = np.exp(-np.minimum((np.log(frequencies / centres[:, None]) / LOG_WIDTH) ** 2, 99) / 2)
    power = np.fft.irfft(gains * np.atleast_2d(displacement.spectrum)[0]) ** 2
    power.sort(axis=1)
    size = mesh.grid_size
    means = power.sum(axis=1) / size + 1e-300
    # Linear interpolation between the vertices attenuates their noise.
    phases = frequencies * (spacing / 2)
    unit = gains**2 @ (np.sin(phases) / phases) ** 4 * (2 / mesh.period)
    # A few true corners or bumps must not count as noise everywhere. Wide bands spread them more.
    quantiles = np.where(CENTRES > 1, power[:, int(0.9 * size)], power[:, int(0.6 * size)])
    return Bands(
        frequencies=centres,
        levels=(np.minimum(means, 8 * quantiles) / unit + 1e-300).tolist(),
        floors=power[:, size // 3] / (0.186 * unit),  # That quantile of χ²(1).
        kurtoses=((power / means[:, None]) ** 2).sum(axis=1) / size,
        differences=_measure_differences(displacement),
    )


def _measure_differences(displacement: Displacement) -> tuple[float, float]:
    """Divided differences annihilate a smooth shape however uneven the mesh is."""
    mesh, count = displacement.mesh, len(displacement.mesh.steps)
    windows = count if mesh.closed else count - 6
    # A stride that is odd does not alias with alternating vertices.
    laps, indices = np.divmod(np.arange(0, windows, windows // MAX_WINDOWS | 1) + _OFFSETS, count)
    positions = (mesh.positions[indices] + laps * mesh.length) / mesh.spacing
    values, densities = np.atleast_2d(displacement.values)[0][indices], []
    distances = positions[:, None] - positions + np.eye(7)[..., None]
    for nodes in (slice(1, 6), slice(7)):
        weights = 1 / distances[nodes, nodes].prod(axis=1)
        squares = (weights * values[nodes]).sum(axis=0) ** 2 / (weights**2).sum(axis=0)
        squares.sort()
        median = (squares[len(squares) // 2] + squares[~(len(squares) // 2)]) / 2
        densities.append(float(median) / 0.455 * mesh.spacing + 1e-300)  # The median of χ²(1).
    return densities[0], densities[1]


_OFFSETS = np.arange(7)[:, None]
