"""Components: classes whose annotated attributes are validated parameters."""

from annotationlib import Format, get_annotations
from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, fields, is_dataclass
from functools import cache
from importlib import import_module
from inspect import Parameter, signature
from typing import Annotated, Any, ClassVar, dataclass_transform, get_type_hints

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

from fuzzysel.core.errors import InputError, make_unknown_name_error
from fuzzysel.core.registry import ADAPTERS, REGISTRY

PositiveInt = Annotated[int, Field(ge=1)]
IntAtLeastTwo = Annotated[int, Field(ge=2)]
PositiveFloat = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegativeFloat = Annotated[float, Field(ge=0, allow_inf_nan=False)]
UnitInterval = Annotated[float, Field(ge=0, le=1)]
RandomSeed = Annotated[int, Field(ge=0)] | None


@dataclass_transform(eq_default=False, kw_only_default=True)
class Component:
    """The base class of selectors, classifiers, protocols, metrics, tests and generators.

    A subclass's annotated attributes become keyword-only constructor parameters, as scikit-learn requires.

    Examples
    --------
    >>> class Window(Component):
    ...     width: PositiveInt = 3
    >>> Window(width=0).validate_params()
    Traceback (most recent call last):
    fuzzysel.core.errors.InputError: width should be greater than or equal to 1, not 0
    """

    registry_kind: ClassVar[str]  # set by the base class of each kind

    def __init_subclass__(cls, **options: object) -> None:
        super().__init_subclass__(**options)
        if "__init__" not in vars(cls) and get_annotations(cls, format=Format.FORWARDREF):
            dataclass(cls, repr=False, eq=False, kw_only=True)
            # scikit-learn reads this signature, which must not raise for a name under TYPE_CHECKING.
            cls.__init__.__annotations__ = get_annotations(cls.__init__, format=Format.FORWARDREF)

    @classmethod
    def adapt_object(cls, user_object: object) -> Component:
        """Wrap a user's function or object in a component of this kind."""
        if cls.registry_kind not in ADAPTERS:
            raise InputError(f"expected a subclass of {cls.__name__}, not {type(user_object).__name__}")
        make_adapter = _import_object(ADAPTERS[cls.registry_kind])
        component: Component = make_adapter(user_object)
        return component

    def validate_params(self) -> None:
        """Raise InputError if a parameter's value does not satisfy its annotation."""
        for name in get_default_params(type(self)):
            value = getattr(self, name)
            if isinstance(value, np.generic):
                value = value.item()
            _validate_param(type(self), name, value, strict=True)


def get_default_params(cls: type) -> dict[str, object]:
    """Return the default of each parameter of the component class `cls`, by name."""
    if not is_dataclass(cls):
        return {}
    return {field.name: field.default for field in fields(cls) if field.default is not MISSING}


def configure_component[C: Component](cls: type[C], params: Mapping[str, object]) -> C:
    """Construct `cls` with `params`, converting each value from its form in a config to its annotated type."""
    default_params = get_default_params(cls)
    for name in params:
        if name not in default_params:
            raise make_unknown_name_error("setting", name, default_params)
    converted_params = {
        name: _validate_param(cls, name, value, strict=False) for name, value in params.items()
    }
    component = cls(**converted_params)
    component.validate_params()
    return component


def get_registered_class[C: Component](base: type[C], name: str) -> type[C]:
    """Import the subclass of `base` that the registry lists under `name`."""
    entries = REGISTRY[base.registry_kind]
    if name not in entries:
        hint = " (a class is named with its module, as module:Name)" if name[:1].isupper() else ""
        raise InputError(f"{make_unknown_name_error(base.registry_kind, name, entries)}{hint}")
    cls: type[C] = _import_object(entries[name].import_path)
    return cls


def load_registered_classes(kind: str) -> dict[str, type]:
    """Import every class of this `kind` in the registry, and return them by name."""
    return {name: _import_object(entry.import_path) for name, entry in REGISTRY[kind].items()}


def make_unsupported_task_error(base: type[Component], label: str, task: str) -> InputError:
    """Make the error for the component `label`, which names the registered subclasses of `base` that support `task`."""
    kind = base.registry_kind
    names = []
    for name, cls in load_registered_classes(kind).items():
        if issubclass(cls, base) and task in getattr(cls, "supported_targets", ()):
            names.append(name)
    message = f"the {kind} {label} does not support {task}; choose from {', '.join(names)}"
    if label.partition("[")[0] not in REGISTRY[kind]:
        message += f", or add {task!r} to `supported_targets` if the class is your own"
    return InputError(message)


def _import_object(import_path: str) -> Any:
    """Import the object at `module:Name`, where the module is relative to the package."""
    module_name, attribute_name = import_path.split(":")
    return getattr(import_module(f"fuzzysel.{module_name}"), attribute_name)


def get_parameters(function: Callable[..., object]) -> Mapping[str, Parameter]:
    """Return the parameters of `function`, whose annotations may name types that only a type checker imports."""
    return signature(function, annotation_format=Format.FORWARDREF).parameters


def _validate_param(cls: type, name: str, value: object, strict: bool) -> object:
    """Validate `value` for the parameter `name` of `cls`, and return it, converted unless `strict`."""
    try:
        return _build_validators(cls)[name].validate_python(value, strict=strict)
    except ValidationError as error:
        messages = [
            details["msg"].removeprefix("Input should be ").partition(", got ")[0]
            for details in error.errors()
        ]
        expected = " or ".join(dict.fromkeys(messages))
        raise InputError(f"{name} should be {expected}, not {value!r}") from None


@cache
def _build_validators(cls: type) -> dict[str, TypeAdapter[Any]]:
    """Build a validator for each parameter. One whose annotation is undefined at run time accepts any value."""
    hints = get_type_hints(cls, include_extras=True, format=Format.FORWARDREF)
    validators: dict[str, TypeAdapter[Any]] = {}
    for name in get_default_params(cls):
        validator: TypeAdapter[Any] = TypeAdapter(
            hints.get(name, Any), config={"arbitrary_types_allowed": True}
        )
        validators[name] = validator if validator.pydantic_complete else TypeAdapter(Any)
    return validators
