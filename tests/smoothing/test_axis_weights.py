import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad

from peakzoom.smoothing.axis_weights import (
    diffusion_weights,
    kernel_weights,
    local_polynomial_weights,
)
from peakzoom.smoothing.diffusion import diffuse

NODES, TARGETS = np.linspace(0, 1, 21), np.linspace(0, 1, 38)


@pytest.mark.parametrize("degree", range(6))
@pytest.mark.parametrize("bandwidth", [0.001, 0.3, 1])
def test_local_polynomials_reproduce_their_degree_up_to_the_ends(degree, bandwidth):
    weights = local_polynomial_weights(NODES, TARGETS, bandwidth, degree)
    assert_allclose(weights @ (NODES + 1) ** degree, (TARGETS + 1) ** degree, rtol=1e-7)


def test_local_polynomials_equal_weighted_least_squares():
    y = np.random.default_rng(0).normal(size=21)
    smoothed = local_polynomial_weights(NODES, TARGETS, 0.3, 3) @ y
    for target, found in zip(TARGETS, smoothed, strict=True):
        root = np.maximum(1 - ((NODES - target) / 0.3) ** 2, 0)
        assert_allclose(found, np.polyfit(NODES - target, y, 3, w=root)[-1], atol=1e-10)


@pytest.mark.parametrize(
    ("degree", "kernel"),
    [
        (1, lambda u: 15 / 16 * (1 - u**2) ** 2),
        (3, lambda u: 105 / 64 * (1 - u**2) ** 2 * (1 - 3 * u**2)),
    ],
)
def test_kernel_weights_integrate_the_known_kernels_over_cells(degree, kernel):
    edges = np.clip((NODES[:, None] + [-0.025, 0.025] - 0.43) / 0.3, -1, 1)
    expected = [quad(kernel, *cell)[0] for cell in edges]
    assert_allclose(kernel_weights(NODES, np.array([0.43]), 0.3, degree)[0], expected, atol=1e-12)


@pytest.mark.parametrize("bandwidth", [0.01, 0.3, 1, 5])
def test_kernel_weights_sum_to_one_up_to_the_ends(bandwidth):
    assert_allclose(kernel_weights(NODES, TARGETS, bandwidth, 2).sum(axis=1), 1)


def test_diffusion_weights_diffuse():
    y = np.random.default_rng(0).normal(size=21)
    assert_allclose(diffusion_weights(NODES, NODES, 0.1) @ y, diffuse(y, 0.1, NODES), atol=1e-12)
