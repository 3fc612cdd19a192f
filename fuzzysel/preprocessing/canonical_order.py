"""Orders of the classes and of the rows that depend only on the feature values.

They are unchanged by a permutation of the rows, a renaming of the classes, and a change of a column's unit or offset.
Unlike `measures.row_order`, they depend only on the selected features, so a model is the same without the others.
"""

import numpy as np

from fuzzysel.core.arrays import FloatArray, IntArray
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.preprocessing.scaling import standardize_columns

_MOMENT_DECIMALS = 8  # moments that differ only by rounding errors are equal


def compute_class_order(train: LabeledData, features: IntArray) -> IntArray:
    """Order the classes by decreasing size, and those of equal size by their moments in `features`.

    The first moment compared is the mean squared distance from the centre of the standardised rows, which depends
    on neither the order nor the signs of `features`. Next are the means. The class index decides only if all are equal.

    Parameters
    ----------
    train : LabeledData
        Rows without missing values.
    features : ndarray of shape (n_selected,)

    Returns
    -------
    class_order : ndarray of shape (n_classes,)
        Class indices. The first has priority in a tie.
    """
    class_sizes = train.class_sizes
    if len(set(class_sizes.tolist())) == len(class_sizes):
        return np.argsort(-class_sizes)
    means, mean_squares = train.memoize(_compute_standardized_moments)
    keys = np.vstack([-class_sizes, mean_squares[features].sum(axis=0), means[features]])
    keys_by_class = keys.round(_MOMENT_DECIMALS).T.tolist()
    return np.array(sorted(range(train.n_classes), key=keys_by_class.__getitem__))


def compute_row_order(train: LabeledData, features: IntArray, target_ranks: IntArray) -> IntArray:
    """Order the rows by `target_ranks`, and then lexicographically by `features`.

    Parameters
    ----------
    train : LabeledData
        Rows without missing values. If they have a time, they keep their order.
    features : ndarray of shape (n_selected,)
    target_ranks : ndarray of shape (n_rows,)
        The rank of each row's class in `compute_class_order`, or of its value among the distinct values.

    Returns
    -------
    row_order : ndarray of shape (n_rows,)
    """
    if train.time is not None:
        return np.arange(train.n_rows)
    columns = train.columns[features]
    # Non-negative big-endian floats sort as their bytes do, so one sort of strings replaces a sort per feature.
    keys = np.empty((train.n_rows, 1 + len(features)), ">f8")
    keys[:, 0] = target_ranks
    keys[:, 1:] = abs(columns.T - columns.min(axis=1))  # `abs` clears the sign of -0.0
    row_keys = keys.view(f"S{keys[0].nbytes}").ravel()
    if train.groups is None:
        return np.argsort(row_keys)
    # Equal rows are ordered by a checksum of the rows in their groups.
    _, row_ranks = np.unique(row_keys, return_inverse=True)
    group_checksums = np.bincount(train.groups, (row_ranks + 1) ** 2)
    return np.lexsort((group_checksums[train.groups], row_ranks))


def _compute_standardized_moments(train: LabeledData) -> tuple[FloatArray, FloatArray]:
    """Return the mean and the mean square of each standardised column, both of shape (n_features, n_classes)."""
    columns = train.memoize(standardize_columns)
    weights = train.target.get_contrasts() / train.class_sizes
    return columns @ weights, columns**2 @ weights
