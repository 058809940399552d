"""The fitted response surface in the user's units: predictions and diagnostics."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from peakzoom.checks import Array
from peakzoom.inference.local_search import build_stencil, differentiate_stencil
from peakzoom.inference.maxima import CALIBRATION, Maxima
from peakzoom.models.polynomial import Polynomial, multi_indices
from peakzoom.models.posterior import Posterior
from peakzoom.models.threads import limit_blas_threads

# Monte Carlo points for the factors' importance and for the distance between runs.
_SAMPLE_SIZE = 256


class Prediction(NamedTuple):
    """The `mean` response (n,) and its `interval` (n, 2). For one setting, a number and (2,)."""

    mean: Any
    interval: Array


@dataclass(frozen=True, eq=False)
class Surrogate:
    """A posterior with its maxima. `sign` is -1 if the posterior is that of the negated response.

    Arrays with a row for each observation follow the order in which the observations were given.
    """

    posterior: Posterior
    maxima: Maxima
    level: float
    sign: float = 1.0

    def predict(self, x: Any) -> Prediction:
        """Return the mean response and its interval at settings: rows, a dict or a data frame."""
        space, process = self.posterior.space, self.posterior.process
        with limit_blas_threads():
            means, variances = process.predict_marginals(space.transform(space.parse_rows(x)))
        responses = process.to_response(means)
        centre, factor = responses.mean(axis=0), CALIBRATION * ndtri((1 + self.level) / 2)
        values = [centre]
        for side in -self.sign, self.sign:
            own = process.to_response(means + side * factor * np.sqrt(variances)) - responses
            own, between = own / process.scale, factor * (responses - centre) / process.scale
            values.append(
                centre + side * process.scale * np.sqrt(np.mean(own**2 + between**2, axis=0))
            )
        mean, *ends = self.sign * np.clip(values, *self.posterior.fit.screened.value_limits)
        first = x[space.names[0]] if hasattr(x, "keys") else np.asarray(x, dtype=object)
        is_single = np.ndim(first) == 0 if hasattr(x, "keys") else first.ndim < 2 and len(mean) == 1
        interval = np.column_stack(ends)
        return Prediction(float(mean[0]), interval[0]) if is_single else Prediction(mean, interval)

    def predict_mean(self, points: Array) -> Array:
        """Return the (n,) mean response at points in model coordinates."""
        process = self.posterior.process
        return self.sign * process.to_response(process.predict_particle_means(points)).mean(axis=0)

    @property
    def noise_sd(self) -> float:
        """The standard deviation of one measurement at the estimate."""
        process, point = self.posterior.process, self.maxima.estimate[None]
        variance = process.predict_noise(point, np.zeros((process.particle_count, 1)))
        return float(process.scale * np.sqrt(variance[0]))

    @property
    def expected_regret(self) -> float:
        """By how much the best response is expected to exceed that at the estimate."""
        convert = self.maxima.process.to_response
        return max(float(np.mean(convert(self.maxima.heights) - convert(self.maxima.values))), 0.0)

    def compute_limit_probabilities(self) -> dict[str, float]:
        """Return the chance that each constrained response is within its limits at the estimate."""
        chances: dict[str, float] = {}
        for limit in self.posterior.limits:
            if limit.name is not None:
                chance = float(np.exp(limit.compute_log_probability(self.maxima.estimate[None]))[0])
                chances[limit.name] = max(chances.get(limit.name, 1.0) + chance - 1, 0.0)
        return chances

    def compute_importance(self) -> dict[str, float]:
        """Return the fraction of the fitted surface's variance that involves each factor.

        These are total Sobol indices, so interactions count for each of their factors.
        """
        space = self.posterior.space
        base, other = np.split(space.sample(2 * _SAMPLE_SIZE, np.random.default_rng(0)), 2)
        values, importance = self.predict_mean(base), {}
        for axis, name in enumerate(space.names):
            changed = space.project(np.where(np.arange(space.dimension) == axis, other, base))
            changes = (self.predict_mean(changed) - values) / self.posterior.process.scale
            variance = np.var(values / self.posterior.process.scale) + 1e-100
            importance[name] = min(float(np.mean(changes**2) / 2 / variance), 1.0)
        return importance

    def compute_resolution(self) -> float:
        """Return the distance, as a fraction of the ranges, from 90% of settings to a run.

        A peak with a smaller radius could lie between the runs unseen.
        """
        space, rng = self.posterior.space, np.random.default_rng(0)
        is_numeric, sites = space.level_counts == 0, self.posterior.fit.data.sites
        if not is_numeric.any():
            return 0.0
        runs = self.posterior.fit.screened.observations.points[sites.distinct_rows][:, is_numeric]
        stride = 1 + len(runs) // (16 * _SAMPLE_SIZE)
        runs, probes = runs[::stride], space.sample(_SAMPLE_SIZE, rng)[:, is_numeric]
        squares = np.min(np.vecdot(runs, runs) - 2 * probes @ runs.T, axis=1) + np.vecdot(
            probes, probes
        )
        return float(np.sqrt(max(np.quantile(squares, 0.9), 0)) / stride ** (1 / is_numeric.sum()))

    def compute_adjusted_values(self) -> Array:
        """Return each observed response less its block's offset; NaN if it was not used."""
        fit = self.posterior.fit
        data = fit.screened.observations
        values = data.values - fit.block_offsets[data.block]
        return self._scatter_rows(values)

    def compute_loo_predictions(self) -> Array:
        """Return each adjusted value as predicted without its own site; NaN if it was not used."""
        fit = self.posterior.fit
        sites = fit.data.sites
        values = sites.mean - fit.loo_residuals - sites.block_fractions @ fit.block_offsets
        return self._scatter_rows(values[sites.site_index])

    def _scatter_rows(self, values: Array) -> Array:
        screened = self.posterior.fit.screened
        rows = np.full(len(screened.is_failed), np.nan)
        rows[screened.rows] = self.sign * (screened.origin + screened.scale * values)
        return rows

    def expand_quadratic(self, settings: Array, height: float) -> Polynomial | None:
        """Return the mean surface's Taylor expansion at `settings`; None if there is a Choice."""
        space = self.posterior.space
        if space.level_counts.any():
            return None
        # The expansion is drawn over `scale`, and its derivatives are differences over `step`.
        scale, step = 0.1 * space.compute_scales(settings), 0.02
        values = self.predict_mean(space.transform(build_stencil(space, settings, step * scale)))
        gradient, hessian = differentiate_stencil(values, space.dimension)
        coefficients = [height]
        for exponents in multi_indices(2, space.dimension)[1:]:
            axes = tuple(np.repeat(np.arange(space.dimension), exponents))
            derivative = gradient / step if len(axes) == 1 else hessian / step**2
            coefficients.append(derivative[axes] / exponents.max())
        return Polynomial(np.array(coefficients), settings, scale, 2)
