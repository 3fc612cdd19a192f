"""The results on a terminal: the answer first, then its tables."""

import re
from collections.abc import Iterator

import rich.table
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from fuzzysel.reports.sections import Report
from fuzzysel.reports.table import Table
from fuzzysel.reports.text.notes import BOLD_NOTE, format_empty_view_note
from fuzzysel.reports.text.wording import escape_control_characters
from fuzzysel.reports.views.selection import SPARKLINE_CHARACTERS
from fuzzysel.reports.views.source import query_view_rows

_MAX_PARAGRAPH_WIDTH = 100
_COLUMN_SPACING = 2
_BULLET = "- "
_ASCII_SUBSTITUTES = str.maketrans(
    {"±": "+-", "†": "v", "‡": "^", "−": "-"} | dict(zip(SPARKLINE_CHARACTERS, "__..--##", strict=True))
)


def print_report(report: Report, console: Console, *, include_notices: bool) -> None:
    for index, paragraph in enumerate(report.build_opening_paragraphs(include_notices=include_notices)):
        console.line(1 if index else 0)
        _print_paragraph(console, paragraph.headline, "bold" if paragraph.details else "")
        for detail in paragraph.details:
            _print_paragraph(console, detail, bullet=_BULLET)
    for table in filter(None, report.iter_terminal_tables()):
        console.line()
        _print_paragraph(console, table.title, "bold")
        for index, part in enumerate(_split_to_width(console, table)):
            console.line(1 if index else 0)
            console.print(_build_rich_table(console, part))
        for note in table.notes:
            if not console.color_system:  # a pipe or a file gets no bold type to explain
                note = re.sub(rf" ?{BOLD_NOTE}.*", "", note)
            if note:
                _print_paragraph(console, note, "dim")
    for view in report.run.views:
        if query_view_rows(view, report.run).empty:
            _print_paragraph(console, format_empty_view_note(view), "yellow")


def _split_to_width(console: Console, table: Table) -> Iterator[Table]:
    """Split `table` between columns into parts that fit the console. Numbers never wrap; text may."""
    widths = [
        _measure_column(console, table, index) + _COLUMN_SPACING for index in range(len(table.headings))
    ]
    available_width = console.width + _COLUMN_SPACING - min(sum(widths[: table.stub]), console.width // 2)
    columns: list[int] = []
    for index in range(table.stub, len(widths)):
        if columns and table.numeric[index] and sum(widths[i] for i in [*columns, index]) > available_width:
            yield table.with_columns(columns)
            columns = []
        columns.append(index)
    yield table.with_columns(columns)


def _measure_column(console: Console, table: Table, index: int) -> int:
    """Measure the column at `index`, with its heading wrapped at spaces or else at 20 characters."""
    words = [word for part in table.headings[index] for word in _escape_text(console, part).split()]
    heading = min(20, max(map(cell_len, words), default=0))
    return max(heading, *(text.cell_len for text in _format_cells(console, table, index)))


def _build_rich_table(console: Console, table: Table) -> rich.table.Table:
    grid = rich.table.Table(box=None, pad_edge=False, header_style="dim")
    titles = [[_escape_text(console, part) for part in heading if part] for heading in table.headings]
    wrapped_widths = [_measure_column(console, table, index) for index in range(len(titles))]
    unwrapped_widths = [
        max([width, *map(cell_len, title)]) for width, title in zip(wrapped_widths, titles, strict=True)
    ]
    widths = (
        unwrapped_widths
        if sum(unwrapped_widths) + _COLUMN_SPACING * (len(unwrapped_widths) - 1) <= console.width
        else wrapped_widths
    )
    columns = [_format_cells(console, table, index) for index in range(len(titles))]
    for title, width, texts, is_numeric in zip(titles, widths, columns, table.numeric, strict=True):
        if is_numeric:
            grid.add_column(Text("\n".join(title)), justify="right", width=width, overflow="fold")
            # Aligned here, because rich would first strip the blank that stands in for a mark.
            for text in texts:
                text.pad_left(width - text.cell_len)
                text.justify = "left"
        else:
            grid.add_column(Text("\n".join(title)), overflow="fold")
    for row in zip(*columns, strict=True):
        grid.add_row(*row)
    return grid


def _format_cells(console: Console, table: Table, index: int) -> list[Text]:
    """Format the cells of a column. If any has a mark the others get a space, so that the numbers align."""
    cells = table.get_column(index)
    blank = " " if any(cell.mark for cell in cells) else ""
    return [
        Text(_escape_text(console, cell.text + (cell.mark or blank)), "bold" if cell.bold else "")
        for cell in cells
    ]


def _print_paragraph(console: Console, text: str, style: str = "", bullet: str = "") -> None:
    """Print `text` wrapped, with `bullet` before its first line and an equal indent before the others."""
    width = max(min(console.width, _MAX_PARAGRAPH_WIDTH) - len(bullet), 1)
    prefix = bullet
    for line in Text(_escape_text(console, text), style).wrap(console, width):
        line.rstrip()
        console.print(Text(prefix) + line)
        prefix = " " * len(bullet)


def _escape_text(console: Console, text: str) -> str:
    """Escape control characters, and any character that the console cannot encode."""
    text = escape_control_characters(text)
    if console.options.ascii_only:
        text = text.translate(_ASCII_SUBSTITUTES)
    return text.encode(console.encoding, "backslashreplace").decode(console.encoding)
