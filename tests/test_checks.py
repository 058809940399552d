import numpy as np
import pytest

from peakzoom import checks


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([], "y is empty"),
        ([1, np.nan], r"y\[1\] is nan"),
        ([[0, 1], [-np.inf, 2]], r"y\[1, 0\] is -inf"),
        (np.ma.array([1, 2], mask=[0, 1]), r"y\[1\] is nan"),
        (["a"], "real numbers"),
        ([1j], "complex"),
        ([[1], [1, 2]], "real numbers"),
    ],
)
def test_bad_arrays_are_named(values, message):
    with pytest.raises(ValueError, match=message):
        checks.finite_array(values, "y")


@pytest.mark.parametrize(
    ("bounds", "message"),
    [([(0, 1), (2, 1)], r"bounds\[1\].*reversed"), ([(1, 1)], "empty"), ([0, 1, 2], "shape")],
)
def test_bad_bounds_are_named(bounds, message):
    with pytest.raises(ValueError, match=message):
        checks.as_bounds(bounds)


def test_one_pair_of_bounds_is_one_dimension():
    assert checks.as_bounds((0, 1)).tolist() == [[0, 1]]


@pytest.mark.parametrize("value", [1e6, np.int32(10**6), 10**6])
def test_whole_numbers_of_any_type(value):
    number = checks.whole_number(value, "budget")
    assert (number, type(number)) == (10**6, int)


@pytest.mark.parametrize("value", [2.5, True, "3", np.nan, np.inf, 0, 11])
def test_other_values_are_no_whole_number_in_range(value):
    with pytest.raises(ValueError, match="budget must be"):
        checks.whole_number(value, "budget", maximum=10)
