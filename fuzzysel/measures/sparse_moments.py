"""The sums behind correlations and F statistics, from the stored entries of sparse columns.

Values are shifted against catastrophic cancellation only where none is an implicit zero, so zeros add nothing to a sum.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from fuzzysel.core.arrays import FloatArray, IntArray, compute_batch_size, map_column_batches
from fuzzysel.core.sparse_data import compute_entry_features


def map_sparse_batches(
    function: Callable[[sparse.csr_array], FloatArray], columns: sparse.csr_array, n_classes: int
) -> FloatArray:
    """Apply `function` to batches of `columns`, so that its arrays of shape (n_columns, n_classes) stay small."""
    n_columns = columns.shape[0]
    batch_size = compute_batch_size(n_classes + columns.nnz // n_columns)
    return map_column_batches(lambda features: function(columns[features]), np.arange(n_columns), batch_size)


def sum_sparse_moments(
    columns: sparse.csr_array, targets: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Compute ``x.sum(), x @ x, x @ targets`` for each shifted column x.

    Parameters
    ----------
    columns : csr_array of shape (n_columns, n_rows)
    targets : ndarray of shape (n_rows, n_targets)

    Returns
    -------
    totals, sums_of_squares : ndarray of shape (n_columns, 1)
    sums_of_products : ndarray of shape (n_columns, n_targets)
    """
    n_columns, n_rows = columns.shape
    entry_features = compute_entry_features(columns)
    values, _ = _shift_full_groups(columns.data, entry_features, np.full(n_columns, n_rows))
    totals, sums_of_squares = _sum_by_group(values, entry_features, n_columns)
    shifted_columns = sparse.csr_array((values, columns.indices, columns.indptr), columns.shape)
    return totals[:, None], sums_of_squares[:, None], shifted_columns @ targets


def compute_sparse_sums_of_squares(columns: sparse.csr_array, y: IntArray, sizes: IntArray) -> FloatArray:
    """Compute each column's between-class and within-class sums of squares, with shape (n_columns, 2).

    `y` holds the rows' class indices, and `sizes` the number of rows in each class.
    """
    n_columns, n_rows = columns.shape
    shape = (n_columns, len(sizes))
    group_ids = compute_entry_features(columns) * len(sizes) + y[columns.indices]
    values, shifts = _shift_full_groups(columns.data, group_ids, np.tile(sizes, n_columns))
    totals, sums_of_squares = _sum_by_group(values, group_ids, len(shifts))
    totals = totals.reshape(shape)
    shifts = shifts.reshape(shape)

    class_means = shifts - shifts[:, :1] + totals / sizes
    deviations = class_means - (class_means @ sizes / n_rows)[:, None]
    between = deviations**2 @ sizes
    within = (sums_of_squares.reshape(shape) - totals**2 / sizes).sum(axis=1)
    return np.column_stack([between, within])


def _shift_full_groups(
    values: FloatArray, group_ids: IntArray, group_sizes: IntArray
) -> tuple[FloatArray, FloatArray]:
    """Shift each group that has no implicit zeros by one of its `values`. Return those, and each group's shift."""
    is_full = np.bincount(group_ids, minlength=len(group_sizes)) == group_sizes
    shifts = np.zeros(len(group_sizes))
    if not is_full.any():
        return values, shifts
    shifts[group_ids] = values
    shifts[~is_full] = 0.0
    return values - shifts[group_ids], shifts


def _sum_by_group(values: FloatArray, group_ids: IntArray, n_groups: int) -> tuple[FloatArray, FloatArray]:
    """Return the sum of `values` and the sum of their squares in each group."""
    totals = np.bincount(group_ids, values, n_groups).astype(np.float64, copy=False)
    sums_of_squares = np.bincount(group_ids, values * values, n_groups).astype(np.float64, copy=False)
    return totals, sums_of_squares
