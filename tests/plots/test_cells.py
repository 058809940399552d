import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from peakzoom.plots.cells import cell_means


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(1, 9), st.integers(1, 3000), st.floats(-1e6, 1e6))
def test_cell_means_of_a_plane_lie_on_the_plane(dimension, n, offset):
    x = offset + np.random.default_rng(n).random((n, dimension))
    slopes = np.arange(1.0, dimension + 1)
    cells = cell_means(x, x @ slopes, max_count=500)
    assert 0 < len(cells.y) <= 500
    assert cells.y == pytest.approx(cells.x @ slopes, rel=1e-10)


def test_a_few_distinct_points_are_kept_apart():
    sites = np.random.default_rng(0).random((200, 6)) * [1e-6, 1, 1e9, 1, 1, 0]
    cells = cell_means(np.repeat(sites, 50, axis=0), np.repeat(np.arange(200.0), 50))
    assert sorted(cells.y) == list(range(200))


def test_a_stage_of_failures_has_no_cells():
    cells = cell_means(np.ones((3, 2)), np.array([np.nan, np.inf, -np.inf]))
    assert cells.x.shape == (0, 2)
