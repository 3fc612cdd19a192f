"""One-hot encoding, for methods that accept only numeric features.

Throughout, `levels` is `FeatureMatrix.levels` before encoding: each feature's number of categories, or 0.
"""

import numpy as np
from scipy import sparse

from fuzzysel.core.arrays import FloatArray, IntArray
from fuzzysel.core.labeled_data import FeatureMatrix
from fuzzysel.core.memory import require_memory
from fuzzysel.core.sparse_data import SparseLabeledData, compute_entry_features

_MEMORY_PER_CELL = 16  # bytes


def encode_one_hot[Matrix: FeatureMatrix](rows: Matrix) -> Matrix:
    """Replace each nominal column of `rows` by one indicator column per category, keeping the column order."""
    return rows.memoize(_expand_nominal_columns) if rows.levels.any() else rows


def compute_source_features(levels: IntArray) -> IntArray:
    """Return the index of the original feature for each encoded column."""
    return np.repeat(np.arange(len(levels)), np.maximum(levels, 1))


def aggregate_max_by_feature(scores: FloatArray, levels: IntArray) -> FloatArray:
    """Return each original feature's maximum of the non-negative `scores` of its encoded columns."""
    if not levels.any():
        return np.maximum(scores, 0.0)
    max_scores = np.zeros(len(levels))
    np.maximum.at(max_scores, compute_source_features(levels), scores)
    return max_scores


def expand_prefixes(levels: IntArray, order: IntArray, sizes: IntArray) -> tuple[IntArray, IntArray]:
    """Convert an `order` of features and the `sizes` of its prefixes to those of the encoded columns."""
    if not levels.any():
        return order, sizes
    widths = np.maximum(levels, 1)
    stops = np.cumsum(widths)
    starts = stops - widths
    encoded_order = np.concatenate([np.arange(starts[feature], stops[feature]) for feature in order])
    encoded_sizes = np.cumsum(widths[order])[sizes - 1]
    return encoded_order, encoded_sizes


def _expand_nominal_columns[Matrix: FeatureMatrix](rows: Matrix) -> Matrix:
    source_features = compute_source_features(rows.levels)
    n_columns = len(source_features)
    if isinstance(rows, SparseLabeledData):
        return rows.with_values(_expand_sparse_columns(rows, source_features), np.zeros(n_columns, np.intp))
    require_memory(_MEMORY_PER_CELL * n_columns * rows.n_rows, f"one-hot coding into {n_columns:,} columns")
    columns = rows.columns[source_features]
    categories = np.arange(n_columns) - np.searchsorted(source_features, source_features)
    is_indicator = rows.levels[source_features] > 0
    columns[is_indicator] = columns[is_indicator] == categories[is_indicator, None]
    return rows.with_values(columns, np.zeros(n_columns, np.intp))


def _expand_sparse_columns(data: SparseLabeledData, source_features: IntArray) -> sparse.csr_array:
    """Return the encoded columns of `data`, with the indicator of code 0 replaced by its complement.

    The complement is sparse, and has the same F statistic and absolute correlation with any target.
    """
    entry_features = compute_entry_features(data.columns)
    is_nominal = data.levels[entry_features] > 0
    first_columns = np.searchsorted(source_features, np.arange(data.n_features))[entry_features]
    indicator_columns = first_columns[is_nominal] + data.columns.data[is_nominal].astype(np.intp)
    rows = data.columns.indices
    coordinates = (
        np.concatenate([first_columns, indicator_columns]),
        np.concatenate([rows, rows[is_nominal]]),
    )
    values = np.concatenate([np.where(is_nominal, 1.0, data.columns.data), np.ones(len(indicator_columns))])
    return sparse.csr_array((values, coordinates), (len(source_features), data.n_rows))
