"""The interface of an executor, and the one that runs jobs on this machine."""

import logging
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from time import monotonic

from threadpoolctl import threadpool_limits

from fuzzysel.core.errors import WorkerCrashError
from fuzzysel.core.isolation import get_isolated_process
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.memory import get_available_memory
from fuzzysel.core.worker_process import WorkerProcess
from fuzzysel.execution.jobs import JobOutput, JobRunner, Step, Workload

_SPAWN_DELAY_SECONDS = 2.0  # before more processes start, so that a short run never pays for their imports
_WORKER_BASE_BYTES = 4e8  # a process with the numerical libraries imported
# The raw, imputed and transformed rows of one split, and a selector's own arrays.
_DATASET_COPIES_PER_WORKER = 6

_thread_state = threading.local()


class Executor(ExitStack):
    """Runs jobs. Leaving the `with` block stops them all."""

    @property
    def n_slots(self) -> int:
        """The number of jobs that may run at once."""
        raise NotImplementedError

    def has_capacity(self) -> bool:
        """Return whether a job may be submitted now."""
        raise NotImplementedError

    def submit(self, workload: Workload, data: LabeledData, steps: list[Step]) -> Future[JobOutput]:
        """Start a job of `steps`."""
        raise NotImplementedError


class _Worker:
    """A thread that runs one job at a time: in `process`, or by itself if that is None."""

    def __init__(self, process: WorkerProcess | None) -> None:
        self.process = process
        self.thread = ThreadPoolExecutor(1)
        self.job: Future[JobOutput] | None = None

    @property
    def is_idle(self) -> bool:
        return self.job is None or self.job.done()

    @property
    def is_lost(self) -> bool:
        """Whether its process has ended for another reason than a component's crash."""
        if self.job is None or not self.job.done():
            return False
        if self.job.exception():
            return True
        crash = self.job.result().crash
        return crash is not None and (crash.was_killed or crash.task_key is None)

    def stop(self) -> None:
        self.thread.shutdown(wait=False, cancel_futures=True)
        if self.process:
            self.process.stop()


class LocalExecutor(Executor):
    """One worker at once, and up to `n_jobs - 1` processes once the run proves long.

    The later processes get no job until their imports are done, so starting them never delays a run.

    Parameters
    ----------
    n_jobs : int
        The number of cores to use.
    dataset_bytes : int
        The size of the largest dataset, which limits the number of processes that fit in memory.
    has_user_code : bool
        Whether the first worker is the isolated process. Otherwise it is a thread of this process.
    """

    def __init__(self, n_jobs: int, dataset_bytes: int, has_user_code: bool) -> None:
        super().__init__()
        worker_bytes = _WORKER_BASE_BYTES + _DATASET_COPIES_PER_WORKER * dataset_bytes
        available_bytes = max(get_available_memory(), 0)  # negative if this process's usage exceeds a limit
        self._n_unstarted = min(n_jobs - 1, int(available_bytes // worker_bytes))
        self._start_time = monotonic()
        self._workers = [_Worker(get_isolated_process() if has_user_code else None)]
        self.enter_context(threadpool_limits(1))  # as in the other processes, so that sums round alike
        self.callback(self._stop_workers)

    @property
    def n_slots(self) -> int:
        return len(self._workers) + self._n_unstarted

    def has_capacity(self) -> bool:
        while self._n_unstarted and monotonic() - self._start_time > _SPAWN_DELAY_SECONDS:
            self._start_worker()
        for worker in self._workers[1:]:
            if worker.is_lost:  # memory may be short, so it is not replaced
                self._workers.remove(worker)
                worker.stop()
                logging.getLogger("fuzzysel").warning(
                    "A worker process ended, perhaps for lack of memory. The run continues with %d.",
                    self.n_slots,
                )
        return any(worker.is_idle for worker in self._workers)

    def submit(self, workload: Workload, data: LabeledData, steps: list[Step]) -> Future[JobOutput]:
        worker = next(worker for worker in self._workers if worker.is_idle)
        worker.job = worker.thread.submit(run_job, worker.process, workload, data, steps)
        return worker.job

    def _start_worker(self) -> None:
        process = WorkerProcess()
        worker = _Worker(process)
        worker.job = worker.thread.submit(process.call, JobOutput)  # an empty job, which imports the engine
        self._workers.append(worker)
        self._n_unstarted -= 1

    def _stop_workers(self) -> None:
        if self._workers[0].is_idle:
            self._workers[0].process = None  # the isolated process serves the rest of the command
        for worker in self._workers:
            worker.stop()


def run_job(process: WorkerProcess | None, workload: object, data: object, steps: list[Step]) -> JobOutput:
    """Run `steps` in `process`, or on this thread if that is None. A crash is returned, not raised."""
    if process is None:
        return _run_steps(steps, workload, data)  # type: ignore[arg-type]
    try:
        return process.call(_run_steps, steps, workload=workload, data=data)
    except WorkerCrashError as crash:
        return JobOutput(crash=crash)


def _run_steps(steps: list[Step], workload: Workload, data: LabeledData) -> JobOutput:
    runner: JobRunner | None = getattr(_thread_state, "runner", None)
    if runner is None or runner.workload is not workload:
        runner = _thread_state.runner = JobRunner(workload, data)
    return runner.run_steps(steps)
