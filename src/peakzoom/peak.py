"""The result type of every procedure."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
lazy from matplotlib.figure import Figure

from peakzoom.checks import Array, whole_number
from peakzoom.models.polynomial import Polynomial
from peakzoom.peak_text import Fields, format_html, format_text
lazy from peakzoom.inference.region import Region
lazy from peakzoom.inference.surrogate import Prediction, Surrogate
lazy from peakzoom.inference.uncertainty import LackOfFit, Status, Uncertainty
lazy from peakzoom.plots.peak import plot_peak


@dataclass(frozen=True, eq=False)
class Stage:
    """One batch of measurements: points `x` of shape (n, d) and responses `y` of shape (n,).

    `responses` holds the values of any further, constrained responses.
    """

    x: Array
    y: Array
    responses: dict[str, Array] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Peak:
    """An estimate of where a function peaks and how high, with the evidence for it.

    The status, the intervals and the region are None for a procedure that gives no error bars.

    Attributes
    ----------
    location : (d,) array
        With a Choice it holds the level, and it and the stages' `x` have dtype object.
    height : float
    bounds : (d, 2) array
    stages : tuple of Stage
        Every measurement, batch by batch, the failed ones included.
    surface : Polynomial or None
        The fitted surface near the peak.
    names : tuple of str or None
        The factors' names, for printing and plotting.
    minimum : bool
        Whether this is the lowest point instead of the highest.
    surrogate : Surrogate or None
        The model of the whole surface, which `predict` and `importance` need.
    notes : tuple of str
        Assumptions made about the input, and warnings about the estimate.

    Examples
    --------
    >>> print(Peak(np.array([0.25]), 3.0, np.array([[0.0, 1.0]]), (), names=("dose",)))
    Maximum from 0 measurements in 0 batches
            estimate
    dose        0.25
    height         3
    """

    location: Array
    height: float
    bounds: Array
    stages: tuple[Stage, ...]
    surface: Polynomial | None = None
    uncertainty: Uncertainty | None = None
    names: tuple[str, ...] | None = None
    minimum: bool = False
    surrogate: Surrogate | None = None
    notes: tuple[str, ...] = ()

    @property
    def n_evaluations(self) -> int:
        """The number of measurements made, the failed ones included."""
        return sum(len(stage.y) for stage in self.stages)

    @property
    def n_failed(self) -> int:
        """The number of measurements left out for being NaN or infinite."""
        return sum(int(np.sum(~np.isfinite(stage.y))) for stage in self.stages)

    @property
    def status(self) -> Status | None:
        """One of "interior", "boundary", "ridge", "ambiguous" and "flat"."""
        return self.uncertainty.status if self.uncertainty else None

    @property
    def level(self) -> float | None:
        """The confidence level of the intervals and the region."""
        return self.uncertainty.level if self.uncertainty else None

    @property
    def location_interval(self) -> Array | None:
        """The low and high limit for each coordinate, as (d, 2); NaN for a Choice."""
        return self.uncertainty.location_interval if self.uncertainty else None

    @property
    def height_interval(self) -> tuple[float, float] | None:
        """The low and high limit for the height."""
        return self.uncertainty.height_interval if self.uncertainty else None

    @property
    def region(self) -> Region | None:
        """The joint confidence region for the location: see `region.contains(x)`."""
        return self.uncertainty.region if self.uncertainty else None

    @property
    def lack_of_fit(self) -> LackOfFit | None:
        """The test of the surface against the scatter among replicates, if there are any."""
        return self.uncertainty.lack_of_fit if self.uncertainty else None

    @property
    def settings(self) -> dict[str, Any]:
        """The location by name: feasible, on the steps, and with the level of each Choice."""
        if self.surrogate is None:
            names = self.names or [f"x{axis + 1}" for axis in range(len(self.location))]
            return dict(zip(names, self.location.tolist(), strict=True))
        space = self.surrogate.posterior.space
        values = space.format_settings(space.parse_rows([self.location])[0]).values()
        return dict(zip(self.names or space.names, values, strict=True))

    @property
    def choice_probabilities(self) -> dict[str, dict[Any, float]]:
        """For each Choice, the chance that each of its levels is the best."""
        return self.uncertainty.choice_probabilities if self.uncertainty else {}

    @property
    def constraint_probabilities(self) -> dict[str, float]:
        """For each constrained response, the chance that its limits hold at the location."""
        return self.surrogate.compute_limit_probabilities() if self.surrogate else {}

    @property
    def importance(self) -> dict[str, float]:
        """For each factor, the fraction of the fitted surface's variance that involves it."""
        return self._require_surrogate().compute_importance()

    @cached_property
    def resolution(self) -> float | None:
        """The radius, as a fraction of the ranges, of the narrowest peak that the runs resolve."""
        return self.surrogate.compute_resolution() if self.surrogate else None

    def predict(self, x: Any) -> Prediction:
        """The `mean` response and its `interval` at settings: rows, a dict or a data frame."""
        return self._require_surrogate().predict(x)

    def _require_surrogate(self) -> Surrogate:
        if self.surrogate is None:
            raise ValueError("this procedure fits no surrogate; pass its runs to peakzoom.locate")
        return self.surrogate

    def derivative(self, order: int) -> Array:
        """The surface's partial derivatives of one order at the peak, with shape (d,) * order."""
        if self.surface is None:
            raise ValueError("this procedure fits no surface, so it estimates no derivatives")
        return self.surface.derivative(self.location, whole_number(order, "order", minimum=0))

    @property
    def gradient(self) -> Array | None:
        """The surface's gradient at the peak: zero unless the peak is on an edge."""
        return self.derivative(1) if self.surface else None

    @property
    def hessian(self) -> Array | None:
        """The surface's second derivatives at the peak, as (d, d)."""
        return self.derivative(2) if self.surface else None

    def negated(self) -> Self:
        """The maximum of -f as the minimum of f, or the other way round."""
        surface, uncertainty = self.surface, self.uncertainty
        if surface is not None:
            surface = replace(surface, coefficients=-surface.coefficients)
        if uncertainty is not None:
            low, high = uncertainty.height_interval
            uncertainty = replace(uncertainty, height_interval=(-high, -low))
        return replace(
            self,
            height=-self.height,
            stages=tuple(replace(stage, y=-stage.y) for stage in self.stages),
            surface=surface,
            uncertainty=uncertainty,
            minimum=not self.minimum,
            surrogate=self.surrogate and replace(self.surrogate, sign=-self.surrogate.sign),
        )

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON values, with None for NaN and infinity. `stages` has batch sizes."""
        fields: dict[str, Any] = _convert_to_json(self._collect_fields())
        return fields

    def _collect_fields(self) -> Fields:
        uncertainty = self.uncertainty
        return {
            "names": list(self.names) if self.names else None,
            "minimum": self.minimum,
            "status": self.status,
            "location": self.location.tolist(),
            "settings": self.settings,
            "height": float(self.height),
            "level": self.level,
            "location_interval": uncertainty.location_interval.tolist() if uncertainty else None,
            "height_interval": list(uncertainty.height_interval) if uncertainty else None,
            "region": uncertainty.region.to_dict() if uncertainty else None,
            "choice_probabilities": self.choice_probabilities,
            "constraint_probabilities": self.constraint_probabilities,
            "resolution": self.resolution,
            "notes": self.notes,
            "lack_of_fit": self.lack_of_fit._asdict() if self.lack_of_fit else None,
            "bounds": self.bounds.tolist(),
            "n_evaluations": self.n_evaluations,
            "n_failed": self.n_failed,
            "stages": [len(stage.y) for stage in self.stages],
        }

    def plot(self, **options: Any) -> Figure:
        """Draw the measurements and the estimate, with the options of `plots.peak.plot_peak`."""
        return plot_peak(self, **options)

    def __str__(self) -> str:
        return format_text(self._collect_fields())

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return format_html(self._collect_fields())


def _convert_to_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _convert_to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_convert_to_json(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
