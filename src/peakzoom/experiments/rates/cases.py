"""The series of budgets that the chapter runs, and the slopes that theory gives for them."""

from itertools import product
from typing import Any, NamedTuple

from peakzoom.fixed_designs.first_stage import METHODS
from peakzoom.fixed_designs.schedule import compute_single_stage_rate, compute_two_stage_threshold


class Case(NamedTuple):
    """One line of a log-log plot. `study` names the part of the settings that asks for it."""

    study: str
    procedure: str
    smoothness: float
    dimension: int
    noise: str = "gaussian"
    pilot: str = "polynomial"

    @property
    def theory(self) -> tuple[float, float]:
        """The slopes of the errors in location and height. NaN where nothing is promised."""
        alpha, d = self.smoothness, self.dimension
        rate = compute_single_stage_rate(alpha, d)
        match self.procedure:
            case "single":
                return -rate, -alpha / (2 * alpha + d)
            case "two" if self.below_threshold:
                return -rate * (alpha - 1), -rate * alpha
            case "unknown":
                return float("nan"), -0.5
            case "sequential":
                return -1 / 3, -0.5
        return -(alpha - 1) / (2 * alpha), -0.5

    @property
    def below_threshold(self) -> bool:
        return self.smoothness <= compute_two_stage_threshold(self.dimension)


def cases(settings: dict[str, Any]) -> list[Case]:
    main, rough, robust = settings["main"], settings["rough"], settings["robust"]
    pairs = [("main", *pair) for pair in product(main["smoothness"], main["dimensions"])]
    pairs.append(("rough", rough["smoothness"], rough["dimension"]))
    found = [Case(study, name, *pair) for name in ("single", "two") for study, *pair in pairs]
    # Above the threshold, the multi-stage procedure is the two-stage one.
    found += [
        case._replace(procedure="multi")
        for case in found
        if case.procedure == "two" and case.below_threshold
    ]
    found += [Case("unknown", "unknown", *pair) for pair in settings["unknown"]["cases"]]
    found.append(Case("stranded", "unknown", *pairs[-1][1:], pilot="exact"))
    found += [Case("sequential", "sequential", 3, d) for d in settings["sequential"]["dimensions"]]
    usual = Case("robust", "two", robust["smoothness"], robust["dimension"])
    found += [usual._replace(noise=noise) for noise in ("gaussian", "uneven", "heavy")]
    return found + [usual._replace(pilot=pilot) for pilot in METHODS if pilot != usual.pilot]
