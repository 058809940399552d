"""The curvature of a noisy outline."""

from dataclasses import dataclass, field
from html import escape
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from peakzoom.checks import Array, positive
from peakzoom.outlines.interval import estimate_interval
from peakzoom.outlines.noise import estimate_noise
from peakzoom.outlines.peaks import find_peak_indices
from peakzoom.outlines.points import prepare_outline
from peakzoom.outlines.smoother import select_smoother
from peakzoom.smoothing.diffusion_bandwidth import BandwidthChoice

MAX_LISTED_PEAKS = 10
PEAK_COLUMNS = ("x", "y", "arc length", "curvature", "95% interval")


class CurvaturePeak(NamedTuple):
    """A peak of curvature at `Curvature.points[index]`. A concave one has a negative value."""

    index: int  # type: ignore[assignment]
    point: tuple[float, float]
    arc_length: float
    value: float


@dataclass(frozen=True)
class Curvature:
    """Curvature along an outline. Arrays hold one entry for each of `points`.

    Attributes
    ----------
    points : ndarray of shape (m, 2)
        The input in its own order, without consecutive duplicates or a repeated closing point.
    index : ndarray of shape (n,)
        For each input row, its index in `points`; ``values[index]`` has one value per row.
    values, raw : ndarray
        The smoothed curvature and the five-vertex estimate, positive where the outline is convex.
    curvature_interval : ndarray of shape (m, 2)
        A pointwise 95% interval for the curvature, which allows for noise and smoothing bias.
    arc_length : ndarray
        Distance from the first point, free of the extra length of steps and noise.
    length, total_turning : float
        The whole length, and the integral of the curvature: 2π for a simple closed outline.
    bandwidth : float
        In the units of the points.
    local_bandwidth : ndarray
        The bandwidth at each point. Its harmonic mean along the outline is `bandwidth`.
    selection : BandwidthChoice
        The bandwidth that the data suggest, and the scores behind it.
    peaks : tuple of CurvaturePeak
        The peaks that stand out from the noise, strongest first.
    """

    points: Array = field(repr=False)
    index: NDArray[np.intp] = field(repr=False)
    values: Array = field(repr=False)
    curvature_interval: Array = field(repr=False)
    raw: Array = field(repr=False)
    arc_length: Array = field(repr=False)
    closed: bool
    length: float
    total_turning: float
    bandwidth: float
    local_bandwidth: Array = field(repr=False)
    selection: BandwidthChoice = field(repr=False)
    peaks: tuple[CurvaturePeak, ...]

    def _repr_html_(self) -> str:
        rows = "".join(
            f"<tr><td>{x:.6g}</td><td>{y:.6g}</td><td>{arc_length:.4g}</td><td>{value:.3g}</td>"
            "<td>{:.3g} to {:.3g}</td></tr>".format(*self.curvature_interval[index])
            for index, (x, y), arc_length, value in self.peaks[:MAX_LISTED_PEAKS]
        )
        header = "".join(f"<th>{name}</th>" for name in PEAK_COLUMNS)
        table = f"<table><tr>{header}</tr>{rows}</table>" if rows else ""
        return f"<p>{escape(self.describe())} Peaks: {len(self.peaks)}.</p>{table}"

    def describe(self) -> str:
        """Return a one-sentence summary."""
        return (
            f"{'Closed' if self.closed else 'Open'} curve of {len(self.values):,} points: "
            f"length {self.length:.5g}, bandwidth {self.bandwidth:.3g}, "
            f"total turning {np.degrees(self.total_turning):.1f} degrees."
        )


def curvature(
    points: ArrayLike,
    bandwidth: float | None = None,
    *,
    closed: bool | None = None,
    adaptive: bool = True,
) -> Curvature:
    """Estimate curvature from five adjacent vertices, and diffuse it along arc length.

    The result does not depend on the outline's position, rotation, start vertex or direction, and
    scales as 1 / size.

    Parameters
    ----------
    points : array_like of shape (n, 2)
        Points in order along the curve: a pixel staircase, a contour, or noisy or exact samples.
        A data frame's columns x and y are read by name.
    bandwidth : float, optional
        The Gaussian σ along the curve, in the units of the points. By default the data choose it.
    closed : bool, optional
        Whether the last point joins the first. By default it does, unless they are over four times
        as far apart as any other neighbours. On an open curve, convex means the way that it bulges
        from the chord between its ends.
    adaptive : bool
        Narrow the bandwidth in tight bends, and restore the height that diffusion takes from
        peaks. If false, the estimate is diffused once with one bandwidth, as in Chung's lecture.

    Returns
    -------
    Curvature

    Examples
    --------
    An ellipse with semi-axes 40 and 20, rounded to pixels. Its tips have curvature 0.1.

    >>> angles = np.linspace(0, 2 * np.pi, 2000)
    >>> curve = curvature(np.round(np.column_stack([40 * np.cos(angles), 20 * np.sin(angles)])))
    >>> sorted((peak.point, round(peak.value, 1)) for peak in curve.peaks)
    [((-40.0, 0.0), 0.1), ((40.0, 0.0), 0.1)]
    >>> round(curve.total_turning / np.pi, 6)
    2.0
    """
    distinct, index, outline, size, order = prepare_outline(points, closed)
    given = None if bandwidth is None else positive(bandwidth, "bandwidth")
    noise, guide = estimate_noise(outline)
    turns, mesh = guide.measure_turns(outline.vertices), guide.mesh
    smoother, choice = select_smoother(guide, turns, noise, adaptive=True)
    width = float(choice.bandwidth)
    smoothed, errors = smoother.smooth(width), smoother.compute_standard_errors(width)
    low, high = estimate_interval(smoother, width, smoothed, errors)
    if given or not adaptive:
        # The options do not change the true curvature, so its interval only widens to the result.
        if not adaptive:
            smoother, choice = select_smoother(guide, turns, noise, adaptive=False)
        width = float(np.clip(given / size, 1e-12, 1e3) if given else choice.bandwidth)
        smoothed, errors = smoother.smooth(width), smoother.compute_standard_errors(width)
        low, high = np.minimum(low, smoothed), np.maximum(high, smoothed)
    local = width / smoother.stretch
    peaks = order.argsort()[find_peak_indices(smoothed, errors, 6 * local, mesh)]

    values, steps = smoothed[order] / size, size * mesh.steps
    forward = order[1] == (order[0] + 1) % len(order)
    along = np.concatenate(([0], steps[order[:-1] if forward else order[1:]].cumsum()))
    return Curvature(
        points=distinct,
        index=index,
        values=values,
        curvature_interval=np.array([low, high]).T[order] / size,
        raw=outline.estimate_curvature()[order] / size,
        arc_length=along,
        closed=outline.closed,
        length=size * mesh.length,
        total_turning=float(smoothed @ mesh.widths),
        bandwidth=given or size * width,
        local_bandwidth=size * local[order],
        selection=BandwidthChoice(size * choice.bandwidth, size * choice.candidates, choice.scores),
        peaks=tuple(
            CurvaturePeak(k, tuple(distinct[k].tolist()), along[k].item(), values[k].item())
            for k in peaks.tolist()
        ),
    )
