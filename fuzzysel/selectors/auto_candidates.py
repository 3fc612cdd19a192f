"""The candidates among which `auto` chooses: each a ranker, and the model that scores its subsets."""

from dataclasses import dataclass, replace

import numpy as np

from fuzzysel.classifiers.base import Classifier
from fuzzysel.classifiers.boosting import FastBoosting
from fuzzysel.classifiers.tuned import should_try_boosting
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.ranking import Ranking
from fuzzysel.core.targets import ALL_TASKS
from fuzzysel.metrics.scoring import Scorer
from fuzzysel.model_selection.rank_context import RankContext
from fuzzysel.models.base import Model
from fuzzysel.preprocessing.scaling import standardize_columns
from fuzzysel.selectors.base import Selector
from fuzzysel.selectors.fuzzy_loo import FuzzyLOO
from fuzzysel.selectors.least_squares import LeastSquares
from fuzzysel.selectors.relevant import AsymptoticRelevance
from fuzzysel.selectors.relieff import ReliefF
from fuzzysel.selectors.subset_models import (
    DiscriminantModel,
    EstimatorModel,
    KernelModel,
    RidgeModel,
    SubsetModel,
)

# A strong penalty suits many weak features. A weak one uses the differences between near-copies, as spectra need.
_LINEAR_RANKERS = (
    LeastSquares(ridge=1.0),
    LeastSquares(ridge=0.03, near_copy=1.0),
    LeastSquares(ridge=0.0001, near_copy=1.0),
)
_MAX_MODEL_PENALTY = 0.1
_MAX_NONLINEAR_SIZE = 20  # a kernel smoother seldom gains from more features
_NONLINEAR_PENALTY = 1.0  # the default final model is linear unless another is clearly better
_FUZZY_RANKER = FuzzyLOO(max_reference_rows=500, max_evaluation_rows=200, max_candidates=30)
_NEAR_COPY_CORRELATION = 0.95
_MAX_CORRELATED_FEATURES = 100  # the leading features among which near-copies are sought


@dataclass(frozen=True, eq=False)
class Candidate:
    """A ranker, and the model that scores its subsets.

    Attributes
    ----------
    name : str
        The ranker's name, which becomes `choice_`.
    ranker : Selector
    model : SubsetModel
    max_size : int or None, default=None
        The largest subset that it is evaluated on, unless a larger one is required.
    penalty : float, default=0.0
        The number of standard errors by which its loss must be lower than that of a candidate without a penalty.
    """

    name: str
    ranker: Selector
    model: SubsetModel
    max_size: int | None = None
    penalty: float = 0.0


def make_candidates(
    data: LabeledData, scorer: Scorer | None, estimator: Model | None, all_pairs: bool
) -> list[Candidate]:
    """List the candidates in order of preference.

    Parameters
    ----------
    data : LabeledData
        The training set.
    scorer : Scorer or None
        The scorer of the metric. None for a continuous target.
    estimator : Classifier, Regressor or None
        The model that the features are for. With None, or one that selects its own model family, each ranker
        is scored by the model that it ranks for.
    all_pairs : bool
        Whether `relevant` tests every pair of features, however many there are.

    Returns
    -------
    candidates : list of Candidate
    """
    balanced = scorer is None or scorer.metric.prefers_balanced
    needs_scores = scorer is not None and scorer.metric.needs_scores

    candidates = []
    for linear_ranker in _LINEAR_RANKERS:
        ridge = min(linear_ranker.ridge, _MAX_MODEL_PENALTY)
        linear_model = (
            RidgeModel(ridge) if data.target.task == "regression" else DiscriminantModel(ridge, balanced)
        )
        candidates.append(Candidate("least-squares", linear_ranker, linear_model))

    nonlinear_rankers = {
        "relevant": AsymptoticRelevance(all_pairs=all_pairs),  # shapes such as rings, and pairs such as XOR
        "fuzzy-loo": _FUZZY_RANKER,  # detects what adds to a nonlinear model
        "relieff": ReliefF(),  # higher-order interactions among few features, such as parity
    }
    kernel_candidates = [
        Candidate(
            name,
            _NearCopiesLast(ranker=ranker),
            KernelModel(balanced),
            _MAX_NONLINEAR_SIZE,
            _NONLINEAR_PENALTY,
        )
        for name, ranker in nonlinear_rankers.items()
    ]
    candidates += kernel_candidates

    if estimator is not None and not estimator.selects_model_family:
        named_model = EstimatorModel(estimator.get_fast_proxy(), needs_scores)
        return [replace(candidate, model=named_model) for candidate in candidates]
    if isinstance(estimator, Classifier) and should_try_boosting(data, data.n_features):
        trees = EstimatorModel(FastBoosting(balanced=balanced), needs_scores, label="boosting")
        candidates += [
            replace(candidate, model=trees) for candidate in kernel_candidates if candidate.name != "relieff"
        ]
    return candidates


class _NearCopiesLast(Selector):
    """Rank as `ranker` does, but move each near-copy of a better feature after the other leading features."""

    ranker: Selector = _FUZZY_RANKER

    supported_targets = ALL_TASKS

    def rank_features(self, data: LabeledData, context: RankContext) -> Ranking:
        data = context.preprocessing.selectors.subsample_for_component(self.ranker, data)
        context = replace(context, max_rank=max(context.max_rank, _MAX_NONLINEAR_SIZE))
        ranking = self.ranker.with_size(self.n_features_to_select).rank_features(data, context)

        leading_features = ranking.order[:_MAX_CORRELATED_FEATURES]
        columns = standardize_columns(data.take_features(leading_features))
        columns[data.levels[leading_features] > 0] = 0  # category codes have no correlation
        is_correlated = abs(columns @ columns.T) / data.n_rows > _NEAR_COPY_CORRELATION
        is_near_copy = np.zeros(len(leading_features), bool)
        for index in range(len(context.forced_features), len(leading_features)):
            is_near_copy[index] = (is_correlated[index, :index] & ~is_near_copy[:index]).any()

        indices = np.arange(len(ranking.order))
        indices[: len(leading_features)] = np.argsort(is_near_copy, kind="stable")
        return replace(ranking, order=ranking.order[indices], scores=ranking.scores[indices])
