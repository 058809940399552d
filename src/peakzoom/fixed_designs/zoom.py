"""Steps 3 to 5: measure on a cube around a pilot, fit a polynomial and maximise it.

Everything works over leading batch axes, so the Monte Carlo and a single run share this code.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from peakzoom.checks import Array
from peakzoom.designs.grids import build_cube_design, count_cube_levels, shift_inside
from peakzoom.fixed_designs.box_maximum import box_maximum
from peakzoom.fixed_designs.domain import Domain
from peakzoom.models.polynomial import Polynomial, monomials


@dataclass(frozen=True, eq=False)
class Zoom:
    """The cube around each pilot of shape (..., d), shifted to lie within the bounds.

    `delta` is the spacing of the design, as a fraction of each side of the bounds.
    """

    pilot: Array
    delta: float
    bounds: Array
    degree: int = 2

    @classmethod
    def from_domain(cls, domain: Domain, pilot: Array, delta: float, degree: int = 2) -> Zoom:
        """The cube nearest to each pilot that also respects the domain's constraints."""
        centre = domain.shift_inside(pilot, count_cube_levels(degree) * delta)
        return cls(centre, delta, domain.bounds, degree)

    @property
    def half_width(self) -> Array:
        return count_cube_levels(self.degree) * self.delta * np.ptp(self.bounds, axis=1)

    @property
    def centre(self) -> Array:
        return shift_inside(self.pilot, self.half_width, self.bounds)

    @property
    def points(self) -> Array:
        """Step 3: the distinct design points, shape (..., (2l+1)^d, d)."""
        offsets = build_cube_design(self.degree, len(self.bounds)) * self.half_width
        return self._clip(self.centre[..., None, :] + offsets)

    def fit(self, means: Array, counts: Array | None = None) -> Polynomial:
        """Step 4: least squares on all the data, from each point's mean, shape (..., points).

        `counts` gives the measurements behind each mean where they differ, as after failures.
        """
        basis, solver = _build_solver(self.degree, len(self.bounds))
        if counts is None:
            coefficients = means @ solver
        else:
            weights = np.sqrt(counts)[..., None]
            if np.any(np.linalg.matrix_rank(weights * basis) < basis.shape[1]):
                raise ValueError(
                    f"f gave NaN or infinite values at too many of the {len(basis)} points of a "
                    f"zoom to fit a polynomial of degree {self.degree}"
                )
            weighted = weights * np.where(counts > 0, means, 0)[..., None]
            coefficients = (np.linalg.pinv(weights * basis) @ weighted)[..., 0]
        return Polynomial(coefficients, self.centre, self.half_width, self.degree)

    def find_maximum(self, surface: Polynomial) -> tuple[Array, Array]:
        """Step 5: the location and height of the fitted maximum over the cube."""
        location, height = box_maximum(surface)
        return self._clip(location), height

    def _clip(self, points: Array) -> Array:
        # Rounding can carry the edge of a shifted cube just past the bounds.
        return np.clip(points, self.bounds[:, 0], self.bounds[:, 1])


@lru_cache(maxsize=8)
def _build_solver(degree: int, dimension: int) -> tuple[Array, Array]:
    """The monomials on the cube design, and the matrix that takes means to coefficients."""
    basis = monomials(build_cube_design(degree, dimension), degree)
    return basis, np.ascontiguousarray(np.linalg.pinv(basis).T, dtype=float)
