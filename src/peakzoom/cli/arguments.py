"""The commands' options. Only the standard library is imported here, so --help is instant."""

import csv
import math
import re
from argparse import ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
from pathlib import Path
from typing import Any, NamedTuple

from peakzoom import __version__
from peakzoom.cli.options import add_decimal_option, add_table_options
from peakzoom.cli.smoothing_arguments import add_curvature_arguments, add_smooth_arguments

_EXAMPLE = """\
a study, batch by batch:
  peakzoom plan trial --factor temp=150:200:0.5 --factor time=60:120 --budget 120
  (measure, and fill in trial/stage-1.csv)
  peakzoom next trial

`peakzoom COMMAND --help` lists a command's options."""
_SCALES = {"log": True, "linear": False}
_RANGE_LIKE = re.compile(r"[-+\d.,eE ]*:[-+\d.,eE :]*(log|linear)?", re.IGNORECASE)


class Factor(NamedTuple):
    """`levels` is empty for a range. `options` are the arguments of `Range`."""

    name: str
    levels: list[str]
    options: dict[str, Any]


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="peakzoom",
        description="Find where a noisy response peaks, and how high, in a few batches.",
        epilog=_EXAMPLE,
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"peakzoom {__version__}")
    commands = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND")
    for name, add_options, summary in (
        ("plan", _add_plan_arguments, "start a study and write its first run sheet"),
        (
            "next",
            _add_next_arguments,
            "read the filled-in sheet; write the next one, or the result",
        ),
        ("locate", _add_locate_arguments, "find the peak of data already in hand"),
        ("smooth", add_smooth_arguments, "smooth columns of a table"),
        ("curvature", add_curvature_arguments, "the curvature along an x-y outline"),
        ("reproduce", _add_reproduce_arguments, "rebuild the paper in a directory"),
    ):
        description = f"{summary[0].upper()}{summary[1:]}."
        add_options(commands.add_parser(name, help=summary, description=description))
    return parser


def _add_plan_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("directory", type=Path, metavar="DIR", help="a directory for the study")
    add(
        "--factor",
        type=_parse_factor,
        action="append",
        required=True,
        metavar="NAME=VALUES",
        help="LOW:HIGH[:STEP][:log|:linear], or levels as in THF,DMF; once for each factor",
    )
    add("--budget", type=int, required=True, metavar="N", help="runs over all batches")
    add_size = parser.add_mutually_exclusive_group().add_argument
    add_size("--stages", type=int, metavar="N", help="maximum number of batches (default: 4)")
    add_size("--batch-size", type=int, metavar="N", help="runs in each batch")
    add("--response", default="response", metavar="NAME", help="heading of the column to fill in")
    add(
        "--focus",
        choices=["both", "location", "height"],
        default="both",
        help="what to estimate precisely (default: both)",
    )
    add("--format", choices=["csv", "xlsx"], default="csv", help="of the sheets (default: csv)")
    add("--seed", type=int, metavar="N", help="makes the plan repeatable")
    _add_constraint_options(parser)
    add("--initial-data", type=Path, metavar="FILE", help="earlier runs, which cost no budget")
    add("--sheet", metavar="NAME", help="the worksheet of the earlier runs")
    add_decimal_option(parser)
    _add_goal_options(parser)


def _add_next_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("directory", type=Path, metavar="DIR", help="the study's directory")
    add("--accept-blanks", action="store_true", help="count every empty response as a failed run")
    add("--replan", action="store_true", help="redesign the unstarted batch after a correction")
    add("--extend-budget", type=int, metavar="N", help="add N runs to a finished study")
    add("--json", action="store_true", help="print JSON instead of sentences")
    add_decimal_option(parser)


def _add_locate_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--response", required=True, metavar="COLUMN", help="the measured column")
    add(
        "--factors",
        metavar="A,B",
        help="the settings (default: the columns of numbers or levels before the response)",
    )
    add("--log", metavar="A,B", help="factors to analyse by their logarithm")
    add("--linear", metavar="A,B", help="factors never to analyse by their logarithm")
    _add_constraint_options(parser)
    blocks = parser.add_mutually_exclusive_group().add_argument
    blocks(
        "--block",
        metavar="COLUMN",
        help="groups that may differ by a constant (default: a column named block or blocks)",
    )
    blocks("--no-block", action="store_true", help="ignore a block column")
    _add_goal_options(parser)
    add("--summary", action="store_true", help="add coefficients, lack of fit, canonical analysis")
    add("--json", action="store_true", help="print JSON instead of sentences")
    add_table_options(parser)


def _add_reproduce_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("directory", type=Path, metavar="DIR", help="where to build")
    add("--quick", action="store_true", help="use the small configuration")
    add("--cores", type=int, metavar="N", help="default: all")


def _add_constraint_options(parser: ArgumentParser) -> None:
    for option, text in (
        ("--constraint", 'a linear constraint on the settings, as in "a + b <= 1"'),
        ("--response-constraint", 'a limit on another response, as in "purity >= 98"'),
    ):
        parser.add_argument(
            option, action="append", metavar="TEXT", help=f"{text}; may be repeated"
        )


def _add_goal_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--minimize", "--minimise", action="store_true", help="look for the lowest point")
    add("--level", type=float, default=0.95, help="confidence level (default: 0.95)")


def _parse_factor(text: str) -> Factor:
    name, _, values = text.partition("=")
    # "1,5:2,5" is a range with decimal commas, not three levels.
    if name.strip() and "," in values and not _RANGE_LIKE.fullmatch(values):
        levels = next(csv.reader([" ".join(values.split())], skipinitialspace=True))
        return Factor(name.strip(), [level.strip() for level in levels], {})
    name, _, values = text.rpartition("=")
    parts = values.lower().split(":")
    log = _SCALES[parts.pop().strip()] if parts[-1].strip() in _SCALES else None
    try:
        numbers = [float(part) for part in parts]
    except ValueError:
        numbers = []
    if not name.strip() or len(numbers) not in (2, 3) or not all(map(math.isfinite, numbers)):
        raise ArgumentTypeError(
            f"{text!r} is not NAME=LOW:HIGH[:STEP][:log|:linear] with decimal points, as in "
            'temp=150:200:0.5, or a list of levels, as in solvent=THF,DMF or \'ratio="1:1","1:2"\''
        )
    low, high, *step = numbers
    if low >= high:
        raise ArgumentTypeError(f"in {text!r}, LOW must be less than HIGH")
    if step and not 0 < step[0] <= (high - low) * (1 + 1e-9):
        raise ArgumentTypeError(f"in {text!r}, STEP must be above 0 and at most HIGH - LOW")
    options = dict(zip(("low", "high", "step"), numbers, strict=False))
    return Factor(name.strip(), [], options | {"log": log})
