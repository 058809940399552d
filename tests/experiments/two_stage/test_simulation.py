import numpy as np
import pandas as pd
import pytest

import peakzoom as pz
from peakzoom.designs.grids import regular_grid
from peakzoom.experiments.problems import BELITSER, YOO_GHOSAL
from peakzoom.experiments.two_stage import simulation
from peakzoom.experiments.two_stage.simulation import SINGLE, TWO
from peakzoom.experiments.two_stage.summary import measures

PUBLISHED = {"grid": 25, "span": 0.085, "delta": 0.1, "replicates": 70, "single_grid": 36}


@pytest.mark.parametrize(("problem", "height"), [(BELITSER, 0.300607242465), (YOO_GHOSAL, 4)])
def test_published_peaks(problem, height):
    assert problem.height == pytest.approx(height, abs=1e-12)
    assert problem.function(regular_grid(problem.bounds, 401)).max() <= problem.height


def test_comparison_agrees_with_an_independent_implementation():
    # From 20,000 runs of a separate NumPy program: value, standard error, last printed digit.
    # It gave the errors of the MSEs alone; the others are what 20,000 runs imply.
    expected = {
        SINGLE: {
            "mse": (1.8e-4, 3e-5, 1e-5),
            "median": (3.8e-5, 0, 1e-6),
            "wrong": (0.0007, 0.0002, 1e-4),
            "right_mse": (7.5e-5, 1e-6, 1e-6),
        },
        TWO: {
            "mse": (3.1e-3, 2e-4, 1e-4),
            "median": (2.3e-5, 2e-7, 1e-6),
            "wrong": (0.020, 0.001, 1e-3),
            "right_mse": (3.0e-5, 2e-7, 1e-6),
        },
    }
    for method, runs in simulation.compare(0, 10_000, PUBLISHED).groupby("method"):
        found = measures(runs)
        for name, (value, se, digit) in expected[method].items():
            allowed = 3 * np.hypot(se, found[name].se) + digit / 2
            assert found[name].value == pytest.approx(value, abs=allowed), (method, name)


def test_the_batched_runs_are_what_users_get():
    block = range(5)
    runs = simulation.compare(3, len(block), PUBLISHED).set_index(["method", "run"])
    first = simulation.grid_responses(3, TWO, block, simulation.square_grid(25).points)
    only = simulation.grid_responses(3, SINGLE, block, simulation.square_grid(36).points)
    for run, noise in enumerate(simulation.cube_noise(3, block, 70)):

        def replay(points, run=run, noise=noise):
            if len(points) != 630:
                return (first if len(points) == 625 else only)[run]
            return BELITSER.function(points) + np.repeat(noise, 70)

        for method, procedure in ((TWO, pz.two_stage), (SINGLE, pz.single_stage)):
            peak, row = procedure(replay, BELITSER.bounds, vectorized=True), runs.loc[method, run]
            np.testing.assert_allclose(peak.location, [row.x1, row.x2], atol=1e-10)
            assert peak.height - BELITSER.height == pytest.approx(row.height_error, abs=1e-10)


def test_results_do_not_depend_on_the_split_or_on_the_rest_of_the_sweep():
    whole = simulation.two_stage_runs(1, 600, 25, [0.085], [0.1], 70)
    parts = [
        simulation.two_stage_runs(1, 600, 25, [0.05, 0.085], [0.06, 0.1], 70, job, 4)
        for job in range(4)
    ]
    same = pd.concat(parts).query("span == 0.085 and delta == 0.1").reset_index(drop=True)
    pd.testing.assert_frame_equal(same, whole, check_exact=True)
