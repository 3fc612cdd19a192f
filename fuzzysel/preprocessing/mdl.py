"""Fayyad and Irani's supervised discretisation, as Weka implements it."""

from functools import partial
from math import log2

import numpy as np

from fuzzysel.core.arrays import CodeArray, FloatArray, IntArray, compile_kernel, map_column_batches
from fuzzysel.core.labeled_data import FeatureMatrix, LabeledData
from fuzzysel.core.sparse_data import EntryBlock, SparseLabeledData
from fuzzysel.measures.information import make_k_log_k_table
from fuzzysel.preprocessing.binning import BinnedFeatures
from fuzzysel.preprocessing.sparse_codes import encode_sparse_columns

_MAX_BATCH_CELLS = 1 << 16  # values that are sorted at a time
_TOLERANCE = 1e-11  # bits per row; smaller differences are rounding errors
_MAX_EXACT_CLASSES = 100  # from here on, log2(3**k - 2) is computed as k * log2(3), which cannot overflow


def discretize_mdl(data: LabeledData) -> BinnedFeatures:
    """Discretise at the cuts that the minimum description length rule accepts. Nominal columns keep their codes."""
    k_log_k = make_k_log_k_table(data.n_rows)
    if isinstance(data, SparseLabeledData):
        discretize_block = partial(_discretize_sparse_block, data, data.class_sizes, k_log_k)
        return BinnedFeatures(*encode_sparse_columns(data.columns, discretize_block))
    weights = np.ones((1, data.n_rows), np.intp)
    return _discretize_weighted_values(data, data.y[None], weights, data.n_classes, k_log_k)


def _discretize_sparse_block(
    data: SparseLabeledData, class_sizes: IntArray, k_log_k: FloatArray, block: EntryBlock
) -> BinnedFeatures:
    """Discretise the features of `block`, with each one's implicit zeros as one weighted value for each class."""
    n_features = len(block.features)
    n_classes = len(class_sizes)
    values = block.take_values(max_zeros=0)
    labels = data.y[data.columns.indices[block.entry_indices]]
    weights = np.ones(labels.shape, np.intp)
    if block.n_zeros:
        cells = labels + n_classes * np.arange(n_features)[:, None]
        entry_counts = np.bincount(cells.ravel(), minlength=n_features * n_classes)
        zero_counts = class_sizes - entry_counts.reshape(n_features, n_classes)
        values = np.hstack([values, np.zeros(zero_counts.shape)])
        labels = np.hstack([labels, np.tile(np.arange(n_classes), (n_features, 1))])
        weights = np.hstack([weights, zero_counts])
    rows = FeatureMatrix(values, data.levels[block.features])
    return _discretize_weighted_values(rows, labels, weights, n_classes, k_log_k)


def _discretize_weighted_values(
    rows: FeatureMatrix, y: IntArray, weights: IntArray, n_classes: int, k_log_k: FloatArray
) -> BinnedFeatures:
    """Discretise `rows`, in which a value of the class `y` represents `weights` equal training rows.

    `y` and `weights` have the shape of ``rows.columns``, or (1, rows.n_rows) if all features share them.
    """
    codes = rows.columns.clip(0, 1 << 31).astype(np.uint32)  # the numeric columns are overwritten below
    n_categories = rows.levels.copy()

    def discretize_batch(features: IntArray) -> IntArray:
        sorted_rows = np.argsort(rows.columns[features])
        return _discretize_columns(rows.columns, features, sorted_rows, y, weights, n_classes, k_log_k, codes)

    numeric_features = np.flatnonzero(rows.levels == 0)
    n_categories[numeric_features] = map_column_batches(
        discretize_batch, numeric_features, max_batch_size=_MAX_BATCH_CELLS // rows.n_rows
    )
    return BinnedFeatures(codes, n_categories)


@compile_kernel
def _count_classes(
    y: CodeArray, weights: CodeArray, k_log_k: FloatArray, counts: IntArray
) -> tuple[int, float, int]:
    """Set `counts = bincount(y, weights)`. Return their sum, their entropy in bits, and how many are positive."""
    counts.fill(0)
    n = 0
    for i in range(len(y)):
        counts[y[i]] += weights[i]
        n += weights[i]
    bits = k_log_k[n]
    n_present = 0
    for count in counts:
        bits -= k_log_k[count]
        n_present += count > 0
    return n, bits / n, n_present


@compile_kernel
def _find_accepted_cut(
    x: FloatArray,
    y: CodeArray,
    weights: CodeArray,
    k_log_k: FloatArray,
    left_counts: IntArray,
    right_counts: IntArray,
) -> int:
    """Return the number of values of the sorted `x` left of the best cut, or 0 if its gain is below its MDL cost.

    `left_counts` and `right_counts` are scratch buffers of shape (n_classes,).
    """
    n, entropy, k = _count_classes(y, weights, k_log_k, right_counts)
    left_counts.fill(0)
    count_terms = k_log_k[n] - n * entropy  # the sum of k_log_k over the class counts of both sides
    best_bits = np.inf
    cut = 0
    n_candidates = 0
    n_left = 0
    for i in range(1, len(x)):
        label = y[i - 1]
        weight = weights[i - 1]
        n_left += weight
        left = np.uint64(left_counts[label])  # unsigned indices need no sign check
        right = np.uint64(right_counts[label])
        count_terms += k_log_k[left + weight] - k_log_k[left] + k_log_k[right - weight] - k_log_k[right]
        left_counts[label] = left + weight
        right_counts[label] = right - weight
        if x[i] > x[i - 1]:
            n_candidates += 1
            bits = k_log_k[n_left] + k_log_k[n - n_left] - count_terms
            if bits < best_bits - _TOLERANCE * n:  # ties go to the first cut
                best_bits = bits
                cut = i
    if cut == 0:
        return 0
    n_left, left_entropy, left_k = _count_classes(y[:cut], weights[:cut], k_log_k, left_counts)
    n_right, right_entropy, right_k = _count_classes(y[cut:], weights[cut:], k_log_k, right_counts)
    gain = n * entropy - n_left * left_entropy - n_right * right_entropy
    class_bits = log2(3.0**k - 2) if k < _MAX_EXACT_CLASSES else k * log2(3)
    cost = log2(n_candidates) + class_bits - k * entropy + left_k * left_entropy + right_k * right_entropy
    return cut if gain > _TOLERANCE * n and gain > cost else 0


@compile_kernel
def _discretize_columns(
    columns: FloatArray,
    features: IntArray,
    sorted_rows: IntArray,
    y: IntArray,
    weights: IntArray,
    n_classes: int,
    k_log_k: FloatArray,
    codes: CodeArray,
) -> IntArray:
    """Cut each of `features` recursively, writing to `codes`. Return the number of bins of each."""
    n_rows = columns.shape[1]
    n_bins = np.empty(len(features), np.intp)
    x = np.empty(n_rows)
    labels = np.empty(n_rows, np.uint32)
    sorted_weights = np.empty(n_rows, np.uint32)
    left_counts = np.empty(n_classes, np.intp)
    right_counts = np.empty(n_classes, np.intp)
    stops = np.empty(n_rows, np.intp)  # a stack of the ends of the intervals that may still be cut
    for index, feature in enumerate(features):
        label_index = feature if len(y) > 1 else 0
        for i, row in enumerate(sorted_rows[index]):
            x[i] = columns[feature, row]
            labels[i] = y[label_index, row]
            sorted_weights[i] = weights[label_index, row]
        start = 0
        depth = 0
        code = 0
        stops[0] = n_rows
        while depth >= 0:  # always the leftmost interval without a code
            stop = stops[depth]
            cut = _find_accepted_cut(
                x[start:stop],
                labels[start:stop],
                sorted_weights[start:stop],
                k_log_k,
                left_counts,
                right_counts,
            )
            if cut:
                depth += 1
                stops[depth] = start + cut
            else:
                for row in sorted_rows[index, start:stop]:
                    codes[feature, row] = code
                start = stop
                depth -= 1
                code += 1
        n_bins[index] = code
    return n_bins
