import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from peakzoom.designs.grids import build_cube_design
from peakzoom.fixed_designs.box_maximum import box_maximum
from peakzoom.models.polynomial import Polynomial, fit_polynomial, multi_indices

SHAPES = {
    "cap": (2, lambda x, y: -((x - 0.2) ** 2) - (y + 0.4) ** 2, [0.2, -0.4]),
    "bowl": (2, lambda x, y: (x - 0.2) ** 2 + (y + 0.4) ** 2, [-1, 1]),
    "saddle": (2, lambda x, y: (x - 0.2) ** 2 - (y + 0.4) ** 2, [-1, -0.4]),
    "outside": (2, lambda x, y: -((x - 3) ** 2) - (y - x / 4) ** 2, [1, 0.25]),
    "ramp": (2, lambda x, y: x - y**2, [1, 0]),
    "edge": (3, lambda x, y: x - 2 * x**3 - (y - 0.3) ** 2, [-1, 0.3]),
    "hill": (3, lambda x, y: x - x**3 - (y - 0.3) ** 2, [3**-0.5, 0.3]),
    "twins": (4, lambda x, y: -((x - 0.5) ** 2) * ((x + 0.7) ** 2 + 1e-6) - y**2, [0.5, 0]),
    "banana": (4, lambda x, y: -100 * (y - x**2) ** 2 - (x - 0.6) ** 2, [0.6, 0.36]),
    "offset": (4, lambda x, y: 1e6 - (x - 0.1) ** 2 - (y - 0.2) ** 2, [0.1, 0.2]),
}


def random_surfaces(degree, d, batch):
    indices = multi_indices(degree, d)
    coefficients = np.random.default_rng(degree + 10 * d).normal(size=(batch, len(indices)))
    # Half of them are pulled down at the faces, so that their maxima are inside.
    coefficients[::2, indices.max(axis=1) == degree // 2 * 2] -= 3
    return Polynomial(coefficients, np.zeros((batch, d)), np.ones(d), degree)


@pytest.mark.parametrize(("degree", "f", "location"), SHAPES.values(), ids=list(SHAPES))
def test_known_maxima(degree, f, location):
    design = build_cube_design(degree, 2)
    found, height = box_maximum(fit_polynomial(design, f(*design.T), degree))
    assert_allclose(found, location, atol=1e-7)
    assert_allclose(height, f(*location), atol=1e-8)


@pytest.mark.parametrize("degree", [2, 3])
def test_a_constant_has_its_own_height(degree):
    coefficients = 7 * np.eye(len(multi_indices(degree, 2)))[0]
    location, height = box_maximum(Polynomial(coefficients, np.zeros(2), np.ones(2), degree))
    assert height == 7
    assert np.all(np.abs(location) <= 1)


@pytest.mark.parametrize(
    ("degree", "d"), [(2, 1), (2, 3), (2, 6), (3, 2), (3, 5), (4, 1), (4, 3), (4, 6), (6, 2)]
)
def test_no_independent_search_finds_a_higher_point(degree, d):
    surfaces = random_surfaces(degree, d, 4)
    locations, heights = box_maximum(surfaces)
    assert np.all(np.abs(locations) <= 1)
    assert_allclose(surfaces(locations[:, None])[:, 0], heights)
    trials = np.clip(np.random.default_rng(0).uniform(-1.4, 1.4, (2000, d)), -1, 1)
    for k, height in enumerate(heights):
        start = trials[surfaces[k](trials).argmax()]
        peer = minimize(lambda z, p: -p(z[None])[0], start, (surfaces[k],), bounds=[(-1, 1)] * d)
        assert height >= -peer.fun - 1e-10
