"""Each selector's score against its time and its stability, with the Pareto front."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from matplotlib.axes import Axes

from fuzzysel.reports.figures.chart import Axis, Chart, Panel
from fuzzysel.reports.figures.lines import MAX_CURVES, format_stability_label
from fuzzysel.reports.figures.palette import SeriesStyle, assign_selector_styles
from fuzzysel.reports.figures.scales import compute_min_span
from fuzzysel.reports.run_results import RunResults
from fuzzysel.reports.text.notes import build_curve_notes, build_omitted_selector_notes, format_timing_note


class ScatterPoint(NamedTuple):
    x: float
    y: float
    style: SeriesStyle


def iter_trade_off_charts(run: RunResults, dataset: str) -> Iterator[Chart]:
    """Yield the first score against the time to rank and against stability, without the references."""
    labels = set(run.select_top_selectors(dataset, MAX_CURVES)) - set(run.references)
    scores = [score for score in run.get_ranked_scores(dataset) if score.selector in labels]
    if len(scores) < 2:
        return
    metric_format = scores[0].metric_format
    unit = metric_format.unit
    styles = assign_selector_styles(run)
    y_axis = Axis(
        unit.format_label(metric_format.format_name_with_classifier(scores[0].classifier)),
        min_span=compute_min_span(unit, [score.mean for score in scores]),
    )

    timings = run.results.timings
    timings = timings[(timings["dataset"] == dataset) & (timings["seconds"] > 0)]
    stability = run.get_stability_rows(dataset)
    stability = stability[stability["compared"].eq(True) & (stability["perturbation"] == "splits")]
    criteria = [
        (Axis("time to rank (ms)", is_log_scale=True), 1000 * timings.set_index("selector")["seconds"], -1),
        (Axis(format_stability_label(stability), min_span=0.1), stability.set_index("selector")["value"], 1),
    ]
    panels = []
    for x_axis, x_values, x_direction in criteria:
        points = [
            ScatterPoint(x_values[score.selector], unit.factor * score.mean, styles[score.selector])
            for score in scores
            if score.selector in x_values
        ]
        if len(points) > 1:
            front = find_pareto_front(points, x_direction, metric_format.direction)
            panels.append(Panel("", x_axis, y_axis, partial(_draw_scatter, points=points, front=front)))
    if panels:
        yield Chart(
            "trade-offs",
            f"Score against time and stability on {dataset}",
            panels,
            legend={label: style for label, style in styles.items() if label in labels},
            swatch="dot",
            notes=[
                "The line joins the Pareto front, drawn filled: the selectors that no other beats on both axes.",
                format_timing_note(run),
                *build_curve_notes(run, scores),
                *build_omitted_selector_notes(run, dataset, MAX_CURVES),
            ],
        )


def find_pareto_front(
    points: Sequence[ScatterPoint], x_direction: int, y_direction: int
) -> list[ScatterPoint]:
    """Find the points that no other dominates, from the best x to the best y. A direction is 1 if higher is better."""
    front: list[ScatterPoint] = []
    for point in sorted(points, key=lambda point: (-x_direction * point.x, -y_direction * point.y)):
        if not front or y_direction * (point.y - front[-1].y) > 0 or point[:2] == front[-1][:2]:
            front.append(point)
    return front


def _draw_scatter(axes: Axes, points: Sequence[ScatterPoint], front: Sequence[ScatterPoint]) -> None:
    axes.step(
        [point.x for point in front], [point.y for point in front], where="post", color="#888888", lw=0.8
    )
    for point in points:
        face_color = point.style.colour if point in front else "none"
        axes.plot(point.x, point.y, color=point.style.colour, marker=point.style.marker, ms=6, mfc=face_color)
    axes.margins(0.08)
