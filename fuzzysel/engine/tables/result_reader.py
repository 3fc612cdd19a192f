"""Decoding cached results into each selector's rankings and predictions over all splits."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np

from fuzzysel.core.arrays import FloatArray, IntArray
from fuzzysel.core.errors import WorkerCrashError
from fuzzysel.core.ranking import Ranking
from fuzzysel.core.results import FailureRecord
from fuzzysel.core.spec import ResolvedComponent
from fuzzysel.engine.plan import DatasetPlan
from fuzzysel.execution.cache import ResultCache
from fuzzysel.execution.dispatch import FailureMessages
from fuzzysel.execution.jobs import Evaluator, Workload, decode_ranking
from fuzzysel.execution.selector_run import SelectorRun
from fuzzysel.metrics.classification import UndefinedMetric
from fuzzysel.metrics.predictions import OutOfFoldPredictions
from fuzzysel.metrics.subset_metrics import SubsetMetric
from fuzzysel.models.base import Model

_SCORE_DECIMALS = 12  # candidates whose scores differ only by rounding error tie, and the first wins


@dataclass(frozen=True)
class SelectorCVResults:
    """One selector's results in every split.

    Attributes
    ----------
    rankings : list of Ranking, of length n_splits
    predictions : dict of str to OutOfFoldPredictions
        By classifier label.
    subset_scores : dict of str to ndarray of shape (n_splits, n_sizes)
        By subset metric label.
    """

    rankings: list[Ranking]
    predictions: dict[str, OutOfFoldPredictions]
    subset_scores: dict[str, FloatArray]


class ResultReader:
    """Reads one dataset's results from the cache, omitting the components that failed.

    Parameters
    ----------
    dataset_plan : DatasetPlan
    cache : ResultCache
    failure_messages : dict of ResultKey to str
        The cause of each result that is missing from `cache`.
    metric_crashes : list of WorkerCrashError
        The crashes of users' metrics. A metric that crashed on this dataset is undefined.

    Attributes
    ----------
    selector_runs : list of SelectorRun
        The selectors that did not fail.
    scorers : dict of str to Scorer
        The prediction metrics, by label.
    failures : list of FailureRecord
    """

    def __init__(
        self,
        dataset_plan: DatasetPlan,
        cache: ResultCache,
        failure_messages: FailureMessages,
        metric_crashes: list[WorkerCrashError],
    ) -> None:
        self.dataset_plan = dataset_plan
        self.failures: list[FailureRecord] = []
        self._cache = cache
        self._failure_messages = failure_messages
        self._best_candidates: dict[SelectorRun, SelectorRun] = {}

        self.selector_runs = [run for run in dataset_plan.selector_runs if self._check_success(run)]
        self._classifiers = {
            run: list(filter(partial(self._check_success, run), dataset_plan.classifiers))
            for run in self.selector_runs
        }
        self._subset_metrics = {
            run: list(filter(partial(self._check_success, run), dataset_plan.subset_metrics))
            for run in self.selector_runs
        }

        self.scorers = dict(dataset_plan.scorers)
        for crash in metric_crashes:
            for label, scorer in dataset_plan.scorers.items():
                if scorer is crash.task_key:
                    self.scorers[label] = replace(scorer, metric=UndefinedMetric())
                    self._record_failure(label, str(crash))

    def read_rankings(
        self, workload: Workload, selector_run: SelectorRun
    ) -> list[tuple[Ranking, float | None]]:
        """Read the ranking of each fold of `workload`, with the seconds that it took.

        After `read_cv_results`, a selector that is tuned on the test set gives its most frequent best candidate's.
        """
        selector_run = self._best_candidates.get(selector_run, selector_run)
        return [decode_ranking(value) for value in self._read_fold_values(workload, selector_run)]

    def read_cv_results(self, workload: Workload, selector_run: SelectorRun) -> list[SelectorCVResults]:
        """Read the results of `selector_run` in `workload`, followed by those of its extra draws."""
        classifiers = self._classifiers[selector_run]
        metrics = self._subset_metrics[selector_run] if workload.subset_metrics else []
        draws = [selector_run, *selector_run.extra_draws]
        return [self._read_draw(workload, draw, classifiers, metrics) for draw in draws]

    def _check_success(self, selector_run: SelectorRun, evaluator: Evaluator | None = None) -> bool:
        """Return whether `selector_run`, or `evaluator` on it, succeeded in every workload. Record a failure."""
        if not self._failure_messages:
            return True
        evaluators = (evaluator.candidates or [evaluator]) if evaluator else [None]
        for run, candidate, workload in product(
            selector_run.expanded_runs, evaluators, self.dataset_plan.workloads
        ):
            if cause := self._failure_messages.get(workload.get_key(run, candidate)):
                label = f"{evaluator.label} on {selector_run.label}" if evaluator else selector_run.label
                self._record_failure(label, cause)
                return False
        return True

    def _record_failure(self, component_label: str, cause: str) -> None:
        self.failures.append(
            {"dataset": self.dataset_plan.name, "component": component_label, "cause": cause}
        )

    def _read_draw(
        self,
        workload: Workload,
        selector_run: SelectorRun,
        classifiers: list[ResolvedComponent[Model]],
        metrics: list[ResolvedComponent[SubsetMetric]],
    ) -> SelectorCVResults:
        """Read the results of one draw. If it has candidates, each split's come from the best on the test set."""
        candidate_results = []
        for candidate in selector_run.candidates or [selector_run]:
            rankings = [ranking for ranking, _ in self.read_rankings(workload, candidate)]
            predictions = {
                classifier.label: self._read_predictions(workload, candidate, classifier)
                for classifier in classifiers
            }
            subset_scores = {
                metric.label: self._read_subset_scores(workload, candidate, metric) for metric in metrics
            }
            candidate_results.append(SelectorCVResults(rankings, predictions, subset_scores))
        if not selector_run.candidates:
            return candidate_results[0]

        best_indices = np.zeros(len(workload.splits), np.intp)
        if classifiers:
            candidate_predictions = [
                results.predictions[classifiers[0].label] for results in candidate_results
            ]
            best_indices = self._find_best_on_test(candidate_predictions, selector_run)
        modal_index = np.bincount(best_indices).argmax()
        self._best_candidates.setdefault(selector_run, selector_run.candidates[modal_index])
        labels = [candidate.label for candidate in selector_run.candidates]
        return _merge_candidate_results(candidate_results, labels, best_indices)

    def _read_fold_values(
        self, workload: Workload, selector_run: SelectorRun, evaluator: Evaluator | None = None
    ) -> list[bytes]:
        cached = self._cache.get(workload.get_key(selector_run, evaluator))
        return [cached[fold_key] for fold_key in workload.fold_keys]

    def _read_subset_scores(
        self, workload: Workload, selector_run: SelectorRun, metric: ResolvedComponent[SubsetMetric]
    ) -> FloatArray:
        values = self._read_fold_values(workload, selector_run, metric)
        return np.array([np.frombuffer(value, "<f8") for value in values])

    def _read_predictions(
        self, workload: Workload, selector_run: SelectorRun, classifier: ResolvedComponent[Model]
    ) -> OutOfFoldPredictions:
        """Decode the predictions of `classifier`. Each split's cached value is its labels, then its scores."""
        if classifier.candidates:
            candidates = [
                self._read_predictions(workload, selector_run, candidate)
                for candidate in classifier.candidates
            ]
            return _merge_predictions(candidates, self._find_best_on_test(candidates, selector_run))

        held_out = self.dataset_plan.design.held_out_index
        n_sizes = len(selector_run.sizes) + 1
        dtype = self.dataset_plan.labeled_data.target.prediction_dtype
        score_offsets = np.diff(held_out.split_offsets) * n_sizes * dtype.itemsize
        values = self._read_fold_values(workload, selector_run, classifier)
        label_chunks = []
        score_chunks = []
        for value, offset in zip(values, score_offsets.tolist(), strict=True):
            label_chunks.append(value[:offset])
            score_chunks.append(value[offset:])
        labels = np.frombuffer(b"".join(label_chunks), dtype).reshape(-1, n_sizes)
        scores = None
        if workload.return_scores:
            scores = np.frombuffer(b"".join(score_chunks)).reshape(*labels.shape, -1)
        return OutOfFoldPredictions(held_out, labels, scores)

    def _find_best_on_test(
        self, candidates: list[OutOfFoldPredictions], selector_run: SelectorRun
    ) -> IntArray:
        """Return, for each split, the index of the candidate that scores best on its repeat's test rows.

        This is the deliberate leak of `choose: best-on-test`.
        """
        scorer = next(iter(self.scorers.values()))
        repeat_scores = []
        for predictions in candidates:
            compared_predictions = predictions.select_sizes(selector_run.compared_size_indices)
            repeat_scores.append(scorer.compute_cv_scores(compared_predictions).mean(axis=1))
        best_by_repeat = (np.array(repeat_scores) / scorer.scale).round(_SCORE_DECIMALS).argmax(axis=0)
        return np.asarray(best_by_repeat[self.dataset_plan.design.held_out_index.repeat_ids])


def _merge_candidate_results(
    candidates: list[SelectorCVResults], labels: list[str], best_indices: IntArray
) -> SelectorCVResults:
    """Take the results of split `i` from ``candidates[best_indices[i]]``, and record that candidate's label."""
    rankings = [
        replace(candidates[best_index].rankings[split_index], selected_candidate=labels[best_index])
        for split_index, best_index in enumerate(best_indices)
    ]
    predictions = {}
    for classifier in candidates[0].predictions:
        candidate_predictions = [candidate.predictions[classifier] for candidate in candidates]
        predictions[classifier] = _merge_predictions(candidate_predictions, best_indices)
    subset_scores = {}
    for metric in candidates[0].subset_scores:
        scores = np.array([candidate.subset_scores[metric] for candidate in candidates])
        subset_scores[metric] = scores[best_indices, np.arange(len(best_indices))]
    return SelectorCVResults(rankings, predictions, subset_scores)


def _merge_predictions(
    candidates: list[OutOfFoldPredictions], best_indices: IntArray
) -> OutOfFoldPredictions:
    """Take the predictions of split `i` from ``candidates[best_indices[i]]``."""
    first = candidates[0]
    labels = first.labels.copy()
    scores = None if first.scores is None else first.scores.copy()
    for index in np.unique(best_indices):
        candidate = candidates[index]
        row_mask = best_indices[first.held_out.split_ids] == index
        labels[row_mask] = candidate.labels[row_mask]
        if scores is not None and candidate.scores is not None:
            scores[row_mask] = candidate.scores[row_mask]
    return OutOfFoldPredictions(first.held_out, labels, scores)
