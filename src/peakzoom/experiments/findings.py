"""What a chapter found: the numbers that its text quotes, and its claims with their verdicts."""

import math
from typing import Literal

import pandas as pd

from peakzoom.experiments.latex import format_estimate, format_number
from peakzoom.experiments.montecarlo import Estimate

Verdict = Literal["holds", "partly", "fails", "undecided"]

# A difference of this many standard errors decides a comparison.
DECISIVE = 2.0


def verdict(holds: object) -> Verdict:
    return "holds" if holds else "fails"


def less(smaller: Estimate, larger: Estimate) -> Verdict:
    """Whether one estimate is below another, independent one beyond Monte Carlo error."""
    gap = larger.value - smaller.value
    if abs(gap) > DECISIVE * math.hypot(smaller.se, larger.se):
        return verdict(gap > 0)
    return "undecided"


class Findings:
    r"""Collects a chapter's numbers, each of which the report reads as ``\result{chapter.name}``.

    `style` is a format specification such as ``".2f"``, ``",d"``, ``".1%"`` or ``".1e"``.

    >>> findings = Findings("demo")
    >>> findings.estimate("mse", Estimate(0.0031, 0.0002), ".1e")
    >>> findings.claim("small", "Us", "The error is small.", "MSE <mse>", "holds")
    >>> findings.tables()["claims"].measured[0]
    'MSE <demo.mse>'
    """

    def __init__(self, chapter: str) -> None:
        self._chapter = chapter
        self._numbers: dict[str, dict[str, object]] = {}
        self._claims: list[dict[str, str]] = []

    def exact(self, name: str, value: float, style: str = "g") -> None:
        """A setting or a result that is the same under every seed."""
        self._add(name, "exact", value, 0.0, format_number(value, style))

    def estimate(self, name: str, estimate: Estimate, style: str) -> None:
        """A Monte Carlo figure. It prints with its standard error, and `name.value` without."""
        brief = format_number(estimate.value, style)
        self._add(name, "estimate", *estimate, format_estimate(*estimate, style), brief)

    def observed(self, name: str, value: float, style: str = "g") -> None:
        """A result that moves with the seed and has no standard error, such as one run's."""
        self._add(name, "observed", value, math.nan, format_number(value, style))

    def words(self, name: str, text: str) -> None:
        """Computed wording, as LaTeX. Pass a user's text through `latex.escape` first."""
        self._add(name, "words", math.nan, math.nan, text)

    def claim(self, name: str, source: str, statement: str, measured: str, result: Verdict) -> None:
        """A row of the claims table. Both texts are LaTeX; ``<name>`` quotes a number above."""
        for number in self._numbers:
            for key in (number, f"{number}.value"):
                statement, measured = (
                    text.replace(f"<{key}>", f"<{self._chapter}.{key}>")
                    for text in (statement, measured)
                )
        self._claims.append(
            {
                "name": f"{self._chapter}.{name}",
                "source": source,
                "statement": statement,
                "measured": measured,
                "verdict": result,
            }
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            "numbers": pd.DataFrame(self._numbers.values()),
            "claims": pd.DataFrame(self._claims),
        }

    def _add(
        self, name: str, kind: str, value: float, se: float, text: str, brief: str | None = None
    ) -> None:
        if name in self._numbers:
            raise ValueError(f"the number {name!r} is already recorded")
        self._numbers[name] = {
            "name": f"{self._chapter}.{name}",
            "kind": kind,
            "value": float(value),
            "se": se,
            "text": text,
            "brief": brief or text,
        }
