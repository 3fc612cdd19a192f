"""The base class of classifiers and regressors, which predict from every prefix of a feature ranking."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from fuzzysel.core.arrays import IntArray
from fuzzysel.core.labeled_data import FeatureMatrix, LabeledData, Predictions, stack_predictions
from fuzzysel.preprocessing.encoding import ColumnKeys
from fuzzysel.preprocessing.estimator import Estimator, MatrixLike
from fuzzysel.preprocessing.one_hot import encode_one_hot, expand_prefixes

# A fitted model, called with the test rows and `return_scores`. It can be pickled.
Predictor = Callable[[FeatureMatrix, bool], Predictions]


class Model[Kind = Any](Estimator):
    """Base class of `Classifier` and `Regressor`, which are its `Kind`. They document its parameters.

    Notes
    -----
    A subclass declares tags as class attributes without annotations. Besides those of `Estimator`, they are:

    accepts_categorical : bool, default=False
        It reads category codes. Otherwise it receives one-hot columns.
    order_dependent : bool, default=False
        The order of the columns can change a prediction.
    incremental : bool, default=False
        Many prefixes of a ranking cost no more than the longest.
    warm_starts : bool, default=False
        It fits each prefix of a ranking from the one before, so one call for all costs less than a call for each.
    fits_quickly : bool, default=False
        The selector `auto` evaluates about twenty subset sizes with it, instead of two per doubling.
    is_linear : bool, default=False
        A feature has one slope or odds ratio, whatever the other features are.
    selects_model_family : bool, default=False
        It chooses among a linear model, nearest neighbours and boosting, so subsets are scored with fast
        proxies of those families instead.
    """

    nominal: ColumnKeys = None
    invariant: bool = True

    accepts_categorical: ClassVar[bool] = False
    order_dependent: ClassVar[bool] = False
    incremental: ClassVar[bool] = False
    warm_starts: ClassVar[bool] = False
    fits_quickly: ClassVar[bool] = False
    is_linear: ClassVar[bool] = False
    selects_model_family: ClassVar[bool] = False

    def fit_predictor(self, train: LabeledData, features: IntArray) -> Predictor:
        """Fit a model to some of the features.

        Parameters
        ----------
        train : LabeledData
            The imputed training rows, one-hot encoded unless `accepts_categorical`.
        features : ndarray of shape (n_selected,)
            The indices of the columns of `train` to use.

        Returns
        -------
        predictor : callable
            `predictor(test, return_scores)` returns the `Predictions` for `test`, a `FeatureMatrix` with all
            the columns of `train`. It must be picklable.
        """
        raise NotImplementedError

    def get_fast_proxy(self) -> Kind:
        """Return the model with which the selector `auto` scores subsets for this one; by default `self`."""
        return cast(Kind, self)

    def select_candidate(self, train: LabeledData, features: IntArray) -> Kind:
        """Return the model that `fit_predictor` fits to `features` of `train`; by default `self`."""
        return cast(Kind, self)

    def get_tuning_candidates(self) -> Sequence[Kind]:
        """Return a model for each parameter combination of `tune:`, in order; none if it is not tuned."""
        return ()

    def predict_prefixes(
        self, train: LabeledData, test: FeatureMatrix, order: IntArray, sizes: IntArray, return_scores: bool
    ) -> Predictions:
        """Predict `test` from the features `order[:size]`, for each of `sizes`.

        Parameters
        ----------
        train : LabeledData
            The imputed training rows.
        test : FeatureMatrix
            The imputed rows to predict.
        order : ndarray of shape (n_ranked,)
            Feature indices, best first.
        sizes : ndarray of shape (n_sizes,)
            Prefix lengths in ascending order.
        return_scores : bool
            Whether to compute class scores too. A regressor has none.

        Returns
        -------
        predictions : Predictions
            `labels` has shape (n_sizes, n_test_rows), and any `scores` (n_sizes, n_test_rows, n_classes).
        """
        return self._predict_encoded_prefixes(
            *self._encode_prefixes(train, test, order, sizes), return_scores
        )

    def refit_prefixes(
        self, train: LabeledData, test: FeatureMatrix, order: IntArray, sizes: IntArray, return_scores: bool
    ) -> Predictions:
        """Like `predict_prefixes`, but call `fit_predictor` for each size, so that the solver is that of `fit`."""
        return self._refit_encoded_prefixes(*self._encode_prefixes(train, test, order, sizes), return_scores)

    def _encode_prefixes(
        self, train: LabeledData, test: FeatureMatrix, order: IntArray, sizes: IntArray
    ) -> tuple[LabeledData, FeatureMatrix, IntArray, IntArray]:
        """Return the arguments for one-hot columns, or unchanged if `accepts_categorical`."""
        if self.accepts_categorical:
            return train, test, order, sizes
        order, sizes = expand_prefixes(train.levels, order, sizes)
        return encode_one_hot(train), encode_one_hot(test), order, sizes

    def _predict_encoded_prefixes(
        self, train: LabeledData, test: FeatureMatrix, order: IntArray, sizes: IntArray, return_scores: bool
    ) -> Predictions:
        return self._refit_encoded_prefixes(train, test, order, sizes, return_scores)

    def _refit_encoded_prefixes(
        self, train: LabeledData, test: FeatureMatrix, order: IntArray, sizes: IntArray, return_scores: bool
    ) -> Predictions:
        predictions = []
        for size in sizes:
            predictor = self.fit_predictor(train, order[:size])
            predictions.append(predictor(test, return_scores))
        return stack_predictions(predictions)

    def fit(self, X: MatrixLike, y: ArrayLike | None = None, groups: ArrayLike | None = None) -> Self:
        """Fit the model to all columns of `X`.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
            The training rows. They may contain missing values and nominal columns.
        y : array-like of shape (n_samples,)
            The class labels, or the values of a continuous target.
        groups : array-like of shape (n_samples,), default=None
            The group of each row. Only models that split their training rows use it.

        Returns
        -------
        self : Model
        """
        self.validate_params()
        train, self.encoder_, imputer = self._prepare_training_data(X, y, groups)
        self.imputer_ = imputer.drop_training_rows()
        if not self.accepts_categorical:
            train = encode_one_hot(train)
        self.model_ = self.fit_predictor(train, np.arange(train.n_features))
        return self

    def _predict(self, X: MatrixLike, return_scores: bool) -> Predictions:
        check_is_fitted(self)
        encoded = self.encoder_.transform(self._validate_input(X, reset=False))
        test = self.imputer_.transform(encoded)
        if not self.accepts_categorical:
            test = encode_one_hot(test)
        return self.model_(test, return_scores)


class IncrementalModel[Kind = Any](Model[Kind]):
    """Base class of `IncrementalClassifier` and `IncrementalRegressor`, which define `_predict_encoded_prefixes`.

    A fitted model keeps its training rows, and predicts from them as from a single prefix.
    """

    incremental = True
    fits_quickly = True

    def fit_predictor(self, train: LabeledData, features: IntArray) -> Predictor:
        # Both are copied, so that the caller may later modify its array or this model's parameters.
        model = clone(self)
        train = train.with_values(train.columns.copy())
        return partial(model._predict_from_features, train, features)

    def _predict_from_features(
        self, train: LabeledData, features: IntArray, test: FeatureMatrix, return_scores: bool
    ) -> Predictions:
        sizes = np.array([len(features)])
        return self._predict_encoded_prefixes(train, test, features, sizes, return_scores).take_size(0)
