"""Executing a plan, and building its results."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from fuzzysel.config.experiment import Experiment
from fuzzysel.core.results import Results
from fuzzysel.engine.data import EncodedDataset, load_encoded_datasets
from fuzzysel.engine.plan import Plan
from fuzzysel.engine.planning import build_plan
from fuzzysel.engine.tables.building import BASE_TABLES, build_tables
from fuzzysel.engine.tables.published import build_comparison_table, read_published_values
from fuzzysel.execution.cache import ResultCache
from fuzzysel.execution.dispatch import Dispatcher, ExecutionOptions, FailureMessages


def execute_plan(plan: Plan, cache: ResultCache, options: ExecutionOptions) -> FailureMessages:
    """Compute the results of `plan` that `cache` lacks, and return the cause of each that failed."""
    discard_user_results(plan, cache, options)
    with Dispatcher(plan.workloads, options) as dispatcher:
        dispatcher.fill_cache(cache)
        return dispatcher.failures


def discard_user_results(plan: Plan, cache: ResultCache, options: ExecutionOptions) -> None:
    """Delete a finished run's results for the user code in `plan`, unless `options.reuse` is set.

    No key can cover all that user code depends on, such as files, environment variables and servers.
    """
    if options.reuse:
        return
    keys: set[str] = set()
    for workload, _ in plan.workloads:
        keys.update(workload.user_component_keys)
    cache.discard_finished(keys)


@dataclass(frozen=True)
class Run:
    """An experiment that has passed every check, and is ready to execute.

    Attributes
    ----------
    plan : Plan
    published_values : DataFrame or None
        The published values that its results are compared with.

    Examples
    --------
    >>> from fuzzysel.config.arguments import build_experiment_from_arguments
    >>> experiment = build_experiment_from_arguments({"datasets": "iris", "selectors": "mim", "folds": 3, "repeats": 2})
    >>> [dataset_plan] = Run.from_experiment(experiment).plan.dataset_plans
    >>> len(dataset_plan.design.splits)
    6
    """

    plan: Plan
    published_values: pd.DataFrame | None = None

    @classmethod
    def from_experiment(cls, experiment: Experiment, datasets: list[EncodedDataset] | None = None) -> Self:
        """Plan `experiment`. Its `datasets` are loaded if they are not given."""
        plan = build_plan(experiment, datasets or load_encoded_datasets(experiment))
        values_path = experiment.as_published.values if experiment.as_published else None
        return cls(plan, read_published_values(values_path) if values_path else None)

    def describe(self) -> str:
        """Summarize the work, for `--dry-run`."""
        return self.plan.describe()

    def list_output_files(self) -> list[str]:
        """List the result files that the run expects to write."""
        return [f"{name}.csv" for name in BASE_TABLES]

    def list_input_files(self) -> list[Path]:
        """List the files that the run reads, and so must not replace."""
        paths = []
        for spec in self.plan.experiment.datasets:
            paths += [spec.path, spec.labels]
        for selector_run in self.plan.dataset_plans[0].selector_runs:
            paths += [getattr(selector_run.component, name) for name in selector_run.component.path_settings]
        return [Path(path) for path in paths if path]

    def execute(self, cache: ResultCache, options: ExecutionOptions) -> Results:
        """Compute what `cache` lacks, and build the results from it."""
        failures = execute_plan(self.plan, cache, options)
        results = build_tables(self.plan, cache, failures)
        if self.published_values is not None and results.as_published:
            results.tables["comparison"] = build_comparison_table(
                self.published_values, results, results.as_published
            )
        return results
