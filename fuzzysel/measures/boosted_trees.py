"""Small gradient-boosted trees on binned features, which fit in milliseconds where a library's take 0.1 s.

A node whose rows have gradients g and hessians h predicts -Σg / (Σh + 1). It takes the split that maximises
(Σg)² / (Σh + 1), summed over its two children. Node i has the children 2i + 1 and 2i + 2.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuzzysel.core.arrays import BoolArray, FloatArray, IntArray, compile_kernel

BinCodeArray = NDArray[np.uint8]

MAX_BINS = 64
_MAX_DEPTH = 5
_N_INTERNAL_NODES = 2**_MAX_DEPTH - 1
_MIN_LEAF_HESSIAN = 1.0  # four rows with probability 0.5, or more rows with confident predictions
_MIN_SPLIT_GAIN = 3.0  # on the chi-square scale, so most splits of one pure-noise feature are rejected
_GAIN_TOLERANCE = 1e-9  # gains this close are tied, and the first split wins
_CATEGORY_SMOOTHING = 10.0  # added to a category's hessian, so that rare categories sort near the middle
_GRADIENT, _HESSIAN = range(2)  # the last axis of a histogram


class BoostedTrees(NamedTuple):
    """A fitted ensemble.

    Attributes
    ----------
    baseline_prediction : ndarray of shape (n_outputs,)
        The logits before the first round.
    split_features : ndarray of shape (n_rounds, n_outputs, n_nodes)
        The feature that each node splits on, or -1 at a leaf.
    goes_right : ndarray of shape (n_rounds, n_outputs, n_nodes, MAX_BINS)
        Whether each bin goes to the right child.
    leaf_values : ndarray of shape (n_rounds, n_outputs, n_nodes)
        The value that each leaf adds to the logit.
    """

    baseline_prediction: FloatArray
    split_features: IntArray
    goes_right: BoolArray
    leaf_values: FloatArray


def fit_boosted_trees(
    bins: BinCodeArray,
    nominal: BoolArray,
    y: IntArray,
    weights: FloatArray,
    n_rounds: int,
    learning_rate: float,
) -> BoostedTrees:
    """Fit boosted trees that minimise the weighted log loss.

    Parameters
    ----------
    bins : ndarray of shape (n_rows, n_features)
        Bin codes below `MAX_BINS`.
    nominal : ndarray of shape (n_features,)
        Whether each feature's bins are unordered categories.
    y, weights : ndarray of shape (n_rows,)
        Class codes and row weights.
    n_rounds : int
    learning_rate : float

    Returns
    -------
    trees : BoostedTrees
        With one output for two classes, and otherwise one output for each class.
    """
    indicators = np.eye(y.max() + 1)[:, y]
    baseline = np.log(indicators @ weights)
    if len(baseline) == 2:
        indicators = indicators[1:]
        baseline = baseline[1:] - baseline[0]
    n_outputs = len(baseline)
    shape = (n_rounds, n_outputs, 2 * _N_INTERNAL_NODES + 1)
    trees = BoostedTrees(
        baseline_prediction=baseline,
        split_features=np.full(shape, -1),
        goes_right=np.zeros((*shape, MAX_BINS), bool),
        leaf_values=np.zeros(shape),
    )
    logits = np.repeat(baseline[:, None], len(y), axis=1)
    histograms = np.empty((_N_INTERNAL_NODES, bins.shape[1], MAX_BINS, 2))
    for round_index in range(n_rounds):
        probabilities = _compute_softmax(logits)[-n_outputs:]
        for output, p in enumerate(probabilities):
            gradients = weights * (p - indicators[output])
            hessians = weights * p * (1 - p)
            _grow_tree(
                bins,
                nominal,
                gradients,
                hessians,
                learning_rate,
                histograms,
                trees.split_features[round_index, output],
                trees.goes_right[round_index, output],
                trees.leaf_values[round_index, output],
                logits[output],
            )
    return trees


def predict_probabilities(trees: BoostedTrees, bins: BinCodeArray) -> FloatArray:
    """Predict class probabilities, of shape (n_rows, n_classes), from `bins` of shape (n_rows, n_features)."""
    leaf_sums = _sum_leaf_values(bins, trees.split_features, trees.goes_right, trees.leaf_values)
    return _compute_softmax(trees.baseline_prediction[:, None] + leaf_sums).T


def _compute_softmax(logits: FloatArray) -> FloatArray:
    """Convert (n_outputs, n_rows) logits to (n_classes, n_rows) probabilities."""
    if len(logits) == 1:  # two classes, of which the first has logit 0
        logits = np.vstack([np.zeros_like(logits), logits])
    odds = np.exp(logits - logits.max(axis=0))
    return np.asarray(odds / odds.sum(axis=0))


@compile_kernel
def _sum_leaf_values(
    bins: BinCodeArray, split_features: IntArray, goes_right: BoolArray, leaf_values: FloatArray
) -> FloatArray:
    """Sum over the rounds the value of the leaf that each row reaches, as (n_outputs, n_rows)."""
    sums = np.zeros((split_features.shape[1], len(bins)))
    for round_index in range(len(split_features)):
        for output in range(len(sums)):
            for i in range(len(bins)):
                node = 0
                while split_features[round_index, output, node] >= 0:
                    code = bins[i, split_features[round_index, output, node]]
                    node = 2 * node + 1 + int(goes_right[round_index, output, node, code])
                sums[output, i] += leaf_values[round_index, output, node]
    return sums


@compile_kernel
def _grow_tree(
    bins: BinCodeArray,
    is_nominal: BoolArray,
    gradients: FloatArray,
    hessians: FloatArray,
    learning_rate: float,
    histograms: FloatArray,
    split_features: IntArray,
    goes_right: BoolArray,
    leaf_values: FloatArray,
    logits: FloatArray,
) -> None:
    """Write one tree into `split_features`, `goes_right` and `leaf_values`, and add its predictions to `logits`.

    A node's rows are contiguous in `rows`. Only the smaller child builds a histogram; the larger child's is the
    parent's minus the smaller child's.
    """
    rows = np.arange(len(gradients))
    right_rows = np.empty(len(gradients), np.intp)
    starts = np.zeros(len(leaf_values), np.intp)
    stops = np.zeros(len(leaf_values), np.intp)
    stops[0] = len(gradients)
    _build_histogram(bins, gradients, hessians, rows, histograms[0])
    for node in range(len(leaf_values)):
        node_rows = rows[starts[node] : stops[node]]
        can_split = len(node_rows) > 0 and node < _N_INTERNAL_NODES
        f = _find_best_split(histograms[node], is_nominal, goes_right[node]) if can_split else -1
        if f < 0:
            total_gradient = 0.0
            total_hessian = 0.0
            for i in node_rows:
                total_gradient += gradients[i]
                total_hessian += hessians[i]
            leaf_values[node] = -learning_rate * total_gradient / (total_hessian + 1)
            for i in node_rows:
                logits[i] += leaf_values[node]
            continue

        # Partition the rows without a branch, which would be mispredicted half the time.
        split_features[node] = f
        n_left = 0
        n_right = 0
        for i in node_rows:
            node_rows[n_left] = i
            right_rows[n_right] = i
            is_right = int(goes_right[node, bins[i, f]])
            n_left += 1 - is_right
            n_right += is_right
        for index in range(n_right):
            node_rows[n_left + index] = right_rows[index]

        left = 2 * node + 1
        right = left + 1
        starts[left] = starts[node]
        stops[left] = starts[node] + n_left
        starts[right] = stops[left]
        stops[right] = stops[node]
        if left < _N_INTERNAL_NODES:
            smaller, larger = (left, right) if n_left < n_right else (right, left)
            _build_histogram(
                bins, gradients, hessians, rows[starts[smaller] : stops[smaller]], histograms[smaller]
            )
            np.subtract(histograms[node], histograms[smaller], histograms[larger])


@compile_kernel
def _build_histogram(
    bins: BinCodeArray, gradients: FloatArray, hessians: FloatArray, rows: IntArray, histogram: FloatArray
) -> None:
    """Sum the gradients and hessians of `rows` into `histogram`, of shape (n_features, MAX_BINS, 2)."""
    histogram.fill(0.0)
    for i in rows:
        codes = bins[i]
        gradient = gradients[i]
        hessian = hessians[i]
        for f in range(len(codes)):
            histogram[f, codes[f], _GRADIENT] += gradient
            histogram[f, codes[f], _HESSIAN] += hessian


@compile_kernel
def _find_best_split(histogram: FloatArray, is_nominal: BoolArray, goes_right: BoolArray) -> int:
    """Return the best feature to split on, or -1 if there is none, and write the split into `goes_right`.

    Categories are sorted by mean gradient. Each incurs a penalty, for the gain that this sorting yields by chance.
    """
    total_g = histogram[0, :, _GRADIENT].sum()
    total_h = histogram[0, :, _HESSIAN].sum()
    ascending = np.arange(MAX_BINS)
    best_feature = -1
    best_gain = total_g**2 / (total_h + 1) + _MIN_SPLIT_GAIN
    for f in range(len(histogram)):
        order = _sort_bins_by_gradient(histogram[f]) if is_nominal[f] else ascending
        best_position = -1
        left_g = 0.0
        left_h = 0.0
        penalty = 0.0
        if is_nominal[f]:
            for code in range(MAX_BINS):
                penalty += histogram[f, code, _HESSIAN] / (histogram[f, code, _HESSIAN] + 1)
        for position in range(MAX_BINS - 1):
            left_g += histogram[f, order[position], _GRADIENT]
            left_h += histogram[f, order[position], _HESSIAN]
            right_h = total_h - left_h
            if right_h < _MIN_LEAF_HESSIAN:
                break
            gain = left_g * left_g / (left_h + 1) + (total_g - left_g) ** 2 / (right_h + 1) - penalty
            if gain > best_gain + _GAIN_TOLERANCE and left_h >= _MIN_LEAF_HESSIAN:
                best_position = position
                best_gain = gain
        if best_position >= 0:
            best_feature = f
            for position in range(MAX_BINS):
                goes_right[order[position]] = position > best_position
    return best_feature


@compile_kernel
def _sort_bins_by_gradient(histogram: FloatArray) -> IntArray:
    """Compute ``np.argsort(g / (h + _CATEGORY_SMOOTHING), kind="stable")`` for one feature's bins.

    An insertion sort compiles much faster than `np.argsort`.
    """
    order = np.empty(MAX_BINS, np.intp)
    sorted_means = np.empty(MAX_BINS)
    for code in range(MAX_BINS):
        position = code
        mean = histogram[code, _GRADIENT] / (histogram[code, _HESSIAN] + _CATEGORY_SMOOTHING)
        while position and sorted_means[position - 1] > mean:
            order[position] = order[position - 1]
            sorted_means[position] = sorted_means[position - 1]
            position -= 1
        order[position] = code
        sorted_means[position] = mean
    return order
