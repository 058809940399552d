"""Choose each peer's settings with the truth in hand, then score them on fresh noise."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from peakzoom.checks import Array
from peakzoom.experiments.montecarlo import blocks, stream
from peakzoom.experiments.problems import Problem
from peakzoom.experiments.self_tuning.peers import local
from peakzoom.experiments.self_tuning.peers.meter import Meter, natural
from peakzoom.experiments.self_tuning.peers.starts import Start, first_stage

DELTAS = tuple(float(f"{delta:.2g}") for delta in np.geomspace(0.0085, 0.5, 20))
WIDTHS = (0.03, 0.06, 0.12, 0.24, 0.48)
GAINS = (0.25, 0.5, 1, 2, 4, 8, 16)  # in multiples of Newton's step

_BLOCK = 500


class Setting(NamedTuple):
    """A first stage, and the width and gain of what follows it. Unused fields are NaN."""

    start: Start
    width: float = np.nan
    gain: float = np.nan


class Estimates(NamedTuple):
    """Locations (runs, d) on the unit cube, and heights (runs,), NaN where there are none."""

    locations: Array
    heights: Array


# From a meter after the first stage, its estimates and the settings that share it.
Method = Callable[[Meter, Estimates, list[Setting]], list[Estimates]]


def single_stage(meter: Meter, pilots: Estimates, settings: list[Setting]) -> list[Estimates]:
    return [pilots for _ in settings]


def two_stage(meter: Meter, pilots: Estimates, settings: list[Setting]) -> list[Estimates]:
    # Each δ gets a copy of the meter, and so the same noise.
    return [Estimates(*local.zoom(deepcopy(meter), pilots.locations, s.width)) for s in settings]


def _gradient_method(ascend: Callable[[Meter, Array, Array, Array], Array]) -> Method:
    def method(meter: Meter, pilots: Estimates, settings: list[Setting]) -> list[Estimates]:
        runs = len(pilots.heights)
        widths, gains = np.repeat([(s.width, s.gain) for s in settings], runs, axis=0).T
        found = ascend(meter, np.tile(pilots.locations, (len(settings), 1)), widths, gains)
        return [Estimates(part, np.full(runs, np.nan)) for part in np.split(found, len(settings))]

    return method


kiefer_wolfowitz = _gradient_method(local.kiefer_wolfowitz)
spsa = _gradient_method(local.spsa)


def cma_es(meter: Meter, pilots: Estimates, settings: list[Setting]) -> list[Estimates]:
    def each_run(width: float) -> Array:
        return np.array([local.cma_es(replace(meter), x, width) for x in pilots.locations])

    return [Estimates(each_run(s.width), np.full(len(pilots.heights), np.nan)) for s in settings]


class Trials:
    """Runs of the peers on one problem. Runs with the same `purpose` share their first stages."""

    def __init__(self, problem: Problem, seed: int) -> None:
        self.problem, self.seed = problem, seed
        self._build = cache(lambda start: start.build(len(problem.bounds)))

    def run(
        self, method: Method, settings: list[Setting], runs: int, purpose: str
    ) -> list[Estimates]:
        """One method under settings that share a start."""
        parts = []
        for block in blocks(runs, _BLOCK):
            meter = Meter(self.problem, stream(self.seed, purpose, self.problem.name, block.start))
            pilots = Estimates(*first_stage(self._build(settings[0].start), meter, len(block)))
            parts.append(method(meter, pilots, settings))
        return [
            Estimates(*map(np.concatenate, zip(*of_setting, strict=True)))
            for of_setting in zip(*parts, strict=True)
        ]

    def tune(self, method: Method, settings: list[Setting], runs: int) -> list[Setting]:
        """For each start, the setting with the least location MSE. The best of them comes first.

        Starts differ in how often they pick a wrong peak. That is rare, so all are compared on
        the full number of runs.
        """
        starts = dict.fromkeys(setting.start for setting in settings)
        winners = []
        for start in starts:
            group = [setting for setting in settings if setting.start == start]
            shortlist = self.best_first(method, group, runs // 24)[:3]
            winners.append(self.best_first(method, shortlist, runs // 4)[0])
        return sorted(winners, key=lambda setting: self._errors(method, [setting], runs)[0])

    def best_start(self, starts: list[Start], runs: int) -> Start:
        """The start that is itself closest to the peak."""
        for size, kept in ((runs // 6, 3), (runs, 1)):
            errors = {s: self._errors(single_stage, [Setting(s)], size)[0] for s in starts}
            starts = sorted(starts, key=errors.__getitem__)[:kept]
        return starts[0]

    def best_first(self, method: Method, settings: list[Setting], runs: int) -> list[Setting]:
        """Rank settings that share a start.

        All errors beyond the peak's basin count alike here. Otherwise the choice would turn on
        where the few runs that started on a wrong peak happened to end.
        """
        errors = self._errors(method, settings, runs, most=self.problem.basin**2)
        return [settings[k] for k in np.argsort(errors, kind="stable")]

    def _errors(
        self, method: Method, settings: list[Setting], runs: int, most: float = np.inf
    ) -> list[float]:
        found = self.run(method, settings, max(runs, 2), "tuning")
        errors = [self.problem.squared_error(natural(self.problem, f.locations)) for f in found]
        # Rounded, so that the last bit cannot decide a tie.
        return [float(f"{np.minimum(error, most).mean():.8g}") for error in errors]


def zoom_settings(starts: list[Start]) -> list[Setting]:
    return [Setting(start, delta) for start, delta in product(starts, DELTAS)]


def gradient_settings(problem: Problem, starts: list[Start]) -> list[Setting]:
    return [
        Setting(start, width, gain / _curvature(problem, width / 2))
        for start, width, gain in product(starts, WIDTHS, GAINS)
    ]


def _curvature(problem: Problem, reach: float) -> float:
    """The true curvature on the unit cube, from the median fall at `reach` along the axes."""
    steps = np.diag(reach * np.ptp(problem.bounds, axis=1))
    around = np.clip(problem.location + np.vstack([steps, -steps]), *problem.bounds.T)
    falls = problem.height - problem.function(around)
    return 2 * float(np.median(falls[falls > 0])) / reach**2
