"""Importing `path/to/file.py:Name` and `package.module:Name` as ordinary modules.

A file is imported under its own name, with its directory on `sys.path`. Worker processes, the user's own process
pools and numba's cache can therefore all import it again.
"""

import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from importlib import import_module, invalidate_caches
from pathlib import Path
from types import ModuleType
from typing import Any

lazy import psutil

from fuzzysel.core.errors import InputError, format_exception, make_unknown_name_error
from fuzzysel.core.isolation import contains_user_code, get_isolated_process, isolate_user_code
from fuzzysel.core.module_sources import (
    find_module_files,
    find_module_spec,
    is_trusted_module,
    is_user_module,
    is_user_source,
    remove_stale_bytecode,
)
from fuzzysel.core.serialization import unregister_by_value

# What the current or the latest command has loaded.
_source_files: dict[str, Path] = {}  # the user's files, by module name
_imported_by_user: set[str] = set()  # those of them that were in sys.modules before
_fingerprints: dict[str, str] = {}  # of the modules that references name
_added_directories: list[str] = []  # the entries that were added to sys.path


def is_code_reference(name: object) -> bool:
    """Return whether `name` has the form `file.py:Name` or `module:Name`."""
    return isinstance(name, str) and ":" in name and name.rpartition(":")[2].isidentifier()


def load_reference(reference: str) -> tuple[Any, str]:
    """Import the object that `reference` names.

    Parameters
    ----------
    reference : str
        `path/to/file.py:Name` or `package.module:Name`.

    Returns
    -------
    target : object
        The attribute `Name` of the module.
    fingerprint : str
        Changes with the module's source, and with that of the modules which it imports.
    """
    location, _, attribute_name = reference.rpartition(":")
    try:
        if location.endswith(".py"):
            module, fingerprint = _import_user_module(
                _make_file_importable(Path(location).resolve(strict=True))
            )
        elif is_trusted_module(location):
            module, fingerprint = import_module(location), ""
        else:
            _add_to_search_path(Path.cwd())
            module, fingerprint = _import_user_module(location)
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load {location}: {format_exception(error)}") from error
    if not hasattr(module, attribute_name):
        public_names = [name for name in dir(module) if not name.startswith("_")]
        raise make_unknown_name_error(f"name in {location}:", attribute_name, public_names)
    target = getattr(module, attribute_name)
    if fingerprint and not contains_user_code(target):
        # An estimator that the module configured runs no user code, so its results are kept like a built-in one's.
        # Its parameters may come from a file or the environment, which the source does not show.
        fingerprint += sha256(pickle.dumps(target)).hexdigest()[:16]
    return target, fingerprint


@contextmanager
def open_user_code_scope() -> Iterator[None]:
    """Run one command: import user code anew, as it may have been edited, and execute it in another process."""
    for module_name in _source_files.keys() - _imported_by_user:
        sys.modules.pop(module_name, None)
        package_name, _, attribute_name = module_name.rpartition(".")
        if package := sys.modules.get(package_name):
            # Otherwise `from package import module` would find the old module there.
            vars(package).pop(attribute_name, None)
    for directory in _added_directories:
        with suppress(ValueError):
            sys.path.remove(directory)
    for state in (_source_files, _imported_by_user, _fingerprints, _added_directories):
        state.clear()
    unregister_by_value()
    with isolate_user_code():
        yield


def get_source_files() -> dict[str, Path]:
    """Return the user's files that the current command has loaded, by module name."""
    return dict(_source_files)


def _make_file_importable(path: Path) -> str:
    """Extend `sys.path` so that the file at `path` can be imported, and return its module name.

    That is its stem, unless another module has that name, as for `selectors.py`. The directories above the file then
    serve as namespace packages, as in `project.selectors`.
    """
    _check_name_conflicts(path.parent)
    _add_to_search_path(path.parent)  # for the modules beside it
    for root in path.parents:
        parts = path.relative_to(root).with_suffix("").parts
        if "." in parts[0]:
            break
        module_name = ".".join(parts)
        was_added = _add_to_search_path(root)
        spec = None if is_trusted_module(module_name) else find_module_spec(module_name)
        if spec and spec.origin and Path(spec.origin).resolve() == path:
            _discard_if_edited(module_name, path)
            return module_name
        if was_added:
            sys.path.remove(_added_directories.pop())
    raise InputError(
        f"{path.stem!r} is not available as a module name; rename the file, with no dot before .py"
    )


def _check_name_conflicts(directory: Path) -> None:
    """Refuse code in `directory` if importing a file there would give another file that is already loaded."""
    for module_name, loaded_path in _source_files.items():
        package_name = module_name.partition(".")[0]
        for path in (directory / f"{package_name}.py", directory / package_name / "__init__.py"):
            if path.is_file() and not loaded_path.resolve().is_relative_to(directory):
                raise InputError(
                    f"{path} and {loaded_path} would both be imported as {package_name!r}; rename one of them"
                )


def _add_to_search_path(directory: Path) -> bool:
    """Append `directory` to `sys.path`, where it shadows no installed module. Return whether it was absent."""
    invalidate_caches()
    if str(directory) in sys.path:
        return False
    sys.path.append(str(directory))
    _added_directories.append(str(directory))
    return True


def _discard_if_edited(module_name: str, path: Path) -> None:
    """Unload a module that the user imported, if its file may have been edited since, as in a notebook."""
    if module_name not in _source_files and path.stat().st_mtime > psutil.Process().create_time():
        sys.modules.pop(module_name, None)


def _import_user_module(module_name: str) -> tuple[ModuleType, str]:
    """Import `module_name`, and return the module with the fingerprint of its sources."""
    if module_name not in _fingerprints:
        earlier_names = set(sys.modules)
        files = _register_source_files([module_name], earlier_names)
        if module_name not in earlier_names and (process := get_isolated_process()):
            process.call(_try_import, module_name)  # an import can crash the interpreter
        try:
            import_module(module_name)
        finally:
            # Imports that the syntax does not show, such as those after a change to sys.path.
            new_names = [name for name in sys.modules.keys() - earlier_names if is_user_module(name)]
            files |= _register_source_files(new_names, earlier_names)
        _fingerprints[module_name] = _compute_fingerprint(files)
    return import_module(module_name), _fingerprints[module_name]


def _compute_fingerprint(files: dict[str, Path]) -> str:
    fingerprint = sha256()
    for module_name, path in sorted(files.items()):
        # An installed package's files are rewritten whenever it is installed.
        state = path.read_bytes() if is_user_source(path) else str(path.stat().st_mtime_ns).encode()
        fingerprint.update(module_name.encode() + state)
    return fingerprint.hexdigest()[:16]


def _register_source_files(module_names: list[str], earlier_names: set[str]) -> dict[str, Path]:
    """Record the user's files behind `module_names`, and return all the files behind them."""
    files = find_module_files(module_names)
    for name, path in files.items():
        if name not in _source_files and is_user_source(path):
            remove_stale_bytecode(path)
            _source_files[name] = path
            if name in earlier_names:
                _imported_by_user.add(name)
    return files


def _try_import(module_name: str) -> None:
    import_module(module_name)
