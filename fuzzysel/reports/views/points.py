"""Aggregation of a view's rows into the points that a table or a plot lays out."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from fuzzysel.config.views import COMPONENT_COLUMNS, Range, ValueColumn, View
from fuzzysel.core.subset_size import CURVE
from fuzzysel.core.tables import TEXT_COLUMNS
from fuzzysel.reports.run_results import RunResults, SummaryScore
from fuzzysel.reports.text.notes import (
    build_curve_notes,
    build_view_notes,
    format_leakage_note,
    format_timing_note,
    format_title,
)
from fuzzysel.reports.text.published import RUN_LABELS, build_attribution_notes
from fuzzysel.reports.units import COUNT_UNIT, DisplayUnit, resolve_unit
from fuzzysel.reports.views.source import (
    format_key,
    get_key_column,
    get_numeric_column,
    parse_number,
    query_view_rows,
)

GroupKey = tuple[str, ...]

# The columns that can identify a row of a result table.
_IDENTIFIER_COLUMNS = (
    "dataset",
    "selector",
    "other",
    "classifier",
    "metric",
    "test",
    "perturbation",
    "measure",
    "noise",
    "level",
    "split",
    "feature",
)
_DEFAULT_HEADINGS = {
    "n_features": "features",
    "size": "subset size",
    "reached": "subset size",
    "removed": "features removed",
    "p_value": "p",
    "p_adjusted": "adjusted p",
    "leak_free": RUN_LABELS["leak-free"],
    "reproduced": RUN_LABELS["as-published"],
    "ci_low": "95% low",
    "ci_high": "95% high",
    "quantity": "",
}
_SPREAD_NAMES = {
    "std": "the standard deviation",
    "margin": "the larger half-width of the 95% confidence interval",
}
_AGGREGATE_FUNCTIONS: dict[str, Callable[[list[float]], float]] = {
    "mean": statistics.fmean,
    "median": statistics.median,
    "min": min,
    "max": max,
    "sum": math.fsum,
    "count": math.fsum,  # of indicators
}
_POOLED_SPREAD_NOTE = "A pooled score has no standard deviation over the splits, so none is shown."


class ViewPoint(NamedTuple):
    """One table cell or plotted value, in its display unit.

    Attributes
    ----------
    keys : dict of str to str
        Its key in each grouping column, and in "quantity".
    text : str
        The formatted value and spread, or the joined values of a text column.
    value : float, default=NaN
        The aggregated value.
    unit : DisplayUnit, default=COUNT_UNIT
        The unit of `value`, `spread` and `samples`.
    metric : str, default=""
        Label of its metric. Empty if it aggregates several metrics, or is a count.
    spread : float, default=NaN
        The number after ±. Only a point of a single row has one.
    mark : str, default=""
        The significance mark. Only a point of a single row has one.
    samples : sequence of float, default=()
        The values of a box: one for each dataset, or for each row if there is a single dataset.
    """

    keys: dict[str, str]
    text: str
    value: float = math.nan
    unit: DisplayUnit = COUNT_UNIT
    metric: str = ""
    spread: float = math.nan
    mark: str = ""
    samples: Sequence[float] = ()

    def get_group_key(self, columns: Iterable[str]) -> GroupKey:
        """Return its keys in `columns`."""
        return tuple([self.keys[column] for column in columns])


class ViewData:
    """The rows that a view selects, with the order and the labels that it gives their keys.

    Parameters
    ----------
    view : View
        The view to evaluate.
    run : RunResults
        The results that it queries.

    Attributes
    ----------
    rows : DataFrame
        The rows that pass the view's filter, with its derived columns.
    title : str
        The view's title, marked if all its rows are under the paper's protocol.
    attribution_notes : list of str
        Whose values these are, the leaks behind them and any limit on the repeats, if the run has a paper.
    """

    def __init__(self, view: View, run: RunResults) -> None:
        self.view = view
        self.run = run
        self.rows = query_view_rows(view, run)
        self._get_keys = cache(partial(get_key_column, self.rows))
        is_as_published = view.run == "as-published" or run.allows_leakage
        self.title = format_title(view.title or view.name, allows_leakage=is_as_published)
        has_reproduced_values = view.table == "comparison" and "reproduced" in view.referenced_columns
        has_leakage = has_reproduced_values or "as-published" in self._get_keys("run")
        leakage_note = format_leakage_note(run.as_published or run) if has_leakage else ""
        is_config_view = view in run.views and view.table != "comparison"
        self.attribution_notes = (
            build_attribution_notes(run, leakage_note) if has_leakage or is_config_view else []
        )

    def build_notes(self) -> list[str]:
        """Build notes on what the view aggregates over, on what its timings measure, and on its leakage."""
        notes = build_view_notes(
            self.view, list(map(self.run.format_column_name, self._find_aggregated_columns()))
        )
        notes += build_curve_notes(self.run, self._find_curve_scores())
        has_std = any(value.spread == "std" for value in self.view.value_columns)
        if has_std and "true" in self._get_keys("pooled"):
            notes.append(_POOLED_SPREAD_NOTE)
        if self.view.table == "timings":
            timed_run = self.run
            if self.view.run == "as-published" and self.run.as_published:
                timed_run = self.run.as_published
            notes.append(format_timing_note(timed_run))
        return notes + self.attribution_notes

    def _find_aggregated_columns(self) -> list[str]:
        """Find the identifier columns that vary within a point."""
        key_columns = [*self.view.key_columns, "run"]
        n_groups = len(self._group_rows(key_columns))
        if n_groups == len(self.rows):
            return []
        identifier_columns = list(_IDENTIFIER_COLUMNS)
        if self.view.table in ("curves", "stability"):
            identifier_columns.append("size")
        if self.view.table == "noise":  # its `other` is the control of a row's test, and not a key
            identifier_columns.remove("other")
        return [
            column
            for column in identifier_columns
            if column in self.rows and len(self._group_rows([*key_columns, column])) > n_groups
        ]

    def _find_curve_scores(self) -> list[SummaryScore]:
        """Find the scores of the view's selectors on the datasets where its rows are means over sizes."""
        datasets = self._get_keys("dataset")
        sizes = self._get_keys("size")
        curve_datasets = {
            dataset for dataset, size in zip(datasets, sizes, strict=True) if size == CURVE.value
        }
        if not curve_datasets:
            return []
        dataset_selector_pairs = set(zip(datasets, self._get_keys("selector"), strict=True))
        return [
            score
            for score in self.run.scores
            if score.dataset in curve_datasets and (score.dataset, score.selector) in dataset_selector_pairs
        ]

    def find_unassigned_columns(self) -> list[str]:
        """Find which of `run` and `quantity` vary but are not key columns. They are never aggregated over."""
        varying_columns = []
        if self.view.run == "both":
            varying_columns.append("run")
        if len(self.view.value_columns) > 1:
            varying_columns.append("quantity")
        return [column for column in varying_columns if column not in self.view.key_columns]

    def compute_points(self, columns: Sequence[str], values: Sequence[ValueColumn]) -> list[ViewPoint]:
        """Compute a point for each of `values` and each combination of keys in `columns`, in order of appearance."""
        points: list[ViewPoint] = []
        if len(self.rows):
            for value in values:
                points += self._aggregate_value(value, columns)
        return points

    def group_points(
        self, points: Sequence[ViewPoint], columns: Sequence[str]
    ) -> dict[GroupKey, list[ViewPoint]]:
        """Group `points` by their keys in `columns`, in display order."""
        if not columns:
            return {(): list(points)}
        outer_column, *inner_columns = columns
        points_by_key = defaultdict(list)
        for point in points:
            points_by_key[point.keys[outer_column]].append(point)
        groups = {}
        for key in self._sort_keys(outer_column, list(points_by_key)):
            for inner_key, group in self.group_points(points_by_key[key], inner_columns).items():
                groups[(key, *inner_key)] = group
        return groups

    def format_heading(self, column: str) -> str:
        """Return the display name of `column`."""
        if column in self.view.labels:
            return self.view.labels[column]
        if column in _DEFAULT_HEADINGS:
            return _DEFAULT_HEADINGS[column]
        if column.endswith(".name"):
            return self.run.format_column_name(column.removesuffix(".name"))
        return self.run.format_column_name(column).rpartition(".")[2].replace("_", " ")

    def format_spread_name(self) -> str:
        """Return the display names of the view's spread columns, joined by "or"."""
        spread_columns = dict.fromkeys(value.spread for value in self.view.value_columns if value.spread)
        return " or ".join(
            _SPREAD_NAMES.get(column) or self.format_heading(column) for column in spread_columns
        )

    def format_label(self, column: str, key: str) -> str:
        """Return the display name of `key` in `column`."""
        view = self.view
        if key in view.labels:
            return view.labels[key]
        if column == "quantity":
            return self.format_heading(key) if key in view.referenced_columns else key
        if column == "metric":
            metric_format = self.run.get_metric_format(key)
            is_error = any((value.format or view.format) == "error" for value in view.value_columns)
            unit = resolve_unit("mean", metric_format, "error" if is_error else "auto")
            return metric_format.format_name_for_unit(unit)
        if column == "run":
            return RUN_LABELS.get(key, key)
        return key

    def format_captions(self, columns: Sequence[str], key: GroupKey) -> list[str]:
        """Format each part of `key` for use without its heading, so a number is named: ``alpha = 0.1``."""
        captions = []
        for column, part in zip(columns, key, strict=True):
            if column not in TEXT_COLUMNS and part not in self.view.labels and _is_number_or_boolean(part):
                captions.append(f"{self.format_heading(column)} = {part}")
            else:
                captions.append(self.format_label(column, part))
        return captions

    def _sort_keys(self, column: str, keys: list[str]) -> list[str]:
        """Sort `keys` as the view's `order` or `where` lists them, then by config order, value or appearance."""
        if column in COMPONENT_COLUMNS:
            labels = self.run.component_params[COMPONENT_COLUMNS[column]]
            config_indices = {label: index for index, label in enumerate(labels)}
            keys.sort(key=lambda key: config_indices.get(key, len(config_indices)))
        elif column not in TEXT_COLUMNS and column != "quantity":
            keys.sort(key=lambda key: math.inf if math.isnan(parse_number(key)) else float(key))
        listed_values = self.view.order.get(column) or self.view.where.get(column, [])
        if isinstance(listed_values, Range):
            return keys
        listed_indices = {format_key(value, column): index for index, value in enumerate(listed_values)}
        return sorted(keys, key=lambda key: listed_indices.get(key, len(listed_values)))

    def _group_rows(self, columns: Sequence[str]) -> dict[GroupKey, list[int]]:
        """Group the indices of the rows by their keys in `columns`, in order of appearance."""
        indices_by_key = defaultdict(list)
        for index, key in enumerate(zip(*map(self._get_keys, columns), strict=True)):
            indices_by_key[key].append(index)
        return indices_by_key

    def _aggregate_value(self, value: ValueColumn, columns: Sequence[str]) -> Iterator[ViewPoint]:
        """Yield a point of `value` for each combination of keys in `columns`."""
        aggregate_name = value.aggregate or self.view.aggregate
        aggregate = _AGGREGATE_FUNCTIONS[aggregate_name]
        is_count = aggregate_name == "count"
        if is_count:
            stored_values = [float(key != "") for key in self._get_keys(value.column)]
        else:
            numeric_column = "" if value.column in TEXT_COLUMNS else value.column
            stored_values = get_numeric_column(self.rows, numeric_column).tolist()
        stored_spreads = self._get_spreads(value)
        datasets = self._get_keys("dataset")
        metrics = self._get_keys("metric")
        marks = self._get_keys("mark" if value.column == "mean" else "")

        for group_key, indices in self._group_rows(columns).items():
            keys = dict(zip(columns, group_key, strict=True))
            keys["quantity"] = value.label or value.column
            first_index = indices[0]
            unit = COUNT_UNIT if is_count else self._resolve_unit(value, first_index)
            values_by_dataset = defaultdict(list)
            for index in indices:
                if not math.isnan(stored_values[index]):
                    values_by_dataset[datasets[index]].append(
                        unit.offset + unit.factor * stored_values[index]
                    )
            if not values_by_dataset:
                yield ViewPoint(keys, self._join_texts(value.column, indices))
                continue

            # Aggregate within each dataset first, so that a dataset with more sizes or splits has no more weight.
            dataset_values = [aggregate(row_values) for row_values in values_by_dataset.values()]
            group_value = aggregate(dataset_values)
            samples: list[float] = []
            if self.view.kind == "box":
                samples = (
                    dataset_values if len(dataset_values) > 1 else next(iter(values_by_dataset.values()))
                )
            is_single_row = len(indices) == 1 and not is_count
            has_single_metric = len({metrics[index] for index in indices}) == 1 and not is_count
            spread = abs(unit.factor) * stored_spreads[first_index] if is_single_row else math.nan
            digits = None if is_count else self._resolve_digits(value, unit)
            texts = unit.format_value(group_value, digits), unit.format_spread(spread, group_value, digits)
            yield ViewPoint(
                keys,
                text=" ± ".join(filter(None, texts)),
                value=group_value,
                unit=unit,
                metric=metrics[first_index] if has_single_metric else "",
                spread=spread,
                mark=marks[first_index] if is_single_row else "",
                samples=samples,
            )

    def _get_spreads(self, value: ValueColumn) -> list[float]:
        """Return each row's stored spread, without any `std` over repeats, which share all their rows."""
        spreads = get_numeric_column(self.rows, value.spread)
        if value.spread == "std":
            spreads[[key == "true" for key in self._get_keys("pooled")]] = math.nan
        return list(map(float, spreads))

    def _resolve_unit(self, value: ValueColumn, row_index: int) -> DisplayUnit:
        """Resolve the unit of `value` in the row at `row_index`."""
        metric_format = self.run.get_metric_format(self._get_keys("metric")[row_index])
        is_pairwise = self.view.table == "comparison" and self._get_keys("other")[row_index] != ""
        return resolve_unit(value.column, metric_format, value.format or self.view.format, is_pairwise)

    def _resolve_digits(self, value: ValueColumn, unit: DisplayUnit) -> int | None:
        """Return the `digits` of `value`, or else the view's, which do not apply to counts."""
        if value.digits is not None or unit is COUNT_UNIT:
            return value.digits
        return self.view.digits

    def _join_texts(self, column: str, row_indices: Sequence[int]) -> str:
        """Join the labels of the distinct non-empty cells of `column` at `row_indices`."""
        keys = self._get_keys(column)
        texts = dict.fromkeys(keys[index] for index in row_indices if keys[index])
        return ", ".join(self.view.labels.get(text, text) for text in texts)


def _is_number_or_boolean(key: str) -> bool:
    return key in ("true", "false") or not math.isnan(parse_number(key))
