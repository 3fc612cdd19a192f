"""The cross-validation estimate for lists of the delivered size, where the resamples selected other sizes."""

from dataclasses import replace

from fuzzysel.core.ranking import Ranking
from fuzzysel.core.results import Results
from fuzzysel.core.spec import compute_digest
from fuzzysel.core.subset_size import SubsetSize
from fuzzysel.engine.plan import DatasetPlan, Plan
from fuzzysel.engine.run import execute_plan
from fuzzysel.engine.tables.building import build_tables
from fuzzysel.engine.tables.result_reader import ResultReader
from fuzzysel.execution.cache import CacheEntry, ResultCache
from fuzzysel.execution.dispatch import ExecutionOptions
from fuzzysel.selectors.rankings import ALL_ROWS

FIXED_SIZE_TABLE_NAME = "summary_fixed_size"


def add_fixed_size_estimate(
    results: Results, plan: DatasetPlan, cache: ResultCache, options: ExecutionOptions
) -> None:
    """Score the top features of each split's own ranking at the size of the final list, on the same splits.

    No selector runs again. The features come from each split's training rows alone, but their number was chosen on
    all rows, so the estimate may be optimistic. Nothing is added if every split already selected that number, or if
    the selector gives subsets without an order.

    Parameters
    ----------
    results : Results
        The results of `plan`. The table `FIXED_SIZE_TABLE_NAME` and any failures are added in place.
    plan : DatasetPlan
        The executed plan of a `select`.
    cache : ResultCache
        Holds the rankings of `plan`.
    options : ExecutionOptions
    """
    selector_run = plan.selector_runs[0]
    size = len(results.selected)
    if not size or selector_run.label not in set(results.summary["selector"]):
        return
    reader = ResultReader(plan, cache, failure_messages={}, metric_crashes=[])
    split_rankings = [ranking for ranking, _ in reader.read_rankings(plan.cv_workload, selector_run)]
    if any(ranking.is_unordered for ranking in split_rankings):
        return
    subsets = [ranking.order[:size].tolist() for ranking in split_rankings]
    if list(map(len, subsets)) == [ranking.n_selected for ranking in split_rankings]:
        return

    [(full_ranking, _)] = reader.read_rankings(plan.full_data_workload, selector_run)
    subsets_by_split = dict(enumerate(subsets)) | {ALL_ROWS: full_ranking.order[:size].tolist()}
    fixed_size_run = replace(
        selector_run,
        key=compute_digest("fixed size", list(subsets_by_split.items()), plan.cv_workload.fold_keys),
        size=SubsetSize(size),
        sizes=(),
        extra_draws=(),
        precomputed_rankings={
            split: Ranking.from_features(subset) for split, subset in subsets_by_split.items()
        },
    )
    experiment = plan.experiment.model_copy(update={"noise": [], "tests": []})
    dataset_plan = replace(
        plan,
        experiment=experiment,
        selector_runs=[fixed_size_run],
        classifiers=plan.classifiers[:1],
        subset_metrics=[],
    )
    if not selector_run.sizes:  # otherwise the cached predictions have a column for each size
        unchanged_splits = [
            split for split, ranking in enumerate(split_rankings) if ranking.n_selected == len(subsets[split])
        ]
        _copy_predictions(cache, plan, dataset_plan, unchanged_splits)
    fixed_size_plan = Plan(experiment, [dataset_plan], as_published_plans=[])
    fixed_size_results = build_tables(fixed_size_plan, cache, execute_plan(fixed_size_plan, cache, options))
    results.tables[FIXED_SIZE_TABLE_NAME] = fixed_size_results.summary
    failures = results.record["failures"]
    failures += [failure for failure in fixed_size_results.record["failures"] if failure not in failures]


def _copy_predictions(
    cache: ResultCache, source: DatasetPlan, target: DatasetPlan, split_indices: list[int]
) -> None:
    """Store the first model's predictions for the first selector of `source` as those of `target`, in some splits."""
    model = source.classifiers[0]
    predictions = cache.get(source.cv_workload.get_key(source.selector_runs[0], model))
    target_key = target.cv_workload.get_key(target.selector_runs[0], model)
    fold_keys = [source.cv_workload.fold_keys[index] for index in split_indices]
    cache.store_results(
        [CacheEntry(target_key, key, predictions[key]) for key in fold_keys if key in predictions]
    )
