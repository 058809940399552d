"""The outline of the largest object in a mask or grey image."""

from typing import Any

import numpy as np
from contourpy import contour_generator
from numpy.typing import ArrayLike
from scipy import ndimage

from peakzoom.checks import Array, finite_array

MIN_BACKGROUND = 2 / 3  # A bright background covers more than this fraction of the border.


def trace_outline(
    image: ArrayLike, *, level: float | None = None, pixel_size: ArrayLike = 1.0
) -> Array:
    """Trace the outer contour of the largest object, by marching squares.

    Parameters
    ----------
    image : array_like of shape (rows, columns)
        A boolean mask, or grey values. An object may be brighter or darker than its background,
        which is recognised from the image's border.
    level : float, optional
        The grey value of the contour; by default midway between object and background.
    pixel_size : float or (float, float)
        The width and height of a pixel.

    Returns
    -------
    ndarray of shape (n, 2)
        x (the column) and y (the row), in units of `pixel_size`, without a repeated closing point.
        If the border cuts the object, this is the longest open section of its contour. An object
        that touches all four borders was cropped to its bounding box, and its contour is closed.

    Examples
    --------
    >>> rows, columns = np.indices((40, 60))
    >>> points = trace_outline(np.hypot(columns - 30, rows - 20) < 9.9, pixel_size=0.5)
    >>> points.min(axis=0), points.max(axis=0)
    (array([10.25,  5.25]), array([19.75, 14.75]))
    """
    values, scale = finite_array(image, "image"), finite_array(pixel_size, "pixel_size")
    if values.ndim != 2 or min(values.shape) < 2:
        raise ValueError(
            f"image must have shape (rows, columns), each 2 or more, got {values.shape}"
        )
    if scale.shape not in ((), (1,), (2,)) or scale.min() <= 0:
        raise ValueError(f"pixel_size must be one or two positive numbers, got {pixel_size!r}")
    low, high = values.min(), values.max()
    if low == high:
        raise ValueError(f"image has no outline: every pixel is {low:g}")
    level = _choose_level(values) if level is None else level
    if not low < level < high:
        raise ValueError(f"level must be between the image's {low:g} and {high:g}, got {level:g}")
    heights = values - level
    border = np.concatenate([heights[0], heights[-1], heights[:, 0], heights[:, -1]])
    if np.asarray(image).dtype != bool and np.mean(border > 0) > MIN_BACKGROUND:
        heights = -heights

    labels = ndimage.label(ndimage.binary_fill_holes(heights > 0))[0]
    inside = labels == np.argmax(np.bincount(labels.ravel())[1:]) + 1
    heights = np.where(inside, np.abs(heights) + 1e-12 * (high - low), -np.abs(heights))
    cropped = all(edge.any() for edge in (inside[0], inside[-1], inside[:, 0], inside[:, -1]))
    if cropped:
        heights = np.pad(heights, 1, constant_values=-heights.max())
    lines: Any = contour_generator(z=heights, line_type="Separate").lines(0)
    points = np.round(max(lines, key=len), 9) - cropped
    return scale * (points[:-1] if (points[0] == points[-1]).all() else points)


def _choose_level(values: Array) -> float:
    """Return the midpoint of the medians of Otsu's two classes, which blurred edges do not bias."""
    ranked = np.sort(values, axis=None)
    counts = np.flatnonzero(np.diff(ranked)) + 1
    sums = np.cumsum(ranked - ranked.mean())[counts - 1]
    split = counts[np.argmax(sums**2 / counts / (len(ranked) - counts))]
    return float(np.median(ranked[:split]) + np.median(ranked[split:])) / 2
