"""Linear discriminant analysis with shrinkage: a linear classifier that needs no iterations."""

import numpy as np

from fuzzysel.classifiers.base import IncrementalClassifier, compute_log_priors
from fuzzysel.core.arrays import FloatArray, IntArray
from fuzzysel.core.component import PositiveFloat
from fuzzysel.core.labeled_data import FeatureMatrix, LabeledData
from fuzzysel.preprocessing.scaling import standardize_columns


class LDA(IncrementalClassifier):
    """Gaussian classes with a shared covariance matrix, fitted to standardised features.

    Parameters
    ----------
    ridge : float, default=0.03
        The value added to the diagonal of the covariance matrix.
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
    >>> LDA().fit(X, y).predict([[1], [8]]).tolist()
    ['a', 'b']
    """

    ridge: PositiveFloat = 0.03
    balanced: bool = False

    is_linear = True
    accepts_balanced = True

    def compute_class_scores(
        self, train: LabeledData, test: FeatureMatrix, order: IntArray, sizes: IntArray
    ) -> FloatArray:
        order = order[: sizes[-1]]
        n_rows = train.n_rows
        train_columns = train.memoize(standardize_columns)[order]
        test_columns = test.memoize(standardize_columns, train)[order]
        class_means = train_columns @ (train.target.get_contrasts() / train.class_sizes)
        residuals = (train_columns - class_means[:, train.y]) / np.sqrt(n_rows)

        # Prefixes of at most `n_rows` features share one covariance matrix.
        covariance_size = max((size for size in sizes if size <= n_rows), default=0)
        leading_residuals = residuals[:covariance_size]
        covariance = leading_residuals @ leading_residuals.T + self.ridge * np.eye(covariance_size)

        class_scores = np.empty((len(sizes), test.n_rows, train.n_classes))
        for size_index, size in enumerate(sizes):
            means = class_means[:size]
            if size <= n_rows:
                coefficients = np.linalg.solve(covariance[:size, :size], means)
            else:  # Woodbury's identity, since there are fewer rows than features
                W = residuals[:size]
                dual_coefficients = np.linalg.solve(W.T @ W + self.ridge * np.eye(n_rows), W.T @ means)
                coefficients = (means - W @ dual_coefficients) / self.ridge
            offsets = (means * coefficients).sum(axis=0) / 2
            class_scores[size_index] = test_columns[:size].T @ coefficients - offsets
        return class_scores + compute_log_priors(train, self.balanced)
