"""Ranking, and prediction from the top features, for the engine and every inner cross-validation."""

import typing
from collections.abc import Hashable, Sequence
from typing import ClassVar

import numpy as np

from fuzzysel.core.arrays import IntArray
from fuzzysel.core.isolation import run_isolated
from fuzzysel.core.labeled_data import FeatureMatrix, LabeledData, Predictions, stack_predictions
from fuzzysel.core.ranking import Ranking
from fuzzysel.model_selection.folds import Fold
from fuzzysel.model_selection.rank_context import RankContext
from fuzzysel.preprocessing.config import HasPairwiseTag


class SelectorLike(typing.Protocol):
    """The part of `Selector` that this package uses. A selector may itself use this package."""

    def rank_imputed(self, imputed: LabeledData, context: RankContext, /) -> Ranking: ...


class ClassifierLike(Hashable, HasPairwiseTag, typing.Protocol):
    """The part of a classifier or a regressor that this package uses."""

    order_dependent: ClassVar[bool]
    incremental: ClassVar[bool]
    warm_starts: ClassVar[bool]

    def predict_prefixes(
        self, train: LabeledData, test: FeatureMatrix, order: IntArray, sizes: IntArray, return_scores: bool
    ) -> Predictions: ...

    def refit_prefixes(
        self, train: LabeledData, test: FeatureMatrix, order: IntArray, sizes: IntArray, return_scores: bool
    ) -> Predictions: ...


def compute_ranking(selector: SelectorLike, imputed: LabeledData, context: RankContext) -> Ranking:
    """Rank the features of the training rows `imputed`. The ranking is empty if their target is constant."""
    if imputed.target.is_constant:
        return Ranking.from_features([])
    return selector.rank_imputed(imputed.copy_if_user_component(selector), context)


@run_isolated
def predict_top_k(
    classifier: ClassifierLike,
    fold: Fold,
    ranking: Ranking,
    sizes: Sequence[int],
    n_scores: int = 0,
    warm_start: bool = True,
) -> Predictions:
    """Predict the test rows of `fold` from the top features of `ranking`, at each subset size.

    Predictions are memoized on the test rows, so a subset that several selectors select is classified once.

    Parameters
    ----------
    classifier : ClassifierLike
    fold : Fold
    ranking : Ranking
        A ranking of the training rows of `fold`.
    sizes : sequence of int
        The requested subset sizes.
    n_scores : int, default=0
        The number of classes before the split, if scores are required, and otherwise 0.
    warm_start : bool, default=True
        Whether a classifier with the tag `warm_starts` uses its solver for rankings. Otherwise it uses that of `fit`.

    Returns
    -------
    predictions : Predictions
        `labels` of shape (n_test, n_sizes), and `scores` of shape (n_test, n_sizes, n_scores) or None.
        Classes are numbered as before the split.
    """
    train = fold.preprocessing.classifiers.subsample_for_component(classifier, fold.train)
    return_scores = n_scores > 0
    should_refit = classifier.warm_starts and not warm_start
    is_constant = train.target.is_constant
    subset_sizes = [0 if is_constant else ranking.get_subset_size(size) for size in sizes]

    predictions_by_size: dict[int, Predictions] = {}
    if 0 in subset_sizes:
        predictions_by_size[0] = _predict_baseline(train, fold.test, return_scores)
    for features, prefix_sizes in _plan_classifier_calls(classifier, fold, ranking, subset_sizes):
        prefix_predictions = fold.test.memoize(
            _predict_prefixes,
            classifier,
            train,
            tuple(features),
            tuple(prefix_sizes),
            return_scores,
            should_refit,
        )
        for index, size in enumerate(prefix_sizes):
            predictions_by_size[size] = prefix_predictions.take_size(index)

    predictions = stack_predictions([predictions_by_size[size] for size in subset_sizes])
    return _restore_predictions(predictions, train, n_scores)


def _plan_classifier_calls(
    classifier: ClassifierLike, fold: Fold, ranking: Ranking, subset_sizes: list[int]
) -> list[tuple[list[int], list[int]]]:
    """Return the features and the prefix sizes of each call of `classifier.predict_prefixes`."""
    distinct_sizes = sorted(set(subset_sizes) - {0})
    order = ranking.order[: max(subset_sizes)].tolist()
    if (classifier.incremental or classifier.warm_starts) and len(distinct_sizes) > 1:
        return [(order, distinct_sizes)]
    if classifier.order_dependent and fold.preprocessing.classifiers.order == "ranked":
        return [(order[:size], [size]) for size in distinct_sizes]
    return [(sorted(order[:size]), [size]) for size in distinct_sizes]


def _predict_prefixes(
    test: FeatureMatrix,
    classifier: ClassifierLike,
    train: LabeledData,
    order: tuple[int, ...],
    sizes: tuple[int, ...],
    return_scores: bool,
    should_refit: bool,
) -> Predictions:
    """Call `predict_prefixes` or `refit_prefixes`, with the hashable arguments that `test.memoize` requires."""
    train = train.copy_if_user_component(classifier)
    test = test.copy_if_user_component(classifier)
    predict = classifier.refit_prefixes if should_refit else classifier.predict_prefixes
    return predict(train, test, np.array(order), np.array(sizes), return_scores)


def _predict_baseline(train: LabeledData, test: FeatureMatrix, return_scores: bool) -> Predictions:
    """Predict the mean, or the majority class with uniform scores, for an empty subset or a constant target."""
    scores = np.full((test.n_rows, train.n_classes), 1 / train.n_classes) if return_scores else None
    return Predictions(np.full(test.n_rows, train.target.predict_baseline()), scores)


def _restore_predictions(predictions: Predictions, train: LabeledData, n_classes: int) -> Predictions:
    """Move the row axis first, and map the classes of `train` to the `n_classes` classes before the split."""
    labels, scores = predictions
    labels = train.target.restore_predictions(labels.T)
    if scores is None:
        return Predictions(labels, None)
    if scores.shape[-1] != train.n_classes or np.isnan(scores).any():
        raise ValueError(
            f"the classifier must return one score for each of the {train.n_classes} classes, and no NaN"
        )
    # A class that is absent from the training rows gets the lowest score.
    all_scores = np.full((*labels.shape, n_classes), min(scores.min(), 0.0))
    all_scores[..., train.class_target.classes] = scores.swapaxes(0, 1)
    return Predictions(labels, all_scores)
