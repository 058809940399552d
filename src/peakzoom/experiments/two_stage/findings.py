"""The numbers that the chapter quotes, its table, and the original's claims with our verdicts."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from peakzoom.experiments.findings import DECISIVE, Findings, less, verdict
from peakzoom.experiments.latex import format_estimate, tabular
from peakzoom.experiments.montecarlo import Estimate, mean, ratio
from peakzoom.experiments.problems import BELITSER, belitser_turning_point
from peakzoom.experiments.two_stage.simulation import CUBE_POINTS, SINGLE, TWO, square_grid
from peakzoom.experiments.two_stage.summary import estimate, measures, on_wrong_peak
from peakzoom.fixed_designs.pilots import build_loess_pilot
from peakzoom.fixed_designs.zoom import Zoom

SOURCE = "Belitser, Ghosal and van Zanten: simulation study"
RIVAL = np.full(2, belitser_turning_point(0.6, 0.8))
MEASURES = {
    "mse": ("location: mean squared error", ".1e"),
    "median": ("\\quad median squared error", ".1e"),
    "wrong": ("\\quad runs on a wrong peak", ".2%"),
    "right_mse": ("\\quad MSE on the right peak", ".1e"),
    "height_bias": ("height: bias", ".3f"),
    "height_mse": ("\\quad mean squared error", ".1e"),
}


def findings(
    published: dict,
    runs: pd.DataFrame,
    refined: pd.DataFrame,
    selection: pd.DataFrame,
    spans: pd.DataFrame,
    deltas: pd.DataFrame,
) -> dict[str, pd.DataFrame | str]:
    found = Findings("two_stage")
    two_stage_runs = runs[runs.method == TWO]
    methods = {
        "single": measures(runs[runs.method == SINGLE]),
        "two": measures(two_stage_runs),
        "refined": measures(refined),
    }
    for method, results in methods.items():
        for measure, (_, style) in MEASURES.items():
            found.estimate(f"{method}.{measure}", results[measure], style)
    found.exact("runs", len(two_stage_runs), ",d")
    found.exact("refined.runs", len(refined), ",d")
    _set_up(found, published)
    _explanations(found, published, two_stage_runs)
    _span_choice(found, selection, published["span"])
    _headline(found, methods["single"], methods["two"])
    _sweeps(found, selection, spans, deltas)
    _trade_off(found, deltas)
    return {**found.tables(), "table": _table(methods)}


def _set_up(found: Findings, published: dict) -> None:
    for name, value in published.items():
        found.exact(name, value)
    found.exact("sigma", BELITSER.sigma)
    found.exact("budget", published["grid"] ** 2 + CUBE_POINTS * published["replicates"], ",d")
    found.exact("single.budget", published["single_grid"] ** 2, ",d")
    found.exact("location", BELITSER.location[0], ".4f")
    found.exact("height", BELITSER.height, ".4f")
    found.exact("rival.location", RIVAL[0], ".2f")
    found.exact("rival.height", float(BELITSER.function(RIVAL)), ".2f")
    found.exact("wrong.threshold", BELITSER.basin**2, ".2f")


def _explanations(found: Findings, published: dict, runs: pd.DataFrame) -> None:
    wrong = runs[on_wrong_peak(runs)]
    to_rival = np.linalg.norm(wrong[["x1", "x2"]].to_numpy() - RIVAL, axis=1)
    found.observed("wrong.at_rival", mean(to_rival < BELITSER.basin).value, ".0%")
    found.observed("wrong.of_mse", wrong.squared_error.sum() / runs.squared_error.sum(), ".0%")
    found.exact("rival.cost", float(BELITSER.squared_error(RIVAL)), ".2f")
    for method, grid in (("two", published["grid"]), ("single", published["single_grid"])):
        lead = _lead_over_rival(grid, published["span"])
        found.exact(f"{method}.lead", lead, ".1f")
        found.exact(f"{method}.upset", ndtr(-lead), ".2%")

    design = square_grid(published["single_grid"])
    found.exact("single.nearest", BELITSER.squared_error(design.points).min(), ".1e")
    refined = build_loess_pilot(design, published["span"], refine=True)
    noiseless = refined(BELITSER.function(design.points)[None])[0]
    found.exact("refined.noiseless", BELITSER.squared_error(noiseless)[0], ".1e")

    centred = Zoom(BELITSER.location, published["delta"], BELITSER.bounds)
    height = centred.find_maximum(centred.fit(BELITSER.function(centred.points)))[1]
    found.exact("noiseless_bias", float(height) - BELITSER.height, ".3f")
    found.estimate("shortfall", mean(-runs.height_error / BELITSER.height), ".0%")


def _lead_over_rival(grid: int, span: float) -> float:
    """The smoothed peak's lead over the smoothed rival, in standard deviations of that lead."""
    design = square_grid(grid)
    weights = build_loess_pilot(design, span).fitted(np.eye(len(design.points)))
    truth = BELITSER.function(design.points)
    smoothed = truth @ weights
    near_rival = np.linalg.norm(design.points - RIVAL, axis=1) < BELITSER.basin
    rival = np.where(near_rival, smoothed, -np.inf).argmax()
    contrast = weights[:, smoothed.argmax()] - weights[:, rival]
    return float(truth @ contrast / (BELITSER.sigma * np.linalg.norm(contrast)))


def _span_choice(found: Findings, selection: pd.DataFrame, span: float) -> None:
    best = selection[selection.best].iloc[0]
    tied = selection.span[selection.excess <= DECISIVE * selection.excess_se]
    found.observed("best.span", best.span)
    found.observed("best.from", tied.min())
    found.observed("best.to", tied.max())
    found.claim(
        "span",
        SOURCE,
        "The single-stage MSE is least at span <span>.",
        "Least at <best.span>; spans within Monte Carlo error of it run from <best.from> to "
        "<best.to>.",
        verdict(tied.min() <= span <= tied.max()),
    )


def _headline(found: Findings, single: dict[str, Estimate], two: dict[str, Estimate]) -> None:
    found.estimate("mse_ratio", ratio(two["mse"], single["mse"]), ".0f")
    for measure, statement in (
        ("mse", "Two stages locate the peak with a lower MSE than one, from fewer observations."),
        ("median", "The same, read as the median squared error."),
        ("right_mse", "The same, counting only the runs on the right peak."),
    ):
        measured = f"<two.{measure}> with two stages, <single.{measure}> with one."
        found.claim(measure, SOURCE, statement, measured, less(two[measure], single[measure]))


def _sweeps(
    found: Findings, selection: pd.DataFrame, spans: pd.DataFrame, deltas: pd.DataFrame
) -> None:
    for name, plural, sweep in (("spans", "spans", spans), ("deltas", r"$\delta$", deltas)):
        found.exact(f"{name}.tried", len(sweep))
        wins = {}
        for measure in ("mse", "right_mse"):
            single = estimate(selection.loc[selection[measure].idxmin()], measure)
            results = [less(estimate(row, measure), single) for _, row in sweep.iterrows()]
            wins[measure] = results.count("holds")
            found.observed(f"{name}.{measure}.wins", wins[measure])
        found.claim(
            name,
            SOURCE,
            f"Over a range of {plural}, two stages have a lower MSE than the best single stage.",
            f"At <{name}.mse.wins> of the <{name}.tried> values tried; on the right peak, at "
            f"<{name}.right_mse.wins>.",
            verdict(wins["mse"] > 1),
        )


def _trade_off(found: Findings, deltas: pd.DataFrame) -> None:
    best = deltas.loc[deltas.right_mse.idxmin()]
    ends = {"smallest": deltas.iloc[0], "largest": deltas.iloc[-1]}
    for name, row in {"best": best, **ends}.items():
        found.observed(f"delta.{name}", row.delta)
        found.estimate(f"delta.{name}.mse", estimate(row, "right_mse"), ".1e")
    found.observed("delta.best.bias", best.height_bias, ".3f")
    results = {less(estimate(best, "right_mse"), estimate(e, "right_mse")) for e in ends.values()}
    found.claim(
        "trade_off",
        SOURCE,
        r"A $\delta$ too small or too large makes the estimate worse.",
        "MSE on the right peak: <delta.smallest.mse> at <delta.smallest>, <delta.best.mse> at "
        "<delta.best>, <delta.largest.mse> at <delta.largest>.",
        verdict(results == {"holds"}),
    )


def _table(methods: dict[str, dict[str, Estimate]]) -> str:
    rows = [
        [label, *(format_estimate(*results[measure], style) for results in methods.values())]
        for measure, (label, style) in MEASURES.items()
    ]
    return tabular("lccc", ["", SINGLE, TWO, "single stage, refined"], rows)
