"""Shannon entropies of discrete codes, in bits.

With ``k = np.bincount(codes)`` and ``n = k.sum()``, the entropy is ``np.log2(n) - (k * np.log2(k)).sum() / n``.
The terms are read from a table of fixed-point integers, so a sum does not depend on the order of rows, categories or
classes, and scores that are mathematically tied compare equal.
"""

from functools import lru_cache, partial
from math import log2

import numpy as np

from fuzzysel.core.arrays import (
    CodeArray,
    FloatArray,
    IntArray,
    compile_kernel,
    compute_batch_size,
    map_column_batches,
)
from fuzzysel.core.memory import require_memory
from fuzzysel.core.targets import reindex_labels

_FIXED_POINT_UNIT = 2.0**-56
_MAX_COUNTING_CODES_PER_ROW = 16  # below this, renumbering codes by counting is faster than by sorting
_MAX_DENSE_CELLS_PER_ROW = 6  # above this, most cells of a table are empty, and it is traversed by rows
_BOUND_TOLERANCE = 1e-9  # an upper bound this close to the best score may be a tie, so it is evaluated


@lru_cache(maxsize=8)
def _make_fixed_point_terms(n: int) -> IntArray:
    """Tabulate k log2(k) / n in fixed point, for k from 0 to `n`."""
    terms: IntArray = np.rint(make_k_log_k_table(n) / n / _FIXED_POINT_UNIT).astype(np.intp)
    return terms


def make_k_log_k_table(n: int) -> FloatArray:
    """Tabulate k log2(k), for k from 0 to `n` inclusive."""
    k = np.arange(n + 1.0)
    table: FloatArray = k * np.log2(np.maximum(k, 1))
    return table


def compute_entropy(codes: CodeArray | IntArray) -> float:
    """Compute the entropy of one variable, from its `codes` of shape (n_rows,)."""
    terms = _make_fixed_point_terms(len(codes))
    return log2(len(codes)) - float(terms[np.bincount(codes)].sum()) * _FIXED_POINT_UNIT


def convert_term_sums_to_entropies(term_sums: IntArray, n_rows: int) -> FloatArray:
    """Convert each table's sum of fixed-point terms to its entropy."""
    return log2(n_rows) - term_sums * _FIXED_POINT_UNIT


def combine_codes(first: CodeArray, second: CodeArray) -> CodeArray:
    """Encode two variables as one, with consecutive codes for the pairs of values that occur."""
    pairs = first.astype(np.intp) * (int(second.max()) + 1) + second
    if pairs.max() < _MAX_COUNTING_CODES_PER_ROW * len(pairs):
        codes, _ = reindex_labels(pairs)
    else:
        _, codes = np.unique(pairs, return_inverse=True)
    return codes.astype(np.uint32)


class ContingencyTables:
    """Contingency tables of each feature f with a conditioning variable G and the class C.

    Parameters
    ----------
    codes : ndarray of shape (n_features, n_rows)
    levels : ndarray of shape (n_features,)
        An exclusive upper bound on each feature's codes.
    y : ndarray of shape (n_rows,)
    """

    def __init__(self, codes: CodeArray, levels: IntArray, y: IntArray) -> None:
        self.codes = codes
        self.levels = levels
        self.n_levels = int(levels.max())
        self.y = y.astype(np.uint32)
        self.n_classes = int(y.max()) + 1
        self.terms = _make_fixed_point_terms(len(y))

    def compute_joint_entropies(
        self, candidates: IntArray, given: CodeArray, n_conditions: int, with_class: bool = True
    ) -> FloatArray:
        """Compute H(f, G) and H(f, G, C) for each candidate f.

        Parameters
        ----------
        candidates : ndarray of shape (n_candidates,)
        given : ndarray of shape (n_rows,)
            The codes of G.
        n_conditions : int
            An exclusive upper bound on the codes of G.
        with_class : bool, default=True
            If False, both results are H(f, G).

        Returns
        -------
        entropies : ndarray of shape (n_candidates, 2)
        """
        cells = self.compute_cell_indices(given, n_conditions) if with_class else given
        n_classes = self.n_classes if with_class else 1
        table_size = compute_table_size(self.n_levels, n_conditions, n_classes)
        kernel = partial(
            _compute_joint_entropies,
            self.codes,
            self.levels,
            cells,
            n_conditions,
            n_classes,
            self.terms,
            table_size,
        )
        return map_column_batches(kernel, candidates, compute_batch_size(len(given)))

    def compute_cell_indices(self, given: CodeArray, n_conditions: int) -> CodeArray:
        """Compute each row's flat index in the table of C by G, which has shape (n_classes, n_conditions)."""
        cells = self.y * np.uint32(n_conditions)
        cells += given
        return cells


class LazyMinJointInformation:
    """The minimum of I(f, s; C) - offset(s) over the selected features s, evaluated lazily.

    A minimum never increases, so a stale one is an upper bound, and only the candidates f that could be best are
    updated (Fleuret's fast CMIM).

    Parameters
    ----------
    tables : ContingencyTables
    ceilings : ndarray of shape (n_features,)
        The initial value of each feature's minimum.
    max_selected : int
        The maximum number of calls to `add_selected_feature`.
    """

    def __init__(self, tables: ContingencyTables, ceilings: FloatArray, max_selected: int) -> None:
        self._tables = tables
        self._class_entropy = compute_entropy(tables.y)
        self._table_size = compute_table_size(tables.n_levels, tables.n_levels, tables.n_classes)
        # For each feature: its minimum, and the number of selected features that this covers.
        self._minima = ceilings.copy()
        self._n_evaluated = np.zeros(len(ceilings), np.intp)
        # For each selected feature s: the rows' cells in the table of C by s, its levels, and H(C) - offset(s).
        self._selected_cells = np.empty((max_selected, len(tables.y)), np.uint32)
        self._selected_levels = np.empty(max_selected, np.intp)
        self._offsets = np.empty(max_selected)
        self._n_selected = 0

    def add_selected_feature(self, pick: int, offset: float, candidates: IntArray) -> FloatArray:
        """Include the feature `pick`, with its `offset`, in the minimum.

        Returns
        -------
        scores : ndarray of shape (n_features,)
            Exact for the best of `candidates`, and an upper bound for the other features.
        """
        tables = self._tables
        index = self._n_selected
        self._selected_cells[index] = tables.compute_cell_indices(tables.codes[pick], tables.levels[pick])
        self._selected_levels[index] = tables.levels[pick]
        self._offsets[index] = self._class_entropy - offset
        self._n_selected += 1

        def update_batch(features: IntArray) -> IntArray:
            _update_minima(
                tables.codes,
                tables.levels,
                features,
                self._selected_cells,
                self._selected_levels,
                self._offsets[: self._n_selected],
                tables.n_classes,
                tables.terms,
                self._table_size,
                self._minima,
                self._n_evaluated,
            )
            return features  # `map_column_batches` requires a result for each feature

        map_column_batches(update_batch, candidates)
        return self._minima


def compute_table_size(n_levels: int, n_conditions: int, n_classes: int) -> int:
    """Compute the number of counters in a table of two variables by class, including its marginal over classes.

    Raises `InputError` if the table does not fit in memory.
    """
    table_size = n_levels * n_conditions * (n_classes + 1)
    require_memory(np.uint32().nbytes * table_size, f"a table of {n_levels:,} by {n_conditions:,} categories")
    return table_size


@compile_kernel
def _sum_entropy_terms(
    feature_codes: CodeArray,
    n_levels: int,
    cells: CodeArray,
    n_conditions: int,
    n_classes: int,
    terms: IntArray,
    counts: CodeArray,
) -> tuple[int, int]:
    """Compute ``terms[table].sum()`` for the contingency tables (f, G) and (f, G, C).

    `cells` indexes the table of C by G, where G has `n_conditions` values. The buffer `counts` must be all zeros,
    and is all zeros again on return.
    """
    pair_size = n_levels * n_conditions
    triple_size = pair_size * n_classes
    stride = np.uint64(n_levels)
    pair_counts = counts[triple_size : triple_size + pair_size]
    pair_sum = 0
    triple_sum = 0
    for i in range(len(feature_codes)):
        counts[cells[i] * stride + feature_codes[i]] += 1

    if triple_size <= _MAX_DENSE_CELLS_PER_ROW * len(feature_codes):
        if n_classes > 1:
            for c in range(n_classes):
                class_counts = counts[c * pair_size : (c + 1) * pair_size]
                for j in range(pair_size):
                    pair_counts[j] += class_counts[j]
        for j in range(triple_size):
            triple_sum += terms[counts[j]]
        for j in range(pair_size if n_classes > 1 else 0):
            pair_sum += terms[pair_counts[j]]
        for j in range(triple_size + pair_size):
            counts[j] = 0
        return pair_sum if n_classes > 1 else triple_sum, triple_sum

    # The table is sparse, so visit only the cells that the rows occupy.
    for i in range(len(feature_codes)):
        cell = cells[i] * stride + feature_codes[i]
        triple_sum += terms[counts[cell]]
        counts[cell] = 0
        cell = cells[i] % np.uint32(n_conditions) * stride + feature_codes[i]
        pair_sum += terms[pair_counts[cell] + 1] - terms[pair_counts[cell]]
        pair_counts[cell] += 1
    for i in range(len(feature_codes)):
        pair_counts[cells[i] % np.uint32(n_conditions) * stride + feature_codes[i]] = 0
    return pair_sum, triple_sum


@compile_kernel
def _compute_joint_entropies(
    codes: CodeArray,
    levels: IntArray,
    cells: CodeArray,
    n_conditions: int,
    n_classes: int,
    terms: IntArray,
    table_size: int,
    candidates: IntArray,
) -> FloatArray:
    """Compute H(f, G) and H(f, G, C), as (n_candidates, 2)."""
    entropies = np.empty((len(candidates), 2))
    counts = np.zeros(table_size, np.uint32)
    max_entropy = log2(len(cells))
    for index, f in enumerate(candidates):
        pair_sum, triple_sum = _sum_entropy_terms(
            codes[f], levels[f], cells, n_conditions, n_classes, terms, counts
        )
        entropies[index, 0] = max_entropy - pair_sum * _FIXED_POINT_UNIT
        entropies[index, 1] = max_entropy - triple_sum * _FIXED_POINT_UNIT
    return entropies


@compile_kernel
def _update_minima(
    codes: CodeArray,
    levels: IntArray,
    candidates: IntArray,
    selected_cells: CodeArray,
    selected_levels: IntArray,
    offsets: FloatArray,
    n_classes: int,
    terms: IntArray,
    table_size: int,
    minima: FloatArray,
    n_evaluated: IntArray,
) -> None:
    """Lower ``minima[f]`` to the minimum over s of ``H(f, s) - H(f, s, C) + offsets[s]``.

    A candidate is skipped once its bound is below the best exact score. The candidate with the highest bound is
    evaluated first, as index -1, so that the others are skipped early.
    """
    counts = np.zeros(table_size, np.uint32)
    top_candidate = candidates[0]
    for f in candidates:
        if minima[f] > minima[top_candidate]:
            top_candidate = f
    best_score = -np.inf
    for index in range(-1, len(candidates)):
        f = top_candidate if index < 0 else candidates[index]
        while n_evaluated[f] < len(offsets) and minima[f] >= best_score - _BOUND_TOLERANCE:
            s = n_evaluated[f]
            pair_sum, triple_sum = _sum_entropy_terms(
                codes[f], levels[f], selected_cells[s], selected_levels[s], n_classes, terms, counts
            )
            minima[f] = min(minima[f], (triple_sum - pair_sum) * _FIXED_POINT_UNIT + offsets[s])
            n_evaluated[f] += 1
        best_score = max(best_score, minima[f])


@compile_kernel
def compute_contingency_tables(
    codes: CodeArray, candidates: IntArray, n_levels: int, given: CodeArray, n_conditions: int
) -> FloatArray:
    """Cross-tabulate each candidate with the codes `given`: ``np.add.at(table, (codes[f], given), 1)``.

    Returns
    -------
    tables : ndarray of shape (n_candidates, n_levels, n_conditions)
    """
    tables = np.zeros((len(candidates), n_levels, n_conditions))
    for index, f in enumerate(candidates):
        for i in range(len(given)):
            tables[index, codes[f, i], given[i]] += 1.0
    return tables
