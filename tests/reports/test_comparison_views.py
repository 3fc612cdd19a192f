"""Scores averaged over sizes, ground truth, rank tests, and the tables over all datasets."""

import pytest

from fuzzysel.reports.figures import lines
from fuzzysel.reports.files import build_page_sections
from fuzzysel.reports.run_results import RunResults
from fuzzysel.reports.sections import build_report
from fuzzysel.reports.views import over_datasets, tables
from fuzzysel.reports.views.heatmaps import build_overlap_table
from fuzzysel.reports.views.noise import build_noise_table
from fuzzysel.reports.views.pivot import build_pivot_table
from tests.reports.report_text import get_cell_texts, get_methods_text
from tests.reports.synthetic import make_curve_results, make_result_table, make_results


@pytest.fixture(scope="module")
def run():
    return RunResults(make_curve_results())


def test_averaging_over_sizes_is_stated_in_table_figure_and_methods(run):
    table = tables.build_summary_table(run, "a")
    assert table.title == "Scores on a, averaged over subset sizes"
    assert {
        "Values are means over the subset sizes 1, 2 and 5.",
        "random is the mean of 10 random rankings in each split.",
        "Stopped before the requested size, so scored on fewer features: fnce (2 features).",
    } <= set(table.notes)
    assert next(lines.iter_curve_charts(run, "a")).panels[0].x.shaded == (1, 5)
    text = get_methods_text(run.results)
    assert "size was 1, 2 and 5. Where sizes are listed, each score is the mean over them" in text
    assert "10 random rankings" in text
    assert "each selector against random; all the pairs of selectors" in text


def test_each_classifier_and_subset_metric_has_files(run):
    file_names = []
    for section in build_page_sections(build_report(run.results)):
        file_names += [item.name for item in section.items if not isinstance(item, str)]
    for stem in ("critical-difference", "rank-tests", "wilcoxon"):
        assert {stem, f"{stem}-naive-bayes"} <= set(file_names)
    assert file_names.count("curves-recovery-a") == 2  # a figure and a table
    assert {"overview-recovery", "datasets", "overlap", "trade-offs-b"} <= set(file_names)


@pytest.mark.parametrize(
    ("single_family", "expected_bold", "expected_legend"),
    [
        (True, [False, False, True], "in bold."),
        (False, [True, False, False], "in bold, not counting all-features."),
    ],
)
def test_reference_is_bold_only_in_single_family_run(single_family, expected_bold, expected_legend):
    results = make_results(["mim", "mifs", "jmi", "all-features"], splits=1)
    results.record["single_family"] = single_family
    table = build_pivot_table(
        RunResults(results), name="v", rows="selector", bold="selector", exclude={"selector": "mim"}
    )
    assert [row[1].bold for row in table.rows] == expected_bold
    assert table.notes[0].endswith(expected_legend)


def test_rank_tests_table_compares_with_control(run):
    table = over_datasets.build_rank_tests_table(run, "naive-bayes", "accuracy")
    assert get_cell_texts(table) == [
        ["jmi", "1.00", "", "", "", ""],
        ["mrmr", "3.00", "1.00", "0.300", "0.600", "0.300"],
        ["fnce", "4.00†", "2.50", "0.012", "0.024", "0.024"],
    ]
    assert "Iman and Davenport's F = 3.69 (p = 0.020)" in table.notes[0]


def test_informative_features_are_marked_counted_and_filterable(run):
    subsets = get_cell_texts(tables.build_subsets_table(run, "a"))
    assert subsets[1][-1].startswith("feature 1*, feature 2,")
    datasets = get_cell_texts(over_datasets.build_datasets_table(run))
    assert datasets[0] == ["a", "569", "9", "1", "3", "2", "37.3"]
    where = {"truth": True, "dataset": "a", "selector": ["jmi", "mrmr"]}
    table = build_pivot_table(
        run, name="v", table="rankings", where=where, rows="selector", values="position"
    )
    assert get_cell_texts(table) == [["jmi", "2"], ["mrmr", "1"]]


def test_overlap_is_averaged_over_depths_and_then_datasets():
    results = make_results(["jmi", "mim"], ["a", "b"], splits=1)
    rankings = {("a", "jmi"): "xyzw", ("a", "mim"): "yxw", ("b", "jmi"): "xy", ("b", "mim"): "xy"}
    rows = []
    for (dataset, selector), features in rankings.items():
        for position, feature in enumerate(features, start=1):
            rows.append((dataset, selector, position, feature, 0, 0, True))
    results.tables["rankings"] = make_result_table("rankings", rows)
    overlap_on_a = 100 * (0 / 1 + 2 / 2 + 2 / 3) / 3
    for dataset, expected_overlap in (("a", overlap_on_a), ("", (overlap_on_a + 100) / 2)):
        table = build_overlap_table(RunResults(results), dataset)
        values = [cell.value for row in table.rows for cell in row[1:]]
        assert values == pytest.approx([100, expected_overlap, expected_overlap, 100])


def test_noise_table_is_marked_by_its_own_tests():
    results = make_results(["jmi", "mim"], splits=1, baseline="jmi")
    rows = [("wdbc", "mim", "knn", "accuracy", 16, "label", level, 0.9, 0.01) for level in (0, 0.1, 0.2)]
    results.tables["noise"] = make_result_table("noise", rows)
    untested_table = build_noise_table(RunResults(results), "wdbc")
    assert get_cell_texts(untested_table)[0][2:] == ["90.0"] * 3
    results.tables["noise"] = results.noise.assign(
        other="jmi", difference=[0.1, 0.1, -0.1], p_adjusted=[0.5, 0.01, 0.01]
    )
    tested_table = build_noise_table(RunResults(results), "wdbc")
    assert get_cell_texts(tested_table)[0][2:] == ["90.0", "90.0‡", "90.0†"]
