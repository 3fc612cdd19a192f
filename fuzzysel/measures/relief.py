"""ReliefF, RReliefF and MultiSURF: a feature's mean difference to a row's near misses, minus that to its near hits.

ReliefF uses the k nearest rows of each class:

>>> X, y, k = np.random.default_rng(0).random((4, 30)), np.arange(30) % 4, 3
>>> diff, P, W = abs(X[:, :, None] - X[:, None]), np.bincount(y) / len(y), 0
>>> for i, c in np.ndindex(len(y), len(P)):
...     nearest = [j for j in np.argsort(diff[:, i].sum(axis=0)) if y[j] == c and j != i][:k]
...     W += (-1 if c == y[i] else P[c] / (1 - P[y[i]])) * diff[:, i, nearest].mean(axis=1) / len(y)
>>> assert np.allclose(compute_relieff_weights(X, np.zeros(4, np.intp), y, k), W)

Unequal nominal codes differ by 1. Neighbours are found by fixed-point distances, which take half the time of double
precision. Only the rows within rounding error of the k-th neighbour are compared again, in double precision.
Distances are never sorted: `_find_shortlist` bounds the k-th, and only the few rows within that bound are compared.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuzzysel.core.arrays import TIE_TOLERANCE, CodeArray, FloatArray, IntArray, compile_simd_kernel
from fuzzysel.measures.manhattan import ManhattanDistances

Int32Array = NDArray[np.int32]

_MAX_DISTANCE = 1 << 30  # in fixed point, between rows that differ by 1 on every feature
_SELF_DISTANCE = (1 << 31) - 1  # above every bound, so that a row is not its own neighbour
_MIN_GROUPS = 32  # `_find_shortlist` assigns a class's rows to at least this many groups
_PAIRS_PER_PASS = 4  # `_sum_weighted_differences` processes this many pairs of one row together
_FEATURES_PER_TILE = 512  # a tile of a block's rows and their neighbours stays in the CPU cache


class _WeightedPairs(NamedTuple):
    """Pairs of a row and a neighbour. Each row's pairs are padded to a multiple of `_PAIRS_PER_PASS`, with weight 0."""

    rows: CodeArray
    neighbours: CodeArray
    weights: FloatArray


def compute_relieff_weights(
    scaled: FloatArray, levels: IntArray, y: IntArray, k: int, fractional_ties: bool = True
) -> FloatArray:
    """Compute ReliefF's weight of each feature, from every row's `k` nearest neighbours in each class.

    Parameters
    ----------
    scaled : ndarray of shape (n_features, n_rows)
        Min-max scaled values, or category codes.
    levels : ndarray of shape (n_features,)
        Non-zero for a nominal feature.
    y : ndarray of shape (n_rows,)
    k : int
    fractional_ties : bool, default=True
        Whether the rows tied with the k-th neighbour share the remaining weight equally. Otherwise the lower row
        index wins a tie.

    Returns
    -------
    weights : ndarray of shape (n_features,)
    """
    n_rows = len(y)
    class_sizes = np.bincount(y)
    # Both are indexed by the row's class, then the neighbour's class. A small class has fewer than k neighbours.
    neighbour_counts = np.minimum(class_sizes - np.eye(len(class_sizes), dtype=np.intp), min(k, n_rows))
    class_weights = class_sizes / (n_rows - class_sizes[:, None])
    np.fill_diagonal(class_weights, -1.0)
    class_weights /= np.maximum(neighbour_counts, 1) * n_rows

    def sum_differences(X: FloatArray, pairs: _WeightedPairs) -> FloatArray:
        return _sum_weighted_differences(X, *pairs)

    return _sum_over_neighbours(
        sum_differences, scaled, levels, y, neighbour_counts, class_weights, fractional_ties
    )


def compute_rrelieff_weights(
    scaled: FloatArray, levels: IntArray, target: FloatArray, k: int, fractional_ties: bool = True
) -> FloatArray:
    """Compute RReliefF's weight of each feature, from every row's `k` nearest neighbours.

    Over all pairs of a row and a neighbour, with the feature's differences ``df`` and the target's ``dt``::

        weight = (dt * df).mean() / dt.mean() - ((1 - dt) * df).mean() / (1 - dt).mean()

    A term whose divisor is 0 is 0.

    Parameters
    ----------
    scaled, levels, k, fractional_ties
        As in `compute_relieff_weights`.
    target : ndarray of shape (n_rows,)
        Min-max scaled values.

    Returns
    -------
    weights : ndarray of shape (n_features,)

    Examples
    --------
    >>> scaled = np.array([[0.0, 0.25, 1.0]])
    >>> compute_rrelieff_weights(scaled, np.array([0]), np.array([0.0, 0.0, 1.0]), k=1).round(3).tolist()
    [0.5]
    """
    n_rows = len(target)
    k = min(k, n_rows - 1)

    def sum_differences(X: FloatArray, pairs: _WeightedPairs) -> FloatArray:
        """Sum df and dt * df, as two rows. The last column is for a feature whose df is always 1."""
        target_weights = pairs.weights * abs(target[pairs.rows] - target[pairs.neighbours])
        return np.array(
            [
                np.append(_sum_weighted_differences(X, pairs.rows, pairs.neighbours, weights), weights.sum())
                for weights in (pairs.weights, target_weights)
            ]
        )

    single_class = np.zeros(n_rows, np.intp)
    pair_weight = np.full((1, 1), 1 / (n_rows * k))
    plain_means, target_means = _sum_over_neighbours(
        sum_differences, scaled, levels, single_class, np.full((1, 1), k), pair_weight, fractional_ties
    )
    weights = np.zeros(len(scaled))
    for sign, means in ((1, target_means), (-1, plain_means - target_means)):
        if means[-1] > TIE_TOLERANCE:
            weights += sign * means[:-1] / means[-1]
    return weights


def compute_multisurf_weights(scaled: FloatArray, levels: IntArray, y: IntArray) -> FloatArray:
    """Compute MultiSURF's weight of each feature.

    A row's neighbours are the rows whose distance is more than half a standard deviation below its mean distance.
    The parameters and the result are as in `compute_relieff_weights`.
    """
    distances = ManhattanDistances(scaled, levels, np.arange(len(y)), unit=np.float64(1))
    tolerance = _compute_distance_tolerance(len(scaled))

    def score_block(start: int, block_distances: FloatArray) -> FloatArray:
        scores = np.zeros(distances.X.shape[1])
        _add_multisurf_terms(distances.X, y, block_distances, start, tolerance, scores)
        return scores

    return distances.sum_over_blocks(score_block) / len(y)


def _compute_distance_tolerance(n_features: int) -> float:
    """Scale the tie tolerance beyond 100 features, since a distance's rounding error grows with its terms."""
    return TIE_TOLERANCE * max(1, n_features / 100)


@compile_simd_kernel
def _add_multisurf_terms(
    X: FloatArray, y: IntArray, distances: FloatArray, start: int, tolerance: float, scores: FloatArray
) -> None:
    """Add to `scores` the terms of the rows from `start`, whose distances to all rows are `distances`.

    Row i adds ``diff[misses].mean(axis=0) - diff[hits].mean(axis=0)``, with ``diff = np.minimum(abs(X - X[i]), 1)``.
    Neighbours are processed four at a time. Their lists are padded with i, whose differences are 0.
    """
    n = len(y)
    hits = np.empty(n + 4, np.uint32)
    misses = np.empty(n + 4, np.uint32)
    for i in range(start, start + len(distances)):
        row_distances = distances[i - start]
        total = 0.0
        sum_of_squares = 0.0
        row_distances[i] = 0
        for j in range(n):
            total += row_distances[j]
        mean = total / (n - 1)
        row_distances[i] = mean  # so that row i adds no variance, and is outside the radius
        for j in range(n):
            sum_of_squares += (row_distances[j] - mean) ** 2
        radius = mean - np.sqrt(sum_of_squares / (n - 1)) / 2 - tolerance
        n_hits = np.uint64(0)
        n_misses = np.uint64(0)
        for j in range(n):
            hits[n_hits] = j
            misses[n_misses] = j
            n_hits += np.uint64((row_distances[j] < radius) & (y[j] == y[i]))
            n_misses += np.uint64((row_distances[j] < radius) & (y[j] != y[i]))
        hit_group = (hits, int(np.intp(n_hits)), -1.0)
        miss_group = (misses, int(np.intp(n_misses)), 1.0)
        for neighbours, count, sign in (hit_group, miss_group):
            neighbours[count : count + 4] = i
            weight = sign / max(count, 1)
            for index in range(0, count, 4):
                j0 = neighbours[index]
                j1 = neighbours[index + 1]
                j2 = neighbours[index + 2]
                j3 = neighbours[index + 3]
                for f in range(len(scores)):
                    x = X[np.uint64(i), f]
                    first_two = min(abs(x - X[j0, f]), 1.0) + min(abs(x - X[j1, f]), 1.0)
                    scores[f] += weight * (
                        first_two + min(abs(x - X[j2, f]), 1.0) + min(abs(x - X[j3, f]), 1.0)
                    )


def _sum_over_neighbours(
    sum_pairs: Callable[[FloatArray, _WeightedPairs], FloatArray],
    scaled: FloatArray,
    levels: IntArray,
    y: IntArray,
    neighbour_counts: IntArray,
    class_weights: FloatArray,
    fractional_ties: bool,
) -> FloatArray:
    """Find each row's nearest rows in each class, and sum ``sum_pairs(X, pairs)`` over blocks of rows.

    `X` has shape (n_rows, n_features), and its rows are sorted by `y`. `neighbour_counts` and `class_weights`, the
    weight of one neighbour, are indexed by the row's class and then the neighbour's.
    """
    n_features, n_rows = scaled.shape
    rows_by_class = np.argsort(y, kind="stable")
    sorted_y = y[rows_by_class]
    class_offsets = np.searchsorted(sorted_y, np.arange(len(class_weights) + 1))
    distances = ManhattanDistances(scaled, levels, rows_by_class, unit=np.int32(_MAX_DISTANCE // n_features))
    tolerance = _compute_distance_tolerance(n_features)

    def sum_block(start: int, block_distances: Int32Array) -> FloatArray:
        # All rows may be tied. Otherwise most of this memory is never touched.
        capacity = len(block_distances) * (n_rows + _PAIRS_PER_PASS)
        pairs = np.empty(capacity, np.uint32), np.empty(capacity, np.uint32), np.empty(capacity)
        n_pairs = _list_neighbours(
            distances.X,
            sorted_y,
            block_distances,
            start,
            class_offsets,
            neighbour_counts,
            class_weights,
            tolerance,
            fractional_ties,
            *pairs,
        )
        rows, neighbours, weights = pairs
        return sum_pairs(distances.X, _WeightedPairs(rows[:n_pairs], neighbours[:n_pairs], weights[:n_pairs]))

    return distances.sum_over_blocks(sum_block)


@compile_simd_kernel
def _list_neighbours(
    X: FloatArray,
    y: IntArray,
    distances: Int32Array,
    start: int,
    class_offsets: IntArray,
    neighbour_counts: IntArray,
    class_weights: FloatArray,
    tolerance: float,
    fractional_ties: bool,
    rows: CodeArray,
    neighbours: CodeArray,
    weights: FloatArray,
) -> int:
    """Write the `_WeightedPairs` of the rows from `start`, whose fixed-point `distances` are given; return their count.

    The rows of class c are ``class_offsets[c]:class_offsets[c + 1]``.
    """
    # A distance's rounding error is below one unit per feature, so a difference above this has the right sign.
    margin = 2 * X.shape[1] + 1
    shortlist = np.empty(len(X) + 1, np.uint32)
    minima = np.empty(max(_MIN_GROUPS, len(X)), np.int32)
    ranks = np.empty(len(minima), np.int32)
    keys = np.empty(len(X))
    fractions = np.empty(len(X))
    smallest = np.empty(len(X))
    n_pairs = 0
    for i in range(start, start + len(distances)):
        row_distances = distances[i - start]
        row_distances[i] = _SELF_DISTANCE
        for c in range(len(neighbour_counts)):
            k = neighbour_counts[y[i], c]
            if k == 0:
                continue
            weight = class_weights[y[i], c]
            count = _find_shortlist(
                row_distances, class_offsets[c], class_offsets[c + 1], k, margin, minima, ranks, shortlist
            )
            for index in range(count):
                keys[index] = row_distances[shortlist[index]]
            kth_distance = _find_kth_smallest(keys, count, k, smallest)

            # Rows well below the k-th distance are neighbours. Those near it compete for the remaining weight.
            n_uncertain = 0
            n_remaining = k
            for index in range(count):
                is_certain = keys[index] < kth_distance - margin
                rows[n_pairs] = i
                neighbours[n_pairs] = shortlist[index]
                weights[n_pairs] = weight
                n_pairs += is_certain
                n_remaining -= is_certain
                shortlist[n_uncertain] = shortlist[index]
                fractions[n_uncertain] = 1.0
                n_uncertain += abs(keys[index] - kth_distance) <= margin
            if n_uncertain > n_remaining:
                _resolve_ties(
                    X,
                    i,
                    shortlist,
                    n_uncertain,
                    n_remaining,
                    tolerance,
                    fractional_ties,
                    keys,
                    smallest,
                    fractions,
                )
            for index in range(n_uncertain):
                rows[n_pairs] = i
                neighbours[n_pairs] = shortlist[index]
                weights[n_pairs] = weight * fractions[index]
                n_pairs += fractions[index] > 0
        while n_pairs % _PAIRS_PER_PASS:
            rows[n_pairs] = i
            neighbours[n_pairs] = i
            weights[n_pairs] = 0.0
            n_pairs += 1
    return n_pairs


@compile_simd_kernel
def _find_shortlist(
    distances: Int32Array,
    start: int,
    stop: int,
    k: int,
    margin: int,
    minima: Int32Array,
    ranks: Int32Array,
    shortlist: CodeArray,
) -> int:
    """List a small superset of the rows in ``start:stop`` up to `margin` beyond the `k`-th nearest; return its length.

    The rows are assigned to groups in turn, and the k-th smallest of the groups' minima bounds the k-th distance.
    No branch depends on a distance. `minima` and `ranks` are buffers with at least one entry per group.
    """
    # With fewer than k groups, all rows are listed. That is faster if k is a large fraction of them.
    n_groups = max(_MIN_GROUPS, min(2 * k, stop - start - k))
    for j in range(n_groups):
        minima[j] = _SELF_DISTANCE
        ranks[j] = 0
    for offset in range(start, stop, n_groups):
        for j in range(min(n_groups, stop - offset)):
            minima[j] = min(minima[j], distances[np.uint64(offset + j)])
    for group in range(n_groups):
        group_minimum = minima[group]
        for j in range(n_groups):
            ranks[j] += group_minimum <= minima[j]
    max_distance = np.int32(_MAX_DISTANCE)
    kth_minimum = max_distance
    for j in range(n_groups):
        minimum = minima[j]
        kth_minimum = min(kth_minimum, minimum if ranks[j] >= k else max_distance)
    bound = kth_minimum + margin

    near_groups = ranks  # reuse the buffer
    n_near_groups = 0
    for j in range(n_groups):
        near_groups[n_near_groups] = j
        n_near_groups += minima[j] <= bound
    count = 0
    for index in range(n_near_groups):
        row = start + near_groups[index]
        while row < stop:
            shortlist[np.uint64(count)] = row
            count += distances[np.uint64(row)] <= bound
            row += n_groups
    return count


@compile_simd_kernel
def _find_kth_smallest(values: FloatArray, count: int, k: int, smallest: FloatArray) -> float:
    """Compute ``np.sort(values[:count])[k - 1]``, by insertion into the buffer `smallest`.

    If `k` is in the upper half, the buffer holds the largest values instead, negated, since they are fewer.
    """
    size = min(k, count + 1 - k)
    sign = 1.0 if size == k else -1.0
    for rank in range(size):
        smallest[rank] = np.inf
    for index in range(count):
        value = sign * values[index]
        for rank in range(size):
            lower = min(smallest[rank], value)
            value = max(smallest[rank], value)
            smallest[rank] = lower
    return float(sign * smallest[size - 1])


@compile_simd_kernel
def _resolve_ties(
    X: FloatArray,
    row: int,
    candidates: CodeArray,
    count: int,
    k: int,
    tolerance: float,
    fractional_ties: bool,
    keys: FloatArray,
    smallest: FloatArray,
    fractions: FloatArray,
) -> None:
    """Write the degree to which each of ``candidates[:count]`` is among the `k` nearest to `row` into `fractions`.

    Distances are computed in double precision. `keys` and `smallest` are buffers.
    """
    for index in range(count):
        other_row = candidates[index]
        distance = 0.0
        for f in range(X.shape[1]):
            distance += min(abs(X[row, f] - X[other_row, f]), 1.0)
        keys[index] = distance
    kth_distance = _find_kth_smallest(keys, count, k, smallest)

    # A nearer row gets the key -1, a tied row its index, and a farther row the number of rows.
    n_nearer = 0
    n_tied = 0
    for index in range(count):
        is_nearer = keys[index] < kth_distance - tolerance
        is_tied = not is_nearer and keys[index] <= kth_distance + tolerance
        n_nearer += is_nearer
        n_tied += is_tied
        keys[index] = candidates[index] if is_tied else -1 if is_nearer else len(X)
    last_key = len(X) - 1.0 if fractional_ties else _find_kth_smallest(keys, count, k, smallest)
    tied_fraction = (k - n_nearer) / n_tied if fractional_ties else 1.0
    for index in range(count):
        fractions[index] = 1.0 if keys[index] < 0 else tied_fraction * (keys[index] <= last_key)


@compile_simd_kernel
def _sum_weighted_differences(
    X: FloatArray, rows: CodeArray, neighbours: CodeArray, weights: FloatArray
) -> FloatArray:
    """Compute ``weights @ np.minimum(abs(X[rows] - X[neighbours]), 1)``, for the arrays of `_WeightedPairs`."""
    n_features = X.shape[1]
    scores = np.zeros(n_features)
    for start in range(0, n_features, _FEATURES_PER_TILE):
        for pair in range(0, len(rows), _PAIRS_PER_PASS):
            i = rows[pair]
            j0 = neighbours[pair]
            weight0 = weights[pair]
            j1 = neighbours[pair + 1]
            weight1 = weights[pair + 1]
            j2 = neighbours[pair + 2]
            weight2 = weights[pair + 2]
            j3 = neighbours[pair + 3]
            weight3 = weights[pair + 3]
            for offset in range(min(_FEATURES_PER_TILE, n_features - start)):
                f = np.uint64(start + offset)
                scores[f] += (
                    weight0 * min(abs(X[i, f] - X[j0, f]), 1.0)
                    + weight1 * min(abs(X[i, f] - X[j1, f]), 1.0)
                    + weight2 * min(abs(X[i, f] - X[j2, f]), 1.0)
                    + weight3 * min(abs(X[i, f] - X[j3, f]), 1.0)
                )
    return scores
