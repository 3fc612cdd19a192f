"""Detecting columns that are not features: counters, identifiers, dates and free text."""

import re
from enum import StrEnum, auto

import numpy as np
import pandas as pd

from fuzzysel.datasets.checks import evidence
from fuzzysel.datasets.checks.evidence import MAX_LOW_CARDINALITY
from fuzzysel.datasets.checks.levels import FactorizedColumn
from fuzzysel.datasets.checks.times import MONTH_PATTERN, is_compact_date_column
from fuzzysel.datasets.table import BoolArray, FloatArray, IntArray

# Captures an identifier up to its last separator: S01 in S01_2.
STEM_PATTERN = r"^(.+)[-_. ][^-_. ]+$"

# One word of a name in snake case, camel case or plain text.
_NAME_WORD_PATTERN = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+")
_SUBJECT_NAME_PATTERN = re.compile(r"(subject|subj|patient|participant)(id|no|nr|num|number|code|name)?")
# The names that fuzzysel, pandas and Arrow give an unnamed index.
_INDEX_NAME_PATTERN = re.compile(r"column 1|Unnamed: 0|index|__index_level_0__")
_DATE_PATTERN = (
    r"\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3(\d{4}|\d\d)|(19|20)\d\d-(0\d|1[0-2])"
    rf"|(\d\d?\.?[- ]?)?{MONTH_PATTERN}[- ]?(\d\d?,? )?\d{{2,4}}"
)
_TIME_PATTERN = r"\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|[-+]\d\d:?(\d\d)?)?"
_DATETIME_PATTERN = re.compile(rf"({_DATE_PATTERN})(,?[t ]{_TIME_PATTERN})?|\d\d:\d\d:\d\d", re.IGNORECASE)

# Sample sizes, which bound the cost of the checks on a large table.
_N_INTEGER_SCREENING_ROWS = 20
_N_COMPACT_DATE_SAMPLES = 50
_N_DATE_TEXT_SAMPLES = 200
_N_WORD_COUNT_SAMPLES = 1000

# A counter may restart in each of three concatenated files, so a value may occur in about this many rows.
_MAX_ROWS_PER_COUNTER_VALUE = 3.5
# This is below MIN_SORTEDNESS, because each restart of a counter is a reversal.
_MIN_COUNTER_SORTEDNESS = 0.8
# Several shuffled counters are ranks, or the factors of a Latin hypercube. A few of them are compared.
_MIN_DESIGN_COLUMNS = 2
_MAX_DESIGN_COLUMNS = 20
# Larger numbers are neither counters nor dates, and their differences could overflow.
_MAX_COUNTER_MAGNITUDE = 1e30
# Fewer rows can increase by one, and fewer distinct numbers can be valid dates, by coincidence.
_MIN_COUNTER_ROWS = 3
_MIN_DISTINCT_DATES = 3
# Spreadsheet serial dates after 1927, YYYYMMDD and Unix times all exceed this. Years and durations do not.
_MIN_NUMERIC_DATE = 10_000
# Nor does the latest of such dates exceed the earliest by this factor, as amounts do.
_MAX_NUMERIC_DATE_RATIO = 3

# An identifier may repeat once in this many rows, through errors of entry.
_ROWS_PER_TOLERATED_REPEAT = 100
# Names and codes have up to this mean word count. Longer text is a phrase.
_MAX_IDENTIFIER_WORDS = 3
# Phrases that occur less often on average are free text, and not the answers to a multiple-choice question.
_MIN_ROWS_PER_PHRASE = 2
# From this mean word count, text with many distinct values is free text even if they repeat.
_MIN_SENTENCE_WORDS = 6
# Categories that occur less often on average would mostly be unseen in a test fold.
_MIN_ROWS_PER_CATEGORY = 1.5

# With more distinct stems for each identifier, the few shared ones are common first names or prefixes.
_MAX_DISTINCT_STEM_FRACTION = 0.9


class NonFeatureKind(StrEnum):
    """The reason why a column is not a feature. The values are stored in run.json."""

    COUNTER = auto()
    ROW_ID = auto()
    SUBJECT = auto()
    DATE = auto()
    FREE_TEXT = auto()
    DECLARED = auto()
    RARE_VALUES = auto()


def has_identifier_or_date_name(name: str) -> bool:
    """Return whether `name` suggests an identifier, an index or a date, so that even numbers need checking."""
    return _is_id_name(name) or _is_date_name(name) or is_index_name(name)


def classify_numeric_columns(
    values: FloatArray, column_indices: IntArray, class_codes: IntArray, rows: IntArray
) -> tuple[dict[int, NonFeatureKind], list[int]]:
    """Find the counters and dates among numeric columns, regardless of their names.

    Parameters
    ----------
    values : ndarray of shape (n_columns, n_rows)
        The whole table.
    column_indices : ndarray of int
        The columns to check.
    class_codes : ndarray of shape (n_rows,)
    rows : ndarray of int
        The rows to use.

    Returns
    -------
    kinds : dict of int to NonFeatureKind
        The counters and dates, by column index.
    unique_integer_columns : list of int
        The other integer columns whose values do not repeat.
    """
    n_rows = len(rows)
    n_classes = int(class_codes.max()) + 1
    # A counter that restarts in each class or file has fewer distinct values than rows.
    min_distinct = n_rows / max(_MAX_ROWS_PER_COUNTER_VALUE, n_classes + 1)
    leading_values = values[np.ix_(column_indices, rows[:_N_INTEGER_SCREENING_ROWS])]
    candidates = column_indices[evidence.is_integer_valued(leading_values)]
    max_magnitudes = np.maximum(np.fmax.reduce(values, axis=1), -np.fmin.reduce(values, axis=1))
    candidates = candidates[max_magnitudes[candidates] >= (min_distinct - 1) / 2]
    class_order = np.argsort(class_codes[rows], kind="stable")

    kinds: dict[int, NonFeatureKind] = {}
    unique_integer_columns: list[int] = []
    for block in evidence.iter_column_blocks(candidates, n_rows):
        numbers = values[np.ix_(block, rows)]
        numbers[abs(numbers) > _MAX_COUNTER_MAGNITUDE] = np.nan
        steps = np.diff(np.sort(numbers, axis=1))
        n_distinct = (steps > 0).sum(axis=1) + 1

        sampled_numbers = numbers[:, :: 1 + n_rows // _N_COMPACT_DATE_SAMPLES]
        is_date = (n_distinct >= _MIN_DISTINCT_DATES) & is_compact_date_column(sampled_numbers)
        kinds |= dict.fromkeys(block[is_date].tolist(), NonFeatureKind.DATE)

        is_candidate = ~is_date & evidence.is_integer_valued(numbers) & (n_distinct >= min_distinct)
        block = block[is_candidate]
        numbers = numbers[is_candidate]
        steps = steps[is_candidate]
        n_distinct = n_distinct[is_candidate]

        is_counter = evidence.is_serial_numbering(steps, len(candidates)) & (n_distinct > n_rows / 2)
        is_counter |= _is_sequential_counter(numbers, len(candidates))  # it may restart in each file
        is_counter |= _is_sequential_counter(numbers[:, class_order], len(candidates))  # or in each class
        # With too few rows for those tests, only a first column that increases by one is a counter.
        is_counter |= (block == 0) & (n_rows >= _MIN_COUNTER_ROWS) & (np.diff(numbers) == 1).all(axis=1)
        is_shuffled = is_counter & (
            evidence.compute_sortedness(numbers[:, class_order]) < _MIN_COUNTER_SORTEDNESS
        )
        if is_shuffled.sum() >= _MIN_DESIGN_COLUMNS and _are_uncorrelated(numbers[is_shuffled]):
            is_counter &= ~is_shuffled
        kinds |= dict.fromkeys(block[is_counter].tolist(), NonFeatureKind.COUNTER)
        unique_integer_columns += block[~is_counter & _is_nearly_unique(n_distinct, n_rows)].tolist()
    return kinds, unique_integer_columns


def classify_column(
    name: str, levels: FactorizedColumn, rows: IntArray, is_numeric: bool
) -> NonFeatureKind | None:
    """Return the kind of a factorized column from its `name` and `rows`, or None if it is a feature.

    `is_numeric` says that most of its cells are numbers, with or without units.
    """
    level_counts = np.bincount(levels.codes[rows] + 1)[1:]
    n_levels = int(np.count_nonzero(level_counts))
    n_observed = int(level_counts.sum())
    is_text = 2 * np.isnan(levels.numbers).sum() > len(levels.texts)
    if n_levels < 2:
        return None
    if _is_date_column(name, levels, is_text):
        return NonFeatureKind.DATE
    if _is_id_name(name) and levels.is_integer_valued:
        if _is_nearly_unique(n_levels, n_observed):
            return NonFeatureKind.ROW_ID
        # A few values under a name such as has_id or store_id are categories, unless they prove to be subjects.
        is_subject = n_levels > MAX_LOW_CARDINALITY or _SUBJECT_NAME_PATTERN.fullmatch(
            "".join(_split_name(name))
        )
        return NonFeatureKind.SUBJECT if is_subject and n_levels > 2 else None
    if is_numeric or levels.is_numeric:
        has_unique_integers = not is_text and levels.is_integer_valued and n_levels == len(rows)
        return NonFeatureKind.COUNTER if has_unique_integers and is_index_name(name) else None

    mean_word_count = np.mean([len(text.split()) for text in levels.texts[:_N_WORD_COUNT_SAMPLES]])
    is_phrase = mean_word_count > _MAX_IDENTIFIER_WORDS
    if _is_nearly_unique(n_levels, n_observed):
        is_mostly_missing = 2 * n_observed < len(rows)
        return NonFeatureKind.FREE_TEXT if is_phrase or is_mostly_missing else NonFeatureKind.ROW_ID
    if n_levels <= MAX_LOW_CARDINALITY:
        return None
    rows_per_level = n_observed / n_levels
    if mean_word_count >= _MIN_SENTENCE_WORDS or (is_phrase and rows_per_level < _MIN_ROWS_PER_PHRASE):
        return NonFeatureKind.FREE_TEXT
    return NonFeatureKind.RARE_VALUES if rows_per_level < _MIN_ROWS_PER_CATEGORY else None


def find_stems(identifiers: pd.Categorical) -> FloatArray | None:
    """Return each row's stem code, or NaN, if `identifiers` such as `S01_1` and `S01_2` share their stems."""
    stems = identifiers.categories.astype(str).str.extract(STEM_PATTERN, expand=False)
    stem_codes, distinct_stems = pd.factorize(stems)
    if not 1 < len(distinct_stems) <= _MAX_DISTINCT_STEM_FRACTION * (stem_codes >= 0).sum():
        return None
    codes = np.append(stem_codes, -1)[identifiers.codes]  # a missing value has code -1, and so takes the last
    return np.where(codes < 0, np.nan, codes)


def is_index_name(name: str) -> bool:
    """Return whether `name` is the one that a library gives a column of row labels."""
    return _INDEX_NAME_PATTERN.fullmatch(name) is not None


def _is_nearly_unique(n_distinct: IntArray | int, n_rows: int) -> BoolArray:
    """Return whether `n_distinct` values in `n_rows` rows repeat no more often than errors of entry explain."""
    max_repeats = max(1, n_rows // _ROWS_PER_TOLERATED_REPEAT) if n_rows > MAX_LOW_CARDINALITY else 0
    return np.asarray(n_rows - n_distinct <= max_repeats)


def _are_uncorrelated(numbers: FloatArray) -> bool:
    """Return whether the columns of `numbers` are mostly unrelated, which several identifiers of a row are not."""
    correlations = pd.DataFrame(numbers[:_MAX_DESIGN_COLUMNS].T).corr().abs().to_numpy()
    return bool(np.median(correlations[np.triu_indices(len(correlations), 1)]) < _MIN_COUNTER_SORTEDNESS)


def _is_sequential_counter(numbers: FloatArray, n_tests: int) -> BoolArray:
    """Return whether each column of `numbers` is nearly sorted, with the steps of serial numbers."""
    is_sorted = evidence.compute_sortedness(numbers) >= _MIN_COUNTER_SORTEDNESS
    is_counter = np.zeros_like(is_sorted)
    is_counter[is_sorted] = evidence.is_serial_numbering(np.abs(np.diff(numbers[is_sorted])), n_tests)
    return is_counter


def _split_name(name: str) -> list[str]:
    return [word.lower() for word in _NAME_WORD_PATTERN.findall(name)]


def _is_id_name(name: str) -> bool:
    words = _split_name(name)
    return "id" in words or _SUBJECT_NAME_PATTERN.fullmatch("".join(words)) is not None


def _is_date_name(name: str) -> bool:
    return not {"date", "datetime", "timestamp"}.isdisjoint(_split_name(name))


def _is_date_column(name: str, levels: FactorizedColumn, is_text: bool) -> bool:
    """Return whether a column holds large numbers under a date's name, or text that is mostly dates."""
    if not is_text:
        min_date = max(_MIN_NUMERIC_DATE, np.nanmax(levels.numbers) / _MAX_NUMERIC_DATE_RATIO)
        return _is_date_name(name) and bool(np.nanmin(levels.numbers) > min_date)
    texts = levels.texts[:_N_DATE_TEXT_SAMPLES]
    n_dates = sum(_DATETIME_PATTERN.fullmatch(text) is not None for text in texts)
    return 2 * n_dates > len(texts)
