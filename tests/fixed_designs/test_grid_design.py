import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import LinearConstraint, minimize
from scipy.spatial import KDTree

from peakzoom.designs.grids import regular_grid
from peakzoom.fixed_designs.domain import build_domain
from peakzoom.fixed_designs.grid_design import build_full_grid, build_near_uniform


def simplex(d):
    return build_domain([(0, 1)] * d, (np.ones(d), 1))


def test_a_perfect_power_gives_the_regular_grid():
    domain = build_domain([(2, 3), (-5, 5), (0, 1)])
    assert_array_equal(build_near_uniform(domain, 343).points, regular_grid(domain.bounds, 7))
    assert_array_equal(build_full_grid(domain, 7).points, regular_grid(domain.bounds, 7))


@given(st.integers(1, 4), st.integers(100, 3000), st.booleans())
def test_any_size_is_met_with_even_gaps(d, size, constrained):
    domain = simplex(d) if constrained else build_domain([(0, 1)] * d)
    points = build_near_uniform(domain, size).points
    assert points.shape == (size, d)
    assert domain.contains(points).all()
    trials = np.random.default_rng(0).random((3000, d))
    inside = domain.contains(trials)
    step, tree = (inside.mean() / size) ** (1 / d), KDTree(points)
    assert tree.query(points, 2)[0][:, 1].min() > 0.9 * step
    assert tree.query(trials[inside])[0].max() < (1 + np.sqrt(d)) * step


def test_a_small_domain_in_wide_bounds_needs_no_large_grid():
    domain = build_domain([(0, 1000)] * 3, (np.ones(3), 1))
    assert_allclose(domain.extent, [(0, 1)] * 3, atol=1e-5)
    assert np.prod(build_near_uniform(domain, 500).shape) < 6 * 500


def test_a_gap_is_filled_from_its_neighbours():
    design = build_full_grid(build_domain([(0, 1)] * 2), 5)
    plane = design.points @ [2.0, -3.0]
    keep = np.arange(25) != 12
    assert_allclose(
        design.select_nodes(keep).fill_grid(plane[None, keep]).ravel(), plane, atol=1e-15
    )


def test_cubes_move_to_the_nearest_place_where_they_fit():
    domain, width = simplex(3), 0.05
    assert domain.max_half_width == pytest.approx(1 / 6)
    centres = np.random.default_rng(0).random((10, 3))
    for centre, shifted in zip(centres, domain.shift_inside(centres, width), strict=True):
        peer = minimize(
            lambda x, centre=centre: np.sum((x - centre) ** 2),
            centre,
            bounds=[(width, 1 - width)] * 3,
            constraints=LinearConstraint(np.ones(3), ub=1 - 3 * width),
            tol=1e-14,
        )
        assert_allclose(shifted, peer.x, atol=1e-6)


def test_scipy_constraints_may_have_two_sides():
    domain = build_domain(
        [(0, 1)] * 2, LinearConstraint([[1, 1], [1, -1]], [0.5, -np.inf], [1.5, 0])
    )
    points = np.array([[0.4, 0.6], [0.1, 0.2], [0.8, 0.9], [0.6, 0.4]])
    assert domain.contains(points).tolist() == [True, False, False, False]


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        (([[1, 1]], [-1]), "no room"),
        (LinearConstraint([1, 1], 1, 1), "for an equality"),
        (([[1, 1, 1]], [1]), "shape"),
        (([[1, 1]], [1, 2]), "shape"),
        (([[0, 0]], [1]), "depends on no factor"),
        (([[1, np.nan]], [1]), "finite"),
        ({"type": "ineq"}, "pair"),
    ],
)
def test_bad_constraints_are_named(constraints, message):
    with pytest.raises(ValueError, match=message):
        build_domain([(0, 1)] * 2, constraints)
