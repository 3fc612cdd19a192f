"""The numeric form in which least-squares criteria fit a target of either task."""

import numpy as np

from fuzzysel.core.arrays import FloatArray
from fuzzysel.core.targets import Target


def center_contrasts(target: Target) -> FloatArray:
    """Centre the contrasts of `target` under its sample weights, so that the baseline prediction is 0.

    Parameters
    ----------
    target : Target

    Returns
    -------
    contrasts : ndarray of shape (n_rows, n_contrasts)
        The class indicators minus 1 / n_classes, or the standardised values of a continuous target. Their
        weighted variances sum to at most 1.

    Examples
    --------
    >>> from fuzzysel.core.targets import ContinuousTarget
    >>> center_contrasts(ContinuousTarget(np.array([10.0, 30.0]))).tolist()
    [[-1.0], [1.0]]
    """
    contrasts = target.get_contrasts()
    means, scale = compute_contrast_scaling(target)
    return np.asarray((contrasts - means) / scale)


def compute_contrast_scaling(target: Target) -> tuple[FloatArray, float]:
    """Return the means, of shape (n_contrasts,), and the divisor that `center_contrasts` applies."""
    contrasts = target.get_contrasts()
    weights = target.get_sample_weights()
    means = weights @ contrasts
    if contrasts.shape[1] > 1 or target.is_constant:  # indicators have no unit
        return means, 1.0
    return means, float(np.sqrt(weights @ (contrasts[:, 0] - means) ** 2))
