"""Embedded selectors, which rank by a fitted model: the lasso path and random forest importances."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.stats import rankdata
lazy from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from fuzzysel.core.arrays import FloatArray
from fuzzysel.core.component import PositiveInt, RandomSeed
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.targets import ALL_TASKS, ContinuousTarget
from fuzzysel.measures.continuous_target import scale_target, standardize_target
from fuzzysel.measures.elastic_net_path import iter_entry_penalties
from fuzzysel.measures.lasso_path import iter_lasso_entry_penalties
from fuzzysel.preprocessing.one_hot import aggregate_max_by_feature, compute_source_features, encode_one_hot
from fuzzysel.preprocessing.scaling import scale_min_max, standardize_columns
from fuzzysel.selectors.base import Selector
from fuzzysel.selectors.search import ForwardSearch, ScoreIterator

_TARGET_GRID_SIZE = 1 << 24  # a forest's scaled target is rounded to multiples of the reciprocal of this


class Lasso(Selector):
    """Rank features by the penalty λ at which they enter a penalised logistic or linear regression.

    Features and a continuous target are standardised, and λ is on glmnet's scale. A categorical feature enters with
    the first of its indicators to enter.

    Parameters
    ----------
    l1_ratio : float, default=1.0
        Fraction of the penalty that is L1, in (0, 1]. The rest is L2, which gives the elastic net.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    References
    ----------
    .. [1] Friedman, J.; Hastie, T.; Tibshirani, R. (2010). Regularization paths for generalized linear models
       via coordinate descent. Journal of Statistical Software 33, 1–22.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import Lasso
    >>> X, y = load_iris(return_X_y=True)
    >>> Lasso(n_features_to_select=2).fit(X, y).order_.tolist()
    [2, 3]
    """

    l1_ratio: Annotated[float, Field(gt=0, le=1)] = 1.0

    supported_targets = ALL_TASKS

    def criterion(self, data: LabeledData, search: ForwardSearch) -> ScoreIterator:
        for entry_penalties in self._follow_path(data):
            scores = aggregate_max_by_feature(entry_penalties, data.levels)
            # The path is continued only when every feature that has entered is selected.
            while scores[search.candidates].any():
                yield scores
        while True:
            yield scores

    def _follow_path(self, data: LabeledData) -> Iterator[FloatArray]:
        """Return an iterator over the one-hot columns' entry penalties, as the penalty decreases."""
        columns = encode_one_hot(data).memoize(standardize_columns)
        if not isinstance(data.target, ContinuousTarget):
            return iter_entry_penalties(columns, data.target, self.l1_ratio)
        target = data.memoize(standardize_target)
        if self.l1_ratio == 1:  # only this path is piecewise linear
            return iter_lasso_entry_penalties(columns, target)
        return iter_entry_penalties(columns, ContinuousTarget(target), self.l1_ratio)


class Forest(Selector):
    """Rank features by the mean decrease in impurity in scikit-learn's random forest.

    The impurity is Gini's for classes, and the variance for a continuous target. A categorical feature's score is
    the sum over its indicators.

    Parameters
    ----------
    n_estimators : int, default=100
        Number of trees.
    random_state : int or None, default=0
        Seed of the forest.
    invariant : bool, default=True
        Whether the columns are recoded and sorted, so that their signs and order cannot affect the random draws.
        A continuous target is then also oriented and rounded, so that its sign and unit cannot decide a tied split.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    References
    ----------
    .. [1] Breiman, L. (2001). Random forests. Machine Learning 45, 5–32.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import Forest
    >>> X, y = load_iris(return_X_y=True)
    >>> Forest(n_features_to_select=2, n_estimators=20).fit(X, y).get_support(indices=True).tolist()
    [2, 3]
    """

    n_estimators: PositiveInt = 100
    random_state: RandomSeed = 0
    invariant: bool = True

    supported_targets = ALL_TASKS
    draws_rows = True

    def score_features(self, data: LabeledData) -> FloatArray:
        # Scaled or ranked, because trees round to single precision.
        columns = _compute_signed_ranks(data) if self.invariant else data.memoize(scale_min_max).copy()
        # Number the categories in order of appearance, so that their names cannot affect the random draws.
        for feature in np.flatnonzero(data.levels):
            columns[feature] = pd.factorize(data.columns[feature])[0]
        # The forest draws features by index, so sort them by their values.
        features = np.lexsort(columns.T[::-1]) if self.invariant else np.arange(data.n_features)
        sorted_data = data.with_values(columns).take_features(features)
        if isinstance(data.target, ContinuousTarget):
            forest = RandomForestRegressor(self.n_estimators, random_state=self.random_state)
            y = _compute_canonical_target(data) if self.invariant else data.memoize(scale_target)
        else:
            forest = RandomForestClassifier(self.n_estimators, random_state=self.random_state)
            y = data.y
        importances = forest.fit(encode_one_hot(sorted_data).X, y).feature_importances_
        scores = np.empty(data.n_features)
        scores[features] = np.bincount(compute_source_features(sorted_data.levels), importances)
        return scores


def _compute_canonical_target(data: LabeledData) -> FloatArray:
    """Scale the target to a grid on [0, 1], with the sign that puts the first value that is not 0.5 below 0.5."""
    offsets = np.rint((data.memoize(scale_target) - 0.5) * _TARGET_GRID_SIZE) / _TARGET_GRID_SIZE
    first_nonzero = offsets[np.flatnonzero(offsets)[0]]
    canonical: FloatArray = 0.5 - np.sign(first_nonzero) * offsets
    return canonical


def _compute_signed_ranks(data: LabeledData) -> FloatArray:
    """Compute each column's centred ranks, with the sign that makes the first non-zero one positive.

    They allow the same splits as the column, and do not depend on its unit, offset or sign.
    """
    columns: FloatArray = rankdata(data.columns, axis=1) - (data.n_rows + 1) / 2
    first_nonzero_rows = (columns != 0).argmax(axis=1, keepdims=True)
    columns *= np.sign(np.take_along_axis(columns, first_nonzero_rows, axis=1))
    return columns
