"""The similarity classifier (Shen, Chen and Garibaldi 2018)."""

from fuzzysel.classifiers.base import IncrementalClassifier, normalize_class_scores
from fuzzysel.core.arrays import FloatArray, IntArray
from fuzzysel.core.component import PositiveFloat
from fuzzysel.core.labeled_data import FeatureMatrix, LabeledData
from fuzzysel.measures.similarity import MeanKind, compute_mean_similarities, convert_to_similarity
from fuzzysel.preprocessing.fuzzifying import fit_ideal_vectors
from fuzzysel.preprocessing.scaling import scale_min_max


class Similarity(IncrementalClassifier):
    """Predicts the class whose ideal vector is most similar to a row.

    Parameters
    ----------
    ideal : {"arithmetic", "geometric", "harmonic"}, default="geometric"
        The mean of a class's rows that gives its ideal vector (eqs. 1-3).
    mean : {"arithmetic", "geometric", "harmonic"}, default="geometric"
        The mean that combines the features' similarities (eqs. 8-10).
    p : float, default=2.0
        The exponent of the similarity (eq. 4).
    nominal : str, int, iterable of str or int, or None, default=None
        The names or indices of nominal columns, besides those whose dtype is nominal.
    invariant : bool, default=True
        Whether predictions are independent of row order, class names and units. See `Classifier`.

    Examples
    --------
    >>> X = [[0], [1], [2], [7], [8], [9]]
    >>> y = ["a", "a", "a", "b", "b", "b"]
    >>> Similarity().fit(X, y).predict([[1], [8]]).tolist()
    ['a', 'b']
    """

    ideal: MeanKind = "geometric"
    mean: MeanKind = "geometric"
    p: PositiveFloat = 2.0

    accepts_categorical = True

    def compute_class_scores(
        self, train: LabeledData, test: FeatureMatrix, order: IntArray, sizes: IntArray
    ) -> FloatArray:
        ideal_vectors = train.memoize(fit_ideal_vectors, self.ideal)
        test_columns = test.memoize(scale_min_max, train)
        return compute_mean_similarities(test_columns, ideal_vectors, order, sizes, self.p, self.mean)

    def convert_to_probabilities(self, class_scores: FloatArray) -> FloatArray:
        return normalize_class_scores(convert_to_similarity(class_scores, self.mean))
