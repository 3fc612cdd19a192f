"""A test of whether the features' association with the target differs between groups.

If it does, the rows of a group are not independent evidence. That is so for a time series in each group, and for
repeated measurements of each session. The test needs neither a time nor the order of the rows.
"""

import numpy as np
from scipy.linalg import orth

from fuzzysel.core.arrays import Float32Array, FloatArray, IntArray, gen_batches
from fuzzysel.inference.association import compute_scaled_ranks

# The significance levels of the maximum and the sum over the columns. The sum's is high, since a weak dependence
# in all columns is hard to detect, and missing it inflates the false positive rate of the tests that follow.
_MAXIMUM_ALPHA = 0.02
_SUM_ALPHA = 0.05

_RELATIVE_TOLERANCE = 1e-3  # single-precision rounding error must not break a tie between draws
_RANK_TOLERANCE = 1e-6  # a contrast with a smaller relative singular value is absent from a group
_MAX_BATCH_CELLS = 1 << 21  # columns x draws x contrasts at a time, to limit memory


def is_association_heterogeneous(
    columns: FloatArray, labels: FloatArray, rows_by_group: list[IntArray], permutations: IntArray
) -> bool:
    """Test the interaction of group and target, in an analysis of variance of each column's ranks.

    Parameters
    ----------
    columns : ndarray of shape (n_columns, n_rows)
    labels : ndarray of shape (n_rows, n_contrasts)
        The target's contrasts, centred within each group.
    rows_by_group : list of ndarray
        The row indices of each group in which `labels` vary.
    permutations : ndarray of shape (n_rows, n_draws)
        Permutations of the rows within the groups. The first is the identity.

    Returns
    -------
    is_heterogeneous : bool
        Whether the maximum or the sum of the columns' statistics is significant.
    """
    n_draws = permutations.shape[1]
    common_basis = orth(labels, _RANK_TOLERANCE).astype(np.float32)
    group_bases = np.zeros_like(common_basis)
    for rows in rows_by_group:
        basis = orth(common_basis[rows], _RANK_TOLERANCE)
        group_bases[rows, : basis.shape[1]] = basis
    common_draws = common_basis[permutations]
    group_draws = group_bases[permutations]

    maximum = np.zeros(n_draws)
    total = np.zeros(n_draws)
    for start, stop in gen_batches(len(columns), max(_MAX_BATCH_CELLS // common_draws[0].size, 1)):
        ranks = np.zeros((stop - start, len(labels)), np.float32)
        interaction = np.zeros((stop - start, n_draws))
        for rows in rows_by_group:
            group_ranks = compute_scaled_ranks(columns[start:stop, rows])
            ranks[:, rows] = group_ranks
            interaction += _compute_explained_squares(group_ranks, group_draws[rows])
        interaction -= _compute_explained_squares(ranks, common_draws)
        interaction /= (ranks**2).sum(axis=1, keepdims=True).clip(min=1e-6)
        maximum = np.maximum(maximum, interaction.max(axis=0))
        total += interaction.sum(axis=0)

    statistics = np.array([maximum, total])
    maximum_p_value, sum_p_value = (statistics >= statistics[:, :1] * (1 - _RELATIVE_TOLERANCE)).mean(axis=1)
    is_significant = maximum_p_value <= _MAXIMUM_ALPHA or sum_p_value <= _SUM_ALPHA
    return bool(maximum[0] > 0 and is_significant)


def _compute_explained_squares(ranks: Float32Array, basis_draws: Float32Array) -> Float32Array:
    """Compute the squared norm of each column's projection onto each draw's basis, of shape (n_columns, n_draws)."""
    projections = np.tensordot(ranks, basis_draws, 1)
    return np.asarray(np.einsum("fdc,fdc->fd", projections, projections))
