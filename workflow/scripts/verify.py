"""Print each claim with its verdict, and fail if the run departs from the committed results."""

import sys
from pathlib import Path

import pandas as pd

from peakzoom.experiments.verification import verify

numbers, claims, committed = (
    pd.concat(map(pd.read_csv, paths), ignore_index=True)
    for paths in (snakemake.input.numbers, snakemake.input.claims, snakemake.input.committed)
)
account, passed = verify(numbers, claims, snakemake.params.seed, committed)
Path(snakemake.log[0]).write_text(account + "\n", encoding="utf-8")
print(account, flush=True)
sys.exit(not passed)
