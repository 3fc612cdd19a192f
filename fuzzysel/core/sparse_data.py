"""Training data whose features are a sparse matrix, and the dense blocks in which dense code processes it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fuzzysel.core.arrays import FloatArray, IntArray, gen_batches
from fuzzysel.core.labeled_data import LabeledData

_MAX_BLOCK_ENTRIES = 1 << 14  # padding multiplies this by the number of bins, or adds a value for each class


@dataclass(eq=False)
class SparseLabeledData(LabeledData):
    """The `data` that a selector with the tag `accepts_sparse` receives for sparse input.

    `columns` is a ``scipy.sparse.csr_array`` of shape (n_features, n_rows), without duplicates or explicit zeros.
    An implicit zero is the value 0, or a categorical feature's code 0. The methods that take rows are unsupported.
    """

    columns: sparse.csr_array

    @property
    def n_features(self) -> int:
        return int(self.columns.shape[0])


class EntryBlock(NamedTuple):
    """Features with the same number of stored entries, whose values therefore form a dense array.

    Attributes
    ----------
    columns : csr_array of shape (n_features, n_rows)
    features : ndarray of shape (n_block_features,)
        Indices of the features in this block.
    n_entries : int
        Number of stored entries of each.

    Examples
    --------
    >>> columns = sparse.csr_array([[0.0, 5.0, 0.0], [1.0, 2.0, 0.0], [7.0, 0.0, 0.0]])
    >>> block, _ = list_entry_blocks(columns, np.arange(3))
    >>> block.features.tolist(), block.n_zeros, block.take_values(max_zeros=1).tolist()
    ([0, 2], 2, [[5.0, 0.0], [7.0, 0.0]])
    """

    columns: sparse.csr_array
    features: IntArray
    n_entries: int

    @property
    def n_zeros(self) -> int:
        """The number of implicit zeros of each feature."""
        return int(self.columns.shape[1]) - self.n_entries

    @property
    def entry_indices(self) -> IntArray:
        """Indices into ``columns.data``, of shape (n_block_features, n_entries)."""
        indices: IntArray = self.columns.indptr[self.features, None] + np.arange(self.n_entries)
        return indices

    def take_values(self, max_zeros: int) -> FloatArray:
        """Return each feature's stored values, followed by at most `max_zeros` of its implicit zeros."""
        values = np.zeros((len(self.features), self.n_entries + min(max_zeros, self.n_zeros)))
        values[:, : self.n_entries] = self.columns.data[self.entry_indices]
        return values


def list_entry_blocks(columns: sparse.csr_array, features: IntArray) -> list[EntryBlock]:
    """Partition `features` into blocks of bounded size, by their number of stored entries in `columns`."""
    entry_counts = np.diff(columns.indptr)[features]
    sorted_features = features[np.argsort(entry_counts, kind="stable")]
    distinct_counts, group_sizes = np.unique(entry_counts, return_counts=True)
    groups = np.split(sorted_features, np.cumsum(group_sizes))[:-1]
    blocks = []
    for n_entries, group in zip(distinct_counts.tolist(), groups, strict=True):
        for start, stop in gen_batches(len(group), 1 + _MAX_BLOCK_ENTRIES // (n_entries + 1)):
            blocks.append(EntryBlock(columns, group[start:stop], n_entries))
    return blocks


def compute_entry_features(columns: sparse.csr_array) -> IntArray:
    """Return the feature index of each stored entry of `columns`, with shape (n_entries,)."""
    return np.repeat(np.arange(columns.shape[0]), np.diff(columns.indptr))


def take_dense_column(columns: NDArray[Any] | sparse.csr_array, feature: int) -> NDArray[Any]:
    """Return the values of one `feature` of dense or sparse `columns`, as a dense array of shape (n_rows,)."""
    column: NDArray[Any]
    if isinstance(columns, np.ndarray):
        column = columns[feature]
    else:
        entries = slice(columns.indptr[feature], columns.indptr[feature + 1])
        column = np.zeros(columns.shape[1], columns.dtype)
        column[columns.indices[entries]] = columns.data[entries]
    return column
