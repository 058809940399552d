"""Finding the header and the first data row among a file's rows."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from peakzoom.tables.cells import Cell, format_cell, is_number, is_text

type Row = Sequence[Cell]

# The layout is inferred from this many rows at the top.
SAMPLE_ROWS = 300

_DATE_OR_ERROR = re.compile(r"\d+[-/.:]\d|#[A-Z]|[-+]?[Ii]nf(inity)?$")
_EMBEDDED_NUMBER = re.compile(r"(?<![\w/^.-])\d")


@dataclass(frozen=True)
class Layout:
    """`headings` are the header rows, the main one first; `start` indexes the first data row.

    `skipped_rows` maps the number of each other row above `start` to a reason.
    """

    headings: list[list[str]]
    start: int
    skipped_rows: dict[int, str]
    numeric_columns: set[int]
    has_text_first: bool

    def is_comment(self, row: Row) -> bool:
        """In a first column of text, "# 2 pump" beside numbers is a cell, not a comment."""
        if not (has_comment_prefix(row) and self.has_text_first):
            return has_comment_prefix(row)
        count = len(_find_numbers(row) & self.numeric_columns)
        is_full_width = len(row) > max(self.numeric_columns)
        return not (count if is_full_width else 2 * count > len(self.numeric_columns))


def has_comment_prefix(row: Row) -> bool:
    return bool(row) and isinstance(row[0], str) and row[0][:2] in ("#", "# ")


def is_invalid_data(row: Row, numeric: Collection[int]) -> bool:
    """Whether a row without numbers is mistyped data ("about 5", "#DIV/0!"), not units or notes."""
    texts = list(map(format_cell, row))
    return any(map(_DATE_OR_ERROR.match, texts)) or (
        len(numeric) == 1 and any(_EMBEDDED_NUMBER.search(texts[j]) for j in numeric)
    )


def find_layout(rows: Sequence[Row], *, spaced: bool = False) -> Layout | None:
    """Return None if no row holds a number. `spaced` says that the rows were split at spaces."""
    numbers = list(map(_find_numbers, rows))
    uncommented = [
        set() if has_comment_prefix(row) else found
        for row, found in zip(rows, numbers, strict=True)
    ]
    has_text_first = not spaced and 2 * sum(0 in found for found in uncommented) <= sum(
        map(bool, uncommented)
    )
    numbers = numbers if has_text_first else uncommented
    counts = Counter(j for found in numbers for j in found)
    if not counts:
        return None
    numeric = {j for j, count in counts.items() if 2 * count > max(counts.values())}
    # Metadata such as "Samples, 14" holds numbers too, but in few of the columns.
    overlaps = [len(found & numeric) for found in numbers]
    first_full = overlaps.index(max(overlaps))
    first_full = next((i for i, n in enumerate(overlaps) if 2 * n > len(numeric)), first_full)
    width = len(rows[first_full])

    def get_names(i: int) -> list[str]:
        """`numpy.savetxt` and gnuplot put "#" before the header, possibly as an extra cell."""
        is_prefixed = rows[i][:1] == ["#"] and (spaced or len(rows[i]) > width)
        return list(map(format_cell, rows[i][is_prefixed:]))

    def count_names(i: int) -> int:
        names = get_names(i)
        return 0 if overlaps[i] else sum(j < len(names) and is_text(names[j]) for j in numeric)

    last = next((i for i in range(first_full)[::-1] if 2 * count_names(i) > len(numeric)), None)
    header: list[int] = []
    if last is None:
        start = first_full
        while start > 0 and overlaps[start - 1] and len(rows[start - 1]) == width:
            start -= 1
    else:
        # The names may have a row of groups above them and a row of units below.
        header = [last - 1, last] if last and 2 * count_names(last - 1) > len(numeric) else [last]
        if count_names(last + 1) and not has_comment_prefix(rows[last + 1]):
            header.append(last + 1)
        if len(header) > 1 and is_invalid_data(rows[header[-1]], numeric):
            header.pop()
        start = header[-1] + 1
        header.sort(
            key=lambda i: (
                len(get_names(i)) != width,
                -len(set(get_names(i)) - {""}),
                has_comment_prefix(rows[i]),
            )
        )
        if len(get_names(header[0])) != width and (has_comment_prefix(rows[last]) or spaced):
            header = []  # a title whose words were split into cells
    skipped_rows = {
        i + 1: "units or group names" if i in header else "above the table"
        for i in range(start)
        if any(cell != "" for cell in rows[i]) and i not in header[:1]
    }
    return Layout(list(map(get_names, header)), start, skipped_rows, numeric, has_text_first)


def _find_numbers(row: Row) -> set[int]:
    return {j for j, cell in enumerate(row) if is_number(cell)}
