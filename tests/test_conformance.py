"""Common checks for every selector and classifier in the registry."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from fuzzysel import make_classifier, make_selector
from fuzzysel.core.registry import CLASSIFIERS, SELECTORS
from tests.generated import CATEGORICAL_FEATURES, make_data_with_ties, make_mixed_frame, make_shifted_classes

pytestmark = pytest.mark.filterwarnings(
    "ignore:the reduct is empty", "ignore::sklearn.exceptions.SkipTestWarning"
)
FITTABLE_SELECTORS = [name for name in SELECTORS if name != "rankings"]  # `rankings` only reads a file
parametrize_selectors = pytest.mark.parametrize("name", FITTABLE_SELECTORS)
parametrize_classifiers = pytest.mark.parametrize("name", CLASSIFIERS)


def mark_slow_selectors(*slow_names):
    """Return `FITTABLE_SELECTORS` as test parameters, with `slow_names` marked as slow."""
    return [
        pytest.param(name, marks=pytest.mark.slow) if name in slow_names else name
        for name in FITTABLE_SELECTORS
    ]


def select_features(name, X, y, **params):
    """Return the indices of the selected features, best first."""
    selector = make_selector(name, **params).fit(X, y)
    return selector.order_[: selector.n_features_].tolist()


def make_small_classifier(name):
    params = {"n_estimators": 5} if name in ("random-forest", "boosting") else {}
    return make_classifier(name, **params)


@pytest.mark.parametrize("name", mark_slow_selectors("auto"))
def test_selector_passes_estimator_checks(name):
    params = {"n_estimators": 5} if name == "forest" else {}
    check_estimator(make_selector(name, **params))


@parametrize_classifiers
def test_classifier_passes_estimator_checks(name):
    check_estimator(make_small_classifier(name))


@parametrize_selectors
def test_selector_works_in_pipeline_on_mixed_data(name):
    X, y = make_mixed_frame()
    pipeline = make_pipeline(make_selector(name), make_classifier("knn")).set_output(transform="pandas")
    grid = {f"{pipeline.steps[0][0]}__n_features_to_select": [1, 4]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X, y)
    selector = pickle.loads(pickle.dumps(search.best_estimator_))[0]
    pd.testing.assert_frame_equal(selector.transform(X), X[selector.get_feature_names_out()])
    assert clone(selector).fit(X, y).order_.tolist() == selector.order_.tolist()


@parametrize_classifiers
def test_classifier_handles_mixed_data_and_unseen_category(name):
    X, y = make_mixed_frame()
    fitted = pickle.loads(pickle.dumps(make_small_classifier(name).fit(X, y)))
    assert fitted.score(X, y) > 0.6
    assert set(fitted.predict(X.assign(colour="mauve", a=np.nan))) <= set(y)


@parametrize_classifiers
def test_classifier_reads_codes_as_categories(name):
    codes = np.arange(120) % 6
    X = np.column_stack([codes, codes % 5])
    y = np.isin(codes, [0, 2, 5])
    assert make_small_classifier(name).set_params(nominal=[0]).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("name", mark_slow_selectors("forest"))
def test_selection_invariant_to_data_representation(name):
    X, y = make_data_with_ties(0, 70)
    is_numeric = ~np.isin(np.arange(7), CATEGORICAL_FEATURES)
    permutation = np.random.default_rng(0).permutation(70)
    variants = {
        "float32": (X.astype(np.float32), y),
        "integers": (X.astype(int), y),
        "Fortran order": (np.asfortranarray(X), y),
        "pandas index": (pd.DataFrame(X, index=permutation), pd.Series(y, index=permutation)),
        "sparse": (sparse.csr_matrix(X), y),
        "category names": (np.where(is_numeric, X, (X * 3 + 1) % 5), y),
    }

    expected = select_features(name, X, y, nominal=CATEGORICAL_FEATURES)
    selections = {
        variant: select_features(name, *data, nominal=CATEGORICAL_FEATURES)
        for variant, data in variants.items()
    }
    assert selections == dict.fromkeys(variants, expected)
    text_frame = pd.DataFrame(X).astype(dict.fromkeys(CATEGORICAL_FEATURES, str))
    assert select_features(name, text_frame, y) == expected


@parametrize_selectors
def test_selection_invariant_to_n_jobs(name):
    X, y = make_shifted_classes(0, 600, 9)
    serial = make_selector(name, n_jobs=1).fit(X, y)
    parallel = make_selector(name, n_jobs=2).fit(X, y)
    assert serial.order_.tolist() == parallel.order_.tolist()
    np.testing.assert_array_equal(serial.scores_, parallel.scores_)


@pytest.mark.parametrize("name", [name for name in FITTABLE_SELECTORS if name != "all-features"])
def test_constant_features_ranked_last_and_forced_features_first(name):
    X, y = make_shifted_classes(1, 60, 6)
    X[:, 0] = 3.0
    X[:, 2] = np.nan
    order = select_features(name, X, y, n_features_to_select=99)
    varying_features = [feature for feature in order if feature not in (0, 2)]
    assert varying_features
    assert order[: len(varying_features)] == varying_features
    assert select_features(name, X, y, n_features_to_select=3, keep=[5, 0])[:2] == [5, 0]
    assert select_features(name, X[:, [0, 2]], y, n_features_to_select=1) == [0]


@pytest.mark.parametrize(
    "name",
    [
        "mrmr",
        "jmi",
        "cmim",
        "cmim3",
        "migm",
        "least-squares",
        "l-frfs",
        "fisen",
        "handi",
        "cfs",
        "fcbf",
        "sequential",
    ],
)
def test_greedy_criterion_conditions_on_forced_features(name):
    X, y = make_shifted_classes(2, 600, 4, n_informative=2, shift=1.5)
    X[:, 0] += y
    X[:, 3] = X[:, 0]
    assert select_features(name, X, y, n_features_to_select=2, keep=[3]) == [3, 1]


@pytest.mark.parametrize(
    ("params", "X", "y", "message"),
    [
        ({}, [[0], [1]], [1, 1], "one class"),
        ({}, [[0], [np.inf]], [0, 1], "infinity"),
        ({}, [[0], [1], [2]], [0.5, np.inf, 2.7], "infinity"),
        ({}, [[0], [1], [2]], ["a", None, "b"], "NaN"),
        ({"n_features_to_select": 0}, [[0], [1]], [0, 1], "n_features_to_select"),
        ({"p": 0}, [[0], [1]], [0, 1], "p should be greater than 0"),
        ({"entropy": "luca"}, [[0], [1]], [0, 1], "de-luca"),
        ({"keep": [4]}, [[0], [1]], [0, 1], "no column 4"),
    ],
)
def test_invalid_input_error_names_cause(params, X, y, message):
    with pytest.raises(ValueError, match=message):
        make_selector("fuzzy-entropy").set_params(**params).fit(X, y)
