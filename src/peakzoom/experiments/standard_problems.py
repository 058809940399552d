"""Standard test functions, negated and mapped to the unit cube, at laboratory budgets.

The formulas, domains and minimisers follow `botorch.test_functions.synthetic`, except where a
comment says otherwise. A domain that is centred on the minimiser is shifted.
"""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from peakzoom.experiments.synthetic_problem import (
    Array,
    Function,
    SyntheticProblem,
    evaluate_on_cube,
    refine_maximum,
)

HARTMANN_WEIGHTS = np.array([1.0, 1.2, 3.0, 3.2])
HARTMANN_RATES = {
    3: [[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]],
    6: [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ],
}
HARTMANN_CENTRES = {
    3: [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]],
    6: [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ],
}


def evaluate_branin(x: Array) -> Array:
    a, b = x[..., 0], x[..., 1]
    valley = b - 5.1 / (4 * np.pi**2) * a**2 + 5 / np.pi * a - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10


def evaluate_six_hump_camel(x: Array) -> Array:
    a, b = x[..., 0], x[..., 1]
    return (4 - 2.1 * a**2 + a**4 / 3) * a**2 + a * b + (4 * b**2 - 4) * b**2


def evaluate_hartmann(x: Array) -> Array:
    offsets = x[..., None, :] - 1e-4 * np.array(HARTMANN_CENTRES[x.shape[-1]])
    return -np.exp(-np.sum(HARTMANN_RATES[x.shape[-1]] * offsets**2, axis=-1)) @ HARTMANN_WEIGHTS


def evaluate_log_goldstein_price(x: Array) -> Array:
    """The logarithm of `GoldsteinPrice` in SciPy's `go_benchmark_functions`."""
    a, b = x[..., 0], x[..., 1]
    first = 19 - 14 * a + 3 * a**2 - 14 * b + 6 * a * b + 3 * b**2
    second = 18 - 32 * a + 12 * a**2 + 48 * b - 36 * a * b + 27 * b**2
    return np.log((1 + (a + b + 1) ** 2 * first) * (30 + (2 * a - 3 * b) ** 2 * second))


def evaluate_rosenbrock(x: Array) -> Array:
    return np.sum(100 * (x[..., 1:] - x[..., :-1] ** 2) ** 2 + (x[..., :-1] - 1) ** 2, axis=-1)


def evaluate_styblinski_tang(x: Array) -> Array:
    return np.sum(x**4 - 16 * x**2 + 5 * x, axis=-1) / 2


def evaluate_ackley(x: Array) -> Array:
    radius, ripple = np.sqrt(np.mean(x**2, axis=-1)), np.mean(np.cos(2 * np.pi * x), axis=-1)
    return 20 + np.e - 20 * np.exp(-0.2 * radius) - np.exp(ripple)


def evaluate_levy(x: Array) -> Array:
    w = 1 + (x - 1) / 4
    leading, last = w[..., :-1], w[..., -1]
    return (
        np.sin(np.pi * w[..., 0]) ** 2
        + np.sum((leading - 1) ** 2 * (1 + 10 * np.sin(np.pi * leading + 1) ** 2), axis=-1)
        + (last - 1) ** 2 * (1 + np.sin(2 * np.pi * last) ** 2)
    )


def evaluate_michalewicz(x: Array) -> Array:
    indices = np.arange(1, x.shape[-1] + 1)
    return -np.sum(np.sin(x) * np.sin(indices * x**2 / np.pi) ** 20, axis=-1)


def _build_problem(
    name: str,
    loss: Function,
    domain: tuple[ArrayLike, ArrayLike],
    minimiser: list[float],
    budget: int,
    relative_noise: float,
) -> SyntheticProblem:
    low, high = np.asarray(domain, dtype=float)

    def evaluate(points: Array) -> Array:
        return -loss(low + (high - low) * points)

    scale = float(evaluate_on_cube(evaluate, len(minimiser)).std())
    return SyntheticProblem(
        name=name,
        family=name,
        noise_kind="gaussian",
        function=evaluate,
        # Published minimisers are rounded, which would allow negative regrets.
        location=refine_maximum(evaluate, (np.array([minimiser]) - low) / (high - low)),
        is_identified=np.full(len(minimiser), name not in ("branin", "six_hump_camel")),
        is_smooth=name != "ackley",
        budget=budget,
        scale=scale,
        sigma=relative_noise * scale,
    )


@cache
def build_standard_problems() -> tuple[SyntheticProblem, ...]:
    """Ten problems. Branin and the camel have tied maxima, so no factor of theirs is identified.

    The noise is 0.1 `scale`, or 0.02 to 0.05 where steep edges dominate `scale`.
    """
    hartmann_6_minimiser = [0.20169, 0.150011, 0.476874, 0.275332, 0.311652, 0.6573]
    specifications: list[tuple] = [
        ("branin", evaluate_branin, ([-5, 0], [10, 15]), [np.pi, 2.275], 24, 0.05),
        ("six_hump_camel", evaluate_six_hump_camel, ([-3, -2], [3, 2]), [0.09, -0.71], 40, 0.02),
        ("hartmann_3", evaluate_hartmann, (0, 1), [0.114614, 0.555649, 0.852547], 40, 0.1),
        ("hartmann_6", evaluate_hartmann, (0, 1), hartmann_6_minimiser, 120, 0.1),
        ("log_goldstein_price", evaluate_log_goldstein_price, (-2, 2), [0, -1], 48, 0.1),
        # Smaller than BoTorch's domain, whose corners would hide the valley in the noise.
        ("rosenbrock", evaluate_rosenbrock, (-2, 2), [1, 1, 1], 60, 0.02),
        ("styblinski_tang", evaluate_styblinski_tang, (-5, 5), [-2.903534] * 4, 96, 0.05),
        # Smaller than BoTorch's domain, on which the funnel is too narrow for this budget.
        ("ackley", evaluate_ackley, ([-5, -9, -4], [10, 6, 11]), [0, 0, 0], 60, 0.1),
        ("levy", evaluate_levy, ([-10, -6, -10, -4], [6, 10, 5, 10]), [1] * 4, 80, 0.05),
        ("michalewicz", evaluate_michalewicz, (0, np.pi), [2.20290552, 1.57079633], 48, 0.1),
    ]
    return tuple(_build_problem(*specification) for specification in specifications)
