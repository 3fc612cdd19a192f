"""Assembling a `Dataset` from a table's target, groups, time and features."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from fuzzysel.core.dataset import Dataset
from fuzzysel.core.notes import Note
from fuzzysel.core.targets import ClassTarget, ContinuousTarget, Target
from fuzzysel.datasets.checks import survival, task
from fuzzysel.datasets.checks.columns import ColumnDecisions, is_check_skipped
from fuzzysel.datasets.checks.copies import DuplicateRows
from fuzzysel.datasets.checks.decide import apply_column_rules
from fuzzysel.datasets.checks.groups import find_groups
from fuzzysel.datasets.checks.identifiers import NonFeatureKind
from fuzzysel.datasets.checks.labels import (
    build_spelling_notes,
    drop_unlabeled_rows,
    find_target,
    validate_class_labels,
)
from fuzzysel.datasets.checks.levels import FactorizedColumn
from fuzzysel.datasets.checks.times import find_time
from fuzzysel.datasets.options import ALL_KEYWORD, COPIES_KEYWORD, ORDER_KEYWORD, ReadOptions
from fuzzysel.datasets.table import RawTable, normalize_name

# The codes of the notes from `build_missing_value_notes`.
MISSING_VALUE_CODES = ("missing_values_imputed", "missing_values_as_category")

# The kinds of excluded column that `Dataset.identifiers` lists.
_IDENTIFIER_KINDS = (
    NonFeatureKind.ROW_ID,
    NonFeatureKind.COUNTER,
    NonFeatureKind.SUBJECT,
    NonFeatureKind.DECLARED,
)


class _ParsedTarget(NamedTuple):
    """A target column: encoded for the checks, as `Dataset.y`, and the notes and cautions on it."""

    target: Target
    y: pd.Series
    notes: list[Note]
    cautions: list[Note]


def build_dataset(
    table: RawTable,
    name: str,
    options: ReadOptions,
    *,
    keep_raw: bool = False,
    is_trusted: bool = False,
    n_train_rows: int | None = None,
) -> Dataset:
    """Apply the column rules to `table`, and return the validated dataset.

    Parameters
    ----------
    table : RawTable
    name : str
        The dataset's name.
    options : ReadOptions
    keep_raw : bool, default=False
        Whether to keep the raw text of the cells in `Dataset.raw_columns`.
    is_trusted : bool, default=False
        Whether to skip the checks for identifiers, codes, duplicates, leakage and serial dependence.
    n_train_rows : int, optional
        The number of leading rows of `table` that form a predefined training set.

    Returns
    -------
    dataset : Dataset
        Without the unlabeled rows and the excluded columns.

    Raises
    ------
    InputError
        If an option is invalid for `table`, or a rule rejects the table or a column.
    """
    target_index = find_target(table, options)
    dropped = {table.resolve_column(column_name) for column_name in options.drop}
    allowed = _resolve_allowed_columns(table, target_index, options)
    declared_categorical = {table.resolve_column(column_name) for column_name in options.nominal}
    if target_index in dropped:
        raise table.make_error(f"the target {table.names[target_index]!r} cannot be dropped")

    last_training_line = table.line_numbers[:n_train_rows][-1] if n_train_rows else None
    table, levels = drop_unlabeled_rows(table, target_index, options)
    group_index, subjects = find_groups(table, target_index, options) or (None, None)
    time_index, time = find_time(table, target_index, options.time)
    split_columns = {index for index in (group_index, time_index) if index is not None}

    decisions = ColumnDecisions(
        table,
        reserved={target_index, *dropped, *split_columns},
        dropped=dropped - split_columns,
        allowed=allowed,
        declared_categorical=declared_categorical,
        time=time,
    )
    target, y, target_notes, target_cautions = _parse_target(
        decisions, target_index, levels, options, is_trusted
    )
    if subjects is not None:
        decisions.groups = pd.factorize(subjects)[0]
        decisions.subjects.append(decisions.groups)
    duplicates = apply_column_rules(decisions, target, options, is_trusted)
    X = decisions.build_feature_frame(decisions.get_feature_indices().tolist())
    exclusion_notes = _build_exclusion_notes(decisions)
    if X.columns.empty:
        raise table.make_error(" ".join(["no column is left as a feature.", *exclusion_notes]))

    subject_groups = decisions.inferred_groups if subjects is None else subjects
    groups, duplicate_notes = merge_duplicate_groups(duplicates, subject_groups)

    excluded_identifiers = {index for index, kind in decisions.excluded.items() if kind in _IDENTIFIER_KINDS}
    dataset = Dataset(
        name,
        X,
        y,
        groups,
        notes=(
            *target_notes,
            *table.notes,
            *exclusion_notes,
            *duplicate_notes,
            *decisions.notes,
            *build_missing_value_notes(X),
        ),
        n_train_rows=int((table.line_numbers <= last_training_line).sum()) if n_train_rows else None,
        identifiers=tuple(table.names[index] for index in sorted(split_columns | excluded_identifiers)),
        raw_columns=table.to_raw_columns() if keep_raw else None,
        row_ids=pd.DataFrame(decisions.row_ids) if decisions.row_ids else None,
        time=time,
        cautions=(*target_cautions, *decisions.cautions),
        subjects=subjects,
        is_trusted=is_trusted,
        row_numbers=table.row_numbers,
        task=target.task,
    )
    return mark_validated(dataset)


def merge_duplicate_groups(
    duplicates: DuplicateRows | None, subjects: pd.Series | None
) -> tuple[pd.Series | None, list[Note]]:
    """Return groups that keep `subjects` and `duplicates` together, and a note if the duplicates changed them."""
    if duplicates is None:
        return subjects, []
    groups = duplicates.assign_groups(subjects)
    n_duplicates = len(duplicates.codes) - len(duplicates.first_indices)
    if subjects is None:
        return groups, [Note("duplicate_rows", n_rows=n_duplicates)]
    if groups.equals(subjects):
        return subjects, []
    note = Note(
        "duplicate_rows_merge_groups",
        n_rows=n_duplicates,
        n_groups=subjects.nunique(),
        n_merged_groups=groups.nunique(),
    )
    return groups, [note]


def mark_validated(dataset: Dataset) -> Dataset:
    """Return `dataset` with a record that its `X`, `y`, `groups`, `time` and `task` passed the column rules."""
    return replace(
        dataset, validated_fields=(dataset.X, dataset.y, dataset.groups, dataset.time, dataset.task)
    )


def is_validated(dataset: Dataset) -> bool:
    """Return whether `dataset` still holds the same objects that `mark_validated` recorded."""
    current_fields = mark_validated(dataset).validated_fields
    return list(map(id, dataset.validated_fields)) == list(map(id, current_fields))


def build_missing_value_notes(X: pd.DataFrame, categorical_as_numeric: bool = False) -> list[Note]:
    """Return notes on how the missing values of `X` are handled.

    With `categorical_as_numeric`, those of categorical columns are imputed too, and do not form a category.
    """
    n_missing = X.isna().to_numpy().sum(axis=0)
    is_categorical = np.array([isinstance(dtype, pd.CategoricalDtype) for dtype in X.dtypes], dtype=bool)
    numeric_mask = ~is_categorical & (n_missing > 0)
    categorical_mask = is_categorical & (n_missing > 0)

    notes = []
    for mask, is_imputed in ((numeric_mask, True), (categorical_mask, categorical_as_numeric)):
        if not mask.any():
            continue
        total = n_missing[mask].sum()
        if is_imputed:
            notes.append(Note("missing_values_imputed", n_missing=total, columns=X.columns[mask]))
        else:
            notes.append(Note("missing_values_as_category", n_missing=total, columns=X.columns[mask]))
    return notes


def _parse_target(
    decisions: ColumnDecisions,
    target_index: int,
    levels: FactorizedColumn,
    options: ReadOptions,
    is_trusted: bool,
) -> _ParsedTarget:
    """Determine the task, and validate the target column, whose factorized values are `levels`."""
    table = decisions.table
    name = table.names[target_index]
    is_allowed = target_index in decisions.allowed
    is_nominal = target_index in decisions.declared_categorical
    if is_nominal and options.task == "regression":
        raise table.make_error(f"--nominal {name!r} contradicts --task regression; omit one of them")
    is_declared_categorical = is_allowed or is_nominal or target_index in table.categorical_columns
    feature_indices = np.setdiff1d(decisions.get_feature_indices(), list(table.non_feature_columns))
    checked_indices = np.setdiff1d(feature_indices, list(decisions.allowed))

    reason = None
    if options.task == "regression":
        reason = "the catalog says so" if is_trusted else "its task is given as regression"
    elif options.task is None and not is_declared_categorical:
        reason = task.explain_continuous_target(table, levels, feature_indices)

    if reason is None:
        validate_class_labels(
            table, target_index, levels, is_declared_categorical or options.task is not None
        )
        if not is_trusted and not options.uses_format_1_rules:
            survival.reject_follow_up_feature(table, target_index, levels.codes, checked_indices)
        classes = ClassTarget(levels.codes, np.arange(len(levels.texts)))
        notes = build_spelling_notes(table, target_index, levels, options)
        return _ParsedTarget(classes, levels.to_labels(name), notes, [])

    allows_codes = is_allowed or is_trusted or is_check_skipped(table, options)
    values = task.read_continuous_values(table, target_index, options, allows_codes)
    task.require_varying_target(table, target_index, values)
    cautions = []
    if not is_trusted:
        survival.reject_censored_target(table, target_index, checked_indices)
        cautions = task.build_extreme_value_cautions(table, target_index, values)
    note = Note("continuous_target", column=name, reason=reason)
    return _ParsedTarget(ContinuousTarget(values), pd.Series(values, name=name), [note], cautions)


def _resolve_allowed_columns(table: RawTable, target_index: int, options: ReadOptions) -> set[int]:
    """Return the column indices in `options.allow`, whose words are keywords unless a column has that name.

    `all` omits the target, because allowing that declares it categorical.
    """
    allowed = {
        table.resolve_column(name)
        for name in options.allow
        if table.match_columns(name)
        or normalize_name(name) not in (ALL_KEYWORD, ORDER_KEYWORD, COPIES_KEYWORD)
    }
    if is_check_skipped(table, options):
        allowed |= set(range(len(table.names))) - {target_index, *table.non_feature_columns}
    return allowed


def _build_exclusion_notes(decisions: ColumnDecisions) -> list[Note]:
    """Return one note for each kind of excluded column."""
    names_by_kind: dict[NonFeatureKind, list[str]] = {kind: [] for kind in NonFeatureKind}
    for index, kind in decisions.excluded.items():
        names_by_kind[kind].append(decisions.table.names[index])
    return [
        Note("columns_excluded", columns=names, kind=kind.value)
        for kind, names in names_by_kind.items()
        if names
    ]
