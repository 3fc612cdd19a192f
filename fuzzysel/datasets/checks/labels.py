"""Finding the target column, and validating its classes."""

import re

import numpy as np

from fuzzysel.core.errors import make_unknown_name_error
from fuzzysel.core.formatting import format_list
from fuzzysel.core.notes import Note
from fuzzysel.core.targets import MAX_CLASSES, is_continuous_target
from fuzzysel.datasets.checks.columns import get_category_key_function
from fuzzysel.datasets.checks.levels import FactorizedColumn, ValueKeyFunction, make_exact_key, make_label_key
from fuzzysel.datasets.options import TARGET_NAMES, ReadOptions
from fuzzysel.datasets.table import RawTable, normalize_text

# It also matches the suffix that `deduplicate_names` gives a repeated name.
_TARGET_NAME_PATTERN = re.compile(rf"\s*({'|'.join(TARGET_NAMES)})\s*( \(\d+\))?", re.IGNORECASE)

# A target is usually near either end of the table, so only these columns are read to suggest one.
_N_LEADING_CANDIDATES = 10
_N_TRAILING_CANDIDATES = 30


def find_target(table: RawTable, options: ReadOptions) -> int:
    """Return the index of the target: the table's own, or `options.target`, or the column named as a target."""
    if table.target_index is not None:
        return table.target_index
    if options.target is not None:
        return table.resolve_column(options.target)
    matches = [index for index, name in enumerate(table.names) if _TARGET_NAME_PATTERN.fullmatch(name)]
    # `labels` has the lowest priority, because it may hold tags beside a class column.
    matches = matches or table.match_columns("labels")
    if len(matches) == 1:
        return matches[0]
    candidates = matches or _suggest_targets(table)
    quantifier = "several columns are" if matches else "no column is"
    raise table.make_error(
        f"{quantifier} named class, target or label; choose the target with --target."
        f" Likely columns: {format_list(table.names[index] for index in candidates)}"
    )


def get_label_key_function(options: ReadOptions) -> ValueKeyFunction:
    """Return the function that decides which spellings are the same identifier, such as a subject's."""
    return make_exact_key if options.exact_labels else make_label_key


def get_class_key_function(options: ReadOptions) -> ValueKeyFunction:
    """Return the function that decides which spellings are the same class. Format 1 merged `m` and `M` too."""
    if options.uses_format_1_rules:
        return get_label_key_function(options)
    return get_category_key_function(options)


def drop_unlabeled_rows(
    table: RawTable, target_index: int, options: ReadOptions, *, is_cohort: bool = False
) -> tuple[RawTable, FactorizedColumn]:
    """Return the rows of `table` that have a label outside `options.drop_class`, and their factorized target.

    A label in `drop_class` that no row has is an error, unless `is_cohort`.
    """
    name = table.names[target_index]
    has_label = table.is_text[target_index] | ~np.isnan(table.values[target_index])
    if not has_label.any():
        raise table.make_error(f"the target {name!r} is empty; choose another with --target")
    if not has_label.all():
        note = Note("unlabeled_rows_excluded", n_rows=(~has_label).sum(), column=name)
        table = table.take(np.flatnonzero(has_label)).with_notes(note)
    key = make_exact_key if target_index in table.categorical_columns else get_class_key_function(options)
    levels = FactorizedColumn.from_table(table, target_index, key)

    is_dropped_level = np.zeros(len(levels.texts), dtype=bool)
    for label in options.drop_class:
        is_match = levels.find_indices_in([normalize_text(label)], key) == 0
        if not is_match.any() and not is_cohort:
            raise table.make_error(f"--drop-class: {make_unknown_name_error('class', label, levels.texts)}")
        is_dropped_level |= is_match
    if is_dropped_level.all():
        raise table.make_error(f"--drop-class {format_list(options.drop_class)} leaves no row")
    if is_dropped_level.any():
        is_dropped = is_dropped_level[levels.codes]
        labels = [levels.texts[level] for level in np.flatnonzero(is_dropped_level)]
        note = Note("classes_excluded", n_rows=is_dropped.sum(), labels=labels, column=name)
        table = table.take(np.flatnonzero(~is_dropped)).with_notes(note)
        levels = FactorizedColumn.from_table(table, target_index, key)
    return table, levels


def build_spelling_notes(
    table: RawTable, target_index: int, classes: FactorizedColumn, options: ReadOptions
) -> list[Note]:
    """Return notes on the spellings that were merged, and on the short codes that differ only in letter case."""
    name = table.names[target_index]
    notes = classes.build_merged_spelling_notes(name, "class")
    if options.exact_labels or target_index in table.categorical_columns:
        return notes
    texts_by_key: dict[object, list[str]] = {}
    for text, number in zip(classes.texts, classes.numbers.tolist(), strict=True):
        texts_by_key.setdefault(make_label_key(text, number), []).append(text)
    if spellings := [sorted(texts) for texts in texts_by_key.values() if len(texts) > 1]:
        notes.append(Note("spellings_kept_apart", column=name, spellings=spellings))
    return notes


def validate_class_labels(
    table: RawTable, target_index: int, classes: FactorizedColumn, is_declared_categorical: bool
) -> None:
    """Raise InputError for one class, and unless `is_declared_categorical`, for labels that seldom repeat."""
    name = table.names[target_index]
    n_classes = len(classes.texts)
    if n_classes == 1:
        raise table.make_error(
            f"the target {name!r} is constant: every row has {classes.texts[0]!r}, so there is one class or value;"
            " choose another with --target"
        )
    if is_declared_categorical:
        return
    if is_continuous_target(classes.numbers, np.bincount(classes.codes)):
        raise table.make_error(
            f"the target {name!r} is text with {n_classes:,} values in {len(table):,} rows, so it is neither"
            " classes nor a quantity; choose another --target, or give it to --nominal if each value is a class"
        )
    if n_classes == len(table):
        raise table.make_error(
            f"too few rows: each class of {name!r} has one, and a class needs more to be tested"
        )


def _suggest_targets(table: RawTable) -> list[int]:
    """Return the indices of low-cardinality columns from last to first, or else that of the last column."""
    all_indices = range(len(table.names))
    indices = sorted(
        {*all_indices[:_N_LEADING_CANDIDATES], *all_indices[-_N_TRAILING_CANDIDATES:]}, reverse=True
    )
    max_classes = min(MAX_CLASSES, max(2, len(table) // 2))
    candidates = [
        index
        for index, cells in zip(indices, table.get_text_columns(indices), strict=True)
        if 1 < len(cells.unique()) <= max_classes
    ]
    return candidates or indices[:1]
