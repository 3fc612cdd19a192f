"""Maji's three indexes of a feature subset's geometry (eqs. 43-49).

Each takes `columns` of shape (n_features, n_rows), in which nominal features are one-hot encoded.
"""

import numpy as np
from scipy.special import entr

from fuzzysel.core.arrays import FloatArray, IntArray, compile_simd_kernel, gen_batches

_MIN_SINGULAR_VALUE = 1e-12  # below this, the class means differ only by rounding
_EIGENVALUE_CUTOFF = 1e-10  # the pseudo-inverse ignores eigenvalues below this fraction of the largest
_DEDUPLICATION_THRESHOLD = (
    1000  # with more rows than this, duplicates are merged to reduce the number of pairs
)
_PAIRS_PER_BATCH = 1 << 15  # bounds the temporary arrays
_MIN_LOG_ARGUMENT = 1e-300  # avoids log(0)


def compute_class_separability(columns: FloatArray, y: IntArray) -> float:
    """Compute trace(Sb⁺ Sw) (eqs. 43-45), or NaN if the class means coincide.

    The between-class scatter Sb has a rank below the number of classes, hence the pseudo-inverse.
    """
    indicators = np.eye(y.max() + 1)[y]
    class_means = columns @ indicators / indicators.sum(axis=0)
    # Sb = BB', so the SVD of B gives its eigenvectors and eigenvalues without an n_features x n_features matrix.
    B = class_means - columns.mean(axis=1, keepdims=True)
    eigenvectors, singular_values, _ = np.linalg.svd(B, full_matrices=False)
    if singular_values[0] < _MIN_SINGULAR_VALUE:
        return np.nan
    is_nonzero = singular_values**2 > _EIGENVALUE_CUTOFF * singular_values[0] ** 2
    projected_residuals = eigenvectors[:, is_nonzero].T @ (columns - class_means[:, y])
    within_variances = (projected_residuals**2).mean(axis=1)
    return float((within_variances / singular_values[is_nonzero] ** 2).sum())


def compute_representation_entropy(columns: FloatArray) -> float:
    """Compute the entropy, in bits, of the normalised eigenvalues of the covariance matrix (eqs. 48-49)."""
    n_features, n_rows = columns.shape
    centred = columns - columns.mean(axis=1, keepdims=True)
    gram = centred @ centred.T if n_features <= n_rows else centred.T @ centred
    eigenvalues = np.linalg.eigvalsh(gram).clip(0)
    if not eigenvalues.any():
        return 0.0
    return float(entr(eigenvalues / eigenvalues.sum()).sum() / np.log(2))


def compute_pairwise_similarity_entropy(columns: FloatArray) -> float:
    """Compute the mean binary entropy of s = 2^(-distance / mean distance) over pairs of rows (eqs. 46-47)."""
    n_rows = columns.shape[1]
    n_pairs = n_rows * (n_rows - 1) / 2
    weights = np.ones(n_rows)
    if n_rows > _DEDUPLICATION_THRESHOLD:  # a pair of equal rows has distance 0 and entropy 0
        unique_rows, multiplicities = np.unique(columns.T, axis=0, return_counts=True)
        columns = np.ascontiguousarray(unique_rows.T)
        weights = multiplicities.astype(float)
    batches = gen_batches(len(weights), max(1, _PAIRS_PER_BATCH // len(weights)))

    batch_sums = []
    for start, stop in batches:
        distances, pair_counts = _compute_pair_distances(columns, weights, start, stop)
        batch_sums.append(float(np.dot(distances, pair_counts)))
    mean_distance = sum(batch_sums) / max(n_pairs, 1)
    if mean_distance == 0:
        return 0.0

    # This loop is not compiled, because NumPy's SIMD exp2 and log2 are several times as fast as numba's.
    total = 0.0
    for start, stop in batches:
        distances, pair_counts = _compute_pair_distances(columns, weights, start, stop)
        distances /= mean_distance
        s = np.exp2(-distances)
        complement = np.maximum(1 - s, _MIN_LOG_ARGUMENT)
        total += float(pair_counts @ (s * distances - complement * np.log2(complement)))
    return float(total / n_pairs)


@compile_simd_kernel
def _compute_pair_distances(
    columns: FloatArray, weights: FloatArray, start: int, stop: int
) -> tuple[FloatArray, FloatArray]:
    """Compute the Euclidean distance and ``weights[i] * weights[j]`` for all pairs start <= i < stop, j < i."""
    n_pairs = (stop - start) * (start + stop - 1) // 2
    distances = np.zeros(n_pairs)
    pair_counts = np.empty(n_pairs)
    offset = 0
    for i in range(start, stop):
        row_distances = distances[offset : offset + i]
        row_counts = pair_counts[offset : offset + i]
        for f in range(len(columns)):
            column = columns[f]
            value = columns[f, i]
            for j in range(i):
                row_distances[j] += (column[j] - value) * (column[j] - value)
        weight = weights[i]
        for j in range(i):
            row_distances[j] = np.sqrt(row_distances[j])
            row_counts[j] = weight * weights[j]
        offset += i
    return distances, pair_counts
