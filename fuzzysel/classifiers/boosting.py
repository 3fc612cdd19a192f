"""Gradient-boosted trees."""

from functools import partial

import numpy as np
from sklearn.base import BaseEstimator
lazy from sklearn.ensemble import HistGradientBoostingClassifier

from fuzzysel.classifiers.base import Classifier, Predictor, ProbabilisticClassifier, compute_class_weights
from fuzzysel.classifiers.sklearn_models import SklearnClassifier, resolve_class_weight
from fuzzysel.core.arrays import BoolArray, FloatArray, IntArray
from fuzzysel.core.component import IntAtLeastTwo, PositiveFloat, PositiveInt
from fuzzysel.core.labeled_data import FeatureMatrix, LabeledData, Predictions
from fuzzysel.measures.boosted_trees import (
    MAX_BINS,
    BinCodeArray,
    BoostedTrees,
    fit_boosted_trees,
    predict_probabilities,
)

_MAX_SKLEARN_BINS = 255  # scikit-learn's limit
_MIN_LEAVES = 10  # `min_samples_leaf` is capped so that a small training set allows this many leaves
_MIDPOINT_TOLERANCE = (
    1e-6  # relative to the spacing, so that rounding cannot move a midpoint to the upper bin
)
_N_FAST_ROUNDS = 20
_FAST_LEARNING_RATE = 0.35


def _bin_features(rows: FeatureMatrix, train: FeatureMatrix | None = None) -> FloatArray:
    """Return the bin codes of `rows`, of shape (n_features, n_rows), with the bins fitted on `train`.

    A split is thus binned once for all its subsets, and scikit-learn's slow weighted quantiles are never needed.
    """
    codes = [
        _bin_column(rows, train or rows, feature, _MAX_SKLEARN_BINS) for feature in range(rows.n_features)
    ]
    return np.array(codes, float)


def _bin_column(rows: FeatureMatrix, train: FeatureMatrix, feature: int, n_bins: int) -> BinCodeArray:
    """Return each value's bin index, or its category's rank by frequency."""
    column = rows.columns[feature]
    if train.levels[feature]:
        codes = train.memoize(_rank_categories, feature, n_bins)[column.astype(np.intp)]
    else:
        codes = np.searchsorted(train.memoize(_compute_bin_edges, feature, n_bins), column)
    return np.asarray(codes, np.uint8)


def _bin_training_column(train: FeatureMatrix, feature: int, n_bins: int) -> BinCodeArray:
    return _bin_column(train, train, feature, n_bins)


def _rank_categories(train: FeatureMatrix, feature: int, n_bins: int) -> IntArray:
    """Rank the categories of `feature` by descending frequency. The rarest share the rank `n_bins - 1`."""
    counts = np.bincount(train.columns[feature].astype(np.intp), minlength=train.levels[feature] + 1)
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    return ranks.clip(max=n_bins - 1)


def _compute_bin_edges(train: FeatureMatrix, feature: int, n_bins: int) -> FloatArray:
    """Return the edges of equal-frequency bins, or of one bin per value if there are at most `n_bins` values."""
    values, counts = np.unique(train.columns[feature], return_counts=True)
    midpoints = values[:-1] / 2 + values[1:] / 2 + _MIDPOINT_TOLERANCE * np.diff(values)
    if len(values) <= n_bins:
        return np.asarray(midpoints)
    bin_indices = (counts.cumsum() - 1) * n_bins // train.n_rows
    return np.asarray(midpoints[np.diff(bin_indices) > 0])


def _needs_categorical_splits(train: FeatureMatrix, features: IntArray) -> BoolArray:
    """Return a mask of the nominal `features`, except binary ones: a numeric split is equivalent and faster."""
    return train.levels[features] > 2


def compute_coarse_bin_codes(rows: FeatureMatrix, train: FeatureMatrix, features: IntArray) -> BinCodeArray:
    """Return the input of `FastBoosting`'s trees: codes of shape (n_rows, len(features)), fitted on `train`."""
    if rows is train:
        # A memo key that contained `train` would be a reference cycle, and keep the rows alive after their split.
        columns = [train.memoize(_bin_training_column, feature, MAX_BINS) for feature in features.tolist()]
    else:
        columns = [rows.memoize(_bin_column, train, feature, MAX_BINS) for feature in features.tolist()]
    return np.stack(columns, axis=1)


class Boosting(SklearnClassifier, ProbabilisticClassifier):
    """Gradient-boosted trees: `sklearn.ensemble.HistGradientBoostingClassifier`, with native categorical splits.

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
    balanced : bool, default=False
        Whether rows are weighted so that every class has the same total weight.
    nominal : str, int, iterable of str or int, or None, default=None
        The names or indices of nominal columns, besides those whose dtype is nominal.
    invariant : bool, default=True
        Whether predictions are independent of row order, class names and units. See `Classifier`.

    Notes
    -----
    The L2 penalty is 1. Categories beyond the 254 most frequent are pooled.

    Examples
    --------
    >>> X = [[0], [1], [2], [7], [8], [9]]
    >>> y = ["a", "a", "a", "b", "b", "b"]
    >>> Boosting(n_estimators=5).fit(X, y).predict([[1], [8]]).tolist()
    ['a', 'b']
    """

    n_estimators: PositiveInt = 100
    learning_rate: PositiveFloat = 0.1
    max_leaf_nodes: IntAtLeastTwo = 31
    min_samples_leaf: PositiveInt = 20
    balanced: bool = False

    scaling = _bin_features
    accepts_categorical = True
    order_dependent = True
    accepts_balanced = True

    def get_fast_proxy(self) -> Classifier:
        """Return `FastBoosting` for the default trees, whose hundred inner fits would take half a minute."""
        has_default_params = (
            self.get_params() == Boosting(balanced=self.balanced, invariant=self.invariant).get_params()
        )
        if type(self) is Boosting and has_default_params:  # a subclass may fit another model
            return FastBoosting(balanced=self.balanced)
        return self

    def build_estimator(self, train: LabeledData, features: IntArray) -> BaseEstimator:
        is_categorical = _needs_categorical_splits(train, features)
        return HistGradientBoostingClassifier(
            max_iter=self.n_estimators,
            learning_rate=self.learning_rate,
            max_leaf_nodes=self.max_leaf_nodes,
            min_samples_leaf=min(self.min_samples_leaf, max(train.n_rows // _MIN_LEAVES, 1)),
            l2_regularization=1.0,
            categorical_features=is_categorical if is_categorical.any() else None,
            class_weight=resolve_class_weight(self.balanced),
            early_stopping=False,
            random_state=0,
        )


class FastBoosting(ProbabilisticClassifier):
    """A proxy for `Boosting` in inner folds: a few rounds of small trees with a high learning rate.

    Parameters
    ----------
    balanced : bool, default=False
        Whether rows are weighted so that every class has the same total weight.
    """

    balanced: bool = False

    accepts_categorical = True
    accepts_balanced = True
    fits_quickly = True

    def fit_predictor(self, train: LabeledData, features: IntArray) -> Predictor:
        class_weights = compute_class_weights(train, self.balanced)
        trees = fit_boosted_trees(
            compute_coarse_bin_codes(train, train, features),
            _needs_categorical_splits(train, features),
            train.y,
            class_weights[train.y],
            n_rounds=_N_FAST_ROUNDS,
            learning_rate=_FAST_LEARNING_RATE,
        )
        return partial(_predict_with_trees, trees, train, features)


def _predict_with_trees(
    trees: BoostedTrees, train: LabeledData, features: IntArray, test: FeatureMatrix, return_scores: bool
) -> Predictions:
    probabilities = predict_probabilities(trees, compute_coarse_bin_codes(test, train, features))
    return Predictions(probabilities.argmax(axis=1), probabilities if return_scores else None)
