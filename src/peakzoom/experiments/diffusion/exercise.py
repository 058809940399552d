"""Problem 25: the curvature of one outline at many bandwidths."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from peakzoom.checks import Array
from peakzoom.experiments.diffusion.outline import select_points
from peakzoom.experiments.diffusion.shapes import measure_perimeter
from peakzoom.outlines.curvature import Curvature, curvature
from peakzoom.smoothing.diffusion_bandwidth import choose_bandwidth

# Multiples of the chosen bandwidth.
SHOWN = (1 / 3, 1, 3)
SCORED = 2 ** (np.arange(-9, 7) / 3)


def solve(outlines: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Return the curvature along the outline, the scores of bandwidths, the peaks and a summary."""
    curve = curvature(select_points(outlines, "outline"))
    points = curve.points
    profile = pd.DataFrame(
        {"x": points[:, 0], "y": points[:, 1], "arc_length": curve.arc_length}
        | {"raw": curve.raw, "chosen": curve.values, "local_bandwidth": curve.local_bandwidth}
    )
    plain = pd.concat(
        profile[["arc_length"]].assign(
            bandwidth=width, curvature=curvature(points, width, adaptive=False).values
        )
        for width in np.multiply(SHOWN, curve.bandwidth)
    )
    ordinary = choose_bandwidth(points, boundary="periodic", axis=0, independent=True)
    summary = {
        "bandwidth": curve.bandwidth,
        "cross_validated": ordinary.bandwidth * curve.length / len(points),
        "length": curve.length,
        "edges": measure_perimeter(points),
        "total_turning": curve.total_turning,
    }
    scores = [_tabulate_scores("criterion", curve.selection.candidates, curve.selection.scores)]

    contour = select_points(outlines, "reference")
    if len(contour):
        reference = curvature(contour)
        profile["reference"] = target = _transfer_curvature(reference, points)
        summary["reference_length"] = reference.length
        widths = SCORED * curve.bandwidth
        for name, adaptive in (("adaptive", True), ("plain", False)):
            fits = [curvature(points, width, adaptive=adaptive).values for width in widths]
            scores.append(
                _tabulate_scores(name, widths, np.sqrt(np.mean((fits - target) ** 2, axis=1)))
            )
    return {
        "profile": profile,
        "plain": plain,
        "scores": pd.concat(scores),
        "peaks": _tabulate_peaks(curve, anatomical=len(contour) > 0),
        "summary": pd.DataFrame([summary]),
    }


def _tabulate_scores(name: str, bandwidths: Array, scores: Array) -> pd.DataFrame:
    return pd.DataFrame({"measure": name, "bandwidth": bandwidths, "score": scores})


def _transfer_curvature(reference: Curvature, points: Array) -> Array:
    """Return the reference's curvature where its contour passes closest to each point."""
    along = np.linspace(0, reference.length, 20 * len(reference.points), endpoint=False)
    x, y, values = (
        np.interp(along, reference.arc_length, column, period=reference.length)
        for column in (*reference.points.T, reference.values)
    )
    return values[KDTree(np.column_stack([x, y])).query(points)[1]]


def _tabulate_peaks(curve: Curvature, anatomical: bool) -> pd.DataFrame:
    """Number the peaks by strength. In the template, where x runs forwards, three have names."""
    peaks = pd.DataFrame(
        [
            (str(rank), *peak.point, peak.arc_length, peak.value)
            for rank, peak in enumerate(curve.peaks, start=1)
        ],
        columns=["name", "x", "y", "arc_length", "value"],
    )
    if anatomical:
        convex = peaks[peaks["value"] > 0]
        behind = convex["x"] < curve.points[:, 0].mean()
        peaks.loc[convex.loc[~behind, "value"].idxmax(), "name"] = "rostrum"
        peaks.loc[convex["x"].idxmax(), "name"] = "genu"
        peaks.loc[convex.loc[behind, "value"].idxmax(), "name"] = "splenium"
    return peaks
