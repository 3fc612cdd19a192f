"""Building the result tables and run.json from a plan and its cached results."""

from collections.abc import Callable
from itertools import chain
from pathlib import Path

import pandas as pd

from fuzzysel.config.experiment import Experiment
from fuzzysel.config.files import serialize_config
from fuzzysel.config.tasks import resolve_metric
from fuzzysel.core.errors import WorkerCrashError
from fuzzysel.core.notation import format_param_value
from fuzzysel.core.results import MetricRecord, Results, RunRecord, get_metric_scale
from fuzzysel.core.spec import ComponentSpec
from fuzzysel.core.tables import FORMAT_VERSION, apply_schema
from fuzzysel.core.targets import MODEL_KINDS, Task
from fuzzysel.engine.plan import DatasetPlan, Plan
from fuzzysel.engine.tables.dataset_tables import DatasetTabulator
from fuzzysel.engine.tables.long_tables import LongTableBuilder
from fuzzysel.engine.tables.result_reader import ResultReader
from fuzzysel.execution.cache import ResultCache, get_versions
from fuzzysel.execution.dispatch import FailureMessages
from fuzzysel.metrics.classification import PredictionMetric
from fuzzysel.metrics.subset_metrics import SubsetMetric
from fuzzysel.selectors.base import Selector
from fuzzysel.stats.multiple_testing import HypothesisFamilies
from fuzzysel.stats.over_datasets import compare_selectors, compute_mean_ranks, rank_selectors
from fuzzysel.stats.significance import PairedTest

# The tables of every run, even where they are empty.
BASE_TABLES = (
    "summary",
    "curves",
    "scores",
    "rankings",
    "selections",
    "components",
    "stability",
    "tests",
    "timings",
)

type ResultsHook = Callable[[Results, ResultReader], None]


def build_tables(
    plan: Plan, cache: ResultCache, failures: FailureMessages, extend: ResultsHook | None = None
) -> Results:
    """Build the results of an executed plan from the cache, so that a resumed run takes the path of a fresh one.

    Parameters
    ----------
    plan : Plan
    cache : ResultCache
        Holds every result of `plan`, apart from `failures`.
    failures : dict of ResultKey to str
        The cause of each result that is missing.
    extend : callable, optional
        Called with the results and each dataset's reader, to add tables of its own.

    Returns
    -------
    results : Results
        The leak-free results, with those of `plan.as_published_plans` attached.
    """
    results = _build_results(plan.experiment, plan.dataset_plans, cache, failures, extend)
    if plan.as_published_plans:
        published = _build_results(plan.experiment, plan.as_published_plans, cache, failures, extend)
        published.record["as_published"] = True
        results.as_published = published
        recorded_failures = results.record["failures"]
        recorded_failures += [
            failure for failure in published.record["failures"] if failure not in recorded_failures
        ]
    return results.with_model_column()


def _build_results(
    experiment: Experiment,
    dataset_plans: list[DatasetPlan],
    cache: ResultCache,
    failures: FailureMessages,
    extend: ResultsHook | None,
) -> Results:
    """Tabulate `dataset_plans`. If a user's metric crashes on a dataset, start again with it undefined there."""
    metric_crashes: list[WorkerCrashError] = []
    while True:
        readers = [ResultReader(plan, cache, failures, metric_crashes) for plan in dataset_plans]
        try:
            results = _tabulate_datasets(experiment, readers)
            if extend:
                for reader in readers:
                    extend(results, reader)
            return results
        except WorkerCrashError as crash:
            scorers = chain.from_iterable(plan.scorers.values() for plan in dataset_plans)
            if not any(crash.task_key is scorer for scorer in scorers):
                raise
            metric_crashes.append(crash)


def _tabulate_datasets(experiment: Experiment, readers: list[ResultReader]) -> Results:
    long_tables = LongTableBuilder()
    selectors = {
        spec.display_label: spec.build_component(Selector).component for spec in experiment.selectors
    }
    record: RunRecord = {
        "format": FORMAT_VERSION,
        "task": experiment.task,
        "as_published": False,
        "versions": get_versions(),
        "datasets": {
            reader.dataset_plan.name: DatasetTabulator(reader, long_tables).tabulate_results()
            for reader in readers
        },
        "metrics": {
            spec.display_label: _describe_metric(spec, experiment.task) for spec in experiment.metrics
        },
        "tests": {
            spec.display_label: spec.build_component(PairedTest).component.to_record()
            for spec in experiment.tests
        },
        "references": {
            label: selector.reference_kind for label, selector in selectors.items() if selector.reference_kind
        },
        "significance_level": experiment.significance_level,
        "reducts": [label for label, selector in selectors.items() if selector.stops_itself],
        "failures": list(chain.from_iterable(reader.failures for reader in readers)),
    }
    if experiment.task == "regression":
        record["binned"] = [label for label, selector in selectors.items() if selector.bins_target]
    for label, selector in selectors.items():
        rankings = selector.get_precomputed_rankings()
        if rankings is not None:
            record.setdefault("made_elsewhere", {})[label] = rankings.provenance

    config = serialize_config(experiment)
    for spec in map(ComponentSpec.from_value, config["selectors"]):
        _add_component_rows(
            long_tables, "selector", spec, experiment.task, selectors[spec.label].path_settings
        )
    for spec in map(ComponentSpec.from_value, config[experiment.model_key]):
        _add_component_rows(long_tables, MODEL_KINDS[experiment.task], spec, experiment.task)
    tables = long_tables.to_frames(list(BASE_TABLES))
    if experiment.tests:
        tables |= _build_cross_dataset_tables(experiment, tables, record)
    return Results(tables, config, record)


def _add_component_rows(
    tables: LongTableBuilder, kind: str, spec: ComponentSpec, task: Task, path_settings: tuple[str, ...] = ()
) -> None:
    """Add a row of components.csv for each parameter of `spec`, or one empty row. Paths lose their directories."""
    keys = {"label": spec.label, "name": spec.name.rpartition("/")[2], "kind": kind}
    params = spec.params | dict.fromkeys(spec.tuned_param_names, "tuned")
    if "regressor" in params:
        params.pop("classifier", None)  # a wrapper has both, and uses one
    elif task == "regression" and spec.name == "auto" and "classifier" in params:
        params["regressor"] = params.pop("classifier")  # both are None, and a config omits `regressor=None`
    for parameter, value in (params or {"": ""}).items():
        if value and parameter in path_settings:
            value = Path(str(value)).name
        tables.add_rows("components", **keys, parameter=parameter, value=format_param_value(value))


def _describe_metric(spec: ComponentSpec, task: Task) -> MetricRecord:
    metric = resolve_metric(spec, task).component
    label_name, bracket, label_params = spec.display_label.partition("[")
    phrase = spec.display_label
    if label_name == spec.name:
        phrase = (metric.phrase or label_name.replace("-", " ")) + bracket + label_params
    return {
        "name": spec.name,
        "phrase": phrase,
        "of": "predictions" if isinstance(metric, PredictionMetric) else "subset",
        "higher_is_better": metric.higher_is_better,
        "range": list(metric.bounds),
        "always_pooled": metric.always_pooled,
        "percent": isinstance(metric, SubsetMetric | PredictionMetric) and metric.in_percent,
        "in_target_units": metric.in_target_units,
    }


def _build_cross_dataset_tables(
    experiment: Experiment, tables: dict[str, pd.DataFrame], record: RunRecord
) -> dict[str, pd.DataFrame]:
    """Build tests.csv with the tests over datasets appended, and the tables of ranks and of tests under noise."""
    tests, ranks = _compare_over_datasets(experiment, tables["summary"], ["classifier", "metric"], record)
    frames_by_table = {"tests": [tables["tests"], *tests], "ranks": ranks}
    if "noise" in tables:
        key_columns = ["noise", "level", "classifier", "metric"]
        noise_tests, noise_ranks = _compare_over_datasets(experiment, tables["noise"], key_columns, record)
        frames_by_table |= {"noise_tests": noise_tests, "noise_ranks": noise_ranks}
    return {
        name: apply_schema(name, pd.concat(frames).infer_objects())
        for name, frames in frames_by_table.items()
        if frames
    }


def _compare_over_datasets(
    experiment: Experiment, means: pd.DataFrame, key_columns: list[str], record: RunRecord
) -> tuple[list[pd.DataFrame], list[pd.DataFrame]]:
    """Test and rank the selectors within each group of `means` by `key_columns`. Return the tests and the ranks."""
    level = experiment.significance_level
    tests = []
    ranks = []
    for _, rows in means.groupby(key_columns, sort=False):
        scores = rows.pivot(index="dataset", columns="selector", values="mean")[rows["selector"].unique()]
        scores = scores.dropna(how="all").dropna(axis=1)
        if min(scores.shape) < 2:
            continue
        keys = {column: rows[column].iloc[0] for column in key_columns}
        # Differences in the units of several targets cannot be ranked together.
        scales = [get_metric_scale(record, dataset, keys["metric"]) for dataset in scores.index]
        scores = scores.div(scales, axis="index")
        if not record["metrics"][keys["metric"]]["higher_is_better"]:
            scores = -scores
        requested_size = experiment.features.value if experiment.features else ""
        size = rows["size"].iloc[0] if rows["size"].nunique() == 1 else requested_size
        candidates = [label for label in scores if label not in record["references"]]
        negated_ranks = -compute_mean_ranks(scores[candidates]).reindex(scores.columns)
        ranks_by_label = dict(zip(scores.columns, negated_ranks, strict=True))
        families = HypothesisFamilies(ranks_by_label, record["references"], experiment.baseline)
        tests.append(compare_selectors(scores, families, level).assign(**keys, size=size))
        if len(candidates) > 1:
            ranks.append(rank_selectors(scores[candidates], level).assign(**keys))
    return tests, ranks
