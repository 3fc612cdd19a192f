"""The work itself: ranking and predicting in one fold, and the bytes in which each result is stored.

Workers return results, and write nothing.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from statistics import median
from time import perf_counter, process_time, thread_time
from typing import NamedTuple

import numpy as np
from numba.core.event import install_timer

from fuzzysel.core.errors import WorkerCrashError
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.notes import Note
from fuzzysel.core.ranking import Ranking
from fuzzysel.core.spec import ResolvedComponent, compute_digest
from fuzzysel.core.splits import Split
from fuzzysel.core.worker_process import record_task_key
from fuzzysel.execution.cache import CacheEntry, ResultKey
from fuzzysel.execution.selector_run import SelectorRun
from fuzzysel.metrics.subset_metrics import FeatureGroundTruth, Subset, SubsetMetric
from fuzzysel.model_selection.fit_predict import compute_ranking, predict_top_k
from fuzzysel.model_selection.folds import Fold, LeakageConfig, impute_training_rows, prepare_split
from fuzzysel.model_selection.noise import Noise
from fuzzysel.model_selection.rank_context import RankContext
from fuzzysel.models.base import Model
from fuzzysel.preprocessing.config import PreprocessingConfig
from fuzzysel.selectors.rankings import ALL_ROWS

_MAX_JOB_SECONDS = 2.0  # after which a job returns what it has, so that little is lost if the run is killed
_MAX_TIMED_FITS = 3  # the fewest whose median ignores a slow first call
_TIMING_BUDGET_SECONDS = 2.0  # after which no further fit is timed, since noise matters little in a long one
_MAX_CAUSE_LENGTH = 400

# What is applied to a selector's ranking.
type Evaluator = ResolvedComponent[Model] | ResolvedComponent[SubsetMetric]


@dataclass(frozen=True, eq=False)
class Workload:
    """Selectors, and the evaluators of their rankings, on one dataset.

    Attributes
    ----------
    data_key : str
        A digest of the dataset and the seed.
    ground_truth : FeatureGroundTruth
        What the subset metrics know about the features.
    splits : list of Split
        The folds. If there are none, the folds are `n_copies` copies of all rows.
    return_scores : bool
        Whether classifiers give class scores as well as labels.
    """

    data_key: str
    ground_truth: FeatureGroundTruth
    leakage: LeakageConfig
    splits: list[Split]
    selector_runs: list[SelectorRun]
    classifiers: list[ResolvedComponent[Model]]
    subset_metrics: list[ResolvedComponent[SubsetMetric]]
    return_scores: bool
    noise: Noise | None = None
    n_copies: int = 0

    @cached_property
    def fold_keys(self) -> list[int]:
        return [split.key for split in self.splits] or list(range(self.n_copies))

    @property
    def n_steps(self) -> int:
        return len(self.fold_keys) * len(self.selector_runs)

    @cached_property
    def evaluators(self) -> list[Evaluator]:
        return [*self.classifiers, *self.subset_metrics]

    @cached_property
    def user_component_keys(self) -> set[str]:
        """The `selector` or `evaluator` field of `ResultKey`, for each component with user code."""
        selector_keys = {
            selector_run.ranking_key for selector_run in self.selector_runs if selector_run.has_user_code
        }
        return selector_keys | {evaluator.key for evaluator in self.evaluators if evaluator.has_user_code}

    def get_key(self, selector_run: SelectorRun, evaluator: Evaluator | None = None) -> ResultKey:
        """Return the key of the rankings of `selector_run`, or of the results of `evaluator` on them."""
        if evaluator is None:
            return ResultKey(self._training_data_key, selector_run.ranking_key)
        if isinstance(evaluator.component, Model):
            options = "scores" if self.return_scores else "labels"
        else:
            options = self._ground_truth_key
        return ResultKey(self._training_data_key, selector_run.ranking_key, evaluator.key, options)

    @cached_property
    def _training_data_key(self) -> str:
        return compute_digest(self.data_key, self.leakage.model_dump(), self.noise)

    @cached_property
    def _ground_truth_key(self) -> str:
        return compute_digest(
            self.ground_truth.feature_names,
            sorted(self.ground_truth.informative_features),
            sorted(self.ground_truth.probe_features),
        )


class Step(NamedTuple):
    """What one selector still lacks in one fold. `ranking` is set if only some evaluators are missing."""

    fold_index: int
    selector_index: int
    ranking: bytes | None
    evaluator_indices: tuple[int, ...]


@dataclass
class JobOutput:
    """The results and failures of a job's first `n_finished` steps. After a `crash` there is nothing else."""

    results: list[CacheEntry] = field(default_factory=list)
    failures: dict[ResultKey, str] = field(default_factory=dict)
    n_finished: int = 0
    seconds: float = 0.0
    crash: WorkerCrashError | None = None


class JobRunner:
    """Runs the steps of one workload. It keeps the latest fold's preprocessed rows, which selectors share."""

    def __init__(self, workload: Workload, data: LabeledData) -> None:
        self.workload = workload
        self._data = replace(data)  # with a memo of its own
        self._fold_index = -1
        self._folds: dict[PreprocessingConfig, Fold] = {}

    def run_steps(self, steps: list[Step]) -> JobOutput:
        """Run `steps` in order, until all are done or `_MAX_JOB_SECONDS` have passed."""
        output = JobOutput()
        deadline = perf_counter() + _MAX_JOB_SECONDS
        with _measure_seconds(perf_counter) as get_seconds:
            for step in steps:
                self._run_step(step, output)
                output.n_finished += 1
                if perf_counter() > deadline:
                    break
        output.seconds = get_seconds()
        return output

    def _run_step(self, step: Step, output: JobOutput) -> None:
        workload = self.workload
        selector_run = workload.selector_runs[step.selector_index]

        def try_compute(key: ResultKey, compute: Callable[[], bytes]) -> bytes | None:
            record_task_key(key)
            try:
                value = compute()
            except (Exception, SystemExit) as error:  # user code may raise anything
                message = " ".join(str(error).split())
                output.failures[key] = f"{type(error).__name__}: {message}"[:_MAX_CAUSE_LENGTH]
                return None
            output.results.append(CacheEntry(key, workload.fold_keys[step.fold_index], value))
            return value

        encoded_ranking = step.ranking or try_compute(
            workload.get_key(selector_run), partial(self._compute_ranking, selector_run, step.fold_index)
        )
        if encoded_ranking is None:
            return
        ranking, _ = decode_ranking(encoded_ranking)
        for index in step.evaluator_indices:
            evaluator = workload.evaluators[index]
            evaluate = partial(self._evaluate_ranking, evaluator, selector_run, ranking, step.fold_index)
            try_compute(workload.get_key(selector_run, evaluator), evaluate)

    def _prepare_fold(self, fold_index: int, preprocessing: PreprocessingConfig) -> Fold:
        workload, data = self.workload, self._data
        if fold_index != self._fold_index:
            self._fold_index = fold_index
            self._folds = {}
        if preprocessing in self._folds:
            return self._folds[preprocessing]
        if workload.splits:
            fold = prepare_split(
                data, workload.splits[fold_index], preprocessing, workload.leakage, workload.noise
            )
        else:
            seed = (*data.seed, 0, fold_index) if workload.noise else data.seed
            imputed, _ = impute_training_rows(
                data.take_training_rows(seed=seed), preprocessing, workload.noise
            )
            no_test_rows = imputed.take_unlabeled_rows(np.arange(0))
            fold = Fold(imputed, imputed, no_test_rows, preprocessing)
        self._folds[preprocessing] = fold
        return fold

    def _compute_ranking(self, selector_run: SelectorRun, fold_index: int) -> bytes:
        if selector_run.precomputed_rankings:
            return _encode_ranking(
                selector_run.precomputed_rankings[fold_index if self.workload.splits else ALL_ROWS]
            )
        imputed = self._prepare_fold(fold_index, selector_run.preprocessing).imputed
        if self.workload.splits or self.workload.noise:
            return imputed.memoize(_compute_truncated_ranking, selector_run)
        return _encode_ranking(*_time_ranking(imputed, selector_run))

    def _evaluate_ranking(
        self, evaluator: Evaluator, selector_run: SelectorRun, ranking: Ranking, fold_index: int
    ) -> bytes:
        """Encode the results at each of `selector_run.sizes`, and last at the size that the selector keeps."""
        fold = self._prepare_fold(fold_index, selector_run.preprocessing)
        if isinstance(evaluator.component, SubsetMetric):
            return self._score_subsets(evaluator.component, selector_run, ranking, fold)
        n_scores = self._data.target.n_scores if self.workload.return_scores else 0
        labels, scores = predict_top_k(
            evaluator.component, fold, ranking, [*selector_run.sizes, ranking.n_selected], n_scores
        )
        encoded_labels: bytes = labels.astype(self._data.target.prediction_dtype).tobytes()
        return encoded_labels if scores is None else encoded_labels + scores.tobytes()

    def _score_subsets(
        self, metric: SubsetMetric, selector_run: SelectorRun, ranking: Ranking, fold: Fold
    ) -> bytes:
        overlap = selector_run.selector.get_fuzzy_set_overlap()
        values = []
        compared_size = max(selector_run.n_requested or 0, ranking.n_selected)
        for index, size in enumerate([*selector_run.sizes, compared_size]):
            features = tuple(sorted(ranking.order[: ranking.get_subset_size(size)].tolist()))
            if not features and not metric.accepts_empty:
                values.append(np.nan)
                continue
            is_requested = not ranking.is_unordered and (
                index < len(selector_run.sizes) or selector_run.n_requested
            )
            train = fold.imputed.copy_if_user_component(metric)
            subset = Subset(
                train, features, size if is_requested else None, self.workload.ground_truth, overlap
            )
            values.append(metric.measure(subset))
        return np.array(values, "<f8").tobytes()


def rank_features(
    imputed: LabeledData, selector_run: SelectorRun, ranks_searched_sizes: bool = False
) -> Ranking:
    """Rank the features of some imputed training rows, as far as the largest of `selector_run.sizes`."""
    context = RankContext(
        preprocessing=selector_run.preprocessing,
        max_rank=max(selector_run.sizes, default=0),
        forced_features=selector_run.forced_features,
        ranks_searched_sizes=ranks_searched_sizes,
    )
    return compute_ranking(selector_run.selector, imputed, context)


def decode_ranking(value: bytes) -> tuple[Ranking, float | None]:
    """Decode a ranking, and the seconds that it took if it was timed."""
    fields, seconds = json.loads(value)
    fields["order"] = np.array(fields["order"], np.intp)
    fields["scores"] = np.array(fields["scores"], np.float64)
    fields["note"] = fields["note"] and Note.from_record(fields["note"])
    return Ranking(**fields), seconds


def _encode_ranking(ranking: Ranking, seconds: float | None = None) -> bytes:
    fields = vars(ranking) | {"order": ranking.order.tolist(), "scores": ranking.scores.tolist()}
    fields["note"] = ranking.note and ranking.note.to_record()
    return json.dumps([fields, seconds]).encode()


def _compute_truncated_ranking(imputed: LabeledData, selector_run: SelectorRun) -> bytes:
    """Compute and encode a ranking, without the scores and the tail that a fold does not need."""
    ranking = rank_features(imputed, selector_run, ranks_searched_sizes=selector_run.keeps_full_rankings)
    # The plan's trial fit gave an ordered ranking, or the plan would have no averaged sizes.
    if ranking.is_unordered and selector_run.averaged_sizes and not selector_run.reference_kind:
        raise ValueError(
            "it gave a subset without an order, which has no mean over sizes; give --features half"
        )
    length = ranking.get_subset_size(max([*selector_run.sizes, ranking.n_selected]))
    if selector_run.keeps_full_rankings:
        length = len(ranking.order)
    return _encode_ranking(
        replace(ranking, order=ranking.order[:length], scores=ranking.scores[:0], cv_curve=())
    )


def _time_ranking(imputed: LabeledData, selector_run: SelectorRun) -> tuple[Ranking, float]:
    """Rank `imputed` several times, and return the first ranking with the median CPU time."""
    # Other threads of this process do other work, unless the selector may start threads of its own.
    has_threads = selector_run.has_user_code or selector_run.selector.n_jobs is not None
    rankings: list[Ranking] = []
    cpu_seconds = []
    wall_seconds = 0.0
    while len(rankings) < _MAX_TIMED_FITS and wall_seconds < _TIMING_BUDGET_SECONDS:
        with (
            _measure_seconds(perf_counter) as get_wall_seconds,
            _measure_seconds(process_time if has_threads else thread_time) as get_cpu_seconds,
        ):
            rankings.append(rank_features(replace(imputed), selector_run))  # with an empty memo
        cpu_seconds.append(get_cpu_seconds())
        wall_seconds += get_wall_seconds()
    return rankings[0], median(cpu_seconds)


@contextmanager
def _measure_seconds(clock: Callable[[], float]) -> Iterator[Callable[[], float]]:
    """Yield a function to call after the block, which returns its duration without numba's compiling and loading."""
    compile_seconds: list[float] = []
    with install_timer("numba:compiler_lock", compile_seconds.append):
        start_time = clock()
        yield lambda: max(end_time - start_time - sum(compile_seconds), 0.0)
        end_time = clock()
