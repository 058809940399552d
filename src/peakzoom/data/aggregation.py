"""Reduce any number of observations to a few hundred means, finest near the highest values."""

from dataclasses import dataclass

import numpy as np

from peakzoom.checks import Array
from peakzoom.data.observations import Index, Observations, embed_points

# A group of cells is ranked by its best mean less this many standard errors.
_CONFIDENCE_MULTIPLE = 2.5
# The priority of a split halves about this far below the best mean, as a fraction of the range.
_RELEVANT_DEPTH = 0.3
_CODE_BITS = 62


@dataclass(frozen=True, eq=False)
class AggregatedObservations:
    """The `mean` of `count` values at each site, which is a set of replicates or a small cell.

    `x` (m, D) holds embedded centroids and `block_fractions` (m, blocks) the composition of each
    site. `scatter` is the sum of squares among exact replicates, on `pure_df` degrees of freedom.
    `cell_axes` (m, numeric, numeric) has rows whose outer products sum to a cell's covariance, and
    is None if no distinct points were merged. `site_index` maps observations to sites, and
    `distinct_rows` has one observation from each set of replicates. `max_noise` bounds the noise
    variance by the differences between neighbours, if any were merged.
    """

    x: Array
    mean: Array
    count: Array
    scatter: Array
    pure_df: Array
    block_fractions: Array
    cell_axes: Array | None
    site_index: Index
    distinct_rows: Index
    max_noise: float

    @property
    def is_deterministic(self) -> bool:
        """Whether there are replicates and all agree, so that any noise repeats exactly."""
        return bool(self.pure_df.any() and self.scatter.sum() < 1e-20)


def group_replicates(points: Array, block: Index) -> tuple[Index, Index]:
    """Return each row's group of equal points and blocks, and the size of each group."""
    # Sorting one irrational combination is far faster than sorting rows.
    weights = np.sqrt(np.arange(points.shape[1] + 1) + np.pi)
    key = block * weights[-1]
    for column, weight in zip(points.T, np.exp(weights), strict=False):
        key = key + weight * column
    _, group, count = np.unique(key, return_inverse=True, return_counts=True)
    return group, count


def aggregate_observations(
    data: Observations, level_counts: Index, max_sites: int
) -> AggregatedObservations:
    """Merge replicates, and then neighbours until at most `max_sites` sites remain."""
    group, count = group_replicates(data.points, data.block)
    total = np.bincount(group, data.values)
    scatter = np.bincount(group, (data.values - (total / count)[group]) ** 2)
    member = np.empty(len(count), dtype=np.intp)
    member[group] = np.arange(len(group))
    points, site = data.points[member], np.arange(len(count))
    is_merged, max_noise = len(count) > max_sites, np.inf
    if is_merged:
        unit_points = np.where(level_counts, (points + 0.5) / np.maximum(level_counts, 1), points)
        site, max_noise = _partition_points(unit_points, total, count, max_sites)
    site_count = np.bincount(site, count)

    def average(values: Array) -> Array:
        return np.bincount(site, count * values) / site_count

    embedded = embed_points(points, level_counts).T
    x = np.array([average(column) for column in embedded])
    cell_axes = None
    if is_merged and (size := int(np.sum(level_counts == 0))):
        offsets = embedded[:size] - x[:size, site]
        covariance = np.zeros((len(site_count), size, size))
        for row, column in zip(*np.tril_indices(size), strict=True):
            covariance[:, row, column] = average(offsets[row] * offsets[column])
        cell_axes = np.linalg.cholesky(covariance + 1e-14 * np.eye(size)).mT
    shape = len(site_count), len(data.is_shifted)
    blocks = np.bincount(site * shape[1] + data.block[member], count, np.prod(shape))
    return AggregatedObservations(
        x.T.copy(),
        np.bincount(site, total) / site_count,
        site_count,
        np.bincount(site, scatter),
        np.bincount(site, count - 1),
        blocks.reshape(shape) / site_count[:, None],
        cell_axes,
        site[group],
        member,
        max_noise,
    )


def _compute_morton_codes(points: Array) -> Index:
    """Interleave the coordinates' bits, so that sorting lists the leaves of a k-d tree."""
    dimension = points.shape[1]
    bit_count = min(_CODE_BITS // dimension, 16)
    integers = np.arange(2**bit_count)
    spread = sum((integers >> bit & 1) << bit * dimension for bit in range(bit_count))
    cells = np.clip(points * 2**bit_count, 0, 2**bit_count - 1).astype(np.intp)
    return np.bitwise_or.reduce(np.take(spread, cells.T) << np.arange(dimension)[:, None])


def _partition_points(
    points: Array, total: Array, count: Index, max_cells: int
) -> tuple[Index, float]:
    """Return each point's cell in a pruned k-d tree, and the variance between neighbours.

    A node is split first if its subtree explains much of the response and holds a high mean.
    """
    codes, leaf = np.unique(_compute_morton_codes(points), return_inverse=True)
    if len(codes) <= max_cells:
        return leaf, np.inf
    leaf_total, leaf_count = np.bincount(leaf, total), np.bincount(leaf, count)
    mean = leaf_total / leaf_count
    squares = np.diff(mean) ** 2 / (1 / leaf_count[1:] + 1 / leaf_count[:-1])
    # For normal noise the two agree. The second keeps rare events from forcing splits.
    noise = max(squares.mean(), np.quantile(squares, 0.995) / 7.9)
    totals, counts = (np.append(0, np.cumsum(values)) for values in (leaf_total, leaf_count))
    # The boundary between two adjacent leaves is the split of one node, at their top differing bit.
    difference = codes[1:] ^ codes[:-1]
    heights = np.frexp(difference & ~(difference >> 1))[1].astype(np.int8)
    order = np.argsort(heights, kind="stable")
    start_of, stop_of = np.arange(-1, len(codes)), np.arange(1, len(codes) + 1)
    # Each merged run of leaves keeps its subtree's maxima at the index of its first leaf.
    best = mean - _CONFIDENCE_MULTIPLE * np.sqrt(noise / leaf_count)
    gain = np.zeros(len(codes))
    node_best, node_gain = np.empty((2, len(heights)))
    for nodes in np.split(order, np.flatnonzero(np.diff(heights[order])) + 1):
        middle = nodes + 1
        start, stop = start_of[middle], stop_of[middle]
        left, right = counts[middle] - counts[start], counts[stop] - counts[middle]
        left_total, right_total = totals[middle] - totals[start], totals[stop] - totals[middle]
        size = 2.0 ** ((int(heights[nodes[0]]) - int(heights.max())) / points.shape[1])
        weight = left * right / (left + right)
        observed = weight * (left_total / left - right_total / right) ** 2
        # The response has unit spread, so a split is expected to separate means by about its size.
        expected = weight * size**2
        observed = np.maximum(observed - 2 * np.log(len(codes)) * noise, 0)
        # A far larger difference marks a narrow peak, which needs its flanks resolved.
        own = expected + observed * np.clip(observed / expected / 10**2, 1, 10**2)
        node_gain[nodes] = gain[start] = np.maximum(np.maximum(gain[start], gain[middle]), own)
        own = (left_total + right_total) / (left + right)
        own -= _CONFIDENCE_MULTIPLE * np.sqrt(noise / (left + right))
        node_best[nodes] = best[start] = np.maximum(np.maximum(best[start], best[middle]), own)
        start_of[stop], stop_of[start] = start, stop
    depth = (best[0] - node_best) / (best[0] - np.quantile(mean, 0.25) + np.sqrt(noise) + 1e-100)
    priority = node_gain * (1 + 1e-6 * heights) / (1 + (depth / _RELEVANT_DEPTH) ** 2)
    is_split = np.zeros(len(codes), dtype=bool)
    is_split[1:][np.argsort(-priority.astype(np.float32), kind="stable")[: max_cells - 1]] = True
    return np.cumsum(is_split)[leaf], noise
