"""Text in figures: its style, its escaping, and its size in inches."""

import textwrap
from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import NamedTuple

import matplotlib.style
from matplotlib.cbook import is_math_text
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from fuzzysel.reports.figures.chart import LINE_HEIGHT, LINE_SPACING
from fuzzysel.reports.figures.fonts import (
    REPORT_FONT_FAMILY,
    find_font_family,
    has_glyph,
    list_font_families,
    make_font_properties,
)
from fuzzysel.reports.text.wording import escape_control_characters, split_math

_STYLE_PATH = Path(__file__).with_name("report.mplstyle")
_MAX_LABEL_LENGTH = 90
_MATH_HEIGHT_FACTOR = 1.2  # for subscripts and superscripts


def use_report_style() -> AbstractContextManager[None]:
    """Return a context with the report's matplotlib settings, whatever the user's matplotlibrc says."""
    return matplotlib.style.context(_STYLE_PATH, after_reset=True)


class TextLayout(NamedTuple):
    """A chart's text. Only its `formulas` are set as mathematics; any other `$` is drawn."""

    formulas: frozenset[str] = frozenset()

    def format_label(self, text: str) -> str:
        """Truncate `text` to a bounded length, and write each character that no font has as its code point."""
        allows_fallback = not self._has_math(text)  # matplotlib sets a text with mathematics in one font
        return "".join(
            part if part in self.formulas else _escape_text(part, allows_fallback)
            for part in split_math(text, self.formulas)
        )

    def measure_max_width(self, names: Iterable[str]) -> float:
        return max((measure_width(self.format_label(name)) for name in set(names)), default=0)

    def wrap_text(self, text: str, available_width: float) -> str:
        if self._has_math(text):
            return self.format_label(text)
        text = " ".join(map(self.format_label, text.split()))
        width = measure_width(text)
        if width < 0.95 * available_width:
            return text
        return textwrap.fill(text, max(1, int(0.9 * len(text) * available_width / width)))

    def _has_math(self, text: str) -> bool:
        return any(formula in text for formula in self.formulas)


def apply_text_style(text: Text) -> None:
    """Give `text` the font families that its characters need, and the line spacing that `measure_height` assumes."""
    if "\n" in text.get_text():
        text.set_linespacing(LINE_SPACING)
    text.set_fontfamily(list_font_families(text.get_text()))
    text.set_fontfeatures(["-liga"])  # a ligature would make a PDF embed its font a second time


@cache
def measure_width(text: str) -> float:
    """Measure the widest line of `text`, which is already escaped."""
    font = make_font_properties(list_font_families(text))
    widths = [
        text_to_path.get_text_width_height_descent(line, font, ismath=is_math_text(line))[0]
        for line in text.splitlines()
    ]
    return max(widths, default=0) / 72


def measure_height(text: str) -> float:
    """Measure the height of all the lines of `text`, which is already escaped."""
    height = len(text.splitlines()) * LINE_HEIGHT
    return _MATH_HEIGHT_FACTOR * height if is_math_text(text) else height


@cache
def _escape_text(text: str, allows_fallback: bool) -> str:
    if len(text) > _MAX_LABEL_LENGTH:
        text = f"{text[: _MAX_LABEL_LENGTH // 2]}…{text[-_MAX_LABEL_LENGTH // 2 :]}"
    characters = []
    for character in escape_control_characters(text):
        is_drawable = (
            find_font_family(character) if allows_fallback else has_glyph(REPORT_FONT_FAMILY, character)
        )
        characters.append(character if is_drawable else f"[U+{ord(character):04X}]")
    return "".join(characters).replace("$", r"\$")
