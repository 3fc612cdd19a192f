"""Feature scaling, fitted on the training rows. Nominal columns keep their codes.

Call these functions through `rows.memoize(...)`, so that a split is scaled once. Scaled columns have shape
(n_features, n_rows).
"""

import numpy as np
from numpy.typing import NDArray

from fuzzysel.core.arrays import FloatArray, compile_kernel, gen_batches, map_slices
from fuzzysel.core.labeled_data import FeatureMatrix
from fuzzysel.core.sparse_data import SparseLabeledData

_CATEGORY_DISTANCE = 50.0  # exp(-50) is lost in rounding, and 50 exceeds every neighbourhood radius
_CACHED_VALUES = 1 << 15  # a temporary array of this size stays in the CPU cache
_MAX_INT64 = np.iinfo(np.int64).max


def compute_column_bounds(rows: FeatureMatrix) -> tuple[FloatArray, FloatArray]:
    """Return each column's minimum and maximum. If a column has a missing value, one of the two is NaN."""
    if isinstance(rows, SparseLabeledData):
        return rows.columns.min(axis=1).toarray(), rows.columns.max(axis=1).toarray()
    bits = np.ascontiguousarray(rows.columns, np.float64).view(np.int64)
    bounds = np.empty((rows.n_features, 2), np.int64)
    map_slices(lambda batch: _compute_bit_bounds(bits[batch], bounds[batch]), rows.n_features, rows.n_rows)
    low, high = bounds.view(np.float64).T
    return low, high


def scale_min_max(rows: FeatureMatrix, train: FeatureMatrix | None = None) -> FloatArray:
    """Scale `rows` so that `train`, by default `rows`, spans [0, 1]. A column that is constant there becomes 0."""
    low, high = (train or rows).memoize(compute_column_bounds)
    with np.errstate(over="ignore"):
        ranges = high - low
    if np.isinf(ranges).any():  # halving such a column is exact, and makes its range finite
        factors = np.where(np.isinf(ranges), 0.5, 1.0)
        halved_rows = FeatureMatrix(rows.columns * factors[:, None], rows.levels)
        return _rescale_columns(halved_rows, low * factors, high * factors - low * factors)
    return _rescale_columns(rows, low, ranges)


def standardize_columns(rows: FeatureMatrix, train: FeatureMatrix | None = None) -> FloatArray:
    """Scale `rows` so that `train`, by default `rows`, has mean 0 and standard deviation 1."""
    means, deviations = (train or rows).memoize(_compute_mean_and_std)
    return _rescale_columns(rows, means, deviations)


def scale_by_spacing(rows: FeatureMatrix, train: FeatureMatrix | None = None) -> FloatArray:
    """Scale `rows` so that `train`, by default `rows`, has median 0 and a median spacing of 1 between distinct values.

    Unlike with `scale_min_max`, an outlier does not make the other values indistinguishable in single precision.
    """
    medians, spacings = (train or rows).memoize(_compute_median_and_spacing)
    return _rescale_columns(rows, medians, spacings)


def scale_for_fuzzy_relation(rows: FeatureMatrix, scale: bool = True) -> FloatArray:
    """Shift each column to a minimum of 0, and with `scale` also to a maximum of 1.

    Category codes are spread so far apart that their similarity is 0, so fuzzy relations need no nominal case.
    """
    if scale:
        columns = rows.memoize(scale_min_max)
    else:
        low, _ = rows.memoize(compute_column_bounds)
        columns = rows.columns - low[:, None]
    if not rows.levels.any():
        return columns
    return columns * np.where(rows.levels, _CATEGORY_DISTANCE, 1.0)[:, None]


def _compute_mean_and_std(rows: FeatureMatrix) -> tuple[FloatArray, FloatArray]:
    """Return each column's mean and standard deviation, which is exactly 0 for a constant column."""
    low, high = rows.memoize(compute_column_bounds)
    means = np.empty(rows.n_features)
    deviations = np.empty(rows.n_features)
    for start, stop in gen_batches(rows.n_features, 1 + _CACHED_VALUES // rows.n_rows):
        batch = rows.columns[start:stop]
        means[start:stop] = batch.mean(axis=1)
        deviations[start:stop] = batch.std(axis=1, mean=means[start:stop, None])
    return means, np.where(high > low, deviations, 0.0)


def _compute_median_and_spacing(rows: FeatureMatrix) -> tuple[FloatArray, FloatArray]:
    """Return the upper median of each column, and that of its positive spacings, or 0 if it is constant."""
    sorted_columns = np.sort(rows.columns, axis=1)
    spacings = np.diff(sorted_columns, axis=1, prepend=sorted_columns[:, :1])
    spacings.sort(axis=1)
    n_positive = np.count_nonzero(spacings, axis=1)
    median_indices = rows.n_rows - 1 - np.maximum(n_positive - 1, 0) // 2
    medians = sorted_columns[:, rows.n_rows // 2].copy()
    return medians, spacings[np.arange(rows.n_features), median_indices]


def _rescale_columns(rows: FeatureMatrix, offsets: FloatArray, scales: FloatArray) -> FloatArray:
    """Return `(column - offset) / scale` for each numeric column, or zeros where its scale is 0."""
    is_nominal = rows.levels > 0
    offsets = np.where(is_nominal, 0.0, offsets)
    scales = np.where(scales > 0, scales, np.inf)
    scales = np.where(is_nominal, 1.0, scales)
    columns = np.empty(rows.columns.shape)
    map_slices(
        lambda batch: _shift_and_divide(rows.columns[batch], offsets[batch], scales[batch], columns[batch]),
        rows.n_features,
        rows.n_rows,
    )
    return columns


@compile_kernel
def _shift_and_divide(columns: FloatArray, offsets: FloatArray, scales: FloatArray, out: FloatArray) -> None:
    """Compute `out[:] = (columns - offsets[:, None]) / scales[:, None]` without temporary arrays."""
    for feature in range(len(columns)):
        offset = offsets[feature]
        scale = scales[feature]
        for row in range(columns.shape[1]):
            out[feature, row] = (columns[feature, row] - offset) / scale


@compile_kernel
def _to_sort_key(bits: int) -> int:
    """Map a float's `bits` to an integer that sorts as the float does, with NaN beyond infinity. Self-inverse."""
    return bits ^ (bits >> 63 & 0x7FFF_FFFF_FFFF_FFFF)


@compile_kernel
def _compute_bit_bounds(bits: NDArray[np.int64], bounds: NDArray[np.int64]) -> None:
    """Write the bits of each column's minimum and maximum to `bounds`, of shape (n_features, 2).

    It compares integers, since a minimum of floats does not compile to SIMD.
    """
    for feature in range(len(bits)):
        low = _MAX_INT64
        high = -_MAX_INT64 - 1
        for row in range(bits.shape[1]):
            key = _to_sort_key(bits[feature, row])
            low = min(low, key)
            high = max(high, key)
        bounds[feature, 0] = _to_sort_key(low)
        bounds[feature, 1] = _to_sort_key(high)
