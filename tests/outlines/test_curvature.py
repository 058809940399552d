import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from peakzoom import curvature
from peakzoom.experiments.diffusion import shapes
from peakzoom.experiments.diffusion.tracings import (
    TRACINGS,
    eight_connected,
    pixel_edges,
    trace,
)

RNG = np.random.default_rng(0)
BLOB = shapes.blob(20, RNG).placed(RNG)
OUTLINES = [trace(BLOB, tracing, RNG) for tracing in TRACINGS]
STAIRS = OUTLINES[0]


def sample_circle(angles, radius=3.0):
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


@given(
    st.integers(0, 2**32),
    st.sampled_from(range(len(OUTLINES))),
    st.booleans(),
    st.booleans(),
)
def test_only_shape_and_size_matter(seed, kind, reverse, closed):
    rng = np.random.default_rng(seed)
    points = OUTLINES[kind] if closed else OUTLINES[kind][: len(OUTLINES[kind]) // 2]
    order = np.roll(np.arange(len(points)), rng.integers(len(points)) * closed)[:: 1 - 2 * reverse]
    scale, mirror = 10 ** rng.uniform(-6, 6), rng.choice([1j, -1j])
    moved = scale * (points[order] @ [1, mirror] * np.exp(1j * rng.uniform(0, 7)) + 1e4 - 3e3j)
    before, after = (
        curvature(points, closed=closed),
        curvature(shapes.to_pairs(moved), closed=closed),
    )
    assert_allclose(after.values * scale, before.values[order], atol=1e-7)
    assert_allclose(after.raw * scale, before.raw[order], atol=1e-4)
    assert after.bandwidth / scale == pytest.approx(before.bandwidth)
    assert after.length / scale == pytest.approx(before.length)
    assert [order[peak.index] for peak in after.peaks] == [peak.index for peak in before.peaks]


def test_repeated_points_change_nothing_and_map_back_to_rows():
    rows = np.append(np.repeat(np.arange(len(STAIRS)), np.arange(len(STAIRS)) % 3 + 1), [0, 0])
    repeated = curvature(STAIRS[rows])
    assert_array_equal(repeated.index, rows)
    assert_array_equal(repeated.points, STAIRS)
    assert_array_equal(repeated.values, curvature(STAIRS).values)


def test_a_closing_point_may_differ_by_rounding():
    assert len(curvature(sample_circle(np.linspace(0, 2 * np.pi, 51))).values) == 50


@pytest.mark.parametrize("count", [3, 4, 5, 12, 13, 200, 3000])
@pytest.mark.parametrize("even", [True, False])
def test_an_exact_circle_is_exact(count, even):
    jitter = 0 if even else np.random.default_rng(count).uniform(0, 0.45, count)
    curve = curvature(sample_circle((np.arange(count) + jitter) * 2 * np.pi / count))
    assert_allclose(curve.values, 1 / 3, rtol=1e-8)
    assert_allclose(curve.raw, 1 / 3, rtol=1e-8)
    assert curve.length == pytest.approx(6 * np.pi)
    assert curve.peaks == ()


def test_the_raw_estimate_uses_five_vertices_and_is_of_fourth_order():
    errors = []
    for count in (80, 160, 320):
        points = shapes.ellipse(2, 1).at(np.arange(count) / count)
        truth = 2 / np.hypot(*(points * [0.5, 2]).T) ** 3
        errors.append(np.abs(curvature(points).raw - truth).max())
    assert (-np.diff(np.log2(errors)) > 3.5).all()
    moved = points.copy()
    moved[50] *= 1.00001
    changed = np.flatnonzero(np.abs(curvature(moved).raw - curvature(points).raw) > 1e-10)
    assert_array_equal(changed, np.arange(48, 53))


@pytest.mark.parametrize("points", OUTLINES, ids=TRACINGS)
def test_total_turning_is_two_pi(points):
    curve = curvature(points)
    along, values = (
        np.append(curve.arc_length, curve.length),
        np.append(curve.values, curve.values[0]),
    )
    assert np.trapezoid(values, along) == pytest.approx(2 * np.pi)
    assert curve.total_turning == pytest.approx(2 * np.pi)


def test_a_clockwise_staircase_of_a_thin_arch_turns_once():
    curve = curvature(trace(shapes.arch(22), "8-connected", None)[::-1])
    assert curve.total_turning == pytest.approx(2 * np.pi)


def test_the_html_summary_lists_the_peaks():
    html = curvature(shapes.ellipse(2, 1).at(np.arange(400) / 400))._repr_html_()
    assert "Closed curve of 400 points: length 9.6884" in html
    assert html.count("<td>2 to 2</td>") == 2


@pytest.mark.parametrize("tracer", [pixel_edges, eight_connected])
@pytest.mark.parametrize("length", [1, 4, 12])
@pytest.mark.parametrize("spur", [True, False])
def test_spurs_and_slits_one_pixel_wide_keep_the_turning(tracer, length, spur):
    mask = np.hypot(*np.indices((80, 80)) - 39.6) < 20
    mask[40, slice(59, 60 + length) if spur else slice(60 - length, 61)] = spur
    assert curvature(tracer(mask)).total_turning == pytest.approx(2 * np.pi)


@pytest.mark.parametrize("tracer", [pixel_edges, eight_connected])
@pytest.mark.parametrize("side", [2, 3, 4])
def test_a_speck_of_pixels_keeps_its_size(tracer, side):
    points = tracer(np.pad(np.ones((side, side), dtype=bool), 2))
    curve = curvature(points)
    assert curve.length == pytest.approx(shapes.measure_perimeter(points), rel=0.15)
    assert curve.total_turning == pytest.approx(2 * np.pi)


def test_the_chosen_bandwidth_reproduces_the_result_and_wider_is_smoother():
    curve = curvature(STAIRS)
    assert_allclose(curvature(STAIRS, curve.bandwidth).values, curve.values)
    roughness = [
        np.abs(np.diff(curvature(STAIRS, width).values)).sum() for width in (1, 2, 4, 8, 1e9)
    ]
    assert (np.diff(roughness) < 0).all()
    assert curvature(STAIRS, 2).bandwidth == 2


def test_plain_diffusion_damps_a_wave_of_curvature_like_a_gaussian():
    points = shapes.flower(10, 5, 1e-4).at(np.arange(500) / 500)
    wave = np.ptp(curvature(points, 2, adaptive=False).values) / np.ptp(curvature(points).values)
    assert wave == pytest.approx(np.exp(-((2 * 5 / 10) ** 2) / 2), rel=1e-3)


@pytest.mark.parametrize("count", [3, 4, 10, 300])
def test_an_open_arc_is_exact_up_to_its_ends(count):
    curve = curvature(sample_circle(np.linspace(2, 0, count)), closed=False)
    assert_allclose(curve.values, 1 / 3, rtol=1e-7)
    assert_allclose(curve.arc_length, np.linspace(0, 6, count))
    assert curve.total_turning == pytest.approx(2)


def test_an_open_staircase_is_right_up_to_its_ends():
    points = trace(shapes.circle(30).placed(np.random.default_rng(1)), "pixel edges", RNG)
    assert_allclose(curvature(points[:130], closed=False).values, 1 / 30, rtol=0.1)


def test_a_noisy_parabola_peaks_at_its_vertex():
    x = np.linspace(-2, 3, 400)
    points = np.column_stack([x, x**2]) + np.random.default_rng(0).normal(0, 0.01, (400, 2))
    (peak,) = curvature(points, closed=False).peaks
    assert abs(peak.point[0]) < 0.07
    assert peak.value == pytest.approx(2, rel=0.12)


@pytest.mark.parametrize("slope", [0, 0.013, 0.13, 1])
def test_a_line_of_pixels_is_straight(slope):
    curve = curvature(np.round(np.arange(200)[:, None] * [1, slope]), closed=False)
    assert np.abs(curve.values).max() < 1e-3
    assert curve.peaks == ()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[0, 0], [1, 1], [1, 1], [0, 0]],), "at least 3 distinct points, got 2"),
        (([[2, 2]] * 5,), "at least 3 distinct points, got 1"),
        (([[0, 0], [1, 1], [3, 3]],), "straight line"),
        (([[0, 0], [1, np.nan], [3, 0]],), r"points\[1, 1\] is nan"),
        ((np.ones((2, 9)),), r"shape \(n, 2\)"),
        ((STAIRS, -1), "bandwidth must be a positive number"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        curvature(*arguments)
