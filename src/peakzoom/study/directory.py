"""Loading and saving a study directory without losing a measurement."""

import errno
import os
from pathlib import Path

lazy from filelock import FileLock

from peakzoom.study.journal import replay_journal
from peakzoom.study.merge import SheetUpdate, merge_sheet, select_sheet
from peakzoom.study.record import (
    MEASUREMENTS_FILE,
    PLAN_FILE,
    compute_digest,
    read_record,
    require_same_plan,
    write_record,
)
from peakzoom.study.sheets import find_sheets, read_sheet, write_sheet
from peakzoom.study.state import StudyState

LOCK_FILE = ".lock"
_LOCK_TIMEOUT_SECONDS = 60


def lock_study(directory: Path) -> FileLock:
    """A reentrant lock on the directory, which it creates if necessary."""
    if directory.is_file():
        raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), str(directory))
    directory.mkdir(parents=True, exist_ok=True)
    return FileLock(directory.resolve() / LOCK_FILE, _LOCK_TIMEOUT_SECONDS, is_singleton=True)


def load_study(
    directory: Path, *, accept_blanks: bool = False, decimal: str | None = None
) -> tuple[StudyState, list[SheetUpdate]]:
    """The stored study, merged with its new or changed sheets. Writes nothing."""
    state, saved_count = read_record(directory)
    replay_journal(directory, state)
    updates = []
    index = 0
    while index < len(state.batches) or (
        index == state.complete_count
        and find_sheets(directory, index + 1)
        and state.get_pending_batch()
    ):
        stored, paths = state.batches[index], find_sheets(directory, index + 1)
        digests = {path.name: compute_digest(path.read_bytes()) for path in paths}
        if not (stored.complete and digests == stored.provenance.digests):
            sheets = [read_sheet(path, state, index, decimal) for path in paths]
            if sheet := select_sheet(sheets, stored.provenance.source):
                updates.append(update := merge_sheet(sheet, stored, digests, accept_blanks))
                state.replace_batch(index, update.batch)
                state.needs_backup |= update.replaces_measurements
        index += 1
    if state.complete_count < saved_count:
        raise ValueError(
            f"stage {state.complete_count + 1} was measured, but neither "
            f"{directory / MEASUREMENTS_FILE} nor a filled-in sheet holds it now. Restore either."
        )
    return state, updates


def save_study(directory: Path, state: StudyState, *, with_sheet: bool = True) -> None:
    """Store the study and, if `with_sheet`, the sheet of the pending batch."""
    pending = state.get_pending_batch() if with_sheet else None
    with lock_study(directory):
        _check_overwrite(directory, state)
        write_record(directory, state)
        if pending is not None:
            write_sheet(directory, len(state.batches), pending, state.plan)


def _check_overwrite(directory: Path, state: StudyState) -> None:
    record = directory / MEASUREMENTS_FILE
    if not (directory / PLAN_FILE).exists():
        if found := [*find_sheets(directory, 1), *([record] if record.exists() else [])]:
            raise FileExistsError(
                f"Cannot create a study: {directory} contains {found[0].name} but no {PLAN_FILE}. "
                "Use another directory."
            )
        return
    if (
        budget := require_same_plan(directory, state.plan).settings.budget
    ) > state.plan.settings.budget:
        raise FileExistsError(
            f"{directory} has been extended to a budget of {budget:,}, but this study has "
            f"{state.plan.settings.budget:,}. Open it again, or save to another directory."
        )
    if record.exists() and compute_digest(record.read_bytes()) != state.stored_digest:
        for index, batch in enumerate(read_record(directory)[0].batches):
            is_known = index < len(state.batches)
            if batch.find_absent(state.batches[index]) if is_known else batch.recorded.any():
                raise FileExistsError(
                    f"{directory} holds measurements of stage {index + 1} that this study lacks. "
                    "Open it again, or save to another directory."
                )
