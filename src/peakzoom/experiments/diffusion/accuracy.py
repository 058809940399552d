"""The automatic bandwidth against Gaussian smoothing of the coordinates, on known shapes."""

import pandas as pd

from peakzoom.checks import Array
from peakzoom.experiments.diffusion import shapes
from peakzoom.experiments.diffusion.tracings import STAIRCASES, TRACINGS, trace
from peakzoom.experiments.montecarlo import stream
from peakzoom.outlines.curvature import curvature
from peakzoom.smoothing.diffusion_bandwidth import choose_bandwidth

RADIUS, SEMI_AXES = 30, (40, 20)


def simulate(seed: int, random_shapes: int, placements: int, job: int, jobs: int) -> pd.DataFrame:
    """Score every tracing of random shapes, and every staircase of a circle and an ellipse."""
    fixed = {"circle": shapes.circle(RADIUS), "ellipse": shapes.ellipse(*SEMI_AXES)}
    work = [("random", run) for run in range(random_shapes)]
    work += [(name, run) for name in fixed for run in range(placements)]
    rows = []
    # Round-robin assignment keeps the jobs equally long.
    for name, run in work[job::jobs]:
        rng = stream(seed, "curvature", name, run)
        shape = fixed[name].placed(rng) if name in fixed else shapes.draw_shape(run, rng)
        for tracing in STAIRCASES if name in fixed else TRACINGS:
            errors = _measure_errors(shape, trace(shape, tracing, rng))
            rows.append({"shape": name, "run": run, "tracing": tracing, **errors})
    return pd.DataFrame(rows)


def _measure_errors(shape: shapes.Shape, points: Array) -> dict[str, float]:
    curve = curvature(points)
    sigma = float(choose_bandwidth(points, boundary="periodic", axis=0, independent=True).bandwidth)
    return {
        "automatic": float(shape.error(curve.points, curve.values)),
        "plain": float(shape.error(curve.points, curvature(points, adaptive=False).values)),
        "cross_validated": float(
            shape.error(points, shapes.estimate_gaussian_curvature(points, sigma))
        ),
        "tuned": shapes.compute_oracle_error(shape, points),
        "coverage": shape.measure_coverage(curve.points, curve.curvature_interval),
        "length": curve.length / shape.length,
        "edges": shapes.measure_perimeter(points) / shape.length,
    }
