"""`select`'s figures: the kept features by class, the sizes over the resamples, and the held-out predictions."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fuzzysel.metrics.intervals import compute_wilson_interval
from fuzzysel.reports.figures.chart import Axis, Chart, Panel
from fuzzysel.reports.figures.palette import SeriesStyle, make_series_style
from fuzzysel.reports.run_results import RunResults, iter_rows
from fuzzysel.reports.text.selection_answer import format_target_name, get_resampled_sizes

_MAX_FEATURES = 12
_MAX_CLASSES = 10
_MAX_OPAQUE_POINTS = 300  # a scatter plot with more has small, translucent points
_DIAGONAL_COLOR = "#666666"
_NEUTRAL_COLOR = "#222222"
_PERCENT_LIMITS = -2, 102


def iter_class_distribution_charts(run: RunResults, dataset: str) -> Iterator[Chart]:
    """Yield a panel for each of the first selected features: a box for each class, or bars if it is categorical."""
    styles = _assign_class_styles(run, dataset)
    table = run.results.by_class
    table = table[table["class_name"].isin(styles)]
    panels = []
    for name in table["feature"].unique()[:_MAX_FEATURES]:
        rows = table[table["feature"] == name]
        categories = [category for category in rows["category"].unique() if category]
        x_axis = Axis("share of the class (%)" if categories else "")
        y_axis = Axis(categories=categories or rows["class_name"].tolist())
        draw = partial(_draw_category_bars if categories else _draw_boxes, rows=rows, styles=styles)
        panels.append(
            Panel(name, x_axis, y_axis, draw, width=1.8, height=max(0.7, 0.16 * len(y_axis.categories)))
        )
    if not panels:
        return
    notes = []
    if table["p50"].notna().any():
        notes.append(
            "A box spans the middle half of a class, with a line at the median; its whiskers span 90%."
        )
    notes += _build_omitted_class_notes(run, dataset)
    if len(run.results.selected) > len(panels):
        notes.append(f"These are the first {len(panels)} features; by_class.csv has more.")
    yield Chart("by-class", "The kept features in each class", panels, styles, "box", notes=notes)


def iter_subset_size_charts(run: RunResults, dataset: str) -> Iterator[Chart]:
    """Yield a histogram of the subset sizes over the resamples, unless they are all equal."""
    counts = get_resampled_sizes(run).value_counts()
    if len(counts) < 2:
        return

    def draw_histogram(axes: Axes) -> None:
        axes.bar(counts.index, counts, color=make_series_style(0).colour, alpha=0.5, width=0.7)
        axes.axvline(len(run.results.selected), color=_NEUTRAL_COLOR, ls=":")

    x_axis = Axis("features kept", is_integer=True)
    panel = Panel("", x_axis, Axis("resamples", is_integer=True), draw_histogram, width=4, height=1.3)
    note = "The dotted line is the size of the list. The estimate for new rows describes lists of all these sizes."
    yield Chart("sizes", "How many features each resample kept", [panel], notes=[note])


def iter_held_out_charts(run: RunResults, dataset: str) -> Iterator[Chart]:
    """Yield the ROC curve and the calibration of the first repeat's held-out predictions."""
    roc_points = run.results.roc
    bins = run.results.calibration
    if roc_points.empty or bins.empty or run.results.selected.empty:
        return
    styles = _assign_class_styles(run, dataset)
    positive_class = run.record["select"]["positive"]

    def draw_roc(axes: Axes) -> None:
        axes.plot([0, 100], [0, 100], color=_DIAGONAL_COLOR, ls=":")
        for name, style in styles.items():
            points = roc_points[roc_points["class_name"] == name]
            axes.plot(100 * points["false_positive_rate"], 100 * points["true_positive_rate"], c=style.colour)

    def draw_calibration(axes: Axes) -> None:
        color = styles[positive_class].colour if positive_class in styles else _NEUTRAL_COLOR
        intervals = np.array([compute_wilson_interval(row.observed, row.rows) for row in iter_rows(bins)])
        max_percent = min(100, 110 * bins[["probability", "observed"]].to_numpy().max(initial=0.01))
        axes.plot([0, max_percent], [0, max_percent], color=_DIAGONAL_COLOR, ls=":")
        axes.vlines(100 * bins["probability"], *100 * intervals.T, color=color, lw=0.8)
        axes.plot(100 * bins["probability"], 100 * bins["observed"], "o", color=color)

    roc_axes = Axis("1 − specificity (%)"), Axis("sensitivity (%)", limits=_PERCENT_LIMITS)
    probability_axis = Axis(f"probability of {positive_class or 'the predicted class'} (%)")
    panels = [
        Panel("ROC", *roc_axes, draw_roc, width=2.3, height=2.3),
        Panel(
            "Calibration",
            probability_axis,
            Axis("observed share (%)"),
            draw_calibration,
            width=2.3,
            height=2.3,
        ),
    ]
    notes = [
        "Both are from the held-out rows of the first repeat. A ROC curve on the dotted line is no better than"
        " chance. Probabilities are right where the dots, with their 95% intervals, lie on it."
    ]
    legend = {}
    if not positive_class:
        notes += ["Each curve is one class against the rest.", *_build_omitted_class_notes(run, dataset)]
        legend = {name: SeriesStyle(style.colour) for name, style in styles.items()}
    yield Chart("held-out", "Cross-validated predictions for the training table", panels, legend, notes=notes)


def iter_residual_charts(run: RunResults, dataset: str) -> Iterator[Chart]:
    """Yield the first repeat's held-out predictions of a continuous target against it, and their residuals."""
    points = run.results.residuals
    if points.empty or run.results.selected.empty:
        return
    interval = run.record["select"].get("interval")

    def draw_points(axes: Axes, x_column: str, y_column: str) -> None:
        size, alpha = (10, 0.7) if len(points) <= _MAX_OPAQUE_POINTS else (5, 0.35)
        color = make_series_style(0).colour
        axes.scatter(points[x_column], points[y_column], s=size, color=color, alpha=alpha, linewidths=0)

    def draw_predictions(axes: Axes) -> None:
        values = points[["observed", "predicted"]].to_numpy()
        limits = [values.min(), values.max()]
        axes.plot(limits, limits, color=_DIAGONAL_COLOR, ls=":")
        draw_points(axes, "observed", "predicted")

    def draw_residuals(axes: Axes) -> None:
        axes.axhline(0, color=_DIAGONAL_COLOR, ls=":")
        if interval:
            for bound in (-interval["half_width"], interval["half_width"]):
                axes.axhline(bound, color=_DIAGONAL_COLOR, ls="--", lw=0.8)
        draw_points(axes, "predicted", "residual")

    target_name = format_target_name(run)
    predicted_axis = Axis("predicted")
    panels = [
        Panel("Predicted against observed", Axis("observed"), predicted_axis, draw_predictions, 2.3, 2.3),
        Panel("Residuals", predicted_axis, Axis("observed − predicted"), draw_residuals, 2.3, 2.3),
    ]
    notes = [
        f"Both are from held-out rows of the first repeat, in the unit of {target_name}. A prediction on the dotted"
        " line is exact."
    ]
    if interval:
        notes.append(
            f"The dashed lines are the {interval['level']:.0%} prediction interval. If the residuals fan out, it is"
            " too narrow for some rows and too wide for others."
        )
    yield Chart("held-out", "Cross-validated predictions for the training table", panels, notes=notes)


def _assign_class_styles(run: RunResults, dataset: str) -> dict[str, SeriesStyle]:
    """Assign a style to each of the `_MAX_CLASSES` largest classes, in their own order."""
    class_sizes = run.record["datasets"][dataset]["classes"]
    largest = sorted(class_sizes, key=class_sizes.__getitem__, reverse=True)[:_MAX_CLASSES]
    names = [name for name in class_sizes if name in largest]
    return {name: make_series_style(index) for index, name in enumerate(names)}


def _build_omitted_class_notes(run: RunResults, dataset: str) -> list[str]:
    if len(run.record["datasets"][dataset]["classes"]) <= _MAX_CLASSES:
        return []
    return [f"Only the {_MAX_CLASSES} largest classes are drawn."]


def _draw_boxes(axes: Axes, rows: pd.DataFrame, styles: dict[str, SeriesStyle]) -> None:
    positions = np.arange(len(rows))
    colors = [styles[name].colour for name in rows["class_name"]]
    axes.hlines(positions, rows["p5"], rows["p95"], colors=colors, lw=1)
    axes.barh(positions, rows["p75"] - rows["p25"], 0.55, rows["p25"], color=colors)
    axes.vlines(rows["p50"], positions - 0.35, positions + 0.35, color=_NEUTRAL_COLOR, lw=1.2)
    axes.use_sticky_edges = False


def _draw_category_bars(axes: Axes, rows: pd.DataFrame, styles: dict[str, SeriesStyle]) -> None:
    bar_height = 0.8 / len(styles)
    for index, (name, style) in enumerate(styles.items()):
        proportions = rows["share"][rows["class_name"] == name]
        positions = np.arange(len(proportions)) - 0.4 + (index + 0.5) * bar_height
        axes.barh(positions, 100 * proportions, bar_height, color=style.colour)
