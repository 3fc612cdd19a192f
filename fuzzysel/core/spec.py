"""The two forms of a component: the spec that a user writes, and the resolved object with its label and cache key."""

import inspect
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from hashlib import sha256
from itertools import product
from math import prod
from typing import Any, Self, cast
from uuid import uuid4

from sklearn.base import clone

from fuzzysel.core import user_code
from fuzzysel.core.component import (
    Component,
    configure_component,
    get_default_params,
    get_parameters,
    get_registered_class,
)
from fuzzysel.core.config_paths import shorten_code_paths
from fuzzysel.core.errors import InputError, make_unknown_name_error, wrap_user_errors
from fuzzysel.core.isolation import contains_user_code
from fuzzysel.core.notation import format_bracket_notation, parse_bracket_notation
from fuzzysel.core.registry import REGISTRY
from fuzzysel.core.serialization import register_by_value

Params = dict[str, object]
ParameterGrids = list[dict[str, list[object]]]

_MAX_GRID_CELLS = 10_000  # checked before a grid is expanded, which could exhaust memory
_DIGEST_LENGTH = 24
_RESERVED_KEYS = ("name", "label", "grid", "tune")  # keys of a spec that are not parameters of its component
# Stored only if not None.
_COMMON_ESTIMATOR_PARAMS = ("n_features_to_select", "nominal", "keep", "n_jobs", "task", "regressor")
# `:Name` at the end of a value, in bracket notation or in the `str` of a mapping.
_CODE_REFERENCE_SUFFIX = re.compile(r":[^\W\d]\w*($|[],['])")


@dataclass(frozen=True, eq=False)
class ResolvedComponent[C: Component]:
    """A constructed component of an experiment.

    Attributes
    ----------
    label : str
        Its name in the result tables.
    key : str
        Its cache key, which changes whenever its results could.
    component : Component
    params : dict
        All its parameters, including defaults, in the form that a config stores.
    candidates : tuple of ResolvedComponent
        Under `choose: best-on-test`, the components among which it chooses.
    """

    label: str
    key: str
    component: C
    params: Params
    candidates: tuple[Self, ...] = field(default=(), kw_only=True)

    @cached_property
    def has_user_code(self) -> bool:
        """Whether it runs code from outside fuzzysel and its dependencies, which may crash or read files."""
        return contains_user_code(self.component)

    @staticmethod
    def filter_by_type[T: Component](
        component_type: type[T], components: list[ResolvedComponent[Any]]
    ) -> list[ResolvedComponent[T]]:
        """Return those of `components` that hold an instance of `component_type`."""
        return [resolved for resolved in components if isinstance(resolved.component, component_type)]


@dataclass(frozen=True, eq=False)
class ComponentSpec:
    """A component as a user specifies it.

    Parameters
    ----------
    name : str
        A name in the registry, `file.py:Name` or `module:Name`.
    params : dict, default={}
        The parameters that the user set.
    label : str, default=""
        Its name in the result tables. If empty, that is `name` with `params` in brackets.
    grid : list of dict, default=[]
        Parameter grids, each cell of which becomes a separate component. Several grids are concatenated.
    tune : list of dict, default=[]
        Parameter grids from which this one component chooses, within the training rows.
    instance : object, default=None
        The Python object, if one was passed.
    kind : str, default=""
        The registry kind of a built-in object that was reduced to its `name`. Several kinds have a `knn` or an `auto`.

    Examples
    --------
    >>> spec = ComponentSpec.from_value({"name": "mifs[bins=5]", "grid": {"beta": [0, 1]}})
    >>> [cell.display_label for cell in spec.expand_grid()]
    ['mifs[bins=5,beta=0]', 'mifs[bins=5,beta=1]']
    """

    name: str
    params: Params = field(default_factory=dict)
    label: str = ""
    grid: ParameterGrids = field(default_factory=list)
    tune: ParameterGrids = field(default_factory=list)
    instance: object = None
    kind: str = ""
    _resolved: dict[type, ResolvedComponent[Any]] = field(default_factory=dict, init=False, repr=False)

    @staticmethod
    def from_value(value: object) -> ComponentSpec:
        """Make a spec from `name[key=value]`, a Python object, or a mapping with either as its `name`."""
        if isinstance(value, ComponentSpec):
            return value
        if isinstance(value, str):
            params = parse_bracket_notation(value)
            name = params.pop("name")
            return ComponentSpec(name).with_params(params)
        if isinstance(value, Mapping):
            if value.get("name") is None:
                raise InputError("a component needs a `name`")
            params = {str(key): item for key, item in value.items() if key != "name"}
            return ComponentSpec.from_value(value["name"]).with_params(params)
        return _make_instance_spec(value)

    def with_params(self, changes: Mapping[str, object]) -> ComponentSpec:
        """Return a copy with `changes` to its parameters, or to its `label`, `grid` or `tune`."""
        if not changes:
            return self
        new_params = {key: value for key, value in changes.items() if key not in _RESERVED_KEYS}
        return replace(
            self,
            params=self.params | new_params,
            label=str(changes.get("label", self.label) or ""),
            grid=_validate_grids(changes.get("grid", self.grid)),
            tune=_validate_grids(changes.get("tune", self.tune)),
        )

    @property
    def tuned_param_names(self) -> list[str]:
        """The distinct parameter names under `tune`."""
        return list(dict.fromkeys(name for grid in self.tune for name in grid))

    @property
    def display_label(self) -> str:
        """The label in the result tables."""
        if self.label:
            return self.label
        params = self.params
        if self.tune:
            params = params | {"tune": "+".join(self.tuned_param_names)}
        name_without_directory = re.split(r"[/\\]", self.name)[-1]
        return format_bracket_notation(name_without_directory, params)

    def expand_grid(self) -> list[ComponentSpec]:
        """Return one spec for each cell of `grid`."""
        if not self.grid:
            return [self]
        specs = []
        for cell in _list_grid_cells(self.grid):
            label = format_bracket_notation(self.label, cell) if self.label else ""
            specs.append(self.with_params({"label": label, **cell, "grid": []}))
        return specs

    def list_tuning_candidates(self) -> list[ComponentSpec]:
        """Return one spec for each cell of `tune`, labelled with that cell."""
        name = self.display_label.partition("[")[0]
        cells = _list_grid_cells(self.tune)
        candidates = []
        for cell, display_cell in zip(cells, shorten_code_paths(cells), strict=True):
            label = format_bracket_notation(name, display_cell)
            candidates.append(self.with_params({"label": label, **cell, "tune": []}))
        return candidates

    def build_component[C: Component](self, base: type[C]) -> ResolvedComponent[C]:
        """Construct the component as a subclass of `base`, ignoring `tune`. The result is cached on the spec."""
        if base in self._resolved:
            return self._resolved[base]
        if self.kind not in ("", base.registry_kind):
            raise InputError(f"expected a {base.registry_kind}, not the {self.kind} {self.display_label}")
        is_registered = self.instance is None and not user_code.is_code_reference(self.name)
        registered_class = get_registered_class(base, self.name) if is_registered else None
        fingerprints: list[str] = []
        with wrap_user_errors(f"{base.registry_kind} {self.display_label}"):
            instance = self._create_instance(registered_class, fingerprints)
            component = resolve_component(base, instance)

        # A scalar is stored as validation normalised it, and any other value as the user wrote it.
        params = _get_stored_params(instance)
        for name, value in self.params.items():
            if not _is_scalar(params.get(name)):
                params[name] = _to_config_value(value)
        key = compute_digest(self.name, params, fingerprints)
        self._resolved[base] = ResolvedComponent(self.display_label, key, component, params)
        return self._resolved[base]

    def _create_instance(self, registered_class: type | None, fingerprints: list[str]) -> object:
        """Load the code and apply `params`. The fingerprint of all loaded code is appended to `fingerprints`."""
        target: object = registered_class
        fingerprint = ""
        instance_params: Params = {}
        if self.instance is not None:
            register_by_value(self.instance)
            target = self.instance
            fingerprint = (
                uuid4().hex
            )  # a change to an object's code cannot be detected, so it is never cached
            instance_params = _get_non_default_params(self.instance)
        elif registered_class is None:
            target, fingerprint = user_code.load_reference(self.name)
        fingerprints.append(fingerprint)

        changed_params = {}
        for name, value in self.params.items():
            if name not in instance_params or instance_params[name] != value:
                changed_params[name] = _load_param_value(value, fingerprints)
        return _apply_params(target, changed_params)


def resolve_component[C: Component](base: type[C], value: object) -> C:
    """Convert a parameter's `value` to a component.

    Parameters
    ----------
    base : type
        The base class of the expected kind, such as `Classifier`.
    value : str, mapping or object
        Bracket notation, a config's mapping, an instance of `base`, or a user's object to wrap in an adapter.

    Returns
    -------
    component : instance of `base`
        With validated parameters.
    """
    if isinstance(value, str | Mapping):
        spec = ComponentSpec.from_value(value)
        if spec.grid or spec.tune:
            raise InputError("a component inside a setting takes neither `grid` nor `tune`")
        return spec.build_component(base).component
    component = value if isinstance(value, base) else cast(C, base.adapt_object(value))
    component.validate_params()
    return component


def compute_digest(*values: object) -> str:
    """Compute a short hexadecimal hash of `values`. One that JSON cannot represent is hashed by its `repr`."""
    serialized = json.dumps(values, sort_keys=True, default=repr)
    return sha256(serialized.encode()).hexdigest()[:_DIGEST_LENGTH]


def _make_instance_spec(instance: object) -> ComponentSpec:
    """Make the spec of a Python object. A built-in component without nested objects needs only its name."""
    reference = _get_code_reference(instance)
    params = _get_non_default_params(instance)
    kind, registered_name = _find_registered_name(reference)
    has_nested_object = any(isinstance(value, dict) for value in params.values())
    if registered_name and not has_nested_object:
        return ComponentSpec(registered_name, params, kind=kind)
    short_name = registered_name or reference.rpartition(":")[2]
    label = format_bracket_notation(short_name, _remove_module_names(params))
    return ComponentSpec(registered_name or reference, params, label, instance=instance)


def _find_registered_name(reference: str) -> tuple[str, str]:
    """Return the registry's kind and name for the class `module:Name`. Both are empty if it is not built in."""
    for kind, entries in REGISTRY.items():
        for name, entry in entries.items():
            if reference == f"fuzzysel.{entry.import_path}":
                return kind, name
    return "", ""


def _load_param_value(value: object, fingerprints: list[str]) -> object:
    """Replace each code reference in a parameter's `value`, such as RFE's `estimator`, by its object."""
    if spec := _parse_spec_with_code(value):
        if user_code.is_code_reference(spec.name):
            return spec._create_instance(None, fingerprints)
        params = {name: _load_param_value(item, fingerprints) for name, item in spec.params.items()}
        return {"name": spec.name} | params
    is_object = not isinstance(value, dict) and isinstance(_to_config_value(value), dict)
    if is_object:
        return ComponentSpec("", instance=value)._create_instance(None, fingerprints)
    if isinstance(value, list):
        return [_load_param_value(item, fingerprints) for item in value]
    return value


def _parse_spec_with_code(value: object) -> ComponentSpec | None:
    """Parse a parameter's `value` as a spec if it has a code reference at any depth. Otherwise return None."""
    name = value.get("name") if isinstance(value, dict) else value
    if not isinstance(name, str) or not _CODE_REFERENCE_SUFFIX.search(str(value)):
        return None
    spec = ComponentSpec.from_value(value)
    if user_code.is_code_reference(spec.name) or any(map(_parse_spec_with_code, spec.params.values())):
        return spec
    return None


def _validate_grids(value: object) -> ParameterGrids:
    """Convert the `value` of `grid` or `tune` to a list of grids, each with a list of values for each parameter."""
    raw_grids = [value] if isinstance(value, dict) else value
    if not isinstance(raw_grids, list) or not all(isinstance(grid, dict) for grid in raw_grids):
        raise InputError(
            f"`grid` and `tune` take settings with their values, as in {{alpha: [0.1, 0.2]}}, not {value!r}"
        )
    grids = []
    n_cells = 0
    for raw_grid in raw_grids:
        grid = {name: values if isinstance(values, list) else [values] for name, values in raw_grid.items()}
        for name, values in grid.items():
            if not values:
                raise InputError(f"the setting {name!r} has no values to try")
        n_cells += prod(map(len, grid.values()))
        grids.append(grid)
    if n_cells > _MAX_GRID_CELLS:
        raise InputError(f"`grid` or `tune` has {n_cells:,} cells; the limit is {_MAX_GRID_CELLS:,}")
    return grids


def _list_grid_cells(grids: ParameterGrids) -> list[Params]:
    """List every combination of values in each of `grids`, or one empty cell if there is no grid."""
    cells = []
    for grid in grids or [{}]:
        for values in product(*grid.values()):
            cells.append(dict(zip(grid, values, strict=True)))
    return cells


def _apply_params(target: Any, params: Params) -> object:
    """Apply `params` to `target`: construct a class, clone an estimator, or bind a function's keywords."""
    if inspect.isclass(target):
        if issubclass(target, Component) and params.keys() <= get_default_params(target).keys():
            return configure_component(target, params)
        _check_keywords(target, params)
        return target(**params)
    if not params:
        return target
    if hasattr(target, "fit"):
        return clone(target).set_params(**params)
    if not callable(target):
        raise InputError(
            f"{', '.join(params)} cannot be changed here; construct the object with its settings"
        )
    _check_keywords(target, params)
    return partial(target, **params)


def _check_keywords(function: Any, params: Params) -> None:
    """Raise InputError if `function` does not accept one of `params`."""
    if not params:  # a built-in callable may have no signature
        return
    parameters = get_parameters(function)
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return
    for name in params:
        if name not in parameters:
            raise make_unknown_name_error("setting", name, parameters)


def _get_stored_params(instance: object) -> Params:
    """Return the parameters of a component `instance` as a config stores them, including defaults."""
    params = {}
    for name in get_default_params(type(instance)):
        value = _to_config_value(getattr(instance, name))
        if value is not None or name not in _COMMON_ESTIMATOR_PARAMS:
            params[name] = value
    return params


def _get_code_reference(value: Any) -> str:
    """Return `module:Name` for a class or a function, or for the class of any other `value`."""
    definition = value.func if isinstance(value, partial) else value
    if not hasattr(definition, "__qualname__"):
        definition = type(definition)
    return f"{definition.__module__}:{definition.__name__}"


def _get_non_default_params(instance: object) -> Params:
    """Return the parameters of `instance` that differ from their defaults, as a config stores them."""
    if isinstance(instance, partial):
        return {name: _to_config_value(value) for name, value in instance.keywords.items()}
    has_params = (
        isinstance(instance, Component) or hasattr(instance, "get_params") or hasattr(instance, "split")
    )
    if inspect.isclass(instance) or not has_params:
        return {}
    # scikit-learn's repeated splitters keep n_splits in `cvargs`.
    attributes = vars(instance) | getattr(instance, "cvargs", {})
    params = {}
    for name, parameter in get_parameters(type(instance)).items():
        if name not in attributes or name in _RESERVED_KEYS:
            continue
        value = _to_config_value(attributes[name])
        if repr(value) != repr(_to_config_value(parameter.default)):
            params[name] = value
    return params


def _is_scalar(value: object) -> bool:
    return isinstance(value, bool | int | float | str)


def _to_config_value(value: Any) -> object:
    """Convert `value` to scalars, lists and dicts. An object becomes a mapping of its `name` and parameters."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if value is None or _is_scalar(value):
        return value
    if isinstance(value, list | tuple):
        return [_to_config_value(item) for item in value]
    if isinstance(value, dict):
        return {_to_config_value(key): _to_config_value(item) for key, item in value.items()}
    return {"name": _get_code_reference(value), **_get_non_default_params(value)}


def _remove_module_names(value: Any) -> Any:
    """Shorten each `module:Name` under a `name` key of `value` to `Name`, at any depth."""
    if isinstance(value, list):
        return [_remove_module_names(item) for item in value]
    if not isinstance(value, dict):
        return value
    shortened = {}
    for key, item in value.items():
        shortened[key] = str(item).rpartition(":")[2] if key == "name" else _remove_module_names(item)
    return shortened
