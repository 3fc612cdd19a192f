"""Finished results, in SQLite. The cache is disposable: it holds no pickles, and is rebuilt if corrupt."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple, Self
from zlib import crc32

from fuzzysel.core.errors import RunError, wrap_write_errors
from fuzzysel.core.version import __version__

_NUMERICAL_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "numba")
_LOCK_TIMEOUT_SECONDS = 5.0
_LOCKED_ERROR_CODES = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)
# SQLITE_ERROR is what a statement gives on a table that lacks one of its columns.
_CORRUPTION_ERROR_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)

# With an exclusive lock the write-ahead log needs no shared memory, and so works on network disks too.
_SCHEMA = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS results (
    data TEXT, selector TEXT, evaluator TEXT, options TEXT, fold INTEGER, value BLOB, checksum INTEGER,
    UNIQUE (data, selector, evaluator, options, fold)
);
CREATE TABLE IF NOT EXISTS unfinished (component TEXT UNIQUE);
SELECT data, selector, evaluator, options, fold, value, checksum FROM results LIMIT 1;
SELECT component FROM unfinished LIMIT 1;
"""


class ResultKey(NamedTuple):
    """What a result depends on, apart from its fold. Each field is a digest.

    Attributes
    ----------
    data : str
        The dataset, the seed, the allowed leaks and the noise.
    selector : str
        The selector with its settings, subset sizes and preprocessing.
    evaluator : str
        The classifier or subset metric that is applied to the ranking. Empty for the ranking itself.
    options : str
        What else the evaluator's result depends on.
    """

    data: str
    selector: str
    evaluator: str = ""
    options: str = ""


class CacheEntry(NamedTuple):
    """An encoded ranking, predictions or metric values in one fold."""

    key: ResultKey
    fold_key: int
    value: bytes


class _CorruptCacheError(sqlite3.DatabaseError):
    """The cache's file is damaged, as opposed to locked or unreadable."""


@cache
def get_versions() -> dict[str, str]:
    """Return the versions of fuzzysel and of the libraries that its results depend on."""
    return {"fuzzysel": __version__} | {name: version(name) for name in _NUMERICAL_LIBRARIES}


@cache
def compute_code_fingerprint() -> str:
    """Compute a digest that changes with any edit to the code that computes results."""
    package_directory = Path(__file__).parents[1]
    fingerprint = sha256()
    for path in sorted(package_directory.rglob("*.py")):
        if path.relative_to(package_directory).parts[0] not in ("cli", "reports", "datasets"):
            fingerprint.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return fingerprint.hexdigest()[:16]


class ResultCache:
    """Results by key and fold.

    Parameters
    ----------
    directory : Path or None
        The cache directory inside an output directory. With None the cache is in memory.
    """

    def __init__(self, directory: Path | None = None) -> None:
        self._output_directory = directory and directory.parent
        with wrap_write_errors(self._output_directory, sqlite3.Error):
            self._connection = (
                _connect_database(":memory:") if directory is None else _open_database(directory)
            )

    @classmethod
    def load_copy(cls, directory: Path) -> Self:
        """Copy the cache in `directory` into memory. The copy is empty if that is absent, corrupt or in use."""
        copy = cls()
        path = _get_database_path(directory)
        if path.is_file():
            with suppress(sqlite3.Error, RunError), closing(_connect_database(path, timeout=0)) as stored:
                stored.backup(copy._connection)
        return copy

    def get(self, key: ResultKey) -> dict[int, bytes]:
        """Return the intact values under `key`, by fold key."""
        query = """
            SELECT fold, CAST(value AS BLOB), checksum FROM results
            WHERE data = ? AND selector = ? AND evaluator = ? AND options = ?
        """
        with self._begin_transaction():
            return {
                fold_key: value
                for fold_key, value, checksum in self._connection.execute(query, key)
                if value is not None and checksum == _compute_checksum(key, fold_key, value)
            }

    def store_results(self, results: Iterable[CacheEntry]) -> None:
        """Store all of `results`, or none."""
        rows = (
            (*key, fold_key, value, _compute_checksum(key, fold_key, value))
            for key, fold_key, value in results
        )
        with self._begin_transaction():
            self._connection.executemany("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def discard_finished(self, component_keys: Iterable[str]) -> None:
        """Delete the results of each component, unless an interrupted run left them.

        What is stored for these components from now on is kept for a resumed run, until `mark_finished`.
        """
        with self._begin_transaction():
            for key in component_keys:
                if self._connection.execute("INSERT OR IGNORE INTO unfinished VALUES (?)", [key]).rowcount:
                    self._connection.execute("DELETE FROM results WHERE ? IN (selector, evaluator)", [key])

    def mark_finished(self) -> None:
        """Record that no run is left to resume."""
        with self._begin_transaction():
            self._connection.execute("DELETE FROM unfinished")

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _begin_transaction(self) -> Iterator[None]:
        with wrap_write_errors(self._output_directory, sqlite3.Error), self._connection:
            yield


def _get_database_path(directory: Path) -> Path:
    release = f"{compute_code_fingerprint()}{get_versions()}"
    return directory / f"{sha256(release.encode()).hexdigest()[:16]}.sqlite"


def _open_database(directory: Path) -> sqlite3.Connection:
    path = _get_database_path(directory)
    for other_path in directory.glob("*.sqlite*"):
        if not other_path.name.startswith(path.name):  # written by other code, so no result in it is valid
            other_path.unlink()
    try:
        return _connect_database(path)
    except _CorruptCacheError:
        for corrupt_path in directory.glob("*.sqlite*"):
            corrupt_path.unlink()
        return _connect_database(path)


def _connect_database(path: Path | str, timeout: float | None = None) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=_LOCK_TIMEOUT_SECONDS if timeout is None else timeout)
    try:
        connection.executescript(_SCHEMA)
        if connection.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
            raise _CorruptCacheError("the integrity check failed")
    except (sqlite3.Error, UnicodeDecodeError) as error:
        connection.close()
        error_code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF  # the primary code
        if error_code in _LOCKED_ERROR_CODES:
            raise RunError(
                f"the cache {path} is locked by another program. Its results are kept; close that program and run"
                " the same command"
            ) from error
        if error_code in _CORRUPTION_ERROR_CODES:
            raise _CorruptCacheError(str(error)) from error
        raise
    return connection


def _compute_checksum(key: ResultKey, fold_key: int, value: bytes) -> int:
    return crc32(value, crc32(f"{' '.join(key)} {fold_key}".encode()))
