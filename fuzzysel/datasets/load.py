"""Loading a dataset from the catalog, a file or a data frame, and validating one that a user constructed."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from fuzzysel.core.dataset import Dataset
from fuzzysel.core.errors import InputError, make_unknown_name_error
from fuzzysel.core.notes import Note
from fuzzysel.core.targets import Task
from fuzzysel.datasets.catalog import CATALOG, CatalogDataset, is_uci_name
from fuzzysel.datasets.checks.columns import is_check_skipped
from fuzzysel.datasets.checks.dataset import build_dataset, is_validated
from fuzzysel.datasets.options import ReadOptions
from fuzzysel.datasets.readers.files import get_file_stem
from fuzzysel.datasets.readers.frames import as_pandas, is_frame, read_frame
from fuzzysel.datasets.readers.matrices import densify_matrix
from fuzzysel.datasets.row_alignment import align_by_index
from fuzzysel.datasets.sources import DataSource, read_source
from fuzzysel.datasets.store import fetch_uci_files, load_catalog_table
from fuzzysel.datasets.table import RawTable
from fuzzysel.datasets.uci import read_uci


def load_dataset(
    source: DataSource,
    *,
    name: str | None = None,
    keep_raw: bool = False,
    required_columns: Sequence[str] = (),
    **options: object,
) -> Dataset:
    """Load a dataset, and apply the column rules of docs/data.md.

    Parameters
    ----------
    source : str, path or data frame
        A catalog name, `uci:ID`, a file, or a data frame that includes the target column.
    name : str, optional
        The name in result tables. The default is the catalog name, the file's stem, or "data" for a data frame.
    keep_raw : bool, default=False
        Whether to keep the raw text of the cells in `Dataset.raw_columns`.
    required_columns : sequence of str, default=()
        Columns to take from the `labels` file if the table lacks them.
    **options
        The fields of `ReadOptions`. Only `task`, `drop`, `drop_class`, `allow`, `nominal`, `group`, `time` and
        `truth` apply to a catalog dataset.

    Returns
    -------
    dataset : Dataset
        `X` has shape (n_rows, n_features) and `y` has shape (n_rows,). `notes` lists what was excluded or merged.
        `task` is "classification" or "regression".

    Raises
    ------
    InputError
        If `source` cannot be read, an option is invalid, or a rule rejects the table or a column.
    RunError
        If a download fails.

    Examples
    --------
    >>> load_dataset("iris").X.shape
    (150, 4)
    >>> frame = pd.DataFrame({"id": ["a", "b", "c", "d"], "dose": [0.5, 2.5, 1.5, 0.5], "ill": [0, 1, 0, 1]})
    >>> dataset = load_dataset(frame, target="ill")
    >>> list(dataset.X), dataset.identifiers
    (['dose'], ('id',))
    """
    read_options = ReadOptions.from_mapping(options)
    if isinstance(source, str) and source in CATALOG:
        dataset = _load_catalog_dataset(source, name or source, read_options, keep_raw)
    else:
        table, default_name = _read_table(source, read_options, required_columns)
        dataset = build_dataset(table, name or default_name, read_options, keep_raw=keep_raw)
    return _with_truth(dataset, read_options.truth)


def validate_dataset(dataset: Dataset, name: str | None = None, **options: object) -> Dataset:
    """Apply the column rules to a dataset that a user constructed or modified.

    Parameters
    ----------
    dataset : Dataset
        Its `X`, `y`, `groups` and `time` may be arrays, which are aligned by position. pandas objects are
        aligned by index.
    name : str, optional
        Replaces the dataset's name.
    **options
        The fields of `ReadOptions`, as in `load_dataset`.

    Returns
    -------
    validated : Dataset
        A dataset that has already passed the rules is checked again only if `options` change its rows,
        its columns or its task.

    Raises
    ------
    InputError
        If the shapes are inconsistent, an option is invalid, or a rule rejects the table or a column.

    Examples
    --------
    >>> X = np.array([[0.5], [2.5], [1.5], [0.5]])
    >>> validate_dataset(Dataset("doses", X, ["a", "b", None, "a"])).y.tolist()
    ['a', 'b', 'a']
    """
    if name:
        dataset = replace(dataset, name=name)
    read_options = ReadOptions.from_mapping(options)
    if is_validated(dataset) and not _is_changed_by_options(dataset, read_options):
        return _with_truth(dataset, read_options.truth) if read_options.truth else dataset

    table, read_options = _convert_to_table(dataset, read_options)
    is_trusted = dataset.is_trusted and is_validated(dataset)
    validated = build_dataset(
        table, dataset.name, read_options, is_trusted=is_trusted, n_train_rows=dataset.n_train_rows
    )
    return _with_truth(validated, read_options.truth or [str(feature) for feature in dataset.truth])


def _is_changed_by_options(dataset: Dataset, options: ReadOptions) -> bool:
    """Return whether `options` change the rows, the columns or the task of a validated `dataset`."""
    adds_time = dataset.time is None and options.time is not None
    adds_groups = dataset.subjects is None and options.group is not None
    changes_task = options.task not in (None, dataset.task)
    changes_table = any((options.drop, options.drop_class, options.nominal, options.missing))
    return adds_time or adds_groups or changes_task or changes_table


def _get_current_task(dataset: Dataset) -> Task | None:
    """Return the task of `dataset`, or None if it was validated for a `y` that has since got other values."""
    if not dataset.validated_fields:
        return dataset.task
    _, validated_y, *_, validated_task = dataset.validated_fields
    if dataset.task != validated_task:
        return dataset.task
    values = pd.Series(np.ravel(dataset.y)).dropna()
    return dataset.task if values.isin(np.asarray(validated_y)).all() else None


def _read_table(
    source: DataSource, options: ReadOptions, required_columns: Sequence[str]
) -> tuple[RawTable, str]:
    """Read a `source` that is not in the catalog, and return its table and its default name."""
    if is_frame(source):
        return read_source(source, options, required_columns), "data"
    if not isinstance(source, str | Path):
        raise InputError(f"a dataset is a catalog name, a path or a DataFrame, not {type(source).__name__}")
    if is_uci_name(source):
        table_path, roles_path = fetch_uci_files(str(source))
        return read_uci(table_path, roles_path, options), str(source)
    path = Path(source).expanduser()
    if str(source) == path.stem and not path.exists():
        raise make_unknown_name_error("dataset", str(source), CATALOG)
    return read_source(path, options, required_columns), get_file_stem(path)


def _load_catalog_dataset(catalog_name: str, name: str, user_options: ReadOptions, keep_raw: bool) -> Dataset:
    entry = CATALOG[catalog_name]
    _, table = load_catalog_table(catalog_name)
    default_group = "group" if "group" in table.names else None
    leaks = _find_excluded_leaks(entry, table, user_options)
    for column in leaks:
        table = table.with_notes(Note("catalog_leak_excluded", column=column, content=entry.leaks[column]))
    dropped = [*user_options.drop, *leaks]
    options = ReadOptions(
        target=entry.target_name,
        task=user_options.task or entry.task,
        drop_class=user_options.drop_class,
        group=user_options.group or default_group,
        time=user_options.time,
        drop=[*dropped, default_group] if default_group else dropped,
        nominal=[*user_options.nominal, *(column for column in entry.nominal if column in table.names)],
    )
    n_train_rows = entry.train_rows if len(table) == entry.rows else None
    return build_dataset(table, name, options, keep_raw=keep_raw, is_trusted=True, n_train_rows=n_train_rows)


def _find_excluded_leaks(entry: CatalogDataset, table: RawTable, options: ReadOptions) -> list[str]:
    """Return the columns of `entry.leaks` that `options` neither allow, nor drop, nor use to split the rows."""
    if is_check_skipped(table, options):
        return []
    # `allow` may also hold keywords, and the columns of the other datasets in a command.
    named_indices = {index for name in options.allow for index in table.match_columns(name)}
    for name in (*options.drop, options.group, options.time):
        if name is not None and (name.isdecimal() or table.match_columns(name)):
            named_indices.add(table.resolve_column(name))
    named_columns = {table.names[index] for index in named_indices}
    return [column for column in entry.leaks if column in table.names and column not in named_columns]


def _convert_to_table(dataset: Dataset, options: ReadOptions) -> tuple[RawTable, ReadOptions]:
    """Join `X`, the groups, the time and `y` into one table, and set `group`, `time` and `task` in `options`."""
    source_name = f"dataset {dataset.name!r}"
    X = densify_matrix(dataset.X, source_name)
    if is_frame(X):
        X = as_pandas(X)
    if np.ndim(X) != 2:
        raise InputError(f"{source_name}: X must be a 2-dimensional table, not {np.ndim(X)}-dimensional")

    # Validated groups may include duplicate rows, which the rules will detect again.
    has_validated_groups = any(dataset.groups is field for field in dataset.validated_fields)
    groups = dataset.subjects if has_validated_groups else dataset.groups
    columns_by_option = {"group": groups, "time": dataset.time}
    split_columns = {option: column for option, column in columns_by_option.items() if column is not None}

    frames = [pd.DataFrame(X).reset_index(drop=True)]
    for role, column in (split_columns | {"class": dataset.y}).items():
        aligned_column = align_by_index(column, dataset.X, f"{source_name}: the {role} column")
        frames.append(_convert_to_frame(aligned_column, role, len(X), source_name))
    table = read_frame(pd.concat(frames, axis=1), source_name, options)
    # The rules will state the task again.
    notes = [note for note in dataset.notes if note.code != "continuous_target"]
    table = replace(table, target_index=len(table.names) - 1, notes=(*notes, *table.notes))
    split_names = table.names[-1 - len(split_columns) : -1]
    task = options.task or _get_current_task(dataset)
    changes = dict(zip(split_columns, split_names, strict=True)) | {"task": task}
    return table, ReadOptions.from_mapping(options.model_dump() | changes)


def _convert_to_frame(column: pd.Series, role: str, n_rows: int, source_name: str) -> pd.DataFrame:
    """Return `column` as a one-column frame, named after `role` if it has no name."""
    if np.shape(column) not in ((n_rows,), (n_rows, 1)):
        raise InputError(
            f"{source_name}: X has {n_rows:,} rows, but the {role} column has shape {np.shape(column)}"
        )
    name = getattr(column, "name", None) or role
    return pd.DataFrame(column).reset_index(drop=True).set_axis([name], axis=1)


def _with_truth(dataset: Dataset, feature_names: Sequence[str]) -> Dataset:
    """Return `dataset` with `feature_names` as its informative features. Raise InputError for an unknown name."""
    for name in feature_names:
        if name not in dataset.X:
            raise make_unknown_name_error(f"true feature of {dataset.name}", name, dataset.X.columns)
    return replace(dataset, truth=tuple(dict.fromkeys(feature_names)))
