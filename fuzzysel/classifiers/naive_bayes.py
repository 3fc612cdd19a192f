"""Gaussian naive Bayes that tolerates a class with zero variance."""

from math import log

import numpy as np

from fuzzysel.classifiers.base import IncrementalClassifier, compute_log_priors
from fuzzysel.core.arrays import FloatArray, IntArray, compile_kernel
from fuzzysel.core.labeled_data import FeatureMatrix, LabeledData

_DEFAULT_SPACING = 0.01  # for a constant column; Weka's default precision


class NaiveBayes(IncrementalClassifier):
    """Gaussian naive Bayes with a variance floor.

    A class's variance v becomes max(v, (d/6)²) + d²/12, where d is the mean spacing of the column's distinct
    training values. That approximates Weka's rounding of the values to a precision.

    Parameters
    ----------
    balanced : bool, default=False
        Whether the classes have equal priors.
    nominal : str, int, iterable of str or int, or None, default=None
        The names or indices of nominal columns, besides those whose dtype is nominal.
    invariant : bool, default=True
        Whether predictions are independent of row order, class names and units. See `Classifier`.

    Examples
    --------
    >>> X = [[0], [1], [2], [7], [8], [9]]
    >>> y = ["a", "a", "a", "b", "b", "b"]
    >>> NaiveBayes().fit(X, y).predict([[1], [8]]).tolist()
    ['a', 'b']
    """

    balanced: bool = False

    accepts_balanced = True

    def compute_class_scores(
        self, train: LabeledData, test: FeatureMatrix, order: IntArray, sizes: IntArray
    ) -> FloatArray:
        means, variances = train.memoize(_fit_gaussians)
        log_likelihoods = _compute_log_likelihoods(test.columns, means, variances, order, sizes)
        return log_likelihoods + compute_log_priors(train, self.balanced)


def _fit_gaussians(train: LabeledData) -> tuple[FloatArray, FloatArray]:
    """Return the means and the floored variances, both of shape (n_features, n_classes)."""
    sorted_columns = np.sort(train.columns, axis=1)
    n_intervals = (sorted_columns[:, 1:] > sorted_columns[:, :-1]).sum(axis=1)
    ranges = sorted_columns[:, -1] - sorted_columns[:, 0]
    spacings = np.where(n_intervals, ranges / np.maximum(n_intervals, 1), _DEFAULT_SPACING)[:, None]
    means, variances = _compute_class_moments(train.columns, train.y, train.class_sizes)
    return means, np.maximum(variances, (spacings / 6) ** 2) + spacings**2 / 12


@compile_kernel
def _compute_class_moments(
    columns: FloatArray, y: IntArray, class_sizes: IntArray
) -> tuple[FloatArray, FloatArray]:
    """Return the mean and the variance of `columns[:, y == label]` for each label, as (n_features, n_classes)."""
    means = np.zeros((len(columns), len(class_sizes)))
    variances = np.zeros((len(columns), len(class_sizes)))
    for feature in range(len(columns)):
        offset = columns[feature, 0]  # so that a constant column has exactly the same mean in every class
        for row, label in enumerate(y):
            means[feature, label] += columns[feature, row] - offset
        for label, class_size in enumerate(class_sizes):
            means[feature, label] = offset + means[feature, label] / class_size
        for row, label in enumerate(y):
            variances[feature, label] += (columns[feature, row] - means[feature, label]) ** 2 / class_sizes[
                label
            ]
    return means, variances


@compile_kernel
def _compute_log_likelihoods(
    columns: FloatArray, means: FloatArray, variances: FloatArray, order: IntArray, sizes: IntArray
) -> FloatArray:
    """Sum `-((x - mean)**2 / variance + log(variance)) / 2` over each prefix, as (n_sizes, n_rows, n_classes)."""
    n_classes = means.shape[1]
    n_rows = columns.shape[1]
    log_likelihoods = np.empty((len(sizes), n_rows, n_classes))
    sums = np.zeros((n_classes, n_rows))
    previous_size = 0
    for size_index, size in enumerate(sizes):
        for feature in order[previous_size:size]:
            # Skip a feature with the same Gaussian in every class: it could only add rounding error to the others.
            is_uninformative = True
            for label in range(n_classes):
                is_uninformative = (
                    is_uninformative
                    and means[feature, label] == means[feature, 0]
                    and variances[feature, label] == variances[feature, 0]
                )
            for label in range(0 if is_uninformative else n_classes):
                mean = means[feature, label]
                precision = 1 / variances[feature, label]
                log_variance = log(variances[feature, label])
                for row in range(n_rows):
                    sums[label, row] -= ((columns[feature, row] - mean) ** 2 * precision + log_variance) / 2
        previous_size = size
        for row in range(n_rows):
            for label in range(n_classes):
                log_likelihoods[size_index, row, label] = sums[label, row]
    return log_likelihoods
