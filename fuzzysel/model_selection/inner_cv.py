"""Cross-validation within the training rows, for the selectors and classifiers that tune themselves."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fuzzysel.core.arrays import FloatArray, IntArray
from fuzzysel.core.component import IntAtLeastTwo, make_unsupported_task_error
from fuzzysel.core.errors import InputError
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.ranking import Ranking
from fuzzysel.core.spec import ComponentSpec, resolve_component
from fuzzysel.core.splits import Split
from fuzzysel.core.targets import Task
from fuzzysel.metrics.classification import PredictionMetric
from fuzzysel.metrics.predictions import HeldOutIndex, OutOfFoldPredictions
from fuzzysel.metrics.scoring import Scorer
from fuzzysel.model_selection.fit_predict import ClassifierLike, SelectorLike, compute_ranking, predict_top_k
from fuzzysel.model_selection.folds import Fold
from fuzzysel.model_selection.protocols import CrossValidation, TimeOrdered
from fuzzysel.model_selection.rank_context import RankContext
from fuzzysel.preprocessing.config import PreprocessingConfig
from fuzzysel.preprocessing.estimator import Estimator

_DEFAULT_METRICS = {"classification": "balanced-accuracy", "regression": "r2"}


class InnerCVMixin(Estimator):
    """Mixin for a component that performs model selection by cross-validation within its training rows.

    Parameters
    ----------
    metric : str or PredictionMetric, default="balanced-accuracy"
        The metric of predictions to optimise, as a name with any parameters or as an object. With a continuous
        target, the default is "r2".
    folds : int, default=5
        The number of inner folds.
    """

    metric: object = _DEFAULT_METRICS["classification"]
    folds: IntAtLeastTwo = 5

    cross_validates = True

    def validate_params(self) -> None:
        super().validate_params()
        resolve_component(PredictionMetric, self.metric)

    def get_task_params(self, task: Task) -> dict[str, object]:
        params = super().get_task_params(task)
        if self.metric == _DEFAULT_METRICS["classification"] != _DEFAULT_METRICS[task]:
            params["metric"] = _DEFAULT_METRICS[task]
        return params

    def check_task(self, task: Task) -> None:
        super().check_task(task)
        self._resolve_metric(task)

    def make_scorer(self, data: LabeledData) -> Scorer:
        """Build the scorer of `metric` for the target of `data`."""
        return Scorer.from_data(self._resolve_metric(data.target.task), data)

    def _resolve_metric(self, task: Task) -> PredictionMetric:
        value = self.get_task_params(task).get("metric", self.metric)
        metric = resolve_component(PredictionMetric, value).resolve_for_task(task)
        if task not in metric.supported_targets:
            label = ComponentSpec.from_value(value).display_label
            raise make_unsupported_task_error(PredictionMetric, label, task)
        return metric


class InnerCVCurve(NamedTuple):
    """The CV scores of one selector and classifier, of shape (n_sizes,), and the predictions that they score."""

    cv_scores: FloatArray
    predictions: OutOfFoldPredictions


class InnerFolds:
    """The inner folds of some training rows, drawn and preprocessed by the same rules as the outer folds.

    Parameters
    ----------
    data : LabeledData
        The training rows, without missing values.
    splits : list of Split
        The splits of `data`, as from `make_inner_splits`.
    preprocessing : PreprocessingConfig
    columns : sequence of ndarray, default=()
        The features of each fold, which renumbers them from 0. By default every fold has all the features.

    Attributes
    ----------
    folds : list of Fold
    held_out : HeldOutIndex
    """

    def __init__(
        self,
        data: LabeledData,
        splits: list[Split],
        preprocessing: PreprocessingConfig,
        columns: Sequence[IntArray] = (),
    ) -> None:
        self.preprocessing = preprocessing
        self.held_out = HeldOutIndex.from_splits(data, splits)
        self.folds: list[Fold] = []
        for index, split in enumerate(splits):
            fold_data = data.take_features(columns[index]) if columns else data
            train, test = split.split_data(fold_data)
            self.folds.append(Fold.from_imputed(train, test, preprocessing))

    def compute_rankings(self, selector: SelectorLike, forced_features: tuple[int, ...]) -> list[Ranking]:
        """Rank the features on the training rows of each fold."""
        context = RankContext(preprocessing=self.preprocessing, forced_features=forced_features)
        return [compute_ranking(selector, fold.imputed, context) for fold in self.folds]

    def compute_curve(
        self,
        rankings: Sequence[Ranking],
        classifier: ClassifierLike,
        scorer: Scorer,
        sizes: Sequence[int] = (),
        return_scores: bool = False,
    ) -> InnerCVCurve:
        """Compute the CV score of the pooled held-out predictions at each subset size.

        Parameters
        ----------
        rankings : sequence of Ranking
            One ranking per fold.
        classifier : ClassifierLike
        scorer : Scorer
        sizes : sequence of int, default=()
            The subset sizes. By default there is one: each ranking's own `n_selected`.
        return_scores : bool, default=False
            Whether to keep the classifier's scores even if the metric does not need them.

        Returns
        -------
        curve : InnerCVCurve
        """
        needs_scores = return_scores or scorer.metric.needs_scores
        n_scores = self.held_out.n_classes if needs_scores else 0
        fold_predictions = [
            predict_top_k(classifier, fold, ranking, sizes or [ranking.n_selected], n_scores)
            for fold, ranking in zip(self.folds, rankings, strict=True)
        ]
        labels = np.concatenate([part.labels for part in fold_predictions])
        scores = np.concatenate([part.scores for part in fold_predictions]) if needs_scores else None
        predictions = OutOfFoldPredictions(self.held_out, labels, scores)
        return InnerCVCurve(scorer.compute_cv_scores(predictions)[0], predictions)

    def score_subset(self, features: Sequence[int], classifier: ClassifierLike, scorer: Scorer) -> float:
        """Compute the CV score of `classifier` on the same `features` in every fold."""
        rankings = [Ranking.from_features(features)] * len(self.folds)
        return float(self.compute_curve(rankings, classifier, scorer).cv_scores[0])


def make_inner_folds(
    data: LabeledData, n_folds: int, preprocessing: PreprocessingConfig
) -> InnerFolds | None:
    """Build the inner folds of `data`, or return None if it has too few rows.

    Call it through `data.memoize`, so that all the candidates share the results that are memoized on the folds.
    """
    splits = make_inner_splits(data, n_folds)
    return InnerFolds(data, splits, preprocessing) if splits else None


def make_inner_splits(data: LabeledData, n_folds: int, repeat: int = 0) -> list[Split]:
    """Split `data` into `n_folds` folds: time-ordered if the rows have a time, and otherwise stratified.

    Each value of `repeat` uses a different seed. The list is empty if `data` has too few rows.
    """
    protocol = CrossValidation(folds=n_folds, repeats=1) if data.time is None else TimeOrdered(folds=n_folds)
    seed = (n_folds, *data.seed, 0, repeat) if repeat else (n_folds, *data.seed)
    try:
        return protocol.make_splits(data, seed)
    except InputError:
        return []


def compute_two_se_margin(scorer: Scorer, data: LabeledData, cv_score: float) -> float:
    """Compute two standard errors of the metric at `cv_score`. A larger difference seldom occurs by chance."""
    return 2 * scorer.metric.compute_standard_error(cv_score, data.target)
