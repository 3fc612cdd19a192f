"""Reading each row's time of observation, for `--time`."""

import re

import numpy as np
import pandas as pd

from fuzzysel.datasets.options import ROW_KEYWORD
from fuzzysel.datasets.table import BoolArray, FloatArray, RawTable, normalize_name

MONTH_PATTERN = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"

_QUARTER_PATTERN = r"^(\d{4})[- ]?[Qq]([1-4])$"
# Captures the day and month in either order, the year, and any time of day.
_YEAR_LAST_PATTERN = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)(?:,?[T ]\s*(.+))?$"
# Dates with a year and an unambiguous month, the only ones whose format pandas may infer.
_UNAMBIGUOUS_DATE_PATTERN = (
    r"(?i)^\d{4}([-/.]\d\d?){2}\b"
    rf"|^(\d\d?\W*)?{MONTH_PATTERN}\W*(\d\d?,? )?\d{{4}}"
    rf"|^\d\d?\W*{MONTH_PATTERN}\W*\d\d$"
)

# Numbers outside these plausible years are not taken for YYYYMMDD.
_MIN_COMPACT_DATE = 1800_00_00
_MAX_COMPACT_DATE = 2200_00_00
# A column of such dates may have a few mistyped ones.
_MIN_VALID_DATE_FRACTION = 0.9
# Numbers are taken for DDMMYYYY or MMYYYY only if all end in a plausible year, after at most 31 December.
_MIN_TRAILING_YEAR = 1900
_MAX_TRAILING_YEAR = 2100
_MAX_DAY_AND_MONTH = 31_12
# As in POSIX strptime, two-digit years from 69 are 19xx, and lower ones are 20xx.
_CENTURY_PIVOT = 69


def find_time(table: RawTable, target_index: int, name: str | None) -> tuple[int | None, pd.Series | None]:
    """Return the index of the time column `name`, and each row's time. The index is None for `--time row`."""
    if name is None:
        return None, None
    if normalize_name(name) == ROW_KEYWORD and not table.match_columns(name):
        return None, pd.Series(np.arange(1.0, len(table) + 1), name=ROW_KEYWORD)
    time_index = table.resolve_column(name)
    if time_index == target_index:
        raise table.make_error(f"{table.names[time_index]!r} cannot be both the target and the time")
    time = read_times(table, time_index)
    if time.nunique() < 2:
        raise table.make_error(
            f"the time {time.name!r} is constant; give another column, or --time {ROW_KEYWORD}"
        )
    return time_index, time


def read_times(table: RawTable, column_index: int) -> pd.Series:
    """Return a column's numbers, or its dates in UTC. Raise InputError for a cell that is neither."""
    name = table.names[column_index]
    numbers = table.values[column_index]
    is_text = table.is_text[column_index]
    if 2 * is_text.sum() > len(is_text):
        time = _parse_dates(table, column_index)
    elif is_compact_date_column(numbers):
        time = pd.to_datetime(pd.Series(numbers).map("{:.0f}".format), format="%Y%m%d", errors="coerce")
    elif _has_trailing_years(numbers):
        raise table.make_error(
            f"the time {name!r} looks like dates with the year last, as in {table.describe_cell(column_index, 0)},"
            " which do not sort as numbers; write them as 2024-01-31"
        )
    else:
        time = pd.Series(np.where(np.isinf(numbers), np.nan, numbers))

    if time.isna().any():
        row = int(time.isna().argmax())
        is_missing = np.isnan(numbers[row]) and not is_text[row]
        cause = "a missing value" if is_missing else "an invalid value"
        raise table.make_error(
            f"the time {name!r} has {cause}, {table.describe_cell(column_index, row)};"
            " give every row a number, or every row a date such as 2024-01-31"
        )
    return time.rename(name)


def is_compact_date_column(values: FloatArray) -> BoolArray:
    """Return whether nearly all numbers in each column of `values` are YYYYMMDD dates, such as 20240131."""
    dates = np.where((values > _MIN_COMPACT_DATE) & (values < _MAX_COMPACT_DATE), values, 0)
    month = dates // 100 % 100
    day = dates % 100
    is_valid = (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31) & (day == np.floor(day))
    n_observed = (~np.isnan(values)).sum(axis=-1)
    return np.asarray(is_valid.sum(axis=-1) > _MIN_VALID_DATE_FRACTION * n_observed)


def _has_trailing_years(numbers: FloatArray) -> bool:
    """Return whether all `numbers` are dates with the year last, such as 31012024, 12024 or 1.2024."""
    integers = numbers if (numbers == np.floor(numbers)).all() else (numbers * 10_000).round(4)
    with np.errstate(invalid="ignore"):
        day_and_month, year = np.divmod(integers, 10_000)
    is_valid = (year == np.floor(year)) & (year >= _MIN_TRAILING_YEAR) & (year <= _MAX_TRAILING_YEAR)
    is_valid &= (day_and_month >= 1) & (day_and_month <= _MAX_DAY_AND_MONTH)
    return bool(is_valid.all() and np.ptp(day_and_month) > 0)


def _parse_dates(table: RawTable, column_index: int) -> pd.Series:
    """Parse a text column as naive UTC timestamps, with NaT for an invalid cell."""
    [cells] = table.get_text_columns([column_index])
    codes, distinct_texts = pd.factorize(cells.to_pandas())
    texts = pd.Series(distinct_texts).str.strip()
    texts = texts.str.replace(_QUARTER_PATTERN, _format_quarter_start, regex=True)
    if texts.str.match(_YEAR_LAST_PATTERN).mean() > 0.5:
        texts = _convert_to_year_first(table, column_index, texts)

    dates = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce").dt.as_unit("us")
    needs_inference = dates.isna() & (texts.str.count(_UNAMBIGUOUS_DATE_PATTERN) > 0)
    inferred_dates = pd.to_datetime(texts[needs_inference], format="mixed", utc=True, errors="coerce")
    dates = dates.fillna(inferred_dates.dt.as_unit("us"))
    dates = dates.where(texts.str.contains(r"\d"))  # pandas also parses "today" and "now"
    return dates.dt.tz_localize(None).take(codes).reset_index(drop=True)


def _format_quarter_start(match: re.Match[str]) -> str:
    """Format a match of `_QUARTER_PATTERN` as YYYY-MM."""
    first_month = 3 * int(match[2]) - 2
    return f"{match[1]}-{first_month:02}"


def _convert_to_year_first(table: RawTable, column_index: int, texts: pd.Series) -> pd.Series:
    """Rewrite day/month/year or month/day/year as YYYY-MM-DD. The day is the field that more often exceeds 12."""
    fields = texts.str.extract(_YEAR_LAST_PATTERN)
    n_day_first = (fields[0].astype(float) > 12).sum()
    n_month_first = (fields[1].astype(float) > 12).sum()
    if n_day_first == n_month_first:
        raise table.make_error(
            f"nothing in the time {table.names[column_index]!r} shows whether the day or the month comes first,"
            f" as in {table.describe_cell(column_index, 0)}; write dates as 2024-01-31,"
            f" or give --time {ROW_KEYWORD} if the rows are in order"
        )
    day_field, month_field = (0, 1) if n_day_first > n_month_first else (1, 0)
    day = fields[day_field].str.zfill(2)
    month = fields[month_field].str.zfill(2)
    year = fields[2]
    century = np.where(year.astype(float) < _CENTURY_PIVOT, "20", "19")
    year = year.where(year.str.len() == 4, century + year)
    time_of_day = (" " + fields[3]).fillna("")
    return (year + "-" + month + "-" + day + time_of_day).fillna(texts)
