"""Synthetic datasets with a continuous target, in the form that `tests.signals` describes.

A feature that changes only the variance of the target is not informative, since it cannot improve a prediction.
"""

import numpy as np

from tests.signals import make_absorption_band, make_spectra

REGRESSION_NULL_CASES = []
REGRESSION_SIGNAL_CASES = []
REGRESSION_RELEVANCE_CASES = []


def make_sparse_linear(rng, n_rows=200, n_features=50, coefficient=0.4):
    """Return X, a mean that is linear in its first five columns, and the metadata."""
    X = rng.normal(size=(n_rows, n_features))
    return X, coefficient * X[:, :5].sum(axis=1), {"informative": range(5)}


def make_grouped_noise(rng, n_groups, group_size, n_features):
    """Return independent features and target, each with a group effect. The target's variance differs by group."""
    groups = np.repeat(np.arange(n_groups), group_size)
    X = rng.normal(size=(n_groups, n_features))[groups] + rng.normal(size=(len(groups), n_features))
    y = rng.normal(rng.normal(size=n_groups)[groups], rng.lognormal(0, 0.5, n_groups)[groups])
    return X, y, {"groups": groups}


@REGRESSION_NULL_CASES.append
def make_gaussian_noise(rng):
    """Gaussian target, 120 x 20"""
    return rng.normal(size=(120, 20)), rng.normal(size=120), {}


@REGRESSION_NULL_CASES.append
def make_heavy_tailed_noise(rng):
    """Target and columns from t with 2 degrees of freedom, 60 x 100"""
    return rng.standard_t(2, (60, 100)), rng.standard_t(2, 60), {}


@REGRESSION_NULL_CASES.append
def make_skewed_noise(rng):
    """Log-normal target and columns"""
    return rng.lognormal(size=(120, 20)), rng.lognormal(0, 1.5, 120), {}


@REGRESSION_NULL_CASES.append
def make_zero_inflated_noise(rng):
    """A target with 70% zeros; categories and rare indicators"""
    X = np.hstack([rng.normal(size=(150, 8)), rng.integers(6, size=(150, 4)), rng.random((150, 8)) < 0.07])
    return X, rng.lognormal(size=150) * (rng.random(150) < 0.3), {"categorical": range(8, 12)}


@REGRESSION_NULL_CASES.append
def make_heteroscedastic_noise(rng):
    """Heteroscedastic: the standard deviation is exp(x) of one of 5 columns, and the mean is constant"""
    X = rng.normal(size=(200, 5))
    return X, rng.normal(0, np.exp(X[:, 0])), {}


@REGRESSION_NULL_CASES.append
def make_moderately_heteroscedastic_noise(rng):
    """The same with exp(x / 2)"""
    X = rng.normal(size=(200, 5))
    return X, rng.normal(0, np.exp(X[:, 0] / 2)), {}


@REGRESSION_NULL_CASES.append
def make_forced_heteroscedastic_noise(rng):
    """A forced column sets the mean and the variance, and others follow it"""
    X = rng.normal(size=(200, 10))
    X[:, 1:6] += X[:, :1]
    return X, rng.normal(2 * X[:, 0], np.exp(X[:, 0] / 2)), {"forced": [0]}


@REGRESSION_NULL_CASES.append
def make_forced_zero_inflated_noise(rng):
    """Two forced columns set a target that is censored at 0, and others follow them"""
    X = rng.normal(size=(200, 10))
    X[:, 2:6] += X[:, :1] + X[:, 1:2]
    return X, np.maximum(rng.normal(X[:, 0] + X[:, 1]), 0), {"forced": [0, 1]}


@REGRESSION_NULL_CASES.append
def make_noise_in_many_groups(rng):
    """40 groups of 5, with their own means and variances"""
    return make_grouped_noise(rng, 40, 5, 10)


@REGRESSION_NULL_CASES.append
def make_constant_target_in_groups(rng):
    """12 groups of 10, a value for each"""
    X, y, metadata = make_grouped_noise(rng, 12, 10, 10)
    return X, y[metadata["groups"] * 10], metadata


@REGRESSION_NULL_CASES.append
def make_walks_in_few_groups(rng):
    """8 groups in which target and columns are random walks, and no time"""
    walks = rng.normal(size=(8, 25, 11)).cumsum(axis=1).reshape(200, 11)
    return walks[:, 1:], walks[:, 0], {"groups": np.arange(200) // 25}


@REGRESSION_NULL_CASES.append
def make_dated_walks(rng):
    """Time: target and columns are random walks"""
    walks = rng.normal(size=(300, 11)).cumsum(axis=0)
    return walks[:, 1:], walks[:, 0], {"time": np.arange(300)}


@REGRESSION_NULL_CASES.append
def make_drifting_panel(rng):
    """Time: 10 groups over 20 days, with random walks and a common drift"""
    groups, time = np.divmod(np.arange(200), 20)
    walks = rng.normal(0.3, 1, (10, 20, 11)).cumsum(axis=1).reshape(200, 11)
    return walks[:, 1:], walks[:, 0], {"groups": groups, "time": time}


@REGRESSION_SIGNAL_CASES.append
def make_weak_slope(rng):
    """One column of 20 with a correlation of 0.33, 120 rows"""
    X = rng.normal(size=(120, 20))
    return X, rng.normal(0.35 * X[:, 0]), {}


@REGRESSION_SIGNAL_CASES.append
def make_concentration_in_spectra(rng):
    """Spectra: a band of 0.5% of the shared baseline, 70 x 120"""
    y = rng.normal(size=70)
    return make_spectra(rng, 70, 120) + 0.5 * np.outer(y, make_absorption_band(120)), y, {}


def add_informative_case(make_case):
    """Register `make_case` for both the signal test and the q-values."""
    REGRESSION_SIGNAL_CASES.append(make_case)
    REGRESSION_RELEVANCE_CASES.append(make_case)


@add_informative_case
def make_linear_with_gaussian_noise(rng):
    """Sparse linear: 5 of 50 columns, 200 rows"""
    X, mean, metadata = make_sparse_linear(rng)
    return X, rng.normal(mean), metadata


@add_informative_case
def make_linear_with_heavy_tails(rng):
    """Sparse linear, with noise from t with 2 degrees of freedom"""
    X, mean, metadata = make_sparse_linear(rng, coefficient=0.7)
    return X, mean + rng.standard_t(2, len(X)), metadata


@add_informative_case
def make_friedman1(rng):
    """`friedman1`: 5 of 100 columns, 300 rows"""
    X = rng.random((300, 100))
    mean = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3] + 5 * X[:, 4]
    return X, rng.normal(mean), {"informative": range(5)}


@add_informative_case
def make_pure_product(rng):
    """The product of 2 of 50 columns, 300 rows"""
    X = rng.normal(size=(300, 50))
    return X, rng.normal(X[:, 0] * X[:, 1]), {"informative": range(2)}


@REGRESSION_RELEVANCE_CASES.append
def make_log_linear(rng):
    """Sparse linear in the logarithm of a skewed target"""
    X, mean, metadata = make_sparse_linear(rng)
    return X, rng.lognormal(mean), metadata


@REGRESSION_RELEVANCE_CASES.append
def make_censored_linear(rng):
    """Sparse linear, censored to 65% zeros"""
    X, mean, metadata = make_sparse_linear(rng, coefficient=0.7)
    return X, np.maximum(rng.normal(mean) - 0.7, 0), metadata


@REGRESSION_RELEVANCE_CASES.append
def make_heteroscedastic_linear(rng):
    """Sparse linear, and 5 other columns set the variance"""
    X, mean, metadata = make_sparse_linear(rng, coefficient=0.6)
    return X, rng.normal(mean, np.exp(X[:, 5:10].sum(axis=1) / 3)), metadata


@REGRESSION_RELEVANCE_CASES.append
def make_linear_in_groups(rng):
    """40 groups of 8; 4 of 30 columns"""
    X, noise, metadata = make_grouped_noise(rng, 40, 8, 30)
    return X, noise + 0.6 * X[:, :4].sum(axis=1), metadata | {"informative": range(4)}


@REGRESSION_RELEVANCE_CASES.append
def make_linear_in_time_series(rng):
    """Time: 3 of 20 random walks, and a random walk as the noise"""
    walks = rng.normal(size=(400, 21)).cumsum(axis=0)
    y = walks[:, 20] + walks[:, :3].sum(axis=1)
    return walks[:, :20], y, {"time": np.arange(400), "informative": range(3)}


@REGRESSION_RELEVANCE_CASES.append
def make_linear_beyond_forced(rng):
    """3 of 30 columns add to a forced one, and 10 only follow it; 200 rows"""
    X = rng.normal(size=(200, 30))
    X[:, 20:] += X[:, :1]
    y = rng.normal(2 * X[:, 0] + 0.4 * X[:, 1:4].sum(axis=1))
    return X, y, {"forced": [0], "informative": range(1, 4)}
