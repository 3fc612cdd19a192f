"""Fitting a table to the width of paper, by wrapping its text and cutting it between columns.

Lengths are in points, for 8 pt Computer Modern, which is wider than the Times of most journals.
"""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache, lru_cache
from itertools import accumulate, pairwise
from pathlib import Path

import matplotlib
from matplotlib.font_manager import get_font
from matplotlib.ft2font import LoadFlags

from fuzzysel.reports.table import Table
from fuzzysel.reports.text.wording import escape_control_characters, split_math

CELL_PADDING = 4  # on each side of a cell
_EM_WIDTH = 8.5  # the 8 pt design is wider than the 10 pt one, which is measured, by a sixteenth
_BOLD_WIDTH_FACTOR = 1.15
_MAX_HEADING_WORD_WIDTH = 62  # beyond which a heading's word may be broken
_MAX_TEXT_WIDTH = 130  # beyond which a column of text may wrap
_BREAK_PATTERN = re.compile(r"(?<=[ ,/_\[-])")
_MEASURED_CHARACTERS = re.compile(r"[A-Za-z0-9 .,:;()\[\]%=+/-]")


@cache
def _measure_character_width(character: str) -> float:
    if not _MEASURED_CHARACTERS.fullmatch(character):
        # Beyond Greek, most characters are spelt out as [U+4E2D].
        return _EM_WIDTH * (0.8 if ord(character) < 0x180 or character in "†‡−–αβγδεηλμσχ" else 5)
    font = get_font(Path(matplotlib.get_data_path(), "fonts/ttf/cmr10.ttf"))
    return _EM_WIDTH * font.load_char(ord(character), LoadFlags.NO_SCALE).horiAdvance / font.units_per_EM


@lru_cache(1 << 14)
def measure_text_width(text: str) -> float:
    return sum(map(_measure_character_width, escape_control_characters(text)))


def wrap_text(text: str, available_width: float, formulas: Collection[str] = ()) -> list[str]:
    """Wrap `text` to `available_width`, after a space or a sign where possible. A formula stays whole."""
    if measure_text_width(text) <= available_width:
        return [text.rstrip()]
    lines = [""]
    line_width = 0.0
    max_width = available_width + 1e-6  # for rounding error
    for piece in _split_at_breaks(text, formulas):
        stays_whole = _has_math(piece, formulas) or measure_text_width(piece.rstrip()) <= max_width
        for part in [piece] if stays_whole else list(piece):
            if lines[-1] and line_width + measure_text_width(part.rstrip()) > max_width:
                lines.append("")
                line_width = 0.0
            lines[-1] += part
            line_width += measure_text_width(part)
    return [line.rstrip() for line in lines]


def _split_at_breaks(text: str, formulas: Collection[str]) -> list[str]:
    """Split `text` where a line may break, which is neither inside a formula nor between it and its word."""
    pieces = [""]
    for part in split_math(text, formulas):
        first, *rest = [part] if part in formulas else _BREAK_PATTERN.split(part)
        pieces[-1:] = [pieces[-1] + first, *rest]
    return pieces


def _has_math(text: str, formulas: Collection[str]) -> bool:
    return any(formula in text for formula in formulas)


class ColumnLayout:
    """A table's columns, cut into as few parts as fit a width. Every part repeats the stub, or row labels."""

    def __init__(self, table: Table, available_width: float) -> None:
        self._table = table
        self._available_width = available_width
        self._has_spanning_headings = any(len(heading) > 1 for heading in table.headings)
        self._unwrapped_widths = [self._measure_cells(index) for index in range(len(table.headings))]
        min_cell_widths = [
            width if is_numeric else min(width, _MAX_TEXT_WIDTH)
            for width, is_numeric in zip(self._unwrapped_widths, table.numeric, strict=True)
        ]
        self._min_widths = [
            max(cells, self._measure_heading(heading[-1]))
            for cells, heading in zip(min_cell_widths, table.headings, strict=True)
        ]
        # The stub must leave space for the other columns.
        stub = self._min_widths[: table.stub]
        limit = max(stub, default=0)
        while (
            limit > 20 and sum(min(width, limit) + 2 * CELL_PADDING for width in stub) > 0.6 * available_width
        ):
            limit -= 2
        self._min_widths[: table.stub] = [min(width, limit) for width in stub]

    def iter_subtables(self) -> Iterator[tuple[Table, list[float]]]:
        """Yield each part, with the widths of its columns. The parts are about equally wide."""
        parts = self._partition_columns(self._available_width)
        target_width = self._available_width
        while len(parts) > 1 and target_width > 10:
            narrower_parts = self._partition_columns(target_width - 10)
            if len(narrower_parts) != len(parts):
                break
            parts = narrower_parts
            target_width -= 10
        for columns in parts:
            yield self._table.with_columns(columns), self._distribute_spare_width(columns)

    def _partition_columns(self, available_width: float) -> list[list[int]]:
        """Partition the columns. Those under one heading stay together, if they fit a part by themselves."""
        parts: list[list[int]] = [[]]

        def add_columns(columns: list[int], level: int) -> None:
            if _sum_padded_widths(self._compute_min_widths([*parts[-1], *columns])) <= available_width:
                parts[-1] += columns
            elif (
                len(columns) == 1 or _sum_padded_widths(self._compute_min_widths(columns)) <= available_width
            ):
                parts.append(columns)
            else:
                for group in self._group_by_heading(columns, level):
                    add_columns(group, level + 1)

        add_columns(list(range(self._table.stub, len(self._min_widths))), 1)
        return [part for part in parts if part] or [[]]

    def _group_by_heading(self, columns: list[int], level: int) -> list[list[int]]:
        """Group consecutive `columns` that have the same first `level` headings."""
        headings = [self._table.headings[index] for index in columns]
        starts = [
            i
            for i in range(1, len(headings))
            if headings[i][:level] != headings[i - 1][:level] or len(headings[i]) <= level
        ]
        return [columns[start:end] for start, end in pairwise([0, *starts, len(columns)])]

    def _compute_min_widths(self, columns: Sequence[int]) -> list[float]:
        """Compute the minimum widths of the stub and `columns`, allowing for the headings that span them."""
        indices = [*range(self._table.stub), *columns]
        widths = [self._min_widths[index] for index in indices]
        if not self._has_spanning_headings:
            return widths
        headings = Table("", "", [self._table.headings[index] for index in indices], [])
        for level in headings.heading_rows()[-2::-1]:
            for (text, span), end in zip(level, accumulate(span for _, span in level), strict=True):
                widths[end - 1] += max(
                    0, self._measure_heading(text) - compute_span_width(widths[end - span : end])
                )
        return widths

    def _distribute_spare_width(self, columns: Sequence[int]) -> list[float]:
        """Add the spare width to the minimum widths, for text and then for headings, so that less wraps."""
        indices = [*range(self._table.stub), *columns]
        widths = self._compute_min_widths(columns)
        for preferred_widths in (
            self._unwrapped_widths,
            [measure_text_width(heading[-1]) for heading in self._table.headings],
        ):
            shortfalls = [
                max(0, preferred_widths[index] - width) for index, width in zip(indices, widths, strict=True)
            ]
            fraction = max(0, self._available_width - _sum_padded_widths(widths)) / max(sum(shortfalls), 1e-9)
            fraction = (
                min(1, fraction)
                if preferred_widths is self._unwrapped_widths
                else math.floor(min(1, fraction))
            )
            widths = [
                width + fraction * shortfall for width, shortfall in zip(widths, shortfalls, strict=True)
            ]
        return widths

    def _measure_cells(self, index: int) -> float:
        cells = self._table.get_column(index)
        marks = max(map(measure_text_width, {cell.mark for cell in cells}), default=0)
        return marks + max(
            (measure_text_width(cell.text) * (_BOLD_WIDTH_FACTOR if cell.bold else 1) for cell in cells),
            default=0,
        )

    def _measure_heading(self, text: str) -> float:
        formulas = self._table.formulas
        words = _split_at_breaks(text, formulas)
        return max(
            measure_text_width(word)
            if _has_math(word, formulas)
            else min(_MAX_HEADING_WORD_WIDTH, measure_text_width(word.rstrip()))
            for word in words
        )


def compute_span_width(widths: Sequence[float]) -> float:
    """Compute the width that is available to text across adjacent columns of `widths`."""
    return _sum_padded_widths(widths) - 2 * CELL_PADDING


def _sum_padded_widths(widths: Sequence[float]) -> float:
    return sum(widths) + 2 * CELL_PADDING * len(widths)
