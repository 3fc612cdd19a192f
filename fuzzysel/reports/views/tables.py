"""The built-in tables of scores, subsets and tuning choices."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from fuzzysel.core.subset_size import CURVE
from fuzzysel.reports.run_results import RunResults, iter_rows
from fuzzysel.reports.table import Cell, Table
from fuzzysel.reports.text.notes import (
    INFORMATIVE_MARK,
    INFORMATIVE_NOTE,
    TRUNCATED_MARK,
    TRUNCATED_NOTE,
    build_random_draw_notes,
    build_score_notes,
    format_timing_note,
)
from fuzzysel.reports.text.wording import capitalize_first_letter, format_list, format_quantity
from fuzzysel.reports.views.pivot import build_pivot_table

_MAX_TITLE_DATASETS = 3  # with more, a title names none
_MAX_LISTED_FEATURES = 60  # of one subset


def build_summary_table(run: RunResults, dataset: str | None = None, metric: str | None = None) -> Table:
    """Build a table of the scores at the compared size: on `dataset` and in `metric`, or else in all of them."""
    scores = [
        score for score in run.scores if dataset in (None, score.dataset) and metric in (None, score.metric)
    ]
    datasets = list(dict.fromkeys(score.dataset for score in scores))
    fixed_sizes = {score.size.count for score in scores if score.size.count is not None}
    is_curve = any(score.size == CURVE for score in scores)
    title = "Scores"
    row_filter: dict[str, object] = {"dataset": datasets}
    columns = ["classifier", "metric"]
    if metric:
        metric_format = run.get_metric_format(metric)
        title = metric_format.unit.format_label(capitalize_first_letter(metric_format.display_name))
        row_filter["metric"] = metric
        columns = ["classifier" if scores[0].classifier else "metric"]
    if len(datasets) <= _MAX_TITLE_DATASETS:
        title += f" on {format_list(datasets, max_items=_MAX_TITLE_DATASETS)}"
    if is_curve:
        title += ", averaged over subset sizes"
    elif len(fixed_sizes) == 1:
        title += f", with a requested size of {format_quantity(fixed_sizes.pop(), 'feature')}"
    table = build_pivot_table(
        run,
        name="summary",
        title=title,
        where=row_filter,
        rows=["dataset", "selector"] if len(datasets) > 1 else "selector",
        columns=columns,
        lead="n_features",
        values={"column": "mean", "spread": "margin"},
        bold="selector",
        marks=True,
        labels={"n_features": "largest subset"} if is_curve else {},
    )
    return table.with_notes(*build_score_notes(run, scores))


def iter_metric_tables(run: RunResults, dataset: str) -> Iterator[Table]:
    """Yield the summary table of `dataset` one metric at a time. The last table has the notes of all."""
    *metrics, last_metric = dict.fromkeys(score.metric for score in run.scores if score.dataset == dataset)
    for metric in metrics:
        yield replace(build_summary_table(run, dataset, metric), notes=[])
    yield replace(
        build_summary_table(run, dataset, last_metric), notes=build_summary_table(run, dataset).notes
    )


def iter_subset_curve_tables(run: RunResults, dataset: str) -> Iterator[Table]:
    """Yield a table for each subset metric on `dataset`: at the averaged sizes, or else at every size."""
    for classifier, metric in run.primary_classifier_metric_pairs:
        if classifier:
            continue
        row_filter: dict[str, object] = {"dataset": dataset, "metric": metric}
        if sizes := run.get_curve_sizes(dataset):
            row_filter["size"] = sizes
        table = build_pivot_table(
            run,
            name="curves",
            title=f"Subset size and {run.get_metric_format(metric).display_name} on {dataset}",
            table="curves",
            where=row_filter,
            rows="selector",
            columns="size",
            bold="selector",
            labels={"size": "size"},
        )
        table = replace(table, name=f"curves-{metric}")
        yield table.with_notes(*build_random_draw_notes(run, run.references))


def build_tuning_choices_table(run: RunResults, dataset: str) -> Table:
    """Build a table of the number of splits of `dataset` in which each tuned selector made each choice."""
    return build_pivot_table(
        run,
        name="choices",
        title=f"What tuned selectors chose on {dataset}",
        table="choices",
        where={"dataset": dataset},
        rows=["selector", "choice"],
        values={"column": "split", "aggregate": "count", "label": "splits"},
    )


def build_subsets_table(run: RunResults, dataset: str) -> Table:
    """Build a table of each selector's subset on all rows of `dataset`: its size, run time and ordered features."""
    rankings = run.results.rankings
    selected_rows = rankings[(rankings["dataset"] == dataset) & rankings["kept"].eq(True)]
    subsets = selected_rows.groupby("selector", sort=False)["feature"].agg(list).to_dict()
    time_cells = {
        row.selector: Cell(f"{row.seconds:.4f}", row.seconds)
        for row in iter_rows(run.results.timings.dropna(subset="seconds"))
        if row.dataset == dataset
    }
    informative_features = run.get_informative_features(dataset)
    scores = run.get_ranked_scores(dataset)

    rows = []
    for selector, features in subsets.items():
        if run.is_all_features_reference(str(selector)):
            size = run.record["datasets"][dataset]["features"]
            feature_list = "all"
        else:
            size = len(features)
            feature_list = _format_subset(features, informative_features)
        is_truncated = any(run.is_truncated(score, size) for score in scores if score.selector == selector)
        size_cell = Cell(str(size), size, mark=TRUNCATED_MARK if is_truncated else "")
        rows.append([Cell(str(selector)), size_cell, time_cells.get(selector, Cell()), Cell(feature_list)])

    notes = ["The scores come from each split's own selection, which may differ."]
    if informative_features:
        notes.append(INFORMATIVE_NOTE)
    if any(size_cell.mark for _, size_cell, *_ in rows):
        notes.append(f"{TRUNCATED_MARK} {TRUNCATED_NOTE}.")
    notes.append(format_timing_note(run))
    headings: list[tuple[str, ...]] = [("selector",), ("features",), ("seconds",), ("kept, best first",)]
    return Table("subsets", f"Features kept on all rows of {dataset}", headings, rows, notes=notes)


def _format_subset(features: Sequence[str], informative_features: Collection[str]) -> str:
    items = [
        feature + INFORMATIVE_MARK if feature in informative_features else feature
        for feature in features[:_MAX_LISTED_FEATURES]
    ]
    if len(features) > len(items):
        items.append(f"and {len(features) - len(items)} more")
    return ", ".join(items)
