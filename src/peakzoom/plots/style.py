"""The one style of every plot: Okabe and Ito's colour-blind-safe palette, sized for print."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import matplotlib
from cycler import cycler

BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PURPLE, SKY, BLACK, GREY = "#CC79A7", "#56B4E9", "#1A1A1A", "#8C8C8C"
PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, BLACK, GREY)
SEQUENTIAL, DIVERGING = "cividis", "RdBu_r"

# The report's text width in inches: a figure this wide is printed at its true font size.
WIDTH = 6.3

STYLE: dict[Any, Any] = {
    "axes.labelsize": 9,
    "axes.linewidth": 0.6,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9,
    "figure.constrained_layout.use": True,
    "figure.dpi": 110,
    "figure.figsize": (WIDTH, 2.8),
    "font.size": 9,
    "image.cmap": SEQUENTIAL,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "pdf.fonttype": 42,
    "savefig.dpi": 180,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
}


def styled[**P, R](draw: Callable[P, R]) -> Callable[P, R]:
    """Draw in the project's style, leaving the caller's Matplotlib settings alone."""

    @wraps(draw)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
        with matplotlib.rc_context(STYLE):
            return draw(*args, **kwargs)

    return wrapper
