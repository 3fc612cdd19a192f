"""Salem's fuzzy joint entropies H(f, s) and H(f, s, C), in O(n log n) and without the n x n relation.

>>> X, y = np.random.default_rng(0).random((2, 30)), np.arange(30) % 3
>>> E = np.exp(-abs(X[:, :, None] - X[:, None])).min(axis=0)  # eq. 9, the minimum over f and s
>>> H = [np.log2(len(y) / R.sum(axis=1)).mean() for R in (E, E * (y[:, None] == y))]  # eq. 3
>>> assert np.allclose(compute_fuzzy_joint_entropies(X, np.array([0]), X[1], y), H)

With u = (f + s) / 2 and v = (f - s) / 2, E is exp(-|du| - |dv|). Once the signs of du and dv are known, that is a
product of one factor from each row, so the factors of many rows can be summed in advance. An ascending and a
descending sweep over u keep those sums in a binary tree over the ranks of v.
"""

from math import exp, log2

import numpy as np

from fuzzysel.core.arrays import FloatArray, IntArray, compile_kernel, map_column_batches

_MAX_EXPONENT = 200.0  # u is measured from a multiple of this, so that exp(u) cannot overflow
_MAX_PRODUCT = 1e250  # a running product is converted to a logarithm above this, before it can overflow
_VALUES_PER_BATCH = 1 << 15  # bounds the temporary arrays of a batch of candidates
_EXP_V, _EXP_MINUS_V, _EXP_U, _EXP_MINUS_U, _ORIGIN = range(5)  # the columns of `factors`


def compute_fuzzy_joint_entropies(
    columns: FloatArray, candidates: IntArray, given: FloatArray, y: IntArray
) -> FloatArray:
    """Compute H(f, s) and H(f, s, C) for each candidate f.

    Parameters
    ----------
    columns : ndarray of shape (n_features, n_rows)
        Non-negative feature values.
    candidates : ndarray of shape (n_candidates,)
    given : ndarray of shape (n_rows,)
        Non-negative values of the feature s.
    y : ndarray of shape (n_rows,)

    Returns
    -------
    entropies : ndarray of shape (n_candidates, 2)
    """
    class_offsets = np.concatenate([[0], np.cumsum(np.bincount(y))])

    def compute_batch(features: IntArray) -> FloatArray:
        values = columns[features]
        u = (values + given) / 2
        v = (values - given) / 2
        return _compute_entropies(u, v, np.argsort(u), np.argsort(v), y, class_offsets)

    return map_column_batches(compute_batch, candidates, max_batch_size=_VALUES_PER_BATCH // len(y))


@compile_kernel
def _sum_log_cardinalities(
    rows: IntArray,
    ranks: IntArray,
    sorted_v: FloatArray,
    factors: FloatArray,
    may_overflow: bool,
    workspace: FloatArray,
) -> float:
    """Compute ``np.log2(E[np.ix_(rows, rows)].sum(axis=1)).sum()``, for `rows` sorted by u.

    A tree node sums the factors of the rows already visited whose v lies in its subtree, in the form that its
    sibling's rows need. Node k has the sibling k ^ 1 and the parent k >> 1, and is the upper sibling if k & 1.
    """
    n_rows = len(rows)
    n_leaves = 1
    while n_leaves < n_rows:
        n_leaves *= 2
    cardinalities = workspace[:n_rows]
    tree = workspace[n_rows : n_rows + 2 * n_leaves]
    for descending in range(2):
        for k in range(2 * n_leaves):
            tree[k] = 0.0
        origin = factors[rows[(n_rows - 1) * descending], _ORIGIN]
        for step in range(n_rows):
            index = np.uint64(n_rows - 1 - step if descending else step)
            row = np.uint64(rows[index])
            if factors[row, _ORIGIN] != origin:
                decay = exp(-abs(factors[row, _ORIGIN] - origin))
                origin = factors[row, _ORIGIN]
                for k in range(2 * n_leaves):
                    tree[k] *= decay
            u_factor = factors[row, _EXP_U + descending]
            visited_sum = 0.0
            node = np.uint64(n_leaves + ranks[row])
            one = np.uint64(1)
            subtree_size = 1
            while node > one:
                if may_overflow:  # exp(v) could overflow, so measure v from the boundary between the siblings
                    boundary = min(int(np.int64(node | one)) * subtree_size - n_leaves, n_rows - 1)
                    v_factor = exp(-abs(sorted_v[ranks[row]] - sorted_v[boundary]))
                    subtree_size *= 2
                else:
                    v_factor = factors[row, node & one]  # _EXP_V if lower, _EXP_MINUS_V if upper
                visited_sum += tree[node ^ one] * v_factor
                tree[node] += u_factor * v_factor
                node >>= one
            previous = cardinalities[index] if descending else 1.0  # a row's relation to itself is 1
            cardinalities[index] = previous + visited_sum * factors[row, _EXP_MINUS_U - descending]

    # Multiply the cardinalities, so that one logarithm covers many rows.
    total = 0.0
    product = 1.0
    for cardinality in cardinalities:
        product *= cardinality
        if product > _MAX_PRODUCT:
            total += log2(product)
            product = 1.0
    return total + log2(product)


@compile_kernel
def _compute_entropies(
    u: FloatArray,
    v: FloatArray,
    argsort_u: IntArray,
    argsort_v: IntArray,
    y: IntArray,
    class_offsets: IntArray,
) -> FloatArray:
    """Compute H(f, s) and H(f, s, C) from `u` and `v`, each of shape (n_candidates, n_rows)."""
    n = len(y)
    n_classes = len(class_offsets) - 1
    entropies = np.empty((len(u), 2))
    factors = np.empty((n, 5))
    all_rows = np.empty(n, np.intp)  # `np.arange` is slow to compile
    for i in range(n):
        all_rows[i] = i
    rows_by_class = np.empty(n, np.intp)
    v_ranks = np.empty(n, np.intp)
    u_values = np.empty(n)
    v_values = np.empty(n)
    sorted_v = np.empty(n)
    workspace = np.empty(5 * n)  # n cardinalities, and fewer than 4n tree nodes
    u_ranks = np.empty(n, np.intp)
    labels = np.empty(n, np.intp)
    v_order = np.empty(n, np.intp)
    u_counts = np.empty(n_classes, np.intp)
    v_counts = np.empty(n_classes, np.intp)
    for f in range(len(u)):
        # Renumber the rows by their rank in u, so that the sweeps read memory sequentially.
        for i, row in enumerate(argsort_u[f]):
            u_ranks[row] = i
            labels[i] = y[row]
            u_values[i] = u[f, row]
            v_values[i] = v[f, row]
        for i, row in enumerate(argsort_v[f]):
            v_order[i] = u_ranks[row]
        for i, row in enumerate(v_order):
            v_ranks[row] = i
            sorted_v[i] = v_values[row]
        for i in range(n):
            origin = np.floor(u_values[i] / _MAX_EXPONENT) * _MAX_EXPONENT
            exp_v = exp(v_values[i])
            exp_u = exp(u_values[i] - origin)
            factors[i, _EXP_V] = exp_v
            factors[i, _EXP_MINUS_V] = 1 / exp_v
            factors[i, _EXP_U] = exp_u
            factors[i, _EXP_MINUS_U] = 1 / exp_u
            factors[i, _ORIGIN] = origin
        may_overflow = max(-sorted_v[0], sorted_v[n - 1]) > _MAX_EXPONENT
        total = _sum_log_cardinalities(all_rows, v_ranks, sorted_v, factors, may_overflow, workspace)
        entropies[f, 0] = log2(n) - total / n

        # Rows of different classes are unrelated, so each class is ranked and summed separately.
        u_counts.fill(0)
        v_counts.fill(0)
        for i in range(n):
            c = labels[i]
            rows_by_class[class_offsets[c] + u_counts[c]] = i
            u_counts[c] += 1
            row = v_order[i]
            c = labels[row]
            v_ranks[row] = v_counts[c]
            sorted_v[class_offsets[c] + v_counts[c]] = v_values[row]
            v_counts[c] += 1
        total = 0.0
        for c in range(n_classes):
            start = class_offsets[c]
            stop = class_offsets[c + 1]
            total += _sum_log_cardinalities(
                rows_by_class[start:stop], v_ranks, sorted_v[start:stop], factors, may_overflow, workspace
            )
        entropies[f, 1] = log2(n) - total / n
    return entropies
