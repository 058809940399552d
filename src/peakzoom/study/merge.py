"""Merging a run sheet with the stored measurements of its stage, run by run."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from peakzoom.study.batch import Batch, Provenance
from peakzoom.study.record import MEASUREMENTS_FILE
from peakzoom.study.sheets import Sheet
from peakzoom.tables.table import format_ranges


@dataclass(frozen=True)
class SheetUpdate:
    """The merged `batch`. `is_correction` says that it changes a stage that was complete."""

    sheet: Sheet
    batch: Batch
    is_correction: bool
    replaces_measurements: bool


def select_sheet(sheets: list[Sheet], source: str | None) -> Sheet | None:
    """Of a sheet's copies in several formats, the one that holds all that the others do."""
    filled = [sheet for sheet in sheets if sheet.batch.recorded.any()]
    if not filled:
        return None
    best = max(filled, key=lambda sheet: (sheet.batch.recorded.sum(), sheet.path.name == source))
    for other in (sheet for sheet in filled if sheet is not best):
        if indices := other.batch.find_absent(best.batch):
            raise ValueError(
                f"{best.path} and {other.path} are both filled in, and they disagree on "
                f"{_format_runs(other.batch, indices)}. Move the outdated one out of the directory."
            )
        best.notes.append(f"Left out: {other.path} (it adds nothing to {best.path.name}).")
    return best


def merge_sheet(
    sheet: Sheet, stored: Batch, digests: dict[str, str], accept_blanks: bool
) -> SheetUpdate:
    """A sheet may add to a stage, and correct the values that came from it. It drops none.

    `digests` covers the stage's current sheets.
    """
    batch, source = sheet.batch, stored.provenance.source
    # A sheet saved in a new format succeeds a source that no longer exists.
    is_source = source is not None and (source == sheet.path.name or source not in digests)
    told = set(stored.provenance.told_rows if is_source else range(len(stored.y)))
    old_keys, new_keys = stored.build_keys(), batch.build_keys()
    unpaired, free = list(old_keys), set(range(len(batch.y)))

    def pair_rows(indices: list[int], old_key: Callable, new_key: Callable) -> dict[int, int]:
        """Pair stored rows with unclaimed sheet rows that have an equal key."""
        candidates = defaultdict(list)
        for j in sorted(free, reverse=True):
            candidates[new_key(j)].append(j)
        pairs = {i: rows.pop() for i in indices if (rows := candidates[old_key(i)])}
        unpaired[:] = [i for i in unpaired if i not in pairs]
        free.difference_update(pairs.values())
        return pairs

    def pair_runs(indices: list[int], recorded: bool) -> dict[int, int]:
        return pair_rows(
            indices,
            lambda i: (stored.runs[i], recorded),
            lambda j: (batch.runs[j], batch.recorded[j]),
        )

    equal = pair_rows(
        unpaired,
        lambda i: (stored.runs[i], old_keys[i]),
        lambda j: (batch.runs[j], new_keys.get(j)),
    )
    filled = pair_runs([i for i in unpaired if i in told], recorded=False)
    equal |= pair_rows([i for i in unpaired if i in told], old_keys.get, new_keys.get)
    has_value = np.isfinite(stored.y)
    unpaired[:] = [i for i in unpaired if has_value[i].any()]  # a failure may be overwritten
    corrected = pair_runs([i for i in unpaired if i not in told], recorded=True)
    if len(unpaired) == sum(not batch.recorded[j] for j in free):
        # Python and the sheet may have used the same run number for two replicates.
        filled |= pair_rows(
            [i for i in unpaired if i in told],
            lambda i: (*stored.x[i], False),
            lambda j: (*batch.x[j], batch.recorded[j]),
        )
    added = [i for i in unpaired if i in told and stored.runs[i] == 0]
    if conflicts := [i for i in unpaired if i in told and stored.runs[i] > 0]:
        raise ValueError(
            f"{sheet.path} disagrees with the measurements in {MEASUREMENTS_FILE} on "
            f"{_format_runs(stored, conflicts)}. To keep the stored values, clear those responses "
            "in the sheet or make them agree."
        )
    lost = [i for i in unpaired if i not in told]
    lost += [i for i, j in corrected.items() if (has_value[i] & sheet.is_empty[j]).any()]
    if lost and not accept_blanks:
        raise ValueError(
            f"{sheet.path} has lost {len(lost)} of its responses since it was read: "
            f"{_format_runs(stored, lost)}. They are still in {MEASUREMENTS_FILE}. To keep them, "
            "restore them or move the sheet away. To discard them, write 'failed' in their rows "
            "or run `peakzoom next` with --accept-blanks."
        )

    # The stored copy of a told value has every digit.
    copied = filled | {i: j for i, j in equal.items() if i in told}
    old, new = [*copied, *added], np.array([*copied.values(), *[-1] * len(added)], dtype=np.int64)
    told_rows = [j for i, j in filled.items() if not (stored.complete and not has_value[i].any())]
    told_rows += range(len(batch.y), len(batch.y) + len(added))
    batch.record(new, stored.x[old], stored.y[old])
    batch.provenance = Provenance(sheet.path.name, digests, sorted(told_rows))
    has_progressed = batch.recorded.sum() > stored.recorded.sum()
    if (
        stored.complete
        or accept_blanks
        or (has_progressed and not _is_unfinished(batch.recorded[batch.runs > 0]))
    ):
        batch.recorded[:] = True
    if batch.complete and not (stored.complete or accept_blanks):
        _check_columns_filled(sheet)
    is_equal = np.array_equal(batch.x, stored.x) and np.array_equal(batch.y, stored.y, True)
    return SheetUpdate(sheet, batch, stored.complete and not is_equal, bool(corrected or lost))


def _check_columns_filled(sheet: Sheet) -> None:
    """Reject a sheet in which one response has been entered and another has not been yet."""
    y = sheet.batch.y[: len(sheet.is_empty)]
    is_missing = (sheet.is_empty & np.isnan(y))[np.isfinite(y).any(axis=1)]
    for name, column in zip(sheet.responses, is_missing.T, strict=True):
        if column.any() and _is_unfinished(~column):
            raise ValueError(
                f"{sheet.path} looks unfinished: {column.sum()} of its runs have no {name!r}. Fill "
                "them in, or if they were not measured, write 'failed' there or run "
                "`peakzoom next` with --accept-blanks."
            )


def _is_unfinished(recorded: np.ndarray) -> bool:
    """Failures are few and scattered; work in progress leaves most runs, or the last, empty."""
    trailing_count = int(recorded[::-1].argmax())
    return bool(recorded.mean() < 0.5) or trailing_count >= max(5, len(recorded) / 10)


def _format_runs(batch: Batch, indices: list[int]) -> str:
    runs = batch.runs[indices]
    planned = [format_ranges("run", runs[runs > 0])] if runs.any() else []
    return " and ".join(planned + ["added rows"] * (0 in runs))
