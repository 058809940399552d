"""The peers that improve on a starting point.

Each spends what is left of the meter's budget. Starts, results, widths and gains refer to the unit
cube; starts have shape (runs, d), and a width or gain that is an array has one value for each run.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import cma
import numpy as np
from noisyopt import minimizeSPSA

from peakzoom.checks import Array
from peakzoom.experiments.problems import unit_cube
from peakzoom.experiments.self_tuning.peers.meter import Meter
from peakzoom.fixed_designs.kiefer_wolfowitz import run_iterations
from peakzoom.fixed_designs.zoom import Zoom

CMA_GENERATIONS, CMA_POPULATION = 8, 60


def zoom(meter: Meter, starts: Array, width: float) -> tuple[Array, Array]:
    """The published second stage, with δ = `width`."""
    cube = Zoom(starts, width, unit_cube(meter.dimension))
    return cube.find_maximum(cube.fit(meter(cube.points, meter.left // 3**meter.dimension)))


def kiefer_wolfowitz(meter: Meter, starts: Array, width: Array, gain: Array) -> Array:
    """Without its companion for the height, so that every measurement serves the location."""
    iterations = meter.left // (2 * meter.dimension)
    bounds = unit_cube(meter.dimension)
    return run_iterations(
        meter, starts, bounds, iterations, gain=gain, width=width, companion=False
    )[0]


def spsa(meter: Meter, starts: Array, width: Array, gain: Array) -> Array:
    """noisyopt's SPSA, with the asymptotically best exponents.

    Its update works coordinate by coordinate, so all the runs ride in one long vector.
    """
    dimension = meter.dimension

    def losses(stacked: Array) -> Array:
        return np.repeat(-meter(stacked.reshape(-1, 1, dimension)), dimension)

    with _global_seed(meter.rng):
        found = minimizeSPSA(
            losses,
            starts.ravel(),
            bounds=unit_cube(starts.size),
            niter=(meter.left - 1) // 2,  # it measures once more at the end
            paired=False,
            a=np.repeat(gain, dimension),
            c=np.repeat(width, dimension),
            alpha=1,
            gamma=1 / 6,
        )
    return found.x.reshape(starts.shape)


def cma_es(meter: Meter, start: Array, width: float) -> Array:
    """One run of pycma from `start`, shape (d,), with initial step `width`.

    Against noise it gets a large population and replicates, and its estimate is the average of
    the distribution's means over the second half of the generations.
    """
    population = min(CMA_POPULATION, max(meter.left // CMA_GENERATIONS, 4))
    replicates = math.ceil(meter.left / (population * CMA_GENERATIONS))
    options = {
        "bounds": [0, 1],
        "popsize": population,
        "randn": lambda *shape: meter.rng.standard_normal(shape),
        "seed": np.nan,
        "verbose": -9,
    }
    strategy = cma.CMAEvolutionStrategy(start, width, options)
    means = []
    while meter.left >= population * replicates:
        asked = strategy.ask()
        strategy.tell(asked, list(-meter(np.array(asked), replicates)))
        means.append(strategy.to_phenotype(strategy.mean))
    return np.mean(means[len(means) // 2 :], axis=0)


@contextmanager
def _global_seed(rng: np.random.Generator) -> Iterator[None]:
    """noisyopt draws from NumPy's global generator, which is put back afterwards."""
    state = np.random.get_state()  # noqa: NPY002
    np.random.seed(rng.integers(2**32))  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(state)  # noqa: NPY002
