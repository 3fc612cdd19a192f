"""The one parallel loop: the steps that the cache lacks are handed to an executor in short jobs."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from loky import cpu_count

from fuzzysel.core.errors import InputError, RunError, WorkerCrashError
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.progress import ProgressEstimate
from fuzzysel.execution.cache import ResultCache, ResultKey
from fuzzysel.execution.executors import Executor, LocalExecutor
from fuzzysel.execution.jobs import JobOutput, Step, Workload
lazy from fuzzysel.execution.cluster import DaskExecutor

_TARGET_JOB_SECONDS = 0.4  # long enough to spread the cost of submitting, short enough to balance the load
_MAX_JOB_GROWTH = 8  # the factor by which a job may exceed the one before it
_MAX_UNATTRIBUTED_CRASHES = 5  # in a row
_POLL_SECONDS = 0.05

type FailureMessages = dict[ResultKey, str]  # the cause of each failure


@dataclass(frozen=True)
class ExecutionOptions:
    """How to run. `compare`, `run` and `select` take these as keywords.

    Attributes
    ----------
    out : Path, str, bool or None
        The output directory, for tables, figures and the cache. None writes nothing; True makes one under results/.
    jobs : int or None
        The number of cores to use; all by default.
    scheduler : str or None
        The address of a Dask scheduler to run on instead.
    reuse : bool
        Whether to reuse the results of user code from a finished run in `out`.
    progress : callable
        Called with the number of steps done, and the number of all steps.
    forecast : callable
        Called with the fraction that is done, and the time left.
    """

    out: Path | str | bool | None = None
    jobs: int | None = None
    scheduler: str | None = None
    reuse: bool = False
    progress: Callable[[int, int], None] = lambda n_done, n_total: None
    forecast: Callable[[ProgressEstimate], None] = lambda estimate: None

    @property
    def n_cores(self) -> int:
        return max(self.jobs or 0, 0) or int(cpu_count())


class _StepQueue:
    """A workload's pending steps, in the order of its folds, with the timing of those that are done."""

    def __init__(self, workload: Workload, data: LabeledData, steps: Iterable[Step]) -> None:
        self.workload = workload
        self.data = data
        self.steps = deque(steps)
        self.n_remaining = len(self.steps)  # including those that are running
        self._first_fold = self.steps[0].fold_index if self.steps else 0
        self._n_first_fold_steps = sum(step.fold_index == self._first_fold for step in self.steps)
        self._job_size = 1
        self._n_timed = 0
        self._seconds = 0.0

    @property
    def is_past_first_fold(self) -> bool:
        return self.steps[0].fold_index != self._first_fold

    @property
    def is_timed(self) -> bool:
        """Whether a whole fold is done, so that the timed steps are typical."""
        return self._n_timed >= self._n_first_fold_steps or not self.n_remaining

    def estimate_remaining_seconds(self) -> float:
        """Estimate the time left on one core, or return 0 until that is known."""
        return self.n_remaining * self._seconds / self._n_timed if self._n_timed and self.is_timed else 0.0

    def take_job(self, max_steps: int, failures: FailureMessages) -> list[Step]:
        """Remove the steps of the next job, without the components that have failed: each crash costs a process."""
        steps = [self.steps.popleft() for _ in range(min(self._job_size, max_steps, len(self.steps)))]
        # The selectors of a fold share work, so a job of several folds ends with a whole one.
        while self.steps and steps[0].fold_index != steps[-1].fold_index == self.steps[0].fold_index:
            steps.append(self.steps.popleft())
        if not failures:
            return steps
        job = []
        for step in steps:
            selector_run = self.workload.selector_runs[step.selector_index]
            if self.workload.get_key(selector_run) in failures:
                self.n_remaining -= 1
                continue
            evaluator_indices = tuple(
                index
                for index in step.evaluator_indices
                if self.workload.get_key(selector_run, self.workload.evaluators[index]) not in failures
            )
            job.append(step._replace(evaluator_indices=evaluator_indices))
        return job

    def record_output(self, job: list[Step], output: JobOutput) -> None:
        """Requeue the steps of `job` that are not finished, and size the next job from its pace."""
        self.steps.extendleft(reversed(job[output.n_finished :]))
        growth = min(_TARGET_JOB_SECONDS / max(output.seconds, 1e-6), _MAX_JOB_GROWTH)
        self._job_size = 1 + int(output.n_finished * growth)
        self.n_remaining -= output.n_finished
        self._n_timed += output.n_finished
        self._seconds += output.seconds


class Dispatcher(ExitStack):
    """Runs workloads on one executor, which starts with the first job. Leaving the `with` block stops it.

    Parameters
    ----------
    workloads : list of (Workload, LabeledData)
        The workloads with their data, from which the executor is configured.
    options : ExecutionOptions

    Attributes
    ----------
    failures : dict of ResultKey to str
        The cause of each failure so far.
    """

    def __init__(self, workloads: list[tuple[Workload, LabeledData]], options: ExecutionOptions) -> None:
        super().__init__()
        self.failures: FailureMessages = {}
        self._workloads = workloads
        self._options = options
        self._crash_counts = Counter[object]()

    def fill_cache(self, cache: ResultCache) -> None:
        """Compute and store every result of the workloads that `cache` lacks."""
        claimed_folds: dict[ResultKey, set[int]] = {}
        queues = [
            _StepQueue(workload, data, find_missing_steps(workload, cache, claimed_folds))
            for workload, data in self._workloads
        ]
        n_missing = sum(queue.n_remaining for queue in queues)
        n_planned = sum(workload.n_steps for workload, _ in self._workloads)
        for outputs in self._iter_outputs(queues):
            for output in outputs:
                cache.store_results(output.results)
            n_remaining = sum(queue.n_remaining for queue in queues)
            seconds = sum(queue.estimate_remaining_seconds() for queue in queues) / self._executor.n_slots
            self._options.progress(n_missing - n_remaining, n_missing)
            self._options.forecast(
                ProgressEstimate(
                    1 - n_remaining / n_planned, seconds, all(queue.is_timed for queue in queues)
                )
            )

    def time_workload(self, workload: Workload, data: LabeledData) -> float:
        """Run `workload` without storing its results, and return the seconds that its steps took."""
        with closing(ResultCache()) as empty_cache:
            queue = _StepQueue(workload, data, find_missing_steps(workload, empty_cache, {}))
        self.failures = {}
        return sum(output.seconds for outputs in self._iter_outputs([queue]) for output in outputs)

    @cached_property
    def _executor(self) -> Executor:
        if self._options.scheduler is None:
            dataset_bytes = max(data.columns.nbytes for _, data in self._workloads)
            has_user_code = any(workload.user_component_keys for workload, _ in self._workloads)
            return self.enter_context(LocalExecutor(self._options.n_cores, dataset_bytes, has_user_code))
        try:
            return self.enter_context(DaskExecutor(self._options.scheduler))
        except ImportError as error:
            raise InputError('--scheduler needs Dask: pip install ".[cluster]"') from error

    def _iter_outputs(self, queues: list[_StepQueue]) -> Iterator[list[JobOutput]]:
        """Run all the steps of `queues`, yielding at each poll the outputs that have arrived."""
        running: dict[Future[JobOutput], tuple[_StepQueue, list[Step]]] = {}
        while n_remaining := sum(queue.n_remaining for queue in queues):
            while self._executor.has_capacity() and (queue := _choose_queue(queues)):
                # Jobs shrink towards the end, so that the workers finish together.
                max_steps = 1 + n_remaining // (2 * self._executor.n_slots)
                if job := queue.take_job(max_steps, self.failures):
                    running[self._executor.submit(queue.workload, queue.data, job)] = queue, job
            outputs = []
            for future in wait(running, timeout=_POLL_SECONDS, return_when=FIRST_COMPLETED).done:
                queue, job = running.pop(future)
                output = _get_output(future)
                queue.record_output(job, output)
                self._record_failures(output, queue.workload)
                outputs.append(output)
            yield outputs

    def _record_failures(self, output: JobOutput, workload: Workload) -> None:
        for key, cause in output.failures.items():
            self.failures.setdefault(key, cause)
        if output.crash:
            self._record_crash(output.crash, workload)
        else:
            self._crash_counts[None] = 0

    def _record_crash(self, crash: WorkerCrashError, workload: Workload) -> None:
        """Fail user code at its first crash. A kill, or a crash in built-in code, must happen twice."""
        key = crash.task_key
        self._crash_counts[key] += 1
        if not isinstance(key, ResultKey):
            if self._crash_counts[key] >= _MAX_UNATTRIBUTED_CRASHES:
                raise RunError(f"a worker fails repeatedly: {crash}; run the same command to resume")
            return
        is_user_code = not workload.user_component_keys.isdisjoint([key.selector, key.evaluator])
        if (is_user_code and not crash.was_killed) or self._crash_counts[key] > 1:
            self.failures.setdefault(key, str(crash))


def find_missing_steps(
    workload: Workload, cache: ResultCache, claimed_folds: dict[ResultKey, set[int]]
) -> list[Step]:
    """List the steps of `workload` that neither `cache` nor an earlier workload covers.

    `claimed_folds` holds the fold keys that earlier workloads cover under each key, and is updated.
    """

    def claim_missing_folds(key: ResultKey, cached_values: dict[int, bytes]) -> set[int]:
        unclaimed = set(workload.fold_keys) - claimed_folds.setdefault(key, set())
        claimed_folds[key] |= unclaimed
        return unclaimed - cached_values.keys()

    steps = []
    for selector_index, selector_run in enumerate(workload.selector_runs):
        rankings = cache.get(workload.get_key(selector_run))
        unranked_folds = claim_missing_folds(workload.get_key(selector_run), rankings)
        evaluator_keys = [workload.get_key(selector_run, evaluator) for evaluator in workload.evaluators]
        unevaluated_folds = [claim_missing_folds(key, cache.get(key)) for key in evaluator_keys]
        for fold_index, fold_key in enumerate(workload.fold_keys):
            evaluator_indices = tuple(
                index for index, folds in enumerate(unevaluated_folds) if fold_key in folds
            )
            if evaluator_indices or fold_key in unranked_folds:
                steps.append(Step(fold_index, selector_index, rankings.get(fold_key), evaluator_indices))
    return sorted(steps, key=lambda step: (step.fold_index, step.selector_index))


def _choose_queue(queues: list[_StepQueue]) -> _StepQueue | None:
    """Choose the queue of the next job. Every first fold comes first, so that the time left is soon known."""
    return min(
        (queue for queue in queues if queue.steps), key=lambda queue: queue.is_past_first_fold, default=None
    )


def _get_output(future: Future[JobOutput]) -> JobOutput:
    try:
        return future.result()
    except InputError, RunError:
        raise
    except Exception as error:
        raise RunError(
            f"a job was lost ({type(error).__name__}: {error}); run the same command to resume"
        ) from error
