"""Fallback fonts for the characters that the report's font lacks."""

import pytest
from matplotlib.font_manager import findSystemFonts, fontManager, get_font

from fuzzysel.reports.figures import canvas, fonts, text_metrics
from fuzzysel.reports.figures.chart import Axis, Chart, Panel
from fuzzysel.reports.figures.palette import make_series_style

CHINESE_NAME = "白蛋白"


def clear_font_caches():
    for function in (fonts.find_font_family, fonts._list_fallback_families, text_metrics._escape_text):
        function.cache_clear()


def has_chinese_glyphs(path):
    try:
        return bool(get_font(path).get_char_index(ord(CHINESE_NAME[0])))
    except OSError, RuntimeError:
        return False


@pytest.mark.filterwarnings("error:Glyph")
def test_chinese_names_use_a_font_installed_after_matplotlib_cached_its_list(monkeypatch):
    system_paths = set(findSystemFonts())
    if not any(map(has_chinese_glyphs, system_paths)):
        pytest.skip("needs an installed font with Chinese characters")
    stale_entries = [entry for entry in fontManager.ttflist if entry.fname not in system_paths]
    monkeypatch.setattr(fontManager, "ttflist", stale_entries)
    clear_font_caches()
    panel = Panel(CHINESE_NAME, Axis(CHINESE_NAME), Axis(categories=[CHINESE_NAME]), lambda axes: None)
    chart = Chart("names", "", [panel], legend={CHINESE_NAME: make_series_style(0)})
    with canvas.use_report_style():
        figure = canvas.build_figure(chart)
    (axes,) = figure.axes
    texts = [axes.title, axes.xaxis.label, *axes.get_yticklabels(), *figure.texts]
    assert [(text.get_text(), len(text.get_fontfamily())) for text in texts] == [(CHINESE_NAME, 2)] * 4
    assert canvas.render_chart(chart)["pdf"].startswith(b"%PDF")


def test_character_without_a_font_is_written_as_its_code_point():
    assert text_metrics.TextLayout().format_label("a\U0010fff0") == "a[U+10FFF0]"
