"""From the input of `locate` to the model's observations."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from peakzoom.analysis.inputs import MISSING_LABELS, InputData
from peakzoom.analysis.spaces import DataSpace
from peakzoom.checks import Array
from peakzoom.data.observations import Index, Mask, Observations, embed_points
from peakzoom.models.posterior import Limits, Posterior, fit_posterior
from peakzoom.peak import Stage
from peakzoom.space.factors import Choice, Factor, normalize_level
from peakzoom.space.rows import parse_number
from peakzoom.space.search_space import SearchSpace

# Settings are mistyped if a gap of this many times the others' range separates them, and if they
# are at most this fraction of the rows.
_MIN_GAP, _MAX_MISTYPED_FRACTION = 20, 0.05
# A contrast is confounded if less than this fraction of its variance is within blocks.
_MIN_WITHIN_VARIANCE = 1e-6


@dataclass(frozen=True, eq=False)
class Dataset:
    """The model's rows, sorted by block: their indices `rows` in the input, and their `settings`.

    `y` is the response to maximize. `mistyped` has the indices of rows with extreme settings.
    """

    spaces: DataSpace
    rows: Index
    settings: Array
    y: Array
    block: Index
    block_names: tuple[str, ...]
    constrained: dict[str, tuple[Array, Limits]]
    mistyped: Index
    stages: tuple[Stage, ...]

    @classmethod
    def from_inputs(cls, data: InputData, limits: dict[str, Limits], **declared: Any) -> Self:
        """Successful rows define the space. `declared` goes to `DataSpace.from_columns`."""
        used = measured = np.flatnonzero(np.isfinite(data.y))
        dimension, block_count = len(data.columns), len(np.unique(data.block[used]))
        if len(used) <= dimension + block_count:
            raise ValueError(
                f"{dimension} factor(s) in {block_count} block(s) need at least "
                f"{dimension + block_count + 1} measurements, got {len(used)}"
            )
        is_mistyped = _find_mistyped_settings(data, used)
        used, mistyped = used[~is_mistyped], used[is_mistyped]
        spaces, values = DataSpace.from_columns(data.columns, used, **declared)
        space = spaces.inferred
        _check_blocks(space, space.transform(values), data.block[used])
        if space.constraints.is_physical.any():  # The parts of a mixture may be rounded.
            values = space.inverse_transform(space.project(space.transform(values)))
        settings = np.empty((len(data.y), dimension))
        settings[used], others = values, np.setdiff1d(np.arange(len(data.y)), used, True)
        cells = [np.asarray(column.take(others), dtype=object) for column in data.columns.values()]
        settings[others] = np.column_stack(
            list(map(_parse_cells, cells, space.factors, strict=True))
        )
        order = np.argsort(data.block, kind="stable")
        # A failed run at a level that never worked, or at log(0), has no model coordinates.
        is_modelled = np.all(np.isfinite(settings) & ~(space.is_log & (settings <= 0)), axis=1)
        is_modelled[mistyped] = False
        # A failed row without settings was never run, so it is not counted.
        is_run = np.ones(len(data.y), bool)
        is_run[others] = ~np.isin(np.array(cells).astype(str), MISSING_LABELS).any(axis=0)
        is_run[measured] = True
        x, is_unparsed = space.format_rows(np.nan_to_num(settings)), np.isnan(settings[others])
        originals = np.where(space.level_counts, np.array(cells).T, np.nan)
        x[others] = np.where(is_unparsed, originals, x[others])
        runs, rows = order[is_run[order]], order[(is_modelled & is_run)[order]]
        stages = tuple(
            Stage(x[part], data.y[part], {name: v[part] for name, v in data.responses.items()})
            for part in np.split(runs, np.flatnonzero(np.diff(data.block[runs])) + 1)
        )
        constrained = {name: (data.responses[name][rows], ends) for name, ends in limits.items()}
        columns = settings[rows], data.y[rows], data.block[rows]
        return cls(spaces, rows, *columns, data.block_names, constrained, mistyped, stages)

    @property
    def reference_block(self) -> int:
        """The first block that has a successful run."""
        return int(self.block[np.isfinite(self.y).argmax()])

    def fit(self, space: SearchSpace) -> Posterior:
        is_shifted = np.full(len(self.block_names), len(self.block_names) > 1)
        points = space.transform(self.settings)
        observations = Observations(points, self.y, self.block, is_shifted, self.reference_block)
        return fit_posterior(space, observations, self.constrained)


def _parse_cells(cells: np.ndarray, factor: Factor) -> Array:
    """Return settings, with NaN for a cell that is not a number or not a level."""
    if not isinstance(factor, Choice):
        return np.fromiter(map(parse_number, cells), float)
    indices = {normalize_level(level): index for index, level in enumerate(factor.levels)}
    return np.array([indices.get(normalize_level(cell), np.nan) for cell in cells], float)


def _find_mistyped_settings(data: InputData, rows: Index) -> Mask:
    """Mark the few rows that would stretch a range until the others could not be told apart."""
    is_extreme, numeric = np.zeros(len(rows), bool), []
    bulk_size = max(20, 5 * len(data.columns), round(len(rows) * (1 - _MAX_MISTYPED_FRACTION)))
    for column in data.columns.values():
        with suppress(TypeError, ValueError):
            if str(column.dtype) != "category":
                numeric.append(column.take(rows).astype(float))
    for values in (sign * v for v in numeric for sign in (1, -1) if np.isfinite(v).all()):
        tail = np.sort(values)[bulk_size - 1 :]
        spreads = tail[:-1] - values.min()
        is_gap = (spreads > 0) & (np.diff(tail) / _MIN_GAP > spreads)
        # Do not flag extreme settings that include argmax(y).
        if is_gap.any() and values[data.y[rows].argmax()] <= tail[is_gap.argmax()]:
            is_extreme |= values > tail[is_gap.argmax()]
    # A factor that varies only among those rows is what explains them.
    return is_extreme & (not is_extreme.any() or all(np.ptp(v[~is_extreme]) for v in numeric))


def _check_blocks(space: SearchSpace, points: Array, block: Index) -> None:
    if block.min() == block.max():
        return
    z = embed_points(points, space.level_counts)
    z = (z - z.mean(axis=0)) / z.std(axis=0)
    sizes = np.bincount(block)[block]
    within = np.array([column - np.bincount(block, column)[block] / sizes for column in z.T])
    # Mixtures and indicator columns have directions with no variance at all, which are skipped.
    variances, axes = np.linalg.eigh(z.T @ z)
    whitening = (axes / np.sqrt(np.abs(variances) + 1e-300))[:, variances > 1e-4 * variances[-1]]
    fractions, contrasts = np.linalg.eigh(whitening.T @ within @ within.T @ whitening)
    if fractions[0] < _MIN_WITHIN_VARIANCE:
        weights, counts = np.abs(whitening @ contrasts[:, 0]), space.level_counts
        owners = np.append(np.flatnonzero(counts == 0), np.repeat(range(len(counts)), counts))
        names = (repr(space.names[k]) for k in np.unique(owners[weights > 0.01 * weights.max()]))
        raise ValueError(
            f"the effect of {', '.join(names)} cannot be told from that of the blocks, because it "
            "does not vary within them: leave out the factor or the blocks"
        )
