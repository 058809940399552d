import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from peakzoom.models.polynomial import Polynomial, fit_polynomial, multi_indices


def test_multi_indices_go_by_degree_then_in_dictionary_order():
    rows = [tuple(row) for row in multi_indices(4, 3).tolist()]
    assert len(set(rows)) == math.comb(7, 3)
    assert rows == sorted(rows, key=lambda row: (sum(row), row))


def test_derivatives_of_every_order_are_in_the_units_of_x():
    x = np.random.default_rng(0).uniform([10, -0.1], [30, 0.1], (60, 2))
    surface = fit_polynomial(x, x[:, 0] ** 2 * x[:, 1] + 5 * x[:, 1] ** 3, 3)
    a, b = point = [12.0, 0.05]
    expected = [
        a * a * b + 5 * b**3,
        [2 * a * b, a * a + 15 * b * b],
        [[2 * b, 2 * a], [2 * a, 30 * b]],
        [[[0, 2], [2, 0]], [[2, 0], [0, 30]]],
        np.zeros((2, 2, 2, 2)),
    ]
    for order, derivative in enumerate(expected):
        assert np.shape(surface.derivative(point, order)) == np.shape(derivative)
        assert_allclose(surface.derivative(point, order), derivative, atol=1e-8)


def test_a_far_offset_costs_no_accuracy():
    x = 1e9 + np.arange(7.0)
    assert_allclose(fit_polynomial(x, (x - 1e9) ** 4, 4)([[1e9 + 2.5]]), 2.5**4)


def test_a_batch_equals_its_members():
    rng = np.random.default_rng(1)
    batch = Polynomial(rng.normal(size=(4, 10)), rng.normal(size=(4, 2)), np.array([2, 0.5]), 3)
    points = rng.normal(size=(4, 5, 2))
    for k in range(4):
        assert_allclose(batch(points)[k], batch[k](points[k]))
        assert_allclose(batch.derivative(points[:, 0], 2)[k], batch[k].derivative(points[k, 0], 2))


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([0, 1, 1], [1, 2, 3], "only 2 of the 3 coefficients"),
        ([0, 1, 2], [1, 2], "3 points"),
        ([0, 1, 2], [1, np.nan, 2], "finite"),
        ([], [], "empty"),
    ],
)
def test_bad_input_is_named(x, y, message):
    with pytest.raises(ValueError, match=message):
        fit_polynomial(x, y, 2)
