"""Salem's fuzzy-rough dependency, as a search for each row's nearest enemy: its nearest row of another class.

>>> X, y = np.random.default_rng(0).random((2, 30)), np.arange(30) % 3
>>> E = np.exp(-abs(X[:, :, None] - X[:, None])).min(axis=0)  # eq. 9, the minimum over the features
>>> lower = [np.minimum(1, 1 - E + (y == c)).min(axis=1) for c in range(3)]  # eq. 4, Łukasiewicz's implicator
>>> dependency = np.max(lower, axis=0).mean()  # eqs. 5 and 8; the printed eq. 8 has the wrong divisor
>>> assert np.isclose(NearestEnemySearch(X, y).compute_dependencies((0,))[1], dependency)

A row's lower approximation is 0 in every class but its own. There it is 1 - exp(-d), where d is the Chebyshev
distance to its nearest enemy. With the rows sorted along the first selected feature, that enemy lies in a window
around the row.
"""

from functools import partial
from itertools import product
from math import exp
from typing import NamedTuple

import numpy as np

from fuzzysel.core.arrays import (
    CodeArray,
    FloatArray,
    IntArray,
    compile_kernel,
    compile_simd_kernel,
    gen_batches,
    map_column_batches,
    parallel_map,
)

_BLOCK_SIZE = 256  # rows searched at a time; also the number of rows, and of candidates, in one task
_INDEX_MASK = _BLOCK_SIZE - 1  # the low bits of a packed distance, which store a row's index in its block
_SIMD_WIDTH = 32  # blocks are padded to multiples of this, so that no loop has a scalar remainder
_VALUES_PER_BATCH = 1 << 16  # bounds the temporary arrays when single features are scored
_MAX_DISTANCE = 1e300  # finite, so that multiplying it by 0 gives 0


class _SearchState(NamedTuple):
    """The rows sorted along the first selected feature, and the result of the last search.

    Attributes
    ----------
    values : ndarray of shape (n_features, n_rows + _SIMD_WIDTH)
        Feature values, followed by padding.
    labels : ndarray of shape (n_rows,)
    enemy_distances, enemy_indices : ndarray of shape (n_rows, n_features)
        Each row's nearest enemy, on the last selected subset plus each feature.
    """

    values: FloatArray
    labels: IntArray
    enemy_distances: FloatArray
    enemy_indices: CodeArray


class NearestEnemySearch:
    """Dependencies for a forward search, which reuse the previous step's nearest enemies.

    Adding a feature never decreases a distance, so an enemy whose distance is unchanged is still the nearest.

    Parameters
    ----------
    columns : ndarray of shape (n_features, n_rows)
    y : ndarray of shape (n_rows,)
    """

    def __init__(self, columns: FloatArray, y: IntArray) -> None:
        self._columns = columns
        self._y = y
        self._state_cache: dict[tuple[int, ...], _SearchState] = {}  # at most one entry, keyed by `picked`

    def compute_dependencies(self, picked: tuple[int, ...]) -> FloatArray:
        """Compute the dependency of the class on the features `picked` plus each feature in turn.

        Returns
        -------
        dependencies : ndarray of shape (n_features,)
            0 for the features in `picked`.
        """
        n_features, n_rows = self._columns.shape
        if not picked:
            return map_column_batches(
                self._score_single_features, np.arange(n_features), max_batch_size=_VALUES_PER_BATCH // n_rows
            )
        previous_state = self._state_cache.pop(picked[:-1], None)
        state = previous_state or self._initialize_state(picked[0])
        kernel = partial(_sum_memberships, *state, previous_state is not None, np.array(picked, np.intp))

        candidates = np.delete(np.arange(n_features), picked)
        candidate_batches = [
            candidates[start:stop] for start, stop in gen_batches(len(candidates), _BLOCK_SIZE)
        ]
        tasks = list(product(candidate_batches, gen_batches(n_rows, _BLOCK_SIZE)))

        def run_task(task: tuple[IntArray, tuple[int, int]]) -> FloatArray:
            features, (start, stop) = task
            return kernel(features, start, stop)

        dependencies = np.zeros(n_features)
        for (features, _), sums in zip(tasks, parallel_map(run_task, tasks), strict=True):
            dependencies[features] += sums
        self._state_cache = {picked: state}
        dependencies /= n_rows
        return dependencies

    def _initialize_state(self, first_feature: int) -> _SearchState:
        order = np.argsort(self._columns[first_feature])
        padded_order = np.append(order, np.zeros(_SIMD_WIDTH, np.intp))
        shape = self._columns.shape[::-1]
        return _SearchState(
            values=self._columns.take(padded_order, axis=1),
            labels=self._y[order],
            enemy_distances=np.empty(shape),
            enemy_indices=np.zeros(shape, np.uint32),
        )

    def _score_single_features(self, features: IntArray) -> FloatArray:
        columns = self._columns[features]
        return _compute_single_dependencies(columns, np.argsort(columns), self._y)


@compile_kernel
def _compute_single_dependencies(columns: FloatArray, orders: IntArray, y: IntArray) -> FloatArray:
    """Compute the dependency on each single feature, where `orders` is ``np.argsort(columns)``.

    In sorted order, a row's nearest enemy is adjacent to the run of equal labels that contains the row. So one
    ascending and one descending pass find all of them.
    """
    n = len(y)
    dependencies = np.empty(len(columns))
    distances_below = np.empty(n)
    for f in range(len(columns)):
        x = columns[f]
        order = orders[f]
        enemy_value = -np.inf
        total = 0.0
        for i in range(n):
            if i > 0 and y[order[i]] != y[order[i - 1]]:
                enemy_value = x[order[i - 1]]
            distances_below[i] = x[order[i]] - enemy_value
        enemy_value = np.inf
        for i in range(n - 1, -1, -1):
            if i < n - 1 and y[order[i]] != y[order[i + 1]]:
                enemy_value = x[order[i + 1]]
            total += 1 - exp(-min(distances_below[i], enemy_value - x[order[i]]))
        dependencies[f] = total / n
    return dependencies


@compile_simd_kernel
def _to_bits(distance: float) -> int:
    """Reinterpret `distance` as an int64. This preserves order, and only a minimum of integers compiles to SIMD."""
    return int(np.float64(distance).view(np.int64))


@compile_simd_kernel
def _sum_memberships(
    values: FloatArray,
    labels: IntArray,
    enemy_distances: FloatArray,
    enemy_indices: CodeArray,
    is_resumed: bool,
    selected: IntArray,
    candidates: IntArray,
    start: int,
    stop: int,
) -> FloatArray:
    """Update the nearest enemies, and return ``(1 - np.exp(-enemy_distances[start:stop, candidates])).sum(axis=0)``.

    If `is_resumed`, the enemies are those of ``selected[:-1]``, and the search is repeated only where the last
    selected feature increases an enemy's distance.
    """
    totals = np.zeros(len(candidates))
    stale_candidates = np.empty_like(candidates)
    block_distances = np.empty(_BLOCK_SIZE)
    last_column = values[selected[-1]]
    for i in range(start, stop):
        n_stale = 0
        for f in candidates:
            difference = (
                abs(last_column[enemy_indices[i, f]] - last_column[i]) if is_resumed else _MAX_DISTANCE
            )
            if not is_resumed or difference > enemy_distances[i, f]:
                enemy_distances[i, f] = difference
                stale_candidates[n_stale] = f
                n_stale += 1
        if n_stale:
            _find_nearest_enemies(
                values,
                labels,
                selected,
                stale_candidates[:n_stale],
                i,
                block_distances,
                enemy_distances[i],
                enemy_indices[i],
            )
        # Most candidates leave the distance on `selected` unchanged, so the last exponential is reused.
        previous_distance = 0.0
        membership = 0.0
        for index, f in enumerate(candidates):
            if enemy_distances[i, f] != previous_distance:
                previous_distance = enemy_distances[i, f]
                membership = 1 - exp(-enemy_distances[i, f])
            totals[index] += membership
    return totals


@compile_simd_kernel
def _find_nearest_enemies(
    values: FloatArray,
    labels: IntArray,
    selected: IntArray,
    candidates: IntArray,
    i: int,
    block_distances: FloatArray,
    enemy_distances: FloatArray,
    enemy_indices: CodeArray,
) -> None:
    """Update row `i`'s nearest enemy for each candidate, in `enemy_distances` and `enemy_indices`.

    The window of searched rows grows outwards from `i`, a block at a time, until the difference on the first
    selected feature alone rules out every remaining row.
    """
    n = len(labels)
    sorted_column = values[selected[0]]
    window_start = max(min(i - _BLOCK_SIZE // 2, n - _BLOCK_SIZE), 0)
    window_stop = window_start
    while True:
        bound = 0.0  # an enemy beyond this distance improves no candidate
        for f in candidates:
            bound = max(bound, enemy_distances[f])
        left_distance = (
            sorted_column[i] - sorted_column[window_start - 1] if window_start > 0 else _MAX_DISTANCE
        )
        right_distance = sorted_column[window_stop] - sorted_column[i] if window_stop < n else _MAX_DISTANCE
        if min(left_distance, right_distance) >= bound:
            return
        if left_distance < right_distance:
            block_start = max(window_start - _BLOCK_SIZE, 0)
            size = min(window_start, _BLOCK_SIZE)
            window_start = block_start
        else:
            block_start = window_stop
            size = min(n - window_stop, _BLOCK_SIZE)
            window_stop += size
        offset = np.uint64(block_start)
        padded_size = np.uint64(-(-size // _SIMD_WIDTH) * _SIMD_WIDTH)

        # Compute the distances on `selected`. Padding and rows of the same class get _MAX_DISTANCE.
        block_distances.fill(_MAX_DISTANCE)
        for k in range(np.uint64(size)):
            block_distances[k] = _MAX_DISTANCE * (labels[offset + k] == labels[i])
        min_bits = 0
        for s in selected:
            value = values[s, i]
            min_bits = _to_bits(_MAX_DISTANCE)
            for k in range(padded_size):
                distance = max(block_distances[k], abs(values[s, offset + k] - value))
                block_distances[k] = distance
                min_bits = min(min_bits, _to_bits(distance))

        for f in candidates:
            if min_bits < _to_bits(enemy_distances[f]):
                # A row's index replaces the low bits of its distance, so that one minimum finds both.
                value = values[f, i]
                min_packed = _to_bits(np.inf)
                for k in range(padded_size):
                    distance = max(block_distances[k], abs(values[f, offset + k] - value))
                    min_packed = min(min_packed, _to_bits(distance) & ~_INDEX_MASK | int(np.int64(k)))
                index = min_packed & _INDEX_MASK
                distance = max(block_distances[index], abs(values[f, block_start + index] - value))
                if distance < enemy_distances[f]:
                    enemy_distances[f] = distance
                    enemy_indices[f] = block_start + index
