"""Every file of a report."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from fuzzysel.core.progress import report_progress_callback
from fuzzysel.reports.figures.chart import Chart
from fuzzysel.reports.figures.plot import plot
from fuzzysel.reports.figures.pool import ChartPool
from fuzzysel.reports.formats.bibtex import render_bibtex
from fuzzysel.reports.formats.csv import render_csv
from fuzzysel.reports.formats.latex import render_latex
from fuzzysel.reports.formats.markdown import render_markdown
from fuzzysel.reports.formats.page import DOWNLOADED_TABLE_SUFFIXES, render_page
from fuzzysel.reports.sections import Report, Section, SectionItem
from fuzzysel.reports.table import Table
from fuzzysel.reports.text.methods import MethodsSection
from fuzzysel.reports.text.notes import format_empty_view_note, format_title
from fuzzysel.reports.views.pivot import pivot_view

_TABLE_FORMATS = {"csv": render_csv, "md": render_markdown, "tex": render_latex}
_MAX_NAME_BYTES = 100


def render_files(report: Report, n_jobs: int) -> dict[str, bytes]:
    """Render the tables, the figures, the bibliography and the page on `n_jobs` cores, by relative path."""
    update_progress = report_progress_callback.get()
    update_progress(0, None)
    with ChartPool(n_jobs) as chart_pool:
        sections = build_page_sections(report, chart_pool.submit_chart)
        items = [item for section in sections for item in section.items]
        tables = [item for item in items if isinstance(item, Table)]
        # The page is the last step.
        n_steps = len(tables) + sum(isinstance(item, Chart) for item in items) + 1
        files: dict[str, bytes] = {}
        for n_done, item_files in enumerate(_iter_item_files(tables, chart_pool), start=1):
            files |= item_files
            update_progress(n_done, n_steps)
    methods = MethodsSection(report.run)
    files["report.bib"] = render_bibtex(methods.sources)
    files["report.html"] = render_page(report, sections, methods, files)
    update_progress(n_steps, n_steps)
    for table in tables:
        if not table.is_file:
            for suffix in DOWNLOADED_TABLE_SUFFIXES:
                del files[f"tables/{table.name}.{suffix}"]
    return dict(sorted(files.items()))


def _iter_item_files(tables: Sequence[Table], chart_pool: ChartPool) -> Iterator[dict[str, bytes]]:
    """Yield the files of each of `tables`, and then those of each chart in `chart_pool`, by relative path."""
    for table in tables:
        suffixes = _TABLE_FORMATS if table.is_file else DOWNLOADED_TABLE_SUFFIXES
        yield {f"tables/{table.name}.{suffix}": _TABLE_FORMATS[suffix](table) for suffix in suffixes}
    for chart, files in chart_pool.iter_rendered_charts():
        yield {f"figures/{chart.name}.{suffix}": contents for suffix, contents in files.items()}


def build_page_sections(
    report: Report, on_chart: Callable[[Chart], None] = lambda chart: None
) -> list[Section]:
    """Build the user's views and the report's own sections, without empty ones, and name each item's files.

    `on_chart` is called with each chart as soon as its section is built.
    """
    view_items: list[SectionItem] = []
    for view in report.run.views:
        item = pivot_view(view, report.run) if view.kind == "table" else next(plot(view, report.run), None)
        view_items.append(item or format_empty_view_note(view))
    sections: list[Section] = []
    used_names: set[tuple[type, str]] = set()
    # The views come first, so that they get the names that the user gave them.
    for section in chain([Section("Views", view_items)], report.iter_sections()):
        items = [
            _finalize_item(item, section, report.run.formulas, used_names) for item in section.items if item
        ]
        for section_item in items:
            if isinstance(section_item, Chart):
                on_chart(section_item)
        if items:
            title = format_title(section.title, allows_leakage=bool(section.leakage_note))
            sections.append(replace(section, title=title, items=items))
    return sorted(sections, key=lambda section: not section.is_leading)


def _finalize_item(
    item: SectionItem, section: Section, formulas: frozenset[str], used_names: set[tuple[type, str]]
) -> SectionItem:
    """Mark `item` if its section allows leakage, and give it a safe file name, which is added to `used_names`."""
    if isinstance(item, str):
        return item
    item = replace(item, formulas=item.formulas | formulas)
    stem = re.sub(r"([^\w.]|\.{2,})+", "-", unicodedata.normalize("NFC", f"{item.name}-{section.dataset}"))
    stem = stem.encode()[:_MAX_NAME_BYTES].decode(errors="ignore").strip("-.")
    if section.leakage_note:
        stem += "-as-published"
        notes = list(dict.fromkeys([*item.notes, section.leakage_note]))
        item = replace(item, title=format_title(item.title, allows_leakage=True), notes=notes)
        if isinstance(item, Chart):
            item = replace(item, banner=section.leakage_note)
    name = stem
    copy_number = 1
    # Names that differ only in case are one file on Windows and macOS.
    while (type(item), name.lower()) in used_names:
        copy_number += 1
        name = f"{stem}-{copy_number}"
    used_names.add((type(item), name.lower()))
    return replace(item, name=name)
