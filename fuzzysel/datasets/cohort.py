"""Loading a validation cohort: labeled rows that must be independent of the training dataset."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from fuzzysel.core.dataset import Dataset
from fuzzysel.core.errors import InputError
from fuzzysel.core.formatting import format_count, format_list
from fuzzysel.core.notes import Note
from fuzzysel.core.targets import ContinuousTarget
from fuzzysel.datasets.checks import evidence, neighbors
from fuzzysel.datasets.checks.columns import is_check_skipped
from fuzzysel.datasets.checks.copies import DuplicateRows, find_duplicate_rows
from fuzzysel.datasets.checks.dataset import build_missing_value_notes, mark_validated, merge_duplicate_groups
from fuzzysel.datasets.checks.groups import find_groups
from fuzzysel.datasets.checks.labels import build_spelling_notes, drop_unlabeled_rows, get_class_key_function
from fuzzysel.datasets.checks.levels import FactorizedColumn, ValueKeyFunction, make_label_key
from fuzzysel.datasets.checks.task import read_continuous_values
from fuzzysel.datasets.checks.times import read_times
from fuzzysel.datasets.decimal_marks import read_with_decimal_mark
from fuzzysel.datasets.options import COPIES_KEYWORD, ROW_KEYWORD, ReadOptions
from fuzzysel.datasets.readers.files import get_file_stem
from fuzzysel.datasets.schema import (
    TrainingSchema,
    align_rows,
    find_allowed_columns,
    read_categorical,
    require_columns,
)
from fuzzysel.datasets.sources import DataSource, read_source
from fuzzysel.datasets.table import BoolArray, FloatArray, IntArray, RawTable

# A cohort with a larger fraction of its rows in the training data may be a copy even if the table is coarse.
_NEAR_TOTAL_OVERLAP = 0.9
# Near copies must be this fraction of the cohort, and this many times as frequent as within the training rows.
_MIN_NEAR_COPY_FRACTION = 0.05
_MIN_NEAR_COPY_RATIO = 3
# A few independent rows in a hundred are that close to another, even if no sampled training row is.
_MIN_CHANCE_FRACTION = 0.02


def load_cohort(
    source: DataSource,
    training: Dataset,
    feature_names: Sequence[str],
    *,
    keep_raw: bool = False,
    **options: object,
) -> Dataset:
    """Load labeled rows on which to test a model that was fitted on `training`.

    No check that compares a column with the class applies, so a few rows of one class are enough.

    Parameters
    ----------
    source : path or data frame
        The cohort.
    training : Dataset
        The dataset that the model was fitted on.
    feature_names : sequence of str
        The columns of `training` that the model uses.
    keep_raw : bool, default=False
        Whether to keep the raw text of the cells in `Dataset.raw_columns`.
    **options
        The fields of `ReadOptions` that `training` was loaded with.

    Returns
    -------
    cohort : Dataset
        Its `X` has shape (n_rows, len(feature_names)), and is aligned to `training` by `align_rows`.

    Raises
    ------
    InputError
        If a column is absent or cannot be aligned, a label is unknown, or a subject or row is also in `training`.

    Examples
    --------
    >>> from fuzzysel.datasets import load_dataset
    >>> rows = pd.DataFrame({"Petal Width": [0.25], "class": ["Iris-setosa"]})
    >>> load_cohort(rows, load_dataset("iris"), ["petal width"]).X.to_dict("list")
    {'petal width': [0.25]}
    """
    read_options = ReadOptions.from_mapping(options)
    schema = TrainingSchema.from_dataset(training, feature_names)
    target_name = str(training.y.name)
    read_table = partial(read_source, source, required_columns=feature_names, match_labels_by_row=False)
    numeric_names = (
        [*schema.numeric_names, target_name] if training.task == "regression" else schema.numeric_names
    )
    table = read_with_decimal_mark(read_table, read_options, schema.decimal_mark, numeric_names)
    required_names = [*feature_names, target_name] if table.target_index is None else feature_names
    require_columns(table, required_names, training.name)

    target_index = table.resolve_column(target_name) if table.target_index is None else table.target_index
    table, classes = drop_unlabeled_rows(table, target_index, read_options, is_cohort=True)
    if training.task == "regression":
        is_allowed = target_index in find_allowed_columns(table, read_options)
        y = pd.Series(read_continuous_values(table, target_index, read_options, is_allowed), name=target_name)
    else:
        table = table.with_notes(*build_spelling_notes(table, target_index, classes, read_options))
        y = _match_labels(table, target_index, classes, training, get_class_key_function(read_options))
    subjects = _read_subjects(table, target_index, training, read_options)
    if not is_check_skipped(table, read_options):
        _require_new_identifiers(table, training)
    duplicates = None
    if not is_check_skipped(table, read_options, COPIES_KEYWORD):
        duplicates = _find_duplicates(table, training, y, read_options)
    groups, duplicate_notes = merge_duplicate_groups(duplicates, subjects)
    time, cautions = _read_time(table, training)

    aligned = align_rows(table, schema, read_options)
    if aligned.out_of_range:
        cautions.append(Note("cohort_out_of_range", columns=aligned.out_of_range, dataset=training.name))

    features_by_index = {table.resolve_column(name): name for name in feature_names}
    training_names = aligned.identifiers | features_by_index | {target_index: target_name}
    cohort = Dataset(
        name=get_file_stem(Path(source)) if isinstance(source, str | Path) else "cohort",
        X=aligned.X,
        y=y,
        groups=groups,
        notes=(*table.notes, *duplicate_notes, *aligned.notes, *build_missing_value_notes(aligned.X)),
        identifiers=tuple(aligned.identifiers.values()),
        raw_columns=table.to_raw_columns(training_names) if keep_raw else None,
        time=time,
        cautions=tuple(cautions),
        subjects=subjects,
        row_numbers=table.row_numbers,
        task=training.task,
    )
    return mark_validated(cohort)


def _match_labels(
    table: RawTable, target_index: int, classes: FactorizedColumn, training: Dataset, key: ValueKeyFunction
) -> pd.Series:
    """Return each row's label as `training` spells it. Raise InputError for an unknown label."""
    training_labels = training.y.drop_duplicates()
    label_indices = classes.find_indices_in(training_labels.tolist(), key)[classes.codes]
    if (label_indices < 0).any():
        cell = table.describe_cell(target_index, int(label_indices.argmin()))
        raise table.make_error(
            f"the label {cell} is unknown in {training.name}, which has {format_list(training_labels)};"
            " correct or remove it"
        )
    return training_labels.iloc[label_indices].reset_index(drop=True)


def _read_subjects(
    table: RawTable, target_index: int, training: Dataset, options: ReadOptions
) -> pd.Series | None:
    """Return each row's subject, if `training` has subjects. Raise InputError for a subject in both."""
    if training.subjects is None:
        return None
    name = str(training.subjects.name)
    if not table.match_columns(name):
        raise table.make_error(
            f"it lacks {name!r}, which is needed to verify that its subjects are not in {training.name}"
        )
    group_column = find_groups(table, target_index, options.model_copy(update={"group": name}))
    if group_column is None:
        return None
    _, subjects = group_column
    if shared := _find_shared_identifiers(subjects, training.subjects):
        raise table.make_error(
            f"it shares {format_count(len(shared), 'subject')} with {training.name}"
            f" ({name!r}: {format_list(shared)}); remove them from one file"
        )
    return subjects


def _find_duplicates(
    table: RawTable, training: Dataset, y: pd.Series, options: ReadOptions
) -> DuplicateRows | None:
    """Return the duplicates among the cohort's rows. Raise InputError if it duplicates rows of `training`."""
    names = training.X.columns
    n_training = len(training.y)
    matches = [table.match_columns(str(name)) for name in names]
    is_categorical = [isinstance(dtype, pd.CategoricalDtype) for dtype in training.X.dtypes]

    def stack_values(features: IntArray) -> FloatArray:
        """Return the training rows and then the cohort's, with shape (len(features), n_training + n_cohort)."""
        training_values = training.X.iloc[:, features].copy(deep=False)
        cohort_values = table.values[[matches[feature][0] for feature in features]]
        for index, feature in enumerate(features.tolist()):
            if is_categorical[feature]:
                training_column = training.X.iloc[:, feature].cat
                column = read_categorical(table, matches[feature][0], training_column.categories, options)
                cohort_values[index] = column.codes
                training_values[names[feature]] = training_column.codes
        return np.hstack([training_values.to_numpy(dtype=float).T, cohort_values])

    shared_features = np.flatnonzero([len(column_indices) == 1 for column_indices in matches])
    class_codes = pd.factorize(pd.concat([training.y, y]))[0]
    if training.task == "regression":
        class_codes = ContinuousTarget(np.concatenate([training.y, y])).get_strata()
    duplicates = DuplicateRows.from_columns(stack_values, shared_features, class_codes)
    is_copy = duplicates.first_indices[duplicates.codes[n_training:]] < n_training
    if len(shared_features) and _has_excess_overlap(duplicates, is_copy):
        description = f"{is_copy.sum():,} of its {len(y):,} rows are copies"
    else:
        numeric_features = shared_features[~np.array(is_categorical)[shared_features]]
        sampled_features = numeric_features[
            evidence.sample_indices(len(numeric_features), neighbors.MAX_COORDINATES)
        ]
        is_copy = _find_near_copies(stack_values(sampled_features), training)
        description = f"at least {is_copy.sum():,} of its {len(y):,} rows are rounded or perturbed copies"
    if is_copy.any():
        raise table.make_error(
            f"{description} of rows of {training.name}, the first in {table.row_unit}"
            f" {table.line_numbers[is_copy.argmax()]}; test on rows that the model has not seen,"
            f" or give --allow {COPIES_KEYWORD} if they are separate cases"
        )
    return find_duplicate_rows(
        lambda features: stack_values(features)[:, n_training:], shared_features, class_codes[n_training:]
    )


def _has_excess_overlap(duplicates: DuplicateRows, is_copy: BoolArray) -> bool:
    """Test whether the cohort, the last rows of `duplicates`, has more of `is_copy` than new cases would."""
    training_codes, cohort_codes = np.split(duplicates.codes, [-len(is_copy)])
    if np.array_equal(np.sort(training_codes), np.sort(cohort_codes)):
        return True
    if is_copy.mean() > _NEAR_TOTAL_OVERLAP:
        # A new case duplicates a training row about as often as one training row duplicates another.
        chance_rate = (np.bincount(training_codes)[training_codes] > 1).mean()
        n_trials = min(len(training_codes), len(cohort_codes))
        if ((1 + chance_rate) / 2 / is_copy.mean()) ** n_trials < evidence.SIGNIFICANCE_LEVEL:
            return True
    is_cohort = np.arange(len(duplicates.codes)) >= len(training_codes)
    return duplicates.exceeds_chance_rate(is_cohort, np.pad(is_copy, (len(training_codes), 0)))


def _find_near_copies(values: FloatArray, training: Dataset) -> BoolArray:
    """Return the mask of the sampled cohort rows in a tight cluster with training rows, if chance gives fewer.

    `values` has the training rows and then the cohort's, with shape (n_features, n_training + n_cohort).
    """
    n_training = len(training.y)
    is_copy = np.zeros(values.shape[1] - n_training, dtype=bool)
    points = neighbors.select_continuous_coordinates(neighbors.standardize_columns(values))
    if len(points) < neighbors.MIN_CONTINUOUS_COLUMNS:
        return is_copy
    groups = np.arange(n_training) if training.groups is None else pd.factorize(training.groups)[0]
    groups = np.concatenate([groups, np.full(len(is_copy), -1)])

    def has_cluster(queries: IntArray) -> BoolArray:
        nearest_rows = neighbors.find_neighbors(points[:, :n_training], points[:, queries])
        distances = neighbors.compute_squared_distances(points, queries, nearest_rows)
        distances[groups[nearest_rows] == groups[queries, None]] = np.inf
        return np.asarray(neighbors.find_cluster_members(distances).any(axis=1))

    cohort_rows = evidence.sample_indices(len(is_copy), neighbors.MAX_QUERIES)
    is_copy[cohort_rows] = has_cluster(n_training + cohort_rows)
    training_fraction = has_cluster(evidence.sample_indices(n_training, neighbors.MAX_QUERIES)).mean()
    chance_fraction = max(training_fraction, _MIN_CHANCE_FRACTION)
    min_fraction = max(_MIN_NEAR_COPY_FRACTION, _MIN_NEAR_COPY_RATIO * chance_fraction)
    p_value = bdtrc(is_copy.sum() - 1, len(cohort_rows), chance_fraction)
    is_excess = is_copy.sum() >= min_fraction * len(cohort_rows) and p_value < evidence.SIGNIFICANCE_LEVEL
    return np.asarray(is_copy & is_excess)


def _read_time(table: RawTable, training: Dataset) -> tuple[pd.Series | None, list[Note]]:
    """Return each row's time, and a caution unless every row is later than all of `training`."""
    if training.time is None:
        return None, []
    name = str(training.time.name)
    if name == ROW_KEYWORD and ROW_KEYWORD not in training.identifiers:
        return None, []  # the time is the training file's row order, which does not extend to the cohort
    try:
        time = read_times(table, table.match_columns(name)[0])
    except IndexError, InputError:
        time = None
    if time is None or time.dtype.kind != training.time.dtype.kind:
        return None, [Note("cohort_time_unknown", column=name, dataset=training.name)]
    n_early = int((time <= training.time.max()).sum())
    if n_early == 0:
        return time, []
    return time, [Note("cohort_not_later", n_rows=n_early, column=name, dataset=training.name)]


def _require_new_identifiers(table: RawTable, training: Dataset) -> None:
    """Raise InputError if a row identifier of `table` is also in `training`."""
    if training.row_ids is None:
        return
    for name, training_identifiers in training.row_ids.items():
        for column_index in table.match_columns(str(name)):
            levels = FactorizedColumn.from_table(table, column_index, make_label_key)
            identifiers = pd.Series(levels.to_index())
            if shared := _find_shared_identifiers(identifiers, training_identifiers):
                raise table.make_error(
                    f"it shares {format_count(len(shared), 'row')} with {training.name}"
                    f" ({name!r}: {format_list(shared)}); remove them from one file,"
                    " or --drop the column if its identifiers are unrelated between the files"
                )


def _find_shared_identifiers(identifiers: pd.Series, training_identifiers: pd.Series) -> list[str]:
    """Return those of `identifiers` that are also in `training_identifiers`, in any spelling."""
    training_keys = _index_by_key(training_identifiers)
    return [text for key, text in _index_by_key(identifiers).items() if key in training_keys]


def _index_by_key(identifiers: pd.Series) -> dict[object, str]:
    """Map the `make_label_key` of each distinct identifier to its text."""
    texts = identifiers.dropna().drop_duplicates().astype(str)
    numbers = pd.to_numeric(texts, errors="coerce").astype(float)
    return {make_label_key(text, number): text for text, number in zip(texts, numbers, strict=True)}
