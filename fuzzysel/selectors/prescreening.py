"""Prescreening of very wide data for `auto`, repeated on each set of training rows."""

import numpy as np

from fuzzysel.core.arrays import Float32Array, FloatArray, IntArray, gen_batches
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.inference.relevance import find_interacting_features

# Subtracted from the chi-square of dispersion, because classes differ in dispersion less often than in location.
_DISPERSION_PENALTY = 4.0
# The location and dispersion of category codes can distinguish this many categories. A feature with more is retained.
_MAX_SCREENED_CATEGORIES = 3
# A standard deviation below this fraction of the values is rounding error, so the feature is treated as constant.
_MIN_RELATIVE_STD = 1e-9
# Numbers of features processed at once, which bound the size of temporary arrays.
_STANDARDIZE_BATCH_SIZE = 1024
_SCORE_BATCH_SIZE = 4096


class FeaturePrescreener:
    """Retains the features whose location or dispersion is most associated with the target.

    The features are standardised once, without the labels. Each set of rows then costs two matrix products.

    Parameters
    ----------
    data : LabeledData
        All the rows.
    n_features_to_keep : int
        Number of features to retain, besides the forced ones and those with too many categories to screen.
    forced_features : tuple of int
        Indices of the features that are always retained, and come first.
    include_pairs : bool, default=False
        Whether to retain the features of the strongest pairwise interactions too.
    """

    def __init__(
        self,
        data: LabeledData,
        n_features_to_keep: int,
        forced_features: tuple[int, ...],
        include_pairs: bool = False,
    ) -> None:
        self.data = data
        self.n_features_to_keep = n_features_to_keep
        self.forced_features = np.array(forced_features, np.intp)
        self.include_pairs = include_pairs
        # The location term and the dispersion term, with shape (2, n_features, n_rows).
        self._terms = np.empty((2, *data.columns.shape), np.float32)
        for start, stop in gen_batches(data.n_features, _STANDARDIZE_BATCH_SIZE):
            standardized = _standardize_columns(data.columns[start:stop])
            self._terms[0, start:stop] = standardized
            self._terms[1, start:stop] = _standardize_columns(abs(standardized))

    def screen_features(self, row_sets: list[IntArray]) -> list[IntArray]:
        """Screen the features on each set of rows, using only the labels of that set.

        Parameters
        ----------
        row_sets : list of ndarray
            Row indices of each set.

        Returns
        -------
        feature_sets : list of ndarray
            For each set, the forced features, and then the other retained features in increasing order.
        """
        scores = self._compute_scores(row_sets)
        is_exempt = self.data.levels > _MAX_SCREENED_CATEGORIES
        scores[:, is_exempt] = np.inf
        if self.include_pairs:
            for set_scores, rows in zip(scores, row_sets, strict=True):
                set_scores[find_interacting_features(self.data.take(rows).with_class_target())] = np.inf
        scores[:, self.forced_features] = -np.inf  # they are prepended below

        n_unforced = self.data.n_features - len(self.forced_features)
        n_retained = min(self.n_features_to_keep + int(is_exempt.sum()), n_unforced)
        feature_sets = []
        for set_scores in scores:
            top_features = np.argpartition(-set_scores, n_retained - 1)[:n_retained]
            feature_sets.append(np.append(self.forced_features, np.sort(top_features)))
        return feature_sets

    def _compute_scores(self, row_sets: list[IntArray]) -> Float32Array:
        """Compute the larger of the two chi-square statistics, with shape (n_sets, n_features)."""
        contrasts = np.stack([self._make_contrasts(rows) for rows in row_sets], axis=1)
        scores = np.empty((len(row_sets), self.data.n_features), np.float32)
        for start, stop in gen_batches(self.data.n_features, _SCORE_BATCH_SIZE):
            sums = np.tensordot(self._terms[:, start:stop], contrasts, 1)  # axes: term, feature, set, class
            location, dispersion = np.einsum("tfsc,tfsc->tsf", sums, sums)
            scores[:, start:stop] = np.maximum(location, dispersion - _DISPERSION_PENALTY)
        return scores

    def _make_contrasts(self, rows: IntArray) -> Float32Array:
        """Return centred and scaled contrasts of shape (n_rows, n_contrasts), which are 0 outside `rows`."""
        values = self.data.target.get_contrasts()[rows]
        centered = values - values.mean(axis=0)
        # An indicator is scaled by its class size, so that the squares sum to a chi-square.
        sums_of_squares = ((values if values.shape[1] > 1 else centered) ** 2).sum(axis=0)
        contrasts = np.zeros((self.data.n_rows, values.shape[1]), np.float32)
        contrasts[rows] = centered / np.sqrt(np.where(sums_of_squares > 0, sums_of_squares, 1))
        return contrasts


def _standardize_columns(columns: FloatArray) -> FloatArray:
    """Scale each feature to zero mean and unit variance. A constant feature becomes 0."""
    centered = columns - columns.mean(axis=1, keepdims=True)
    stds = np.sqrt(np.einsum("fn,fn->f", centered, centered) / columns.shape[1])
    is_varying = stds > _MIN_RELATIVE_STD * abs(columns[:, 0])
    return np.asarray(centered / np.where(is_varying, stds, np.inf)[:, None])
