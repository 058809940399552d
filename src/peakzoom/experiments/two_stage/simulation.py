"""Many runs of both estimators on the published test function, a block of runs at a time."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from peakzoom.checks import Array
from peakzoom.experiments.montecarlo import blocks, stream
from peakzoom.experiments.problems import BELITSER
from peakzoom.fixed_designs.domain import Domain
from peakzoom.fixed_designs.grid_design import GridDesign, build_full_grid
from peakzoom.fixed_designs.pilots import build_loess_pilot
from peakzoom.fixed_designs.zoom import Zoom

SINGLE, TWO = "single stage", "two stages"
BLOCK = 250
CUBE_POINTS = 9

# A block of runs, the method, its span and delta, and the locations and heights that it found.
Estimates = tuple[range, str, float, float, Array, Array]


def square_grid(per_side: int) -> GridDesign:
    return build_full_grid(Domain(BELITSER.bounds), per_side)


def grid_responses(seed: int, method: str, block: range, points: Array) -> Array:
    """Noisy values of shape (runs, points). No setting enters the stream's name."""
    responses = stream(seed, method, "grid", block.start).standard_normal((len(block), len(points)))
    responses *= BELITSER.sigma
    responses += BELITSER.function(points)
    return responses


def cube_noise(seed: int, block: range, replicates: int) -> Array:
    """The mean noise at each point of the cube, which is Gaussian like the noise itself."""
    draws = stream(seed, TWO, "cube", block.start).standard_normal((len(block), CUBE_POINTS))
    return draws * BELITSER.sigma / np.sqrt(replicates)


def single_stage_runs(
    seed: int,
    runs: int,
    grid: int,
    spans: Sequence[float],
    job: int = 0,
    jobs: int = 1,
    refine: bool = False,
) -> pd.DataFrame:
    """One row for each run and span."""
    share = blocks(runs, BLOCK, job, jobs)
    found = _grid_estimates(seed, SINGLE, share, grid, spans, refine=refine)
    return _tidy([(block, SINGLE, span, np.nan, x, height) for block, span, x, height in found])


def two_stage_runs(
    seed: int,
    runs: int,
    grid: int,
    spans: Sequence[float],
    deltas: Sequence[float],
    replicates: int,
    job: int = 0,
    jobs: int = 1,
) -> pd.DataFrame:
    """One row for each run, span and delta."""
    share = blocks(runs, BLOCK, job, jobs)
    estimates: list[Estimates] = []
    for block, span, pilots, _ in _grid_estimates(seed, TWO, share, grid, spans, refine=False):
        noise = cube_noise(seed, block, replicates)
        for delta in deltas:
            zoom = Zoom(pilots, delta, BELITSER.bounds)
            surface = zoom.fit(BELITSER.function(zoom.points) + noise)
            estimates.append((block, TWO, span, delta, *zoom.find_maximum(surface)))
    return _tidy(estimates)


def compare(seed: int, runs: int, published: dict, job: int = 0, jobs: int = 1) -> pd.DataFrame:
    """Both estimators at the published settings."""
    spans, deltas = [published["span"]], [published["delta"]]
    single = single_stage_runs(seed, runs, published["single_grid"], spans, job, jobs)
    two = two_stage_runs(
        seed, runs, published["grid"], spans, deltas, published["replicates"], job, jobs
    )
    return pd.concat([single, two], ignore_index=True)


def _grid_estimates(
    seed: int, method: str, share: list[range], grid: int, spans: Sequence[float], *, refine: bool
) -> Iterator[tuple[range, float, Array, Array]]:
    design = square_grid(grid)
    pilots = {span: build_loess_pilot(design, span, refine=refine) for span in spans}
    for block in share:
        responses = grid_responses(seed, method, block, design.points)
        for span, pilot in pilots.items():
            yield block, span, *pilot(responses)


def _tidy(estimates: list[Estimates]) -> pd.DataFrame:
    if not estimates:
        return pd.DataFrame()
    runs, methods, spans, deltas, locations, heights = zip(*estimates, strict=True)
    sizes, location = [len(block) for block in runs], np.concatenate(locations)
    return pd.DataFrame(
        {
            "method": np.repeat(np.array(methods, dtype=object), sizes),
            "span": np.repeat(spans, sizes),
            "delta": np.repeat(deltas, sizes),
            "run": np.concatenate(runs),
            "x1": location[:, 0],
            "x2": location[:, 1],
            "squared_error": BELITSER.squared_error(location),
            "height_error": np.concatenate(heights) - BELITSER.height,
        }
    )
