"""One stage's runs, and which of them have been measured."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray
lazy from scipy.spatial import KDTree

from peakzoom.checks import Array
from peakzoom.data.observations import embed_points
from peakzoom.space.search_space import SearchSpace

Index = NDArray[np.int64]


@dataclass
class Provenance:
    """The origin of a stage's responses.

    `source` names the sheet that they were read from, except those at the indices in `told_rows`.
    Without a source, all were told in Python. `digests` holds the SHA-256 of each of the stage's
    sheets when it was last read.
    """

    source: str | None = None
    digests: dict[str, str] = field(default_factory=dict)
    told_rows: list[int] = field(default_factory=list)


@dataclass(eq=False)
class Batch:
    """Runs at settings `x`. Where `recorded`, `y` has a column for each of `Plan.responses`.

    A run has failed if its first response is NaN. In `x`, a Choice is its level index.
    `runs` numbers the planned runs through the whole study; an added run has number 0.
    """

    runs: Index
    x: Array
    y: Array
    recorded: NDArray[np.bool_]
    provenance: Provenance = field(default_factory=Provenance)

    @classmethod
    def from_design(cls, x: Array, first_run: int, response_count: int = 1) -> Self:
        n = len(x)
        y = np.full((n, response_count), np.nan)
        return cls(np.arange(first_run, first_run + n), x, y, np.zeros(n, bool))

    @property
    def complete(self) -> bool:
        return bool(self.recorded.all())

    @property
    def is_failed(self) -> NDArray[np.bool_]:
        return self.recorded & np.isnan(self.y[:, 0])

    def match_runs(self, x: Array, space: SearchSpace) -> Index:
        """The index of a different unrecorded run for each row of `x`, or -1 when none is left."""
        indices = np.flatnonzero(~self.recorded)
        if np.array_equal(self.x[indices[: len(x)]], x):
            return indices[: len(x)]
        planned, used = (embed_points(space.transform(a), space.level_counts) for a in (self.x, x))
        return np.append(indices, -1)[_match_nearest(planned[indices], used)]

    def record(self, indices: Index, x: Array, y: Array) -> None:
        """Store measurements told in Python. An index of -1 adds a run."""
        if count := int((indices < 0).sum()):
            indices = np.where(indices < 0, len(self.y) + np.cumsum(indices < 0) - 1, indices)
            self.x, self.y = (np.pad(a, ((0, count), (0, 0))) for a in (self.x, self.y))
            self.runs = np.pad(self.runs, (0, count))
            self.recorded = np.pad(self.recorded, (0, count))
        self.x[indices] = x
        self.set_responses(indices, y)

    def set_responses(self, indices: Index, y: Array) -> None:
        """Store responses told in Python, which no sheet may overwrite."""
        if self.provenance.source:
            self.provenance.told_rows += indices.tolist()
        self.y[indices] = np.where(np.isinf(y), np.nan, y)
        self.recorded[indices] = True

    def build_keys(self) -> dict[int, str]:
        """Each recorded row by index, to the six digits that survive any spreadsheet."""
        indices = np.flatnonzero(self.recorded)
        rows = np.column_stack([self.x, self.y])[indices].tolist()
        keys = (" ".join(f"{value:.6g}" for value in row) for row in rows)
        return dict(zip(indices.tolist(), keys, strict=True))

    def find_absent(self, other: Batch) -> list[int]:
        """The indices of the recorded rows that `other` lacks."""
        keys = self.build_keys()
        surplus = Counter(keys.values()) - Counter(other.build_keys().values())
        return [index for index, key in keys.items() if key in surplus]


def _match_nearest(planned: Array, used: Array) -> Index:
    """A different planned row for each used one, closest pairs first; -1 when none is left."""
    settings, group = np.unique(planned, axis=0, return_inverse=True)
    free: list[list[int]] = [[] for _ in settings]
    for row in reversed(range(len(planned))):
        free[group.flat[row]].append(row)
    matches = np.full(len(used), -1)
    while (unmatched := np.flatnonzero(matches < 0)).size and any(free):
        available = np.flatnonzero([bool(rows) for rows in free])
        distances, nearest = KDTree(settings[available]).query(used[unmatched])
        for i in np.argsort(distances, kind="stable"):
            if rows := free[available[nearest[i]]]:
                matches[unmatched[i]] = rows.pop()
    return matches
