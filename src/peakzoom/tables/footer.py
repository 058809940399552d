"""Removing summary rows and footnotes. A summary row is recognised by its arithmetic."""

import math
from collections import defaultdict
from collections.abc import Callable
from decimal import Decimal
from functools import cache

import numpy as np

from peakzoom.checks import Array
from peakzoom.tables.cells import format_cell, is_number, is_text
from peakzoom.tables.layout import is_invalid_data
from peakzoom.tables.table import Table

_MAX_FOOTER_ROWS = 20
# Medians, and summary rows outside the footer, are too slow to look for in longer tables.
_MAX_SMALL_ROWS = 100_000
# Thresholds on the probability that a measurement matches a statistic by coincidence. Below
# _CERTAIN no other evidence is needed; below _LIKELY a row that ends the table is removed; below
# _UNCLEAR it is an error.
_CERTAIN, _LIKELY, _UNCLEAR = 1e-6, 5e-3, 0.05
# Ordinary rows often equal these, so a match is no evidence.
_WEAK_STATISTICS = {"minimum", "maximum", "median", "count", "range"}
# Labels only settle a match that the arithmetic leaves open. Other statistics use their names.
_LABELS = {
    "sum": ("sum", "total", "grand total"),
    "mean": ("mean", "average", "avg"),
    "standard deviation": ("sd", "std", "standard dev"),
    "minimum": ("min",),
    "maximum": ("max",),
}


@np.errstate(all="ignore")  # statistics may overflow or be undefined
def remove_footer(table: Table) -> None:
    numeric = table.find_numeric_columns()
    if not numeric:
        return
    _remove_summary_block(table, numeric)
    while len(table) > 1 and len(table.columns) > 1:
        row = table.get_row(-1)
        is_note = len(numeric) > 1 or not any(row[1:])
        if any(map(is_number, row)) or not is_note or is_invalid_data(row, numeric):
            break
        table.skip_rows({len(table) - 1: "text below the table"})
    if 3 < len(table) <= _MAX_SMALL_ROWS:
        # A total may be typed above the data, or be moved by sorting.
        largest = np.nan_to_num(np.abs(table.parse_column(numeric[-1], strict=False))).argmax()
        for index in sorted({0, int(largest)}, reverse=True):
            order = np.append(np.delete(np.arange(len(table)), index), index)
            last = len(table) - 1
            name, probability = _build_matcher(table, numeric, order, last)(last, last)
            if name in ("sum", "mean") and probability < _CERTAIN:
                table.skip_rows({index: f"the {name} of the other rows"})


def _remove_summary_block(table: Table, numeric: list[int]) -> None:
    first = max(len(table) - _MAX_FOOTER_ROWS, 2)
    rows = [i for i in range(first, len(table)) if any(map(is_number, table.get_row(i)))]
    match_row = _build_matcher(table, numeric, None, first)
    for k, start in enumerate(rows):
        name, probability = match_row(start, start)
        if not name and probability < _CERTAIN:
            problem = "the row equals a statistic of the rows above in every column but one"
            raise _build_error(table, start, numeric[-1], problem)
        if not name:
            continue
        matches = {i: match_row(i, start) for i in rows[k:]}
        probability = min(each for _, each in matches.values())
        unmatched = [i for i, (name, _) in matches.items() if not name]
        if not unmatched and probability < _LIKELY:
            table.skip_rows(
                {i: f"the {name} of the rows above" for i, (name, _) in matches.items()}
            )
            return
        if unmatched and matches[start][1] < _CERTAIN:
            problem = f"the row follows the {matches[start][0]} in row {table.row_numbers[start]}"
            raise _build_error(table, unmatched[0], numeric[-1], problem)
        if not unmatched and probability < _UNCLEAR:
            problem = f"the row equals the {matches[start][0]} of the rows above"
            raise _build_error(table, start, numeric[-1], problem)
    if rows and (label := _find_label(table, rows[-1])) in numeric:
        problem = f"{table.columns[label][rows[-1]]!r} is not a number, and the last row is not "
        raise _build_error(table, rows[-1], label, f"{problem}a statistic of the rows above")
    if rows and len(numeric) > 1 and all(_is_near_sum(table, rows[-1], j) for j in numeric[::-1]):
        problem = "the row is close to, but not, the sum of the rows above"
        raise _build_error(table, rows[-1], numeric[-1], problem)


def _build_error(table: Table, row: int, column: int, problem: str) -> ValueError:
    return ValueError(
        f"{table.format_location(row, column)}: {problem}. Delete the row if it is a summary. "
        "If it is a measurement, check it and move it up among the others."
    )


def _find_label(table: Table, row: int) -> int | None:
    """The column of the row's first filled cell, if that cell starts with a letter."""
    j, cell = next((j, cell) for j, cell in enumerate(table.get_row(row)) if cell != "")
    return j if is_text(cell) and str(cell)[0].isalpha() else None


def _is_near_sum(table: Table, row: int, column: int) -> bool:
    """Detect a total that was not recomputed after an edit. Cells without a number pass."""
    values = table.parse_column(column, strict=False)
    value, above = values[row], np.nan_to_num(values[:row])
    if not math.isfinite(value):
        return sum(map(is_number, table.get_row(row))) > 1
    return bool(abs(value) > 3 * np.abs(above).max() and abs(above.sum() / value - 1) < 0.25)


def _is_design_level(value: float, column: Array, spread: float) -> bool:
    """Whether `value` is a round number, or `column` repeats a few levels."""
    unit = 10.0 ** int(Decimal(format_cell(value)).normalize().as_tuple().exponent)
    return spread < 200 * unit or 2 * len(np.unique(column)) <= len(column)


def _build_matcher(
    table: Table, numeric: list[int], order: np.ndarray | None, first: int
) -> Callable[[int, int], tuple[str, float]]:
    """Return a function that compares a row with the statistics of the rows before `stop`.

    Its result is the statistic's name ("" if none) and the probability of a coincidence. Indices
    refer to the rows in `order`, and `stop` is at least `first`.
    """

    @cache
    def load_column(j: int) -> tuple[Array, dict[str, Array]]:
        values = table.parse_column(j, strict=False)
        values = values if order is None else values[order]
        return values, _compute_statistics(values, first)

    def match_row(i: int, stop: int) -> tuple[str, float]:
        index = i if order is None else int(order[i])
        row = table.get_row(index)
        candidates, has_mismatch = [], False
        probabilities: dict[str, float] = defaultdict(lambda: 1.0)
        for j in (j for j in numeric[::-1] if is_number(row[j])):
            values, statistics = load_column(j)
            if not math.isfinite(value := values[i]):
                continue
            expected = {name: each[stop - first] for name, each in statistics.items()}
            resolution = 10.0 ** int(Decimal(format_cell(value)).as_tuple().exponent)
            resolution = max(resolution, 1e-9 * abs(value))
            names = [name for name in expected if abs(expected[name] - value) <= 0.501 * resolution]
            is_inside = expected["minimum"] < value < expected["maximum"]  # unlike a new run number
            if not names and (has_mismatch or not is_inside or len(table) > _MAX_SMALL_ROWS):
                return "", 1.0
            has_mismatch |= not names  # a cell may have been corrected after the summary was made
            candidates += [names] * bool(names)
            if names and stop > 2 and value not in values[:stop]:
                spread = max(expected["range"], abs(value - expected["minimum"]), resolution)
                # A design's centre point has the means of the factors, so these are no evidence.
                is_centre = j != numeric[-1] and _is_design_level(value, values[:stop], spread)
                for name in set(names) - _WEAK_STATISTICS - ({"mean"} if is_centre else set()):
                    probabilities[name] *= resolution / spread
                if "sum" in names and abs(value) > 2 * np.nanmax(np.abs(values[:stop])):
                    probabilities["sum"] *= 1e-4  # a measurement is rarely this far from the others
        if not candidates:
            return "", 1.0
        common = [name for name in candidates[0] if all(name in names for names in candidates)]
        if not common and "sum" in probabilities:  # a spreadsheet's total row may mix functions
            probabilities["summary"] = math.prod(probabilities.values())
            common = ["summary"] * bool(probabilities["summary"] < _CERTAIN)
        name = min(common, key=probabilities.__getitem__, default="")
        # A single column has no second one to confirm the statistic.
        probability = probabilities[name] * (1000 if len(candidates) == 1 else 1)
        texts = [str(cell).lower() for cell in row] if is_number(row[numeric[-1]]) else []
        named = [n for n in common if any(text.startswith(_LABELS.get(n, n)) for text in texts)]
        if has_mismatch:
            return "", 0.0 if "mean" in named else probability
        if named or _find_label(table, index) in numeric:
            return [*named, name or "summary"][0], 0.0
        return name, probability

    return match_row


def _compute_statistics(values: Array, first: int) -> dict[str, Array]:
    """Each statistic of `values[:stop]`, for `stop` from `first` to `len(values)`, ignoring NaN."""
    head, tail = values[:first], values[first:]
    head = head[~np.isnan(head)]
    center = head[0] if head.size else 0.0  # avoids cancellation in the variance
    count = np.cumsum([head.size, *~np.isnan(tail)])
    total = np.nancumsum([head.sum(), *tail])
    squares = np.nancumsum([np.square(head - center).sum(), *(tail - center) ** 2])
    mean = total / count
    variance = (squares - count * (mean - center) ** 2) / (count - 1)
    low = np.fmin.accumulate([head.min(initial=np.inf), *tail])
    high = np.fmax.accumulate([head.max(initial=-np.inf), *tail])
    has_median = head.size and len(values) <= _MAX_SMALL_ROWS
    stops = range(first, len(values) + 1)
    return {
        "mean": mean,
        "sum": total,
        "standard deviation": np.sqrt(variance),
        "population standard deviation": np.sqrt(variance * (count - 1) / count),
        "variance": variance,
        "standard error": np.sqrt(variance / count),
        "coefficient of variation": 100 * np.sqrt(variance) / mean,
        "minimum": low,
        "maximum": high,
        "median": np.array([np.nanmedian(values[:i]) if has_median else np.nan for i in stops]),
        "range": high - low,
        "count": count,
    }
