"""Decorrelation of columns, which exposes a small contrast under a large shared component."""

from collections.abc import Iterator
from math import ceil

import numpy as np

from fuzzysel.core.arrays import Float32Array, FloatArray, IntArray
from fuzzysel.inference.association import center_and_normalize
from fuzzysel.inference.permutation import center_blocks

_MAX_GRAM_SIZE = 256  # bounds each eigendecomposition, so that the cost is linear in rows and in columns
_MAX_WIDE_BATCH_SIZE = 8192  # columns at a time where the Gram matrix is that of the rows, to limit memory
_MIN_RELATIVE_EIGENVALUE = 1e-12  # relative to the largest; smaller eigenvalues are rounding error
_NOISE_EDGE_TO_MEDIAN = 3  # about the ratio of the largest eigenvalue of wide noise to the median one


def iter_whitened_batches(columns: FloatArray, block_ids: IntArray) -> Iterator[Float32Array]:
    """Standardise `columns` within blocks, and apply ZCA whitening to their leading principal components.

    With few columns, the sum of the whitened columns' chi-square statistics is that of a least-squares fit to all
    of them. Each whitened column remains close to its original, so their maximum detects a sparse contrast.

    Parameters
    ----------
    columns : ndarray of shape (n_columns, n_rows)
        Values and not ranks, whose discretisation error would exceed a small contrast.
    block_ids : ndarray of shape (n_rows,)
        Consecutive integers from 0. Each block's mean is subtracted.

    Yields
    ------
    whitened : ndarray of shape (batch_size, n_rows)
        A batch of adjacent columns that are whitened together, without the constant ones.

    Examples
    --------
    >>> baseline = np.array([0.0, 10.0, 20.0, 30.0, 40.0, 50.0])
    >>> columns = np.array([baseline, baseline + [0, 1, 0, 1, 0, 1]])
    >>> [whitened] = iter_whitened_batches(columns, np.zeros(6, np.intp))
    >>> np.allclose(whitened @ whitened.T, np.eye(2), atol=1e-4)
    True
    """
    n_columns, n_rows = columns.shape
    if not n_columns:
        return
    df = n_rows - int(block_ids.max()) - 1
    max_batch_size = _MAX_WIDE_BATCH_SIZE if n_rows <= _MAX_GRAM_SIZE else _MAX_GRAM_SIZE
    for batch in np.array_split(columns, ceil(n_columns / max_batch_size)):
        ranges = np.ptp(batch, axis=1, keepdims=True)
        scaled = batch / np.where(ranges > 0, ranges, np.inf)
        normalized = center_and_normalize(center_blocks(scaled.T, block_ids).T)
        is_varying = normalized.any(axis=1)
        if is_varying.any():
            yield _whiten_columns(normalized[is_varying], df)


def _whiten_columns(columns: FloatArray, df: int) -> Float32Array:
    """Clip the singular values of `columns`, whose rank is at most `df`, to a common maximum, and scale that to 1."""
    n_columns, n_rows = columns.shape
    is_wide = n_columns > n_rows
    short_matrix = columns.T if is_wide else columns
    eigenvalues, eigenvectors = np.linalg.eigh(short_matrix @ short_matrix.T)

    # A fit to `df` components matches any target, so with many columns only those above the noise are shrunk.
    median_index = df // 2
    threshold = _MIN_RELATIVE_EIGENVALUE * eigenvalues[-1]
    if len(eigenvalues) > median_index:
        threshold = max(threshold, _NOISE_EDGE_TO_MEDIAN * eigenvalues[-1 - median_index])
    inverse_root = (eigenvectors / np.sqrt(eigenvalues.clip(min=threshold))) @ eigenvectors.T
    whitened = columns @ inverse_root if is_wide else inverse_root @ columns
    return np.asarray(whitened, np.float32)
