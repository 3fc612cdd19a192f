"""Recognising user code, and keeping it out of the process that writes the results."""

import io
import os
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from inspect import isclass, isroutine
from typing import Any, cast

from fuzzysel.core.errors import WorkerCrashError
from fuzzysel.core.module_sources import is_trusted_module
from fuzzysel.core.worker_process import WorkerProcess


class _IsolatedProcess(WorkerProcess):
    """The process for one command's user code."""

    def __init__(self) -> None:
        super().__init__()
        # By id. Each entry holds its component, so that the id is not reused.
        self._checked_components: dict[int, tuple[object, bool]] = {}

    def is_required_for(self, component: object) -> bool:
        if id(component) not in self._checked_components:
            self._checked_components[id(component)] = component, contains_user_code(component)
        return self._checked_components[id(component)][1]


class _UserCodeDetector(pickle.Pickler):
    """Visits every part of an object, and raises at the first one from a module that is not trusted."""

    def reducer_override(self, value: object) -> Any:
        definition = value if isclass(value) or isroutine(value) else type(value)
        if not is_trusted_module(definition.__module__ or "builtins"):
            raise pickle.PicklingError
        return NotImplemented


_isolated_process: ContextVar[_IsolatedProcess | None] = ContextVar("isolated_process", default=None)


def contains_user_code(component: object) -> bool:
    """Return whether `component` holds, at any depth, code from outside fuzzysel and the libraries under it."""
    try:
        _UserCodeDetector(io.BytesIO()).dump(component)
    except Exception:
        return True
    return False


@contextmanager
def isolate_user_code() -> Iterator[None]:
    """Provide a process for user code, unless FUZZYSEL_IN_PROCESS is set. It starts on first use."""
    process = None if os.environ.get("FUZZYSEL_IN_PROCESS") else _IsolatedProcess()
    try:
        with _isolated_process.set(process):
            yield
    finally:
        if process:
            process.stop()


def get_isolated_process() -> WorkerProcess | None:
    """Return the process in which user code must run, or None if it may run in this one."""
    return _isolated_process.get()


def run_isolated[Function: Callable[..., Any]](function: Function) -> Function:
    """Decorate `function` so that it runs in the isolated process if its first argument contains user code."""

    @wraps(function)
    def wrapper(component: object, *args: object, **kwargs: object) -> Any:
        process = _isolated_process.get()
        if process is None or not process.is_required_for(component):
            return function(component, *args, **kwargs)
        try:
            return process.call(_call_on_component, wrapper, args, kwargs, component=component)
        except WorkerCrashError as crash:
            crash.task_key = component
            raise

    return cast(Function, wrapper)


def _call_on_component(function: Callable[..., Any], args: Any, kwargs: Any, component: object) -> Any:
    return function(component, *args, **kwargs)
