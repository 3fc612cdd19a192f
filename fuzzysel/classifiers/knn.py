"""k nearest neighbours."""

from typing import Literal

import numpy as np

from fuzzysel.classifiers.base import IncrementalClassifier, normalize_class_scores
from fuzzysel.core.arrays import FloatArray, IntArray
from fuzzysel.core.component import PositiveInt
from fuzzysel.core.labeled_data import FeatureMatrix, LabeledData
from fuzzysel.models.neighbours import count_neighbour_votes, resolve_neighbour_count


class KNN(IncrementalClassifier):
    """A vote of the `k` nearest rows by Euclidean distance.

    Parameters
    ----------
    k : int or "sqrt", default=3
        The number of neighbours. "sqrt" is Maji's `floor(sqrt(n_training_rows))`.
    scale : bool, default=True
        Whether columns are min-max scaled by the training rows. Otherwise their units weight the distance.
    balanced : bool, default=False
        Whether each vote is divided by the size of its class.
    ties : {"fractional", "all"}, default="fractional"
        The rows at the k-th distance divide the votes that the nearer rows leave, or each has a whole vote, as
        in Weka.
    nominal : str, int, iterable of str or int, or None, default=None
        The names or indices of nominal columns, besides those whose dtype is nominal.
    invariant : bool, default=True
        Whether predictions are independent of row order, class names and units. See `Classifier`.

    Examples
    --------
    >>> X = [[0], [1], [2], [7], [8], [9]]
    >>> y = ["a", "a", "a", "b", "b", "b"]
    >>> KNN(k=3).fit(X, y).predict([[1], [8]]).tolist()
    ['a', 'b']
    """

    k: PositiveInt | Literal["sqrt"] = 3
    scale: bool = True
    balanced: bool = False
    ties: Literal["fractional", "all"] = "fractional"

    accepts_categorical = True
    pairwise = True
    accepts_balanced = True

    def compute_class_scores(
        self, train: LabeledData, test: FeatureMatrix, order: IntArray, sizes: IntArray
    ) -> FloatArray:
        votes = count_neighbour_votes(
            train,
            test,
            order,
            sizes,
            train.y,
            np.ones(train.n_rows),
            k=resolve_neighbour_count(self.k, train.n_rows),
            scale=self.scale,
            invariant=self.invariant,
            divide_ties=self.ties == "fractional",
        )
        return votes / train.class_sizes if self.balanced else votes

    def convert_to_probabilities(self, class_scores: FloatArray) -> FloatArray:
        return normalize_class_scores(class_scores)
