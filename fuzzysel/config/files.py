"""Reading a config from YAML, and writing one with its defaults filled in."""

import json
import logging
import re
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar

import yaml

from fuzzysel.config.experiment import COMPONENT_BASE_CLASSES, DatasetSpec, Experiment
from fuzzysel.config.rankings import resolve_external_rankings
from fuzzysel.core.component import Component
from fuzzysel.core.config_paths import make_absolute, map_code_paths, map_override_paths
from fuzzysel.core.errors import InputError
from fuzzysel.core.migration import StoredVersion, get_record_version, migrate_config
from fuzzysel.core.spec import ComponentSpec
from fuzzysel.core.tables import FORMAT_VERSION
from fuzzysel.core.targets import MODEL_KINDS
from fuzzysel.datasets.generators import DatasetGenerator
from fuzzysel.model_selection.protocols import Protocol

_MAX_YAML_VALUES = 200_000  # nested aliases expand exponentially, and could exhaust memory

log = logging.getLogger("fuzzysel")


class _ConfigLoader(yaml.SafeLoader):
    """Reads `yes`, `off` and dates as text, since columns and classes have such names, and 1e-3 as a number."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first_character: [
            (tag, pattern) for tag, pattern in resolvers if not tag.endswith(("bool", "timestamp"))
        ]
        for first_character, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


_ConfigLoader.add_implicit_resolver("tag:yaml.org,2002:bool", re.compile("^(true|false)$", re.I), "tTfF")
_ConfigLoader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"^\d+e[-+]?\d+$"), "0123456789")


def load_config(path: Path) -> dict[str, object]:
    """Read the YAML file at `path`, and migrate it to the current format."""
    config = read_config(path)
    directory_version = None if "format" in config else _read_directory_version(path)
    return migrate_config(config, str(path), directory_version)


def _read_directory_version(config_path: Path) -> StoredVersion | None:
    """Read the version of the output directory whose config.yaml is `config_path`; None for any other file."""
    config_path = config_path.resolve()
    record_path = config_path.with_name("run.json")
    if config_path.name != "config.yaml" or not record_path.is_file():
        return None
    try:
        record = json.loads(record_path.read_bytes())
    except (OSError, ValueError) as error:
        log.warning("Cannot read %s (%s), so %s gets the current defaults.", record_path, error, config_path)
        return None
    try:
        return get_record_version(record, str(record_path))
    except KeyError, TypeError:  # another program's run.json
        return None


def read_config(path: Path) -> dict[str, object]:
    """Parse the YAML file at `path`. Raise InputError unless it is a readable, well-formed mapping."""
    try:
        loader = _ConfigLoader(path.read_bytes())
        node = loader.get_single_node()
        if not isinstance(node, yaml.MappingNode):
            raise InputError(
                f"{path} contains no config mapping: it should begin with a key, such as `datasets: [wdbc]`"
            )
        _validate_node(node, {}, path)
        config: dict[str, object] = loader.construct_document(node)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except RecursionError:
        raise InputError(f"{path} refers to itself, or is nested without bound") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or str(error).splitlines()[0]
        location = f"{path}, line {mark.line + 1}" if mark else path
        raise InputError(f"{location}: {cause}") from None
    return config


def _validate_node(node: yaml.Node, value_counts: dict[int, int], path: Path) -> int:
    """Check `node` for duplicate keys and for excessive alias expansion, and return the number of values in it.

    `value_counts` memoizes the result by node id.
    """
    if id(node) in value_counts:
        return value_counts[id(node)]
    children = []
    if isinstance(node, yaml.SequenceNode):
        children = node.value
    elif isinstance(node, yaml.MappingNode):
        _check_duplicate_keys(node, path)
        children = list(chain.from_iterable(node.value))
    n_values = 1 + sum(_validate_node(child, value_counts, path) for child in children)
    if n_values > _MAX_YAML_VALUES:
        raise InputError(f"{path} expands to more than {_MAX_YAML_VALUES:,} values")
    value_counts[id(node)] = n_values
    return n_values


def _check_duplicate_keys(node: yaml.MappingNode, path: Path) -> None:
    seen_keys = set()
    for key_node, _ in node.value:
        key = key_node.value
        if not isinstance(key, str):
            continue
        if key in seen_keys:
            raise InputError(f"{path}, line {key_node.start_mark.line + 1}: {key!r} is given twice")
        seen_keys.add(key)


def resolve_paths(experiment: Experiment, directory: Path) -> Experiment:
    """Return `experiment` with each file path made absolute. Relative paths start from `directory`."""
    changes: dict[str, object] = {}
    for key, specs in experiment.get_component_specs().items():
        changes[key] = [_resolve_spec_paths(spec, directory) for spec in specs]
    changes["datasets"] = [_resolve_dataset_paths(dataset, directory) for dataset in experiment.datasets]
    changes["protocol"] = _resolve_spec_paths(experiment.protocol, directory)
    resolve_code_path = partial(_resolve_code_path, directory=directory)
    changes["overrides"] = [
        override.model_copy(update={"set": map_override_paths(override.set, resolve_code_path)})
        for override in experiment.overrides
    ]
    if as_published := experiment.as_published:
        values_path = _resolve_optional_path(as_published.values, directory)
        changes["as_published"] = as_published.model_copy(update={"values": values_path})
    if selection := experiment.select:
        cohort_path = _resolve_optional_path(selection.test, directory)
        changes["select"] = selection.model_copy(update={"test": cohort_path})
    changes["save_splits"] = _resolve_optional_path(experiment.save_splits, directory)
    return resolve_external_rankings(experiment.model_copy(update=changes), directory)


def _resolve_optional_path(path: str | None, directory: Path) -> str | None:
    return make_absolute(path, directory) if path else path


def _resolve_code_path(path: str, directory: Path) -> str:
    # As for a script, imports are searched for beside the target of a symbolic link.
    absolute_path = Path(make_absolute(path, directory))
    return str(absolute_path.resolve() if absolute_path.is_symlink() else absolute_path)


def _resolve_spec_paths(spec: ComponentSpec, directory: Path) -> ComponentSpec:
    """Make the code paths in `spec` absolute, without changing its label."""
    fields = {"name": spec.name, "params": spec.params, "tune": spec.tune}
    if ".py:" not in str(fields):
        return spec
    resolved_fields = map_code_paths(fields, partial(_resolve_code_path, directory=directory))
    return replace(spec, **resolved_fields, label=spec.display_label)


def _resolve_dataset_paths(dataset: DatasetSpec, directory: Path) -> DatasetSpec:
    path = _resolve_optional_path(dataset.path, directory)
    if path and dataset.path == Path(path).stem and not Path(path).exists():
        path = dataset.path  # probably a misspelt catalog name, which the loader reports
    labels_path = _resolve_optional_path(dataset.labels, directory)
    generator = _resolve_spec_paths(dataset.generator, directory) if dataset.generator else None
    return dataset.model_copy(update={"path": path, "labels": labels_path, "generator": generator})


def serialize_config(experiment: Experiment) -> dict[str, Any]:
    """Convert `experiment` to the contents of config.yaml, but with absolute paths.

    Every default is written out, so that a release with other defaults runs the same experiment.
    """
    config = experiment.model_dump(mode="json", exclude={*COMPONENT_BASE_CLASSES, "protocol"})
    for key, specs in experiment.get_component_specs().items():
        base = COMPONENT_BASE_CLASSES[key]
        config[key] = [_serialize_spec(spec, base, include_label=True) for spec in specs]
    config["protocol"] = _serialize_spec(experiment.protocol, Protocol)
    config["datasets"] = [_serialize_dataset(dataset) for dataset in experiment.datasets]
    config["views"] = [view.to_config(MODEL_KINDS[experiment.task]) for view in experiment.views]
    return {"format": FORMAT_VERSION} | {key: config[key] for key in Experiment.model_fields if key in config}


def _serialize_spec(
    spec: ComponentSpec, base: type[Component], *, include_label: bool = False
) -> dict[str, object]:
    entry: dict[str, object] = {"name": spec.name}
    if include_label:
        entry["label"] = spec.display_label
    for name, value in spec.build_component(base).params.items():
        if name not in spec.tuned_param_names:
            entry[name] = value
    if spec.tune:
        entry["tune"] = spec.tune
    return entry


def _serialize_dataset(dataset: DatasetSpec) -> dict[str, object]:
    entry: dict[str, object] = {}
    if dataset.generator:
        entry["name"] = dataset.generator.display_label
        entry["generator"] = _serialize_spec(dataset.generator, DatasetGenerator)
    return entry | dataset.model_dump(mode="json", exclude_defaults=True)
