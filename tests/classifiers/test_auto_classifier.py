"""The classifier `auto` on correlated features whose difference determines the class."""

import numpy as np
import pytest

from fuzzysel.classifiers import AutoClassifier, Logistic
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.targets import ClassTarget

N_CLASSES = 8


def make_collinear_classes(seed, n_rows, n_features):
    """Return features with a common baseline, of which the second half also rises with the class."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % N_CLASSES
    X = rng.normal(size=(n_rows, 1)) + 0.005 * rng.normal(size=(n_rows, n_features))
    X[:, n_features // 2 :] += 0.7 / np.sqrt(n_features) * y[:, None]
    return X, y


@pytest.mark.parametrize("n_features", [2, 60])
def test_auto_uses_difference_that_logistic_regression_suppresses(n_features):
    X, y = make_collinear_classes(0, 96, n_features)
    X_test, y_test = make_collinear_classes(1, 400, n_features)
    assert Logistic().fit(X, y).score(X_test, y_test) < 0.65
    assert AutoClassifier().fit(X, y).score(X_test, y_test) > 0.9


@pytest.mark.parametrize("n_features", [4, 60])
def test_auto_keeps_logistic_regression_for_independent_features(n_features):
    y = np.arange(96) % 3
    X = np.random.default_rng(0).normal(size=(96, n_features))
    X[:, :3] += 1.5 * np.eye(3)[y]
    data = LabeledData(X.T.copy(), np.zeros(n_features, np.intp), ClassTarget(y, np.arange(3)))
    assert type(AutoClassifier().select_candidate(data, np.arange(n_features))) is Logistic
