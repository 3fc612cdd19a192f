"""Views of kind table, and the summary table."""

import pytest

from fuzzysel.config.views import View
from fuzzysel.reports.run_results import RunResults
from fuzzysel.reports.text.notes import TRUNCATED_NOTE
from fuzzysel.reports.views import tables
from fuzzysel.reports.views.pivot import pivot_view
from tests.reports.report_text import get_cell_texts
from tests.reports.synthetic import make_result_table, make_results

GRID_LABELS = [f"fnce[alpha={alpha},beta={beta}]" for alpha in ("10", "0.50", "2") for beta in (0, 1)]
KNN_ACCURACY = {"classifier": "knn", "metric": "accuracy"}


@pytest.fixture(scope="module")
def results():
    return make_results(
        ["jmi", "mrmr", "mim", "fnce", "all-features"], ["a", "b"], splits=4, as_published=True
    )


def build_table(results, **view_params):
    return pivot_view(View(name="v", **view_params), RunResults(results))


def test_pivot_with_order_labels_and_average_row(results):
    table = build_table(
        results,
        where=KNN_ACCURACY | {"selector": ["mrmr", "jmi"]},
        rows="dataset",
        columns="selector",
        bold="selector",
        average=True,
        labels={"jmi": "JMI"},
    )
    assert table.flat_headings == ["dataset", "mrmr", "JMI"]
    assert get_cell_texts(table) == [["a", "94.0", "95.0"], ["b", "92.0", "93.0"], ["mean", "93.0", "94.0"]]
    assert [cell.bold for cell in table.footer[0]] == [False, False, True]


def test_unassigned_columns_are_aggregated_and_noted(results):
    where = {"selector": "jmi", "metric": "accuracy"}
    table = build_table(results, where=where, rows="selector", aggregate="min")
    assert get_cell_texts(table) == [["jmi", "91.0"]]
    assert "Each value is the min over dataset and classifier." in table.notes


def test_aggregation_weights_datasets_equally():
    results = make_results(["jmi"], ["a", "b"], splits=1)
    measurements = [("a", 1, 0.0), ("a", 2, 0.0), ("a", 3, 0.0), ("a", 17, 0.9), ("b", 1, 1.0)]
    rows = [(dataset, "jmi", "splits", "kuncheva", size, value) for dataset, size, value in measurements]
    results.tables["stability"] = make_result_table("stability", rows)
    table = build_table(results, table="stability", where={"within": True}, rows="selector", format="percent")
    assert get_cell_texts(table) == [["jmi", "50.0"]]


def test_both_runs_get_labelled_columns(results):
    where = KNN_ACCURACY | {"dataset": "a", "selector": "jmi"}
    table = build_table(results, run="both", where=where, rows="selector")
    assert table.flat_headings == ["selector", "ours (leak-free)", "ours (paper's protocol)"]
    assert get_cell_texts(table) == [["jmi", "95.0", "97.0"]]
    assert "features were selected on all rows" in table.notes[-1]
    assert (
        build_table(results, run="as-published", rows="selector").title
        == "v (ours, under the paper's protocol)"
    )


def test_parameter_columns_sort_and_match_as_numbers():
    results = make_results([*GRID_LABELS, "jmi"], splits=1)
    where = KNN_ACCURACY | {"selector.alpha": {"max": 10}}
    table = build_table(results, where=where, rows="selector.alpha", columns="selector.beta")
    assert table.flat_headings == ["alpha", "beta = 0", "beta = 1"]
    assert get_cell_texts(table) == [["0.5", "93.0", "92.0"], ["2", "91.0", "90.0"], ["10", "95.0", "94.0"]]
    filtered = build_table(
        results, where={"selector.alpha": 0.5}, exclude={"selector.beta": 1}, rows="selector"
    )
    assert len(filtered.rows) == 1


def test_best_filter_ranks_by_summary_for_any_table():
    results = make_results([*GRID_LABELS, "jmi"], splits=1)
    best = {"per": ["selector.name", "selector.beta"]}
    table = build_table(results, table="timings", best=best, rows="selector", format="milliseconds")
    assert get_cell_texts(table) == [[GRID_LABELS[0], "2.0"], [GRID_LABELS[1], "4.0"], ["jmi", "14.0"]]
    assert "chosen on the test rows" in table.notes[-2]
    assert table.notes[-1].startswith("Each time is the median CPU time")


def test_error_format_skips_subset_indices_and_lowest_is_bold():
    results = make_results(["jmi", "mrmr"], classifiers=["knn"], metrics=["accuracy", "redun"], splits=1)
    table = build_table(
        results, rows="selector", columns="metric", lead="n_features", format="error", bold="selector"
    )
    assert table.flat_headings == ["selector", "features", "error", "redun"]
    assert get_cell_texts(table) == [["jmi", "16", "5.0", "0.930"], ["mrmr", "16", "6.0", "0.920"]]
    jmi_row, mrmr_row = table.rows
    assert [cell.bold for cell in jmi_row[1:]] == [False, True, False]
    assert [cell.bold for cell in mrmr_row[1:]] == [False, False, True]


def test_text_column_is_joined_or_counted(results):
    where = {"kept": True, "selector": "fnce", "dataset": "a"}
    values = [{"column": "feature", "aggregate": "count", "label": "size"}, "feature"]
    table = build_table(results, table="rankings", where=where, rows="selector", values=values)
    assert get_cell_texts(table) == [["fnce", "2", "feature 3, feature 4"]]


def test_pairwise_published_value_is_formatted_as_p_value():
    results = make_results(["jmi"], splits=1)
    rows = [("V", "a", "jmi", other, "knn", "accuracy", 3, 0.0004, 0.5) for other in ("", "mim")]
    results.tables["comparison"] = make_result_table("comparison", rows)
    table = build_table(results, table="comparison", rows="other")
    assert get_cell_texts(table) == [["", "0.0", "50.0", ""], ["mim", "<0.001", "0.500", ""]]


def test_summary_table_has_marks_and_size_notes(results):
    table = tables.build_summary_table(RunResults(results), "a")
    scores = [row[2] for row in get_cell_texts(table)]
    assert scores == ["95.0 ± 3.0", "94.0 ± 3.0", "93.0 ± 3.0", "92.0 ± 3.0†", "94.5 ± 3.0"]
    assert "Stopped before the requested size, so scored on fewer features: fnce (2 features)." in table.notes


def test_legend_describes_only_what_table_contains():
    results = make_results(["jmi"], metrics=["accuracy", "mcc"], splits=1)
    results.record["metrics"]["mcc"]["range"] = [-1, 1]
    legend = tables.build_summary_table(RunResults(results)).notes[0]
    assert legend == (
        "Scores are in percent, except mcc. ± gives the larger half-width of the 95% confidence interval."
    )


@pytest.mark.parametrize(("n_features", "is_truncated"), [(3, True), (30, False)])
def test_reduct_at_size_limit_is_marked(n_features, is_truncated):
    run = RunResults(make_results(["jmi", "fnce"], features=n_features, splits=1))
    size_marks = [row[1].mark for row in tables.build_subsets_table(run, "wdbc").rows]
    assert size_marks == ["", "+" if is_truncated else ""]
    assert (f"{TRUNCATED_NOTE}: fnce (2 features)." in tables.build_summary_table(run).notes) == is_truncated


def test_summary_marks_use_baseline_and_pooling_is_noted():
    results = make_results(["jmi", "mrmr", "mim", "cife"], splits=1, baseline="cife")
    results.summary["pooled"] = results.summary["metric"] == "balanced-accuracy"
    table = tables.build_summary_table(RunResults(results))
    assert [row[2].mark for row in table.rows] == ["‡", "", "", ""]
    assert "pooled to compute balanced accuracy" in table.notes[-1]


def test_summary_marks_use_stored_metric_direction():
    results = make_results(
        ["jmi", "mrmr", "mim", "cife"], classifiers=["knn"], metrics=["accuracy"], splits=1
    )
    results.record["metrics"]["accuracy"] |= {"of": "subset", "higher_is_better": False}
    results.tests["difference"] *= -1
    table = tables.build_summary_table(RunResults(results))
    scores = [row[2] for row in get_cell_texts(table)]
    assert scores == ["0.950 ± 0.030†", "0.940 ± 0.030", "0.930 ± 0.030", "0.920 ± 0.030"]
    assert [row[2].bold for row in table.rows] == [False, False, False, True]
    assert "the best selector (corrected t-test, Holm-adjusted p < 0.05)" in table.notes[1]


@pytest.mark.parametrize(("datasets", "expected_text"), [(["a"], "8.0 ± 2.0†"), (["a", "b"], "9.0")])
def test_aggregated_cell_has_no_spread_or_mark(results, datasets, expected_text):
    table = build_table(
        results,
        where=KNN_ACCURACY | {"selector": "fnce", "dataset": datasets},
        rows="selector",
        values={"column": "mean", "spread": "std"},
        marks=True,
        format="error",
    )
    assert get_cell_texts(table) == [["fnce", expected_text]]


def test_summary_spread_covers_interval_of_pooled_score():
    results = make_results(["jmi"], classifiers=["knn"], splits=1)
    results.tables["summary"] = results.summary.assign(
        mean=0.707, std=[0.122, 0.015], ci_low=[0.65, 0.506], ci_high=0.85, pooled=[False, True]
    )
    [row] = get_cell_texts(tables.build_summary_table(RunResults(results)))
    assert row[2:] == ["70.7 ± 14.3", "70.7 ± 20.1"]


@pytest.mark.parametrize("table_name", ["summary", "curves"])
def test_standard_deviation_over_repeats_is_not_shown_as_spread(table_name):
    results = make_results(["jmi"], classifiers=["knn"], splits=1)
    results.summary["pooled"] = [False, True]
    values = {"column": "mean", "spread": "std"}
    table = build_table(results, table=table_name, where={"size": 16}, rows="metric", values=values)
    assert get_cell_texts(table) == [["accuracy", "95.0 ± 2.0"], ["balanced accuracy", "93.0"]]
    assert table.notes[-1].startswith("A pooled score has no standard deviation")


def test_best_size_and_setting_are_chosen_for_each_classifier():
    labels = ["fnce[alpha=1]", "fnce[alpha=2]"]
    results = make_results(labels, ["a"], metrics=["accuracy"], splits=1)
    means = {
        ("knn", labels[0]): [0.7, 0.9, 0.9],
        ("knn", labels[1]): [0.8, 0.8, 0.8],
        ("naive-bayes", labels[0]): [0.6, 0.6, 0.6],
        ("naive-bayes", labels[1]): [0.5, 0.6, 0.7],
    }
    rows = [
        ("a", selector, classifier, "accuracy", size, size, mean)
        for (classifier, selector), curve in means.items()
        for size, mean in zip((1, 2, 5), curve, strict=True)
    ]
    results.tables["curves"] = make_result_table("curves", rows)
    best = {"per": ["selector.name", "classifier"], "size": True}
    table = build_table(results, table="curves", best=best, rows="classifier", values=["mean", "selector"])
    assert table.flat_headings == ["classifier", "mean", "selector", "best size"]
    assert get_cell_texts(table) == [["knn", "90.0", labels[0], "2"], ["naive-bayes", "70.0", labels[1], "5"]]
    assert "chosen on the test rows" in table.notes[-1]


@pytest.mark.parametrize(
    ("best", "message"),
    [
        ({"size": True}, "needs `table: curves`"),
        ({"per": "classifier", "classifier": "knn"}, "cannot also have"),
    ],
)
def test_inconsistent_best_filter_is_rejected(best, message):
    with pytest.raises(ValueError, match=message):
        View(name="v", rows="selector", best=best)


@pytest.mark.parametrize(
    ("view_params", "expected_selectors"),
    [
        ({"values": "n_features"}, ["fnce"]),
        ({"table": "selections", "where": {"split": 0}, "values": "feature", "aggregate": "count"}, ["fnce"]),
        ({"values": ["n_features", "mean"]}, []),
    ],
)
def test_smallest_size_is_bold_in_table_of_sizes(results, view_params, expected_selectors):
    table = build_table(results, rows="selector", bold="selector", **view_params)
    assert [row[0].text for row in table.rows if row[1].bold] == expected_selectors
