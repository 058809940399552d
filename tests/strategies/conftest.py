import numpy as np
import pytest

from peakzoom.peak import Stage
from peakzoom.space.search_space import build_space
from peakzoom.strategies.search import SearchState
from peakzoom.strategies.settings import SearchSettings


@pytest.fixture(scope="session")
def run_search():
    """Run a search on `measure(x, rng)`. An integer for `factors` is a unit cube."""

    def run(measure, factors, budget, seed=0, **options):
        space = build_space([(0, 1)] * factors if isinstance(factors, int) else factors)
        settings = SearchSettings.from_arguments(space, budget=budget, seed=seed, **options)
        search, rng = SearchState(settings), np.random.default_rng(seed)
        while not search.done:
            x = search.plan_next_batch()
            search = search.add_stage(Stage(x, measure(x, rng)))
        return search

    return run


@pytest.fixture(scope="session")
def hill():
    return lambda x: np.exp(-8 * np.sum((x - 0.37) ** 2, axis=1))


@pytest.fixture(scope="session")
def noisy_hill(hill):
    return lambda x, rng: rng.normal(hill(x), 0.05)
