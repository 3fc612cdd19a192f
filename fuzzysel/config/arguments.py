"""Building a validated `Experiment` from a config file, or from the arguments of a command or a function."""

from collections.abc import Mapping
from pathlib import Path

from fuzzysel.config.experiment import DatasetSpec, Experiment, has_own_size
from fuzzysel.config.files import load_config, resolve_paths
from fuzzysel.core.dataset import Dataset
from fuzzysel.core.errors import InputError
from fuzzysel.core.migration import migrate_config
from fuzzysel.core.removed_names import drop_removed_params
from fuzzysel.core.spec import ComponentSpec
from fuzzysel.core.subset_size import AUTO, CURVE
from fuzzysel.datasets import CATALOG, ReadOptions, is_frame
from fuzzysel.datasets.checks.dataset import is_validated
from fuzzysel.datasets.options import ALL_KEYWORD
from fuzzysel.selectors.base import Selector

# The options for reading that locate a table or its target, and so do not apply to a `Dataset`.
_SOURCE_OPTIONS = frozenset({"target", "labels", "sheet", "transpose"})
_CATALOG_OPTIONS = frozenset({"task", "drop", "drop_class", "nominal", "group", "time", "truth", "allow"})
_VALIDATED_DATASET_OPTIONS = frozenset({"time", "truth"})


def load_experiment(path: Path, arguments: Mapping[str, object]) -> Experiment:
    """Load the experiment in a YAML file.

    Parameters
    ----------
    path : Path
        The config file. Relative paths in it start from its directory.
    arguments : mapping
        Values that replace the file's keys. Those that are None are ignored.

    Returns
    -------
    experiment : Experiment
    """
    config = _apply_arguments(load_config(path), migrate_config(dict(arguments), "the arguments"))
    return _build_experiment(config, path.absolute().parent, str(path))


def build_experiment_from_arguments(arguments: Mapping[str, object]) -> Experiment:
    """Build an experiment without a config file.

    Parameters
    ----------
    arguments : mapping
        Any keys of a config, and the fields of `ReadOptions`. None selects the default.

    Returns
    -------
    experiment : Experiment

    Examples
    --------
    >>> build_experiment_from_arguments({"datasets": "iris", "selectors": "mim", "folds": 5}).protocol.display_label
    'cv[folds=5]'
    """
    config = {key: value for key, value in arguments.items() if value is not None}
    config = migrate_config(config, "the config")
    read_options = {key: config.pop(key) for key in list(config) if key in ReadOptions.model_fields}
    config["datasets"] = _build_dataset_entries(config.get("datasets", []), read_options)
    return _build_experiment(_apply_arguments({}, config), Path.cwd())


def build_compare_experiment(arguments: Mapping[str, object]) -> Experiment:
    """Build an experiment as `build_experiment_from_arguments` does, and add the defaults specific to `compare`."""
    experiment = build_experiment_from_arguments(arguments)
    if experiment.select:
        return experiment
    changes: dict[str, object] = {}
    # A mean over sizes is not comparable with the score of a selector that determines its own size.
    if experiment.features is None and not any(map(has_own_size, experiment.selectors)):
        changes["features"] = CURVE
    changes["selectors"] = [apply_compare_defaults(spec) for spec in experiment.selectors]
    unset_keys = [key for key in ("features", "metrics", "selectors") if arguments.get(key) is None]
    return experiment.model_copy(update=changes).mark_unset(*unset_keys)


def apply_compare_defaults(spec: ComponentSpec) -> ComponentSpec:
    """Give the selector `spec` the parameters whose default differs in `compare`, unless it sets them."""
    defaults = spec.build_component(Selector).component.compare_defaults
    return spec.with_params({**defaults, "label": spec.display_label, **spec.params}) if defaults else spec


def check_tuning_applies(experiment: Experiment) -> None:
    """Raise InputError if `experiment` has no search for the argument `tuning` to configure."""
    specs = [*experiment.selectors, *experiment.models]
    if any(spec.tune for spec in specs):
        return
    if any({"tune", "features"} & override.set.keys() for override in experiment.overrides):
        return
    if experiment.features == AUTO:
        for spec in experiment.selectors:
            selector = spec.build_component(Selector).component
            if not selector.selects_size and selector.reference_kind != "everything":
                return
    raise InputError(
        "`tuning` has no effect, since no component has `tune` and no ranking is cut by features='auto'; omit it."
        " A component that tunes itself has its own parameters, as in auto[folds=3]"
    )


def add_ground_truth_metrics(experiment: Experiment, datasets: list[Dataset]) -> Experiment:
    """Extend default metrics with `recovery` if all `datasets` have a truth, and `validity` if all have probes."""
    applicable_names = []
    if all(dataset.truth for dataset in datasets):
        applicable_names.append("recovery")
    if all(dataset.probes for dataset in datasets):
        applicable_names.append("validity")
    metrics = list(experiment.metrics)
    if experiment.is_unset("metrics"):
        existing_names = {spec.name for spec in metrics}
        metrics += [ComponentSpec(name) for name in applicable_names if name not in existing_names]
    return experiment.model_copy(update={"metrics": metrics})


def _build_experiment(config: dict[str, object], directory: Path, source: str = "") -> Experiment:
    """Validate a migrated `config`, whose relative paths start from `directory`."""
    fields = {key: value for key, value in config.items() if key != "format"}
    experiment = Experiment.from_mapping(drop_removed_params(fields), source)
    return resolve_paths(experiment, directory).validate_config()


def _apply_arguments(config: dict[str, object], arguments: Mapping[str, object]) -> dict[str, object]:
    """Update `config` with `arguments`, which unlike a file may hold `folds`, `repeats`, `robust` and `all_rows`."""
    changes = {key: value for key, value in arguments.items() if value is not None}
    protocol_params: dict[str, object] = {
        key: changes.pop(key) for key in ("folds", "repeats") if key in changes
    }
    robust = changes.pop("robust", None)
    changes.pop("all_rows", None)  # a config never subsamples rows unless it specifies that
    if "save_splits" in changes:  # relative to the working directory, and not to the config's
        changes["save_splits"] = str(Path(str(changes["save_splits"])).expanduser().absolute())

    config = config | changes
    preprocessing = config.get("prepare", {})
    if robust is not None and isinstance(preprocessing, Mapping):
        config["prepare"] = {**preprocessing, "robust": robust}
    if protocol_params:
        protocol = ComponentSpec.from_value(config.get("protocol", "cv"))
        config["protocol"] = protocol.with_params(protocol_params)
    return config


def _build_dataset_entries(datasets: object, read_options: dict[str, object]) -> list[dict[str, object]]:
    """Convert the `datasets` argument to a config's entries.

    `read_options` apply to the user's own data, and to catalog datasets only if there is no other. An entry's own
    options take precedence. An option that applies to no dataset is an error.
    """
    sources = list(datasets) if isinstance(datasets, list | tuple) else [datasets]
    has_user_data = not all(map(_is_catalog_name, sources))
    entries = []
    unused_options = {key for key, value in read_options.items() if not _is_disabled(value)}
    for source in sources:
        entry = _make_dataset_entry(source)
        options = _split_read_options(source, sources, read_options) if has_user_data else read_options
        unused_options -= (options.keys() & _get_applicable_options(entry)) - entry.keys()
        entries.append(options | entry)
    if entries and unused_options:
        key = min(unused_options)
        raise InputError(
            f"{key}={read_options[key]!r} applies to none of the datasets, which are already read or set it themselves;"
            " omit it, or give the data as a file or a data frame"
        )
    return entries


def _split_read_options(
    source: object, sources: list[object], read_options: dict[str, object]
) -> dict[str, object]:
    """Return the `read_options` for `source`. A catalog dataset gets only the names of its leaks in `allow`."""
    allowed = ReadOptions.from_mapping({"allow": read_options.get("allow")}).allow
    if _is_catalog_name(source):
        allowed_leaks = [name for name in allowed if name in (*CATALOG[str(source)].leaks, ALL_KEYWORD)]
        return {"allow": allowed_leaks} if allowed_leaks else {}
    leaks = {name for other in filter(_is_catalog_name, sources) for name in CATALOG[str(other)].leaks}
    if leaks.isdisjoint(allowed):
        return read_options
    return read_options | {"allow": [name for name in allowed if name not in leaks]}


def _is_disabled(value: object) -> bool:
    """Return whether `value` is that of a flag or a list that was not given on the command line."""
    return value is False or (isinstance(value, list | tuple) and not value)


def _get_applicable_options(entry: Mapping[str, object]) -> frozenset[str]:
    """Return the fields of `ReadOptions` that can change the dataset of `entry`."""
    all_options = frozenset(ReadOptions.model_fields)
    source = entry.get("live")
    if isinstance(source, Dataset):
        options = _VALIDATED_DATASET_OPTIONS if is_validated(source) else all_options - _SOURCE_OPTIONS
        own_columns = {"group": source.groups, "time": source.time}
        return options - {option for option, column in own_columns.items() if column is not None}
    if is_frame(source):
        return all_options - {"sheet"}
    if "generator" in entry:
        return all_options - _SOURCE_OPTIONS | {"target"}  # it may return a frame that holds the target
    if "path" not in entry and _is_catalog_name(entry.get("name")):
        return _CATALOG_OPTIONS
    return all_options


def _is_catalog_name(source: object) -> bool:
    return isinstance(source, str) and source in CATALOG


def _make_dataset_entry(source: object) -> dict[str, object]:
    if isinstance(source, Dataset) or is_frame(source):
        name = source.name if isinstance(source, Dataset) else "data"
        return {"name": name, "from_python": True, "live": source}
    if isinstance(source, str | Path):
        return DatasetSpec.parse_source(source)
    if isinstance(source, Mapping):
        return dict(source)
    raise InputError(f"a dataset is a name, a path, a DataFrame or a Dataset, not {type(source).__name__}")
