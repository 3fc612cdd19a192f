"""A table as LaTeX, in which text stays text."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise, takewhile, zip_longest
from operator import eq
from typing import NamedTuple

from fuzzysel.reports.formats.column_layout import (
    CELL_PADDING,
    ColumnLayout,
    compute_span_width,
    measure_text_width,
    wrap_text,
)
from fuzzysel.reports.table import Cell, Table
from fuzzysel.reports.text.wording import escape_control_characters, split_math

_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau"
_GREEK += " upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
_SYMBOLS = zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ±×≤≥", f"{_GREEK} pm times le ge".split(), strict=True)
_ESCAPES = (
    {character: "\\" + character for character in "&%$#_{}"}
    | {symbol: f"$\\{name}$" for symbol, name in _SYMBOLS}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", '"': r"\texttt{\char34}", "`": r"\textasciigrave{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # a row that began with one would be read as an option of \\
    | {"−": "$-$", "†": r"$\dagger$", "‡": r"$\ddagger$"}
)
# What pdflatex can set with no package: these as they are, and Latin letters under the accents below.
_NATIVE_CHARACTERS = "ßæÆœŒøØłŁı°µ²³–—‘’“”€£§"
_COMBINING = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_ACCENTS = dict(zip(_COMBINING, "`'^~=u.\"rHvc", strict=True))
# Widths in points.
_COLUMN_WIDTH = 225  # one of a page's two columns
_NARROW_PAGE_WIDTH = 340  # the text of `article`
_WIDE_PAGE_WIDTH = 500  # the text of a page of two columns
_LINES_PER_PAGE = 52  # on a page, at 8 pt
_MAX_PENDING_FLOATS = 12  # that LaTeX may hold before it places them
_MAX_WORD_WIDTH = 80


def render_latex(table: Table) -> bytes:
    """Render `table` as floats in 8 pt type that fit one column or two. What is too wide or too long is continued."""
    narrow_lines = _render_floats(table, _NARROW_PAGE_WIDTH)
    wide_lines = _render_floats(table, _WIDE_PAGE_WIDTH)
    lines = [r"% Needs \usepackage{booktabs}"]
    if len(narrow_lines) <= len(wide_lines) + 3:  # a few wrapped lines are not worth a second layout
        lines += narrow_lines
    else:
        lines += [rf"\ifdim\textwidth<{_WIDE_PAGE_WIDTH}pt % for a page of one column", *narrow_lines]
        lines += [r"\else % for a page of two", *wide_lines, r"\fi"]
    return ("\n".join(lines) + "\n").encode()


class _Block(NamedTuple):
    """A `tabular`, with its height in lines and its width in points."""

    source: list[str]
    height: float
    width: float


def _render_floats(table: Table, available_width: float) -> list[str]:
    notes = " ".join(table.notes)
    max_lines = max(
        15,
        _LINES_PER_PAGE
        - (measure_text_width(notes) + 1.3 * measure_text_width(table.title)) / _COLUMN_WIDTH
        - 3,
    )
    pages: list[list[_Block]] = [[]]
    for part, widths in ColumnLayout(table, available_width).iter_subtables():
        for block in _iter_blocks(part, widths, max_lines):
            if pages[-1] and sum(other_block.height for other_block in [*pages[-1], block]) > max_lines:
                pages.append([])
            pages[-1].append(block)
    max_width = max(block.width for page in pages for block in page)
    environment = "table" if max_width <= _COLUMN_WIDTH else "table*"
    label = "".join(
        character if character.isascii() else f"u{ord(character):04x}" for character in table.name
    )
    title = _escape_paragraph(table.title.rstrip("."), table.formulas)
    lines = []
    for number, page in enumerate(pages):
        if number > 0 and number % _MAX_PENDING_FLOATS == 0:
            lines.append(r"\clearpage")
        lines += [
            rf"\begin{{{environment}}}\sloppy",
            rf"\addtocounter{{table}}{{-1}}\caption[]{{{title} (continued)}}"
            if number
            else rf"\caption{{{title}}}\label{{tab:{label}}}",
            rf"\centering\fontsize{{8}}{{9.5}}\selectfont\setlength{{\tabcolsep}}{{{CELL_PADDING}pt}}",
            *(line for block in page for line in block.source),
        ]
        if notes:
            lines.append(
                rf"\parbox{{{max(max_width, _COLUMN_WIDTH):.0f}pt}}"
                rf"{{\raggedright {_escape_paragraph(notes, table.formulas)}}}"
            )
        lines.append(rf"\end{{{environment}}}")
    return lines


def _iter_blocks(table: Table, widths: Sequence[float], max_lines: float) -> Iterator[_Block]:
    """Split `table` between rows into blocks of at most `max_lines`, each with the headings."""
    columns = "".join("r" if is_numeric else "l" for is_numeric in table.numeric)
    heading_lines = _render_headings(table, widths)
    column_marks = [sorted({cell.mark for cell in table.get_column(index)}) for index in range(len(widths))]
    marks = [max(distinct_marks, key=measure_text_width, default="") for distinct_marks in column_marks]
    rows = [*table.rows, *table.footer]
    max_body_lines = max(5, int(max_lines - len(heading_lines) - 2))
    bodies: list[list[str]] = [[]]
    for row_index, row in enumerate(rows):
        previous_row = rows[row_index - 1] if 0 < row_index != len(table.rows) else []
        n_repeated_labels = len(
            list(takewhile(bool, map(eq, row[: table.stub - 1], previous_row, strict=False)))
        )
        lines = _render_row(table, [*[Cell()] * n_repeated_labels, *row[n_repeated_labels:]], widths, marks)
        if row_index == len(table.rows):
            lines.insert(0, r"\midrule")
        elif (
            previous_row
            and not n_repeated_labels
            and table.stub > 1
            and rows[min(row_index + 1, len(rows) - 1)][0] == row[0]
        ):
            lines.insert(0, r"\addlinespace")
        if bodies[-1] and len(bodies[-1]) + len(lines) > max_body_lines:
            bodies.append([])
            lines = _render_row(table, row, widths, marks)
        while len(lines) > max_body_lines:  # one row that is longer than a page
            bodies[-1:] = [lines[:max_body_lines], []]
            lines = lines[max_body_lines:]
        bodies[-1] += lines
    for body in bodies:
        start = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", *heading_lines, r"\midrule"]
        source = [*start, *body, r"\bottomrule", r"\end{tabular}\par\smallskip"]
        yield _Block(
            source, 1.2 * len(heading_lines) + len(body) + 2, compute_span_width(widths) + 2 * CELL_PADDING
        )


def _render_headings(table: Table, widths: Sequence[float]) -> list[str]:
    """Render the heading rows. A heading that wraps takes several, and is aligned to the bottom."""
    levels = table.heading_rows()
    lines = []
    for level in levels:
        spans = list(pairwise([0, *accumulate(span for _, span in level)]))
        stacks = [
            wrap_text(text, compute_span_width(widths[start:end]), table.formulas)[::-1]
            for (text, _), (start, end) in zip(level, spans, strict=True)
        ]
        for texts in reversed(list(zip_longest(*stacks, fillvalue=""))):
            cells = [escape_latex(text, table.formulas) for text in texts]
            if level is not levels[-1]:
                cells = [
                    rf"\multicolumn{{{span}}}{{c}}{{{cell}}}"
                    for cell, (_, span) in zip(cells, level, strict=True)
                ]
            lines.append(" & ".join(cells) + r" \\")
        if level is not levels[-1]:
            ruled = (span for span, (text, _) in zip(spans, level, strict=True) if text)
            lines[-1] += " " + "".join(rf"\cmidrule(lr){{{start + 1}-{end}}}" for start, end in ruled)
    return lines


def _render_row(
    table: Table, row: Sequence[Cell], widths: Sequence[float], marks: Sequence[str]
) -> list[str]:
    """Render the lines of `row`. Every cell reserves the width of its column's entry in `marks`, so digits align."""
    cell_lines = [
        [_render_last_line(cell.text, cell.bold, cell.mark, mark, table.formulas, is_number=True)]
        if cell.is_number
        else _render_text_cell(cell, width, mark, table.formulas)
        for cell, width, mark in zip(row, widths, marks, strict=True)
    ]
    return [" & ".join(cells) + r" \\" for cells in zip_longest(*cell_lines, fillvalue="")]


@lru_cache(1 << 12)
def _render_text_cell(
    cell: Cell, available_width: float, column_mark: str, formulas: frozenset[str]
) -> list[str]:
    *first_lines, last_line = wrap_text(cell.text, available_width, formulas)
    return [
        *(escape_latex(line, formulas) for line in first_lines),
        _render_last_line(last_line, cell.bold, cell.mark, column_mark, formulas, is_number=False),
    ]


@lru_cache(1 << 14)
def _render_last_line(
    text: str, is_bold: bool, mark: str, column_mark: str, formulas: frozenset[str], *, is_number: bool
) -> str:
    """Render the last line of a cell, followed by its `mark` or else by a space as wide as `column_mark`."""
    line = escape_latex(text, formulas)
    if is_number:
        line = re.sub("^-", "$-$", line)
    suffix = escape_latex(mark)
    if column_mark and line and not mark:
        suffix = rf"\phantom{{{escape_latex(column_mark)}}}"
    return (rf"\textbf{{{line}}}" if is_bold else line) + suffix


def _escape_paragraph(text: str, formulas: Collection[str]) -> str:
    """Escape a paragraph, allowing its long words to break."""

    def escape_word(text: str) -> str:
        return r"\allowbreak{}".join(map(escape_latex, wrap_text(text, _MAX_WORD_WIDTH)))

    parts = split_math(text, formulas)
    return "".join(
        part if part in formulas else " ".join(map(escape_word, part.split(" "))) for part in parts
    )


@lru_cache(1 << 14)
def escape_latex(text: str, formulas: frozenset[str] = frozenset()) -> str:
    """Escape `text`, apart from `formulas`. A character that pdflatex lacks is written as `[U+4E2D]`."""

    def escape_plain_text(part: str) -> str:
        escaped = "".join(
            map(_escape_character, unicodedata.normalize("NFC", escape_control_characters(part)))
        )
        return re.sub(r"([-'])(?=\1)", r"\1{}", escaped)  # or they would join into dashes and quotes

    return "".join(
        part if part in formulas else escape_plain_text(part) for part in split_math(text, formulas)
    )


def _escape_character(character: str) -> str:
    if character in _ESCAPES or character.isascii() or character in _NATIVE_CHARACTERS:
        return _ESCAPES.get(character, character)
    decomposed = unicodedata.normalize("NFD", character)
    letter, accent = decomposed[0], decomposed[1:]
    if letter.isascii() and accent in _ACCENTS:
        return f"\\{_ACCENTS[accent]}{{{letter}}}"
    return f"{{[}}U+{ord(character):04X}{{]}}"
