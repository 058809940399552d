"""The ways in which outlines reach an analyst. Each is anticlockwise, with no closing point."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_dilation, binary_fill_holes

from peakzoom.checks import Array
from peakzoom.experiments.diffusion.shapes import Shape, to_pairs
from peakzoom.outlines.tracing import trace_outline

Mask = NDArray[np.bool_]


def trace_contour(image: NDArray, level: float = 0.5) -> Array:
    """Return the marching-squares contour of the largest object, in pixel indices."""
    return trace_outline(image.T, level=level)


def eight_connected(mask: Mask) -> Array:
    """Return the centres of the pixels that share an edge with the outside."""
    return _drop_repeats(trace_contour(mask, 0.99).round())


def four_connected(mask: Mask) -> Array:
    """Return the 8-connected chain with each diagonal step taken round its inner corner."""
    chain = eight_connected(mask) @ [1, 1j]
    steps = np.roll(chain, -1) - chain
    corners = np.where(np.abs(steps) > 1.2, chain + steps * (1 + 1j) / 2, chain)
    return _drop_repeats(to_pairs(np.column_stack([chain, corners]).ravel()))


def pixel_edges(mask: Mask) -> Array:
    """Return the corners of the staircase between inside and outside pixels."""
    middles = trace_contour(mask) @ [1, 1j]
    inwards = trace_contour(mask, 0.99).round() @ [1, 1j] - middles
    return to_pairs(middles - 1j * inwards)


def averaged_chain(mask: Mask) -> Array:
    """Return an 8-connected chain after a three-point moving average, as some tools save it."""
    chain = eight_connected(mask)
    return (np.roll(chain, 1, axis=0) + chain + np.roll(chain, -1, axis=0)) / 3


STAIRCASES: dict[str, Callable[[Mask], Array]] = {
    "pixel edges": pixel_edges,
    "4-connected": four_connected,
    "8-connected": eight_connected,
    "marching squares": trace_contour,
}
PIXEL_TRACINGS = STAIRCASES | {"averaged chain": averaged_chain}
# The spacing of the points and the standard deviation of their errors, in pixels.
SAMPLINGS = {
    "noisy, dense": (0.25, 0.3),
    "noisy": (1.0, 0.2),
    "noisy, coarse": (4.0, 0.2),
    "exact, coarse": (4.0, 0.0),
}
TRACINGS = (*PIXEL_TRACINGS, "sub-pixel contour", *SAMPLINGS)


def trace(shape: Shape, tracing: str, rng: np.random.Generator) -> Array:
    """Return the points that one of `TRACINGS` records of a shape."""
    if tracing in SAMPLINGS:
        spacing, noise = SAMPLINGS[tracing]
        points = shape.at(np.linspace(0, 1, round(shape.length / spacing), endpoint=False))
        return points + rng.normal(0, noise, points.shape)
    origin, depth = _build_depth_image(shape)
    if tracing in PIXEL_TRACINGS:
        return origin + PIXEL_TRACINGS[tracing](depth > 0)
    return origin + trace_contour(np.tanh(depth), 0.0)


def _build_depth_image(shape: Shape) -> tuple[Array, Array]:
    """Return the first pixel's position and each pixel's depth, exact near the curve only."""
    outline = to_pairs(shape.path)
    origin = np.floor(outline.min(axis=0)) - 4
    crossed = np.zeros((outline.max(axis=0) - origin + 5).astype(int), dtype=bool)
    crossed[*(outline - origin).round().astype(int).T] = True
    near = binary_dilation(crossed, iterations=2)
    depth = np.where(binary_fill_holes(near), 2.0, -2.0)
    depth[near] = shape.depth(origin + np.argwhere(near))
    return origin, depth


def _drop_repeats(points: Array) -> Array:
    return points[(points != np.roll(points, 1, axis=0)).any(axis=1)]
