"""The critical-difference diagram, as Demšar (2006) draws it."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from matplotlib.axes import Axes

from fuzzysel.reports.figures.chart import Axis, Chart, Panel
from fuzzysel.reports.figures.text_metrics import TextLayout
lazy from fuzzysel.reports.run_results import RunResults
lazy from fuzzysel.reports.text.notes import build_omnibus_notes

_MAX_SELECTORS = 40

# Lengths in inches.
_SCALE_WIDTH = 2.0
_MIN_SCALE_WIDTH = 1.3  # to which it may shrink, so that the figure fits a journal's column
_JOURNAL_COLUMN_WIDTH = 3.35
_HEADER_HEIGHT = 0.55  # above the scale
_BAR_HEIGHT = 0.06
_LABEL_HEIGHT = 0.18
_CONNECTOR_LENGTH = 0.34  # from the scale's end to the labels, where the mean ranks are written


class _Geometry(NamedTuple):
    """The widths of the labels on each side and of the scale, and the height below the scale, in inches."""

    left_width: float
    scale_width: float
    right_width: float
    depth: float


def iter_critical_difference_charts(run: RunResults) -> Iterator[Chart]:
    """Yield a diagram of the mean ranks over the datasets, for each primary classifier and metric."""
    for classifier, metric in run.primary_classifier_metric_pairs:
        rows = run.get_mean_ranks(classifier, metric)
        if len(rows) < 2:
            continue
        names = rows["selector"].head(_MAX_SELECTORS).tolist()
        ranks = rows["mean_rank"].head(_MAX_SELECTORS).tolist()
        difference = rows["critical_difference"].iloc[0]
        text_layout = TextLayout(run.formulas)
        geometry = _compute_geometry(names, len(find_cliques(ranks, difference)), text_layout)
        labels = [text_layout.format_label(name) for name in names]
        draw = partial(_draw_diagram, labels=labels, ranks=ranks, difference=difference, geometry=geometry)
        width = geometry.left_width + geometry.scale_width + geometry.right_width

        notes = [f"Rank 1 is best, over {rows['datasets'].iloc[0]:.0f} datasets."]
        notes += build_omnibus_notes(run, classifier, metric)
        if not math.isnan(difference):
            notes.append(
                "A thick bar joins selectors whose mean ranks differ by less than the critical difference (CD), "
                f"so that Nemenyi's test cannot tell them apart at {run.significance_level}."
            )
        if len(rows) > _MAX_SELECTORS:
            notes.append(f"Only the best {_MAX_SELECTORS} are shown.")
        yield Chart(
            run.make_file_name("critical-difference", classifier, metric),
            f"Mean ranks by {run.get_metric_format(metric).format_name_with_classifier(classifier)}",
            [Panel("", Axis(), Axis(), draw, width, _HEADER_HEIGHT + geometry.depth, frame="none")],
            notes=notes,
            folded=(classifier, metric) not in run.primary_classifier_metric_pairs[:2],
        )


def find_cliques(ranks: Sequence[float], difference: float) -> list[tuple[int, int]]:
    """Find the first and last index of each maximal run of sorted `ranks` that spans less than `difference`."""
    cliques: list[tuple[int, int]] = []
    for first, rank in enumerate(ranks):
        last = sum(other - rank < difference for other in ranks) - 1
        previous_last = cliques[-1][1] if cliques else 0
        if last > previous_last and last > first:
            cliques.append((first, last))
    return cliques


def _compute_geometry(names: Sequence[str], n_cliques: int, text_layout: TextLayout) -> _Geometry:
    """Size the diagram, with the better half of `names` on the left."""
    n_left = math.ceil(len(names) / 2)
    left_width = text_layout.measure_max_width(names[:n_left]) + _CONNECTOR_LENGTH + 0.05
    right_width = text_layout.measure_max_width(names[n_left:]) + _CONNECTOR_LENGTH + 0.05
    available_width = _JOURNAL_COLUMN_WIDTH - left_width - right_width
    scale_width = min(_SCALE_WIDTH, max(available_width, _MIN_SCALE_WIDTH, 0.12 * len(names)))
    depth = _BAR_HEIGHT * (n_cliques + 1) + _LABEL_HEIGHT * n_left
    return _Geometry(left_width, scale_width, right_width, depth)


def _draw_diagram(
    axes: Axes, labels: Sequence[str], ranks: Sequence[float], difference: float, geometry: _Geometry
) -> None:
    """Draw with x in ranks, and y in inches below the scale."""
    max_rank = max(len(ranks), math.ceil(ranks[-1]))
    # With few datasets the critical difference can be longer than the scale.
    ranks_per_inch = max(max_rank - 1, 0 if math.isnan(difference) else difference) / geometry.scale_width
    x_min = 1 - geometry.left_width * ranks_per_inch
    x_max = 1 + (geometry.scale_width + geometry.right_width) * ranks_per_inch
    axes.set(xlim=(x_min, x_max), ylim=(geometry.depth, -_HEADER_HEIGHT))

    draw_line = partial(axes.plot, color="black", lw=0.7)
    draw_line([1, max_rank], [0, 0])
    axes.vlines(range(1, max_rank + 1), -0.04, 0, color="black", lw=0.7)
    for tick in range(1, max_rank + 1, math.ceil(ranks_per_inch * 0.17)):
        axes.text(tick, -0.06, str(tick), ha="center", va="bottom")
    if not math.isnan(difference):
        draw_line([1, 1 + difference], [-0.32] * 2, marker="|", ms=5)
        axes.text(1 + difference / 2, -0.37, f"CD = {difference:.2f}", ha="center", va="bottom")

    cliques = find_cliques(ranks, difference)
    overhang = 0.02 * ranks_per_inch
    for row, (first, last) in enumerate(cliques, 1):
        draw_line([ranks[first] - overhang, ranks[last] + overhang], [row * _BAR_HEIGHT] * 2, lw=2.2)

    for index, (label, rank) in enumerate(zip(labels, ranks, strict=True)):
        is_left = index < len(labels) / 2
        row = index if is_left else len(labels) - 1 - index
        y = _BAR_HEIGHT * (len(cliques) + 1) + _LABEL_HEIGHT * (0.5 + row)
        direction = -1 if is_left else 1
        x_end = (1 if is_left else max_rank) + direction * _CONNECTOR_LENGTH * ranks_per_inch
        draw_line([rank, rank, x_end], [0, y, y])
        axes.text(
            x_end + direction * 0.04 * ranks_per_inch,
            y,
            label,
            ha="right" if is_left else "left",
            va="center",
        )
        axes.text(x_end, y, f"{rank:.2f}", ha="left" if is_left else "right", va="bottom")
