"""Finding the unselected features that nearly duplicate a selected one."""

import numpy as np
from scipy.stats import rankdata

from fuzzysel.core.arrays import FloatArray, IntArray, gen_batches
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.splits import cap_class_sizes
from fuzzysel.measures.information import combine_codes, compute_entropy

_MIN_SIMILARITY = 0.95  # from which a feature is reported as a near duplicate
_MAX_REPORTED_FEATURES = 5  # for each selected feature
_MAX_ROWS = 20_000  # larger datasets are subsampled, to bound the run time
_BATCH_SIZE = 1024  # features ranked at once, since `rankdata` needs several times the memory of its input
_SIMILARITY_DECIMALS = 9  # similarities that differ only by rounding error tie, and keep their column order


def find_correlated_features(data: LabeledData, selected: IntArray) -> list[list[int]]:
    """Find the unselected features that nearly duplicate each selected feature.

    Similarity is the absolute rank correlation or, between features of over two categories, the symmetrical
    uncertainty.

    Parameters
    ----------
    data : LabeledData
        The rows, without missing values.
    selected : ndarray of shape (n_selected,)
        Feature indices.

    Returns
    -------
    correlated : list of length n_selected
        Lists of feature indices, in decreasing order of similarity.
    """
    data = cap_class_sizes(data, _MAX_ROWS)
    ranks = _compute_normalized_ranks(data)
    is_multicategory = data.levels > 2
    correlated = []
    for index in selected:
        if is_multicategory[index]:
            similarities = np.zeros(data.n_features)
            for other_index in np.flatnonzero(is_multicategory).tolist():
                similarities[other_index] = _compute_symmetrical_uncertainty(data, index, other_index)
        else:
            similarities = np.where(is_multicategory, 0.0, abs(ranks @ ranks[index]))
        similarities[selected] = 0.0
        order = np.argsort(-similarities.round(_SIMILARITY_DECIMALS), kind="stable")
        closest = order[:_MAX_REPORTED_FEATURES]
        correlated.append(closest[similarities[closest] >= _MIN_SIMILARITY].tolist())
    return correlated


def _compute_normalized_ranks(data: LabeledData) -> FloatArray:
    """Return each feature's centered ranks with unit norm, whose dot products are Spearman correlations."""
    ranks = np.empty_like(data.columns)
    for start, stop in gen_batches(data.n_features, _BATCH_SIZE):
        centered = rankdata(data.columns[start:stop], axis=1) - (data.n_rows + 1) / 2
        norms = np.linalg.norm(centered, axis=1, keepdims=True)
        ranks[start:stop] = centered / np.maximum(norms, 1e-300)
    return ranks


def _compute_symmetrical_uncertainty(data: LabeledData, index: int, other_index: int) -> float:
    codes, other_codes = data.columns[[index, other_index]].astype(np.uint32)
    joint_entropy = compute_entropy(combine_codes(codes, other_codes))
    entropy_sum = compute_entropy(codes) + compute_entropy(other_codes)
    return 2 - 2 * joint_entropy / max(entropy_sum, 1e-300)
