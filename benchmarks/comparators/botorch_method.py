"""BoTorch with its default models: a Sobol batch, then batches of qLogNoisyExpectedImprovement.

Numeric factors are scaled to the unit interval, logarithmically where the factor is, and
constraints go to the optimiser. The answer is the maximum of the posterior mean.
"""

import warnings
from functools import partial
from itertools import product

import numpy as np
import torch
from botorch.acquisition import AcquisitionFunction, PosteriorMean
from botorch.acquisition.logei import qLogNoisyExpectedImprovement
from botorch.exceptions import ModelFittingError
from botorch.fit import fit_gpytorch_mll
from botorch.models import MixedSingleTaskGP, SingleTaskGP
from botorch.optim import optimize_acqf, optimize_acqf_discrete, optimize_acqf_mixed
from botorch.optim.optimize_mixed import optimize_acqf_mixed_alternating
from botorch.sampling import SobolQMCNormalSampler
from gpytorch.mlls import ExactMarginalLogLikelihood

from peakzoom.experiments.problem_domain import Domain
from peakzoom.experiments.synthetic_problem import Array, Function

DISTRIBUTION = "botorch"
MONTE_CARLO_SAMPLE_COUNT = 128
ACQUISITION_SEARCH = {"num_restarts": 4, "raw_samples": 256}
# The answer is optimised once, so a wider search costs little.
ANSWER_SEARCH = {"num_restarts": 16, "raw_samples": 1024}

torch.set_num_threads(1)


def maximize(
    objective: Function, domain: Domain, budget: int, batch_size: int, rng: np.random.Generator
) -> Array:
    torch.manual_seed(rng.integers(2**31))
    points = domain.sample_points(batch_size, rng)
    values = objective(points)
    while len(points) < budget:
        inputs = encode_points(domain, points)
        acquisition = qLogNoisyExpectedImprovement(
            fit_model(domain, inputs, values),
            X_baseline=inputs,
            sampler=SobolQMCNormalSampler(torch.Size([MONTE_CARLO_SAMPLE_COUNT])),
        )
        count = min(batch_size, budget - len(points))
        batch = optimize_acquisition(acquisition, domain, count, ACQUISITION_SEARCH, inputs)
        new_points = decode_inputs(domain, batch)
        points, values = np.vstack([points, new_points]), np.append(values, objective(new_points))
    inputs = encode_points(domain, points)
    mean = PosteriorMean(fit_model(domain, inputs, values))
    # The measured points are candidates too, in case the search misses a narrow maximum.
    candidates = torch.cat([optimize_acquisition(mean, domain, 1, ANSWER_SEARCH), inputs])
    with torch.no_grad():
        return decode_inputs(domain, candidates[mean(candidates[:, None]).argmax()])


def encode_points(domain: Domain, points: Array) -> torch.Tensor:
    return torch.tensor(np.where(domain.is_categorical, points, domain.transform(points)))


def decode_inputs(domain: Domain, inputs: torch.Tensor) -> Array:
    array = inputs.detach().numpy()
    return np.where(domain.is_categorical, array.round(), domain.inverse_transform(array))


def fit_model(domain: Domain, inputs: torch.Tensor, values: Array) -> SingleTaskGP:
    outputs = torch.tensor(values)[:, None]
    categorical = np.flatnonzero(domain.is_categorical).tolist()
    if categorical:
        model = MixedSingleTaskGP(inputs, outputs, cat_dims=categorical)
    else:
        model = SingleTaskGP(inputs, outputs)
    try:
        fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    except ModelFittingError as error:
        warnings.warn(f"Using the initial hyperparameters: {error}", stacklevel=1)
    return model.eval()


def convert_constraints(domain: Domain, relation: str) -> list[tuple] | None:
    """BoTorch's `(indices, coefficients, rhs)`, whose inequalities are lower bounds."""
    return [
        (torch.tensor(np.flatnonzero(row)), torch.tensor(-row[row != 0]), -float(bound))
        for row, bound in zip(*domain.build_constraint_matrix(relation), strict=True)
    ] or None


def optimize_acquisition(
    acquisition: AcquisitionFunction,
    domain: Domain,
    count: int,
    search: dict[str, int],
    measured_inputs: torch.Tensor | None = None,
) -> torch.Tensor:
    """`count` sequentially greedy points, from the optimiser that suits the domain."""
    if domain.is_discrete.all():
        choices = encode_points(domain, domain.enumerate_combinations())
        return optimize_acqf_discrete(acquisition, count, choices, X_avoid=measured_inputs)[0]
    limits = np.array([(factor.low, factor.high) for factor in domain.factors], dtype=float).T
    arguments = search | {
        "bounds": encode_points(domain, limits),
        "q": count,
        "inequality_constraints": convert_constraints(domain, "<="),
        "equality_constraints": convert_constraints(domain, "=="),
    }
    # BoTorch's hit-and-run sampler would spend most of the time on its burn-in, for each point.
    sampling = {"generator": partial(sample_raw_inputs, domain)} if domain.constraints else {}
    if not domain.is_discrete.any():
        return optimize_acqf(acquisition, sequential=True, **arguments, **sampling)[0]
    grids = {
        index: (factor.grid if factor.levels else factor.transform(factor.grid)).tolist()
        for index, factor in enumerate(domain.factors)
        if factor.step
    }
    if domain.constraints:
        # The alternating optimiser accepts no sampler, so every combination is optimised.
        combinations = [dict(zip(grids, row, strict=True)) for row in product(*grids.values())]
        return optimize_acqf_mixed(
            acquisition, fixed_features_list=combinations, ic_gen_kwargs=sampling, **arguments
        )[0]
    return optimize_acqf_mixed_alternating(
        acquisition,
        discrete_dims={i: grid for i, grid in grids.items() if not domain.is_categorical[i]},
        cat_dims={i: grid for i, grid in grids.items() if domain.is_categorical[i]},
        **arguments,
    )[0]


def sample_raw_inputs(domain: Domain, count: int, q: int, seed: int | None) -> torch.Tensor:
    """Feasible raw samples of shape (count, q, d), seeded by torch's global generator."""
    rng = np.random.default_rng(torch.randint(2**31, ()).item())
    return encode_points(domain, domain.sample_points(count * q, rng)).reshape(count, q, -1)
