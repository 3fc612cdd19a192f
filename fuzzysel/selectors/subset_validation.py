"""The inner cross-validation of `auto`: its splits, and the held-out loss of a ranker and a model."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from math import ceil

import numpy as np

from fuzzysel.core.arrays import FloatArray, IntArray
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.ranking import Ranking
from fuzzysel.core.splits import Split
from fuzzysel.inference.relevance import (
    MAX_FEATURES_PER_SAMPLE,
    compute_max_paired_features,
    find_interacting_features,
)
from fuzzysel.model_selection.folds import Fold
from fuzzysel.model_selection.inner_cv import make_inner_splits
from fuzzysel.model_selection.rank_context import RankContext
from fuzzysel.selectors.auto_candidates import Candidate
from fuzzysel.selectors.base import Selector
from fuzzysel.selectors.loss_curve import LossCurve
from fuzzysel.selectors.prescreening import FeaturePrescreener

# The curve of a small dataset is noisy, so the folds are redrawn until they have tested `_MIN_TEST_ROWS` rows.
_MIN_TEST_ROWS = 1200
_MAX_REPEATS = 4

# A challenger is abandoned if its z-score falls to a threshold, which rises from this value after the first fold to
# its penalty after the last.
_FIRST_FOLD_THRESHOLD = -1.0
_COMPARISON_SIZES = (1, 3, 6, 12)

_MIN_PRESCREENED_FEATURES = 1000
# A pair such as XOR has no marginal effect. If one has a p-value below this level, adjusted for all pairs, then every
# fold searches all pairs in its own training rows.
_PAIR_SIGNIFICANCE_LEVEL = 0.05


class SubsetValidator:
    """Ranks and predicts in the inner splits of one training set, and caches the results.

    Very wide data is prescreened in each split, by that split's training rows.

    Parameters
    ----------
    data : LabeledData
        The training set, in canonical order if `context` asks for that.
    n_folds : int
    max_size : int
        The largest subset size.
    balanced : bool
        Whether the loss has the target's sample weights, and not equal ones.
    context : RankContext
        The context of the call to `Auto.rank_features`.

    Attributes
    ----------
    splits : list of Split
        The folds of every repeat. Empty if `data` has too few rows.
    n_folds : int
        The number of `splits` that belong to the first repeat.
    searches_all_pairs : bool
        Whether `data` is wide and has a significant pair of features, which each fold must then search for.
    """

    def __init__(
        self, data: LabeledData, n_folds: int, max_size: int, balanced: bool, context: RankContext
    ) -> None:
        self.data = data
        self.balanced = balanced
        self.context = context
        self._contrasts = data.target.get_contrasts()
        self._folds: dict[int, Fold] = {}
        self._orders: dict[tuple[Selector, int], IntArray] = {}
        self._predictions: dict[tuple[Candidate, int, bytes], FloatArray] = {}

        # A fold may have only half the rows, and so half the limit on the features that `AsymptoticRelevance`
        # pairs. Beyond that limit it could miss a pair that is significant on all the rows.
        class_data = data.with_class_target()
        self.searches_all_pairs = (
            data.n_features > compute_max_paired_features(class_data) / 2
            and len(find_interacting_features(class_data, _PAIR_SIGNIFICANCE_LEVEL)) > 0
        )

        self.splits = self._make_splits(n_folds, repeat_index=0)
        self.n_folds = len(self.splits)
        if self.splits and data.time is None and not self.searches_all_pairs:
            for repeat_index in range(1, min(ceil(_MIN_TEST_ROWS / data.n_rows), _MAX_REPEATS)):
                self.splits += self._make_splits(n_folds, repeat_index)

        # Twice the largest size leaves the rankers a choice at every size.
        self._n_prescreened = max(
            _MIN_PRESCREENED_FEATURES, MAX_FEATURES_PER_SAMPLE * data.n_rows, 2 * max_size
        )

    def has_lower_loss(
        self, challenger: Candidate, incumbent: Candidate, sizes: IntArray, uses_few_sizes: bool
    ) -> bool:
        """Compare the candidates fold by fold, and stop once `challenger` is unlikely to win.

        They are compared by their lowest loss over `sizes`, or with `uses_few_sizes` by their mean loss at
        `_COMPARISON_SIZES`.
        """
        if uses_few_sizes:
            sizes = np.unique(np.clip(_COMPARISON_SIZES, sizes[0], sizes[-1]))
        final_threshold = challenger.penalty - incumbent.penalty
        thresholds = np.linspace(final_threshold, _FIRST_FOLD_THRESHOLD, self.n_folds)[::-1]
        for n_splits, threshold in enumerate(thresholds, 1):
            incumbent_curve = self.compute_curve(incumbent, sizes, n_splits)
            challenger_curve = self.compute_curve(challenger, sizes, n_splits)
            if challenger_curve.compute_z_score(incumbent_curve, averages_sizes=uses_few_sizes) <= threshold:
                return False
        return True

    def compute_curve(self, candidate: Candidate, sizes: IntArray, n_splits: int) -> LossCurve:
        """Evaluate `candidate` on the first `n_splits` splits, at those of `sizes` that it allows."""
        if candidate.max_size is not None:
            sizes = sizes[sizes <= max(candidate.max_size, sizes[0])]
        rows = np.concatenate([split.test for split in self.splits[:n_splits]])
        weights = np.full(len(rows), 1 / len(rows))
        if self.balanced:
            weights = self.data.target.take(rows).get_sample_weights()
        predictions = np.concatenate(
            [self._predict(candidate, index, sizes) for index in range(n_splits)], axis=2
        )
        residuals = predictions - self._contrasts[rows]
        errors = np.einsum("vsnc,vsnc->vsn", residuals, residuals)
        best_variants = ((errors @ weights).argmin(axis=0), np.arange(len(sizes)))
        return LossCurve(self.data, sizes, rows, weights, predictions[best_variants], errors[best_variants])

    def rank_all_rows(
        self, ranker: Selector, size: int | None, searched_sizes: Iterable[int] = ()
    ) -> Ranking:
        """Rank the features on the whole training set, and select `size` of them."""
        context = self.context.extend_to_sizes(searched_sizes)
        max_rank = context.max_rank
        if self._screened_features is None or max_rank > self._n_prescreened:
            return self._rank_features(ranker.with_size(size), self.data, context)
        features = self._screened_features[-1]
        context = replace(self._fold_context, max_rank=max_rank)
        ranking = self._rank_features(ranker.with_size(size), self.data.take_features(features), context)
        return replace(ranking, order=features[ranking.order])

    def _make_splits(self, n_folds: int, repeat_index: int) -> list[Split]:
        splits = make_inner_splits(self.data, n_folds, repeat_index)
        return [split for split in splits if np.ptp(self.data.y[split.train]) > 0]

    @cached_property
    def _screened_features(self) -> list[IntArray] | None:
        """The features of each split and then of all the rows, forced ones first. None without prescreening."""
        if self.data.n_features <= self._n_prescreened:
            return None
        forced_features = self.context.forced_features
        prescreener = FeaturePrescreener(
            self.data, self._n_prescreened, forced_features, self.searches_all_pairs
        )
        row_sets = [split.train for split in self.splits]
        return prescreener.screen_features([*row_sets, np.arange(self.data.n_rows)])

    @cached_property
    def _fold_context(self) -> RankContext:
        forced_features = self.context.forced_features
        if self._screened_features is not None:
            forced_features = tuple(range(len(forced_features)))
        return replace(self.context, max_rank=0, forced_features=forced_features)

    def _get_fold(self, split_index: int) -> Fold:
        if split_index not in self._folds:
            data = self.data
            if self._screened_features is not None:
                data = data.take_features(self._screened_features[split_index])
            train, test = self.splits[split_index].split_data(data)
            self._folds[split_index] = Fold.from_imputed(train, test, self.context.preprocessing)
        return self._folds[split_index]

    def _rank_features(self, ranker: Selector, data: LabeledData, context: RankContext) -> Ranking:
        """Rank as `Selector.rank_imputed` does, without sorting the rows again."""
        return ranker.rank_features(context.preprocessing.selectors.fit_transform(data), context)

    def _predict(self, candidate: Candidate, split_index: int, sizes: IntArray) -> FloatArray:
        """Return the predictions for one split, with a column for each contrast of the whole training set."""
        key = (candidate, split_index, sizes.tobytes())
        if key in self._predictions:
            return self._predictions[key]
        fold = self._get_fold(split_index)
        order = self._orders.get((candidate.ranker, split_index), np.arange(0))
        if len(order) < sizes[-1]:
            order = self._rank_features(
                candidate.ranker.with_size(int(sizes[-1])), fold.imputed, self._fold_context
            ).order
            self._orders[candidate.ranker, split_index] = order
        predictions = candidate.model.predict_contrasts(fold, order[: sizes[-1]], sizes)

        n_contrasts = self._contrasts.shape[1]
        if predictions.shape[-1] < n_contrasts:  # a class is absent from the fold's training rows
            predictions = predictions @ np.eye(n_contrasts)[fold.train.class_target.classes]
        self._predictions[key] = predictions
        return predictions
