"""The record of whether each column is a numeric feature, a categorical feature, excluded or rejected."""

import shlex
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from fuzzysel.core.formatting import format_list
from fuzzysel.core.notes import Note
from fuzzysel.datasets.checks import values
from fuzzysel.datasets.checks.identifiers import NonFeatureKind
from fuzzysel.datasets.checks.levels import ValueKeyFunction, make_category_key, make_exact_key
from fuzzysel.datasets.options import ALL_KEYWORD, ReadOptions
from fuzzysel.datasets.table import FloatArray, IntArray, RawTable

# The error message gives the cause for this many columns, and only the names of the next ones, to stay readable.
_MAX_EXPLAINED_COLUMNS = 20
_MAX_LISTED_COLUMNS = 500


@dataclass
class ColumnDecisions:
    """The decisions on a table's columns, by column index. A column without a decision is a numeric feature.

    Attributes
    ----------
    table : RawTable
    reserved : set of int
        The target, group and time columns, and `dropped`.
    dropped, allowed, declared_categorical : set of int
        The columns of `--drop`, `--allow` and `--nominal`.
    groups : ndarray of shape (n_rows,) or None
        Each row's group code, if the user specified groups or a check inferred them.
    categorical : dict of int to Categorical
        The categorical features.
    excluded : dict of int to NonFeatureKind
        The columns that were detected not to be features.
    row_ids : dict of str to Categorical
        The excluded row identifiers, by name.
    stems : dict of int to ndarray of shape (n_rows,)
        For each column of identifiers whose stems repeat, each row's stem code, or NaN.
    codes : dict of int to ndarray of shape (n_rows,)
        For each unordered column, each row's value code, or -1 for a missing value.
    unique_integer_columns : list of int
        The integer columns whose values do not repeat.
    subjects : list of ndarray of shape (n_rows,)
        Each row's subject code, according to `groups` and to each detected subject column.
    inferred_groups : Series or None
        `groups`, if they come from a dropped column or from clusters of rows.
    time : Series or None
        Each row's time, if `--time` gives it.
    column_errors : dict of int to str
        The cause of each column's rejection.
    row_errors : list of str
        The causes of rejection that concern the rows.
    notes, cautions : list of Note
        The entries for `Dataset.notes` and `Dataset.cautions`.
    """

    table: RawTable
    reserved: set[int] = field(default_factory=set)
    dropped: set[int] = field(default_factory=set)
    allowed: set[int] = field(default_factory=set)
    declared_categorical: set[int] = field(default_factory=set)
    groups: IntArray | None = None
    categorical: dict[int, pd.Categorical] = field(default_factory=dict)
    excluded: dict[int, NonFeatureKind] = field(default_factory=dict)
    row_ids: dict[str, pd.Categorical] = field(default_factory=dict)
    stems: dict[int, FloatArray] = field(default_factory=dict)
    codes: dict[int, IntArray] = field(default_factory=dict)
    unique_integer_columns: list[int] = field(default_factory=list)
    subjects: list[IntArray] = field(default_factory=list)
    inferred_groups: pd.Series | None = None
    time: pd.Series | None = None
    column_errors: dict[int, str] = field(default_factory=dict)
    row_errors: list[str] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    cautions: list[Note] = field(default_factory=list)

    def get_feature_indices(self) -> IntArray:
        """Return the indices of the columns that are neither reserved nor excluded so far."""
        return np.delete(np.arange(len(self.table.names)), [*self.reserved, *self.excluded])

    def get_encoded_values(self, column_indices: IntArray, rows: IntArray | None = None) -> FloatArray:
        """Copy some columns, with shape (n_columns, n_rows), codes for categories and NaN for infinities."""
        table_values = self.table.values
        encoded = table_values[column_indices] if rows is None else table_values[np.ix_(column_indices, rows)]
        encoded[np.isinf(encoded)] = np.nan  # only in a dropped or rejected column
        if not self.codes:
            return encoded
        for position, column_index in enumerate(column_indices.tolist()):
            if column_index in self.codes:
                codes = self.codes[column_index] if rows is None else self.codes[column_index][rows]
                encoded[position] = np.where(codes < 0, np.nan, codes)
        return encoded

    def get_encoded_column(self, column_index: int, rows: IntArray | None = None) -> FloatArray:
        """Return `get_encoded_values` of one column, with shape (n_rows,)."""
        return np.asarray(self.get_encoded_values(np.array([column_index]), rows)[0])

    def is_user_specified(self, column_index: int) -> bool:
        """Return whether an option determines the column's role."""
        return (
            column_index in self.reserved
            or column_index in self.allowed
            or column_index in self.declared_categorical
        )

    def is_nested_in_groups(self, column_index: int) -> bool:
        """Return whether each of the column's values occurs in only one of `groups`."""
        if self.groups is None:
            return False
        pairs = pd.DataFrame({"value": self.get_encoded_column(column_index), "group": self.groups}).dropna()
        return bool(pairs.drop_duplicates()["value"].is_unique)

    def exclude_column(self, column_index: int, kind: NonFeatureKind) -> None:
        """Exclude a column from the features, unless an option determines its role."""
        if not self.is_user_specified(column_index):
            self.excluded[column_index] = kind
            self.categorical.pop(column_index, None)

    def reject_column(self, column_index: int, cause: str) -> None:
        """Record `cause` as an error of the column, unless it is allowed, reserved or excluded."""
        if column_index in self.allowed or column_index in self.reserved or column_index in self.excluded:
            return
        if column_index in self.column_errors:
            cause = f"{self.column_errors[column_index]}. It also {cause}"
        self.column_errors[column_index] = cause

    def infer_groups(self, codes: IntArray, name: str, note: Note) -> None:
        """Keep rows with equal `codes` on one side of every split, and explain that with `note`."""
        self.groups = codes
        self.inferred_groups = pd.Series(codes, name=name)
        self.notes.append(note)

    def handle_non_numeric_cells(self, column_index: int) -> None:
        """Reject a numeric column with text or infinities. If it is allowed, set those cells to NaN in `table`."""
        is_non_numeric = values.find_non_numeric_cells(self.table, column_index)
        if not is_non_numeric.any():
            return
        if column_index in self.allowed:
            self.table.values[column_index, is_non_numeric] = np.nan
            name = self.table.names[column_index]
            self.notes.append(Note("non_finite_as_missing", column=name, n_cells=is_non_numeric.sum()))
        elif len(self.column_errors) < _MAX_EXPLAINED_COLUMNS:
            self.reject_column(column_index, values.format_non_numeric_error(self.table, column_index))
        else:
            self.reject_column(column_index, "")  # the message will list only its name

    def reject_missing_value_codes(self, rows_by_column: dict[int, IntArray], options: ReadOptions) -> None:
        """Reject the columns with missing-value codes in `rows_by_column`, and suggest one `--missing` for all."""
        table = self.table
        rows_by_column = {index: rows for index, rows in rows_by_column.items() if index not in self.allowed}
        if not rows_by_column:
            return
        codes: set[str] = set()
        for index, rows in rows_by_column.items():
            codes.update(f"{code:.15g}" for code in np.unique(table.values[index, rows]))
        tokens = [*sorted(codes), *values.find_used_missing_tokens(table, options)]
        argument = shlex.quote(",".join(tokens))
        for index, rows in rows_by_column.items():
            self.reject_column(
                index,
                f"has {table.values[index, rows[0]]:.15g} in {table.row_unit} {table.line_numbers[rows[0]]},"
                f" far from its other values; give --missing {argument} if that marks a missing value,"
                " or --allow the column",
            )

    def build_feature_frame(self, column_indices: list[int]) -> pd.DataFrame:
        """Return the columns `column_indices` as a frame, or raise one InputError that lists every rejection."""
        if self.column_errors or self.row_errors:
            raise self.table.make_error(self._format_errors())
        names = self.table.names
        numeric_indices = [index for index in column_indices if index not in self.categorical]
        numeric_names = [names[index] for index in numeric_indices]
        numeric = pd.DataFrame(self.table.values[numeric_indices].T, columns=numeric_names, copy=False)
        if not self.categorical:
            return numeric
        categorical = pd.DataFrame(
            {names[index]: column for index, column in self.categorical.items()}, copy=False
        )
        return pd.concat([numeric, categorical], axis=1)[[names[index] for index in column_indices]]

    def _format_errors(self) -> str:
        errors = [(self.table.names[index], cause) for index, cause in self.column_errors.items()]
        lines = [f"column {name!r} {cause}" for name, cause in errors[:_MAX_EXPLAINED_COLUMNS]]
        remaining_names = [name for name, _ in errors[_MAX_EXPLAINED_COLUMNS:]]
        if remaining_names:
            lines.append(f"also rejected: {format_list(remaining_names, _MAX_LISTED_COLUMNS)}")
        lines += self.row_errors
        n_errors = len(self.column_errors) + len(self.row_errors)
        if n_errors > 1:
            lines.insert(0, f"{n_errors} errors must be resolved:")
        return "\n  ".join(lines)


def get_category_key_function(options: ReadOptions) -> ValueKeyFunction:
    """Return the function that decides which spellings are the same category."""
    return make_exact_key if options.exact_labels else make_category_key


def is_check_skipped(table: RawTable, options: ReadOptions, keyword: str = ALL_KEYWORD) -> bool:
    """Return whether `options.allow` has `keyword`, or has `all` and no column of `table` has that name."""
    allows_all = options.allows_keyword(ALL_KEYWORD) and not table.match_columns(ALL_KEYWORD)
    return allows_all or (keyword != ALL_KEYWORD and options.allows_keyword(keyword))
