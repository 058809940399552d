"""The curvature of many outlines, compared between groups."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from peakzoom.checks import Array, whole_number
from peakzoom.outlines.alignment import POSITION_COUNT, align_curves
from peakzoom.outlines.curvature import Curvature, curvature
from peakzoom.outlines.permutation import compute_adjusted_p_values

ALPHA = 0.05


@dataclass(frozen=True)
class OutlineComparison:
    """Aligned curvature profiles, their group means, and where the groups differ.

    Attributes
    ----------
    positions : ndarray of shape (m,)
        Fractions of the length, anticlockwise; if closed, from the first outline's first point.
    profiles : ndarray of shape (outlines, m)
        Each outline's curvature at `positions`.
    outline : ndarray of shape (m, 2)
        The mean shape at `positions`, centred, and oriented like the first outline.
    means, bands : dict
        Each group's mean profile, and its pointwise 95% interval of shape (m, 2).
    p_values : ndarray of shape (m,), or None
        For a difference between the groups at each position, corrected for all positions.
    p_value : float or None
        For a difference anywhere: the least of `p_values`.
    regions : tuple of (float, float)
        The ranges of `positions` with `p_values` of at most 0.05.
    curves : tuple of Curvature
        The unaligned result for each outline.
    """

    positions: Array = field(repr=False)
    profiles: Array = field(repr=False)
    outline: Array = field(repr=False)
    means: dict[Hashable, Array] = field(repr=False)
    bands: dict[Hashable, Array] = field(repr=False)
    p_values: Array | None = field(repr=False)
    p_value: float | None
    regions: tuple[tuple[float, float], ...]
    curves: tuple[Curvature, ...] = field(repr=False)


def compare_outlines(
    outlines: Iterable[ArrayLike | Curvature] | Mapping[Any, ArrayLike | Curvature],
    groups: Iterable[Hashable] | Mapping[Any, Hashable] | None = None,
    *,
    normalize_size: bool = False,
    permutations: int = 1999,
    rng: np.random.Generator | int | None = 0,
) -> OutlineComparison:
    """Align the curvature of outlines on a common arc length, and test where groups differ.

    The alignment removes position, rotation, start point and direction, and ignores `groups`.

    Parameters
    ----------
    outlines : sequence or mapping
        Points of shape (n, 2), or results of `curvature`; all closed or all open.
    groups : sequence or mapping, optional
        A label for each outline, by name if both are mappings. By default all are in group "all".
    normalize_size : bool
        Scale every outline to the mean length, so that only shape is compared.
    permutations : int
        The number of random relabellings in the test.
    rng : numpy.random.Generator, int or None
        The source of the relabellings.

    Returns
    -------
    OutlineComparison

    Examples
    --------
    >>> angles = np.linspace(0, 2 * np.pi, 100, endpoint=False)
    >>> widths = np.r_[np.linspace(1.5, 1.6, 6), np.linspace(2, 2.1, 6)]
    >>> ellipses = [np.column_stack([w * np.cos(angles), np.sin(angles)]) for w in widths]
    >>> compare_outlines(ellipses, groups=["a"] * 6 + ["b"] * 6).p_value < 0.01
    True
    """
    named = dict(outlines.items() if isinstance(outlines, Mapping) else enumerate(outlines))
    labels = _check_groups(groups, named, by_name=isinstance(outlines, Mapping))
    permutations = whole_number(permutations, "permutations", minimum=19, maximum=10**6)
    curves = compute_curves(named)
    if len({curve.closed for curve in curves}) > 1:
        example = next(name for name, curve in zip(named, curves, strict=True) if not curve.closed)
        raise ValueError(f"outlines must be all closed or all open, but {example!r} is open")

    profiles, outline = align_curves(curves)
    lengths = np.array([[curve.length] for curve in curves])
    if normalize_size:
        profiles *= lengths / lengths.mean()
    names = list(dict.fromkeys(labels))
    codes = np.array([names.index(label) for label in labels])
    means, bands = {}, {}
    for code, name in enumerate(names):
        members = profiles[codes == code]
        error = members.std(axis=0, ddof=1) / np.sqrt(len(members))
        means[name] = members.mean(axis=0)
        quantiles = stdtrit(len(members) - 1, [ALPHA / 2, 1 - ALPHA / 2])
        bands[name] = means[name][:, None] + np.outer(error, quantiles)

    p_values, edges = None, np.empty(0, np.intp)
    if len(names) > 1:
        generator = np.random.default_rng(rng)
        p_values = compute_adjusted_p_values(profiles, codes, permutations, generator)
        edges = np.flatnonzero(np.diff(p_values <= ALPHA, prepend=False, append=False))
    return OutlineComparison(
        positions=(np.arange(POSITION_COUNT) + 0.5) / POSITION_COUNT,
        profiles=profiles,
        outline=lengths.mean() * np.column_stack([outline.real, outline.imag]),
        means=means,
        bands=bands,
        p_values=p_values,
        p_value=None if p_values is None else float(p_values.min()),
        regions=tuple(map(tuple, (edges.reshape(-1, 2) / POSITION_COUNT).tolist())),
        curves=tuple(curves),
    )


def compute_curves(outlines: Mapping[Any, Any], **options: Any) -> list[Curvature]:
    """Return the curvature of each outline. An error names the outline."""
    curves = []
    for name, item in outlines.items():
        try:
            curves.append(item if isinstance(item, Curvature) else curvature(item, **options))
        except ValueError as error:
            raise ValueError(f"outline {name!r}: {error}") from None
    return curves


def _check_groups(groups: Any, outlines: Mapping[Any, Any], by_name: bool) -> list[Hashable]:
    """Return one label for each outline."""
    if len(outlines) < 2:
        raise ValueError(f"a comparison needs at least 2 outlines, got {len(outlines)}")
    if groups is None:
        return ["all"] * len(outlines)
    if isinstance(groups, Mapping) or (by_name and hasattr(groups, "keys")):
        if absent := [name for name in outlines if name not in groups]:
            raise ValueError(f"groups has no label for outline {absent[0]!r}")
        groups = [groups[name] for name in outlines]
    labels = [label.item() if isinstance(label, np.generic) else label for label in groups]
    if len(labels) != len(outlines):
        raise ValueError(f"groups has {len(labels)} labels for {len(outlines)} outlines")
    for name, label in zip(outlines, labels, strict=True):
        if label is None or (label == label) is not True:  # NaN and pandas.NA are not.
            raise ValueError(f"the group of outline {name!r} is missing")
    label, count = Counter(labels).most_common()[-1]
    if count < 2:
        raise ValueError(f"each group needs at least 2 outlines, but {label!r} has 1")
    return labels
