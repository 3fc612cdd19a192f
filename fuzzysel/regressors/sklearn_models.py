"""Regressors that scikit-learn fits: four built-in ones, and an adapter for a user's estimator."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator
lazy from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
lazy from sklearn.svm import SVR
lazy from sklearn.tree import DecisionTreeRegressor

from fuzzysel.core.arrays import IntArray
from fuzzysel.core.component import IntAtLeastTwo, NonNegativeFloat, PositiveFloat, PositiveInt, RandomSeed
from fuzzysel.core.labeled_data import FeatureMatrix, LabeledData, Predictions
from fuzzysel.models.base import Predictor
from fuzzysel.models.sklearn_input import (
    ScalingFunction,
    check_estimator_type,
    make_test_input,
    round_to_single_precision,
    scale_for_trees,
)
from fuzzysel.preprocessing.canonical_order import compute_row_order
from fuzzysel.preprocessing.estimator import fit_seeded_clone
from fuzzysel.preprocessing.scaling import scale_min_max
from fuzzysel.regressors.base import Regressor

_MIN_BOOSTING_LEAVES = 10  # `min_samples_leaf` is capped so that a small training set allows this many leaves


@dataclass(frozen=True)
class RegressionPredictor:
    """A `Predictor` that wraps a scikit-learn regressor, which was fitted to ``(y - target_offset) / target_scale``.

    The other attributes are those of `make_test_input`.
    """

    estimator: Any
    features: IntArray
    scaling: ScalingFunction | None = None
    train: FeatureMatrix | None = None
    single_precision: bool = False
    target_offset: float = 0.0
    target_scale: float = 1.0

    def __call__(self, test: FeatureMatrix, return_scores: bool) -> Predictions:
        X = make_test_input(test, self.features, self.scaling, self.train, self.single_precision)
        with config_context(assume_finite=True):
            y_pred = np.asarray(self.estimator.predict(X), np.float64)
        if y_pred.shape not in ((len(X),), (len(X), 1)):
            raise ValueError(
                f"predict returned the shape {y_pred.shape}; expected one number for each of {len(X)} rows"
            )
        return Predictions(self.target_offset + self.target_scale * y_pred.ravel(), None)


class SklearnRegressor(Regressor):
    """Base class of regressors that scikit-learn fits. A subclass defines `build_estimator`.

    With the tag `standardizes_target`, the target is standardised even if `invariant` is False.
    """

    standardizes_target: ClassVar[bool] = False

    def build_estimator(self, train: LabeledData) -> BaseEstimator:
        """Return the unfitted scikit-learn regressor for `train`."""
        raise NotImplementedError

    def _get_scaling(self) -> ScalingFunction | None:
        return scale_for_trees if self.invariant else None

    def fit_predictor(self, train: LabeledData, features: IntArray) -> Predictor:
        scaling = self._get_scaling()
        columns = train.memoize(scaling) if scaling else train.columns
        X = columns[features].T
        offset = 0.0
        scale = 1.0
        if self.invariant or self.standardizes_target:
            # About the median, so that an outlier leaves the other values distinct in single precision.
            sorted_y = np.sort(train.y)
            offset = float(sorted_y[train.n_rows // 2])
            scale = float((sorted_y - offset).std()) or 1.0
        y = (train.y - offset) / scale
        if self.invariant:
            # Bootstrap samples, solvers and tie-breaks depend on the order of the rows, and on the last bits.
            _, target_ranks = np.unique(train.y, return_inverse=True)
            row_order = compute_row_order(train, features, target_ranks)
            X = round_to_single_precision(X[row_order])
            y = round_to_single_precision(y[row_order])
        with config_context(assume_finite=True, skip_parameter_validation=True):
            estimator = self.build_estimator(train).fit(X, y)
        return RegressionPredictor(
            estimator, features, scaling, train if scaling else None, self.invariant, offset, scale
        )


class SVMRegressor(SklearnRegressor):
    """Support vector regression of the standardised target on min-max scaled features: `sklearn.svm.SVR`.

    Parameters
    ----------
    C : float, default=1.0
        The inverse of the regularisation strength.
    epsilon : float, default=0.1
        The largest error without a loss, in standard deviations of the target.
    kernel : {"linear", "rbf", "poly"}, default="linear"
        The kernel function.
    gamma : float or "scale", default="scale"
        The coefficient of the "rbf" and "poly" kernels.
    nominal : str, int, iterable of str or int, or None, default=None
        The names or indices of nominal columns, besides those whose dtype is nominal.
    invariant : bool, default=True
        Whether predictions are independent of row order and units. See `Regressor`.

    Examples
    --------
    >>> X = [[0], [1], [2], [7], [8], [9]]
    >>> y = [1.0, 1.0, 1.0, 5.0, 5.0, 5.0]
    >>> SVMRegressor(C=10).fit(X, y).predict([[1], [8]]).round().tolist()
    [1.0, 5.0]
    """

    C: PositiveFloat = 1.0
    epsilon: NonNegativeFloat = 0.1
    kernel: Literal["linear", "rbf", "poly"] = "linear"
    gamma: PositiveFloat | Literal["scale"] = "scale"

    standardizes_target = True
    pairwise = True

    def _get_scaling(self) -> ScalingFunction:
        return scale_min_max

    def build_estimator(self, train: LabeledData) -> BaseEstimator:
        return SVR(C=self.C, epsilon=self.epsilon, kernel=self.kernel, gamma=self.gamma)


class CARTRegressor(SklearnRegressor):
    """A least-squares tree: `sklearn.tree.DecisionTreeRegressor`.

    Parameters
    ----------
    max_depth : int or None, default=None
        The maximum depth of a tree. None sets no limit.
    min_samples_leaf : int, default=5
        The minimum number of rows per leaf.
    random_state : int, default=0
        The seed of the order in which features are tried, which breaks ties.
    nominal : str, int, iterable of str or int, or None, default=None
        The names or indices of nominal columns, besides those whose dtype is nominal.
    invariant : bool, default=True
        Whether predictions are independent of row order and units. See `Regressor`.

    Examples
    --------
    >>> X = [[0], [1], [2], [7], [8], [9]]
    >>> y = [1.0, 1.0, 1.0, 5.0, 5.0, 5.0]
    >>> CARTRegressor(min_samples_leaf=1).fit(X, y).predict([[1], [8]]).round().tolist()
    [1.0, 5.0]
    """

    max_depth: PositiveInt | None = None
    min_samples_leaf: PositiveInt = 5
    random_state: RandomSeed = 0

    order_dependent = True

    def build_estimator(self, train: LabeledData) -> BaseEstimator:
        return DecisionTreeRegressor(
            max_depth=self.max_depth, min_samples_leaf=self.min_samples_leaf, random_state=self.random_state
        )


class ForestRegressor(CARTRegressor):
    """A random forest: `sklearn.ensemble.RandomForestRegressor`.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    max_depth : int or None, default=None
        The maximum depth of a tree. None sets no limit.
    min_samples_leaf : int, default=1
        The minimum number of rows per leaf.
    random_state : int, default=0
        The seed of the bootstrap samples.
    nominal : str, int, iterable of str or int, or None, default=None
        The names or indices of nominal columns, besides those whose dtype is nominal.
    invariant : bool, default=True
        Whether predictions are independent of row order and units. See `Regressor`.

    Examples
    --------
    >>> X = [[0], [1], [2], [7], [8], [9]]
    >>> y = [1.0, 1.0, 1.0, 5.0, 5.0, 5.0]
    >>> ForestRegressor(n_estimators=30).fit(X, y).predict([[1], [8]]).round().tolist()
    [1.0, 5.0]
    """

    n_estimators: PositiveInt = 100
    min_samples_leaf: PositiveInt = 1

    def build_estimator(self, train: LabeledData) -> BaseEstimator:
        return RandomForestRegressor(
            self.n_estimators,
            max_depth=self.max_depth,
            min_samples_leaf=self.min_samples_leaf,
            random_state=self.random_state,
        )


class BoostingRegressor(SklearnRegressor):
    """Gradient-boosted trees: `sklearn.ensemble.HistGradientBoostingRegressor`.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of boosting rounds. There is no early stopping, whose own split would ignore groups and time.
    learning_rate : float, default=0.1
        The factor by which each tree's leaf values are shrunk.
    max_leaf_nodes : int, default=31
        The maximum number of leaves per tree.
    min_samples_leaf : int, default=20
        The minimum number of rows per leaf, capped at a tenth of the training rows.
    nominal : str, int, iterable of str or int, or None, default=None
        The names or indices of nominal columns, besides those whose dtype is nominal.
    invariant : bool, default=True
        Whether predictions are independent of row order and units. See `Regressor`.

    Examples
    --------
    >>> X = [[0], [1], [2], [7], [8], [9]]
    >>> y = [1.0, 1.0, 1.0, 5.0, 5.0, 5.0]
    >>> BoostingRegressor(n_estimators=50).fit(X, y).predict([[1], [8]]).round().tolist()
    [1.0, 5.0]
    """

    n_estimators: PositiveInt = 100
    learning_rate: PositiveFloat = 0.1
    max_leaf_nodes: IntAtLeastTwo = 31
    min_samples_leaf: PositiveInt = 20

    order_dependent = True

    def get_fast_proxy(self) -> Regressor:
        """Return fewer and smaller trees with a higher learning rate, if the parameters are the defaults."""
        has_default_params = self.get_params() == BoostingRegressor(invariant=self.invariant).get_params()
        if type(self) is BoostingRegressor and has_default_params:  # a subclass may fit another model
            return BoostingRegressor(
                n_estimators=25, learning_rate=0.3, max_leaf_nodes=8, invariant=self.invariant
            )
        return self

    def build_estimator(self, train: LabeledData) -> BaseEstimator:
        return HistGradientBoostingRegressor(
            max_iter=self.n_estimators,
            learning_rate=self.learning_rate,
            max_leaf_nodes=self.max_leaf_nodes,
            min_samples_leaf=min(self.min_samples_leaf, max(train.n_rows // _MIN_BOOSTING_LEAVES, 1)),
            l2_regularization=1.0,
            early_stopping=False,
            random_state=0,
        )


class RegressorAdapter(Regressor):
    """Adapts any scikit-learn regressor, which receives imputed, unscaled, one-hot encoded features.

    Parameters
    ----------
    estimator : object
        An unfitted regressor with `fit` and `predict`. It is cloned for each fit.
    """

    estimator: Any = None

    order_dependent = True

    def fit_predictor(self, train: LabeledData, features: IntArray) -> Predictor:
        estimator = fit_seeded_clone(self.estimator, train, features)
        return RegressionPredictor(estimator, features)


def adapt_regressor(estimator: object) -> Regressor:
    """Wrap a user's scikit-learn regressor in a `Regressor`. Raise `InputError` if `estimator` is not one."""
    check_estimator_type(estimator, "regressor")
    return RegressorAdapter(estimator=estimator)
