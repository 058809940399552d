"""Factors, the transform, and reading and writing rows."""

import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest

from peakzoom.space.factors import Choice, Range
from peakzoom.space.search_space import SearchSpace, build_space

FACTORS = {
    "loading": (0.01, 10),
    "passes": Range(1, 9, step=3),
    "solvent": Choice(["THF", "DMF", 2]),
    "temp": (0.1, 0.7),
}
SPACE = build_space(FACTORS)


def test_ends_map_exactly_and_outside_values_are_not_clipped():
    points = SPACE.transform(SPACE.bounds.T)
    assert points.tolist() == [[0, 0, 0, 0], [1, 1, 2, 1]]
    assert np.array_equal(SPACE.inverse_transform(points), SPACE.bounds.T)
    np.testing.assert_allclose(SPACE.transform([100, 5, 1, -0.5]), [4 / 3, 0.5, 1, -1])


def test_points_next_to_the_ends_stay_in_range():
    space = build_space([(10.0**-exponent, 3) for exponent in range(1, 13)])
    settings = space.inverse_transform(np.repeat([[1e-18], [1 - 1e-16]], 12, axis=1))
    assert np.array_equal(settings, settings.clip(*space.bounds.T))


def test_three_decades_are_logarithmic_unless_stated():
    space = build_space([(0.01, 10), (0.011, 10), Range(0.01, 10, log=False), (0, 1e6)])
    assert space.is_log.tolist() == [True, False, False, False]
    assert [note.split()[0] for note in space.notes] == ["x1"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Range(0, 1, log=True), "low must be greater than 0"),
        (lambda: Choice(["THF", " thf"]), "must differ"),
        (lambda: Choice("ab"), "must be a list"),
        (lambda: build_space({"a": (2, 1)}), "'a'.*reversed"),
        (lambda: build_space({"a": ["x", "y"]}), "'a'.*Choice"),
        (lambda: build_space((0, 1), steps=[2]), "'x1'.*step must be from 0"),
        (lambda: build_space({"a": (0, 1)}, steps={"b": 0.1}), "got 'b'"),
        (lambda: build_space([(0, 1)] * 13), "at most 12"),
        (lambda: SPACE.transform([0, 1, 0, 0]), "'loading' is logarithmic"),
        (lambda: SPACE.parse_rows([[1, 1, "THF", 1], [1, 1, "DMS", 1]]), "row 1.*'DMS'.*'THF'"),
        (lambda: SPACE.parse_rows([1, "l", "THF", 1]), "row 0, factor 'passes': 'l'"),
        (lambda: SPACE.parse_rows({"loading": 1}), "'passes'.*not among"),
        (lambda: SPACE.parse_rows([[1, 2]]), "must have 4 values"),
        (SPACE.enumerate_points, "'loading' is continuous"),
    ],
)
def test_errors_name_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_rows_are_read_by_name_and_formatted_with_levels():
    columns = {"y": [0, 0], "temp": [0.2, 0.3], "solvent": [" dmf", "2.0"], "passes": [4, 7]}
    frame = pd.DataFrame({**columns, "loading": [1, 2]})
    expected = [[1, 4, 1, 0.2], [2, 7, 2, 0.3]]
    rows = SPACE.format_rows(expected)
    for x in (frame, frame.to_dict("list"), frame.to_dict("records"), rows, rows.tolist()):
        assert SPACE.parse_rows(x).tolist() == expected
    assert SPACE.parse_rows(frame.iloc[1]).tolist() == expected[1:]
    formatted = json.dumps(SPACE.format_settings(expected[0]))
    assert formatted == '{"loading": 1.0, "passes": 4, "solvent": "DMF", "temp": 0.2}'


def test_serialization_preserves_the_space():
    space = build_space(FACTORS, constraints="loading + temp <= 3")
    text = json.dumps(space.to_dict(), allow_nan=False)
    for copy in (SearchSpace.from_dict(json.loads(text)), pickle.loads(pickle.dumps(space))):
        assert (copy.factors, copy.names, copy.notes) == (space.factors, space.names, space.notes)
        assert copy.contains(copy.transform([[2, 1, 0, 0.5], [2.6, 1, 0, 0.5]])).tolist() == [1, 0]
        assert not copy.constraints.matrix.flags.writeable


def test_rounding_follows_the_spread_the_scale_and_the_steps():
    space = build_space([(0, 100), (1e-6, 1), Range(0, 1, step=0.1)])
    rounded = space.round_settings([[50.1234567, 1.234567e-5, 0.31], [50.3, 0.1234567, 2]])
    assert rounded.tolist() == [[50.12346, 1.2346e-5, 0.3], [50.3, 0.12346, 1]]


def test_the_last_step_is_a_face():
    factors = {"a": Range(1, 9, step=3), "b": Range(0, 1, step=1), "c": Range(0, 8, step=2)}
    space = build_space(factors, constraints="a + c <= 10")
    points = space.transform([[7, 0, 2], [4, 1, 4]])
    first, second = space.is_on_boundary(points)
    faces = [face for face, is_on in zip(space.face_names, first, strict=True) if is_on]
    assert faces == [("a", "high"), ("a + c <= 10", "constraint")]
    assert not second.any()


def test_finite_spaces_are_counted_and_enumerated():
    factors = [*[Range(0, 1, step=0.05)] * 4, Choice(["a", "b"])]
    space = build_space(factors, constraints="x1 + x2 + x3 + x4 = 1")
    points = space.enumerate_points()
    assert space.combination_count == len(np.unique(points, axis=0)) == 2 * math.comb(23, 3)
    assert space.contains(points).all()
    assert len(build_space(factors[3:]).enumerate_points()) == 42
    assert SPACE.combination_count == math.inf
