"""Pickling components, and the user code in them, for other processes."""

import io
import sys
from annotationlib import Format, ForwardRef, get_annotations
from contextlib import suppress
from inspect import isfunction
from types import LazyImportType, ModuleType
from typing import Any

import cloudpickle

from fuzzysel.core.module_sources import is_user_module

_by_value_modules: dict[str, ModuleType] = {}


class _Pickler(cloudpickle.Pickler):
    """cloudpickle, extended to the lazy imports and deferred annotations of code that is pickled by value."""

    def reducer_override(self, value: Any) -> Any:
        if type(value) is LazyImportType:
            return _return_argument, (value.resolve(),)
        if type(value) is ForwardRef:  # which holds its whole module
            return str, (value.__forward_arg__,)
        if isfunction(value):
            try:
                get_annotations(value)
            except NameError:  # a name under TYPE_CHECKING
                value.__annotations__ = get_annotations(value, format=Format.STRING)
        return super().reducer_override(value)


def serialize_value(value: object) -> bytes:
    """Pickle `value`: importable code by reference, and other code by value."""
    buffer = io.BytesIO()
    _Pickler(buffer).dump(value)
    return buffer.getvalue()


def register_by_value(component: object) -> None:
    """Pickle the user's module that defines `component` by value.

    An object passed from Python may depend on globals that were set after its module was imported, which a worker
    would lose by importing the module again.
    """
    module_name = getattr(component, "__module__", None) or ""
    if is_user_module(module_name):
        _by_value_modules[module_name] = sys.modules[module_name]
        cloudpickle.register_pickle_by_value(sys.modules[module_name])


def unregister_by_value() -> None:
    """Undo every `register_by_value`, so that a later command imports those modules by name."""
    while _by_value_modules:
        with suppress(ValueError):  # the user has unregistered it
            cloudpickle.unregister_pickle_by_value(_by_value_modules.popitem()[1])


def _return_argument(value: object) -> object:
    return value
