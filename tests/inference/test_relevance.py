"""The features' q-values, on few seeds. `python -m benchmarks.relevance` uses many."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency, norm, rankdata, spearmanr

import fuzzysel
from fuzzysel.cli import cli
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.targets import ClassTarget, ContinuousTarget
from fuzzysel.inference import association
from fuzzysel.inference.contrasts import compute_contrasts
from fuzzysel.inference.permutation import N_DRAWS, _compute_jackknife_residuals
from fuzzysel.inference.relevance import (
    _PAIR_ALPHA_FRACTION,
    _compute_pooled_log_p,
    compute_relevance,
    find_interacting_features,
)
from fuzzysel.model_selection.rank_context import RankContext
from fuzzysel.selection.significance_filter import SignificanceFilter
from fuzzysel.selectors.relevant import AsymptoticRelevance, Relevant
from tests.generated import as_frame, make_shifted_classes
from tests.regression_signals import REGRESSION_NULL_CASES, REGRESSION_RELEVANCE_CASES
from tests.signals import NULL_CASES, RELEVANCE_CASES, evaluate_discoveries


def make_numeric_data(columns, y):
    return LabeledData(columns, np.zeros(len(columns), np.intp), ClassTarget(y, np.arange(y.max() + 1)))


@pytest.mark.parametrize(
    "make_case",
    RELEVANCE_CASES + [pytest.param(case, marks=pytest.mark.slow) for case in REGRESSION_RELEVANCE_CASES],
)
def test_q_values_have_power_and_control_false_discovery_rate(make_case):
    power, false_discovery_rate = np.mean(
        [evaluate_discoveries(make_case, seed) for seed in range(20)], axis=0
    )
    assert power > 0.7
    assert false_discovery_rate < 0.18  # the target of 0.1, plus three standard errors


@pytest.mark.slow
@pytest.mark.parametrize("cases", [NULL_CASES, REGRESSION_NULL_CASES], ids=["classification", "regression"])
def test_q_values_control_false_discovery_rate_under_global_null(cases):
    has_discovery = np.zeros((len(cases), 10))
    for case_index, make_case in enumerate(cases):
        for seed in range(10):
            _, has_discovery[case_index, seed] = evaluate_discoveries(make_case, seed)
    assert has_discovery.mean() < 0.16
    assert has_discovery.sum(axis=1).max() <= 5


@pytest.mark.parametrize(
    ("observed", "expected"),
    [(-1.0, 7 / 7), (0.75, 5 / 7), (2.5, 2 / 7), (4.0, 1 / 7 * norm.sf(4.0) / norm.sf(2.5))],
    ids=["below-all", "between", "tied-with-maximum", "above-all"],
)
def test_pooled_p_value_counts_observed_draw(observed, expected):
    null_draws = np.array([[0.0, 1.0, 2.0], [0.5, 1.5, 2.5]], np.float32)
    log_p = _compute_pooled_log_p(np.array([observed], np.float32), null_draws)
    assert np.exp(log_p) == pytest.approx([expected])


def test_q_value_of_single_feature_is_fraction_of_all_draws():
    X, y = make_shifted_classes(0, 60, 1, shift=0.3)
    [q_value] = compute_relevance(make_numeric_data(X.T, y)).q_values
    n_as_extreme = q_value * (1 - _PAIR_ALPHA_FRACTION) * N_DRAWS
    assert 0.1 < q_value < 1
    assert n_as_extreme == pytest.approx(round(n_as_extreme))


@pytest.mark.parametrize("n_rows", [60, 300])
def test_chi_square_statistics_match_spearman_and_pearson(n_rows):
    X, y = make_shifted_classes(0, n_rows, 3)
    X = X.round()
    labels = compute_contrasts(make_numeric_data(X.T, y).target)
    contrasts = (labels - labels.mean(axis=0))[:, None]

    ranks = association.compute_scaled_ranks(X.T)
    assert ranks == pytest.approx((2 * rankdata(X.T, axis=1) - 1) / n_rows - 1, abs=1e-6)
    expected = [n_rows * spearmanr(column, y).statistic ** 2 for column in X.T]
    assert association.compute_chi_square(ranks, contrasts)[:, 0] == pytest.approx(expected, rel=1e-4)

    codes = np.unique(X[:, 0], return_inverse=True)[1]
    pearson = chi2_contingency(pd.crosstab(codes, y)).statistic
    assert association.compute_contingency_chi_square(codes, contrasts)[0] == pytest.approx(pearson, rel=1e-4)


def test_jackknife_residuals_match_fit_to_other_blocks():
    rng = np.random.default_rng(0)
    block_ids = np.arange(120) % 8
    basis = np.linalg.qr(rng.normal(size=(120, 5)))[0]
    labels = rng.normal(size=(120, 2))
    residuals = _compute_jackknife_residuals(labels - basis @ (basis.T @ labels), basis, block_ids)
    for block in range(8):
        in_block = block_ids == block
        coefficients = np.linalg.lstsq(basis[~in_block], labels[~in_block], rcond=None)[0]
        assert residuals[in_block] == pytest.approx(labels[in_block] - basis[in_block] @ coefficients)


def test_threshold_of_forced_feature_is_not_relevant():
    rng = np.random.default_rng(0)
    age = rng.uniform(20, 80, 1000)
    y = (rng.logistic(size=1000) < 4.0 * (age >= 65) - 2).astype(np.intp)
    data = make_numeric_data(np.array([age, age >= 65, age // 10]), y)
    assert compute_relevance(data, [0]).q_values[1:].min() > 0.1


@pytest.mark.slow
def test_relevant_features_are_detected_after_merging_classes():
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(10, 1500))
    y = rng.permutation(1500) % 300
    columns[:2] += rng.normal(size=(2, 300))[:, y]
    data = make_numeric_data(columns, y)
    assert association.limit_problem_size(data).n_classes == 200
    assert np.flatnonzero(compute_relevance(data).q_values < 0.01).tolist() == [0, 1]


def test_relevant_selector_support_follows_q_values_and_may_be_empty():
    selector = fuzzysel.make_selector("relevant", fdr=0.01).fit(*make_shifted_classes(0))
    expected = [True] * 3 + [False] * 17
    assert selector.get_support().tolist() == expected
    assert (selector.q_values_ <= 0.01).tolist() == expected
    assert not selector.fit(*make_shifted_classes(0, n_informative=0)).get_support().any()


@pytest.fixture(scope="module")
def regression_data():
    """The target increases with x0 and decreases with x1, x2 and x3 interact, and the noise is heavy-tailed."""
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(12, 400))
    y = columns[0] - columns[1] + 2 * columns[2] * columns[3] + rng.standard_t(2, 400)
    return LabeledData(columns, np.zeros(12, np.intp), ContinuousTarget(y))


def test_relevance_for_continuous_target_has_direction_and_partner(regression_data):
    result = compute_relevance(regression_data)
    assert np.flatnonzero(result.q_values < 0.01).tolist() == [0, 1, 2, 3]
    assert np.sign(result.class_shifts[:2]).tolist() == [[1], [-1]]
    assert result.interaction_partners[:4].tolist() == [-1, -1, 3, 2]
    assert find_interacting_features(regression_data, level=0.01).tolist() == [2, 3]


@pytest.mark.parametrize("selector", [Relevant(fdr=0.01), AsymptoticRelevance(n_features_to_select=4)])
def test_selectors_rank_features_for_continuous_target(selector, regression_data):
    ranking = selector.rank_imputed(regression_data, RankContext())
    assert "regression" in selector.supported_targets
    assert sorted(ranking.order[: ranking.n_selected]) == [0, 1, 2, 3]


def test_significance_filter_selects_nothing_for_unrelated_continuous_target(regression_data):
    noise = regression_data.take_features(np.arange(4, 12))
    ranking = SignificanceFilter(selector=AsymptoticRelevance()).rank_imputed(noise, RankContext())
    assert ranking.global_null_p_value > 0.05
    assert ranking.n_selected == 0


@pytest.fixture(scope="module")
def frame():
    """x0 has a positive effect and x1 a negative one, x2 and x3 interact, and `proxy` is x0 plus noise."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 12))
    y = rng.logistic(size=600) < 2 * X[:, 0] - X[:, 1] + 2 * X[:, 2] * X[:, 3]
    return as_frame(X, np.where(y, "yes", "no"), proxy=X[:, 0] + rng.normal(size=600))


@pytest.mark.slow
def test_select_with_fdr_reports_relevant_features_with_direction_and_partner(frame, tmp_path, capsys):
    data_path = tmp_path / "data.csv"
    output_directory = tmp_path / "out"
    frame.to_csv(data_path, index=False)
    arguments = ["select", str(data_path), "--fdr", "0.01", "--no-validate", "--out", str(output_directory)]
    cli.main(arguments, standalone_mode=False)

    selected = pd.read_csv(output_directory / "selected.csv")["feature"].tolist()
    assert set(selected) == {"x0", "x1", "x2", "x3", "proxy"}
    relevance = pd.read_csv(output_directory / "relevance.csv", index_col="feature", keep_default_na=False)
    assert len(relevance) == 13
    assert relevance.q_value.is_monotonic_increasing
    assert relevance.index[relevance.q_value <= 0.01].tolist() == selected
    assert relevance.direction[["x0", "x1"]].tolist() == ["higher in yes", "lower in yes"]
    assert relevance.partner[["x0", "x2", "x3"]].tolist() == ["", "x3", "x2"]

    for text in capsys.readouterr().out, (output_directory / "report.html").read_text("utf-8"):
        unwrapped_text = " ".join(text.split())
        for fragment in ("false discovery rate of 1%", "q-value", "partner"):
            assert fragment in unwrapped_text
    assert fuzzysel.run(output_directory / "config.yaml").selected["feature"].tolist() == selected


def test_proxy_of_forced_feature_is_not_relevant(frame):
    q_values = []
    for seed in range(3):  # a q-value near 0.01 varies with the permutations
        results = fuzzysel.select(frame, fdr=0.01, keep="x0", classifier="lda", validate=False, seed=seed)
        assert set(results.selected["feature"]) - {"proxy"} == {"x0", "x1", "x2", "x3"}
        q_values.append(results.tables["relevance"].set_index("feature").q_value)
    assert np.isnan(q_values[0]["x0"])
    assert np.median([values["proxy"] for values in q_values]) > 0.01


def test_select_with_fdr_is_empty_on_noise():
    noise = as_frame(*make_shifted_classes(0, n_informative=0))
    results = fuzzysel.select(noise, fdr=0.05, folds=3, repeats=1, jobs=1)
    assert results.selected.empty
    assert not results.record["select"]["signal"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fdr": 0.1, "features": 3}, "only one"),
        ({"fdr": 0.1, "tolerance": 1}, "only one"),
        ({"fdr": 0.1, "selector": "jmi"}, "cannot go with"),
        ({"fdr": 10}, "fdr"),
        ({"fdr": 0}, "fdr"),
        ({"tolerance": -1}, "0 or more"),
        ({"tolerance": 1, "selector": "relevant"}, "own rule"),
    ],
)
def test_select_rejects_invalid_size_criteria(options, message):
    with pytest.raises(ValueError, match=message):
        fuzzysel.select("iris", **options)
