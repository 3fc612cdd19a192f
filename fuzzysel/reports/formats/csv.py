"""A table as CSV."""

import csv
import io
import math
import re
from collections.abc import Iterator, Sequence

from fuzzysel.core.tables import escape_formula
from fuzzysel.reports.table import Cell, Table

_NUMBER = r"[<>]?[+−-]?(?:[\d,]*\.?\d+(?:e[+-]?\d+)?|inf)%?"
_PLAIN_NUMBER_PATTERN = re.compile(_NUMBER)
_SPREAD_PATTERN = re.compile(f"{_NUMBER} ± {_NUMBER}")
_INTERVAL_PATTERN = re.compile(rf"{_NUMBER} \({_NUMBER} to {_NUMBER}\)")


def render_csv(table: Table) -> bytes:
    """Render `table` with its numbers unrounded. A spread, each end of an interval and a mark get a column each."""
    columns = []
    for index, heading in enumerate(table.flat_headings):
        for suffix, fields in _iter_fields(table.get_column(index)):
            if not suffix or any(fields):
                columns.append([escape_formula(heading + suffix), *fields])
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(zip(*columns, strict=True))
    return text.getvalue().encode()


def _iter_fields(cells: Sequence[Cell]) -> Iterator[tuple[str, list[object]]]:
    """Yield each part of a column's `cells`: the suffix of its heading, and its field in each row."""
    yield "", [_format_number(cell.value) or escape_formula(cell.text) for cell in cells]
    yield " ±", [_format_number(cell.spread) for cell in cells]
    yield " 95% low", [_format_number(cell.low) for cell in cells]
    yield " 95% high", [_format_number(cell.high) for cell in cells]
    yield " mark", [cell.mark for cell in cells]
    yield " text", [escape_formula(cell.text) if _has_unwritten_text(cell) else "" for cell in cells]


def _format_number(value: float) -> str:
    return "" if math.isnan(value) else f"{value:.10g}"


def _has_unwritten_text(cell: Cell) -> bool:
    """Return whether a numeric `cell` shows more than its value, spread and interval, so that its text is needed."""
    if not cell.is_number or _PLAIN_NUMBER_PATTERN.fullmatch(cell.text):
        return False
    if _SPREAD_PATTERN.fullmatch(cell.text):
        return math.isnan(cell.spread)
    if _INTERVAL_PATTERN.fullmatch(cell.text):
        return math.isnan(cell.low)
    return True
