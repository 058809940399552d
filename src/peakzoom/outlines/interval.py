"""A pointwise 95% interval for smoothed curvature."""

import numpy as np

from peakzoom.checks import Array
from peakzoom.outlines.arc_mesh import get_previous
from peakzoom.outlines.smoother import Smoother

Z = 1.96
UNDERSMOOTHING = 0.66  # Of the chosen bandwidth: the reference that shows the bias.


def estimate_interval(smoother: Smoother, bandwidth: float, values: Array, errors: Array) -> Array:
    """Return bounds of shape (2, n), from the standard `errors`, the bias and the mesh's error."""
    mesh, reference = smoother.guide.mesh, smoother.smooth(UNDERSMOOTHING * bandwidth)
    # The difference crosses zero where the bias need not, so its square is averaged locally.
    squared_bias = smoother.mesh.diffuse((values - reference) ** 2, bandwidth)
    # The leading error of turning per unit length, on even and on uneven edges.
    after = mesh.differentiate(values) * mesh.steps
    before = get_previous(after)
    asymmetry = 2 * (mesh.steps - get_previous(mesh.steps)) / mesh.widths
    discretisation = (after - before) ** 2 + ((np.abs(after) + np.abs(before)) * asymmetry) ** 2
    margins = Z * np.sqrt(errors**2 + np.maximum(squared_bias, 0) + discretisation / 20**2)
    return np.array([values - margins, values + margins])
