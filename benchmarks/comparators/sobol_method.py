"""The best measurement of one Sobol design: a reference that does not adapt."""

import numpy as np

from peakzoom.experiments.problem_domain import Domain
from peakzoom.experiments.synthetic_problem import Array, Function

DISTRIBUTION = "scipy"


def maximize(
    objective: Function, domain: Domain, budget: int, batch_size: int, rng: np.random.Generator
) -> Array:
    points = domain.sample_points(budget, rng)
    return points[objective(points).argmax()]
