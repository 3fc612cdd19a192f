"""Rendering tables as CSV, Markdown and LaTeX."""

import csv
import io
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt

from fuzzysel.core.tables import unescape_formula
from fuzzysel.reports.formats.csv import render_csv
from fuzzysel.reports.formats.latex import render_latex
from fuzzysel.reports.formats.markdown import render_markdown
from fuzzysel.reports.run_results import RunResults
from fuzzysel.reports.table import Cell, Table
from fuzzysel.reports.views import over_datasets, tables
from fuzzysel.reports.views.pivot import build_pivot_table
from fuzzysel.reports.views.selection import build_expected_scores_table
from tests.reports.synthetic import SPECIAL_CHARACTER_NAMES, make_results, make_selection_results

NAMES = [*SPECIAL_CHARACTER_NAMES, "*star", "a--b", "#1 {x} ~^", '"quoted" `tick`', "Łódź ñ ę"]
TABLE = Table(
    "awkward",
    " ".join(NAMES),
    [("name",), *((name, name) for name in NAMES[:2])],
    [[Cell(name), Cell("-1.2 ± 0.1", -1.2345, 0.1, bold=True, mark="†"), Cell()] for name in NAMES],
    notes=NAMES,
)


def test_csv_preserves_numbers_and_escapes_formulas():
    header, *rows = csv.reader(io.StringIO(render_csv(TABLE).decode()))
    assert len(header) == 5
    assert rows[5] == ["'=SUM(A1)", "-1.2345", "0.1", "†", ""]
    assert [unescape_formula(row[0]) for row in rows] == NAMES


def test_every_format_keeps_the_intervals_of_expected_scores():
    table = build_expected_scores_table(RunResults(make_selection_results(cohort=True)))
    first_row, *_ = csv.DictReader(io.StringIO(render_csv(table).decode()))
    assert [first_row[f"test file{suffix}"] for suffix in ("", " 95% low", " 95% high")] == ["90", "82", "95"]
    assert not any(heading.endswith(" text") for heading in first_row)
    for render in (render_markdown, render_latex):
        assert b"90.0 (82.0 to 95.0)" in render(table)


@pytest.mark.parametrize("text", ["9.0 of 12", "9.0 (8.0 to 10.0)", "9.0 ± 1.0"])
def test_csv_keeps_text_that_the_numbers_of_a_cell_lack(text):
    table = Table(
        "t", "", [("name",), ("score",)], [[Cell("a"), Cell(text, 9)], [Cell("b"), Cell("1,200", 1200)]]
    )
    assert render_csv(table).decode() == f"name,score,score text\na,9,{text}\nb,1200,\n"


def test_expected_scores_note_gives_mcc_no_unit():
    results = make_selection_results()
    results.record["metrics"]["npv"] |= {"phrase": "MCC", "range": [-1, 1]}
    note = build_expected_scores_table(RunResults(results)).notes[0]
    assert "ppv in percent; MCC without a unit" in note


def test_markdown_round_trips_special_characters():
    tokens = MarkdownIt().enable("table").parse(render_markdown(TABLE).decode())
    inline = [child for token in tokens for child in token.children or []]
    assert {child.type for child in inline} == {"text", "strong_open", "strong_close"}
    assert set(NAMES) <= {child.content for child in inline}


def test_bold_and_marks_are_rendered():
    assert "| **-1.2 ± 0.1**† |" in render_markdown(TABLE).decode()
    assert r"\textbf{$-$1.2 $\pm$ 0.1}$\dagger$" in render_latex(TABLE).decode()


def make_grid_table(n_rows, n_columns):
    cells = [[Cell(f"r{r}"), *(Cell(f"{r}.{c:03}", r) for c in range(n_columns))] for r in range(n_rows)]
    headings = [("row",), *((f"group {c // 3}", f"c{c}") for c in range(n_columns))]
    return Table("grid", "Grid", headings, cells, notes=["A note."])


def test_split_latex_table_keeps_cells_under_their_headings():
    for layout in render_latex(make_grid_table(120, 30)).decode().split("\\else"):
        parsed_cells = []
        for block in layout.split(r"\toprule")[1:]:
            header, body = block.partition(r"\bottomrule")[0].split("\\midrule\n")
            names = header.splitlines()[-1].removesuffix(r" \\").split(" & ")[1:]
            assert len(names) % 3 == 0  # a column group is never split
            for row, *cells in (line.removesuffix(r" \\").split(" & ") for line in body.splitlines()):
                parsed_cells += zip([row] * len(cells), names, cells, strict=True)
        assert sorted(parsed_cells) == sorted(
            (f"r{r}", f"c{c}", f"{r}.{c:03}") for r in range(120) for c in range(30)
        )
        assert layout.count(r"\label") == 1
        assert layout.count("A note.") == layout.count(r"\begin{table*}") == layout.count("(continued)") + 1


def test_narrow_latex_table_uses_one_column():
    assert r"\begin{table}" in render_latex(make_grid_table(3, 3)).decode()


def test_math_is_rendered_only_when_enabled():
    results = make_results(["$x^2$", "jmi"], splits=1)
    view_options = {"name": "v", "rows": "selector", "labels": {"jmi": r"J_ $\alpha_1$"}}
    marked, plain = (
        build_pivot_table(RunResults(results), **view_options, math=math) for math in (True, False)
    )
    for render in (render_latex, render_markdown):
        assert rb"J\_ $\alpha_1$" in render(marked)
        assert rb"\$x" in render(marked)
        assert rb"$\alpha" not in render(plain)
    with pytest.raises(ValueError, match=r"cannot set .* as mathematics: Unknown symbol"):
        build_pivot_table(RunResults(results), **view_options, title=r"$\input x$", math=True)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize(
    "document_class", ["{article}", "[twocolumn]{article}", "[12pt]{article}", "{IEEEtran}"]
)
def test_latex_compiles_without_overflow(tmp_path, document_class):
    if (
        "IEEE" in document_class
        and subprocess.run(["kpsewhich", "IEEEtran.cls"], capture_output=True).returncode
    ):
        pytest.skip("needs IEEEtran")
    wide_run = RunResults(make_results(datasets=[f"dataset {i}" for i in range(13)], splits=1))
    names = [*SPECIAL_CHARACTER_NAMES, "W" * 150]
    special_character_run = RunResults(make_results(names, names[-1:], names[-2:], features=names, splits=1))
    test_tables = [
        TABLE,
        tables.build_summary_table(wide_run),
        next(over_datasets.iter_overview_tables(wide_run)),
        tables.build_subsets_table(wide_run, "dataset 0"),
    ]
    test_tables += [
        tables.build_summary_table(special_character_run),
        tables.build_subsets_table(special_character_run, names[-1]),
        make_grid_table(300, 40),
    ]
    test_tables.append(Table("long", "Long", [("a",), ("b",)], [[Cell("a"), Cell("feature, " * 900)]]))
    body = "\\clearpage\n".join(render_latex(table).decode() for table in test_tables)
    preamble = rf"\documentclass{document_class}\usepackage{{booktabs}}"
    (tmp_path / "paper.tex").write_text(preamble + "\\begin{document}\n" + body + r"\end{document}", "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    process = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, errors="replace", timeout=60
    )
    assert process.returncode == 0, process.stdout[-2000:]
    assert [line for line in process.stdout.splitlines() if "Overfull" in line or "too large" in line] == []
