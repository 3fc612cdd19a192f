"""Upgrading what an earlier release stored to the current format.

A change that alters the meaning of stored data, such as a new default, raises `FORMAT_VERSION` and appends a step
to `_STEPS`. A step runs only on data of a known, earlier version: the version is never inferred from a config's keys.
Names that no longer exist are unambiguous, so core/removed_names.py handles them in a config of any version.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from fuzzysel.core.config_paths import (
    COMPONENT_KEYS,
    make_absolute,
    map_code_paths,
    map_config_paths,
    map_entries,
)
from fuzzysel.core.errors import InputError
from fuzzysel.core.notation import parse_bracket_notation
from fuzzysel.core.removed_names import update_class_references
from fuzzysel.core.tables import FORMAT_VERSION

# Facts about release 0.2.0. They describe stored directories, so they must not follow the registry.
_SUBSET_METRIC_HIGHER_IS_BETTER = {
    "relev": True,
    "redun": False,
    "class-separability": False,
    "entropy": False,
    "representation-entropy": True,
}
_METRIC_PHRASES = {"f-measure": "F-measure", "auc": "AUC", "mcc": "MCC", "ppv": "PPV", "npv": "NPV"}
_REFERENCE_KINDS = {"all-features": "everything", "random": "chance"}
_REDUCT_SELECTORS = {"l-frfs", "rough-quickreduct", "fuzzy-rough-quickreduct", "fnce", "fisen", "fnrs"}
# Format 1 read each file as UTF-8 or else as Windows-1252, and did not record which. This `encoding` does the same,
# and disables the later rules for labels and columns: see `ReadOptions.uses_format_1_rules`.
FORMAT_1_ENCODING = "format-1"
# The selectors that had the setting `binning` in format 1.
_BINNING_SELECTORS = (
    "mim",
    "mifs",
    "mifs-u",
    "mrmr",
    "cife",
    "jmi",
    "jmim",
    "cmim",
    "mri",
    "wrfs",
    "jmi3",
    "cmim3",
    "migm",
)


class StoredVersion(NamedTuple):
    """The version of stored data. Earlier versions compare as smaller.

    Attributes
    ----------
    format : int
        The `format` of run.json or config.yaml.
    release : tuple of int
        The major and minor number of the release, within format 1, which both 0.2.0 and 0.3.0 wrote. Later
        formats leave it at its default.
    """

    format: int
    release: tuple[int, ...] = (0, 3)


@dataclass(frozen=True)
class _MigrationStep:
    """One change of the stored format.

    Attributes
    ----------
    version : StoredVersion
        The first version that has the change. The step runs on all earlier ones.
    upgrade_config : callable
        Returns the upgraded config, without modifying its argument.
    upgrade_record : callable
        Returns the upgraded run.json, from run.json and the fully migrated config.
    added_columns : mapping of str to list of str
        By table, the columns that earlier versions did not write.
    """

    version: StoredVersion
    upgrade_config: Callable[[dict[str, Any]], dict[str, Any]]
    upgrade_record: Callable[[dict[str, Any], dict[str, Any]], dict[str, Any]]
    added_columns: Mapping[str, list[str]] = field(default_factory=dict)


def get_record_version(record: Mapping[str, Any], source: str) -> StoredVersion:
    """Get the version that a run.json states. `source` names it in the error for an unsupported format."""
    release = str(record["versions"]["fuzzysel"])
    format_number = _validate_format(record["format"], source)
    if format_number > 1:
        return StoredVersion(format_number)
    major_and_minor = re.findall(r"\d+", release)[:2]
    return StoredVersion(format_number, tuple(map(int, major_and_minor)))


def migrate_config(
    config: dict[str, Any], source: str, directory_version: StoredVersion | None = None
) -> dict[str, Any]:
    """Upgrade a config to the current format.

    Parameters
    ----------
    config : dict
        A stored config, or a user's own. It is not modified.
    source : str
        The name of `config` in error messages.
    directory_version : StoredVersion, optional
        The version of the output directory whose config.yaml this is. It applies if `config` has no `format` key.
        A config with neither is a user's own, and gets the current defaults.

    Returns
    -------
    config : dict
        With `format` as its first key.

    Raises
    ------
    InputError
        If `format` is invalid, or later than this release supports.

    Examples
    --------
    >>> migrate_config({"prepare": {}}, "study.yaml")["prepare"]
    {}
    >>> migrate_config({"prepare": {}}, "out/config.yaml", StoredVersion(1, (0, 2)))["prepare"]["robust"]
    False
    """
    config = dict(config)
    version = directory_version or StoredVersion(FORMAT_VERSION)
    if "format" in config:
        version = StoredVersion(_validate_format(config.pop("format"), source))
    for step in _get_pending_steps(version):
        config = step.upgrade_config(config)
    return {"format": FORMAT_VERSION} | update_class_references(config)


def migrate_record(record: dict[str, Any], config: dict[str, Any], version: StoredVersion) -> dict[str, Any]:
    """Upgrade a run.json of the given `version` to the current format. `config` is its migrated config."""
    for step in _get_pending_steps(version):
        record = step.upgrade_record(record, config)
    return record | {"format": FORMAT_VERSION}


def migrate_model_classifier(classifier: Any, version: StoredVersion) -> Any:
    """Upgrade the `classifier` of a model.json of the given `version` to the current format."""
    return _add_classifier_defaults(classifier) if version < StoredVersion(format=2) else classifier


def migrate_model_reading(reading: Any, version: StoredVersion) -> Any:
    """Upgrade the `reading` of a model.json of the given `version` to the current format."""
    if version < StoredVersion(format=2) and isinstance(reading, dict):
        return {"encoding": FORMAT_1_ENCODING} | reading
    return reading


def get_added_columns(table_name: str, version: StoredVersion) -> list[str]:
    """Get the columns that were added to a result table after `version`."""
    steps = _get_pending_steps(version)
    return [column for step in steps for column in step.added_columns.get(table_name, [])]


def _get_pending_steps(version: StoredVersion) -> list[_MigrationStep]:
    return [step for step in _STEPS if version < step.version]


def _validate_format(value: object, source: str) -> int:
    if type(value) is not int or value < 1:
        raise InputError(
            f"{source}: format={value!r} is invalid; expected an integer from 1 to {FORMAT_VERSION}"
        )
    if value > FORMAT_VERSION:
        raise InputError(
            f"{source} has format {value}, from a later fuzzysel; this release reads formats up to"
            f" {FORMAT_VERSION}, so upgrade to read it"
        )
    return value


# From release 0.2.0 to 0.3.0


def _add_0_2_defaults(config: dict[str, Any]) -> dict[str, Any]:
    """State how 0.2.0 behaved, in the settings that 0.3.0 introduced with other defaults."""

    def disable_variance_floor(test: dict[str, Any]) -> dict[str, Any]:
        if test.get("name") != "corrected-t":
            return test
        return test | {"floor": test.get("floor", False)}

    upgraded = config | {"families": config.get("families", False)}
    upgraded["prepare"] = map_entries(config.get("prepare", {}), lambda prepare: {"robust": False} | prepare)
    if "tests" in config:
        upgraded["tests"] = map_entries(config["tests"], disable_variance_floor)
    return upgraded


def _add_label_meanings(record: dict[str, Any], config: dict[str, Any]) -> dict[str, Any]:
    """Add `metrics`, `tests`, `references` and `reducts` to `record`, from the component names in `config`."""
    if "metrics" in record:
        return record
    selector_names = {spec["label"]: spec["name"] for spec in config["selectors"]}
    metrics = {spec["label"]: _describe_metric(spec["name"], spec["label"]) for spec in config["metrics"]}
    tests = {spec["label"]: _describe_test(spec) for spec in config["tests"]}
    references = {
        label: _REFERENCE_KINDS[name] for label, name in selector_names.items() if name in _REFERENCE_KINDS
    }
    reducts = [label for label, name in selector_names.items() if name in _REDUCT_SELECTORS]
    return record | {"metrics": metrics, "tests": tests, "references": references, "reducts": reducts}


def _describe_metric(name: str, label: str) -> dict[str, Any]:
    phrase = _METRIC_PHRASES.get(name, name.replace("-", " ")) + label.removeprefix(name)
    is_subset_metric = name in _SUBSET_METRIC_HIGHER_IS_BETTER
    lower_bound = -1.0 if name in ("mcc", "kappa") else 0.0
    return {
        "name": name,
        "phrase": phrase if label.partition("[")[0] == name else label,
        "of": "subset" if is_subset_metric else "predictions",
        "higher_is_better": _SUBSET_METRIC_HIGHER_IS_BETTER.get(name, True),
        "range": [lower_bound, None if is_subset_metric else 1.0],
        "always_pooled": name in ("ppv", "npv"),
    }


def _describe_test(spec: dict[str, Any]) -> dict[str, Any]:
    if spec["name"] == "mcnemar":
        phrase = "McNemar's test, pooled over the repeats," if spec["pooled"] else "McNemar's test"
        return {"phrase": phrase, "compares": "models", "calibrated": False}
    calibrated = spec["variance"] == "calibrated"
    phrase = "a corrected t-test" if calibrated else "Nadeau and Bengio's corrected t-test"
    return {"phrase": phrase, "compares": "methods", "calibrated": calibrated}


# From format 1 to format 2


def _resolve_working_directory_paths(config: dict[str, Any]) -> dict[str, Any]:
    """Make absolute the paths that format 1 read from the working directory, and not from the config's.

    Those are the paths in overrides, and in a component's lists, such as its `tune` grids.
    """
    resolve_path = partial(make_absolute, directory=Path.cwd())

    def resolve_lists(spec: dict[str, Any]) -> dict[str, Any]:
        lists = {key: value for key, value in spec.items() if isinstance(value, list)}
        resolved_lists: dict[str, Any] = map_code_paths(lists, resolve_path)
        return spec | resolved_lists

    upgraded = dict(config)
    if "overrides" in config:
        upgraded |= map_config_paths({"overrides": config["overrides"]}, resolve_path)
    for key in config.keys() & COMPONENT_KEYS:
        upgraded[key] = map_entries(config[key], resolve_lists)
    return upgraded


def _add_classifier_defaults(spec: Any) -> Any:
    """State how format 1 fitted a built-in classifier, or a list of them."""
    if isinstance(spec, list):
        return [_add_classifier_defaults(item) for item in spec]
    params = {"name": spec} if isinstance(spec, str) else spec
    if not isinstance(params, dict) or not isinstance(params.get("name"), str):
        return spec
    params = parse_bracket_notation(params["name"]) | {key: params[key] for key in params if key != "name"}
    name = params["name"]
    if ":" in name and not name.startswith("fuzzysel.classifiers"):
        return spec
    defaults: dict[str, Any] = {"invariant": False}
    if name == "knn" or name.endswith(":KNN"):
        defaults["ties"] = "all"
    return params | {key: value for key, value in defaults.items() if key not in params}


def _keep_format_1_classifiers(config: dict[str, Any]) -> dict[str, Any]:
    """State the format 1 behaviour of the classifiers, also inside selectors."""

    def upgrade_selector(selector: dict[str, Any]) -> dict[str, Any]:
        if "classifier" not in selector or ":" in str(selector.get("name")):
            return selector
        return selector | {"classifier": _add_classifier_defaults(selector["classifier"])}

    upgraded = dict(config)
    if "classifiers" in config:
        upgraded["classifiers"] = _add_classifier_defaults(config["classifiers"])
    if "selectors" in config:
        upgraded["selectors"] = map_entries(config["selectors"], upgrade_selector)
    return upgraded


def _keep_wpbc_time(dataset: dict[str, Any]) -> dict[str, Any]:
    """Allow the column `Time` if `dataset` is the catalog's wpbc."""
    if dataset.get("name") != "wpbc" or any(map(dataset.get, ("path", "generator", "from_python"))):
        return dataset
    return dataset | {"allow": ["Time"]}  # format 1 ignored `allow` for a catalog dataset


def _keep_format_1_reading(dataset: Any) -> Any:
    """State the task and the encoding of format 1, in an entry of `datasets` or a list of them."""
    if isinstance(dataset, list):
        return [_keep_format_1_reading(entry) for entry in dataset]
    if isinstance(dataset, str) and Path(dataset).suffix[1:].isalnum():  # neither a name nor a code reference
        dataset = {"path": dataset}
    if not isinstance(dataset, dict):
        return dataset
    is_uci_dataset = str(dataset.get("name")).startswith("uci:")
    if not is_uci_dataset and not any(map(dataset.get, ("path", "generator", "from_python"))):
        return dataset  # the catalog states the task
    return {"task": "classification", "encoding": FORMAT_1_ENCODING} | dataset


def _add_0_3_selector_defaults(config: dict[str, Any]) -> dict[str, Any]:
    """State the binning, the rules for ties and for the positive class, and the row order that format 1 used."""

    def upgrade_selector(spec: Any) -> Any:
        name = spec.get("name") if isinstance(spec, dict) else spec
        value: str | bool
        if name == "relieff":
            parameter, value = "ties", "first"
        elif name == "forest":
            parameter, value = "invariant", False
        elif name in _BINNING_SELECTORS:
            parameter, value = "binning", "hazen"
        else:
            return spec
        if isinstance(spec, str):
            return {"name": name, "label": name, parameter: value}
        grids = [grid for key in ("grid", "tune") for grid in _as_list(spec.get(key) or [])]
        is_set = any(parameter in mapping for mapping in [spec, *grids])
        return spec if is_set else spec | {parameter: value}

    upgraded: dict[str, Any] = _rename_auto_binning(config)
    upgraded["prepare"] = map_entries(
        upgraded.get("prepare", {}),
        lambda prepare: {"row_order": "original", "clinical_labels": False} | prepare,
    )
    if "selectors" in upgraded:
        upgraded["selectors"] = [upgrade_selector(spec) for spec in _as_list(upgraded["selectors"])]
    return upgraded


def _rename_auto_binning(value: Any, key: object = None) -> Any:
    """Copy `value`, replacing `auto` by `hazen` under each key `binning`, except in a user's own component."""
    if isinstance(value, list):
        return [_rename_auto_binning(item, key) for item in value]
    if isinstance(value, dict):
        if key in COMPONENT_KEYS and ":" in str(value.get("name")):
            return value
        return {name: _rename_auto_binning(item, name) for name, item in value.items()}
    return "hazen" if (key, value) == ("binning", "auto") else value


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _upgrade_format_1_config(config: dict[str, Any]) -> dict[str, Any]:
    config = _resolve_working_directory_paths(config)
    if "datasets" in config:
        config["datasets"] = _keep_format_1_reading(map_entries(config["datasets"], _keep_wpbc_time))
    return _add_0_3_selector_defaults(_keep_format_1_classifiers(config))


def _record_single_family(record: dict[str, Any], config: dict[str, Any]) -> dict[str, Any]:
    """Mark the results of `families: false`, whose p-values and ranks a report must describe as they are."""
    return record if config.get("families", True) else record | {"single_family": True}


_STEPS = [
    _MigrationStep(
        StoredVersion(format=1, release=(0, 3)),
        _add_0_2_defaults,
        _add_label_meanings,
        added_columns={"noise": ["other", "difference", "p_adjusted"]},
    ),
    _MigrationStep(
        StoredVersion(format=2),
        _upgrade_format_1_config,
        _record_single_family,
        added_columns={"noise": ["n_features"], "effects": ["rows"]},
    ),
]
