"""report.html: one file that needs no network, and holds every table and figure for download."""

import base64
import io
import struct
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

import jinja2
from markupsafe import Markup
from matplotlib.mathtext import math_to_image

from fuzzysel.reports.figures.chart import DPI, Chart
from fuzzysel.reports.figures.text_metrics import use_report_style
from fuzzysel.reports.formats.column_layout import ColumnLayout
from fuzzysel.reports.formats.csv import render_csv
from fuzzysel.reports.formats.latex import render_latex
from fuzzysel.reports.sections import Report, Section
from fuzzysel.reports.table import Table
from fuzzysel.reports.text import notes
from fuzzysel.reports.text.methods import MethodsSection
from fuzzysel.reports.text.paragraph import Paragraph
from fuzzysel.reports.text.terms import Glossary
from fuzzysel.reports.text.wording import escape_control_characters, format_list, split_math

_MAX_ROWS = 1000
_SCREEN_PIXELS_PER_INCH = 112  # on screen, so that a figure's text is about the size of the page's
_PRINTED_WIDTH = 440  # of A4 between its margins, less an allowance for the widest of the browsers' fonts
_FORMULA_DPI = 300
_MEDIA_TYPES = {
    "png": "image/png",
    "pdf": "application/pdf",
    "csv": "text/csv",
    "tex": "text/x-tex",
    "bib": "text/plain",
}


def render_page(
    report: Report, sections: Sequence[Section], methods: MethodsSection, files: Mapping[str, bytes]
) -> bytes:
    """Render the page, with the tables, figures and references among `files` embedded."""
    glossary = Glossary(report.run)

    def build_download_urls(item: Table | Chart) -> dict[str, str]:
        """Encode each file of `item` as a data URL, by file name."""
        if isinstance(item, Chart):
            suffixes = ["pdf", "png"] if item.has_pdf else ["png"]
            contents_by_name = {
                f"{item.name}.{suffix}": files[f"figures/{item.name}.{suffix}"] for suffix in suffixes
            }
        elif item.is_file:
            contents_by_name = {
                f"{item.name}.{suffix}": files[f"tables/{item.name}.{suffix}"] for suffix in ("csv", "tex")
            }
        else:
            contents_by_name = {f"{item.name}.csv": render_csv(item), f"{item.name}.tex": render_latex(item)}
        return {name: _encode_data_url(name, contents) for name, contents in contents_by_name.items()}

    html = _TEMPLATES.get_template("report.html").render(
        title=f"{report.title} {format_list(report.run.record['datasets'], max_items=4)}",
        opening=report.build_opening_paragraphs(),
        formulas=report.run.formulas,
        failures=notes.format_failures(report.run),
        sections=[section for section in sections if section.on_page],
        methods=methods,
        bibliography=_encode_data_url("bib", files["report.bib"]),
        downloads=build_download_urls,
        image_width=lambda chart: (
            _read_png_width(files[f"figures/{chart.name}.png"]) * _SCREEN_PIXELS_PER_INCH // DPI
        ),
        terms=lambda item: glossary.find_terms(
            item if isinstance(item, list) else _iter_glossary_texts(item)
        ),
        printed=lambda table: [part for part, _ in ColumnLayout(table, _PRINTED_WIDTH).iter_subtables()],
    )
    return html.encode()


def render_notebook_html(report: Report) -> str:
    """Render the answer and its main tables, which a notebook styles as it does its own."""
    formulas = report.run.formulas
    tables = [replace(table, formulas=formulas) for table in report.iter_terminal_tables() if table]
    paragraphs = [*report.build_opening_paragraphs(), *map(Paragraph, notes.format_failures(report.run))]
    return _TEMPLATES.get_template("notebook.html").render(
        paragraphs=paragraphs, tables=tables, formulas=formulas
    )


def _iter_glossary_texts(item: Table | Chart) -> Iterator[str]:
    """Yield the texts of `item` that may hold glossary terms, which the names of features do not."""
    yield item.title
    if isinstance(item, Table):
        yield from item.flat_headings
        for index in range(item.stub):
            yield from (cell.text for cell in item.get_column(index) if item.headings[index] != ("feature",))
    else:
        yield from item.legend
        for panel in item.panels:
            yield from (panel.title, panel.x.label, panel.y.label, *panel.x.categories, *panel.y.categories)
    yield from item.notes


def _encode_data_url(name: str, contents: bytes) -> str:
    return f"data:{_MEDIA_TYPES[name.rpartition('.')[2]]};base64,{base64.b64encode(contents).decode()}"


def _read_png_width(png: bytes) -> int:
    return int(struct.unpack_from(">I", png, 16)[0])


def _typeset_formulas(text: str, formulas: Collection[str]) -> str:
    """Replace each formula in `text` by an image that sits on the baseline and scales with the font."""
    if len(parts := split_math(text, formulas)) == 1:
        return text
    return Markup().join(
        _render_formula_image(part) if part in formulas else escape_control_characters(part) for part in parts
    )


@cache
def _render_formula_image(formula: str) -> Markup:
    png = io.BytesIO()
    with use_report_style():
        depth = math_to_image(formula, png, dpi=_FORMULA_DPI, format="png")
    width_in_em = _read_png_width(png.getvalue()) / _FORMULA_DPI * 72 / 8.5
    tag = Markup('<img class="math" alt="{}" style="width:{:.2f}em;vertical-align:{:.2f}em" src="{}">')
    return tag.format(formula, width_in_em, -depth / 8.5, _encode_data_url("png", png.getvalue()))


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("fuzzysel.reports.formats"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: escape_control_characters(value) if type(value) is str else value,
)
_TEMPLATES.tests["table"] = lambda item: isinstance(item, Table)
_TEMPLATES.filters["typeset"] = _typeset_formulas
_TEMPLATES.globals["max_rows"] = _MAX_ROWS
