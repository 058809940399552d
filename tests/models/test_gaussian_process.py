"""The model's algebra, against direct formulas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from peakzoom.data.observations import Observations
from peakzoom.data.screening import screen_observations
from peakzoom.models.feasibility import fit_feasibility
from peakzoom.models.gaussian_process import GaussianProcessPosterior
from peakzoom.models.kernel import Kernel
from peakzoom.models.likelihood import Likelihood
from peakzoom.models.prior import build_prior
from peakzoom.models.score import compute_score
from peakzoom.models.training import build_training_data

LEVEL_COUNTS = [(0,), (0, 0, 0), (0, 3, 0), (4, 2)]


def draw_points(rng, count, level_counts):
    unit = rng.random((count, len(level_counts)))
    return np.where(level_counts, np.floor(unit * level_counts), unit)


def build_likelihood(level_counts, parameters=None):
    """Every component is switched on, with replicates and two blocks."""
    rng, prior = np.random.default_rng(0), build_prior(level_counts)
    points = draw_points(rng, 20, level_counts)[np.arange(26) % 20]
    data = Observations(points, rng.normal(size=26), np.arange(26) % 2, np.zeros(2, dtype=bool))
    if parameters is None:
        parameters = rng.normal(-0.3, 0.3, (1, prior.means.shape[1]))
    return Likelihood(
        Kernel(prior, parameters),
        build_training_data(screen_observations(data), np.array(level_counts), 99),
    )


@pytest.mark.parametrize("level_counts", LEVEL_COUNTS)
def test_the_gradient_equals_central_differences(level_counts):
    likelihood = build_likelihood(level_counts)
    parameters = likelihood.kernel.parameters
    steps = 1e-4 * np.eye(parameters.shape[1])
    up, down = (
        build_likelihood(level_counts, parameters + s).log_likelihood for s in (steps, -steps)
    )
    gradient, information = compute_score(likelihood)
    assert_allclose(gradient[0], (up - down) / 2e-4, atol=1e-3)
    assert np.linalg.eigvalsh(information).min() > -1e-9


@pytest.mark.parametrize("level_counts", LEVEL_COUNTS)
def test_marginals_and_differences_agree_with_the_joint_posterior(level_counts):
    process = GaussianProcessPosterior.from_likelihood(
        build_likelihood(level_counts), np.array(level_counts)
    )
    points = draw_points(np.random.default_rng(1), 30, level_counts)
    (mean,), (covariance,) = process.predict_joint(points)
    assert np.linalg.eigvalsh(covariance).min() > -1e-9
    assert_allclose(
        np.vstack(process.predict_marginals(points)), [mean, covariance.diagonal()], atol=1e-7
    )
    variances = covariance.diagonal() + covariance[0, 0] - 2 * covariance[0]
    assert_allclose(
        np.vstack(process.predict_marginals(points, points[0])),
        [mean - mean[0], variances],
        atol=1e-7,
    )


def test_leave_one_out_residuals_equal_those_of_refitting():
    likelihood = build_likelihood((0, 0, 0))
    covariance = np.linalg.inv(likelihood.whitening[0].T @ likelihood.whitening[0])
    y, (residuals, variances) = likelihood.residuals[0], likelihood.compute_loo_residuals()
    weights = np.linalg.solve(covariance[1:, 1:], covariance[0, 1:])
    assert residuals[0, 0] == pytest.approx(y[0] - weights @ y[1:])
    assert variances[0, 0] == pytest.approx(covariance[0, 0] - weights @ covariance[0, 1:])


def test_the_warp_inverts():
    process = GaussianProcessPosterior.from_likelihood(
        build_likelihood((0,)), np.zeros(1, int), 5, 2
    )
    for response in -30, 0, 40:
        assert process.to_response(process.to_latent(response)).item() == pytest.approx(response)


@pytest.mark.parametrize(
    "is_failed", [lambda x: x[:, 0] + x[:, 1] > 1.2, lambda x: np.hypot(*(x - 0.5).T) < 0.3]
)
def test_the_region_where_runs_fail_is_learned(is_failed):
    points, probes = np.random.default_rng(2).random((2, 120, 2))
    process = fit_feasibility(points, is_failed(points), np.zeros(2, int))
    assert np.mean((process.predict_particle_means(probes)[0] < 0) == is_failed(probes)) > 0.9


def test_scattered_failures_seldom_make_a_region():
    rng = np.random.default_rng(3)
    fits = [
        fit_feasibility(rng.random((40, 2)), rng.random(40) < 0.25, np.zeros(2, int))
        for _ in range(30)
    ]
    assert sum(fit is not None for fit in fits) <= 6
