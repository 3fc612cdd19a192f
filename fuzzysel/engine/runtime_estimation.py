"""Estimating how long a plan will take, by timing one split of each dataset, on fewer rows where that is slow."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import ceil, log2

import numpy as np

from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.splits import Split
from fuzzysel.engine.plan import DatasetPlan, Plan
from fuzzysel.execution.cache import ResultCache, ResultKey
from fuzzysel.execution.dispatch import Dispatcher, ExecutionOptions, find_missing_steps
from fuzzysel.execution.jobs import Workload
from fuzzysel.execution.selector_run import SelectorRun

_N_FITTED_DOUBLINGS = 2  # over only one, the growth would be too sensitive to noise
_MIN_TRIAL_ROWS = 250
_WARM_UP_ROWS = 40  # of an untimed trial, which pays for the imports
_TOTAL_TRIAL_SECONDS = 12.0  # for the largest trials of all datasets together
_MIN_TRIAL_SECONDS = 2.0  # for the largest trial of one dataset
_TIMER_RESOLUTION = 1e-6  # in seconds; it keeps the ratio of two times finite
_GROWTH_RANGE = 2**0.5, 4  # no method is worse than quadratic in rows, and small trials understate the growth


def estimate_plan_seconds(plan: Plan, cache: ResultCache) -> float:
    """Estimate the seconds on one core for the steps of `plan` that `cache` lacks."""
    dataset_plans = [*plan.dataset_plans, *plan.as_published_plans]
    max_trial_seconds = max(_TOTAL_TRIAL_SECONDS / len(dataset_plans), _MIN_TRIAL_SECONDS)
    counted_folds: dict[ResultKey, set[int]] = {}
    total_seconds = 0.0
    with Dispatcher(plan.workloads, ExecutionOptions(jobs=1)) as dispatcher:
        for dataset_plan in dataset_plans:
            step_counts = _count_missing_steps(dataset_plan, cache, counted_folds)
            data = dataset_plan.labeled_data
            workload = (
                dataset_plan.cv_workload if dataset_plan.design.splits else dataset_plan.full_data_workload
            )
            # Selectors with equal numbers of uncached steps are timed together, since they share work.
            for n_steps in set(step_counts.values()):
                selector_runs = [
                    workload.selector_runs[index] for index, count in step_counts.items() if count == n_steps
                ]
                measure_trial_seconds = partial(
                    _time_trial, replace(workload, selector_runs=selector_runs), data, dispatcher
                )
                if not total_seconds:  # nothing has run yet
                    measure_trial_seconds(min(_WARM_UP_ROWS / data.n_rows, 1))
                total_seconds += n_steps * _extrapolate_seconds(
                    measure_trial_seconds, data.n_rows, max_trial_seconds
                )
    return total_seconds


def _count_missing_steps(
    dataset_plan: DatasetPlan, cache: ResultCache, counted_folds: dict[ResultKey, set[int]]
) -> Counter[int]:
    """Count the steps that `cache` lacks, by selector index. Those in `counted_folds` have been counted already."""
    step_counts: Counter[int] = Counter()
    for workload in dataset_plan.workloads:
        steps = find_missing_steps(workload, cache, counted_folds)
        step_counts.update(step.selector_index for step in steps)
    return step_counts


def _extrapolate_seconds(
    measure_trial_seconds: Callable[[float], float], n_rows: int, max_trial_seconds: float
) -> float:
    """Extrapolate to all `n_rows` by a power law, fitted to the last few of a series of trials that double in rows."""
    n_doublings = int(log2(max(n_rows / _MIN_TRIAL_ROWS, 1)))  # from the latest trial to all rows
    trial_seconds = [measure_trial_seconds(2**-n_doublings)]
    while n_doublings:
        if len(trial_seconds) > _N_FITTED_DOUBLINGS:
            growth = _estimate_growth(trial_seconds)
            if trial_seconds[-1] * growth > max_trial_seconds:
                return trial_seconds[-1] * growth**n_doublings
        n_doublings -= 1
        trial_seconds.append(measure_trial_seconds(2**-n_doublings))
    return trial_seconds[-1]


def _estimate_growth(trial_seconds: list[float]) -> float:
    """Estimate the factor by which the time grows when the rows double, from the last of `trial_seconds`."""
    earlier_seconds = trial_seconds[-1 - _N_FITTED_DOUBLINGS]
    ratio = (trial_seconds[-1] + _TIMER_RESOLUTION) / (earlier_seconds + _TIMER_RESOLUTION)
    return float(np.clip(ratio ** (1 / _N_FITTED_DOUBLINGS), *_GROWTH_RANGE))


def _time_trial(workload: Workload, data: LabeledData, dispatcher: Dispatcher, fraction: float) -> float:
    """Time a random `fraction` of the rows of the middle split, which is typical where splits grow."""
    rows = np.arange(data.n_rows)
    rng = data.generator(0)
    split = workload.splits[len(workload.splits) // 2] if workload.splits else Split(rows, rows[:1])
    train, test = (
        np.sort(rng.permutation(indices)[: ceil(fraction * len(indices))])
        for indices in (split.train, split.test)
    )
    trial = replace(
        workload,
        splits=[Split(train, test, split.index)],
        selector_runs=[_scale_row_limits(selector_run, fraction) for selector_run in workload.selector_runs],
    )
    return dispatcher.time_workload(trial, data)


def _scale_row_limits(selector_run: SelectorRun, fraction: float) -> SelectorRun:
    """Multiply each `max_pairwise_rows` by `fraction`, so that a trial is a smaller copy of the real split.

    Otherwise the time would be quadratic in the trials, but not in the range to which they are extrapolated.
    """
    transforms = {}
    for kind in ("selectors", "classifiers"):
        transform = getattr(selector_run.preprocessing, kind)
        if transform.max_pairwise_rows:
            max_rows = max(ceil(fraction * transform.max_pairwise_rows), _WARM_UP_ROWS)
            transforms[kind] = transform.model_copy(update={"max_pairwise_rows": max_rows})
    return replace(selector_run, preprocessing=selector_run.preprocessing.model_copy(update=transforms))
