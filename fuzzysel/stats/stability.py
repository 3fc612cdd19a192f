"""Stability: the similarity of several subsets of the same features. An undefined value is NaN."""

import numpy as np

from fuzzysel.core.arrays import IntArray


def compute_kuncheva_index(counts: IntArray, sizes: IntArray) -> float:
    """Compute Kuncheva's index, averaged over all pairs of subsets (Salem's eqs. 11-12).

    Parameters
    ----------
    counts : ndarray of shape (n_features,)
        The number of subsets that contain each feature.
    sizes : ndarray of shape (n_subsets,)
        The size of each subset.

    Returns
    -------
    stability : float
        NaN unless there are two or more subsets, all of one size ``k`` with ``0 < k < n_features``.

    Examples
    --------
    >>> compute_kuncheva_index(counts=np.array([2, 2, 0, 0]), sizes=np.array([2, 2]))
    1.0
    """
    n_subsets = len(sizes)
    n_features = len(counts)
    size = int(sizes[0])
    if n_subsets < 2 or not 0 < size < n_features or (sizes != size).any():
        return np.nan
    mean_intersection = float((counts * (counts - 1)).sum()) / (n_subsets * (n_subsets - 1))
    return (mean_intersection * n_features - size * size) / (size * (n_features - size))


def compute_nogueira_stability(counts: IntArray, sizes: IntArray) -> float:
    """Compute Nogueira's measure, which generalises Kuncheva's index to subsets of unequal sizes.

    Parameters
    ----------
    counts : ndarray of shape (n_features,)
        The number of subsets that contain each feature.
    sizes : ndarray of shape (n_subsets,)
        The size of each subset.

    Returns
    -------
    stability : float
        NaN if there are fewer than two subsets, or if all are empty or all are full.

    Examples
    --------
    >>> round(compute_nogueira_stability(counts=np.array([2, 1, 0, 0]), sizes=np.array([1, 2])), 3)
    0.467
    """
    n_subsets = len(sizes)
    selected_fraction = float(sizes.mean()) / len(counts)
    if n_subsets < 2 or not 0 < selected_fraction < 1:
        return np.nan
    mean_variance = float((counts * (n_subsets - counts)).mean()) / (n_subsets * (n_subsets - 1))
    return 1 - mean_variance / (selected_fraction * (1 - selected_fraction))


STABILITY_MEASURES = {"kuncheva": compute_kuncheva_index, "nogueira": compute_nogueira_stability}
