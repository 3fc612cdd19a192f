"""Locating a named dataset: in FUZZYSEL_DATA, in the package, in the user's cache, or else by a download."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from fuzzysel.core.errors import InputError, RunError, make_unknown_name_error
from fuzzysel.core.files import write_file_atomically
from fuzzysel.core.notes import Note
from fuzzysel.datasets.catalog import BUNDLED_DIRECTORY, CATALOG, CatalogDataset, is_uci_name
from fuzzysel.datasets.download import download_dataset, export_sklearn_dataset, format_offline_hint
from fuzzysel.datasets.options import ReadOptions
from fuzzysel.datasets.readers.delimited import read_delimited
from fuzzysel.datasets.readers.files import read_file
from fuzzysel.datasets.table import RawTable
from fuzzysel.datasets.uci import download_uci
from fuzzysel.datasets.verify import compute_table_checksum, describe_catalog_mismatch


def fetch_dataset(
    name: str, to: Path | str | None = None, notify: Callable[[Note], object] | None = None
) -> Path:
    """Return the local file of a named dataset, downloading it if necessary.

    Parameters
    ----------
    name : str
        A catalog name or `uci:ID`.
    to : path, optional
        A directory to copy the file into, for use as FUZZYSEL_DATA. An existing file is never replaced.
    notify : callable, optional
        Called with each `Note` on a catalog dataset, such as that its values differ from the catalog's.

    Returns
    -------
    path : Path
        The CSV file, or its copy in `to`.

    Raises
    ------
    InputError
        If `name` is unknown, or `to` has a file of that name with other data.
    RunError
        If the download fails, FUZZYSEL_OFFLINE forbids it, or a file cannot be written.

    Examples
    --------
    >>> fetch_dataset("iris").name
    'iris.csv'
    """
    if is_uci_name(name):
        path, roles_path = fetch_uci_files(name)
        if to is not None:
            _copy_file(roles_path, to)
    else:
        catalog_path, table = load_catalog_table(name)
        path = catalog_path or _cache_sklearn_dataset(CATALOG[name])
        if notify:
            for note in table.notes:
                notify(note)
    return path if to is None else _copy_file(path, to)


def fetch_uci_files(name: str) -> tuple[Path, Path]:
    """Return the paths of the table and the column roles of `uci:ID`, downloading them if necessary."""
    stem = name.replace(":", "-")
    if path := _find_in_data_directory(stem):
        return path, path.with_name(f"{stem}.json")
    path = _get_cache_path(stem)
    roles_path = path.with_suffix(".json")
    if path.is_file() and roles_path.is_file():
        return path, roles_path
    hint = f"Run `fuzzysel fetch {name} --to DIRECTORY` where there is a network, and set FUZZYSEL_DATA to it"
    with _lock_download(name, path, hint):
        if not (
            path.is_file() and roles_path.is_file()
        ):  # another process may have downloaded them meanwhile
            table_data, roles_data = download_uci(name, hint)
            _write_cache_entry({path: table_data, roles_path: roles_data})
    return path, roles_path


def load_catalog_table(name: str) -> tuple[Path | None, RawTable]:
    """Return the path and the table of a catalog dataset. The table notes any difference from the catalog.

    The path is None if the table comes from scikit-learn.
    """
    if name not in CATALOG:
        raise make_unknown_name_error("dataset", name, CATALOG)
    entry = CATALOG[name]
    path = _find_in_data_directory(name)
    if path is None and entry.is_bundled:
        path = BUNDLED_DIRECTORY / f"{name}.csv"
    if path is not None:
        table = _read_table(path)
    elif entry.sklearn:
        table = read_delimited(export_sklearn_dataset(entry), name, ReadOptions(), header=True)
    else:
        path, table = _load_or_download(entry)
    if compute_table_checksum(table) != entry.checksum:
        cause = describe_catalog_mismatch(entry, table) or "some values or names are not the same"
        origin = str(path or "scikit-learn's copy")
        table = table.with_notes(Note("catalog_mismatch", path=origin, dataset=name, cause=cause))
    return path, table


def _copy_file(path: Path, directory: Path | str) -> Path:
    """Copy `path` into `directory`, and return the copy. An existing file is never replaced."""
    destination = Path(directory).expanduser() / path.name
    data = path.read_bytes()
    try:
        if not destination.exists():
            destination.parent.mkdir(parents=True, exist_ok=True)
            write_file_atomically(destination, [data])
        elif destination.read_bytes() != data and not _has_equal_values(destination, path):
            raise InputError(
                f"{destination} exists and holds other data; remove it, or choose another directory"
            )
    except OSError as error:
        raise RunError(f"cannot write {destination}: {error.strerror}") from error
    return destination


def _has_equal_values(first_path: Path, second_path: Path) -> bool:
    return compute_table_checksum(_read_table(first_path)) == compute_table_checksum(_read_table(second_path))


def _find_in_data_directory(stem: str) -> Path | None:
    """Return the file `stem`.csv or `stem`.csv.gz in FUZZYSEL_DATA, if there is one."""
    variable = os.environ.get("FUZZYSEL_DATA")
    if not variable:
        return None
    directory = Path(variable).expanduser()
    if not directory.is_dir():
        raise InputError(f"FUZZYSEL_DATA={directory} is not a directory; correct or unset it")
    for path in (directory / f"{stem}.csv", directory / f"{stem}.csv.gz"):
        if path.is_file():
            return path
    return None


def _load_or_download(entry: CatalogDataset) -> tuple[Path, RawTable]:
    """Return the cached copy of `entry`, after downloading it if it is absent or corrupt."""
    path = _get_cache_path(entry.name)
    if table := _read_valid_table(entry, path):
        return path, table
    with _lock_download(entry.name, path, format_offline_hint(entry)):
        if table := _read_valid_table(entry, path):  # another process downloaded it meanwhile
            return path, table
        _write_cache_entry({path: download_dataset(entry)})
    note = Note(
        "dataset_downloaded", dataset=entry.name, credit=entry.credit, licence=entry.licence, path=str(path)
    )
    return path, _read_table(path).with_notes(note)


def _cache_sklearn_dataset(entry: CatalogDataset) -> Path:
    """Write scikit-learn's copy of `entry` to the cache, and return its path."""
    path = _get_cache_path(entry.name)
    with _lock_cache_entry(path):
        _write_cache_entry({path: export_sklearn_dataset(entry)})
    return path


def _get_cache_path(stem: str) -> Path:
    directory = os.environ.get("FUZZYSEL_CACHE") or user_cache_path("fuzzysel")
    return Path(directory).expanduser() / f"{stem}.csv"


@contextmanager
def _lock_download(name: str, path: Path, hint: str) -> Iterator[None]:
    """Let one process at a time download into `path`. Raise RunError if FUZZYSEL_OFFLINE is set."""
    if os.environ.get("FUZZYSEL_OFFLINE", "0") not in ("", "0"):
        raise RunError(f"{name} needs a download, which FUZZYSEL_OFFLINE forbids. {hint}")
    with _lock_cache_entry(path):
        yield


@contextmanager
def _lock_cache_entry(path: Path) -> Iterator[None]:
    """Let one process at a time write `path`. Raise RunError if it cannot be written."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            yield
    except OSError as error:
        raise RunError(
            f"cannot write {path}: {error.strerror}; set FUZZYSEL_CACHE to another directory"
        ) from error


def _read_valid_table(entry: CatalogDataset, path: Path) -> RawTable | None:
    """Return the table in `path`, or None if it is absent, unreadable or inconsistent with `entry`."""
    try:
        table = _read_table(path)
    except InputError:
        return None
    return None if describe_catalog_mismatch(entry, table) else table


def _read_table(path: Path) -> RawTable:
    return read_file(path, ReadOptions(), header=True)


def _write_cache_entry(files: dict[Path, bytes]) -> None:
    """Replace a missing, incomplete or corrupt cache entry with `files`, which maps paths to contents."""
    for path in files:
        path.unlink(missing_ok=True)  # so that a symbolic link is replaced, and its target is not
    for path, data in files.items():
        write_file_atomically(path, [data])
