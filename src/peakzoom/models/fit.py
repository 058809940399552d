"""From one response's observations to its posterior: the one fit that every procedure uses."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from peakzoom.checks import Array
from peakzoom.data.aggregation import group_replicates
from peakzoom.data.observations import Index, Observations
from peakzoom.data.screening import ScreenedObservations, screen_observations
from peakzoom.models.gaussian_process import GaussianProcessPosterior
from peakzoom.models.kernel import FREE_VARIANCE
from peakzoom.models.likelihood import Likelihood, TrainingData
from peakzoom.models.prior import build_prior
from peakzoom.models.sampler import Particles, move_particles, start_particles
from peakzoom.models.training import build_training_data, update_training_data

# The model's size, which sets its cubic cost: this many sites for each factor and for one more,
# within the limit. Scattered data, which lose most by being merged, get up to 2.5 times as many.
_SITES_PER_FACTOR, _MAX_SITES = 44, 450
# Particles times sites. With more data the hyperparameters matter less and cost more.
_PARTICLE_BUDGET, _MIN_PARTICLES, _MAX_PARTICLES = 400, 3, 8
# Steps in each phase of the fit. Twice as many did not lower the regret.
_STEP_COUNT = 3
# The log likelihood ratio against pure noise that counts as a signal.
_MIN_LOG_RATIO = 2.0
# A site this many standard deviations above its leave-one-out prediction is an outlier or a peak.
SUSPECT_SCORE = 3.2

# A proposal may overflow. It then has a density of zero and is refused.
_ignore_overflow = np.errstate(over="ignore", invalid="ignore", divide="ignore")


@dataclass(frozen=True, eq=False)
class ResponseFit:
    """A response's posterior, with diagnostics for each site, in standardized units.

    `residual_squares` holds the sum of squares of the sites about the fit, and its degrees of
    freedom. `has_signal` says whether the fit beats pure noise.
    """

    posterior: GaussianProcessPosterior
    screened: ScreenedObservations
    data: TrainingData
    particles: Particles
    defensive_mode: Particles
    loo_residuals: Array
    loo_scores: Array
    residual_squares: tuple[float, float]
    block_offsets: Array
    has_signal: bool

    @cached_property
    @_ignore_overflow
    def defensive_posterior(self) -> GaussianProcessPosterior:
        """The posterior with a third of its particles from the rough structure, for intervals.

        A simpler structure can have the higher evidence and still be wrong near the peak.
        """
        process, count = self.posterior, -(-len(self.particles.structure) // 2)
        rough = move_particles(self.defensive_mode, self.data, _STEP_COUNT + 1).resample(count)
        rough = move_particles(rough, self.data, _STEP_COUNT, np.random.default_rng(1))
        likelihood = self.particles.join(rough).condition(self.data)
        return process.from_likelihood(
            likelihood, process.level_counts, process.origin, process.scale
        )


@_ignore_overflow
def fit_response(observations: Observations, level_counts: Index) -> ResponseFit:
    """Fit the model. The result depends only on the observations, in any order."""
    screened = screen_observations(observations)
    usable = screened.observations
    distinct_count = len(group_replicates(usable.points, usable.block)[1])
    max_sites = _SITES_PER_FACTOR * (len(level_counts) + 1) * np.clip(distinct_count / 500, 1, 2.5)
    fit = _fit_sites(screened, level_counts, int(min(max_sites, _MAX_SITES)))
    sites = fit.data.sites
    if (
        fit.residual_squares[0] > 3**2 * sites.max_noise * len(sites.x)
        and len(usable.values) > 2 * _MAX_SITES
    ):
        # The misfit is far above any noise, so the surface has ripples that the cells average out.
        # Single runs show them: the highest, and others at all levels.
        order, count = np.argsort(-usable.values, kind="stable"), _MAX_SITES // 3
        kept = np.append(order[: 2 * count], order[2 * count :: len(order) // count])
        subset = replace(screened, observations=usable.select(kept), rows=screened.rows[kept])
        return _fit_sites(subset, level_counts, 2 * _MAX_SITES)
    return fit


def _fit_sites(screened: ScreenedObservations, level_counts: Index, max_sites: int) -> ResponseFit:
    is_robust = not screened.is_discrete
    data = coarse = build_training_data(screened, level_counts, max_sites)
    site_count = len(data.values)
    if site_count > max_sites // 2:
        coarse = build_training_data(screened, level_counts, max_sites // 2)
    particle_count = int(np.clip(_PARTICLE_BUDGET / site_count, _MIN_PARTICLES, _MAX_PARTICLES))

    # Compare all structures on coarse sites, refine the best, and sample around those.
    starts = start_particles(build_prior(tuple(level_counts.tolist())), coarse)
    modes = move_particles(starts, coarse, _STEP_COUNT + 1)
    particles = modes.select_best(min(particle_count, 2 * _MIN_PARTICLES))
    likelihood = particles.select_best(1).condition(data)
    narrow = _propose_narrow_hill(modes, likelihood)
    data = update_training_data(likelihood, level_counts, is_robust=is_robust and narrow is None)
    if narrow is not None:
        particles = particles.join(move_particles(narrow, data, _STEP_COUNT + 1))
    particles = move_particles(particles, data, _STEP_COUNT)
    defensive_mode = _choose_defensive_mode(
        particles.select_best(1), modes.select_structure("rough")
    )
    particles = particles.resample(particle_count)
    likelihood = particles.select(np.arange(0, particle_count, _MIN_PARTICLES)).condition(data)
    data = update_training_data(likelihood, level_counts, is_robust=is_robust)
    particles = move_particles(particles, data, _STEP_COUNT, np.random.default_rng(0))

    likelihood = particles.condition(data)
    residuals, variances = likelihood.compute_loo_residuals()
    residual_df = float(np.mean(likelihood.site_variance / variances)) * site_count
    units = screened.origin, screened.scale
    return ResponseFit(
        GaussianProcessPosterior.from_likelihood(likelihood, level_counts, *units),
        screened,
        data,
        particles,
        defensive_mode,
        np.mean(residuals / likelihood.slopes, axis=0),
        likelihood.compute_loo_scores(),
        (float(data.sites.count @ (data.values - data.level) ** 2), residual_df),
        likelihood.compute_block_offsets(),
        _compute_log_ratio(likelihood, screened.is_discrete) > _MIN_LOG_RATIO,
    )


def _choose_defensive_mode(best: Particles, rough: Particles) -> Particles:
    """Return the rough structure, unless it is too coarse to see the best one's hill at all."""
    get = best.prior.get
    log_width = get(best.parameters, "hill_width").max(initial=-np.inf)
    is_narrow = log_width < get(rough.parameters, "length").min() - np.log(10)
    return (
        best if is_narrow and len(best.select_structure("hill among others").structure) else rough
    )


def _propose_narrow_hill(modes: Particles, likelihood: Likelihood) -> Particles | None:
    """Return a start with the hill on high residuals, if more than one run supports it."""
    sites, prior, scores = likelihood.data.sites, modes.prior, likelihood.compute_loo_scores()
    top = scores.argmax()
    distances = np.linalg.norm(sites.x - sites.x[top], axis=1)
    neighbours = np.argsort(distances, kind="stable")[1 : 2 * prior.numeric_count + 2]
    is_supported = sites.count[top] > 1 or scores[neighbours].max(initial=0) > SUSPECT_SCORE / 2
    if not (scores[top] > SUSPECT_SCORE and is_supported):
        return None
    start, smooth = modes.select_structure("hill among others"), modes.select_structure("smooth")
    start.parameters[:] = prior.means[start.structure]
    for name in "smooth", "length", "noise":
        prior.get(start.parameters, name)[:] = prior.get(smooth.parameters, name)
    prior.get(start.parameters, "centre")[:] = sites.x[top, : prior.numeric_count]
    prior.get(start.parameters, "hill_width")[:] = np.log(
        distances[neighbours].max(initial=1e-3) / 1.5
    )
    return start


def _compute_log_ratio(likelihood: Likelihood, is_discrete: bool) -> float:
    """Return the log likelihood ratio of the fit to a constant for each block.

    Both have the same warp and the same relative noise, so that only the mean can differ.
    """
    sites, weights, noise = likelihood.data.sites, 1 / likelihood.site_variance, likelihood.noise
    if not likelihood.data.sites.mean.any():
        return 0.0
    if is_discrete:  # The noise of counts follows their mean, so it is constant under the null.
        weights, noise = sites.count / likelihood.slopes**2, np.ones(noise.shape)
    blocks = sites.block_fractions[:, likelihood.data.is_shifted]
    basis = np.column_stack([np.ones(len(blocks)), blocks]) * np.sqrt(weights)[..., None]
    values = likelihood.residuals * np.sqrt(weights)
    residuals = values - np.matvec(basis, np.matvec(np.linalg.pinv(basis), values))
    df = len(sites.x) + sites.pure_df.sum()
    variance = (np.vecdot(residuals, residuals) + (1 / noise) @ sites.scatter) / df + 1e-9
    null = np.log(weights * likelihood.slopes**2).sum(axis=1) - df * (np.log(variance) + 1)
    null -= np.log(noise) @ sites.pure_df
    # The null model pays for its constants as the fit does.
    information = FREE_VARIANCE * basis.mT @ basis / variance[:, None, None]
    null -= np.linalg.slogdet(np.eye(basis.shape[2]) + information)[1]
    return float(np.mean(likelihood.log_likelihood - null / 2))
