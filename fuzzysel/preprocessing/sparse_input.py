"""Conversion of a user's sparse matrix or sparse data frame to `SparseLabeledData`."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fuzzysel.core.arrays import FloatArray, IntArray
from fuzzysel.core.labeled_data import FeatureMatrix
from fuzzysel.core.sparse_data import EntryBlock, compute_entry_features, list_entry_blocks
from fuzzysel.preprocessing.encoding import ColumnKeys, resolve_column_indices
from fuzzysel.preprocessing.imputation import Imputer, make_infinity_error, round_to_observed
from fuzzysel.preprocessing.sparse_codes import assign_code_zero_to_zeros


def is_sparse_input(X: object) -> bool:
    """Return whether `X` is a SciPy sparse matrix, or a frame of sparse numeric columns whose fill value is 0."""
    if isinstance(X, pd.DataFrame):
        # The first column decides for a dense frame, whose other dtypes are then not read.
        return not X.empty and _is_zero_filled(X.iloc[:, 0].dtype) and all(map(_is_zero_filled, X.dtypes))
    return bool(sparse.issparse(X))


def encode_sparse_input(X: Any, nominal: ColumnKeys) -> tuple[sparse.csr_array, IntArray]:
    """Impute `X` and encode its categories, as `TableEncoder` and `Imputer` do with its dense copy.

    Parameters
    ----------
    X : csr matrix or DataFrame of shape (n_rows, n_features)
        Input that satisfies `is_sparse_input`. It is not modified. Duplicate entries are summed.
    nominal : sequence of str or int, or None
        Names or indices of categorical features, besides a frame's boolean columns.

    Returns
    -------
    columns : csr_array of shape (n_features, n_rows)
    levels : ndarray of shape (n_features,)
        Each feature's number of categories, or 0 if it is numeric.

    Examples
    --------
    >>> X = sparse.csr_array([[0, -1], [6, 0], [np.nan, 7]])
    >>> columns, levels = encode_sparse_input(X, nominal=[1])
    >>> columns.toarray().tolist(), levels.tolist()
    ([[0.0, 6.0, 3.0], [1.0, 0.0, 2.0]], [0, 3])
    """
    levels = np.zeros(X.shape[1], np.intp)
    levels[resolve_column_indices(nominal, X)] = 1
    if isinstance(X, pd.DataFrame):
        is_boolean = np.array([dtype.kind == "b" for dtype in X.dtypes])
        levels[is_boolean] = 1
        if is_boolean.any() and not is_boolean.all():  # `to_coo` would combine them as objects
            X = X.astype(pd.SparseDtype(np.float64, 0.0))
        X = X.sparse.to_coo()
    columns = sparse.csr_array(X.T, copy=False)  # the conversion from CSC or COO makes new arrays
    columns.sum_duplicates()
    columns = columns.astype(np.float64, copy=False)
    columns.eliminate_zeros()

    for block in list_entry_blocks(columns, _find_incomplete_features(columns, levels)):
        columns.data[block.entry_indices] = _impute_block(block)
    for block in list_entry_blocks(columns, np.flatnonzero(levels)):
        encoded = _apply_dense_imputer(block.take_values(max_zeros=1), levels[block.features])
        codes = encoded.columns.astype(np.uint32)
        columns.data[block.entry_indices] = assign_code_zero_to_zeros(block, codes)
        levels[block.features] = encoded.levels
    columns.eliminate_zeros()
    return columns, levels


def _is_zero_filled(dtype: object) -> bool:
    if not isinstance(dtype, pd.SparseDtype) or dtype.kind not in "biuf":
        return False
    if dtype.subtype == np.float16:  # SciPy has no sparse matrix of this dtype
        return False
    fill_value: Any = dtype.fill_value
    return not pd.isna(fill_value) and bool(fill_value == 0)


def _find_incomplete_features(columns: sparse.csr_array, levels: IntArray) -> IntArray:
    """Return the indices of the numeric features with a NaN. Raise InputError if any feature has an infinity."""
    if np.isfinite(columns.data).all():
        return np.empty(0, np.intp)
    entry_features = compute_entry_features(columns)
    infinite_features = entry_features[np.isinf(columns.data)]
    if len(infinite_features):
        raise make_infinity_error(infinite_features[0])
    nan_counts = np.bincount(entry_features[np.isnan(columns.data)], minlength=len(levels))
    return np.flatnonzero((nan_counts > 0) & (levels == 0))


def _impute_block(block: EntryBlock) -> FloatArray:
    """Return the stored values of `block`, with each NaN replaced by its feature's mean, which counts the zeros."""
    values = block.take_values(max_zeros=1)
    if not block.n_zeros:
        return _apply_dense_imputer(values, np.zeros(len(values), np.intp)).columns
    is_missing = np.isnan(values)
    n_observed = block.n_entries + block.n_zeros - is_missing.sum(axis=1)
    sums = np.nansum(np.sort(values), axis=1)  # sorted, so that the row order cannot change the rounding
    means = round_to_observed(sums / n_observed, values)
    return np.where(is_missing, means[:, None], values)[:, : block.n_entries]


def _apply_dense_imputer(values: FloatArray, levels: IntArray) -> FeatureMatrix:
    rows = FeatureMatrix(values, levels)
    return Imputer.fit(rows).transform(rows)
