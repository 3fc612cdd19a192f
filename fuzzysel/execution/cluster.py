"""The executor for a Dask cluster. Its workers need no shared disk."""

import logging
import multiprocessing
import pickle
import platform
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from importlib import import_module
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Any
from uuid import uuid4

from distributed import Client, WorkerPlugin
from threadpoolctl import threadpool_limits

from fuzzysel.core.errors import InputError, RunError
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.serialization import serialize_value
from fuzzysel.core.user_code import get_source_files
from fuzzysel.core.worker_process import WorkerProcess
from fuzzysel.execution.cache import compute_code_fingerprint, get_versions
from fuzzysel.execution.executors import Executor, run_job
from fuzzysel.execution.jobs import JobOutput, Step, Workload

_MAX_ATTEMPTS = 5
_CONNECT_TIMEOUT_SECONDS = 10
_RECOUNT_SECONDS = 2  # workers come and go
_WARNING_INTERVAL_SECONDS = 60

# The state of a Dask worker.
_plugins: dict[str, Any] = {}
_thread_state = threading.local()


class _Pickled:
    """A pickle that becomes its object on arrival, so that a Dask worker can forward it without unpickling it."""

    def __init__(self, contents: bytes) -> None:
        self.contents = contents

    def __reduce__(self) -> tuple[Callable[[bytes], object], tuple[bytes]]:
        return pickle.loads, (self.contents,)


class _Payload(WorkerPlugin):
    """A dataset or a workload. As a plugin it reaches each worker once, including those that join later."""

    def __init__(self, value: Workload | LabeledData) -> None:
        self.name = f"fuzzysel-{uuid4().hex}"
        try:
            self.contents = serialize_value(value)
        except Exception as error:
            raise InputError(f"a component cannot be sent to a worker: {error}") from error

    def setup(self, worker: object) -> None:
        self.pickled = _Pickled(self.contents)
        _plugins[self.name] = self

    def teardown(self, worker: object) -> None:
        _plugins.pop(self.name, None)


class _UserCode(WorkerPlugin):
    """One run's user modules, and the processes that execute them on a Dask worker.

    In those processes, user code neither crashes the worker nor meets the modules of an earlier run.
    """

    def __init__(self) -> None:
        self.name = f"fuzzysel-{uuid4().hex}"
        # For each file: its entry of sys.path, its path under that, and its contents.
        self.sources: list[tuple[str, str, bytes]] = []
        for module_name, path in get_source_files().items():
            root = path.parents[module_name.count(".") + (path.stem == "__init__")]
            self.sources.append((str(root), path.relative_to(root).as_posix(), path.read_bytes()))

    def setup(self, worker: object) -> None:
        multiprocessing.current_process().daemon = False  # Dask's are daemons, which may have no children
        self._processes: dict[int, WorkerProcess] = {}
        self._directory = TemporaryDirectory(prefix="fuzzysel-")
        self._search_path = self._install_sources()
        _plugins[self.name] = self

    def teardown(self, worker: object) -> None:
        if _plugins.pop(self.name, None):
            for process in self._processes.values():
                process.stop()
            self._directory.cleanup()

    def get_process(self) -> WorkerProcess:
        """Return the calling thread's process."""
        process = WorkerProcess(allow_in_process=False, search_path=self._search_path)
        return self._processes.setdefault(threading.get_ident(), process)

    def _install_sources(self) -> list[str]:
        """Return the directories to import from: the originals on a shared disk, or else a temporary copy."""
        with suppress(OSError):
            if all(Path(root, name).read_bytes() == contents for root, name, contents in self.sources):
                return list(dict.fromkeys(root for root, _, _ in self.sources))
        for _, name, contents in self.sources:
            path = Path(self._directory.name, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(contents)
        return [self._directory.name]


class DaskExecutor(Executor):
    """Runs jobs on the workers of the scheduler at `address`. Dask reruns the jobs of a worker that is lost."""

    def __init__(self, address: str) -> None:
        super().__init__()
        try:
            client = Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
        except ValueError as error:
            raise InputError(
                f"scheduler={address!r} is not an address such as tcp://HOST:8786: {error}"
            ) from None
        except OSError as error:
            raise RunError(f"no Dask scheduler answers at {address}") from error
        self._client = self.enter_context(client)
        self._address = address
        self._client_executor = client.get_executor(pure=False)
        self._running: list[Future[JobOutput]] = []
        self._plugin_names: dict[object, str] = {}
        self._n_threads = 0
        self._checked_workers: set[str] = set()
        self._count_time = self._warning_time = -inf
        self.callback(self._release_cluster)
        try:
            self._count_threads()
        except BaseException:
            self.close()
            raise

    @property
    def n_slots(self) -> int:
        if monotonic() - self._count_time > _RECOUNT_SECONDS:
            self._count_threads()
            if not self._n_threads and self._count_time - self._warning_time > _WARNING_INTERVAL_SECONDS:
                self._warning_time = self._count_time
                logging.getLogger("fuzzysel").warning("Waiting for a worker to join the scheduler.")
        return max(self._n_threads, 1)

    def has_capacity(self) -> bool:
        self._running = [job for job in self._running if not job.done()]
        return len(self._running) < 2 * self.n_slots  # one job waits behind each, to hide the round trip

    def submit(self, workload: Workload, data: LabeledData, steps: list[Step]) -> Future[JobOutput]:
        arguments = (
            describe_environment(),
            self._register_plugin(workload, lambda: _Payload(workload)),
            self._register_plugin(workload.data_key, lambda: _Payload(data)),
            self._register_plugin(_UserCode, _UserCode) if workload.user_component_keys else None,
            tuple(map(tuple, steps)),
        )
        job = self._retry_request(lambda: self._client_executor.submit(_run_cluster_job, *arguments))
        self._running.append(job)
        return self._running[-1]

    def _count_threads(self) -> None:
        """Count the workers' threads, and check the environment of each worker that has joined."""
        threads_by_worker = self._retry_request(self._client.nthreads)
        self._n_threads = sum(threads_by_worker.values())
        self._count_time = monotonic()
        if new_workers := list(threads_by_worker.keys() - self._checked_workers):
            self._check_workers(new_workers)
            self._checked_workers.update(new_workers)

    def _check_workers(self, addresses: list[str]) -> None:
        """Refuse a worker whose environment differs. One that does not answer is still checked with each job."""

        def run_on_workers(function: Callable[[], object]) -> dict[str, Any]:
            request = partial(self._client.run, function, workers=addresses, on_error="ignore")
            return dict(self._retry_request(request))

        # Python comes first, by a function that is pickled by name: the probe's bytecode would crash another version.
        for address, version in run_on_workers(platform.python_version).items():
            _check_environment(
                {"Python": _drop_patch_number(version)}, describe_environment(), f"the worker at {address}"
            )
        for address, environment in run_on_workers(_make_environment_probe()).items():
            _check_environment(environment, describe_environment(), f"the worker at {address}")

    def _register_plugin(self, key: object, make_plugin: Callable[[], _Payload | _UserCode]) -> str:
        """Send the plugin for `key` to the workers unless that was done, and return its name."""
        if key not in self._plugin_names:
            plugin = make_plugin()
            self._plugin_names[key] = plugin.name
            self._retry_request(lambda: self._client.register_plugin(plugin))
        return self._plugin_names[key]

    def _retry_request[Value](self, request: Callable[[], Value]) -> Value:
        """Make `request`, again if need be: one to all the workers fails if any of them ends meanwhile."""
        for _ in range(_MAX_ATTEMPTS):
            try:
                return request()
            except Exception as error:
                cause = error
                if self._client.status != "running":
                    break
                if not isinstance(error, OSError):
                    raise
        raise RunError(
            f"lost the cluster at {self._address} ({cause}); run the same command to resume"
        ) from cause

    def _release_cluster(self) -> None:
        with suppress(Exception):  # the scheduler may be gone
            self._client_executor.shutdown(wait=False)
        if self._client.status == "running":
            for name in self._plugin_names.values():
                with suppress(Exception):  # a worker has ended, or the plugin never arrived
                    self._client.unregister_worker_plugin(name)


def describe_environment() -> dict[str, str]:
    """Return the versions on which results depend: of Python, fuzzysel and the numerical libraries."""
    return {
        "Python": _drop_patch_number(platform.python_version()),
        **get_versions(),
        "fuzzysel's source": compute_code_fingerprint(),
    }


def _drop_patch_number(version: str) -> str:
    return version.rpartition(".")[0]


def _make_environment_probe() -> Callable[[], dict[str, str]]:
    """Make a function that is pickled by value, and so runs even where fuzzysel is missing or differs."""

    def probe_environment() -> dict[str, str]:
        try:
            return dict(import_module("fuzzysel.execution.cluster").describe_environment())
        except ImportError, AttributeError:
            return {"fuzzysel": "missing or incompatible"}

    return probe_environment


def _check_environment(
    worker_versions: dict[str, str], client_versions: dict[str, str], worker_name: str
) -> None:
    differences = [
        f"{name} {version} (here: {client_versions.get(name)})"
        for name, version in worker_versions.items()
        if version != client_versions.get(name)
    ]
    if differences:
        raise RunError(f"{worker_name} has {', '.join(differences)}; install the same versions on both")


def _run_cluster_job(
    client_versions: dict[str, str],
    workload_name: str,
    data_name: str,
    user_code_name: str | None,
    step_fields: tuple[Any, ...],
) -> JobOutput:
    """Run a job on a Dask worker. The names are those of plugins."""
    _check_environment(describe_environment(), client_versions, "a worker")
    workload, data = _plugins[workload_name], _plugins[data_name]
    steps = [Step(*fields) for fields in step_fields]
    if user_code_name is not None:
        return run_job(_plugins[user_code_name].get_process(), workload.pickled, data.pickled, steps)
    threadpool_limits(1)
    return run_job(None, _load_payload(workload, "workload"), _load_payload(data, "data"), steps)


def _load_payload(payload: _Payload, slot_name: str) -> object:
    """Unpickle `payload`, unless this thread holds it from its previous job."""
    cached_name, value = getattr(_thread_state, slot_name, (None, None))
    if cached_name != payload.name:
        value = pickle.loads(payload.contents)
        setattr(_thread_state, slot_name, (payload.name, value))
    return value
