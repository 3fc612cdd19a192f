"""Applying a config's `overrides:` for one dataset, and for one selector on that dataset."""

from collections.abc import Iterable

from fuzzysel.config.experiment import Experiment, Override
from fuzzysel.core.errors import InputError, make_unknown_name_error
from fuzzysel.core.spec import ComponentSpec
from fuzzysel.core.targets import MODEL_KINDS

# The keys of the experiment that may differ between selectors, and between datasets.
_PER_SELECTOR_KEYS = {"features", "sizes", "prepare"}
_PER_DATASET_KEYS = _PER_SELECTOR_KEYS | {"protocol", "positive", "probes", "tuning", "noise", "as_published"}
# The keys whose mappings an override updates recursively. It replaces the value of any other key.
_MERGED_KEYS = {"prepare", "tuning", "as_published"}


def check_overrides(experiment: Experiment, dataset_names: Iterable[str]) -> None:
    """Raise InputError if an override has an unknown name in `where`, or sets a key that cannot differ there."""
    model_kind = MODEL_KINDS[experiment.task]
    valid_names = {
        "dataset": list(dataset_names),
        "selector": _list_labels_and_names(experiment.selectors),
        "classifier": _list_labels_and_names(experiment.classifiers),
        "regressor": _list_labels_and_names(experiment.regressors),
    }
    for override in experiment.overrides:
        for kind, names in override.where:
            if names and kind in MODEL_KINDS.values() and kind != model_kind:
                raise InputError(
                    f"the task is {experiment.task}, so an override's `where` takes `{model_kind}`, not `{kind}`"
                )
            for name in names:
                if name not in valid_names[kind]:
                    raise make_unknown_name_error(f"{kind} in `overrides:`", name, valid_names[kind])
        _check_override_keys(override)


def apply_dataset_overrides(experiment: Experiment, dataset_name: str) -> Experiment:
    """Return `experiment` with the overrides for `dataset_name` applied, including those for its models."""
    for override in _filter_overrides(experiment, dataset_name):
        if model_names := override.where.classifier or override.where.regressor:
            models = [
                _update_spec(spec, override.set) if _matches_any_name(spec, model_names) else spec
                for spec in experiment.models
            ]
            experiment = experiment.model_copy(update={experiment.model_key: models})
        elif not override.where.selector:
            experiment = _update_experiment(experiment, override.set)
    return experiment


def apply_selector_overrides(
    experiment: Experiment, dataset_name: str, spec: ComponentSpec
) -> tuple[ComponentSpec, Experiment]:
    """Return the selector's `spec` and `experiment`, with the overrides for that selector on `dataset_name` applied."""
    for override in _filter_overrides(experiment, dataset_name):
        if not _matches_any_name(spec, override.where.selector):
            continue
        experiment_changes = {key: value for key, value in override.set.items() if key in _PER_SELECTOR_KEYS}
        params = {key: value for key, value in override.set.items() if key not in _PER_SELECTOR_KEYS}
        experiment = _update_experiment(experiment, experiment_changes)
        spec = _update_spec(spec, params)
    return spec, experiment


def _list_labels_and_names(specs: list[ComponentSpec]) -> list[str]:
    return [name for spec in specs for name in (spec.display_label, spec.name)]


def _check_override_keys(override: Override) -> None:
    where = override.where
    has_models = bool(where.classifier or where.regressor)
    if where.selector and has_models:
        model_kind = "regressor" if where.regressor else "classifier"
        raise InputError(f"an override's `where` takes `selector` or `{model_kind}`, not both")
    if not where.selector and not has_models:
        for key in override.set:
            if key not in _PER_DATASET_KEYS:
                raise make_unknown_name_error("key to set for a dataset", key, sorted(_PER_DATASET_KEYS))
    preprocessing = override.set.get("prepare")
    if where.selector and isinstance(preprocessing, dict) and preprocessing.get("gaps") == "drop":
        raise InputError(
            "all selectors use the same rows, so `gaps: drop` is set for a dataset, not a selector"
        )


def _filter_overrides(experiment: Experiment, dataset_name: str) -> list[Override]:
    return [
        override
        for override in experiment.overrides
        if not override.where.dataset or dataset_name in override.where.dataset
    ]


def _matches_any_name(spec: ComponentSpec, names: list[str]) -> bool:
    return spec.display_label in names or spec.name in names


def _update_spec(spec: ComponentSpec, params: dict[str, object]) -> ComponentSpec:
    """Apply `params` to `spec` without changing its label."""
    return spec.with_params(params | {"label": spec.display_label}) if params else spec


def _update_experiment(experiment: Experiment, changes: dict[str, object]) -> Experiment:
    """Validate `changes`, and apply them to a copy of `experiment`."""
    new_values = dict(changes)
    for key in changes.keys() & _MERGED_KEYS:
        section = getattr(experiment, key)
        if section is None:
            raise InputError(f"an override changes `{key}`, but the config has no such block")
        new_values[key] = _merge_recursively(section.model_dump(), changes[key])
    validated = Experiment.from_mapping({"datasets": experiment.datasets, **new_values}, "overrides")
    return experiment.model_copy(update={key: getattr(validated, key) for key in changes})


def _merge_recursively(old: object, new: object) -> object:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return old | {key: _merge_recursively(old.get(key), value) for key, value in new.items()}
