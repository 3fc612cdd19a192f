"""A worker process whose crash is reported to its caller.

Each is a loky executor with one worker, since a pool that loses a worker fails every job and cannot say which one
crashed. Unlike `multiprocessing`, loky does not run the user's main script again.
"""

import gc
import logging
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import BrokenExecutor, wait
from contextlib import suppress
from contextvars import Context
from inspect import isclass, isfunction
from multiprocessing.process import BaseProcess
from multiprocessing.reduction import ForkingPickler
from pathlib import Path
from tempfile import mkstemp
from typing import IO, Any, cast

import psutil
from loky import ProcessPoolExecutor
from loky.backend.context import LokyContext
from loky.backend.process import LokyProcess
from loky.process_executor import ShutdownExecutorError

from fuzzysel.core.errors import RunError, WorkerCrashError
from fuzzysel.core.module_sources import is_trusted_module
from fuzzysel.core.serialization import serialize_value

_WORKER_ENVIRONMENT = {
    # One BLAS thread, so that sums round alike in every process.
    **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"),
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",  # a worker holds its dataset, which loky would take for a leak
    "PYTHONUNBUFFERED": "1",  # what user code prints just before a crash is shown
    "PYTHONFAULTHANDLER": "",  # a crash is reported in one line
}
_POLL_SECONDS = 0.5

_in_process_lock = threading.Lock()

# The state of a worker.
_cached_arguments: dict[str, Any] = {}
_task_key_file: IO[bytes] | None = None


class _RecordingContext(LokyContext):
    """Keeps the process that an executor starts, since the executor does not expose its exit status."""

    process: BaseProcess | None = None

    def Process(self, **options: Any) -> BaseProcess:
        process: BaseProcess = LokyProcess(**options)
        self.process = process
        return process


class WorkerProcess:
    """A process that starts on its first call, and again after a crash. One thread may call it at a time.

    Parameters
    ----------
    allow_in_process : bool, default=True
        Whether a call whose cached arguments cannot be pickled runs in this process. Otherwise it raises RunError.
    search_path : iterable of str
        Directories that the worker adds to its `sys.path`, after those of this process.
    """

    def __init__(self, allow_in_process: bool = True, search_path: Iterable[str] = ()) -> None:
        self._allow_in_process = allow_in_process
        self._search_path = list(search_path)
        self._executor: ProcessPoolExecutor | None = None
        self._context = _RecordingContext()
        self._task_key_path = Path()  # set when the worker starts
        self._lock = threading.RLock()  # orders starting the worker against stopping it
        self._is_stopped = False
        self._sent_arguments: dict[str, object] = {}
        self._unpicklable_arguments: list[object] = []

    def call[Value](self, function: Callable[..., Value], *args: object, **cached: object) -> Value:
        """Return `function(*args, **cached)`, computed in the worker.

        The worker keeps each value in `cached`, which is sent again only when it is another object.

        Raises
        ------
        WorkerCrashError
            If the worker ends during the call.
        """
        if self._try_send_arguments(cached):
            value: Value = self._submit_request(_call_with_cached_arguments, function, args, list(cached))
            return value
        with _in_process_lock:
            return Context().run(function, *args, **cached)  # an empty context has no isolated process

    def stop(self) -> None:
        """Kill the worker and its descendants, and start no other. Another thread may call this during a call."""
        with self._lock:
            self._is_stopped = True
        self._kill_worker()

    def _kill_worker(self) -> None:
        with self._lock:
            executor, self._executor = self._executor, None
        self._sent_arguments = {}
        if executor is None:
            return
        executor.shutdown(kill_workers=True)
        if self._context.process is not None:
            _kill_process_group(self._context.process.pid)  # loky cannot find a crashed worker's descendants
        self._task_key_path.unlink(missing_ok=True)
        self._context = _RecordingContext()  # the previous one's process holds a semaphore

    def _try_send_arguments(self, arguments: dict[str, object]) -> bool:
        """Send the `arguments` that the worker lacks, and return whether they could be pickled."""
        for name, value in arguments.items():
            if any(value is unpicklable for unpicklable in self._unpicklable_arguments):
                return False
            if self._sent_arguments.get(name) is value:
                continue
            try:
                self._submit_request(_store_argument, name, value)
            except RunError:
                raise
            except Exception as error:
                if not self._allow_in_process:
                    raise RunError(f"a worker cannot load a component: {error}") from error
                logging.getLogger("fuzzysel").warning(
                    "A component cannot be pickled (%s), so it and the others on its dataset run in this process.",
                    error,
                )
                self._unpicklable_arguments.append(value)
                return False
            self._sent_arguments[name] = value
        return True

    def _submit_request(self, function: Callable[..., Any], *args: object) -> Any:
        request = serialize_value((function, args))
        with self._lock:
            if self._is_stopped:
                raise WorkerCrashError(None)
            executor = self._executor or self._start_executor()
            process = cast(BaseProcess, self._context.process)
        try:
            future = executor.submit(_execute_request, [*sys.path, *self._search_path], request)
            # loky misses a crash while a process that the worker forked holds its pipe open.
            while not wait([future], _POLL_SECONDS).done:
                if process.exitcode is not None:
                    raise BrokenExecutor
            return pickle.loads(future.result())
        except BrokenExecutor, ShutdownExecutorError:
            task_key = None
            with suppress(OSError, EOFError):  # `stop` was called, or the worker never started
                task_key = pickle.loads(self._task_key_path.read_bytes())
            self._kill_worker()
            raise WorkerCrashError(process.exitcode, task_key) from None

    def _start_executor(self) -> ProcessPoolExecutor:
        self._context = _RecordingContext()
        try:
            descriptor, name = mkstemp(prefix="fuzzysel-task-")
            os.close(descriptor)
            self._task_key_path = Path(name)
            self._executor = ProcessPoolExecutor(
                max_workers=1,
                context=self._context,
                initializer=_initialize_worker,
                initargs=(os.getpid(), self._task_key_path),
                env=_WORKER_ENVIRONMENT,
            )
            self._executor.submit(os.getpid)  # starts the process
        except Exception as error:
            self._kill_worker()
            raise RunError(f"cannot start a worker process: {error}") from error
        return self._executor


def record_task_key(task_key: object) -> None:
    """In a worker, record the task that is about to start, so that the error for a crash can name it."""
    if _task_key_file is not None:
        _task_key_file.seek(0)
        _task_key_file.write(pickle.dumps(task_key))  # unpickling ignores what a longer key left behind it


def _initialize_worker(parent_pid: int, task_key_path: Path) -> None:
    global _task_key_file
    _task_key_file = task_key_path.open("wb", buffering=0)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    if sys.platform != "win32":
        os.setsid()  # so that the processes which user code starts can be killed as a group
    gc.set_threshold(20_000)  # imports create many objects and no garbage
    threading.Thread(target=_exit_with_parent, args=[parent_pid, task_key_path], daemon=True).start()
    # User code may start a process pool: with the platform's start method, and on functions that came by value.
    multiprocessing.set_start_method(None, force=True)
    ForkingPickler.reducer_override = _reduce_user_code  # type: ignore[method-assign]


def _exit_with_parent(parent_pid: int, task_key_path: Path) -> None:
    """Wait until the parent ends, as after `kill -9`, and then end this process and its descendants."""
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_pid)
        while parent.status() != psutil.STATUS_ZOMBIE:
            threading.Event().wait(_POLL_SECONDS)
    with suppress(OSError):
        task_key_path.unlink()
    _kill_process_group(os.getpid())
    os._exit(1)


def _kill_process_group(leader_pid: int | None) -> None:
    if sys.platform != "win32" and leader_pid is not None:
        with suppress(ProcessLookupError, PermissionError):  # the group is empty
            os.killpg(leader_pid, signal.SIGKILL)


def _reduce_user_code(pickler: pickle.Pickler, value: Any) -> Any:
    is_definition = isfunction(value) or isclass(value)
    if is_definition and not is_trusted_module(value.__module__ or "builtins"):
        return pickle.loads, (serialize_value(value),)
    return NotImplemented


def _execute_request(search_path: list[str], request: bytes) -> bytes:
    sys.path += [directory for directory in search_path if directory not in sys.path]
    record_task_key(None)
    try:
        function, args = pickle.loads(request)
        return serialize_value(function(*args))
    except BaseException as error:
        try:
            pickle.loads(serialize_value(error))
        except Exception:  # an exception that cannot be unpickled would break the executor
            raise RuntimeError(f"{type(error).__name__}: {error}") from None
        raise


def _store_argument(name: str, value: object) -> None:
    _cached_arguments[name] = value


def _call_with_cached_arguments(
    function: Callable[..., Any], args: tuple[object, ...], names: list[str]
) -> Any:
    return function(*args, **{name: _cached_arguments[name] for name in names})
