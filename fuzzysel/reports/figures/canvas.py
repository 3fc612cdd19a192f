"""Draw a chart and save it. Lengths are in inches."""

import io
import math
from collections.abc import Iterator
from typing import Any

import matplotlib.axis
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter
from PIL import Image

from fuzzysel.reports.figures.chart import DPI, LINE_HEIGHT, Axis, Chart, Panel
from fuzzysel.reports.figures.fonts import choose_pdf_font_type
from fuzzysel.reports.figures.layout import PADDING, Legend, arrange_labels, combine_margins
from fuzzysel.reports.figures.scales import expand_limits
from fuzzysel.reports.figures.text_metrics import (
    TextLayout,
    apply_text_style,
    measure_height,
    use_report_style,
)

_MAX_PIXELS = 25e6
_PAGE_WIDTH = 9.7  # at which the font is still 7 pt across two columns of a journal
_BANNER_COLOR = "#a33c00"
_SHADING_COLOR = "#e9eef3"


def render_chart(chart: Chart) -> dict[str, bytes]:
    """Render `chart`, and return its files by suffix: `pdf`, if `chart.has_pdf`, and `png`."""
    files = {}
    with use_report_style():
        figure = build_figure(chart)
        pixels, size = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
        if chart.has_pdf:
            font_families = {family for text in _iter_texts(figure) for family in text.get_fontfamily()}
            matplotlib.rcParams["pdf.fonttype"] = choose_pdf_font_type(font_families)
            pdf = io.BytesIO()
            figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
            files["pdf"] = pdf.getvalue()
    png = io.BytesIO()
    _quantize_colors(Image.frombuffer("RGBA", size, pixels)).save(png, "png", dpi=(DPI, DPI))
    return files | {"png": png.getvalue()}


def build_figure(chart: Chart) -> Figure:
    """Draw the panels of `chart` in a grid, with its banner above and its legend below."""
    text_layout = TextLayout(chart.formulas)
    panel_width = max(panel.width for panel in chart.panels)
    panel_height = max(panel.height for panel in chart.panels)
    figure = Figure(dpi=DPI)
    panel_margins = []
    for panel in chart.panels:
        axes = figure.add_axes((0, 0, 1, 1), projection="3d" if panel.z else None)
        if panel.z:
            _draw_3d_panel(axes, panel, panel.z, text_layout)
        else:
            _draw_panel(axes, panel, panel_width, panel_height, text_layout)
        panel_margins.append(arrange_labels(axes, panel_width, panel_height))

    margins = combine_margins(panel_margins)
    cell_width = margins.left + panel_width + margins.right
    cell_height = margins.bottom + panel_height + margins.top
    n_columns = chart.columns or _choose_column_count(len(chart.panels), cell_width)
    n_rows = math.ceil(len(chart.panels) / n_columns)
    grid_width = n_columns * cell_width
    legend = Legend(chart, grid_width)
    width = max(grid_width, legend.width)
    banner = text_layout.wrap_text(chart.banner, width)
    grid_top = legend.height + n_rows * cell_height
    height = grid_top + measure_height(banner) + (2 * PADDING if banner else 0)
    figure.set_size_inches(width, height)
    figure.set_dpi(min(DPI, math.sqrt(_MAX_PIXELS / (width * height))))

    for index, axes in enumerate(figure.axes):
        row_index, column_index = divmod(index, n_columns)
        left = (width - grid_width) / 2 + column_index * cell_width + margins.left
        bottom = grid_top - (row_index + 1) * cell_height + margins.bottom
        axes.set_position((left / width, bottom / height, panel_width / width, panel_height / height))
    if banner:
        figure.text(0.5, 1 - PADDING / height, banner, color=_BANNER_COLOR, ha="center", va="top")
    legend.add_to_figure(figure)
    for text in _iter_texts(figure):
        apply_text_style(text)
    return figure


def _choose_column_count(n_panels: int, cell_width: float) -> int:
    """Choose the number of columns that fits the page with the most even rows. Many panels get a wider grid."""
    max_columns = max(1, int(_PAGE_WIDTH // cell_width), math.isqrt(n_panels // 2))
    return math.ceil(n_panels / math.ceil(n_panels / max_columns))


def _iter_texts(figure: Figure) -> Iterator[Text]:
    """Yield the texts of `figure` that may hold a name."""
    yield from figure.texts
    for axes in figure.axes:
        yield axes.title
        yield from axes.texts
        if axes.axison or axes.name == "3d":
            for axis in filter(None, (axes.xaxis, axes.yaxis, getattr(axes, "zaxis", None))):
                yield axis.label
                yield from (tick.label1 for tick in axis.get_major_ticks())


def _draw_panel(axes: Axes, panel: Panel, width: float, height: float, text_layout: TextLayout) -> None:
    if panel.frame == "none":
        axes.set_axis_off()
    if panel.x.is_log_scale:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.xaxis.set_minor_locator(NullLocator())
    _configure_axis(axes.xaxis, panel.x, width, text_layout)
    _configure_axis(axes.yaxis, panel.y, height, text_layout)
    if _needs_rotated_labels(panel.x, width, text_layout):
        axes.tick_params("x", labelrotation=90)
    if not panel.y.categories:
        axes.yaxis.grid(visible=True)
    axes.set_title(text_layout.wrap_text(panel.title, width))
    if panel.x.shaded:
        axes.axvspan(*panel.x.shaded, color=_SHADING_COLOR, lw=0, zorder=0)
    panel.draw(axes)
    if panel.x.is_log_scale:
        axes.xaxis.set_major_locator(LogLocator(subs=_choose_log_ticks(*axes.get_xlim()), numticks=8))
    if panel.x.categories:
        axes.set_xlim(-0.5, len(panel.x.categories) - 0.5)
    if panel.y.categories:
        axes.set_ylim(len(panel.y.categories) - 0.5, -0.5)
    if panel.y.limits:
        axes.set_ylim(*panel.y.limits)
    for axis, (low, high), set_limits in (
        (panel.x, axes.get_xlim(), axes.set_xlim),
        (panel.y, axes.get_ylim(), axes.set_ylim),
    ):
        if abs(high - low) < axis.min_span:
            set_limits(expand_limits(low, high, axis.min_span))


def _choose_log_ticks(low: float, high: float) -> tuple[float, ...]:
    """Choose the ticks within each decade: the fewer decades from `low` to `high`, the more ticks."""
    if high > 300 * low:
        return (1,)
    if high > 10 * low:
        return (1, 2, 5)
    return (1, 1.5, 2, 3, 5, 7)


def _draw_3d_panel(axes: Any, panel: Panel, z: Axis, text_layout: TextLayout) -> None:
    """Draw `panel` on matplotlib's `Axes3D`, which has no type stubs."""
    for mpl_axis, axis in zip((axes.xaxis, axes.yaxis, axes.zaxis), (panel.x, panel.y, z), strict=True):
        _configure_axis(mpl_axis, axis, panel.height if axis is z else panel.width / 2.5, text_layout)
        mpl_axis.labelpad = -4
        mpl_axis.set_tick_params(pad=-2, labelsize="small")
        mpl_axis.set_pane_color("white")
    for mpl_axis, axis in ((axes.xaxis, panel.x), (axes.yaxis, panel.y)):
        if not axis.categories:
            mpl_axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.set(title=text_layout.wrap_text(panel.title, panel.width), zlim=z.limits)
    axes.zaxis.set_rotate_label(False)
    axes.zaxis.label.set_rotation(90)
    axes.view_init(elev=25, azim=-130)
    axes.set_box_aspect(None, zoom=0.86)
    panel.draw(axes)


def _configure_axis(
    mpl_axis: matplotlib.axis.Axis, axis: Axis, length: float, text_layout: TextLayout
) -> None:
    """Set the label and the ticks of `mpl_axis`, skipping categories that would overlap within `length`."""
    mpl_axis.set_label_text(text_layout.wrap_text(axis.label, length))
    if axis.categories:
        step = math.ceil(len(axis.categories) * 0.95 * LINE_HEIGHT / length)
        labels = [text_layout.format_label(name) for name in axis.categories[::step]]
        mpl_axis.set_ticks(range(0, len(axis.categories), step), labels)
    elif not axis.is_log_scale:
        min_ticks = 1 if axis.is_integer else 3
        mpl_axis.set_major_locator(
            MaxNLocator(6, steps=[1, 2, 5, 10], integer=axis.is_integer, min_n_ticks=min_ticks)
        )


def _needs_rotated_labels(axis: Axis, length: float, text_layout: TextLayout) -> bool:
    """Return whether the categories of a horizontal `axis` are too wide to fit side by side in `length`."""
    return (text_layout.measure_max_width(axis.categories) + 0.05) * len(axis.categories) > length


def _quantize_colors(pixels: Image.Image) -> Image.Image:
    """Reduce the image to 256 colours, which takes a third of the bytes."""
    image = pixels.convert("RGB").quantize(method=Image.Quantize.FASTOCTREE)
    # The background's palette entry is a mean that includes near-white pixels, so it is reset to white.
    palette = image.getpalette() or []
    background_offset = 3 * image.crop((0, 0, 1, 1)).tobytes()[0]
    palette[background_offset : background_offset + 3] = [255] * 3
    image.putpalette(palette)
    return image
