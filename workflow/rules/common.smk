"""The checked settings, and the helpers that every chapter's rules use."""

import fcntl
import json
import re
from pathlib import Path

import yaml
from snakemake.utils import validate

from peakzoom.experiments.sources import source_files


def with_numbers(setting):
    """Snakemake passes the nested values of --config as text."""
    if isinstance(setting, dict):
        return {name: with_numbers(value) for name, value in setting.items()}
    if isinstance(setting, list):
        return [with_numbers(value) for value in setting]
    if isinstance(setting, str) and re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?", setting):
        return json.loads(setting)
    return setting


config.update(with_numbers(config))
validate(config, "../../config/schema.yaml", set_default=False)

SEED = config["seed"]
JOBS = config["jobs"]
RESULTS = config["output"]
STEP = "../scripts/step.py"

# Only the report as config/full.yaml defines it replaces the committed PDF and figures.
FULL = yaml.safe_load(Path("config/full.yaml").read_text())
PUBLISH = config == FULL | {"jobs": JOBS} and not config["diffusion"]["outline"]

# The figures and tables that the report reads. Rules enter theirs through the helpers below.
EXHIBITS = []


onstart:
    # One run at a time in a folder. Unlike Snakemake's own lock, this one dies with the process.
    global RUN_LOCK
    Path(RESULTS).mkdir(parents=True, exist_ok=True)
    RUN_LOCK = open(f"{RESULTS}/.lock", "w")
    try:
        fcntl.flock(RUN_LOCK, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise WorkflowError(f"Another run is writing to {RESULTS}.") from None


wildcard_constraints:
    job=r"\d+",


def code(module):
    """The files that a module of experiments depends on: editing any of them reruns the step."""
    sources = source_files(f"peakzoom.experiments.{module}")
    return [*map(str, sources), "requirements.lock"]


def figure(name):
    """A figure's outputs: a PDF for the report and a PNG for figures/."""
    pdf, png = (f"{RESULTS}/figures/{name}.{suffix}" for suffix in ("pdf", "png"))
    EXHIBITS.extend([pdf, png])
    return [pdf, report(png, category="Figures", labels={"figure": name})]


def table(name):
    """A generated LaTeX table."""
    EXHIBITS.append(f"{RESULTS}/tables/{name}.tex")
    return EXHIBITS[-1]


def every_job(pattern):
    """The outputs of a rule that is split by the wildcard `job`."""
    return expand(pattern, job=range(JOBS), allow_missing=True)


def log_file(name):
    return f"{RESULTS}/logs/{name}.log"
