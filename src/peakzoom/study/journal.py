"""The append-only log of the values that a run has received since it last saved its study."""

import json
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from peakzoom.checks import Array
from peakzoom.evaluation.task import Indices
from peakzoom.study.state import StudyState

JOURNAL_FILE = "journal.jsonl"


def append_values(journal: BinaryIO, state: StudyState, rows: Indices, values: Array) -> None:
    """Log values of the last batch. The leading newline isolates a line that a kill truncated."""
    entry = {
        "stage": len(state.batches),
        "rows": rows.tolist(),
        "x": state.batches[-1].x[rows].tolist(),
        "y": values.tolist(),
    }
    journal.write(f"\n{json.dumps(entry)}".encode())
    journal.flush()


def replay_journal(directory: Path, state: StudyState) -> None:
    """Add the logged values of the runs that `state` has not recorded."""
    path = directory / JOURNAL_FILE
    for line in path.read_bytes().splitlines() if path.exists() else []:
        with suppress(json.JSONDecodeError):
            entry = json.loads(line)
            if entry["stage"] == state.complete_count + 1 and (batch := state.get_pending_batch()):
                rows, x, y = (np.array(entry[key]) for key in ("rows", "x", "y"))
                if (new := ~batch.recorded[rows]).any():
                    batch.x[rows[new]] = x[new]
                    batch.set_responses(rows[new], y.reshape(len(rows), -1)[new])
