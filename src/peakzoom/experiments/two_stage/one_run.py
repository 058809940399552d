"""One run of the two-stage procedure, a step at a time."""

import numpy as np
import pandas as pd

from peakzoom.checks import Array
from peakzoom.designs.grids import regular_grid
from peakzoom.experiments.montecarlo import stream
from peakzoom.experiments.problems import BELITSER
from peakzoom.experiments.two_stage.simulation import square_grid
from peakzoom.fixed_designs.pilots import build_loess_pilot
from peakzoom.fixed_designs.zoom import Zoom

COORDINATES = ["x1", "x2"]
DRAWING_GRID = 41


def generate_data(seed: int, grid: int) -> pd.DataFrame:
    """Step 1: noisy values on the regular grid."""
    points = square_grid(grid).points
    return _table(points, y=BELITSER.measure(points, stream(seed, "one run", "grid")))


def stage_one(data: pd.DataFrame, grid: int, span: float) -> dict[str, pd.DataFrame]:
    """Step 2: the LOESS surface and its best grid point."""
    pilot, responses = build_loess_pilot(square_grid(grid), span), data.y.to_numpy()[None]
    location, height = pilot(responses)
    return {
        "surface": data[COORDINATES].assign(fitted=pilot.fitted(responses)[0]),
        "pilot": _table(location, height=height),
    }


def stage_two(
    seed: int, pilot: pd.DataFrame, delta: float, replicates: int
) -> dict[str, pd.DataFrame]:
    """Steps 3 to 5: the measurements on the cube, the fitted quadratic and its maximum."""
    zoom = Zoom(pilot[COORDINATES].to_numpy()[0], delta, BELITSER.bounds)
    points = np.repeat(zoom.points, replicates, axis=0)
    responses = BELITSER.measure(points, stream(seed, "one run", "cube"))
    surface = zoom.fit(responses.reshape(-1, replicates).mean(axis=1))
    location, height = zoom.find_maximum(surface)
    mesh = regular_grid(zoom.points[[0, -1]].T, DRAWING_GRID)
    return {
        "data": _table(points, y=responses),
        "surface": _table(mesh, fitted=surface(mesh)),
        "estimate": _table(location[None], height=height),
    }


def _table(points: Array, **columns: Array) -> pd.DataFrame:
    return pd.DataFrame(points, columns=COORDINATES).assign(**columns)
