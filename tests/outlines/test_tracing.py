import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter

from peakzoom import curvature, trace_outline

ROWS, COLUMNS = np.indices((120, 140))
RADII = np.hypot(COLUMNS - 70, ROWS - 55)
DISC = RADII < 40


def test_the_largest_object_is_traced_without_its_holes():
    mask = DISC & (RADII > 30) | (np.hypot(COLUMNS - 125, ROWS - 105) < 8)
    points = trace_outline(mask)
    assert_array_equal(points, trace_outline(DISC))
    assert_allclose(np.hypot(*(points - [70, 55]).T), 40, atol=0.55)


@pytest.mark.parametrize(("inside", "outside"), [(255, 0), (0, 255), (1e-6, 0), (900, 1000)])
def test_grey_values_and_polarity_do_not_matter(inside, outside):
    blurred = gaussian_filter(DISC * 1.0, 1)
    points = trace_outline(outside + (inside - outside) * blurred)
    assert_allclose(points, trace_outline(blurred, level=0.5), atol=1e-5)


def test_a_level_gives_its_contour():
    assert_allclose(np.hypot(*(trace_outline(RADII, level=20.3) - [70, 55]).T), 20.3, atol=0.01)


@pytest.mark.parametrize("blur", [0, 2])
def test_oblong_pixels_give_physical_curvature(blur):
    image = gaussian_filter((np.hypot(0.5 * (COLUMNS - 70.3), 0.8 * (ROWS - 55)) < 28) * 1.0, blur)
    curve = curvature(trace_outline(image, pixel_size=(0.5, 0.8)))
    assert_allclose(curve.values, 1 / 28, rtol=0.05)


@pytest.mark.parametrize("blur", [1, 2, 3, 4])
@pytest.mark.parametrize("centre", [(70, 55), (70.5, 55.5), (70.31, 55.77)])
@pytest.mark.parametrize("levels", [255, 1e12])
def test_a_blurred_disc_has_constant_curvature(blur, centre, levels):
    image = gaussian_filter((np.hypot(COLUMNS - centre[0], ROWS - centre[1]) < 40) * 1.0, blur)
    curve = curvature(trace_outline(np.round(levels * image)))
    assert curve.peaks == ()
    assert_allclose(curve.values, 0.025, rtol=0.05)


@pytest.mark.parametrize("blur", [2, 3])
def test_a_blurred_ellipse_has_two_peaks(blur):
    image = gaussian_filter((np.hypot((COLUMNS - 70.2) / 50, (ROWS - 55.4) / 30) < 1) * 1.0, blur)
    peaks = curvature(trace_outline(image)).peaks
    assert_allclose([peak.value for peak in peaks], [50 / 30**2] * 2, rtol=0.1)


def test_an_object_cut_by_the_border_is_open():
    curve = curvature(trace_outline(DISC[:, 80:]))
    assert not curve.closed
    assert curve.length == pytest.approx(80 * np.arccos(10 / 40), rel=0.01)
    assert_allclose(curve.values, 0.025, rtol=0.1)


def test_a_mask_cropped_to_its_bounding_box_is_closed():
    cropped = trace_outline(DISC[16:95, 31:110]) + np.array([31, 16])
    assert sorted(cropped.tolist()) == sorted(trace_outline(DISC).tolist())


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.zeros((5, 5)), {}, "every pixel is 0"),
        (np.ones((5, 5, 3)), {}, r"got \(5, 5, 3\)"),
        ([[0, np.nan], [1, 1]], {}, r"image\[0, 1\] is nan"),
        (DISC, {"level": 2}, "between the image's 0 and 1, got 2"),
        (DISC, {"pixel_size": 0}, "pixel_size must be one or two positive"),
    ],
)
def test_bad_input_names_its_cause(image, options, message):
    with pytest.raises(ValueError, match=message):
        trace_outline(image, **options)
