"""Confidence intervals for proportions."""

from math import sqrt
from statistics import NormalDist

import numpy as np

_Z_95 = NormalDist().inv_cdf(0.975)


def compute_wilson_interval(proportion: float, n_trials: float) -> tuple[float, float]:
    """Compute Wilson's 95% confidence interval for a proportion.

    Parameters
    ----------
    proportion : float
        The observed proportion. It is clipped to [0, 1].
    n_trials : float
        The sample size, which need not be an integer.

    Returns
    -------
    low, high : float
        NaN if `proportion` is NaN or `n_trials` is not positive.
    """
    if not n_trials > 0 or np.isnan(proportion):
        return np.nan, np.nan
    # statsmodels has this formula, but importing it would add a tenth to the start-up of every run.
    proportion = min(max(proportion, 0.0), 1.0)
    weight = _Z_95**2 / n_trials
    center = (proportion + weight / 2) / (1 + weight)
    half_width = sqrt(weight * proportion * (1 - proportion) + weight**2 / 4) / (1 + weight)
    return float(max(center - half_width, 0.0)), float(min(center + half_width, 1.0))
