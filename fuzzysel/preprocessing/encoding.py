"""Encoding a user's table as a numeric `FeatureMatrix`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import SkipValidation
from scipy import sparse

from fuzzysel.core.arrays import FloatArray, IntArray, map_slices
from fuzzysel.core.errors import InputError, make_unknown_name_error
from fuzzysel.core.labeled_data import FeatureMatrix
from fuzzysel.core.memory import require_memory

# A column name or index, several of them, or a boolean mask. Validated by `resolve_column_indices`.
ColumnKeys = Annotated[str | int | Iterable[str | int] | None, SkipValidation]

_NUMERIC_INFERRED_TYPES = ("integer", "floating", "mixed-integer-float", "empty")  # of `infer_dtype`
_MAX_CATEGORY_CODES = 20  # strings that hold more distinct integers are quantities, not category codes
MEMORY_PER_CELL = 24  # bytes
_TILE_CELLS = 1 << 15
_MIN_TILE_ROWS = 256


@dataclass(frozen=True)
class TableEncoder:
    """Encodes the columns of a table as numbers.

    A numeric category keeps its value. Any other becomes its index among the sorted categories, or -1 if `fit`
    did not see it. Missing values stay NaN.

    Attributes
    ----------
    n_categories : ndarray of shape (n_features,)
        1 for a nominal column and 0 for a numeric one. `Imputer` later counts the categories.
    categories : dict of int to dict
        The code of each category, by the index of each nominal column that is not numeric.

    Examples
    --------
    >>> X = pd.DataFrame({"size": [1.5, 2.0, 3.0], "colour": ["red", "blue", None]})
    >>> TableEncoder.fit(X).transform(X).columns.tolist()
    [[1.5, 2.0, 3.0], [1.0, 0.0, nan]]
    """

    n_categories: IntArray
    categories: dict[int, dict[Any, int]]

    @classmethod
    def fit(cls, X: Any, nominal: ColumnKeys = None) -> TableEncoder:
        """Find the nominal columns of `X` and their categories. `nominal` adds to those whose dtype is nominal."""
        n_categories = np.zeros(X.shape[1], np.intp)
        n_categories[resolve_column_indices(nominal, X)] = 1
        categories = {}
        for index, column in _list_non_numeric_columns(_as_frame(X)):
            if column.dtype.kind in "mM":
                raise InputError(f"column {column.name!r} contains dates or times; convert it to numbers")
            values = column.dropna().to_numpy() if column.dtype == object else _factorize_column(column)[1]
            inferred_type = pd.api.types.infer_dtype(values)
            is_nominal = (
                n_categories[index]
                or isinstance(column.dtype, pd.CategoricalDtype)
                or inferred_type == "boolean"
                or (inferred_type == "string" and not _contains_quantities(values))
            )
            if not is_nominal:
                continue
            n_categories[index] = 1
            if inferred_type not in _NUMERIC_INFERRED_TYPES:
                sorted_categories = sorted(dict.fromkeys(values), key=str)
                categories[index] = {category: code for code, category in enumerate(sorted_categories)}
        return cls(n_categories, categories)

    def transform(self, X: Any) -> FeatureMatrix:
        """Encode `X`, an array, sparse matrix or DataFrame of shape (n_rows, n_features)."""
        n_rows, n_features = X.shape
        require_memory(
            MEMORY_PER_CELL * n_rows * n_features, f"a table of {n_rows:,} x {n_features:,} values"
        )
        frame = _as_frame(X)
        if frame is None:
            columns = _transpose_to_float(X.toarray() if sparse.issparse(X) else X)
        else:
            columns = self._encode_frame(frame)
        return FeatureMatrix(columns, self.n_categories)

    def _encode_frame(self, frame: pd.DataFrame) -> FloatArray:
        needs_encoding = np.array(
            [dtype.kind == "O" or index in self.categories for index, dtype in enumerate(frame.dtypes)]
        )
        if not needs_encoding.any():
            return _transpose_to_float(frame.to_numpy(np.float64, na_value=np.nan))
        columns = np.empty(frame.shape[::-1])
        columns[~needs_encoding] = frame.iloc[:, ~needs_encoding].to_numpy(np.float64, na_value=np.nan).T
        for index, column in _take_columns(frame, np.flatnonzero(needs_encoding).tolist()):
            if index in self.categories:
                value_indices, values = _factorize_column(column)
                codes = [self.categories[index].get(value, -1) for value in values]
                columns[index] = np.array([*codes, np.nan])[value_indices]  # a missing value has index -1
            else:
                columns[index] = column.to_numpy(object, na_value=np.nan)
        return columns


def resolve_column_indices(columns: Any, X: Any) -> IntArray:
    """Convert column keys to indices.

    Parameters
    ----------
    columns : str, int, iterable of str or int, boolean mask, bool or None
        Names or indices of columns. True means all of them, and False or None means none.
    X : array-like or DataFrame of shape (n_rows, n_columns)

    Returns
    -------
    indices : ndarray of int
        Without duplicates, in the order of `columns`.
    """
    n_columns = X.shape[1]
    if columns is None or isinstance(columns, bool):
        return np.arange(n_columns if columns else 0)
    keys: list[Any] = [columns] if np.isscalar(columns) else list(columns)
    if len(keys) == n_columns and np.asarray(keys).dtype == bool:
        return np.flatnonzero(keys)
    names = list(getattr(X, "columns", []))
    indices = []
    for key in keys:
        if isinstance(key, str):
            if key not in names:
                raise make_unknown_name_error("column", key, map(str, names))
            indices.append(names.index(key))
        elif 0 <= key < n_columns:
            indices.append(key)
        else:
            raise InputError(f"there is no column {key}; expected an index from 0 to {n_columns - 1}")
    return np.array(list(dict.fromkeys(indices)), np.intp)


def _contains_quantities(strings: NDArray[Any]) -> bool:
    """Return whether `strings` are all numbers, and either not all integers or too many to be category codes."""
    numbers = pd.to_numeric(pd.unique(strings), errors="coerce")
    if not np.isfinite(numbers).all():
        return False
    return len(numbers) > _MAX_CATEGORY_CODES or bool((numbers % 1).any())


def _as_frame(X: Any) -> pd.DataFrame | None:
    """Return `X` as a DataFrame, or None if it is an array with a numeric dtype."""
    if isinstance(X, pd.DataFrame):
        return X
    return pd.DataFrame(X) if X.dtype.kind in "OUS" else None


def _list_non_numeric_columns(frame: pd.DataFrame | None) -> list[tuple[int, pd.Series]]:
    if frame is None:
        return []
    indices = [index for index, dtype in enumerate(frame.dtypes) if dtype.kind not in "iuf"]
    return _take_columns(frame, indices)


def _take_columns(frame: pd.DataFrame, indices: list[int]) -> list[tuple[int, pd.Series]]:
    """Pair each of `indices` with its column of `frame`."""
    columns = [column for _, column in frame.iloc[:, indices].items()]
    return list(zip(indices, columns, strict=True))


def _factorize_column(column: pd.Series) -> tuple[IntArray, NDArray[Any]]:
    """Return each row's index among the distinct values (-1 if missing), and those values as objects."""
    indices, values = column.array.factorize()
    return indices, np.asarray(values.astype(object))


def _transpose_to_float(X: Any) -> FloatArray:
    """Return `X.T` as float64. It is always writable and contiguous, so that numba compiles each kernel once."""
    if X.flags.f_contiguous:
        return np.require(X.T, np.float64, ["C", "W", "E"])
    n_rows, n_features = X.shape
    columns = np.empty((n_features, n_rows))
    # Without tiles, a tall table would be read from memory once for each column.
    tile_rows = max(_MIN_TILE_ROWS, _TILE_CELLS // n_features)

    def copy_tiles(source: Any, destination: FloatArray) -> None:
        for start in range(0, len(source), tile_rows):
            destination[:, start : start + tile_rows] = source[start : start + tile_rows].T

    if n_rows > n_features:
        map_slices(lambda rows: copy_tiles(X[rows], columns[:, rows]), n_rows, n_features)
    else:
        map_slices(lambda features: copy_tiles(X[:, features], columns[features]), n_features, n_rows)
    return columns
