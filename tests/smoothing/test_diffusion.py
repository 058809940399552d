import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import expm
from scipy.ndimage import gaussian_filter1d

from peakzoom import diffuse
from peakzoom.smoothing.heat.line import diffuse_line
from peakzoom.smoothing.heat.mesh import build_mesh

BOUNDARIES = ["reflect", "fixed", "periodic"]
seeds, boundaries = st.integers(0, 2**32), st.sampled_from(BOUNDARIES)
sizes, bandwidths = st.integers(2, 300), st.floats(-3, 3).map(lambda power: 10**power)


def draw_positions(rng, size, even):
    return np.arange(size, dtype=float) if even else np.cumsum(rng.uniform(0.1, 2, size))


def compute_cells(x, boundary):
    """Each sample's length, and the gap that follows it."""
    gaps = np.diff(x)
    closing = (gaps[0] + gaps[-1]) / 2
    outer = [closing, closing] if boundary == "periodic" else [gaps[0], gaps[-1]]
    padded = np.concatenate([outer[:1], gaps, outer[1:]])
    following = np.append(gaps, closing if boundary == "periodic" else np.inf)
    return (padded[:-1] + padded[1:]) / 2, following


def build_heat_matrix(x, bandwidth, boundary):
    widths, gaps = compute_cells(x, boundary)
    difference = np.roll(np.eye(len(x)), 1, axis=1) - np.eye(len(x))
    laplacian = -(difference.T / gaps) @ difference / widths[:, None]
    if boundary == "fixed":
        laplacian[[0, -1]] = 0
    return expm(bandwidth**2 / 2 * laplacian)


@pytest.mark.parametrize("boundary", BOUNDARIES)
@pytest.mark.parametrize("even", [True, False])
@pytest.mark.parametrize("size", [2, 3, 4, 63, 64, 65, 66, 131])
def test_equals_the_matrix_exponential(boundary, even, size):
    rng = np.random.default_rng(size)
    x = draw_positions(rng, size, even)
    for bandwidth, signals in [(0.05, 1), (2, 200), (40, 3)]:
        y = rng.normal(size=(signals, size))
        expected = y @ build_heat_matrix(x, bandwidth, boundary).T
        assert_allclose(diffuse(y, bandwidth, x, boundary=boundary), expected, atol=1e-11)


@pytest.mark.parametrize("size", [1009, 100_003])
@pytest.mark.parametrize(
    ("boundary", "mode", "waves"),
    [
        ("reflect", np.cos, 3),
        ("fixed", np.sin, 3),
        ("periodic", np.sin, 4),
        ("periodic", np.cos, 2),
    ],
)
def test_modes_decay_as_the_heat_equation_says(size, boundary, mode, waves):
    x = np.linspace(0, 1, size) if boundary == "fixed" else (np.arange(size) + 0.5) / size
    y, frequency = mode(waves * np.pi * x), waves * np.pi
    for bandwidth in (0.003, 0.1, 0.4):
        expected = np.exp(-((bandwidth * frequency) ** 2) / 2) * y
        error = (frequency / size) ** 2 / 12 + 1e-12
        assert_allclose(diffuse(y, bandwidth, x, boundary=boundary), expected, atol=error)


@given(seeds, sizes, bandwidths, boundaries, st.booleans())
def test_twice_equals_once_by_root_two(seed, size, bandwidth, boundary, even):
    rng = np.random.default_rng(seed)
    x, y = draw_positions(rng, size, even), rng.normal(size=size)
    twice = diffuse(diffuse(y, bandwidth, x, boundary=boundary), bandwidth, x, boundary=boundary)
    assert_allclose(twice, diffuse(y, np.sqrt(2) * bandwidth, x, boundary=boundary), atol=1e-11)


@given(seeds, sizes, bandwidths, st.sampled_from(["reflect", "periodic"]), st.booleans())
def test_the_mean_is_conserved(seed, size, bandwidth, boundary, even):
    rng = np.random.default_rng(seed)
    x, y = draw_positions(rng, size, even), rng.normal(size=size)
    change = diffuse(y, bandwidth, x, boundary=boundary) - y
    assert abs(np.average(change, weights=compute_cells(x, boundary)[0])) < 1e-12


@pytest.mark.parametrize("boundary", BOUNDARIES)
@pytest.mark.parametrize("even", [True, False])
@pytest.mark.parametrize("bandwidth", [1e-200, 1e-3, 0.3, 0.9, 7, 1e200])
def test_a_spike_stays_within_its_range(boundary, even, bandwidth):
    x = draw_positions(np.random.default_rng(0), 301, even)
    y = np.zeros(301)
    y[150] = 1
    result = diffuse(y, bandwidth, x, boundary=boundary)
    assert result.min() >= 0
    assert result.max() <= 1
    # `diffuse` clips rounding errors, so check that the solver leaves it nothing more to clip.
    mesh = build_mesh(x, 301, boundary == "periodic", None, 0)
    assert diffuse_line(y[None], mesh, np.clip(bandwidth, 1e-20, 1e9), boundary).min() > -1e-13


@pytest.mark.parametrize("boundary", BOUNDARIES)
def test_a_graded_mesh_converges_at_second_order(boundary):
    errors = []
    for size in (50, 100, 200, 400):
        u = np.linspace(0, 1, size) if boundary == "fixed" else (np.arange(size) + 0.5) / size
        x = u + 0.1 * np.sin(2 * np.pi * u)
        y = (np.cos if boundary == "reflect" else np.sin)(2 * np.pi * x)
        exact = np.exp(-((0.1 * 2 * np.pi) ** 2) / 2) * y
        errors.append(np.abs(diffuse(y, 0.1, x, boundary=boundary) - exact).max())
    assert_allclose(-np.diff(np.log2(errors)), 2, atol=0.1)


def test_a_wide_kernel_is_scipys_gaussian():
    y = np.random.default_rng(0).normal(size=5000)
    for boundary, mode in (("reflect", "reflect"), ("periodic", "wrap")):
        expected = gaussian_filter1d(y, 50, mode=mode, truncate=8)
        assert_allclose(diffuse(y, 50, boundary=boundary), expected, atol=2e-5)


@pytest.mark.parametrize("boundary", BOUNDARIES)
@pytest.mark.parametrize("bandwidth", [0.4, 3, 300])
@pytest.mark.parametrize("order", ["C", "F"])
def test_vector_batch_and_uneven_solvers_agree(boundary, bandwidth, order):
    y = np.random.default_rng(0).normal(size=(40, 333)).copy(order)
    x = np.arange(333.0)
    x[100] += 1e-11
    expected = diffuse(y, bandwidth, x, boundary=boundary)
    assert_allclose(diffuse(y, bandwidth, boundary=boundary), expected, atol=1e-10)
    assert_allclose(diffuse(y[3] + 50, bandwidth, boundary=boundary), expected[3] + 50, 0, 1e-10)


def test_a_huge_bandwidth_gives_the_steady_state():
    y = np.random.default_rng(0).normal(size=1000)
    assert_allclose(diffuse(y, 1e9), y.mean(), atol=1e-12)
    assert_allclose(diffuse(y, 1e9, boundary="fixed"), np.linspace(y[0], y[-1], 1000), atol=1e-12)


def test_many_random_positions_keep_their_digits():
    x = np.sort(np.random.default_rng(0).random(300_000))
    x[1::1000] = np.nextafter(x[::1000], 2)
    result = diffuse(np.sin(2 * np.pi * x), 0.1, x, boundary="periodic", period=1)
    assert_allclose(result, np.exp(-((0.2 * np.pi) ** 2) / 2) * np.sin(2 * np.pi * x), atol=1e-9)


def test_order_of_the_samples_does_not_matter():
    rng = np.random.default_rng(0)
    x, y, order = draw_positions(rng, 40, False), rng.normal(size=40), rng.permutation(40)
    assert_allclose(diffuse(y[order], 2, x[order]), diffuse(y, 2, x)[order])


def test_values_at_one_position_are_averaged():
    merged = diffuse([2, 5, 7], 1, [0, 1, 3])
    assert_allclose(diffuse([1, 7, 5, 3], 1, [0, 3, 1, 0]), merged[[0, 2, 1, 0]])
    assert_allclose(diffuse([1, 3], 1, [4, 4]), [2, 2])


def test_a_period_wraps_positions():
    y = np.random.default_rng(0).normal(size=24)
    hours = np.arange(24) + 24 * (np.arange(24) % 3)
    assert_allclose(
        diffuse(y, 2, hours, boundary="periodic", period=24),
        diffuse(y, 2, boundary="periodic"),
    )


def test_offsets_and_units_do_not_matter():
    y = np.random.default_rng(0).normal(size=500)
    stamps = 1.7e9 + 0.1 * np.arange(500)
    assert_allclose(diffuse(y + 1e9, 0.5, stamps) - 1e9, diffuse(y, 5), atol=1e-6)
    assert_allclose(diffuse(y * 1e-200, 5e-100, 1e-100 * np.arange(500)) * 1e200, diffuse(y, 5))


def test_each_signal_keeps_its_own_digits_and_range():
    noise = np.random.default_rng(0).normal(size=300)
    high, low, flat = diffuse([noise + 1e9, noise, np.full(300, 0.1)], 3)
    assert_allclose(high - 1e9, low, atol=1e-6)
    assert_array_equal(flat, 0.1)


@pytest.mark.parametrize("dtype", [bool, np.uint8, int, np.float32])
def test_other_types_are_real_numbers(dtype):
    y = np.array([0, 1, 1, 0, 0, 1])
    x = np.array([9, 7, 4, 2, 1, 0], dtype=np.uint8)
    assert_array_equal(diffuse(y.astype(dtype), 1, x), diffuse(y * 1.0, 1.0, x * 1.0))


@pytest.mark.parametrize("bandwidth", [0, 2])
@pytest.mark.parametrize("x", [None, [0, 1, 3, 7]])
def test_the_input_is_left_alone(bandwidth, x):
    y = np.array([1.0, 5, 2, 4])
    y.flags.writeable = False
    result = diffuse(y, bandwidth, x, boundary="fixed")
    assert not np.shares_memory(result, y)
    assert_array_equal(result[[0, -1]], y[[0, -1]])


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_many_signals_equal_one_at_a_time(axis):
    y = np.random.default_rng(0).normal(size=(5, 70, 4))
    assert_allclose(diffuse(y, 2, axis=axis), np.apply_along_axis(diffuse, axis, y, 2), atol=1e-12)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((np.array([np.nan, np.inf, 2]), 1), {}, r"y\[1\] is inf"),
        ((np.ma.masked_equal([9, 9], 9), 1), {}, "all are NaN or masked"),
        (([1, 2], 1, [0, np.inf]), {}, r"x\[1\] is inf"),
        (([], 1), {}, "y is empty"),
        ((3.0, 1), {}, "y must be an array"),
        (([1, 2, 3], 1, [0, 1]), {}, "each of the 3 samples"),
        (([1, 2], -1), {}, "must not be negative"),
        (([1, 2], np.nan), {}, "bandwidth must be finite"),
        (([1, 2], None), {}, "got None"),
        (([1, 2], "auto"), {}, "got 'auto'"),
        (([1, 2], [1, 1]), {}, "an axis for each of the 2 bandwidths"),
        (([1, 2], 1), {"boundary": "wrap"}, "'reflect', 'fixed', 'periodic'"),
        (([1, 2], 1), {"period": 2}, "period needs"),
        (([1, 2], 1), {"axis": 1}, "out of bounds"),
        (([[1], [2]], 1), {}, "axis=0"),
        ((np.eye(3), np.ones((2, 3))), {}, "must be square"),
        ((np.eye(3), np.ones((2, 2))), {}, "singular"),
        ((np.eye(3), [1, 1], [0, 1, 2]), {}, "x must be 2 vectors"),
        ((np.eye(3), [1, 1], ([0, 1, 2], [0, 1, 5])), {}, "evenly spaced"),
        ((np.eye(3), [[100, 1], [0, 100]]), {}, "times as wide as the grid"),
    ],
)
def test_bad_input_names_its_cause(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        diffuse(*arguments, **options)
