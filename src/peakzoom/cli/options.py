"""Options that several commands share."""

import math
import re
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Iterable
from pathlib import Path

_DECIMAL_MARKS = {"point": ".", ".": ".", "comma": ",", ",": ","}
_COMPARISON = re.compile(r"([<>]=?|[≤≥])")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def add_output_option(parser: ArgumentParser) -> None:
    text = "write the table to this .csv, .tsv or .xlsx file (default: print it)"
    table = build_path_parser(".csv", ".tsv", ".txt", ".xlsx")
    parser.add_argument("-o", "--output", type=table, metavar="FILE", help=text)


def add_table_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="a CSV, TSV, space-separated or .xlsx table")
    picture = build_path_parser(".png", ".pdf", ".svg")
    add("--plot", type=picture, metavar="FILE", help="draw to this .png, .pdf or .svg file")
    add("--sheet", metavar="NAME", help="the worksheet, if several hold a table")
    add_decimal_option(parser)


def add_decimal_option(parser: ArgumentParser) -> None:
    text = "the decimal mark, if the file leaves it open"
    parser.add_argument("--decimal", type=_parse_decimal_mark, metavar="{point,comma}", help=text)


def _parse_decimal_mark(text: str) -> str:
    if text not in _DECIMAL_MARKS:
        raise ArgumentTypeError(f"choose point or comma, not {text!r}")
    return _DECIMAL_MARKS[text]


def build_path_parser(*suffixes: str) -> Callable[[str], Path]:
    def check(text: str) -> Path:
        if Path(text).suffix.lower() not in suffixes:
            raise ArgumentTypeError(f"{text!r} must end in {' or '.join(suffixes)}")
        return Path(text)

    return check


def parse_response_constraints(
    texts: Iterable[str] | None,
) -> dict[str, tuple[float | None, float | None]]:
    """Return {response: (low, high)}, with None for no limit.

    >>> parse_response_constraints(["purity >= 98", "6 <= pH <= 8"])
    {'purity': (98.0, None), 'pH': (6.0, 8.0)}
    """
    limits: dict[str, tuple[float, float]] = {}
    for text in texts or ():
        tokens = [token.strip() for token in _COMPARISON.split(text)]
        names = [token for token in tokens[::2] if not _NUMBER.fullmatch(token)]
        if (
            len(tokens) not in (3, 5)
            or len(names) != 1
            or not names[0]
            or tokens[2:-2] not in ([], names)
        ):
            raise ValueError(
                "--response-constraint must compare one response with a number, as in "
                f'"purity >= 98" or "6 <= pH <= 8", got {text!r}'
            )
        name = names[0]
        low, high = limits.get(name, (-math.inf, math.inf))
        for left, operator, right in zip(tokens[::2], tokens[1::2], tokens[2::2], strict=False):
            value = float(right if left == name else left)
            if (operator[0] in ">≥") == (left == name):
                low = max(low, value)
            else:
                high = min(high, value)
        if low >= high:
            raise ValueError(f"the limits of {name!r} need low < high, got {low:g} and {high:g}")
        limits[name] = low, high
    return {
        name: (None if math.isinf(low) else low, None if math.isinf(high) else high)
        for name, (low, high) in limits.items()
    }
