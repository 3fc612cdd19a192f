"""The support vector machine: libsvm for one model, and warm-started SMO for the prefixes of a ranking."""

from itertools import combinations
from typing import Literal

import numpy as np
from sklearn.base import BaseEstimator
lazy from sklearn.svm import SVC

from fuzzysel.classifiers.base import compute_class_weights, select_best_classes
from fuzzysel.classifiers.sklearn_models import EstimatorPredictor, SklearnClassifier, resolve_class_weight
from fuzzysel.classifiers.svm_voting import PrefixMachines
from fuzzysel.core.arrays import FloatArray, IntArray
from fuzzysel.core.component import PositiveFloat
from fuzzysel.core.labeled_data import FeatureMatrix, LabeledData, Predictions
from fuzzysel.core.memory import fits_in_memory
from fuzzysel.measures.svm_path import compute_cache_bytes, compute_path_bytes, fit_svm_path
from fuzzysel.models.sklearn_input import make_test_input
from fuzzysel.preprocessing.estimator import MatrixLike
from fuzzysel.preprocessing.scaling import scale_min_max

# SVC draws a seed that only probability estimates use. Creating a generator for it takes 5% of a small fit.
_SHARED_SVC_RNG = np.random.RandomState(0)
_MARGIN_TOLERANCE = 1e-6  # the sign of a smaller margin may depend on rounding
_MAX_CACHE_BYTES = 512 << 20  # two classes of 8,192 rows in all, or of 5,792 with a non-linear kernel


class SVCPredictor(EstimatorPredictor):
    """A fitted `SVC`. With a linear kernel it predicts from the hyperplanes; libsvm uses every support vector."""

    def _predict_labels(self, X: FloatArray) -> IntArray:
        if self.estimator.kernel != "linear":
            return super()._predict_labels(X)
        n_classes = len(self.estimator.classes_)
        # The classes for which each hyperplane votes when its margin is positive, and when it is negative.
        positive_classes, negative_classes = np.array(list(combinations(range(n_classes), 2))).T
        if n_classes == 2:  # scikit-learn flips the sign in the binary case
            positive_classes, negative_classes = negative_classes, positive_classes
        margins = X @ self.estimator.coef_.T + self.estimator.intercept_
        one_hot = np.eye(n_classes)
        votes = (margins > 0) @ one_hot[positive_classes] + (margins < 0) @ one_hot[negative_classes]
        labels: IntArray = votes.argmax(axis=1)
        is_on_hyperplane = (abs(margins) < _MARGIN_TOLERANCE).any(axis=1)
        if is_on_hyperplane.any():  # rounding decides these rows, so defer to libsvm
            labels[is_on_hyperplane] = super()._predict_labels(X[is_on_hyperplane])
        return labels


class OneVsOneVotePredictor(SVCPredictor):
    """A fitted `SVC` whose score for a class is the number of one-vs-one classifiers that vote for it."""

    def _predict_scores(self, X: FloatArray, labels: IntArray) -> FloatArray:
        if len(self.estimator.classes_) == 2:
            return np.eye(2)[labels]
        # scikit-learn adds less than a third of a vote to each count, to break ties.
        return np.asarray(np.rint(self.estimator.decision_function(X)))


class SVM(SklearnClassifier):
    """A one-vs-one support vector machine on min-max scaled features.

    `fit` calls `sklearn.svm.SVC`, which wraps libsvm. Cross-validation solves the same problem to the same tolerance
    by warm-started SMO along the ranking. It calls libsvm too if SMO would not fit in memory, and with `balanced` at
    the subset sizes at which an intercept is not unique.

    Parameters
    ----------
    C : float, default=1.0
        The inverse of the regularisation strength.
    kernel : {"linear", "rbf", "poly"}, default="linear"
        The kernel function.
    gamma : float or "scale", default="scale"
        The coefficient of the "rbf" and "poly" kernels.
    balanced : bool, default=False
        Whether rows are weighted so that every class has the same total weight.
    votes : bool, default=False
        Whether the scores are the votes of the one-vs-one classifiers, as in Weka's SMO, instead of their margins.
    nominal : str, int, iterable of str or int, or None, default=None
        The names or indices of nominal columns, besides those whose dtype is nominal.
    invariant : bool, default=True
        Whether predictions are independent of row order, class names and units. See `Classifier`.

    Examples
    --------
    >>> X = [[0], [1], [2], [7], [8], [9]]
    >>> y = ["a", "a", "a", "b", "b", "b"]
    >>> SVM().fit(X, y).predict([[1], [8]]).tolist()
    ['a', 'b']
    """

    C: PositiveFloat = 1.0
    kernel: Literal["linear", "rbf", "poly"] = "linear"
    gamma: PositiveFloat | Literal["scale"] = "scale"
    balanced: bool = False
    votes: bool = False

    scaling = scale_min_max
    pairwise = True
    accepts_balanced = True
    warm_starts = True

    def fit_predictor(self, train: LabeledData, features: IntArray) -> EstimatorPredictor:
        predictor = super().fit_predictor(train, features)
        predictor_class = OneVsOneVotePredictor if self.votes else SVCPredictor
        return predictor_class(**vars(predictor))

    def build_estimator(self, train: LabeledData, features: IntArray) -> BaseEstimator:
        return SVC(
            C=self.C,
            kernel=self.kernel,
            gamma=self.gamma,
            class_weight=resolve_class_weight(self.balanced),
            random_state=_SHARED_SVC_RNG,
        )

    def _predict_encoded_prefixes(
        self, train: LabeledData, test: FeatureMatrix, order: IntArray, sizes: IntArray, return_scores: bool
    ) -> Predictions:
        order = order[: sizes[-1]]
        machines = self._fit_machines(train, order, sizes)
        if machines is None:
            return self._refit_encoded_prefixes(train, test, order, sizes, return_scores)

        X_test = make_test_input(test, order, scale_min_max, train, self.invariant)
        labels = np.empty((len(sizes), test.n_rows), np.intp)
        scores = np.empty((len(sizes), test.n_rows, train.n_classes))
        for size_index, size in enumerate(sizes):
            class_order = self._compute_class_order(train, order[:size])
            votes, margin_sums, has_ties = machines.count_votes(X_test, size_index, class_order)
            if self._needs_libsvm(machines, size_index, has_ties):
                predictions = self.fit_predictor(train, order[:size])(test, return_scores)
                labels[size_index] = predictions.labels
                if return_scores:
                    scores[size_index] = predictions.scores
                continue
            labels[size_index] = select_best_classes(votes, class_order)
            if return_scores:
                scores[size_index] = self._compute_scores(votes, margin_sums)
        return Predictions(labels, scores if return_scores else None)

    def _needs_libsvm(self, machines: PrefixMachines, size_index: int, has_ties: bool) -> bool:
        """Return whether libsvm's rounding errors decide predictions that must agree with its own.

        They decide a row on a boundary, and ``invariant=False`` promises libsvm's decision. If every multiplier is at
        its bound, they also decide between an end and the midpoint of the optimal intercepts. Weak features and
        balanced costs make that common.
        """
        if not self.invariant:
            return has_ties or not machines.has_unique_intercepts(size_index)
        return self.balanced and not machines.has_unique_intercepts(size_index)

    def _fit_machines(self, train: LabeledData, order: IntArray, sizes: IntArray) -> PrefixMachines | None:
        """Fit every prefix of `order` by SMO. Return None if that needs too much memory, or does not converge."""
        cache_bytes = compute_cache_bytes(train.class_sizes, self.kernel)
        path_bytes = compute_path_bytes(train.class_sizes, len(sizes))
        if max(cache_bytes, path_bytes) > _MAX_CACHE_BYTES or not fits_in_memory(cache_bytes + path_bytes):
            return None
        X, y, class_order = self._make_training_input(train, order)
        columns = np.ascontiguousarray(X[np.argsort(y, kind="stable")].T)
        class_sizes = train.class_sizes[class_order]
        class_costs = self.C * compute_class_weights(train, self.balanced)[class_order]
        gammas = self._compute_gammas(columns, sizes)
        path = fit_svm_path(columns, class_sizes, class_costs, sizes, self.kernel, gammas)
        if path is None:
            return None
        return PrefixMachines(
            path, columns, class_sizes, class_costs, class_order, sizes, self.kernel, gammas
        )

    def _compute_gammas(self, columns: FloatArray, sizes: IntArray) -> FloatArray:
        """Return the kernel's coefficient for each prefix. "scale" is ``1 / (size * columns[:size].var())``."""
        if self.kernel == "linear":
            return np.ones(len(sizes))
        if self.gamma != "scale":
            return np.full(len(sizes), float(self.gamma))
        means = columns.mean(axis=1).cumsum()[sizes - 1] / sizes
        mean_squares = (columns**2).mean(axis=1).cumsum()[sizes - 1] / sizes
        variances = mean_squares - means**2
        return np.asarray(1 / np.where(variances > 0, sizes * variances, 1.0))

    def _compute_scores(self, votes: FloatArray, margin_sums: FloatArray) -> FloatArray:
        """Return the scores that the predictor of `fit_predictor` would, which are those of scikit-learn."""
        if self.votes:
            return votes
        if votes.shape[1] == 2:
            return margin_sums
        return votes + margin_sums / (3 * (abs(margin_sums) + 1))

    def decision_function(self, X: MatrixLike) -> FloatArray:
        """Compute the signed margins of each row, or its votes if `votes` is set.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)

        Returns
        -------
        scores : ndarray of shape (n_samples, n_classes), or (n_samples,) for two classes
            For two classes, the score of `classes_[1]`.
        """
        scores = np.asarray(self._predict(X, return_scores=True).scores)
        return scores[:, 1] if len(self.classes_) == 2 else scores
