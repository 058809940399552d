"""The numbers and claims of the lecture's experiments."""

import numpy as np
import pandas as pd

from peakzoom.experiments.diffusion import lecture
from peakzoom.experiments.findings import Findings, Verdict, verdict

SOURCE = "Chung's lecture"
ROUNDING = 1e-10


def identities(found: Findings, table: pd.DataFrame) -> None:
    errors = table.groupby(["problem", "factor"])["error"]
    # Rounding errors differ between processors, so the report quotes their bound.
    found.exact("rounding", ROUNDING, ".0e")
    for problem, name, kernel in ((11, "eleven", r"\sigma"), (12, "twelve", "H")):
        holds = errors.max()[problem, "root two"] < ROUNDING
        found.words(f"{name}.side", "below" if holds else "above")
        found.exact(f"{name}.wrong", errors.min()[problem, "two"], ".0%")
        found.claim(
            name,
            SOURCE,
            rf"Problem {problem}: $K_{kernel}*K_{kernel}=K_{{\sqrt2 {kernel}}}$.",
            f"Largest error <{name}.side> <rounding> of the peak, by quadrature and by diffusion; "
            f"with the factor 2 it is <{name}.wrong>.",
            verdict(holds),
        )


def ends(found: Findings, boundary: pd.DataFrame, noise: float) -> None:
    last = boundary[boundary["iterations"] == lecture.BOUNDARY_ITERATIONS[-1]]
    last = last.assign(error=np.hypot(last["bias"], noise * last["gain"]))
    at_end = last[last["x"] == 0].set_index("method")
    errors = {method.split()[0]: error for method, error in at_end["error"].items()}
    errors["interior"] = last[last["x"] == np.median(lecture.X)]["error"].mean()
    for name, error in errors.items():
        found.exact(f"end.{name}", error, ".2f")
    bias, gain = at_end.loc["reflecting ends", ["bias", "gain"]]
    found.exact("end.break_even", abs(bias) / np.sqrt(1 - gain**2), ".2f")
    found.exact("noise", noise)
    found.exact("samples", len(lecture.X), "d")
    found.claim(
        "kernel_fails",
        SOURCE,
        "Kernel smoothing fails at the boundary.",
        "RMS error at an end <end.kernel>, against <end.fixed> for diffusion with fixed ends; "
        "renormalised, <end.renormalised>.",
        _combine_verdicts([errors[name] > errors["fixed"] for name in ("kernel", "renormalised")]),
    )
    found.claim(
        "fixed_ends",
        SOURCE,
        "Diffusion with fixed ends has no boundary problem.",
        "RMS error at an end <end.fixed>, the whole noise: against <end.kernel> for the plain "
        "kernel and <end.reflecting> with reflecting ends.",
        _combine_verdicts([errors["fixed"] < errors[name] for name in ("kernel", "reflecting")]),
    )


def iterations(found: Findings, convergence: pd.DataFrame, stability: pd.DataFrame) -> None:
    distances = lecture.distances(convergence)
    shown = distances[list(lecture.CONVERGENCE_ITERATIONS)]
    for name, distance in zip(("first", "second", "third"), shown, strict=True):
        found.observed(f"distance.{name}", distance, ".1e")
    found.observed("distance.past", distances.iloc[-1], ".1e")
    found.claim(
        "converges",
        SOURCE,
        "Diffusion approaches the kernel estimate over 5, 25 and 50 iterations.",
        "RMS distance <distance.first>, <distance.second> and, at equal times, <distance.third>; "
        "after 100 it is <distance.past>.",
        verdict(shown.is_monotonic_decreasing and shown.iloc[-1] < shown.iloc[0] / 10),
    )

    by_step = stability.groupby("step")
    kept = by_step["roughness"].last() / by_step["roughness"].first()
    for name, share in zip(("safe", "limit", "beyond"), kept, strict=True):
        found.observed(f"zigzag.{name}", share, ".2g" if share < 10 else ",.0f")
    found.exact("step.beyond", lecture.STEPS[-1])
    allowed = stability["step"] <= by_step["limit"].transform("min") * (1 + ROUNDING)
    within, beyond = (stability.loc[rows, "overshoot"].max() for rows in (allowed, ~allowed))
    found.observed("overshoot.allowed", within, ".2g")
    found.observed("overshoot.beyond", beyond, ",.0f")
    found.claim(
        "step",
        SOURCE,
        "Steps within the maximum principle's bound are stable; larger ones diverge.",
        "After 100 steps the signal has left its range by <overshoot.allowed> within the bound, "
        r"and by <overshoot.beyond> at $\delta t={}$<step.beyond>$\,\delta x^2$.",
        verdict(within < ROUNDING and kept.iloc[-1] > 1),
    )


def _combine_verdicts(parts: list[bool]) -> Verdict:
    return "partly" if any(parts) and not all(parts) else verdict(all(parts))
