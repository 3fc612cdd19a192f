"""Tied values, tied distances, fractional sizes and the routing of groups."""

import numpy as np
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_selection import f_classif
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline

import fuzzysel
from fuzzysel import make_classifier, make_selector
from fuzzysel.core.labeled_data import FeatureMatrix
from fuzzysel.core.migration import migrate_config
from fuzzysel.preprocessing.binning import discretize_features
from fuzzysel.selectors import Auto
from fuzzysel.selectors.adapters import adapt_selector
from tests.generated import as_frame, make_shifted_classes


def compute_codes(values, bins):
    """Return each value's index among the non-empty bins of `binning="auto"`."""
    rows = FeatureMatrix(np.array([values], float), np.zeros(1, np.intp))
    return np.unique(discretize_features(rows, bins, "auto").codes[0], return_inverse=True)[1]


@given(values=st.lists(st.integers(-8, 8), min_size=2, max_size=40), bins=st.integers(2, 10))
def test_auto_binning_is_symmetric_and_keeps_a_varying_column(values, bins):
    codes = compute_codes(values, bins)
    negated_codes = compute_codes(np.multiply(values, -0.1), bins)
    assert codes.tolist() == (codes.max() - negated_codes).tolist()
    assert min(len(set(values)), 2) <= codes.max() + 1 <= bins + 1


def test_auto_binning_gives_equal_frequencies_without_ties():
    assert np.bincount(compute_codes(np.arange(100) ** 2, 10)).tolist() == [10] * 10


@pytest.mark.parametrize(("binning", "is_expected_first"), [("auto", True), ("hazen", False)])
def test_column_mostly_at_its_maximum(binning, is_expected_first):
    rng = np.random.default_rng(0)
    y = np.arange(400) < 35
    X = rng.normal(size=(400, 4))
    X[:, 2] = np.where(y, rng.uniform(80, 99, 400), 100)
    assert (make_selector("mrmr", binning=binning).fit(X, y).order_[0] == 2) == is_expected_first


def test_fractional_ties_give_the_mean_over_row_orders():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (12, 3))
    y = np.arange(12) % 2
    selector = make_selector("relieff", k=2, ties="first")
    permutations = [rng.permutation(12) for _ in range(300)]
    scores = [selector.fit(X[rows], y[rows]).scores_ for rows in permutations]
    assert make_selector("relieff", k=2).fit(X, y).scores_ == pytest.approx(np.mean(scores, axis=0), abs=0.02)


@pytest.mark.parametrize("name", ["mim", "auto", "relevant", f_classif])
@pytest.mark.parametrize(("size", "expected_count"), [(0.25, 2), (0.01, 1), (1.0, 10), (1, 1)])
def test_fraction_of_features_is_rounded_down(name, size, expected_count):
    selector = make_selector(name) if isinstance(name, str) else adapt_selector(name)
    selector.set_params(n_features_to_select=size).fit(*make_shifted_classes(0, 40, 10))
    assert selector.get_support().sum() == expected_count


@pytest.mark.parametrize("size", [0.0, 1.5, -0.25])
def test_invalid_fraction_is_rejected(size):
    with pytest.raises(fuzzysel.InputError, match="n_features_to_select"):
        make_selector("mim", n_features_to_select=size)


def test_experiment_converts_fraction_to_count():
    frame = as_frame(*make_shifted_classes(0, 60, 12))
    options = {"classifiers": "lda", "folds": 2, "repeats": 1, "sizes": [], "jobs": 1}
    results = fuzzysel.compare(frame, "mim[n_features_to_select=0.25]", **options)
    assert set(results.summary["size"]) == {3}


def test_search_routes_groups_to_auto(monkeypatch):
    group_counts = []
    rank_features = Auto.rank_features

    def record_group_count(selector, data, context):
        group_counts.append(len(np.unique(data.groups)))
        return rank_features(selector, data, context)

    monkeypatch.setattr(Auto, "rank_features", record_group_count)
    pipeline = make_pipeline(Auto(), make_classifier("lda"))
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(pipeline, {"auto__folds": [2]}, cv=GroupKFold(2), error_score="raise")
        search.fit(*make_shifted_classes(0, 60, 4), groups=np.arange(60) // 3)
    assert group_counts == [10, 10, 20]


def test_format_1_config_keeps_its_binning_ties_and_row_order():
    selectors = [
        "mrmr",
        {"name": "jmi", "tune": {"binning": ["auto", "equal-width"]}},
        {"name": "relieff"},
        {"name": "forest"},
    ]
    config = {"format": 1, "selectors": selectors, "prepare": {"classifiers": {"binning": "auto"}}}
    migrated = migrate_config(config, "config.yaml")
    assert migrated["prepare"] == {
        "row_order": "original",
        "clinical_labels": False,
        "classifiers": {"binning": "hazen"},
    }
    assert migrated["selectors"] == [
        {"name": "mrmr", "label": "mrmr", "binning": "hazen"},
        {"name": "jmi", "tune": {"binning": ["hazen", "equal-width"]}},
        {"name": "relieff", "ties": "first"},
        {"name": "forest", "invariant": False},
    ]


@pytest.mark.parametrize(("size", "expected"), [(3, 3), (0.25, 2), (1.0, 8)])
def test_select_keeps_the_size_of_its_selector(size, expected):
    selector = make_selector("mim", n_features_to_select=size)
    X, y = make_shifted_classes(0, 80, 8)
    results = fuzzysel.select(X, y, selector=selector, classifier="lda", validate=False)
    assert len(results.selected) == expected
    with pytest.raises(fuzzysel.InputError, match="n_features_to_select each determine the size"):
        fuzzysel.select(X, y, selector=selector, tolerance=1)
