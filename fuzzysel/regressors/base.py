"""Base classes of regressors."""

from sklearn.base import RegressorMixin

from fuzzysel.core.arrays import FloatArray, IntArray
from fuzzysel.core.labeled_data import FeatureMatrix, LabeledData, Predictions
from fuzzysel.core.targets import REGRESSION
from fuzzysel.models.base import IncrementalModel, Model
from fuzzysel.preprocessing.estimator import MatrixLike


class Regressor(RegressorMixin, Model["Regressor"]):
    """Base class of all regressors.

    A subclass declares its parameters as annotated attributes, and defines `fit_predictor`, whose predictor returns
    ``Predictions(values, None)``. It has the tags of `Model`.

    Parameters
    ----------
    nominal : str, int, iterable of str or int, or None, default=None
        The names or indices of nominal columns, besides those whose dtype is nominal.
    invariant : bool, default=True
        Whether predictions are independent of the order of the training rows and of each column's unit and offset,
        and follow the target's unit and offset. False behaves as scikit-learn does.

    Attributes
    ----------
    encoder_ : TableEncoder
    imputer_ : Imputer
    model_ : Predictor
        The result of `fit_predictor`.

    Examples
    --------
    >>> from fuzzysel.regressors import KNNRegressor
    >>> KNNRegressor(k=2).fit([[0], [1], [9]], [1.0, 2.0, 7.0]).predict([[0]]).tolist()
    [1.5]
    """

    registry_kind = "regressor"
    supported_targets = REGRESSION

    def predict(self, X: MatrixLike) -> FloatArray:
        """Predict the target of each row.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)

        Returns
        -------
        y_pred : ndarray of shape (n_samples,)
        """
        return self._predict(X, return_scores=False).labels


class IncrementalRegressor(Regressor, IncrementalModel["Regressor"]):
    """Base class of regressors that predict from all prefixes of a ranking in one pass.

    A subclass defines `predict_values`.

    Examples
    --------
    >>> class NearestRow(IncrementalRegressor):
    ...     def predict_values(self, train, test, order, sizes):
    ...         squared_differences = (test.columns[order, :, None] - train.columns[order, None, :]) ** 2
    ...         return train.y[squared_differences.cumsum(axis=0)[sizes - 1].argmin(axis=-1)]
    >>> NearestRow().fit([[0], [1], [9]], [1.0, 2.0, 7.0]).predict([[8]]).tolist()
    [7.0]
    """

    def predict_values(
        self, train: LabeledData, test: FeatureMatrix, order: IntArray, sizes: IntArray
    ) -> FloatArray:
        """Predict the rows of `test` from the features `order[:size]`, for each of `sizes`.

        Parameters
        ----------
        train : LabeledData
            The imputed training rows, one-hot encoded unless `accepts_categorical`.
        test : FeatureMatrix
            The rows to predict, with the same columns.
        order : ndarray of shape (n_ranked,)
            Feature indices, best first.
        sizes : ndarray of shape (n_sizes,)
            Prefix lengths in ascending order.

        Returns
        -------
        y_pred : ndarray of shape (n_sizes, n_test_rows)
        """
        raise NotImplementedError

    def _predict_encoded_prefixes(
        self, train: LabeledData, test: FeatureMatrix, order: IntArray, sizes: IntArray, return_scores: bool
    ) -> Predictions:
        return Predictions(self.predict_values(train, test, order, sizes), None)
