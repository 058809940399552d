"""Diffusion of curvature along arc length, and the choice of its bandwidth."""

import math

import numpy as np

from peakzoom.checks import Array
from peakzoom.outlines.arc_mesh import compute_attenuation, get_previous
from peakzoom.outlines.displacement import Displacement
from peakzoom.outlines.guide import compute_guide_width
from peakzoom.outlines.noise import Noise
from peakzoom.outlines.polyline import Polyline
from peakzoom.smoothing.diffusion_bandwidth import BandwidthChoice

PASSES = 5
# Mallows' Cp has 2 for a degree of freedom, which suits the outline's position. Undersmoothing
# harms curvature more than position.
PENALTY = 4
POWERS = (0.5, 1.0, 1.5)  # The bandwidth may go as these inverse powers of a bend's tightness.
PILOT_FACTOR = 1.1  # The tightness is estimated with slight oversmoothing.
END_VARIANCE = 8  # What an open end adds, in multiples of the variance elsewhere.
MAX_BATCH_SIZE = 2**18  # Grid values transformed at once.


class Smoother:
    """Diffuses the `turns` measured along `guide`.

    Each pass after the first diffuses the residual and adds it back, which restores the height of
    peaks. Arc length is multiplied by `stretch`, scaled to mean 1, so the bandwidth is narrower
    where that is larger. Neither changes a closed outline's total turning.
    """

    def __init__(
        self, guide: Polyline, turns: Array, noise: Noise, passes: int, stretch: Array
    ) -> None:
        self.guide, self.turns, self.noise, self.passes = guide, turns, noise, passes
        self.stretch = stretch / guide.mesh.average(stretch)
        self.mesh = guide.mesh.stretch(self.stretch)
        # The σ of one pass, such that all passes halve the same wave as one unit of bandwidth.
        self.sigma = math.sqrt(-math.log2(1 - 0.5 ** (1 / passes)))
        self._displacement = Displacement(self.mesh, turns, guide.edge_turns)
        self._displacement.prepare_interpolation()

    def with_stretch(self, stretch: Array) -> Smoother:
        return Smoother(self.guide, self.turns, self.noise, self.passes, stretch)

    def smooth(self, bandwidth: float) -> Array:
        """Return the smoothed curvature."""
        (residuals,) = self._displacement.compute_residuals(self._attenuate(np.array([bandwidth])))
        slopes = self.mesh.differentiate(residuals)
        return self.guide.estimate_curvature(self.turns - slopes + get_previous(slopes))

    def score(self, bandwidths: Array) -> Array:
        """Return the outline's misfit in units of noise, plus a penalty for degrees of freedom."""
        if len(bandwidths) > 1 and len(bandwidths) * self.mesh.grid_size > MAX_BATCH_SIZE:
            return np.concatenate([self.score(half) for half in np.array_split(bandwidths, 2)])
        mesh, noise, attenuation = self.guide.mesh, self.noise, self._attenuate(bandwidths)
        residuals = self._displacement.compute_residuals(attenuation)
        misfit = residuals**2 @ (mesh.widths / (noise.profile * self.stretch**2))
        frequencies = self._displacement.frequencies
        resolved = ((np.pi / mesh.spacing - frequencies) / frequencies[1] + 0.5).clip(0, 1)
        density = noise.compute_density(frequencies) * resolved
        freedom = (density.sum() - attenuation @ density) * (2 if mesh.closed else 1)
        # Degrees of freedom concentrated in bends harm curvature more than evenly spread ones.
        concentration = mesh.average(self.stretch**3) ** (1 / 3)
        return (misfit + PENALTY * concentration * freedom) / density[0]

    def choose_bandwidth(
        self, low: float, high: float, per_octave: int = 4
    ) -> tuple[BandwidthChoice, float]:
        """Return the choice and its score, from a parabola through the best three candidates."""
        count = math.ceil(per_octave * math.log2(high / low) - 1e-6) + 1
        candidates = low * (high / low) ** (np.arange(count) / (count - 1))
        scores = self.score(candidates)
        best = int(scores.argmin())
        bandwidth, score = candidates[best], scores[best]
        if 0 < best < count - 1:
            left, right = scores[best - 1] - score, scores[best + 1] - score
            shift = (left - right) / (2 * (left + right))
            bandwidth *= (candidates[1] / low) ** shift
            score -= min((left - right) * shift / 4, left, right)
        return BandwidthChoice(float(bandwidth), candidates, scores), float(score)

    def compute_standard_errors(self, bandwidth: float) -> Array:
        """Return the standard deviation that the noise gives the smoothed curvature."""
        mesh, local = self.guide.mesh, np.log(self.sigma * bandwidth / self.stretch)
        nodes = local.min() + (local.max() - local.min()) / 7 * np.arange(8)
        sigmas = np.exp(nodes)[:, None]
        step = np.minimum(np.pi / mesh.spacing, 6 / sigmas) / 32
        frequencies = (np.arange(32) + 0.5) * step
        gains = frequencies**2 * (1 - compute_attenuation(frequencies, sigmas, self.passes))
        variances = (gains**2 * self.noise.compute_density(frequencies) * step).sum(axis=1) / np.pi
        variances = self.noise.profile * np.exp(np.interp(local, nodes, np.log(variances)))
        if not mesh.closed:
            # The fitted slope at each end adds an error that decays over about one bandwidth.
            distances = np.minimum(self.mesh.positions, self.mesh.length - self.mesh.positions)
            variances *= 1 + END_VARIANCE * np.exp(-(np.minimum(distances / bandwidth / 2, 9) ** 2))
        return np.sqrt(variances)

    def measure_tightness(self, bandwidth: float) -> Array:
        """Return the local size of the curvature, floored near the outline's typical size."""
        values, mesh = self.smooth(bandwidth), self.guide.mesh
        local = self.mesh.diffuse(values**2, 0.4 * self.sigma * bandwidth)
        typical = max(mesh.average(np.abs(values)), 1e-6 / mesh.length)
        return np.sqrt(np.maximum(local, 0) + 1.5 * typical**2)

    def _attenuate(self, bandwidths: Array) -> Array:
        sigmas = self.sigma * bandwidths[:, None]
        return compute_attenuation(self._displacement.frequencies, sigmas, self.passes)


def select_smoother(
    guide: Polyline, turns: Array, noise: Noise, adaptive: bool
) -> tuple[Smoother, BandwidthChoice]:
    """Choose the bandwidth and, if `adaptive`, how much it narrows in tight bends."""
    mesh = guide.mesh
    narrowest = max(compute_guide_width(noise.white) / 2, mesh.spacing / 32)
    # Beyond this, only a circle or an arc is left.
    widest = max(mesh.length / (8 if mesh.closed else 2), 2 * narrowest)
    even = Smoother(guide, turns, noise, PASSES if adaptive else 1, np.ones(len(turns)))
    options = [(even, *even.choose_bandwidth(narrowest, widest, 2 if adaptive else 4))]
    if adaptive:
        pilot = PILOT_FACTOR * float(options[0][1].bandwidth)
        tightness = even.measure_tightness(pilot)
        tightness = even.with_stretch(tightness**0.75).measure_tightness(pilot)
        low, high = max(narrowest, pilot / 1.5), min(widest, 4 * pilot)
        for power in POWERS:
            smoother = even.with_stretch(tightness**power)
            options.append((smoother, *smoother.choose_bandwidth(low, max(high, 2 * low))))
    return min(options, key=lambda option: option[2])[:2]
