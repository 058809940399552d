"""From a posterior to a `Peak`."""

from collections.abc import Iterator

import numpy as np

from peakzoom.inference.maxima import find_maxima
from peakzoom.inference.surrogate import Surrogate
from peakzoom.inference.uncertainty import summarize_maxima
from peakzoom.models.posterior import Posterior
from peakzoom.models.threads import limit_blas_threads
from peakzoom.peak import Peak, Stage

# Draws in each tail of an interval.
_TAIL_COUNT = 10


def build_result(posterior: Posterior, stages: tuple[Stage, ...], level: float) -> Peak:
    """Return the maximum. `stages` holds the measurements as the user gave them."""
    space = posterior.space
    with limit_blas_threads():
        maxima = find_maxima(
            posterior, int(np.clip(2 * _TAIL_COUNT / (1 - level), 400, 2000)), is_calibrated=True
        )
        height, uncertainty = summarize_maxima(posterior, maxima, level)
        surrogate = Surrogate(posterior, maxima, level)
        settings = space.round_settings(space.inverse_transform(maxima.estimate[None]), 10)[0]
        return Peak(
            space.format_rows(settings),
            height,
            space.bounds,
            stages,
            surrogate.expand_quadratic(settings, height),
            uncertainty.include_estimate(settings, height),
            space.names,
            surrogate=surrogate,
            notes=(*space.notes, *_describe_limits(surrogate, uncertainty.faces)),
        )


def _describe_limits(surrogate: Surrogate, faces: tuple[tuple[str, str], ...]) -> Iterator[str]:
    if ("", "limit") in faces:
        yield "Runs fail just beyond these settings. The estimate is on the side that works."
    chances = surrogate.compute_limit_probabilities()
    if chances and np.prod(list(chances.values())) < 0.5:
        names = ", ".join(chances)
        yield f"No setting is likely to meet the limits on {names}. This one has the best chance."
