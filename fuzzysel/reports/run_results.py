"""Queries of one run's results, shared by the report's text, tables and figures."""

import math
from collections import defaultdict, namedtuple
from collections.abc import Hashable, Iterable, Iterator
from functools import cache, cached_property
from typing import Any, Literal, NamedTuple

import pandas as pd

from fuzzysel.config.experiment import parse_views
from fuzzysel.config.views import check_formulas, find_formulas
from fuzzysel.core.advice import convert_options_to_keys
from fuzzysel.core.results import (
    DEFAULT_SIGNIFICANCE_LEVEL,
    Results,
    find_primary_test,
    get_metric_scale,
    get_task,
)
from fuzzysel.core.subset_size import CURVE, SubsetSize
from fuzzysel.core.tables import TABLE_SCHEMAS
from fuzzysel.core.targets import MODEL_KINDS
from fuzzysel.reports.units import MetricFormat

# Drawing takes most of a report's time, so with more datasets than this, each gets fewer figures.
MAX_DETAILED_DATASETS = 10
SIGNIFICANCE_MARKS = {"worse": "†", "better": "‡"}
# Means are ranked after rounding to this many decimals, so that rounding error does not break a tie.
RANKING_DECIMALS = 12

Verdict = Literal["better", "worse", "unclear", "untested"]
Condition = tuple[str, str, str]  # (dataset, classifier, metric)


class SummaryScore(NamedTuple):
    """A row of the summary table, with the format of its metric."""

    dataset: str
    selector: str
    classifier: str
    metric: str
    size: SubsetSize
    n_features: float
    mean: float
    std: float
    ci_low: float
    ci_high: float
    pooled: bool
    metric_format: MetricFormat

    @property
    def condition(self) -> Condition:
        """The dataset, classifier and metric. Only scores with the same condition are compared."""
        return self.dataset, self.classifier, self.metric

    @property
    def formatted_mean(self) -> str:
        """The mean as it appears in a sentence, such as ``94.0%``."""
        return self.metric_format.format_score(self.mean)


def iter_rows(table: pd.DataFrame) -> Iterator[Any]:
    """Iterate over the rows of `table` as named tuples of Python scalars."""
    columns = (column.tolist() for _, column in table.items())
    row_type = _make_row_type(*table.columns)
    return map(row_type._make, zip(*columns, strict=True))


@cache
def _make_row_type(*columns: str) -> Any:
    return namedtuple("Row", columns, rename=True)


def _filter_rows(table: pd.DataFrame, classifier: str, metric: str) -> pd.DataFrame:
    return table[(table["classifier"] == classifier) & (table["metric"] == metric)]


class RunResults:
    """One run's results, indexed for lookup.

    Throughout this class, "first" refers to the order in the config.

    Parameters
    ----------
    results : Results
        The tables, config and record of a run.

    Attributes
    ----------
    results : Results
        The argument, with `classifier` as its column of models whatever the task.
    task : {"classification", "regression"}
    model_kind : {"classifier", "regressor"}
        What the report calls a model.
    target_noun : {"the class", "the target"}
        What the report calls the values to predict.
    record : RunRecord
        The contents of run.json.
    scores : list of SummaryScore
        The rows of the summary table.
    datasets : list of str
        Names of the datasets that have scores.
    references : dict of str to {"everything", "chance"}
        The kind of each reference selector, by label.
    baseline : str or None
        Label of the selector that the config names as the control.
    primary_test : str or None
        Label of the paired test on which verdicts are based.
    significance_level : float
        The level of every verdict and mark.
    single_family : bool
        Whether all pairs were adjusted as one family, and the references were ranked too.
    allows_leakage : bool
        Whether this is an as-published run.
    tunes_on_test_set : bool
        Whether this is an as-published run that chose its settings on the test rows.
    as_published : RunResults or None
        The as-published run that accompanies this one.
    paper : str
        Name of the paper that the config reproduces, or "".
    views : list of View
        The config's views.
    formulas : frozenset of str
        The ``$...$`` substrings that are typeset as mathematics wherever a label appears.
    is_full_report : bool
        False if the config has ``report: views``.
    has_reduced_figures : bool
        Whether each dataset gets fewer figures, because there are over `MAX_DETAILED_DATASETS`.

    Examples
    --------
    >>> summary = pd.DataFrame(
    ...     [
    ...         ["iris", "mim", "knn", "auc", 2, 2, 0.91, 0.02, 0.88, 0.94, False],
    ...         ["iris", "jmi", "knn", "auc", 2, 2, 0.95, 0.02, 0.92, 0.98, False],
    ...     ],
    ...     columns=TABLE_SCHEMAS["summary"],
    ... )
    >>> record = dict(as_published=False, datasets={}, metrics={}, tests={}, references={})
    >>> run = RunResults(Results({"summary": summary}, config={}, record=record))
    >>> [score.selector for score in run.get_ranked_scores("iris")]
    ['jmi', 'mim']
    """

    def __init__(self, results: Results) -> None:
        results = results.with_model_column("classifier")
        config = results.config
        self.results = results
        self.record = results.record
        self.task = get_task(self.record)
        self.model_kind = MODEL_KINDS[self.task]
        self.target_noun = "the target" if self.task == "regression" else "the class"
        self.references = self.record["references"]
        self.single_family = self.record.get("single_family", False)
        self.significance_level = self.record.get("significance_level", DEFAULT_SIGNIFICANCE_LEVEL)
        self.baseline: str | None = config.get("baseline")
        self.primary_test = find_primary_test(self.record["tests"])

        self.allows_leakage = self.record["as_published"]
        self.as_published = RunResults(results.as_published) if results.as_published else None
        leakage_config = config.get("as_published") or {}
        self.tunes_on_test_set = self.allows_leakage and leakage_config.get("choose") == "best-on-test"
        self.paper: str = config.get("paper") or ""

        self.views = parse_views(config)
        self.is_full_report = config.get("report") != "views"
        has_many_datasets = len(self.record["datasets"]) > MAX_DETAILED_DATASETS
        self.has_reduced_figures = has_many_datasets and config.get("report") != "all"

        self._metric_formats = {
            label: MetricFormat.from_record(metric) for label, metric in self.record["metrics"].items()
        }
        self.scores = self.read_scores(results.summary)
        self.datasets: list[str] = results.summary["dataset"].unique().tolist()

        math_labels = results.components["label"] if config.get("math") else ()
        self.formulas = find_formulas(math_labels)
        check_formulas(self.formulas)

    def read_scores(self, summary: pd.DataFrame) -> list[SummaryScore]:
        """Convert the rows of `summary`, a table with the columns of summary.csv."""
        return [self._make_score(row) for row in iter_rows(summary[TABLE_SCHEMAS["summary"]])]

    def _make_score(self, row: Any) -> SummaryScore:
        fields = row._replace(size=SubsetSize.from_cell(row.size))
        return SummaryScore._make([*fields, self.get_metric_format(row.metric)])

    def get_metric_format(self, metric: str) -> MetricFormat:
        """Return the format of the label `metric`.

        A published value may also be of `n_features` or of a stability measure, which the record omits.
        """
        return self._metric_formats.get(metric) or MetricFormat(metric, is_count=metric == "n_features")

    def format_column_name(self, column: str) -> str:
        """Return the name that the user knows for a `column` or a kind of component: `model_kind` for "classifier"."""
        return self.model_kind if column == "classifier" else column

    def adapt_advice(self, message: str) -> str:
        """Return `message`, with config keys in place of options if the results come from `run`."""
        return convert_options_to_keys(message) if self.record.get("from_config") else message

    def normalize_mean(self, score: SummaryScore) -> float:
        """Divide the mean of `score` by its metric's magnitude, so that an absolute tolerance applies to it."""
        return score.mean / get_metric_scale(self.record, score.dataset, score.metric)

    @cached_property
    def component_params(self) -> dict[str, dict[str, dict[str, str]]]:
        """Each component's `name` and parameters, by kind and then label, in the config's order."""
        params_by_kind: dict[str, dict[str, dict[str, str]]] = {"selector": {}, "classifier": {}}
        for row in iter_rows(self.results.components):
            kind = "classifier" if row.kind == self.model_kind else row.kind
            params = params_by_kind[kind].setdefault(row.label, {"name": row.name})
            if row.parameter:
                params.setdefault(row.parameter, row.value)
        return params_by_kind

    def collect_param_values(self, kind: str, labels: Iterable[str] = ()) -> dict[str, dict[str, list[str]]]:
        """Collect the distinct values that each parameter takes.

        Parameters
        ----------
        kind : {"selector", "classifier"}
            Kind of the components.
        labels : iterable of str, default=()
            Labels of the components. If empty, all components of this kind.

        Returns
        -------
        values_by_name : dict of str to dict of str to list of str
            The values, by component name and then parameter.
        """
        params_by_label = self.component_params[kind]
        values_by_name: dict[str, dict[str, list[str]]] = {}
        for label in labels or params_by_label:
            params = params_by_label[label]
            values_by_parameter = values_by_name.setdefault(params["name"], {})
            for parameter, value in params.items():
                if parameter == "name":
                    continue
                values = values_by_parameter.setdefault(parameter, [])
                if value not in values:
                    values.append(value)
        return values_by_name

    def uses_requested_size(self, metric: str) -> bool:
        """Return whether `metric` is a proportion of the requested size, which a short reduct does not reach."""
        is_subset_metric = self.record["metrics"][metric]["of"] == "subset"
        return is_subset_metric and self.get_metric_format(metric).is_proportion

    def is_all_features_reference(self, selector: str) -> bool:
        """Return whether the label `selector` is a reference that keeps every feature."""
        return self.references.get(selector) == "everything"

    @cached_property
    def ranked_scores(self) -> dict[Condition, list[SummaryScore]]:
        """The scores of each condition whose mean is defined, best first."""
        scores_by_condition = defaultdict(list)
        for score in self.scores:
            if not math.isnan(score.mean):
                scores_by_condition[score.condition].append(score)
        for scores in scores_by_condition.values():
            scores.sort(
                key=lambda score: (
                    -round(self.normalize_mean(score), RANKING_DECIMALS) * score.metric_format.direction
                )
            )
        return dict(scores_by_condition)

    def get_ranked_scores(self, dataset: str) -> list[SummaryScore]:
        """Return the scores of `dataset`, best first, for the first classifier and metric that have any."""
        return next((scores for scores in self.ranked_scores.values() if scores[0].dataset == dataset), [])

    def is_comparable(self, size: SubsetSize, *selectors: str) -> bool:
        """Return whether a test between the scores of `selectors` at `size` is meaningful.

        A mean over sizes includes the smallest subsets, so it does not show whether feature selection can
        match all the features.
        """
        return size != CURVE or not any(map(self.is_all_features_reference, selectors))

    def select_top_selectors(self, dataset: str, max_selectors: int) -> list[str]:
        """Select up to `max_selectors` labels: the references and the baseline, then the best on `dataset`."""
        labels = [score.selector for score in self.get_ranked_scores(dataset)]
        controls = (*self.references, self.baseline)
        labels.sort(key=lambda label: label not in controls)
        return labels[:max_selectors]

    def find_control_score(self, score: SummaryScore) -> SummaryScore | None:
        """Find the score that `score` is tested against: the baseline's, or else the best non-reference."""
        others = self.ranked_scores.get(score.condition, [])
        if self.baseline:
            return next((other for other in others if other.selector == self.baseline), None)
        return next((other for other in others if other.selector not in self.references), None)

    def compute_verdict(self, score: SummaryScore, other: SummaryScore | None) -> Verdict:
        """Compare `score` with `other` by the primary test, after Holm's adjustment.

        Returns
        -------
        verdict : {"better", "worse", "unclear", "untested"}
            "unclear" if the difference is not significant, and "untested" if there is no valid p-value.
        """
        if other is None:
            return "untested"
        test = self._paired_tests.get((score.condition, frozenset([score.selector, other.selector])))
        if test is None or math.isnan(test.p_adjusted):
            return "untested"
        if not (
            self.is_comparable(score.size, other.selector) and self.is_comparable(other.size, score.selector)
        ):
            return "untested"
        if test.p_adjusted >= self.significance_level:
            return "unclear"
        gain = test.difference if test.selector == score.selector else -test.difference
        return "better" if gain > 0 else "worse"

    def get_untested_reason(self, score: SummaryScore) -> str:
        """Return the primary test's reason for having no p-value in the condition of `score`, or ""."""
        for (condition, _), test in self._paired_tests.items():
            if condition == score.condition and test.note and math.isnan(test.p_adjusted):
                return str(test.note)
        return ""

    def format_significance_mark(self, gain: float, p_adjusted: float) -> str:
        """Return ‡ for a significant positive `gain`, † for any other significant one, and otherwise ""."""
        if p_adjusted < self.significance_level:
            return SIGNIFICANCE_MARKS["better" if gain > 0 else "worse"]
        return ""

    @cached_property
    def primary_classifier_metric_pairs(self) -> list[tuple[str, str]]:
        """Each classifier with the first metric, and then each subset metric with the classifier ""."""
        pairs = dict.fromkeys((score.classifier, score.metric) for score in self.scores)
        first_metric = next((metric for classifier, metric in pairs if classifier), None)
        return [
            (classifier, metric) for classifier, metric in pairs if metric == first_metric or not classifier
        ]

    def make_file_name(self, stem: str, classifier: str, metric: str) -> str:
        """Return `stem` for the first primary pair. For any other, append `classifier`, or else `metric`."""
        if (classifier, metric) == self.primary_classifier_metric_pairs[0]:
            return stem
        return f"{stem}-{classifier or metric}"

    def get_curve_sizes(self, dataset: str) -> list[int]:
        """Return the sizes over which the scores of `dataset` are averaged: none if it has a single size."""
        is_averaged = any(score.size == CURVE and score.dataset == dataset for score in self.scores)
        return self.record["datasets"][dataset].get("curve_sizes", []) if is_averaged else []

    def get_size_limit(self, score: SummaryScore) -> int | None:
        """Return the maximum number of features allowed for `score`, or None if its selector chose the size."""
        if score.size == CURVE:
            return max(self.get_curve_sizes(score.dataset))
        return score.size.count

    def is_truncated(self, score: SummaryScore, n_selected: float) -> bool:
        """Return whether a reduct of `n_selected` features reached its size limit before using every feature."""
        n_features = self.record["datasets"][score.dataset]["features"]
        is_reduct = score.selector in self.record.get("reducts", [])
        return is_reduct and self.get_size_limit(score) == n_selected < n_features

    @cached_property
    def max_subset_sizes(self) -> dict[Hashable, float]:
        """The maximum number of selected features over the splits, by (dataset, selector)."""
        return self.results.scores.groupby(["dataset", "selector"])["n_features"].max().to_dict()

    @cached_property
    def effective_sizes(self) -> dict[tuple[str, str, int], float]:
        """The size, or a reduct's mean length if that is smaller, by (dataset, selector, size).

        Where several sizes round to the same length, all but the largest map to NaN.
        """
        key_columns = ["dataset", "selector", "size"]
        curves = self.results.curves.drop_duplicates(key_columns).sort_values("size")
        lengths = curves[["size", "n_features"]].astype(float).min(axis=1)
        is_duplicate = curves.assign(size=lengths.round()).duplicated(key_columns, keep="last")
        return dict(zip(iter_rows(curves[key_columns]), lengths.mask(is_duplicate), strict=True))

    def get_stability_rows(self, dataset: str) -> pd.DataFrame:
        """Return the stability rows of `dataset` for one measure.

        Nogueira's index is preferred, because it also applies to subsets of unequal size.
        """
        stability = self.results.stability
        rows = stability[(stability["dataset"] == dataset) & stability["value"].notna()]
        measures = rows["measure"]
        measure = "nogueira" if (measures == "nogueira").any() else next(iter(measures), "")
        return rows[measures == measure]

    def get_informative_features(self, dataset: str) -> set[str]:
        """Return the names of the features of `dataset` that are known to be informative."""
        return set(self.record["datasets"][dataset].get("truth", []))

    def get_mean_ranks(self, classifier: str, metric: str) -> pd.DataFrame:
        """Return the rows of the ranks table for `classifier` and `metric`, best first."""
        rows = _filter_rows(self.results.ranks, classifier, metric)
        return rows.dropna(subset="mean_rank").sort_values("mean_rank", kind="stable")

    def get_cross_dataset_tests(self, classifier: str, metric: str) -> pd.DataFrame:
        """Return the tests over datasets for `classifier` and `metric` that pass `is_comparable`."""
        rows = _filter_rows(self._cross_dataset_tests, classifier, metric)
        is_comparable = [
            self.is_comparable(SubsetSize.from_cell(row.size), row.selector, row.other)
            for row in iter_rows(rows)
        ]
        return rows.loc[is_comparable]

    @cached_property
    def _cross_dataset_tests(self) -> pd.DataFrame:
        tests = self.results.tests
        return tests[tests["dataset"] == ""]

    @cached_property
    def _paired_tests(self) -> dict[tuple[Condition, frozenset[str]], Any]:
        """The rows of the primary test, by condition and unordered pair of selectors."""
        tests = self.results.tests
        return {
            ((row.dataset, row.classifier, row.metric), frozenset([row.selector, row.other])): row
            for row in iter_rows(tests[tests["test"] == self.primary_test])
        }
