"""Optuna's default TPE with `constant_liar`, through ask and tell. The answer is its best trial.

TPE cannot keep to linear constraints. So that it loses no run to them, mixture parts are
reparametrised as a flat Dirichlet sample, and a trial that violates an inequality is measured at
the nearest feasible point.
"""

import numpy as np
import optuna

from peakzoom.experiments.mixed_problem import maximize_locally
from peakzoom.experiments.problem_domain import Domain
from peakzoom.experiments.synthetic_problem import Array, Function

DISTRIBUTION = "optuna"

optuna.logging.set_verbosity(optuna.logging.WARNING)


def maximize(
    objective: Function, domain: Domain, budget: int, batch_size: int, rng: np.random.Generator
) -> Array:
    sampler = optuna.samplers.TPESampler(seed=int(rng.integers(2**31)), constant_liar=True)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    points: list[Array] = []
    while len(points) < budget:
        trials = [study.ask() for _ in range(min(batch_size, budget - len(points)))]
        batch = [suggest_point(trial, domain) for trial in trials]
        for trial, value in zip(trials, objective(np.array(batch)), strict=True):
            study.tell(trial, float(value))
        points += batch
    return points[study.best_trial.number]


def suggest_point(trial: optuna.Trial, domain: Domain) -> Array:
    values = [
        trial.suggest_categorical(factor.name, factor.levels)
        if factor.levels
        else trial.suggest_float(
            factor.name, factor.low, factor.high, step=factor.step, log=factor.log
        )
        for factor in domain.factors
    ]
    point = domain.normalize_mixture(domain.encode_settings(values))
    if domain.is_feasible(point):
        return point
    target = domain.transform(point)
    return maximize_locally(
        domain, lambda x: -np.sum((domain.transform(x) - target) ** 2, axis=-1), point
    )
