"""Drawing data on a set of axes: lines, bars, boxes, coloured cells and surfaces."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from fuzzysel.reports.figures.palette import SeriesStyle
lazy from fuzzysel.core.arrays import FloatArray

GROUP_WIDTH = 0.8
COLORBAR_BOUNDS = 1.02, 0.0, 0.03, 1.0  # left, bottom, width and height, as fractions of the axes
_MAX_MARKERS = 15
_MAX_BANDS = 3


class PlotPoint(NamedTuple):
    """The part of a `ViewPoint` that is drawn. A worker can load it without importing the views and the config."""

    value: float
    spread: float
    text: str
    samples: Sequence[float]


class PlotSeries(NamedTuple):
    """Points with their positions along x. `width` is that of a bar or a box."""

    style: SeriesStyle
    positions: list[float]
    points: list[PlotPoint]
    width: float = GROUP_WIDTH


def draw_lines(axes: Axes, all_series: Sequence[PlotSeries], limits: Sequence[float] | None = None) -> None:
    """Draw a line for each series, with an arrowhead at the edge for each value outside `limits`.

    A spread is a band if there are few lines. Otherwise the lines take turns to show an error bar.
    """
    for series_index, (style, positions, points, _) in enumerate(all_series):
        x = np.array(positions)
        values, spreads = np.array([(point.value, point.spread) for point in points]).T
        marker_step = math.ceil(len(positions) / _MAX_MARKERS)
        line = Line2D(
            x, values, color=style.colour, ls=style.dash, marker=style.marker, markevery=marker_step
        )
        axes.add_line(line)
        with_spread = np.flatnonzero(~np.isnan(spreads))
        if len(with_spread) and len(all_series) <= _MAX_BANDS:
            axes.fill_between(x, values - spreads, values + spreads, color=style.colour, alpha=0.18, lw=0)
        elif len(with_spread):
            indices = with_spread[series_index % len(with_spread) :: len(all_series)]
            axes.errorbar(
                x[indices], values[indices], spreads[indices], c=style.colour, ls="", lw=0.7, capsize=2
            )
        for edge, is_beyond, arrow in zip(limits or (), (np.less, np.greater), "v^", strict=False):
            clipped_x = x[is_beyond(values, edge)]
            if len(clipped_x):
                clipped_y = [edge] * len(clipped_x)
                axes.plot(
                    clipped_x, clipped_y, arrow, color=style.colour, mfc="white", clip_on=False, zorder=3
                )
    axes.autoscale_view()


def draw_surface(
    axes: Any, x: Sequence[float], y: Sequence[float], z: FloatArray, limits: Sequence[float]
) -> None:
    """Draw `z`, of shape (len(y), len(x)), on matplotlib's `Axes3D`, which has no type stubs."""
    axes.plot_surface(*np.meshgrid(x, y), z, cmap="viridis", clim=limits, ec="#333333", lw=0.2)


def draw_bars(axes: Axes, all_series: Sequence[PlotSeries]) -> None:
    for style, positions, points, width in all_series:
        values, spreads = np.array([(point.value, point.spread) for point in points]).T
        axes.bar(positions, values, width, color=style.colour, hatch=style.hatch, edgecolor="white", lw=0.3)
        if not np.isnan(spreads).all():
            axes.vlines(positions, values - spreads, values + spreads, color="#555555", lw=0.8)


def draw_boxes(axes: Axes, all_series: Sequence[PlotSeries]) -> None:
    for style, positions, points, width in all_series:
        axes.boxplot(
            [np.array(point.samples) for point in points],
            positions=positions,
            widths=0.8 * width,
            manage_ticks=False,
            patch_artist=True,
            showcaps=False,
            boxprops={"facecolor": (style.colour, 0.45), "edgecolor": style.colour, "hatch": style.hatch},
            whiskerprops={"color": style.colour},
            medianprops={"color": "black"},
            flierprops={"markersize": 2.5, "markeredgecolor": style.colour},
        )


def draw_heatmap(
    axes: Axes, points: dict[tuple[int, int], PlotPoint], limits: Sequence[float], *, annotate: bool
) -> None:
    """Draw `points`, keyed by row and column. With `annotate` each cell shows its value, else a colour bar."""
    values = np.full(np.max(list(points), axis=0) + 1, np.nan)
    for cell, point in points.items():
        values[cell] = point.value
    y_edges, x_edges = (np.arange(count + 1) - 0.5 for count in values.shape)
    mesh = axes.pcolormesh(x_edges, y_edges, values, clim=limits)
    if not annotate:
        axes.figure.colorbar(mesh, cax=axes.inset_axes(COLORBAR_BOUNDS))
        return
    for (y, x), point in sorted(points.items()):
        text_color = "black" if point.value > sum(limits) / 2 else "white"
        axes.text(x, y, point.text, ha="center", va="center_baseline", c=text_color, size="small")
