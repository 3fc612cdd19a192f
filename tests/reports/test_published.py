"""A paper's name, its published values and their verdicts, on the terminal, on the page and in the files."""

import io

import numpy as np
import pandas as pd
import pytest
from rich.console import Console

from fuzzysel.core.tables import UPPER_BOUND_NOTE
from fuzzysel.reports import render_report, show_report
from fuzzysel.reports.run_results import RunResults
from fuzzysel.reports.text.published import describe_repeat_limit, describe_reproduction
from fuzzysel.reports.views.published import PublishedValueTables
from tests.reports.synthetic import make_result_table, make_results

PAPER = "Doe and Roe (2020)"
ACCURACY = ("", "knn", "accuracy", "")
P_VALUE = ("mim", "", "mcnemar", "")
COMPARISON_ROWS = [
    ("Table 1", "wdbc", "jmi", *ACCURACY, 0.969, 0.97, 0.95, 0.002, "reproduced", False, ""),
    ("Table 1", "wdbc", "mim", *ACCURACY, 0.96204, 0.96, 0.94, 0.002, "differs", False, ""),
    ("Table 1", "", "jmi", *ACCURACY, 0.97, 0.97, 0.95, 0.002, "reproduced", True, "a misprint"),
    ("Table 1", "wine", "jmi", *ACCURACY, 0.9, 0.97, 0.95, np.nan, "", False, ""),
    ("Table 2", "wdbc", "jmi", *P_VALUE, 0.001, 0.25, 1e-9, np.nan, "differs", False, UPPER_BOUND_NOTE),
    # Release 0.3.0 stored no note on the bound of an excluded value.
    ("Table 2", "wine", "jmi", *P_VALUE, 0.001, 1e-9, 1e-9, np.nan, "reproduced", True, "other data"),
]


def make_paper_results(**config):
    views = [{"name": "ours", "rows": "selector"}]
    results = make_results(
        ["jmi", "mim"],
        classifiers=["knn"],
        splits=1,
        as_published=True,
        views=views,
        report="views",
        **config,
    )
    results.as_published.config |= config
    results.tables["comparison"] = make_result_table("comparison", COMPARISON_ROWS)
    return results


def get_cell_texts(table):
    return [[cell.text for cell in row] for row in (*table.rows, *table.footer)]


def test_full_table_has_difference_tolerance_and_verdict_of_every_value():
    table = PublishedValueTables(RunResults(make_paper_results())).build_full_table()
    assert [row[table.stub :] for row in get_cell_texts(table)] == [
        ["reproduced", "96.900", "97.000", "+0.100", "0.2", "95.000", ""],
        ["not reproduced", "96.204", "96.000", "-0.204", "0.2", "94.000", ""],
        ["not comparable", "97.000", "97.000", "0.000", "0.2", "95.000", "a misprint"],
        ["not comparable", "90.000", "97.000", "+7.000", "", "95.000", "it has no tolerance"],
        ["not reproduced", "<0.001", "0.250", "", "", "<0.001", ""],
        ["not comparable", "<0.001", "<0.001", "", "", "<0.001", "other data"],
    ]


def test_mismatch_difference_is_never_displayed_as_the_tolerance():
    results = make_paper_results()
    results.comparison.loc[1, ["published", "reproduced"]] = 0.96, 0.96204
    table = PublishedValueTables(RunResults(results)).build_mismatch_table()
    assert get_cell_texts(table)[0][table.stub :][:4] == ["96.0", "96.20", "+0.204", "0.2"]


def test_counts_table_has_each_verdict_and_tolerance():
    table = PublishedValueTables(RunResults(make_paper_results())).build_counts_table()
    assert get_cell_texts(table) == [
        ["Table 1", "1", "1", "2", "0.2 points"],
        ["Table 2", "0", "1", "1", "below the published bound"],
        ["total", "1", "2", "3", ""],
    ]


def test_terminal_starts_with_paper_and_lists_mismatches():
    console = Console(file=io.StringIO(), width=100)
    show_report(make_paper_results(paper=PAPER), console)
    text = " ".join(console.file.getvalue().split())
    assert text.startswith(
        f"{PAPER}: 1 of 3 comparable published values is reproduced within tolerance; 3 more"
    )
    assert "the leaks change accuracy by +2.0 points" in text
    assert "wdbc mim 96.204 96.000 -0.204 0.2" in text
    assert "max-repeats" not in text


def test_page_and_files_name_paper_and_repeat_limit():
    results = make_paper_results(paper=PAPER, max_repeats=2)
    results.record["datasets"]["wdbc"]["requested_repeats"] = 1000
    files = render_report(results)
    for path in ("report.html", "tables/comparison.md", "tables/comparison.tex", "tables/ours.md"):
        assert PAPER.encode() in files[path]
        assert b"2 of 1,000 repeats" in files[path]
        assert b"as published" not in files[path].lower()
    table = pd.read_csv(io.BytesIO(files["tables/comparison.csv"]))
    assert table["published"].tolist()[-1] == "<0.001"
    assert table["provisional verdict"].tolist()[:2] == ["reproduced", "not reproduced"]
    page = files["report.html"].decode()
    assert f"<h1>Reproducing {PAPER} on wdbc</h1>" in page
    assert page.index("<h2>Published values beside ours") < page.index("<h2>Views")
    assert page.count("<b>not reproduced</b>") >= 2


@pytest.mark.parametrize(
    ("record", "expected_start"),
    [
        ({"requested_repeats": 2}, None),
        (
            {"requested_repeats": 50},
            "This run was cut short by --max-repeats: 2 of 50 repeats. Its verdicts are",
        ),
        ({}, "This run was limited to 2 repeats by --max-repeats. Its verdicts are"),  # as in format 1
    ],
)
def test_repeat_warning_only_if_limit_may_have_applied(record, expected_start):
    results = make_paper_results(max_repeats=2)
    results.record["datasets"]["wdbc"] |= record
    warnings = describe_repeat_limit([RunResults(results)], has_verdicts=True)
    assert [warning.startswith(expected_start) for warning in warnings] == ([True] if expected_start else [])


def test_protocol_without_leaks_is_not_said_to_leak():
    results = make_paper_results()
    results.as_published.record["datasets"]["wdbc"]["leaks"] = []
    assert describe_reproduction(RunResults(results))[-1].endswith("That protocol has no leaks here.")


def test_paper_without_published_values_is_named():
    [sentence] = describe_reproduction(RunResults(make_results(["jmi"], splits=1, paper=PAPER)))
    assert PAPER in sentence
    assert describe_reproduction(RunResults(make_results(["jmi"], splits=1))) == []
