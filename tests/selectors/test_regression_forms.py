"""The selectors' regression forms equal their literal formulas, and the values of scikit-learn, SciPy and Weka."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.integrate import quad
from sklearn.datasets import load_diabetes
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import RFE, f_regression, r_regression
from sklearn.linear_model import ElasticNet, Ridge, lars_path

from fuzzysel import fuzzy, make_selector
from fuzzysel.model_selection.rank_context import RankContext
from fuzzysel.selectors.adapters import adapt_selector
from tests import literal
from tests.generated import CATEGORICAL_FEATURES, make_data_with_ties
from tests.selectors.regression_data import (
    compute_scores,
    make_continuous_data,
    make_linear_data,
    make_tied_regression_data,
    rank_continuous,
)

SEEDS = st.integers(0, 10_000)
# From ReliefFAttributeEval with its defaults, on scikit-learn's unscaled diabetes data.
WEKA_DIABETES_WEIGHTS = [
    -0.002732495088,
    -0.000199358346,
    0.009086495715,
    0.001733674692,
    -0.000183586219,
    0.000999463558,
    -0.002152101076,
    0.002766816123,
    0.004619034837,
    -0.001931486171,
]


def assert_matches_literal(name, X, y, n_selected=7, nominal=CATEGORICAL_FEATURES, **params):
    literal_params = {"neighbours" if key == "k" else key: value for key, value in params.items()}
    reference = getattr(literal, f"{name.replace('-', '_')}_regression")
    expected_features, expected_scores = reference(X, y, n_selected, nominal, **literal_params)
    ranking = rank_continuous(name, X, y, nominal, n_features_to_select=n_selected, **params)
    assert ranking.order[:n_selected].tolist() == (
        expected_features or [0]
    )  # an empty reduct keeps one feature
    assert ranking.scores[: len(expected_scores)] == pytest.approx(expected_scores, abs=1e-10)


def standardize_values(values):
    return (values - values.mean(axis=0)) / values.std(axis=0)


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("f-information", {}),
        ("l-frfs", {}),
        ("l-frfs", {"scale": False}),
        ("frfs", {}),
        ("frfs", {"neighbours": 3}),
        pytest.param("frfs", {"relation": "gaussian", "t_norm": "product"}, marks=pytest.mark.slow),
        pytest.param("frfs", {"relation": "triangular", "t_norm": "min"}, marks=pytest.mark.slow),
        ("relieff", {}),
        ("relieff", {"k": 3, "ties": "first"}),
        ("relieff", {"k": 99}),
    ],
    ids=str,
)
@settings(max_examples=10)
@given(seed=SEEDS, n_rows=st.integers(8, 24))
def test_regression_form_matches_literal_formula(name, params, seed, n_rows):
    assert_matches_literal(name, *make_tied_regression_data(seed, n_rows), **params)


@pytest.mark.parametrize("name", ["l-frfs", "frfs", "relieff"])
def test_regression_form_matches_literal_formula_across_feature_batches(name):
    assert_matches_literal(name, *make_tied_regression_data(1, 15, 270), n_selected=2)


@pytest.mark.parametrize("n_rows", [90, pytest.param(1030, marks=pytest.mark.slow)])
def test_rrelieff_matches_literal_formula_when_most_distances_tie(n_rows):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 3, (n_rows, 5)).astype(float)
    assert_matches_literal("relieff", X, X[:, 0] + rng.normal(size=n_rows), n_selected=5)


def test_rrelieff_matches_weka():
    X, y = load_diabetes(return_X_y=True, scaled=False)
    assert compute_scores("relieff", X, y) == pytest.approx(WEKA_DIABETES_WEIGHTS, abs=1e-11)


def test_rrelieff_omits_miss_term_when_all_neighbours_have_equal_target():
    X = np.array([[0, 0], [0, 0.2], [1, 0.8], [1, 1]])
    assert compute_scores("relieff", X, X[:, 0], k=1) == pytest.approx([0, -0.2])


@pytest.mark.parametrize("name", ["frfs", "l-frfs"])
def test_two_valued_target_gives_classification_reduct(name):
    X, y = make_data_with_ties(5, 60, n_classes=2)
    expected = make_selector(name, nominal=CATEGORICAL_FEATURES).fit(X, y)
    ranking = rank_continuous(name, X, 7.5 * y)
    assert ranking.order.tolist() == expected.order_.tolist()
    assert ranking.scores == pytest.approx(expected.scores_[expected.order_])


def test_positive_region_uses_own_concept_with_other_implicator():
    X, y = make_linear_data(0, 30, 3)
    space = fuzzy.ApproximationSpace(make_continuous_data(X, y), implicator=fuzzy.kleene_dienes_implicator)
    differences = np.array(literal.compute_scaled_distances(X, ()))
    expected = np.maximum(differences, literal.compute_target_similarity(y)).min(axis=2)
    assert space.positive_region() == pytest.approx(expected)


def test_f_information_partitions_target_as_crisp_feature():
    X, y = make_tied_regression_data(1)
    target_bins = np.digitize(standardize_values(y), [-0.5, 0.5])
    expected = make_selector("f-information", partition="crisp", n_features_to_select=7).fit(X, target_bins)
    assert compute_scores("f-information", X, y, partition="crisp") == pytest.approx(expected.scores_)


def test_f_information_matches_literal_formula_without_numeric_features():
    assert_matches_literal("f-information", *make_tied_regression_data(1), nominal=range(7))


def test_univariate_scores_match_scikit_learn():
    X, y = make_linear_data(0, 80, 12)
    assert compute_scores("f-test", X + 1e6, y) == pytest.approx(f_regression(X, y)[0], rel=1e-7)
    assert compute_scores("correlation", X + 1e6, y) == pytest.approx(abs(r_regression(X, y)), rel=1e-7)


@pytest.mark.parametrize("name", ["correlation", "f-test"])
@pytest.mark.parametrize("first_column", [None, 3.0, np.nan], ids=["varying", "constant", "missing"])
def test_fit_on_large_array_independent_of_memory_layout(name, first_column):
    X, y = make_linear_data(0, 203, 170)
    X[:, -1] = X[:, 1]
    if first_column is not None:
        X[:, 0] = 3.0
        X[-1, 0] = first_column
    expected = make_selector(name).fit(np.asfortranarray(X), y)
    actual = make_selector(name).fit(X, y)
    assert actual.order_.tolist() == expected.order_.tolist()
    assert actual.scores_ == pytest.approx(expected.scores_)
    assert actual.transform(X).tolist() == expected.transform(X).tolist()


def test_correlation_scores_nominal_feature_by_best_indicator():
    X, y = make_tied_regression_data(1)
    expected = abs(r_regression(literal.encode_one_hot(X[:, 1]).T, y)).max()
    assert compute_scores("correlation", X, y, nominal=[1])[1] == pytest.approx(expected)


def compute_log_p_value(statistic, *degrees_of_freedom):
    """Integrate the F density relative to its value at `statistic`, so that nothing underflows."""
    log_density = stats.f(*degrees_of_freedom).logpdf
    log_scale = log_density(statistic)
    integral, _ = quad(lambda value: np.exp(log_density(value) - log_scale), statistic, statistic + 500)
    return log_scale + np.log(integral)


@pytest.mark.parametrize(("n_categories", "effect"), [(2, 0.1), (6, 0.2), (40, 2.0)])
def test_f_test_preserves_p_value_of_nominal_feature(n_categories, effect):
    n_rows = 3000
    rng = np.random.default_rng(0)
    codes = rng.integers(n_categories, size=n_rows)
    y = effect * standardize_values(codes % 3) + rng.normal(size=n_rows)
    anova = stats.f_oneway(*(y[codes == code] for code in range(n_categories)))
    [statistic] = compute_scores("f-test", codes[:, None], y, nominal=[0])
    expected = compute_log_p_value(anova.statistic, n_categories - 1, n_rows - n_categories)
    assert compute_log_p_value(statistic, 1, n_rows - 2) == pytest.approx(expected, rel=1e-7)


def test_f_test_scores_perfect_fit_as_infinite_and_identifier_as_zero():
    codes = np.arange(12) % 3
    y = np.array([0.1, 0.7, 0.3])[codes]
    X = np.column_stack([3 * y + 1, codes, np.arange(12)])
    assert compute_scores("f-test", X, y, nominal=[1, 2]).tolist() == [np.inf, np.inf, 0]


@pytest.mark.parametrize(("n_rows", "n_features"), [(60, 25), (30, 300), (200, 140)])
@pytest.mark.parametrize(
    "seed", [0, pytest.param(1, marks=pytest.mark.slow), pytest.param(2, marks=pytest.mark.slow)]
)
def test_lasso_entry_order_and_penalties_match_lars_path(seed, n_rows, n_features):
    X, y = make_linear_data(seed, n_rows, n_features)
    penalties, _, coefficients = lars_path(standardize_values(X), standardize_values(y), method="lasso")
    is_active = coefficients != 0
    entry_steps = is_active.argmax(axis=1)
    entered = np.flatnonzero(is_active.any(axis=1))
    expected_order = entered[np.argsort(entry_steps[entered])]
    ranking = rank_continuous("lasso", X, y, nominal=())
    assert ranking.order[: len(entered)].tolist() == expected_order.tolist()
    assert ranking.scores[: len(entered)] == pytest.approx(
        penalties[entry_steps[expected_order] - 1], abs=1e-9
    )
    assert sorted(ranking.order) == list(range(n_features))


def test_lasso_ranks_duplicate_after_independent_features():
    X, y = make_linear_data(0, 60, 5)
    expected = rank_continuous("lasso", X, y, nominal=()).order.tolist()
    with_duplicate = np.column_stack([X, -3 * X[:, expected[0]]])
    assert rank_continuous("lasso", with_duplicate, y, nominal=()).order.tolist() == [*expected, 5]


def test_elastic_net_feature_enters_near_its_score():
    X, y = make_linear_data(0, 60, 6)
    ranking = rank_continuous("lasso", X, y, nominal=(), l1_ratio=0.3, n_features_to_select=4)
    for feature, penalty in zip(ranking.order, ranking.scores, strict=True):
        models = [ElasticNet(penalty * factor, l1_ratio=0.3, tol=1e-10) for factor in (1.02, 0.98)]
        is_active = [
            model.fit(standardize_values(X), standardize_values(y)).coef_[feature] != 0 for model in models
        ]
        assert is_active == [False, True]


def test_forest_matches_scikit_learn():
    X, y = make_linear_data(0, 60, 5)
    forest = RandomForestRegressor(5, random_state=0).fit(literal.scale_min_max(X), literal.scale_min_max(y))
    selector = make_selector("forest", n_estimators=5, invariant=False)
    assert selector.score_features(make_continuous_data(X, y)) == pytest.approx(forest.feature_importances_)


def test_adapters_pass_continuous_target_to_user_code():
    X, y = make_linear_data(0, 60, 6)
    expected_orders = [
        (f_regression, np.argsort(-f_regression(X, y)[0])),
        (Ridge(), np.argsort(-abs(Ridge().fit(X, y).coef_))),
        (RFE(Ridge()), np.argsort(RFE(Ridge(), n_features_to_select=1).fit(X, y).ranking_)),
    ]
    for user_object, expected in expected_orders:
        selector = adapt_selector(user_object)
        assert "regression" in selector.supported_targets
        assert (
            selector.rank_features(make_continuous_data(X, y), RankContext()).order.tolist()
            == expected.tolist()
        )
