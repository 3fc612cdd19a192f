"""A config's `tune:` and `features: auto`: choosing a selector and a size by inner cross-validation."""

from collections.abc import Mapping, Sequence
from dataclasses import field, replace

import numpy as np

from fuzzysel.core.arrays import FloatArray
from fuzzysel.core.component import NonNegativeFloat
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.ranking import Ranking, find_first_within_tolerance
from fuzzysel.core.targets import ALL_TASKS
from fuzzysel.metrics.scoring import Scorer
from fuzzysel.model_selection.fit_predict import compute_ranking
from fuzzysel.model_selection.inner_cv import InnerFolds, compute_two_se_margin, make_inner_folds
from fuzzysel.model_selection.rank_context import RankContext
from fuzzysel.models.base import Model
from fuzzysel.selectors.base import Selector
from fuzzysel.selectors.search import TIE_DECIMALS
from fuzzysel.selectors.wrapper import CrossValidatingSelector


class TunedSelector(CrossValidatingSelector):
    """Rank with the best candidate, and select the smallest size whose score is within `tolerance` of the maximum.

    Parameters
    ----------
    tolerance : float, default=0.0
        Loss in `metric` that is accepted for a smaller subset.
    candidates : mapping of str to Selector
        The selectors, by label. The first wins a tie.
    classifiers : sequence of Model
        Classifiers or regressors that score the candidates. Any but the first must score higher by two standard errors.
    sizes : sequence of int, default=()
        Subset sizes to choose from. If it is empty, each candidate selects the experiment's size or its default.
    averaged : sequence of int, default=()
        If no size is to be chosen, the sizes over which a candidate's score is averaged. If it is empty, a candidate
        is scored at the size that it selects.
    """

    tolerance: NonNegativeFloat = 0.0
    candidates: Mapping[str, Selector] = field(default_factory=dict)
    classifiers: Sequence[Model] = ()
    sizes: Sequence[int] = ()
    averaged: Sequence[int] = ()

    supported_targets = ALL_TASKS

    def rank_features(self, data: LabeledData, context: RankContext) -> Ranking:
        forced_features = context.forced_features
        size = self.compute_requested_size(data.n_features)
        candidate_sizes = []
        if not size:
            candidate_sizes = sorted({max(n_features, len(forced_features)) for n_features in self.sizes})

        # These defaults apply if there are too few rows for inner folds.
        label = next(iter(self.candidates))
        cv_curve = {}
        inner_folds = data.memoize(make_inner_folds, self.folds, context.preprocessing)
        if inner_folds is not None:
            scorer = self.make_scorer(data)
            cv_scores = self._compute_cv_scores(inner_folds, scorer, candidate_sizes, forced_features)
            summary_scores = cv_scores.max(axis=2) if candidate_sizes else cv_scores.mean(axis=2)
            summary_scores[:, 1:] -= compute_two_se_margin(scorer, data, summary_scores[0, 0])
            best_index = (summary_scores / scorer.scale).round(TIE_DECIMALS).argmax()
            candidate_index, classifier_index = np.unravel_index(best_index, summary_scores.shape)
            label = list(self.candidates)[candidate_index]
            best_scores = cv_scores[candidate_index, classifier_index]
            cv_curve = scorer.map_sizes_to_values(candidate_sizes, best_scores)
            if candidate_sizes:
                size_index = find_first_within_tolerance(
                    best_scores / scorer.scale, self.tolerance / scorer.scale
                )
                size = candidate_sizes[size_index]

        ranking = compute_ranking(
            self.candidates[label].with_size(size), data, context.extend_to_sizes(cv_curve)
        )
        return replace(ranking, selected_candidate=label, cv_curve=tuple(cv_curve.items()))

    def _compute_cv_scores(
        self,
        inner_folds: InnerFolds,
        scorer: Scorer,
        candidate_sizes: list[int],
        forced_features: tuple[int, ...],
    ) -> FloatArray:
        """Compute the inner scores, with shape (n_candidates, n_classifiers, n_sizes)."""
        max_size = candidate_sizes[-1] if candidate_sizes else self.n_features_to_select
        scored_sizes = candidate_sizes or self.averaged
        cv_scores = []
        for candidate in self.candidates.values():
            rankings = inner_folds.compute_rankings(candidate.with_size(max_size), forced_features)
            candidate_scores = [
                inner_folds.compute_curve(rankings, classifier, scorer, scored_sizes).cv_scores
                for classifier in self.classifiers
            ]
            cv_scores.append(candidate_scores)
        return np.array(cv_scores)
