"""The type of the generated and the standard benchmark problems, and their noise models."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

type Array = NDArray[np.float64]
type Function = Callable[[Array], Array]
type NoiseKind = Literal["gaussian", "heavy_tailed", "uneven", "binary"]

SCALE_SAMPLE_SIZE = 2048
STUDENT_DEGREES_OF_FREEDOM = 3


@dataclass(frozen=True, eq=False)
class SyntheticProblem:
    """A function of points (..., d) on the unit cube, with its maximum at `location`.

    `function` is the expected measurement: a probability if `noise_kind` is "binary". `scale` is
    its standard deviation over the cube. `sigma` is the noise's standard deviation; if the noise is
    "uneven", it is multiplied by `exp((x - 0.5) @ log_sigma_gradient)`. Where `is_identified` is
    False the factor is inert and `location` is arbitrary.
    """

    name: str
    family: str
    noise_kind: NoiseKind
    function: Function
    location: Array
    is_identified: NDArray[np.bool_]
    is_smooth: bool
    budget: int
    scale: float
    sigma: float
    log_sigma_gradient: Array | None = None

    @property
    def dimension(self) -> int:
        return len(self.location)

    @property
    def bounds(self) -> Array:
        return np.tile([0.0, 1.0], (self.dimension, 1))

    @property
    def height(self) -> float:
        return float(self.function(self.location))

    def measure(self, points: Array, rng: np.random.Generator) -> Array:
        points = np.asarray(points, dtype=float)
        expected, shape = self.function(points), points.shape[:-1]
        if self.noise_kind == "binary":
            return np.asarray(rng.random(shape) < expected, dtype=float)
        if self.noise_kind == "heavy_tailed":
            degrees = STUDENT_DEGREES_OF_FREEDOM
            errors = rng.standard_t(degrees, shape) * np.sqrt((degrees - 2) / degrees)
        else:
            errors = rng.standard_normal(shape)
        if self.log_sigma_gradient is not None:
            errors = errors * np.exp((points - 0.5) @ self.log_sigma_gradient)
        return expected + self.sigma * errors


def evaluate_on_cube(function: Function, dimension: int) -> Array:
    """The values of `function` on a fixed uniform sample of the unit cube."""
    return function(np.random.default_rng(0).random((SCALE_SAMPLE_SIZE, dimension)))


def compute_loss_and_gradient(point: Array, function: Function) -> tuple[float, Array]:
    """`-function(point)` and its gradient by central differences, in one vectorised call."""
    dimension, step = len(point), 1e-6
    stencil = step * np.vstack([np.zeros(dimension), np.eye(dimension), -np.eye(dimension)])
    values = -function(point + stencil)
    return values[0], (values[1 : dimension + 1] - values[dimension + 1 :]) / (2 * step)


def refine_maximum(function: Function, starts: Array) -> Array:
    """The highest of the local maxima in the unit cube that L-BFGS-B reaches from `starts`."""
    options = {"ftol": 1e-15, "gtol": 1e-9}
    arguments = {"jac": True, "bounds": [(0, 1)] * starts.shape[1], "options": options}
    results = [
        minimize(compute_loss_and_gradient, start, (function,), **arguments) for start in starts
    ]
    return min(results, key=lambda result: result.fun).x
