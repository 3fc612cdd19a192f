"""A table as it was read, before the column rules assign roles and types."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fuzzysel.core.dataset import RawColumns
from fuzzysel.core.errors import InputError, make_unknown_name_error
from fuzzysel.core.formatting import format_list, truncate_text
from fuzzysel.core.notes import Note
from fuzzysel.core.tables import unescape_formula

FloatArray = NDArray[np.float64]
BoolArray = NDArray[np.bool_]
IntArray = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class RawTable:
    """A table whose cells are parsed as numbers where possible, with their raw text available on demand.

    Attributes
    ----------
    source_name : str
        The table's name in messages.
    names : list of str
        The unique column names.
    values : ndarray of shape (n_columns, n_rows)
        NaN for a missing value or text.
    is_text : ndarray of shape (n_columns, n_rows)
        True where a cell is neither a number nor a missing value.
    get_text_columns : callable
        Maps column indices to their raw text, as one Arrow array for each column.
    row_unit : str
        What messages call a row, such as "line".
    line_numbers : ndarray of shape (n_rows,)
        Each row's number or name in messages.
    categorical_columns : frozenset of int
        The columns that the file format declares categorical.
    target_index : int or None
        The target column, if the file format or a labels file declares one.
    notes : tuple of Note
        What was skipped or assumed so far.
    non_feature_columns : frozenset of int
        The columns that the file format declares not to be features, such as row names or a stored index.
    measurement_columns : frozenset of int
        The columns that are named after what they measure, as the genes of a transposed table are. Their names
        are not evidence of an identifier or a date.
    n_index_columns : int
        The number of trailing columns that hold row names or an index. The column name `last` skips them.
    blank_line_numbers : tuple of int
        The line numbers of the rows that were skipped because all their cells are empty.
    is_sparse : bool
        Whether an absent numbered column holds zeros.
    original_row_numbers : ndarray of shape (n_rows,) or None
        The `row_numbers` of these rows in the table that they were taken from.
    """

    source_name: str
    names: list[str]
    values: FloatArray
    is_text: BoolArray
    get_text_columns: Callable[[Sequence[int]], list[pa.Array]]
    row_unit: str
    line_numbers: NDArray[Any]
    categorical_columns: frozenset[int] = frozenset()
    target_index: int | None = None
    notes: tuple[Note, ...] = ()
    non_feature_columns: frozenset[int] = frozenset()
    measurement_columns: frozenset[int] = frozenset()
    n_index_columns: int = 0
    blank_line_numbers: tuple[int, ...] = ()
    is_sparse: bool = False
    original_row_numbers: IntArray | None = None

    def __len__(self) -> int:
        return len(self.line_numbers)

    @property
    def row_numbers(self) -> IntArray:
        """Each row's number in the source, from 1 below the header. Skipped empty rows count."""
        if self.original_row_numbers is not None:
            return self.original_row_numbers
        row_numbers = np.arange(1, len(self) + 1)
        if self.blank_line_numbers:
            row_numbers += np.searchsorted(self.blank_line_numbers, self.line_numbers)
        return row_numbers

    def with_notes(self, *notes: Note) -> Self:
        """Return a copy with `notes` appended."""
        return replace(self, notes=(*self.notes, *notes))

    def with_target(self, column_index: int) -> Self:
        """Return a copy whose target is `column_index`. Any previous target becomes a non-feature column."""
        previous_target = set() if self.target_index is None else {self.target_index}
        non_feature_columns = (self.non_feature_columns | previous_target) - {column_index}
        return replace(self, target_index=column_index, non_feature_columns=non_feature_columns)

    def take(self, rows: IntArray) -> Self:
        """Return a table of the rows at the indices `rows`."""
        get_text_columns = (
            self.get_text_columns
        )  # the closure must not keep `values` in memory through `self`
        return replace(
            self,
            values=self.values.take(rows, axis=1),
            is_text=self.is_text.take(rows, axis=1),
            get_text_columns=lambda indices: [cells.take(rows) for cells in get_text_columns(indices)],
            line_numbers=self.line_numbers[rows],
            original_row_numbers=self.row_numbers[rows],
        )

    def describe_cell(self, column_index: int, row: int) -> str:
        """Return a cell's raw text and location for a message, such as "'n/a' in line 9"."""
        text = self.get_text_columns([column_index])[0][row].as_py()
        return f"{truncate_text(text)!r} in {self.row_unit} {self.line_numbers[row]}"

    def to_raw_columns(self, new_names: Mapping[int, str] | None = None) -> RawColumns:
        """Return the raw text of the table. `new_names` renames columns by index."""
        get_text_columns = (
            self.get_text_columns
        )  # the closure must not keep `values` in memory through `self`
        has_text = np.asarray(self.is_text.any(axis=1))

        def take_columns(indices: Sequence[int]) -> pd.DataFrame:
            columns = get_text_columns(indices)
            for position in np.flatnonzero(has_text[list(indices)]):
                if pc.any(pc.starts_with(columns[position], "'")).as_py():
                    columns[position] = pa.array(map(unescape_formula, columns[position].to_pylist()))
            frame: pd.DataFrame = pa.table(columns, names=[str(index) for index in indices]).to_pandas()
            return frame

        new_names = new_names or {}
        return RawColumns([new_names.get(index, name) for index, name in enumerate(self.names)], take_columns)

    def make_error(self, cause: str) -> InputError:
        """Return an InputError whose message is the table's name, followed by `cause`."""
        return InputError(f"{self.source_name}: {cause}")

    def match_columns(self, name: str) -> list[int]:
        """Return the index of the column `name`, or else of all columns that differ from it in case or spacing."""
        exact_index = self._index_by_exact_name.get(normalize_text(name))
        if exact_index is not None:
            return [exact_index]
        return self._indices_by_normalized_name.get(normalize_name(name), [])

    def resolve_column(self, name: str) -> int:
        """Return the index of the column that an option names: by name, by number from 1, or as `first` or `last`."""
        matches = self.match_columns(name)
        if len(matches) == 1:
            return matches[0]
        if matches:
            candidates = format_list(self.names[index] for index in matches)
            raise self.make_error(f"{name!r} could mean {candidates}; give the exact name")

        if name.isdecimal():
            number = int(name)
        else:
            numbers_by_keyword = {"first": 1, "last": len(self.names) - self.n_index_columns}
            number = numbers_by_keyword.get(normalize_name(name), 0)
        if not 1 <= number <= len(self.names):
            raise self.make_error(str(make_unknown_name_error("column", name, self.names)))
        return number - 1

    @cached_property
    def _index_by_exact_name(self) -> dict[str, int]:
        return {normalize_text(name): index for index, name in enumerate(self.names)}

    @cached_property
    def _indices_by_normalized_name(self) -> dict[str, list[int]]:
        indices: dict[str, list[int]] = {}
        for index, name in enumerate(self.names):
            indices.setdefault(normalize_name(name), []).append(index)
        return indices


def normalize_text(text: str) -> str:
    """Return `text` in Unicode NFC, without surrounding whitespace or a spreadsheet formula escape."""
    text = unicodedata.normalize("NFC", text).strip()
    return unescape_formula(text) if text.startswith("'") else text


def normalize_name(name: str) -> str:
    """Return `name` case-folded, without whitespace or underscores."""
    return re.sub(r"[\s_]+", "", normalize_text(name)).casefold()


def deduplicate_names(raw_names: Sequence[str]) -> tuple[list[str], tuple[Note, ...]]:
    """Return unique, non-empty column names, and a note if any repeated name was given a suffix.

    >>> deduplicate_names(["x", "x", ""])[0]
    ['x', 'x (2)', 'column 3']
    """
    names = [name or f"column {number}" for number, name in enumerate(raw_names, 1)]
    original_names = set(names)
    last_suffixes: dict[str, int] = {}
    new_names = []
    for index, name in enumerate(names):
        suffix = last_suffixes.get(name, 0) + 1
        if suffix > 1:
            while f"{name} ({suffix})" in original_names:
                suffix += 1
            names[index] = f"{name} ({suffix})"
            new_names.append(names[index])
        last_suffixes[name] = suffix
    notes = (Note("columns_renamed", columns=new_names),) if new_names else ()
    return names, notes
