"""Conformal prediction intervals for a continuous target, from the held-out residuals of the whole selection."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.stats import rankdata

from fuzzysel.core.arrays import FloatArray, IntArray

INTERVAL_LEVEL = 0.9
# The largest of n residuals covers n / (n + 1) of new rows, so `INTERVAL_LEVEL` needs this many.
MIN_RESIDUALS = 9


@dataclass(frozen=True)
class ConformalInterval:
    """The interval ``prediction ± half_width``.

    Attributes
    ----------
    half_width : float
        In the target's unit.
    level : float, default=0.9
        The expected fraction of new rows whose target is in their interval.

    Examples
    --------
    >>> rows = np.arange(19)
    >>> interval = ConformalInterval.fit(rows + 1.0, rows)
    >>> round(interval.half_width, 6)
    18.0
    """

    half_width: float
    level: float = INTERVAL_LEVEL

    @classmethod
    def fit(cls, residuals: FloatArray, row_indices: IntArray, groups: IntArray | None = None) -> Self | None:
        """Take the quantile ``level * (n + 1) / n`` of the absolute residuals, for n independent rows.

        Parameters
        ----------
        residuals : ndarray of shape (n_held_out,)
            Of rows that took no part in selecting their features or in fitting their model.
        row_indices : ndarray of shape (n_held_out,)
            The row of each residual. Repeated cross-validation tests a row again, which does not increase n.
        groups : ndarray of shape (n_rows,), optional
            The group of each row of the dataset. Similar errors within a group reduce n.

        Returns
        -------
        interval : ConformalInterval or None
            None if n is below `MIN_RESIDUALS`.
        """
        errors = abs(residuals)
        n_independent = float(len(np.unique(row_indices)))
        if groups is not None:
            n_independent = min(n_independent, _compute_effective_sample_size(errors, groups[row_indices]))
        if n_independent < MIN_RESIDUALS:
            return None
        quantile = min(INTERVAL_LEVEL * (n_independent + 1) / n_independent, 1.0)
        return cls(float(np.quantile(errors, quantile, method="interpolated_inverted_cdf")))


def _compute_effective_sample_size(errors: FloatArray, group_ids: IntArray) -> float:
    """Compute the number of independent `errors` whose mean rank would have the same cluster-robust variance."""
    n_groups = len(np.unique(group_ids))
    if n_groups == 1:
        return 1.0
    ranks = rankdata(errors) - (len(errors) + 1) / 2
    variance_of_sum = np.square(np.bincount(group_ids, ranks)).sum() * n_groups / (n_groups - 1)
    if variance_of_sum == 0:
        return np.inf
    return max(float(len(errors) * (ranks @ ranks) / variance_of_sum), n_groups)
