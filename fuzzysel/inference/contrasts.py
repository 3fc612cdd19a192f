"""The numeric columns that represent the target in the tests: class indicators, or normal scores."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import null_space
from scipy.special import ndtri
from scipy.stats import rankdata

from fuzzysel.core.arrays import FloatArray
from fuzzysel.core.targets import ClassTarget, Target


def compute_contrasts(target: Target) -> FloatArray:
    """Compute the class indicators, or the normal scores of a continuous target.

    Normal scores retain the power for a linear effect, and bound the influence of a heavy tail.

    Parameters
    ----------
    target : Target

    Returns
    -------
    contrasts : ndarray of shape (n_rows, n_contrasts)
        Scaled so that their squared products with a centred column of unit norm sum to a chi-square.

    Examples
    --------
    >>> from fuzzysel.core.targets import ContinuousTarget
    >>> compute_contrasts(ContinuousTarget(np.array([1.0, 2.0, 900.0]))).round(2).tolist()
    [[-1.22], [0.0], [1.22]]
    """
    contrasts = target.get_contrasts()
    n_rows = len(contrasts)
    if isinstance(target, ClassTarget):
        return np.asarray(contrasts / np.sqrt(target.class_sizes / n_rows))
    scores = ndtri((rankdata(contrasts, axis=0) - 0.5) / n_rows)
    return np.asarray((scores - scores.mean()) / (scores.std() or 1.0))


def count_contrasts(target: Target) -> int:
    """Count the columns of `compute_contrasts` for `target`."""
    return target.n_classes if isinstance(target, ClassTarget) else 1


def count_target_df(target: Target) -> int:
    """Count the degrees of freedom of the centred contrasts of `target`: one fewer than its classes, or 1."""
    return target.n_classes - 1 if isinstance(target, ClassTarget) else 1


def reduce_contrasts(contrasts: NDArray[np.float32], target: Target) -> NDArray[np.float32]:
    """Rotate the last axis of the centred `contrasts` onto `count_target_df` columns, preserving every chi-square."""
    if not isinstance(target, ClassTarget):
        return contrasts
    basis = null_space(np.sqrt(target.class_sizes)[None]).astype(np.float32)
    return np.tensordot(contrasts, basis, 1)
