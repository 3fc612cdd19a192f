"""The scores of `svm[votes=true]`, which are those of Weka's SMO."""

from itertools import combinations

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC

from fuzzysel import make_classifier


@pytest.mark.parametrize("n_classes", [2, 3])
def test_svm_scores_count_one_vs_one_votes(n_classes):
    X, y = load_wine(return_X_y=True)
    X = minmax_scale(X[y < n_classes, :3])
    y = y[y < n_classes]
    margins = SVC(kernel="linear", decision_function_shape="ovo").fit(X, y).decision_function(X)
    if n_classes == 2:
        expected = margins > 0
    else:
        first_classes, second_classes = np.transpose(list(combinations(range(n_classes), 2)))
        winners = np.where(margins > 0, first_classes, second_classes)
        expected = (winners[..., None] == np.arange(n_classes)).sum(axis=1)
    assert (make_classifier("svm", votes=True).fit(X, y).decision_function(X) == expected).all()
