"""The errors whose messages are shown to the user without a traceback."""

import signal
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

_KILL_EXIT_CODES = (-9, -15)  # SIGKILL and SIGTERM; Windows does not define the first
_MAX_EXIT_STATUS = 255  # Windows reports a crash as a larger exit code
_MIN_SUGGESTION_SIMILARITY = 0.5
_MAX_LISTED_NAMES = 12


class InputError(ValueError):
    """Invalid input or usage. The message names the cause and the remedy, and the command line exits with 2.

    Examples
    --------
    >>> import fuzzysel
    >>> try:
    ...     fuzzysel.make_selector("jmii")
    ... except fuzzysel.InputError as error:
    ...     print(error)
    unknown selector 'jmii'; did you mean 'jmi'?
    """


class RunError(RuntimeError):
    """A failure that the input did not cause, such as a failed download or a full disk: exit status 1."""


class WorkerCrashError(RunError):
    """A worker process ended during a call.

    Parameters
    ----------
    exit_code : int or None
        The exit code of the process. A negative value is a signal number.
    task_key : object, default=None
        The task that it was running, if known.
    """

    def __init__(self, exit_code: int | None, task_key: object = None) -> None:
        super().__init__(exit_code, task_key)
        self.exit_code = exit_code
        self.task_key = task_key

    @property
    def was_killed(self) -> bool:
        """Whether the process was ended externally, by SIGKILL or SIGTERM."""
        return self.exit_code in _KILL_EXIT_CODES

    def __str__(self) -> str:
        if self.was_killed:
            return "its process was killed, perhaps for lack of memory"
        if self.exit_code is None or 0 <= self.exit_code <= _MAX_EXIT_STATUS:
            return f"it ended its process with status {self.exit_code}"
        signal_names = {-member.value: member.name for member in signal.Signals}
        return f"it crashed its process ({signal_names.get(self.exit_code, hex(self.exit_code))})"


def format_exception(error: BaseException) -> str:
    """Format `error` as the cause of a failure, with its type unless its message is written for the user."""
    if isinstance(error, InputError | WorkerCrashError):
        return str(error)
    return f"{type(error).__name__}: {error}"


@contextmanager
def wrap_write_errors(output_directory: Path | None, error_type: type[Exception] = OSError) -> Iterator[None]:
    """Convert an OSError or `error_type` to a RunError that names `output_directory`.

    The block must contain only operations on that directory, or an unrelated error would be attributed to it.
    """
    try:
        yield
    except (OSError, error_type) as error:
        cause = getattr(error, "strerror", None) or error
        raise RunError(
            f"cannot write to {output_directory}: {cause}. Finished work is kept; run the same command to resume"
        ) from error


@contextmanager
def wrap_user_errors(component_label: str) -> Iterator[None]:
    """Convert any exception from user code, before the run starts, to an InputError that names `component_label`."""
    try:
        yield
    except Exception as error:
        raise InputError(f"{component_label}: {format_exception(error)}") from error


def make_unknown_name_error(kind: str, name: object, valid_names: Iterable[str]) -> InputError:
    """Make the error for an unknown `name` of some `kind`. It suggests the closest of `valid_names`, or lists them."""
    prefix = f"unknown {kind} {name!r}"
    names_by_lowercase = {valid_name.lower(): valid_name for valid_name in valid_names}
    if not names_by_lowercase:
        return InputError(f"{prefix}; it takes no {kind}s")
    matches = get_close_matches(str(name).lower(), names_by_lowercase, n=1, cutoff=_MIN_SUGGESTION_SIMILARITY)
    if matches:
        return InputError(f"{prefix}; did you mean {names_by_lowercase[matches[0]]!r}?")
    choices = list(names_by_lowercase.values())
    if len(choices) > _MAX_LISTED_NAMES:
        choices = [*choices[:_MAX_LISTED_NAMES], "..."]
    return InputError(f"{prefix}; choose from {', '.join(choices)}")
