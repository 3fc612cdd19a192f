"""The fonts that draw a text: the report's own, and then installed ones for the characters that it lacks."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

import matplotlib
from matplotlib.font_manager import (
    FontEntry,
    FontProperties,
    findfont,
    findSystemFonts,
    fontManager,
    get_font,
)
from matplotlib.ft2font import FT2Font

from fuzzysel.reports.figures.chart import FONT_SIZE

REPORT_FONT_FAMILY = "STIXGeneral"  # as in report.mplstyle

_REGULAR_WEIGHT = 400
_PLACEHOLDER_FAMILY_PREFIXES = ("Last Resort", "LastResort", ".")  # these draw a box for every character
_TRUETYPE_PROFILE_VERSION = (1, 0)  # of the `maxp` table, which is 0.5 in a font with PostScript outlines


def has_glyph(family: str, character: str) -> bool:
    """Return whether the font `family` can draw `character`."""
    return bool(_load_font(family).get_char_index(ord(character)))


@cache
def find_font_family(character: str) -> str | None:
    """Find the first font family that can draw `character`, or None if no installed one can."""
    if has_glyph(REPORT_FONT_FAMILY, character):
        return REPORT_FONT_FAMILY
    for family in _list_fallback_families():
        with suppress(OSError, RuntimeError, ValueError):  # the font's file is unreadable
            if has_glyph(family, character):
                return family
    return None


def list_font_families(text: str) -> list[str]:
    """List the families that `text` needs, in the order of matplotlib's fallback list.

    >>> list_font_families("accuracy")
    ['STIXGeneral']
    """
    families = filter(None, map(find_font_family, text.replace("\n", "")))
    return list(dict.fromkeys([REPORT_FONT_FAMILY, *families]))


def choose_pdf_font_type(families: Iterable[str]) -> int:
    """Choose Type 42, since many publishers refuse Type 3, or Type 3 if one of `families` has no TrueType outlines."""
    for family in families:
        profile = _load_font(family).get_sfnt_table("maxp")
        if profile is None or profile["version"] != _TRUETYPE_PROFILE_VERSION:
            return 3
    return 42


def make_font_properties(families: list[str]) -> FontProperties:
    """Make the properties of the report's text in `families`, whatever the user's matplotlibrc says."""
    return FontProperties(
        family=families,
        style="normal",
        weight="normal",
        stretch="normal",
        size=FONT_SIZE,
        math_fontfamily="stix",
    )


def _load_font(family: str) -> FT2Font:
    return get_font(findfont(make_font_properties([family]), fallback_to_default=False))


@cache
def _list_fallback_families() -> list[str]:
    """List the installed families: regular faces first, and among those matplotlib's DejaVu, then by name."""
    _refresh_font_list()
    bundled_directory = Path(matplotlib.get_data_path())

    def is_usable(entry: FontEntry) -> bool:
        # matplotlib's other fonts are for mathematics, and put their symbols at arbitrary code points.
        if Path(entry.fname).is_relative_to(bundled_directory):
            return entry.name.startswith("DejaVu")
        return not entry.name.startswith(_PLACEHOLDER_FAMILY_PREFIXES)

    def get_sort_key(entry: FontEntry) -> tuple[bool, bool, str]:
        is_regular = entry.style == "normal" and entry.weight == _REGULAR_WEIGHT
        return not is_regular, not entry.name.startswith("DejaVu"), entry.name

    entries = sorted(filter(is_usable, fontManager.ttflist), key=get_sort_key)
    return list(dict.fromkeys(entry.name for entry in entries))


def _refresh_font_list() -> None:
    """Update matplotlib's font list in memory. Its cache on disk misses every font installed or removed since."""
    fontManager.ttflist = [entry for entry in fontManager.ttflist if Path(entry.fname).exists()]
    listed_paths = {entry.fname for entry in fontManager.ttflist}
    for path in sorted(set(findSystemFonts()) - listed_paths):
        with suppress(OSError, RuntimeError, ValueError):  # a damaged font, or one with only bitmaps
            fontManager.addfont(path)
