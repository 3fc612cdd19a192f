"""The votes of k-nearest neighbours, for every prefix of a feature ranking."""

import numpy as np

from fuzzysel.core.arrays import (
    CodeArray,
    FloatArray,
    IntArray,
    compile_simd_kernel,
    count_ones,
)

_BLOCK_SIZE = 64  # rows that one SIMD test compares with the bound, giving one bit of a uint64 each
_MAX_DISTANCE = 1e300  # finite, so that it excludes the padding, which is infinite


@compile_simd_kernel
def count_prefix_votes(
    train: FloatArray,
    test: FloatArray,
    levels: IntArray,
    order: IntArray,
    sizes: IntArray,
    y: IntArray,
    weights: FloatArray,
    n_classes: int,
    k: int,
    divide_ties: bool,
    relative_tolerance: float,
    absolute_tolerance: float,
) -> FloatArray:
    """Count the votes of the `k` nearest training rows by Euclidean distance, and of any tied with the k-th.

    For test row ``i`` and the numeric features ``subset = order[:size]``::

        squared = ((train[subset] - test[subset, i, None]) ** 2).sum(axis=0)
        kth = np.sort(squared)[k - 1]
        is_tied = np.isclose(squared, kth, relative_tolerance, absolute_tolerance)
        is_nearer = (squared < kth) & ~is_tied
        tied_vote = (k - is_nearer.sum()) / is_tied.sum() if divide_ties else 1
        votes = np.bincount(y, weights * (is_nearer + tied_vote * is_tied), minlength=n_classes)

    Squared distances are additive over features, so one pass covers every prefix. The previous prefix's
    neighbours bound the k-th distance, so few rows need to be ranked.

    Parameters
    ----------
    train : ndarray of shape (n_features, n_train)
    test : ndarray of shape (n_features, n_test)
    levels : ndarray of shape (n_features,)
        Non-zero for a nominal feature, whose unequal codes are at distance 1.
    order : ndarray of shape (n_ranked,)
        Feature indices, best first.
    sizes : ndarray of shape (n_sizes,)
        Prefix lengths, in ascending order.
    y, weights : ndarray of shape (n_train,)
        The class for which each row votes, and the weight of its vote.
    n_classes, k : int
    divide_ties : bool
        Whether the rows at the k-th distance divide the remaining votes, so that the total is `k`.
    relative_tolerance, absolute_tolerance : float
        Within these, squared distances are equal.

    Returns
    -------
    votes : ndarray of shape (n_sizes, n_test, n_classes)
    """
    n_train = len(y)
    votes = np.zeros((len(sizes), test.shape[1], n_classes))
    squared_distances = np.empty(n_train + -n_train % _BLOCK_SIZE)
    squared_distances.fill(np.inf)
    k_smallest = np.empty(k)
    tied_weights = np.empty(n_classes)
    neighbours = np.empty(n_train + 1, np.uint32)
    for i in range(test.shape[1]):
        squared_distances[:n_train].fill(0.0)
        previous_size = 0
        n_neighbours = 0
        for size_index, size in enumerate(sizes):
            # Add two features, f and g, per load and store. If only f is left, a cap of 0 cancels g's term.
            for position in range(previous_size, size, 2):
                f = order[position]
                g = order[min(position + 1, size - 1)]
                value_f = test[f, i]
                value_g = test[g, i]
                cap_f = 1.0 if levels[f] else np.inf
                cap_g = 1.0 if levels[g] else np.inf
                if f == g:
                    cap_g = 0.0
                for j in range(n_train):
                    delta_f = train[f, j] - value_f
                    delta_g = train[g, j] - value_g
                    squared_distances[j] += min(delta_f * delta_f, cap_f) + min(delta_g * delta_g, cap_g)
            previous_size = size

            bound = 0.0 if n_neighbours else _MAX_DISTANCE
            for position in range(n_neighbours):
                bound = max(bound, squared_distances[neighbours[position]])
            n_shortlisted = _find_shortlist(
                squared_distances, bound, relative_tolerance, absolute_tolerance, k_smallest, neighbours
            )
            kth_distance = k_smallest[k - 1]
            tolerance = kth_distance * relative_tolerance + absolute_tolerance
            n_neighbours = 0
            n_tied = 0
            tied_weights.fill(0.0)
            for position in range(n_shortlisted):
                row = neighbours[position]
                if squared_distances[row] <= kth_distance + tolerance:
                    neighbours[n_neighbours] = row
                    n_neighbours += 1
                    if squared_distances[row] < kth_distance - tolerance:
                        votes[size_index, i, y[row]] += weights[row]
                    else:
                        tied_weights[y[row]] += weights[row]
                        n_tied += 1
            n_nearer = n_neighbours - n_tied
            tied_vote = (k - n_nearer) / max(n_tied, 1) if divide_ties else 1.0
            for label in range(n_classes):
                votes[size_index, i, label] += tied_vote * tied_weights[label]
    return votes


@compile_simd_kernel
def _find_shortlist(
    distances: FloatArray,
    bound: float,
    relative_tolerance: float,
    absolute_tolerance: float,
    k_smallest: FloatArray,
    shortlist: CodeArray,
) -> int:
    """Write ``np.sort(distances)[:k]`` into `k_smallest`, where `bound` is at least the k-th distance.

    Every row that may be among them, or tied with them, is written into `shortlist`. Returns the number of those.
    """
    k = len(k_smallest)
    count = 0
    k_smallest.fill(np.inf)
    for start in range(np.uint64(0), np.uint64(len(distances)), np.uint64(_BLOCK_SIZE)):
        mask = np.uint64(0)
        limit = bound + bound * relative_tolerance + absolute_tolerance
        for j in range(np.uint64(_BLOCK_SIZE)):
            mask |= np.uint64(distances[start + j] <= limit) << j
        while mask:
            row = start + count_ones(~mask & (mask - np.uint64(1)))  # the row of the lowest set bit
            mask &= mask - np.uint64(1)  # clear that bit
            shortlist[count] = row
            value = distances[row]
            count += 1
            if value < k_smallest[k - 1]:
                for rank in range(np.uint64(k)):  # insert `value` in order, without a branch
                    current = k_smallest[rank]
                    k_smallest[rank] = min(current, value)
                    value = max(current, value)
        bound = min(bound, k_smallest[k - 1])
    return count
