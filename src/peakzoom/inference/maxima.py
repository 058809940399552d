"""Where the posterior mean peaks, and where functions drawn from the posterior do."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack
from scipy.special import ndtr

from peakzoom.checks import Array
from peakzoom.inference.local_search import build_stencil, find_local_maxima, propose_maxima
from peakzoom.models.gaussian_process import GaussianProcessPosterior
from peakzoom.models.posterior import Posterior
from peakzoom.space.search_space import SearchSpace

# The one calibration, for error in the model and for its few particles. Draws for intervals deviate
# from the posterior mean by this factor, and their maxima are spread about the estimate by it.
CALIBRATION = 1.4
# Climbs of the mean; candidates that breed in each round; and those at which draws are compared.
_START_COUNT, _PARENT_COUNT, _POOL_SIZE = 4, 24, 96
# Points closer than this, times the root of the dimension, count as one basin when choosing starts.
_SEPARATION = 0.12
# Stencil radii for the draws: above the rounding noise, and within the range of a quadratic.
_RADIUS_LIMITS = (2e-3, 0.15)


@dataclass(frozen=True, eq=False)
class Maxima:
    """The `estimate`, and for each posterior draw its maximum's `locations` (particles, draws, d).

    `heights` and `values` (particles, draws) are the latent values of `process` there and at the
    estimate. `limit_chances` is the fraction of draws in which each learned limit is active.
    `candidates` (n, d) were compared with the estimate, and have the posterior `scores`: their mean
    difference from it over its standard deviation.
    """

    estimate: Array
    locations: Array
    heights: Array
    values: Array
    limit_chances: Array
    candidates: Array
    scores: Array
    process: GaussianProcessPosterior


def compute_square_distances(space: SearchSpace, first: Array, second: Array) -> Array:
    """Squared distances along the last axis, where different categories are at distance 1."""
    differences = first - second
    differences = np.where(space.level_counts, differences != 0, differences)
    return np.vecdot(differences, differences)


def select_separated(space: SearchSpace, points: Array, scores: Array, count: int) -> list[int]:
    """Return up to `count` indices, best score first, of points that are apart from each other."""
    scores, chosen = scores.round(6), list[int]()
    while len(chosen) < count and scores.max() > -np.inf:
        chosen.append(int(scores.argmax()))
        distances = compute_square_distances(space, points, points[chosen[-1]])
        scores[distances < _SEPARATION**2 * space.dimension] = -np.inf
    return chosen


def perturb_points(
    space: SearchSpace, points: Array, rng: np.random.Generator, radii: tuple[float, float]
) -> Array:
    """Move each point a log-uniform distance within `radii`, along a random subset of the axes."""
    count, dimension = points.shape
    is_moved = rng.random(points.shape) < rng.random((count, 1)) * 1.5
    is_moved[np.arange(count), rng.integers(dimension, size=count)] = True
    directions = rng.standard_normal(points.shape) * is_moved
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    moves = directions * radii[0] * (radii[1] / radii[0]) ** rng.random((count, 1))
    # A discrete factor jumps by at least a step in proportion to its part of the move.
    is_jump = space.is_discrete & (rng.random(points.shape) < np.abs(directions) ** 2 / 2)
    jumps = np.copysign(np.maximum(np.abs(moves), 1 / (space.value_counts - 1)), moves)
    moved = points + np.where(is_jump, jumps, moves)
    levels = np.floor(rng.random(points.shape) * space.level_counts)
    return space.project(np.where(space.level_counts, np.where(is_jump, levels, points), moved))


def find_maxima(posterior: Posterior, draw_count: int, *, is_calibrated: bool = False) -> Maxima:
    """Maximize the posterior mean and about `draw_count` draws, the same at every call.

    Calibrated draws, which are for intervals, come from the defensive posterior.
    """
    space, fit, rng = posterior.space, posterior.fit, np.random.default_rng(0)
    rows = fit.data.sites.distinct_rows
    levels = fit.data.level[fit.data.sites.site_index[rows]].round(4)
    best_runs = fit.screened.observations.points[
        rows[np.argsort(-levels, kind="stable")[:_PARENT_COUNT]]
    ]
    inner, outer = np.split(
        space.sample(48 * space.dimension + 32, rng), [32 * space.dimension + 32]
    )
    outer = np.where(space.level_counts, outer, 2 * outer - 0.5)  # on faces, once projected
    candidates = np.vstack([space.project(np.vstack([best_runs, outer])), inner])
    starts = select_separated(
        space, candidates, posterior.compute_utility(candidates), _START_COUNT
    )
    modes, utilities = find_local_maxima(posterior.compute_utility, space, candidates[starts])
    estimate = modes[np.argmax(utilities >= utilities.max() - 1e-9)]
    if is_calibrated:
        posterior = replace(posterior, fit=replace(fit, posterior=fit.defensive_posterior))

    # Evolve the candidates towards those that may improve on the estimate.
    candidates = np.vstack([modes, candidates])
    scores, gains = _compare_points(posterior, candidates, estimate)

    def draw_by_gain(count: int) -> Array:
        return candidates[np.argsort(-gains - rng.gumbel(size=len(gains)))[:count]]

    for radii in (0.03, 0.4), (0.01, 0.15):
        separated = candidates[select_separated(space, candidates, scores, 2 * _START_COUNT)]
        parents = np.tile(np.vstack([draw_by_gain(_PARENT_COUNT), separated]), (3, 1))
        children = perturb_points(space, parents, rng, radii)
        new_scores, new_gains = _compare_points(posterior, children, estimate)
        candidates = np.vstack([candidates, children])
        scores, gains = np.append(scores, new_scores), np.append(gains, new_gains)
    pool, spread = np.vstack([modes, draw_by_gain(_POOL_SIZE)]), CALIBRATION if is_calibrated else 1
    draws = _maximize_draws(posterior, estimate, pool, draw_count, spread, rng)
    return Maxima(estimate, *draws, candidates, scores, posterior.process)


def _compare_points(posterior: Posterior, points: Array, estimate: Array) -> tuple[Array, Array]:
    """Return each point's score and its log expected improvement on the estimate."""
    mean, variance = posterior.process.predict_marginals(points, estimate)
    # Near the estimate both mean and variance are rounding errors, which the floor hides.
    sd = np.sqrt(variance.mean(axis=0) + mean.var(axis=0) + 1e-9)
    scores = mean.mean(axis=0) / sd
    improvement = scores * ndtr(scores) + np.exp(-(scores**2) / 2) / np.sqrt(2 * np.pi)
    log_feasibility = posterior.compute_log_feasibility(points)
    gains = np.log(sd * np.maximum(improvement, 1e-200)) + log_feasibility
    return -np.sqrt(np.minimum(scores, 0) ** 2 - 2 * log_feasibility), gains


def _draw_functions(process: GaussianProcessPosterior, points: Array, deviates: Array) -> Array:
    """Return (particles, draws, n) values. Appending points does not change the earlier ones."""
    mean, covariance = process.predict_joint(points)
    size = mean.shape[1]
    for matrix in covariance:
        jitter = 1e-9 * matrix.diagonal().max() + 1e-15
        while (result := lapack.dpotrf(matrix + jitter * np.eye(size)))[1]:
            jitter *= 100
        matrix[:] = result[0]
    return mean[:, None] + deviates[..., :size] @ covariance


def _maximize_draws(
    posterior: Posterior,
    estimate: Array,
    pool: Array,
    draw_count: int,
    spread_factor: float,
    rng: np.random.Generator,
) -> tuple[Array, Array, Array, Array]:
    """Each draw proposes the maximum of its own local quadratic, and then tries all proposals."""
    space, particle_count = posterior.space, posterior.process.particle_count
    is_numeric, per_particle = space.level_counts == 0, 2 * -(-draw_count // (2 * particle_count))
    radii = np.full(is_numeric.sum(), _RADIUS_LIMITS[1] / 2)
    stencil_size = len(build_stencil(space, estimate, radii))
    shape = 1 + len(posterior.limits), particle_count, per_particle // 2
    deviates = rng.standard_normal((*shape, stencil_size + len(pool) + per_particle))
    deviates = np.concatenate([deviates, -deviates], axis=2)
    deviates[0] *= spread_factor

    def draw_all(points: Array) -> tuple[Array, Array]:
        """Return values (particles, draws, n) and margins (particles, draws, limits, n)."""
        values = _draw_functions(posterior.process, points, deviates[0])
        margins = np.empty((*values.shape[:2], len(posterior.limits), values.shape[2]))
        for index, limit in enumerate(posterior.limits):
            process = limit.process.resize(particle_count)
            drawn = _draw_functions(process, points, deviates[1 + index])
            margins[:, :, index] = limit.sign * (drawn - process.to_latent(limit.value)[..., None])
        return values, margins

    for _ in range(2):
        stencil = build_stencil(space, estimate, radii)
        values, margins = (
            part.reshape(particle_count * per_particle, *part.shape[2:])
            for part in draw_all(stencil)
        )
        proposals = space.project(propose_maxima(space, estimate, radii, values, margins))
        spread = np.sqrt(np.mean((proposals - estimate)[:, is_numeric] ** 2, axis=0))
        radii = np.clip(1.5 * spread, *_RADIUS_LIMITS)
    shared = np.broadcast_to(
        np.vstack([stencil, pool]), (particle_count, stencil_size + len(pool), space.dimension)
    )
    points = np.hstack([shared, proposals.reshape(particle_count, per_particle, -1)])
    values, margins = draw_all(points)
    violations = np.maximum(-margins, 0).sum(axis=2)
    violations[..., 1:stencil_size] = np.inf  # the stencil may leave the space
    least = violations.min(axis=2, keepdims=True)
    best = np.where(violations <= least, values, -np.inf).argmax(axis=2)[..., None]
    locations, heights = np.take_along_axis(points, best, 1), np.take_along_axis(values, best, 2)
    # A limit is active in a draw if it rules out higher points near that draw's maximum.
    is_active = (values > heights)[:, :, None] & (margins < 0)
    if posterior.limits:
        distances = compute_square_distances(space, points[:, None], locations[:, :, None])
        is_active &= (distances < _SEPARATION**2 * space.dimension)[:, :, None]
    return locations, heights[..., 0], values[..., 0], is_active.any(axis=3).mean(axis=(0, 1))
