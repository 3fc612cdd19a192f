"""Tests that the optimised selectors match the reference implementations in `tests.literal`, on generated data."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fuzzysel import make_selector
from tests import literal
from tests.generated import CATEGORICAL_FEATURES, make_data_with_ties

SEEDS = st.integers(0, 10_000)
N_FEATURES = 7  # the default of `make_data_with_ties`


def get_reference_implementation(name):
    return getattr(literal, name.replace("-", "_"))


def assert_matches_reference(name, reference, X, y, nominal=CATEGORICAL_FEATURES, **params):
    """Assert that the selector `name` reproduces the features and scores in `reference`.

    A constant column is prepended to `X`, which must only shift the feature indices by 1.
    """
    expected_features, expected_scores = reference
    X_with_constant = np.column_stack([np.full(len(y), 7.0), X])
    selector = make_selector(
        name, n_features_to_select=X.shape[1], nominal=[f + 1 for f in nominal], **params
    )
    selector.fit(X_with_constant, y)
    selected = selector.order_[: selector.n_features_] - 1
    assert selected.tolist() == (expected_features or [0])  # an empty reduct falls back to one feature
    assert selector.scores_[1:][expected_features] == pytest.approx(expected_scores, abs=1e-9)


@pytest.mark.filterwarnings("ignore:the reduct is empty")
@pytest.mark.parametrize(
    "name",
    [
        "fuzzy-entropy",
        "relieff",
        "fwrfs",
        "l-frfs",
        "ffs-rrd",
        "fisen",
        "fnrs",
        "nrs",
        "handi",
        "multisurf",
        "f-test",
        "f-information",
        "rough-quickreduct",
        "fuzzy-rough-quickreduct",
    ],
)
@given(seed=SEEDS)
def test_selector_matches_reference_with_defaults(name, seed):
    X, y = make_data_with_ties(seed)
    reference = get_reference_implementation(name)(X, y, N_FEATURES, CATEGORICAL_FEATURES)
    assert_matches_reference(name, reference, X, y)


@pytest.mark.parametrize(
    ("relation", "t_norm"), [("linear", "lukasiewicz"), ("gaussian", "product"), ("triangular", "min")]
)
@given(seed=SEEDS, neighbours=st.sampled_from([1, 3, 40]))
def test_frfs_matches_reference(relation, t_norm, seed, neighbours):
    X, y = make_data_with_ties(seed)
    params = {"relation": relation, "t_norm": t_norm, "neighbours": neighbours}
    reference = literal.frfs(X, y, N_FEATURES, CATEGORICAL_FEATURES, **params)
    assert_matches_reference("frfs", reference, X, y, **params)


@pytest.mark.filterwarnings("ignore:the reduct is empty")
@pytest.mark.parametrize("name", ["fwrfs", "l-frfs"])
@given(seed=SEEDS, multiplier=st.sampled_from([0.01, 1, 40]))
def test_unscaled_relations_do_not_overflow(name, seed, multiplier):
    X, y = make_data_with_ties(seed)
    X *= multiplier
    reference = get_reference_implementation(name)(X, y, N_FEATURES, CATEGORICAL_FEATURES, scale=False)
    assert_matches_reference(name, reference, X, y, scale=False)


@given(
    seed=SEEDS, alpha=st.sampled_from([0, 0.1, 0.25, 0.6, 1]), reading=st.sampled_from(["radius", "printed"])
)
def test_fnce_matches_reference(seed, alpha, reading):
    X, y = make_data_with_ties(seed)
    params = {"alpha": alpha, "beta": 0.01, "reading": reading}
    reference = literal.fnce(X, y, N_FEATURES, CATEGORICAL_FEATURES, **params)
    assert_matches_reference("fnce", reference, X, y, **params)


@given(seed=SEEDS)
def test_fnrs_matches_reference_with_partial_inclusion(seed):
    X, y = make_data_with_ties(seed)
    params = {"cut": 0.5, "inclusion": 0.6}
    reference = literal.fnrs(X, y, N_FEATURES, CATEGORICAL_FEATURES, **params)
    assert_matches_reference("fnrs", reference, X, y, **params)


def test_fnce_matches_reference_when_features_change_no_granule():
    X = np.random.default_rng(2).lognormal(size=(16, 60))
    y = np.arange(16) % 2
    params = {"alpha": 0.2, "beta": 0, "reading": "printed"}
    selected, scores = literal.fnce(X, y, 60, **params)
    n_distinct_scores = len(set(np.round(scores, 12)))
    assert n_distinct_scores < len(scores) - 5
    assert_matches_reference("fnce", (selected, scores), X, y, nominal=(), **params)


@pytest.mark.parametrize(
    "name", ["l-frfs", "fnce", "fisen", "fnrs", "fwrfs", "f-information", "nrs", "handi"]
)
@pytest.mark.parametrize(("n_rows", "n_features"), [pytest.param(2100, 6, marks=pytest.mark.slow), (30, 270)])
def test_selector_matches_reference_across_blocks(name, n_rows, n_features):
    X, y = make_data_with_ties(n_rows, n_rows, n_features)
    expected_features, expected_scores = get_reference_implementation(name)(X, y, 3, CATEGORICAL_FEATURES)
    selector = make_selector(name, n_features_to_select=3, nominal=CATEGORICAL_FEATURES).fit(X, y)
    assert selector.order_.tolist() == expected_features
    assert selector.scores_[expected_features] == pytest.approx(expected_scores, abs=1e-9)


@pytest.mark.parametrize(
    "name", ["mim", "mifs", "mifs-u", "mrmr", "cife", "mri", "jmi", "jmim", "cmim", "wrfs"]
)
@pytest.mark.parametrize(("seed", "n_categories"), [(0, 2), (1, 3), (2, 5), (3, 9), (4, 30)])
def test_information_criterion_matches_reference(name, seed, n_categories):
    X, y = make_data_with_ties(seed)
    codes = X % n_categories
    # A numeric feature with more than 10 distinct values would be binned.
    nominal = range(N_FEATURES) if n_categories > 10 else CATEGORICAL_FEATURES
    reference = literal.select_by_information_criterion(name, codes, y, N_FEATURES)
    assert_matches_reference(name, reference, codes, y, nominal=nominal)


@pytest.mark.parametrize("name", ["jmi3", "cmim3"])
@pytest.mark.parametrize("shrinkage", ["corrected", "paper"])
@pytest.mark.parametrize("seed", range(4))
def test_shrinkage_criterion_matches_reference(name, shrinkage, seed):
    X, y = make_data_with_ties(seed)
    codes = X % 4
    reference = literal.select_third_order(
        codes, y, N_FEATURES, conditional=name == "cmim3", corrected=shrinkage == "corrected"
    )
    assert_matches_reference(name, reference, codes, y, shrinkage=shrinkage)


def test_f_information_measures_satisfy_identities():
    X, y = make_data_with_ties(0, 80)

    def compute_relevance(measure, alpha=1, **params):
        selector = make_selector(
            "f-information", measure=measure, alpha=alpha, beta=0, n_features_to_select=N_FEATURES, **params
        )
        return selector.fit(X, y).scores_

    assert compute_relevance("m", 1) == pytest.approx(compute_relevance("v"))
    assert compute_relevance("m", 0.5) == pytest.approx(compute_relevance("i", 0.5) / 2)
    assert compute_relevance("chi", 2) == pytest.approx(2 * compute_relevance("i", 2))
    assert compute_relevance("renyi", 2) == pytest.approx(np.log2(1 + compute_relevance("chi", 2)))
    assert compute_relevance("i", 1) == pytest.approx(compute_relevance("mi") * np.log(2))
    mutual_information = [literal.compute_mutual_information([x], [y]) for x in X.T]
    assert compute_relevance("mi", partition="crisp", nominal=True) == pytest.approx(mutual_information)


def test_least_squares_matches_forward_ridge_regression():
    n_rows = 80
    ridge = 0.3
    X, y = make_data_with_ties(3, n_rows, n_classes=2)
    Z = (X - X.mean(0)) / X.std(0)
    target = y - 0.5

    def compute_explained_variation(feature, selected):
        A = Z[:, [*selected, feature]]
        gram = A.T @ A / n_rows + ridge * np.eye(A.shape[1])
        return target @ A @ np.linalg.solve(gram, A.T @ target)

    expected, _ = literal.select_greedily(N_FEATURES, N_FEATURES, compute_explained_variation)
    selector = make_selector("least-squares", n_features_to_select=N_FEATURES, near_copy=1).fit(X, y)
    assert selector.order_.tolist() == expected


@pytest.mark.parametrize("seed", range(4))
def test_capped_cmim_matches_reference(seed):
    X, y = make_data_with_ties(seed)
    codes = X % 4
    reference = literal.select_by_information_criterion("capped cmim", codes, y, N_FEATURES)
    assert_matches_reference("cmim", reference, codes, y, capped=True)


@pytest.mark.parametrize(
    ("n_rows", "n_features", "k"),
    [pytest.param(1101, 7, 10, marks=pytest.mark.slow), (555, 9, 10), (70, 300, 10), (200, 7, 40), (9, 7, 1)],
)
def test_relieff_matches_reference_across_tiles_and_neighbour_counts(n_rows, n_features, k):
    X, y = make_data_with_ties(n_rows, n_rows, n_features)
    reference = literal.relieff(X, y, n_features, CATEGORICAL_FEATURES, neighbours=k)
    assert_matches_reference("relieff", reference, X, y, k=k)


@pytest.mark.parametrize("ties", ["fractional", "first"])
@pytest.mark.parametrize("n_rows", [90, pytest.param(1030, marks=pytest.mark.slow)])
def test_relieff_matches_reference_when_most_distances_tie(ties, n_rows):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 3, (n_rows, 5)).astype(float)
    y = rng.integers(0, 3, n_rows)
    reference = literal.relieff(X, y, 5, CATEGORICAL_FEATURES, ties=ties)
    assert_matches_reference("relieff", reference, X, y, ties=ties)


def test_f_information_matches_reference_without_stored_memberships(monkeypatch):
    monkeypatch.setattr("fuzzysel.selectors.f_information._MAX_STORED_VALUES", 0)
    X, y = make_data_with_ties(0)
    reference = literal.f_information(X, y, N_FEATURES, CATEGORICAL_FEATURES)
    assert_matches_reference("f-information", reference, X, y)
