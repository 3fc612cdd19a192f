"""Base classes of classifiers, which can predict from every prefix of a feature ranking."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import ClassifierMixin

from fuzzysel.core.arrays import BoolArray, FloatArray, IntArray
from fuzzysel.core.labeled_data import FeatureMatrix, LabeledData, Predictions
from fuzzysel.models.base import IncrementalModel, Model
from fuzzysel.models.base import Predictor as Predictor
from fuzzysel.preprocessing.canonical_order import compute_class_order
from fuzzysel.preprocessing.estimator import MatrixLike

_MIN_CLASS_SCORE = 1e-300  # added before normalising, to avoid division by zero
_SCORE_TOLERANCE = 1e-10  # class scores with a smaller relative difference are tied


class Classifier(ClassifierMixin, Model["Classifier"]):
    """Base class of all classifiers.

    A subclass declares its parameters as annotated attributes, and defines `fit_predictor`.

    Parameters
    ----------
    nominal : str, int, iterable of str or int, or None, default=None
        The names or indices of nominal columns, besides those whose dtype is nominal.
    invariant : bool, default=True
        Whether predictions are independent of the order of the training rows, the names of the classes, and each
        column's unit and offset. A tie then goes to the class with the most training rows, and next by
        `compute_class_order`. False behaves as Weka, libsvm and scikit-learn do: rows are used in the given order,
        a tie goes to the first class in sorted order, and the tolerances of trees are absolute.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    encoder_ : TableEncoder
    imputer_ : Imputer
    model_ : Predictor
        The result of `fit_predictor`.

    Notes
    -----
    Besides the tags of `Model`, it has these:

    predicts_probabilities : bool, default=False
        Its scores are class probabilities.

    Examples
    --------
    >>> from fuzzysel.classifiers import KNN
    >>> KNN(k=1).fit([[0], [1], [9]], ["low", "low", "high"]).predict([[8]]).tolist()
    ['high']
    """

    registry_kind = "classifier"
    predicts_probabilities: ClassVar[bool] = False

    def _compute_class_order(self, train: LabeledData, features: IntArray) -> IntArray:
        """Return the class indices in their order of priority in a tie."""
        return compute_class_order(train, features) if self.invariant else np.arange(train.n_classes)

    def _resolve_ties(
        self, is_best: BoolArray, train: LabeledData, order: IntArray, sizes: IntArray
    ) -> IntArray:
        """Select a class from the mask `is_best`, of shape (n_sizes, n_test_rows, n_classes), by its priority."""
        labels: IntArray = is_best.argmax(axis=-1)
        for size_index in np.flatnonzero(is_best.sum(axis=(1, 2)) > is_best.shape[1]):
            class_order = self._compute_class_order(train, order[: sizes[size_index]])
            labels[size_index] = select_best_classes(is_best[size_index], class_order)
        return labels

    def predict(self, X: MatrixLike) -> NDArray[Any]:
        """Predict the class of each row.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)

        Returns
        -------
        y_pred : ndarray of shape (n_samples,)
            Labels from `classes_`.
        """
        class_indices = self._predict(X, return_scores=False).labels
        return np.asarray(self.classes_[class_indices])


class ProbabilisticClassifier(Classifier):
    """Base class of classifiers whose scores are class probabilities."""

    predicts_probabilities = True

    def predict_proba(self, X: MatrixLike) -> FloatArray:
        """Predict the probability of each class for each row.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            The columns are in the order of `classes_`.
        """
        return np.asarray(self._predict(X, return_scores=True).scores)


class IncrementalClassifier(ProbabilisticClassifier, IncrementalModel["Classifier"]):
    """Base class of classifiers that score all prefixes of a ranking in one pass.

    A subclass defines `compute_class_scores`, and `convert_to_probabilities` unless those are log-likelihoods.

    Examples
    --------
    >>> class NearestMean(IncrementalClassifier):
    ...     def compute_class_scores(self, train, test, order, sizes):
    ...         means = np.stack([train.X[train.y == label].mean(axis=0) for label in range(train.n_classes)])
    ...         squared_errors = (test.columns[order, :, None] - means.T[order, None, :]) ** 2
    ...         return -squared_errors.cumsum(axis=0)[sizes - 1]
    >>> NearestMean().fit([[0], [1], [9]], ["low", "low", "high"]).predict([[8]]).tolist()
    ['high']
    """

    def compute_class_scores(
        self, train: LabeledData, test: FeatureMatrix, order: IntArray, sizes: IntArray
    ) -> FloatArray:
        """Score each class for each row of `test` from the features `order[:size]`, for each of `sizes`.

        Parameters
        ----------
        train : LabeledData
            The imputed training rows, one-hot encoded unless `accepts_categorical`.
        test : FeatureMatrix
            The rows to score, with the same columns.
        order : ndarray of shape (n_ranked,)
            Feature indices, best first.
        sizes : ndarray of shape (n_sizes,)
            Prefix lengths in ascending order.

        Returns
        -------
        class_scores : ndarray of shape (n_sizes, n_test_rows, n_classes)
            The class with the highest score is predicted. `invariant` decides ties.
        """
        raise NotImplementedError

    def convert_to_probabilities(self, class_scores: FloatArray) -> FloatArray:
        """Convert the result of `compute_class_scores` to probabilities; by default as log-likelihoods."""
        return np.asarray(softmax(class_scores, axis=-1))

    def _predict_encoded_prefixes(
        self, train: LabeledData, test: FeatureMatrix, order: IntArray, sizes: IntArray, return_scores: bool
    ) -> Predictions:
        class_scores = self.compute_class_scores(train, test, order, sizes)
        labels = class_scores.argmax(axis=-1)
        if self.invariant:
            labels = self._resolve_ties(_find_best_classes(class_scores, labels), train, order, sizes)
        return Predictions(labels, self.convert_to_probabilities(class_scores) if return_scores else None)


def _find_best_classes(class_scores: FloatArray, labels: IntArray) -> BoolArray:
    """Return a mask of the `class_scores` that equal that of the class in `labels`, up to rounding errors."""
    best_scores = np.take_along_axis(class_scores, labels[..., None], axis=-1)
    return np.asarray(class_scores >= best_scores * (1 - _SCORE_TOLERANCE * np.sign(best_scores)))


def select_best_classes(class_scores: NDArray[Any], class_order: IntArray) -> IntArray:
    """Return the class with the highest of `class_scores` in each row. A tie goes to the first in `class_order`."""
    return np.asarray(class_order[class_scores[:, class_order].argmax(axis=1)])


def compute_class_weights(train: LabeledData, balanced: bool) -> FloatArray:
    """Return the weight of a row of each class: 1, or with `balanced` those that give the classes equal totals."""
    return train.n_rows / train.n_classes / train.class_sizes if balanced else np.ones(train.n_classes)


def normalize_class_scores(class_scores: FloatArray) -> FloatArray:
    """Divide non-negative `class_scores` by their sum over the last axis. All zeros give equal probabilities."""
    class_scores = class_scores + _MIN_CLASS_SCORE
    probabilities: FloatArray = class_scores / class_scores.sum(axis=-1, keepdims=True)
    return probabilities


def compute_log_priors(train: LabeledData, balanced: bool) -> FloatArray:
    """Return the log prior of each class, up to a constant. With `balanced`, the priors are equal."""
    # The constant is not 0, because ties between class scores are found with a relative tolerance.
    return np.full(train.n_classes, -np.log(train.n_classes)) if balanced else np.log(train.class_sizes)
