"""The verdicts of a comparison and of a selection, and that the opening paragraphs state each."""

import numpy as np
import pandas as pd
import pytest

from fuzzysel.reports.run_results import RunResults
from fuzzysel.reports.text.answer import describe_comparison, describe_dataset_results
from fuzzysel.reports.text.selection_answer import compute_selection_verdicts
from fuzzysel.reports.text.verdicts import (
    CurvePoint,
    FriedmanVerdict,
    WilcoxonVerdict,
    compute_cross_dataset_verdicts,
    compute_dataset_verdicts,
)
from fuzzysel.reports.text.wording import format_list
from fuzzysel.reports.views.tables import build_summary_table
from tests.reports.report_text import get_cell_texts, get_opening_text
from tests.reports.synthetic import T_TEST_RECORD, make_results, make_selection_results

CANDIDATES = ["jmi", "mrmr", "mim", "cife"]
SELECTORS = [*CANDIDATES, "all-features", "random"]


def compute_verdicts(results):
    return compute_dataset_verdicts(RunResults(results), "wdbc")


def get_groups(comparison):
    """Return the non-empty groups of a `ControlComparison`, by verdict."""
    groups = {verdict: getattr(comparison, verdict) for verdict in ("better", "worse", "unclear", "untested")}
    return {verdict: selectors for verdict, selectors in groups.items() if selectors}


def make_multi_dataset_results(selectors, n_datasets, **config):
    return make_results(selectors, [f"d{index}" for index in range(n_datasets)], splits=1, **config)


def test_dataset_verdicts_compare_best_selector_with_candidates_and_references():
    verdicts = compute_verdicts(make_results(SELECTORS, splits=1))
    assert verdicts.best.selector == verdicts.versus_control.control.selector == "jmi"
    assert verdicts.best.condition == ("wdbc", "knn", "accuracy")
    assert verdicts.untested_cause is None
    assert get_groups(verdicts.versus_control) == {"unclear": ["mrmr", "mim"], "worse": ["cife"]}
    assert get_groups(verdicts.versus_random) == {"better": CANDIDATES}
    assert verdicts.versus_all_features.unclear[:3] == ["jmi", "mrmr", "mim"]
    assert verdicts.sufficient_subset == CurvePoint("jmi", 8)
    assert verdicts.agreeing_classifiers == ["naive-bayes"]


def test_opening_states_each_dataset_verdict():
    text = get_opening_text(make_results(SELECTORS, splits=1))
    assert text.startswith("On wdbc, jmi has the best accuracy with knn: 95.0% (95% CI 92.0% to 97.0%)")
    assert "Not significantly different from jmi: mrmr and mim. Significantly worse than jmi: cife." in text
    assert "A random subset scores 80.0%; every selector is significantly better." in text
    assert "Keeping all features scores 94.5%" in text
    assert "jmi comes within 1 percentage point of all features with 8 features (optimistic" in text
    assert "jmi also has the best score with naive-bayes." in text


def test_insignificant_differences_are_unclear():
    results = make_results(SELECTORS, splits=1)
    results.tests["p_adjusted"] = 0.2
    verdicts = compute_verdicts(results)
    assert get_groups(verdicts.versus_control) == {"unclear": CANDIDATES[1:]}
    assert get_groups(verdicts.versus_random) == {"unclear": CANDIDATES}
    assert get_groups(verdicts.versus_all_features) == {"unclear": CANDIDATES}
    assert "A random subset scores 80.0%; no selector is significantly better" in get_opening_text(results)


def test_missing_p_values_are_untested_rather_than_unclear():
    results = make_results(SELECTORS, splits=1)
    results.tests[["p_value", "p_adjusted", "note"]] = np.nan, np.nan, "leave-one-out has no variance"
    verdicts = compute_verdicts(results)
    assert verdicts.untested_cause == "no-p-value"
    assert verdicts.versus_control is None
    assert get_groups(verdicts.versus_all_features) == {"untested": CANDIDATES}
    assert "(leave-one-out has no variance), so the differences may be due to chance" in get_opening_text(
        results
    )


def test_paired_test_of_models_gives_no_verdict():
    results = make_results(SELECTORS, splits=1)
    results.record["tests"]["corrected-t"] = T_TEST_RECORD | {"compares": "models"}
    verdicts = compute_verdicts(results)
    assert verdicts.untested_cause == "no-test"
    assert get_groups(verdicts.versus_random) == {"untested": CANDIDATES}
    assert "No significance test of the selectors was run" in get_opening_text(results)


@pytest.mark.parametrize(
    ("calibrated", "expected_verdict", "expected_text"),
    [(True, "unclear", "Significance: second test,"), (False, "worse", "Significance: Smith's test,")],
)
def test_verdicts_use_first_calibrated_test_or_else_first_test(calibrated, expected_verdict, expected_text):
    results = make_results(SELECTORS, splits=1)
    results.record["tests"] = {
        "one": T_TEST_RECORD | {"phrase": "Smith's test", "calibrated": False},
        "two": T_TEST_RECORD | {"phrase": "a second test", "calibrated": calibrated},
        "three": T_TEST_RECORD | {"calibrated": calibrated},
    }
    p_values = {"one": 0.01, "two": 0.5, "three": np.nan}
    results.tables["tests"] = pd.concat(
        results.tests.assign(test=label, p_adjusted=p_value) for label, p_value in p_values.items()
    )
    assert get_groups(compute_verdicts(results).versus_control) == {expected_verdict: CANDIDATES[1:]}
    assert expected_text in get_opening_text(results)


def test_baseline_limits_verdicts_to_its_pairs():
    results = make_results(SELECTORS, splits=1, baseline="cife")
    tests = results.tests
    results.tables["tests"] = tests[(tests["selector"] == "cife") | (tests["other"] == "cife")]
    verdicts = compute_verdicts(results)
    assert verdicts.versus_control.control.selector == "cife"
    assert get_groups(verdicts.versus_control) == {"better": ["jmi"], "unclear": ["mrmr", "mim"]}
    assert get_groups(verdicts.versus_random) == {"better": ["cife"], "untested": ["jmi", "mrmr", "mim"]}
    text = get_opening_text(results)
    assert "Significantly better than the baseline, cife: jmi." in text
    assert "80.0%; cife is significantly better." in text


def test_lowest_score_is_best_when_lower_is_better():
    results = make_results(CANDIDATES, classifiers=[""], metrics=["redun"], splits=1)
    verdicts = compute_verdicts(results)
    assert verdicts.best.selector == "cife"
    assert verdicts.versus_control.worse == ["jmi"]
    assert "cife has the best redun: 0.920" in get_opening_text(results)


@pytest.mark.parametrize(
    ("n_datasets", "expected_friedman", "expected_text"),
    [
        (2, None, "too few datasets"),
        (7, FriedmanVerdict(0.002, is_significant=True), "ranks differ significantly (Friedman's test"),
    ],
)
def test_friedman_verdict_requires_enough_datasets(n_datasets, expected_friedman, expected_text):
    results = make_multi_dataset_results(SELECTORS, n_datasets)
    [ranking] = compute_cross_dataset_verdicts(RunResults(results)).rankings
    assert ranking.best_selectors == ["jmi"]
    assert ranking.friedman == expected_friedman
    text = get_opening_text(results)
    assert f"Over {n_datasets} datasets, jmi has the best mean rank" in text
    assert expected_text in text


@pytest.mark.parametrize(("n_datasets", "n_described"), [(3, 3), (4, 0)])
def test_opening_describes_each_dataset_only_if_there_are_few(n_datasets, n_described):
    run = RunResults(make_multi_dataset_results(CANDIDATES, n_datasets))
    *dataset_paragraphs, _ = describe_comparison(run)
    assert dataset_paragraphs == [describe_dataset_results(run, name) for name in run.datasets[:n_described]]


@pytest.mark.parametrize(
    ("baseline", "expected_verdict", "expected_text"),
    [
        (
            None,
            WilcoxonVerdict("jmi", better_than=["mrmr"], worse_than=[]),
            "jmi is significantly better than mrmr",
        ),
        (
            "mrmr",
            WilcoxonVerdict("mrmr", better_than=[], worse_than=["jmi"]),
            "mrmr is significantly worse than jmi",
        ),
    ],
)
def test_wilcoxon_verdict_has_direction(baseline, expected_verdict, expected_text):
    results = make_multi_dataset_results(["jmi", "mrmr"], 7, baseline=baseline)
    [ranking] = compute_cross_dataset_verdicts(RunResults(results)).rankings
    assert ranking.wilcoxon == expected_verdict
    assert f"{expected_text} (Wilcoxon's signed-rank test)" in get_opening_text(results)


@pytest.mark.parametrize(
    ("p_adjusted", "expected_verdict", "expected_text"),
    [
        (0.01, "better", "94.5% with all features; the procedure is significantly better"),
        (0.5, "unclear", "the procedure is not significantly different"),
    ],
)
def test_selection_verdict_against_all_features(p_adjusted, expected_verdict, expected_text):
    results = make_selection_results()
    results.tests["p_adjusted"] = p_adjusted
    assert compute_selection_verdicts(RunResults(results)).versus_all_features == expected_verdict
    assert expected_text in get_opening_text(results)


@pytest.mark.parametrize(
    ("signal", "record_changes", "expected_verdict", "expected_text"),
    [
        (True, {}, "permutation-test", "p = 0.005). Features are ranked by relieff"),
        (True, {"signal_p": 0.2}, "held-out-scores", "not significant (permutation test, p = 0.200)"),
        (True, {"signal_p": None}, "untested", "too few independent cases"),
        (True, {"signal_p": None}, "untested", "both the list and its score may be due to chance"),
        (True, {"fdr": 0.1}, "q-values", "at a false discovery rate of 10%. The q-values"),
        (
            False,
            {},
            "absent",
            "No signal was found in wdbc (permutation test, p = 0.420), so no feature is kept",
        ),
    ],
)
def test_selection_signal_verdict(signal, record_changes, expected_verdict, expected_text):
    results = make_selection_results(signal=signal)
    results.record["select"] |= record_changes
    verdicts = compute_selection_verdicts(RunResults(results))
    assert verdicts.signal == expected_verdict
    assert verdicts.n_selected == (5 if signal else 0)
    assert expected_text in get_opening_text(results)


@pytest.mark.parametrize(
    ("majority_score", "expected_caution", "expected_text"),
    [
        (0.5, None, "95.0% (95% CI 92.0% to 97.0%) for the selection procedure"),
        (0.93, "unclear", "not significantly better than always predicting the largest class (93.0%)"),
        (0.96, "no-better", "no better than always predicting the largest class (96.0%)"),
    ],
)
def test_selection_majority_class_caution(majority_score, expected_caution, expected_text):
    results = make_selection_results()
    results.record["select"]["majority"]["balanced-accuracy"] = majority_score
    assert compute_selection_verdicts(RunResults(results)).majority_class_caution == expected_caution
    assert expected_text in get_opening_text(results)


def test_selection_without_validation_has_no_estimate():
    results = make_selection_results(validate=False)
    assert compute_selection_verdicts(RunResults(results)).score is None
    assert "No cross-validated estimate" in get_opening_text(results)


def test_selection_opening_starts_with_feature_names():
    text = get_opening_text(make_selection_results())
    assert text.startswith("Keep 5 of 30 features: feature 0, feature 1, feature 2, feature 3 and feature 4.")


@pytest.mark.parametrize(("ci_low", "expected_cell"), [(-np.inf, "95.0"), (-3e40, "95.0 ± >1000")])
def test_uninformative_interval_is_not_printed(ci_low, expected_cell):
    results = make_results(["jmi", "mim"], metrics=["auc"], splits=1)
    results.summary["ci_low"] = ci_low
    assert "95.0% (95% CI too wide to be informative)" in get_opening_text(results)
    assert expected_cell in get_cell_texts(build_summary_table(RunResults(results)))[0]


def test_format_list_abbreviates_long_lists():
    assert format_list("abc") == "a, b and c"
    assert format_list("abcdefgh") == "a, b, c, d, e and 3 more"
    assert format_list(["x" * 100] * 4) == "x" * 100 + " and 3 more"


def test_forced_features_without_signal_get_majority_class_caution():
    results = make_selection_results()
    results.config["select"] = {"keep": results.selected["feature"].tolist()}
    results.record["select"] |= {"signal": False, "signal_p": 0.4, "majority": {"balanced-accuracy": 0.96}}
    assert "no better than always predicting the largest class" in get_opening_text(results)


def test_selection_without_scores_table_omits_resampled_sizes():
    results = make_selection_results()
    del results.tables["scores"]
    assert "97.0%) for the selection procedure. " in get_opening_text(results)
