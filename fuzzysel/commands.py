"""The steps that the command line and the Python functions share: preparing a run, and executing it."""

import logging
import re
from collections.abc import Mapping
from contextlib import closing
from dataclasses import fields
from pathlib import Path

from fuzzysel.config.arguments import (
    build_compare_experiment,
    build_experiment_from_arguments,
    check_tuning_applies,
    load_experiment,
)
from fuzzysel.config.files import serialize_config
from fuzzysel.core.errors import InputError
from fuzzysel.core.notes import Note
from fuzzysel.core.results import Results
from fuzzysel.core.spec import compute_digest
from fuzzysel.core.tables import warn_of_escaped_cells
from fuzzysel.engine.added_views import merge_added_views, read_added_views
from fuzzysel.engine.data import load_encoded_datasets
from fuzzysel.engine.large_data_defaults import apply_large_data_defaults
from fuzzysel.engine.output_directory import CACHE_DIRECTORY_NAME, open_output_directory
from fuzzysel.engine.run import Run, discard_user_results
from fuzzysel.engine.runtime_estimation import estimate_plan_seconds
from fuzzysel.execution.cache import ResultCache
from fuzzysel.execution.dispatch import ExecutionOptions
from fuzzysel.reports import render_report
from fuzzysel.selection.run import FeatureSelectionRun

type ConfigSource = Path | str | Mapping[str, object]

_REPORT_FILES = ["config.yaml", "run.json", "report.html", "report.bib"]
_MAX_DIRECTORY_NAME_LENGTH = 60
_MAX_DATASETS_IN_NAME = 3
_DIGEST_LENGTH_IN_NAME = 8

log = logging.getLogger("fuzzysel")


def split_execution_options(settings: Mapping[str, object]) -> tuple[ExecutionOptions, dict[str, object]]:
    """Split `settings` into how to run, and the arguments of the experiment."""
    arguments = dict(settings)
    options = {
        field.name: arguments.pop(field.name) for field in fields(ExecutionOptions) if field.name in arguments
    }
    return ExecutionOptions(**options), arguments  # type: ignore[arg-type]


def prepare_run(config: ConfigSource | None, arguments: Mapping[str, object]) -> Run:
    """Load the data and check everything, but do no work. Without a `config` the run is a `compare`."""
    arguments = {key: value for key, value in arguments.items() if value is not None}
    if config is None:
        experiment = build_compare_experiment(arguments)
    elif isinstance(config, Mapping):
        experiment = build_experiment_from_arguments({**config, **arguments})
    else:
        experiment = load_experiment(Path(config), arguments)
    if "tuning" in arguments:
        check_tuning_applies(experiment)
    if config is None and not experiment.select:
        datasets = load_encoded_datasets(experiment)
        return Run.from_experiment(*apply_large_data_defaults(experiment, datasets, arguments))
    if arguments.get("all_rows"):
        raise InputError(
            "all_rows=True has no effect on a config, which subsamples rows only under `max_pairwise_rows`;"
            " omit it, and remove that key from `prepare` and `overrides` if the config has it"
        )
    return (FeatureSelectionRun if experiment.select else Run).from_experiment(experiment)


def announce_run(run: Run) -> None:
    """Log the datasets' notes and save the splits, now that nothing can be refused. A dry run does this too."""
    for dataset_plan in run.plan.dataset_plans:
        for note in dataset_plan.data.dataset.notes:
            log.warning("%s: %s", dataset_plan.name, note)
    run.plan.save_splits()


def execute_run(run: Run, options: ExecutionOptions, config: ConfigSource | None = None) -> Results:
    """Execute `run`, and write its results and report if `options.out` asks for that."""
    announce_run(run)
    if not options.out:
        with closing(ResultCache()) as cache:
            return _compute_results(run, cache, options, config)
    path = _get_output_path(run, options, config)
    with open_output_directory(path) as directory:
        directory.check_replaceable([*run.list_output_files(), *_REPORT_FILES], run.list_input_files())
        added_views = read_added_views(path)
        with closing(ResultCache(directory.cache_directory)) as cache:
            results = _compute_results(run, cache, options, config)
            merge_added_views(results, added_views)
            results.folder = path
            report_files = {}
            try:
                report_files = render_report(results)
            finally:  # the tables are written, whatever is wrong with a view
                directory.publish_files(results.to_files() | report_files)
                cache.mark_finished()
    warn_of_escaped_cells(results.tables.values())
    return results


def estimate_run_seconds(run: Run, options: ExecutionOptions, config: ConfigSource | None = None) -> float:
    """Estimate the seconds on one core for the work that the output directory's cache lacks."""
    cache_directory = _get_output_path(run, options, config) / CACHE_DIRECTORY_NAME
    with closing(ResultCache.load_copy(cache_directory)) as cache:
        discard_user_results(run.plan, cache, options)
        return estimate_plan_seconds(run.plan, cache)


def _compute_results(
    run: Run, cache: ResultCache, options: ExecutionOptions, config: ConfigSource | None
) -> Results:
    """Execute `run`, and log its failures and the notes that it adds to those of `announce_run`."""
    results = run.execute(cache, options)
    if config is not None:
        for run_results in filter(None, [results, results.as_published]):
            run_results.record["from_config"] = True
    for dataset_plan in run.plan.dataset_plans:
        note_records = results.record["datasets"][dataset_plan.name]["note_records"]["notes"]
        for note in map(Note.from_record, note_records):
            if note not in dataset_plan.data.dataset.notes:
                log.warning("%s: %s", dataset_plan.name, note)
    for failure in results.record["failures"]:
        log.error("%(component)s failed on %(dataset)s: %(cause)s", failure)
    return results


def _get_output_path(run: Run, options: ExecutionOptions, config: ConfigSource | None) -> Path:
    """Return `options.out`, or else a directory named after all that the results depend on."""
    if isinstance(options.out, str | Path):
        return Path(options.out).expanduser()
    dataset_plans = run.plan.dataset_plans
    result_keys = [
        (
            dataset_plan.data.feature_names,
            [dataset_plan.cv_workload.get_key(selector_run) for selector_run in dataset_plan.selector_runs],
            [classifier.key for classifier in dataset_plan.classifiers],
        )
        for dataset_plan in dataset_plans
    ]
    digest = compute_digest(repr(serialize_config(run.plan.experiment)), result_keys)
    if isinstance(config, Path | str):
        name = Path(config).stem
    else:
        name = "-".join(dataset_plan.name for dataset_plan in dataset_plans[:_MAX_DATASETS_IN_NAME])
    name = re.sub(r"[^\w-]+", "-", name)[:_MAX_DIRECTORY_NAME_LENGTH].strip("-") or "run"
    return Path("results") / f"{name}-{digest[:_DIGEST_LENGTH_IN_NAME]}"
