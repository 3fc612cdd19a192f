"""The defaults of `compare` and `select` that depend on the size of the data. They are written into the config."""

from collections.abc import Iterator, Mapping
from math import sqrt
from typing import Any, NamedTuple

import numpy as np

from fuzzysel.config.experiment import COMPONENT_BASE_CLASSES, Experiment, Override, OverrideFilter
from fuzzysel.config.tasks import resolve_task
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.notes import Note
from fuzzysel.core.spec import ComponentSpec
from fuzzysel.engine.data import EncodedDataset

# Above either limit, cross-validation is not repeated.
_MAX_ROWS_FOR_REPEATS = 2000
_MAX_CELLS_FOR_REPEATS = 2_000_000
# Above either limit, it has _REDUCED_FOLD_COUNT folds.
_MAX_ROWS_FOR_DEFAULT_FOLDS = 10_000
_MAX_CELLS_FOR_DEFAULT_FOLDS = 10_000_000
_REDUCED_FOLD_COUNT = 5

# The budgets of components whose run time is quadratic in rows.
_RANKING_BUDGET = 5e8  # pairs of rows times features, in one ranking
_PREDICTION_BUDGET = 6e8  # pairs of a training row and a test row, in all folds
_MIN_SUBSAMPLE_ROWS = 2000
_MIN_SUBSAMPLING_RATIO = 2  # a dataset is subsampled only if it has over this many times the subsample's rows

_MAX_CATEGORIES = 100  # `select` target-encodes a feature that has more


class _InputLimit(NamedTuple):
    """The `value` of `prepare.<kind>.<option>`, and the note that reports it."""

    kind: str
    option: str
    value: int
    note: Note


def apply_large_data_defaults(
    experiment: Experiment, datasets: list[EncodedDataset], arguments: Mapping[str, object]
) -> tuple[Experiment, list[EncodedDataset]]:
    """Reduce the default amount of work on each large dataset.

    Parameters
    ----------
    experiment : Experiment
    datasets : list of EncodedDataset
        The experiment's datasets.
    arguments : mapping
        The user's arguments. An option that is not None here is never changed.

    Returns
    -------
    experiment : Experiment
        A copy with an override for each large dataset.
    datasets : list of EncodedDataset
        Copies with a note for each change.
    """
    experiment = resolve_task(experiment, [data.dataset for data in datasets])
    explicit_options = {key for key, value in arguments.items() if value is not None}
    use_all_rows = bool(arguments.get("all_rows"))
    overrides = []
    annotated_datasets = []
    for data in datasets:
        changes: dict[str, Any] = {}
        notes = []
        if split_options := _choose_split_options(data.labeled_data, explicit_options):
            changes["protocol"] = {"name": "cv", **experiment.protocol.params, **split_options}
            notes.append(Note("fewer_splits", options=split_options))
        if "prepare" not in explicit_options:
            for limit in _iter_input_limits(experiment, data, use_all_rows):
                prepare_options = changes.setdefault("prepare", {})
                prepare_options.setdefault(limit.kind, {})[limit.option] = limit.value
                notes.append(limit.note)
        if changes:
            overrides.append(Override(where=OverrideFilter(dataset=[data.dataset.name]), set=changes))
        annotated_datasets.append(data.with_notes(*dict.fromkeys(notes)))
    experiment = experiment.model_copy(update={"overrides": [*overrides, *experiment.overrides]})
    return experiment, annotated_datasets


def _choose_split_options(data: LabeledData, explicit_options: set[str]) -> dict[str, int]:
    """Return the reduced `folds` and `repeats` for `data`, omitting any that the user has set."""
    if "protocol" in explicit_options:
        return {}
    options = {}
    n_cells = data.columns.size
    if data.n_rows > _MAX_ROWS_FOR_DEFAULT_FOLDS or n_cells > _MAX_CELLS_FOR_DEFAULT_FOLDS:
        options["folds"] = _REDUCED_FOLD_COUNT
    if data.time is None and (data.n_rows > _MAX_ROWS_FOR_REPEATS or n_cells > _MAX_CELLS_FOR_REPEATS):
        options["repeats"] = 1
    return {key: value for key, value in options.items() if key not in explicit_options}


def _iter_input_limits(
    experiment: Experiment, data: EncodedDataset, use_all_rows: bool
) -> Iterator[_InputLimit]:
    """Yield the limits on rows and categories that `data` needs, for selectors and for models."""
    n_rows = data.labeled_data.n_rows
    high_cardinality_columns = _find_high_cardinality_columns(data) if experiment.select else []
    row_budgets = {
        "selectors": sqrt(_RANKING_BUDGET / data.labeled_data.n_features),
        "classifiers": _PREDICTION_BUDGET / n_rows,
    }
    for kind, row_budget in row_budgets.items():
        max_rows = max(int(round(row_budget, -3)), _MIN_SUBSAMPLE_ROWS)
        if not use_all_rows and n_rows > _MIN_SUBSAMPLING_RATIO * max_rows:
            key = kind if kind == "selectors" else experiment.model_key
            specs = experiment.get_component_specs()[key]
            pairwise_labels = [spec.display_label for spec in specs if _is_pairwise(spec, key)]
            if pairwise_labels:
                note = Note("training_rows_subsampled", components=pairwise_labels, max_rows=max_rows)
                yield _InputLimit(kind, "max_pairwise_rows", max_rows, note)
        if high_cardinality_columns:
            note = Note(
                "categories_target_encoded", columns=high_cardinality_columns, max_categories=_MAX_CATEGORIES
            )
            yield _InputLimit(kind, "max_categories", _MAX_CATEGORIES, note)


def _find_high_cardinality_columns(data: EncodedDataset) -> list[str]:
    """Return the names of the categorical features with over `_MAX_CATEGORIES` distinct values."""
    categorical_indices = np.flatnonzero(data.labeled_data.levels).tolist()
    return [
        data.dataset.X.columns[index]
        for index in categorical_indices
        if len(np.unique(data.labeled_data.columns[index])) > _MAX_CATEGORIES
    ]


def _is_pairwise(spec: ComponentSpec, key: str) -> bool:
    """Return whether the run time of `spec`, or of any of its tuning candidates, is quadratic in rows."""
    candidates = spec.list_tuning_candidates() if spec.tune else [spec]
    base_class = COMPONENT_BASE_CLASSES[key]
    return any(candidate.build_component(base_class).component.pairwise for candidate in candidates)
