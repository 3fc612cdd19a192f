"""The rows of a view: its result table, with the derived columns that it names, after its filters."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from fuzzysel.config.views import COMPONENT_COLUMNS, BestSelectorFilter, Range, Scalar, View
from fuzzysel.core.results import get_metric_scale
from fuzzysel.core.subset_size import SubsetSize
from fuzzysel.core.tables import TEXT_COLUMNS
from fuzzysel.reports.run_results import RANKING_DECIMALS, SIGNIFICANCE_MARKS, RunResults, iter_rows


def query_view_rows(view: View, run: RunResults) -> pd.DataFrame:
    """Select the rows that a view displays.

    Parameters
    ----------
    view : View
        Its `run` selects the leak-free run, the as-published run, or both.
    run : RunResults
        The results to query.

    Returns
    -------
    rows : DataFrame
        The rows of `view.table` that pass the filters, with the column `run`, the derived columns that the
        view names, and `mark` if it has `marks`. It has no columns if no row passes.
    """
    source_runs = []
    # An as-published output directory that is reported by itself has only the one run.
    if run.allows_leakage or view.run in ("leak-free", "both"):
        source_runs.append(run)
    if not run.allows_leakage and run.as_published and view.run in ("as-published", "both"):
        source_runs.append(run.as_published)
    tables = [_query_run_rows(view, source_run) for source_run in source_runs]
    tables = [table for table in tables if len(table)]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def parse_number(cell: object) -> float:
    """Parse `cell` as a finite number. Return NaN if it is not one."""
    try:
        number = float(cell)  # type: ignore[arg-type]
    except TypeError, ValueError:
        return math.nan
    return number if math.isfinite(number) else math.nan


def format_key(cell: object, column: str) -> str:
    """Format `cell` as canonical text, so that equal values match. A text `column` is left unchanged.

    >>> format_key("0.50", "selector.alpha"), format_key(True, "kept"), format_key("0.50", "feature")
    ('0.5', 'true', '0.50')
    """
    text = str(cell)
    if column in TEXT_COLUMNS:
        return text
    if text.lower() in ("true", "false"):
        return text.lower()
    if text == "nan":
        return ""
    number = parse_number(text)
    return text if math.isnan(number) else f"{number:.10g}"


def get_key_column(rows: pd.DataFrame, column: str) -> pd.Series[str]:
    """Apply `format_key` to `column`. All keys are "" if `rows` has no such column."""
    if column not in rows:
        return pd.Series("", rows.index)
    if column in TEXT_COLUMNS:
        return rows[column]
    codes, unique_cells = rows[column].factorize(use_na_sentinel=False)
    unique_keys = pd.array([format_key(cell, column) for cell in unique_cells], "str")
    return pd.Series(unique_keys.take(codes), rows.index)


def get_numeric_column(rows: pd.DataFrame, column: str) -> pd.Series[float]:
    """Apply `parse_number` to `column`. All numbers are NaN if `rows` has no such column."""
    if column not in rows:
        return pd.Series(math.nan, rows.index)
    cells = rows[column].to_numpy()
    numbers = cells if cells.dtype == float else np.array([parse_number(cell) for cell in cells], float)
    return pd.Series(np.where(np.isfinite(numbers), numbers, np.nan), rows.index)


def _query_run_rows(view: View, run: RunResults) -> pd.DataFrame:
    rows: pd.DataFrame = getattr(run.results, view.table)
    # Filter on the stored columns first, so that fewer rows need derived columns.
    deferred_filters = {}
    for column, values in view.where.items():
        if column in rows:
            rows = rows[_match_rows(rows, column, values)]
        else:
            deferred_filters[column] = values

    derived_columns = {
        column: _derive_column(column, rows, run)
        for column in view.referenced_columns
        if column not in rows and column not in ("run", "quantity")
    }
    rows = rows.assign(run="as-published" if run.allows_leakage else "leak-free", **derived_columns)
    if any(value.spread == "std" for value in view.value_columns):
        rows["pooled"] = _mark_pooled_rows(rows, run)
    if view.marks:
        compute_marks = _compute_noise_marks if view.table == "noise" else _compute_summary_marks
        rows["mark"] = compute_marks(rows, run)

    for column, values in deferred_filters.items():
        rows = rows[_match_rows(rows, column, values)]
    for column, values in view.exclude.items():
        rows = rows[~_match_rows(rows, column, values)]
    if view.best:
        rows = _filter_best_selectors(rows, view.best, run)
    if _is_size_curve_plot(view, rows):
        rows = _drop_sizes_beyond_reducts(rows, run)
    return rows


def _mark_pooled_rows(rows: pd.DataFrame, run: RunResults) -> list[bool]:
    """Return whether each row's metric was computed on whole repeats, and not on single splits."""
    pooled_conditions = {score.condition for score in run.scores if score.pooled is True}
    conditions = iter_rows(rows[["dataset", "classifier", "metric"]])
    return [condition in pooled_conditions for condition in conditions]


def _compute_noise_marks(rows: pd.DataFrame, run: RunResults) -> list[str]:
    """Compute the significance mark of each row of the noise table, from the test in that row."""
    gains = get_numeric_column(rows, "difference")
    p_values = get_numeric_column(rows, "p_adjusted")
    marks = []
    for row, gain, p_value in zip(iter_rows(rows), gains, p_values, strict=True):
        is_comparable = run.is_comparable(SubsetSize.from_cell(row.size), row.selector, row.other)
        marks.append(run.format_significance_mark(gain, p_value) if is_comparable else "")
    return marks


def _compute_summary_marks(rows: pd.DataFrame, run: RunResults) -> list[str]:
    """Compute the significance mark of each row of the summary table, against its control."""
    marks = []
    for score_index in run.results.summary.index.get_indexer(rows.index):
        score = run.scores[score_index]
        verdict = run.compute_verdict(score, run.find_control_score(score))
        marks.append(SIGNIFICANCE_MARKS.get(verdict, ""))
    return marks


def _is_size_curve_plot(view: View, rows: pd.DataFrame) -> bool:
    """Return whether each line of `view` is one selector on one dataset, over subset sizes.

    A line that averages several selectors or datasets needs all their rows, so it must not be shortened.
    """
    if view.kind != "line" or view.x != ["size"] or view.table not in ("curves", "stability"):
        return False
    return all(
        column in view.key_columns or rows[column].nunique() == 1 for column in ("dataset", "selector")
    )


def _drop_sizes_beyond_reducts(rows: pd.DataFrame, run: RunResults) -> pd.DataFrame:
    """Drop the rows beyond the first size that contains a whole reduct, and set ``attrs["shortened"]``.

    Metrics that depend on the requested size keep all their rows.
    """
    curves = run.results.curves
    reduct_lengths = curves.groupby(["dataset", "selector"])["n_features"].transform("max").round()
    final_sizes = curves[curves["size"] >= reduct_lengths].groupby(["dataset", "selector"])["size"].min()
    row_final_sizes = _map_dataset_selector_pairs(
        rows, dict(zip(final_sizes.index, final_sizes, strict=True))
    )
    size_dependent_metrics = [metric for metric in run.record["metrics"] if run.uses_requested_size(metric)]
    is_dropped = get_numeric_column(rows, "size") > row_final_sizes
    is_dropped &= ~get_key_column(rows, "metric").isin(size_dependent_metrics)
    remaining_rows = rows[~is_dropped]
    remaining_rows.attrs["shortened"] = bool(is_dropped.any())
    return remaining_rows


def _derive_column(column: str, rows: pd.DataFrame, run: RunResults) -> pd.Series:
    """Derive a parameter such as `selector.alpha`, or `margin`, `truth`, `removed`, `reached` or `within`."""
    if "." in column:
        label_column, _, parameter = column.partition(".")
        params_by_label = run.component_params[COMPONENT_COLUMNS[label_column]]
        values_by_label = {label: params.get(parameter) for label, params in params_by_label.items()}
        return rows[label_column].map(values_by_label).fillna("")
    if column == "margin":
        means = get_numeric_column(rows, "mean")
        lower_margins = means - get_numeric_column(rows, "ci_low")
        upper_margins = get_numeric_column(rows, "ci_high") - means
        # An unbounded interval has no margin, and not that of its finite side.
        return pd.concat([lower_margins, upper_margins], axis=1).max(axis=1, skipna=False)
    dataset_records = run.record["datasets"]
    if column == "truth":
        informative_features = {dataset: run.get_informative_features(dataset) for dataset in dataset_records}
        pairs = zip(rows["dataset"], rows["feature"], strict=True)
        is_informative = [feature in informative_features[dataset] for dataset, feature in pairs]
        return pd.Series(is_informative, rows.index, dtype=bool)
    if column == "removed":
        n_features = {dataset: record["features"] for dataset, record in dataset_records.items()}
        return rows["dataset"].map(n_features).astype(float) - get_numeric_column(rows, "size")
    if column == "reached":
        keys = iter_rows(rows[["dataset", "selector", "size"]])
        effective_sizes = [run.effective_sizes.get(key, parse_number(key.size)) for key in keys]
        return pd.Series(effective_sizes, rows.index, dtype=float)
    # `within`: whether a row's size is at most the compared size.
    compared_sizes = {
        (score.dataset, score.selector): run.get_size_limit(score) or score.n_features for score in run.scores
    }
    return ~(get_numeric_column(rows, "size") > _map_dataset_selector_pairs(rows, compared_sizes))


def _match_rows(rows: pd.DataFrame, column: str, values: Range | Sequence[Scalar]) -> pd.Series[bool]:
    """Return a mask of the `rows` whose `column` is in `values`."""
    if isinstance(values, Range):
        low = -np.inf if values.min is None else values.min
        high = np.inf if values.max is None else values.max
        return get_numeric_column(rows, column).between(low, high)
    keys = rows[column] if column in TEXT_COLUMNS else get_key_column(rows, column)
    return keys.isin([format_key(value, column) for value in values])


def _filter_best_selectors(rows: pd.DataFrame, best: BestSelectorFilter, run: RunResults) -> pd.DataFrame:
    """Keep the rows of the best selector, and with `best.size` its best size, for each dataset and `best.per`."""
    key_columns = ["dataset", "selector"]
    if best.is_per_classifier:
        key_columns.append("classifier")
    if best.size:
        key_columns.append("size")
    ranks = {key: rank for rank, key in enumerate(iter_rows(_sort_candidates(best, run)[key_columns]))}
    row_ranks = pd.Series(
        [ranks.get(key, math.nan) for key in iter_rows(rows[key_columns])], rows.index, float
    )
    group_keys = [get_key_column(rows, column) for column in ["dataset", *best.per]]
    return rows[row_ranks == row_ranks.groupby(group_keys).transform("min")]


def _sort_candidates(best: BestSelectorFilter, run: RunResults) -> pd.DataFrame:
    """Sort the scores among which `best` chooses, best first. On the curves, the smaller subset wins a tie."""
    matching_pairs = (
        (score.classifier, score.metric)
        for score in run.scores
        if best.classifier in ("", score.classifier) and best.metric in ("", score.metric)
    )
    classifier, metric = next(matching_pairs, ("", ""))
    scores = run.results.curves.sort_values(["n_features", "size"]) if best.size else run.results.summary
    scores = scores[(scores["metric"] == metric) & scores["mean"].notna()]
    if not best.is_per_classifier:
        scores = scores[scores["classifier"] == classifier]
    scales = [get_metric_scale(run.record, dataset, metric) for dataset in scores["dataset"]]
    means = get_numeric_column(scores, "mean") / np.array(scales)
    losses = -run.get_metric_format(metric).direction * means.round(RANKING_DECIMALS)
    return scores.loc[losses.sort_values(kind="stable").index]


def _map_dataset_selector_pairs(
    rows: pd.DataFrame, values: Mapping[tuple[str, str], float]
) -> pd.Series[float]:
    """Map each row's (dataset, selector) through `values`, with NaN for a missing pair."""
    pairs = zip(rows["dataset"].tolist(), rows["selector"].tolist(), strict=True)
    return pd.Series([values.get(pair, math.nan) for pair in pairs], rows.index, dtype=float)
