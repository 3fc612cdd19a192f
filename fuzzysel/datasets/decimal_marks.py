"""Reading a second table with the decimal mark of the training table."""

from collections.abc import Callable, Sequence

import numpy as np

from fuzzysel.core.dataset import Dataset
from fuzzysel.core.errors import InputError
from fuzzysel.datasets.options import ReadOptions
from fuzzysel.datasets.readers.frames import read_frame
from fuzzysel.datasets.readers.numbers import DecimalMark, parse_cells
from fuzzysel.datasets.table import BoolArray, FloatArray, RawTable

_DECIMAL_MARKS: tuple[DecimalMark, ...] = ("point", "comma")


def infer_dataset_decimal_mark(dataset: Dataset, feature_names: Sequence[str]) -> DecimalMark | None:
    """Return the decimal mark that best reproduces `feature_names` from their raw text, or None for a tie."""
    numeric = dataset.X[list(feature_names)].select_dtypes("number")
    if dataset.raw_columns is None or numeric.empty:
        return None
    raw_frame = dataset.raw_columns.select_columns(set(numeric.columns))
    if raw_frame.empty:
        return None
    expected = numeric[raw_frame.columns].to_numpy().T
    n_mismatches = {}
    for mark in _DECIMAL_MARKS:
        parsed = read_frame(raw_frame, dataset.name, ReadOptions(decimal=mark, censored="limit")).values
        n_mismatches[mark] = (~np.isclose(parsed, expected, atol=0) & ~np.isnan(expected)).sum()
    if n_mismatches["point"] == n_mismatches["comma"]:
        return None
    return "point" if n_mismatches["point"] < n_mismatches["comma"] else "comma"


def read_with_decimal_mark(
    read_table: Callable[[ReadOptions], RawTable],
    options: ReadOptions,
    training_mark: DecimalMark | None,
    numeric_names: Sequence[str],
) -> RawTable:
    """Read a table, using the training table's decimal mark unless its own numbers determine the other.

    Parameters
    ----------
    read_table : callable
        Reads the table with the options that it is passed.
    options : ReadOptions
        An explicit `decimal` takes precedence.
    training_mark : {"point", "comma"} or None
    numeric_names : sequence of str
        The columns that are numeric in the training table.

    Returns
    -------
    table : RawTable

    Raises
    ------
    InputError
        If a number in `numeric_names` is ambiguous, and the table's delimiter or format suggests the other mark.
    """
    if options.decimal or training_mark is None:
        return read_table(options)
    explicit_options = options.model_copy(update={"decimal": training_mark})
    try:
        table = read_table(options)
    except InputError:  # an error with any cause other than the decimal mark is raised again
        return read_table(explicit_options)

    column_indices = [index for name in numeric_names for index in table.match_columns(name)]
    if not _is_changed_by_mark(table, column_indices, training_mark, options):
        return table
    explicit_table = read_table(explicit_options)
    if explicit_table.values.shape != table.values.shape or (explicit_table.is_text & ~table.is_text).any():
        return table  # its own numbers are valid only with the other mark
    if (table.is_text & ~explicit_table.is_text).any():
        return explicit_table

    ambiguous_cells = np.argwhere(
        _find_mismatches(table.values[column_indices], explicit_table.values[column_indices])
    )
    if len(ambiguous_cells) == 0:
        return table
    position, row = ambiguous_cells[0].tolist()
    raise table.make_error(
        f"the mark in {table.describe_cell(column_indices[position], row)} could set off decimals or thousands:"
        f" the training file has a decimal {training_mark}, but this file's format suggests otherwise;"
        " give --decimal point or --decimal comma"
    )


def _is_changed_by_mark(
    table: RawTable, column_indices: list[int], mark: DecimalMark, options: ReadOptions
) -> bool:
    """Return whether parsing the columns `column_indices` with `mark` changes any of their values."""
    if not column_indices:
        return False
    for index, cells in zip(column_indices, table.get_text_columns(column_indices), strict=True):
        parsed = parse_cells(cells, mark, options)[0]
        if _find_mismatches(table.values[index], parsed).any():
            return True
    return False


def _find_mismatches(first: FloatArray, second: FloatArray) -> BoolArray:
    return ~np.isclose(first, second, atol=0, equal_nan=True)
