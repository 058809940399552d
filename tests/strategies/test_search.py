"""What holds for every search, whatever the function."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from peakzoom.peak import Stage
from peakzoom.space.search_space import build_space
from peakzoom.strategies.search import SearchState
from peakzoom.strategies.settings import SearchSettings

SQUARE = build_space([(0, 1)] * 2)


@pytest.fixture(scope="module")
def search(run_search, noisy_hill):
    return run_search(noisy_hill, 2, 60)


@settings(max_examples=20)
@given(
    dimension=st.integers(1, 3),
    stages=st.integers(2, 4),
    extra=st.integers(0, 100),
    focus=st.sampled_from(["both", "location", "height"]),
    noise=st.sampled_from([0, 1e-6, 0.1, 10]),
    failure_rate=st.sampled_from([0, 0.5]),
    seed=st.integers(0, 1000),
)
def test_any_search_spends_its_budget_in_bounds_and_gives_a_coherent_peak(
    run_search, dimension, stages, extra, focus, noise, failure_rate, seed
):
    frequencies = np.random.default_rng(seed).normal(0, 2, (dimension, 3))

    def measure(x, rng):
        y = np.sin(x @ frequencies).sum(axis=1) + rng.normal(0, noise, len(x))
        return np.where(rng.random(len(x)) < failure_rate, np.nan, y)

    budget, bounds = 2 * dimension + 3 * stages - 1 + extra, [(-1, 2)] * dimension
    peak = run_search(measure, bounds, budget, seed, stages=stages, focus=focus).build_peak()
    sizes, x = [len(stage.y) for stage in peak.stages], np.vstack([s.x for s in peak.stages])
    assert (sum(sizes), len(sizes)) == (budget, stages)
    assert np.ptp(sizes) <= 1
    assert np.all((x >= -1) & (x <= 2))
    low, high = peak.location_interval.T
    assert np.all((low >= -1) & (low <= peak.location) & (peak.location <= high) & (high <= 2))
    assert peak.height_interval[0] <= peak.height <= peak.height_interval[1]
    assert peak.region.contains(peak.location)
    json.dumps(peak.to_dict(), allow_nan=False)


def test_the_order_of_rows_changes_nothing(search):
    order = np.random.default_rng(1).permutation(15)
    shuffled = tuple(Stage(stage.x[order], stage.y[order]) for stage in search.stages)
    peak, expected = SearchState(search.settings, shuffled).build_peak(), search.build_peak()
    assert_allclose(peak.location_interval, expected.location_interval, atol=1e-7)
    assert_array_equal(
        SearchState(search.settings, shuffled[:3]).plan_next_batch(), search.stages[3].x
    )


@pytest.mark.parametrize(("origin", "scale"), [(0, 1e-200), (0, 1e200), (1e6, 1)])
def test_units_do_not_matter(search, origin, scale):
    low, side = np.array([1e5, -3e-9]), np.array([4e6, 5e-9])
    space = build_space(np.column_stack([low, low + side]))
    stages = tuple(Stage(low + side * s.x, origin + scale * s.y) for s in search.stages)
    peak = SearchState(SearchSettings.from_arguments(space, budget=60, seed=0), stages).build_peak()
    expected = search.build_peak()
    assert_allclose(
        (peak.location_interval.T - low) / side, expected.location_interval.T, atol=1e-4
    )
    assert_allclose(
        (np.array(peak.height_interval) - origin) / scale, expected.height_interval, atol=1e-4
    )


def test_the_size_of_large_batch_offsets_does_not_matter(search):
    def locate_with(offsets):
        stages = (
            Stage(s.x, s.y + offset) for s, offset in zip(search.stages, offsets, strict=True)
        )
        return SearchState(search.settings, tuple(stages)).build_peak().location

    assert_allclose(locate_with([3, -40, 0.5, 900]), locate_with([0, 20, 0, -7]), atol=1e-6)
    assert_allclose(locate_with([0.3, -0.2, 0.1, -0.3]), 0.37, atol=0.02)


def test_the_runs_do_not_depend_on_the_blas_kernel():
    code = (
        "import numpy as np, peakzoom as pz; rng = np.random.default_rng(0);"
        "f = lambda x: np.sin(3 * x).sum() + rng.normal(0, 0.1);"
        "peak = pz.maximize(f, [(0, 1)] * 3, budget=32, rng=0);"
        "print(peak.stages[-1].x.tolist(), peak.location_interval.round(5))"
    )
    outputs = {
        subprocess.check_output([sys.executable, "-c", code], env=os.environ | kernel)
        for kernel in ({}, {"OPENBLAS_CORETYPE": "Nehalem"})
    }
    assert len(outputs) == 1


@pytest.mark.parametrize("failed_index", range(4))
def test_a_batch_that_fails_altogether_is_counted_and_left_out(
    run_search, noisy_hill, failed_index
):
    offsets = iter(np.where(np.arange(4) == failed_index, np.nan, 0))
    peak = run_search(lambda x, rng: noisy_hill(x, rng) + next(offsets), 2, 120).build_peak()
    assert peak.n_failed == 30
    assert_allclose(peak.location, 0.37, atol=0.03)


def test_no_usable_measurement_is_an_error(run_search):
    with pytest.raises(ValueError, match="none of the 40 measurements"):
        run_search(lambda x, rng: np.full(len(x), np.nan), 1, 40).build_peak()


def test_the_focus_moves_the_budget(run_search, noisy_hill):
    def compute_summit_fraction(focus):
        x = np.vstack([stage.x for stage in run_search(noisy_hill, 2, 400, focus=focus).stages])
        return np.mean(np.linalg.norm(x - 0.37, axis=1) < 0.04)

    # The first quarter of the budget fills the space, whatever the focus.
    assert compute_summit_fraction("location") < 0.2
    assert compute_summit_fraction("height") > 0.75 / 2


def test_the_seed_sets_the_first_batch():
    first, again, other = (
        SearchState(SearchSettings.from_arguments(SQUARE, budget=200, seed=seed)).plan_next_batch()
        for seed in (0, 0, 1)
    )
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("dimension", [3, 4, 5])
def test_a_small_first_batch_determines_every_slope(dimension):
    space = build_space([(0, 1)] * dimension)
    for seed in range(20):
        options = {"budget": max(20 + seed % 11, 2 * dimension + 11), "seed": seed}
        x = SearchState(SearchSettings.from_arguments(space, **options)).plan_next_batch()
        assert np.linalg.matrix_rank(x - x.mean(axis=0), 1e-4) == min(dimension, len(x) - 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": 14}, "at least 15 for 2 factors in 4 stages, got 14"),
        ({"stages": 1}, "stages must be at least 2"),
        ({"focus": "width"}, "focus must be one of"),
        ({"level": 95}, "level must be a number from 0.5 to 0.999, got 95"),
        ({"batch_size": 0}, "batch_size must be at least 1"),
        ({"response_constraints": {"purity": 98}}, "limits of 'purity' must be"),
        ({"response_constraints": {"purity": (None, None)}}, "need a finite end"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        SearchSettings.from_arguments(SQUARE, **{"budget": 100, "seed": 0, **options})
