"""A line for each of a dataset's leading selectors: its score, its stability, and its score under noise."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from fuzzysel.config.views import View
from fuzzysel.reports.figures.chart import Chart
from fuzzysel.reports.figures.plot import plot
from fuzzysel.reports.run_results import RunResults
from fuzzysel.reports.text.notes import (
    build_omitted_selector_notes,
    build_random_draw_notes,
    describe_curve_sizes,
)

MAX_CURVES = 12
_MIN_LOG_SCALE_SIZE = 12  # from which a linear axis would crowd the small sizes


def iter_curve_charts(run: RunResults, dataset: str) -> Iterator[Chart]:
    """Yield the first metric against subset size for each classifier, and then each metric of a subset."""
    averaged_sizes = run.get_curve_sizes(dataset)
    shaded_range = None
    note = "Each point is a mean over the splits."
    if averaged_sizes:
        shaded_range = averaged_sizes[0], averaged_sizes[-1]
        note += f" The compared scores are means over {describe_curve_sizes(run, [dataset])} (shaded)."
    metrics = dict.fromkeys(metric for _, metric in run.primary_classifier_metric_pairs)
    for index, metric in enumerate(metrics):
        title = f"Subset size and {run.get_metric_format(metric).display_name} on {dataset}"
        view_keys = {"name": "curves", "title": title, "table": "curves", "panels": "classifier"}
        for chart in _plot_against_size(run, dataset, {"metric": metric}, note, **view_keys):
            panels = [replace(panel, x=replace(panel.x, shaded=shaded_range)) for panel in chart.panels]
            yield replace(chart, name=f"curves-{metric}" if index else "curves", panels=panels)


def format_stability_label(rows: pd.DataFrame) -> str:
    """Format the axis label for the measure in some `rows` of stability.csv."""
    return f"stability ({next(iter(rows['measure']), '').title()})"


def iter_stability_charts(run: RunResults, dataset: str) -> Iterator[Chart]:
    """Yield stability against subset size, or a bar for each selector if it ran at one size."""
    rows = run.get_stability_rows(dataset)
    if rows.empty:
        return
    where: dict[str, object] = {"measure": rows["measure"].iloc[0]}
    note = "Stability is 1 if the same features are always kept, and about 0 if they are drawn at random."
    view_keys = {
        "name": "stability",
        "title": f"Stability on {dataset}",
        "table": "stability",
        "panels": "perturbation",
        "labels": {"value": format_stability_label(rows), "splits": "over the splits"},
    }
    if (run.results.curves["dataset"] == dataset).any():
        yield from _plot_against_size(run, dataset, where, note, **view_keys)
    else:
        where["compared"] = True
        yield from _plot_top_selectors(
            run, dataset, where, note, kind="bar", x="selector", series=[], **view_keys
        )


def iter_noise_charts(run: RunResults, dataset: str) -> Iterator[Chart]:
    """Yield the first metric against the level of each kind of noise in the training rows."""
    rows = run.results.noise
    if len(rows):
        yield from _plot_top_selectors(
            run,
            dataset,
            {"metric": rows["metric"].iloc[0]},
            "The noise is put into the training rows only.",
            name="noise",
            title=f"Robustness to noise on {dataset}",
            table="noise",
            x="level",
            panels=["noise", "classifier"],
            labels={"level": "noise level", "feature": "feature noise", "label": "label noise"},
        )


def _plot_against_size(
    run: RunResults, dataset: str, where: dict[str, object], note: str, **view_keys: object
) -> Iterator[Chart]:
    """Plot lines that end where their subsets stop growing, on a logarithmic axis if the sizes are large."""
    curves = run.results.curves[run.results.curves["dataset"] == dataset]
    has_short_reduct = (curves["n_features"] < curves["size"]).any()
    log_x = bool((curves["size"] >= _MIN_LOG_SCALE_SIZE).any())
    if "metric" in where and run.uses_requested_size(str(where["metric"])):
        if has_short_reduct:
            note += " A short reduct is judged at the size that was asked for."
        return _plot_top_selectors(run, dataset, where, note, x="size", log_x=log_x, **view_keys)
    if has_short_reduct:
        note += " The line of a reduct ends at its mean length."
    where = where | {"reached": {"min": 0}}
    return _plot_top_selectors(run, dataset, where, note, x="reached", log_x=log_x, **view_keys)


def _plot_top_selectors(
    run: RunResults, dataset: str, where: dict[str, object], note: str, **view_keys: object
) -> Iterator[Chart]:
    """Plot a view with a series for each of the best `MAX_CURVES` selectors on `dataset`."""
    top_selectors = run.select_top_selectors(dataset, MAX_CURVES)
    labels = [label for label in run.component_params["selector"] if label in top_selectors]
    where = where | {"dataset": dataset, "selector": labels}
    view = View.model_validate({"kind": "line", "series": "selector", "where": where} | view_keys)
    for chart in plot(view, run):
        draw_notes = build_random_draw_notes(run, labels) if view.table == "curves" else []
        omission_notes = build_omitted_selector_notes(run, dataset, MAX_CURVES)
        yield replace(chart, notes=[note, *chart.notes, *draw_notes, *omission_notes])
