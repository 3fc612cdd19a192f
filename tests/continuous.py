"""Generated data with a continuous target, and selectors that are independent of the built-in regression forms."""

import numpy as np
import pandas as pd

from fuzzysel import Dataset
from fuzzysel.core.targets import ALL_TASKS
from fuzzysel.datasets.checks.dataset import mark_validated
from fuzzysel.selectors import Selector


class AbsoluteCorrelation(Selector):
    supported_targets = ALL_TASKS

    def score_features(self, data):
        return abs(np.corrcoef(data.columns, data.y)[-1, :-1])


class LastColumnFirst(Selector):
    supported_targets = ALL_TASKS

    def score_features(self, data):
        return np.arange(data.n_features)


def make_linear_data(seed=0, n_rows=80, n_features=6):
    """Draw normal columns, of which the first two determine the target up to noise."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_features))
    return X, 10 + 2 * X[:, 0] - X[:, 1] + 0.7 * rng.standard_normal(n_rows)


def make_regression_dataset(X, y, name="trial", **fields):
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).add_prefix("x")
    return mark_validated(Dataset(name, frame, pd.Series(y, name="dose"), task="regression", **fields))
