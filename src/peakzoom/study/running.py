"""Running a study on a Python function, storing every value as it arrives."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from peakzoom.evaluation import Evaluator, Function
from peakzoom.study.directory import save_study
from peakzoom.study.journal import JOURNAL_FILE, append_values, replay_journal
from peakzoom.study.record import PLAN_FILE
from peakzoom.study.state import StudyState

# Separates the evaluations' seeds from the other streams of the study's seed.
_EVALUATION_STREAM = 0x6576616C


def run_study(state: StudyState, f: Function, checkpoint: Path | None, **options: Any) -> None:
    """Evaluate batches until the study is done. `options` are those of `Evaluator`."""
    settings = state.plan.settings
    seed = np.random.SeedSequence(settings.seed, spawn_key=[_EVALUATION_STREAM])
    total = settings.budget - sum(int(batch.recorded.sum()) for batch in state.batches)
    with (
        Evaluator(f, total=total, rng=seed, responses=state.plan.responses, **options) as evaluator,
        _open_checkpoint(checkpoint, state) as journal,
    ):
        on_values = partial(append_values, journal, state) if journal else None
        while (batch := state.get_pending_batch()) is not None:
            if journal:
                _save_checkpoint(journal, state)
            first_index = sum(len(earlier.y) for earlier in state.batches[:-1])
            batch_count = len(evaluator.batches)
            try:
                evaluator.evaluate(
                    settings.space.format_rows(batch.x),
                    first_index=first_index,
                    skip=batch.recorded,
                    on_values=on_values,
                )
            finally:
                for _, values, received in evaluator.batches[batch_count:]:
                    batch.set_responses(
                        np.flatnonzero(received), values.reshape(batch.y.shape)[received]
                    )


@contextmanager
def _open_checkpoint(directory: Path | None, state: StudyState) -> Iterator[BinaryIO | None]:
    """Yield the open journal, and save the study on exit. An unusable directory fails at once."""
    if directory is None:
        yield None
        return
    path, resuming = directory / JOURNAL_FILE, (directory / PLAN_FILE).exists()
    with suppress(*([PermissionError] if resuming else [])):
        save_study(directory, state, with_sheet=False)  # also rejects another study's directory
    with path.open("ab" if resuming else "wb") as journal:
        replay_journal(directory, state)
        try:
            yield journal
        finally:
            saved = _save_checkpoint(journal, state)
    if saved:
        with suppress(PermissionError):
            path.unlink()
    else:
        warnings.warn(
            f"Another program has a file in {directory} open, so the latest values are only in "
            f"{JOURNAL_FILE}. Study.open reads them from there.",
            stacklevel=1,
        )


def _save_checkpoint(journal: BinaryIO, state: StudyState) -> bool:
    """Move the journal's values into the study's files, unless Windows has one of them locked."""
    try:
        save_study(Path(journal.name).parent, state, with_sheet=False)
    except PermissionError:
        return False
    journal.truncate(0)
    journal.seek(0)
    return True
