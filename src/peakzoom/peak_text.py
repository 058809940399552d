"""A Peak as plain text or HTML: a heading, a table of estimates and some remarks."""

import math
from collections.abc import Iterator
from html import escape
from typing import Any

# The fields of `Peak.to_dict()`, with infinite and NaN values still in place.
type Fields = dict[str, Any]
type Row = tuple[str, str, str]

_STATUS_DESCRIPTIONS = {
    "interior": "a single {kind} inside the bounds",
    "boundary": "the {kind} is on or very near the edge of the region searched",
    "ridge": "in some direction the data do not fix the location",
    "ambiguous": "the data do not tell this {kind} from a rival elsewhere",
    "flat": "the response does not vary by more than its noise",
}
_MAX_LISTED_LEVELS = 4


def format_text(peak: Fields) -> str:
    rows = list(_build_rows(peak))
    name_width, value_width = (max(len(row[column]) for row in rows) for column in (0, 1))
    table = (f"{a:<{name_width}}  {b:>{value_width}}  {c}".rstrip() for a, b, c in rows)
    return "\n".join([*_build_heading(peak), *table, *_build_remarks(peak)])


def format_html(peak: Fields) -> str:
    def wrap_texts(tag: str, texts: Iterator[str] | Row) -> str:
        return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)

    header, *rows = _build_rows(peak)
    body = "".join(f"<tr>{wrap_texts('td', row)}</tr>" for row in rows)
    # These classes stop MathJax from reading "$...$" in a name as a formula.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore">{wrap_texts("p", _build_heading(peak))}'
        f"<table><thead><tr>{wrap_texts('th', header)}</tr></thead><tbody>{body}</tbody></table>"
        f"{wrap_texts('p', _build_remarks(peak))}</div>"
    )


def format_probability(probability: float) -> str:
    """Return a percentage. An estimated probability is never shown as 0% or 100%."""
    return "<1%" if probability < 0.01 else ">99%" if probability > 0.99 else f"{probability:.0%}"


def _build_heading(peak: Fields) -> Iterator[str]:
    kind, batch_count = "minimum" if peak["minimum"] else "maximum", len(peak["stages"])
    failed = f" ({peak['n_failed']:,} failed)" if peak["n_failed"] else ""
    yield (
        f"{kind.capitalize()} from {peak['n_evaluations']:,} measurements{failed} "
        f"in {batch_count:,} batch{'' if batch_count == 1 else 'es'}"
    )
    if status := peak["status"]:
        yield f"Status: {status} ({_STATUS_DESCRIPTIONS[status].format(kind=kind)})"


def _build_rows(peak: Fields) -> Iterator[Row]:
    estimates = [*peak["settings"].items(), ("height", peak["height"])]
    if peak["status"] is None:
        yield "", "estimate", ""
        yield from ((name, f"{value:.6g}", "") for name, value in estimates)
        return
    yield "", "estimate", f"{100 * peak['level']:g}% interval"
    intervals = [*peak["location_interval"], peak["height_interval"]]
    for (name, value), (low, high) in zip(estimates, intervals, strict=True):
        if math.isnan(low):  # a Choice
            yield name, str(value), ""
        elif isinstance(value, int):
            yield name, str(value), f"{low:z.0f} to {high:z.0f}"
        elif name in peak["region"]["log"] and 0 < 2 * low < high:
            # A fixed number of decimals would round the low end to 0.
            yield name, f"{value:.4g}", " to ".join(f"{float(f'{x:.3g}'):g}" for x in (low, high))
        else:
            limits = (_format_number(end, low, high, 2) for end in (low, high))
            yield name, _format_number(value, low, high, 4), " to ".join(limits)


def _build_remarks(peak: Fields) -> Iterator[str]:
    for name, probabilities in peak["choice_probabilities"].items():
        ranked = sorted(probabilities.items(), key=lambda item: -item[1])
        if len(others := ranked[_MAX_LISTED_LEVELS:]) > 1:
            ranked[_MAX_LISTED_LEVELS:] = [(f"the other {len(others)}", sum(p for _, p in others))]
        listed = ", ".join(f"{level} {format_probability(p)}" for level, p in ranked)
        yield f"Chance of being the best {name}: {listed}."
    for name, probability in peak["constraint_probabilities"].items():
        yield f"Chance that {name} is within its limits: {format_probability(probability)}."
    if peak["lack_of_fit"] and (p_value := peak["lack_of_fit"]["p_value"]) < 0.01:
        shown = "< 0.0001" if p_value < 1e-4 else f"= {p_value:.2g}"
        yield f"The replicates show that the surface fits imperfectly (p {shown})."
    yield from peak["notes"]
    if resolution := peak["resolution"]:
        yield (
            f"A peak with a radius under {100 * resolution:.2g}% of the ranges could lie unseen "
            "between the runs."
            if resolution < 0.5
            else "The runs are so far apart that only a peak as wide as the ranges is sure to show."
        )


def _format_number(value: float, low: float, high: float, digits: int) -> str:
    """Round `value` at significant digit `digits` of `high - low`, keeping at least 3 digits."""
    if not (0 < high - low < math.inf):
        return f"{value:.10g}"
    first = math.floor(math.log10(max(abs(low), abs(high))))
    last = max(min(math.floor(math.log10(high - low)) + 1 - digits, first - 2), first - 14)
    return f"{value:z.{max(-last, 0)}f}" if -5 < first < 9 else f"{value:.{first - last}e}"
