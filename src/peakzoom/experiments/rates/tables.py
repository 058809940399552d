"""The generated tables of slopes and of coverage."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from peakzoom.experiments.latex import format_number, tabular
from peakzoom.experiments.rates.slopes import TARGETS

_MAIN = {"single": "One stage", "two": "Two stages", "multi": "Multi-stage"}
_SPECIAL = {
    "unknown": r"$\alpha$ unknown",
    "stranded": r"$\alpha$ unknown, exact pilot",
    "sequential": "Kiefer--Wolfowitz--Blum",
}
_VARIANTS = {
    "gaussian": "Gaussian noise",
    "uneven": "uneven noise",
    "heavy": "heavy tails",
    "loess": "LOESS pilot",
    "kernel": "kernel pilot",
    "diffusion": "diffusion pilot",
}


def slope_table(slopes: pd.DataFrame, tolerance: float, special: bool) -> str:
    """The main cases, or the special ones. A slope further than `tolerance` from theory is bold."""
    if special:
        groups = [(label, slopes[slopes.study == study]) for study, label in _SPECIAL.items()]
        robust = slopes[slopes.study == "robust"]
        variant = robust.pilot.where(robust.pilot != "polynomial", robust.noise)
        groups += [
            (f"Two stages, {label}", robust[variant == name]) for name, label in _VARIANTS.items()
        ]
    else:
        main = slopes[slopes.study.isin(["main", "rough"])]
        groups = [(label, main[main.procedure == name]) for name, label in _MAIN.items()]
    rows: list[Sequence[str] | str] = []
    for label, group in groups:
        if rows and not special:
            rows.append(r"\addlinespace")
        for k, ((alpha, d), pair) in enumerate(group.groupby(["smoothness", "dimension"])):
            fits = [pair[pair.target == target].iloc[0] for target in TARGETS]
            stages = "" if fits[0].procedure == "sequential" else f"{fits[0].stages}"
            row = ["" if k else label, f"{alpha:g}", f"{d}", stages]
            row += [cell for fit in fits for cell in _cells(fit, tolerance)]
            rows.append([*row, format_number(fits[0].wrong, ".1%")])
    header = ["", r"$\alpha$", "$d$", "stages", "location", "theory", "height", "theory", "wrong"]
    return tabular("lrrrrrrrr", header, rows)


def coverage_table(coverage: pd.DataFrame) -> str:
    shares = ["location", "region", "height", "interior", "misfit"]
    rows = [
        [row["label"], format_number(row["n"], ",d")]
        + [format_number(row[name], ".1%") for name in shares]
        for row in coverage.to_dict("records")
    ]
    header = ["", "$n$", "coordinate", "region", "height", "``interior''", "lack of fit"]
    return tabular("lrrrrrr", header, rows)


def _cells(fit: Any, tolerance: float) -> list[str]:
    text = rf"{fit.slope:.3f}\pm{(fit.high - fit.low) / 2:.3f}"
    if abs(fit.slope - fit.theory) > tolerance:
        text = rf"\mathbf{{{text}}}"
    return [f"${text}$", "" if math.isnan(fit.theory) else f"${fit.theory:.3f}$"]
