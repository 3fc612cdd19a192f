"""The file paths in a config: absolute in memory, and relative to the output directory on disk."""

import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from fuzzysel.core.notation import parse_bracket_notation

type PathTransform = Callable[[str], str]

COMPONENT_KEYS = ("selectors", "classifiers", "regressors", "metrics", "tests", "protocol")
RANKINGS_PATH_KEYS = ("file", "splits")
_CODE_REFERENCE = re.compile(r"(?P<path>.+\.py):(?P<attribute>\w+)")


def make_absolute(path: str, directory: Path) -> str:
    """Join `path` to `directory`, expanding ``~`` and collapsing ``..``.

    Symbolic links are kept where possible, so that a linked file keeps its name, and a linked data directory
    stays inside its project.
    """
    expanded = Path(path).expanduser() if path.startswith("~") else Path(path)
    joined = (directory / expanded).absolute()
    normalized = Path(os.path.normpath(joined))
    if normalized.resolve() == joined.resolve():
        return str(normalized)
    # A `..` follows a symbolic link, and so leads to the parent of the link's target.
    return str(joined.parent.resolve() / joined.name)


def make_relative(path: str, directory: Path) -> str:
    """Express the absolute `path` relative to `directory`, with forward slashes. The inverse of `make_absolute`."""
    if not Path(path).is_absolute():
        return path
    try:
        relative = os.path.relpath(path, directory)
        if (directory / relative).resolve() != Path(path).resolve():  # `directory` is behind a symbolic link
            relative = os.path.relpath(path, directory.resolve())
    except ValueError:  # Windows has no relative path between two drives
        return path
    relative = Path(relative).as_posix()
    return f"./{relative}" if relative.startswith("~") else relative


def map_config_paths(config: dict[str, Any], transform: PathTransform) -> dict[str, Any]:
    """Apply `transform` to every file path in a stored config.

    Parameters
    ----------
    config : dict
        The contents of config.yaml. It is not modified. Its user may have edited it, so a value of an unexpected
        type is left for validation to report.
    transform : callable
        Maps one path to another.

    Returns
    -------
    config : dict

    Examples
    --------
    >>> map_config_paths({"datasets": [{"path": "a.csv"}], "protocol": "b.py:Split"}, "../{}".format)
    {'datasets': [{'path': '../a.csv'}], 'protocol': '../b.py:Split'}
    """

    def map_dataset(dataset: dict[str, Any]) -> dict[str, Any]:
        dataset = _map_fields(dataset, ("path", "labels"), transform)
        if "generator" in dataset:
            dataset["generator"] = map_code_paths(dataset["generator"], transform)
        return dataset

    def map_selector(selector: dict[str, Any]) -> dict[str, Any]:
        path_keys = RANKINGS_PATH_KEYS if selector.get("name") == "rankings" else ()
        return _map_fields(selector, path_keys, transform)

    def map_override(override: dict[str, Any]) -> dict[str, Any]:
        changes = map_entries(override.get("set"), partial(map_override_paths, transform=transform))
        return override | {"set": changes}

    mapped = dict(config)
    for key in config.keys() & COMPONENT_KEYS:
        mapped[key] = map_code_paths(config[key], transform)
    mappers: dict[str, Callable[[dict[str, Any]], dict[str, Any]]] = {
        "datasets": map_dataset,
        "selectors": map_selector,
        "overrides": map_override,
        "as_published": partial(_map_fields, keys=("values",), transform=transform),
        "select": partial(_map_fields, keys=("test",), transform=transform),
    }
    for key in config.keys() & mappers.keys():
        mapped[key] = map_entries(mapped[key], mappers[key])
    return mapped


def map_override_paths(changes: dict[str, Any], transform: PathTransform) -> dict[str, Any]:
    """Apply `transform` to every file path in `changes`, the `set` mapping of an override."""
    mapped: dict[str, Any] = map_code_paths(changes, transform)
    if isinstance(mapped.get("as_published"), dict):
        mapped["as_published"] = _map_fields(mapped["as_published"], ("values",), transform)
    return mapped


def map_code_paths(value: Any, transform: PathTransform) -> Any:
    """Apply `transform` to the path of each ``file.py:Name`` in a component or a parameter, at any depth.

    Labels are not changed. Bracket notation that contains a path becomes a mapping, since the new path may
    contain commas.
    """
    if isinstance(value, list):
        return [map_code_paths(item, transform) for item in value]
    if isinstance(value, dict):
        mapped = {
            key: item if key == "label" else map_code_paths(item, transform) for key, item in value.items()
        }
        if isinstance(mapped.get("name"), dict):  # the name had parameters in brackets
            named_component = mapped.pop("name")
            return named_component | mapped
        return mapped
    if not isinstance(value, str) or ".py:" not in value:
        return value
    if value.endswith("]"):
        return map_code_paths(parse_bracket_notation(value), transform)
    reference = _CODE_REFERENCE.fullmatch(value)
    return f"{transform(reference['path'])}:{reference['attribute']}" if reference else value


def shorten_code_paths(value: Any) -> Any:
    """Remove the directory that all the absolute ``file.py:Name`` paths in `value` share, for display."""
    directories: list[Path] = []

    def record_directory(path: str) -> str:
        if Path(path).is_absolute():
            directories.append(Path(path).parent)
        return path

    map_code_paths(value, record_directory)
    if len({directory.anchor for directory in directories}) != 1:  # no paths, or several drives
        return value
    common_directory = Path(os.path.commonpath(directories))
    return map_code_paths(value, partial(make_relative, directory=common_directory))


def map_entries(value: Any, function: Callable[[dict[str, Any]], dict[str, Any]]) -> Any:
    """Apply `function` to a mapping, or to each mapping in a list: a config accepts one item for a list."""
    if isinstance(value, list):
        return [map_entries(item, function) for item in value]
    return function(value) if isinstance(value, dict) else value


def _map_fields(mapping: dict[str, Any], keys: tuple[str, ...], transform: PathTransform) -> dict[str, Any]:
    """Copy `mapping`, applying `transform` to the path under each of `keys` that has one."""
    paths = {key: mapping[key] for key in keys if isinstance(mapping.get(key), str)}
    return mapping | {key: transform(path) for key, path in paths.items() if path}
