import multiprocessing
import tracemalloc

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from peakzoom.designs.grids import regular_grid
from peakzoom.models.polynomial import monomials
from peakzoom.smoothing.loess import loess, loess_matrix


def row_by_definition(x, point, neighbours, degree):
    distances = np.linalg.norm(x - point, axis=1)
    radius = np.sort(distances)[neighbours - 1]
    roots = np.clip(1 - (distances / radius) ** 3, 0, None) ** 1.5
    return np.linalg.pinv(monomials((x - point) / radius, degree) * roots[:, None])[0] * roots


@given(
    seed=st.integers(0, 999),
    n=st.integers(60, 700),
    d=st.integers(1, 4),
    degree=st.integers(0, 1),
    layout=st.sampled_from(["uniform", "clustered", "rounded"]),
)
def test_the_tree_finds_the_neighbours_of_the_definition(seed, n, d, degree, layout):
    rng = np.random.default_rng(seed)
    x = rng.random((n, d))
    if layout == "clustered":
        x = x * rng.choice([0.01, 1, 5], (n, 1)) + rng.choice([0, 20], (n, 1))
    if layout == "rounded":
        x = np.round(x * n ** (1 / d))
    neighbours = rng.integers(40, n + 1)
    matrix = loess_matrix(x, span=neighbours / n, degree=degree, normalize=False).toarray()
    for k in rng.choice(n, 15):
        assert_allclose(matrix[k], row_by_definition(x, x[k], neighbours, degree), atol=1e-9)


def test_ties_on_a_grid_get_no_weight_and_keep_its_symmetry():
    x = regular_grid(np.array([[0, 1.0], [0, 1.0]]), 11)
    # The 14th to 21st neighbours of the centre are all a knight's move away.
    for neighbours in (14, 21):
        row = loess_matrix(x, [0.5, 0.5], span=neighbours / 121, degree=1)
        weights = row.toarray().reshape(11, 11)
        assert row.nnz == 13
        assert_allclose(weights, np.rot90(weights), atol=1e-14)


def test_the_matrix_gives_the_fit():
    rng = np.random.default_rng(0)
    x, points = rng.random((300, 2)), rng.random((9, 2))
    y, weights = rng.random((2, 300))
    matrix = loess_matrix(x, points, span=0.2, weights=weights)
    assert_allclose(matrix @ y, loess(x, y, span=0.2, weights=weights).predict(points))


def large_fit():
    rng = np.random.default_rng(1)
    return loess(rng.random((3000, 2)).round(2), rng.random(3000), span=0.05)


def test_a_value_depends_on_neither_the_threads_nor_the_other_points(monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 1)
    alone = large_fit()
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 7)
    assert_array_equal(large_fit().fitted, alone.fitted)
    points = np.random.default_rng(2).random((200, 2))
    assert_array_equal(alone.predict(points)[::9], alone.predict(points[::9]))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="cannot fork")
def test_a_process_forked_after_a_threaded_fit_can_fit(monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 2)
    expected, context = large_fit().fitted, multiprocessing.get_context("fork")
    child = context.Process(target=lambda: assert_array_equal(large_fit().fitted, expected))
    child.daemon = True
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_memory_does_not_grow_with_the_neighbourhood(monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 2)
    x = np.linspace(0, 1, 4000)
    loess(x[:10], x[:10])
    tracemalloc.start()
    errors = loess(x, np.cos(40 * x), span=1).standard_errors
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert errors.min() > 0
    assert peak < 1000 * len(x)
