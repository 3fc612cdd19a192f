"""The models with which `auto` scores the prefixes of a ranking. Each predicts the contrasts of a fold's test rows."""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np
from scipy.special import softmax

from fuzzysel.classifiers.base import Classifier
from fuzzysel.classifiers.lda import LDA
from fuzzysel.core.arrays import FloatArray, IntArray
from fuzzysel.core.labeled_data import FeatureMatrix, LabeledData
from fuzzysel.core.ranking import Ranking
from fuzzysel.measures.contrasts import compute_contrast_scaling
from fuzzysel.model_selection.fit_predict import predict_top_k
from fuzzysel.model_selection.folds import Fold
from fuzzysel.models.base import Model
from fuzzysel.preprocessing.one_hot import encode_one_hot, expand_prefixes
from fuzzysel.regressors.ridge import RidgeRegressor
from fuzzysel.selectors.kernel_smoother import KernelSmoother, draw_balanced_rows

# Few features need a narrow relation. Without one, a near-copy would lower the loss merely by narrowing it.
_BANDWIDTHS = (0.35, 0.7, 1.4)
_MAX_REFERENCE_ROWS = 1000


class SubsetModel(Protocol):
    """A model that `auto` fits to each prefix of a ranking."""

    @property
    def label(self) -> str:
        """The name that `select` records. Empty for a model that the user named."""

    @property
    def incremental(self) -> bool:
        """Whether all the prefixes cost little more than the longest."""

    def predict_contrasts(self, fold: Fold, order: IntArray, sizes: IntArray) -> FloatArray:
        """Predict the test rows of `fold` from the first features of `order`, for each of `sizes`.

        Returns
        -------
        predictions : ndarray of shape (n_variants, n_sizes, n_test, n_contrasts)
            Estimates of ``fold.train.target.get_contrasts()``: class probabilities, or a continuous target. Each
            size is scored by its best variant.
        """


@dataclass(frozen=True)
class DiscriminantModel:
    """`LDA` with the parameters `ridge` and `balanced`."""

    ridge: float
    balanced: bool

    label: ClassVar[str] = "lda"
    incremental: ClassVar[bool] = True

    def predict_contrasts(self, fold: Fold, order: IntArray, sizes: IntArray) -> FloatArray:
        train, test = _take_features(fold, order)
        classifier = LDA(ridge=self.ridge, balanced=self.balanced)
        columns, n_columns = expand_prefixes(train.levels, np.arange(len(order)), sizes)
        scores = classifier.compute_class_scores(
            encode_one_hot(train), encode_one_hot(test), columns, n_columns
        )
        return np.asarray(softmax(scores, axis=-1)[None])


@dataclass(frozen=True)
class RidgeModel:
    """`RidgeRegressor`, with the penalty `ridge` for standardised features and a mean squared error."""

    ridge: float

    label: ClassVar[str] = "ridge"
    incremental: ClassVar[bool] = True

    def predict_contrasts(self, fold: Fold, order: IntArray, sizes: IntArray) -> FloatArray:
        train, test = _take_features(fold, order)
        regressor = RidgeRegressor(alpha=self.ridge * train.n_rows)
        predictions, _ = regressor.predict_prefixes(train, test, np.arange(len(order)), sizes, False)
        return np.asarray(predictions[None, :, :, None])


@dataclass(frozen=True)
class KernelModel:
    """The predictions of `fuzzy-loo`, with a variant for each bandwidth. `balanced` gives classes equal priors."""

    balanced: bool

    label: ClassVar[str] = "a kernel smoother"
    incremental: ClassVar[bool] = True

    def predict_contrasts(self, fold: Fold, order: IntArray, sizes: IntArray) -> FloatArray:
        train, test = _take_features(fold, order)
        reference_rows = draw_balanced_rows(train, _MAX_REFERENCE_ROWS)
        means, scale = compute_contrast_scaling(train.target)
        predictions = np.empty((len(_BANDWIDTHS), len(sizes), test.n_rows, len(means)))
        for variant, bandwidth in enumerate(_BANDWIDTHS):
            smoother = KernelSmoother(train, reference_rows, test, bandwidth)
            for size_index, features in enumerate(np.split(np.arange(sizes[-1]), sizes[:-1])):
                for feature in features:
                    smoother.add_feature(feature)
                predictions[variant, size_index] = means + scale * smoother.predict()
        if self.balanced:
            return predictions
        predictions *= train.class_sizes
        return np.asarray(predictions / predictions.sum(axis=-1, keepdims=True))


@dataclass(frozen=True)
class EstimatorModel:
    """Any classifier or regressor, such as the user's. `needs_scores` is whether the metric reads class scores."""

    estimator: Model
    needs_scores: bool
    label: str = ""

    @property
    def incremental(self) -> bool:
        return self.estimator.incremental

    def predict_contrasts(self, fold: Fold, order: IntArray, sizes: IntArray) -> FloatArray:
        ranking = Ranking.from_features(order.tolist())
        if not isinstance(self.estimator, Classifier):
            y_pred, _ = predict_top_k(self.estimator, fold, ranking, sizes.tolist())
            return y_pred.T[None, :, :, None]

        classes = fold.train.class_target.classes
        has_probabilities = self.estimator.predicts_probabilities
        n_scores = int(classes.max()) + 1 if has_probabilities or self.needs_scores else 0
        labels, scores = predict_top_k(self.estimator, fold, ranking, sizes.tolist(), n_scores)
        if scores is None:
            probabilities = (labels[..., None] == classes).astype(np.float64)
        elif has_probabilities:
            probabilities = scores[..., classes]
        else:
            probabilities = softmax(scores[..., classes], axis=-1)
        return np.asarray(probabilities.swapaxes(0, 1)[None])


def _take_features(fold: Fold, features: IntArray) -> tuple[LabeledData, FeatureMatrix]:
    return fold.train.take_features(features), fold.test.take_features(features)
