"""What the user chooses about a search, and how its budget is split into batches."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

from peakzoom.checks import one_of, whole_number
from peakzoom.inference.uncertainty import validate_level
from peakzoom.models.posterior import Limits
from peakzoom.space.search_space import SearchSpace
from peakzoom.strategies.variance_reduction import HEIGHT_WEIGHTS

MAX_STAGES = 50
# Each batch is a block with its own offset and costs one fit.
MAX_BATCHES = 1000
MAX_BUDGET = 100_000_000


@dataclass(frozen=True, eq=False)
class SearchSettings:
    """The settings of a search. With a `batch_size`, `stages` is the number of batches needed."""

    space: SearchSpace
    budget: int
    seed: int
    stages: int
    focus: str
    level: float
    batch_size: int | None
    response_constraints: dict[str, Limits]

    @classmethod
    def from_arguments(
        cls,
        space: SearchSpace,
        *,
        budget: Any,
        seed: Any,
        stages: Any = 4,
        focus: Any = "both",
        level: Any = 0.95,
        batch_size: Any = None,
        response_constraints: Any = None,
        initial_count: int = 0,
    ) -> Self:
        """Validate the user's input. `initial_count` is the number of earlier runs."""
        budget = whole_number(budget, "budget", maximum=MAX_BUDGET)
        if batch_size is None:
            stages = whole_number(
                stages, "stages", minimum=2 - bool(initial_count), maximum=MAX_STAGES
            )
        else:
            batch_size = whole_number(batch_size, "batch_size")
            stages = whole_number(
                math.ceil(budget / batch_size), "budget / batch_size", maximum=MAX_BATCHES
            )
        # Enough for a slope in each factor with its error, and a few runs in each later batch.
        later = 0 if batch_size else 3 * (stages - 1)
        least = max(2 * (space.dimension + 1) + later - initial_count, 1 if batch_size else stages)
        if budget < least:
            raise ValueError(
                f"budget must be at least {least} for {space.dimension} "
                f"factor{'s' * (space.dimension > 1)} in {stages} stages, got {budget}"
            )
        return cls(
            space,
            budget,
            whole_number(seed, "seed", minimum=0),
            stages,
            one_of(focus, "focus", tuple(HEIGHT_WEIGHTS)),
            validate_level(level),
            batch_size,
            validate_response_constraints(response_constraints),
        )

    def compute_batch_size(self, stage_count: int, spent: int) -> int:
        """Return the size of the next batch, or 0 if the search is done."""
        remaining, stages_left = max(self.budget - spent, 0), self.stages - stage_count
        if self.batch_size:
            return min(self.batch_size, remaining)
        return math.ceil(remaining / stages_left) if stages_left > 0 else 0

    def extend_budget(self, extra: Any, stage_count: int, spent: int) -> Self:
        """Return the settings with `extra` more runs, in batches of about the present size."""
        extra = whole_number(extra, "the extra budget")
        is_done = self.compute_batch_size(stage_count, spent) == 0
        budget = whole_number(
            (spent if is_done else self.budget) + extra, "budget", maximum=MAX_BUDGET
        )
        if self.batch_size:
            stages = stage_count + math.ceil((budget - spent) / self.batch_size)
        else:
            added = min(max(round(extra * self.stages / self.budget), 1), 4)
            stages = (stage_count if is_done else self.stages) + added
        most = MAX_BATCHES if self.batch_size else MAX_STAGES
        return replace(self, budget=budget, stages=whole_number(stages, "stages", maximum=most))


def validate_response_constraints(constraints: Any) -> dict[str, Limits]:
    if constraints is None:
        return {}
    if not isinstance(constraints, Mapping):
        raise ValueError(f"response_constraints must be {{name: (low, high)}}, got {constraints!r}")
    validated = {}
    for name, limits in constraints.items():
        is_pair = isinstance(limits, tuple | list) and len(limits) == 2
        if not (is_pair and all(end is None or isinstance(end, Real) for end in limits)):
            raise ValueError(
                f"the limits of {name!r} must be (low, high), with None for none, got {limits!r}"
            )
        low = -math.inf if limits[0] is None else float(limits[0])
        high = math.inf if limits[1] is None else float(limits[1])
        if not low < high or high - low == math.inf == high == -low:
            raise ValueError(
                f"the limits of {name!r} need a finite end and low < high, got {limits!r}"
            )
        validated[name] = (None if math.isinf(low) else low, None if math.isinf(high) else high)
    return validated
