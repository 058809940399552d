import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import expm

from peakzoom import diffuse

BOUNDARIES = ["reflect", "fixed", "periodic"]
OBLIQUE = np.array([[2.0, 0.7], [-1.5, 1.0]])


@pytest.mark.parametrize("boundary", ["reflect", "periodic"])
def test_a_bandwidth_per_axis_smooths_each_axis(boundary):
    y = np.random.default_rng(0).normal(size=(3, 20, 31))
    x = (np.linspace(0, 1, 20), np.linspace(500, 200, 31))
    expected = diffuse(y, 0.1, x[0], boundary=boundary, axis=1)
    expected = diffuse(expected, 25, x[1], boundary=boundary)
    assert_allclose(diffuse(y, [0.1, 25], x, boundary=boundary), expected, atol=1e-12)
    assert_allclose(diffuse(y, np.diag([0.1, 25]), x, boundary=boundary), expected, atol=1e-12)
    flipped = diffuse(y.T, [0.1, 25], x, boundary=boundary, axis=(1, 0))
    assert_allclose(flipped.T, expected, atol=1e-12)


def test_fixed_faces_equal_the_matrix_exponential():
    y = np.random.default_rng(0).normal(size=(7, 9))
    first, second = (np.diff(np.eye(n + 2)[:, 1:-1], 2, axis=0) for n in y.shape)
    generator = 2**2 / 2 * np.kron(first, np.eye(9)) + 3**2 / 2 * np.kron(np.eye(7), second)
    generator *= np.pad(np.ones((5, 7)), 1).reshape(-1, 1)
    expected = expm(generator) @ y.ravel()
    assert_allclose(diffuse(y, [2, 3], boundary="fixed").ravel(), expected, atol=1e-12)


@pytest.mark.parametrize("boundary", BOUNDARIES)
@pytest.mark.parametrize(
    ("matrix", "side"),
    [
        (OBLIQUE, 61),
        ([[3, 0], [1.3, 0.05]], 101),
        ([[0.3, 0.1], [0.1, 0.2]], 21),
        ([[1, 0.5, 0], [0, 1, -0.6], [0.3, 0, 0.8]], 29),
    ],
)
def test_a_spike_spreads_with_covariance_h_h_transposed(boundary, matrix, side):
    matrix = np.array(matrix)
    offsets = np.indices((side,) * len(matrix)) - side // 2
    spike = (offsets == 0).all(axis=0)
    kernel = diffuse(spike, matrix, boundary=boundary).ravel()
    offsets = offsets.reshape(len(matrix), -1)
    assert kernel.sum() == pytest.approx(1)
    assert_allclose((offsets * kernel) @ offsets.T, matrix @ matrix.T, atol=1e-5)


@given(st.integers(0, 2**32), st.sampled_from(BOUNDARIES))
def test_a_matrix_keeps_the_laws_of_diffusion_up_to_the_edges(seed, boundary):
    rng = np.random.default_rng(seed)
    y, matrix = rng.normal(size=(2, 9, 14)), rng.normal(size=(2, 2))
    once = diffuse(y, matrix, boundary=boundary)
    wider = diffuse(y, np.sqrt(2) * matrix, boundary=boundary)
    assert_allclose(diffuse(once, matrix, boundary=boundary), wider, atol=1e-10)
    if boundary == "fixed":
        assert_allclose(once[:, [0, -1]], y[:, [0, -1]], atol=1e-12)
        assert_allclose(once[..., [0, -1]], y[..., [0, -1]], atol=1e-12)
    else:
        assert_allclose(once.mean(axis=(1, 2)), y.mean(axis=(1, 2)), atol=1e-12)


def test_a_matrix_is_in_the_units_and_directions_of_x():
    y = np.random.default_rng(0).normal(size=(15, 18))
    x = (0.1 * np.arange(15), -30.0 * np.arange(18))
    assert_allclose(diffuse(y, np.diag([0.1, -30]) @ OBLIQUE, x), diffuse(y, OBLIQUE), atol=1e-10)


def test_a_rotation_of_the_matrix_columns_changes_nothing():
    y = np.random.default_rng(0).normal(size=(15, 18))
    rotation = np.array([[0.6, -0.8], [0.8, 0.6]])
    assert_allclose(diffuse(y, 2 * rotation), diffuse(y, 2, axis=(0, 1)), atol=1e-10)


def test_a_zero_bandwidth_leaves_its_axis_alone():
    y = np.random.default_rng(0).normal(size=(6, 8))
    assert_allclose(diffuse(y, [0, 2], boundary="fixed"), diffuse(y, 2, boundary="fixed"))


def test_grid_coordinates_may_be_rounded():
    y = np.random.default_rng(0).normal(size=(7, 10))
    x = (np.linspace(0, 1, 7), np.linspace(0, 1, 10))
    rounded = (x[0].round(4), x[1].astype(np.float32))
    assert_allclose(diffuse(y, [0.2, 0.3], rounded), diffuse(y, [0.2, 0.3], x))
