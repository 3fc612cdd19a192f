"""Inferring where a table starts among rows of text, and whether its first row is a header."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import Literal, NamedTuple

from fuzzysel.datasets.options import DEFAULT_MISSING_TOKENS, TARGET_NAMES, ReadOptions
from fuzzysel.datasets.table import normalize_name

_NUMBER = re.compile(r"[<>≤≥=\s]*[-+−]?[.,]?\d[\d.,'’\s]*([eE][-+]?\d+)?")
_N_EDGE_COLUMNS = 100  # a header is inferred from this many columns at each end of a row
_MIN_NUMERIC_NAMES = 4  # a shorter sequence of numbers is too often monotonic by chance

ColumnRole = Literal["feature", "target", "other"]


class ColumnDeclaration(NamedTuple):
    """The name, type and role that a file's header declares for a column."""

    name: str
    is_categorical: bool
    role: ColumnRole


class TableLayout(NamedTuple):
    """The index of the first data row, the number of columns, and their names if there is a header."""

    first_row_index: int
    n_columns: int
    header: list[str] | None


def find_layout(rows: list[list[str]], options: ReadOptions, header: bool | None) -> TableLayout:
    """Infer the layout of a table from its first rows.

    Parameters
    ----------
    rows : list of list of str
        The first non-blank rows, with their cells stripped.
    options : ReadOptions
        Supplies the missing-value tokens, and the column names that suggest a header.
    header : bool or None
        Whether the table has a header. None infers it.

    Returns
    -------
    layout : TableLayout
    """
    modal_width = compute_mode(len(row) for row in rows)
    regular_rows = [row for row in rows if len(row) == modal_width]
    used_columns = [column for column, cells in enumerate(zip(*regular_rows, strict=True)) if any(cells)]
    n_columns = used_columns[-1] + 1
    if all(_has_only_column(row, used_columns[0]) for row in rows):  # a plain list
        return TableLayout(1, n_columns, rows[0][:n_columns]) if header else TableLayout(0, n_columns, None)

    start = 0
    while start + 1 < len(rows) and _is_title(rows[start], rows[start + 1], len(used_columns)):
        start += 1
    first_row = rows[start]
    later_rows = [row for row in rows[start + 1 :] if len(row) == modal_width]

    # R writes no name above its row names.
    lacks_one_name = len(first_row) == modal_width - 1 and len(first_row) < n_columns
    if lacks_one_name and _can_be_row_names([row[0] for row in later_rows]):
        return TableLayout(start + 1, n_columns, ["", *first_row][:n_columns])

    if header is None:
        header = _is_header(first_row, later_rows, options)
    if not header:
        # Above rows with no header, a row of several cells is more likely a header of the wrong width than a title.
        candidate_indices = [
            index
            for index, row in enumerate(rows[:start])
            if _count_non_empty(row) > 1 and not row[0].startswith("#")
        ]
        if not candidate_indices:
            return TableLayout(start, n_columns, None)
        start = candidate_indices[-1]
        first_row = rows[start]
    named_columns = [column for column, name in enumerate(first_row) if name]
    n_columns = max(min(n_columns, len(first_row)), named_columns[-1] + 1)
    return TableLayout(start + 1, n_columns, first_row[:n_columns])


def compute_mode(numbers: Iterable[int]) -> int:
    """Return the most frequent of `numbers`. Ties go to the largest."""
    counts = Counter(numbers)
    return max(counts, key=lambda number: (counts[number], number))


def _count_non_empty(row: list[str]) -> int:
    return sum(map(bool, row))


def _has_only_column(row: list[str], column: int) -> bool:
    """Return whether the only non-empty cell of `row` is at index `column`."""
    return _count_non_empty(row) == 1 and column < len(row) and row[column] != ""


def _is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _is_title(row: list[str], next_row: list[str], n_columns: int) -> bool:
    """Return whether `row` is a comment, a caption, or names of column groups above the real header."""
    n_non_empty = _count_non_empty(row)
    is_sparser = n_non_empty < _count_non_empty(next_row)
    if n_non_empty >= n_columns - 1 and n_non_empty > 1:
        may_head_row_names = row[0] == "" and n_columns != 2
        is_comment_or_incomplete = row[0].startswith("#") or not all(row)
        return (
            is_sparser and not may_head_row_names and is_comment_or_incomplete and _has_only_names(next_row)
        )
    first_value = next(filter(None, row))
    if _is_number(first_value):
        return False
    if n_non_empty == 1:
        return n_columns > 2 or bool(row[0]) or _has_only_names(next_row)
    return 2 * n_non_empty <= n_columns or (is_sparser and _has_only_names(next_row))


def _has_only_names(row: list[str]) -> bool:
    return not any(_is_number(cell) or cell in DEFAULT_MISSING_TOKENS for cell in row)


def _can_be_row_names(cells: list[str]) -> bool:
    """Return whether `cells` are distinct, and any numbers among them are unsigned integers."""
    has_non_integers = any(_is_number(cell) and not cell.isdecimal() for cell in cells)
    return len(set(cells)) == len(cells) > 1 and not has_non_integers


def _is_header(first_row: list[str], later_rows: list[list[str]], options: ReadOptions) -> bool:
    """Return whether `first_row` differs from `later_rows` as column names differ from values."""
    if not later_rows:
        return not any(map(_is_number, first_row))
    columns = range(min(len(first_row), len(later_rows[0])))
    expected_names = {
        normalize_name(name) for name in (*TARGET_NAMES, options.target or "", options.group or "")
    }
    missing_tokens = options.missing_tokens | set(DEFAULT_MISSING_TOKENS)
    numeric_column_names = []
    name_is_category = []  # for each categorical column, whether its first cell occurs again
    for column in sorted({*columns[:_N_EDGE_COLUMNS], *columns[-_N_EDGE_COLUMNS:]}):
        name = first_row[column]
        cells = [row[column] for row in later_rows if row[column] not in missing_tokens]
        if name in missing_tokens or not cells:
            continue
        if normalize_name(name) in expected_names and not _is_number(name) and name not in cells:
            return True
        if 2 * sum(map(_is_number, cells)) > len(cells):
            numeric_column_names.append(name)
        elif len(set(cells)) < len(cells) or name in cells:
            name_is_category.append(name in cells)

    if not numeric_column_names:
        return 2 * sum(name_is_category) <= len(name_is_category)
    numeric_names = [name for name in numeric_column_names if _is_number(name)]
    if 2 * len(numeric_names) <= len(numeric_column_names):
        return True
    pandas_default_names = [str(column) for column in range(len(first_row))]
    if len(first_row) >= _MIN_NUMERIC_NAMES and first_row == pandas_default_names:
        return True
    # Wavelengths or years name their columns in order, beside some name that is not a value of its column.
    has_text_above_numbers = len(numeric_names) < len(numeric_column_names)
    has_names_above_categories = bool(name_is_category) and not any(name_is_category)
    return (has_text_above_numbers or has_names_above_categories) and _is_strictly_monotonic(numeric_names)


def _is_strictly_monotonic(cells: list[str]) -> bool:
    """Return whether `cells` are at least `_MIN_NUMERIC_NAMES` numbers in ascending or descending order."""
    try:
        numbers = [float(cell.replace(",", ".")) for cell in cells]
    except ValueError:
        return False
    if len(numbers) < _MIN_NUMERIC_NAMES:
        return False
    is_ascending = all(left < right for left, right in pairwise(numbers))
    is_descending = all(left > right for left, right in pairwise(numbers))
    return is_ascending or is_descending
