"""Module paths and settings that earlier releases accepted. They are recognised in a config of any format."""

import logging
import re
from collections.abc import Callable
from typing import Any

from fuzzysel.core.config_paths import COMPONENT_KEYS
from fuzzysel.core.notation import format_bracket_notation, parse_bracket_notation
from fuzzysel.core.registry import REGISTRY

# The keys under which a config, or model.json, can name a component.
_KEYS_WITH_COMPONENTS = (*COMPONENT_KEYS, "datasets", "overrides", "classifier")
_CLASS_REFERENCE = re.compile(r"(?<![\w./\\-])(?P<module>fuzzysel(?:\.\w+)+)(?<!\.py):(?P<class_name>\w+)")

log = logging.getLogger("fuzzysel")


def update_class_references(config: dict[str, Any]) -> dict[str, Any]:
    """Point each ``fuzzysel.module:Class`` in `config` to the module that now defines that built-in component.

    A component that was passed as an object in another one's parameters is stored in this form. Its registry name
    would not do there, since a third-party estimator needs the object.

    Examples
    --------
    >>> update_class_references({"selectors": "auto[metric=fuzzysel.evaluation.metrics:AUC]"})
    {'selectors': 'auto[metric=fuzzysel.metrics.classification:AUC]'}
    """
    modules = {}
    for entries in REGISTRY.values():
        for entry in entries.values():
            module, _, class_name = entry.import_path.partition(":")
            modules[class_name] = f"fuzzysel.{module}"

    def update_reference(reference: re.Match[str]) -> str:
        module = modules.get(reference["class_name"], reference["module"])
        is_public_path = module.startswith(f"{reference['module']}.")  # as in fuzzysel.selectors:JMI
        return reference[0] if is_public_path else f"{module}:{reference['class_name']}"

    def update_text(text: str) -> str:
        return _CLASS_REFERENCE.sub(update_reference, text)

    # Labels must still match the stored tables, and so must the overrides that select by label.
    return config | {
        key: _map_strings(config[key], update_text, skipped_keys=("label", "where"))
        for key in config.keys() & _KEYS_WITH_COMPONENTS
    }


def drop_removed_params(config: dict[str, Any]) -> dict[str, Any]:
    """Drop `families`, and `floor` of `corrected-t`, from a config that is about to run.

    One notice is logged if either was false, since the statistics then differ from those that were asked for.

    Parameters
    ----------
    config : dict
        It is not modified.

    Returns
    -------
    config : dict
        A label such as ``corrected-t[floor=false]`` has lost the setting too, in the views as well.
    """
    config = dict(config)
    ignored_options = []
    if config.pop("families", True) is not True:
        ignored_options.append("`families: false`")
    if "tests" in config:
        config, had_no_floor = _drop_floor(config)
        if had_no_floor:
            ignored_options.append("`corrected-t[floor=false]`")
    if ignored_options:
        log.warning(
            "The statistics of release 0.2.0 (%s) have been removed, so this run uses the current ones."
            " Scores are unaffected, but p-values and mean ranks can differ.",
            " and ".join(ignored_options),
        )
    return config


def _drop_floor(config: dict[str, Any]) -> tuple[dict[str, Any], bool]:
    """Return `config` without the setting `floor`, and whether that was false for any test."""
    tests = config["tests"] if isinstance(config["tests"], list | tuple) else [config["tests"]]
    updated_tests = []
    new_labels = {}
    floors = []
    for test in tests:
        spec = _parse_corrected_t(test)
        if spec is not None and "floor" in spec:
            params = {key: value for key, value in spec.items() if key != "name"}
            old_label = str(spec.get("label") or format_bracket_notation("corrected-t", params))
            new_labels[old_label] = _drop_floor_from_label(old_label)
            floors.append(spec.pop("floor"))
            if spec.get("label"):
                spec["label"] = new_labels[old_label]
        if spec is None:
            updated_tests.append(test)
        elif spec not in updated_tests:  # the tests with and without the floor are now the same one
            updated_tests.append(spec)
    if not floors:
        return config, False
    changes: dict[str, Any] = {"tests": updated_tests}
    if "views" in config:
        changes["views"] = _map_strings(config["views"], lambda text: new_labels.get(text, text))
    return config | changes, any(floor is not True for floor in floors)


def _parse_corrected_t(test: object) -> dict[str, Any] | None:
    """Return `test` as a new mapping if it names `corrected-t`, and otherwise None."""
    spec = test if isinstance(test, dict) else {"name": test}
    name = spec.get("name")
    if not isinstance(name, str) or name.partition("[")[0].strip() != "corrected-t":
        return None
    return parse_bracket_notation(name) | spec | {"name": "corrected-t"}


def _drop_floor_from_label(label: str) -> str:
    label = re.sub(r"(?<=[\[,])floor=\w+,|,floor=\w+(?=\])", "", label)
    return re.sub(r"\[floor=\w+\]", "", label)


def _map_strings(value: Any, function: Callable[[str], str], skipped_keys: tuple[str, ...] = ()) -> Any:
    """Apply `function` to each string in nested lists and mappings, keys included, except under `skipped_keys`."""
    if isinstance(value, list):
        return [_map_strings(item, function, skipped_keys) for item in value]
    if isinstance(value, dict):
        mapped = {}
        for key, item in value.items():
            mapped_item = item if key in skipped_keys else _map_strings(item, function, skipped_keys)
            mapped[_map_strings(key, function)] = mapped_item
        return mapped
    return function(value) if isinstance(value, str) else value
