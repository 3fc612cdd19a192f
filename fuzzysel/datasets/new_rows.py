"""Loading unlabeled rows for `predict`."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from fuzzysel.core.errors import InputError
from fuzzysel.core.formatting import format_list
from fuzzysel.core.notes import Note
from fuzzysel.datasets.checks.dataset import build_missing_value_notes
from fuzzysel.datasets.checks.values import BLANK_CATEGORY
from fuzzysel.datasets.decimal_marks import read_with_decimal_mark
from fuzzysel.datasets.options import ReadOptions
from fuzzysel.datasets.schema import (
    AlignedRows,
    TrainingSchema,
    align_rows,
    find_absent_columns,
    find_allowed_columns,
    require_columns,
)
from fuzzysel.datasets.sources import DataSource, read_source
from fuzzysel.datasets.table import RawTable

# A column without one usable value is rejected if the probability of that is below this level. A row's own
# probability counts as at least _MIN_UNUSABLE_RATE, so fewer than ten rows are never rejected.
_SIGNIFICANCE_LEVEL = 0.001
_MIN_UNUSABLE_RATE = 0.5
_OUTLIER_DISTANCE = 0.5  # beyond the training range, as a fraction of that range


class NewRows(NamedTuple):
    """Unlabeled rows to predict.

    Attributes
    ----------
    X : DataFrame of shape (n_rows, n_features)
        The features, aligned to the training schema.
    identifiers : DataFrame of shape (n_rows, n_identifiers)
        The raw text of the training file's identifier columns that are present.
    notes : list of Note
        Warnings about the values, for the user.
    """

    X: pd.DataFrame
    identifiers: pd.DataFrame
    notes: list[Note]


def load_new_rows(
    source: DataSource, schema: TrainingSchema, options: ReadOptions, headerless_widths: Sequence[int] = ()
) -> NewRows:
    """Load unlabeled rows and align them to a model's training schema.

    Parameters
    ----------
    source : path or data frame
        The rows to predict.
    schema : TrainingSchema
        The columns that the model was fitted on.
    options : ReadOptions
        How to read `source`.
    headerless_widths : sequence of int, default=()
        The column counts at which a file without a header is accepted.

    Returns
    -------
    new_rows : NewRows
        One row for each row of `source`, including empty ones.

    Raises
    ------
    InputError
        If a column is absent, cannot be aligned, or holds only missing values or unseen categories.

    Examples
    --------
    >>> schema = TrainingSchema(pd.DataFrame({"age": [30.0, 60.0]}), identifiers=["id"])
    >>> new_rows = load_new_rows(pd.DataFrame({"AGE": [45], "ID": ["p7"]}), schema, ReadOptions())
    >>> new_rows.X.to_dict("list"), new_rows.identifiers.to_dict("list")
    ({'age': [45.0]}, {'id': ['p7']})
    """
    table = _read_table(source, schema, options, headerless_widths)
    require_columns(table, schema.feature_names, "selected.csv")
    aligned = align_rows(table, schema, options)
    allowed_columns = find_allowed_columns(table, options)
    for name in schema.feature_names:
        if table.resolve_column(name) not in allowed_columns:
            _require_usable_values(table, aligned.X[name], schema)

    X = aligned.X
    identifiers = _read_identifiers(table, aligned)
    if table.blank_line_numbers:
        X = _restore_empty_rows(X, table)
        checkbox_names = [name for name in schema.categorical_names if BLANK_CATEGORY in schema.X[name].array]
        X = X.fillna(dict.fromkeys(checkbox_names, BLANK_CATEGORY))
        identifiers = _restore_empty_rows(identifiers, table)

    notes = [
        # The training data determined each column's type, so `predict` has no --nominal for this note to suggest.
        *(note for note in table.notes if note.code != "partial_value_labels"),
        *aligned.notes,
        *_describe_outliers(aligned, schema),
        *_describe_unseen_categories(X, schema),
        *_describe_missing_values(X, schema),
    ]
    return NewRows(X, identifiers, notes)


def _read_table(
    source: DataSource, schema: TrainingSchema, options: ReadOptions, headerless_widths: Sequence[int]
) -> RawTable:
    """Read `source` as transposed or headerless if the training file was and that fits, or else with a header."""
    names = schema.feature_names
    if options.transpose or headerless_widths:
        with suppress(InputError):
            read_table = partial(read_source, source)
            table = read_with_decimal_mark(read_table, options, schema.decimal_mark, schema.numeric_names)
            width = len(table.names)
            has_numbered_header = sorted(table.values[:, 0]) == list(range(1, width + 1))
            is_headerless = width in headerless_widths and not has_numbered_header
            if (options.transpose or is_headerless) and not find_absent_columns(table, names):
                return table
    read_table = partial(read_source, source, required_columns=names, header_names=names)
    untransposed_options = options.model_copy(update={"transpose": False})
    return read_with_decimal_mark(read_table, untransposed_options, schema.decimal_mark, schema.numeric_names)


def _require_usable_values(table: RawTable, column: pd.Series, schema: TrainingSchema) -> None:
    """Raise InputError if `column` holds only missing values or unseen categories, beyond what chance explains."""
    training_column = schema.X[column.name]
    observed = column.dropna()
    if observed.empty:
        cause = "is empty in every row"
        unusable_rate = training_column.isna().mean()
        n_rows = len(column)
    elif isinstance(column.dtype, pd.CategoricalDtype) and schema.find_unseen_categories(observed).all():
        counts = training_column.value_counts()
        training_categories = format_list(counts.index[counts > 0])
        cause = f"holds only {format_list(observed.unique())}, but its training categories are {training_categories}"
        unusable_rate = (counts == 1).sum() / len(training_column)  # the Good-Turing estimate
        n_rows = len(observed)
    else:
        return
    if max(unusable_rate, _MIN_UNUSABLE_RATE) ** n_rows < _SIGNIFICANCE_LEVEL:
        raise table.make_error(
            f"{column.name!r} {cause}; correct it, or give it to --allow to predict without it"
        )


def _read_identifiers(table: RawTable, aligned: AlignedRows) -> pd.DataFrame:
    """Return the raw identifier columns of `table`, with the training file's names and order."""
    if not aligned.identifiers:
        return aligned.X[[]]
    training_names = {table.names[index]: name for index, name in aligned.identifiers.items()}
    raw_columns = table.to_raw_columns().select_columns(training_names)
    return raw_columns[list(training_names)].rename(columns=training_names)


def _restore_empty_rows(frame: pd.DataFrame, table: RawTable) -> pd.DataFrame:
    """Insert into `frame` the empty rows that the reader skipped, so that predictions line up with the file."""
    line_numbers = np.union1d(table.line_numbers, table.blank_line_numbers)
    return frame.set_axis(table.line_numbers).reindex(line_numbers).reset_index(drop=True)


def _describe_outliers(aligned: AlignedRows, schema: TrainingSchema) -> list[Note]:
    """Return notes on the columns that are mostly out of the training range, and on outliers in the others."""
    notes = []
    if aligned.out_of_range:
        notes.append(Note("new_rows_out_of_range", columns=aligned.out_of_range))
    for name in schema.numeric_names:
        if name in aligned.out_of_range:
            continue
        column = aligned.X[name]
        low = schema.X[name].min()
        high = schema.X[name].max()
        outliers = column[np.maximum(column - high, low - column) > _OUTLIER_DISTANCE * (high - low)]
        if len(outliers):
            notes.append(
                Note(
                    "new_rows_outliers",
                    column=name,
                    values=outliers.unique(),
                    n_rows=len(outliers),
                    low=low,
                    high=high,
                )
            )
    return notes


def _describe_unseen_categories(X: pd.DataFrame, schema: TrainingSchema) -> list[Note]:
    """Return a note for each column of `X` with a category that no training row has."""
    notes = []
    for name in schema.categorical_names:
        unseen = X[name][schema.find_unseen_categories(X[name])]
        if len(unseen):
            categories = map(str, unseen.unique())
            notes.append(Note("unseen_categories", column=name, categories=categories, n_rows=len(unseen)))
    return notes


def _describe_missing_values(X: pd.DataFrame, schema: TrainingSchema) -> list[Note]:
    """Return notes on the missing values of `X`. They are an unseen category where no training row has one."""
    unseen_names = [
        name for name in schema.categorical_names if X[name].hasnans and not schema.X[name].hasnans
    ]
    notes = [Note("unseen_missing_values", column=name, n_rows=X[name].isna().sum()) for name in unseen_names]
    return notes + build_missing_value_notes(X.drop(columns=unseen_names))
