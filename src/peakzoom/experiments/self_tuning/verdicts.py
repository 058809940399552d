"""How the chapter turns estimates into verdicts."""

from collections.abc import Iterable

from peakzoom.experiments.findings import Findings, Verdict, less
from peakzoom.experiments.latex import format_estimate
from peakzoom.experiments.montecarlo import Estimate


def judge_range(estimates: Iterable[Estimate], low: float, high: float) -> Verdict:
    """Holds if every estimate is in the range, and fails if one is outside beyond its error.

    >>> [judge_range([Estimate(value, 0.1)], 0, 1) for value in (0.95, 1.1, 1.3, float("nan"))]
    ['holds', 'undecided', 'fails', 'undecided']
    """
    outside = [estimate for estimate in estimates if not low <= estimate.value <= high]
    for estimate in outside:
        nearest = Estimate(min(max(estimate.value, low), high), 0)
        if less(estimate, nearest) != "undecided":
            return "fails"
    return "undecided" if outside else "holds"


def record_selected(findings: Findings, name: str, estimate: Estimate, style: str) -> None:
    """Record a figure that rests on a noisy choice, which moves it beyond its standard error."""
    findings.words(name, format_estimate(*estimate, style))
    findings.observed(f"{name}.mean", estimate.value, style)
