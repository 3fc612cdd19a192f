"""`boosting`, its fast proxy, and when the classifier `auto` selects it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

from fuzzysel.classifiers import AutoClassifier, Boosting, Logistic
from fuzzysel.classifiers.boosting import FastBoosting
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.targets import ClassTarget
from fuzzysel.measures.boosted_trees import fit_boosted_trees, predict_probabilities
from tests.generated import make_shifted_classes


def test_boosting_matches_sklearn_when_each_value_has_a_bin():
    X, y = make_shifted_classes(0, 250, 4)
    X_test = X + 0.01
    reference = HistGradientBoostingClassifier(max_iter=10, l2_regularization=1, class_weight="balanced")
    expected = reference.fit(X, y).predict_proba(X_test)
    classifier = Boosting(n_estimators=10, balanced=True).fit(X, y)
    assert classifier.predict_proba(X_test) == pytest.approx(expected)


def test_boosting_separates_frequent_categories_of_high_cardinality_column():
    sites = np.r_[np.arange(400), np.tile([400, 401], 200)]
    X = pd.DataFrame({"site": [f"s{site}" for site in sites], "x": np.arange(800) * 37 % 800})
    y = sites == 400
    assert Boosting(n_estimators=20).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize(("is_nonlinear", "expected"), [(True, Boosting), (False, Logistic)])
def test_auto_selects_boosting_only_if_significantly_better(is_nonlinear, expected):
    X, y = make_shifted_classes(0, 1200, 12)
    if is_nonlinear:
        y = (abs(X[:, 5]) < 0.6).astype(np.intp)
    data = LabeledData(X.T.copy(), np.zeros(12, np.intp), ClassTarget(y, np.arange(2)))
    assert type(AutoClassifier().select_candidate(data, np.arange(12))) is expected


def test_boosted_trees_match_sklearn_when_one_split_suffices():
    x = np.arange(400) % 8
    is_flipped = np.arange(400) // 8 % 5 == 0
    y = ((x >= 5) ^ is_flipped).astype(np.intp)
    bins = x.astype(np.uint8)[:, None]
    reference = HistGradientBoostingClassifier(
        max_iter=3, learning_rate=0.3, max_depth=1, l2_regularization=1
    )
    expected = reference.fit(bins, y).predict_proba(bins)
    trees = fit_boosted_trees(bins, np.zeros(1, bool), y, np.ones(400), n_rounds=3, learning_rate=0.3)
    assert predict_probabilities(trees, bins) == pytest.approx(expected, abs=1e-6)


def test_fast_boosting_is_accurate_with_categories_and_three_classes():
    X, _ = make_shifted_classes(0, 2000, 4, 0)
    sites = np.random.default_rng(1).integers(12, size=2000)
    y = np.where(sites % 3 == 0, 2, (X[:, 0] > 0.5) & (abs(X[:, 1]) < 1))
    frame = pd.DataFrame(X, columns=list("abcd")).assign(site=pd.Categorical(sites))
    assert FastBoosting().fit(frame[:1500], y[:1500]).score(frame[1500:], y[1500:]) > 0.98
