"""Building a `RawTable` from the rows of text in a delimited file or a workbook."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzysel.core.errors import InputError
from fuzzysel.core.formatting import format_count
from fuzzysel.core.notes import Note
from fuzzysel.datasets.options import ReadOptions
from fuzzysel.datasets.readers import orange
from fuzzysel.datasets.readers.layout import ColumnDeclaration, TableLayout, find_layout
from fuzzysel.datasets.readers.numbers import DecimalMark, infer_decimal_mark, parse_cells
from fuzzysel.datasets.table import BoolArray, FloatArray, RawTable, deduplicate_names, normalize_text

NumberedRow = tuple[int, list[str]]  # a line number and the row's cells
NumberedRows = Iterator[NumberedRow]
CellBlocks = Iterable[tuple[pa.Array, Sequence[int]]]  # the cells of whole rows, and the rows' line numbers

_BLOCK_CELLS = 20_000  # small enough to stay in the CPU cache
_N_ORANGE_HEADER_ROWS = 10  # rows that are searched for Orange's header
# The layout is inferred from the first rows, and from fewer of them if they are wide.
_MAX_HEAD_ROWS = 300
_WIDE_HEAD_CELLS = 250_000
_WIDE_HEAD_ROWS = 20
_VERY_WIDE_HEAD_CELLS = 1_000_000
_VERY_WIDE_HEAD_ROWS = 10
_SUMMARY_LABELS = {"total", "totals", "grand total", "sum", "mean", "average"}
_MIN_ROWS_WITH_SUMMARY = 3  # a summary of at least two rows


@dataclass(frozen=True)
class CellGrid:
    """Cells stored in Arrow blocks of whole rows, so that neither a row nor a column needs a Python object.

    Attributes
    ----------
    blocks : list of pyarrow.Array
        Strings in row-major order. The length of each block is a multiple of `n_columns`.
    n_columns : int
    """

    blocks: list[pa.Array]
    n_columns: int

    def take_columns(self, columns: Sequence[int]) -> list[pa.Array]:
        """Return an array of cells for each index in `columns`."""
        indices = np.asarray(columns, dtype=np.intp)
        selected_blocks = []
        for block in self.blocks:
            row_starts = np.arange(0, len(block), self.n_columns)
            cell_indices = (row_starts[:, None] + indices).ravel()
            selected_blocks.append(block.take(cell_indices).cast("large_string"))
        cells = pa.concat_arrays(selected_blocks)
        return [cells.take(np.arange(offset, len(cells), len(indices))) for offset in range(len(indices))]

    def parse_values(self, mark: DecimalMark, options: ReadOptions) -> tuple[FloatArray, BoolArray]:
        """Return the `values` and `is_text` of a `RawTable`, both of shape (n_columns, n_rows)."""
        n_rows = sum(map(len, self.blocks)) // self.n_columns
        values = np.empty((self.n_columns, n_rows))
        is_text = np.empty(values.shape, dtype=bool)
        start = 0
        for block in self.blocks:
            stop = start + len(block) // self.n_columns
            block_values, block_is_text = parse_cells(block, mark, options)
            values[:, start:stop] = block_values.reshape(-1, self.n_columns).T
            is_text[:, start:stop] = block_is_text.reshape(-1, self.n_columns).T
            start = stop
        return values, is_text


def read_rows(
    rows: NumberedRows,
    origin: str,
    row_unit: str,
    options: ReadOptions,
    header: bool | None,
    default_mark: DecimalMark = "point",
    iter_plain_blocks: Callable[[int], CellBlocks] = lambda n_columns: (),
) -> RawTable:
    """Build a table from `rows`, dropping titles, blank rows, unnamed empty columns and a summary row.

    Parameters
    ----------
    rows : iterator of (int, list of str)
        Each row's line number and cells.
    origin : str
        The name of the table in messages.
    row_unit : str
        The word for a row in messages: "line" or "row".
    options : ReadOptions
        The user's options for parsing cells.
    header : bool or None
        Whether the table has a header. None infers it.
    default_mark : {"point", "comma"}, default="point"
        The conventional decimal mark for this kind of file.
    iter_plain_blocks : callable, optional
        Given the number of columns, consumes further rows from the source of `rows` in blocks, which is faster.

    Returns
    -------
    table : RawTable
    """
    first_rows = list(islice(rows, _N_ORANGE_HEADER_ROWS))
    header_rows = [row for _, row in first_rows]
    if orange_header := orange.find_header(header_rows, allow_one_row=not options.uses_format_1_rules):
        declarations, first_row_index = orange_header
        data_rows = chain(first_rows[first_row_index:], rows)
        return _read_orange_rows(data_rows, declarations, origin, row_unit, options)

    blank_row_widths: dict[int, int] = {}
    rows = _skip_blank_rows(chain(first_rows, rows), blank_row_widths)
    head = _take_head(rows)
    if not head:
        raise InputError(f"{origin}: the file is empty")
    head_line_numbers = [line_number for line_number, _ in head]
    stripped_head = [list(map(str.strip, row)) for _, row in head]
    layout = find_layout(stripped_head, options, header)
    if layout.n_columns < 2 and any(any(row[1:]) for row in stripped_head):
        raise InputError(
            f"{origin}: this is not a table: {row_unit} {head_line_numbers[0]} has a single column"
        )

    blocks = chain(
        _iter_blocks(head[layout.first_row_index :], layout.n_columns, origin, row_unit),
        iter_plain_blocks(layout.n_columns),
        _iter_blocks(rows, layout.n_columns, origin, row_unit),
    )
    grid, line_numbers = _collect_blocks(blocks, layout.n_columns)
    if not line_numbers:
        raise InputError(
            f"{origin}: there is a header in {row_unit} {head_line_numbers[-1]}, but no row below it"
        )

    mark = options.decimal or infer_decimal_mark(grid.blocks, default_mark, origin)
    table = _build_table(grid, layout.header, line_numbers, mark, origin, row_unit, options)

    # An empty line is a row only inside a one-column list. Elsewhere a row of missing values has separators.
    header_line_number = head_line_numbers[max(layout.first_row_index - 1, 0)]
    list_end = line_numbers[-1] if layout.n_columns == 1 else 0
    blank_line_numbers = tuple(
        line_number
        for line_number, width in blank_row_widths.items()
        if line_number > header_line_number and (width >= layout.n_columns or line_number < list_end)
    )
    table = replace(table, blank_line_numbers=blank_line_numbers)

    table = _add_layout_notes(table, layout)
    if mark == "comma" and not options.decimal:
        table = table.with_notes(Note("decimal_comma"))
    return table if options.transpose else _drop_summary_row(table)


def read_declared_rows(
    rows: NumberedRows,
    declarations: list[ColumnDeclaration],
    origin: str,
    row_unit: str,
    options: ReadOptions,
) -> RawTable:
    """Build a table from the `rows` below a header that declares each column's name, type and role."""
    n_columns = len(declarations)
    grid, line_numbers = _collect_blocks(_iter_blocks(rows, n_columns, origin, row_unit), n_columns)
    if not line_numbers:
        raise InputError(f"{origin}: there is a header, but no row below it")
    mark = options.decimal or infer_decimal_mark(grid.blocks, "point", origin)
    values, is_text = grid.parse_values(mark, options)
    names, notes = deduplicate_names([normalize_text(declaration.name) for declaration in declarations])
    roles = [declaration.role for declaration in declarations]
    table = RawTable(
        origin,
        names,
        values,
        is_text,
        grid.take_columns,
        row_unit,
        np.array(line_numbers),
        categorical_columns=frozenset(
            column for column, declaration in enumerate(declarations) if declaration.is_categorical
        ),
        non_feature_columns=frozenset(column for column, role in enumerate(roles) if role != "feature"),
        notes=notes,
    )
    return table.with_target(roles.index("target")) if roles.count("target") == 1 else table


def _read_orange_rows(
    rows: NumberedRows,
    declarations: list[ColumnDeclaration],
    origin: str,
    row_unit: str,
    options: ReadOptions,
) -> RawTable:
    # Orange lets a row omit its trailing missing values.
    padded_rows = (
        (line_number, row + [""] * (len(declarations) - len(row)))
        for line_number, row in _skip_blank_rows(rows)
    )
    missing_tokens = options.missing
    if missing_tokens is None:
        missing_tokens = [*options.missing_tokens, *orange.MISSING_TOKENS]
    orange_options = options.model_copy(update={"missing": missing_tokens})
    return read_declared_rows(padded_rows, declarations, origin, row_unit, orange_options)


def _build_table(
    grid: CellGrid,
    header: list[str] | None,
    line_numbers: list[int],
    mark: DecimalMark,
    origin: str,
    row_unit: str,
    options: ReadOptions,
) -> RawTable:
    """Parse `grid`, dropping the columns that are both unnamed and blank. Without `header`, number them from 1."""
    values, is_text = grid.parse_values(mark, options)
    raw_names = [normalize_text(name) for name in header or [""] * grid.n_columns]
    blank_columns = [
        column
        for column, name in enumerate(raw_names)
        if not name and np.isnan(values[column]).all() and _is_blank(grid.take_columns([column])[0])
    ]
    kept_columns = np.delete(np.arange(grid.n_columns), blank_columns)
    if blank_columns:
        values = values[kept_columns]
        is_text = is_text[kept_columns]
    if header:
        names = [raw_names[column] for column in kept_columns]
    else:
        names = [str(number) for number in range(1, len(kept_columns) + 1)]
    names, notes = deduplicate_names(names)

    def get_text_columns(columns: Sequence[int]) -> list[pa.Array]:
        return grid.take_columns(kept_columns[list(columns)].tolist())

    table = RawTable(origin, names, values, is_text, get_text_columns, row_unit, np.array(line_numbers))
    return table.with_notes(*notes)


def _add_layout_notes(table: RawTable, layout: TableLayout) -> RawTable:
    """Note skipped title rows and a missing header."""
    n_header_rows = 0 if layout.header is None else 1
    n_title_rows = layout.first_row_index - n_header_rows
    if n_title_rows:
        table = table.with_notes(Note("title_rows_skipped", n_skipped=n_title_rows, unit=table.row_unit))
    if layout.header is None:
        table = table.with_notes(Note("no_header", n_columns=len(table.names)))
    return table


def _skip_blank_rows(rows: NumberedRows, blank_row_widths: dict[int, int] | None = None) -> NumberedRows:
    """Yield the non-blank rows. Record each other row's number of cells in `blank_row_widths`, by line number."""
    for line_number, row in rows:
        if any(map(str.strip, row)):
            yield line_number, row
        elif blank_row_widths is not None:
            blank_row_widths[line_number] = len(row)


def _take_head(rows: NumberedRows) -> list[NumberedRow]:
    """Consume enough `rows` to infer the layout."""
    head = []
    n_cells = 0
    max_rows = _MAX_HEAD_ROWS
    for line_number, row in rows:
        head.append((line_number, row))
        n_cells += len(row)
        if n_cells >= _VERY_WIDE_HEAD_CELLS:
            max_rows = _VERY_WIDE_HEAD_ROWS
        elif n_cells > _WIDE_HEAD_CELLS:
            max_rows = _WIDE_HEAD_ROWS
        if len(head) >= max_rows:
            break
    return head


def _collect_blocks(blocks: CellBlocks, n_columns: int) -> tuple[CellGrid, list[int]]:
    """Return the grid of all `blocks`, and the line number of each of its rows."""
    cells, line_numbers = zip(*blocks, strict=True)
    return CellGrid(list(cells), n_columns), list(chain(*line_numbers))


def _iter_blocks(rows: Iterable[NumberedRow], n_columns: int, origin: str, row_unit: str) -> CellBlocks:
    """Pack `rows` into blocks. Each must have `n_columns` cells, apart from trailing blank ones."""
    cells: list[str] = []
    line_numbers: list[int] = []
    for line_number, row in rows:
        if len(row) != n_columns:
            if len(row) < n_columns or any(map(str.strip, row[n_columns:])):
                raise InputError(
                    f"{origin}: {row_unit} {line_number} has {format_count(len(row), 'cell')} where the table has"
                    f" {n_columns:,}; add the missing separators, or quote each cell that contains a separator"
                )
            row = row[:n_columns]
        cells += row
        line_numbers.append(line_number)
        if len(cells) >= _BLOCK_CELLS:
            yield pa.array(cells, pa.string()), line_numbers
            cells = []
            line_numbers = []
    yield pa.array(cells, pa.string()), line_numbers


def _is_blank(cells: pa.Array) -> bool:
    return not pc.max(pc.binary_length(pc.utf8_trim_whitespace(cells))).as_py()


def _drop_summary_row(table: RawTable) -> RawTable:
    """Drop a last row whose only text is a label such as "Total", unless an earlier row has that value too."""
    text_columns = np.flatnonzero(table.is_text[:, -1]).tolist()
    if len(text_columns) != 1 or len(table) < _MIN_ROWS_WITH_SUMMARY:
        return table
    (cells,) = table.get_text_columns(text_columns)
    label = cells[-1].as_py()
    if label.strip(" :").casefold() not in _SUMMARY_LABELS:
        return table
    last_row_index = len(table) - 1
    if cells.index(cells[-1]).as_py() < last_row_index:
        return table
    note = Note("summary_row_excluded", text=label, unit=table.row_unit, number=table.line_numbers[-1])
    return table.take(np.arange(last_row_index)).with_notes(note)
