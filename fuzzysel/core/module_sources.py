"""Finding the source files of user code without importing it."""

import ast
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.machinery import ModuleSpec
from importlib.util import cache_from_source, find_spec, resolve_name
from inspect import getattr_static
from pathlib import Path
from pkgutil import get_importer

# The packages that built-in components are made of. The cache is keyed by their versions.
_TRUSTED_PACKAGES = {
    "fuzzysel",
    "numpy",
    "pandas",
    "pyarrow",
    "pydantic",
    "scipy",
    "sklearn",
    *sys.stdlib_module_names,
}


def is_trusted_module(module_name: str) -> bool:
    """Return whether `module_name` is in fuzzysel, in a numerical library under it, or in the standard library."""
    return module_name.partition(".")[0] in _TRUSTED_PACKAGES


def is_user_source(path: Path) -> bool:
    """Return whether `path` is a Python file outside the standard library and every installed package."""
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    is_standard = path.is_relative_to(sysconfig.get_path("stdlib"))
    return path.suffix == ".py" and not is_installed and not is_standard and path.is_file()


def is_user_module(module_name: str) -> bool:
    """Return whether `module_name` is an imported module, other than the main script, that the user wrote."""
    if is_trusted_module(module_name) or module_name in ("__main__", "__mp_main__"):
        return False
    file_name = getattr_static(sys.modules.get(module_name), "__file__", None)  # getattr runs a lazy loader
    return isinstance(file_name, str) and is_user_source(Path(file_name))


def find_module_spec(module_name: str) -> ModuleSpec | None:
    """Locate `module_name`. Unlike `importlib.util.find_spec`, this does not import its parent packages."""
    package_name, *submodule_names = module_name.split(".")
    try:
        spec = find_spec(package_name)
    except ImportError, ValueError:  # ValueError: a module in sys.modules has no spec
        return None
    for submodule_name in submodule_names:
        if spec is None or spec.submodule_search_locations is None:
            return None
        spec = _find_submodule_spec(submodule_name, list(spec.submodule_search_locations))
    return spec


def find_module_files(module_names: Iterable[str]) -> dict[str, Path]:
    """Find the files of some modules, and of every module that a user's file among them imports.

    Imports inside functions and lazy imports count. Those of installed packages are not followed.

    Returns
    -------
    files : dict of str to Path
        Each file by its module's name. Trusted modules are left out.
    """
    files: dict[str, Path] = {}
    pending = list(module_names)
    visited = {""}
    while pending:
        module_name = pending.pop()
        if module_name in visited or is_trusted_module(module_name):
            continue
        visited.add(module_name)
        parent_name = module_name.rpartition(".")[0]
        pending.append(parent_name)
        spec = find_module_spec(module_name)
        if spec is None or spec.origin is None or not spec.has_location:
            continue
        path = files[module_name] = Path(spec.origin)
        if is_user_source(path):
            pending += _iter_imported_names(path, module_name if path.stem == "__init__" else parent_name)
    return files


def remove_stale_bytecode(source_path: Path) -> None:
    """Delete the bytecode of `source_path` unless it is newer than the source.

    Python validates bytecode by the source's size and its modification time in whole seconds, so it misses a
    second edit of the same length within one second.
    """
    bytecode_path = Path(cache_from_source(str(source_path)))
    with suppress(OSError):
        if bytecode_path.stat().st_mtime_ns <= source_path.stat().st_mtime_ns:
            bytecode_path.unlink()


def _find_submodule_spec(name: str, directories: list[str]) -> ModuleSpec | None:
    # The finder of one directory lists a namespace package's path without looking up its parent in sys.modules.
    finders = filter(None, map(get_importer, directories))
    return next(filter(None, (finder.find_spec(name) for finder in finders)), None)


def _iter_imported_names(path: Path, package_name: str) -> Iterator[str]:
    """Yield each name that the file at `path` may import as a module."""
    try:
        tree = ast.parse(path.read_bytes())
    except SyntaxError:  # reported if the module is ever imported
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):  # a relative import outside a package
                base_name = resolve_name("." * node.level + (node.module or ""), package_name)
                yield from (f"{base_name}.{alias.name}" for alias in node.names)
