"""What the theory of Belitser, Ghosal and van Zanten (2012) prescribes for a smoothness α.

A rate is given by its exponent: γ stands for an error of order n^(-γ).
"""

import math

from peakzoom.checks import positive
from peakzoom.designs.grids import count_cube_levels

# The theory fixes only the order of δ. This constant gives the published 0.1 at n = 1,255.
DELTA_CONSTANT = 0.1 * 1255 ** (1 / 6)
# Beyond degree 10, a fit to evenly spaced points swings with the noise between them.
MAX_SMOOTHNESS = 11
_ROUNDING_TOLERANCE = 1e-12


def validate_smoothness(smoothness: float) -> float:
    alpha = positive(smoothness, "smoothness")
    if not 2 < alpha <= MAX_SMOOTHNESS:
        raise ValueError(f"smoothness must be above 2 and at most {MAX_SMOOTHNESS}, got {alpha:g}")
    return alpha


def choose_degree(smoothness: float) -> int:
    """r_α: the largest integer strictly below α.

    >>> [choose_degree(alpha) for alpha in (2.5, 3, 3.1, 4)]
    [2, 2, 3, 3]
    """
    return math.ceil(smoothness) - 1


def compute_single_stage_rate(smoothness: float, dimension: int) -> float:
    """The best rate for the location from one fixed design."""
    return (smoothness - 1) / (2 * smoothness + dimension)


def compute_two_stage_threshold(dimension: int) -> float:
    """The smoothness above which two stages reach the sequential rates."""
    return 1 + math.sqrt(1 + dimension / 2)


def compute_zoom_rates(smoothness: float, pilot_rate: float) -> list[float]:
    """The rate of the estimate on which each zoom is centred (section 4).

    A zoom turns γ into γ(α - 1). The last is the first that can afford δ = n^(-1/(2α)).

    >>> compute_zoom_rates(2.5, 0.125)
    [0.125, 0.1875, 0.28125]
    """
    shortfall = math.log(1 / (2 * smoothness * pilot_rate)) / math.log(smoothness - 1)
    zooms = 1 + max(math.ceil(shortfall - _ROUNDING_TOLERANCE), 0)
    if zooms > 1000:
        raise ValueError(
            f"smoothness {smoothness:g} with a pilot rate of {pilot_rate:.3g} needs {zooms:,} "
            "zooms, but the limit is 1,000: assume more smoothness"
        )
    return [pilot_rate * (smoothness - 1) ** k for k in range(zooms)]


def compute_doubling_rates(pilot_rate: float) -> list[float]:
    """The rates that section 4 assumes for the height when α is unknown: β, 2β, 4β, ...

    There are k of them, where k is the smallest integer with 2^k β > 1/2.
    """
    zooms = max(math.floor(math.log2(1 / pilot_rate) + _ROUNDING_TOLERANCE), 1)
    return [pilot_rate * 2**k for k in range(zooms)]


def compute_slow_factor(budget: int) -> float:
    """m_n, which need only grow without bound: half of log log n, and at least 1."""
    return max(math.log(math.log(max(budget, 3))) / 2, 1.0)


def compute_delta(budget: int, smoothness: float | None, rate: float) -> float:
    """δ = max(m_n ε_n, n^(-1/(2α))) for ε_n = n^(-rate), scaled to a fraction of each side.

    With α unknown, the floor is m_n n^(-1/4), because Theorem 1 needs √n δ² to diverge.
    """
    margin = compute_slow_factor(budget)
    if smoothness is None:
        return DELTA_CONSTANT * margin * budget ** -min(rate, 0.25)
    order = max(margin * budget**-rate, budget ** (-1 / (2 * smoothness)))
    return DELTA_CONSTANT * order / count_cube_levels(choose_degree(smoothness))
