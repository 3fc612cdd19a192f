"""The caution on a selected feature with many categories."""

import numpy as np
import pandas as pd
import pytest

import fuzzysel
from tests.reports.report_text import get_opening_text


def get_answer(n_categories, is_informative=False, **options):
    rng = np.random.default_rng(0)
    codes = rng.integers(n_categories, size=400)
    y = codes % 2 if is_informative else rng.integers(2, size=400)
    X = pd.DataFrame({"real": rng.normal(0.6 * y), "town": pd.Categorical(codes)})
    options = {
        "classifiers": "knn",
        "features": 1,
        "sizes": [],
        "folds": 2,
        "repeats": 1,
        "jobs": 1,
    } | options
    dataset = fuzzysel.Dataset("towns", X, pd.Series(y))
    return get_opening_text(fuzzysel.compare(dataset, ["mim", "all-features"], allow="town", **options))


def test_answer_names_random_feature_with_many_categories():
    answer = get_answer(80)
    assert "'town' has" in answer
    assert "is selected by 'mim'. Criteria such as mutual information are biased" in answer


@pytest.mark.parametrize(
    "options",
    [
        {"n_categories": 3, "features": 2},
        {"n_categories": 80, "is_informative": True},
        {"n_categories": 80, "features": 2, "prepare": {"nominal": "numbers"}},
    ],
)
def test_no_caution_without_cardinality_bias(options):
    assert "biased" not in get_answer(**options)
