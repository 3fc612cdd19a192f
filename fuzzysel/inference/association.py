"""Chi-square statistics of features against the target, for the observed labels and for null draws."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.stats import rankdata

from fuzzysel.core.arrays import Float32Array, FloatArray, IntArray, compile_kernel, gen_batches
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.splits import SamplingUnits, cap_class_sizes
from fuzzysel.inference.contrasts import count_contrasts

MIN_Z_SCORE = -10.0  # the initial value of a maximum of z-scores

_MAX_CATEGORIES = 10  # a feature with more has too many indicators to enter products
_MAX_ROWS = 20_000
_MAX_CONTRAST_SIZE = 300_000  # rows x classes, which every draw stores
_MAX_ROWS_FOR_RANK_COUNTING = 200  # up to this, counting with SIMD is faster than sorting
_MIN_CATEGORY_SIZE = 5  # values that fewer rows or groups share are merged into one category
_MIN_DISTINCT_VALUES = 4  # with fewer, a numeric feature's location and spread already reveal its values
_MIN_NORM = 1e-4  # a centred column with a smaller norm is treated as constant
_RANK_BATCH_SIZE = 256
_CHI_SQUARE_BATCH_SIZE = 2048


def limit_problem_size(data: LabeledData) -> LabeledData:
    """Subsample `data` to about `_MAX_ROWS` rows, and merge classes until rows x classes is within its limit.

    Classes are merged round-robin, in order of their first appearance.
    """
    data = cap_class_sizes(data, _MAX_ROWS)
    max_classes = _MAX_CONTRAST_SIZE // data.n_rows
    if count_contrasts(data.target) <= max_classes:
        return data
    first_rows = np.unique(data.y, return_index=True)[1]
    appearance_ranks = np.argsort(np.argsort(first_rows))
    merged_labels = appearance_ranks[data.y] % max_classes
    return replace(
        data, target=replace(data.class_target, values=merged_labels, classes=np.arange(max_classes))
    )


def drop_high_cardinality_features(data: LabeledData) -> tuple[IntArray, LabeledData]:
    """Return the indices of the features with at most `_MAX_CATEGORIES` categories, and `data` with only those."""
    features = np.flatnonzero(data.levels <= _MAX_CATEGORIES)
    if len(features) == data.n_features:
        return features, data
    return features, data.take_features(features)


def compute_scaled_ranks(columns: FloatArray) -> Float32Array:
    """Rank the values of each of `columns`, of shape (n_columns, n_rows), and scale the ranks to (-1, 1)."""
    ranks = np.empty(columns.shape, np.float32)
    n_rows = columns.shape[1]
    if n_rows <= _MAX_ROWS_FOR_RANK_COUNTING:
        _count_ranks(np.ascontiguousarray(columns, np.float64), ranks)
        return ranks
    for start, stop in gen_batches(len(columns), _RANK_BATCH_SIZE):
        ranks[start:stop] = (2 * rankdata(columns[start:stop], axis=1) - 1 - n_rows) / n_rows
    return ranks


@compile_kernel
def _count_ranks(columns: FloatArray, ranks: Float32Array) -> None:
    """Set ``ranks[f, i]`` to ``np.sign(columns[f, i] - columns[f]).mean()``, by counting with SIMD."""
    for feature in range(len(columns)):
        column = columns[feature]
        for i in range(len(column)):
            sign_sum = 0
            value = column[i]
            for j in range(len(column)):
                sign_sum += int(column[j] < value) - int(column[j] > value)
            ranks[feature, i] = sign_sum / len(column)


def count_distinct_values(columns: FloatArray | Float32Array) -> IntArray:
    """Count the distinct values in each of `columns`, of shape (n_columns, n_rows)."""
    return np.asarray(1 + np.count_nonzero(np.diff(np.sort(columns, axis=1), axis=1), axis=1))


def compute_legendre_terms(ranks: Float32Array) -> tuple[Float32Array, Float32Array]:
    """Compute the Legendre polynomials of degree 2 and 3, up to scale and offset. They detect spread and skew."""
    return ranks**2, ranks * (ranks**2 - 0.6)


def center_and_normalize[Scalar: np.floating](columns: NDArray[Scalar]) -> NDArray[Scalar]:
    """Give each of `columns`, of shape (n_columns, n_rows), zero mean and unit norm. A constant one becomes 0."""
    centered = columns - columns.mean(axis=1, keepdims=True)
    norms = np.linalg.norm(centered, axis=1, keepdims=True)
    return np.asarray(centered / np.where(norms > _MIN_NORM, norms, np.inf))


def compute_chi_square(columns: Float32Array, contrasts: Float32Array) -> FloatArray:
    """Compute the chi-square statistic of each column's linear association with the target.

    Parameters
    ----------
    columns : ndarray of shape (n_columns, n_rows)
    contrasts : ndarray of shape (n_rows, n_draws, n_contrasts)
        As in a `ContrastSet`.

    Returns
    -------
    chi_square : ndarray of shape (n_columns, n_draws)
    """
    flat_contrasts = contrasts.reshape(len(contrasts), -1)
    chi_square = np.empty((len(columns), contrasts.shape[1]))
    for start, stop in gen_batches(len(columns), _CHI_SQUARE_BATCH_SIZE):
        projections = center_and_normalize(columns[start:stop]) @ flat_contrasts
        projections = projections.reshape(-1, *contrasts.shape[1:])
        chi_square[start:stop] = np.einsum("fdc,fdc->fd", projections, projections)
    return chi_square


def encode_discrete_features(data: LabeledData) -> dict[int, IntArray]:
    """Encode the features that are tested by a contingency table.

    These are the features with over two categories, and the numeric ones with tied values, such as codes or
    imputed values. Values that fewer than `_MIN_CATEGORY_SIZE` rows or groups share form one category.

    Returns
    -------
    codes_by_feature : dict of int to ndarray of shape (n_rows,)
        A feature that is left with one category is omitted.
    """
    sorted_columns = np.sort(data.columns, axis=1)
    lag = _MIN_CATEGORY_SIZE - 1
    has_ties = (sorted_columns[:, lag:] == sorted_columns[:, :-lag]).any(axis=1)
    n_distinct = 1 + np.count_nonzero(np.diff(sorted_columns, axis=1), axis=1)
    is_discrete = (data.levels > 2) | (has_ties & (n_distinct >= _MIN_DISTINCT_VALUES))

    units = data.memoize(SamplingUnits.from_data)
    codes_by_feature = {}
    for feature in np.flatnonzero(is_discrete).tolist():
        codes = np.unique(data.columns[feature], return_inverse=True)[1]
        code_unit_pairs = np.unique(codes * len(units) + units.group_ids)
        unit_counts = np.bincount(code_unit_pairs // len(units))
        merged_codes = np.where(unit_counts[codes] >= _MIN_CATEGORY_SIZE, codes, -1)
        codes = np.unique(merged_codes, return_inverse=True)[1]
        if codes.any():
            codes_by_feature[feature] = codes
    return codes_by_feature


def compute_contingency_chi_square(codes: IntArray, contrasts: Float32Array) -> FloatArray:
    """Compute Pearson's chi-square statistic of a categorical feature against the target.

    For a continuous target it is the between-category sum of squares of the normal scores.

    Parameters
    ----------
    codes : ndarray of shape (n_rows,)
        Consecutive category codes from 0.
    contrasts : ndarray of shape (n_rows, n_draws, n_contrasts)

    Returns
    -------
    chi_square : ndarray of shape (n_draws,)
    """
    weights = (np.bincount(codes) ** -0.5).astype(np.float32)[codes]
    indicators = sparse.csr_array((weights, (codes, np.arange(len(codes)))))
    projections = indicators @ contrasts.reshape(len(codes), -1)
    return np.asarray((projections**2).sum(axis=0).reshape(contrasts.shape[1:]).sum(axis=1))


def convert_chi_square_to_z(chi_square: FloatArray, df: FloatArray | int) -> FloatArray:
    """Convert `chi_square` to a z-score by the Wilson-Hilferty transform, which is comparable across `df`."""
    variance = 2 / (9 * df)
    slope = df ** (-1 / 3) / variance**0.5
    offset = (1 - variance) / variance**0.5
    return np.asarray(np.cbrt(chi_square) * slope - offset)
