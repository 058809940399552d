"""The chapter's numbers, table and claims."""

from pathlib import PurePath

import numpy as np
import pandas as pd

from peakzoom.experiments.diffusion import lecture_findings
from peakzoom.experiments.diffusion.tracings import TRACINGS
from peakzoom.experiments.findings import Findings, less, verdict
from peakzoom.experiments.latex import escape, format_estimate, format_number, tabular
from peakzoom.experiments.montecarlo import Estimate, mean

SOURCE = "The automatic bandwidth for curvature"
METHODS = ["automatic", "plain", "tuned", "cross_validated"]


def findings(
    boundary: pd.DataFrame,
    convergence: pd.DataFrame,
    stability: pd.DataFrame,
    identities: pd.DataFrame,
    profile: pd.DataFrame,
    scores: pd.DataFrame,
    peaks: pd.DataFrame,
    summary: pd.DataFrame,
    runs: pd.DataFrame,
    noise: float,
    outline: str | None,
) -> dict[str, pd.DataFrame | str]:
    found = Findings("diffusion")
    lecture_findings.identities(found, identities)
    lecture_findings.ends(found, boundary, noise)
    lecture_findings.iterations(found, convergence, stability)
    record_exercise(found, profile, len(peaks), summary.iloc[0])
    if outline is None:
        record_anatomy(found, profile, scores, peaks, summary.iloc[0])
    else:
        found.words("file", format_file_name(outline))
    runs = runs.sort_values(["shape", "run", "tracing"])
    runs["ratio"] = runs["automatic"] / runs["tuned"]
    record_accuracy(found, runs)
    # The chapter's prose branches on whether the outline is the template's.
    switch = "\\newif\\iftemplate\n" + ("\\templatetrue\n" if outline is None else "")
    return {**found.tables(), "table": format_accuracy_table(runs), "switch": switch}


def format_file_name(path: str) -> str:
    """Return a file's name as LaTeX text that may break anywhere, however long it is."""
    return r"\allowbreak{}".join(map(escape, PurePath(path).name))


def record_exercise(found: Findings, profile: pd.DataFrame, peaks: int, summary: pd.Series) -> None:
    found.exact("points", len(profile), ",d")
    found.exact("peaks", peaks, "d")
    for name in ("bandwidth", "cross_validated"):
        found.exact(name, summary[name], ".2g")
    for name in ("length", "edges"):
        found.exact(name, summary[name], ".4g")
    found.exact("local.least", profile["local_bandwidth"].min(), ".2g")
    found.exact("local.most", profile["local_bandwidth"].max(), ".2g")
    found.exact("turns", summary["total_turning"] / (2 * np.pi), ".3f")


def record_anatomy(
    found: Findings,
    profile: pd.DataFrame,
    scores: pd.DataFrame,
    peaks: pd.DataFrame,
    summary: pd.Series,
) -> None:
    found.exact("reference_length", summary["reference_length"], ".1f")
    for name in ("genu", "splenium", "rostrum"):
        found.exact(f"{name}.radius", 1 / peaks.set_index("name").loc[name, "value"], ".1f")
    raw, chosen = (_compute_rms(profile[name] - profile["reference"]) for name in ("raw", "chosen"))
    errors = scores[scores["measure"] == "adaptive"].set_index("bandwidth")["score"]
    found.exact("reference", _compute_rms(profile["reference"]), ".2f")
    found.exact("error.raw", raw, ".2f")
    found.exact("error.chosen", chosen, ".3f")
    found.exact("error.best", errors.min(), ".3f")
    found.exact("error.plain", scores.loc[scores["measure"] == "plain", "score"].min(), ".3f")
    found.exact("best_bandwidth", errors.idxmin(), ".2g")
    found.claim(
        "raw",
        lecture_findings.SOURCE,
        "Problem 25: curvature from five adjacent vertices is mostly noise.",
        "On the stand-in its RMS distance from the reference is <error.raw> per mm; the "
        "reference's own RMS is <reference>.",
        verdict(raw > _compute_rms(profile["reference"])),
    )
    found.claim(
        "callosum",
        SOURCE,
        r"On the corpus callosum it is within 10\% of the best bandwidth's error.",
        "Distance from the sub-pixel reference <error.chosen>, at best <error.best> per mm.",
        verdict(chosen < 1.1 * errors.min()),
    )


def record_accuracy(found: Findings, runs: pd.DataFrame) -> None:
    by_shape = dict(list(runs.groupby("shape")))
    random = by_shape["random"]
    found.exact("random_shapes", random["run"].nunique(), "d")
    found.exact("placements", by_shape["circle"]["run"].nunique(), "d")
    for shape in ("circle", "ellipse"):
        for method in ("automatic", "tuned"):
            found.estimate(
                f"{shape}.{method}", compute_geometric_mean(by_shape[shape], method), ".1%"
            )
        found.observed(f"{shape}.worst", by_shape[shape]["automatic"].max(), ".1%")
    overall = compute_geometric_mean(random, "ratio")
    found.estimate("ratio", overall, ".2f")
    found.observed("lost", (random["ratio"] > 1).sum(), "d")
    found.exact("outlines", len(random), ",d")
    found.observed("ratio.worst", random["ratio"].max(), ".1f")
    found.estimate("coverage", mean(random.groupby("run")["coverage"].mean()), ".1%")
    by_tracing = random.groupby("tracing")["coverage"].mean()
    found.observed("coverage.least", by_tracing.min(), ".0%")
    found.observed("coverage.most", by_tracing.max(), ".0%")
    stairs = random[random["tracing"] == "pixel edges"]
    found.estimate("stairs.edges", mean(stairs["edges"] - 1), ".0%")
    found.estimate("stairs.length", mean(stairs["length"] - 1), ".2%")
    found.claim(
        "beats_tuned",
        SOURCE,
        "It beats oracle-tuned Gaussian smoothing of the coordinates.",
        "Error ratio <ratio> on random shapes; it loses on <lost> of <outlines> outlines.",
        less(overall, Estimate(1, 0)),
    )
    found.claim(
        "halves_tuned",
        SOURCE,
        "It halves that method's error on random shapes.",
        "Error ratio <ratio>.",
        less(overall, Estimate(0.5, 0)),
    )


def compute_geometric_mean(runs: pd.DataFrame, column: str) -> Estimate:
    """Return the geometric mean. The tracings of one shape are not independent, so count as one."""
    logs = mean(np.log(runs[column]).groupby(runs["run"]).mean())
    return Estimate(np.exp(logs.value), np.exp(logs.value) * logs.se)


def format_accuracy_table(runs: pd.DataFrame) -> str:
    def row(label: str, chosen: pd.DataFrame) -> list[str]:
        errors = [
            format_number(100 * compute_geometric_mean(chosen, method).value, ",.1f")
            for method in METHODS
        ]
        return [label, *errors, format_estimate(*compute_geometric_mean(chosen, "ratio"), ".2f")]

    by_shape = dict(list(runs.groupby("shape")))
    random = by_shape["random"]
    groups = r"& \multicolumn{2}{c}{Diffusion} & \multicolumn{2}{c}{Gaussian} & \\ "
    return tabular(
        "lrrrrr",
        [groups + "Outline", "adaptive", "plain", "tuned", "CV", "Ratio"],
        [
            *(row(f"{shape}, staircases", by_shape[shape]) for shape in ("circle", "ellipse")),
            r"\midrule",
            *(row(tracing, random[random["tracing"] == tracing]) for tracing in TRACINGS),
            r"\midrule",
            row("all random shapes", random),
        ],
    )


def _compute_rms(values: pd.Series) -> float:
    return float(np.sqrt(np.mean(values**2)))
