"""Fuzzy sets fitted to training rows: Shen's ideal vectors, and Maji's partitions."""

import numpy as np

from fuzzysel.core.arrays import FloatArray, IntArray
from fuzzysel.core.labeled_data import FeatureMatrix, LabeledData
from fuzzysel.core.memory import require_memory
from fuzzysel.measures.partitions import RELATIVE_TOLERANCE, compute_memberships, fit_fuzzy_sets
from fuzzysel.measures.similarity import IdealVectors, MeanKind, compute_ideal_vectors
from fuzzysel.preprocessing.scaling import compute_column_bounds, scale_min_max

_N_FUZZY_SETS = 3  # low, medium and high
_SIMD_WIDTH = 8  # float64 values
_MEMORY_PER_MEMBERSHIP = 20  # bytes: a float64, its transposed copy, and temporaries


def fit_ideal_vectors(data: LabeledData, mean: MeanKind) -> IdealVectors:
    """Compute each class's ideal vector: the `mean` of its min-max scaled rows."""
    return compute_ideal_vectors(data.memoize(scale_min_max), data.levels, data.y, mean)


def scale_for_fuzzy_sets(rows: FeatureMatrix) -> FloatArray:
    """Min-max scale `rows`, keeping a value that equals its column's mean equal to it, as an imputed value does.

    `fit_fuzzy_sets` counts such a value as neither low nor high. In a column whose offset far exceeds its range,
    the value's rounding error is beyond that function's tolerance.
    """
    scaled = rows.memoize(scale_min_max)
    low, high = rows.memoize(compute_column_bounds)
    rounding_errors = np.spacing(np.maximum(np.abs(low), np.abs(high)))
    ranges = high - low
    is_imprecise = (ranges > 0) & (rounding_errors > RELATIVE_TOLERANCE * ranges)
    if not is_imprecise.any():
        return scaled
    scaled = scaled.copy()
    for feature in np.flatnonzero(is_imprecise):
        column = scaled[feature]
        is_mean = np.abs(column - column.mean()) <= rounding_errors[feature] / ranges[feature]
        if not is_mean.all():
            column[is_mean] = column[~is_mean].mean()
    return scaled


def fuzzify_features(rows: FeatureMatrix, eta: float) -> tuple[FloatArray, IntArray]:
    """Compute each feature's fuzzy partition: three fuzzy sets if it is numeric, or a crisp set per category.

    Parameters
    ----------
    rows : FeatureMatrix
        The rows on which the sets are fitted and evaluated.
    eta : float
        Maji's multiplier of the radii of the fuzzy sets.

    Returns
    -------
    memberships : ndarray of shape (n_rows, n_padded_sets)
        Padded with columns of zeros to a whole number of SIMD vectors.
    offsets : ndarray of shape (n_features + 1,)
        The sets of feature `f` are the columns `offsets[f]:offsets[f + 1]`.
    """
    scaled = rows.memoize(scale_for_fuzzy_sets)  # (n_features, n_rows)
    set_counts = np.where(rows.levels, rows.levels, _N_FUZZY_SETS)
    offsets = np.concatenate([[0], np.cumsum(set_counts)])
    n_sets = offsets[-1]
    require_memory(_MEMORY_PER_MEMBERSHIP * n_sets * rows.n_rows, "storing every feature's fuzzy partition")
    n_padding_sets = -n_sets % _SIMD_WIDTH
    memberships = np.zeros((n_sets + n_padding_sets, rows.n_rows))

    numeric_features = np.flatnonzero(rows.levels == 0)
    fuzzy_sets = fit_fuzzy_sets(scaled[numeric_features], float(eta))
    set_indices = offsets[numeric_features, None] + np.arange(_N_FUZZY_SETS)
    memberships[set_indices] = compute_memberships(scaled[numeric_features], fuzzy_sets)
    for feature in np.flatnonzero(rows.levels):
        categories = np.arange(rows.levels[feature])
        memberships[offsets[feature] : offsets[feature + 1]] = scaled[feature] == categories[:, None]
    return np.ascontiguousarray(memberships.T), offsets
