"""The chapter's numbers, claims and tables."""

from typing import Any

import pandas as pd

from peakzoom.experiments.findings import Findings, Verdict, less, verdict
from peakzoom.experiments.montecarlo import Estimate, ratio
from peakzoom.experiments.rates import problems
from peakzoom.experiments.rates.cases import Case
from peakzoom.experiments.rates.slopes import TARGETS
from peakzoom.experiments.rates.tables import coverage_table, slope_table
from peakzoom.fixed_designs.schedule import DELTA_CONSTANT, compute_two_stage_threshold

SOURCE = "Belitser, Ghosal and van Zanten: theory"

# Each claim on a group of slopes: the rows that test it, and what it says.
_RATE_CLAIMS = {
    "single": (
        "procedure == 'single'",
        r"One stage has the rates $n^{-(\alpha-1)/(2\alpha+d)}$ and $n^{-\alpha/(2\alpha+d)}$.",
    ),
    "two": (
        "study == 'main' and procedure == 'two' and not below",
        r"Two stages reach $n^{-(\alpha-1)/(2\alpha)}$ and $n^{-1/2}$ if $\alpha>1+\sqrt{1+d/2}$.",
    ),
    "multi": ("procedure == 'multi'", r"More stages reach these rates for any $\alpha>2$."),
    "sequential": (
        "study == 'sequential'",
        r"Kiefer--Wolfowitz--Blum has the rate $n^{-1/3}$ at $\alpha=3$, and its companion "
        "$n^{-1/2}$.",
    ),
    "noise": (
        "study == 'robust' and noise != 'gaussian'",
        "Uneven and heavy-tailed noise leave the two-stage rates alone.",
    ),
    "pilots": (
        "study == 'robust' and noise == 'gaussian'",
        "Any pilot that is accurate enough gives the same two-stage rates.",
    ),
}


def findings(
    errors: pd.DataFrame,
    slopes: pd.DataFrame,
    term_slopes: pd.DataFrame,
    coverage: pd.DataFrame,
    settings: dict[str, Any],
) -> dict[str, Any]:
    found, tolerance = Findings("rates"), settings["tolerance"]
    keys = slopes[list(Case._fields)].itertuples(index=False)
    slopes = slopes.assign(below=[Case(*key).below_threshold for key in keys])
    _record_settings(found, settings)
    _record_slopes(found, slopes, tolerance)
    for name, (query, statement) in _RATE_CLAIMS.items():
        measured, result = agreement(found, name, slopes.query(query), tolerance)
        found.claim(name, SOURCE, statement, measured, result)
    _theorem(found, term_slopes, tolerance)
    _dimension(found, slopes, tolerance)
    _constants(found, errors)
    _threshold(found, slopes, errors)
    _unknown_smoothness(found, slopes, tolerance)
    shares = _coverage(found, coverage)
    return {
        **found.tables(),
        "main": slope_table(slopes, tolerance, special=False),
        "special": slope_table(slopes, tolerance, special=True),
        "coverage": coverage_table(shares),
    }


def agreement(
    found: Findings, name: str, rows: pd.DataFrame, tolerance: float
) -> tuple[str, Verdict]:
    """A slope agrees if it is close over the whole range, or over the half nearer the limit."""
    gaps = (rows.slope - rows.theory).abs()
    close = gaps <= tolerance
    nearing = ~close & ((rows.late - rows.theory).abs() <= tolerance)
    found.observed(f"{name}.gap", gaps.max(), ".3f")
    measured = f"{close.sum()} of {len(rows)} slopes within <tolerance> of theory"
    if nearing.any():
        measured += f", and {nearing.sum()} more over the half of the range nearer the limit"
    agrees = close | nearing
    result: Verdict = "holds" if agrees.all() else "partly" if agrees.any() else "fails"
    return f"{measured}; largest gap <{name}.gap>", result


def _record_settings(found: Findings, settings: dict[str, Any]) -> None:
    for name in ("runs", "coverage_runs", "budgets", "tolerance"):
        found.exact(name, settings[name])
    for study in ("main", "stranded", "sequential", "robust"):
        for end, decade in zip(("from", "to"), settings[study]["decades"], strict=True):
            found.exact(f"{study}.{end}", decade)
    for study in ("rough", "robust"):
        found.exact(f"{study}.alpha", settings[study]["smoothness"])
        found.exact(f"{study}.d", settings[study]["dimension"])
    found.exact(
        "rough.threshold", compute_two_stage_threshold(settings["rough"]["dimension"]), ".2f"
    )
    found.exact("theorem.decade", settings["theorem"]["decade"])
    found.exact("theorem.d", settings["theorem"]["dimension"])
    found.exact("resolution.least", min(settings["resolution"]))
    found.exact("resolution.most", max(settings["resolution"]))
    found.exact("delta_constant", DELTA_CONSTANT, ".2f")
    found.exact("sigma", problems.SIGMA)
    found.exact("basin", problems.BASIN)


def _record_slopes(found: Findings, slopes: pd.DataFrame, tolerance: float) -> None:
    promised = slopes.dropna(subset="theory")
    for row in promised.itertuples():
        name = f"{row.study}.{row.procedure}.{row.smoothness:g}.{row.dimension}"
        name += f".{row.noise}.{row.pilot}" if row.study == "robust" else ""
        found.estimate(f"slope.{name}.{row.target}", Estimate(row.slope, row.se), ".3f")
    tested = promised[promised.study != "stranded"]
    missed = tested[(tested.slope - tested.theory).abs() > tolerance]
    found.exact("slopes", len(tested), "d")
    found.observed("slopes.close", len(tested) - len(missed), "d")
    found.observed("wrong", slopes.wrong.max(), ".1%")
    names = {"single": "one stage", "two": "two stages", "multi": "the multi-stage procedure"}
    names |= {"unknown": r"unknown $\alpha$", "sequential": "Kiefer--Wolfowitz--Blum"}
    sentences = [
        rf"For {names[row.procedure]} at $\alpha={row.smoothness:g}$, $d={row.dimension}$, the "
        f"local slope in {row.target} goes from ${row.early:.2f}$ over the smaller budgets to "
        rf"${row.late:.2f}\pm{row.late_se:.2f}$ over the larger, against ${row.theory:.2f}$."
        for row in missed.head(6).itertuples()
    ]
    found.words("misses", " ".join(sentences) or "None is further.")


def _theorem(found: Findings, term_slopes: pd.DataFrame, tolerance: float) -> None:
    for (target, term), rows in term_slopes.groupby(["target", "term"]):
        found.words(f"theorem.{target}.{term}", _listed(rows.slope, ".2f"))
    found.words("theorem.alphas", _listed(term_slopes.smoothness.unique(), "g"))
    statement = (
        r"The errors are $n^{-1/2}/\delta+\delta^{\alpha-1}$ in location and "
        r"$n^{-1/2}+\delta^\alpha$ in height (Theorem~1)."
    )
    found.claim("theorem", SOURCE, statement, *agreement(found, "theorem", term_slopes, tolerance))


def _dimension(found: Findings, slopes: pd.DataFrame, tolerance: float) -> None:
    rows = slopes.query("study == 'main' and target == 'location'")
    rows = rows[(rows.procedure == "single") | (rows.procedure == "two") & ~rows.below]
    ranges = rows.groupby(["procedure", "smoothness"]).slope.agg(lambda s: s.max() - s.min())
    single, two = ranges["single"].max(), ranges["two"].max()
    found.observed("dimension.single", single, ".3f")
    found.observed("dimension.two", two, ".3f")
    found.claim(
        "dimension",
        SOURCE,
        "The second stage removes the dimension from the exponent.",
        "Across dimensions the slope in location varies by up to <dimension.two>, against "
        "<dimension.single> for one stage",
        verdict(two <= tolerance and two < single),
    )


def _constants(found: Findings, errors: pd.DataFrame) -> None:
    keys = ["procedure", "smoothness", "dimension"]
    last = errors.query("study == 'main'").sort_values("n").groupby(keys)[list(TARGETS)].last()
    wins = (last.loc["two"] < last.loc["single"]).sum()
    found.exact("pairs", len(last.loc["two"]), "d")
    for target in TARGETS:
        found.observed(f"wins.{target}", wins[target], "d")


def _threshold(found: Findings, slopes: pd.DataFrame, errors: pd.DataFrame) -> None:
    rough = slopes.query("study == 'rough'").set_index(["procedure", "target"])
    fits = {key: Estimate(row.slope, row.se) for key, row in rough.iterrows()}
    for (procedure, target), fit in fits.items():
        found.estimate(f"rough.{procedure}.{target}", fit, ".2f")
    found.exact("rough.multi.theory", rough.theory["multi", "location"], ".2f")
    found.exact("rough.stages", rough.stages["multi", "location"], "d")
    lines = errors.query("study == 'rough'").sort_values("n").groupby("procedure")
    for end, rows in (("first", lines.first()), ("last", lines.last())):
        two, multi = (Estimate(rows.location[p], rows.location_se[p]) for p in ("two", "multi"))
        found.estimate(f"rough.ratio.{end}", ratio(multi, two), ".2f")
    short = {less(Estimate(rough.theory["multi", t], 0), fits["two", t]) for t in TARGETS}
    found.claim(
        "threshold",
        SOURCE,
        "Below the threshold in smoothness, two stages fall short of the sequential rates.",
        r"At $\alpha={}$<rough.alpha>, slopes <rough.two.location> and <rough.two.height>; with "
        "<rough.stages> stages, <rough.multi.location> and <rough.multi.height>",
        short.pop() if len(short) == 1 else "partly",
    )


def _unknown_smoothness(found: Findings, slopes: pd.DataFrame, tolerance: float) -> None:
    heights = slopes.query("procedure == 'unknown' and target == 'height'")
    usual, stranded = heights[heights.study == "unknown"], heights[heights.study == "stranded"]
    found.words("unknown.slopes", _listed(usual.slope, ".2f"))
    row = stranded.iloc[0]
    found.estimate("stranded.slope", Estimate(row.slope, row.se), ".2f")
    found.claim(
        "unknown",
        SOURCE,
        r"The height has the rate $n^{-1/2}$ without knowledge of $\alpha$, for any $\alpha>2$.",
        r"Slopes <unknown.slopes> where $\alpha\ge2+d/4$, but <stranded.slope> at "
        r"$\alpha={}$<rough.alpha>, $d={}$<rough.d>",
        agreement(found, "unknown", heights, tolerance)[1],
    )


def _coverage(found: Findings, runs: pd.DataFrame) -> pd.DataFrame:
    runs = runs.sort_values(["order", "run"])
    shares = runs.groupby(["order", "label"], as_index=False).mean()
    covered = shares[["location", "region", "height"]].to_numpy()
    found.observed("coverage.least", covered.min(), ".1%")
    found.observed("coverage.most", covered.max(), ".1%")
    found.exact("coverage.se", (0.95 * 0.05 / runs.run.nunique()) ** 0.5, ".1%")
    return shares


def _listed(values: Any, style: str) -> str:
    *most, last = (f"${value:z{style}}$" for value in values)
    return f"{', '.join(most)} and {last}" if most else last
