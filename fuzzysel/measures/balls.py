"""Counts of the balls that contain each row, under the Chebyshev distance on a subset of the features.

In NumPy, for the features ``subset``::

    contains = abs(rows[:, :, None] - centres[:, None, :]) <= radii
    counts = contains[subset].all(axis=0).sum(axis=1)

Along one feature, a ball contains an interval of the sorted rows. So a sweep over the sorted rows keeps one bit for
each ball, toggled where its interval begins and where it ends. Intersecting features and counting then take one
instruction for 64 balls or more.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fuzzysel.core.arrays import (
    BoolArray,
    CodeArray,
    FloatArray,
    IntArray,
    compile_kernel,
    count_ones,
    map_column_batches,
    map_slices,
)

BitsetArray = NDArray[np.uint64]

_TILE_SIZE = 2048  # balls per sweep; the limit keeps memory linear in the number of rows
_WORD_BITS = 64  # ball k is bit k % _WORD_BITS of word k // _WORD_BITS
_BEGIN, _END = range(2)  # the last axis of `intervals`

# Approximate costs per value, in simple operations, from which `map_slices` sizes its batches.
_SORT_COST = 8
_BISECTION_COST = 16


class SortedColumns(NamedTuple):
    """Rows sorted along each feature.

    Attributes
    ----------
    order : ndarray of shape (n_features, n_rows)
        The row indices that sort each feature.
    values : ndarray of shape (n_features, n_rows)
        The sorted values.
    """

    order: IntArray
    values: FloatArray

    @classmethod
    def from_columns(cls, columns: FloatArray) -> Self:
        """Sort each feature of `columns`, of shape (n_features, n_rows)."""
        order = np.empty(columns.shape, np.intp)
        values = np.empty(columns.shape)

        def sort_batch(features: slice) -> None:
            order[features] = np.argsort(columns[features])
            values[features] = np.sort(columns[features])

        map_slices(sort_batch, len(columns), _SORT_COST * columns.shape[1])
        return cls(order, values)


class ChebyshevBalls:
    """Closed Chebyshev balls, indexed against a set of rows.

    Parameters
    ----------
    rows : SortedColumns
        The rows for which containing balls are counted.
    centres : ndarray of shape (n_features, n_balls)
    radii : float or ndarray of shape (n_balls,)
    """

    def __init__(self, rows: SortedColumns, centres: FloatArray, radii: FloatArray | float) -> None:
        n_features, n_balls = centres.shape
        ball_radii = np.full(n_balls, radii)
        self._order = rows.order
        self._intervals = np.empty((n_features, n_balls, 2), np.uint32)

        def index_batch(features: slice) -> None:
            _find_intervals(rows.values[features], centres[features], ball_radii, self._intervals[features])

        map_slices(index_batch, n_features, _BISECTION_COST * n_balls)

    def count_with_each_candidate(self, picked: Sequence[int], candidates: IntArray) -> CodeArray:
        """Count the balls that contain each row, on the features `picked` plus each candidate in turn.

        Returns
        -------
        counts : ndarray of shape (n_candidates, n_rows)
        """
        return self._count_balls(np.array(picked, np.intp), candidates, leave_one_out=False)

    def count_without_each_feature(self) -> CodeArray:
        """Count the balls that contain each row, on all features except each one in turn.

        Returns
        -------
        counts : ndarray of shape (n_features, n_rows)
        """
        n_features, n_balls, _ = self._intervals.shape
        if n_features == 1:  # with no feature left, every ball contains every row
            return np.full(self._order.shape, n_balls, np.uint32)
        all_features = np.arange(n_features)
        return self._count_balls(all_features, all_features, leave_one_out=True)

    def _count_balls(self, selected: IntArray, candidates: IntArray, leave_one_out: bool) -> CodeArray:
        def count_batch(tile_starts: IntArray) -> CodeArray:
            kernel = partial(
                _count_in_tiles, self._order, self._intervals, tile_starts, selected, leave_one_out
            )
            return map_column_batches(kernel, candidates)[None]

        # Threads divide the tiles or, if there is only one tile, the candidates.
        n_balls = self._intervals.shape[1]
        batch_counts = map_column_batches(count_batch, np.arange(0, n_balls, _TILE_SIZE))
        counts: CodeArray = (
            batch_counts[0] if len(batch_counts) == 1 else batch_counts.sum(axis=0, dtype=np.uint32)
        )
        return counts


@compile_kernel
def _find_intervals(
    sorted_values: FloatArray, centres: FloatArray, radii: FloatArray, intervals: CodeArray
) -> None:
    """Write into `intervals` where each ball begins and ends among the sorted rows::

        intervals[f, :, _BEGIN] = np.searchsorted(sorted_values[f], centres[f] - radii, "left")
        intervals[f, :, _END] = np.searchsorted(sorted_values[f], centres[f] + radii, "right")

    All the binary searches advance together without a branch, so they compile to SIMD.
    """
    endpoints = np.empty(2 * len(radii))
    positions = np.empty(2 * len(radii), np.uint64)
    for f in range(len(centres)):
        values = sorted_values[f]
        n_remaining = sorted_values.shape[1] + 1
        for k, radius in enumerate(radii):
            centre = centres[f, k]
            endpoints[2 * k] = centre - radius
            endpoints[2 * k + 1] = np.nextafter(centre + radius, np.inf)
        positions.fill(0)
        while n_remaining > 1:
            half = np.uint64(n_remaining // 2)
            for k in range(len(endpoints)):
                positions[k] += half * np.uint64(values[positions[k] + half - np.uint64(1)] < endpoints[k])
            n_remaining -= n_remaining // 2
        for k in range(len(radii)):
            intervals[f, k, _BEGIN] = positions[2 * k]
            intervals[f, k, _END] = positions[2 * k + 1]


@compile_kernel
def _prepare_sweep(
    order: IntArray, intervals: CodeArray, is_active: BoolArray, toggles: BitsetArray
) -> tuple[IntArray, CodeArray]:
    """Return the active rows in order along one feature, and each one's slot in `toggles`.

    This fills ``toggles[slot]`` with the bitset of the balls that begin or end at that row. Rows where none does
    use slot 0, which stays empty, so the size of `toggles` is bounded by the number of balls.
    """
    rows = np.empty(len(order), np.intp)
    n_active_before = np.empty(len(order) + 1, np.uint32)
    n_active = np.uint64(0)
    for position, row in enumerate(order):
        rows[n_active] = row
        n_active_before[position] = n_active
        n_active += np.uint64(is_active[np.uint64(row)])
    n_active_before[-1] = n_active

    # Mark the rows at which an interval begins or ends, then number them from 1.
    slots = np.zeros(n_active + np.uint64(1), np.uint32)
    n_slots = np.uint32(0)
    for k in range(len(intervals)):
        for side in range(2):
            slots[n_active_before[intervals[k, side]]] = 1
    for index in range(len(slots)):
        n_slots += slots[index]
        slots[index] *= n_slots

    for slot in range(n_slots + 1):
        for word_index in range(toggles.shape[1]):
            toggles[slot, word_index] = 0
    for k in range(np.uint64(len(intervals))):
        word = k // np.uint64(_WORD_BITS)
        bit = np.uint64(1) << k % np.uint64(_WORD_BITS)
        for side in range(2):
            toggles[slots[n_active_before[intervals[k, side]]], word] ^= bit
    return rows[:n_active], slots


@compile_kernel
def _count_in_tiles(
    order: IntArray,
    intervals: CodeArray,
    tile_starts: IntArray,
    selected: IntArray,
    leave_one_out: bool,
    candidates: IntArray,
) -> CodeArray:
    """Count the balls of some tiles that contain each row, as (n_candidates, n_rows).

    Each candidate is added to `selected` or, if `leave_one_out`, removed from it.
    """
    n_rows = order.shape[1]
    n_words = (min(_TILE_SIZE, intervals.shape[1]) + _WORD_BITS - 1) // _WORD_BITS
    counts = np.zeros((len(candidates), n_rows), np.uint32)
    toggles = np.empty((min(n_rows, 2 * _TILE_SIZE) + 2, n_words), np.uint64)
    # The balls that contain each row along all selected features, and along all but at most one of them.
    inside = np.empty((n_rows, n_words), np.uint64)
    almost_inside = np.zeros((n_rows if leave_one_out else 0, n_words), np.uint64)
    is_active = np.empty(n_rows, np.bool_)  # later sweeps skip a row that no ball contains
    for start in tile_starts:
        is_active.fill(True)
        inside.fill(~np.uint64(0))
        for f in selected:
            rows, slots = _prepare_sweep(
                order[f], intervals[f, start : start + _TILE_SIZE], is_active, toggles
            )
            _intersect_bitsets(rows, slots, toggles, inside, almost_inside, is_active)
        for index, f in enumerate(candidates):
            rows, slots = _prepare_sweep(
                order[f], intervals[f, start : start + _TILE_SIZE], is_active, toggles
            )
            _accumulate_counts(rows, slots, toggles, inside, almost_inside, counts[index])
    return counts


@compile_kernel
def _intersect_bitsets(
    rows: IntArray,
    slots: CodeArray,
    toggles: BitsetArray,
    inside: BitsetArray,
    almost_inside: BitsetArray,
    is_active: BoolArray,
) -> None:
    """Sweep one selected feature, updating `inside`, `almost_inside` and `is_active` in place."""
    n_words = toggles.shape[1]
    leave_one_out = len(almost_inside) > 0
    current_balls = np.zeros(n_words, np.uint64)
    for position in range(len(rows)):
        row = np.uint64(rows[position])
        slot = slots[position]
        remaining_bits = np.uint64(0)
        for word in range(n_words):
            current_balls[word] ^= toggles[slot, word]
            if leave_one_out:
                almost_inside[row, word] = inside[row, word] | (
                    almost_inside[row, word] & current_balls[word]
                )
                remaining_bits |= almost_inside[row, word]
            inside[row, word] &= current_balls[word]
            remaining_bits |= inside[row, word]
        is_active[row] = remaining_bits != 0


@compile_kernel
def _accumulate_counts(
    rows: IntArray,
    slots: CodeArray,
    toggles: BitsetArray,
    inside: BitsetArray,
    almost_inside: BitsetArray,
    counts: CodeArray,
) -> None:
    """Sweep one candidate feature, adding each row's number of containing balls to `counts`."""
    n_words = toggles.shape[1]
    leave_one_out = len(almost_inside) > 0
    current_balls = np.zeros(n_words, np.uint64)
    for position in range(len(rows)):
        row = np.uint64(rows[position])
        slot = slots[position]
        count = np.uint64(0)
        for word in range(n_words):
            current_balls[word] ^= toggles[slot, word]
            if leave_one_out:  # a ball also counts if only this feature excludes the row from it
                count += count_ones(inside[row, word] | (almost_inside[row, word] & ~current_balls[word]))
            else:
                count += count_ones(inside[row, word] & current_balls[word])
        counts[row] += count
