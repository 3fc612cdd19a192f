"""The report's terminal output."""

import io
import subprocess
import sys

import pytest
from rich.cells import cell_len
from rich.console import Console

from fuzzysel.reports import show_report
from tests.conftest import PROJECT_ROOT
from tests.reports.synthetic import SPECIAL_CHARACTER_NAMES, make_results, make_selection_results

LONG_LABELS = [f"f-information[measure=renyi,alpha={i / 10},partition=fuzzy]" for i in range(28)]


def render_terminal_output(results, encoding="utf-8"):
    stream = io.TextIOWrapper(io.BytesIO(), encoding)
    show_report(results, Console(file=stream, width=80, force_terminal=False))
    stream.seek(0)
    return stream.read()


@pytest.mark.parametrize("datasets", [1, 13])
@pytest.mark.parametrize("selectors", [["jmi", "fnce"], [*LONG_LABELS, "all-features", "random"]])
def test_scores_fit_80_columns_without_truncation(selectors, datasets):
    results = make_results(selectors, [f"dataset-{i}" for i in range(datasets)], features=4, splits=1)
    text = render_terminal_output(results)
    assert max(map(cell_len, text.splitlines())) <= 80
    assert "…" not in text
    rows = results.summary.query("classifier == 'knn' and metric == 'accuracy'")
    assert all(f"{100 * mean:.1f}" in text for mean in rows["mean"])


def test_names_are_printed_verbatim_with_control_codes_escaped():
    text = render_terminal_output(make_results([*SPECIAL_CHARACTER_NAMES, "\x1b[2J"], splits=1))
    assert all(name in text for name in [*SPECIAL_CHARACTER_NAMES, r"\x1b[2J"])
    assert "\x1b" not in text


def test_ascii_terminal_gets_ascii_symbols():
    assert "95.0 +- 3.0" in render_terminal_output(make_results(SPECIAL_CHARACTER_NAMES, splits=1), "ascii")


def test_select_output_fits_50_lines():
    results = make_selection_results(features=SPECIAL_CHARACTER_NAMES, cohort=True)
    results.record["select"]["test_majority"] = {"balanced-accuracy": 0.5, "accuracy": 0.627}
    text = render_terminal_output(results)
    assert len(text.splitlines()) <= 50
    assert max(map(cell_len, text.splitlines())) <= 80
    assert all(part in text for part in ("$x^2$", "[5]", "████", "95.0 (92.0 to 97.0)", "62.7", "test file"))


def test_empty_view_is_reported():
    views = [{"name": "typo", "rows": "selector", "where": {"selector": "jmj"}}]
    assert "The view typo is empty" in render_terminal_output(make_results(splits=1, views=views))


@pytest.mark.slow
def test_terminal_output_does_not_import_matplotlib():
    statements = [
        "from tests.reports.test_terminal import *",
        "render_terminal_output(make_results(splits=1))",
        "render_terminal_output(make_selection_results())",
        "assert 'matplotlib' not in sys.modules",
    ]
    subprocess.run([sys.executable, "-c", "; ".join(statements)], cwd=PROJECT_ROOT, check=True)


def test_comparison_prints_result_first_and_then_one_table_for_each_metric():
    lines = render_terminal_output(make_results(["jmi", "mim", "random"], splits=1)).splitlines()
    assert lines[0].startswith("On wdbc, jmi has the best accuracy with knn: 95.0%")
    assert "- Not significantly different from jmi: mim." in lines
    titles = [line.partition(" on wdbc")[0] for line in lines if "(%) on wdbc" in line]
    assert titles == ["Accuracy (%)", "Balanced accuracy (%)"]
    assert sum(line.startswith("Scores are in percent") for line in lines) == 1
