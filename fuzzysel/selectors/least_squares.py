"""Forward selection for a linear model, in closed form."""

import numpy as np

from fuzzysel.core.arrays import FloatArray
from fuzzysel.core.component import PositiveFloat, UnitInterval
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.targets import ALL_TASKS
from fuzzysel.measures.contrasts import center_contrasts
from fuzzysel.preprocessing.one_hot import compute_source_features, encode_one_hot
from fuzzysel.preprocessing.scaling import scale_min_max
from fuzzysel.selectors.base import Selector
from fuzzysel.selectors.search import ForwardSearch, ScoreIterator

_MIN_NORM = 1e-150  # avoids dividing a constant indicator by zero
_NEAR_COPY_PENALTY = 1.0  # exceeds the total error, and so any gain


class LeastSquares(Selector):
    """Select the feature that most reduces the error of a ridge regression on the target.

    The target is the class indicators, with classes of equal weight, or a standardised continuous target. A
    categorical feature's score is the sum of its indicators' gains, minus the gain that its extra categories would
    have by chance. The method is fuzzysel's own.

    Parameters
    ----------
    ridge : float, default=0.3
        L2 penalty, for standardised features and a mean squared error.
    near_copy : float, default=0.95
        A feature whose absolute correlation with a selected feature exceeds this is ranked after all others. The
        L2 penalty would otherwise reward it for taking over part of that feature's coefficient.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import LeastSquares
    >>> X, y = load_iris(return_X_y=True)
    >>> LeastSquares().fit(X, y).order_.tolist()
    [2, 1, 0]
    """

    ridge: PositiveFloat = 0.3
    near_copy: UnitInterval = 0.95

    supported_targets = ALL_TASKS

    def criterion(self, data: LabeledData, search: ForwardSearch) -> ScoreIterator:
        sample_weight = data.target.get_sample_weights()
        source_features = compute_source_features(data.levels)  # the feature behind each one-hot column
        columns = _standardize_weighted(encode_one_hot(data).memoize(scale_min_max), sample_weight)
        targets = center_contrasts(data.target).T * np.sqrt(sample_weight)

        # Residual covariance with the targets, residual variance and error, given the selected columns.
        covariance = targets @ columns.T
        variance = np.full(len(columns), 1 + self.ridge)
        error = (targets**2).sum()

        max_columns = int(np.sort(np.bincount(source_features))[-search.max_features :].sum())
        cholesky = np.empty((max_columns, len(columns)))  # one row for each selected column
        n_columns = 0

        # The m indicators of a categorical feature have only m - 1 degrees of freedom.
        gain_factors = 1 - 1 / np.where(data.levels, data.levels, np.inf)
        chance_gains = np.maximum(data.levels - 2, 0) * (sample_weight @ sample_weight)
        can_be_near_copy = data.levels[source_features] <= 2
        penalties = np.zeros(data.n_features)
        while True:
            gains = np.bincount(source_features, (covariance**2).sum(axis=0) / variance)
            yield gains * gain_factors - 2 * chance_gains * error - penalties

            for column in np.flatnonzero(source_features == search.picked[-1]):
                correlations = columns @ columns[column]
                is_near_copy = (np.minimum(abs(correlations), 1) > self.near_copy) & can_be_near_copy
                penalties[source_features[is_near_copy]] = _NEAR_COPY_PENALTY

                pivot = np.sqrt(variance[column])
                explained = cholesky[:n_columns, column] @ cholesky[:n_columns]
                cholesky[n_columns] = (correlations - explained) / pivot
                coefficients = covariance[:, column] / pivot
                covariance -= coefficients[:, None] * cholesky[n_columns]
                variance = np.maximum(variance - cholesky[n_columns] ** 2, self.ridge)
                error = error - coefficients @ coefficients
                n_columns += 1


def _standardize_weighted(columns: FloatArray, sample_weight: FloatArray) -> FloatArray:
    """Centre and scale `columns`, of shape (n_columns, n_rows), so that dot products are weighted correlations."""
    standardized: FloatArray = (columns - (columns @ sample_weight)[:, None]) * np.sqrt(sample_weight)
    standardized /= np.maximum(np.linalg.norm(standardized, axis=1), _MIN_NORM)[:, None]
    return standardized
