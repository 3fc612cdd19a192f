"""scikit-learn's selectors and score functions on a continuous target."""

from functools import partial

import pytest
from sklearn.feature_selection import (
    RFE,
    SelectFromModel,
    SelectKBest,
    f_classif,
    f_regression,
    mutual_info_classif,
)
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from fuzzysel import InputError
from fuzzysel.commands import prepare_run
from fuzzysel.selectors.adapters import adapt_selector


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        (f_classif, "f_classif needs classes"),
        (partial(mutual_info_classif, n_neighbors=5), "mutual_info_classif needs classes"),
        (SelectKBest(), "f_classif needs classes"),
        (RFE(LogisticRegression()), "LogisticRegression is a classifier"),
        (SelectFromModel(LogisticRegression()), "LogisticRegression is a classifier"),
        (DecisionTreeClassifier(), "DecisionTreeClassifier is a classifier"),
    ],
)
def test_classification_selector_is_refused_while_planning_regression(selector, message):
    adapt_selector(selector).check_task("classification")
    with pytest.raises(InputError, match=message):
        prepare_run(None, {"datasets": "diabetes", "selectors": selector})


@pytest.mark.parametrize("dataset", ["diabetes", "iris"])
def test_regression_selectors_are_planned_for_either_task(dataset):
    run = prepare_run(None, {"datasets": dataset, "selectors": [f_regression, RFE(Lasso())], "features": 2})
    assert "selectors: f_regression, RFE" in run.describe()
