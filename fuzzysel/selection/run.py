"""Building and executing the experiment of a `select`."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self

from fuzzysel.config.arguments import build_experiment_from_arguments, check_tuning_applies
from fuzzysel.config.experiment import COMPONENT_BASE_CLASSES, Experiment
from fuzzysel.config.tasks import check_task_support, resolve_task
from fuzzysel.core.errors import InputError
from fuzzysel.core.notation import format_bracket_notation
from fuzzysel.core.notes import Note
from fuzzysel.core.results import MODEL_FILE_NAME, Results
from fuzzysel.core.spec import ComponentSpec, ResolvedComponent, compute_digest
from fuzzysel.core.subset_size import CURVE
from fuzzysel.core.targets import MODEL_KINDS, Task
from fuzzysel.engine.data import EncodedDataset, encode_datasets, load_datasets, load_encoded_datasets
from fuzzysel.engine.large_data_defaults import apply_large_data_defaults
from fuzzysel.engine.plan import DatasetPlan, Plan
from fuzzysel.engine.planning import build_plan
from fuzzysel.engine.run import Run, execute_plan
from fuzzysel.engine.tables.building import build_tables
from fuzzysel.execution.cache import ResultCache
from fuzzysel.execution.dispatch import ExecutionOptions
from fuzzysel.execution.selector_run import SelectorRun
from fuzzysel.inference.global_null import GLOBAL_NULL_ALPHA
from fuzzysel.inference.permutation import N_DRAWS
from fuzzysel.metrics.classification import PredictionMetric
from fuzzysel.models.base import Model
from fuzzysel.selection.ablation import (
    ABLATION_TABLE_NAMES,
    add_ablation_results,
    build_dominance_record,
    drop_experiment_columns,
)
from fuzzysel.selection.calibration_splits import CalibrationSplitProvider
from fuzzysel.selection.cohort import read_cohort
from fuzzysel.selection.dominance import find_dominant_features
from fuzzysel.selection.fixed_size import FIXED_SIZE_TABLE_NAME, add_fixed_size_estimate
from fuzzysel.selection.significance_filter import SignificanceFilter
from fuzzysel.selection.size_criteria import get_target_fdr, propagate_model, resolve_size_criterion
from fuzzysel.selection.tables import add_selection_results
from fuzzysel.selectors.base import Selector

_DEFAULT_ARGUMENTS = {"selector": "auto", "features": "auto", "sizes": []}
_DEFAULT_MODEL = "auto"
# The keys of a config that `select` sets itself, with the arguments that determine each.
_RESERVED_KEYS = {
    "datasets": "its first argument",
    "selectors": "one `selector`",
    "classifiers": "one `classifier`",
    "regressors": "one `regressor`",
    "metrics": "one `metric`",
    "select": "`keep`, `validate` and `test`",
}
_VALIDATION_KEYS = [
    "folds",
    "repeats",
    "max_repeats",
    "tests",
    "baseline",
    "sizes",
]  # apply only to the outer splits
# The metrics that are reported in addition to the one that is optimized, which is by default the first.
_REPORTED_METRICS = {"classification": ["balanced-accuracy", "accuracy"], "regression": ["r2", "rmse", "mae"]}
_TWO_CLASS_METRICS = ["auc", "sensitivity", "specificity", "ppv", "npv"]
_SELECT_TABLES = [
    "selected",
    "relevance",
    "reduced",
    "predictions",
    "effects",
    "by_class",
    "roc",
    "calibration",
    "residuals",
    FIXED_SIZE_TABLE_NAME,
    *ABLATION_TABLE_NAMES.values(),
]

log = logging.getLogger("fuzzysel")


class FeatureSelectionRun(Run):
    """A run of `select`. Its first selector is subject to the global null test, and a final model is stored.

    Examples
    --------
    >>> run = FeatureSelectionRun.from_arguments("iris", {"selector": "mim", "features": 2})
    >>> [selector_run.label for selector_run in run.plan.dataset_plans[0].selector_runs]
    ['mim', 'all-features']
    """

    @classmethod
    def from_arguments(cls, data: object, arguments: Mapping[str, object]) -> Self:
        """Load `data`, and plan its feature selection.

        Parameters
        ----------
        data : str, path, data frame or Dataset
        arguments : mapping
            The keyword arguments of `fuzzysel.select`. Those that are None take their defaults.

        Returns
        -------
        run : FeatureSelectionRun
        """
        explicit_arguments = {key: value for key, value in arguments.items() if value is not None}
        _check_arguments(explicit_arguments)
        options = _DEFAULT_ARGUMENTS | resolve_size_criterion(explicit_arguments)
        metric_value = options.pop("metric", None)
        models = {
            f"{kind}s": ComponentSpec.from_value(options.pop(kind))
            for kind in MODEL_KINDS.values()
            if kind in options
        }
        selector = ComponentSpec.from_value(options.pop("selector"))
        component = selector.build_component(Selector).component
        selects_all = component.reference_kind == "everything"
        if component.n_features_to_select is not None and "features" not in explicit_arguments:
            del options["features"]

        selection = {"keep": options.pop("keep", []), "estimate": options.pop("validate", True)}
        cohort = options.pop("test", None)
        if isinstance(cohort, str | Path):
            selection["test"] = str(cohort)
        else:
            selection["live"] = cohort

        references = [] if selects_all else ["all-features"]
        config = options | {"datasets": [data], "selectors": [selector, *references], "select": selection}

        # The default metric and model depend on the task, which is known once the dataset is loaded.
        experiment = build_experiment_from_arguments(config | models)
        [dataset] = load_datasets(experiment, keep_raw=True, required_columns=_get_forced_columns(experiment))
        task = dataset.task
        assert task is not None  # the data checks set it
        metric = ComponentSpec.from_value(
            _REPORTED_METRICS[task][0] if metric_value is None else metric_value
        )
        metric.build_component(PredictionMetric)  # rejects a subset metric
        check_task_support(metric, "metrics", task)
        model_key = f"{MODEL_KINDS[task]}s"
        model = models.get(model_key, ComponentSpec(_DEFAULT_MODEL))
        models[model_key] = _propagate_metric(model, model_key, metric, task)
        config["selectors"] = [_propagate_metric(selector, "selectors", metric, task), *references]
        experiment = resolve_task(
            build_experiment_from_arguments(config | models | {"metrics": metric}), [dataset]
        )
        if "tuning" in explicit_arguments:
            experiment = _propagate_tuning(experiment)
        experiment, datasets = apply_large_data_defaults(
            experiment, encode_datasets(experiment, [dataset]), options
        )
        return cls.from_experiment(_add_reported_metrics(experiment, metric, datasets[0]), datasets)

    @classmethod
    def from_experiment(cls, experiment: Experiment, datasets: list[EncodedDataset] | None = None) -> Self:
        """Plan `experiment`, which has a `select:` section. Its `datasets` are loaded if they are not given."""
        if len(experiment.datasets) > 1 or experiment.as_published or experiment.paper:
            raise InputError("`select` takes one dataset, and no `as_published` or `paper`")
        if experiment.features == CURVE or experiment.probes:
            raise InputError(
                "`select` returns one list of real columns; `features: curve` and `probes` are for `compare`"
            )
        level = experiment.significance_level
        if level < 1 / N_DRAWS:
            raise InputError(
                f"significance_level={level:g} is below {1 / N_DRAWS:g}, the smallest p-value of the test for signal"
            )
        forced_columns = _get_forced_columns(experiment)
        datasets = datasets or load_encoded_datasets(
            experiment, keep_raw=True, required_columns=forced_columns
        )
        experiment = resolve_task(experiment, [datasets[0].dataset])
        if not experiment.models:
            raise InputError(
                f"`select` takes a {MODEL_KINDS[experiment.task]}, but `{experiment.model_key}` is empty"
            )
        plan = _build_select_plan(experiment, datasets, level)
        # An invalid cohort is rejected before any work.
        read_cohort(plan.dataset_plans[0], forced_columns)
        return cls(plan)

    def execute(self, cache: ResultCache, options: ExecutionOptions) -> Results:
        """Select features. If the list has any that dominate the others, also select without those."""
        results, executed_plan = self._select_features(cache, options)
        if results.selected.empty:
            return results
        add_fixed_size_estimate(results, executed_plan.dataset_plans[0], cache, options)
        columns = self._find_dominant_columns()
        if results.selected["feature"].isin(columns).any():
            self._add_ablation(results, columns, cache, options)
        return results

    def describe(self) -> str:
        description = super().describe()
        if columns := self._find_dominant_columns():
            description += (
                f"\ndominant columns: {', '.join(columns)}. If any is selected, the selection is repeated without"
                " them, which about doubles the work"
            )
        return description

    def _find_dominant_columns(self) -> list[str]:
        [dataset_plan] = self.plan.dataset_plans
        forced_features = dataset_plan.selector_runs[0].forced_features
        feature_names = dataset_plan.data.feature_names
        indices = find_dominant_features(dataset_plan.labeled_data, forced_features)
        return [feature_names[index] for index in indices]

    def _add_ablation(
        self, results: Results, columns: list[str], cache: ResultCache, options: ExecutionOptions
    ) -> None:
        """Run the `select` that also drops `columns`, and add its outcome to `results`, even if it is refused."""
        [dataset_plan] = self.plan.dataset_plans
        record = build_dominance_record(dataset_plan.data.dataset, columns)
        results.record["select"]["dominance"] = record
        log.warning("%s: %s", dataset_plan.name, Note("dominant_columns", columns=columns))
        try:
            ablation_run = self.from_experiment(drop_experiment_columns(self.plan, columns))
            ablation_results, _ = ablation_run._select_features(cache, options)
        except InputError as error:
            record["error"] = str(error)
            return
        add_ablation_results(results, dataset_plan, ablation_results, ablation_run.plan.dataset_plans[0])

    def _select_features(self, cache: ResultCache, options: ExecutionOptions) -> tuple[Results, Plan]:
        """Execute the plan. If the test finds no signal but held-out scores show one, select without the test.

        Return the results, and the plan that gave them.
        """
        [dataset_plan] = self.plan.dataset_plans
        results = _execute_select_plan(self.plan, cache, options)
        if _has_missed_signal(results, dataset_plan) and not get_target_fdr(dataset_plan.selector_runs[0]):
            unfiltered_plan = _build_select_plan(
                self.plan.experiment, [dataset_plan.data], significance_level=1.0
            )
            results = _execute_select_plan(unfiltered_plan, cache, options)
            results.record["select"]["signal"] = True
            return results, unfiltered_plan
        return results, self.plan

    def list_output_files(self) -> list[str]:
        table_files = [f"{name}.csv" for name in _SELECT_TABLES]
        return [*super().list_output_files(), *table_files, MODEL_FILE_NAME]

    def list_input_files(self) -> list[Path]:
        paths = super().list_input_files()
        selection = self.plan.experiment.select
        if selection and selection.test:
            paths.append(Path(selection.test))
        return paths


def _check_arguments(arguments: Mapping[str, object]) -> None:
    """Reject the `arguments` that `select` would overwrite, and report those that `validate=False` disables."""
    for key, replacement in _RESERVED_KEYS.items():
        if key in arguments:
            raise InputError(f"`select` has no keyword `{key}`; it takes {replacement}")
    if arguments.get("validate", True):
        return
    if "save_splits" in arguments:
        raise InputError("--no-validate makes no splits for --save-splits to write; omit one of them")
    if unused_keys := [f"`{key}`" for key in _VALIDATION_KEYS if key in arguments]:
        log.warning("--no-validate skips the estimate, so these have no effect: %s.", ", ".join(unused_keys))


def _propagate_tuning(experiment: Experiment) -> Experiment:
    """Pass the keys that `tuning` sets to a selector or model that tunes itself, such as `auto`."""
    tuning = experiment.tuning.model_dump(exclude_unset=True)
    selector_spec, *reference_specs = experiment.selectors
    selector = selector_spec.build_component(Selector).component
    is_accepted = {"folds": selector.cross_validates, "tolerance": selector.accepts_tolerance}
    selector_params = {key: value for key, value in tuning.items() if is_accepted[key]}
    model_class = COMPONENT_BASE_CLASSES[experiment.model_key]
    model_specs = []
    for spec in experiment.models:
        accepts_folds = "folds" in tuning and spec.build_component(model_class).component.cross_validates
        model_specs.append(_add_default_params(spec, {"folds": tuning["folds"]}) if accepts_folds else spec)
    if not selector_params and model_specs == experiment.models:
        check_tuning_applies(experiment)
    selector_specs = [_add_default_params(selector_spec, selector_params), *reference_specs]
    return experiment.model_copy(update={"selectors": selector_specs, experiment.model_key: model_specs})


def _add_default_params(spec: ComponentSpec, params: dict[str, object]) -> ComponentSpec:
    """Add `params` to `spec`, whose own parameters take precedence."""
    return spec.with_params(params | spec.params | {"label": spec.display_label})


def _propagate_metric(spec: ComponentSpec, key: str, metric: ComponentSpec, task: Task) -> ComponentSpec:
    """Make `metric` the default of `spec`, from the config's `key`, and balance any classes if it prefers that."""
    component = spec.build_component(COMPONENT_BASE_CLASSES[key]).component
    defaults: dict[str, object] = {}
    # A tolerance for a continuous target is in points of R², which is the selector's default metric.
    requires_r2 = task == "regression" and key == "selectors" and component.accepts_tolerance
    if component.cross_validates and not requires_r2:
        defaults["metric"] = metric.instance or format_bracket_notation(metric.name, metric.params)
    if component.accepts_balanced:
        defaults["balanced"] = metric.build_component(PredictionMetric).component.prefers_balanced
    return _add_default_params(spec, defaults)


def _get_forced_columns(experiment: Experiment) -> list[str]:
    return experiment.select.keep if experiment.select else []


def _add_reported_metrics(experiment: Experiment, metric: ComponentSpec, data: EncodedDataset) -> Experiment:
    """Append the metrics that `select` always reports on `data`, apart from the optimized `metric`."""
    names = _REPORTED_METRICS[experiment.task]
    if data.positive_label is not None:
        names = names + _TWO_CLASS_METRICS
    added_metrics = [ComponentSpec(name) for name in names if name != metric.display_label]
    return experiment.model_copy(update={"metrics": [*experiment.metrics, *added_metrics]})


def _build_select_plan(
    experiment: Experiment, datasets: list[EncodedDataset], significance_level: float
) -> Plan:
    """Plan `experiment`, with its first selector subject to the global null test at `significance_level`."""

    def wrap_selector(selector_run: SelectorRun, model: ResolvedComponent[Model]) -> SelectorRun:
        # q-values bound the false discoveries by themselves, so the test must not overrule them.
        level = 1.0 if get_target_fdr(selector_run) else significance_level
        selector_run = propagate_model(selector_run, model)
        return replace(
            selector_run,
            component=SignificanceFilter(selector=selector_run.component, level=level),
            key=compute_digest(selector_run.key, "gated", level),
            keeps_full_rankings=selector_run.n_requested is None,
        )

    return build_plan(experiment, datasets, wrap_selector)


def _execute_select_plan(plan: Plan, cache: ResultCache, options: ExecutionOptions) -> Results:
    failures = execute_plan(plan, cache, options)
    add_results = partial(add_selection_results, split_provider=CalibrationSplitProvider(cache, options))
    return build_tables(plan, cache, failures, add_results)


def _has_missed_signal(results: Results, dataset_plan: DatasetPlan) -> bool:
    """Return whether the test found no signal, although a confidence interval lies above the baseline.

    The baseline is the score of the forced features if there are any, and otherwise that of the majority class
    or the training mean.
    """
    record = results.record.get("select")
    summary = results.summary
    if record is None or record["signal"] is not False or summary.empty:
        return False
    if dataset_plan.experiment.significance_level < GLOBAL_NULL_ALPHA:
        return False  # a 95% interval must not overrule a stricter test
    if dataset_plan.selector_runs[0].forced_features:
        selector_rows = summary[summary["selector"] == record["selector"]]
        baseline = summary["metric"].map(selector_rows.groupby("metric")["mean"].first())
    else:
        baseline = summary["metric"].map(record["majority"])
        if dataset_plan.experiment.task == "regression":
            baseline = baseline.clip(lower=0)  # the means of other rows are anticorrelated with the target
    # A predictive value or a rate of one class can be high without any signal.
    signal_metrics = [label for label, scorer in dataset_plan.scorers.items() if scorer.metric.detects_signal]
    exceeds_baseline = summary["ci_low"] > baseline
    return bool(exceeds_baseline[summary["metric"].isin(signal_metrics)].any())
