"""Reading and writing study.json and measurements.csv, as docs/study-format.md specifies."""

import hashlib
import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from peakzoom.checks import whole_number
from peakzoom.space.search_space import SearchSpace
from peakzoom.study.batch import Batch, Provenance
from peakzoom.study.columns import decode_settings, encode_settings
from peakzoom.study.plan import Plan
from peakzoom.study.state import StudyState
from peakzoom.tables.reader import read_table
from peakzoom.tables.table import normalize_name
from peakzoom.tables.writer import encode_csv, write_atomically

FORMAT = "peakzoom study"
VERSION = 2
PLAN_FILE = "study.json"
MEASUREMENTS_FILE = "measurements.csv"

_PLAN_OPTIONS = ("response", "minimize", "focus", "level", "batch_size", "sheet_format")
# What version 1 lacks. Its factors have no "log", which `SearchSpace.from_dict` reads as linear.
_VERSION_1_DEFAULTS: dict[str, Any] = {
    "response_constraints": [],
    "batch_size": None,
    "extended_from": None,
    "initial_data": None,
}


def compute_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _serialize_plan(plan: Plan) -> dict[str, Any]:
    settings, columns = plan.settings, None
    if (data := plan.initial_data) is not None:
        values = [*plan.space.format_rows(data.x).T, *np.ma.masked_invalid(data.y).T]
        columns = {n: v.tolist() for n, v in zip(plan.names + plan.responses, values, strict=True)}
    return {
        **plan.space.to_dict(),
        "response": plan.response,
        "response_constraints": [
            {"name": name, "low": low, "high": high}
            for name, (low, high) in settings.response_constraints.items()
        ],
        "minimize": plan.minimize,
        "budget": settings.budget,
        "stages": settings.stages,
        "batch_size": settings.batch_size,
        "extended_from": plan.extended_from,
        "focus": settings.focus,
        "level": settings.level,
        "seed": settings.seed,
        "sheet_format": plan.sheet_format,
        "initial_data": columns,
    }


def _deserialize_plan(stored: dict[str, Any]) -> Plan:
    stored = _VERSION_1_DEFAULTS | stored if stored["version"] == 1 else stored
    sizes = {key: whole_number(stored[key], key) for key in ("budget", "stages")}
    plan = Plan.from_space(
        SearchSpace.from_dict(stored),
        rng=int(stored["seed"]),
        response_constraints={
            r["name"]: (r["low"], r["high"]) for r in stored["response_constraints"]
        },
        initial_data=stored["initial_data"],
        **(stored["extended_from"] or sizes),
        **{key: stored[key] for key in _PLAN_OPTIONS},
    )
    settings = replace(plan.settings, budget=sizes["budget"], stages=sizes["stages"])
    return replace(plan, settings=settings, extended_from=stored["extended_from"])


def require_same_plan(directory: Path, plan: Plan, *, ignore: tuple[str, ...] = ()) -> Plan:
    """Return the directory's plan. Raise FileExistsError if it was created with other arguments.

    With "default_scale" in `ignore`, a factor that is logarithmic only by default may be linear in
    the directory, as all factors were in version 1.
    """
    stored_plan = read_plan(directory)[0]
    stored, expected = _describe_arguments(stored_plan), _describe_arguments(plan)
    if "default_scale" in ignore:
        for factor, other in zip(expected["factors"], stored["factors"], strict=False):
            if any(note.startswith(f"{factor['name']} ") for note in plan.space.notes):
                factor["log"] = other.get("log")
    if changed := [key for key in stored if stored[key] != expected[key] and key not in ignore]:
        raise FileExistsError(
            f"{directory} holds another study (different {', '.join(changed)}). "
            "Use another directory."
            + " To add runs to it, use extend_budget or `peakzoom next --extend-budget`."
            * (changed == ["budget"])
        )
    return stored_plan


def _describe_arguments(plan: Plan) -> dict[str, Any]:
    """The plan before any extension, without text and derived values."""
    fields: dict[str, Any] = _serialize_plan(plan) | (plan.extended_from or {})
    fields["constraints"] = [record | {"description": None} for record in fields["constraints"]]
    return fields | dict.fromkeys(
        ["notes", "extended_from", *["stages"] * bool(fields["batch_size"])]
    )


def write_record(directory: Path, state: StudyState) -> None:
    """Write both files, in an order that leaves a valid study after any interruption."""
    if not (directory / PLAN_FILE).exists():
        _write_if_changed(directory / PLAN_FILE, _encode_plan(StudyState(state.plan)))
    if state.needs_backup and (path := directory / MEASUREMENTS_FILE).exists():
        content = path.read_bytes()
        backup = path.with_stem(f"replaced-measurements-{compute_digest(content)[:8]}")
        backup.touch(path.stat().st_mode)  # a private record gets a private copy
        write_atomically(backup, content)
    state.needs_backup = False
    if state.batches:
        content = _encode_measurements(state)
        _write_if_changed(directory / MEASUREMENTS_FILE, content)
        state.stored_digest = compute_digest(content)
    _write_if_changed(directory / PLAN_FILE, _encode_plan(state))


def read_record(directory: Path) -> tuple[StudyState, int]:
    """The stored study, and how many stages were complete when it was last saved."""
    plan, provenances = read_plan(directory)
    state = StudyState(plan)
    path = directory / MEASUREMENTS_FILE
    if path.exists():
        state.stored_digest = compute_digest(path.read_bytes())
        state.batches = _read_batches(path, plan)
    for batch, provenance in zip(state.batches, provenances, strict=False):
        batch.provenance = provenance
    return state, len(provenances) - 1


def read_plan(directory: Path) -> tuple[Plan, list[Provenance]]:
    """The plan, and the provenance of each complete stage and then of the open one."""
    path = directory / PLAN_FILE
    if not path.is_file():
        raise FileNotFoundError(
            f"{directory} holds no study: it has no {PLAN_FILE}. Start one with `peakzoom plan`."
        )
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] != FORMAT:
            raise ValueError(f"its format is {stored['format']!r}")
        if stored["version"] <= VERSION:
            plan = _deserialize_plan(stored)
            stages = [*stored["complete_stages"], stored.get("open_stage", {})]
            return plan, [Provenance(**stage) for stage in stages]
    except (KeyError, TypeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is damaged or is not a peakzoom study: {cause}") from None
    raise ValueError(
        f"{path} has format version {stored['version']}, and this release reads up to "
        f"{VERSION}. Upgrade peakzoom."
    )


def _encode_plan(state: StudyState) -> bytes:
    stages = [
        {key: value for key, value in vars(batch.provenance).items() if value != []}
        for batch in state.batches
    ]
    stored = {"format": FORMAT, "version": VERSION, **_serialize_plan(state.plan)}
    stored["complete_stages"] = stages[: state.complete_count]
    if len(stages) > state.complete_count and stages[-1]["source"]:
        stored["open_stage"] = stages[-1]
    return f"{json.dumps(stored, indent=2, ensure_ascii=False)}\n".encode()


def _encode_measurements(state: StudyState) -> bytes:
    runs, x, y, recorded = (
        np.concatenate([getattr(batch, name) for batch in state.batches])
        for name in ("runs", "x", "y", "recorded")
    )
    sizes = [len(batch.y) for batch in state.batches]
    states = np.where(recorded, np.where(np.isnan(y[:, 0]), "failed", "measured"), "planned")
    return encode_csv(
        [
            ("stage", np.repeat(np.arange(1, len(sizes) + 1), sizes)),
            ("run", runs),
            *encode_settings(state.plan.space, x),
            *zip(state.plan.responses, y.T, strict=True),
            ("state", states.tolist()),
        ]
    )


def _read_batches(path: Path, plan: Plan) -> list[Batch]:
    table = read_table(path)
    names = ["stage", "run", *plan.names, *plan.responses, "state"]
    if sorted(map(normalize_name, table.names)) != sorted(map(normalize_name, names)):
        raise ValueError(f"{path} is damaged: its columns are {table.names}, not {names}.")
    # A factor may itself be named "stage" or "state"; equal names keep their order.
    indices = defaultdict(list)
    for j, name in enumerate(table.names):
        indices[normalize_name(name)].append(j)
    columns = [indices[normalize_name(name)].pop(0) for name in names]
    stage, runs = table.matrix(columns[:2]).T
    factor_columns = columns[2 : 2 + len(plan.names)]
    x = decode_settings(plan.space, table, factor_columns)
    table.require_values(factor_columns, np.isnan(x))
    y = table.matrix(columns[2 + len(plan.names) : -1], missing=True)
    state = np.array(table.labels(columns[-1]))
    recorded = state != "planned"
    consistent = np.where(
        np.isnan(y[:, 0]), np.isin(state, ["planned", "failed"]), state == "measured"
    )
    consistent &= np.isin(np.diff(stage, prepend=0), [0, 1]) & (stage >= 1)
    consistent &= recorded | (stage == stage[-1])
    # Planned runs are numbered consecutively, so a gap is a deleted row.
    numbered = np.flatnonzero(runs > 0)
    numbered = numbered[np.argsort(runs[numbered], kind="stable")]
    consistent[numbered] &= np.diff(runs[numbered], prepend=0) <= 1
    if not consistent.all():
        raise ValueError(
            f"{path} is damaged at row {table.row_numbers[consistent.argmin()]}. It is peakzoom's "
            "own record: restore it, and make corrections in the stage's sheet."
        )
    starts = np.flatnonzero(np.diff(stage)) + 1
    parts = (np.split(column, starts) for column in (runs.astype(np.int64), x, y, recorded))
    return [Batch(*columns) for columns in zip(*parts, strict=True)]


def _write_if_changed(path: Path, content: bytes) -> None:
    if not (path.exists() and path.read_bytes() == content):
        write_atomically(path, content)
