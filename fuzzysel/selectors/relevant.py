"""All-relevant selection: every feature that is associated with the target, at a false discovery rate."""

from typing import Annotated

import numpy as np
from pydantic import Field

from fuzzysel.core.arrays import FloatArray, use_threads
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.ranking import Ranking
from fuzzysel.core.targets import ALL_TASKS
from fuzzysel.inference.relevance import RelevanceResult, compute_asymptotic_z_scores, compute_relevance
from fuzzysel.model_selection.rank_context import RankContext
from fuzzysel.selectors.base import Selector
from fuzzysel.selectors.search import ForwardSearch


class Relevant(Selector):
    """Rank features by the evidence that they are associated with the target, alone or in a pair.

    It seeks every such feature, so it selects all near-copies. Unless `n_features_to_select` is set, it selects the
    features whose q-value is at most `fdr`, which may be none. docs/statistics.md specifies the test.

    Parameters
    ----------
    fdr : float, default=0.1
        False discovery rate, in (0, 1): the expected fraction of unrelated features among those selected.

    Attributes
    ----------
    q_values_ : ndarray of shape (n_features,)
        Each feature's q-value, conditional on the features in `keep`. Those have NaN.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import Relevant
    >>> X, y = load_iris(return_X_y=True)
    >>> Relevant(fdr=0.05).fit(X, y).get_support(indices=True).tolist()
    [0, 1, 2, 3]
    """

    fdr: Annotated[float, Field(gt=0, lt=1)] = 0.1

    supported_targets = ALL_TASKS
    selects_size = True
    draws_rows = True

    def get_fdr(self) -> float:
        return self.fdr

    def rank_imputed(self, filled: LabeledData, context: RankContext) -> Ranking:
        transform = context.preprocessing.selectors.disable_target_encoding()
        data = self.sort_training_rows(filled, context)
        return self.rank_features(transform.fit_transform(data), context)

    def rank_features(self, data: LabeledData, context: RankContext) -> Ranking:
        forced_features = context.forced_features
        relevance = self._compute_relevance(data, forced_features)
        search = ForwardSearch(data.n_features, data.n_features, forced_features)
        search.select_all_by_score(relevance.z_scores)
        n_discoveries = int((relevance.q_values <= self.fdr).sum())
        size = self.compute_requested_size(data.n_features) or len(forced_features) + n_discoveries
        n_selected = min(max(size, len(forced_features)), data.n_features)
        return Ranking(np.array(search.picked), np.array(search.scores), n_selected)

    def _fit_ranking(self, data: LabeledData, context: RankContext) -> Ranking:
        self.q_values_ = self._compute_relevance(data, context.forced_features).q_values
        return super()._fit_ranking(data, context)

    def _compute_relevance(self, data: LabeledData, forced_features: tuple[int, ...]) -> RelevanceResult:
        with use_threads(self.n_jobs):
            return data.memoize(compute_relevance, forced_features)


class AsymptoticRelevance(Selector):
    """Rank features as `Relevant` does but without resampling the labels, so that `auto` can run it in every fold.

    Parameters
    ----------
    all_pairs : bool, default=False
        Whether to test every pair of features, even beyond the limit of `compute_max_paired_features`.
    """

    all_pairs: bool = False

    supported_targets = ALL_TASKS

    def score_features(self, data: LabeledData) -> FloatArray:
        return compute_asymptotic_z_scores(data, self.all_pairs)
