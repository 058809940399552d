"""`peakzoom locate`: the peak of a table of measurements."""

import re
from argparse import Namespace

import numpy as np

from peakzoom.analysis.locate import locate
from peakzoom.cli.files import (
    format_column_names,
    format_json,
    open_table,
    print_diagnostic,
    resolve_column,
    resolve_columns,
    save_peak_plot,
)
from peakzoom.cli.options import parse_response_constraints
from peakzoom.space.factors import MAX_LEVELS
from peakzoom.tables.table import Table, format_ranges, normalize_name

# Both match names without spaces, "_" and ".". They include the design columns of Minitab, JMP
# and Design-Expert.
_BOOKKEEPING = re.compile(
    r"(run|std|standard|sample|row|trial|obs)?(order|id|no|nr|number|#)?|index|rep|replicate"
    r"|(pt|point|space|build)type|cent(er|re)(pt|point)s?|pattern|wp|wholeplots?|subplots?|group"
)
_BLOCK = re.compile(r"(random)?blocks?|blk")
_ANNOTATION = re.compile(r"(^|[\W_])(notes?|comments?|remarks?|description|status|id)$")
_LIKELY_BLOCKS = ("day", "batch", "stage", "date")


def run(arguments: Namespace) -> None:
    table = open_table(arguments, expect=[arguments.response])
    response = resolve_column(table, arguments.response)
    texts = parse_response_constraints(arguments.response_constraint)
    limits = {resolve_column(table, name): ends for name, ends in texts.items()}
    if len(limits) < len(texts):
        raise ValueError(f"--response-constraint spells one column in two ways: {list(texts)}.")
    factors = resolve_columns(table, arguments.factors) if arguments.factors else []
    block = _choose_block(table, arguments, used=[response, *factors, *limits])
    unused = [j for j in range(len(table.names)) if j not in (response, block, *factors, *limits)]
    reasons = dict.fromkeys(unused, "not in --factors")
    if not factors:
        factors, reasons = _infer_factors(table, unused, response)
    used = [response, *factors, *limits, *([] if block is None else [block])]
    if len(set(used)) < len(used):
        raise ValueError(
            "a column can be the response, a factor, a constrained response or the block, "
            "but only one."
        )
    if len(set(names := [table.names[j] for j in used])) < len(used):
        raise ValueError(f"{table.source} has columns of the same name among {names}. Rename one.")

    y, numeric = table.numbers(response, missing=True), table.find_numeric_columns()
    if np.isnan(y).all():
        raise ValueError(f"{table.source}: the column {table.names[response]!r} is empty.")
    columns = {
        j: table.numbers(j, missing=True) if j in numeric else _read_labels(table, j)
        for j in factors
    }
    if block is not None:
        columns[block] = _read_labels(table, block)
    is_absent = np.column_stack(
        [np.isnan(column) if column.dtype == float else column == "" for column in columns.values()]
    )
    table.require_values(list(columns), is_absent & ~np.isnan(y)[:, None])
    columns |= {j: table.numbers(j, missing=True) for j in (response, *limits)}
    is_kept = ~is_absent.any(axis=1)
    log, linear = (
        resolve_columns(table, t) if t else [] for t in (arguments.log, arguments.linear)
    )
    if both := sorted({*log} & {*linear}):
        raise ValueError(f"--log and --linear both name {format_column_names(table, both)}.")

    print_diagnostic(_describe_columns(table, response, factors, block, reasons))
    if not is_kept.all():
        rows = format_ranges("row", table.row_numbers[~is_kept])
        print_diagnostic(
            f"Left out of {table.source}: {rows} (no response and incomplete settings)."
        )
    peak = locate(
        {table.names[j]: column[is_kept] for j, column in columns.items()},
        table.names[response],
        block=None if block is None else table.names[block],
        minimize=arguments.minimize,
        level=arguments.level,
        log={table.names[j]: j in log for j in log + linear},
        constraints=arguments.constraint,
        response_constraints={table.names[j]: ends for j, ends in limits.items()},
    )
    if arguments.json:
        summary = {"summary": str(peak.summary())} if arguments.summary else {}
        print(format_json({**peak.to_dict(), **summary}))
    else:
        print(peak)
        if arguments.summary:
            print(f"\n{peak.summary()}")
    if arguments.plot:
        save_peak_plot(peak, table.names[response], arguments.plot)


def _choose_block(table: Table, arguments: Namespace, used: list[int]) -> int | None:
    if arguments.block:
        return resolve_column(table, arguments.block)
    if arguments.no_block:
        return None
    blocks = [j for j in range(len(table.names)) if j not in used and _has_name(table, j, _BLOCK)]
    if len(blocks) > 1:
        raise ValueError(
            f"{table.source} has several block columns: {format_column_names(table, blocks)}. "
            "Choose one with --block, or add --no-block."
        )
    return blocks[0] if blocks else None


def _has_name(table: Table, column: int, pattern: re.Pattern[str]) -> bool:
    return bool(pattern.fullmatch(re.sub(r"[ ._]", "", normalize_name(table.names[column]))))


def _read_labels(table: Table, column: int) -> np.ndarray:
    """Labels that differ only in case or spacing get the first one's spelling."""
    labels = table.labels(column)
    spellings: dict[str, str] = {}
    canonical = {
        label: spellings.setdefault(normalize_name(label), label) for label in dict.fromkeys(labels)
    }
    return np.array([canonical[label] for label in labels])


def _infer_factors(
    table: Table, columns: list[int], response: int
) -> tuple[list[int], dict[int, str]]:
    """The factors among `columns`, and the reason for leaving out each of the others."""
    numeric = table.find_numeric_columns()
    is_measured = ~np.isnan(table.numbers(response, missing=True))
    reasons = {
        j: "not numeric"
        for j in columns
        if j not in numeric
        and not _is_categorical(normalize_name(table.names[j]), _read_labels(table, j)[is_measured])
    }
    for pattern, reason in ((_BOOKKEEPING, "bookkeeping"), (_BLOCK, "block labels")):
        reasons |= {j: reason for j in columns if _has_name(table, j, pattern)}
    factors = [j for j in columns if j not in reasons]
    if factors and factors[0] < response:  # later columns are usually further responses
        reasons |= {j: "after the response" for j in factors if j > response}
    factors = [j for j in factors if j not in reasons]
    if len(factors) > 1 and table.is_row_index(factors[0]):
        reasons[factors.pop(0)] = "row index"
    reasons |= {
        j: "constant"
        for j in factors
        if j in numeric and _is_constant(table.numbers(j, missing=True))
    }
    factors = [j for j in factors if j not in reasons]
    for name in (table.names[j] for j in factors):
        if normalize_name(name) in _LIKELY_BLOCKS and len(factors) > 1:
            raise ValueError(
                f"is {name!r} a factor or a block? Add --block {name}, or list the factors "
                "with --factors."
            )
    if not factors:
        raise ValueError(
            f"{table.source} has no column of varying numbers or levels to serve as a factor. "
            f"Its columns are: {', '.join(table.names)}."
        )
    return factors, reasons


def _is_categorical(name: str, labels: np.ndarray) -> bool:
    """Levels recur, unlike IDs and free text. Notes are mostly empty, unlike levels with a gap."""
    is_filled = labels != ""
    level_count = len(np.unique(labels[is_filled]))
    is_recurring = 2 <= level_count <= min(len(labels) / 2, MAX_LEVELS)
    return is_recurring and bool(is_filled.mean() >= 0.9) and not _ANNOTATION.search(name)


def _is_constant(values: np.ndarray) -> bool:
    return bool(np.nanmin(values) == np.nanmax(values))


def _describe_columns(
    table: Table, response: int, factors: list[int], block: int | None, reasons: dict[int, str]
) -> str:
    text = f"Response: {table.names[response]}. Factors: {format_column_names(table, factors)}."
    if block is not None:
        text += f" Block: {table.names[block]}."
    if reasons:
        text += (
            f" Not used: {', '.join(f'{table.names[j]} ({reasons[j]})' for j in sorted(reasons))}."
        )
    return text
