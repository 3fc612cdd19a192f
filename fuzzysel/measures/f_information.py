"""Maji's f-information measures: divergences of joint frequencies r from the product e of their marginals."""

from math import log
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import entr

from fuzzysel.core.arrays import FloatArray, map_slices

FInformationMeasure = Literal["mi", "v", "i", "m", "chi", "renyi"]

_LOGARITHM_COST = 16  # approximate cost per cell, in additions, from which `map_slices` sizes its batches


class JointFrequencies(NamedTuple):
    """A stack of joint frequency tables, with their marginals.

    Attributes
    ----------
    joint : ndarray of shape (n_tables, n_row_sets, n_column_sets)
    row_marginals : ndarray of shape (n_tables, n_row_sets)
    column_marginals : ndarray of shape (n_tables, n_column_sets)
    """

    joint: FloatArray
    row_marginals: FloatArray
    column_marginals: FloatArray

    @classmethod
    def from_joint(cls, r: FloatArray) -> JointFrequencies:
        """Take the marginals from the sums of `r`. This is valid only if at least one partition is crisp."""
        return cls(r, r.sum(axis=2), r.sum(axis=1))


def compute_f_information(joints: JointFrequencies, measure: FInformationMeasure, alpha: float) -> FloatArray:
    """Compute an f-information measure of each table.

    Parameters
    ----------
    joints : JointFrequencies
    measure : {"mi", "v", "i", "m", "chi", "renyi"}
    alpha : float
        The order of the measure. "mi" and "v" ignore it.

    Returns
    -------
    information : ndarray of shape (n_tables,)
    """
    information = np.empty(len(joints.joint))

    def compute_batch(batch: slice) -> None:
        information[batch] = _compute_divergences(
            joints.joint[batch], joints.row_marginals[batch], joints.column_marginals[batch], measure, alpha
        )

    map_slices(compute_batch, len(information), _LOGARITHM_COST * joints.joint[0].size)
    return information


def _compute_divergences(
    r: FloatArray, p: FloatArray, q: FloatArray, measure: FInformationMeasure, alpha: float
) -> FloatArray:
    """Compute `measure` for the tables `r`, with row marginals `p` and column marginals `q`."""
    if measure == "mi":  # eq. 24
        nats = np.concatenate([entr(p), entr(q), -entr(r).reshape(len(r), -1)], axis=1).sum(axis=1)
        bits: FloatArray = nats / log(2)
        return bits
    e = p[:, :, None] * q[:, None, :]
    divisor = np.where(e > 0, e, 1.0)  # where e is 0 so is r, and the cell contributes 0
    if measure == "v":  # eq. 26
        return _sum_cells(abs(r - e))
    if measure == "m" or (measure == "chi" and alpha <= 1):  # eq. 30
        return _sum_cells(abs(r**alpha - e**alpha) ** (1 / alpha))
    if measure == "chi":  # eq. 32
        return _sum_cells(e * (abs(r - e) / divisor) ** alpha)
    if alpha == 1:  # eq. 28, the limit of eqs. 27 and 33
        return _sum_cells(-e * entr(r / divisor)) / (1.0 if measure == "i" else log(2))
    moment = _sum_cells(e * (r / divisor) ** alpha)
    if measure == "i":  # eq. 27
        return (moment - 1) / (alpha * (alpha - 1))
    return np.log2(moment) / (alpha - 1)  # eq. 33


def _sum_cells(tables: FloatArray) -> FloatArray:
    sums: FloatArray = tables.sum(axis=(1, 2))
    return sums
