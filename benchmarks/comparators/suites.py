"""The suites of problems, with the number of problems and of runs of each."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from peakzoom.experiments.mixed_problem import MixedProblem, convert_to_mixed
from peakzoom.experiments.random_mixed_problems import generate_mixed_problem
from peakzoom.experiments.random_problems import FIRST_VALIDATION_SEED, generate_problem
from peakzoom.experiments.standard_problems import build_standard_problems
from peakzoom.experiments.table_problems import TABLE_SPECS, load_table_problem


class Suite(NamedTuple):
    source: Literal["random", "standard", "mixed", "tables"]
    problem_count: int
    run_count: int
    first_seed: int = 0


# Fixed before any regret was read, so that BoTorch needs about 45 CPU-minutes in total.
SUITES = {
    "development": Suite("random", 21, 1),
    "standard": Suite("standard", 10, 1),
    "mixed_development": Suite("mixed", 7, 1),
    "validation": Suite("random", 56, 1, FIRST_VALIDATION_SEED),
    "tables": Suite("tables", 4, 2),
    "mixed": Suite("mixed", 14, 1, FIRST_VALIDATION_SEED),
}


def generate_problems(
    suite: Suite, data_directory: Path | None
) -> Iterator[tuple[int, MixedProblem]]:
    """Each problem of `suite` with its seed. Fixed problems all have `suite.first_seed`."""
    first, count = suite.first_seed, suite.problem_count
    match suite.source:
        case "random":
            # The even seeds are those with budgets of 120 or under.
            for seed in range(first, first + 2 * count, 2):
                yield seed, convert_to_mixed(generate_problem(seed))
        case "mixed":
            for seed in range(first, first + count):
                yield seed, generate_mixed_problem(seed)
        case "standard":
            for problem in build_standard_problems()[:count]:
                yield first, convert_to_mixed(problem)
        case "tables":
            for name in list(TABLE_SPECS)[:count]:
                yield first, load_table_problem(name, data_directory)
