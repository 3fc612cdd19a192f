"""Models that select among candidates by inner cross-validation: `tune:` and `auto`."""

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np

from fuzzysel.core.arrays import IntArray
from fuzzysel.core.labeled_data import FeatureMatrix, LabeledData, Predictions, stack_predictions
from fuzzysel.core.ranking import Ranking
from fuzzysel.measures.row_order import sort_rows_canonically
from fuzzysel.model_selection.inner_cv import InnerCVMixin, compute_two_se_margin, make_inner_folds
from fuzzysel.models.base import Model, Predictor
from fuzzysel.preprocessing.config import PreprocessingConfig
from fuzzysel.preprocessing.one_hot import encode_one_hot, expand_prefixes

MAX_KNN_SIZE = 20_000  # with more rows or features, nearest neighbours are too slow to evaluate
_MAX_SHARED_FOLD_FEATURES = 1000  # up to this many features, all the subsets of a split share its inner folds
_SCORE_DECIMALS = 12  # scores that differ only by rounding errors are tied


class ModelSearch[Kind: Model](InnerCVMixin, Model[Kind]):
    """Base class of models that fit the candidate with the best inner cross-validation score.

    A subclass defines `get_candidates_with_proxies`.

    Attributes
    ----------
    prefers_first : bool, default=False
        Whether another candidate must exceed the first one's score by two standard errors.
    max_selection_rows : int or None, default=None
        The candidates are compared on a subsample of about this many rows.
    """

    accepts_categorical = True
    order_dependent = True
    prefers_first: ClassVar[bool] = False
    max_selection_rows: ClassVar[int | None] = None

    def get_candidates_with_proxies(self, train: LabeledData, features: IntArray) -> list[tuple[Kind, Kind]]:
        """Return pairs of a candidate and the proxy that is scored for it in the inner folds."""
        raise NotImplementedError

    def predict_prefixes(
        self, train: LabeledData, test: FeatureMatrix, order: IntArray, sizes: IntArray, return_scores: bool
    ) -> Predictions:
        if train.n_features <= _MAX_SHARED_FOLD_FEATURES:
            return super().predict_prefixes(train, test, order, sizes, return_scores)
        predictions = []
        for size in sizes:
            # Drop the other columns, which the inner folds would otherwise copy and scale. The folds depend on the
            # columns that remain, so each size has its own.
            features = order[:size]
            subset_train = train
            subset_test = test
            if size < train.n_features:
                subset_train = train.take_features(features)
                subset_test = test.take_features(features)
                features = np.arange(size)
            subset_predictions = super().predict_prefixes(
                subset_train, subset_test, features, np.array([size]), return_scores
            )
            predictions.append(subset_predictions.take_size(0))
        return stack_predictions(predictions)

    def select_candidate(self, train: LabeledData, features: IntArray) -> Kind:
        """Return the candidate with the best inner score; the first if they tie or no inner folds are possible."""
        pairs = self.get_candidates_with_proxies(train, features)
        [best_index] = self._find_best_candidates(pairs, train, features, np.array([len(features)]))
        candidate, _ = pairs[int(best_index)]
        return candidate

    def _find_best_candidates(
        self, pairs: list[tuple[Kind, Kind]], train: LabeledData, order: IntArray, sizes: IntArray
    ) -> IntArray:
        """Return the index in `pairs` of the candidate with the best inner score, for each prefix of `order`."""
        first_indices = np.zeros(len(sizes), np.intp)
        if len(pairs) == 1:
            return first_indices
        if all(candidate.invariant for candidate, _ in pairs):
            train = train.memoize(sort_rows_canonically)  # the subsample and the folds are drawn by row index
        if self.max_selection_rows and train.n_rows > self.max_selection_rows:
            train = train.memoize(LabeledData.stratified_subsample, self.max_selection_rows)
        inner_folds = train.memoize(make_inner_folds, self.folds, PreprocessingConfig())
        if not inner_folds:
            return first_indices
        scorer = self.make_scorer(train)
        rankings = [Ranking.from_features(order.tolist())] * len(inner_folds.folds)
        cv_scores = np.array(
            [
                inner_folds.compute_curve(rankings, proxy, scorer, sizes.tolist()).cv_scores
                for _, proxy in pairs
            ]
        )
        if self.prefers_first:
            cv_scores[0] += [compute_two_se_margin(scorer, train, cv_score) for cv_score in cv_scores[0]]
        return np.asarray((cv_scores / scorer.scale).round(_SCORE_DECIMALS).argmax(axis=0))

    def fit_predictor(self, train: LabeledData, features: IntArray) -> Predictor:
        model = self.select_candidate(train, features)
        train = train.copy_if_user_component(model)
        if model.accepts_categorical:
            return model.fit_predictor(train, features)
        encoded_features, _ = expand_prefixes(train.levels, features, np.array([len(features)]))
        predictor = model.fit_predictor(encode_one_hot(train), encoded_features)
        return partial(_encode_and_predict, predictor)


class GridSearch[Kind: Model](ModelSearch[Kind]):
    """Base class of the searches behind `tune:`, with one of `candidates` for each parameter combination."""

    candidates: Sequence[Any] = ()

    @property
    def pairwise(self) -> bool:  # type: ignore[override]
        return any(candidate.pairwise for candidate in self.candidates)

    @property
    def warm_starts(self) -> bool:  # type: ignore[override]
        return all(candidate.incremental or candidate.warm_starts for candidate in self.candidates)

    def get_tuning_candidates(self) -> Sequence[Kind]:
        return self.candidates

    def get_candidates_with_proxies(self, train: LabeledData, features: IntArray) -> list[tuple[Kind, Kind]]:
        return [(candidate, candidate) for candidate in self.candidates]

    def _predict_encoded_prefixes(
        self, train: LabeledData, test: FeatureMatrix, order: IntArray, sizes: IntArray, return_scores: bool
    ) -> Predictions:
        """Score each candidate on one inner curve, and predict once with each for the sizes at which it is best."""
        pairs = self.get_candidates_with_proxies(train, order)
        best_indices = self._find_best_candidates(pairs, train, order, sizes)
        predictions_by_size = {}
        for candidate_index in np.unique(best_indices):
            model = self.candidates[candidate_index]
            model_sizes = sizes[best_indices == candidate_index]
            predictions = model.predict_prefixes(
                train.copy_if_user_component(model),
                test.copy_if_user_component(model),
                order[: model_sizes[-1]],
                model_sizes,
                return_scores,
            )
            for size_index, size in enumerate(model_sizes):
                predictions_by_size[size] = predictions.take_size(size_index)
        return stack_predictions([predictions_by_size[size] for size in sizes])


def _encode_and_predict(predictor: Predictor, test: FeatureMatrix, return_scores: bool) -> Predictions:
    return predictor(encode_one_hot(test), return_scores)
