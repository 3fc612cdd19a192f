"""Xu's fuzzy decision and FISEN's entropy: per-class sums of relations that decrease with the Chebyshev distance.

>>> X, y = np.random.default_rng(0).random((2, 30)), np.arange(30) % 3
>>> rows = ClassSortedRows.from_columns(X, y)
>>> R = (1 - abs(X[:, :, None] - X[:, None])).min(axis=0)  # Xu's eq. 7, the minimum over the features
>>> granules = R * (R >= 0.6)  # eq. 3
>>> decision = granules @ np.eye(3)[y] / granules.sum(axis=1, keepdims=True)  # eq. 4
>>> assert np.allclose(compute_fuzzy_decision(rows, reach=1 - 0.6), decision)
>>> r = np.maximum(1 - (1 - R) / 0.25, 0)  # FISEN's relation
>>> H = np.log2(r.sum(axis=1) / (r * (y[:, None] == y)).sum(axis=1)).mean()
>>> assert np.allclose(compute_fuzzy_conditional_entropies(rows, [0], np.array([1]), radius=0.25), H)

No relation is stored. The rows are sorted by class, so a class's sum reads contiguous values, one tile at a time.
The distances on the selected features are reused for every candidate, and a tile with no row in range is skipped.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from fuzzysel.core.arrays import FloatArray, IntArray, compile_simd_kernel, map_column_batches

_TILE_SIZE = 512  # rows that the others are compared with at a time, few enough to stay in the CPU cache
_SIMD_WIDTH = 8  # classes are padded to multiples of this, so that no loop has a scalar remainder
_PADDING_VALUE = -2.0  # outside every radius around a scaled value, which is non-negative
_ROWS_PER_BATCH = 256
_CANDIDATES_PER_BATCH = 128


class ClassSortedRows(NamedTuple):
    """Scaled rows sorted by class, with padding after each class.

    Attributes
    ----------
    values : ndarray of shape (n_features, n_padded_rows)
    class_offsets : ndarray of shape (n_classes + 1,)
        Class c, with its padding, is ``values[:, class_offsets[c] : class_offsets[c + 1]]``.
    row_indices : ndarray of shape (n_rows,)
        The index in `values` of each original row.
    """

    values: FloatArray
    class_offsets: IntArray
    row_indices: IntArray

    @classmethod
    def from_columns(cls, columns: FloatArray, y: IntArray) -> Self:
        """Sort the rows of `columns`, of shape (n_features, n_rows), by their class `y`."""
        class_sizes = np.bincount(y)
        padding = -class_sizes % _SIMD_WIDTH
        class_offsets = np.concatenate([[0], np.cumsum(class_sizes + padding)])
        row_indices = np.empty_like(y)
        row_indices[np.argsort(y, kind="stable")] = np.arange(len(y))
        row_indices += (np.cumsum(padding) - padding)[y]
        values = np.full((len(columns), class_offsets[-1]), _PADDING_VALUE)
        values[:, row_indices] = columns
        return cls(values, class_offsets, row_indices)


def compute_fuzzy_decision(rows: ClassSortedRows, reach: float) -> FloatArray:
    """Compute eq. 4: each class's fraction of a row's summed relation to the rows within distance `reach`.

    Returns
    -------
    decision : ndarray of shape (n_rows, n_classes)
        In the original row order.
    """
    all_features = np.arange(len(rows.values))
    kernel = partial(_sum_relations_by_class, rows.values, rows.class_offsets, all_features, reach)
    sums = map_column_batches(kernel, rows.row_indices, max_batch_size=_ROWS_PER_BATCH)
    decision: FloatArray = sums / sums.sum(axis=1, keepdims=True)
    return decision


def compute_fuzzy_conditional_entropies(
    rows: ClassSortedRows, picked: Sequence[int], candidates: IntArray, radius: float
) -> FloatArray:
    """Compute FISEN's conditional entropy of the class, on the features `picked` plus each candidate in turn.

    Returns
    -------
    entropies : ndarray of shape (n_candidates,)
    """
    selected = np.array(picked, np.intp)

    def compute_batch(features: IntArray) -> FloatArray:
        within, between = _sum_relations_within_and_between(
            rows.values, rows.class_offsets, selected, radius, features
        )
        ratios = between / (within + radius)  # `radius` is a row's term with itself
        entropies: FloatArray = np.log2(1 + ratios.take(rows.row_indices, axis=1)).mean(axis=1)
        return entropies

    return map_column_batches(compute_batch, candidates, max_batch_size=_CANDIDATES_PER_BATCH)


@compile_simd_kernel
def _compute_tile_distances(
    values: FloatArray,
    features: IntArray,
    i: int,
    start: np.uint64,
    size: np.uint64,
    radius: float,
    distances: FloatArray,
) -> bool:
    """Write ``abs(values[features, start : start + size] - values[features, i, None]).max(axis=0)`` into `distances`.

    Returns False as soon as all of them exceed `radius`. They are then only lower bounds.
    """
    for k in range(size):
        distances[k] = 0.0
    last = len(features) - 1
    for index in range(0, len(features), 3):  # three features per load and store of a distance
        f0 = features[index]
        f1 = features[min(index + 1, last)]
        f2 = features[min(index + 2, last)]
        n_in_range = 0
        x0 = values[f0, i]
        x1 = values[f1, i]
        x2 = values[f2, i]
        for k in range(size):
            delta0 = abs(values[f0, start + k] - x0)
            delta1 = abs(values[f1, start + k] - x1)
            delta2 = abs(values[f2, start + k] - x2)
            distance = max(max(distances[k], delta0), max(delta1, delta2))
            distances[k] = distance
            n_in_range += distance <= radius
        if not n_in_range:
            return False
    return True


@compile_simd_kernel
def _sum_relations_by_class(
    values: FloatArray, class_offsets: IntArray, features: IntArray, radius: float, rows: IntArray
) -> FloatArray:
    """Sum ``(1 - distance) * (distance <= radius)`` over each class, as (len(rows), n_classes)."""
    sums = np.zeros((len(rows), len(class_offsets) - 1))
    distances = np.empty(_TILE_SIZE)
    for c in range(len(class_offsets) - 1):
        for start in range(class_offsets[c], class_offsets[c + 1], _TILE_SIZE):
            size = np.uint64(min(_TILE_SIZE, class_offsets[c + 1] - start))
            for index, i in enumerate(rows):
                if _compute_tile_distances(values, features, i, np.uint64(start), size, radius, distances):
                    total = 0.0
                    for k in range(size):
                        total += (1 - distances[k]) * (distances[k] <= radius)
                    sums[index, c] += total
    return sums


@compile_simd_kernel
def _sum_relations_within_and_between(
    values: FloatArray, class_offsets: IntArray, selected: IntArray, radius: float, candidates: IntArray
) -> FloatArray:
    """Sum ``max(radius - distance, 0)`` over the other rows of each row's class, and over the other classes.

    The result has shape (2, n_candidates, n_padded_rows). The relation is symmetric, so a row is compared only with
    later rows, and each pair adds to the sums of both.
    """
    sums = np.zeros((2, len(candidates), class_offsets[-1]))
    distances = np.empty((4, _TILE_SIZE))
    for tile_start in range(0, class_offsets[-1], _TILE_SIZE):
        tile_stop = min(tile_start + _TILE_SIZE, class_offsets[-1])
        for c in range(len(class_offsets) - 1):
            for i in range(class_offsets[c], min(class_offsets[c + 1], tile_stop), 4):
                same_class = (i - i % _SIMD_WIDTH, class_offsets[c + 1])
                later_classes = (class_offsets[c + 1], tile_stop)
                for sum_index, (low, high) in enumerate((same_class, later_classes)):
                    low = max(low, tile_start)
                    high = min(high, tile_stop)
                    start = np.uint64(low)
                    size = np.uint64(max(high - low, 0))
                    any_in_range = False
                    for offset in range(4 if size else 0):
                        any_in_range |= _compute_tile_distances(
                            values, selected, i + offset, start, size, radius, distances[offset]
                        )
                        # Exclude the row itself, and earlier rows, whose pairs are already counted.
                        distances[offset, : max(i + offset + 1 - low, 0)] = radius
                    if any_in_range:
                        _add_pair_terms(
                            values, candidates, i, start, size, distances, radius, sums[sum_index]
                        )
    return sums


@compile_simd_kernel
def _add_pair_terms(
    values: FloatArray,
    candidates: IntArray,
    i: int,
    start: np.uint64,
    size: np.uint64,
    distances: FloatArray,
    radius: float,
    sums: FloatArray,
) -> None:
    """Add to `sums` the terms that pair the four rows from `i` with the `size` rows from `start`.

    With four rows at a time, each load and store of another row covers four pairs.
    """
    for index, f in enumerate(candidates):
        x = values[f, i], values[f, i + 1], values[f, i + 2], values[f, i + 3]
        total0 = total1 = total2 = total3 = 0.0
        for k in range(size):
            value = values[f, start + k]
            term0 = max(radius - max(distances[0, k], abs(value - x[0])), 0.0)
            term1 = max(radius - max(distances[1, k], abs(value - x[1])), 0.0)
            term2 = max(radius - max(distances[2, k], abs(value - x[2])), 0.0)
            term3 = max(radius - max(distances[3, k], abs(value - x[3])), 0.0)
            total0 += term0
            total1 += term1
            total2 += term2
            total3 += term3
            sums[index, start + k] += term0 + term1 + term2 + term3
        for offset, total in enumerate((total0, total1, total2, total3)):
            sums[index, i + offset] += total
