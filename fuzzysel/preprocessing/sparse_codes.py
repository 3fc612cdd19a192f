"""Discrete codes of sparse features, computed by applying a dense encoder to blocks of the stored entries."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from fuzzysel.core.arrays import CodeArray, IntArray, parallel_map
from fuzzysel.core.sparse_data import EntryBlock, list_entry_blocks

# Returns the codes of ``block.take_values(max_zeros)`` for a positive `max_zeros`, and their exclusive bounds.
type BlockEncoder = Callable[[EntryBlock], tuple[CodeArray, IntArray]]


def encode_sparse_columns(
    columns: sparse.csr_array, encode_block: BlockEncoder
) -> tuple[sparse.csr_array, IntArray]:
    """Replace each value of `columns` by the code that `encode_block` assigns to it.

    Parameters
    ----------
    columns : csr_array of shape (n_features, n_rows)
    encode_block : callable
        The dense encoder.

    Returns
    -------
    codes : csr_array of uint32 of shape (n_features, n_rows)
        Renumbered by `assign_code_zero_to_zeros`, so that it has no more entries than `columns`.
    n_categories : ndarray of shape (n_features,)
        An exclusive upper bound on each feature's codes.
    """
    n_features = columns.shape[0]
    entry_codes = np.empty(columns.nnz, np.uint32)
    n_categories = np.empty(n_features, np.intp)

    def store_block_codes(block: EntryBlock) -> None:
        block_codes, n_categories[block.features] = encode_block(block)
        entry_codes[block.entry_indices] = assign_code_zero_to_zeros(block, block_codes)

    parallel_map(store_block_codes, list_entry_blocks(columns, np.arange(n_features)))
    codes = sparse.csr_array((entry_codes, columns.indices.copy(), columns.indptr.copy()), columns.shape)
    codes.eliminate_zeros()
    return codes, n_categories


def assign_code_zero_to_zeros(block: EntryBlock, codes: CodeArray) -> CodeArray:
    """Return the codes of the stored entries of `block`, after swapping the code of its implicit zeros with 0.

    `codes` are those of ``block.take_values``, so the code of the zeros is last.
    """
    entry_codes = codes[:, : block.n_entries]
    if not block.n_zeros:
        return entry_codes
    zero_codes = codes[:, -1:]
    swapped_codes = np.where(entry_codes == 0, zero_codes, entry_codes)
    swapped_codes[entry_codes == zero_codes] = 0
    return swapped_codes
