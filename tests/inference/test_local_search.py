import numpy as np
import pytest
from numpy.testing import assert_allclose

from peakzoom.inference.local_search import find_local_maxima
from peakzoom.inference.region import Region
from peakzoom.space.factors import Choice, Range
from peakzoom.space.search_space import build_space

CUBE = dict.fromkeys("abc", (0, 1))


@pytest.mark.parametrize(
    ("factors", "constraints", "target", "expected"),
    [
        (CUBE, None, [0.3, 0.6, 0.9], [0.3, 0.6, 0.9]),
        (CUBE, None, [1.4, 0.6, -2], [1, 0.6, 0]),
        (CUBE, "a + b + c == 1", [0.8, 0.6, -0.5], [0.6, 0.4, 0]),
        (CUBE, "a + b <= 1", [0.8, 0.6, 0.5], [0.6, 0.4, 0.5]),
        (
            CUBE | {"a": Range(0, 1, step=0.25), "c": Choice(["x", "z"])},
            None,
            [0.3, 0.6, 1],
            [0.25, 0.6, 1],
        ),
    ],
)
def test_the_climb_finds_the_projection_of_a_point(factors, constraints, target, expected):
    space = build_space(factors, constraints=constraints)
    starts = space.sample(1, np.random.default_rng(0))
    points, _ = find_local_maxima(lambda x: -np.sum((x - target) ** 2, axis=1), space, starts)
    assert_allclose(points[0], expected, atol=1e-5)


def test_a_region_holds_its_level_of_normal_draws_and_reads_frames_by_name():
    space, rng = build_space({"a": (0, 10), "b": (0, 1)}), np.random.default_rng(1)
    draws, fresh = 0.5 + rng.normal(size=(2, 4000, 2)) @ [[0.05, 0.04], [0, 0.01]]
    region = Region.from_draws(space, draws, np.zeros(4000, dtype=np.intp), 0.9)
    is_inside = region.contains(fresh * [10, 1])
    assert is_inside.mean() == pytest.approx(0.9, abs=0.02)
    assert np.array_equal(region.contains({"b": fresh[:, 1], "a": 10 * fresh[:, 0]}), is_inside)
    stretched = region.include_point(np.array([0.9, 0.1]))
    assert stretched.contains([9, 0.1])
    assert stretched.contains(fresh[is_inside] * [10, 1]).all()
