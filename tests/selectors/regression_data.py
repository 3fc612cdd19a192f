"""Generated data with a continuous target, and a call that ranks its features."""

import numpy as np

from fuzzysel import make_selector
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.targets import ContinuousTarget
from fuzzysel.model_selection.rank_context import RankContext
from tests.generated import CATEGORICAL_FEATURES, make_data_with_ties


def make_tied_regression_data(seed, n_rows=40, n_features=7):
    """Make the integer columns of `make_data_with_ties`, and a skewed target. For an even `seed`, it has ties."""
    X, classes = make_data_with_ties(seed, n_rows, n_features)
    y = classes + np.random.default_rng(seed).exponential(size=n_rows)
    return X, y if seed % 2 else np.rint(2 * y)


def make_linear_data(seed, n_rows, n_features):
    """Make correlated normal columns of unequal scale, and a target that is linear in the first three, with noise."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features)) + 2 * rng.normal(size=(n_rows, 3)) @ rng.normal(
        size=(3, n_features)
    )
    y = X[:, :3] @ [2.0, -1.5, 1.0] + rng.normal(size=n_rows)
    return X * rng.uniform(0.1, 10, n_features), y


def make_continuous_data(X, y, nominal=()):
    columns = np.array(X.T, float, order="C")
    levels = np.zeros(len(columns), np.intp)
    for feature in nominal:
        categories, columns[feature] = np.unique(columns[feature], return_inverse=True)
        levels[feature] = len(categories)
    return LabeledData(columns, levels, ContinuousTarget(np.array(y, float)))


def rank_continuous(name, X, y, nominal=CATEGORICAL_FEATURES, forced_features=(), **params):
    """Return the ranking by the selector `name`, by default of all features."""
    selector = make_selector(name, **{"n_features_to_select": X.shape[1], **params})
    return selector.rank_imputed(
        make_continuous_data(X, y, nominal), RankContext(forced_features=forced_features)
    )


def compute_scores(name, X, y, nominal=(), **params):
    """Return the scores of the selector `name`, in column order."""
    ranking = rank_continuous(name, X, y, nominal, **params)
    return ranking.scores[np.argsort(ranking.order)]
