"""Readers for data frames, whose columns already have dtypes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol, TypeGuard

import numpy as np
import pandas as pd
import pyarrow as pa

from fuzzysel.core.errors import InputError
from fuzzysel.core.memory import require_memory
from fuzzysel.datasets.options import ReadOptions
from fuzzysel.datasets.readers.numbers import mask_missing_codes, parse_cells
from fuzzysel.datasets.table import RawTable, deduplicate_names

_MEMORY_PER_CELL = 17  # bytes: two float64 copies and one flag


class ArrowFrame(Protocol):
    """A data frame that exports its columns to Arrow, as those of polars and pyarrow do."""

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object: ...


class LazyFrame(Protocol):
    """A query that evaluates to a data frame, as in polars."""

    def collect(self) -> ArrowFrame: ...


FrameLike = pd.DataFrame | ArrowFrame | LazyFrame


def is_frame(value: object) -> TypeGuard[FrameLike]:
    """Return whether `value` is a data frame of pandas, polars (eager or lazy) or pyarrow. A series is not."""
    value_type = type(value)
    if not hasattr(value_type, "columns"):
        return False
    return hasattr(value_type, "__arrow_c_stream__") or hasattr(value_type, "collect_schema")


def as_pandas(frame: FrameLike) -> pd.DataFrame:
    """Convert `frame` to pandas, restoring the index and the categorical dtypes that its metadata records."""
    if isinstance(frame, pd.DataFrame):
        return frame
    table = pa.table(frame.collect() if hasattr(frame, "collect") else frame)
    converted: pd.DataFrame = table.to_pandas()
    # Parquet itself preserves only categories that are strings.
    column_metadata = (table.schema.pandas_metadata or {}).get("columns", [])
    categorical_names = {
        str(column["name"]) for column in column_metadata if column["pandas_type"] == "categorical"
    }
    for name in converted.columns:
        if str(name) in categorical_names:
            converted[name] = converted[name].astype("category")
    return converted


def read_indexed_frame(
    frame: pd.DataFrame, origin: str, options: ReadOptions, target: int | None = None
) -> RawTable:
    """Read a DataFrame, turning its index into columns that are not features.

    The index comes first if it names the features to transpose or the samples to label. Otherwise its named
    levels, or its dates, come last, so that the other columns keep their numbers.

    Parameters
    ----------
    frame : DataFrame of shape (n_rows, n_columns)
    origin : str
        The name of the table in messages.
    options : ReadOptions
        The user's options for parsing cells.
    target : int or None, default=None
        The index in `frame` of the target column, if the format declares one.

    Returns
    -------
    table : RawTable
    """
    is_index_first = bool(options.transpose or options.labels) and not isinstance(frame.index, pd.RangeIndex)
    index_columns = _extract_index_columns(frame, include_all_levels=is_index_first)
    n_levels = len(index_columns)
    n_columns = frame.shape[1]
    data_columns = frame.reset_index(drop=True)
    if is_index_first:
        return replace(
            read_frame(pd.concat([*index_columns, data_columns], axis=1), origin, options),
            target_index=None if target is None else target + n_levels,
            non_feature_columns=frozenset(range(n_levels)),
        )
    return replace(
        read_frame(pd.concat([data_columns, *index_columns], axis=1), origin, options),
        target_index=target,
        non_feature_columns=frozenset(range(n_columns, n_columns + n_levels)),
        n_index_columns=n_levels,
    )


def _extract_index_columns(frame: pd.DataFrame, include_all_levels: bool) -> list[pd.DataFrame]:
    """Return a one-column frame for each index level that holds dates or has a name that no column has."""
    index = frame.index
    columns = []
    for level, name in enumerate(index.names):
        is_informative = isinstance(index, pd.DatetimeIndex) if name is None else name not in frame
        if include_all_levels or is_informative:
            columns.append(pd.DataFrame({name or "index": index.get_level_values(level)}))
    return columns


def read_frame(frame: pd.DataFrame, origin: str, options: ReadOptions) -> RawTable:
    """Read a DataFrame, ignoring its index. Text is parsed like the cells of a file.

    Parameters
    ----------
    frame : DataFrame of shape (n_rows, n_columns)
    origin : str
        The name of the table in messages.
    options : ReadOptions
        The user's options for parsing cells.

    Returns
    -------
    table : RawTable

    Examples
    --------
    >>> table = read_frame(pd.DataFrame({"dose": ["1.5", "NA", "high"]}), "the DataFrame", ReadOptions())
    >>> table.values.tolist(), table.is_text.tolist()
    ([[1.5, nan, nan]], [[False, False, True]])
    """
    if frame.empty:
        raise InputError(f"{origin}: the table is empty")
    require_memory(_MEMORY_PER_CELL * frame.size, f"reading {origin}")
    dtypes = frame.dtypes.tolist()
    is_numeric = np.array([dtype.kind in "iuf" for dtype in dtypes])
    values = np.empty(frame.shape[::-1])
    is_text = np.zeros(values.shape, dtype=bool)
    values[is_numeric] = frame.iloc[:, is_numeric].to_numpy(dtype=np.float64, na_value=np.nan).T
    mask_missing_codes(values, options)
    for column in np.flatnonzero(~is_numeric).tolist():
        cells = _convert_to_text(frame.iloc[:, column])
        values[column], is_text[column] = parse_cells(cells, options.decimal or "point", options)

    def get_text_columns(columns: Sequence[int]) -> list[pa.Array]:
        return [_convert_to_text(frame.iloc[:, column]) for column in columns]

    names, notes = deduplicate_names([str(name) for name in frame.columns])
    categorical_columns = frozenset(
        column for column, dtype in enumerate(dtypes) if isinstance(dtype, pd.CategoricalDtype)
    )
    row_numbers = np.arange(1, len(frame) + 1)
    return RawTable(
        origin, names, values, is_text, get_text_columns, "row", row_numbers, categorical_columns, notes=notes
    )


def _convert_to_text(column: pd.Series) -> pa.Array:
    """Convert `column` to Arrow strings, with "" for a missing value."""
    if column.dtype.kind in "iuf" and not isinstance(column.dtype, pd.SparseDtype):
        cells = pa.array(column)
    else:
        strings = column.astype(object).map(str, na_action="ignore")
        cells = pa.array(strings, pa.large_string(), from_pandas=True)
    return pa.chunked_array(cells).combine_chunks().cast(pa.large_string()).fill_null("")
