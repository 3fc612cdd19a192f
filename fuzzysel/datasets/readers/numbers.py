"""Vectorised parsing of numbers from blocks of text cells."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fuzzysel.core.errors import InputError
from fuzzysel.datasets.options import ReadOptions
from fuzzysel.datasets.table import BoolArray, FloatArray, IntArray, RawTable

DecimalMark = Literal["point", "comma"]

# Each of these tables is keyed by the decimal mark. A plain number has no thousands separators.
_DECIMAL_SEPARATOR = {"point": r"\.", "comma": ","}
_THOUSANDS_SEPARATOR = {"point": "[, '’\u00a0\u202f]", "comma": "[. '’\u00a0\u202f]"}
_PLAIN_NUMBER = {
    mark: rf"^[+-]?(\d+({decimal}\d*)?|{decimal}\d+)([eE][+-]?\d+)?$"
    for mark, decimal in _DECIMAL_SEPARATOR.items()
}
_ANY_NUMBER = {
    mark: rf"{_PLAIN_NUMBER[mark]}|^[+-]?[1-9]\d{{0,2}}({_THOUSANDS_SEPARATOR[mark]}\d{{3}})+({decimal}\d*)?$"
    for mark, decimal in _DECIMAL_SEPARATOR.items()
}
# Tables for `bytes.translate`: 1 for a byte that no plain number contains, and otherwise 0.
_NON_NUMERIC_BYTES = {
    "point": bytes(code not in b"0123456789+-eE." for code in range(256)),
    "comma": bytes(code not in b"0123456789+-eE," for code in range(256)),
}
_FULLWIDTH_NUMBER = "^[\uff0b-\uff0e\uff10-\uff19.-]*[\uff10-\uff19]$"  # as East Asian input methods type it
_CENSORING_PREFIX = r"^([<>]=?|[≤≥])\s*"


def parse_cells(cells: pa.Array, mark: DecimalMark, options: ReadOptions) -> tuple[FloatArray, BoolArray]:
    """Parse text cells as numbers.

    Parameters
    ----------
    cells : pyarrow.Array of shape (n_cells,)
        The strings to parse.
    mark : {"point", "comma"}
        The decimal mark.
    options : ReadOptions
        Supplies the missing-value tokens, and whether a censored value such as `<0.5` is read as its limit.

    Returns
    -------
    values : ndarray of shape (n_cells,)
        NaN where a cell is text or a missing value.
    is_text : ndarray of bool of shape (n_cells,)
        True where a cell is neither a number nor a missing value.
    """
    values = np.full(len(cells), np.nan)
    is_text = np.zeros(len(cells), dtype=bool)
    is_plain = _has_only_numeric_bytes(cells, mark)
    try:
        values[is_plain] = _cast_to_float(cells if is_plain.all() else cells.filter(is_plain), mark)
    except pa.ArrowInvalid:  # only the slower pattern distinguishes dates, dashes and the like from numbers
        is_plain = _matches_pattern(cells, _PLAIN_NUMBER[mark])
        values[is_plain] = _cast_to_float(cells.filter(is_plain), mark)
    other_indices = np.flatnonzero(~is_plain)
    if not len(other_indices):
        return mask_missing_codes(values, options), is_text

    other_cells = pc.utf8_trim_whitespace(cells.take(other_indices))
    missing_tokens = pa.array(options.missing_tokens, other_cells.type)
    is_missing = pc.is_in(other_cells, missing_tokens).to_numpy(zero_copy_only=False)
    other_cells = pc.replace_substring(other_cells, "\N{MINUS SIGN}", "-")
    is_fullwidth = _matches_pattern(other_cells, _FULLWIDTH_NUMBER)
    if is_fullwidth.any():
        other_cells = pc.if_else(is_fullwidth, pc.utf8_normalize(other_cells, "NFKC"), other_cells)
    if options.censored:
        other_cells = pc.replace_substring_regex(other_cells, _CENSORING_PREFIX, "")
    is_number = _matches_pattern(other_cells, _ANY_NUMBER[mark]) & ~is_missing
    numbers = pc.replace_substring_regex(other_cells.filter(is_number), _THOUSANDS_SEPARATOR[mark], "")
    values[other_indices[is_number]] = _cast_to_float(numbers, mark)
    is_text[other_indices] = ~(is_number | is_missing)
    return mask_missing_codes(values, options), is_text


def mask_missing_codes(values: FloatArray, options: ReadOptions) -> FloatArray:
    """Set the `values` that `options.missing` lists to NaN, in place. The code 9999 matches 9999.0 too."""
    if options.missing:
        tokens = pa.array([token.replace(",", ".") for token in options.missing_tokens])
        numeric_tokens = tokens.filter(_matches_pattern(tokens, _PLAIN_NUMBER["point"]))
        for code in _cast_to_float(numeric_tokens, "point"):
            values[values == code] = np.nan
    return values


def restore_declared_categories(table: RawTable, options: ReadOptions) -> RawTable:
    """Treat tokens such as `NA` as categories in categorical columns, in place, unless `options.missing` is set."""
    if options.missing is None:
        columns = sorted(table.categorical_columns)
        for column, cells in zip(columns, table.get_text_columns(columns), strict=True):
            table.is_text[column] = np.isnan(table.values[column]) & _matches_pattern(cells, r"\S")
    return table


def infer_decimal_mark(blocks: Iterable[pa.Array], default_mark: DecimalMark, origin: str) -> DecimalMark:
    """Infer the decimal mark from the first of `blocks` with a cell that is a number under only one mark.

    `default_mark` is the convention for the file's separator. It decides ambiguous cells, such as `1,234`, that
    contain it. Any other ambiguous cell raises `InputError`.
    """
    has_ambiguous_cells = False
    undecidable_cells: list[str] = []
    for block in blocks:
        content = bytes(get_cell_bytes(block))
        if b"." not in content and b"," not in content:
            continue
        marked_cells = pc.utf8_trim_whitespace(block.filter(_matches_pattern(block, r"\d[.,]\d")))
        is_point_number = _matches_pattern(marked_cells, _ANY_NUMBER["point"])
        is_comma_number = _matches_pattern(marked_cells, _ANY_NUMBER["comma"])
        if (is_point_number != is_comma_number).any():
            return "comma" if is_comma_number.sum() > is_point_number.sum() else "point"
        ambiguous_cells = marked_cells.filter(is_point_number)
        has_ambiguous_cells |= len(ambiguous_cells) > 0
        has_default_mark = _matches_pattern(ambiguous_cells, _DECIMAL_SEPARATOR[default_mark])
        undecidable_cells += ambiguous_cells.filter(~has_default_mark)[:1].to_pylist()
    if undecidable_cells:
        raise InputError(
            f"{origin}: the mark in {undecidable_cells[0]!r} could be a decimal mark or a thousands separator;"
            " give --decimal point or --decimal comma"
        )
    return default_mark if has_ambiguous_cells else "point"


def get_cell_bytes(cells: pa.Array) -> memoryview:
    """Return the concatenated bytes of `cells`, without copying them."""
    start, stop = _get_offsets(cells)[[0, -1]]
    return memoryview(cells.buffers()[2] or b"")[start:stop]


def _get_offsets(cells: pa.Array) -> IntArray:
    """Return the n_cells + 1 byte offsets that delimit `cells` in their data buffer."""
    dtype = "i8" if pa.types.is_large_string(cells.type) else "i4"
    offsets = np.frombuffer(cells.buffers()[1] or bytes(8), dtype)
    return offsets[cells.offset : cells.offset + len(cells) + 1]


def _has_only_numeric_bytes(cells: pa.Array, mark: DecimalMark) -> BoolArray:
    """Return a mask of the non-empty `cells` that contain only the characters of a plain number."""
    offsets = _get_offsets(cells)
    byte_flags = bytes(get_cell_bytes(cells)).translate(_NON_NUMERIC_BYTES[mark])
    non_numeric_offsets = np.flatnonzero(np.frombuffer(byte_flags, bool)) + offsets[0]
    non_numeric_cells = np.searchsorted(offsets, non_numeric_offsets.astype(offsets.dtype), "right") - 1
    mask = offsets[1:] > offsets[:-1]
    mask[non_numeric_cells] = False
    return mask


def _matches_pattern(cells: pa.Array, pattern: str) -> BoolArray:
    return np.asarray(pc.match_substring_regex(cells, pattern), dtype=bool)


def _cast_to_float(cells: pa.Array, mark: DecimalMark) -> FloatArray:
    if mark == "comma":
        cells = pc.replace_substring(cells, ",", ".")
    return np.asarray(cells.cast(pa.float64()), dtype=np.float64)
