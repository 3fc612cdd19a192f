"""Data frames as the input and output of estimators, without loss of their columns' dtypes."""

from typing import Any

import pandas as pd
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import _safe_indexing
from sklearn.utils._set_output import _get_output_config
from sklearn.utils.validation import validate_data

from fuzzysel.preprocessing.sparse_input import is_sparse_input


def convert_polars_frame(X: Any) -> Any:
    """Return `X` as a pandas DataFrame if it is a polars one, and otherwise unchanged."""
    is_polars_frame = hasattr(type(X), "to_pandas") and hasattr(type(X), "get_columns")
    return X.to_pandas() if is_polars_frame else X


def _converts_to_matrix(frame: pd.DataFrame) -> bool:
    """Return whether scikit-learn can convert `frame` to a numeric array or a sparse matrix."""
    dtypes = frame.dtypes.tolist()
    if dtypes and all(isinstance(dtype, pd.SparseDtype) for dtype in dtypes):
        return len({dtype.kind for dtype in dtypes}) == 1 and is_sparse_input(frame)
    return all(dtype.kind in "biuf" for dtype in dtypes)


class FrameSelectorMixin(SelectorMixin):
    """A `SelectorMixin` whose `transform` preserves the dtypes of a pandas or polars frame."""

    def transform(self, X: Any) -> Any:
        """Reduce `X` to the selected features, in their original order.

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features)

        Returns
        -------
        X_selected : {ndarray, sparse matrix, dataframe} of shape (n_samples, n_selected)
            A frame if `set_output` requests one, or if `X` is a frame with a categorical or text column, whose
            dtype the next step of a pipeline needs, or with only sparse columns that SciPy cannot represent.
        """
        frame = convert_polars_frame(X)
        if not isinstance(frame, pd.DataFrame):
            return super().transform(X)
        container = _get_output_config("transform", estimator=self)["dense"]
        if container == "default" and _converts_to_matrix(frame):
            return super().transform(X)
        selected_indices = self.get_support(indices=True)
        validate_data(self, frame, reset=False, skip_check_array=True)
        selected = _safe_indexing(frame if container == "pandas" else X, selected_indices, axis=1)
        if container == "polars" and isinstance(selected, pd.DataFrame):
            # The categories of polars are strings, and it converts any others to a plain column.
            for name in selected.select_dtypes("category"):
                selected[name] = selected[name].cat.rename_categories(str)
        return selected
