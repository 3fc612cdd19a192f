"""The second selection of a `select`, without the dominant features: its experiment, and its stored results."""

from dataclasses import replace
from pathlib import Path

from fuzzysel.config.experiment import DatasetSpec, Experiment
from fuzzysel.core.dataset import Dataset
from fuzzysel.core.files import is_stream
from fuzzysel.core.results import DominanceRecord, Results
from fuzzysel.datasets.checks.dataset import is_validated, mark_validated
from fuzzysel.engine.plan import DatasetPlan, Plan

# The tables of the second selection that are kept, with the names that they get beside those of the first.
ABLATION_TABLE_NAMES = {name: f"{name}_without_dominant" for name in ("selected", "summary", "validation")}


def drop_experiment_columns(plan: Plan, columns: list[str]) -> Experiment:
    """Return the experiment of `plan` with `columns` added to the option `drop` of its dataset.

    The table is then read and checked again, because the rules can decide differently on the remaining columns: rows
    may become duplicates, which must not be split. If the source cannot be read again, its loaded dataset is used.
    """
    [spec] = plan.experiment.datasets
    changes: dict[str, object] = {"truth": [name for name in spec.truth if name not in columns]}
    if _is_reloadable(spec):
        changes["drop"] = [*spec.drop, *columns]
        if plan.experiment.task == "regression":  # without `columns`, whole numbers may look like classes
            changes["task"] = "regression"
    else:
        dataset = plan.dataset_plans[0].data.dataset
        truth = tuple(name for name in dataset.truth if name not in columns)
        reduced_dataset = mark_validated(replace(dataset, X=dataset.X.drop(columns=columns), truth=truth))
        changes |= {"live": reduced_dataset, "name": dataset.name, "generator": None}
    return plan.experiment.model_copy(update={"datasets": [spec.model_copy(update=changes)]})


def _is_reloadable(spec: DatasetSpec) -> bool:
    """Return whether loading `spec` again gives the same table, and applies its option `drop`."""
    if isinstance(spec.live, Dataset):
        return not is_validated(spec.live)
    paths = [Path(path).expanduser() for path in (spec.path, spec.labels) if path]
    return spec.generator is None and not any(map(is_stream, paths))


def build_dominance_record(dataset: Dataset, columns: list[str]) -> DominanceRecord:
    """Build the record of the dominant `columns` of `dataset`, before the second selection."""
    all_names = dataset.raw_columns.names if dataset.raw_columns else []
    # The command line splits the value of --drop at commas, so a name that has one is given by its number.
    drop_values = [
        str(all_names.index(name) + 1) if "," in name and name in all_names else name for name in columns
    ]
    return {"columns": columns, "drop": drop_values}


def add_ablation_results(
    results: Results, plan: DatasetPlan, ablation_results: Results, ablation_plan: DatasetPlan
) -> None:
    """Add the tables and the outcome of the second selection to the `results` of the first, in place."""
    record = results.record["select"]["dominance"]
    if failures := ablation_results.record["failures"]:
        record["error"] = "{component} failed: {cause}".format_map(failures[0])
    if "select" not in ablation_results.record:
        return
    record["signal"] = ablation_results.record["select"]["signal"]
    record["same_splits"] = plan.cv_workload.fold_keys == ablation_plan.cv_workload.fold_keys
    for name, stored_name in ABLATION_TABLE_NAMES.items():
        if name in ablation_results.tables:
            results.tables[stored_name] = ablation_results.tables[name]
