"""The spectrum of the errors across an outline.

Cross-validation judges noise by how badly a point's neighbours predict it. The neighbours on a
staircase predict it well, because they share its error. So the noise is read from the spectrum
instead, at wavelengths of several points. The rules blend gradually, so that a small change in the
points makes a small change in the bandwidth.
"""

import math
from typing import NamedTuple

import numpy as np

from peakzoom.checks import Array
from peakzoom.outlines import lattice
from peakzoom.outlines.arc_mesh import ArcMesh
from peakzoom.outlines.bands import Bands, measure_bands
from peakzoom.outlines.guide import build_guide
from peakzoom.outlines.polyline import Polyline

MIN_POINTS = 12  # Fewer points have no usable spectrum, and count as exact.
# Rounding to a lattice of pitch q has a density of about q³ / 12: its least, usual and most, in q³.
MIN_ROUNDING, ROUNDING, MAX_ROUNDING = 0.07, 0.12, 0.25
RUNS = (4, 64)  # In pixels: a usual run, and one beyond which only its ends matter.
EXACT = 1e-8  # Errors below this fraction of the outline's length are rounding.
# Each pair is the range of a statistic over which the evidence for noise falls from full to none.
OCTAVE_RISE = (7, 14)  # Of the spectrum. A corner's rises 16-fold and a smooth shape's more.
SLOW_RISE = (12, 30)  # The same from the finest band, where correlated noise rises most.
DIFFERENCE_DECAY = (1.7, 4)  # From the fourth to the sixth differences.
FLATNESS = (3, 6)  # The rise of the spectrum over its first two octaves.
IRREGULARITY = (0.9, 1.8)  # That rise, times the squared relative SD of the edges.
SHARPNESS = (6e-5, 1.1e-4)  # The finest band of a contour in q³, which a sharp image raises.
BLUR_DECAY = (0.07, 0.14)  # The finest band of a contour over the next, which blur lowers.
KURTOSIS = (6, 10)  # Of a band. Noise has about 3, and isolated features more.
MAX_CORRELATED = 1.5e-7  # In length³: the rounding of a shape that is 25 pixels wide.
# In spacings: the usual and the largest plausible noise of an outline of that many points.
COARSE_SD, MAX_COARSE_SD, COARSE_COUNT = 0.03, 0.18, 60


class Noise(NamedTuple):
    """White noise, plus `rounding` errors after a Gaussian `blur`, as spectral densities.

    The density of white noise is its variance times the spacing. `profile` scales it by vertex.
    """

    white: float
    profile: Array
    rounding: float = 0.0
    blur: float = 0.0

    def compute_density(self, frequencies: Array) -> Array:
        if not self.rounding:
            return np.full(frequencies.shape, self.white)
        return self.white + self.rounding * np.exp(-(np.minimum(self.blur * frequencies, 9) ** 2))


def estimate_noise(outline: Polyline) -> tuple[Noise, Polyline]:
    """Return the noise, and the guide that suits it."""
    mesh, sides = outline.mesh, lattice.count_edges_per_side(outline)
    exact = Noise((EXACT * mesh.length) ** 2 * mesh.spacing, np.ones(len(mesh.steps)))
    if staircase := lattice.detect_staircase(outline):
        return _estimate_staircase_noise(outline, *staircase)
    few_sides = len(sides) < lattice.MANY_CORNERS
    if len(mesh.steps) < MIN_POINTS or (few_sides and (sides >= 3).all()):
        return exact, outline
    # Interpolating along every edge adds points but no information.
    upsampled = not few_sides and np.count_nonzero(sides >= 2) >= 0.9 * len(sides)
    upsampling = float(np.median(sides)) if upsampled else 1.0
    pitch = lattice.estimate_contour_pitch(outline)

    # The guide depends on the noise and the noise on the guide, so iterate.
    guide, previous, assumed = outline, outline, 0.0
    for _ in range(10):
        spacing = upsampling * guide.mesh.spacing
        bands = measure_bands(outline, guide, spacing)
        if upsampled:
            bands = bands._replace(differences=(bands.levels[0], bands.levels[0]))
        if guide is outline:
            limit, evidence = _assess_coarseness(bands, mesh, upsampling)
        # Marching squares always has interpolation errors, which the finest band measures.
        plateau = max(_find_plateau(bands, guide.mesh), bands.levels[0] if pitch else 0)
        white = _blend(min(plateau, limit), plateau, evidence)
        if 0.5 * assumed <= white <= 2 * assumed and guide.mesh.length > 0.8 * previous.mesh.length:
            break
        # Where the limit applies, the vertices are features, which the guide must not move.
        previous, assumed = guide, white
        guide = build_guide(outline, white * white / plateau, guide.mesh.spacing)
        if guide is previous:
            break

    # Where the shape reaches the shortest waves, slight noise cannot be ruled out.
    noise = exact._replace(white=max(white, min(bands.levels[0] / 100, limit), exact.white))
    if pitch:
        # The image may be a blurred mask. Assume the least blur that every band allows.
        rounding = ROUNDING * pitch**3
        decays = np.log(rounding / (2 * bands.floors + exact.white)) / bands.frequencies**2
        fine, middle = bands.levels[:2]
        decaying = _weigh(fine / middle, BLUR_DECAY) * _weigh(bands.kurtoses[1], KURTOSIS)
        blurred = max(decaying, _weigh(fine / pitch**3, SHARPNESS))
        excess = blurred * max(rounding - white, 0)
        noise = noise._replace(rounding=excess, blur=math.sqrt(max(decays.max(), 0)))
    return noise, guide


def _estimate_staircase_noise(
    outline: Polyline, pitch: float, run_lengths: Array
) -> tuple[Noise, Polyline]:
    guide = build_guide(outline, ROUNDING * pitch**3, outline.mesh.spacing, max_shift=pitch)
    fine, middle = measure_bands(outline, guide, pitch).levels[:2]
    white = min(max(middle, MIN_ROUNDING * pitch**3), max(fine, MAX_ROUNDING * pitch**3))
    # All the points of a straight run share one rounding error, so a long run is noisier.
    profile = guide.mesh.diffuse((run_lengths / pitch).clip(*RUNS) / RUNS[0], pitch)
    return Noise(white, profile), guide


def _find_plateau(bands: Bands, mesh: ArcMesh) -> float:
    """Return the level at which the spectrum flattens out, from short waves towards long ones.

    Noise flattens out beyond its correlation length, whereas a shape's spectrum keeps rising.
    """
    levels, (fourth, sixth) = bands.levels, bands.differences
    # If the spectrum still falls at the shortest waves, even those are shape.
    flatness = _weigh(fourth / sixth, DIFFERENCE_DECAY)
    white = _blend(sixth / 100, min(levels[0], 20 * sixth), flatness)
    # The more points there are, the less of a slow rise can be shape.
    rise = min(max(levels[1] / levels[0], 1), max(len(mesh.steps) / 50, 1), 3)
    white *= rise ** (
        _weigh(levels[1] / levels[0], SLOW_RISE) * _weigh(bands.kurtoses[1], KURTOSIS)
    )
    for k in (2, 1):
        before, here, after = levels[k - 1 : k + 2]
        # Fewer than ten cycles are the shape itself, and so is a sine wave, with kurtosis 1.5.
        if bands.frequencies[k] * mesh.length > 20 * np.pi and bands.kurtoses[k] > 2:
            # A level that has just risen has not finished rising.
            level = _blend(max(here, min(after, 3 * here)), here, _weigh(here / before, (1.5, 3)))
            level = min(level, MAX_CORRELATED * mesh.length**3)
            weight = _weigh(after / here, OCTAVE_RISE) * _weigh(bands.kurtoses[k], KURTOSIS)
            white = _blend(white, max(level, white), weight)
    return white


def _assess_coarseness(bands: Bands, mesh: ArcMesh, upsampling: float) -> tuple[float, float]:
    """Return a limit on the noise of this many points, and the evidence for exceeding it.

    Noisy samples have a low, flat spectrum or nearly equal edges. An outline with neither has
    vertices that were placed on its features. The limit rises quickly with the number of points.
    """
    count, spacing = len(mesh.steps) / upsampling, upsampling * mesh.spacing
    limit = COARSE_SD**2 * max(count / COARSE_COUNT, 1) ** 4 * spacing**3
    deviations = (mesh.steps if mesh.closed else mesh.steps[:-1]) / mesh.spacing - 1
    rise = bands.levels[1] / min(bands.differences[0], MAX_COARSE_SD**2 * spacing**3)
    irregularity = rise * float(deviations @ deviations) / len(deviations)
    return limit, max(_weigh(rise, FLATNESS), _weigh(irregularity, IRREGULARITY))


def _weigh(statistic: float, limits: tuple[float, float]) -> float:
    """Return 1 below the limits and 0 above them, linear in the logarithm between."""
    low, high = limits
    return math.log(high / min(max(statistic, low), high)) / math.log(high / low)


def _blend(first: float, second: float, weight: float) -> float:
    return first ** (1 - weight) * second**weight
