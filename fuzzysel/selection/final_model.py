"""The model that `select` calibrates, explains and validates, and that `predict` applies."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fuzzysel.core.arrays import FloatArray
from fuzzysel.core.labeled_data import FeatureMatrix, LabeledData, Predictions
from fuzzysel.core.ranking import Ranking
from fuzzysel.model_selection.fit_predict import predict_top_k
from fuzzysel.model_selection.folds import Fold, impute_training_rows
from fuzzysel.models.base import Model
from fuzzysel.preprocessing.config import PreprocessingConfig
from fuzzysel.selection.calibration import Calibration
from fuzzysel.selection.conformal import ConformalInterval


@dataclass(eq=False)
class FinalModel:
    """Preprocessing, an estimator, and a calibration or an interval, on every feature of the training rows.

    `fit` fits the preprocessing. The estimator is fitted when rows are predicted, in the same call, because a
    user's estimator runs in another process and may not be picklable. The result is memoized on the rows, so
    `predict`, `predict_scores` and `predict_proba` on one `FeatureMatrix` share a single fit.

    Parameters
    ----------
    estimator : Classifier or Regressor
        It is never modified.
    preprocessing : PreprocessingConfig
        The preprocessing, which is applied as in a cross-validation split.
    n_classes : int
        The number of classes in the dataset, including any that the training rows lack. 0 for a regressor.
    calibration : Calibration, optional
        The mapping from the classifier's scores to probabilities.
    interval : ConformalInterval, optional
        The regressor's prediction interval.

    Examples
    --------
    >>> from fuzzysel.classifiers import KNN
    >>> from fuzzysel.core.targets import ClassTarget
    >>> levels = np.array([0])
    >>> train = LabeledData(np.array([[0.0, 1.0, 9.0]]), levels, ClassTarget(np.array([0, 0, 1]), np.arange(2)))
    >>> model = FinalModel(KNN(k=1), PreprocessingConfig(), n_classes=2).fit(train)
    >>> model.predict(FeatureMatrix(np.array([[8.0, np.nan]]), levels)).tolist()
    [1, 0]
    """

    estimator: Model
    preprocessing: PreprocessingConfig
    n_classes: int
    calibration: Calibration | None = None
    interval: ConformalInterval | None = None
    _train: LabeledData = field(init=False, repr=False)
    _impute: Callable[[FeatureMatrix], FeatureMatrix] = field(init=False, repr=False)
    _class_priors: FloatArray = field(init=False, repr=False)

    def fit(self, train: LabeledData, *, apply_imputation: bool = True) -> Self:
        """Fit the preprocessing, and keep the training rows for the estimator.

        Parameters
        ----------
        train : LabeledData
            The training rows. Those of the rare classes in `train.class_target.rare_classes` count only in the priors.
        apply_imputation : bool, default=True
            Whether to treat missing values and outliers and to number the categories. Pass False if
            `impute_training_rows` has already been applied to both `train` and the rows to predict.

        Returns
        -------
        self : FinalModel
        """
        if self.n_classes:
            class_counts = np.bincount(train.class_target.classes[train.y], minlength=self.n_classes)
            self._class_priors = class_counts / train.n_rows
        if apply_imputation:
            self._train, self._impute = impute_training_rows(train.take_training_rows(), self.preprocessing)
        else:
            self._train = train.take_training_rows()
            self._impute = lambda rows: rows
        return self

    def predict(self, rows: FeatureMatrix) -> NDArray[Any]:
        """Predict the target of each row. A class is the classifier's decision, which calibration does not change.

        Parameters
        ----------
        rows : FeatureMatrix
            Rows that are encoded as the training rows were.

        Returns
        -------
        y_pred : ndarray of shape (n_rows,)
            Class indices, or values of a continuous target.
        """
        return rows.memoize(self._run_estimator, self._train).labels

    def predict_interval(self, rows: FeatureMatrix) -> tuple[FloatArray, FloatArray]:
        """Compute the prediction interval of a continuous target.

        Parameters
        ----------
        rows : FeatureMatrix
            Rows that are encoded as the training rows were.

        Returns
        -------
        lower, upper : ndarray of shape (n_rows,)
            NaN if there is no `interval`.
        """
        y_pred = self.predict(rows)
        half_width = np.nan if self.interval is None else self.interval.half_width
        return y_pred - half_width, y_pred + half_width

    def predict_scores(self, rows: FeatureMatrix) -> FloatArray:
        """Compute the classifier's uncalibrated scores.

        Parameters
        ----------
        rows : FeatureMatrix
            Rows that are encoded as the training rows were.

        Returns
        -------
        scores : ndarray of shape (n_rows, n_classes)
            Probabilities or margins. A class without training rows gets the lowest score.
        """
        return np.asarray(rows.memoize(self._run_estimator, self._train).scores)

    def predict_proba(self, rows: FeatureMatrix) -> FloatArray:
        """Compute calibrated class probabilities.

        Parameters
        ----------
        rows : FeatureMatrix
            Rows that are encoded as the training rows were.

        Returns
        -------
        probabilities : ndarray of shape (n_rows, n_classes)
            Without a `calibration`, every row gets the class priors of the training rows.
        """
        if self.calibration is None:
            return np.tile(self._class_priors, (rows.n_rows, 1))
        return self.calibration.transform(self.predict_scores(rows))

    def _run_estimator(self, rows: FeatureMatrix, train: LabeledData) -> Predictions:
        """Fit the estimator on `train`, and return its predictions and any scores for `rows`.

        `train` is an argument so that it is part of the memoization key, which another `fit` then changes.
        """
        fold = Fold.from_imputed(train, self._impute(rows), self.preprocessing)
        all_features = Ranking.from_features(range(train.n_features))
        # A stored model is refitted where it is used, so its solver must be the same in every release.
        labels, scores = predict_top_k(
            self.estimator, fold, all_features, [train.n_features], self.n_classes, warm_start=False
        )
        return Predictions(labels[:, 0], None if scores is None else scores[:, 0])
