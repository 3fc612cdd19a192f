"""Each selector's score with its confidence interval."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

from matplotlib.axes import Axes

from fuzzysel.reports.figures.chart import Axis, Chart, Panel
from fuzzysel.reports.figures.palette import SeriesStyle, assign_selector_styles
from fuzzysel.reports.figures.scales import compute_min_span
from fuzzysel.reports.run_results import RunResults, SummaryScore
from fuzzysel.reports.text.notes import build_curve_notes, build_omitted_selector_notes

_MAX_SELECTORS = 30


def iter_interval_charts(run: RunResults, dataset: str) -> Iterator[Chart]:
    """Yield the first metric with its 95% interval, best first, with a panel for each classifier."""
    top_selectors = run.select_top_selectors(dataset, _MAX_SELECTORS)
    styles = assign_selector_styles(run)
    panels = []
    for classifier, metric in run.primary_classifier_metric_pairs:
        ranked_scores = run.ranked_scores.get((dataset, classifier, metric), [])
        scores = [score for score in ranked_scores if score.selector in top_selectors]
        if len(scores) < 2 or all(math.isnan(score.ci_low) for score in scores):
            continue
        metric_format = scores[0].metric_format
        x_axis = Axis(
            metric_format.unit.format_label(metric_format.display_name),
            min_span=compute_min_span(metric_format.unit, [scores[0].mean]),
        )
        y_axis = Axis(categories=[score.selector for score in scores])
        draw = partial(_draw_intervals, scores=scores, styles=styles)
        panels.append(Panel(classifier, x_axis, y_axis, draw, width=2, height=max(0.6, 0.17 * len(scores))))
    if panels:
        notes = [
            "Intervals that overlap can still differ: the tests compare selectors on the same splits.",
            *build_curve_notes(run, run.get_ranked_scores(dataset)),
            *build_omitted_selector_notes(run, dataset, _MAX_SELECTORS),
        ]
        yield Chart("intervals", f"Mean scores and their 95% intervals on {dataset}", panels, notes=notes)


def _draw_intervals(axes: Axes, scores: Sequence[SummaryScore], styles: dict[str, SeriesStyle]) -> None:
    factor = scores[0].metric_format.unit.factor
    lows = [factor * score.ci_low for score in scores]
    highs = [factor * score.ci_high for score in scores]
    colors = [styles[score.selector].colour for score in scores]
    axes.hlines(range(len(scores)), lows, highs, colors=colors, lw=1.2)
    for row, score in enumerate(scores):
        axes.plot(factor * score.mean, row, color=colors[row], marker=styles[score.selector].marker, ms=5)
    axes.xaxis.grid(visible=True)
