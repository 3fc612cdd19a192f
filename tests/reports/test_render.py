"""The files that `render_report` produces, and the HTML page."""

import base64
import io
import re
import subprocess
import sys

import matplotlib
import pandas as pd
import pytest

from fuzzysel.core.results import Results
from fuzzysel.reports import render_report
from fuzzysel.reports.views.heatmaps import build_agreement_table, build_frequency_table
from tests.reports.browser import load_page_state, requires_chromium
from tests.reports.synthetic import SPECIAL_CHARACTER_NAMES, make_results, make_selection_results

PROBE_SCRIPT = """<script>
const table = [...document.querySelectorAll("table")].find((t) => t.tHead.textContent.includes("seconds"));
const getRowNames = () => [...table.tBodies[0].rows].map((row) => row.cells[0].textContent);
addEventListener("load", () => {
  const state = {title: document.title, before: getRowNames(), scripts: document.scripts.length};
  table.querySelectorAll("button")[2].click();
  state.sorted = getRowNames();
  state.images = [...document.images].map((image) => image.naturalWidth > 0);
  const link = table.closest("figure").querySelector("a[download$='.csv']");
  state.download = [link.download, atob(link.href.split(",")[1]).split(",")[0]];
  const section = table.closest(".section");
  state.open = [section.open];
  document.querySelector(`nav a[href="#${section.id}"]`).click();
  state.open.push(section.open);
  state.overflows = document.documentElement.scrollWidth > innerWidth;
  document.body.textContent = JSON.stringify(state);
});
</script>"""


@pytest.fixture(scope="module")
def special_character_results():
    """Results whose names contain special characters, with one failure."""
    results = make_results(
        SPECIAL_CHARACTER_NAMES,
        ["../x", "X"],
        SPECIAL_CHARACTER_NAMES[1:2],
        features=SPECIAL_CHARACTER_NAMES,
        splits=3,
    )
    results.record["failures"].append({"dataset": "X", "component": "<b>mine</b>", "cause": "it raised"})
    return results


@pytest.fixture(scope="module")
def report_files(special_character_results):
    return render_report(special_character_results)


@pytest.mark.slow
def test_stored_results_render_identically_under_any_matplotlibrc(
    special_character_results, report_files, tmp_path
):
    for path, body in special_character_results.to_files().items():
        (tmp_path / path).write_bytes(body)
    with matplotlib.rc_context({"axes.facecolor": "red", "text.usetex": True}):
        assert render_report(Results.read(tmp_path)) == report_files


def test_file_names_are_safe_and_distinct_on_any_file_system(report_files):
    paths = [path.lower() for path in report_files if not path.startswith("report.")]
    assert all(re.fullmatch(r"(tables|figures)/\w[\w-]*\.(csv|md|tex|png|pdf)", path) for path in paths)
    assert len(set(paths)) == len(paths)
    assert {"figures/curves-x.png", "figures/curves-x-2.png"} <= set(paths)


def test_figures_are_small_and_embed_fonts(report_files):
    assert len(report_files["figures/curves-x.png"]) < 40_000
    assert b"/FontFile2" in report_files["figures/curves-x.pdf"]


def test_page_lists_failures_and_has_no_external_links(report_files):
    page = report_files["report.html"].decode()
    assert "&lt;b&gt;mine&lt;/b&gt; failed on X: it raised." in page
    assert not re.search(r'(src|href)="(?!data:|#)', page)


@requires_chromium
def test_page_sorts_downloads_and_expands_in_browser(report_files, tmp_path):
    page = report_files["report.html"]
    assert b"<img" in page
    assert load_page_state(page + PROBE_SCRIPT.encode(), tmp_path) == {
        "title": "Feature selectors on ../x and X",
        "before": SPECIAL_CHARACTER_NAMES,
        "sorted": SPECIAL_CHARACTER_NAMES[::-1],
        "scripts": 2,
        "download": ["subsets-x.csv", "selector"],
        "open": [False, True],
        "images": [True] * page.count(b"<img"),
        "overflows": False,
    }


def test_page_embeds_every_downloadable_file(report_files):
    links = re.findall(r'download="([^"]+)" href="data:[^,]+,([^"]+)"', report_files["report.html"].decode())
    embedded_files = {name: base64.b64decode(body) for name, body in links}
    paths = [
        path for path in report_files if path.endswith((".pdf", ".csv", ".tex")) and "summary." not in path
    ]
    assert len(paths) > 20
    assert [path for path in paths if embedded_files.get(path.partition("/")[2]) != report_files[path]] == []


def test_print_layout_splits_wide_table_without_losing_columns():
    datasets = [f"dataset-{i}" for i in range(15)]
    views = [{"name": "v", "rows": "selector", "columns": "dataset"}]
    results = make_results(["jmi"], datasets, splits=1, views=views, report="views")
    page = render_report(results)["report.html"].decode()
    printed = re.search(r'<div class="print">(.*?)</div>', page, re.DOTALL)[1]
    assert printed.count("<thead>") > 1
    assert re.findall(r"dataset-\d+", printed) == datasets
    assert "<dt>jmi</dt><dd>Summed joint information with each pick.</dd>" in page


@pytest.mark.slow
def test_repr_html_works_on_stored_results_in_new_process(tmp_path):
    for path, body in make_results(["<b>", "jmi"], splits=1).to_files().items():
        (tmp_path / path).write_bytes(body)
    code = "import fuzzysel, sys; print(ascii(fuzzysel.Results.read(sys.argv[1])._repr_html_()))"
    output = subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True)
    assert "On wdbc, &lt;b&gt; has the best" in output
    assert '<th scope="row">jmi</th>' in output


def test_as_published_tables_are_labeled():
    files = render_report(make_results(["jmi", "mrmr"], classifiers=["knn"], splits=2, as_published=True))
    assert {"figures/curves-wdbc-as-published.png", "tables/comparison.csv"} <= set(files)
    for path in (path for path in files if path.endswith((".md", ".tex")) and "comparison" not in path):
        assert (b"(ours, under the paper's protocol)" in files[path]) == ("as-published" in path)


def test_report_views_writes_only_views_and_the_summary():
    views = [
        {"name": "summary", "rows": "selector"},
        {"name": "none", "rows": "selector", "where": {"size": 99}},
    ]
    files = render_report(make_results(splits=1, views=views, report="views"))
    assert {path.rpartition(".")[0] for path in files} == {"tables/summary", "tables/summary-2", "report"}
    assert files["tables/summary.csv"].startswith(b"selector,mean\n")
    assert b"The view none is empty" in files["report.html"]


def test_page_is_rendered_without_scores():
    results = make_results(["jmi"], splits=1)
    results.tables = {}
    assert b"There are no scores to compare." in render_report(results)["report.html"]


def test_select_without_validation_omits_score_files():
    files = render_report(make_selection_results(validate=False))
    assert {path.rpartition(".")[0] for path in files} == {
        "tables/selected",
        "tables/classes",
        "tables/left-out",
        "figures/choice-of-size-wdbc",
        "report",
    }


def test_select_with_test_file_reports_both_majority_scores():
    results = make_selection_results(cohort=True)
    results.record["select"]["test_majority"] = {"accuracy": 0.55}
    files = render_report(results)
    expected = pd.read_csv(io.BytesIO(files["tables/expected.csv"]), index_col="metric")
    assert expected.loc["accuracy", ["majority class", "majority class on test file"]].tolist() == [62.7, 55]
    assert b"<h1>Features of wdbc</h1>" in files["report.html"]


def test_frequency_and_agreement_tables_match_selections():
    subsets = {("a", 0): "xy", ("a", 1): "xz", ("b", 0): "x", ("b", 1): "y"}
    rows = [(*key, feature) for key, features in subsets.items() for feature in features]
    selections = pd.DataFrame(rows, columns=["selector", "split", "feature"])
    frequencies = [[cell.text for cell in row] for row in build_frequency_table(selections, "", []).rows]
    assert frequencies == [["x", "100", "50"], ["y", "50", "50"], ["z", "50", "0"]]
    assert [cell.text for cell in build_agreement_table(selections, "", []).rows[0]] == ["a", "100", "20"]
