"""The numbers that the chapter quotes, and the verdict on each target."""

import math

import pandas as pd

from peakzoom.experiments.findings import Findings
from peakzoom.experiments.latex import escape
from peakzoom.experiments.problems import BELITSER, YOO_GHOSAL
from peakzoom.experiments.random_problems import MAX_BUDGET, MAX_DIMENSION, MAX_SMALL_BUDGET
from peakzoom.experiments.regret_ratios import ALL_FAMILIES, COMPARATORS, REGRET_FLOOR
from peakzoom.experiments.self_tuning import targets
from peakzoom.experiments.self_tuning.methods import DEFAULT, HEIGHT_FOCUS, PEERS, TWO_STAGE
from peakzoom.experiments.self_tuning.peers.gaussian_process import BATCHES, MOST_SITES
from peakzoom.experiments.self_tuning.runs import NOISE_NAME, NOISE_PROBLEMS
from peakzoom.experiments.self_tuning.small_budgets import VALIDATION_SUITES
from peakzoom.experiments.self_tuning.summary import (
    ALL,
    COVERAGES,
    KINK,
    LEVEL,
    SMOOTH,
    SMOOTH_FAMILIES,
    Summary,
)
from peakzoom.experiments.self_tuning.verdicts import judge_range, record_selected

SOURCE = "The self-tuning procedure"


def collect_findings(
    fixed: pd.DataFrame,
    random: pd.DataFrame,
    ratios: pd.DataFrame,
    comparator_runs: pd.DataFrame,
    first_seed: int,
) -> dict[str, pd.DataFrame]:
    findings = Findings("self_tuning")
    findings.exact("random.first_seed", first_seed, ",d")
    for method in COMPARATORS:
        versions = comparator_runs.version[comparator_runs.method == method].astype(str)
        findings.words(f"version.{method}", escape(", ".join(sorted(set(versions)))))
    _record_published(findings, Summary(fixed))
    _record_random(findings, Summary(random))
    _record_coverage(findings, Summary(random))
    _record_noise(findings, Summary(fixed))
    _record_regret_ratios(findings, ratios)
    return findings.tables()


def _record_published(findings: Findings, summary: Summary) -> None:
    names = {BELITSER: "the 2012 function", YOO_GHOSAL: "Yoo and Ghosal's function"}
    subjects = {"mse": "location", "height_mse": "height"}
    for key, problem, measure, target in (
        ("location", BELITSER, "mse", targets.LOCATION_MSE),
        ("height", BELITSER, "height_mse", targets.HEIGHT_MSE),
        ("yoo_ghosal", YOO_GHOSAL, "mse", targets.YOO_GHOSAL_MSE),
    ):
        estimate = summary.get_estimate(problem.name, DEFAULT, measure)
        findings.estimate(key, estimate, ".1e")
        findings.exact(f"{key}.target", target, ".1e")
        statement = f"On {names[problem]} the {subjects[measure]} MSE is at most <{key}.target>."
        findings.claim(key, SOURCE, statement, f"<{key}>", judge_range([estimate], 0, target))
        peers = {peer: summary.get_estimate(problem.name, peer, measure) for peer in PEERS}
        best = min((p for p in PEERS if not math.isnan(peers[p].value)), key=peers.__getitem__)
        findings.words(f"{key}.best_peer", escape(best))
        record_selected(findings, f"{key}.best", peers[best], ".1e")
        record_selected(findings, f"{key}.two_stage", peers[TWO_STAGE], ".1e")
    for key, measure in (("location", "mse"), ("height", "height_mse")):
        estimate = summary.get_estimate(BELITSER.name, HEIGHT_FOCUS, measure)
        findings.estimate(f"height_focus.{key}", estimate, ".1e")
    run_count = summary.get_count(BELITSER.name, DEFAULT, "mse")
    wrong_rate = summary.get_estimate(BELITSER.name, DEFAULT, "wrong_peak").value
    findings.exact("runs.published", run_count, ",d")
    findings.observed("wrong_runs", wrong_rate * run_count, ",d")
    findings.exact("budget.published", BELITSER.budget, ",d")
    findings.exact("budget.yoo_ghosal", YOO_GHOSAL.budget, ",d")
    findings.exact("thompson.batches", BATCHES, "d")
    findings.exact("thompson.sites", MOST_SITES, "d")


def _record_random(findings: Findings, summary: Summary) -> None:
    findings.exact("random.problems", summary.get_count(ALL, ALL, "regret"), ",d")
    findings.exact("random.max_dimension", MAX_DIMENSION, "d")
    findings.exact("budget.small", MAX_SMALL_BUDGET, ",d")
    findings.exact("budget.max", MAX_BUDGET, ",d")
    for name in ("small", "large"):
        findings.estimate(f"regret.{name}", summary.get_estimate(name, ALL, "regret"), ".1e")
        findings.estimate(f"interior.{name}", summary.get_estimate(name, ALL, "interior"), ".0%")
    widths = {key: summary.get_estimate(ALL, ALL, f"{key}_width") for key in ("location", "height")}
    for key, estimate in widths.items():
        findings.estimate(f"width.{key}", estimate, ".1f")
    findings.exact("width.target", targets.RELATIVE_WIDTH)
    findings.claim(
        "width",
        SOURCE,
        "On the random problems, intervals are at most <width.target> times as wide as the actual "
        "errors need.",
        "Coordinates <width.location>, height <width.height>",
        judge_range(widths.values(), 0, targets.RELATIVE_WIDTH),
    )


def _record_coverage(findings: Findings, summary: Summary) -> None:
    for group, families, target, scope in (
        (SMOOTH, SMOOTH_FAMILIES, targets.SMOOTH_COVERAGE, "in every smooth family"),
        (KINK, (KINK,), targets.KINK_COVERAGE, "at kinks"),
    ):
        key = f"coverage.{group}"
        for kind in COVERAGES:
            findings.estimate(f"{key}.{kind}", summary.get_estimate(ALL, group, kind), ".1%")
        rates = {
            f"{family}, {kind}": summary.get_estimate(ALL, family, kind)
            for family in families
            for kind in COVERAGES
        }
        lowest = min(rates, key=lambda name: (math.isnan(rates[name].value), rates[name].value))
        record_selected(findings, f"{key}.lowest", rates[lowest], ".1%")
        findings.words(f"{key}.lowest.name", lowest)
        findings.exact(f"{key}.target", target, ".0%")
        findings.exact(f"{key}.rates", len(rates), "d")
        findings.observed(f"{key}.below", sum(rate.value < target for rate in rates.values()), "d")
        findings.claim(
            key,
            SOURCE,
            rf"The 95\% intervals and regions cover at least <{key}.target> {scope}.",
            f"Lowest <{key}.lowest> (<{key}.lowest.name>); <{key}.below> of <{key}.rates> rates "
            "are below the target",
            judge_range(rates.values(), target, 1),
        )
    family_size = max(
        summary.get_count(ALL, family, "region") for family in (*SMOOTH_FAMILIES, KINK)
    )
    findings.exact("coverage.se", math.sqrt(LEVEL * (1 - LEVEL) / family_size), ".1%")


def _record_noise(findings: Findings, summary: Summary) -> None:
    rates = {
        k: summary.get_estimate(NOISE_NAME, DEFAULT, k) for k in ("interior", "flat", "height")
    }
    for key, estimate in rates.items():
        findings.estimate(f"noise.{key}", estimate, ".1%")
    findings.exact("runs.noise", summary.get_count(NOISE_NAME, DEFAULT, "flat"), ",d")
    findings.exact("noise.max_dimension", max(len(p.bounds) for p in NOISE_PROBLEMS), "d")
    findings.exact("noise.max_budget", max(p.budget for p in NOISE_PROBLEMS), "d")
    findings.exact("noise.target", targets.FALSE_PEAK_RATE, ".0%")
    findings.claim(
        "noise",
        SOURCE,
        "Pure noise is reported as an interior peak in at most <noise.target> of runs.",
        "<noise.interior> of <runs.noise> runs",
        judge_range([rates["interior"]], 0, targets.FALSE_PEAK_RATE),
    )


def _record_regret_ratios(findings: Findings, ratios: pd.DataFrame) -> None:
    summary = Summary(ratios, "problem_count")
    findings.exact("ratio.floor", REGRET_FLOOR)
    for suite in VALIDATION_SUITES:
        problem_count = summary.get_count(suite, ALL_FAMILIES, "botorch")
        findings.exact(f"ratio.{suite}.problems", problem_count, "d")
        for baseline in COMPARATORS:
            estimate = summary.get_estimate(suite, ALL_FAMILIES, baseline)
            findings.estimate(f"ratio.{suite}.{baseline}", estimate, ".2f")
    overall = summary.get_estimate("validation", ALL_FAMILIES, "botorch")
    findings.exact("ratio.target", targets.REGRET_RATIO)
    findings.claim(
        "ratio",
        SOURCE,
        "At budgets up to <budget.small>, regret is at most <ratio.target> times BoTorch's, in "
        "geometric mean over random problems.",
        "<ratio.validation.botorch> on <ratio.validation.problems> problems",
        judge_range([overall], 0, targets.REGRET_RATIO),
    )
    families = {
        family: summary.get_estimate("validation", family, "botorch")
        for family in ratios.family[(ratios.suite == "validation") & ratios.value.notna()]
        if family != ALL_FAMILIES
    }
    highest = max(families, key=families.__getitem__)
    findings.estimate("ratio.highest", families[highest], ".2f")
    findings.words("ratio.highest.family", escape(highest))
    findings.exact("ratio.highest.target", targets.FAMILY_REGRET_RATIO)
    findings.claim(
        "family_ratio",
        SOURCE,
        "In no family is that ratio above <ratio.highest.target>.",
        "Highest <ratio.highest> (<ratio.highest.family>)",
        judge_range(families.values(), 0, targets.FAMILY_REGRET_RATIO),
    )
