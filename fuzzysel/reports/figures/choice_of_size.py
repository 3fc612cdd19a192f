"""The curve from which `select` chose how many features to keep."""

from collections.abc import Iterator

from matplotlib.axes import Axes

from fuzzysel.reports.figures.chart import Axis, Chart, Panel
from fuzzysel.reports.figures.scales import compute_min_span
from fuzzysel.reports.run_results import RunResults
from fuzzysel.reports.text.selection_answer import get_inner_cv_format
from fuzzysel.reports.views.selection import build_tolerance_notes, get_inner_cv_curve

_CURVE_COLOR = "#0072B2"
_GUIDE_COLOR = "#666666"


def iter_size_choice_charts(run: RunResults, dataset: str) -> Iterator[Chart]:
    """Yield the inner cross-validation score against subset size, if the selector recorded that curve."""
    curve = get_inner_cv_curve(run)
    if not curve:
        return
    n_selected = len(run.results.selected)
    metric_format = get_inner_cv_format(run)
    unit = metric_format.unit
    best_score = max(curve.values(), key=lambda score: metric_format.direction * score)
    tolerance = unit.factor * _get_tolerance(run)
    threshold = best_score - metric_format.direction * tolerance

    def draw_curve(axes: Axes) -> None:
        axes.plot(list(curve), list(curve.values()), marker="o", color=_CURVE_COLOR)
        if tolerance:
            axes.axhspan(threshold, best_score, color=_CURVE_COLOR, alpha=0.15, lw=0)
            axes.axhline(threshold, color=_GUIDE_COLOR, ls="--", lw=0.8)
        if n_selected:
            axes.axvline(n_selected, color=_GUIDE_COLOR, ls=":")

    y_axis = Axis(
        unit.format_label(metric_format.display_name), min_span=compute_min_span(unit, [best_score])
    )
    panel = Panel("", Axis("subset size", is_integer=True), y_axis, draw_curve, width=4)
    notes = [
        f"These scores decided the size, so they are no estimate of {metric_format.display_name} on new rows."
    ]
    if n_selected:
        notes.append("The dotted line is the selected size.")
    if tolerance:
        distance = f"{tolerance:g} percentage points" if unit.symbol == "%" else f"{tolerance:g}"
        notes.append(f"The shaded band is the tolerance: scores within {distance} of the best.")
    title = f"The curve behind the size chosen on {dataset}"
    yield Chart("choice-of-size", title, [panel], notes=[*notes, *build_tolerance_notes(run)])


def _get_tolerance(run: RunResults) -> float:
    """Return the loss in score that was accepted for a smaller subset: the selector's own, or else the tuning's."""
    selector_params = run.component_params["selector"].get(run.record["select"]["selector"], {})
    tuning = run.results.config.get("tuning") or {}
    return float(selector_params.get("tolerance", tuning.get("tolerance", 0)))
