"""The column rules in order: column types and identifiers, duplicate rows, leakage, and dependence between rows."""

import numpy as np
import pandas as pd

from fuzzysel.core.notes import Note
from fuzzysel.core.targets import Target
from fuzzysel.datasets.checks import dependence, identifiers, values
from fuzzysel.datasets.checks.columns import ColumnDecisions, get_category_key_function, is_check_skipped
from fuzzysel.datasets.checks.copies import DuplicateRows, find_duplicate_rows
from fuzzysel.datasets.checks.exclusions import check_predictive_exclusions
from fuzzysel.datasets.checks.holdout import NeighborModel, relate_equal_values
from fuzzysel.datasets.checks.identifiers import NonFeatureKind
from fuzzysel.datasets.checks.labels import find_target
from fuzzysel.datasets.checks.leaks import find_leaks
from fuzzysel.datasets.checks.levels import FactorizedColumn, make_exact_key
from fuzzysel.datasets.checks.subjects import check_subjects, handle_subject_column
from fuzzysel.datasets.options import COPIES_KEYWORD, ReadOptions
from fuzzysel.datasets.table import BoolArray, FloatArray, IntArray

# Where many columns have a maximum near 999, as gene counts do, one has exactly 999 by chance. So a code in very
# few rows is a measurement if the maxima of `code / divisor` columns are near it: 20 for 999, and 200 for 9999.
_MAX_CHANCE_CODE_ROWS = 2
_NEARBY_MAXIMA_DIVISOR = 50

# One blank in a constant column is a missing value. From this many, blanks are the unchecked state of a checkbox.
_MIN_CHECKBOX_BLANKS = 2


def apply_column_rules(
    decisions: ColumnDecisions, target: Target, options: ReadOptions, is_trusted: bool
) -> DuplicateRows | None:
    """Apply the rules to every column, and record the outcomes in `decisions`.

    Plain numeric columns are checked in vectorized blocks. Only the others are factorized one by one.

    Parameters
    ----------
    decisions : ColumnDecisions
        Modified in place.
    target : Target
    options : ReadOptions
    is_trusted : bool
        Whether only to infer the columns' types.

    Returns
    -------
    duplicates : DuplicateRows or None
        The duplicate rows, if there is an excess of them.
    """
    table = decisions.table
    minima = np.fmin.reduce(table.values, axis=1)
    maxima = np.fmax.reduce(table.values, axis=1)
    # The rules find no evidence in an empty name, which thus hides that of a gene such as ID2.
    names = [
        "" if is_trusted or index in table.measurement_columns else name
        for index, name in enumerate(table.names)
    ]
    factorized = _factorize_special_columns(decisions, names, np.isinf(minima) | np.isinf(maxima), options)
    decisions.codes = {
        index: levels.codes
        for index, levels in factorized.items()
        if not _is_numeric(decisions, index, levels)
    }
    if is_trusted:
        _assign_types(decisions, factorized)
        return None

    class_codes = target.get_strata()
    distinct_rows = np.arange(len(table))
    kinds = _classify_columns(decisions, names, factorized, class_codes, distinct_rows)
    duplicates = None
    if not is_check_skipped(table, options, COPIES_KEYWORD):
        varying_columns = np.flatnonzero((minima < maxima) | np.isnan(table.values).any(axis=1))
        ignored_columns = [*decisions.reserved, *kinds, *decisions.unique_integer_columns]
        compared_columns = np.setdiff1d(varying_columns, ignored_columns).astype(np.intp)
        duplicates = find_duplicate_rows(decisions.get_encoded_values, compared_columns, class_codes)
    if duplicates is not None:
        # An identifier that was copied with its row is unique only among the distinct rows.
        distinct_rows = duplicates.first_indices
        kinds |= _classify_columns(decisions, names, factorized, class_codes, distinct_rows)

    for index, kind in kinds.items():
        _handle_non_feature(decisions, index, kind, factorized.get(index))
    _assign_types(decisions, factorized)
    _convert_checkbox_columns(decisions, np.flatnonzero(minima == maxima))
    _check_missing_value_codes(decisions, minima, maxima, options)

    if not is_check_skipped(table, options) and len(decisions.get_feature_indices()) > 0:
        _check_against_target(decisions, target, distinct_rows, kinds, options)
    return duplicates


def _check_against_target(
    decisions: ColumnDecisions,
    target: Target,
    rows: IntArray,
    kinds: dict[int, NonFeatureKind],
    options: ReadOptions,
) -> None:
    """Run the checks that measure a consequence for `target`, on the table's distinct `rows`."""
    table = decisions.table
    target_index = find_target(table, options)
    leaks = find_leaks(decisions, target.take(rows), rows, target_index)
    features = np.setdiff1d(
        decisions.get_feature_indices(), [*(leaks.keys() - decisions.allowed), *decisions.column_errors]
    )
    model = NeighborModel(decisions, features.astype(np.intp), target.take(rows), rows)
    for subject_codes in decisions.subjects:
        model.hold_out(relate_equal_values(subject_codes[rows]))
    check_subjects(decisions, model, options)
    for index in sorted(leaks.keys() - decisions.column_errors.keys()):
        decisions.reject_column(index, leaks[index])

    if decisions.time is not None:
        time_order = np.argsort(decisions.time.to_numpy()[rows], kind="stable")
        model.hold_out(dependence.relate_adjacent_rows(model, time_order))
    time_kinds = (NonFeatureKind.DATE, NonFeatureKind.COUNTER)
    time_columns = [index for kind in time_kinds for index in kinds if kinds[index] is kind]
    dependence.check_row_dependence(decisions, model, options, time_columns)
    if not decisions.row_errors:  # the remedy for a series gives its date or counter a role
        check_predictive_exclusions(decisions, model, target)


def _factorize_special_columns(
    decisions: ColumnDecisions, names: list[str], has_infinity: BoolArray, options: ReadOptions
) -> dict[int, FactorizedColumn]:
    """Factorize the columns with text, an infinity, an identifier's or date's name, or declared categories."""
    table = decisions.table
    special_columns = set(np.flatnonzero(table.is_text.any(axis=1) | has_infinity).tolist())
    special_columns |= {
        index for index, name in enumerate(names) if identifiers.has_identifier_or_date_name(name)
    }
    special_columns |= decisions.declared_categorical | table.categorical_columns
    indices = sorted(special_columns - (decisions.reserved - decisions.dropped))

    factorized = {}
    for index, cells in zip(indices, table.get_text_columns(indices), strict=True):
        key = make_exact_key if index in table.categorical_columns else get_category_key_function(options)
        factorized[index] = FactorizedColumn.from_table(table, index, key, cells)
    return factorized


def _is_numeric(decisions: ColumnDecisions, column_index: int, levels: FactorizedColumn) -> bool:
    """Return whether a factorized column is numeric. An allowed column without any plain number is not."""
    if column_index in decisions.table.categorical_columns or column_index in decisions.declared_categorical:
        return False
    if column_index in decisions.allowed and np.isnan(levels.numbers).all():
        return False
    return values.is_mostly_numeric(levels)


def _classify_columns(
    decisions: ColumnDecisions,
    names: list[str],
    factorized: dict[int, FactorizedColumn],
    class_codes: IntArray,
    rows: IntArray,
) -> dict[int, NonFeatureKind]:
    """Return the kind of each non-feature column, from its name and `rows`, and set `unique_integer_columns`."""
    # A dropped date or counter still gives the order in which to test for a series.
    columns = np.union1d(decisions.get_feature_indices(), list(decisions.dropped)).astype(np.intp)
    numeric_columns = np.setdiff1d(columns, list(decisions.codes))
    kinds, decisions.unique_integer_columns = identifiers.classify_numeric_columns(
        decisions.table.values, numeric_columns, class_codes, rows
    )
    for index, levels in factorized.items():
        kind = identifiers.classify_column(
            names[index], levels, rows, is_numeric=index not in decisions.codes
        )
        if kind is None:
            continue
        # The numbers 1001 to 1100 identify patients across files. The numbers 1 to 100 only count rows.
        is_row_counter = kinds.get(index) is NonFeatureKind.COUNTER and np.nanmin(levels.numbers) <= 1
        if not is_row_counter:
            kinds[index] = kind
    declared_kinds = dict.fromkeys(decisions.table.non_feature_columns, NonFeatureKind.DECLARED)
    return dict(sorted((declared_kinds | kinds).items()))


def _handle_non_feature(
    decisions: ColumnDecisions, column_index: int, kind: NonFeatureKind, levels: FactorizedColumn | None
) -> None:
    """Exclude a non-feature column, or reject it if ignoring it would split a subject across folds."""
    if kind is NonFeatureKind.SUBJECT and not decisions.is_nested_in_groups(column_index):
        handle_subject_column(decisions, column_index, decisions.get_encoded_column(column_index))
        return
    decisions.exclude_column(column_index, kind)
    if kind is not NonFeatureKind.ROW_ID or levels is None:
        return
    row_ids = levels.to_categorical()
    if column_index in decisions.excluded:
        decisions.row_ids[decisions.table.names[column_index]] = row_ids
    if decisions.groups is None and not levels.is_numeric:
        stems = identifiers.find_stems(row_ids)
        if stems is not None:
            decisions.stems[column_index] = stems


def _assign_types(decisions: ColumnDecisions, factorized: dict[int, FactorizedColumn]) -> None:
    """Make each factorized feature categorical, or else check it for non-numeric cells."""
    for index in sorted(factorized.keys() - decisions.reserved - decisions.excluded.keys()):
        if index in decisions.codes:
            levels = factorized[index]
            decisions.categorical[index] = levels.to_categorical()
            decisions.notes += levels.build_merged_spelling_notes(decisions.table.names[index], "category")
        else:
            decisions.handle_non_numeric_cells(index)


def _check_missing_value_codes(
    decisions: ColumnDecisions, minima: FloatArray, maxima: FloatArray, options: ReadOptions
) -> None:
    """Reject the numeric features whose minimum or maximum is an outlying missing-value code, such as -999."""
    numeric_columns = np.setdiff1d(decisions.get_feature_indices(), list(decisions.categorical))
    has_extreme_code = values.is_missing_value_code(minima[numeric_columns])
    has_extreme_code |= values.is_missing_value_code(maxima[numeric_columns])
    rows_by_column = {}
    for index in numeric_columns[has_extreme_code].tolist():
        rows = values.find_missing_code_rows(
            decisions.table.values[index], nines_only=options.uses_format_1_rules
        )
        if len(rows) == 0:
            continue
        code = decisions.table.values[index, rows[0]]
        if len(rows) > _MAX_CHANCE_CODE_ROWS or not _is_typical_maximum(code, maxima):
            rows_by_column[index] = rows
    decisions.reject_missing_value_codes(rows_by_column, options)


def _is_typical_maximum(code: float, maxima: FloatArray) -> bool:
    """Return whether so many column `maxima` are near `code` that one could equal it by chance."""
    n_nearby = ((abs(maxima - code) < code / 2) & (maxima != code)).sum()
    return bool(n_nearby >= max(code / _NEARBY_MAXIMA_DIVISOR, 1))


def _convert_checkbox_columns(decisions: ColumnDecisions, constant_columns: IntArray) -> None:
    """Make each feature with one value and blanks binary, because imputation would make it constant."""
    table = decisions.table
    categorical_columns = [
        index for index, column in decisions.categorical.items() if len(column.categories) == 1
    ]
    constant_features = np.intersect1d(constant_columns, decisions.get_feature_indices())
    numeric_columns = np.setdiff1d(constant_features, list(decisions.categorical)).tolist()

    converted_names = []
    for index in sorted([*categorical_columns, *numeric_columns]):
        is_blank = np.isnan(decisions.get_encoded_column(index))
        if is_blank.sum() < _MIN_CHECKBOX_BLANKS or index in decisions.column_errors:
            continue
        if index in decisions.categorical:
            checked_value = str(decisions.categorical[index].categories[0])
        else:
            checked_value = f"{table.values[index, is_blank.argmin()]:.15g}"
        categories: pd.Index = pd.Index([values.BLANK_CATEGORY, checked_value])
        decisions.codes[index] = (~is_blank).astype(np.intp)
        decisions.categorical[index] = pd.Categorical.from_codes(decisions.codes[index], categories)
        converted_names.append(table.names[index])
    if converted_names:
        decisions.notes.append(Note("blank_as_category", columns=converted_names))
