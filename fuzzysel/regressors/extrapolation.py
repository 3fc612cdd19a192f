"""Limits on a linear model's extrapolation, without which one outlying value can cause an error of any size."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fuzzysel.core.arrays import FloatArray, IntArray
from fuzzysel.core.labeled_data import FeatureMatrix, LabeledData
from fuzzysel.preprocessing.scaling import compute_column_bounds


@dataclass(frozen=True)
class ExtrapolationLimits:
    """Clips features and predictions to their training ranges, extended by `margin` ranges at each end.

    A row whose features are all within their training ranges keeps its prediction, so the model is linear there.

    Attributes
    ----------
    features : ndarray of shape (n_ranked,)
        Feature indices, best first.
    feature_bounds : ndarray of shape (2, n_ranked, 1)
        Their training minima and maxima.
    target_bounds : ndarray of shape (2,)
    margin : float

    Examples
    --------
    >>> from fuzzysel.core.targets import ContinuousTarget
    >>> train = LabeledData(np.array([[0.0, 2.0]]), np.array([0]), ContinuousTarget(np.array([0.0, 1.0])))
    >>> limits = ExtrapolationLimits.fit(train, np.array([0]), margin=1.0)
    >>> limits.clip_features(FeatureMatrix(np.array([[-999.0, 3.0]]), train.levels)).columns.tolist()
    [[-2.0, 3.0]]
    """

    features: IntArray
    feature_bounds: FloatArray
    target_bounds: FloatArray
    margin: float

    @classmethod
    def fit(cls, train: LabeledData, features: IntArray, margin: float) -> Self:
        """Take the ranges of `features` and of the target from `train`."""
        feature_bounds = np.array(train.memoize(compute_column_bounds))[:, features, None]
        return cls(features, feature_bounds, np.array([train.y.min(), train.y.max()]), margin)

    def clip_features(self, test: FeatureMatrix) -> FeatureMatrix:
        """Return `test` with its `features` clipped. If none changes it is `test` itself, with its memoized results."""
        values = test.columns[self.features]
        clipped_values = self._clip_values(values, self.feature_bounds)
        if np.array_equal(values, clipped_values):
            return test
        columns = test.columns.copy()
        columns[self.features] = clipped_values
        return test.with_values(columns)

    def clip_predictions(self, y_pred: FloatArray, test: FeatureMatrix, sizes: IntArray) -> FloatArray:
        """Clip the predictions of the rows that have a feature outside its training range.

        Clipping the features is not enough if collinear ones have large coefficients of opposite signs.

        Parameters
        ----------
        y_pred : ndarray of shape (n_sizes, n_test_rows)
        test : FeatureMatrix
            The rows before `clip_features`.
        sizes : ndarray of shape (n_sizes,)
            The number of leading `features` behind each row of `y_pred`.

        Returns
        -------
        y_pred : ndarray of shape (n_sizes, n_test_rows)
        """
        low, high = self.feature_bounds
        values = test.columns[self.features]
        is_extrapolated = np.logical_or.accumulate((values < low) | (values > high))[sizes - 1]
        return np.where(is_extrapolated, self._clip_values(y_pred, self.target_bounds), y_pred)

    def _clip_values(self, values: FloatArray, bounds: FloatArray) -> FloatArray:
        low, high = bounds
        extension = self.margin * (high - low)
        return np.asarray(values.clip(low - extension, high + extension))
