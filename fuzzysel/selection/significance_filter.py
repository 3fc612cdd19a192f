"""The global null test as part of the selector, so that it is repeated on every training set."""

from dataclasses import replace

from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.ranking import Ranking
from fuzzysel.core.targets import ALL_TASKS
from fuzzysel.inference.global_null import GLOBAL_NULL_ALPHA, compute_global_null_p_value
from fuzzysel.model_selection.fit_predict import compute_ranking
from fuzzysel.model_selection.rank_context import RankContext
from fuzzysel.selectors.base import Selector


class SignificanceFilter(Selector):
    """Runs a selector only if a permutation test rejects the global null. Otherwise it selects the forced features.

    Parameters
    ----------
    selector : Selector
    level : float, default=GLOBAL_NULL_ALPHA
        The significance level. At 1.0, `selector` always runs, and the p-value is only recorded.
    """

    selector: Selector
    level: float = GLOBAL_NULL_ALPHA

    supported_targets = ALL_TASKS
    draws_rows = True

    def get_fdr(self) -> float | None:
        return self.selector.get_fdr()

    def rank_imputed(self, imputed: LabeledData, context: RankContext) -> Ranking:
        p_value = compute_global_null_p_value(
            self.sort_training_rows(imputed, context), context.forced_features
        )
        if p_value is None or p_value <= self.level:
            ranking = compute_ranking(self.selector.with_size(self.n_features_to_select), imputed, context)
        else:
            ranking = Ranking.from_features(context.forced_features)
        return replace(ranking, global_null_p_value=p_value)
