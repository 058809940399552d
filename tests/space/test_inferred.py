"""Spaces inferred from data."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from peakzoom.space.factors import Choice, Range
from peakzoom.space.inferred import infer_space, replace_bounds


def infer_from_rows(rows):
    return infer_space(dict(zip("abcdefgh", np.transpose(rows), strict=False)))[0]


def test_columns_become_factors():
    space, settings = infer_space(
        {
            "solvent": ["THF", "thf ", "none", "THF", "none", "THF"],
            "lot": pd.Series([7, 3, 3, 7, 7, 3], dtype="category"),
            "dose": [0.1, 1, 10, 100, 1, 0.1],
            "stirred": ["5", "5", "2", "2", "5", "2"],
        }
    )
    assert space.factors == (
        Choice(["none", "THF"]),
        Choice([3, 7]),
        Range(0.1, 100, log=True),
        Range(2, 5, step=3, log=False),
    )
    assert settings[1].tolist() == [1, 0, 1, 5]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"a": [1, 2, "3..5", 4]}, "row 2, factor 'a': '3..5'"),
        ({"a": ["x", "y", None, "x"]}, "row 2, factor 'a'.*missing"),
        ({"a": [1, 2, 3], "b": [4, 4, 4]}, "'b' is 4 in every run"),
        ({"a": [1, 2, 3, 5], "b": [3, 5, 7, 11]}, "'a', 'b' move together"),
        ({"a": [1, 2, 3], "b": [1, 2]}, "one length"),
    ],
)
def test_errors_name_the_cause(columns, message):
    with pytest.raises(ValueError, match=message):
        infer_space(columns)


@pytest.mark.parametrize(("total", "decimals"), [(1, 15), (1, 3), (100, 0), (250, 1)])
def test_rounded_mixtures_are_recognised_among_other_factors(total, decimals):
    rng = np.random.default_rng(0)
    parts = (total * rng.dirichlet(np.ones(4), 30)).round(decimals)
    space = infer_from_rows(np.column_stack([parts, rng.random((30, 2)) * [1e-3, 50]]))
    assert space.constraints.descriptions == (f"a + b + c + d == {total}",)
    assert space.constraints.descriptions[0] in space.notes[-1]


def test_a_mixture_with_a_part_left_out_keeps_its_limit_in_wider_bounds():
    rows = np.array([row for row in product(range(4), repeat=3) if sum(row) <= 3]) / 3
    space = replace_bounds(infer_from_rows(rows.round(3)), [(-1, 2)] * 3)
    assert space.constraints.descriptions == ("a + b + c <= 1",)
    assert space.bounds.tolist() == [[0, 1]] * 3


def test_a_trend_on_a_composite_design_ends_at_the_factorial_corner():
    axial = 2**0.5 * np.vstack([np.eye(2), -np.eye(2)])
    space = infer_from_rows([*product((-1, 1), repeat=2), *axial, (0, 0)])
    for direction in ([10, 10], [10, 8]):
        end = space.inverse_transform(space.project([direction]))
        np.testing.assert_allclose(end, [[1, 1]], atol=0.01)
    assert not replace_bounds(space, [(-2, 2)] * 2).constraints


@pytest.mark.parametrize(
    "is_measured",
    [lambda a, b: a**2 + b**2 < 1, lambda a, b: a < b, lambda a, b: abs(a + b) < 0.4],
    ids=["disc", "triangle", "correlated"],
)
def test_empty_corners_are_excluded(is_measured):
    rows = np.random.default_rng(0).uniform(-1, 1, (5000, 2))
    rows = rows[is_measured(*rows.T)]
    space = infer_from_rows(rows)
    assert space.contains(space.transform(rows)).all()
    samples = space.inverse_transform(space.sample(1000, np.random.default_rng(1)))
    assert is_measured(*samples.T).mean() > 0.9


@pytest.mark.parametrize("shape", [(8, 2), (20, 5), (300, 4)])
def test_uniform_data_get_no_constraints(shape):
    rng = np.random.default_rng(0)
    assert not any(infer_from_rows(rng.random(shape)).constraints for _ in range(20))
