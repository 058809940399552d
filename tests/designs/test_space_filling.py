"""Spread, balance and rank of space-filling designs."""

import math

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from peakzoom.designs.space_filling import generate_space_filling
from peakzoom.space.factors import Choice, Range
from peakzoom.space.search_space import build_space


def generate_design(factors, count, existing=None, constraints=None):
    space = build_space(factors, constraints=constraints)
    return generate_space_filling(space, count, np.random.default_rng(count), existing)


def compute_ranks(points):
    linear = np.column_stack([np.ones(len(points)), points])
    quadratic = (linear[:, :, None] * linear[:, None]).reshape(len(points), -1)
    return tuple(np.linalg.matrix_rank(features, 1e-7) for features in (linear, quadratic))


@pytest.mark.parametrize(("dimension", "count"), [(2, 12), (4, 30), (8, 100), (5, 300)])
def test_designs_are_latin_hypercubes_with_more_spread_than_random_ones(dimension, count):
    points = generate_design([(0, 1)] * dimension, count)
    assert np.all(np.arange(count) == np.sort(np.floor(points * count), axis=0).T)
    rng = np.random.default_rng(0)
    assert pdist(points).min() > max(pdist(rng.permuted(points, axis=0)).min() for _ in range(50))


@pytest.mark.parametrize("step", [None, 0.5, 1])
@pytest.mark.parametrize("dimension", [1, 2, 3, 4, 5])
def test_rank_is_as_high_as_the_count_allows(dimension, step):
    term_count = math.comb(dimension + 2, 2) - dimension * (step == 1)
    for count in range(1, 26):
        points = generate_design([Range(0, 1, step=step)] * dimension, count)
        assert compute_ranks(points) == (min(count, dimension + 1), min(count, term_count))


def test_a_mixture_design_has_the_rank_of_a_scheffe_quadratic():
    factors = [Range(0, 1, step=0.25)] * 4
    assert compute_ranks(generate_design(factors, 10, None, "x1 + x2 + x3 + x4 = 1")) == (4, 10)


@pytest.mark.parametrize(("count", "tolerance"), [(12, 0), (24, 0), (48, 1), (300, 3)])
def test_levels_and_pairs_of_levels_are_balanced(count, tolerance):
    points = generate_design([Choice(list("abcd")), Range(0, 1, step=0.5), (0, 1)], count)
    table = np.histogram2d(points[:, 0], points[:, 1], (4, 3))[0]
    assert np.ptp(table.sum(axis=0)) == np.ptp(table.sum(axis=1)) == 0
    assert np.abs(table - count / 12).max() <= tolerance


def test_new_points_fill_the_gaps_of_existing_ones():
    existing = generate_design([(0, 1)] * 2, 30) * [0.5, 1]
    assert generate_design([(0, 1)] * 2, 8, existing)[:, 0].min() > 0.5


def test_an_exhausted_space_is_replicated_evenly():
    points = generate_design([Choice(list("abc"))], 8, np.array([[0.0]]))
    assert np.bincount(points[:, 0].astype(int)).tolist() == [2, 3, 3]
