"""Regressors that select among candidates by inner cross-validation: `tune:` and `auto`."""

from collections.abc import Sequence

from fuzzysel.core.arrays import IntArray
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.metrics.classification import PredictionMetric
from fuzzysel.models.search import MAX_KNN_SIZE, GridSearch, ModelSearch
from fuzzysel.regressors.base import Regressor
from fuzzysel.regressors.knn import KNNRegressor
from fuzzysel.regressors.ridge import RidgeRegressor
from fuzzysel.regressors.sklearn_models import BoostingRegressor

_N_NEIGHBORS = 7
# In training ranges. The first time-ordered split tests as many rows as it trains on, so a trend needs a whole range.
_MAX_EXTRAPOLATION = 1.0
_MIN_BOOSTING_ROWS = 200  # a squared error separates models on fewer rows than an accuracy does
_MAX_BOOSTING_FEATURES = 500


class TunedRegressor(GridSearch[Regressor], Regressor):
    """The grid search behind `tune:`.

    Parameters
    ----------
    candidates : sequence of Regressor
        One regressor for each parameter combination.
    """

    candidates: Sequence[Regressor] = ()


class AutoRegressor(ModelSearch[Regressor], Regressor):
    """Ridge regression, unless nearest neighbours or boosting score two standard errors better in inner folds.

    The ridge regression has ``max_extrapolation=1``, since inner folds cannot reveal an outlier among the test rows.

    Parameters
    ----------
    metric : str or metric object, default="r2"
        The metric by which the candidates are compared.
    folds : int, default=5
        The number of inner folds.
    nominal : str, int, iterable of str or int, or None, default=None
        The names or indices of nominal columns, besides those whose dtype is nominal.
    invariant : bool, default=True
        Whether predictions are independent of row order and units. See `Regressor`.

    Examples
    --------
    >>> X = [[0], [1], [2], [7], [8], [9]]
    >>> y = [1.0, 1.0, 1.0, 5.0, 5.0, 5.0]
    >>> AutoRegressor(folds=3).fit(X, y).predict([[1], [8]]).round().tolist()
    [1.0, 5.0]
    """

    metric: object = "r2"

    prefers_first = True
    max_selection_rows = 6000
    selects_model_family = True
    fits_quickly = True  # true of the proxies, which score subsets for it

    def get_candidates_with_proxies(
        self, train: LabeledData, features: IntArray
    ) -> list[tuple[Regressor, Regressor]]:
        ridge, knn = make_fast_regressors(self.make_scorer(train).metric, self.invariant)
        pairs = [(ridge, ridge)]
        if max(train.n_rows, len(features)) <= MAX_KNN_SIZE:
            pairs.append((knn, knn))
        if train.n_rows >= _MIN_BOOSTING_ROWS and len(features) <= _MAX_BOOSTING_FEATURES:
            boosting = BoostingRegressor(invariant=self.invariant)
            pairs.append((boosting, boosting.get_fast_proxy()))
        return pairs


def make_fast_regressors(metric: PredictionMetric, invariant: bool = True) -> list[Regressor]:
    """Return a `RidgeRegressor` and a `KNNRegressor`, which need no iterations and suit every `metric`."""
    ridge = RidgeRegressor(max_extrapolation=_MAX_EXTRAPOLATION, invariant=invariant)
    return [ridge, KNNRegressor(k=_N_NEIGHBORS, invariant=invariant)]
