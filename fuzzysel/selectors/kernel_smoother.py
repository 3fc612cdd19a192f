"""Predictions from a product of fuzzy relations, and their leave-one-out loss: the measure behind `fuzzy-loo`.

The relation of feature f is ``r_f(i, j) = (1 + ((z_if - z_jf) / bandwidth) ** 2) ** -2``. Row i's prediction is the
mean of the reference rows' contrasts, weighted by the product of the selected features' relations. Relations are in
single precision.
"""

import numpy as np
from numpy.typing import NDArray

from fuzzysel.core.arrays import Float32Array, FloatArray, IntArray, compile_simd_kernel, map_column_batches
from fuzzysel.core.labeled_data import FeatureMatrix, LabeledData
from fuzzysel.core.splits import interleave_strata
from fuzzysel.core.targets import Target
from fuzzysel.measures.contrasts import center_contrasts
from fuzzysel.preprocessing.scaling import standardize_columns

PRIOR_WEIGHT = 0.1  # of the baseline prediction, relative to the nearest reference row

_ROW_ORDER_RANDOM_STATE = 11  # a stream of `LabeledData.generator` that no other step uses
# The reference rows are padded to a multiple of this, so that loops have no scalar tail.
_SIMD_BLOCK_SIZE = 32
# These two limits keep every product above the subnormal range, in which arithmetic is slow.
_MAX_INVERSE_ROOT = 1e6
_MIN_RELATION = np.float32(1e-24)
_PRUNING_MARGIN = 1e-9  # exceeds the tie tolerance, so that a tied candidate is never pruned


class KernelSmoother:
    """The relation of some query rows to the reference rows, over a growing set of features.

    Parameters
    ----------
    train : LabeledData
        The rows from which the reference rows are drawn, and on which the features are standardised.
    reference_rows : ndarray of shape (n_reference,)
        Indices into `train`, as from `draw_balanced_rows`.
    queries : FeatureMatrix
        The rows to predict.
    bandwidth : float
        In standard deviations.
    """

    def __init__(
        self, train: LabeledData, reference_rows: IntArray, queries: FeatureMatrix, bandwidth: float
    ) -> None:
        references = train.take_unlabeled_rows(reference_rows)
        self._max_inverse_roots = _compute_max_inverse_roots(train, bandwidth)
        self._query_columns = _scale_columns(queries, train, bandwidth)
        self._reference_columns = _pad_rows(_scale_columns(references, train, bandwidth))
        self._reference_contrasts = _pad_rows(center_contrasts(train.target)[reference_rows].T)
        weights = compute_subsample_weights(train.target, reference_rows)
        self._relation = np.repeat(_pad_rows(weights[None]), queries.n_rows, axis=0)

    def add_feature(self, feature: int) -> None:
        """Multiply the relation by that of `feature`, and scale each query row to a maximum of 1."""
        _multiply_relation(
            self._relation,
            self._query_columns[feature],
            self._reference_columns[feature],
            self._max_inverse_roots[feature],
        )

    def predict(self) -> FloatArray:
        """Predict the query rows' `center_contrasts`, with shape (n_queries, n_contrasts)."""
        sums = (self._relation @ self._reference_contrasts.T).astype(np.float64)
        return np.asarray(sums / (self._relation.sum(axis=1, keepdims=True) + PRIOR_WEIGHT))


class LeaveOneOutSmoother(KernelSmoother):
    """A `KernelSmoother` whose query rows are reference rows, each predicted without itself and its group.

    Parameters
    ----------
    data : LabeledData
    bandwidth : float
    max_reference_rows, max_evaluation_rows : int
        Limits on the numbers of reference rows, and of those that are predicted.
    """

    def __init__(
        self, data: LabeledData, bandwidth: float, max_reference_rows: int, max_evaluation_rows: int
    ) -> None:
        reference_rows = draw_balanced_rows(data, max_reference_rows)
        rows = reference_rows[:max_evaluation_rows]
        super().__init__(data, reference_rows, data.take_unlabeled_rows(rows), bandwidth)

        np.fill_diagonal(self._relation, 0)
        if data.groups is not None and np.ptp(data.groups) > 0:  # a single group would leave no reference row
            is_same_group = data.groups[rows, None] == data.groups[reference_rows]
            self._relation[:, : len(reference_rows)][is_same_group] = 0
        _normalize_rows(self._relation)

        # A row is scored on one contrast: the indicator of its own class, or the continuous target.
        contrasts = center_contrasts(data.target)[rows]
        self._contrast_indices = contrasts.argmax(axis=1)
        self._expected = contrasts.max(axis=1)
        self._row_weights = compute_subsample_weights(data.target, rows)

    def compute_losses(self, features: IntArray, prune: bool = False) -> FloatArray:
        """Compute the weighted mean squared error with each of `features` added to the selected ones.

        Parameters
        ----------
        features : ndarray of shape (n_candidates,)
        prune : bool, default=False
            Whether only the lowest loss is required. Any other value may then be a lower bound that exceeds it.
            Pruning saves most if `features` begins with the best candidates.

        Returns
        -------
        losses : ndarray of shape (n_candidates,)
        """
        # The rows with the largest errors raise the lower bound fastest.
        predicted = _predict_one_contrast(self._relation, self._reference_contrasts, self._contrast_indices)
        row_order = (-self._row_weights * (self._expected - predicted) ** 2).argsort()

        def compute_batch(batch: IntArray) -> FloatArray:
            return _compute_losses(
                self._relation,
                self._query_columns,
                self._reference_columns,
                self._max_inverse_roots,
                self._reference_contrasts,
                self._contrast_indices,
                self._expected,
                self._row_weights,
                row_order,
                batch,
                prune,
            )

        return map_column_batches(compute_batch, features)


def draw_balanced_rows(data: LabeledData, max_rows: int) -> IntArray:
    """Draw at most `max_rows` row indices from the strata in turn, so that every prefix includes the rare ones."""
    permutation = data.generator(_ROW_ORDER_RANDOM_STATE).permutation(data.n_rows)
    return interleave_strata(permutation, data.target.get_strata())[:max_rows]


def compute_subsample_weights(target: Target, rows: IntArray) -> FloatArray:
    """Compute weights for `rows` that sum to 1, and give each stratum the proportion that it has in `target`."""
    strata = target.get_strata()
    stratum_weights = np.bincount(strata, target.get_sample_weights())
    drawn_strata = strata[rows]
    weights = stratum_weights[drawn_strata] / np.bincount(drawn_strata)[drawn_strata]
    return np.asarray(weights / weights.sum())


def _compute_max_inverse_roots(train: LabeledData, bandwidth: float) -> Float32Array:
    """Compute each feature's upper limit on ``r ** -0.5``, which two different categories attain.

    Their squared distance is 2 / P(two rows differ). The mean over all pairs of rows is then 2, as for a
    standardised numeric feature, and a binary feature has the same relation whether it is nominal or numeric.
    """
    limits = np.full(train.n_features, _MAX_INVERSE_ROOT, np.float32)
    for feature in np.flatnonzero(train.levels):
        proportions = np.bincount(train.columns[feature].astype(np.intp)) / train.n_rows
        mismatch_probability = 1 - float(proportions @ proportions)
        if mismatch_probability > 0:
            limits[feature] = min(1 + 2 / mismatch_probability / bandwidth**2, _MAX_INVERSE_ROOT)
    return limits


def _scale_columns(rows: FeatureMatrix, train: LabeledData, bandwidth: float) -> Float32Array:
    """Express numeric features in bandwidths, and space category codes so that any two attain their limit."""
    factors = np.where(rows.levels, _MAX_INVERSE_ROOT**0.5, 1 / bandwidth)
    return (standardize_columns(rows, train) * factors[:, None]).astype(np.float32)


def _pad_rows(values: NDArray[np.floating]) -> Float32Array:
    """Append zeros along the last axis of 2-D `values`, up to a multiple of `_SIMD_BLOCK_SIZE`."""
    n_rows = values.shape[1]
    padded = np.zeros((len(values), n_rows + -n_rows % _SIMD_BLOCK_SIZE), np.float32)
    padded[:, :n_rows] = values
    return padded


@compile_simd_kernel
def _compute_inverse_relation(difference: np.float32, max_inverse_root: np.float32) -> np.float32:
    """Compute 1 / r for a `difference` in bandwidths."""
    inverse_root = min(np.float32(1) + difference * difference, max_inverse_root)
    return inverse_root * inverse_root


@compile_simd_kernel
def _normalize_rows(relation: Float32Array) -> None:
    """Compute ``relation /= relation.max(axis=1, keepdims=True)``. Values below `_MIN_RELATION` become 0."""
    for row in range(len(relation)):
        # Non-negative floats sort as their bits do, and an integer maximum uses SIMD.
        max_bits = np.int32(0)
        for reference in range(relation.shape[1]):
            max_bits = max(max_bits, np.float32(relation[row, reference]).view(np.int32))
        if max_bits == 0:
            continue
        factor = np.float32(1) / np.int32(max_bits).view(np.float32)
        for reference in range(relation.shape[1]):
            value = relation[row, reference] * factor
            relation[row, reference] = value if value > _MIN_RELATION else np.float32(0)


@compile_simd_kernel
def _multiply_relation(
    relation: Float32Array, queries: Float32Array, references: Float32Array, max_inverse_root: np.float32
) -> None:
    """Compute ``relation *= r(queries[:, None] - references)``, and normalise its rows."""
    for row in range(len(relation)):
        query = queries[row]
        for reference in range(len(references)):
            relation[row, reference] /= _compute_inverse_relation(
                query - references[reference], max_inverse_root
            )
    _normalize_rows(relation)


@compile_simd_kernel
def _predict_one_contrast(
    relation: Float32Array, contrasts: Float32Array, contrast_indices: IntArray
) -> FloatArray:
    """Compute ``(relation * contrasts[contrast_indices]).sum(axis=1) / (relation.sum(axis=1) + PRIOR_WEIGHT)``."""
    predicted = np.empty(len(relation))
    for row, contrast_index in enumerate(contrast_indices):
        total = np.float32(0)
        contrast_total = np.float32(0)
        for reference in range(relation.shape[1]):
            total += relation[row, reference]
            contrast_total += relation[row, reference] * contrasts[contrast_index, reference]
        predicted[row] = contrast_total / (total + PRIOR_WEIGHT)
    return predicted


@compile_simd_kernel
def _compute_losses(
    relation: Float32Array,
    query_columns: Float32Array,
    reference_columns: Float32Array,
    max_inverse_roots: Float32Array,
    reference_contrasts: Float32Array,
    contrast_indices: IntArray,
    expected: FloatArray,
    row_weights: FloatArray,
    row_order: IntArray,
    features: IntArray,
    prune: bool,
) -> FloatArray:
    """Compute the loss of each of `features`. For feature f, in NumPy::

        R = relation * r(query_columns[f, :, None] - reference_columns[f])
        predicted = (R * reference_contrasts[contrast_indices]).sum(axis=1) / (R.sum(axis=1) + PRIOR_WEIGHT)
        loss = row_weights @ (expected - predicted) ** 2

    R is never stored. With `prune`, the sum over rows stops once it exceeds the lowest complete loss.
    """
    losses = np.empty(len(features))
    bound = np.inf
    for index, feature in enumerate(features):
        max_inverse_root = max_inverse_roots[feature]
        loss = 0.0
        for row in row_order:
            query = query_columns[feature, row]
            contrast_index = contrast_indices[row]
            total = np.float32(0)
            contrast_total = np.float32(0)
            for reference in range(relation.shape[1]):
                difference = query - reference_columns[feature, reference]
                weight = relation[row, reference] / _compute_inverse_relation(difference, max_inverse_root)
                total += weight
                contrast_total += weight * reference_contrasts[contrast_index, reference]
            error = expected[row] - contrast_total / (total + PRIOR_WEIGHT)
            loss += row_weights[row] * error * error
            if loss > bound:
                break
        losses[index] = loss
        if prune:
            bound = min(bound, loss + _PRUNING_MARGIN)
    return losses
