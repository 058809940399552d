"""How often the intervals of `pz.locate` hold the truth, as a Markdown table.

Usage: python benchmarks/locate_coverage.py [RUNS [SEED [WORD ...]]]
Only scenarios whose name has one of the words are run. Every run draws a new surface, design and
noise, so no figure depends on where one peak happens to lie.
"""

import sys
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.optimize import minimize
from scipy.stats import special_ortho_group

import peakzoom as pz
from peakzoom.designs.grids import regular_grid

Surface = Callable[[np.ndarray], np.ndarray]


def build_bump(shape: str, centre: np.ndarray, width: float, rng: np.random.Generator) -> Surface:
    """A rotated, stretched bump of height 1 at `centre`."""
    d = len(centre)
    turn = special_ortho_group.rvs(d, random_state=rng) if d > 1 else np.ones((1, 1))
    stretch = np.geomspace(0.5, 2, d) if shape == "elongated" else rng.uniform(0.8, 1.25, d)

    def f(x: np.ndarray) -> np.ndarray:
        z = (x - centre) @ turn / (width * stretch)
        squares = np.sum(z**2, axis=1)
        if shape == "quadratic":
            return 1 - squares / 2
        if shape == "skewed":
            return np.exp(np.sum(1 + z - np.exp(z), axis=1))
        return np.exp(-squares / 2)

    return f


def build_design(layout: str, n: int, d: int, rng: np.random.Generator) -> np.ndarray:
    """Points in about the unit cube."""
    if layout == "grid":
        return regular_grid(np.tile([0.0, 1.0], (d, 1)), round(n ** (1 / d)))
    if layout == "composite":
        star = np.sqrt(d) * np.vstack([np.eye(d), -np.eye(d)])
        points = np.vstack([list(product([-1, 1], repeat=d)), star])
        return 0.5 + np.vstack([points, np.zeros((n - len(points), d))]) / (2 * np.sqrt(d))
    return rng.random((n, d))


@dataclass(frozen=True)
class Scenario:
    shape: str
    d: int
    n: int
    layout: str = "scattered"
    width: float = 0.2
    noise: float = 0.1
    errors: str = "normal"

    def __str__(self) -> str:
        errors = "" if self.errors == "normal" else f", {self.errors}"
        return f"{self.shape}, d = {self.d}, {self.n:,} {self.layout}, σ = {self.noise:g}{errors}"

    def surface(self, rng: np.random.Generator) -> tuple[Surface, list[np.ndarray]]:
        """A random surface, and points near each of its local maxima."""
        spread = 0.15 if self.layout == "composite" else 0.25
        centre = 0.5 + rng.uniform(-spread, spread, self.d)
        if self.shape == "no signal":
            return lambda x: np.zeros(len(x)), [centre]
        if self.shape == "edge":
            centre[0] = 1 + self.width / 2
        if self.shape != "several peaks":
            return build_bump(self.shape, centre, self.width, rng), [centre]
        centres, heights = rng.uniform(0.1, 0.9, (5, self.d)), [1, *rng.uniform(0.6, 1, 4)]
        bumps = [build_bump("round", c, self.width, rng) for c in centres]
        starts = [*centres, *((a + b) / 2 for a, b in product(centres, centres))]
        return lambda x: sum(h * f(x) for h, f in zip(heights, bumps, strict=True)), starts

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        """Points, responses, and the true location and height over the points' range."""
        x = build_design(self.layout, self.n, self.d, rng)
        f, starts = self.surface(rng)
        box = np.stack([x.min(axis=0), x.max(axis=0)], axis=1)
        starts = np.unique(np.clip(starts, *box.T), axis=0)
        maxima = [
            minimize(lambda p: -f(p[None])[0], start, bounds=box, tol=1e-14)
            for start in starts[np.argsort(-f(starts))[:6]]
        ]
        best = min(maxima, key=lambda found: found.fun)
        errors = rng.standard_t(3, len(x)) if self.errors == "t3" else rng.normal(size=len(x))
        if self.errors == "outliers":
            errors[rng.choice(len(x), max(len(x) // 100, 1), replace=False)] += 100
        return x, f(x) + self.noise * errors, best.x, -best.fun


SCENARIOS = [
    Scenario("quadratic", 2, 14, "composite", 0.35, 0.05),
    Scenario("round", 2, 14, "composite", 0.4, 0.03),
    Scenario("skewed", 3, 20, "composite", 0.5, 0.03),
    Scenario("skewed", 1, 200, width=0.1),
    Scenario("skewed", 2, 60),
    Scenario("several peaks", 2, 1296, "grid", 0.08),
    Scenario("edge", 2, 300, width=0.3),
    Scenario("skewed", 2, 500, errors="t3"),
    Scenario("round", 2, 500, errors="outliers"),
    Scenario("elongated", 4, 500, width=0.3),
    Scenario("no signal", 2, 100),
]


def simulate_runs(scenario: Scenario, runs: int, seed: int) -> Iterator[tuple]:
    for run in range(runs):
        rng = np.random.default_rng([seed, zlib.crc32(str(scenario).encode()), run])
        x, y, location, height = scenario.draw(rng)
        peak = pz.locate(x, y)
        # The numerical truth is good to about this much.
        slack = 1e-7
        low, high = peak.location_interval.T
        yield (
            peak.status,
            np.mean((low - slack <= location) & (location <= high + slack)),
            peak.region.contains(location),
            peak.height_interval[0] - slack <= height <= peak.height_interval[1] + slack,
            np.linalg.norm(peak.location - location),
            np.mean(high - low),
        )


def main(runs: int, seed: int, words: list[str]) -> None:
    print("| scenario | runs | coordinates | region | height | error | width | status |")
    print("|" + " --- |" * 8)
    for scenario in SCENARIOS:
        if words and not any(word in str(scenario) for word in words):
            continue
        statuses, *covered, errors, widths = zip(*simulate_runs(scenario, runs, seed), strict=True)
        cells = [f"{np.mean(hits):.0%}" for hits in covered]
        cells += [f"{np.median(values):.2g}" for values in (errors, widths)]
        if scenario.shape == "no signal":
            cells = ["", "", cells[2], "", ""]
        counts = ", ".join(f"{k} {v}" for k, v in Counter(statuses).most_common())
        print(f"| {' | '.join([str(scenario), str(runs), *cells, counts])} |", flush=True)


if __name__ == "__main__":
    numbers = [*map(int, sys.argv[1:3])]
    main(*numbers, *(40, 0)[len(numbers) :], sys.argv[3:])
