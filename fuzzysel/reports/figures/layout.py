"""The positions of a figure's panels, labels and legend. Lengths are in inches.

Each panel has a known size, so its margins follow from the sizes of its texts, which are measured once and cached.
matplotlib's layout engines and its legend solve the same problem by repeated measurement, at more than the cost of
drawing the figure.
"""

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import FixedFormatter, FixedLocator

from fuzzysel.reports.figures.chart import LINE_HEIGHT, Chart
from fuzzysel.reports.figures.marks import COLORBAR_BOUNDS
from fuzzysel.reports.figures.palette import SeriesStyle
from fuzzysel.reports.figures.text_metrics import TextLayout, measure_height, measure_width

PADDING = 0.07  # around each panel's texts

_TICK_EXTENT = 6 / 72  # the length of a tick and the space after it
_LABEL_PADDING = 3 / 72
_TITLE_PADDING = 5 / 72
_TICK_TOLERANCE = 1e-9  # as a fraction of the axis, for a tick that rounding puts just outside it
_HANDLE_LENGTH = 0.26
_HANDLE_PADDING = 0.1  # between a legend's handle and its label
_LEGEND_COLUMN_SPACING = 0.24
_LEGEND_ROW_HEIGHT = 1.1 * LINE_HEIGHT
_SWATCH_HEIGHT = 0.09


class Margins(NamedTuple):
    """The space that a panel's texts take on each side of its axes."""

    left: float = 0
    right: float = 0
    bottom: float = 0
    top: float = 0


_MARGINS_3D = Margins(left=0.3, right=0.05, bottom=0.1)  # the ticks' positions depend on the projection


def combine_margins(all_margins: Sequence[Margins]) -> Margins:
    """Return the largest of `all_margins` on each side, with `PADDING` added."""
    return Margins(*(max(side) + PADDING for side in zip(*all_margins, strict=True)))


def arrange_labels(axes: Axes, width: float, height: float) -> Margins:
    """Freeze the ticks of `axes`, position its labels for its `width` and `height`, and return its margins."""
    title = axes.get_title()
    top = measure_height(title) + _TITLE_PADDING if title else 0
    overhang = max(0, measure_width(title) - width) / 2
    if axes.name == "3d":
        return _MARGINS_3D._replace(top=top)
    if not axes.axison:
        return Margins(overhang, overhang, 0, top)

    x_labels = _freeze_ticks(axes.xaxis)
    y_labels = _freeze_ticks(axes.yaxis)
    max_x_label_width = max(map(measure_width, x_labels), default=0)
    if axes.xaxis.get_tick_params().get("rotation"):
        bottom = _TICK_EXTENT + max_x_label_width
    else:
        bottom = _TICK_EXTENT + max(map(measure_height, x_labels), default=0)
        overhang = max(overhang, _measure_tick_overhang(axes, x_labels, width))
    left = _TICK_EXTENT + max(map(measure_width, y_labels), default=0)

    x_title = axes.get_xlabel()
    y_title = axes.get_ylabel()
    axes.xaxis.set_label_coords(0.5, -(bottom + _LABEL_PADDING) / height)
    axes.yaxis.set_label_coords(-(left + _LABEL_PADDING) / width, 0.5)
    # A formatter's offset, such as 1e7, is drawn beside the x label and above the y axis.
    bottom += max(measure_height(x_title), measure_height(axes.xaxis.get_major_formatter().get_offset()))
    top = max(top, measure_height(axes.yaxis.get_major_formatter().get_offset()))
    left += measure_height(y_title)

    overhang = max(overhang, (measure_width(x_title) - width) / 2)
    right = overhang
    for colorbar_axes in axes.child_axes:
        bar_left, _, bar_width, _ = COLORBAR_BOUNDS
        label_width = max(map(measure_width, _freeze_ticks(colorbar_axes.yaxis)), default=0)
        right = max(right, (bar_left + bar_width - 1) * width + _TICK_EXTENT + label_width)
    vertical_overhang = max(0, measure_width(y_title) - height) / 2
    return Margins(
        left=max(left + _LABEL_PADDING, overhang),
        right=right,
        bottom=max(bottom + _LABEL_PADDING, vertical_overhang),
        top=max(top, vertical_overhang, LINE_HEIGHT / 4),
    )


def _freeze_ticks(axis: Axis) -> list[str]:
    """Replace the locator and formatter of `axis` by their visible results, and return those labels."""
    formatter = axis.get_major_formatter()
    positions = axis.get_majorticklocs().tolist()
    low, high = sorted(axis.get_view_interval())
    tolerance = _TICK_TOLERANCE * (high - low)
    visible_ticks = {
        position: label
        for position, label in zip(positions, formatter.format_ticks(positions), strict=True)
        if low - tolerance <= position <= high + tolerance
    }
    labels = list(visible_ticks.values())
    fixed_formatter = FixedFormatter(labels)
    fixed_formatter.set_offset_string(formatter.get_offset())
    axis.set_major_locator(FixedLocator(list(visible_ticks)))
    axis.set_major_formatter(fixed_formatter)
    for tick, label in zip(axis.get_major_ticks(len(labels)), labels, strict=True):
        tick.label1.set_text(label)  # which would otherwise be set only after its fonts are chosen
    return labels


def _measure_tick_overhang(axes: Axes, labels: Sequence[str], width: float) -> float:
    """Measure how far the last of the x axis's tick `labels` extends beyond the right edge of `axes`."""
    if not labels:
        return 0
    start, end, last_tick = axes.xaxis.get_transform().transform([*axes.get_xlim(), axes.get_xticks()[-1]])
    distance_to_edge = width * (end - last_tick) / (end - start)
    return float(measure_width(labels[-1]) / 2 - distance_to_edge)


class Legend:
    """The legend of `chart`, in as few rows as fit `available_width`.

    Attributes
    ----------
    width, height : float
        Its size, which is 0 without entries. It is wider than `available_width` if one entry is.
    """

    def __init__(self, chart: Chart, available_width: float) -> None:
        self._swatch = chart.swatch
        text_layout = TextLayout(chart.formulas)
        entries = [(text_layout.format_label(name), style) for name, style in chart.legend.items()]
        self._columns: list[list[tuple[str, SeriesStyle]]] = []
        self.width = 0.0
        self.height = 0.0
        for n_rows in range(1, len(entries) + 1):
            self._columns = [entries[start : start + n_rows] for start in range(0, len(entries), n_rows)]
            self.width = sum(map(_measure_column, self._columns)) - _LEGEND_COLUMN_SPACING + 2 * PADDING
            self.height = n_rows * _LEGEND_ROW_HEIGHT + 2 * PADDING
            if self.width <= available_width:
                break

    def add_to_figure(self, figure: Figure) -> None:
        """Add the entries, centred along the bottom edge of `figure`."""
        x = (figure.get_figwidth() - self.width) / 2 + PADDING
        inches = figure.dpi_scale_trans
        for column in self._columns:
            for row_index, (label, style) in enumerate(column):
                y = self.height - PADDING - (row_index + 0.5) * _LEGEND_ROW_HEIGHT
                handle = self._make_handle(style, x, y)
                handle.set_transform(inches)
                figure.add_artist(handle)
                figure.text(
                    x + _HANDLE_LENGTH + _HANDLE_PADDING, y - 0.2 * LINE_HEIGHT, label, transform=inches
                )
            x += _measure_column(column)

    def _make_handle(self, style: SeriesStyle, x: float, y: float) -> Rectangle | Line2D:
        if self._swatch == "box":
            corner = x, y - _SWATCH_HEIGHT / 2
            return Rectangle(
                corner, _HANDLE_LENGTH, _SWATCH_HEIGHT, fc=style.colour, ec="white", lw=0, hatch=style.hatch
            )
        x_values = [x, x + _HANDLE_LENGTH / 2, x + _HANDLE_LENGTH]
        dash = style.dash if self._swatch == "line" else ""
        return Line2D(
            x_values, [y] * 3, color=style.colour, ls=dash, marker=style.marker, markevery=slice(1, 2)
        )


def _measure_column(entries: Sequence[tuple[str, SeriesStyle]]) -> float:
    label_width = max(measure_width(label) for label, _ in entries)
    return _HANDLE_LENGTH + _HANDLE_PADDING + label_width + _LEGEND_COLUMN_SPACING
