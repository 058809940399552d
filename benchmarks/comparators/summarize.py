"""Print ratios of mean regrets for each suite and family, from the CSV files of `run`.

    python -m benchmarks.comparators.summarize reference/comparators.csv

`peakzoom.experiments.regret_ratios` defines the ratios. A family's ratio rests on few problems:
read it with its standard error.
"""

import argparse
from pathlib import Path

import pandas as pd

from peakzoom.experiments.regret_ratios import summarize_regret_ratios


def format_ratio(value: float, se: float, problem_count: int) -> str:
    if problem_count == 0:
        return "-"
    return f"{value:.2f} ± {se:.2f} ({problem_count})" if problem_count > 1 else f"{value:.2f} (1)"


def format_summary(results: pd.DataFrame, method: str) -> str:
    ratios = summarize_regret_ratios(results, method)
    ratios["text"] = [format_ratio(r.value, r.se, r.problem_count) for r in ratios.itertuples()]
    sections = []
    for suite, rows in ratios.groupby("suite"):
        table = rows.pivot_table("text", "family", "baseline", aggfunc="first", sort=False)
        # Unequal counts reveal runs that failed or are still missing.
        seconds = results[results["suite"] == suite].groupby("method")["cpu_seconds"]
        costs = ", ".join(f"{name} {len(runs)} × {runs.mean():.2f} s" for name, runs in seconds)
        sections.append(
            f"{suite}: mean regret of {method} over each baseline's (problem count)\n"
            f"{table.rename_axis(index=None, columns=None).to_string()}\nruns: {costs}"
        )
    return "\n\n".join(sections)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--method", default="peakzoom", help="the numerator; default: peakzoom")
    arguments = parser.parse_args()
    results = pd.concat(map(pd.read_csv, arguments.files), ignore_index=True)
    try:
        print(format_summary(results, arguments.method))
    except ValueError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
