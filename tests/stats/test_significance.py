"""Confidence intervals, paired tests, tests over datasets and Holm's adjustment."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.model_selection import PredefinedSplit
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

import fuzzysel
from fuzzysel.metrics.intervals import compute_wilson_interval
from fuzzysel.stats.multiple_testing import HypothesisFamilies, adjust_holm
from fuzzysel.stats.over_datasets import compare_selectors, rank_selectors
from fuzzysel.stats.significance import _compute_exact_p_value
from tests.generated import as_frame, make_shifted_classes

NEMENYI_Q_FOR_FOUR_SELECTORS = 2.569  # Demšar's Table 5


def run_comparison(frame=None, **options):
    if frame is None:
        frame = as_frame(*make_shifted_classes(0))
    return fuzzysel.compare(
        frame, ["mim", "luukka"], classifiers="knn", metrics="accuracy", features=3, sizes=[], **options
    )


def get_split_scores(results):
    return results.scores.pivot(index="split", columns="selector", values="value")


def make_families(scores, baseline=None):
    return HypothesisFamilies(scores.mean().to_dict(), (), baseline)


@pytest.mark.parametrize(("variance", "n_effective_splits"), [("calibrated", 10), ("nadeau-bengio", 30)])
def test_corrected_t_matches_formula(variance, n_effective_splits):
    results = run_comparison(tests={"name": "corrected-t", "variance": variance})
    scores = get_split_scores(results)
    differences = scores["mim"] - scores["luukka"]
    statistic = differences.mean() / np.sqrt(differences.var() * (1 / n_effective_splits + 1 / 9))
    p_value = 2 * stats.t.sf(abs(statistic), n_effective_splits - 1)
    assert results.tests[["statistic", "p_value"]].iloc[0].tolist() == pytest.approx([statistic, p_value])


def test_corrected_t_counts_half_splits_as_two_folds():
    results = run_comparison(protocol="half-splits[repeats=20]", tests="corrected-t")
    scores = get_split_scores(results)
    differences = scores["mim"] - scores["luukka"]
    statistic = differences.mean() / np.sqrt(differences.var() * (1 / 2 + 1))
    assert results.tests.p_value.item() == pytest.approx(2 * stats.t.sf(abs(statistic), 19))


def test_interval_is_wilson_at_effective_sample_size():
    results = run_comparison()
    scores = get_split_scores(results)["mim"]
    variance = scores.var() * (1 / 10 + 1 / 9)
    n_trials = min(200, scores.mean() * (1 - scores.mean()) / variance)
    expected = proportion_confint(scores.mean() * n_trials, n_trials, method="wilson")
    row = results.summary.iloc[0]
    assert [row.ci_low, row.ci_high] == pytest.approx(expected)


def test_mcnemar_counts_each_row_once_regardless_of_repeats():
    one_repeat = run_comparison(tests="mcnemar", repeats=1)
    eight_repeats = run_comparison(tests="mcnemar", repeats=8)
    row = one_repeat.tests.iloc[0]
    first_accuracy, second_accuracy = one_repeat.summary["mean"]
    assert row.wins - row.losses == pytest.approx(200 * (first_accuracy - second_accuracy))
    assert row.p_value == eight_repeats.tests.p_value[0]
    assert row.p_value == pytest.approx(stats.binomtest(int(row.wins), int(row.wins + row.losses)).pvalue)


def test_mcnemar_and_interval_count_groups():
    X, y = make_shifted_classes(0, n_samples=30, shift=5)
    frame = as_frame(X.repeat(10, axis=0), y.repeat(10), subject=np.arange(30).repeat(10))
    results = run_comparison(frame, group="subject")
    row = results.tests.query("test == 'mcnemar'").iloc[0]
    assert 0 < row.wins + row.losses <= 30
    assert results.summary.ci_low[0] == pytest.approx(proportion_confint(30, 30, method="wilson")[0])


def test_leave_one_out_has_no_t_test_and_no_interval():
    results = run_comparison(protocol="loo")
    row = results.tests.query("test == 'corrected-t'").iloc[0]
    assert np.isnan([row.p_value, *results.summary.ci_low]).all()
    assert "no calibrated test" in row.note


def test_holm_matches_statsmodels_and_ignores_nan():
    p_values = np.array([0.04, 0.001, np.nan, 0.3, 0.04, 0.9])
    is_defined = ~np.isnan(p_values)
    adjusted = adjust_holm(p_values)
    assert adjusted[is_defined] == pytest.approx(multipletests(p_values[is_defined], method="holm")[1])
    assert np.isnan(adjusted[2])


@pytest.mark.parametrize(("wins", "losses"), [(0, 1), (0, 8), (3, 4), (12, 31), (9, 1)])
def test_wilson_interval_and_exact_p_value_match_scipy(wins, losses):
    expected = stats.binomtest(wins, wins + losses)
    assert _compute_exact_p_value(wins, losses) == pytest.approx(expected.pvalue)
    interval = compute_wilson_interval(wins / expected.n, expected.n)
    assert interval == pytest.approx(expected.proportion_ci(method="wilson"))


def test_exact_p_value_is_one_without_discordant_rows():
    assert _compute_exact_p_value(0, 0) == 1


def test_tests_over_datasets_match_scipy():
    values = np.random.default_rng(0).random((14, 4)) + np.array([0.6, 0, 0, 0])
    scores = pd.DataFrame(values, columns=list("abcd"))
    families = make_families(scores)
    tests = compare_selectors(scores, families)
    friedman = tests.query("test == 'friedman'").iloc[0]
    wilcoxon = tests.query("test == 'wilcoxon'").iloc[0]
    assert friedman.p_value == pytest.approx(stats.friedmanchisquare(*values.T).pvalue)
    assert wilcoxon.p_value == pytest.approx(stats.wilcoxon(scores.a, scores.b).pvalue)
    assert wilcoxon.wins == (scores.a > scores.b).sum()

    ranks = rank_selectors(scores)
    assert ranks.mean_rank.idxmin() == 0
    expected_difference = NEMENYI_Q_FOR_FOUR_SELECTORS * np.sqrt(20 / 84)
    assert ranks.critical_difference[0] == pytest.approx(expected_difference, abs=1e-3)
    assert "too few" in compare_selectors(scores[:3], families).note[0]


def test_rank_tests_match_demsar_example():
    """The ranks of his Table 6, of C4.5 and three variants on 14 datasets, and the results of his section 3.2.2."""
    ranks = {
        "C4.5": [4, 1, 4, 4, 4, 1, 3, 2.5, 4, 2.5, 4, 3, 4, 3],
        "m": [3, 2, 1, 1, 2, 2.5, 2, 2.5, 3, 2.5, 2.5, 2, 1, 1],
        "cf": [2, 3, 2, 3, 3, 4, 4, 4, 2, 2.5, 1, 4, 2, 4],
        "m+cf": [1, 4, 3, 2, 1, 2.5, 1, 1, 1, 2.5, 2.5, 1, 3, 2],
    }
    scores = -pd.DataFrame(ranks)
    assert rank_selectors(scores).mean_rank.tolist() == pytest.approx([3.143, 2.000, 2.893, 1.964], abs=1e-3)

    tests = compare_selectors(scores, make_families(scores, baseline="C4.5"))
    [iman_davenport] = tests.query("test == 'iman-davenport'").itertuples()
    assert iman_davenport.statistic == pytest.approx(3.69, abs=0.01)
    assert iman_davenport.p_value == pytest.approx(stats.f.sf(3.69, 3, 39), abs=0.01)
    holm = tests.query("test == 'holm'").set_index("other")
    assert (-holm.statistic).tolist() == pytest.approx([2.342, 0.512, 2.416], abs=2e-3)
    assert holm.p_value.tolist() == pytest.approx([0.019, 0.607, 0.016], abs=2e-3)
    assert (holm.p_adjusted < 0.05).to_dict() == {"m": True, "cf": False, "m+cf": True}
    bonferroni_dunn = tests.query("test == 'bonferroni-dunn'").set_index("other")
    assert (bonferroni_dunn.p_adjusted < 0.05).to_dict() == {"m": False, "cf": False, "m+cf": True}


def test_iman_davenport_p_value_is_at_least_probability_of_equal_rankings():
    scores = pd.DataFrame([[3, 2, 1]] * 2, columns=list("abc"))
    tests = compare_selectors(scores, make_families(scores))
    assert tests.query("test == 'iman-davenport'").p_value.item() == pytest.approx(1 / 6)


@pytest.mark.parametrize(("baseline", "n_candidate_pairs"), [(None, 6), ("luukka", 3)])
def test_p_values_are_adjusted_within_each_family(baseline, n_candidate_pairs):
    candidates = ["luukka", "mim", "jmi", "mifs"]
    selectors = [*candidates, "all-features", "random"]
    results = fuzzysel.compare(["iris", "wine"], selectors, baseline=baseline, classifiers="knn", repeats=1)
    tests = results.tests.query("dataset == 'wine' and metric == 'accuracy' and test == 'corrected-t'")
    tests = tests[tests.selector.isin(candidates)]
    for others, expected_size in [(["random"], 4), (["all-features"], 4), (candidates, n_candidate_pairs)]:
        family = tests[tests.other.isin(others)]
        assert len(family) == expected_size
        assert family.p_adjusted.tolist() == pytest.approx(multipletests(family.p_value, method="holm")[1])
    assert set(results.ranks.selector) == set(candidates)
    expected_difference = NEMENYI_Q_FOR_FOUR_SELECTORS * np.sqrt(20 / 12)
    assert results.ranks.critical_difference[0] == pytest.approx(expected_difference, abs=1e-3)


@pytest.mark.usefixtures("in_process")
@pytest.mark.parametrize("metric", ["accuracy", "balanced-accuracy", "mcc"])
@pytest.mark.parametrize("n_errors", [0, 15])
def test_variance_floor_limits_t_statistic_when_fold_differences_are_equal(metric, n_errors):
    """In each fold of 200 rows, one selector makes `n_errors` errors, and the other one more, on other rows."""
    y = np.arange(600) % 2
    fold_ids, index_in_fold = np.divmod(np.arange(600), 200)
    first_errors = index_in_fold < n_errors
    second_errors = (index_in_fold >= 100) & (index_in_fold <= 100 + n_errors)
    results = fuzzysel.compare(
        as_frame(np.column_stack([y ^ first_errors, y ^ second_errors]), y),
        [
            {"name": lambda X, y: np.array([1.0, 0.0]), "label": "first"},
            {"name": lambda X, y: np.array([0.0, 1.0]), "label": "second"},
        ],
        protocol=PredefinedSplit(fold_ids),
        tests=["corrected-t", "corrected-t[variance=nadeau-bengio]"],
        features=1,
        classifiers="lda",
        metrics=metric,
        allow=["x0", "x1", "order", "copies"],
        jobs=1,
    )
    statistic_with_floor, statistic_without_floor = results.tests.statistic
    mcnemar_z = 3 / np.sqrt(3 + 6 * n_errors)
    assert statistic_without_floor > 100
    assert statistic_with_floor == pytest.approx(mcnemar_z, rel=0.35)


def compute_wilcoxon_p_value(differences):
    scores = pd.DataFrame({"a": 0.7 + np.asarray(differences) / 100, "b": 0.7})
    return compare_selectors(scores, make_families(scores)).p_value.item()


def test_wilcoxon_p_value_is_exact_under_ties():
    assert compute_wilcoxon_p_value([-1, 1, 1, 2, 2, 2, 3]) == 0.0625


@pytest.mark.parametrize("seed", range(10))
def test_wilcoxon_p_value_matches_enumeration_of_signs(seed):
    differences = np.random.default_rng(seed).integers(-2, 5, 10)
    nonzero = differences[differences != 0]
    ranks = stats.rankdata(abs(nonzero))
    signed_sums = np.array(list(product([-1, 1], repeat=len(ranks)))) @ ranks
    expected = np.mean(abs(signed_sums) >= abs(np.sign(nonzero) @ ranks))
    assert compute_wilcoxon_p_value(differences) == pytest.approx(expected)
