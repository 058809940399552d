"""Parsing constraints, and projecting, sampling and rounding within them."""

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, nnls

from peakzoom.space.factors import Choice, Range
from peakzoom.space.search_space import build_space

FACTORS = {"a": (0, 1), "b": (0, 1), "a-b (g/L)": (0, 1), "kind": Choice(["x", "y"])}


def build_mixture(part_count, factor=(0, 1)):
    constraint = LinearConstraint(np.ones(part_count), 1, 1)
    return build_space([factor] * part_count, constraints=constraint)


@pytest.mark.parametrize(
    ("constraint", "coefficients", "lower", "upper"),
    [
        ("a + 2*b <= 1", [1, 2, 0], -np.inf, 1),
        ("0.1 <= a - b ≤ 2", [1, -1, 0], 0.1, 2),
        ("2 >= a-b >= 1e-1", [1, -1, 0], 0.1, 2),
        ("a/2 + 1 ≥ 3(b - 0.5)", [0.5, -3, 0], -2.5, np.inf),
        ("a-b (g/L) + 2a = 1", [2, 0, 1], 1, 1),
        (([[1, 1, 0, 0]], [1]), [1, 1, 0], -np.inf, 1),
        ([([1, 1, 0, 0], 1)], [1, 1, 0], -np.inf, 1),
        (LinearConstraint([1, 0, 1, 0], 0.5, 1), [1, 0, 1], 0.5, 1),
    ],
)
def test_constraints_are_parsed(constraint, coefficients, lower, upper):
    parsed = build_space(FACTORS, constraints=constraint).constraints
    assert parsed.matrix.tolist() == [[*coefficients, 0]]
    assert (parsed.lower.item(), parsed.upper.item()) == (lower, upper)


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ("a + bb <= 1", "'bb' is not a factor"),
        ("a + kind <= 1", "'kind', which is a Choice"),
        ("a * b <= 1", "not linear"),
        ("1 / a <= 2", "not linear"),
        ("a^2 <= 1", "not linear"),
        ("log(a) <= 1", "not linear"),
        ("a + b", "needs <="),
        ("a + <= 1", "lacks its number"),
        ("(a <= 1", "unmatched"),
        ("a - a <= 1", "depends on no factor"),
        (([[1, 1]], [1]), r"shape \(k, 4\)"),
        (
            ["a + b >= 1.5", "a >= b", "a <= 0.2"],
            "satisfies 'a . b >= 1.5' and 'a <= 0.2'$",
        ),
    ],
)
def test_errors_name_the_cause(constraints, message):
    with pytest.raises(ValueError, match=message):
        build_space(FACTORS, constraints=constraints)


def test_a_space_can_be_empty_because_of_its_steps():
    with pytest.raises(ValueError, match=r"on the steps.*step 0.3.*x1 \+ x2 == 1"):
        build_mixture(2, Range(0, 1, step=0.3))


@pytest.mark.parametrize("dimension", [2, 5, 12])
def test_projection_satisfies_the_optimality_conditions(dimension):
    rng = np.random.default_rng(dimension)
    matrix = rng.normal(size=(8, dimension))
    limits = matrix @ rng.random(dimension) + 0.1
    space = build_space([(0, 1)] * dimension, constraints=(matrix, limits))
    normals = np.vstack([matrix, np.eye(dimension), -np.eye(dimension)])
    offsets = np.concatenate([limits, np.ones(dimension), np.zeros(dimension)])
    targets = rng.uniform(-1, 2, (200, dimension))
    for target, point in zip(targets, space.project(targets), strict=True):
        is_active = normals @ point > offsets - 1e-10
        assert nnls(normals.T * is_active, target - point)[1] < 1e-9


@pytest.mark.parametrize("factor", [Range(0, 1), Range(0, 1, step=0.05)])
def test_projection_reaches_vertices_and_edges_exactly(factor):
    vertex, edge = build_mixture(3, factor).project([[1.7, 0.2, 0.3], [0.9, 0.7, 0.1]])
    assert vertex.tolist() == [1, 0, 0]
    assert edge[2] == 0
    np.testing.assert_allclose(edge, [0.6, 0.4, 0])


@pytest.mark.parametrize(
    ("factors", "constraint"),
    [
        ([Range(0, 1, step=0.05)] * 4, "x1 + x2 + x3 + x4 == 1"),
        ([Range(0, 1, step=s) for s in (0.02, 0.05, 0.1)], "x1 + x2 + x3 == 1"),
        ([Range(0, 30, step=1)] * 3, "3x1 + 7x2 + 11x3 == 200"),
        ([Range(1, 1000, step=1, log=True)] * 2, "x1 + x2 <= 300"),
    ],
)
def test_stepped_projection_is_almost_the_nearest_point(factors, constraint):
    space = build_space(factors, constraints=constraint)
    targets = np.random.default_rng(0).random((100, space.dimension))
    least = np.linalg.norm(targets[:, None] - space.enumerate_points(), axis=2).min(axis=1)
    excess = np.linalg.norm(space.project(targets) - targets, axis=1) - least
    assert excess.mean() < 0.01


@pytest.mark.parametrize("part_count", [3, 12])
def test_mixture_samples_have_the_uniform_marginal(part_count):
    points = build_mixture(part_count).sample(2000, np.random.default_rng(0))
    quantiles = np.sort(1 - (1 - points) ** (part_count - 1), axis=0)
    assert np.abs(quantiles - np.linspace(0, 1, 2000)[:, None]).max() < 0.06


def test_samples_cover_a_thin_oblique_space():
    space = build_space([(0, 1)] * 2, constraints="0 <= x1 - x2 <= 0.001")
    points = space.sample(2000, np.random.default_rng(0))
    assert np.histogram(points[:, 0], 5, (0, 1))[0].min() > 330


def test_rounded_mixtures_have_few_digits_and_keep_absent_parts():
    space = build_mixture(5)
    points = space.project(np.random.default_rng(0).random((200, 5)))
    rounded = space.round_settings(points)
    assert np.array_equal(rounded, rounded.round(5))
    assert not rounded[points == 0].any()
    np.testing.assert_allclose(rounded, points, atol=3e-5)
    np.testing.assert_allclose(rounded.sum(axis=1), 1, rtol=1e-12)
