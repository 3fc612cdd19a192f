"""k nearest neighbours."""

from typing import Literal

import numpy as np

from fuzzysel.core.arrays import FloatArray, IntArray
from fuzzysel.core.component import PositiveInt
from fuzzysel.core.labeled_data import FeatureMatrix, LabeledData
from fuzzysel.models.neighbours import count_neighbour_votes, resolve_neighbour_count
from fuzzysel.regressors.base import IncrementalRegressor


class KNNRegressor(IncrementalRegressor):
    """The mean target of the `k` nearest rows by Euclidean distance.

    The rows at the k-th distance divide the weight that the nearer rows leave.

    Parameters
    ----------
    k : int or "sqrt", default=5
        The number of neighbours. "sqrt" is `floor(sqrt(n_training_rows))`.
    scale : bool, default=True
        Whether columns are min-max scaled by the training rows. Otherwise their units weight the distance.
    nominal : str, int, iterable of str or int, or None, default=None
        The names or indices of nominal columns, besides those whose dtype is nominal.
    invariant : bool, default=True
        Whether predictions are independent of row order and units. See `Regressor`.

    Examples
    --------
    >>> X = [[0], [1], [2], [7], [8], [9]]
    >>> y = [1.0, 1.0, 1.0, 5.0, 5.0, 5.0]
    >>> KNNRegressor(k=3).fit(X, y).predict([[1], [8]]).round().tolist()
    [1.0, 5.0]
    """

    k: PositiveInt | Literal["sqrt"] = 5
    scale: bool = True

    accepts_categorical = True
    pairwise = True

    def predict_values(
        self, train: LabeledData, test: FeatureMatrix, order: IntArray, sizes: IntArray
    ) -> FloatArray:
        k = resolve_neighbour_count(self.k, train.n_rows)
        labels = np.zeros(train.n_rows, np.intp)
        sums = count_neighbour_votes(
            train, test, order, sizes, labels, train.y, k=k, scale=self.scale, invariant=self.invariant
        )
        return sums[..., 0] / k
