"""peakzoom with its default settings, through its public interface only."""

import numpy as np

import peakzoom as pz
from peakzoom.experiments.problem_domain import Domain
from peakzoom.experiments.synthetic_problem import Array, Function

DISTRIBUTION = "peakzoom"


def maximize(
    objective: Function, domain: Domain, budget: int, batch_size: int, rng: np.random.Generator
) -> Array:
    factors = {
        factor.name: pz.Choice(list(factor.levels))
        if factor.levels
        else pz.Range(factor.low, factor.high, log=factor.log, step=factor.step)
        for factor in domain.factors
    }
    peak = pz.maximize(
        lambda values: float(objective(domain.encode_settings(values)[None])[0]),
        factors,
        budget=budget,
        batch_size=batch_size,
        constraints=[str(row) for row in domain.constraints],
        rng=rng,
        progress=False,
    )
    return domain.encode_settings(peak.settings[name] for name in domain.names)
