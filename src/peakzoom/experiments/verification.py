"""Compare a run's key results with the committed ones."""

import re

import numpy as np
import pandas as pd
from scipy.special import ndtri

from peakzoom.experiments.report import QUOTED_NUMBER

# Under the same seed, last-bit differences may grow this far: relative, and absolute for
# results that are themselves rounding error.
ROUNDING, NEGLIGIBLE = 1e-6, 1e-11
# Results with these prefixes come from posterior fits, where rounding can redirect a run. Under the
# same seed an estimate may move by this fraction of its standard error, and a figure without one
# by this fraction of its value.
ADAPTIVE_PREFIXES = ("self_tuning.", "rates.coverage.")
ADAPTIVE_SE_FRACTION, ADAPTIVE_RELATIVE_TOLERANCE = 0.25, 0.02
# Under another seed, the chance that correct code fails on any of the estimates.
FALSE_ALARM = 0.001


def key_results(numbers: pd.DataFrame, claims: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Every number that the report quotes, and every verdict."""
    values = numbers.loc[numbers.kind != "words", ["name", "kind", "value", "se"]]
    verdicts = claims[["name", "verdict"]].assign(kind="claim")
    return pd.concat([values, verdicts], ignore_index=True).assign(seed=seed)


def compare(fresh: pd.DataFrame, committed: pd.DataFrame) -> pd.DataFrame:
    """The results that can be compared, in the chapters that ran, and whether each `agrees`."""
    ran = _get_chapters(committed).isin(_get_chapters(fresh))
    both = fresh.merge(
        committed[ran], on=["name", "kind"], how="outer", suffixes=("", "_committed")
    )
    both["agrees"] = np.isclose(
        both.value, both.value_committed, rtol=ROUNDING, atol=NEGLIGIBLE, equal_nan=True
    ) & (both.seed.notna() & both.seed_committed.notna())
    gap = (both.value - both.value_committed).abs()
    if has_same_seed(fresh, committed):
        tolerance = (ADAPTIVE_SE_FRACTION * both.se_committed).where(
            both.se_committed > 0, ADAPTIVE_RELATIVE_TOLERANCE * both.value_committed.abs()
        )
        adaptive = both.name.str.startswith(ADAPTIVE_PREFIXES) & (both.kind != "exact")
        both["agrees"] |= adaptive & (gap <= tolerance)
        both["agrees"] &= (both.kind != "claim") | (both.verdict == both.verdict_committed)
        return both
    estimates = both.kind == "estimate"
    z = -ndtri(FALSE_ALARM / 2 / max(estimates.sum(), 1))
    both["agrees"] |= estimates & (gap <= z * np.hypot(both.se, both.se_committed))
    return both[estimates | (both.kind == "exact")]


def has_same_seed(fresh: pd.DataFrame, committed: pd.DataFrame) -> bool:
    return bool(fresh.seed.iloc[0] == committed.seed.iloc[0])


def verify(
    numbers: pd.DataFrame, claims: pd.DataFrame, seed: int, committed: pd.DataFrame
) -> tuple[str, bool]:
    """A printable report of each claim and each difference, and whether the run passes."""
    fresh = key_results(numbers, claims, seed)
    compared = compare(fresh, committed)
    differing = compared[~compared.agrees]
    lines = _format_claims(numbers, claims, committed)
    for row in differing.itertuples():
        now, before = (
            (row.verdict, row.verdict_committed)
            if row.kind == "claim"
            else (
                _format_estimate(row.value, row.se, 8),
                _format_estimate(row.value_committed, row.se_committed, 8),
            )
        )
        lines.append(f"DIFFERS    {row.name}: {now}, committed {before}")
    standard = "within Monte Carlo error"
    if has_same_seed(fresh, committed):
        standard = f"to rounding, or to {ADAPTIVE_SE_FRACTION:g} standard errors in adaptive runs"
    lines.append(
        f"\n{'FAILED' if len(differing) else 'Verified'}: {compared.agrees.sum()} of "
        f"{len(compared)} key results agree with the committed ones {standard} (seed {seed})."
    )
    return "\n".join(lines), differing.empty


def _format_claims(
    numbers: pd.DataFrame, claims: pd.DataFrame, committed: pd.DataFrame
) -> list[str]:
    quoted = {}
    for row in numbers.itertuples():
        quoted[row.name] = row.text if row.kind == "words" else _format_estimate(row.value, row.se)
        quoted[f"{row.name}.value"] = _format_estimate(row.value)
    before = committed[committed.kind == "claim"].set_index("name").verdict

    def strip_latex(latex: str) -> str:
        text = QUOTED_NUMBER.sub(lambda match: quoted[match[1]], latex)
        return re.sub(r"\\(?:code|emph|ensuremath)|[$\\]", "", text).replace("~", " ")

    lines = []
    for source, group in claims.groupby("source", sort=False):
        lines.append(f"\n{strip_latex(str(source))}")
        for row in group.itertuples():
            was = before.get(row.name, "absent")
            change = "" if was == row.verdict else f" [committed verdict: {was}]"
            lines.append(f"{row.verdict:<10} {strip_latex(row.statement)}{change}")
            lines.append(f"{'':<10}   {strip_latex(row.measured)}")
    return lines


def _format_estimate(value: float, se: float = 0.0, digits: int = 4) -> str:
    return f"{value:.{digits}g} ± {se:.2g}" if se > 0 else f"{value:.{digits}g}"


def _get_chapters(results: pd.DataFrame) -> pd.Series:
    return results.name.str.partition(".")[0]
