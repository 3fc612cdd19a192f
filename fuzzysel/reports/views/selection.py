"""Tables for `select`: the selected features, the choice of size, and the expected scores."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

import pandas as pd

from fuzzysel.reports.run_results import RunResults, SummaryScore, iter_rows
from fuzzysel.reports.table import Cell, Table
from fuzzysel.reports.text.dominance import (
    format_dominant_columns,
    get_dominance_record,
    get_selection_outcomes,
)
from fuzzysel.reports.text.selection_answer import (
    format_resampled_sizes,
    format_target_name,
    get_fixed_size_scores,
    get_inner_cv_format,
    get_selection_scores,
)
from fuzzysel.reports.text.wording import format_list, format_quantity
from fuzzysel.reports.units import DisplayUnit, MetricFormat

SPARKLINE_CHARACTERS = "▁▂▃▄▅▆▇█"
_SPARKLINE_BAR_WIDTH = 4  # in characters
_N_SPARKLINE_SIZES = 11  # evenly spaced, in addition to the selected size
# The minimum range of a proportion's bars, in its display unit, so that noise does not look like a trend.
_MIN_SPARKLINE_RANGE = 5.0
_COLUMN_NOTES = {
    "score": "score: the selector's criterion when it selected the feature; not an effect size.",
    "resamples": "resamples: the share of the training sets in which the feature was selected.",
    "q-value": "q-value: the false discovery rate at which the feature is significant.",
    "partner": "partner: a column with which it predicts {target} better than alone.",
    "near-copies": "near-copies: unselected columns that are highly correlated with it.",
}


def get_inner_cv_curve(run: RunResults) -> dict[int, float]:
    """Return the inner cross-validation score in the metric's default unit, by increasing subset size."""
    select_record = run.record["select"]
    factor = get_inner_cv_format(run).unit.factor
    curve = {
        int(size): factor * score for size, score in select_record["curve"].items() if not math.isnan(score)
    }
    return dict(sorted(curve.items()))


def build_size_sparkline_table(run: RunResults) -> Table:
    """Build a table with a bar and an inner score for a few subset sizes, including the selected size."""
    curve = get_inner_cv_curve(run)
    if not curve:
        return Table("", "", [], [])
    n_selected = len(run.results.selected)
    metric_format = get_inner_cv_format(run)
    digits = 1 if metric_format.is_proportion else 2
    displayed_indices = {
        step * (len(curve) - 1) // (_N_SPARKLINE_SIZES - 1) for step in range(_N_SPARKLINE_SIZES)
    }
    max_score = max(curve.values())
    min_range = _MIN_SPARKLINE_RANGE if metric_format.is_proportion else 0
    score_range = max(max_score - min(curve.values()), min_range) or 1
    bottom_score = max_score - score_range

    headings: list[tuple[str, ...]] = [("size",)]
    bar_cells = [Cell()]
    score_cells = [Cell()]
    for index, (size, score) in enumerate(curve.items()):
        is_selected = size == n_selected
        if not is_selected and index not in displayed_indices:
            continue
        height = round((score - bottom_score) / score_range * (len(SPARKLINE_CHARACTERS) - 1))
        headings.append((f"[{size}]" if is_selected else str(size),))
        bar_cells.append(Cell(SPARKLINE_CHARACTERS[height] * _SPARKLINE_BAR_WIDTH, score, bold=is_selected))
        score_cells.append(Cell(metric_format.unit.format_value(score, digits), score, bold=is_selected))
    title = metric_format.unit.format_label(f"Inner cross-validation {metric_format.display_name}")
    notes = [
        f"These scores chose the size, [{n_selected}], so they are optimistic.",
        *build_tolerance_notes(run),
    ]
    return Table("", f"{title} by subset size", headings, [bar_cells, score_cells], notes=notes)


def build_tolerance_notes(run: RunResults) -> list[str]:
    """Build a note with the subset size that each of several tolerances gives, if those sizes are recorded."""
    min_tolerance_by_size: dict[int, str] = {}
    for tolerance, size in run.record["select"].get("sizes_by_tolerance", {}).items():
        min_tolerance_by_size.setdefault(size, tolerance)
    n_selected = len(run.results.selected)
    # The `tolerance` of a config is a fraction, and not in points.
    template = "a tolerance of {} points" if run.record.get("from_config") else "--tolerance {}"
    clauses = [
        f"{template.format(tolerance)} would keep {format_quantity(size, 'feature')}"
        for size, tolerance in min_tolerance_by_size.items()
        if size != n_selected
    ]
    if not clauses:
        return []
    return [f"The tolerance is the loss, in points, that a shorter list may have: {'; '.join(clauses)}."]


def build_selected_features_table(run: RunResults, brief: bool = False) -> Table:
    """Build a table of the selected features and the evidence for each.

    If `brief` is true, as for the terminal, it has neither the score nor the direction column.
    """
    relevance_cells = {}
    for row in iter_rows(run.results.tables.get("relevance", pd.DataFrame())):
        relevance_cells[row.feature] = [
            Cell(DisplayUnit("p-value").format_value(row.q_value, digits=3), row.q_value),
            Cell("" if brief else row.direction),
            Cell(row.partner),
        ]
    table = _build_features_table(
        "selected", "Features to keep", run.results.selected, relevance_cells, brief
    )
    return table.with_notes(
        *(
            _COLUMN_NOTES[name].format(target=run.target_noun)
            for name in table.flat_headings
            if name in _COLUMN_NOTES
        )
    )


def build_ablation_features_table(run: RunResults, brief: bool = False) -> Table:
    """Build a table of the features that are selected without the dominant columns. It is empty if none dominate."""
    record = get_dominance_record(run)
    if record is None:
        return Table("", "", [], [])
    title = f"Features to keep without {format_dominant_columns(record)}"
    return _build_features_table(
        "selected_without_dominant", title, run.results.selected_without_dominant, {}, brief
    )


def _build_features_table(
    table_name: str, title: str, selected: pd.DataFrame, relevance_cells: dict[str, list[Cell]], brief: bool
) -> Table:
    """Build a table of the rows of `selected`, with each feature's three `relevance_cells` if it has any."""
    rows = [
        [
            Cell(str(row.position)),
            Cell(row.feature),
            Cell("" if brief or math.isnan(row.score) else f"{row.score:#.3g}".rstrip("."), row.score),
            Cell("" if math.isnan(row.frequency) else f"{100 * row.frequency:.0f}%", 100 * row.frequency),
            *relevance_cells.get(row.feature, [Cell()] * 3),
            Cell(row.stand_ins),
        ]
        for row in iter_rows(selected)
    ]
    column_names = (
        "#",
        "feature",
        "score",
        "resamples",
        "q-value",
        "direction alone",
        "partner",
        "near-copies",
    )
    return Table(table_name, title, [(name,) for name in column_names], rows, stub=2).drop_empty_columns()


def build_expected_scores_table(run: RunResults, brief: bool = False) -> Table:
    """Build a table of each metric on any test file, and by nested cross-validation with its references.

    If no feature was selected, it has only the references. If `brief` is true, as for the terminal, a test file's
    scores stand beside one estimate, without the references.
    """
    select_record = run.record["select"]
    n_selected = len(run.results.selected)
    selector_scores, all_features_scores = get_selection_scores(run)
    fixed_size_scores = get_fixed_size_scores(run)
    test_scores = {row.metric: row for row in iter_rows(run.results.validation)} if n_selected else {}
    baseline_name = "training mean" if run.task == "regression" else "majority class"
    fixed_size_name = f"top {n_selected}"

    # Each column maps a metric to its value, and then to any bounds of its interval.
    columns: dict[str, Mapping[str, Sequence[float]]] = {}
    if test_scores:
        columns["test file"] = {
            metric: (row.value, row.ci_low, row.ci_high) for metric, row in test_scores.items()
        }
        columns[f"{baseline_name} on test file"] = _wrap_values(select_record.get("test_majority", {}))
    if fixed_size_scores:
        columns[fixed_size_name] = _get_intervals(fixed_size_scores)
    has_references = not (brief and test_scores)
    if n_selected and selector_scores and (has_references or not fixed_size_scores):
        columns["procedure"] = _get_intervals(selector_scores)
    if selector_scores and has_references:
        all_features_means = {metric: (score.mean,) for metric, score in all_features_scores.items()}
        columns["all features"] = all_features_means if n_selected else _get_intervals(all_features_scores)
        columns[baseline_name] = _wrap_values(select_record["majority"])

    rows = []
    for metric in dict.fromkeys([*selector_scores, *test_scores]):
        metric_format = run.get_metric_format(metric)
        cells = [
            _make_score_cell(metric_format, *column.get(metric, [math.nan])) for column in columns.values()
        ]
        rows.append([Cell(metric_format.display_name), *cells])

    unit_note = _format_unit_note(run)
    if select_record["positive"]:
        unit_note += f"; the positive class is {select_record['positive']}"
    notes = [f"{unit_note}."]
    if fixed_size_name in columns:
        has_shorter_lists = any(score.n_features < n_selected for score in fixed_size_scores.values())
        size_rule = "limited to" if has_shorter_lists else "fixed at"
        notes.append(
            f"{fixed_size_name}: cross-validation with the list size {size_rule} {n_selected}; may be optimistic."
        )
    if "procedure" in columns:
        sizes = format_resampled_sizes(run)
        sizes_clause = f" ({sizes})" if sizes else ""
        notes.append(f"procedure: cross-validation with each resample's own list{sizes_clause}.")
    headings: list[tuple[str, ...]] = [(name,) for name in ("metric", *columns)]
    return Table("expected", "Scores on held-out rows", headings, rows, notes=notes).drop_empty_columns()


def _get_intervals(scores: Mapping[str, SummaryScore]) -> dict[str, tuple[float, float, float]]:
    return {metric: (score.mean, score.ci_low, score.ci_high) for metric, score in scores.items()}


def _wrap_values(values: Mapping[str, float]) -> dict[str, tuple[float]]:
    return {metric: (value,) for metric, value in values.items()}


def build_ablation_scores_table(run: RunResults) -> Table:
    """Build a table of each metric with and without the dominant columns. It is empty if there is no second score."""
    record = get_dominance_record(run)
    if record is None:
        return Table("", "", [], [])
    outcomes = get_selection_outcomes(run)
    _, ablation_outcome = outcomes
    rows = []
    for metric in ablation_outcome.cv_scores | ablation_outcome.test_scores:
        metric_format = run.get_metric_format(metric)
        cv_rows = [outcome.cv_scores.get(metric) for outcome in outcomes]
        test_rows = [outcome.test_scores.get(metric) for outcome in outcomes]
        cv_cells = [
            _make_score_cell(metric_format, row.mean, row.ci_low, row.ci_high) if row else Cell()
            for row in cv_rows
        ]
        test_cells = [
            _make_score_cell(metric_format, row.value, row.ci_low, row.ci_high) if row else Cell()
            for row in test_rows
        ]
        rows.append([Cell(metric_format.display_name), *cv_cells, *test_cells])
    column_names = ("metric", "with", "without", "test file, with", "test file, without")
    title = f"Scores on held-out rows with and without {format_dominant_columns(record)}"
    notes = [f"{_format_unit_note(run)}."]
    if ablation_outcome.cv_scores:
        notes.append(
            "Cross-validation scores the selection procedure, whose lists may differ from the final ones."
        )
    table = Table("expected_without_dominant", title, [(name,) for name in column_names], rows)
    return table.drop_empty_columns().with_notes(*notes)


def _format_unit_note(run: RunResults) -> str:
    """Format a sentence, without its full stop, that names the unit of each metric."""
    formats = list(map(run.get_metric_format, run.record["metrics"]))
    if all(metric_format.is_proportion for metric_format in formats):
        return "In percent, with 95% confidence intervals"
    names_by_unit = defaultdict(list)
    for metric_format in formats:
        if metric_format.is_quantity:
            unit = f"in the unit of {format_target_name(run)}"
        else:
            unit = "in percent" if metric_format.is_proportion else "without a unit"
        names_by_unit[unit].append(metric_format.display_name)
    clauses = [
        f"{format_list(names, max_items=len(formats))} {unit}" for unit, names in names_by_unit.items()
    ]
    return f"With 95% confidence intervals: {'; '.join(clauses)}"


def _make_score_cell(
    metric_format: MetricFormat, value: float, low: float = math.nan, high: float = math.nan
) -> Cell:
    """Make a cell for the stored `value`, with the interval from `low` to `high` if all three are defined."""
    unit = metric_format.unit
    text = unit.format_value(unit.factor * value, digits=None)
    low_text = unit.format_value(unit.factor * low, digits=None)
    high_text = unit.format_value(unit.factor * high, digits=None)
    if text and metric_format.is_interval_too_wide(low, high):
        text += " (interval too wide)"
    elif text and low_text and high_text:
        text += f" ({low_text} to {high_text})"
    return Cell(text, unit.factor * value, low=unit.factor * low, high=unit.factor * high)
