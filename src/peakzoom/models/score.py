"""The gradient of the log marginal likelihood, and its average information matrix.

With K the covariance and w = K⁻¹ y, each parameter's derivative is (w' dK w - trace(K⁻¹ dK)) / 2.
Each part of the model gives its `changes`, dK w, and `traces` for its own parameters. A parameter
that moves the mean gives twice the mean's derivative as its change.
"""

from collections.abc import Iterator

import numpy as np

from peakzoom.checks import Array
from peakzoom.models.hill import HILL_COMPONENTS, WINDOW_INDEX, get_feature_components
from peakzoom.models.likelihood import Likelihood, warp_values
from peakzoom.models.prior import GLOBAL_COMPONENTS

# The first parameter's name, `changes` (particles, k, m) and `traces` (particles, k).
type Derivative = tuple[str, Array, Array]


def compute_score(likelihood: Likelihood) -> tuple[Array, Array]:
    """Return the gradient (particles, size) and the information (particles, size, size)."""
    kernel, sites, slices = likelihood.kernel, likelihood.data.sites, likelihood.kernel.prior.slices
    precision = likelihood.whitening.mT @ likelihood.whitening
    changes = np.zeros((*kernel.parameters.shape, len(sites.x)))
    traces = np.zeros(kernel.parameters.shape)
    for part in _differentiate_global, _differentiate_hill, _differentiate_nuisances:
        for name, change, trace in part(likelihood, precision):
            index = slice(slices[name].start, slices[name].start + trace.shape[1])
            changes[:, index] += change
            traces[:, index] += trace

    numeric, level = sites.x[:, : kernel.prior.numeric_count].T, likelihood.data.level
    covariates = np.vstack([np.ones(len(level)), numeric, np.clip(level, -3, 3)])
    noise = np.r_[slices["noise"], slices["noise_slope"], slices["noise_level"]]
    changes[:, noise] = 2 * covariates * (likelihood.site_noise * likelihood.weights)[:, None]
    traces[:, noise] = 2 * (likelihood.site_noise * np.einsum("sii->si", precision)) @ covariates.T
    gradient = (np.matvec(changes, likelihood.weights) - traces) / 2
    gradient[:, noise] += (sites.scatter / likelihood.noise - sites.pure_df) @ covariates.T

    mean_parameters = np.r_[slices["warp"], slices["hill_width"].start : slices["shear"].stop]
    changes[:, mean_parameters] /= np.sqrt(2)
    whitened = changes @ likelihood.whitening.mT
    information = whitened @ whitened.mT / 2
    information[:, noise[:, None], noise] += 2 * covariates * sites.pure_df @ covariates.T
    return gradient, information


def _differentiate_global(likelihood: Likelihood, precision: Array) -> Iterator[Derivative]:
    """Amplitudes, length scales and the centre, which act between the gains."""
    kernel, terms, x = likelihood.kernel, likelihood.terms, likelihood.inputs.scaled
    gain, size = likelihood.inputs.gain, kernel.prior.numeric_count
    precision, weights = precision * gain[..., None], likelihood.weights * gain
    precision *= gain[:, None]
    named = zip(GLOBAL_COMPONENTS, 2 * kernel.variances[..., 0], terms.components, strict=True)
    for name, factor, component in named:
        trace = np.vecdot(precision.reshape(len(x), -1), component.reshape(len(x), -1))
        yield (
            name,
            (factor * gain * np.matvec(component, weights))[:, None],
            factor * trace[:, None],
        )

    # The kernel's gradient in a scaled point x_i is (by_other ∓ by_mirror) x_j - by_own x_i.
    smooth, rough, linear, quadratic, even, jagged = kernel.variances
    by_own = terms.components[0] * (16 * (smooth + even)) / (16 + terms.half_square)
    tenth_power = terms.components[-1] * terms.base * terms.base
    by_own += (27 / 8 * rough + 3 / 8 * jagged / (1 - terms.base)) * tenth_power
    by_other = terms.components[2] * (2 * quadratic) + linear + by_own
    by_mirror = terms.mirrored * (16 * even) / (16 + terms.mirrored_square)
    by_own += by_mirror
    signs = np.where(np.arange(x.shape[2]) < size, -1, 1)
    weighted, own = x * weights[..., None], x * np.matvec(by_own, weights)[..., None]
    slopes = by_other @ weighted + signs * (by_mirror @ weighted) - own
    trace_slopes = (by_other * precision) @ x + signs * ((by_mirror * precision) @ x)
    trace_slopes -= x * np.vecdot(by_own, precision)[..., None]

    membership = np.eye(kernel.prior.factor_of_column[-1] + 1)[kernel.prior.factor_of_column]
    change = (by_own @ (weighted * x) - x * (2 * slopes + own)) @ membership
    trace = -2 * np.einsum("snd,snd->sd", x, trace_slopes) @ membership
    yield "length", change.mT * gain[:, None], trace
    factor = -2 / kernel.get_scale("length")[:, :size]
    change = factor[..., None] * slopes[..., :size].mT * gain[:, None]
    yield "centre", change, factor * trace_slopes[..., :size].sum(axis=1)


def _differentiate_hill(likelihood: Likelihood, precision: Array) -> Iterator[Derivative]:
    """The features' amplitudes, the gain, and the hill's widths, centre, asymmetry and shear."""
    kernel, inputs, total = likelihood.kernel, likelihood.inputs, likelihood.terms.total
    size, features = kernel.prior.numeric_count, inputs.features
    coefficients = np.matvec(features, likelihood.weights)[..., None]
    projected = features @ precision
    membership = 2 * np.eye(len(HILL_COMPONENTS))[get_feature_components(size)]
    trace = np.vecdot(features, projected) @ membership
    yield HILL_COMPONENTS[0], membership.T @ (features * coefficients), trace

    global_change = np.matvec(total, inputs.gain * likelihood.weights)
    global_trace = np.matvec(total * precision, inputs.gain)
    factor = 2 * kernel.get_scale("gain") * inputs.hill.window
    yield "gain", (factor * global_change)[:, None], np.vecdot(factor, global_trace)[:, None]

    both = np.stack(np.broadcast_arrays(coefficients, projected)) * kernel.feature_amplitudes
    both[:, :, WINDOW_INDEX] += (kernel.get_scale("gain") - 1) * [global_change, global_trace]
    derivatives = 2 * inputs.hill.differentiate(both)
    derivatives[:, :, size : 2 * size] /= -kernel.get_scale("hill_width")[..., None]
    yield "hill_width", derivatives[0], derivatives[1].sum(axis=-1)


def _differentiate_nuisances(likelihood: Likelihood, precision: Array) -> Iterator[Derivative]:
    data, weights, diagonal = likelihood.data, likelihood.weights, np.einsum("sii->si", precision)
    factor, offsets = 2 * likelihood.kernel.get_scale("offset") ** 2, data.offset_covariances[0]
    trace = precision.reshape(len(weights), -1) @ offsets.ravel()
    yield "offset", (factor * weights @ offsets)[:, None], factor * trace[:, None]
    factor = 2 * likelihood.nugget
    yield "nugget", (factor * weights)[:, None], factor * diagonal.sum(axis=1, keepdims=True)

    step = 1e-5
    stronger = likelihood.warp * np.exp(step * (1 - likelihood.warp / data.max_warp))
    warped, slopes, _ = warp_values(data.values, stronger)
    slope_change = 2 * np.log(slopes / likelihood.slopes) / step
    variance_change = slope_change * (likelihood.site_variance - likelihood.nugget)
    value_change = (warped - warped.mean(axis=1, keepdims=True) - likelihood.residuals) / step
    trace = np.sum(variance_change * diagonal - slope_change, axis=1, keepdims=True)
    yield "warp", (variance_change * weights - 2 * value_change)[:, None], trace
