"""Each feature's linear association with a continuous target: Pearson's correlation, and F statistics.

A nominal feature's F statistic has more degrees of freedom than a numeric feature's, so the two are not comparable.
It is replaced by the statistic with the same p-value under a numeric feature's distribution, F(1, n_rows - 2).
"""

from collections.abc import Iterable
from functools import partial

import numpy as np
from scipy import sparse
from scipy.special import betainc, betaincinv, betaln

from fuzzysel.core.arrays import FloatArray, IntArray, compile_kernel, compile_simd_kernel, map_column_batches
from fuzzysel.core.sparse_data import take_dense_column
from fuzzysel.measures.sparse_moments import sum_sparse_moments

_MIN_UNEXPLAINED_FRACTION = 1e-14  # a smaller fraction of the variance is rounding error
_MIN_P_VALUE = 1e-250  # a smaller one is handled as its logarithm, since it may underflow
_N_FIXED_POINT_ITERATIONS = 6  # below `_MIN_P_VALUE`, each gains about three digits
_SERIES_TOLERANCE = 1e-17
_ROWS_PER_PASS = 4  # rows that are added for each load and store of the sums


def compute_correlations(columns: FloatArray | sparse.csr_array, target: FloatArray) -> FloatArray:
    """Compute each column's Pearson correlation with `target`.

    Parameters
    ----------
    columns : ndarray or csr_array of shape (n_columns, n_rows)
    target : ndarray of shape (n_rows,)
        Standardised values.

    Returns
    -------
    correlations : ndarray of shape (n_columns,)
        0 for a constant column.

    Examples
    --------
    >>> compute_correlations(np.array([[3.0, 1.0], [2.0, 2.0]]), np.array([-1.0, 1.0])).tolist()
    [-1.0, 0.0]
    """
    if not isinstance(columns, np.ndarray):
        return compute_sparse_correlations(columns, target[:, None])[:, 0]
    sums = map_column_batches(partial(_sum_column_moments, columns, target), np.arange(len(columns)))
    return _convert_sums_to_correlations(sums.T, len(target), 0.0)


def compute_sparse_correlations(columns: sparse.csr_array, targets: FloatArray) -> FloatArray:
    """Compute `compute_correlations` for `targets` of shape (n_rows, n_targets), as (n_columns, n_targets)."""
    return _convert_sums_to_correlations(sum_sparse_moments(columns, targets), len(targets), 0.0)


def compute_row_major_correlations(X: FloatArray, target: FloatArray) -> FloatArray:
    """Compute `compute_correlations` for `X` of shape (n_rows, n_columns), in one pass and without a copy.

    The result is NaN for a column that is constant, or has a value that is not finite.
    """
    return _convert_sums_to_correlations(_sum_row_moments(X, target), len(target), np.nan)


def convert_to_f_statistics(unexplained: FloatArray, n_rows: int) -> FloatArray:
    """Convert each fraction `unexplained` = 1 - r² to an F statistic, which is infinite for a perfect fit."""
    statistics = (n_rows - 2) * (1 - unexplained) / np.maximum(unexplained, _MIN_UNEXPLAINED_FRACTION)
    return np.where(unexplained < _MIN_UNEXPLAINED_FRACTION, np.inf, statistics)


def compute_regression_f_statistics(
    columns: FloatArray | sparse.csr_array, levels: IntArray, target: FloatArray
) -> FloatArray:
    """Compute each feature's F statistic for predicting `target`, on 1 and ``n_rows - 2`` degrees of freedom.

    Parameters
    ----------
    columns : ndarray or csr_array of shape (n_features, n_rows)
    levels : ndarray of shape (n_features,)
    target : ndarray of shape (n_rows,)
        Standardised values.

    Returns
    -------
    statistics : ndarray of shape (n_features,)
        Infinite for a perfect fit, and 0 for a nominal feature with one category for each row.

    Examples
    --------
    >>> columns = np.array([[0.0, 1.0, 1.0, 1.0]])
    >>> target = np.array([-1.0, -1.0, 1.0, 1.0])
    >>> compute_regression_f_statistics(columns, np.array([0]), target).round(3).tolist()
    [1.0]
    """
    unexplained = 1 - compute_correlations(columns, target) ** 2
    # With two categories, the analysis of variance equals the regression on their codes.
    for feature in np.flatnonzero(levels > 2):
        codes = take_dense_column(columns, int(feature)).astype(np.intp)
        unexplained[feature] = _compute_equivalent_fraction(codes, target)
    return convert_to_f_statistics(unexplained, len(target))


def _compute_equivalent_fraction(codes: IntArray, target: FloatArray) -> float:
    """Compute the 1 - r² at which a numeric feature has the p-value of the analysis of variance by `codes`.

    If a fit with p parameters besides the intercept leaves the fraction x of the variance, its p-value is the
    regularised incomplete beta function I_x((n_rows - p - 1) / 2, p / 2).
    """
    n_rows = len(target)
    counts = np.bincount(codes)
    n_categories = np.count_nonzero(counts)
    if n_categories == n_rows:
        return 1.0
    means = np.bincount(codes, target) / np.maximum(counts, 1)
    residuals = target - means[codes]
    unexplained = min(float(residuals @ residuals) / n_rows, 1.0)
    if unexplained < _MIN_UNEXPLAINED_FRACTION:
        return 0.0

    a = (n_rows - n_categories) / 2
    b = (n_categories - 1) / 2
    numeric_a = (n_rows - 2) / 2
    p_value = betainc(a, b, unexplained)
    if p_value > _MIN_P_VALUE:
        return float(betaincinv(numeric_a, 0.5, p_value))

    log_p_value = a * np.log(unexplained) + _compute_log_tail_factor(a, b, unexplained)
    equivalent = np.exp(log_p_value / numeric_a)
    for _ in range(_N_FIXED_POINT_ITERATIONS):
        equivalent = np.exp((log_p_value - _compute_log_tail_factor(numeric_a, 0.5, equivalent)) / numeric_a)
    return float(equivalent)


def _compute_log_tail_factor(a: float, b: float, x: float) -> float:
    """Compute ``log(I_x(a, b) / x**a)`` by the hypergeometric series, for `x` far into the lower tail."""
    max_ratio = x * max((a + b) / (a + 1), 1.0)  # of successive terms
    term_indices = np.arange(np.ceil(np.log(_SERIES_TOLERANCE) / np.log(max_ratio)))
    series = 1 + np.cumprod(x * (a + b + term_indices) / (a + 1 + term_indices)).sum()
    return float(b * np.log1p(-x) - np.log(a) - betaln(a, b) + np.log(series))


def _convert_sums_to_correlations(
    sums: Iterable[FloatArray], n_rows: int, undefined_value: float
) -> FloatArray:
    """Convert each column's three `sums` to a correlation, or to `undefined_value` without a positive variance."""
    total, sum_of_squares, sum_of_products = sums
    with np.errstate(all="ignore"):
        variation = n_rows * sum_of_squares - total * total
        correlations = np.clip(sum_of_products / np.sqrt(variation), -1.0, 1.0)
    return np.where(variation > 0, correlations, undefined_value)


@compile_simd_kernel
def _sum_column_moments(columns: FloatArray, target: FloatArray, features: IntArray) -> FloatArray:
    """Compute ``x.sum(), x @ x, x @ target`` for each of `features`, with shape (n_features, 3).

    Here x is the column minus its first value, which avoids catastrophic cancellation in the variance.
    """
    sums = np.empty((len(features), 3))
    for index, f in enumerate(features):
        shift = columns[f, 0]
        total = 0.0
        sum_of_squares = 0.0
        sum_of_products = 0.0
        for i in range(len(target)):
            value = columns[f, i] - shift
            total += value
            sum_of_squares += value * value
            sum_of_products += value * target[i]
        sums[index, 0] = total
        sums[index, 1] = sum_of_squares
        sums[index, 2] = sum_of_products
    return sums


@compile_kernel
def _sum_row_moments(X: FloatArray, target: FloatArray) -> FloatArray:
    """Compute the sums of `_sum_column_moments` for the columns of `X`, with shape (3, n_columns).

    The last pass is padded with row 0, whose shifted values are 0.
    """
    n_rows, n_columns = X.shape
    sums = np.zeros((3, n_columns))
    for start in range(0, n_rows, _ROWS_PER_PASS):
        i1 = start + 1 if start + 1 < n_rows else 0
        i2 = start + 2 if start + 2 < n_rows else 0
        i3 = start + 3 if start + 3 < n_rows else 0
        t0 = target[start]
        t1 = target[i1]
        t2 = target[i2]
        t3 = target[i3]
        for f in range(n_columns):
            x0 = X[start, f] - X[0, f]
            x1 = X[i1, f] - X[0, f]
            x2 = X[i2, f] - X[0, f]
            x3 = X[i3, f] - X[0, f]
            sums[0, f] += x0 + x1 + x2 + x3
            sums[1, f] += x0 * x0 + x1 * x1 + x2 * x2 + x3 * x3
            sums[2, f] += x0 * t0 + x1 * t1 + x2 * t2 + x3 * t3
    return sums
