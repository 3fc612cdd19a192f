"""Comparisons in which a naive analysis would report the wrong selector as best, and other report edge cases."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from rich.console import Console
from rich.text import Text
from sklearn.base import BaseEstimator
from sklearn.model_selection import PredefinedSplit

import fuzzysel
from fuzzysel.config.views import View
from fuzzysel.core.errors import InputError
from fuzzysel.metrics.ground_truth import Recovery
from fuzzysel.metrics.subset_metrics import FeatureGroundTruth, Subset
from fuzzysel.reports import render_report, show_report
from fuzzysel.reports.figures.chart import Chart
from fuzzysel.reports.figures.plot import plot
from fuzzysel.reports.formats.column_layout import wrap_text
from fuzzysel.reports.run_results import RunResults
from fuzzysel.reports.sections import build_report
from fuzzysel.reports.text.methods import MethodsSection
from fuzzysel.reports.text.notes import BOLD_NOTE
from fuzzysel.reports.text.verdicts import compute_cross_dataset_verdicts, compute_dataset_verdicts
from fuzzysel.reports.views import final_model, over_datasets, tables
from fuzzysel.stats.multiple_testing import HypothesisFamilies
from fuzzysel.stats.over_datasets import compare_selectors
from tests.notes import get_notes, has_note
from tests.reports.report_text import get_cell_texts, get_methods_text, get_opening_text
from tests.reports.synthetic import make_curve_results, make_results, make_selection_results

QUICK_OPTIONS = {"classifiers": "naive-bayes", "folds": 3, "repeats": 1, "jobs": 1}

GENERATOR_SOURCE = """\
import numpy as np
import pandas as pd

import fuzzysel


def make_dataset(first_b=0.5, first_c=0.5):
    X = pd.DataFrame(np.random.default_rng(0).random((60, 3)), columns=list("abc"))
    X.loc[0, ["b", "c"]] = float(first_b), first_c
    return fuzzysel.Dataset("generated", X, X["a"] + X["b"].fillna(0) > 1, truth=("a",))
"""


class MaskSelector(BaseEstimator):
    """Gives a mask of every other column, but a ranking if there are at least `min_ranking_rows` rows."""

    def __init__(self, min_ranking_rows=1000):
        self.min_ranking_rows = min_ranking_rows

    def fit(self, X, y):
        if len(X) >= self.min_ranking_rows:
            self.scores_ = X.std(axis=0)
        else:
            self.support_ = np.arange(X.shape[1]) % 2 == 0
        return self


def make_imbalanced_results(datasets=("a",), **options):
    """Make results where jmi has the best accuracy, and mrmr the best balanced accuracy.

    The majority class's proportion, 93%, lies inside the interval of jmi's accuracy.
    """
    results = make_results(["jmi", "mrmr"], datasets, ["knn"], splits=1, **options)
    for dataset_record in results.record["datasets"].values():
        dataset_record["classes"] = {"stays": 93, "leaves": 7}
    for name in {"summary", "ranks"} & set(results.tables):
        rows = results.tables[name]
        swapped_selectors = rows["selector"].map({"jmi": "mrmr", "mrmr": "jmi"})
        rows.loc[rows["metric"] != "accuracy", "selector"] = swapped_selectors
    return results


def find_subset_metric_verdict(results, metric):
    run = RunResults(results)
    [dataset] = run.datasets
    verdicts = compute_dataset_verdicts(run, dataset).subset_metrics
    [verdict] = [verdict for verdict in verdicts if verdict.candidate_scores[0].metric == metric]
    return verdict


def find_marked_selectors(results, dataset):
    table = tables.build_summary_table(RunResults(results), dataset)
    return {row[0].text for row in table.rows if any(cell.mark for cell in row)}


def get_preprocessing_steps(results):
    [dataset_record] = results.record["datasets"].values()
    return dataset_record["preparation"].split(". ")


@pytest.mark.usefixtures("in_process")
@pytest.mark.parametrize("selector", [MaskSelector(), MaskSelector(min_ranking_rows=178)])
def test_mask_selector_is_compared_at_half_size(selector):
    results = fuzzysel.compare("wine", [selector, "mim"], **QUICK_OPTIONS)
    assert results.config["features"] == "half"
    assert set(results.summary["size"]) == set(results.summary["n_features"]) == {7}
    assert has_note(get_notes(results), "compared_at_half")
    with pytest.raises(InputError, match="--features half"):
        fuzzysel.compare("wine", [selector, "mim"], features="curve", **QUICK_OPTIONS)


def test_accuracy_near_majority_class_is_replaced_by_balanced_accuracy():
    results = make_imbalanced_results()
    verdicts = compute_dataset_verdicts(RunResults(results), "a")
    caution = verdicts.majority_class_caution
    assert (caution.accuracy.selector, caution.class_name, caution.class_proportion) == ("jmi", "stays", 0.93)
    assert (verdicts.best.selector, verdicts.best.metric) == ("mrmr", "balanced-accuracy")
    text = get_opening_text(results)
    assert "is not significantly above the 93.0% of always predicting the largest class (stays)" in text
    assert "mrmr has the best balanced accuracy" in text


def test_accuracy_near_majority_class_has_caution_without_balanced_accuracy():
    results = make_imbalanced_results(metrics=["accuracy"])
    verdicts = compute_dataset_verdicts(RunResults(results), "a")
    assert verdicts.majority_class_caution.accuracy == verdicts.best
    assert "Use --metrics balanced-accuracy" in get_opening_text(results)


def test_accuracy_above_majority_class_has_no_caution():
    verdicts = compute_dataset_verdicts(RunResults(make_results(splits=1)), "wdbc")
    assert verdicts.majority_class_caution is None


def test_mean_ranks_use_balanced_accuracy_when_all_datasets_have_caution():
    results = make_imbalanced_results(list("abcd"))
    verdicts = compute_cross_dataset_verdicts(RunResults(results))
    assert verdicts.majority_class_datasets == list("abcd")
    [ranking] = verdicts.rankings
    assert (ranking.metric, ranking.best_selectors) == ("balanced-accuracy", ["mrmr"])
    assert "mrmr has the best mean rank in balanced accuracy" in get_opening_text(results)


@pytest.mark.usefixtures("in_process")
def test_variance_floor_applies_to_function_metrics_and_counts():
    y = np.arange(600) % 2
    fold_ids, index_in_fold = np.divmod(np.arange(600), 200)
    x0 = y ^ (index_in_fold < 15)
    x1 = y ^ ((index_in_fold >= 100) & (index_in_fold <= 115))
    selectors = [
        {"name": lambda X, y: np.array([1.0, 0.0]), "label": "f0"},
        {"name": lambda X, y: np.array([0.0, 1.0]), "label": "f1"},
    ]
    metrics = [
        "accuracy",
        {"name": lambda y_true, y_pred: np.mean(y_true == y_pred), "label": "mean"},
        {"name": lambda y_true, y_pred: np.sum(y_true == y_pred), "label": "sum"},
    ]
    results = fuzzysel.compare(
        pd.DataFrame({"x0": x0, "x1": x1, "class": y}),
        selectors,
        classifiers="lda",
        metrics=metrics,
        features=1,
        protocol=PredefinedSplit(fold_ids),
        tests="corrected-t",
        allow=["x0", "x1", "order", "copies"],
        jobs=1,
    )
    built_in_statistic, *function_statistics = results.tests.statistic
    assert 0 < built_in_statistic < 1
    assert function_statistics == pytest.approx([built_in_statistic] * 2)


@pytest.mark.parametrize(
    ("baseline", "expected_n_tests", "expected_family_size"), [(None, 3, 6), ("random", 2, 6), ("a", 3, 3)]
)
def test_post_hoc_control_is_adjusted_over_all_pairs(baseline, expected_n_tests, expected_family_size):
    scores = pd.DataFrame([[5, 4, 3, 2, 1]] * 10, columns=[*"abcd", "random"])
    tests = compare_selectors(scores, HypothesisFamilies(scores.mean().to_dict(), ["random"], baseline))
    rows = tests.query("selector == 'a' and other == 'd'")
    adjustment_factors = (rows.p_adjusted / rows.p_value).tolist()
    assert adjustment_factors == pytest.approx([expected_family_size] * expected_n_tests)


@pytest.mark.parametrize(
    ("features", "size", "expected_recovery"),
    [((0, 1), None, 2 / 4), ((0, 1), 2, 1), ((0, 1), 6, 2 / 4), ((), None, 0), ((), 2, 0)],
)
def test_recovery_does_not_reward_early_stopping(features, size, expected_recovery):
    ground_truth = FeatureGroundTruth(tuple("abcdefghij"), frozenset(range(4)), frozenset(range(5, 10)))
    subset = Subset(None, features, size, ground_truth, None)
    assert Recovery().measure(subset) == pytest.approx(expected_recovery)


def test_short_reduct_is_not_best_in_validity():
    results = fuzzysel.compare("iris", ["fnce[beta=0.5]", "mim"], probes="200%", features=8, **QUICK_OPTIONS)
    verdict = find_subset_metric_verdict(results, "validity")
    assert verdict.candidate_scores[0].selector == "fnce[beta=0.5]"
    assert verdict.best_selectors == []
    assert "validity is not comparable: fnce[beta=0.5] has 100.0%" in get_opening_text(results)


def test_recovery_of_self_sized_selector_counts_all_informative_features():
    results = fuzzysel.compare(
        "shifted[rows=90,columns=20,shift=0.4]", ["relevant", "f-test"], **QUICK_OPTIONS
    )
    selected_features = results.selections.query("selector == 'relevant'")["feature"]
    [recovery] = results.summary.query("selector == 'relevant' and metric == 'recovery'")["mean"]
    assert 0 < recovery == pytest.approx(selected_features.str.startswith("true").sum() / 30)
    assert find_subset_metric_verdict(results, "recovery").best_selectors == []


def test_mean_over_sizes_is_not_tested_against_all_features():
    results = make_curve_results(list("abcdef"))
    results.tests["size"] = "curve"
    results.tests["p_adjusted"] = 0.001
    run = RunResults(results)
    [ranking] = compute_cross_dataset_verdicts(run).rankings
    assert ranking.wilcoxon.better_than == ["mrmr", "fnce", "random"]
    assert ranking.wilcoxon.worse_than == []
    wilcoxon_table = over_datasets.build_wilcoxon_table(run, "knn", "accuracy")
    assert [row[1].text for row in wilcoxon_table.rows] == ["mrmr", "fnce", "random"]
    assert find_marked_selectors(results, "a") == {"mrmr", "fnce", "random"}
    results.config["baseline"] = "all-features"
    assert find_marked_selectors(results, "a") == set()
    assert compute_dataset_verdicts(RunResults(results), "a").untested_cause == "mean-over-sizes"


@pytest.mark.parametrize("index", [0, 3])
def test_forced_feature_index_ignores_probes(index):
    selector = {"name": "mim", "keep": [index]}
    results = fuzzysel.compare("iris", [selector], probes="200%", features=2, **QUICK_OPTIONS)
    assert results.rankings["feature"][0] == fuzzysel.load_dataset("iris").X.columns[index]


@pytest.mark.usefixtures("in_process")
def test_user_generator_gets_recovery_and_methods_list_only_applied_steps(tmp_path):
    path = tmp_path / "generator.py"
    path.write_text(GENERATOR_SOURCE)
    selectors = [{"name": "mim", "label": "Ours"}]
    clean = fuzzysel.compare(f"{path}:make_dataset", selectors, **QUICK_OPTIONS)
    dirty = fuzzysel.compare(f"{path}:make_dataset[first_b=nan,first_c=7.3]", selectors, **QUICK_OPTIONS)
    assert "recovery" in set(clean.summary["metric"])
    assert "The selector was Ours (mim; Lewis, 1992" in get_methods_text(clean)

    _checks_without_effect, clean_scaling = get_preprocessing_steps(clean)
    clipping, imputation, dirty_scaling = get_preprocessing_steps(dirty)
    assert clean_scaling == dirty_scaling
    assert clipping.endswith("(on all rows, in c)")
    assert imputation.endswith("the training rows' mean")
    assert f"{clipping}. {imputation}." in get_methods_text(dirty)


def test_methods_name_each_hypothesis_family_once():
    text = get_methods_text(make_results(["jmi", "mim", "random"], splits=1, baseline="random"))
    assert "comparisons: each selector against random." in text


def test_selection_methods_omit_stability_and_p_value_adjustment():
    methods = MethodsSection(RunResults(make_selection_results()))
    assert list(methods.sources) == ["nadeau2003"]
    assert "The level was 0.05. The software was" in methods.paragraphs[-1]


def test_correlated_feature_name_may_contain_semicolon():
    results = make_selection_results()
    results.selected["stand_ins"] = ["a; b", "", "", "", ""]
    results.record["select"]["stand_ins"] = {"feature 0": ["a; b"]}
    table = final_model.build_excluded_features_table(RunResults(results))
    assert get_cell_texts(table)[0] == ["1", "Highly correlated with feature 0", "a; b"]


@pytest.mark.slow
def test_download_names_are_unique_and_math_labels_are_typeset():
    label = r"Ours $\alpha$"
    results = make_results([label, "jmi"], ["甲", "乙"], ["knn"], ["auc"], features=4, splits=2, math=True)
    files = render_report(results)
    page = files["report.html"].decode()
    download_names = re.findall(r'download="([^"]+)"', page)
    assert len(download_names) == len(set(download_names))
    assert {"curves-甲.pdf", "curves-乙.pdf", "frequency-甲.csv"} <= set(download_names)
    assert rb"\label{tab:summary-u7532}" in files["tables/summary-甲.tex"]
    assert label.encode() in files["tables/ranks.tex"]
    assert label not in re.sub("<[^>]*>", "", page)


def test_labels_are_escaped_without_math_option():
    label = r"Ours $\alpha$"
    files = render_report(make_results([label], splits=1, report="views"))
    assert label.encode() not in files["tables/summary.tex"]


def test_wrap_text_does_not_split_formula():
    assert wrap_text("Relief$_{k=10}$ x", 10, {"$_{k=10}$"}) == ["Relief$_{k=10}$", "x"]


def test_invalid_formula_in_label_is_rejected():
    with pytest.raises(InputError, match="cannot set"):
        fuzzysel.compare("iris", [{"name": "mim", "label": r"$\nothing$"}], math=True)


@pytest.mark.parametrize(
    ("report", "expected_names"),
    [("full", {"curves", "stability"}), ("all", {"curves", "stability", "intervals", "trade-offs"})],
)
def test_many_datasets_get_fewer_figures_unless_report_is_all(report, expected_names, monkeypatch):
    monkeypatch.setattr("fuzzysel.reports.run_results.MAX_DETAILED_DATASETS", 1)
    results = make_results(["jmi", "mim"], ["a", "b"], ["knn"], ["auc"], features=4, splits=2, report=report)
    items = build_report(results).iter_dataset_items(RunResults(results), "a")
    charts = [item for item in items if isinstance(item, Chart)]
    assert {chart.name for chart in charts} == expected_names
    assert {chart.has_pdf for chart in charts} == {report == "all"}


def test_line_view_ends_at_reduct_length_and_does_not_clip_spreads():
    results = make_results(["fnce", "jmi"], ["a"], ["knn"], ["auc"], splits=1)
    results.curves.loc[results.curves["size"] == 1, "mean"] = 0.2
    values = {"column": "mean", "spread": "std"}
    view = View(name="v", kind="line", table="curves", x="size", series="selector", values=values)
    [chart] = plot(view, RunResults(results))
    panel = chart.panels[0]
    assert [series.positions[-1] for series in panel.draw.keywords["all_series"]] == [2, 30]
    assert panel.y.limits is None


@pytest.mark.parametrize(("color_system", "expects_note"), [(None, False), ("standard", True)])
def test_terminal_prints_bold_note_only_with_styles(color_system, expects_note):
    console = Console(file=io.StringIO(), width=200, color_system=color_system)
    show_report(make_results(splits=1), console)
    words = Text.from_ansi(console.file.getvalue()).plain.split()
    assert (BOLD_NOTE in " ".join(words)) == expects_note
