"""Mutual information of a frequency table p, shrunk towards independence (Sechidis's estimator).

>>> x, y = np.random.default_rng(0).integers([[12], [3]], size=(2, 40))
>>> m = len(y)
>>> m1, m2, m3 = np.cumprod([m - 1, m - 2, m - 3])
>>> p = (np.unique(x)[:, None] == x) @ np.eye(3)[y] / m  # observed values by classes
>>> u, v = p.sum(axis=1, keepdims=True), p.sum(axis=0)
>>> q, t = u * v, u + v
>>> e = 4 * p**2 * (u - p) * (v - p)  # 0 if `corrected`
>>> N = p * (1 - p) / m - p * (m1 * (t - 2 * q) + 1 - p) / m**2
>>> P = (m1 * p**2 + p) / m
>>> Q = (m3 * (q**2 + e) + m2 * q * (t + 4 * p) + m1 * (2 * p * (t + p) + q) + p) / m**3
>>> R = p * (m2 * q + m1 * (t + p) + 1) / m**2
>>> L = np.clip(N.sum() / (P + Q - 2 * R).sum(), 0, 1)
>>> shrunk = L * q + (1 - L) * p
>>> information = compute_shrinkage_mutual_information(
...     np.uint32([x]), np.array([12]), np.array([0]), np.zeros(m, np.uint32), y, conditional=False, corrected=False
... )
>>> assert 0 < L < 1 and np.allclose(information, (shrunk * np.log2(shrunk / q)).sum())

q is the table under independence, and L is the shrinkage intensity that minimises the expected squared error. N is
var(p) - cov(p, q), and P, Q and R are the expectations of p², q² and pq, all evaluated at the observed frequencies.

Only non-empty cells are visited. An empty cell adds Lq log L, and Q's terms without p follow from the marginals.
"""

from math import log2

import numpy as np
from scipy import sparse

from fuzzysel.core.arrays import CodeArray, FloatArray, IntArray, compile_kernel, map_column_batches
from fuzzysel.measures.information import compute_table_size
from fuzzysel.measures.sparse_information import get_kernel_arrays

# The columns of `cells`. An entry represents as many table cells as its multiplicity, all with the same p, u and v.
_P, _U, _V, _MULTIPLICITY = range(4)


def compute_shrinkage_mutual_information(
    codes: CodeArray | sparse.csr_array,
    levels: IntArray,
    candidates: IntArray,
    given: CodeArray,
    y: IntArray,
    conditional: bool,
    corrected: bool,
) -> FloatArray:
    """Estimate I(f, G; C) or I(f; C | G) for each candidate f, in bits.

    Parameters
    ----------
    codes : ndarray or csr_array of shape (n_features, n_rows)
    levels : ndarray of shape (n_features,)
    candidates : ndarray of shape (n_candidates,)
    given, y : ndarray of shape (n_rows,)
        The codes of G and of the class C.
    conditional : bool
        Whether to estimate I(f; C | G).
    corrected : bool
        Whether to omit the term e from Q.

    Returns
    -------
    information : ndarray of shape (n_candidates,)
    """
    n_levels = int(levels.max())
    class_priors = np.bincount(y) / len(y)
    table_size = compute_table_size(n_levels, int(given.max()) + 1, len(class_priors))
    condition_offsets = given * np.uint32(n_levels)
    class_codes = y.astype(np.uint32)

    def score_batch(features: IntArray) -> FloatArray:
        if not isinstance(codes, np.ndarray):
            counts = np.zeros(table_size, np.uint32).reshape(n_levels, -1, len(class_priors) + 1)
            return _score_sparse_candidates(
                *get_kernel_arrays(codes),
                features,
                given,
                class_codes,
                class_priors,
                counts,
                conditional,
                corrected,
            )
        return _score_candidates(
            codes, features, condition_offsets, class_codes, class_priors, table_size, conditional, corrected
        )

    return map_column_batches(score_batch, candidates)


@compile_kernel
def _collect_nonempty_cells(
    feature_codes: CodeArray,
    condition_offsets: CodeArray,
    y: CodeArray,
    v: FloatArray,
    counts: CodeArray,
    cells: FloatArray,
) -> tuple[int, float]:
    """Write the non-empty cells of (f, G) by C into `cells`. Return the number of entries, and ``(u**2).sum()``.

    Most rows have a unique combination of f and G. Their cells come first, merged into one entry for each class.
    For each combination, the buffer `counts` stores the class counts and then their total. It must be all zeros,
    and is all zeros again on return.
    """
    row_weight = 1.0 / len(y)
    n_classes = np.uint64(len(v))
    stride = np.uint64(len(v) + 1)
    for c in range(len(v)):
        cells[c, _P] = row_weight
        cells[c, _U] = row_weight
        cells[c, _V] = v[c]
        cells[c, _MULTIPLICITY] = 0.0
    for i in range(len(y)):
        offset = np.uint64(condition_offsets[i] + feature_codes[i]) * stride
        counts[offset + y[i]] += 1
        counts[offset + n_classes] += 1

    n_entries = n_classes
    sum_of_squared_counts = 0.0
    for i in range(len(y)):
        offset = np.uint64(condition_offsets[i] + feature_codes[i]) * stride
        cell_count = counts[offset + y[i]]
        combination_count = counts[offset + n_classes]
        cells[n_entries, _P] = cell_count * row_weight
        cells[n_entries, _U] = combination_count * row_weight
        cells[n_entries, _V] = v[y[i]]
        cells[n_entries, _MULTIPLICITY] = 1.0
        cells[y[i], _MULTIPLICITY] += combination_count == 1
        # Keep the entry only on the first visit to the cell, and only if the combination is not unique.
        n_entries += np.uint64((cell_count > 0) & (combination_count > 1))
        sum_of_squared_counts += combination_count
        counts[offset + y[i]] = 0
    for i in range(len(y)):
        counts[np.uint64(condition_offsets[i] + feature_codes[i]) * stride + n_classes] = 0
    return int(np.int64(n_entries)), sum_of_squared_counts * row_weight * row_weight


@compile_kernel
def _compute_shrinkage_intensity(
    cells: FloatArray, n_entries: int, u_squares: float, v_squares: float, m: float, corrected: bool
) -> float:
    """Compute L, with both N and P + Q - 2R multiplied by m². `u_squares` is Σu², and `v_squares` is Σv²."""
    m1 = m - 1
    m2 = m1 * (m - 2)
    m3 = m2 * (m - 3)
    N = 0.0
    P = 0.0
    R = 0.0
    Q = m3 * u_squares * v_squares + m2 * (u_squares + v_squares) + m1  # the terms without p, over all cells
    for j in range(n_entries):
        p = cells[j, _P]
        u = cells[j, _U]
        v = cells[j, _V]
        multiplicity = cells[j, _MULTIPLICITY]
        q = u * v
        t = u + v
        e = 0.0 if corrected else 4 * p * p * (u - p) * (v - p)
        N += multiplicity * p * ((1 - p) * m - (m1 * (t - 2 * q) + 1 - p))
        P += multiplicity * (m1 * p * p + p)
        R += multiplicity * p * (m2 * q + m1 * (t + p) + 1)
        Q += multiplicity * (m3 * e + 4 * m2 * q * p + 2 * m1 * p * (t + p) + p)
    denominator = P * m + Q / m - 2 * R
    return min(max(N / denominator, 0.0), 1.0) if denominator > 0 else 1.0


@compile_kernel
def _compute_shrunk_information(cells: FloatArray, n_entries: int, intensity: float) -> float:
    """Compute ``(shrunk * np.log2(shrunk / q)).sum()``, with all the empty cells as one term."""
    information = 0.0
    empty_mass = 1.0  # the sum of q over the empty cells
    for j in range(n_entries):
        q = cells[j, _U] * cells[j, _V]
        shrunk = intensity * q + (1 - intensity) * cells[j, _P]
        information += cells[j, _MULTIPLICITY] * shrunk * log2(shrunk / q)
        empty_mass -= cells[j, _MULTIPLICITY] * q
    return information + (empty_mass * intensity * log2(intensity) if intensity > 0 else 0.0)


@compile_kernel
def _score_candidates(
    codes: CodeArray,
    candidates: IntArray,
    condition_offsets: CodeArray,
    y: CodeArray,
    v: FloatArray,
    table_size: int,
    conditional: bool,
    corrected: bool,
) -> FloatArray:
    """Estimate each candidate's information, where ``condition_offsets + codes[f]`` encodes the pair (f, G)."""
    n = len(y)
    v_squares = 0.0
    for prior in v:
        v_squares += prior * prior
    shape = (n + len(v) + 1, 4)
    counts = np.zeros(table_size, np.uint32)
    cells = np.empty(shape)
    condition_cells = np.empty(shape)
    constant_codes = np.zeros(n, np.uint32)
    n_condition_entries, _ = _collect_nonempty_cells(
        constant_codes, condition_offsets, y, v, counts, condition_cells
    )
    information = np.empty(len(candidates))
    for index, f in enumerate(candidates):
        n_entries, u_squares = _collect_nonempty_cells(codes[f], condition_offsets, y, v, counts, cells)
        intensity = _compute_shrinkage_intensity(cells, n_entries, u_squares, v_squares, float(n), corrected)
        information[index] = _compute_shrunk_information(cells, n_entries, intensity)
        if conditional:  # summing the shrunk table over f gives G's table, shrunk by the same L
            information[index] -= _compute_shrunk_information(condition_cells, n_condition_entries, intensity)
    return information


@compile_kernel
def _collect_sparse_cells(
    rows: CodeArray,
    entry_codes: CodeArray,
    given: CodeArray,
    y: CodeArray,
    v: FloatArray,
    counts: CodeArray,
    cells: FloatArray,
) -> tuple[int, float]:
    """Compute `_collect_nonempty_cells` for a feature that has `entry_codes` in `rows`, and 0 in the other rows.

    `counts` has shape (n_levels, n_conditions, n_classes + 1), with totals last. It must be the table of a feature
    without entries, and is the same on return.
    """
    row_weight = 1.0 / len(y)
    n_classes = len(v)
    n_conditions = counts.shape[1]
    for entry, row in enumerate(rows):
        for column in (np.intp(y[row]), n_classes):
            counts[0, given[row], column] -= 1
            counts[entry_codes[entry], given[row], column] += 1

    n_entries = 0
    u_squares = 0.0
    for entry in range(-n_conditions, len(rows)):  # a negative index is a condition with the code 0
        code = 0 if entry < 0 else entry_codes[entry]
        condition = entry + n_conditions if entry < 0 else given[rows[entry]]
        u = counts[code, condition, n_classes] * row_weight
        if u == 0:
            continue
        u_squares += u * u
        for c in range(n_classes):
            if counts[code, condition, c]:
                cells[n_entries, _P] = counts[code, condition, c] * row_weight
                cells[n_entries, _U] = u
                cells[n_entries, _V] = v[c]
                cells[n_entries, _MULTIPLICITY] = 1.0
                n_entries += 1
        if code:  # clearing the combination also marks it as visited
            for column in range(n_classes + 1):
                counts[code, condition, column] = 0

    for row in rows:
        counts[0, given[row], y[row]] += 1
        counts[0, given[row], n_classes] += 1
    return n_entries, u_squares


@compile_kernel
def _score_sparse_candidates(
    offsets: IntArray,
    rows: CodeArray,
    entry_codes: CodeArray,
    candidates: IntArray,
    given: CodeArray,
    y: CodeArray,
    v: FloatArray,
    counts: CodeArray,
    conditional: bool,
    corrected: bool,
) -> FloatArray:
    """Compute `_score_candidates` for the CSR matrix of `offsets`, `rows` and `entry_codes`. `counts` must be zeros."""
    n = len(y)
    v_squares = (v * v).sum()
    for row in range(n):
        counts[0, given[row], y[row]] += 1
        counts[0, given[row], len(v)] += 1
    cells = np.empty((n, 4))
    condition_cells = np.empty((n, 4))
    n_condition_entries, _ = _collect_sparse_cells(
        rows[:0], entry_codes[:0], given, y, v, counts, condition_cells
    )
    information = np.empty(len(candidates))
    for index, f in enumerate(candidates):
        entries = slice(offsets[f], offsets[f + 1])
        n_entries, u_squares = _collect_sparse_cells(
            rows[entries], entry_codes[entries], given, y, v, counts, cells
        )
        intensity = _compute_shrinkage_intensity(cells, n_entries, u_squares, v_squares, float(n), corrected)
        information[index] = _compute_shrunk_information(cells, n_entries, intensity)
        if conditional:
            information[index] -= _compute_shrunk_information(condition_cells, n_condition_entries, intensity)
    return information
