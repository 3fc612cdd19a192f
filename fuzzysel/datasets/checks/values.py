"""Detecting invalid values in numeric columns: text, infinities and missing-value codes."""

import re
from itertools import product

import numpy as np

from fuzzysel.core.formatting import format_count
from fuzzysel.datasets.checks.evidence import MAX_LOW_CARDINALITY
from fuzzysel.datasets.checks.levels import FactorizedColumn
from fuzzysel.datasets.options import ReadOptions
from fuzzysel.datasets.table import BoolArray, FloatArray, IntArray, RawTable

BLANK_CATEGORY = "(blank)"  # the category of an unchecked checkbox

# From 3 nines, because 9 and 99 are common measurements, up to the 15 digits that float64 holds exactly.
_NINES_CODES = [
    sign * float("9" * n_digits + decimals)
    for n_digits, decimals, sign in product(range(3, 16), ("", ".9", ".99"), (1, -1))
]

# Surveys and credit bureaus mark the reasons for a missing value with these, in columns that cannot be negative.
_NEGATIVE_CODES = [*range(-9, 0), -66, -77, -88, -97, -98, -99]
_MAX_NEGATIVE_CODES = 4  # in one column. More negative values are the tail of a distribution
_MIN_NEGATIVE_CODE_ROWS = 3
_MIN_NEGATIVE_CODE_GAP = 3  # up to the next value, in units of the column's resolution

_NUMBER_PATTERN = r"[-+−]?[.,]?\d[\d.,]*"
_UNIT_PATTERN = r"[^\W\d_][^\s\d]{0,7}[23]?"
_BOUND_SIGNS = ("<", ">", "≤", "≥")
# A number with a symbol or a unit: <0.5, $12, (3.5), 45%, 12 kg or 1.5kg, but not 1st, 2B, 10-19 or 1. White.
_FORMATTED_NUMBER_PATTERN = re.compile(
    rf"[<>≤≥~$€£¥(]?=?\s*{_NUMBER_PATTERN}\s*[-%‰$€£¥)]?"
    rf"|{_NUMBER_PATTERN}(?<![.,])(\s+|\s*°){_UNIT_PATTERN}"
    rf"|\d+[.,]\d+{_UNIT_PATTERN}"
    r"|\d+(kg|mg|cm|mm|ml)"
)
_OPEN_BIN_PATTERN = re.compile(r"\d+\s*(\+|(or )?more)", re.IGNORECASE)
_ALPHANUMERIC_CODE_PATTERN = re.compile(r"[^\W\d_].*\d")

# Integers among this many alphanumeric codes, and one code in this many levels, are codes too. Fewer may be typos.
_MIN_ALPHANUMERIC_CODES = 5
_MAX_LEVELS_PER_ALPHANUMERIC_CODE = 10
# A word in this fraction of the rows, among up to this many levels, is a category and not a typo.
_MIN_WORD_CATEGORY_FRACTION = 0.1
_MAX_SCALE_LEVELS = 20
# The numbers of a scale repeat this often on average, unlike those of a measurement with a word for "not detected".
_MIN_ROWS_PER_SCALE_LEVEL = 3
# One or two distinct numbers among text may be category labels, such as 0 and 1.
_MAX_NUMERIC_CATEGORY_LABELS = 2
# The missing tokens are collected from this many columns, because reading the raw text of a wide table is slow.
_MAX_SCANNED_COLUMNS = 200


def is_mostly_numeric(levels: FactorizedColumn) -> bool:
    """Return whether a column is numeric despite any text in it, judging by its rows and its levels."""
    is_number = ~np.isnan(levels.numbers)
    # Beside plain numbers a bound is a detection limit. Among a few other texts it is a bin: <=20, 20-50, >50.
    may_be_binned = not is_number.any() and len(is_number) <= MAX_LOW_CARDINALITY
    for level in np.flatnonzero(~is_number):
        text = levels.texts[level]
        is_bin = may_be_binned and text.startswith(_BOUND_SIGNS)
        is_number[level] = not is_bin and _FORMATTED_NUMBER_PATTERN.fullmatch(text) is not None
    text_levels = np.flatnonzero(~is_number)
    n_levels = len(is_number)
    n_numeric_levels = n_levels - len(text_levels)

    if n_levels <= MAX_LOW_CARDINALITY and any(_OPEN_BIN_PATTERN.fullmatch(text) for text in levels.texts):
        return False  # a count whose last category is open: 1, 2, 3+

    min_rows = max(_MIN_WORD_CATEGORY_FRACTION * len(levels.codes), 2)
    level_counts = np.bincount(levels.codes + 1)[1:]
    is_category = [level_counts[level] >= min_rows and levels.texts[level].isalpha() for level in text_levels]
    has_repeated_numbers = level_counts[is_number].sum() >= _MIN_ROWS_PER_SCALE_LEVEL * n_numeric_levels
    if n_levels <= _MAX_SCALE_LEVELS and has_repeated_numbers and is_category and all(is_category):
        return False  # a short scale with named categories: 2, 4, more

    n_codes = sum(_ALPHANUMERIC_CODE_PATTERN.match(levels.texts[level]) is not None for level in text_levels)
    min_codes = max(_MIN_ALPHANUMERIC_CODES, n_levels / _MAX_LEVELS_PER_ALPHANUMERIC_CODE)
    if levels.is_integer_valued and n_codes >= min_codes:
        return False  # ticket numbers, some with letters: QX 1150, 1289
    if np.isnan(levels.numbers).all() and 2 * n_numeric_levels < n_levels:
        return False  # ranges, some with a single value: 0%, 1 - 10%, 11 - 23%

    if may_be_binned and len(text_levels) > 1:
        return False  # a scale with open ends: 4 hours or less, 5 hours, 6 hours or more

    is_numeric_row = is_number[levels.codes[levels.codes >= 0]]
    has_mostly_numeric_rows = bool(2 * is_numeric_row.sum() >= len(is_numeric_row))
    return has_mostly_numeric_rows or n_numeric_levels > max(_MAX_NUMERIC_CATEGORY_LABELS, len(text_levels))


def find_non_numeric_cells(table: RawTable, column_index: int) -> BoolArray:
    """Return the mask of a column's rows that hold text or an infinity."""
    is_non_numeric: BoolArray = table.is_text[column_index] | np.isinf(table.values[column_index])
    return is_non_numeric


def format_non_numeric_error(table: RawTable, column_index: int) -> str:
    """Describe the first non-numeric cell of a numeric column, and the options that resolve the error."""
    rows = np.flatnonzero(find_non_numeric_cells(table, column_index))
    description = table.describe_cell(column_index, int(rows[0]))
    hint = suggest_non_numeric_option(description)
    if len(rows) > 1:
        description += f" and {format_count(len(rows) - 1, 'more such cell')}"
    return f"holds numbers, but also {description}; correct it, or give {hint}, --nominal or --drop"


def suggest_non_numeric_option(cell_description: str) -> str:
    """Return the option or correction that most likely makes a cell readable, from its `RawTable.describe_cell`."""
    if re.match("'[<>≤≥]", cell_description):
        return "--censored limit to read the limit"
    if re.match(r"'-?[\d.]*[.,]\d+' ", cell_description):
        return "--decimal if the wrong decimal mark was inferred"
    if re.match(r"'(\([\d.,]+\)|[\d.,]+-)' ", cell_description):
        return "each negative number a leading minus sign"
    return "--missing with it and the file's other missing-value markers"


def is_missing_value_code(numbers: FloatArray) -> BoolArray:
    """Return whether each number is a conventional missing-value code, such as 9999, -999 or -7."""
    return np.isin(numbers, [*_NINES_CODES, *_NEGATIVE_CODES])


def find_missing_code_rows(numbers: FloatArray, *, nines_only: bool = False) -> IntArray:
    """Return the rows of a column that hold a missing-value code, judging by the column's other `numbers`.

    With `nines_only`, codes such as -7 and -9 are measurements, as they were in format 1.
    """
    nines_rows = _find_nines_code_rows(numbers)
    if nines_only:
        return nines_rows
    remaining = numbers.copy()
    remaining[nines_rows] = np.nan
    return np.union1d(nines_rows, _find_negative_code_rows(remaining))


def _find_negative_code_rows(numbers: FloatArray) -> IntArray:
    """Return the negative rows, if they hold only a few codes, of which one is frequent and detached."""
    no_rows = np.empty(0, dtype=np.intp)
    is_finite = np.isfinite(numbers)
    rows = np.flatnonzero(is_finite & (numbers < 0))
    codes, counts = np.unique(numbers[rows], return_counts=True)
    if not 1 <= len(codes) <= _MAX_NEGATIVE_CODES or not np.isin(codes, _NEGATIVE_CODES).all():
        return no_rows
    measurements = np.unique(numbers[is_finite & (numbers >= 0)])
    if len(measurements) < 2 or (codes[0] == -1 and measurements[-1] <= 1):  # scaled to the range -1 to 1
        return no_rows
    gaps = np.diff(codes, append=measurements[0])
    is_detached = gaps >= _MIN_NEGATIVE_CODE_GAP * np.diff(measurements).min()
    # Consecutive codes, such as -9, -8 and -7, share the gap above them. The more distinct values
    # there are, the more they resemble a tail, so the more rows each needs.
    is_frequent = np.cumsum(counts) >= _MIN_NEGATIVE_CODE_ROWS * np.arange(1, len(codes) + 1) ** 2
    return rows if (is_detached & is_frequent).any() else no_rows


def _find_nines_code_rows(numbers: FloatArray) -> IntArray:
    """Return the rows with a code of nines that is further from the other `numbers` than their range."""
    is_code = np.isin(numbers, _NINES_CODES)
    measurements = numbers[~is_code & np.isfinite(numbers)]
    if len(measurements) == 0:
        return np.empty(0, dtype=np.intp)
    with np.errstate(over="ignore"):
        distances = np.maximum(numbers - measurements.max(), measurements.min() - numbers)
        is_outlier = distances > np.ptp(measurements)
    return np.flatnonzero(is_code & is_outlier)


def find_used_missing_tokens(table: RawTable, options: ReadOptions) -> list[str]:
    """Return the missing tokens in use, which a suggested `--missing` must repeat because it replaces the list."""
    if options.missing is not None:
        return options.missing
    has_missing = (np.isnan(table.values) & ~table.is_text).any(axis=1)
    indices = np.flatnonzero(has_missing)[:_MAX_SCANNED_COLUMNS].tolist()
    tokens: set[str] = set()
    for index, cells in zip(indices, table.get_text_columns(indices), strict=True):
        non_numeric_cells = cells.filter(np.isnan(table.values[index]))
        tokens.update(text.strip() for text in non_numeric_cells.unique().to_pylist())
    return sorted((tokens & options.missing_tokens) - {""})
