"""Classifiers that select among candidates by inner cross-validation: `tune:` and `auto`."""

from collections.abc import Sequence

from fuzzysel.classifiers.base import Classifier, ProbabilisticClassifier
from fuzzysel.classifiers.boosting import Boosting, FastBoosting
from fuzzysel.classifiers.knn import KNN
from fuzzysel.classifiers.lda import LDA
from fuzzysel.classifiers.logistic import Logistic
from fuzzysel.core.arrays import IntArray
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.metrics.classification import PredictionMetric
from fuzzysel.models.search import MAX_KNN_SIZE, GridSearch, ModelSearch

_N_NEIGHBORS = 7
_WEAK_RIDGE = 0.0001  # retains small differences between correlated features, as in spectra
_MAX_EXACT_LOGISTIC_SIZE = 500_000  # rows x features x classes, above which a fit per inner fold is slow
_MIN_BOOSTING_ROWS = 1000  # with fewer, boosting is seldom significantly better
# In each round, boosting grows a tree per class (one for two classes), and each tree scans every feature.
_MAX_BOOSTING_TREES = 10
_MAX_BOOSTING_FEATURE_SCANS = 500


class BaseClassifierSearch(ModelSearch[Classifier], Classifier):
    """Base class of classifiers that fit the candidate with the best inner cross-validation score."""


class TunedClassifier(GridSearch[Classifier], BaseClassifierSearch):
    """The grid search behind `tune:`.

    Parameters
    ----------
    candidates : sequence of Classifier
        One classifier for each parameter combination.
    """

    candidates: Sequence[Classifier] = ()


class AutoClassifier(BaseClassifierSearch, ProbabilisticClassifier):
    """Logistic regression, unless nearest neighbours, LDA or boosting score two standard errors better.

    Parameters
    ----------
    metric : str or metric object, default="balanced-accuracy"
        The metric by which the candidates are compared. It also decides whether they balance the classes.
    folds : int, default=5
        The number of inner folds.
    nominal : str, int, iterable of str or int, or None, default=None
        The names or indices of nominal columns, besides those whose dtype is nominal.
    invariant : bool, default=True
        Whether predictions are independent of row order, class names and units. See `Classifier`.

    Notes
    -----
    It chooses on a stratified sample of at most 6,000 rows. The default LDA is scored in place of logistic
    regression, unless there are over two classes and rows x features x classes is at most 500,000. The candidate
    LDA has ``ridge=0.0001`` and needs over two rows for each feature; with fewer, the default LDA is a candidate
    where logistic regression itself is scored. Neighbours are tried on up to 20,000 rows and as many features.
    Boosting is tried from 1,000 rows, on up to 500 features with two classes, or 500 features x classes with three
    to ten.

    Examples
    --------
    >>> X = [[0], [1], [2], [7], [8], [9]]
    >>> y = ["a", "a", "a", "b", "b", "b"]
    >>> AutoClassifier(folds=3).fit(X, y).predict([[1], [8]]).tolist()
    ['a', 'b']
    """

    prefers_first = True
    max_selection_rows = 6000
    selects_model_family = True
    fits_quickly = True  # true of the models that score subsets for it

    def get_candidates_with_proxies(
        self, train: LabeledData, features: IntArray
    ) -> list[tuple[Classifier, Classifier]]:
        lda, knn = make_fast_classifiers(self.make_scorer(train).metric, self.invariant)
        balanced = lda.balanced
        logistic = Logistic(balanced=balanced, invariant=self.invariant)
        needs_exact_score = _should_score_logistic_exactly(train, len(features))
        pairs: list[tuple[Classifier, Classifier]] = [(logistic, logistic if needs_exact_score else lda)]
        if max(train.n_rows, len(features)) <= MAX_KNN_SIZE:
            pairs.append((knn, knn))
        if len(features) < train.n_rows / 2:
            weak_penalty_lda = LDA(ridge=_WEAK_RIDGE, balanced=balanced, invariant=self.invariant)
            pairs.append((weak_penalty_lda, weak_penalty_lda))
        elif needs_exact_score:
            pairs.append((lda, lda))
        if should_try_boosting(train, len(features)):
            pairs.append(
                (Boosting(balanced=balanced, invariant=self.invariant), FastBoosting(balanced=balanced))
            )
        return pairs


def _should_score_logistic_exactly(train: LabeledData, n_features: int) -> bool:
    """Return whether `LDA` is an unreliable proxy for logistic regression on `train`, and the fits are affordable.

    Two classes need only the direction of the coefficients, which the two penalties change alike. More classes also
    need their magnitude: the logistic penalty merges classes that a small difference between correlated features
    separates, while `LDA` keeps them apart.
    """
    return train.n_classes > 2 and train.n_rows * n_features * train.n_classes <= _MAX_EXACT_LOGISTIC_SIZE


def should_try_boosting(train: LabeledData, n_features: int) -> bool:
    """Return whether `train` has enough rows for boosting to help, and few enough classes and features to afford it."""
    if train.n_rows < _MIN_BOOSTING_ROWS:
        return False
    n_trees = train.n_classes if train.n_classes > 2 else 1
    return n_trees <= _MAX_BOOSTING_TREES and n_trees * n_features <= _MAX_BOOSTING_FEATURE_SCANS


def make_fast_classifiers(metric: PredictionMetric, invariant: bool = True) -> list[Classifier]:
    """Return an `LDA` and a `KNN`, which need no iterations, with the class weights that suit `metric`.

    Without `invariant`, both resolve ties as Weka does.
    """
    balanced = metric.prefers_balanced
    knn = KNN(
        k=_N_NEIGHBORS, balanced=balanced, invariant=invariant, ties="fractional" if invariant else "all"
    )
    return [LDA(balanced=balanced, invariant=invariant), knn]
