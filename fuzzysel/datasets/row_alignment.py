"""Pairing the rows of a user's `X` with those of a separate column, such as `y`."""

import pandas as pd

from fuzzysel.core.errors import InputError


def align_by_index(column: pd.Series, X: object, description: str) -> pd.Series:
    """Reorder `column` to match the index of `X`, if both are pandas objects with the same index labels.

    Parameters
    ----------
    column : array-like of shape (n_rows,) or (n_rows, 1)
    X : array-like of shape (n_rows, n_features)
    description : str
        The name of `column` in error messages.

    Returns
    -------
    aligned : array-like of shape (n_rows,) or (n_rows, 1)
        `column` itself if its rows are paired by position. That is so if the indexes are equal, or if their labels
        differ and they are either disjoint or one of them is the default index.

    Raises
    ------
    InputError
        If the indexes overlap only in part, or have duplicate labels in different orders.

    Examples
    --------
    >>> X = pd.DataFrame({"dose": [0.5, 1.5]}, index=["a", "b"])
    >>> align_by_index(pd.Series({"b": "yes", "a": "no"}), X, "y").tolist()
    ['no', 'yes']
    """
    if not isinstance(X, pd.DataFrame) or not isinstance(column, pd.Series | pd.DataFrame):
        return column
    if len(column) != len(X) or column.index.equals(X.index):
        return column
    is_shared = X.index.to_flat_index().isin(column.index.to_flat_index())
    if is_shared.all() and X.index.is_unique:
        return column.reindex(X.index)
    default_index = pd.RangeIndex(len(X))
    if not is_shared.any() or X.index.equals(default_index) or column.index.equals(default_index):
        return column
    cause = (
        "has duplicate labels"
        if is_shared.all()
        else f"has the unmatched label {X.index[~is_shared].tolist()[0]!r}"
    )
    raise InputError(
        f"{description} cannot be aligned with X, whose index differs from it and {cause};"
        " give both the same index, or pass .to_numpy() to pair the rows by position"
    )
