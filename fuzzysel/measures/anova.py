"""One-way analysis of variance."""

from functools import partial

import numpy as np
from scipy import sparse

from fuzzysel.core.arrays import FloatArray, IntArray, compile_simd_kernel, map_column_batches
from fuzzysel.measures.sparse_moments import compute_sparse_sums_of_squares, map_sparse_batches


def compute_f_statistics(columns: FloatArray | sparse.csr_array, y: IntArray, sizes: IntArray) -> FloatArray:
    """Compute the F statistic of each feature: the between-class mean square over the within-class mean square.

    Parameters
    ----------
    columns : ndarray or csr_array of shape (n_features, n_rows)
    y : ndarray of shape (n_rows,)
        Class indices.
    sizes : ndarray of shape (n_classes,)
        Number of rows in each class.

    Returns
    -------
    statistics : ndarray of shape (n_features,)
        0 if the class means are equal. Otherwise infinite if the feature is constant within every class.

    Examples
    --------
    >>> compute_f_statistics(np.array([[0.0, 2.0, 4.0, 6.0]]), np.array([0, 0, 1, 1]), np.array([2, 2])).tolist()
    [8.0]
    """
    n_classes = len(sizes)
    if isinstance(columns, np.ndarray):
        kernel = partial(_compute_sums_of_squares, columns, np.argsort(y, kind="stable"), sizes)
        sums = map_column_batches(kernel, np.arange(len(columns)))
    else:
        sums = map_sparse_batches(
            partial(compute_sparse_sums_of_squares, y=y, sizes=sizes), columns, n_classes
        )
    between, within = sums.T
    statistics = np.where(between > 0, np.inf, 0.0)
    np.divide(between * (len(y) - n_classes), within * (n_classes - 1), out=statistics, where=within > 0)
    return statistics


@compile_simd_kernel
def _compute_sums_of_squares(
    columns: FloatArray, by_class: IntArray, sizes: IntArray, which: IntArray
) -> FloatArray:
    """Compute the between-class and within-class sums of squares of each feature.

    For one feature ``x``, with ``means[c] = x[y == c].mean()``::

        between = (sizes * (means - x.mean()) ** 2).sum()
        within = ((x - means[y]) ** 2).sum()

    Each class is summed in one pass, after subtracting its first value to avoid catastrophic cancellation.

    Parameters
    ----------
    columns : ndarray of shape (n_features, n_rows)
    by_class : ndarray of shape (n_rows,)
        Row indices, sorted by class.
    sizes : ndarray of shape (n_classes,)
        Number of rows in each class.
    which : ndarray of shape (n_candidates,)
        Indices of the features to score.

    Returns
    -------
    sums : ndarray of shape (n_candidates, 2)
    """
    n_rows = len(by_class)
    n_classes = len(sizes)
    sums = np.empty((len(which), 2))
    class_means = np.empty(n_classes)
    for index, f in enumerate(which):
        start = 0
        grand_mean = 0.0
        between = 0.0
        within = 0.0
        for c, size in enumerate(sizes):
            shift = columns[f, by_class[start]]
            total = 0.0
            sum_of_squares = 0.0
            for i in range(np.uint64(start), np.uint64(start + size)):
                value = columns[f, np.uint64(by_class[i])] - shift
                total += value
                sum_of_squares += value * value
            class_means[c] = shift - columns[f, 0] + total / size
            start += size
            grand_mean += class_means[c] * size / n_rows
            within = within + sum_of_squares - total * total / size
        for c, size in enumerate(sizes):
            between += size * (class_means[c] - grand_mean) ** 2
        sums[index, 0] = between
        sums[index, 1] = within
    return sums
