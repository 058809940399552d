"""Run one step of a chapter: read its input tables, call its function, write what it returns."""

import logging
import sys
from importlib import import_module
from pathlib import Path

import pandas as pd

from peakzoom.experiments.sources import module_name


def read(name: str, paths: str | list[str]) -> Path | pd.DataFrame:
    if name.endswith("_file"):
        return Path(paths)
    files = [paths] if isinstance(paths, str) else paths
    # A job with no share of the replicates leaves a table without columns.
    filled = [file for file in files if Path(file).stat().st_size > 1]
    return pd.concat(map(pd.read_csv, filled), ignore_index=True)


def write(result: object, path: Path) -> None:
    # The finished file appears at once, so a killed job leaves nothing half written.
    partial = path.with_name(f".partial-{path.name}")
    if isinstance(result, pd.DataFrame):
        result.to_csv(partial, index=False, lineterminator="\n")
    elif isinstance(result, str):
        partial.write_text(result, encoding="utf-8")
    else:
        from peakzoom.plots.style import styled

        undated = {"CreationDate": None} if path.suffix == ".pdf" else {}
        styled(result.savefig)(partial, metadata=undated)
    partial.replace(path)


def run(job) -> None:
    inputs, arguments = dict(job.input.items()), dict(job.params.items())
    function = getattr(import_module(module_name(inputs.pop("code")[0])), arguments.pop("call"))
    arguments |= {name: read(name, paths) for name, paths in inputs.items()}
    arguments |= {name: int(v) if v.isdigit() else v for name, v in job.wildcards.items()}
    result = function(**arguments)
    if not isinstance(result, dict):
        for path in job.output:
            write(result, Path(path))
        return
    for name, paths in job.output.items():
        for path in [paths] if isinstance(paths, str) else paths:
            write(result[name], Path(path))


logging.basicConfig(filename=snakemake.log[0], filemode="w")
logging.captureWarnings(True)
try:
    run(snakemake)
except Exception as error:
    logging.exception("The step failed")
    sys.exit(f"{snakemake.rule}: {type(error).__name__}: {error}")
