"""Building the plan. Every split, size and setting is resolved here, so that bad input fails before any work."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from fuzzysel.config.arguments import add_ground_truth_metrics
from fuzzysel.config.experiment import Experiment
from fuzzysel.config.overrides import apply_dataset_overrides, apply_selector_overrides
from fuzzysel.config.tasks import check_task_support, resolve_metric, resolve_task
from fuzzysel.core.errors import InputError, wrap_user_errors
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.memory import require_memory
from fuzzysel.core.notes import Note
from fuzzysel.core.spec import ResolvedComponent
from fuzzysel.core.splits import Split
from fuzzysel.core.subset_size import CURVE, HALF
from fuzzysel.engine.components import ComponentTuner
from fuzzysel.engine.data import EncodedDataset
from fuzzysel.engine.masks import is_mask_selector
from fuzzysel.engine.plan import DatasetPlan, Plan
from fuzzysel.engine.split_export import attach_precomputed_rankings
from fuzzysel.execution.selector_run import SelectorRun
from fuzzysel.metrics.classification import PredictionMetric
from fuzzysel.metrics.predictions import HeldOutIndex
from fuzzysel.metrics.scoring import Scorer
from fuzzysel.metrics.subset_metrics import SubsetMetric
from fuzzysel.model_selection.folds import LeakageConfig
from fuzzysel.model_selection.protocols import Protocol
from fuzzysel.preprocessing.encoding import resolve_column_indices
from fuzzysel.selectors.base import Selector
from fuzzysel.stats.significance import ResamplingDesign

_METRIC_TRIAL_ROWS = 1000  # each metric is tried on this many labels before the run

# The memory that results take, in bytes.
_BYTES_PER_TEST_ROW = 32  # its index, split, repeat and label
_PREDICTION_COPIES = 4  # cached, joined, selected and scored
_BYTES_PER_SCORE = 16  # a float, encoded and decoded
_BYTES_PER_CACHE_ENTRY = 500
_DATASET_COPIES = 3  # raw, imputed and scaled

type SelectorWrapper = Callable[[SelectorRun, ResolvedComponent[Any]], SelectorRun]


def build_plan(
    experiment: Experiment, datasets: list[EncodedDataset], wrap_selector: SelectorWrapper | None = None
) -> Plan:
    """Resolve and check everything that `experiment` will run. The plan is final: no later step changes it.

    Parameters
    ----------
    experiment : Experiment
    datasets : list of EncodedDataset
        The experiment's datasets, loaded.
    wrap_selector : callable, optional
        Takes the first selector and the first classifier, and returns the selector to run in its place.

    Returns
    -------
    plan : Plan

    Raises
    ------
    InputError
        If a component or option does not suit a dataset, or the results would not fit in memory.
    """
    experiment = resolve_task(experiment, [data.dataset for data in datasets])
    experiment = add_ground_truth_metrics(experiment, [data.dataset for data in datasets])
    dataset_plans = []
    for data in datasets:
        dataset_experiment = apply_dataset_overrides(experiment, data.dataset.name)
        dataset_plans.append(_plan_dataset(dataset_experiment, data, LeakageConfig(), wrap_selector))
    if mask_label := _find_mask_selector(dataset_plans):
        return _build_plan_at_half(experiment, datasets, mask_label)
    as_published_plans = [
        _plan_dataset(plan.experiment, plan.data, plan.experiment.as_published, wrap_selector)
        for plan in dataset_plans
        if plan.experiment.as_published
    ]
    return Plan(experiment, dataset_plans, as_published_plans)


def _plan_dataset(
    experiment: Experiment,
    data: EncodedDataset,
    leakage: LeakageConfig,
    wrap_selector: SelectorWrapper | None,
) -> DatasetPlan:
    """Plan one dataset under `leakage`. `experiment` already has the dataset's overrides."""
    name = data.dataset.name
    labeled_data = data.labeled_data
    preprocessing = experiment.prepare.resolve_defaults(data.dataset.is_trusted)
    experiment = experiment.model_copy(update={"prepare": preprocessing})
    for key, specs in experiment.get_component_specs().items():
        for spec in specs:
            check_task_support(spec, key, experiment.task)
    if leakage.groups == "ignore" and labeled_data.groups is None:
        leakage = leakage.model_copy(update={"groups": "keep"})
    elif leakage.groups == "ignore":
        labeled_data = replace(labeled_data, groups=None)

    prediction_metrics, subset_metrics = _resolve_metrics(experiment, data)
    tuner = ComponentTuner(prediction_metrics, tunes_on_test_set=leakage.choose == "best-on-test")
    model_specs = experiment.models if prediction_metrics else []
    classifiers = [tuner.resolve_model(spec, experiment) for spec in model_specs]
    selector_runs = []
    for spec in experiment.selectors:
        selector_spec, selector_experiment = apply_selector_overrides(experiment, name, spec)
        check_task_support(selector_spec, "selectors", experiment.task)
        selector_runs.append(tuner.build_selector_run(selector_spec, selector_experiment, data, classifiers))
    scorers = _build_scorers(prediction_metrics, labeled_data, name)

    protocol = experiment.protocol.build_component(Protocol).component
    protocol = protocol.resolve_for_dataset(labeled_data, data.dataset.n_train_rows)
    requested_repeats = protocol.get_repeat_count()
    protocol = protocol.limit_repeats(experiment.max_repeats)
    needs_scores = any(metric.component.needs_scores for metric in prediction_metrics)
    n_bytes = _estimate_memory(labeled_data, protocol, selector_runs, len(classifiers), needs_scores)
    require_memory(n_bytes, f"{protocol.describe()} on {name}")
    with wrap_user_errors(name):
        splits = protocol.make_splits(labeled_data, labeled_data.seed)
    if labeled_data.time is None and _is_time_ordered(splits):
        # The inner splits are then time-ordered too.
        labeled_data = replace(labeled_data, time=np.arange(labeled_data.n_rows))
    if n_untested := _count_untested_rows(labeled_data, splits):
        note = Note("rows_never_tested", n_rows=n_untested)
        data = data if note in data.dataset.notes else data.with_notes(note)
    selector_runs = [
        attach_precomputed_rankings(selector_run, data, splits) for selector_run in selector_runs
    ]

    if selection := experiment.select:
        forced_features = tuple(resolve_column_indices(selection.keep or None, data.dataset.X).tolist())
        if forced_features:
            selector_runs = [
                replace(selector_run, forced_features=forced_features) for selector_run in selector_runs
            ]
        splits = splits if selection.estimate else []
        needs_scores = labeled_data.target.n_scores > 0  # for the calibration
    if wrap_selector:
        selector_runs[0] = wrap_selector(selector_runs[0], classifiers[0])
    design = ResamplingDesign(labeled_data, protocol, splits)
    return DatasetPlan(
        experiment,
        data,
        leakage,
        design,
        selector_runs,
        classifiers,
        scorers,
        subset_metrics,
        needs_scores,
        requested_repeats,
    )


def _resolve_metrics(
    experiment: Experiment, data: EncodedDataset
) -> tuple[list[ResolvedComponent[PredictionMetric]], list[ResolvedComponent[SubsetMetric]]]:
    """Build the prediction metrics and the subset metrics. Reject one that needs ground truth that `data` lacks."""
    metrics = [resolve_metric(spec, experiment.task) for spec in experiment.metrics]
    prediction_metrics = ResolvedComponent.filter_by_type(PredictionMetric, metrics)
    subset_metrics = ResolvedComponent.filter_by_type(SubsetMetric, metrics)
    for metric in subset_metrics:
        required_option = metric.component.required_ground_truth
        if required_option and not getattr(data.dataset, required_option):
            raise InputError(f"{metric.label} needs --{required_option}, which {data.dataset.name} lacks")
    return prediction_metrics, subset_metrics


def _is_time_ordered(splits: list[Split]) -> bool:
    """Return whether there are several `splits`, and the training rows of each precede its test rows."""
    return len(splits) > 1 and all(split.train.max() < split.test.min() for split in splits)


def _count_untested_rows(data: LabeledData, splits: list[Split]) -> int:
    """Count the rows of `data` that no split tests, from the time of the earliest test row on."""
    if data.time is None or not splits:
        return 0
    tested_rows = np.unique(np.concatenate([split.test for split in splits]))
    return int((data.time >= data.time[tested_rows].min()).sum()) - len(tested_rows)


def _build_scorers(
    metrics: list[ResolvedComponent[PredictionMetric]], data: LabeledData, dataset_name: str
) -> dict[str, Scorer]:
    """Build each metric's scorer, and try it once, so that a metric that does not suit `data` is rejected."""
    trial_rows = HeldOutIndex.from_labels(data.y[:_METRIC_TRIAL_ROWS], data.target.n_scores)
    scorers = {}
    for metric in metrics:
        with wrap_user_errors(f"metric {metric.label} on {dataset_name}"):
            scorer = Scorer.from_data(metric.component, data)
            scorer.score_baseline(trial_rows, data.target)
        scorers[metric.label] = scorer
    return scorers


def _estimate_memory(
    data: LabeledData,
    protocol: Protocol,
    selector_runs: list[SelectorRun],
    n_classifiers: int,
    needs_scores: bool,
) -> int:
    """Estimate the bytes for the dataset, one selector's predictions and every cache entry."""
    n_sizes = 1 + max(len(selector_run.sizes) for selector_run in selector_runs)
    n_draws = 1 + max(len(selector_run.extra_draws) for selector_run in selector_runs)
    bytes_per_size = _PREDICTION_COPIES * data.target.prediction_dtype.itemsize
    if needs_scores:
        bytes_per_size += _BYTES_PER_SCORE * data.target.n_scores
    prediction_bytes = n_draws * data.n_rows * (_BYTES_PER_TEST_ROW + n_sizes * bytes_per_size)
    cache_bytes = (
        _BYTES_PER_CACHE_ENTRY * protocol.get_fold_count() * len(selector_runs) * max(n_classifiers, 1)
    )
    dataset_bytes = _DATASET_COPIES * data.columns.nbytes
    return dataset_bytes + protocol.get_repeat_count() * (prediction_bytes + cache_bytes)


def _find_mask_selector(dataset_plans: list[DatasetPlan]) -> str | None:
    """Return the label of a selector that is scored by a mean over sizes but returns only a mask, if any does."""
    for plan in dataset_plans:
        splits = plan.design.splits
        if not splits:
            continue
        for spec, selector_run in zip(plan.experiment.selectors, plan.selector_runs, strict=True):
            if (
                not selector_run.averaged_sizes
                or not spec.build_component(Selector).component.may_return_mask
            ):
                continue
            if is_mask_selector(selector_run.expanded_runs[0], plan.labeled_data, splits[0]):
                return selector_run.label
    return None


def _build_plan_at_half(experiment: Experiment, datasets: list[EncodedDataset], mask_label: str) -> Plan:
    """Plan `experiment` with `features: half` in place of its default `curve`."""
    if experiment.features != CURVE or not experiment.is_unset("features"):
        raise InputError(
            f"{mask_label} returns an unordered subset, so it has no mean over sizes for --features curve;"
            " compare at one size, as with --features half"
        )
    note = Note("compared_at_half", mask_selector=mask_label)
    annotated_datasets = [data.with_notes(note) for data in datasets]
    return build_plan(experiment.model_copy(update={"features": HALF}), annotated_datasets)
