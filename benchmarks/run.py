"""Print the benchmarks as Markdown tables: `python benchmarks/run.py [TOPIC ...]`."""

import shutil
import sys
from importlib import import_module
from pathlib import Path

from harness import measure

HEADER = ["work", "peakzoom", "peers", "lead over the fastest", "remarks"]


def main(topics: list[str]) -> None:
    if not shutil.which("Rscript"):
        sys.exit("The benchmarks need R: micromamba install -c conda-forge r-base")
    every = sorted(path.stem for path in Path(__file__).parent.glob("bench_*.py"))
    for name in [f"bench_{topic}" for topic in topics] or every:
        module = import_module(name)
        print(f"\n### {module.__doc__.splitlines()[0].removesuffix('.')}\n")
        print_row(HEADER)
        print_row(["---"] * len(HEADER))
        for case in module.cases():
            print_row(measure(case))


def print_row(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
