"""Readers for MATLAB and LIBSVM files, which hold a numeric matrix and its labels."""

import io
import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy import io as scipy_io
lazy from scipy import sparse
lazy from sklearn.datasets import load_svmlight_file

from fuzzysel.core.errors import InputError
from fuzzysel.core.formatting import format_list
from fuzzysel.core.memory import require_memory
from fuzzysel.core.sparse_support import require_memory_to_densify
from fuzzysel.datasets.options import ReadOptions
from fuzzysel.datasets.readers.frames import read_frame
from fuzzysel.datasets.readers.refusals import wrap_read_errors
from fuzzysel.datasets.readers.text import open_text
from fuzzysel.datasets.table import RawTable

_LIBSVM_LABEL = r"[-+.\d]++([eE][-+]?\d++)?"
_LIBSVM_START = re.compile(
    rf"(\s*+(#[^\r\n]*+|{_LIBSVM_LABEL}[ \t]*+[\r\n]))*+"  # any comments, and rows that are all zeros
    rf"\s*+{_LIBSVM_LABEL}(,\d+)*[ \t]+"  # a label
    r"(qid|\d+):[^\s:,;]+(\s+\d+:|\s*[#\r\n])"  # a pair such as 3:0.5, then another or the end of the row
)
_MEMORY_PER_CELL = 25  # bytes


def read_matlab(data: bytes, origin: str, options: ReadOptions) -> RawTable:
    """Read a MATLAB file with a matrix `X` and labels `Y`. The columns are numbered from 1."""
    if data.startswith(b"MATLAB 7.3"):
        raise InputError(f"{origin}: MATLAB 7.3 files are not supported; save it again with save(..., '-v7')")
    with wrap_read_errors(origin, "a MATLAB file"):
        contents = scipy_io.loadmat(io.BytesIO(data), spmatrix=False)
        names = [name for name in contents if not name.startswith("_")]
        variables = {name.upper(): contents[name] for name in names}
        if not {"X", "Y"} <= variables.keys():
            raise InputError(
                f"{origin}: the variables X and Y are needed, but it contains {format_list(names)}"
            )
        X = densify_matrix(variables["X"], origin)
        Y = densify_matrix(variables["Y"], origin)
        require_memory(_MEMORY_PER_CELL * X.size, f"reading {origin}")
        if X.ndim != 2 or Y.size != len(X):
            raise InputError(
                f"{origin}: X has shape {X.shape} and Y {Y.shape}; Y needs one label per row of X"
            )
        frame = pd.DataFrame(X.astype(np.float64), columns=range(1, X.shape[1] + 1))
        frame["Y"] = [np.asarray(label).item() if np.size(label) else None for label in Y.ravel()]
    return replace(read_frame(frame, origin, options), target_index=X.shape[1])


def is_libsvm(head: str) -> bool:
    """Return whether the text `head` begins with a label followed by `index:value` pairs."""
    return _LIBSVM_START.match(head) is not None


def read_libsvm(data: bytes, origin: str, options: ReadOptions) -> RawTable:
    """Read a LIBSVM or SVMlight file. Each column is named by its index in the file, and absent pairs are 0."""
    with wrap_read_errors(origin, "LIBSVM"):
        text = "\n".join(line.rstrip() for line in open_text(data, origin, options))
        X, y, query_ids = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True, query_id=True)
        first_column = 0 if 0 in X.indices else 1
        frame = pd.DataFrame(
            densify_matrix(X[:, first_column:], origin), columns=range(first_column, X.shape[1])
        )
        if len(query_ids):
            frame["qid"] = query_ids
        frame["class"] = y
    table = read_frame(frame, origin, options)
    return replace(
        table,
        target_index=frame.shape[1] - 1,
        non_feature_columns=frozenset(table.match_columns("qid")),
        is_sparse=True,
    )


def densify_matrix(matrix: Any, origin: str) -> Any:
    """Return a sparse `matrix` as an array, and anything else unchanged. Raise InputError if it does not fit."""
    if not sparse.issparse(matrix):
        return matrix
    if matrix.ndim == 2:
        require_memory_to_densify(matrix.shape, _MEMORY_PER_CELL, f"{origin}: every fuzzysel command")
    return matrix.toarray()
