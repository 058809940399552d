"""Run methods on a suite at equal batches, and append one row for each run to a CSV file.

    python -m benchmarks.comparators.run validation --methods botorch optuna

Runs that the file already has are skipped, so the command resumes. After a change to a method,
delete its rows. BoTorch and Optuna need the `comparators` extra. Set OMP_NUM_THREADS=1 for
comparable CPU times.
"""

import argparse
import csv
import sys
import time
import traceback
from importlib import import_module
from importlib.metadata import version
from itertools import product
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from benchmarks.comparators.suites import SUITES, generate_problems
from peakzoom.experiments.mixed_problem import MixedProblem
from peakzoom.experiments.montecarlo import stream
from peakzoom.experiments.synthetic_problem import Array

METHODS = ("botorch", "optuna", "peakzoom", "sobol")
DEFAULT_OUTPUT = Path("reference/comparators.csv")


class ResultRow(NamedTuple):
    suite: str
    problem: str
    family: str
    seed: int
    run: int
    method: str
    version: str
    regret: float
    scale: float
    cpu_seconds: float


def measure_regret(method: ModuleType, problem: MixedProblem, seed: int, run: int) -> float:
    """The true maximum less the true response at the answer. All methods get the same noise."""
    noise_rng, measurement_count = stream(seed, "noise", problem.name, run), 0

    def check_feasible(points: Array) -> None:
        is_feasible = problem.domain.is_feasible(points)
        if not is_feasible.all():
            raise ValueError(f"Infeasible points in {problem.name}: {points[~is_feasible]}.")

    def objective(points: Array) -> Array:
        nonlocal measurement_count
        measurement_count += len(points)
        if measurement_count > problem.budget:
            raise ValueError(f"{measurement_count} measurements exceed budget={problem.budget}.")
        check_feasible(points)
        return problem.measure(points, noise_rng)

    method_rng = stream(seed, "method", problem.name, run)
    answer = method.maximize(
        objective, problem.domain, problem.budget, problem.batch_size, method_rng
    )
    check_feasible(answer[None])
    return problem.height - float(problem.function(answer))


def read_completed_runs(path: Path) -> set[tuple[str, str, int, str]]:
    if not path.exists():
        return set()
    with path.open(newline="") as file:
        rows = csv.DictReader(file)
        return {(row["suite"], row["problem"], int(row["run"]), row["method"]) for row in rows}


def append_row(path: Path, row: ResultRow) -> None:
    with path.open("a", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerows([row] if file.tell() else [row._fields, row])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--methods", nargs="+", choices=METHODS, required=True)
    parser.add_argument("--output", type=Path, default=DEFAULT_OUTPUT, help="default: %(default)s")
    parser.add_argument("--data-directory", type=Path, help="the CSV files of the tables suite")
    parser.add_argument("--problem-count", type=int, help="default: the suite's")
    parser.add_argument("--run-count", type=int, help="default: the suite's")
    arguments = parser.parse_args()
    if SUITES[arguments.suite].source == "tables" and arguments.data_directory is None:
        parser.error(f"suite {arguments.suite} requires --data-directory")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    suite = SUITES[arguments.suite]
    suite = suite._replace(
        problem_count=arguments.problem_count or suite.problem_count,
        run_count=arguments.run_count or suite.run_count,
    )
    methods = {name: import_module(f"{__package__}.{name}_method") for name in arguments.methods}
    completed, failed = read_completed_runs(arguments.output), []
    for seed, problem in generate_problems(suite, arguments.data_directory):
        for run, (name, method) in product(range(suite.run_count), methods.items()):
            key = (arguments.suite, problem.name, run, name)
            if key in completed:
                continue
            start = time.process_time()
            try:
                regret = measure_regret(method, problem, seed, run)
            except Exception:
                # One failure must not stop hours of other runs; the exit status reports it.
                traceback.print_exc()
                failed.append(key)
                continue
            row = ResultRow(
                suite=arguments.suite,
                problem=problem.name,
                family=problem.family,
                seed=seed,
                run=run,
                method=name,
                version=version(method.DISTRIBUTION),
                regret=regret,
                scale=problem.scale,
                cpu_seconds=round(time.process_time() - start, 3),
            )
            append_row(arguments.output, row)
            print(*key, f"{row.cpu_seconds} s", flush=True)
    if failed:
        sys.exit(f"{len(failed)} runs failed and have no row: {failed}")


if __name__ == "__main__":
    main()
