"""Contingency tables and entropies of sparse codes, in time proportional to the stored entries.

A table starts with every row in the feature's category 0, and each stored entry moves one row out of it. The terms
are the fixed-point integers of `measures.information`, so the entropies equal those of the dense codes exactly.
"""

import numpy as np
from scipy import sparse

from fuzzysel.core.arrays import CodeArray, FloatArray, IntArray, compile_kernel, map_column_batches
from fuzzysel.core.sparse_data import compute_entry_features
from fuzzysel.measures.information import (
    ContingencyTables,
    compute_table_size,
    convert_term_sums_to_entropies,
)


class SparseContingencyTables(ContingencyTables):
    """`ContingencyTables` whose `codes` are a ``csr_array`` of shape (n_features, n_rows), without explicit zeros."""

    def __init__(self, codes: sparse.csr_array, levels: IntArray, y: IntArray) -> None:
        super().__init__(codes, levels, y)
        self._entries = get_kernel_arrays(codes)
        self._increments = np.diff(self.terms)

    def compute_joint_entropies(
        self, candidates: IntArray, given: CodeArray, n_conditions: int, with_class: bool = True
    ) -> FloatArray:
        pair_entropies = self._compute_entropies(candidates, given, n_conditions, n_classes=1)
        if not with_class:
            return np.column_stack([pair_entropies, pair_entropies])
        cells = self.compute_cell_indices(given, n_conditions)
        triple_entropies = self._compute_entropies(candidates, cells, n_conditions, self.n_classes)
        return np.column_stack([pair_entropies, triple_entropies])

    def _compute_entropies(
        self, candidates: IntArray, cells: CodeArray, n_conditions: int, n_classes: int
    ) -> FloatArray:
        """Compute the joint entropy of each candidate with `cells`, which index a table of C by G."""
        table_size = compute_table_size(self.n_levels, n_conditions, n_classes)
        cell_sizes = np.bincount(cells)
        n_cells = np.uint64(len(cell_sizes))

        def sum_changes(features: IntArray) -> IntArray:
            counts = np.zeros(table_size, np.uint32)
            counts[:n_cells] = cell_sizes
            return _sum_term_changes(*self._entries, features, cells, n_cells, self._increments, counts)

        term_sums = self.terms[cell_sizes].sum() + map_column_batches(sum_changes, candidates)
        return convert_term_sums_to_entropies(term_sums, len(cells))


def get_kernel_arrays(codes: sparse.csr_array) -> tuple[IntArray, CodeArray, CodeArray]:
    """Return the offsets, row indices and values of `codes` in fixed dtypes, so that numba compiles a kernel once."""
    return (
        codes.indptr.astype(np.intp),
        codes.indices.astype(np.int32, copy=False).view(np.uint32),
        codes.data,
    )


def make_contingency_tables(
    codes: CodeArray | sparse.csr_array, levels: IntArray, y: IntArray
) -> ContingencyTables:
    """Create the `ContingencyTables` of dense or sparse `codes`."""
    tables_class = ContingencyTables if isinstance(codes, np.ndarray) else SparseContingencyTables
    return tables_class(codes, levels, y)


def compute_sparse_contingency_tables(
    codes: sparse.csr_array, candidates: IntArray, n_levels: int, given: CodeArray, n_conditions: int
) -> FloatArray:
    """Compute `compute_contingency_tables` for sparse `codes`, with shape (n_candidates, n_levels, n_conditions)."""
    batch = codes[candidates]
    tables = np.zeros((len(candidates), n_levels, n_conditions))
    np.add.at(tables, (compute_entry_features(batch), batch.data, given[batch.indices]), 1.0)
    tables[:, 0] = np.bincount(given, minlength=n_conditions) - tables.sum(axis=1)
    return tables


@compile_kernel
def _sum_term_changes(
    offsets: IntArray,
    rows: CodeArray,
    entry_codes: CodeArray,
    candidates: IntArray,
    cells: CodeArray,
    n_cells: np.uint64,
    increments: IntArray,
    counts: CodeArray,
) -> IntArray:
    """Compute ``terms[table].sum() - terms[counts].sum()`` for each candidate's table of its codes by `cells`.

    `offsets`, `rows` and `entry_codes` are the arrays of a CSR matrix, and `increments` is ``np.diff(terms)``.
    `counts` is the flat table of a feature without entries, and is the same on return.
    """
    changes = np.empty(len(candidates), np.intp)
    for index, f in enumerate(candidates):
        start = np.uint64(offsets[f])
        stop = np.uint64(offsets[f + 1])
        change = 0
        for entry in range(start, stop):
            source = cells[rows[entry]]
            destination = entry_codes[entry] * n_cells + source
            counts[source] -= 1
            change += increments[counts[destination]] - increments[counts[source]]
            counts[destination] += 1
        for entry in range(start, stop):
            source = cells[rows[entry]]
            counts[source] += 1
            counts[entry_codes[entry] * n_cells + source] = 0
        changes[index] = change
    return changes
