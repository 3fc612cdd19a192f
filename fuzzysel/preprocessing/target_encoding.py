"""Target encoding of nominal columns with very many categories."""

import numpy as np

from fuzzysel.core.arrays import FloatArray, IntArray
from fuzzysel.core.labeled_data import FeatureMatrix, LabeledData

_N_FOLDS = 5
_N_PRIOR_ROWS = (
    5  # smoothing: each category gets this many pseudo-rows with the overall class proportions or mean
)
_FOLD_RANDOM_STATE = 4  # keeps these folds independent of other draws from the same split


def target_encode[Matrix: FeatureMatrix](rows: Matrix, train: LabeledData, max_categories: int) -> Matrix:
    """Encode each high-cardinality column by the labels of the training rows.

    With two classes, a category becomes a number: its log odds. With more, it becomes a category: the class with
    the highest lift. With a continuous target, it becomes its smoothed mean.

    Parameters
    ----------
    rows : FeatureMatrix
        The rows to encode. If this is `train` itself, each row is encoded from the other folds, so that its
        own label cannot leak into its value.
    train : LabeledData
        The rows on which the encoding is fitted.
    max_categories : int
        Columns with more categories are encoded.

    Returns
    -------
    encoded : same type as `rows`
    """
    features = np.flatnonzero(train.levels > max_categories)
    columns = rows.columns.copy()
    fold_indices = _assign_folds(train)
    for feature in features.tolist():
        codes = rows.columns[feature].astype(np.intp)
        if rows is train:
            for fold_index in range(_N_FOLDS):
                is_held_out = fold_indices == fold_index
                encoding = _fit_encoding(train, feature, np.flatnonzero(~is_held_out))
                columns[feature, is_held_out] = encoding[codes[is_held_out]]
        else:
            encoding = _fit_encoding(train, feature, np.arange(train.n_rows))
            columns[feature] = encoding[codes]
    levels = rows.levels.copy()
    n_classes = train.target.n_scores
    levels[features] = n_classes + 1 if n_classes > 2 else 0
    return rows.with_values(columns, levels)


def _assign_folds(train: LabeledData) -> IntArray:
    """Return a random fold index for each row. The rows of a group share one."""
    if train.groups is None:
        group_ids = np.arange(train.n_rows)
    else:
        _, group_ids = np.unique(train.groups, return_inverse=True)
    group_folds: IntArray = train.generator(_FOLD_RANDOM_STATE).permutation(group_ids.max() + 1) % _N_FOLDS
    return group_folds[group_ids]


def _fit_encoding(train: LabeledData, feature: int, rows: IntArray) -> FloatArray:
    """Return the encoded value of each category of `feature`, and last that of an unseen one, fitted on `rows`."""
    codes = train.columns[feature, rows].astype(np.intp)
    encode_categories = _CATEGORY_ENCODERS[train.target.task]
    return encode_categories(train, rows, codes, train.levels[feature] + 1)


def _encode_by_mean(train: LabeledData, rows: IntArray, codes: IntArray, n_categories: int) -> FloatArray:
    values = train.y[rows]
    overall_mean = values.sum() / max(len(rows), 1)
    sums = np.bincount(codes, values - overall_mean, n_categories)
    counts = np.bincount(codes, minlength=n_categories)
    return np.asarray(overall_mean + sums / (counts + _N_PRIOR_ROWS))


def _encode_by_lift(train: LabeledData, rows: IntArray, codes: IntArray, n_categories: int) -> FloatArray:
    n_classes = train.n_classes
    joint_codes = codes * n_classes + train.y[rows]
    counts = np.bincount(joint_codes, minlength=n_categories * n_classes).reshape(n_categories, n_classes)
    class_priors = np.maximum(counts.sum(axis=0), 1) / max(len(rows), 1)
    lifts = counts / class_priors + _N_PRIOR_ROWS  # the smoothed counts, divided by the priors
    if n_classes <= 2:
        return np.asarray(np.log(lifts[:, -1] / lifts[:, 0]))
    return np.where(counts.any(axis=1), lifts.argmax(axis=1), n_classes).astype(np.float64)


_CATEGORY_ENCODERS = {"classification": _encode_by_lift, "regression": _encode_by_mean}
