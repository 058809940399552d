"""`peakzoom next`: read the filled-in sheet and write the next one, or the result."""

from argparse import Namespace
from itertools import count
from pathlib import Path

import numpy as np

from peakzoom.checks import whole_number
from peakzoom.cli.advice import (
    format_conclusion,
    format_count,
    format_expected_gain,
    format_instructions,
    format_next_command,
    format_progress,
    translate_notes,
)
from peakzoom.cli.files import format_json, print_diagnostic, save_peak_plot
from peakzoom.study.directory import load_study, lock_study, save_study
from peakzoom.study.merge import SheetUpdate
from peakzoom.study.record import read_plan
from peakzoom.study.sheets import MAX_SHEET_BUDGET, find_sheets
from peakzoom.study.state import StudyState
from peakzoom.tables.writer import write_atomically


def run(arguments: Namespace) -> None:
    read_plan(arguments.directory)  # do not lock, and so write to, a directory without a study
    with lock_study(arguments.directory):
        _advance_study(arguments.directory, arguments)


def _advance_study(directory: Path, arguments: Namespace) -> None:
    state, updates = load_study(
        directory, accept_blanks=arguments.accept_blanks, decimal=arguments.decimal
    )
    report = print_diagnostic if arguments.json else print
    if arguments.replan:
        _discard_unstarted_batch(directory, state)
    if arguments.extend_budget is not None:
        _extend_study(directory, state, arguments.extend_budget)
    is_waiting = state.complete_count < len(state.batches) and find_sheets(
        directory, len(state.batches)
    )
    save_study(directory, state)
    for update in updates:
        report(_describe_update(update))

    if state.done:
        _write_result(directory, state, as_json=arguments.json)
    elif is_waiting and not any(update.is_correction for update in updates):
        raise ValueError(_describe_unfinished(directory, state))
    else:
        if is_waiting:
            report(
                "The current sheet was designed before this correction. It can still be used; "
                f"for a better one, run {format_next_command(directory)} --replan"
            )
        elif state.complete_count:
            report(format_progress(state))
        report(format_instructions(directory, state))
        if arguments.json:
            stage = len(state.batches)
            sheet = str(find_sheets(directory, stage)[0])
            print(format_json({"done": False, "stage": stage, "sheet": sheet}))


def _extend_study(directory: Path, state: StudyState, extra: int) -> None:
    """Only a finished study is extended, so that repeating the command adds nothing."""
    if not state.done:
        raise ValueError(
            f"--extend-budget needs a finished study, but {directory} has runs left in its budget "
            f"of {state.plan.settings.budget:,}. Go on with {format_next_command(directory)}"
        )
    whole_number(extra, "--extend-budget", maximum=MAX_SHEET_BUDGET)
    state.extend_budget(extra)
    save_study(directory, state, with_sheet=False)  # store the budget before any run that needs it


def _describe_update(update: SheetUpdate) -> str:
    batch = update.batch
    failed_count = int(batch.is_failed.sum())
    text = f"Read {'corrections in ' * update.is_correction}{update.sheet.path}: "
    text += format_count(int(np.isfinite(batch.y[:, 0]).sum()), "measurement")
    text += f" and {format_count(failed_count, 'failed run')}." if failed_count else "."
    if update.replaces_measurements:
        text += " The previous values are kept in a replaced-measurements file."
    return " ".join([text, *update.sheet.notes])


def _describe_unfinished(directory: Path, state: StudyState) -> str:
    batch = state.batches[-1]
    sheet = find_sheets(directory, len(state.batches))[0]
    sheet = sheet.with_name(batch.provenance.source or sheet.name)
    if not batch.recorded.any():
        return (
            f"{sheet} is not filled in yet: its {state.plan.response!r} column is empty. "
            f"Enter the results, save it, and run {format_next_command(directory)} again."
        )
    return (
        f"{sheet} looks unfinished: {(~batch.recorded).sum()} of its {len(batch.y)} responses are "
        "empty. Fill them in, or if those runs failed, write 'failed' there or add --accept-blanks."
    )


def _discard_unstarted_batch(directory: Path, state: StudyState) -> None:
    stage = len(state.batches)
    if state.complete_count == stage:
        return  # the next batch has not been designed yet
    if state.batches[-1].recorded.any():
        raise ValueError(f"stage {stage} has measurements already, so it cannot be redesigned.")
    # The old sheet may hold notes, so it is renamed rather than overwritten.
    for path in find_sheets(directory, stage):
        names = (path.with_stem(f"discarded-{path.stem}-{n}") for n in count(1))
        path.rename(next(name for name in names if not name.exists()))
    state.batches.pop()


def _write_result(directory: Path, state: StudyState, *, as_json: bool) -> None:
    peak = state.build_peak()
    gain = format_expected_gain(peak, state.plan, directory)
    text = f"{translate_notes(str(peak))}\n\n{format_conclusion(peak, state.plan)}\n{gain}\n"
    fields = format_json({"done": True, **peak.to_dict()})
    write_atomically(directory / "result.json", f"{fields}\n".encode())
    write_atomically(directory / "result.txt", text.encode())
    save_peak_plot(peak, state.plan.response, directory / "result.png")
    if as_json:
        print(fields)
    else:
        print(f"The study is complete.\n\n{text}")
        print(f"Wrote result.txt, result.json and result.png in {directory}.")
