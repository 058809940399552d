"""Batch Bayesian optimisation: Thompson sampling from scikit-learn's Gaussian process."""

import math
import warnings
from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.stats import qmc
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Kernel, WhiteKernel

from peakzoom.checks import Array
from peakzoom.experiments.self_tuning.peers.meter import Meter

# A fit costs the cube of the number of distinct points, so larger budgets go into replicates.
MOST_SITES = 250
BATCHES = 11
_POOL, _CANDIDATES = 800, 200


def gaussian_process(meter: Meter) -> tuple[Array, float]:
    """Half the budget on a space-filling design, the rest in batches of Thompson draws.

    The kernel's scales and the noise level are fitted by marginal likelihood after the first batch
    and after the last. Returns the maximum of the posterior mean on the unit cube, and its height.
    """
    replicates = math.ceil(meter.left / MOST_SITES)
    sites = meter.left // replicates
    x = qmc.Halton(meter.dimension, rng=meter.rng).random(sites // 2)
    y = meter(x, replicates)
    model = _fit(_first_kernel(meter.dimension), x, y, refit_kernel=True)
    for batch in range(BATCHES - 1, 0, -1):
        chosen = _thompson_draws(model, (sites - len(x)) // batch, meter.rng)
        x, y = np.vstack([x, chosen]), np.append(y, meter(chosen, replicates))
        model = _fit(model.kernel_, x, y, refit_kernel=batch == 1)
    return _posterior_maximum(model)


def _first_kernel(dimension: int) -> Kernel:
    # Scales far below the points' spacing make the likelihood flat, and its search stalls.
    # Scales above the side of the cube would let sparse data write a factor off.
    scales = np.full(dimension, 0.075 * max(dimension, 2))
    signal = ConstantKernel(1.0, (1e-2, 1e2)) * RBF(scales, (0.02, 1.0))
    return signal + WhiteKernel(0.1, (1e-5, 2.0))


def _fit(kernel: Kernel, x: Array, y: Array, *, refit_kernel: bool) -> GaussianProcessRegressor:
    optimizer = _likelihood_search if refit_kernel else None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # a scale at its bound is acceptable
        return GaussianProcessRegressor(kernel, optimizer=optimizer, normalize_y=True).fit(x, y)


def _likelihood_search(objective: Callable, start: Array, bounds: Array) -> tuple[Array, float]:
    """scikit-learn's own search, stopped once the likelihood has settled to four digits."""
    found = minimize(objective, start, jac=True, bounds=bounds, options={"ftol": 1e-4})
    return found.x, found.fun


def _thompson_draws(model: GaussianProcessRegressor, size: int, rng: np.random.Generator) -> Array:
    """The maxima of `size` posterior draws, among points that could still be the highest."""
    x = model.X_train_
    leaders = x[np.argsort(model.predict(x))[-len(x) // 8 :]]
    steps = rng.standard_normal((_POOL // 2, x.shape[1])) * rng.uniform(0, 0.1, (_POOL // 2, 1))
    nearby = np.clip(rng.choice(leaders, _POOL // 2) + steps, 0, 1)
    pool = rng.permutation(np.vstack([nearby, rng.random(nearby.shape)]))

    # predict() adds the white kernel to every variance, but the draws are of the function itself.
    noise = model.kernel_.k2.noise_level * model._y_train_std**2
    mean, spread = model.predict(pool, return_std=True)
    margin = 2.5 * np.sqrt(np.maximum(spread**2 - noise, 0))
    candidates = pool[mean + margin >= np.max(mean - margin)][:_CANDIDATES]
    mean, covariance = model.predict(candidates, return_cov=True)
    covariance -= (1 - 1e-6) * noise * np.eye(len(candidates))
    draws = rng.multivariate_normal(np.atleast_1d(mean), covariance, size, method="cholesky")
    return candidates[draws.argmax(axis=1)]


def _posterior_maximum(model: GaussianProcessRegressor) -> tuple[Array, float]:
    x = model.X_train_
    found = minimize(
        lambda point: -(model.kernel_(point[None], x) @ model.alpha_)[0],
        x[model.predict(x).argmax()],
        bounds=[(0, 1)] * x.shape[1],
        jac="3-point",
    )
    return found.x, float(model.predict(found.x[None])[0])
