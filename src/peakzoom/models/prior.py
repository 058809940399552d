"""The hyperparameters and their prior, for a response of unit spread on the unit cube.

The prior is a mixture of normal distributions, one for each structure that a response surface may
have. All share one kernel, and differ in which of its components they expect.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, starmap

import numpy as np

from peakzoom.checks import Array
from peakzoom.data.observations import Index
from peakzoom.models.hill import HILL_COMPONENTS

GLOBAL_COMPONENTS = ("smooth", "rough", "linear", "quadratic", "even", "jagged")
COMPONENTS = GLOBAL_COMPONENTS + HILL_COMPONENTS

_HILL = {"hill": 2.5, "profile": 0.7, "shift": 0.2, "width": 0.1, "skew": 0.02}
# Each structure's median standard deviation for the components that it expects. "asymmetry" is the
# spread of the hill's skew, "gain" multiplies the global components on the hill, and "odds" is the
# prior weight, which is lower for structures that can imitate a simpler one.
STRUCTURES = {
    "quadratic": {"linear": 0.5, "quadratic": 0.7, "smooth": 0.05, "odds": 0.3},
    "smooth": {"smooth": 1.0, "quadratic": 0.05},
    "rough": {"smooth": 0.3, "rough": 0.8, "jagged": 0.1, "gain": 1.5, "odds": 0.3},
    "hill": _HILL | {"smooth": 0.05, "asymmetry": 0.02},
    "skewed hill": _HILL | {"smooth": 0.05, "skew": 0.05, "asymmetry": 0.5},
    "hill among others": _HILL | {"smooth": 0.7, "asymmetry": 0.05, "odds": 0.3},
    "symmetric": {"even": 0.7, "smooth": 0.12, "shift": 0.2},
    "additive": {
        "additive_even": 0.7, "additive_odd": 0.3, "smooth": 0.05, "shift": 0.2, "asymmetry": 0.3,
        "odds": 0.1,
    },
    "kink": _HILL | {"rough": 0.15, "jagged": 0.03, "gain": 5.0, "asymmetry": 0.3, "odds": 0.3},
}  # fmt: skip
# What a structure does not name. Even a trace of the jagged kernel would blur a smooth peak.
_DEFAULTS = dict.fromkeys((*COMPONENTS, "asymmetry"), 0.003) | {
    "jagged": 1e-4,
    "gain": 1,
    "odds": 1,
}
# The least that any structure expects if there are categories, which only these components see.
_CATEGORY_MEDIANS = {"linear": 0.3, "smooth": 0.3}
# The median of each nuisance parameter, and the standard deviation of its logarithm.
_NUISANCES = {
    "offset": (0.01, 1.8),
    "nugget": (1e-4, 1.5),
    "noise": (0.18, 1.0),
    "warp": (0.03, 1.8),
}
# Median scales over the root of the dimension, since distances in a cube grow with that root.
_MEDIAN_SCALES = {"numeric": 0.2, "category": 0.8}
# Standard deviations of the other parameters, and of the factors that their logarithms share.
_SPREADS = {
    "amplitude": 1.1, "gain": 0.03, "scale": 0.3, "common_scale": 0.55, "relevance": 0.4,
    "centre": 0.3, "shear": 0.2, "noise_slope": 0.7, "noise_level": 0.2,
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class Prior:
    """`slices` names the parts of a hyperparameter vector. Scales and amplitudes are logarithms.

    `log_odds`, `means`, `roots` and `precisions` have one entry for each structure.
    """

    slices: dict[str, slice]
    log_odds: Array
    means: Array
    roots: Array
    precisions: Array
    factor_of_column: Index
    numeric_count: int

    def get(self, parameters: Array, name: str) -> Array:
        """Return the columns of `parameters` (particles, size) that `name` stands for."""
        return parameters[:, self.slices[name]]


@lru_cache(maxsize=32)
def build_prior(level_counts: tuple[int, ...]) -> Prior:
    """Return the prior for factors with these numbers of levels, 0 for a numeric factor."""
    categories = [count for count in level_counts if count]
    dimension, numeric_count = len(level_counts), len(level_counts) - len(categories)
    structures = [_DEFAULTS | medians for medians in STRUCTURES.values()]
    for medians in structures if categories else []:
        medians |= {name: max(medians[name], least) for name, least in _CATEGORY_MEDIANS.items()}
    built = [_build_structure(medians, dimension, numeric_count) for medians in structures]
    slices, means, covariances = zip(*built, strict=True)
    return Prior(
        slices[0],
        np.log([medians["odds"] for medians in structures]),
        np.array(means),
        np.linalg.cholesky(covariances),
        np.linalg.inv(covariances),
        np.repeat(np.arange(dimension), [1] * numeric_count + categories),
        numeric_count,
    )


def _build_structure(
    medians: dict[str, float], dimension: int, numeric_count: int
) -> tuple[dict[str, slice], Array, Array]:
    """Return the layout, the mean and the covariance of one structure's parameters."""
    scales = np.where(np.arange(dimension) < numeric_count, *_MEDIAN_SCALES.values())
    zeros, root_count = np.zeros(numeric_count), np.sqrt(max(numeric_count, 1))
    shear = np.zeros(numeric_count * (numeric_count - 1) // 2)
    parts = {name: (np.log([medians[name]]), _SPREADS["amplitude"]) for name in COMPONENTS}
    parts |= {name: (np.log([median]), sd) for name, (median, sd) in _NUISANCES.items()}
    parts |= {
        "gain": (np.log([medians["gain"]]), _SPREADS["gain"]),
        "length": (np.log(scales * np.sqrt(dimension)), _SPREADS["scale"]),
        "hill_width": (np.log(scales[:numeric_count] * root_count), _SPREADS["scale"]),
        "centre": (zeros, _SPREADS["centre"]),
        "asymmetry": (zeros, medians["asymmetry"]),
        "shear": (shear, _SPREADS["shear"] * np.sqrt(2) / root_count),
        "noise_slope": (zeros, _SPREADS["noise_slope"] / root_count),
        "noise_level": (np.zeros(1), _SPREADS["noise_level"]),
    }
    stops = np.cumsum([len(mean) for mean, _ in parts.values()]).tolist()
    slices = dict(zip(parts, starmap(slice, pairwise([0, *stops])), strict=True))
    mean = np.concatenate([mean for mean, _ in parts.values()])
    covariance = np.diag(np.concatenate([np.full(len(m), sd**2) for m, sd in parts.values()]))

    def add_factor(sd: float, **loadings: float | Array) -> None:
        loading = np.zeros(len(mean))
        for name, value in loadings.items():
            loading[slices[name]] = value
        covariance[:] += sd**2 * np.outer(loading, loading)

    # The polynomial terms are in units of the length scales, and must not grow as those shrink.
    add_factor(_SPREADS["common_scale"], length=1, linear=1, quadratic=2)
    add_factor(_SPREADS["common_scale"], hill_width=1)
    # A factor that matters little has both a long length scale and a wide hill.
    for indicator in np.eye(dimension):
        add_factor(_SPREADS["relevance"], length=indicator, hill_width=indicator[:numeric_count])
    return slices, mean, covariance
