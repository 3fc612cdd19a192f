"""A continuous target in the forms in which the selectors use it. It must not be constant."""

import numpy as np

from fuzzysel.core.arrays import FloatArray
from fuzzysel.core.labeled_data import FeatureMatrix, LabeledData


def scale_target(data: LabeledData) -> FloatArray:
    """Min-max scale the target to [0, 1], with shape (n_rows,)."""
    shifted: FloatArray = data.y - data.y.min()
    shifted /= shifted.max()
    return shifted


def standardize_target(data: LabeledData) -> FloatArray:
    """Scale the target to mean 0 and standard deviation 1, with shape (n_rows,)."""
    scaled = data.memoize(scale_target)
    centred: FloatArray = scaled - scaled.sum() / data.n_rows
    centred /= np.sqrt(centred @ centred / data.n_rows)
    return centred


def remove_all_features(data: LabeledData) -> LabeledData:
    """Replace the features by one constant feature, which relates all rows as the empty subset does.

    The dependency of a continuous target on the empty subset is positive, whereas that of classes is 0.
    """
    return data.with_values(np.zeros((1, data.n_rows)), np.zeros(1, np.intp))


def convert_target_to_feature(data: LabeledData) -> FeatureMatrix:
    """Return the target as the only feature of a matrix, for a method that partitions it as it does a feature."""
    return FeatureMatrix(np.array([data.y], np.float64), np.zeros(1, np.intp))
