"""The schema of a model's training rows, and the alignment of new rows to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from fuzzysel.core.dataset import Dataset
from fuzzysel.core.formatting import format_list
from fuzzysel.core.labeled_data import FeatureMatrix
from fuzzysel.core.notes import Note
from fuzzysel.datasets.checks import values
from fuzzysel.datasets.checks.columns import ColumnDecisions, get_category_key_function, is_check_skipped
from fuzzysel.datasets.checks.levels import FactorizedColumn
from fuzzysel.datasets.decimal_marks import infer_dataset_decimal_mark
from fuzzysel.datasets.options import ReadOptions
from fuzzysel.datasets.readers.numbers import DecimalMark
from fuzzysel.datasets.table import FloatArray, IntArray, RawTable
from fuzzysel.preprocessing.encoding import TableEncoder

_MAX_LISTED_COLUMNS = 50  # in the error message on absent columns
_MAX_CHANCE_OUT_OF_RANGE = 3  # in a small table, this many values can exceed the training range by chance


@dataclass(frozen=True, eq=False)
class TrainingSchema:
    """The columns that a model was fitted on.

    Attributes
    ----------
    X : DataFrame of shape (n_training_rows, n_features)
        The training rows, which define each feature's name, dtype, categories and range.
    identifiers : sequence of str
        The names of the columns that identify a row or a group, or give its time.
    decimal_mark : {"point", "comma"} or None
        The decimal mark of the training file, or None if its numbers do not determine one.

    Examples
    --------
    >>> schema = TrainingSchema(pd.DataFrame({"site": pd.Categorical(["north", "south"])}))
    >>> schema.encode(pd.DataFrame({"site": ["south", "east"]})).columns.tolist()
    [[1.0, -1.0]]
    """

    X: pd.DataFrame
    identifiers: Sequence[str] = ()
    decimal_mark: DecimalMark | None = None

    @classmethod
    def from_dataset(cls, dataset: Dataset, feature_names: Sequence[str]) -> Self:
        """Return the schema of the columns `feature_names` of `dataset`."""
        return cls(
            dataset.X[list(feature_names)],
            dataset.identifiers,
            infer_dataset_decimal_mark(dataset, feature_names),
        )

    @property
    def feature_names(self) -> list[str]:
        return list(self.X.columns)

    @property
    def numeric_names(self) -> list[str]:
        return list(self.X.select_dtypes("number").columns)

    @property
    def categorical_names(self) -> list[str]:
        return list(self.X.select_dtypes("category").columns)

    def find_unseen_categories(self, column: pd.Series) -> pd.Series:
        """Return the mask of the values in `column` that the training column of that name lacks."""
        return column.notna() & ~column.isin(self.X[column.name])

    def encode(self, X: pd.DataFrame) -> FeatureMatrix:
        """Encode aligned rows with the category codes of the training rows.

        Parameters
        ----------
        X : DataFrame of shape (n_rows, n_features)
            Rows with the schema's columns, in its order.

        Returns
        -------
        rows : FeatureMatrix
            Missing values stay NaN. An unseen category gets a code that no training row has.
        """
        X = X.copy(deep=False)
        for name in self.categorical_names:
            categories = self.X[name].cat.categories
            if categories.dtype.kind in "iuf":  # each is its own code, so text among them needs a number
                numbers = pd.to_numeric(X[name].astype(object), errors="coerce").astype(float)
                is_text = X[name].notna() & ~np.isfinite(numbers)
                X[name] = numbers.mask(is_text, categories.max() + 1)
        return TableEncoder.fit(self.X).transform(X)


class AlignedRows(NamedTuple):
    """A table's rows, aligned to a `TrainingSchema`.

    Attributes
    ----------
    X : DataFrame of shape (n_rows, n_features)
        The schema's columns, with its names, order and dtypes. Unseen categories follow the training ones.
    identifiers : dict of int to str
        The schema's name of each identifier that the table has, by the table's column index.
    out_of_range : list of str
        The numeric features whose values mostly lie outside their training range.
    notes : list of Note
        What was changed while reading the values.
    """

    X: pd.DataFrame
    identifiers: dict[int, str]
    out_of_range: list[str]
    notes: list[Note]


def align_rows(table: RawTable, schema: TrainingSchema, options: ReadOptions) -> AlignedRows:
    """Match a table's columns to the training schema by name, and convert them to its dtypes.

    Parameters
    ----------
    table : RawTable
        The new rows, with every feature of `schema` (see `require_columns`). Other columns are ignored.
    schema : TrainingSchema
        The columns that the model was fitted on.
    options : ReadOptions
        The options that `table` was read with.

    Returns
    -------
    aligned : AlignedRows

    Raises
    ------
    InputError
        If a numeric column holds text or a missing-value code, and is not in `options.allow`.

    Examples
    --------
    >>> from fuzzysel.datasets.sources import read_source
    >>> schema = TrainingSchema(pd.DataFrame({"age": [30.0, 60.0], "dose": [1.0, 3.0]}))
    >>> table = read_source(pd.DataFrame({"DOSE": [2], "ward": ["a"], "Age": [45]}), ReadOptions())
    >>> align_rows(table, schema, ReadOptions()).X.to_dict("list")
    {'age': [45.0], 'dose': [2.0]}
    """
    column_indices = [table.resolve_column(name) for name in schema.feature_names]
    decisions = ColumnDecisions(table, allowed=find_allowed_columns(table, options))
    missing_code_rows = {}
    for index, (_, training_column) in zip(column_indices, schema.X.items(), strict=True):
        if isinstance(training_column.dtype, pd.CategoricalDtype):
            decisions.categorical[index] = read_categorical(
                table, index, training_column.cat.categories, options
            )
            continue
        decisions.handle_non_numeric_cells(index)
        rows = _find_missing_value_codes(table.values[index], training_column, options)
        if len(rows):
            missing_code_rows[index] = rows
    decisions.reject_missing_value_codes(missing_code_rows, options)

    X = decisions.build_feature_frame(column_indices).set_axis(schema.X.columns, axis=1)
    identifiers = {index: name for name in schema.identifiers for index in table.match_columns(name)[:1]}
    return AlignedRows(X, identifiers, _find_out_of_range_columns(X, schema), decisions.notes)


def find_absent_columns(table: RawTable, names: Sequence[str]) -> list[str]:
    """Return those of `names` that do not match exactly one column of `table`."""
    return [name for name in names if len(table.match_columns(name)) != 1]


def require_columns(table: RawTable, names: Sequence[str], reference: str) -> None:
    """Raise InputError unless `table` has the columns `names`. `reference` is where the user can see them."""
    if absent_names := find_absent_columns(table, names):
        raise table.make_error(
            f"it lacks {format_list(absent_names, _MAX_LISTED_COLUMNS)}; name its columns as in {reference}"
        )


def find_allowed_columns(table: RawTable, options: ReadOptions) -> set[int]:
    """Return the indices of the columns of `table` that `options.allow` names."""
    if is_check_skipped(table, options):
        return set(range(len(table.names)))
    return {index for name in options.allow for index in table.match_columns(name)}


def read_categorical(
    table: RawTable, column_index: int, training_categories: pd.Index, options: ReadOptions
) -> pd.Categorical:
    """Read a column whose categories are `training_categories`, followed by any unseen ones."""
    key = get_category_key_function(options)
    levels = FactorizedColumn.from_table(table, column_index, key)
    codes = levels.find_indices_in(training_categories.tolist(), key)
    unseen = np.flatnonzero(codes < 0)
    codes[unseen] = len(training_categories) + np.arange(len(unseen))

    categories = training_categories
    if len(unseen):
        is_numeric = training_categories.dtype.kind in "iuf"
        level_values = levels.to_index() if is_numeric else pd.Index(levels.texts, dtype="str")
        categories = categories.append(level_values.take(unseen))
    # An empty cell has level -1, so it takes this last code: that of BLANK_CATEGORY, or else -1.
    blank_code = training_categories.get_indexer(pd.Index([values.BLANK_CATEGORY]))
    return pd.Categorical.from_codes(np.append(codes, blank_code)[levels.codes], categories)


def _find_missing_value_codes(
    column: FloatArray, training_column: pd.Series, options: ReadOptions
) -> IntArray:
    """Return the rows of `column` that hold a missing-value code, such as -999."""
    numbers = np.concatenate([column, training_column])
    rows = values.find_missing_code_rows(numbers, nines_only=options.uses_format_1_rules)
    rows = rows[rows < len(column)]
    # A number that the training rows hold as a measurement is a measurement here too.
    are_measurements = np.isin(column[rows], training_column).all()
    return rows[:0] if are_measurements else rows


def _find_out_of_range_columns(X: pd.DataFrame, schema: TrainingSchema) -> list[str]:
    """Return the numeric columns of `X` in which most values lie outside the training range."""
    numeric = X[schema.numeric_names]
    training = schema.X[schema.numeric_names]
    n_outside = ((numeric < training.min()) | (numeric > training.max())).sum()
    return list(numeric.columns[n_outside > np.maximum(numeric.count() / 2, _MAX_CHANCE_OUT_OF_RANGE)])
