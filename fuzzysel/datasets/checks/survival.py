"""Rejecting survival data: a time to an event, beside the column that says whether the event was observed.

The values of such a pair are those of any duration and any flag, so both names must match too.
"""

import re

import numpy as np
lazy from scipy.stats import mannwhitneyu

from fuzzysel.datasets.table import IntArray, RawTable

_ENDPOINT = "(os|pfs|pfi|dfs|rfs|efs|dss|fu|followup|(overall)?surv(ival)?|death|event|relapse|recurrence)"
_TIME_UNIT = "(time|days?|weeks?|months?|years?|duration)"
# Both patterns match a whole name in lower case without punctuation, so `marital_status` is no event.
_TIME_NAME = re.compile(
    rf"{_ENDPOINT}?{_TIME_UNIT}(in)?{_TIME_UNIT}?|{_TIME_UNIT}(to)?{_ENDPOINT}|(overall)?survival|followup|stime"
)
_EVENT_NAME = re.compile(
    rf"({_ENDPOINT}|vital)?(status|event)|fustat|cens(or|ored|oring)?|death|dead|died|deceased|os|relapse"
)
_MAX_EVENT_VALUES = 3  # censored, the event, and a competing event
_MIN_TIME_VALUES = 15  # a planned duration, such as the term of a loan, has fewer
_SIGNIFICANCE_LEVEL = 1e-3


def reject_censored_target(table: RawTable, target_index: int, feature_indices: IntArray) -> None:
    """Raise InputError if the continuous target is a time, and one of `feature_indices` is its event indicator."""
    if not _is_time_column(table, target_index):
        return
    for index in feature_indices.tolist():
        if _is_event_column(table, index):
            event_name = table.names[index]
            raise table.make_error(
                f"the target {table.names[target_index]!r} and the column {event_name!r} are a survival pair. A"
                " censored time is only a lower bound, so regression on it is biased, and survival analysis is not"
                " supported. Derive a class, such as an event within one year, without the rows that were censored"
                f" earlier; or, if no time is censored, give --drop {event_name!r}"
            )


def reject_follow_up_feature(
    table: RawTable, target_index: int, class_codes: IntArray, feature_indices: IntArray
) -> None:
    """Raise InputError if the target is an event indicator, and a time in `feature_indices` depends on it."""
    if not _is_event_column(table, target_index):
        return
    is_majority = class_codes == np.bincount(class_codes).argmax()
    for index in feature_indices.tolist():
        if not _is_time_column(table, index):
            continue
        times = table.values[index]
        is_observed = np.isfinite(times)
        samples = times[is_observed & is_majority], times[is_observed & ~is_majority]
        if all(map(len, samples)) and mannwhitneyu(*samples).pvalue < _SIGNIFICANCE_LEVEL:
            time_name = table.names[index]
            raise table.make_error(
                f"the target {table.names[target_index]!r} and the column {time_name!r} are a survival pair: the"
                f" follow-up ends at the event, so its length leaks the class. Give --drop {time_name!r} to"
                f" classify the event, or --allow {time_name!r} if it is known before the outcome"
            )


def _has_name(table: RawTable, column_index: int, pattern: re.Pattern[str]) -> bool:
    name = re.sub(r"[\W_]+", "", table.names[column_index]).casefold()
    return column_index not in table.measurement_columns and pattern.fullmatch(name) is not None


def _is_time_column(table: RawTable, column_index: int) -> bool:
    """Return whether a column is named as a duration, and holds many distinct, non-negative numbers."""
    if not _has_name(table, column_index, _TIME_NAME):
        return False
    column = table.values[column_index]
    times = np.unique(column[np.isfinite(column)])
    return len(times) >= _MIN_TIME_VALUES and bool(times[0] >= 0)


def _is_event_column(table: RawTable, column_index: int) -> bool:
    """Return whether a column is named as an event indicator, and has as few values as one."""
    if not _has_name(table, column_index, _EVENT_NAME):
        return False
    [cells] = table.get_text_columns([column_index])
    is_observed = table.is_text[column_index] | ~np.isnan(table.values[column_index])
    return 2 <= len(cells.filter(is_observed).unique()) <= _MAX_EVENT_VALUES
