"""Hyperparameters: climb to each structure's mode, weigh the modes by evidence, and sample."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from peakzoom.checks import Array
from peakzoom.data.observations import Index
from peakzoom.models.kernel import Kernel
from peakzoom.models.likelihood import Likelihood, TrainingData, invert_cholesky
from peakzoom.models.prior import STRUCTURES, Prior
from peakzoom.models.score import compute_score

# Log evidences are divided by this, because they are approximate and no structure is exact.
_EVIDENCE_TEMPERATURE = 3.5
# The longest step, in units of the Newton step: when climbing, and when sampling.
_MAX_CLIMBING_STEP, _MAX_SAMPLING_STEP = 2.5, 0.6
_ARRAYS = ("parameters", "structure", "log_evidence")


@dataclass(frozen=True, eq=False)
class Particles:
    """Hyperparameter vectors (particles, size), each under the prior of one `structure`."""

    prior: Prior
    parameters: Array
    structure: Index
    log_evidence: Array

    def condition(self, data: TrainingData) -> Likelihood:
        return Likelihood(Kernel(self.prior, self.parameters), data)

    def select(self, index: Index) -> Self:
        return replace(self, **{name: getattr(self, name)[index] for name in _ARRAYS})

    def select_structure(self, name: str) -> Self:
        return self.select(np.flatnonzero(self.structure == list(STRUCTURES).index(name)))

    def select_best(self, count: int) -> Self:
        return self.select(np.argsort(-self.log_evidence, kind="stable")[:count])

    def join(self, other: Self) -> Self:
        arrays: Any = {n: np.concatenate([getattr(self, n), getattr(other, n)]) for n in _ARRAYS}
        return replace(self, **arrays)

    def resample(self, count: int) -> Self:
        """Return `count` equally weighted copies, by systematic resampling."""
        log_weights = (self.log_evidence - self.log_evidence.max()) / _EVIDENCE_TEMPERATURE
        totals = np.cumsum(np.exp(log_weights))
        return self.select(np.searchsorted(totals, (np.arange(count) + 0.5) / count * totals[-1]))

    def compute_log_density(self, likelihood: Likelihood) -> tuple[Array, Array]:
        """Return the log posterior density, and the gradient of minus the log prior."""
        deviations = self.parameters - self.prior.means[self.structure]
        pull = np.matvec(self.prior.precisions[self.structure], deviations)
        density = likelihood.log_likelihood - np.vecdot(pull, deviations) / 2
        return np.where(np.isnan(density), -np.inf, density), pull


def start_particles(prior: Prior, data: TrainingData) -> Particles:
    """Return one start for each structure: the best of three guesses near its prior mean."""
    sites, size, slices = data.sites, prior.numeric_count, prior.slices
    ranking = np.argsort(0.5 / np.sqrt(sites.count) - data.values, kind="stable")
    best = sites.x[ranking[0], :size]
    offsets = sites.x[ranking, :size] - best
    squares, widths = np.vecdot(offsets, offsets), prior.get(prior.means, "hill_width")
    weights = np.exp(-squares / 2 / np.exp(2 * widths).max(initial=1e-9))
    weights /= np.arange(1, len(ranking) + 1) ** 2
    plain, short, narrow = guesses = np.array([prior.means] * 3)
    guesses[..., slices["centre"]] = best + weights @ offsets / weights.sum()
    if sites.pure_df.sum() > 3 and sites.scatter.any():
        guesses[..., slices["noise"]] = np.log(sites.scatter.sum() / sites.pure_df.sum()) / 2
    else:
        short[:, slices["noise"]] += 1
    # From a large value the offsets shrink quickly. From a small one they would never be found.
    guesses[..., slices["offset"]] = -1
    if sites.is_deterministic:
        plain[:, slices["noise"]], short[:, slices["nugget"]] = np.log(1e-3), np.log(0.1)
        short[:, slices["noise"]] = np.log(1e-3)
    short[:, np.r_[slices["length"], slices["hill_width"]]] -= 1
    # This hill is on the best site, and as narrow as the sites around it are dense.
    spacing = np.sort(squares)[min(2 * size, len(squares) - 1)]
    narrow[:, slices["hill_width"]] = np.minimum(np.log(spacing + 1e-8) / 2, widths)
    narrow[:, slices["centre"]] = best
    is_global = np.exp(prior.get(prior.means, "hill")[:, 0]) < 1
    narrow[is_global, slices["length"].start : slices["length"].start + size] = (
        np.log(spacing + 1e-8) / 2
    )
    structure = np.arange(len(plain))
    trials = [Particles(prior, guess, structure, np.zeros(len(plain))) for guess in guesses]
    densities = [trial.compute_log_density(trial.condition(data))[0] for trial in trials]
    return replace(trials[0], parameters=guesses[np.argmax(densities, axis=0), structure])


def _evaluate(particles: Particles, data: TrainingData) -> list[Array]:
    """Return the parameters, their log density, its gradient and the inverse root of the metric."""
    likelihood = particles.condition(data)
    gradient, metric = compute_score(likelihood)
    density, pull = particles.compute_log_density(likelihood)
    gradient -= pull
    metric += particles.prior.precisions[particles.structure]
    # Far from the mode the information understates the curvature. This bounds a step by about 1.
    diagonal = np.einsum("sii->si", metric)
    np.maximum(diagonal * (1 + 1e-9), np.abs(gradient), out=diagonal)
    root = invert_cholesky(metric)
    is_valid = np.isfinite(density + root.sum(axis=(1, 2)))
    gradient[~is_valid], root[~is_valid] = 0, 0
    return [particles.parameters.copy(), np.where(is_valid, density, -np.inf), gradient, root]


def move_particles(
    particles: Particles,
    data: TrainingData,
    step_count: int,
    rng: np.random.Generator | None = None,
) -> Particles:
    """Take Fisher scoring steps uphill or, with `rng`, Langevin steps with the same metric."""
    state, prior = _evaluate(particles, data), particles.prior
    max_step = _MAX_CLIMBING_STEP if rng is None else _MAX_SAMPLING_STEP
    step = np.full((len(particles.structure), 1), min(max_step, 1))
    for _ in range(step_count):
        parameters, density, gradient, root = state
        move = step * np.matvec(root, gradient)
        if rng is not None:
            spread, deviates = np.sqrt(step * (2 - step)), rng.standard_normal(parameters.shape)
            move += spread * deviates
        # Rounding keeps the errors of one step from growing through the next, across machines.
        moved = (parameters + np.vecmat(move, root)).round(5)
        proposal = _evaluate(replace(particles, parameters=moved), data)
        log_ratio, drift = proposal[1] - density, np.matvec(root, proposal[2])
        if rng is None:  # The secant along this step suggests the length of the next.
            before, after = np.vecdot(move, move) / step[:, 0], np.vecdot(drift, move)
            growth = np.clip(before / np.maximum(before - after, 1e-100), 0.5, max_step)
        else:  # Metropolis-Hastings, except that no uphill move is refused: the chains are short.
            reverse, growth = (move + step * drift) / spread, np.array(1.5)
            correction = (np.vecdot(deviates, deviates) - np.vecdot(reverse, reverse)) / 2
            log_ratio += np.maximum(correction, 0) + rng.exponential(size=len(parameters))
        is_accepted = log_ratio > 0
        for old, new in zip(state, proposal, strict=True):
            old[is_accepted] = new[is_accepted]
        step = np.minimum(step * np.where(is_accepted, growth, 0.3)[:, None], max_step)
    # Laplace's approximation: the density times the ratio of posterior to prior volume.
    volumes = np.einsum("sii->si", state[3]) / np.einsum(
        "sii->si", prior.roots[particles.structure]
    )
    log_evidence = state[1] + np.log(volumes).sum(axis=1) + prior.log_odds[particles.structure]
    return replace(particles, parameters=state[0], log_evidence=log_evidence)
