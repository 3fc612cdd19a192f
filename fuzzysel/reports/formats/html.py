"""Fragments of HTML: table cells, formulas and embedded files."""

import base64
import io
import struct
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache

from markupsafe import Markup, escape
from matplotlib.mathtext import math_to_image
from rich.cells import cell_len

from fuzzysel.reports.figures.text_metrics import use_report_style
from fuzzysel.reports.table import Cell, Table
from fuzzysel.reports.text.wording import escape_control_characters, split_math

# The page shows at most this much of a table. Its files have all of it.
_MAX_ROWS = 1000
_MAX_COLUMNS = 30  # besides the stub
_MAX_CELL_LENGTH = 2000

_MAX_UNWRAPPED_LENGTH = 12  # in half-width characters
# On a narrow screen, a stub with more columns is shown as one.
_MAX_UNMERGED_STUB = 2
_MAX_ROW_NUMBER_LENGTH = 4  # a stub column of shorter texts, such as positions, takes little space
_DARK_SHADE = 0.7  # above which the text is white
_FORMULA_DPI = 300
_MEDIA_TYPES = {
    "png": "image/png",
    "pdf": "application/pdf",
    "csv": "text/csv",
    "tex": "text/x-tex",
    "bib": "text/plain",
}


def truncate_table(table: Table) -> Table:
    """Return the first rows and columns of `table`, with a note if it has more."""
    n_rows = len(table.rows)
    n_columns = len(table.headings) - table.stub
    if n_rows > _MAX_ROWS:
        table = replace(table, rows=table.rows[:_MAX_ROWS])
        table = table.with_notes(
            f"These are the first {_MAX_ROWS:,} of {n_rows:,} rows; the CSV file has all."
        )
    if n_columns > _MAX_COLUMNS:
        table = table.with_columns(range(table.stub, table.stub + _MAX_COLUMNS))
        table = table.with_notes(
            f"These are the first {_MAX_COLUMNS} of {n_columns:,} columns; the CSV file has all."
        )
    return table


def get_table_class(table: Table) -> str:
    """Return the CSS class that determines how a narrow screen lays out `table`."""
    if table.ends_in_prose:
        return "prose"
    if table.stub > _MAX_UNMERGED_STUB:
        return "merged-stub"
    name_columns = {
        index
        for row in table.rows
        for index in range(table.stub)
        if len(row[index].text) > _MAX_ROW_NUMBER_LENGTH
    }
    return "double-stub" if len(name_columns) > 1 else ""


def render_heading_rows(table: Table, is_sortable: bool) -> Markup:
    """Render the rows of a `<thead>`. With `is_sortable`, each heading of the lowest level is a button."""
    *group_levels, lowest_level = table.heading_rows()
    rows = ["".join(_iter_group_headings(table, level)) for level in group_levels]
    texts = [text for text, _ in lowest_level]
    headings = []
    for index, text in enumerate(texts):
        classes = [] if table.numeric[index] else ["text"]
        attributes = ""
        if index < table.stub:
            classes.append("stub")
            attributes = _format_merged_labels(table, texts) if index == 0 else ""
        attributes += _format_text_attributes(text, classes, prefers_wrapping=True)
        contents = f"<span>{typeset_formulas(text, table.formulas)}</span>"
        if is_sortable:
            contents = f"<button>{contents}</button>"
        headings.append(f'<th scope="col"{attributes}>{contents}</th>')
    rows.append("".join(headings))
    return Markup("\n".join(f"<tr>{row}</tr>" for row in rows))


def _iter_group_headings(table: Table, level: Sequence[tuple[str, int]]) -> Iterator[str]:
    """Yield the cells of an upper `level`. None spans columns of the stub, since each of those scrolls by itself."""
    start = 0
    for text, span in level:
        n_stub_columns = min(span, max(0, table.stub - start))
        start += span
        yield from ['<th class="stub"></th>'] * n_stub_columns
        if span > n_stub_columns:
            attributes = _format_text_attributes(text, ["group"] if text else [])
            contents = typeset_formulas(text, table.formulas)
            yield f'<th colspan="{span - n_stub_columns}"{attributes}><span>{contents}</span></th>'


def render_rows(table: Table, rows: Sequence[Sequence[Cell]]) -> Markup:
    """Render `rows`, which are the body or the footer of `table`."""
    lines = []
    for row in rows:
        labels = [cell.text for cell in row[: table.stub]]
        cells = []
        for index, label in enumerate(labels):
            attributes = _format_merged_labels(table, labels) if index == 0 else ""
            attributes += _format_text_attributes(label, [])
            cells.append(f'<th scope="row"{attributes}>{_render_text(label, table.formulas)}</th>')
        for cell, is_numeric in zip(row[table.stub :], table.numeric[table.stub :], strict=True):
            cells.append(_render_data_cell(cell, is_numeric, table.formulas))
        lines.append(f"<tr>{''.join(cells)}</tr>")
    return Markup("\n".join(lines))


@lru_cache(1 << 14)
def _render_data_cell(cell: Cell, is_in_numeric_column: bool, formulas: frozenset[str]) -> str:
    attributes = f' data-value="{cell.value:.10g}"' if cell.is_number else ""
    if cell.shade is not None:
        classes = "shade dark" if cell.shade > _DARK_SHADE else "shade"
        attributes += f' style="--shade:{cell.shade:.2f}" class="{classes}"'
    elif not is_in_numeric_column:
        attributes += _format_text_attributes(cell.text, ["text"])
    contents = _render_text(cell.text, formulas)
    if cell.bold:
        contents = f"<b>{contents}</b>"
    if cell.mark:
        contents += f"<sup>{escape(cell.mark)}</sup>"
    return f"<td{attributes}>{contents}</td>"


def _render_text(text: str, formulas: Collection[str]) -> str:
    if len(text) > _MAX_CELL_LENGTH:
        text = f"{text[:_MAX_CELL_LENGTH]}… (the CSV file has the rest)"
    return str(typeset_formulas(text, formulas))


def _format_text_attributes(text: str, classes: list[str], prefers_wrapping: bool = False) -> str:
    """Format `classes`. A long `text` also gets the class `long`, which wraps it, and its length.

    With `prefers_wrapping`, as for a heading, that length is its longest word's in bold type.
    """
    length = cell_len(text)
    if length > _MAX_UNWRAPPED_LENGTH:
        if prefers_wrapping:
            length = max(map(cell_len, text.split(" "))) + 1
        return f' class="{" ".join([*classes, "long"])}" style="--length:{length}ch"'
    return f' class="{" ".join(classes)}"' if classes else ""


def _format_merged_labels(table: Table, texts: Sequence[str]) -> str:
    """Format the attribute from which a narrow screen shows the stub's later `texts` in its first cell."""
    if table.stub <= _MAX_UNMERGED_STUB:
        return ""
    labels = ", ".join(filter(None, texts[1 : table.stub]))
    return f' data-labels="{escape(escape_control_characters(labels))}"'


def typeset_formulas(text: str, formulas: Collection[str]) -> Markup:
    """Escape `text`, and replace each of `formulas` by an image that sits on the baseline and scales with the font."""
    return Markup().join(
        _render_formula_image(part) if part in formulas else escape_control_characters(part)
        for part in split_math(text, formulas)
    )


@cache
def _render_formula_image(formula: str) -> Markup:
    png = io.BytesIO()
    with use_report_style():
        depth = math_to_image(formula, png, dpi=_FORMULA_DPI, format="png")
    width_in_em = read_png_width(png.getvalue()) / _FORMULA_DPI * 72 / 8.5
    tag = Markup('<img class="math" alt="{}" style="width:{:.2f}em;vertical-align:{:.2f}em" src="{}">')
    return tag.format(formula, width_in_em, -depth / 8.5, encode_data_url("png", png.getvalue()))


def encode_data_url(name: str, contents: bytes) -> Markup:
    """Encode `contents` as a URL, with the media type of the suffix of `name`."""
    return Markup(
        f"data:{_MEDIA_TYPES[name.rpartition('.')[2]]};base64,{base64.b64encode(contents).decode()}"
    )


def read_png_width(png: bytes) -> int:
    return int(struct.unpack_from(">I", png, 16)[0])
