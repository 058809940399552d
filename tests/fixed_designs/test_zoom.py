import numpy as np
import pytest
from numpy.testing import assert_allclose
from statsmodels.regression.linear_model import OLS

import peakzoom as pz
from peakzoom.experiments.problems import BELITSER
from peakzoom.fixed_designs.zoom import Zoom

BOUNDS = np.array([[0.0, 10.0], [-1.0, 1.0]])


@pytest.mark.parametrize(("degree", "levels"), [(2, 1), (3, 2), (4, 2), (5, 3)])
def test_the_design_is_the_pilot_plus_multiples_of_delta(degree, levels):
    points = Zoom(np.array([4.0, 0.1]), 0.05, BOUNDS, degree).points
    steps = range(-levels, levels + 1)
    expected = [[4 + 0.5 * i, 0.1 + 0.1 * j] for i in steps for j in steps]
    assert_allclose(points, expected, atol=1e-14)


def test_a_cube_across_the_bounds_is_shifted_whole():
    points = Zoom(np.array([9.9, -1.0]), 0.1, BOUNDS).points
    assert_allclose([points.min(axis=0), points.max(axis=0)], [[8, -1], [10, -0.6]])


@pytest.mark.parametrize("failures", [0, 0.3])
def test_the_second_stage_fit_and_its_test_equal_statsmodels(failures):
    rng = np.random.default_rng(0)

    def f(x):
        return np.where(rng.random(len(x)) < failures, np.nan, BELITSER.measure(x, rng))

    peak = pz.two_stage(f, BELITSER.bounds, vectorized=True)
    x, y = peak.stages[1].x, peak.stages[1].y
    a, b = x.T
    quadratic = OLS(y, np.column_stack([a**0, a, b, a * a, a * b, b * b]), missing="drop").fit()
    assert_allclose(peak.surface(x[np.isfinite(y)]), quadratic.fittedvalues, atol=1e-10)
    _, ca, cb, caa, cab, cbb = quadratic.params
    assert_allclose(peak.location, np.linalg.solve([[2 * caa, cab], [cab, 2 * cbb]], [-ca, -cb]))
    cells = OLS(y, np.eye(9).repeat(70, axis=0), missing="drop").fit()
    statistic, p_value, df = cells.compare_f_test(quadratic)
    assert_allclose(peak.lack_of_fit, [statistic, df, cells.df_resid, p_value])


def test_a_batch_equals_its_runs_one_by_one():
    rng = np.random.default_rng(1)
    pilots, means = rng.uniform(*BOUNDS.T, (6, 2)), rng.normal(size=(6, 25))
    batch = Zoom(pilots, 0.1, BOUNDS, 3)
    locations, heights = batch.find_maximum(batch.fit(means))
    for k in range(6):
        one = Zoom(pilots[k], 0.1, BOUNDS, 3)
        assert_allclose(np.hstack(one.find_maximum(one.fit(means[k]))), [*locations[k], heights[k]])
