"""Atomic file writes."""

import os
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from uuid import uuid4

from fuzzysel.core.errors import InputError, RunError

_DEFAULT_FILE_MODE = 0o666  # as for `open`; the umask still applies
_STANDARD_STREAMS = (Path("/dev/stdout"), Path("/dev/stderr"))
_DESCRIPTOR_DIRECTORIES = (Path("/dev/fd"), Path("/proc/self/fd"))
_INVALID_PATH_ERRORS = (
    FileExistsError,
    FileNotFoundError,
    IsADirectoryError,
    NotADirectoryError,
    PermissionError,
)


def write_file_atomically(path: Path, chunks: Iterable[bytes]) -> None:
    """Write to a temporary file and rename it to `path`, so that a failure leaves `path` unchanged.

    Parameters
    ----------
    path : Path
        Destination, in an existing directory. A symbolic link is followed, and a replaced file keeps its
        permissions. A stream (see `is_stream`) cannot be replaced, and is appended to directly.
    chunks : iterable of bytes
        The contents.

    Raises
    ------
    OSError
        If the write fails, or `path` exists and is not writable.

    Examples
    --------
    >>> write_file_atomically(Path("table.csv"), [b"x,", b"y"])
    >>> Path("table.csv").read_bytes()
    b'x,y'
    """
    if is_stream(path):
        with path.open("ab") as stream:
            stream.writelines(chunks)
        return
    destination = path.resolve()
    previous_status = _stat_writable_file(destination)
    mode = stat.S_IMODE(previous_status.st_mode) if previous_status else _DEFAULT_FILE_MODE
    temporary_path = destination.with_name(f".{uuid4().hex}.part")
    try:
        with open(temporary_path, "xb", opener=partial(os.open, mode=mode)) as file:
            if previous_status:
                _copy_permissions(previous_status, file.fileno())
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())  # some file systems report a full disk only here
        temporary_path.replace(destination)
    finally:
        temporary_path.unlink(missing_ok=True)


def is_stream(path: Path) -> bool:
    """Check whether `path` is a FIFO, a character device or an open file descriptor, such as /dev/stdout.

    Returns
    -------
    is_stream : bool
        If true, do not read `path` to inspect its contents: the read may block.

    Examples
    --------
    >>> is_stream(Path("table.csv"))
    False
    """
    is_descriptor = path in _STANDARD_STREAMS or path.parent in _DESCRIPTOR_DIRECTORIES
    return is_descriptor or path.is_fifo() or path.is_char_device()


def make_write_error(error: OSError, path: Path, option: str) -> InputError | RunError:
    """Convert the `error` from writing `path`, the value of the command-line `option`, to a user-facing error.

    Returns
    -------
    user_error : InputError or RunError
        `InputError` if the path is invalid or not writable, and `RunError` for an I/O error such as a full disk.

    Examples
    --------
    >>> make_write_error(OSError(28, "No space left on device"), Path("a.csv"), "--to")
    RunError('cannot write a.csv: No space left on device; choose another --to')
    """
    error_type = InputError if isinstance(error, _INVALID_PATH_ERRORS) else RunError
    return error_type(f"cannot write {path}: {error.strerror}; choose another {option}")


def _stat_writable_file(path: Path) -> os.stat_result | None:
    """Return the status of `path`, or None if it does not exist. Raise OSError if it is not writable."""
    try:
        os.close(os.open(path, os.O_WRONLY))  # a rename would bypass the file's own write permission
    except FileNotFoundError:
        return None
    return path.stat()


def _copy_permissions(status: os.stat_result, descriptor: int) -> None:
    """Apply the group, owner and mode in `status` to `descriptor`, as far as the user and file system allow."""
    if sys.platform != "win32":
        with suppress(OSError):
            os.fchown(descriptor, -1, status.st_gid)
            os.fchown(descriptor, status.st_uid, -1)
    with suppress(OSError):
        os.fchmod(descriptor, stat.S_IMODE(status.st_mode))
