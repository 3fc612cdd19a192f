"""Classifiers that scikit-learn fits: their base class, two tree models, and an adapter for a user's estimator."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator
lazy from sklearn.ensemble import RandomForestClassifier
lazy from sklearn.tree import DecisionTreeClassifier

from fuzzysel.classifiers.base import Classifier, Predictor, ProbabilisticClassifier
from fuzzysel.core.arrays import FloatArray, IntArray
from fuzzysel.core.component import NonNegativeFloat, PositiveInt, RandomSeed
from fuzzysel.core.labeled_data import FeatureMatrix, LabeledData, Predictions
from fuzzysel.models.sklearn_input import (
    ScalingFunction,
    check_estimator_type,
    make_test_input,
    round_to_single_precision,
    scale_for_trees,
)
from fuzzysel.preprocessing.canonical_order import compute_row_order
from fuzzysel.preprocessing.estimator import fit_seeded_clone


@dataclass(frozen=True)
class EstimatorPredictor:
    """A `Predictor` that wraps a fitted scikit-learn classifier.

    Attributes
    ----------
    estimator : object
        The classifier, fitted to class indices.
    features : ndarray of shape (n_selected,)
        The indices of the columns on which it was fitted.
    scaling : callable or None
        Called as `scaling(test, train)`, it returns the scaled columns of `test`.
    train : FeatureMatrix or None
        The training rows, if `scaling` needs them.
    class_order : ndarray of shape (n_classes,) or None, default=None
        The class index for each of the estimator's classes, if they were renumbered.
    single_precision : bool, default=False
        Whether the scaled columns are rounded to single precision.
    """

    estimator: Any
    features: IntArray
    scaling: ScalingFunction | None
    train: FeatureMatrix | None
    class_order: IntArray | None = None
    single_precision: bool = False

    def __call__(self, test: FeatureMatrix, return_scores: bool) -> Predictions:
        X = make_test_input(test, self.features, self.scaling, self.train, self.single_precision)
        with config_context(assume_finite=True):
            labels = self._predict_labels(X)
            scores = self._predict_scores(X, labels) if return_scores else None
        if self.class_order is None:
            return Predictions(labels, scores)
        class_ranks = np.argsort(self.class_order)
        return Predictions(self.class_order[labels], None if scores is None else scores[:, class_ranks])

    def _predict_labels(self, X: FloatArray) -> IntArray:
        labels = np.asarray(self.estimator.predict(X))
        if labels.shape != (len(X),) or not np.isin(labels, self.estimator.classes_).all():
            raise ValueError("predict did not return one of the training classes for each row")
        return labels.astype(np.intp)

    def _predict_scores(self, X: FloatArray, labels: IntArray) -> FloatArray:
        """Return probabilities if the estimator has them, else decision values, else one-hot `labels`."""
        if hasattr(self.estimator, "predict_proba"):
            return np.asarray(self.estimator.predict_proba(X))
        if hasattr(self.estimator, "decision_function"):
            margins = np.asarray(self.estimator.decision_function(X))
            return np.stack([-margins, margins], axis=1) if margins.ndim == 1 else margins
        return np.eye(len(self.estimator.classes_))[labels]


class SklearnClassifier(Classifier):
    """Base class of classifiers that scikit-learn fits. A subclass defines `build_estimator`, and may set `scaling`."""

    scaling: ClassVar[ScalingFunction | None] = None

    def build_estimator(self, train: LabeledData, features: IntArray) -> BaseEstimator:
        """Return the unfitted scikit-learn classifier for `features` of `train`."""
        raise NotImplementedError

    def _get_scaling(self) -> ScalingFunction | None:
        return type(self).scaling  # `self.scaling` would be a bound method

    def _make_training_input(
        self, train: LabeledData, features: IntArray
    ) -> tuple[FloatArray, IntArray, IntArray]:
        """Return the scaled `features` as `X`, the classes `y` numbered by their rank in `class_order`, and that."""
        scaling = self._get_scaling()
        columns = train.memoize(scaling) if scaling else train.columns
        X = columns[features].T
        y = train.y
        class_order = self._compute_class_order(train, features)
        if self.invariant:
            # Bootstrap samples, solvers and tie-breaks depend on the order of rows and classes, and on the last bits.
            class_ranks = np.argsort(class_order)
            row_order = compute_row_order(train, features, class_ranks[y])
            X = round_to_single_precision(X[row_order])
            y = class_ranks[y[row_order]]
        return X, y, class_order

    def fit_predictor(self, train: LabeledData, features: IntArray) -> EstimatorPredictor:
        scaling = self._get_scaling()
        X, y, class_order = self._make_training_input(train, features)
        with config_context(assume_finite=True, skip_parameter_validation=True):
            estimator = self.build_estimator(train, features).fit(X, y)
        return EstimatorPredictor(
            estimator, features, scaling, train if scaling else None, class_order, self.invariant
        )


class CART(SklearnClassifier, ProbabilisticClassifier):
    """An entropy tree, unpruned by default: `sklearn.tree.DecisionTreeClassifier`.

    Parameters
    ----------
    max_depth : int or None, default=None
        The maximum depth of a tree. None sets no limit.
    min_samples_leaf : int, default=1
        The minimum number of rows per leaf.
    ccp_alpha : float, default=0.0
        The complexity parameter of minimal cost-complexity pruning.
    balanced : bool, default=False
        Whether rows are weighted so that every class has the same total weight.
    random_state : int, default=0
        The seed of the order in which features are tried, which breaks ties.
    nominal : str, int, iterable of str or int, or None, default=None
        The names or indices of nominal columns, besides those whose dtype is nominal.
    invariant : bool, default=True
        Whether predictions are independent of row order, class names and units. See `Classifier`.

    Examples
    --------
    >>> X = [[0], [1], [2], [7], [8], [9]]
    >>> y = ["a", "a", "a", "b", "b", "b"]
    >>> CART().fit(X, y).predict([[1], [8]]).tolist()
    ['a', 'b']
    """

    max_depth: PositiveInt | None = None
    min_samples_leaf: PositiveInt = 1
    ccp_alpha: NonNegativeFloat = 0.0
    balanced: bool = False
    random_state: RandomSeed = 0

    order_dependent = True
    accepts_balanced = True

    def _get_scaling(self) -> ScalingFunction | None:
        # scikit-learn's trees work in single precision, and never separate values within 1e-7 of each other.
        return scale_for_trees if self.invariant else None

    def build_estimator(self, train: LabeledData, features: IntArray) -> BaseEstimator:
        return DecisionTreeClassifier(criterion="entropy", **self._get_estimator_params())

    def _get_estimator_params(self) -> dict[str, object]:
        params = {
            name: value
            for name, value in self.get_params().items()
            if name not in ("nominal", "invariant", "balanced")
        }
        params["class_weight"] = resolve_class_weight(self.balanced)
        return params


class RandomForest(CART):
    """A random forest: `sklearn.ensemble.RandomForestClassifier`.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    max_depth : int or None, default=None
        The maximum depth of a tree. None sets no limit.
    min_samples_leaf : int, default=1
        The minimum number of rows per leaf.
    ccp_alpha : float, default=0.0
        The complexity parameter of minimal cost-complexity pruning.
    balanced : bool, default=False
        Whether rows are weighted so that every class has the same total weight.
    random_state : int, default=0
        The seed of the bootstrap samples and of the features tried at each split.
    nominal : str, int, iterable of str or int, or None, default=None
        The names or indices of nominal columns, besides those whose dtype is nominal.
    invariant : bool, default=True
        Whether predictions are independent of row order, class names and units. See `Classifier`.

    Examples
    --------
    >>> X = [[0], [1], [2], [7], [8], [9]]
    >>> y = ["a", "a", "a", "b", "b", "b"]
    >>> RandomForest(n_estimators=10).fit(X, y).predict([[1], [8]]).tolist()
    ['a', 'b']
    """

    n_estimators: PositiveInt = 100

    def build_estimator(self, train: LabeledData, features: IntArray) -> BaseEstimator:
        return RandomForestClassifier(**self._get_estimator_params())


class ClassifierAdapter(Classifier):
    """Adapts any scikit-learn classifier, which receives imputed, unscaled, one-hot encoded features.

    Parameters
    ----------
    estimator : object
        An unfitted classifier with `fit` and `predict`. It is cloned for each fit.
    """

    estimator: Any = None

    order_dependent = True

    def fit_predictor(self, train: LabeledData, features: IntArray) -> Predictor:
        estimator = fit_seeded_clone(self.estimator, train, features)
        if not hasattr(estimator, "classes_"):
            estimator.classes_ = np.arange(train.n_classes)
        return EstimatorPredictor(estimator, features, scaling=None, train=None)


def adapt_classifier(estimator: object) -> Classifier:
    """Wrap a user's scikit-learn classifier in a `Classifier`. Raise `InputError` if `estimator` is not one."""
    check_estimator_type(estimator, "classifier")
    return ClassifierAdapter(estimator=estimator)


def resolve_class_weight(balanced: bool) -> str | None:
    """Convert the parameter `balanced` to scikit-learn's `class_weight`."""
    return "balanced" if balanced else None
