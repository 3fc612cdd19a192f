"""The size of the page's tables, measured in a browser at a phone's width."""

import html
from dataclasses import replace

import pytest

from fuzzysel.reports.files import render_files
from fuzzysel.reports.formats.html import truncate_table
from fuzzysel.reports.sections import Section, build_report
from fuzzysel.reports.table import Cell, Table
from tests.reports.browser import load_page_state, requires_chromium
from tests.reports.synthetic import make_selection_results

PHONE_WIDTH = 390
LONG_NAME = "concentration_of_metabolite_" * 12

# Chromium's window cannot be as narrow as a phone, so the page is measured in a frame.
FRAME_TEMPLATE = """<body><iframe style="width:{width}px;height:800px;border:0" srcdoc="{page}"></iframe><script>
addEventListener("load", () => {{
  const view = frames[0];
  const state = {{pageWidth: view.document.documentElement.scrollWidth}};
  for (const frame of view.document.querySelectorAll(".scroll:has(table)")) {{
    view.positionStub(frame);  // the ResizeObserver may not have run yet
    frame.scrollLeft = frame.scrollWidth;
    const bounds = frame.getBoundingClientRect();
    const cells = [...frame.querySelector("tbody tr").cells].filter((cell) => cell.offsetWidth);
    state[frame.closest("figure").querySelector("figcaption").textContent] = {{
      tableWidth: frame.scrollWidth,
      frameWidth: bounds.width,
      cells: cells.map((cell) => ({{
        left: cell.getBoundingClientRect().left - bounds.left,
        width: cell.offsetWidth,
        suffix: view.getComputedStyle(cell, "::after").content,
      }})),
    }};
  }}
  document.body.textContent = JSON.stringify(state);
}});
</script></body>"""


def make_wide_table(title, labels, n_columns):
    headings = [*[("label",)] * len(labels), *(("group", f"c{index}") for index in range(n_columns))]
    row = [*map(Cell, labels), *[Cell("95.0 ± 1.0", 95, 1)] * n_columns]
    return Table(title, title, headings, [row], stub=len(labels))


@pytest.fixture(scope="module")
def phone_layout(tmp_path_factory):
    results = make_selection_results(validate=False)
    results.record["select"] |= {"curve": {}, "stand_ins": {"feature 0": [f"copy {i}" for i in range(20)]}}
    report = build_report(results)
    one_column_table = make_wide_table("long names", [LONG_NAME], 1)
    extra_tables = [
        make_wide_table("two labels", ["breast-cancer-wisconsin", "f-information[measure=renyi]"], 10),
        make_wide_table("four labels", ["Table 4", "wdbc", "jmi", "knn"], 10),
        make_wide_table("many columns", ["jmi"], 400),
        replace(one_column_table, headings=[("label",), (LONG_NAME, LONG_NAME)]),
    ]
    sections = [*report.iter_sections(), Section("Extra", extra_tables)]
    report.iter_sections = lambda: sections
    page = html.escape(render_files(report, n_jobs=1)["report.html"].decode())
    frame = FRAME_TEMPLATE.format(width=PHONE_WIDTH, page=page)
    return load_page_state(f'<meta charset="utf-8">{frame}'.encode(), tmp_path_factory.mktemp("page"))


@requires_chromium
def test_left_out_cells_are_readable_on_a_phone(phone_layout):
    table = phone_layout["The features that were left out"]
    count, reason, names = (cell["width"] for cell in table["cells"])
    assert count >= 60
    assert reason >= 200
    assert names >= 0.95 * table["frameWidth"]
    assert phone_layout["pageWidth"] <= PHONE_WIDTH


@requires_chromium
def test_row_labels_stay_visible_after_scrolling(phone_layout):
    table = phone_layout["two labels"]
    dataset, selector, *_ = table["cells"]
    assert table["tableWidth"] > 2 * table["frameWidth"]
    assert dataset["left"] == pytest.approx(0, abs=5)
    assert selector["left"] == pytest.approx(dataset["left"] + dataset["width"], abs=1)
    assert selector["left"] + selector["width"] < 0.65 * table["frameWidth"]


@requires_chromium
def test_many_row_labels_merge_into_one_cell(phone_layout):
    labels, *values = phone_layout["four labels"]["cells"]
    assert (labels["left"], labels["suffix"], len(values)) == (0, '"wdbc, jmi, knn"', 10)


@requires_chromium
def test_table_width_is_bounded(phone_layout):
    assert phone_layout["many columns"]["tableWidth"] < 4000
    assert phone_layout["long names"]["tableWidth"] <= PHONE_WIDTH


def test_truncated_table_names_its_full_size():
    table = make_wide_table("wide", ["jmi"], 400)
    truncated = truncate_table(replace(table, rows=table.rows * 1001))
    assert (len(truncated.rows), len(truncated.headings)) == (1000, 31)
    assert truncated.notes == [
        "These are the first 1,000 of 1,001 rows; the CSV file has all.",
        "These are the first 30 of 400 columns; the CSV file has all.",
    ]
