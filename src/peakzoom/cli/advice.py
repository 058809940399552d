"""Messages on a study's progress, its result and the next step."""

import math
import shlex
from pathlib import Path

import numpy as np

from peakzoom.models.threads import limit_blas_threads
from peakzoom.peak import Peak
from peakzoom.space.search_space import SearchSpace
from peakzoom.strategies.variance_reduction import choose_runs
from peakzoom.study.plan import Plan
from peakzoom.study.sheets import find_sheets
from peakzoom.study.state import StudyState

# A gain below this fraction of the noise would take hundreds of runs even to confirm.
_MIN_GAIN = 0.25


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def format_next_command(directory: Path) -> str:
    return f"peakzoom next {shlex.quote(str(directory))}"


def translate_notes(text: str) -> str:
    """Replace the Python argument that a note suggests with its command-line form."""
    return text.replace("Set log=False", "Add :linear")


def format_instructions(directory: Path, state: StudyState) -> str:
    stage, settings = len(state.batches), state.plan.settings
    columns = " and ".join(map(repr, state.plan.responses))
    columns += " columns" if settings.response_constraints else " column"
    return (
        f"Stage {stage} of at most {settings.stages}: {find_sheets(directory, stage)[0]} lists "
        f"{len(state.batches[-1].y):,} of the {settings.budget:,} runs.\n"
        f"Do them in that order and fill in the {columns}, "
        f"leaving a failed run empty.\nThen run: {format_next_command(directory)}"
    )


def format_progress(state: StudyState) -> str:
    """The current estimate between two batches."""
    if all(np.isnan(batch.y[:, 0]).all() for batch in state.batches):
        return "No run has given a response so far."
    peak = state.build_peak()
    if peak.status == "flat":
        return "So far nothing stands out from the noise."
    return f"So far the best guess is near {_format_settings(state.plan, peak)}."


def format_conclusion(peak: Peak, plan: Plan) -> str:
    """What to do with a finished study."""
    best = _format_settings(plan, peak)
    if math.prod(peak.constraint_probabilities.values()) < 0.5:
        return (
            f"What to do now: The closest to meeting the limits on "
            f"{' and '.join(plan.responses[1:])} is {best}, but it probably misses them. "
            "Relax the limits, or try other ranges."
        )
    advice = {
        "interior": (
            f"Use {best}, and confirm it with a few runs there. To halve the intervals "
            "takes about four times as many runs."
        ),
        "boundary": f"Within these ranges, use {best}. {_describe_faces(peak, plan)}",
        "ridge": (
            f"Settings along a ridge through {best} do about equally well. Choose among them "
            "by cost or convenience (the plot shows the ridge), and confirm with a few runs."
        ),
        "ambiguous": (
            f"The best guess is {best}, but another location may be as good (see the plot). "
            "Repeat runs at each, on the same day, before you choose."
        ),
        "flat": (
            f"Do not rely on this location: the factors did not change the {plan.response} by "
            "more than its noise. Widen the ranges, reduce the noise or allow more runs."
        ),
    }
    return f"What to do now: {advice[str(peak.status)]}"


def format_expected_gain(peak: Peak, plan: Plan, directory: Path) -> str:
    """Whether one more batch of the present size is likely to pay."""
    settings, surrogate = plan.settings, peak.surrogate
    assert surrogate is not None
    size = settings.batch_size or math.ceil(settings.budget / settings.stages)
    rng = np.random.default_rng(settings.seed)
    with limit_blas_threads():
        fraction = choose_runs(surrogate.posterior, surrogate.maxima, size, settings.focus, rng)[2]
    gain, noise = surrogate.expected_regret * max(fraction, 0), surrogate.noise_sd
    is_worthwhile = gain > _MIN_GAIN * noise
    text = (
        f"Another batch of {size:,} is {'likely' if is_worthwhile else 'unlikely'} to pay: it is "
        f"expected to {'lower' if plan.minimize else 'raise'} the {plan.response} by about "
        f"{float(f'{gain:.2g}'):g}, against noise of {float(f'{noise:.2g}'):g} in a single run."
    )
    command = f" To add it: {format_next_command(directory)} --extend-budget {size}"
    return text + command * is_worthwhile


def _format_settings(plan: Plan, peak: Peak) -> str:
    space = plan.space
    row = space.round_settings(space.parse_rows([peak.location]), 4)[0]
    return ", ".join(
        f"{name} = {value:.15g}" if isinstance(value, float) else f"{name} = {value}"
        for name, value in space.format_settings(row).items()
    )


def _describe_faces(peak: Peak, plan: Plan) -> str:
    """What bounds the estimate. Only the end of a range can be widened."""
    faces = peak.uncertainty.faces if peak.uncertainty else ()
    blockers = [
        f"the constraint {name}"
        if kind == "constraint"
        else f"the limit on {name}"
        if name
        else "settings at which runs fail"
        for name, kind in faces
        if kind in ("constraint", "limit")
    ]
    sentences = [f"It is bounded by {' and '.join(dict.fromkeys(blockers))}."] * bool(blockers)
    ends = [
        f"{name} ({kind}er)"
        for name, kind in faces
        if kind in ("low", "high") and _can_widen(plan.space, peak, name, kind)
    ]
    if ends and ("", "limit") not in faces:
        sentences.append(
            f"The {plan.response} may be {'lower' if plan.minimize else 'higher'} still beyond "
            f"the ranges: if you can, plan a new study with a wider range for {' and '.join(ends)}."
        )
    return " ".join(sentences) or "Confirm it with a few runs there."


def _can_widen(space: SearchSpace, peak: Peak, name: str, end: str) -> bool:
    """Whether the constraints allow a step beyond this end. A mixture's part is never widened."""
    axis, constraints = space.names.index(name), space.constraints
    settings = space.parse_rows([peak.location])[0]
    step = space.steps[axis] or 1e-3 * np.ptp(space.bounds[axis])
    settings[axis] = space.attainable_bounds[int(end == "high"), axis] + (
        step if end == "high" else -step
    )
    values = constraints.matrix @ settings
    is_violated = (values < constraints.lower) | (values > constraints.upper)
    return not is_violated[constraints.matrix[:, axis] != 0].any()
