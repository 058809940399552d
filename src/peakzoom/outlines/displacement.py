"""The double integral of an outline's turning, in which its errors are those of the points."""

import numpy as np

from peakzoom.checks import Array
from peakzoom.outlines.arc_mesh import ArcMesh


class Displacement:
    """The offset from a curve of constant curvature, on `mesh` and as a Fourier series.

    An open curve has two more rows, for a line and a parabola, because the slopes at which it is
    mirrored are unknown and must be fitted.
    """

    def __init__(self, mesh: ArcMesh, turns: Array, edge_turns: Array) -> None:
        self.mesh, steps = mesh, mesh.steps
        mean_curvature = turns.sum() / mesh.length
        slopes = (turns - mean_curvature * mesh.widths).cumsum()
        if mesh.closed:
            slopes -= slopes @ steps / mesh.length
        rises, grid = slopes * steps, mesh.compute_grid()
        values = rises.cumsum() - rises
        edge = np.minimum(mesh.knots.searchsorted(grid, "right") - 1, len(steps) - 2 + mesh.closed)
        along, step = grid - mesh.positions[edge], steps[edge]
        bend = edge_turns[edge] / step - mean_curvature
        samples = values[edge] + along * (slopes[edge] - bend * (step - along) / 2)
        if not mesh.closed:
            t, grid = mesh.positions / mesh.length, grid / mesh.length
            values = np.array([values, t * t, (1 - t) ** 2])
            samples = np.array([samples, grid * grid, (1 - grid) ** 2])
        self.values, self.frequencies = values, mesh.compute_frequencies()
        self.spectrum = np.fft.rfft(samples)

    def prepare_interpolation(self) -> None:
        """Set up the cubic B-splines that evaluate a Fourier series at the vertices."""
        size = self.mesh.grid_size
        position = self.mesh.positions * (size / self.mesh.period)
        node = position.astype(np.intp)
        t = position - node
        self._nodes = (node + np.arange(-1, 3)[:, None]) % size
        self._weights = _B_SPLINE @ np.array([np.ones(len(t)), t, t * t, t * t * t])
        cosines = np.cos(self.frequencies * (self.mesh.period / size))
        self._coefficients = self.spectrum * (3 / (2 + cosines))
        self._unresolved = self.values - self._evaluate(self._coefficients)

    def compute_residuals(self, attenuation: Array) -> Array:
        """Return what each filter (row of `attenuation`) removes, at the vertices."""
        attenuation = attenuation if self.mesh.closed else attenuation[:, None]
        residuals = self._evaluate(attenuation * self._coefficients)
        # What the grid does not resolve is removed as much as the grid's highest frequency is.
        residuals += attenuation[..., -1:] * self._unresolved
        if self.mesh.closed:
            return residuals
        products = (residuals * self.mesh.widths) @ residuals.mT
        end_slopes = np.linalg.pinv(products[:, 1:, 1:], hermitian=True) @ products[:, 1:, :1]
        return residuals[:, 0] - (end_slopes * residuals[:, 1:]).sum(axis=1)

    def _evaluate(self, coefficients: Array) -> Array:
        samples = np.fft.irfft(coefficients).take(self._nodes, axis=-1)
        return np.einsum("...kn,kn->...n", samples, self._weights)


_B_SPLINE = np.array([[1, -3, 3, -1], [4, 0, -6, 3], [1, 3, 3, -3], [0, 0, 0, 1]]) / 6
