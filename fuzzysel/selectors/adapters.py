"""Adapters that turn users' score functions and scikit-learn estimators into selectors."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.feature_selection import RFE, chi2, f_classif, mutual_info_classif
from sklearn.utils import get_tags

from fuzzysel.core.arrays import FloatArray, IntArray
from fuzzysel.core.errors import InputError
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.ranking import Ranking
from fuzzysel.core.targets import ALL_TASKS, Task
from fuzzysel.model_selection.rank_context import RankContext
from fuzzysel.preprocessing.estimator import clone_with_seed, seed_global_rng
from fuzzysel.selectors.base import Selector, drop_constant_features, validate_scores

_CLASSIFICATION_SCORE_FUNCTIONS = (chi2, f_classif, mutual_info_classif)


class ScoreFunctionAdapter(Selector):
    """Rank features by a score function.

    Parameters
    ----------
    function : callable
        ``function(X, y)`` returns one score for each feature, alone or first in a tuple. Higher is better.
    """

    function: Any = None

    supported_targets = ALL_TASKS

    def check_task(self, task: Task) -> None:
        super().check_task(task)
        if task == "regression":
            _reject_classification_object(self.function)

    def score_features(self, data: LabeledData) -> FloatArray:
        with seed_global_rng(data):
            scores = self.function(data.X.copy(), data.y.copy())
        if isinstance(scores, tuple) and np.ndim(scores[0]):
            scores = scores[0]
        return validate_scores(scores, data.n_features)


class EstimatorAdapter(Selector):
    """Rank features by the importances of a fitted estimator.

    An estimator that provides only a mask gives an unordered subset, whose size it decides.

    Parameters
    ----------
    estimator : estimator instance
        It is cloned before each fit.
    """

    estimator: Any = None

    supported_targets = ALL_TASKS
    may_return_mask = True

    def check_task(self, task: Task) -> None:
        super().check_task(task)
        if task == "regression":
            params = self.estimator.get_params() if hasattr(self.estimator, "get_params") else {}
            for value in (*params.values(), self.estimator):
                _reject_classification_object(value)

    def rank_features(self, data: LabeledData, context: RankContext) -> Ranking:
        estimator = clone_with_seed(self.estimator, data)
        eliminate_all = type(estimator) is RFE and estimator.n_features_to_select is None
        if eliminate_all:
            # ranking_ is then a full order, and each prefix is the subset that RFE would select at that size.
            estimator.set_params(n_features_to_select=1)
        with seed_global_rng(data):
            estimator.fit(data.X.copy(), data.y.copy())

        scores = _get_importances(estimator)
        selection = None if eliminate_all else _get_selection(estimator, data.n_features)
        if scores is not None:
            scores = validate_scores(scores, data.n_features)
            if selection is None or _has_top_scores(selection, scores):
                return self._rank_by_scores(scores, selection, data, context)
        if selection is None:
            raise ValueError(
                "the fitted estimator has no scores_, feature_importances_, coef_, ranking_ or mask"
            )
        return self._rank_by_selection(selection, data.n_features, context.forced_features)

    def _rank_by_scores(
        self, scores: FloatArray, selection: _Selection | None, data: LabeledData, context: RankContext
    ) -> Ranking:
        size = self.compute_requested_size(data.n_features)
        if not size and selection is not None:
            size = max(len(selection.features), 1)
        varying_features, _ = data.memoize(drop_constant_features)
        varying_scores = scores[varying_features]
        adapter = ScoreFunctionAdapter(function=lambda X, y: varying_scores)
        return adapter.with_size(size).rank_features(data, context)

    def _rank_by_selection(
        self, selection: _Selection, n_features: int, forced_features: tuple[int, ...]
    ) -> Ranking:
        unique_features = dict.fromkeys([*forced_features, *selection.features])
        order = np.array(list(unique_features), np.intp)
        size = self.compute_requested_size(n_features) if selection.is_ordered else None
        n_selected = min(max(size or len(order), len(forced_features)), len(order))
        return Ranking(order, np.full(len(order), np.nan), n_selected, is_unordered=not selection.is_ordered)


def adapt_selector(foreign: object) -> Selector:
    """Wrap a user's estimator or score function in a `Selector`."""
    if hasattr(foreign, "fit"):
        return EstimatorAdapter(estimator=foreign)
    if callable(foreign):
        return ScoreFunctionAdapter(function=foreign)
    raise InputError(f"expected a function of (X, y) or an estimator, not {type(foreign).__name__}")


def _reject_classification_object(value: Any) -> None:
    """Raise InputError if `value` is a classifier, or one of scikit-learn's score functions for classes."""
    function = value.func if isinstance(value, partial) else value
    if any(function is candidate for candidate in _CLASSIFICATION_SCORE_FUNCTIONS):
        raise InputError(
            f"{function.__name__} needs classes, but the task is regression; use f_regression or"
            " mutual_info_regression, or give --task classification"
        )
    has_tags = hasattr(type(value), "__sklearn_tags__")
    if has_tags and get_tags(value).estimator_type == "classifier":
        raise InputError(
            f"{type(value).__name__} is a classifier, but the task is regression; use a regressor, or give"
            " --task classification"
        )


class _Selection(NamedTuple):
    """The indices of the features that an estimator selects, and whether it lists them best first."""

    features: IntArray
    is_ordered: bool


def _get_importances(estimator: Any) -> Any:
    """Return the fitted estimator's score for each feature, or None if it has no scores."""
    for attribute in ("scores_", "feature_importances_"):
        scores = getattr(estimator, attribute, None)
        if scores is not None:
            return scores
    coefficients = getattr(estimator, "coef_", None)
    if coefficients is not None:
        return np.abs(np.atleast_2d(coefficients)).sum(axis=0)
    ranks = getattr(estimator, "ranking_", None)
    if ranks is not None and len(np.unique(ranks)) == len(ranks):  # tied ranks define no order
        return -np.asarray(ranks)
    return None


def _get_selection(estimator: Any, n_features: int) -> _Selection | None:
    """Return the features that the fitted estimator selects, or None if it has no list or mask of them."""
    top_features = getattr(estimator, "top_features_", None)  # set by skrebate and fast-select
    if top_features is not None:
        features = np.asarray(top_features, np.intp)
        size = getattr(estimator, "n_features_to_select", None)
        if isinstance(size, int):
            features = features[:size]
        # Indices in increasing order are taken to be a sorted set, and not a ranking.
        return _Selection(features, is_ordered=bool((np.diff(features) < 0).any()))

    masks = [getattr(estimator, attribute, None) for attribute in ("support_", "support_mask_")]
    if hasattr(estimator, "get_support"):
        masks = [estimator.get_support()]
    for mask in map(np.asarray, masks):
        if mask.shape == (n_features,) and mask.dtype == bool:
            return _Selection(np.flatnonzero(mask), is_ordered=False)
    return None


def _has_top_scores(selection: _Selection, scores: FloatArray) -> bool:
    """Check whether ranking by `scores` reproduces `selection`.

    It does not for an mRMR estimator, whose importances are the relevance without the redundancy.
    """
    scores = np.nan_to_num(scores, nan=-np.inf, posinf=np.inf)
    selected_scores = scores[selection.features]
    if not selection.is_ordered:
        selected_scores = np.sort(selected_scores)[::-1]
    top_scores = np.sort(scores)[::-1][: len(selected_scores)]
    return bool((selected_scores == top_scores).all())
