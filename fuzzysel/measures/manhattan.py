"""Manhattan distances between all pairs of rows, a block of rows at a time. Unequal nominal codes differ by 1.

>>> columns = np.random.default_rng(0).random((3, 5))
>>> distances = ManhattanDistances(columns, np.zeros(3, np.intp), np.arange(5), unit=np.float64(1))
>>> column_sums = distances.sum_over_blocks(lambda start, block: block[:, :5].sum(axis=0))
>>> assert np.allclose(column_sums, abs(columns[:, :, None] - columns[:, None]).sum(axis=(0, 1)))
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzysel.core.arrays import (
    FloatArray,
    IntArray,
    compile_simd_kernel,
    gen_batches,
    map_slices,
    parallel_map,
)

type DistanceArray = NDArray[Any]  # of int32 or float64
type Octuple = tuple[Any, Any, Any, Any, Any, Any, Any, Any]

# A block of rows is compared with a tile of rows at a time, so that both stay in the CPU cache.
_BLOCK_SIZE = 64
_TILE_SIZE = 512
_TRANSPOSE_TILE_SIZE = 256  # one cache line of each of these rows stays in the CPU cache
_SIMD_WIDTH = 8  # rows and features are padded to multiples of this, which is the length of an `Octuple`
_MAX_FULL_MATRIX_ROWS = 1024  # up to this, all distances are stored, so that each pair is computed once
_TARGET_BATCH_COUNT = 16  # on large data, the rows are divided into about this many batches for the threads


class ManhattanDistances:
    """The distances between rows, in floating or fixed point.

    Parameters
    ----------
    scaled : ndarray of shape (n_features, n_rows)
        Min-max scaled values, or category codes.
    levels : ndarray of shape (n_features,)
        Non-zero for a nominal feature.
    row_order : ndarray of shape (n_rows,)
        The permutation that numbers the rows in all results.
    unit : np.float64 or np.int32
        The value of a difference of 1, in the type of the distances. With np.int32, each scaled value is rounded
        down, and ``n_features * unit`` must be at most 2**30.

    Attributes
    ----------
    X : ndarray of shape (n_rows, n_features)
        ``scaled.T[row_order]``, C-contiguous.
    """

    def __init__(
        self, scaled: FloatArray, levels: IntArray, row_order: IntArray, unit: np.float64 | np.int32
    ) -> None:
        self.X = np.empty(scaled.shape[::-1])
        self._unit = unit
        self._numeric = self._gather_features(scaled, np.flatnonzero(levels == 0), row_order, float(unit))
        self._nominal = self._gather_features(scaled, np.flatnonzero(levels), row_order, 1.0)
        self._row_sums = self._numeric.sum(axis=0, dtype=unit.dtype)

    def _gather_features(
        self, scaled: FloatArray, features: IntArray, row_order: IntArray, factor: float
    ) -> DistanceArray:
        """Copy `features` into `X`, and return their columns times `factor`, zero-padded on both axes."""
        shape = [size + -size % _SIMD_WIDTH for size in (len(features), len(row_order))]
        columns = np.zeros(shape, self._unit.dtype)
        map_slices(
            lambda batch: _copy_values(scaled, features[batch], row_order, factor, columns[batch], self.X),
            len(features),
            len(row_order),
        )
        return columns

    def sum_over_blocks(self, function: Callable[[int, DistanceArray], FloatArray]) -> FloatArray:
        """Sum ``function(start, distances)`` over blocks of rows, in an order that the threads do not affect.

        Parameters
        ----------
        function : callable
            It receives the index of a block's first row, and may overwrite the block's distances to all rows. Those
            have shape (block_size, n_padded_rows), and the columns beyond `n_rows` are padding.

        Returns
        -------
        total : ndarray
            It has the shape of the results of `function`.
        """
        n_rows = len(self.X)
        n_padded_rows = len(self._row_sums)

        if n_rows <= _MAX_FULL_MATRIX_ROWS:
            matrix = np.empty((n_padded_rows, n_padded_rows), self._unit.dtype)
            blocks = gen_batches(n_rows, _BLOCK_SIZE)
            parallel_map(lambda block: self._fill_block(*block, True, matrix[block[0] :]), blocks)
            _fill_lower_triangle(matrix)
            totals = parallel_map(lambda block: function(block[0], matrix[slice(*block)]), blocks)
        else:

            def sum_batch(bounds: tuple[int, int]) -> FloatArray:
                buffer = np.empty((_BLOCK_SIZE, n_padded_rows), self._unit.dtype)
                results = []
                for start in range(*bounds, _BLOCK_SIZE):
                    stop = min(start + _BLOCK_SIZE, n_rows)
                    self._fill_block(start, stop, False, buffer)
                    results.append(function(start, buffer[: stop - start]))
                batch_total: FloatArray = np.sum(results, axis=0)
                return batch_total

            blocks_per_batch = n_rows // (_BLOCK_SIZE * _TARGET_BATCH_COUNT)
            totals = parallel_map(sum_batch, gen_batches(n_rows, _BLOCK_SIZE * blocks_per_batch))
        total: FloatArray = np.sum(totals, axis=0)
        return total

    def _fill_block(self, start: int, stop: int, upper_only: bool, distances: DistanceArray) -> None:
        """Write the distances from the rows ``start:stop`` to all rows or, if `upper_only`, at least the later ones."""
        _compute_numeric_distances(self._numeric, self._row_sums, start, stop, upper_only, distances)
        if len(self._nominal):
            _add_nominal_distances(self._nominal, self._unit, start, stop, distances)


@compile_simd_kernel
def _copy_values(
    scaled: FloatArray,
    features: IntArray,
    row_order: IntArray,
    factor: float,
    columns: DistanceArray,
    X: FloatArray,
) -> None:
    """Copy ``scaled[features][:, row_order]`` into ``X.T[features]`` and, times `factor`, into `columns`."""
    for start in range(0, len(row_order), _TRANSPOSE_TILE_SIZE):
        stop = min(start + _TRANSPOSE_TILE_SIZE, len(row_order))
        for index in range(len(features)):
            f = np.uint64(features[index])
            for i in range(np.uint64(start), np.uint64(stop)):
                value = scaled[f, np.uint64(row_order[i])]
                X[i, f] = value
                columns[index, i] = value * factor


@compile_simd_kernel
def _fill_lower_triangle(distances: DistanceArray) -> None:
    """Make `distances` symmetric. The diagonal blocks of size `_SIMD_WIDTH` are already complete."""
    for start in range(_SIMD_WIDTH, len(distances), _SIMD_WIDTH):
        for j in range(start):
            for i in range(_SIMD_WIDTH):
                distances[np.uint64(start + i), j] = distances[j, np.uint64(start + i)]


@compile_simd_kernel
def _load_eight_features(X: DistanceArray, f: int, j: int | np.uint64) -> Octuple:
    return X[f, j], X[f + 1, j], X[f + 2, j], X[f + 3, j], X[f + 4, j], X[f + 5, j], X[f + 6, j], X[f + 7, j]


@compile_simd_kernel
def _sum_maxima(a: Octuple, b: Octuple) -> Any:
    """Compute ``np.maximum(a, b).sum()``."""
    first_half = max(a[0], b[0]) + max(a[1], b[1]) + max(a[2], b[2]) + max(a[3], b[3])
    return first_half + max(a[4], b[4]) + max(a[5], b[5]) + max(a[6], b[6]) + max(a[7], b[7])


@compile_simd_kernel
def _compute_numeric_distances(
    columns: DistanceArray,
    row_sums: DistanceArray,
    start: int,
    stop: int,
    upper_only: bool,
    distances: DistanceArray,
) -> None:
    """Set ``distances[i - start, j] = abs(columns[:, i] - columns[:, j]).sum()``, for i in ``start:stop``.

    This uses |a - b| = 2 max(a, b) - a - b, since a maximum costs half as much, and `row_sums` supplies the rest.
    Two rows are processed per load.
    """
    for tile_start in range(0, len(row_sums), _TILE_SIZE):
        tile_stop = np.uint64(min(tile_start + _TILE_SIZE, len(row_sums)))
        for i in range(start, stop + stop % 2):
            row_sum = row_sums[i]
            for j in range(np.uint64(tile_start), tile_stop):
                distances[i - start, j] = -row_sum - row_sums[j]
        for f in range(0, len(columns), _SIMD_WIDTH):
            for i in range(start, stop, 2):
                first_row = _load_eight_features(columns, f, np.uint64(i))
                second_row = _load_eight_features(columns, f, np.uint64(i + 1))
                for j in range(np.uint64(max(tile_start, (i - i % _SIMD_WIDTH) * upper_only)), tile_stop):
                    other_row = _load_eight_features(columns, f, j)
                    distances[i - start, j] += 2 * _sum_maxima(first_row, other_row)
                    distances[i - start + 1, j] += 2 * _sum_maxima(second_row, other_row)


@compile_simd_kernel
def _add_nominal_distances(
    codes: DistanceArray, unit: np.float64 | np.int32, start: int, stop: int, distances: DistanceArray
) -> None:
    """Add ``unit * (codes[:, i] != codes[:, j]).sum()`` to ``distances[i - start, j]``, for i in ``start:stop``."""
    n_rows = codes.shape[1]
    for tile_start in range(0, n_rows, _TILE_SIZE):
        tile_stop = np.uint64(min(tile_start + _TILE_SIZE, n_rows))
        for i in range(start, stop):
            for f in range(len(codes)):
                code = codes[f, i]
                for j in range(np.uint64(tile_start), tile_stop):
                    distances[i - start, j] += unit * (codes[f, j] != code)
