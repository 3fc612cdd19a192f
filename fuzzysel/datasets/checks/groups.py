"""Reading each row's subject from `--group` and `--group-pattern`."""

import re

import numpy as np
import pandas as pd

from fuzzysel.core.formatting import format_list
from fuzzysel.datasets.checks.labels import get_label_key_function
from fuzzysel.datasets.checks.levels import FactorizedColumn, make_exact_key
from fuzzysel.datasets.options import ReadOptions
from fuzzysel.datasets.table import RawTable


def find_groups(table: RawTable, target_index: int, options: ReadOptions) -> tuple[int, pd.Series] | None:
    """Return the index of the group column and each row's subject, or None if `options` set no groups."""
    if options.group is None and not options.group_pattern:
        return None
    try:
        pattern = re.compile(options.group_pattern or "")
    except re.error as error:
        raise table.make_error(
            f"--group-pattern {options.group_pattern!r} is not a valid regular expression: {error}"
        ) from None
    if options.group is None:
        group_index = _find_identifier_column(table, target_index, pattern)
    else:
        group_index = table.resolve_column(options.group)
    name = table.names[group_index]
    if group_index == target_index:
        raise table.make_error(f"{name!r} cannot be both the target and the group")

    levels = FactorizedColumn.from_table(table, group_index, get_label_key_function(options))
    if (levels.codes < 0).any():
        cell = table.describe_cell(group_index, int(levels.codes.argmin()))
        raise table.make_error(f"the group {name!r} has a missing value, {cell}; every row needs a subject")
    if not options.group_pattern:
        return group_index, levels.to_series(name)

    subjects = [_extract_subject(pattern, text) for text in levels.texts]
    if "" in subjects:
        unmatched_row = int(np.argmax(levels.codes == subjects.index("")))
        cell = table.describe_cell(group_index, unmatched_row)
        raise table.make_error(
            f"--group-pattern {options.group_pattern!r} finds no subject in column {name!r}: {cell}"
        )
    return group_index, pd.Series(subjects, name=name).take(levels.codes).reset_index(drop=True)


def _extract_subject(pattern: re.Pattern[str], identifier: str) -> str:
    """Return the first capture group of `pattern` in `identifier`, or else its whole match, or else ""."""
    match = pattern.search(identifier)
    if match is None:
        return ""
    return match[min(1, pattern.groups)] or ""


def _find_identifier_column(table: RawTable, target_index: int, pattern: re.Pattern[str]) -> int:
    """Return the index of the only text column with unique values, preferring those that match `pattern`."""
    unique_columns = []
    matching_columns = []
    for index in np.flatnonzero(table.is_text.all(axis=1)).tolist():
        if index == target_index:
            continue
        texts = FactorizedColumn.from_table(table, index, make_exact_key).texts
        if len(texts) == len(table):
            unique_columns.append(index)
            if any(_extract_subject(pattern, text) for text in texts):
                matching_columns.append(index)

    candidates: list[int] = matching_columns or unique_columns
    if len(candidates) != 1:
        names = format_list(table.names[index] for index in candidates) or "none"
        raise table.make_error(
            f"--group-pattern needs one column of identifiers (found {names}); name it with --group"
        )
    return candidates[0]
