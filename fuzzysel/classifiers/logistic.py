"""Ridge logistic regression: scikit-learn for one model, and warm-started Newton steps for a ranking's prefixes."""

from scipy.special import softmax
from sklearn.base import BaseEstimator
lazy from sklearn.linear_model import LogisticRegression

from fuzzysel.classifiers.base import ProbabilisticClassifier, compute_class_weights
from fuzzysel.classifiers.sklearn_models import SklearnClassifier, resolve_class_weight
from fuzzysel.core.arrays import FloatArray, IntArray
from fuzzysel.core.component import PositiveFloat
from fuzzysel.core.labeled_data import FeatureMatrix, LabeledData, Predictions
from fuzzysel.measures.logistic_path import fit_logistic_path
from fuzzysel.models.sklearn_input import make_test_input, round_to_single_precision
from fuzzysel.preprocessing.scaling import standardize_columns

_LOGIT_TOLERANCE = 1e-9  # classes whose logits differ by less are tied


class Logistic(SklearnClassifier, ProbabilisticClassifier):
    """Ridge logistic regression on standardised features.

    `fit` calls scikit-learn's `LogisticRegression`, which is multinomial for more than two classes. Cross-validation
    minimises the same objective by Newton's method, and starts each subset from the coefficients of the one before.

    Parameters
    ----------
    C : float, default=1.0
        The inverse of the L2 penalty.
    balanced : bool, default=False
        Whether rows are weighted so that every class has the same total weight.
    nominal : str, int, iterable of str or int, or None, default=None
        The names or indices of nominal columns, besides those whose dtype is nominal.
    invariant : bool, default=True
        Whether predictions are independent of row order, class names and units. See `Classifier`.

    Examples
    --------
    >>> X = [[0], [1], [2], [7], [8], [9]]
    >>> y = ["a", "a", "a", "b", "b", "b"]
    >>> Logistic().fit(X, y).predict([[1], [8]]).tolist()
    ['a', 'b']
    """

    C: PositiveFloat = 1.0
    balanced: bool = False

    scaling = standardize_columns
    is_linear = True
    fits_quickly = True
    warm_starts = True
    accepts_balanced = True

    def build_estimator(self, train: LabeledData, features: IntArray) -> BaseEstimator:
        return LogisticRegression(
            alpha=1 / self.C, class_weight=resolve_class_weight(self.balanced), max_iter=1000
        )

    def _predict_encoded_prefixes(
        self, train: LabeledData, test: FeatureMatrix, order: IntArray, sizes: IntArray, return_scores: bool
    ) -> Predictions:
        order = order[: sizes[-1]]
        coefficients = self._fit_coefficients(train, order, sizes)
        X_test = make_test_input(test, order, standardize_columns, train, self.invariant)
        # The shape is (n_sizes, n_test_rows, n_classes). The rows stay adjacent in memory, so that reductions over the
        # few classes use SIMD.
        logits = (coefficients[..., 1:] @ X_test.T + coefficients[..., :1]).swapaxes(1, 2)
        is_best = logits >= logits.max(axis=-1, keepdims=True) - _LOGIT_TOLERANCE
        labels = self._resolve_ties(is_best, train, order, sizes)
        return Predictions(labels, softmax(logits, axis=-1) if return_scores else None)

    def _fit_coefficients(self, train: LabeledData, order: IntArray, sizes: IntArray) -> FloatArray:
        columns = train.memoize(standardize_columns)[order]
        if self.invariant:
            columns = round_to_single_precision(columns)
        row_weights = compute_class_weights(train, self.balanced)[train.y]
        return fit_logistic_path(columns, train.y, train.n_classes, row_weights, 1 / self.C, sizes)
