"""Running a command, and reporting bad input in one line instead of a traceback."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from peakzoom.cli.arguments import build_parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal cannot show
    parser = build_parser()
    arguments = parser.parse_args(argv)
    if arguments.command is None:
        parser.print_help()
        return 2
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            # Only the chosen command's libraries are loaded, and none for --help.
            import_module(f"peakzoom.cli.{arguments.command}").run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # as in `peakzoom smooth big.csv | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        print(f"peakzoom {arguments.command}: interrupted", file=sys.stderr)
        return 130
    except (ValueError, OSError, RuntimeError, MemoryError) as error:
        print(f"peakzoom {arguments.command}: {_format_error(error)}", file=sys.stderr)
        return 1
    return 0


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"warning: {message}", file=sys.stderr)


def _format_error(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "there is not enough memory for this much data"
    if isinstance(error, OSError) and error.filename is not None:
        is_locked = isinstance(error, PermissionError)
        advice = ". If it is open in another program, close it there." if is_locked else ""
        return f"{error.filename}: {error.strerror}{advice}"
    return str(error)
