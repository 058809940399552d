import numpy as np
import pytest
from numpy.testing import assert_allclose

from peakzoom.smoothing.heat import uneven
from peakzoom.smoothing.heat.mesh import compute_cell_widths
from peakzoom.smoothing.heat.oblique import decompose_covariance
from peakzoom.smoothing.heat.rational import POLES, RESIDUES


def test_the_rational_function_is_exp_on_the_negative_axis():
    x = -np.append(0, np.geomspace(1e-6, 1e12, 5000))
    assert_allclose((RESIDUES / (POLES - x[:, None])).sum(axis=1).real, np.exp(x), 0, 1e-13)


@pytest.mark.parametrize("closing", [0.7, np.inf])
@pytest.mark.parametrize("max_cached_size", [0, 100])
def test_leverage_is_the_diagonal_of_the_weights(closing, max_cached_size, monkeypatch):
    monkeypatch.setattr(uneven, "MAX_CACHED_SIZE", max_cached_size)
    gaps = np.append(np.random.default_rng(0).uniform(0.01, 2, 19), closing)
    diffusion = uneven.CellDiffusion(compute_cell_widths(gaps), gaps, 3.0)
    weights = diffusion(np.eye(20))
    assert_allclose(weights.sum(axis=0), 1)
    assert_allclose(diffusion.compute_leverage(), weights.diagonal(), atol=1e-13)


@pytest.mark.parametrize("dimension", [2, 3, 4, 5])
def test_lattice_directions_add_up_to_the_covariance(dimension):
    for matrix in np.random.default_rng(dimension).normal(size=(8, dimension, dimension)):
        directions, weights = decompose_covariance(matrix @ matrix.T)
        assert (weights > 0).all()
        assert_allclose((directions.T * weights) @ directions, matrix @ matrix.T, atol=1e-8)
