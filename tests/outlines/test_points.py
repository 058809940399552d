import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.ndimage import binary_erosion, binary_fill_holes

from peakzoom import curvature
from peakzoom.experiments.diffusion import shapes

ELLIPSE = shapes.ellipse(40, 20).at(np.arange(100) / 100)


@pytest.mark.parametrize(
    "shape", [shapes.circle(8), shapes.circle(40), shapes.ellipse(90, 12), shapes.arch(50)]
)
@pytest.mark.parametrize("order", ["rows", "columns", "random"])
def test_unordered_boundary_pixels_are_rejected(shape, order):
    mask = np.zeros((200, 200), dtype=bool)
    mask[*(shapes.to_pairs(shape.path) + 100).round().astype(int).T] = True
    mask = binary_fill_holes(mask.T if order == "columns" else mask)
    points = np.argwhere(mask & ~binary_erosion(mask))
    with pytest.raises(ValueError, match="must be in order"):
        curvature(np.random.default_rng(0).permutation(points) if order == "random" else points)


def test_a_star_with_sharp_points_is_in_order():
    star = np.tile([1, 0.2], 30) * np.exp(2j * np.pi * np.arange(60) / 60)
    assert curvature(shapes.to_pairs(star)).total_turning == pytest.approx(2 * np.pi)


def test_an_open_zigzag_is_in_order():
    zigzag = np.column_stack([np.arange(40), 3 * (np.arange(40) % 2)])
    signs = np.sign(curvature(zigzag, closed=False).raw[1:-1])
    assert (signs[1:] == -signs[:-1]).all()


def test_concatenated_outlines_are_rejected():
    with pytest.raises(ValueError, match=r"several outlines: the first closes at points\[99\]"):
        curvature(np.vstack([ELLIPSE, ELLIPSE + 100, 2 * ELLIPSE]))


def test_distant_ends_are_joined_only_on_request():
    half = ELLIPSE[:51]
    assert not curvature(half).closed
    assert curvature(half, closed=True).closed
    assert curvature(np.vstack([half, half[0]])).closed


def test_a_frame_is_read_by_column_name():
    frame = pd.DataFrame({"subject": "a", "Y": ELLIPSE[:, 1], "X": ELLIPSE[:, 0]})
    assert_array_equal(curvature(frame).points, ELLIPSE)
