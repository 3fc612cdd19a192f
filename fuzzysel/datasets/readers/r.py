"""Reader for R's .rda, .RData and .rds files."""

import warnings
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
lazy from rdata.conversion import SimpleConverter
lazy from rdata.parser import RObjectType, parse_data

from fuzzysel.core.errors import InputError
from fuzzysel.core.formatting import format_list
from fuzzysel.datasets.options import TARGET_NAMES, ReadOptions
from fuzzysel.datasets.readers.frames import read_indexed_frame
from fuzzysel.datasets.readers.numbers import restore_declared_categories
from fuzzysel.datasets.readers.refusals import wrap_read_errors
from fuzzysel.datasets.readers.workbooks import find_sheet
from fuzzysel.datasets.table import RawTable

# rdata converts an R object to an array, a labelled array, a list or a dictionary.
RValue = Any

_LABEL_NAMES = ("y", "labels", "classes", *TARGET_NAMES)


class _RDataFrame(NamedTuple):
    """A data frame as R stores it."""

    columns: Mapping[str, RValue]
    attributes: Mapping[str, RValue]


class _RTable(NamedTuple):
    """A data frame or matrix, and any labels stored beside it."""

    data: RValue
    label_name: str | None = None
    labels: RValue = None


def read_r(data: bytes, origin: str, options: ReadOptions) -> RawTable:
    """Read the only data frame or matrix in an R file, or the one that `options.sheet` names.

    An object with a name such as `Y` supplies the labels of a table named `X`.
    """
    with wrap_read_errors(origin, "an R file", "save the table alone with saveRDS() or write.csv()"):
        r_table = _select_table(_parse_objects(data), origin, options)
        frame = _convert_to_frame(r_table.data, origin)
        target_index = None
        if r_table.label_name is not None:
            n_labels = np.size(r_table.labels)
            if n_labels != len(frame):
                raise InputError(
                    f"{origin}: X has {len(frame):,} rows and {r_table.label_name} {n_labels:,} values;"
                    f" {r_table.label_name} needs one label per row of X"
                )
            labels = _convert_to_frame(r_table.labels, origin).iloc[:, 0].array
            target_index = frame.shape[1]
            frame.insert(target_index, r_table.label_name, labels, allow_duplicates=True)
    table = read_indexed_frame(frame, origin, options, target_index)
    return restore_declared_categories(table, options)


def _parse_objects(data: bytes) -> dict[str, RValue]:
    """Return the objects in a file by name. Functions, environments and other code become None."""
    code_types = (RObjectType.CLO, RObjectType.ENV, RObjectType.LANG, RObjectType.BCODE)

    class Converter(SimpleConverter):
        def _convert_next(self, data: RValue) -> RValue:
            # rdata fails on a function without its source, and a saved workspace may contain one.
            if hasattr(data, "info") and data.info.type in code_types:
                return None
            return super()._convert_next(data)

    with warnings.catch_warnings(action="ignore"):  # rdata warns of each R class without a constructor
        parsed = parse_data(data)
        value = Converter(_CONSTRUCTORS, default_encoding=parsed.extra.encoding or "utf_8").convert(parsed)
    is_workspace = data.startswith(b"RD")
    return value if is_workspace else {"data": value}


def _select_table(objects: Mapping[str, RValue], origin: str, options: ReadOptions) -> _RTable:
    """Return the only table in `objects`, or the one that `options.sheet` names."""
    tables = dict(_iter_tables(objects))
    if not tables:
        raise InputError(
            f"{origin}: a data frame or a matrix is needed, but it contains {format_list(objects)}"
        )
    if len(tables) > 1 and not options.sheet:
        raise InputError(
            f"{origin}: it contains the tables {format_list(tables, 50)}; choose one with --sheet"
        )
    return tables[find_sheet(options.sheet or "1", list(tables), origin, "table")]


def _iter_tables(objects: Mapping[str, RValue], prefix: str = "") -> Iterator[tuple[str, _RTable]]:
    """Yield each table in `objects` and in their nested lists, with its R name, such as `study$X`."""
    table_names = [name for name, value in objects.items() if _is_table(value)]
    x_name = next((name for name in table_names if name.lower() == "x"), None)
    y_name = next((name for name in objects if name.lower() in _LABEL_NAMES), None)
    paired_names = set()
    if x_name is not None and y_name is not None:
        yield prefix + x_name, _RTable(objects[x_name], str(y_name), objects[y_name])
        if prefix:
            return  # the other elements of such a list are metadata of X
        paired_names = {x_name, y_name}
    for name, value in objects.items():
        if _is_table(value) and name not in paired_names:
            yield prefix + name, _RTable(value)
        elif isinstance(value, dict):
            yield from _iter_tables(value, f"{prefix}{name}$")


def _is_table(value: RValue) -> bool:
    return isinstance(value, _RDataFrame) or getattr(value, "ndim", None) == 2


def _convert_to_frame(value: RValue, origin: str) -> pd.DataFrame:
    """Convert a data frame, matrix or vector. Its row names become the index unless they are numbers."""
    row_names: RValue = None
    if isinstance(value, _RDataFrame):
        frame = _concatenate_columns(value, origin)
        row_names = value.attributes["row.names"]
    elif hasattr(value, "to_pandas"):  # a matrix or vector with names
        frame = _convert_to_frame(value.to_numpy(), origin)
        row_names = value.indexes.get(value.dims[0])
        column_names = value.indexes.get(value.dims[1]) if len(value.dims) > 1 else None
        if column_names is not None:
            frame.columns = column_names
    else:
        frame = pd.DataFrame(pd.Series(value, dtype=object) if isinstance(value, list) else value)
        frame.columns = pd.RangeIndex(1, frame.shape[1] + 1)
    if row_names is not None:
        are_numbers = all(str(name).isdecimal() for name in row_names)
        if not are_numbers and isinstance(row_names[0], str):
            frame.index = pd.Index(row_names, name="row name")
    return frame


def _concatenate_columns(r_frame: _RDataFrame, origin: str) -> pd.DataFrame:
    """Join the columns of `r_frame`. A column that is itself a table expands to several prefixed ones."""
    if len(r_frame.columns) < len(r_frame.attributes["names"]):
        raise InputError(f"{origin}: it has duplicate column names; rename them with make.unique()")
    parts = []
    for name, column in r_frame.columns.items():
        part = _convert_to_frame(column, origin).reset_index(drop=True)
        parts.append(part.set_axis([name], axis=1) if part.shape[1] == 1 else part.add_prefix(f"{name}."))
    return pd.concat(parts, axis=1)


def _convert_to_float(value: RValue) -> RValue:
    """Convert an array to float64, with NaN for masked values."""
    return np.ma.filled(np.ma.asarray(value).astype(np.float64), np.nan)


def _convert_factor(value: RValue, attributes: Mapping[str, RValue]) -> pd.Categorical:
    categories = np.array([None, *attributes["levels"]], dtype=object)  # R counts from 1, so 0 can mean NA
    codes = np.nan_to_num(_convert_to_float(value)).astype(np.intp).ravel()
    return pd.Categorical(categories[codes])


def _convert_posixlt(value: Mapping[str, RValue], _attributes: object) -> RValue:
    """Convert POSIXlt, which stores the fields of a time, counting years from 1900 and months from 0."""
    r_names = {
        "year": "year",
        "month": "mon",
        "day": "mday",
        "hour": "hour",
        "minute": "min",
        "second": "sec",
    }
    frame = pd.DataFrame({field: _convert_to_float(value[r_name]) for field, r_name in r_names.items()})
    return pd.to_datetime(frame.add([1900, 1, 0, 0, 0, 0]), errors="coerce").array


def _convert_integer64(value: RValue, _attributes: object) -> pd.arrays.IntegerArray:
    """Convert the integers that the package bit64 stores in the bits of doubles. The minimum means NA."""
    integers = np.asarray(value, dtype=np.float64).view(np.int64)
    return pd.arrays.IntegerArray(integers, integers == np.iinfo(np.int64).min)


# The constructor for each R class. rdata calls it with the value and its attributes.
_CONSTRUCTORS: Mapping[str | bytes, RValue] = {
    "data.frame": _RDataFrame,
    "factor": _convert_factor,
    "Date": lambda value, _: pd.to_datetime(_convert_to_float(value), unit="D").date,
    "POSIXct": lambda value, _: pd.to_datetime(_convert_to_float(value), unit="s"),
    "POSIXlt": _convert_posixlt,
    "integer64": _convert_integer64,
}
