"""`peakzoom plan`: start a study."""

from argparse import Namespace
from collections.abc import Iterator

import numpy as np

from peakzoom.cli.advice import (
    format_count,
    format_instructions,
    format_next_command,
    translate_notes,
)
from peakzoom.cli.arguments import Factor
from peakzoom.cli.options import parse_response_constraints
from peakzoom.space.factors import Choice, Range
from peakzoom.study.directory import save_study
from peakzoom.study.plan import Plan
from peakzoom.study.record import PLAN_FILE, read_record, require_same_plan
from peakzoom.study.sheets import MAX_SHEET_BUDGET
from peakzoom.study.state import StudyState
from peakzoom.tables.reader import read_table


def run(arguments: Namespace) -> None:
    directory, factors = arguments.directory, arguments.factor
    if arguments.budget > MAX_SHEET_BUDGET:
        raise ValueError(f"budget must be at most {MAX_SHEET_BUDGET:,}, got {arguments.budget:,}")
    if arguments.seed is not None and arguments.seed < 0:
        raise ValueError(f"seed must be at least 0, got {arguments.seed}")
    names, response, table = [factor.name for factor in factors], arguments.response.strip(), None
    if path := arguments.initial_data:
        table = read_table(
            path, sheet=arguments.sheet, decimal=arguments.decimal, expect=[*names, response]
        )
    plan = Plan.from_arguments(
        list(map(_build_factor, factors)),
        names=names,
        constraints=arguments.constraint,
        response_constraints=parse_response_constraints(arguments.response_constraint),
        initial_data=table,
        batch_size=arguments.batch_size,
        rng=arguments.seed,
        response=response,
        minimize=arguments.minimize,
        sheet_format=arguments.format,
        budget=arguments.budget,
        stages=4 if arguments.stages is None else arguments.stages,
        focus=arguments.focus,
        level=arguments.level,
    )
    state = StudyState(plan)
    if (directory / PLAN_FILE).exists():
        require_same_plan(
            directory, plan, ignore=("default_scale", *["seed"] * (arguments.seed is None))
        )
        state, saved_count = read_record(directory)
        print(f"{directory} holds this study already.")
        if saved_count or state.complete_count:
            print(f"It is under way: go on with {format_next_command(directory)}")
            return
    save_study(directory, state)  # also completes a `plan` that was interrupted
    print(*_describe_inputs(state.plan), format_instructions(directory, state), sep="\n")


def _build_factor(factor: Factor) -> Range | Choice:
    try:
        return Choice(factor.levels) if factor.levels else Range(**factor.options)
    except ValueError as error:
        raise ValueError(f"--factor {factor.name}: {error}") from None


def _describe_inputs(plan: Plan) -> Iterator[str]:
    """How the factors and the earlier runs were interpreted."""
    space = plan.space
    yield from map(translate_notes, space.notes)
    for name, factor in zip(space.names, space.factors, strict=True):
        if isinstance(factor, Choice):
            yield f"{name} has {len(factor.levels)} levels: {', '.join(map(repr, factor.levels))}."
    if (data := plan.initial_data) is not None:
        is_outside = (data.x < space.bounds[:, 0]) | (data.x > space.bounds[:, 1])
        counts = {"failed": np.isnan(data.y[:, 0]), "outside the ranges": is_outside.any(axis=1)}
        details = "".join(f", {mask.sum():,} {text}" for text, mask in counts.items() if mask.any())
        yield " ".join([f"Read {format_count(len(data.x), 'earlier run')}{details}.", *data.notes])
