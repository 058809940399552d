"""Diffusion beside SciPy's Gaussian filter, and curvature beside Gaussian-smoothed coordinates."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from harness import Case
from scipy.ndimage import gaussian_filter, gaussian_filter1d

import peakzoom as pz
from peakzoom.experiments.diffusion import shapes
from peakzoom.experiments.diffusion.cohort import draw_subject
from peakzoom.experiments.diffusion.tracings import trace

MILLION, PRIME = 1_000_000, 1_000_003


def cases() -> Iterator[Case]:
    rng = np.random.default_rng(0)
    yield from even_cases(rng)
    yield from uneven_cases(rng)
    yield from curvature_cases(rng)


def compute_kernel_tolerance(sigma: float) -> float:
    """How far the discrete and the truncated, sampled Gaussian may differ on unit white noise."""
    return 0.5 / sigma**2.5 + 2e-3 / sigma**0.5


def even_cases(rng: np.random.Generator) -> Iterator[Case]:
    for size, sigma in [
        (1000, 5),
        (1000, 50),
        (MILLION, 2),
        (PRIME, 2),
        (MILLION, 200),
        (PRIME, 200),
    ]:
        y = rng.normal(size=size)
        peers = {"gaussian_filter1d": partial(gaussian_filter1d, y, sigma)}
        name = f"diffuse, n = {size:,}, σ = {sigma}"
        yield Case(name, partial(pz.diffuse, y, sigma), peers, compute_kernel_tolerance(sigma))
    yield Case(f"diffuse, n = {PRIME:,}, σ = 100,000", partial(pz.diffuse, y, 1e5))
    yield Case(f"diffuse, n = {PRIME:,}, cross-validated", partial(pz.diffuse, y, "cv"))
    yield Case(
        f"kernel_smooth, n = {PRIME:,}, σ = 20",
        lambda: pz.kernel_smooth(y, 20)[200:-200],
        {"gaussian_filter1d": lambda: gaussian_filter1d(y, 20)[200:-200]},
        compute_kernel_tolerance(20),
    )
    yield Case(
        f"explicit_diffuse, n = {PRIME:,}, 50 steps",
        lambda: pz.explicit_diffuse(y, 0.25, 50)[50:-50],
        {"gaussian_filter1d": lambda: gaussian_filter1d(y, 5)[50:-50]},
        compute_kernel_tolerance(5),
    )
    for shape, sigma in [((1000, 1000), 2), ((1000, 1000), 30), ((2000, 25, 25), 2)]:
        grid = rng.normal(size=shape)
        peers = {"gaussian_filter": partial(gaussian_filter, grid, sigma, axes=(-2, -1))}
        name = f"diffuse, {' × '.join(f'{side:,}' for side in shape)}, σ = {sigma}"
        yield Case(
            name, partial(pz.diffuse, grid, [sigma, sigma]), peers, compute_kernel_tolerance(sigma)
        )
    image = rng.normal(size=(500, 500))
    yield Case("diffuse, 500 × 500, oblique H", partial(pz.diffuse, image, [[4, 2], [0, 3]]))


def uneven_cases(rng: np.random.Generator) -> Iterator[Case]:
    x = rng.random(MILLION)
    y = np.cos(20 * np.pi * x)
    work = partial(pz.diffuse, y, 0.01, x, boundary="periodic", period=1)
    np.testing.assert_allclose(work(), np.exp(-((0.2 * np.pi) ** 2) / 2) * y, atol=1e-8)
    name, note = f"diffuse, n = {MILLION:,}, uneven and unsorted", "checked against a closed form"
    yield Case(name, work, memory=True, note=note)
    work = partial(pz.diffuse, y[:10_000] + rng.normal(size=10_000), "cv", x[:10_000])
    yield Case("diffuse, n = 10,000, uneven, cross-validated", work)


def curvature_cases(rng: np.random.Generator) -> Iterator[Case]:
    for shape in (shapes.ellipse(40, 20), shapes.blob(300, rng)):
        points = trace(shape, "pixel edges", rng)
        ours = shape.error(points, pz.curvature(points).values)
        peer = partial(shapes.compute_oracle_error, shape, points)
        yield Case(
            f"curvature, staircase of {len(points):,} points",
            partial(pz.curvature, points),
            {"oracle-tuned Gaussian over 40 bandwidths": peer},
            tolerance=None,
            note=f"RMS error {ours:.1%} against {peer():.1%}",
        )
    cohort = [draw_subject(rng, bump=bool(k % 2)) for k in range(100)]
    work = partial(pz.compare_outlines, cohort, np.arange(100) % 2)
    yield Case("compare_outlines, 100 outlines of 200 points", work)
    points = shapes.ellipse(2, 1).at(np.arange(50_000) / 50_000) + rng.normal(0, 1e-4, (50_000, 2))
    yield Case("curvature, 50,000 noisy points", partial(pz.curvature, points), memory=True)
