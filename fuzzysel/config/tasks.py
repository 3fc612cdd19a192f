"""Adapting an experiment to the task of its datasets, and refusing what does not suit that task."""

from collections.abc import Sequence
from dataclasses import replace

from fuzzysel.config.arguments import apply_compare_defaults
from fuzzysel.config.experiment import COMPONENT_BASE_CLASSES, Experiment
from fuzzysel.core.component import make_unsupported_task_error
from fuzzysel.core.dataset import Dataset
from fuzzysel.core.errors import InputError, wrap_user_errors
from fuzzysel.core.formatting import format_list
from fuzzysel.core.registry import REGISTRY
from fuzzysel.core.spec import ComponentSpec, ResolvedComponent
from fuzzysel.core.targets import MODEL_KINDS, Task
from fuzzysel.metrics.classification import Metric
from fuzzysel.preprocessing.estimator import Estimator


def resolve_task(experiment: Experiment, datasets: Sequence[Dataset]) -> Experiment:
    """Give `experiment` the defaults of the task of `datasets`. A second call does nothing.

    Parameters
    ----------
    experiment : Experiment
    datasets : sequence of Dataset
        The experiment's datasets, loaded.

    Returns
    -------
    experiment : Experiment
        With the task's default components, and with the parameters of each component that depend on the task.

    Raises
    ------
    InputError
        If the datasets differ in their task, or the experiment has the other task's models.
    """
    task = _get_common_task(datasets)
    if experiment.has_task(task):
        return experiment
    experiment = experiment.with_task(task)
    _check_model_kind(experiment, datasets[0].name)
    changes = {}
    for key in ("selectors", experiment.model_key):
        changes[key] = [_apply_task_params(spec, key, task) for spec in getattr(experiment, key)]
    if experiment.is_unset("selectors"):
        changes["selectors"] = [apply_compare_defaults(spec) for spec in changes["selectors"]]
    return experiment.model_copy(update=changes).validate_config()


def resolve_metric(spec: ComponentSpec, task: Task) -> ResolvedComponent[Metric]:
    """Build the metric `spec` in its form for `task`."""
    resolved = spec.build_component(Metric)
    with wrap_user_errors(f"metric {resolved.label}"):
        return replace(resolved, component=resolved.component.resolve_for_task(task))


def check_task_support(spec: ComponentSpec, key: str, task: Task) -> None:
    """Raise InputError unless `spec`, from the config's `key`, and each of its tuning candidates support `task`."""
    base = COMPONENT_BASE_CLASSES[key]
    for candidate in spec.list_tuning_candidates() if spec.tune else [spec]:
        resolved = resolve_metric(candidate, task) if base is Metric else candidate.build_component(base)
        component = resolved.component
        if task not in component.supported_targets:
            raise make_unsupported_task_error(base, spec.display_label, task)
        if isinstance(component, Estimator):
            with wrap_user_errors(f"{base.registry_kind} {spec.display_label}"):
                component.check_task(task)


def _get_common_task(datasets: Sequence[Dataset]) -> Task:
    names_by_task: dict[Task, list[str]] = {}
    for dataset in datasets:
        assert dataset.task is not None, "the data checks set the task"
        names_by_task.setdefault(dataset.task, []).append(dataset.name)
    if len(names_by_task) > 1:
        groups = " and ".join(f"{task} for {format_list(names)}" for task, names in names_by_task.items())
        raise InputError(f"one run has one task, but it is {groups}; run them separately")
    [task] = names_by_task
    return task


def _check_model_kind(experiment: Experiment, dataset_name: str) -> None:
    """Raise InputError if `experiment` lists models of another task than its own."""
    kind = MODEL_KINDS[experiment.task]
    for other_task, other_kind in MODEL_KINDS.items():
        specs = getattr(experiment, f"{other_kind}s")
        if other_task != experiment.task and specs:
            labels = ",".join(spec.display_label for spec in specs)
            suffix = "" if experiment.select else "s"  # `select` takes one model
            raise InputError(
                f"{other_kind}{suffix}={labels} is for {other_task}, but the task of {dataset_name} is"
                f" {experiment.task}; give --{kind}{suffix} with any of {', '.join(REGISTRY[kind])},"
                f" or --task {other_task}"
            )


def _apply_task_params(spec: ComponentSpec, key: str, task: Task) -> ComponentSpec:
    """Write the defaults of `spec` for `task` into its parameters, so that the stored config states them."""
    component = spec.build_component(COMPONENT_BASE_CLASSES[key]).component
    params = component.get_task_params(task) if isinstance(component, Estimator) else {}
    return spec.with_params({**params, "label": spec.display_label}) if params else spec
