"""A view as a chart."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fuzzysel.config.views import View
from fuzzysel.core.tables import TEXT_COLUMNS
from fuzzysel.reports.figures import marks
from fuzzysel.reports.figures.chart import LINE_HEIGHT, Axis, Chart, Panel
from fuzzysel.reports.figures.palette import SeriesStyle, assign_selector_styles, make_series_style
from fuzzysel.reports.figures.scales import (
    compute_min_span,
    compute_trimmed_limits,
    expand_limits,
    widen_limits,
)
from fuzzysel.reports.run_results import RunResults
from fuzzysel.reports.units import METRIC_VALUE_COLUMNS
from fuzzysel.reports.views.points import GroupKey, ViewData, ViewPoint
from fuzzysel.reports.views.source import parse_number

_DRAW_FUNCTIONS: dict[str, Callable[..., None]] = {
    "line": marks.draw_lines,
    "bar": marks.draw_bars,
    "box": marks.draw_boxes,
}
_MAX_ANNOTATED_CELLS = 150
_MAX_PANEL_LENGTH = 14
_DIGIT_WIDTH = 0.06  # in a heat map's cell


def plot(view: View, run: RunResults) -> Iterator[Chart]:
    """Yield the chart that `view` describes on the tables of `run`, unless no row matches."""
    view_data = ViewData(view, run)
    panels, series = _assign_columns(view_data)
    points = view_data.compute_points([*panels, *series, *view.x, *view.y], view.value_columns)
    points = [point for point in points if not math.isnan(point.value)]
    if not points:
        return
    if view.rescale:
        groups = view_data.group_points(points, [*panels, *series])
        points = [point for group in groups.values() for point in _rescale_points(group)]
    styles = _assign_styles(view_data, series, list(view_data.group_points(points, series)))
    groups = view_data.group_points(points, panels)
    limits = _resolve_value_limits(view_data, points, [*panels, *series])

    chart_panels = []
    for key, members in groups.items():
        # A panel's quantity is named beside its scale.
        parts = zip(panels, view_data.format_captions(panels, key), strict=True)
        title = _join_parts([part for column, part in parts if column != "quantity"])
        if view.kind == "heatmap":
            chart_panels.append(_build_heatmap_panel(view_data, title, members))
        elif view.kind == "surface":
            chart_panels.append(_build_surface_panel(view_data, title, members))
        else:
            chart_panels.append(_build_series_panel(view_data, title, members, series, styles, limits))
    n_inner_panels = len({key[-1] for key in groups}) if len(panels) > 1 else 0
    yield Chart(
        view.name,
        view_data.title,
        chart_panels,
        legend={
            _join_parts(view_data.format_captions(series, key)): style
            for key, style in styles.items()
            if series
        },
        swatch="line" if view.kind == "line" else "box",
        columns=n_inner_panels if 1 < n_inner_panels <= 3 else None,
        banner=" ".join(view_data.attribution_notes),
        notes=[*view_data.build_notes(), *_iter_mark_notes(view_data, points, chart_panels, limits)],
        formulas=view.formulas,
    )


def _assign_columns(view_data: ViewData) -> tuple[list[str], list[str]]:
    """Assign the columns to panels and to series. Values that share no scale, and those over x and y, go in panels."""
    view = view_data.view
    panels = list(view.panels)
    series = list(view.series)
    for column in view_data.find_unassigned_columns():
        has_one_scale = column == "run" or all(
            value.column in METRIC_VALUE_COLUMNS for value in view.value_columns
        )
        (series if has_one_scale and not view.y else panels).append(column)
    return panels, series


def _resolve_value_limits(
    view_data: ViewData, points: Sequence[ViewPoint], line_columns: Sequence[str]
) -> Sequence[float] | None:
    """Return the `limits` of a view, widened so that each bar, each box and a part of each line is visible."""
    view = view_data.view
    if not view.limits or view.kind not in _DRAW_FUNCTIONS:
        return view.limits
    if view.kind == "line":
        lines = view_data.group_points(points, line_columns).values()
        return widen_limits(view.limits, [[point.value for point in line] for line in lines])
    return widen_limits(view.limits, [[point.value] for point in points])


def _assign_styles(
    view_data: ViewData, series: Sequence[str], keys: Sequence[GroupKey]
) -> dict[GroupKey, SeriesStyle]:
    """Assign each series a colour by one column, and a dash by the others. A selector keeps its own colour."""
    if not series:
        return {(): make_series_style(0)}
    color_index = series.index("selector") if "selector" in series else 0
    base_styles = (
        assign_selector_styles(view_data.run)
        if series[color_index] in ("selector", "selector.name", "other")
        else {}
    )
    color_keys = list(dict.fromkeys(key[color_index] for key in keys))
    if not set(color_keys) <= set(base_styles):
        base_styles = {name: make_series_style(index) for index, name in enumerate(color_keys)}
    dash_keys = list(dict.fromkeys(key[:color_index] + key[color_index + 1 :] for key in keys))
    if len(dash_keys) > 4 or (len(color_keys) == 1 and len(keys) > 1):
        return {key: make_series_style(index) for index, key in enumerate(keys)}
    return {
        key: base_styles[key[color_index]].make_variant(
            dash_keys.index(key[:color_index] + key[color_index + 1 :])
        )
        for key in keys
    }


def _build_series_panel(
    view_data: ViewData,
    title: str,
    points: list[ViewPoint],
    series: Sequence[str],
    styles: dict[GroupKey, SeriesStyle],
    limits: Sequence[float] | None,
) -> Panel:
    """Build a panel of lines, bars or boxes. Without `limits` on its values, it chooses its own."""
    view = view_data.view
    x_axis, positions = _build_axis(view_data, points, view.x)
    all_series = _build_series(view_data, points, series, styles, positions)
    n_bars_per_category = len(all_series) if series and view.kind != "line" else 1
    category_width = max(LINE_HEIGHT, 0.11 * n_bars_per_category)
    width = min(_MAX_PANEL_LENGTH, max(Panel.width, len(x_axis.categories) * category_width))
    y_axis = Axis(_format_quantity(view_data, points), limits=limits)
    draw = partial(_DRAW_FUNCTIONS[view.kind], all_series=all_series)
    if view.kind != "line":
        return Panel(title, x_axis, y_axis, draw, width)
    if not limits:
        min_span = _compute_points_span(points)
        if not (x_axis.categories or view.rescale or any(point.spread > 0 for point in points)):
            lines = [[point.value for point in line.points] for line in all_series]
            limits = compute_trimmed_limits(lines, points[0].unit.direction, min_span)
        y_axis = replace(y_axis, limits=limits, min_span=0 if view.rescale else min_span)
    return Panel(title, x_axis, y_axis, partial(draw, limits=y_axis.limits), width)


def _build_series(
    view_data: ViewData,
    points: list[ViewPoint],
    series: Sequence[str],
    styles: dict[GroupKey, SeriesStyle],
    positions: dict[GroupKey, float],
) -> list[marks.PlotSeries]:
    """Group `points` into series. The bars or boxes of one category stand side by side about its position."""
    view = view_data.view
    if not series and view.x == ["selector"] and view.kind != "line":
        selector_styles = assign_selector_styles(view_data.run)
        return [
            marks.PlotSeries(
                selector_styles.get(key[0], styles[()]), [positions[key]], _convert_points(members)
            )
            for key, members in view_data.group_points(points, view.x).items()
        ]
    groups = view_data.group_points(points, series)
    bar_width = 0 if view.kind == "line" else marks.GROUP_WIDTH / len(groups)
    all_series = []
    for index, (key, members) in enumerate(groups.items()):
        members.sort(key=lambda point: positions[point.get_group_key(view.x)])
        offset = (index - (len(groups) - 1) / 2) * bar_width
        x_values = [positions[point.get_group_key(view.x)] + offset for point in members]
        all_series.append(marks.PlotSeries(styles[key], x_values, _convert_points(members), bar_width))
    return all_series


def _convert_points(points: Sequence[ViewPoint]) -> list[marks.PlotPoint]:
    return [marks.PlotPoint(point.value, point.spread, point.text, point.samples) for point in points]


def _compute_points_span(points: Sequence[ViewPoint]) -> float:
    return compute_min_span(points[0].unit, [point.value for point in points])


def _compute_color_limits(view: View, points: Sequence[ViewPoint]) -> Sequence[float]:
    """Compute the range of a colour scale."""
    values = [point.value for point in points]
    return view.limits or expand_limits(
        min(values), max(values), 0 if view.rescale else _compute_points_span(points)
    )


def _iter_mark_notes(
    view_data: ViewData, points: Sequence[ViewPoint], panels: Sequence[Panel], limits: Sequence[float] | None
) -> Iterator[str]:
    view = view_data.view
    if view.kind in ("line", "bar") and any(not math.isnan(point.spread) for point in points):
        yield f"Bands or whiskers span ± {view_data.format_spread_name()}."
    if view_data.rows.attrs.get("shortened"):
        yield "The line of a reduct ends where it stops growing."
    if view.kind == "line" and not view.limits and any(panel.y.limits for panel in panels):
        yield "A hollow arrowhead stands for a poor value that lies beyond the scale."
    if limits != view.limits:
        yield f"The scale extends beyond the view's `limits`, which would hide a whole {view.kind}."


def _build_surface_panel(view_data: ViewData, title: str, points: list[ViewPoint]) -> Panel:
    view = view_data.view
    x_axis, x_positions = _build_axis(view_data, points, view.x)
    y_axis, y_positions = _build_axis(view_data, points, view.y)
    values = {(point.get_group_key(view.x), point.get_group_key(view.y)): point.value for point in points}
    grid = np.array(
        [[values.get((x_key, y_key), math.nan) for x_key in x_positions] for y_key in y_positions]
    )
    limits = _compute_color_limits(view, points)
    draw = partial(
        marks.draw_surface, x=[*x_positions.values()], y=[*y_positions.values()], z=grid, limits=limits
    )
    return Panel(
        title,
        x_axis,
        y_axis,
        draw,
        width=2.6,
        height=2.6,
        z=Axis(_format_quantity(view_data, points), limits=limits),
    )


def _build_axis(
    view_data: ViewData, points: list[ViewPoint], columns: Sequence[str]
) -> tuple[Axis, dict[GroupKey, float]]:
    """Build an axis, and each key's position on it. Only the numbers of a line or a surface are drawn to scale."""
    view = view_data.view
    keys = list(view_data.group_points(points, columns))
    numbers = [parse_number(key[0]) for key in keys]
    is_numeric = view.kind in ("line", "surface") and len(columns) == 1 and columns[0] not in TEXT_COLUMNS
    if is_numeric and not any(map(math.isnan, numbers)):
        is_integer = columns[0] == "reached" or all(number.is_integer() for number in numbers)
        axis = Axis(
            view_data.format_heading(columns[0]),
            is_integer=is_integer,
            is_log_scale=view.log_x and min(numbers) > 0,
        )
        return axis, dict(zip(keys, numbers, strict=True))
    return _build_categorical_axis(view_data, columns, keys), {key: index for index, key in enumerate(keys)}


def _build_categorical_axis(view_data: ViewData, columns: Sequence[str], keys: Sequence[GroupKey]) -> Axis:
    names = [_join_parts(list(map(view_data.format_label, columns, key, strict=True))) for key in keys]
    return Axis(_join_parts([view_data.format_heading(column) for column in columns]), names)


def _build_heatmap_panel(view_data: ViewData, title: str, points: list[ViewPoint]) -> Panel:
    view = view_data.view
    x_keys = list(view_data.group_points(points, view.x))
    y_keys = list(view_data.group_points(points, view.y))
    cells = [
        (y_keys.index(point.get_group_key(view.y)), x_keys.index(point.get_group_key(view.x)))
        for point in points
    ]
    grid = dict(zip(cells, _convert_points(points), strict=True))
    limits = _compute_color_limits(view, points)
    cell_width = _DIGIT_WIDTH * max(len(point.text) for point in points) + 0.08
    annotate = (
        len(x_keys) * len(y_keys) <= _MAX_ANNOTATED_CELLS
        and max(len(x_keys) * cell_width, len(y_keys) * 0.22) <= _MAX_PANEL_LENGTH
    )
    return Panel(
        _join_parts([title, _format_quantity(view_data, points)]),
        _build_categorical_axis(view_data, view.x, x_keys),
        _build_categorical_axis(view_data, view.y, y_keys),
        partial(marks.draw_heatmap, points=grid, limits=limits, annotate=annotate),
        width=min(_MAX_PANEL_LENGTH, max(2.4, len(x_keys) * (cell_width if annotate else LINE_HEIGHT))),
        height=min(_MAX_PANEL_LENGTH, max(1.4, len(y_keys) * (0.22 if annotate else LINE_HEIGHT))),
    )


def _format_quantity(view_data: ViewData, points: Sequence[ViewPoint]) -> str:
    """Format the name and unit of a panel's values, as in `accuracy (%)`."""
    first = points[0]
    quantities = {point.keys["quantity"] for point in points}
    name = view_data.format_label("quantity", first.keys["quantity"]) if len(quantities) == 1 else "value"
    if name in ("mean", "value") and first.metric and all(point.metric == first.metric for point in points):
        name = view_data.view.labels.get(
            first.metric, view_data.run.get_metric_format(first.metric).format_name_for_unit(first.unit)
        )
    if view_data.view.rescale:
        return f"{name}, rescaled"
    return first.unit.format_label(name) if len({point.unit.symbol for point in points}) == 1 else name


def _rescale_points(points: Sequence[ViewPoint]) -> Iterator[ViewPoint]:
    low = min(point.value for point in points)
    span = max(point.value for point in points) - low or 1
    for point in points:
        value, *samples = ((number - low) / span for number in (point.value, *point.samples))
        yield point._replace(value=value, text=f"{value:.2f}", spread=point.spread / span, samples=samples)


def _join_parts(parts: Sequence[str]) -> str:
    return ", ".join(part for part in parts if part)
