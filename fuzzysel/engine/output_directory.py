"""The output directory. Its manifest lists the files that fuzzysel wrote, and no other file is modified."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath

from filelock import FileLock, Timeout

from fuzzysel.core.errors import InputError, RunError, wrap_write_errors

MANIFEST_FILE_NAME = "fuzzysel-files.txt"
CACHE_DIRECTORY_NAME = ".fuzzysel-cache"
_RECORD_FILE_NAME = "run.json"


class OutputDirectory:
    """The directory `path`, with its manifest and cache. Use `open_output_directory` to lock it for writing."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.cache_directory = path / CACHE_DIRECTORY_NAME

    def read_manifest(self) -> set[str]:
        """Read the relative paths of the files that earlier runs wrote. Paths outside the directory are ignored."""
        manifest_path = self.path / MANIFEST_FILE_NAME
        with wrap_write_errors(self.path):
            names = (
                manifest_path.read_text("utf-8", "replace").splitlines() if manifest_path.is_file() else []
            )
        root = self.path.resolve()
        return {name for name in names if name and (root / name).resolve().is_relative_to(root)}

    def check_replaceable(self, names: Iterable[str], inputs: Iterable[Path] = ()) -> None:
        """Raise an InputError if writing `names` would replace a file that is not in the manifest, or an input."""
        manifest = self.read_manifest()
        for name in sorted(set(names) - manifest):
            if conflict := self._find_conflicting_path(name):
                raise InputError(f"{conflict} was not written by fuzzysel; move it, or choose another --out")
        manifest_paths = {(self.path / name).resolve() for name in manifest}
        for path in map(Path.resolve, inputs):
            if path in manifest_paths:
                raise InputError(f"{path} is this run's input, and would be replaced; choose another --out")

    def publish_files(
        self, files: dict[str, bytes], should_replace: Callable[[str], object] = lambda name: True
    ) -> None:
        """Replace the files of earlier runs. No file is ever partly written, and an error rolls all of them back.

        Parameters
        ----------
        files : dict of str to bytes
            The contents of each file, by its relative path.
        should_replace : callable, optional
            Takes the relative path of an earlier file, and returns whether to remove it. By default all are removed.
        """
        self.check_replaceable(files)
        old_names = self.read_manifest()
        stale_names = set(filter(should_replace, old_names))
        staging = self.cache_directory / "staging"
        shutil.rmtree(staging, ignore_errors=True)
        with wrap_write_errors(self.path), ExitStack() as cleanup:
            staging.mkdir()
            cleanup.callback(shutil.rmtree, staging, ignore_errors=True)
            staged_paths = {name: staging / str(index) for index, name in enumerate(files)}
            for name, contents in files.items():
                staged_paths[name].write_bytes(contents)
            with ExitStack() as rollback:
                self._write_manifest(old_names | files.keys(), staging)
                rollback.callback(self._write_manifest, old_names, staging)
                self._swap_files(stale_names, staged_paths, staging, rollback)
                rollback.pop_all()
            self._write_manifest((old_names - stale_names) | files.keys(), staging)
        self._remove_empty_parents(stale_names)

    def _find_conflicting_path(self, name: str) -> Path | None:
        """Return the existing path that prevents creating `name`: itself, or a parent that is not a directory."""
        path = self.path / name
        for parent in path.parents:
            if parent.is_relative_to(self.path) and parent.exists() and not parent.is_dir():
                return parent
        return path if path.is_symlink() or path.exists() else None

    def _swap_files(
        self, stale_names: set[str], staged_paths: dict[str, Path], staging: Path, rollback: ExitStack
    ) -> None:
        """Move the old files into `staging`, and the staged files out of it.

        run.json is removed first and written last, so a directory that contains it is complete.
        """
        removed_names = sorted(stale_names | staged_paths.keys(), key=lambda name: name != _RECORD_FILE_NAME)
        for index, name in enumerate(removed_names):
            path = self.path / name
            if path.is_file() or path.is_symlink():
                _move_file(path, staging / f"old-{index}", rollback, reported_path=path)
        for name in sorted(staged_paths, key=lambda name: name == _RECORD_FILE_NAME):
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            _move_file(staged_paths[name], path, rollback, reported_path=path)

    def _write_manifest(self, names: set[str], staging: Path) -> None:
        staged_path = staging / MANIFEST_FILE_NAME
        staged_path.write_text("".join(f"{name}\n" for name in sorted(names)), "utf-8")
        staged_path.replace(self.path / MANIFEST_FILE_NAME)

    def _remove_empty_parents(self, names: set[str]) -> None:
        subdirectories: set[PurePosixPath] = set()
        for name in names:
            subdirectories.update(PurePosixPath(name).parents[:-1])
        for subdirectory in sorted(subdirectories, reverse=True):
            with suppress(OSError):  # it is not empty
                (self.path / subdirectory).rmdir()


def _move_file(source: Path, target: Path, rollback: ExitStack, reported_path: Path) -> None:
    """Move `source` to `target`, and add the reverse move to `rollback`. An error names `reported_path`."""
    try:
        source.replace(target)
    except PermissionError as error:  # Windows raises this for a file that Excel has open
        raise RunError(
            f"cannot replace {reported_path}: {error.strerror or error}. If it is open in a program such as Excel,"
            " close it and run the same command. The output directory is unchanged, and finished work is cached"
        ) from error
    rollback.callback(target.replace, source)


@contextmanager
def open_output_directory(path: Path) -> Iterator[OutputDirectory]:
    """Create the directory `path`, and lock it against other runs. The lock is released if the process is killed."""
    directory = OutputDirectory(path)
    try:
        directory.cache_directory.mkdir(parents=True, exist_ok=True)
        lock = FileLock(directory.cache_directory / "lock").acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"another run is using {path}; wait for it, or use another output directory"
        ) from None
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"cannot write to {path}: {error.strerror}; use another output directory") from None
    except OSError as error:
        raise RunError(f"cannot write to {path}: {error.strerror}") from error
    with lock:
        yield directory
