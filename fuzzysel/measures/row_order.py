"""A canonical order of labelled rows, so that a seeded draw of rows does not depend on how the data is written.

Rows are sorted by a hash that is computed by colour refinement. In each round, a row's new hash combines, for every
column, the hashes of the rows with an equal value and the unordered pair of those with lower and with higher values.
The hash therefore ignores the order of the rows and of the columns, a column's unit, offset and sign, and the names
of categories, classes and groups. A continuous target counts as a numeric column.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fuzzysel.core.arrays import BoolArray, CodeArray, FloatArray, compile_kernel, gen_batches
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.targets import ContinuousTarget

type HashArray = NDArray[np.uint64]

_MAX_ROUNDS = 6  # bounds the cost; continuous data needs one round, and binary data about three
_MAX_BATCH_CELLS = 1 << 18  # values that are sorted at a time


def sort_rows_canonically(data: LabeledData) -> LabeledData:
    """Sort the rows in canonical order, and number the classes and groups in order of first appearance.

    Parameters
    ----------
    data : LabeledData
        Rows without missing values. If they have a `time`, they keep their order.

    Returns
    -------
    sorted_data : LabeledData
        Its ``target.classes`` holds each class's index in `data`.

    Examples
    --------
    >>> from fuzzysel.core.targets import ClassTarget
    >>> target = ClassTarget(np.array([0, 0, 1, 1]), np.arange(2))
    >>> data = LabeledData(np.array([[1.0, 5.0, 2.0, 9.0]]), np.zeros(1, np.intp), target)
    >>> reversed_data = data.take(np.arange(4)[::-1])
    >>> np.array_equal(sort_rows_canonically(data).X, sort_rows_canonically(reversed_data).X)
    True
    """
    rows = compute_row_order(data) if data.time is None else np.arange(data.n_rows)
    return replace(
        data,
        columns=data.columns.take(rows, axis=1),
        target=data.target.reorder(rows),
        groups=None if data.groups is None else pd.factorize(data.groups[rows])[0],
    )


def compute_row_order(data: LabeledData) -> NDArray[np.intp]:
    """Return the row indices in order of their hashes."""
    hashes = _compute_row_hashes(data)
    order = np.argsort(hashes)
    is_tied = pd.Index(hashes[order]).duplicated(keep=False)
    if is_tied.any():
        # These rows are duplicates, or the data has a symmetry that exchanges them, as a factorial design has.
        tied_rows = order[is_tied]
        label_keys = [labels[tied_rows] for labels in (data.groups, data.y) if labels is not None]
        order[is_tied] = tied_rows[np.lexsort([*label_keys, *data.columns[:, tied_rows], hashes[tied_rows]])]
    return order


def _compute_row_hashes(data: LabeledData) -> HashArray:
    """Refine the hashes until a round separates no further rows."""
    label_columns = np.array([labels for labels in (data.y, data.groups) if labels is not None], np.float64)
    sorted_labels = _argsort_columns(label_columns)
    sorted_features = _argsort_columns(data.columns)
    is_numeric_label = np.zeros(len(label_columns), bool)
    is_numeric_label[0] = isinstance(data.target, ContinuousTarget)
    is_numeric = data.levels == 0
    hashes = np.ones(data.n_rows, np.uint64)
    n_distinct = 1
    for _ in range(_MAX_ROUNDS):
        hashes = _refine_hashes(label_columns, sorted_labels, is_numeric_label, hashes)
        hashes = _refine_hashes(data.columns, sorted_features, is_numeric, hashes)
        previous_n_distinct = n_distinct
        n_distinct = len(np.unique(hashes))
        if n_distinct in (previous_n_distinct, data.n_rows):
            break
    return hashes


def _argsort_columns(columns: FloatArray) -> CodeArray:
    """Compute ``np.argsort(columns, axis=1)`` as uint32, in batches to limit memory."""
    sorted_rows = np.empty(columns.shape, np.uint32)
    for start, stop in gen_batches(len(columns), max(_MAX_BATCH_CELLS // columns.shape[1], 1)):
        sorted_rows[start:stop] = np.argsort(columns[start:stop], axis=1)
    return sorted_rows


@compile_kernel
def _mix_bits(value: np.uint64) -> np.uint64:
    """Compute the SplitMix64 hash of `value`."""
    value = value + np.uint64(0x9E3779B97F4A7C15)
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@compile_kernel
def _refine_hashes(
    columns: FloatArray, sorted_rows: CodeArray, is_numeric: BoolArray, hashes: HashArray
) -> HashArray:
    """Compute one round of refinement. Sums wrap around, so they do not depend on the order of their terms."""
    n_rows = len(hashes)
    refined = np.empty(n_rows, np.uint64)
    total = np.uint64(0)
    for row in range(n_rows):
        refined[row] = hashes[row]
        total += hashes[row]
    for feature in range(len(columns)):
        column = columns[feature]
        rows = sorted_rows[feature]
        if column[rows[0]] == column[rows[n_rows - 1]]:
            continue
        lower_sum = np.uint64(0)
        start = 0
        while start < n_rows:
            equal_sum = np.uint64(hashes[rows[start]])
            stop = start + 1
            while stop < n_rows and column[rows[stop]] == column[rows[start]]:
                equal_sum += hashes[rows[stop]]
                stop += 1
            value_hash = equal_sum
            if is_numeric[feature]:
                value_hash += _mix_bits(lower_sum) + _mix_bits(total - lower_sum - equal_sum)
            for index in range(start, stop):
                refined[rows[index]] += _mix_bits(value_hash)
            lower_sum += equal_sum
            start = stop
    for row in range(n_rows):
        refined[row] = _mix_bits(refined[row])
    return refined
