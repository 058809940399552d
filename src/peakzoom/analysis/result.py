"""The result of `locate`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from peakzoom.analysis.classical import UNDERDETERMINED_NOTE
from peakzoom.analysis.dataset import Dataset
from peakzoom.analysis.suggestions import suggest_settings
from peakzoom.data.observations import Index
from peakzoom.inference.maxima import find_maxima
from peakzoom.models.threads import limit_blas_threads
from peakzoom.peak import Peak
lazy from peakzoom.analysis.summary import ResponseSurface, summarize_surface

MAX_LISTED_OUTLIERS = 3
_DRAW_COUNT = 128


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class LocatedPeak(Peak):
    """A `Peak` of existing data, with the model behind it and the settings to measure next.

    Attributes
    ----------
    model : {"quadratic", "flexible"}
        Whether the estimate is that of one least-squares quadratic or of the posterior.
    outliers : (k,) array of int
        The indices, among the rows given, of those set aside or down-weighted as gross errors.
    """

    model: str
    outliers: Index
    dataset: Dataset

    @cached_property
    def next_points(self) -> np.ndarray:
        """Distinct feasible settings (m, d) for the next batch."""
        surrogate, data = self._require_surrogate(), self.dataset
        posterior, maxima = surrogate.posterior, surrogate.maxima
        is_underdetermined = UNDERDETERMINED_NOTE in self.notes
        # An outlier above the peak may be a narrow peak, which only measuring again can tell.
        is_repeated = np.isin(data.rows, self.outliers) & (data.y > surrogate.sign * self.height)
        is_repeated &= len(self.outliers) <= MAX_LISTED_OUTLIERS
        with limit_blas_threads():
            if self.uncertainty and (is_underdetermined or self.status in ("boundary", "flat")):
                faces = () if is_underdetermined else self.uncertainty.faces
                posterior = data.fit(data.spaces.widen(faces))
                maxima = find_maxima(posterior, _DRAW_COUNT)
            settings = suggest_settings(posterior, maxima, data.settings[is_repeated])
        return posterior.space.format_rows(settings)

    def summary(
        self, *, centre: ArrayLike | None = None, scale: ArrayLike | None = None
    ) -> ResponseSurface:
        """Fit one quadratic to the successful runs, and report it as R's rsm does.

        Categories enter as additive effects, and a mixture's last part is left out.

        Parameters
        ----------
        centre, scale : float or array_like, optional
            Each numeric factor in the model is coded as (value - centre) / scale. By default its
            range is coded as -1 to 1.

        Returns
        -------
        ResponseSurface
            With `coefficients`, `anova` (which holds the lack-of-fit test) and `canonical`.

        Examples
        --------
        >>> from peakzoom import locate
        >>> surface = locate([10, 10, 20, 20, 30, 30], [4.1, 3.9, 7.1, 6.9, 6.1, 5.9]).summary()
        >>> surface.coefficients["estimate"].round(6).to_dict()
        {'intercept': 7.0, 'x1': 1.0, 'x1^2': -2.0}
        >>> surface.canonical.kind
        'maximum'
        """
        return summarize_surface(self.dataset, self._require_surrogate().sign, centre, scale)

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain values, ready for JSON."""
        return super().to_dict() | {
            "model": self.model,
            "outliers": self.outliers.tolist(),
            "next_points": self.next_points.tolist(),
        }

    def __str__(self) -> str:
        columns = [
            [name, *(value if isinstance(value, str) else f"{value:.12g}" for value in values)]
            for name, values in zip(self.names or (), self.next_points.T, strict=True)
        ]
        aligned = [[cell.rjust(max(map(len, column))) for cell in column] for column in columns]
        rows = map("  ".join, zip(*aligned, strict=True))
        return "\n".join([super().__str__(), "", "Where to measure next:", *rows])
