"""Reading a source into a table with one row for each sample, transposed and joined to its labels if needed."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fuzzysel.core.formatting import format_count, format_list
from fuzzysel.core.notes import Note
from fuzzysel.datasets.checks.labels import find_target
from fuzzysel.datasets.options import TARGET_NAMES, ReadOptions
from fuzzysel.datasets.readers.files import read_file
from fuzzysel.datasets.readers.frames import FrameLike, as_pandas, read_frame, read_indexed_frame
from fuzzysel.datasets.readers.grid import CellGrid
from fuzzysel.datasets.readers.numbers import DecimalMark
from fuzzysel.datasets.table import BoolArray, RawTable, deduplicate_names, normalize_text

DataSource = str | Path | FrameLike


def read_source(
    source: DataSource,
    options: ReadOptions,
    required_columns: Sequence[str] = (),
    *,
    match_labels_by_row: bool = True,
    header_names: Sequence[str] = (),
) -> RawTable:
    """Read a file or a data frame into a table with one row for each sample.

    Parameters
    ----------
    source : path or data frame
    options : ReadOptions
    required_columns : sequence of str, default=()
        Columns to take from the file `options.labels`, besides those that `options` name. In a sparse table, any
        that are numbered and absent are added as zeros.
    match_labels_by_row : bool, default=True
        Whether to join a labels file that has no sample names. Such a file belongs to one table only.
    header_names : sequence of str, default=()
        Column names that `source` is known to have in a header. It may then have a single column.

    Returns
    -------
    table : RawTable
        It includes the labels from `options.labels`, if they were joined.

    Examples
    --------
    >>> genes = pd.DataFrame({"gene": ["TP53", "MYC"], "S1": [1.5, 7.0], "S2": [2.5, 9.0]})
    >>> read_source(genes, ReadOptions(transpose=True)).names
    ['sample_id', 'TP53', 'MYC']
    """
    if isinstance(source, str | Path):
        has_header = True if options.transpose or header_names else None
        single_column_name = header_names[0] if len(header_names) == 1 else ""
        table = read_file(
            Path(source).expanduser(), options, has_header, single_column_name=single_column_name
        )
    else:
        table = read_indexed_frame(as_pandas(source), "the DataFrame", options)
    if table.is_sparse:
        table = _add_zero_columns(table, required_columns, options)
    if len(table.names) < 2 and not options.labels and not header_names:
        raise table.make_error(
            f"found no table: {table.row_unit} {table.line_numbers[0]} has a single column"
        )
    if options.transpose:
        table = _transpose_table(table, options)
    if options.labels:
        labels_path = Path(options.labels).expanduser()
        return _join_labels(table, labels_path, options, required_columns, match_labels_by_row)
    if table.target_index is not None and options.target is not None:
        return table.with_target(table.resolve_column(options.target))
    return table


def _add_zero_columns(table: RawTable, required_columns: Sequence[str], options: ReadOptions) -> RawTable:
    """Append the numbered `required_columns` that a sparse `table` lacks."""
    absent_names = [name for name in required_columns if name.isdigit() and not table.match_columns(name)]
    if not absent_names:
        return table
    zeros = pd.DataFrame(0.0, index=range(len(table)), columns=absent_names)
    return _append_columns(table, read_frame(zeros, table.source_name, options), range(len(absent_names)))


def _transpose_table(table: RawTable, options: ReadOptions) -> RawTable:
    """Transpose a table whose first column names the features and whose header names the samples."""
    is_annotation = _find_annotation_columns(table)
    sample_indices = np.flatnonzero(~is_annotation)[1:].tolist()
    sample_names = [table.names[index] for index in sample_indices]
    if is_annotation.any():
        table = _note_annotation_columns(table, is_annotation)
    name_cells, *sample_cells = table.get_text_columns([0, *sample_indices])
    feature_names, notes = deduplicate_names([normalize_text(name) for name in name_cells.to_pylist()])
    n_features = len(feature_names)
    sample_selector = sample_indices if is_annotation.any() else slice(1, None)  # a slice avoids a copy
    features = RawTable(
        source_name=table.source_name,
        names=feature_names,
        values=table.values[sample_selector].T,
        is_text=table.is_text[sample_selector].T,
        get_text_columns=CellGrid([pa.concat_arrays(sample_cells)], n_features).take_columns,
        row_unit="sample",
        line_numbers=np.array(sample_names),
        notes=(*table.notes, *notes),
        measurement_columns=frozenset(range(n_features)),
    )
    identifiers = replace(
        read_frame(pd.DataFrame({"sample_id": sample_names}), table.source_name, options),
        row_unit=features.row_unit,
        line_numbers=features.line_numbers,
        non_feature_columns=frozenset({0}),
    )
    return _append_columns(identifiers, features, range(n_features))


def _find_annotation_columns(table: RawTable) -> BoolArray:
    """Return the mask of the columns after the first that hold only text, if any column is mostly numeric."""
    n_numbers = (~np.isnan(table.values)).sum(axis=1)
    has_numeric_samples = (2 * n_numbers[1:] > len(table)).any()
    is_annotation: BoolArray = has_numeric_samples & (n_numbers == 0) & table.is_text.any(axis=1)
    is_annotation[0] = False
    return is_annotation


def _note_annotation_columns(table: RawTable, is_annotation: BoolArray) -> RawTable:
    """Note the skipped columns, in place of any note that only those were renamed."""
    names = [table.names[index] for index in np.flatnonzero(is_annotation)]
    notes = [
        note
        for note in table.notes
        if note.code != "columns_renamed" or not set(note.params["columns"]).issubset(names)
    ]
    return replace(table, notes=(*notes, Note("annotation_columns_skipped", columns=names)))


def _join_labels(
    table: RawTable, path: Path, options: ReadOptions, required_columns: Sequence[str], match_by_row: bool
) -> RawTable:
    """Append the labels in `path`, and any group, time or `required_columns` in it that `table` lacks."""
    requested_names = [name for name in (options.group, options.time, *required_columns) if name]
    read_labels = partial(_read_label_file, path, options)
    # An ambiguous decimal mark must not be an error until it is known to be in a column that is used.
    layout_mark = options.decimal or "point"
    labels = read_labels(header=False, decimal=layout_mark)
    is_list = len(labels.names) == 1
    key_index = None if is_list else _find_sample_column(table, labels, options, match_by_row)
    if key_index is None and not match_by_row:
        return table

    has_header = not is_list
    if key_index is not None:
        has_header = _read_texts(labels, key_index)[0] not in _read_texts(table, 0)
    if has_header:
        labels = read_labels(header=True, decimal=layout_mark)
    if is_list:
        target_index = 0
    elif key_index is not None and len(labels.names) == 2:
        target_index = 1 - key_index
    else:
        target_index = find_target(labels, options)
    if options.decimal is None and (requested_names or _has_decimal_marks(labels, target_index)):
        labels = read_labels(header=has_header, decimal=None)

    if key_index is not None:
        table, labels = _align_labels_by_name(table, labels, key_index, target_index, options)
    elif is_list:
        labels = _align_labels_by_row(table, labels)
    else:
        _require_one_label_per_row(table, labels, " below its header")
        table = table.with_notes(Note("labels_matched_by_row", column=table.names[0]))

    if labels.names[target_index].isdecimal():
        names = list(labels.names)
        names[target_index] = "class"
        labels = replace(labels, names=names)
    extra_columns: set[int] = set()
    for name in requested_names:
        if not table.match_columns(name):
            extra_columns.update(labels.match_columns(name))
    column_indices = [*sorted(extra_columns - {target_index}), target_index]
    joined = _append_columns(table, replace(labels, notes=()), column_indices)
    return joined.with_target(len(joined.names) - 1)


def _read_label_file(
    path: Path, options: ReadOptions, *, header: bool, decimal: DecimalMark | None
) -> RawTable:
    """Read the labels file at `path`, with those of `options` that apply to its cells."""
    label_options = ReadOptions(
        target=options.target,
        missing=options.missing,
        censored=options.censored,
        decimal=decimal,
        encoding=options.encoding,
    )
    return read_file(path, label_options, header=header, is_label_file=True)


def _has_decimal_marks(table: RawTable, column_index: int) -> bool:
    """Return whether any cell of a column has a point or a comma between digits."""
    [cells] = table.get_text_columns([column_index])
    return bool(pc.any(pc.match_substring_regex(cells, r"\d[.,]\d")).as_py())


def _align_labels_by_row(table: RawTable, labels: RawTable) -> RawTable:
    """Return one label for each row of `table`. A unique first line is a header, unless all lines are numbers."""
    first_line, *other_lines = _read_texts(labels, 0)
    is_first_missing = np.isnan(labels.values[0, 0]) and not labels.is_text[0, 0]
    is_unnamed = labels.names == ["1"]
    has_header = (
        is_unnamed and first_line not in other_lines and labels.is_text.any() and not is_first_missing
    )
    if has_header:
        labels = replace(labels.take(np.arange(1, len(labels))), names=[first_line])
    _require_one_label_per_row(table, labels, f" below its header {first_line!r}" if has_header else "")
    return labels


def _require_one_label_per_row(table: RawTable, labels: RawTable, location: str) -> None:
    """Raise InputError unless `labels` is as long as `table`. `location` says where the labels were counted."""
    if len(labels) != len(table):
        raise labels.make_error(
            f"it has {format_count(len(labels), 'label')}{location}, and {table.source_name} has"
            f" {format_count(len(table), 'row')}; give one label a row, with NA where it is unknown"
        )


def _find_sample_column(
    table: RawTable, labels: RawTable, options: ReadOptions, match_by_row: bool
) -> int | None:
    """Return the index of the column of `labels` that shares most values with the first column of `table`.

    Return None if that first column is a feature, and does not name the samples. `labels` includes any header.
    """
    sample_names = _read_texts(table, 0)
    distinct_names = set(sample_names)
    n_shared = [
        len(distinct_names.intersection(_read_texts(labels, index))) for index in range(len(labels.names))
    ]
    first_column = table.values[0]
    if 0 not in table.non_feature_columns:
        has_fractions = (first_column > np.floor(first_column)).any()
        if has_fractions and 2 * max(n_shared) <= len(distinct_names):
            return None
        # A value that repeats is a subject's name only if the labels file has a row for each subject.
        if match_by_row:
            has_row_labels = len(labels) - 1 == len(table)
        else:
            target_names = [options.target] if options.target else TARGET_NAMES
            has_row_labels = any(map(table.match_columns, target_names))
        header = [_read_texts(labels, index)[0] for index in range(len(labels.names))]
        is_named_in_both = any(table.match_columns(name) == [0] for name in header if not name.isdecimal())
        has_shared_text = table.is_text[0].any() and max(n_shared) > 0
        if len(distinct_names) < len(table) and has_row_labels and not (is_named_in_both or has_shared_text):
            return None
    if max(n_shared) == 0:
        raise labels.make_error(
            f"it names none of the samples of {table.source_name}, such as {format_list(sample_names[:3])};"
            " use the same names in both files, or give only the labels to match them by row"
        )
    return int(np.argmax(n_shared))


def _align_labels_by_name(
    table: RawTable, labels: RawTable, key_index: int, target_index: int, options: ReadOptions
) -> tuple[RawTable, RawTable]:
    """Return the rows of `table` that have a label, and the matching rows of `labels`."""
    label_texts = _read_texts(labels, target_index)
    label_row_by_sample: dict[str, int] = {}
    for row, sample_name in enumerate(_read_texts(labels, key_index)):
        first_row = label_row_by_sample.setdefault(sample_name, row)
        if label_texts[first_row] != label_texts[row]:
            raise labels.make_error(
                f"sample {sample_name!r} has a second label, {labels.describe_cell(target_index, row)}; keep one"
            )

    missing_tokens = options.missing_tokens
    table_rows = []
    label_rows = []
    unlabeled_names = []
    for row, sample_name in enumerate(_read_texts(table, 0)):
        label_row = label_row_by_sample.get(sample_name)
        if label_row is None or label_texts[label_row] in missing_tokens:
            unlabeled_names.append(sample_name)
        else:
            table_rows.append(row)
            label_rows.append(label_row)
    if unlabeled_names:
        note = Note("unlabeled_samples_excluded", n_samples=len(unlabeled_names), samples=unlabeled_names)
        table = table.take(np.array(table_rows, dtype=np.intp)).with_notes(note)
    return table, labels.take(np.array(label_rows, dtype=np.intp))


def _read_texts(table: RawTable, column_index: int) -> list[str]:
    """Return the normalized text of each cell in a column."""
    [cells] = table.get_text_columns([column_index])
    return [normalize_text(text) for text in cells.to_pylist()]


def _append_columns(left: RawTable, right: RawTable, right_indices: Sequence[int]) -> RawTable:
    """Return `left`, followed by the columns `right_indices` of `right`."""
    n_left = len(left.names)

    def get_text_columns(indices: Sequence[int]) -> list[pa.Array]:
        left_cells = iter(left.get_text_columns([index for index in indices if index < n_left]))
        requested_right = [right_indices[index - n_left] for index in indices if index >= n_left]
        right_cells = iter(right.get_text_columns(requested_right))
        return [next(left_cells if index < n_left else right_cells) for index in indices]

    def reindex_columns(indices: frozenset[int]) -> frozenset[int]:
        """Map column indices of `right` to those of the result."""
        return frozenset(new for new, old in enumerate(right_indices, n_left) if old in indices)

    names, notes = deduplicate_names([*left.names, *(right.names[index] for index in right_indices)])
    joined = replace(
        left,
        names=names,
        values=np.vstack([left.values, right.values[list(right_indices)]]),
        is_text=np.vstack([left.is_text, right.is_text[list(right_indices)]]),
        get_text_columns=get_text_columns,
        categorical_columns=left.categorical_columns | reindex_columns(right.categorical_columns),
        measurement_columns=left.measurement_columns | reindex_columns(right.measurement_columns),
        n_index_columns=0,
    )
    return joined.with_notes(*right.notes, *notes)
