"""The input of the classifiers and regressors that scikit-learn fits."""

from collections.abc import Callable

import numpy as np
from sklearn.utils import get_tags

from fuzzysel.core.arrays import FloatArray, IntArray
from fuzzysel.core.errors import InputError
from fuzzysel.core.labeled_data import FeatureMatrix
from fuzzysel.preprocessing.scaling import scale_by_spacing

ScalingFunction = Callable[[FeatureMatrix, FeatureMatrix | None], FloatArray]

_MAX_MAGNITUDE = 1e30  # sums of such values are finite in single precision
# A test value this close above a tree's threshold counts as equal to it. The unit is the median spacing.
_THRESHOLD_ATOL = 1e-5
_THRESHOLD_RTOL = 2 * np.finfo(np.float32).eps


def check_estimator_type(estimator: object, expected_type: str) -> None:
    """Raise InputError unless a user's `estimator` has `fit` and `predict`, and no type other than `expected_type`."""
    message = f"expected a {expected_type} with fit and predict, not {type(estimator).__name__}"
    if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
        raise InputError(message)
    estimator_type = get_tags(estimator).estimator_type if hasattr(estimator, "__sklearn_tags__") else None
    if estimator_type not in (None, expected_type):
        raise InputError(f"{message}, whose estimator type is {estimator_type!r}")


def make_test_input(
    test: FeatureMatrix,
    features: IntArray,
    scaling: ScalingFunction | None,
    train: FeatureMatrix | None,
    single_precision: bool,
) -> FloatArray:
    """Return the `features` of `test`, of shape (n_test, n_selected), with any `scaling` fitted on `train`."""
    columns = test.memoize(scaling, train) if scaling else test.columns
    X = columns[features].T
    return round_to_single_precision(X) if single_precision else X


def scale_for_trees(rows: FeatureMatrix, train: FeatureMatrix | None = None) -> FloatArray:
    """Apply `scale_by_spacing`, and lower test rows so that a value at a threshold goes left despite rounding."""
    columns = scale_by_spacing(rows, train)
    if train is None:
        return columns
    return columns - (_THRESHOLD_ATOL + _THRESHOLD_RTOL * abs(columns))


def round_to_single_precision(X: FloatArray) -> FloatArray:
    """Round scaled values `X`, which removes the rounding errors that depend on their original unit."""
    return X.clip(-_MAX_MAGNITUDE, _MAX_MAGNITUDE).astype(np.float32).astype(np.float64)
