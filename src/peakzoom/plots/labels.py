"""Labels that show a user's text verbatim."""

import textwrap
from typing import Any

from matplotlib.axes import Axes

# Otherwise Matplotlib parses "cost $ per $" as mathtext, or passes the name to LaTeX.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}


def wrap_label(name: object, width: int) -> str:
    """Return `name` on at most three lines of `width` characters."""
    return textwrap.fill(str(name), width, max_lines=3, placeholder="…")


def shorten_label(name: str, width: int = 16) -> str:
    """Elide the middle of a long name, because similar names often differ at the end."""
    return name if len(name) <= width else f"{name[: width // 2]}…{name[1 - width // 2 :]}"


def label_axes(ax: Axes, x: object = "", y: object = "", *, width: int = 36) -> None:
    ax.set_xlabel(wrap_label(x, width), **PLAIN)
    ax.set_ylabel(wrap_label(y, width), **PLAIN)
