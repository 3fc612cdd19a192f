"""Reader for CSV and other delimited text."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
lazy from _csv import Reader

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzysel.core.errors import InputError
from fuzzysel.core.memory import require_memory
from fuzzysel.core.notes import Note
from fuzzysel.datasets.options import ReadOptions
from fuzzysel.datasets.readers.grid import NumberedRows, read_rows
from fuzzysel.datasets.readers.layout import compute_mode
from fuzzysel.datasets.readers.numbers import DecimalMark, get_cell_bytes
from fuzzysel.datasets.readers.text import open_text
from fuzzysel.datasets.table import RawTable, normalize_name

# Ties go to the earlier separator: a comma may be a decimal mark, and a space may be part of a cell.
_SEPARATORS = "\t;|, "
_N_HEAD_LINES = 30  # non-blank lines from which the separator is inferred
# Lines that name samples are distinct, so a label file with fewer distinct lines is a plain list of labels.
_MIN_DISTINCT_LINE_FRACTION = 0.9
_BLOCK_CHARACTERS = 1 << 19  # small enough to stay in the CPU cache
_N_SENTINEL_LINES = 9  # empty lines appended to the input, to detect an unclosed quote
_MEMORY_PER_BYTE = 3  # bytes for the text
_MEMORY_PER_CELL = 40  # bytes for the numbers, while the column rules are applied
_WHITESPACE = "".join(filter(str.isspace, map(chr, range(0x3001))))
_EXCEL_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?[\r\n]+')
_DECIMAL_COMMA_LINE = re.compile(r"\s*[-+]?\d+,\d+\s*")
_BINARY_CHARACTER = re.compile(r"[\x00-\x08]")


def read_delimited(
    data: bytes,
    origin: str,
    options: ReadOptions,
    header: bool | None,
    is_label_file: bool = False,
    single_column_name: str = "",
) -> RawTable:
    """Read text whose cells are separated by commas, semicolons, tabs, bars or runs of spaces.

    Parameters
    ----------
    data : bytes
        The content of the file.
    origin : str
        The name of the file in messages.
    options : ReadOptions
        The user's options for parsing cells.
    header : bool or None
        Whether the table has a header. None infers it.
    is_label_file : bool, default=False
        Whether the file holds labels. If its lines repeat, a space is then part of a label.
    single_column_name : str, default=""
        If the first line is this name, the file has that one column, whatever its cells contain.

    Returns
    -------
    table : RawTable
    """
    stream = open_text(data, origin, options)
    head = _read_head(stream, origin)
    hint_match = _EXCEL_SEPARATOR_HINT.fullmatch(head[0]) if head else None
    if hint_match:
        separator = hint_match[1]
        head[0] = "\n"  # a blank line keeps the line numbers
    elif is_label_file and options.decimal == "comma" and any(map(_DECIMAL_COMMA_LINE.fullmatch, head)):
        separator = "\t"  # a plain list of numbers
    else:
        separator = _infer_separator(head, is_label_file, single_column_name)

    n_cells = data.count(b"\n")
    if separator != " ":
        n_cells += data.count(separator.encode())
    require_memory(_MEMORY_PER_BYTE * len(data) + _MEMORY_PER_CELL * n_cells, f"reading {origin}")

    reader = _RowReader(deque(head), stream, separator, origin)
    default_mark: DecimalMark = "comma" if separator == ";" else "point"
    table = read_rows(
        reader.iter_rows(), origin, "line", options, header, default_mark, reader.iter_plain_blocks
    )
    if options.uses_format_1_rules and stream.encoding == "cp1252":
        return table.with_notes(Note("windows_encoding"))
    return table


def _read_head(stream: io.TextIOWrapper, origin: str) -> list[str]:
    """Read lines until `_N_HEAD_LINES` of them are not blank, rejecting binary data."""
    head = []
    n_non_blank = 0
    while n_non_blank < _N_HEAD_LINES:
        line = stream.readline()
        if not line:
            break
        head.append(line)
        if not line.isspace():
            n_non_blank += 1
        if _BINARY_CHARACTER.search(line):
            raise InputError(
                f"{origin}: this is not a table of text: line {len(head)} contains binary data."
                " If it is UTF-16 without a byte-order mark, give --encoding utf-16-le"
            )
    return head


def _infer_separator(head: list[str], is_label_file: bool, single_column_name: str) -> str:
    """Return the separator that splits the lines of `head` most consistently."""
    if single_column_name and head:
        first_cell = head[0].strip().strip('"')
        if normalize_name(first_cell) == normalize_name(single_column_name):
            return "\t"
    non_blank_lines = [line.strip() for line in head if not line.isspace()]
    has_repeated_lines = len(set(non_blank_lines)) < _MIN_DISTINCT_LINE_FRACTION * len(non_blank_lines)
    candidates = _SEPARATORS.replace(" ", "") if is_label_file and has_repeated_lines else _SEPARATORS
    return max(candidates, key=lambda candidate: _score_separator(head, candidate))


def _make_csv_reader(lines: Iterable[str], separator: str) -> Reader:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _score_separator(lines: list[str], separator: str) -> float:
    """Return the fraction of `lines` that `separator` splits into the most frequent number of cells."""
    first_cells = []
    widths = []
    try:
        for row in _make_csv_reader(lines, separator):  # rows are not stored, since they may be very long
            if any(row) and not row[0].startswith("# "):
                first_cells.append(row[0])
                if len(row) > 1:
                    widths.append(len(row))
    except csv.Error:
        return 0.0
    if not widths:
        return 0.0
    n_rows = len(first_cells)
    n_with_other_separator = sum(cell.endswith((",", ";", "|")) for cell in first_cells)
    if separator == " " and n_with_other_separator > n_rows / 2:  # the spaces only pad that separator
        return 0.0
    return widths.count(compute_mode(widths)) / n_rows


@dataclass
class _RowReader:
    """Reads the lines in `buffered_lines` and then those of `stream`, by rows or by blocks of rows."""

    buffered_lines: deque[str]
    stream: io.TextIOWrapper
    separator: str
    origin: str
    n_lines_read: int = 0

    def iter_rows(self) -> NumberedRows:
        """Yield each row with the number of its first line."""
        # An unclosed quote consumes the rest of the file, so its cell ends with the sentinel lines.
        sentinel = "\n" * _N_SENTINEL_LINES
        lines = chain(iter(self._read_line, ""), sentinel.splitlines(keepends=True))
        reader = _make_csv_reader(lines, self.separator)
        try:
            while True:
                line_number = self.n_lines_read + 1
                row = next(reader, None)
                if row is None:
                    return
                if row and row[-1].endswith(sentinel):
                    raise csv.Error("a quote is never closed")
                yield line_number, row
        except csv.Error as error:
            cause = "a quote is never closed, or a cell is too long" if "field limit" in str(error) else error
            raise InputError(f"{self.origin}: cannot read the row in line {line_number}: {cause}") from None

    def iter_plain_blocks(self, n_columns: int) -> Iterator[tuple[pa.Array, range]]:
        """Yield the cells and line numbers of blocks of lines, while each line is one row of `n_columns`."""
        if self.separator == " " or n_columns <= 1:
            return
        while True:
            self.buffered_lines += self.stream.readlines(_BLOCK_CHARACTERS)
            if not self.buffered_lines:
                return
            cells = _split_plain_lines(self.buffered_lines, self.separator, n_columns)
            if cells is None:
                return
            first_line_number = self.n_lines_read + 1
            self.n_lines_read += len(self.buffered_lines)
            self.buffered_lines.clear()
            yield cells, range(first_line_number, self.n_lines_read + 1)

    def _read_line(self) -> str:
        self.n_lines_read += 1
        return self.buffered_lines.popleft() if self.buffered_lines else self.stream.readline()


def _split_plain_lines(lines: Iterable[str], separator: str, n_columns: int) -> pa.Array | None:
    """Split `lines` without creating a Python object for each cell. Return None if `csv` might differ."""
    text = pc.ascii_rtrim(pa.array(lines, pa.string()), "\r\n")
    rows = pc.split_pattern(text, separator)
    if (np.diff(rows.offsets) != n_columns).any():
        return None
    content = bytes(get_cell_bytes(text))
    cells = pc.ascii_ltrim(rows.values, " ") if b" " in content else rows.values
    if b'"' in content:  # each pair of quotes must enclose a whole cell
        is_quoted = pc.and_(pc.starts_with(cells, '"'), pc.ends_with(cells, '"'))
        is_quoted = pc.and_(is_quoted, pc.greater(pc.binary_length(cells), 1))
        if 2 * pc.sum(is_quoted).as_py() != content.count(b'"'):
            return None
        cells = pc.ascii_trim(cells, '"')
    is_blank = pc.equal(pc.utf8_trim(text, f'{separator}"{_WHITESPACE}'), "")
    return None if pc.any(is_blank).as_py() else cells
