"""Unsupervised discretisation of numeric columns. Nominal columns keep their codes."""

from typing import Literal, NamedTuple

import numpy as np

from fuzzysel.core.arrays import (
    BoolArray,
    CodeArray,
    FloatArray,
    IntArray,
    compile_kernel,
    map_column_batches,
    map_slices,
)
from fuzzysel.core.labeled_data import FeatureMatrix
from fuzzysel.core.sparse_data import EntryBlock, SparseLabeledData
from fuzzysel.measures.partitions import RELATIVE_TOLERANCE
from fuzzysel.preprocessing.scaling import compute_column_bounds, scale_min_max
from fuzzysel.preprocessing.sparse_codes import encode_sparse_columns

BinningStrategy = Literal["auto", "hazen", "equal-frequency", "equal-width"]
TernaryBinningStrategy = Literal["crisp", "crisp-wide", "equal-width", "equal-frequency"]

_MAX_BATCH_CELLS = 1 << 16  # values that are copied and sorted at a time
_TILE_ROWS = 2048  # rows that stay in the CPU cache while they are compared with every edge
_BELOW_MIDPOINT = 0.49999  # under 0.5, so that an edge between two values never rounds to the upper one
_ROUNDING_TOLERANCE = 2e-15  # relative; differences of gaps below this are rounding errors


class BinnedFeatures(NamedTuple):
    """Discretised features.

    Attributes
    ----------
    codes : ndarray of uint32 of shape (n_features, n_rows)
        For `SparseLabeledData` it is a ``csr_array``, in which the bin that contains 0 has the code 0.
    n_categories : ndarray of shape (n_features,)
        An exclusive upper bound on each feature's codes.
    """

    codes: CodeArray
    n_categories: IntArray


def discretize_features(
    rows: FeatureMatrix, bins: int, binning: BinningStrategy, train: FeatureMatrix | None = None
) -> BinnedFeatures:
    """Encode each value as the number of bin edges that lie strictly below it.

    Parameters
    ----------
    rows : FeatureMatrix
        The rows to discretise.
    bins : int
        The maximum number of bins per feature. "auto" adds one for a median that lies on the central edge of a
        symmetric column.
    binning : {"auto", "hazen", "equal-frequency", "equal-width"}
        "equal-frequency" cuts at Hazen's quantiles, as Salem does, so a frequent maximum shares its bin with lower
        values. "auto" bins each distinct value by its mid-rank, which gives a column and its negative the same
        partition. "hazen" is "equal-frequency". With "auto" and "hazen", a column of at most `bins` distinct
        values gets one bin for each.
    train : FeatureMatrix or None, default=None
        The rows on which the edges are fitted; by default `rows`.

    Returns
    -------
    binned : BinnedFeatures
    """
    if isinstance(rows, SparseLabeledData):
        return _discretize_sparse_features(rows, bins, binning)
    edges = (train or rows).memoize(_compute_edges, bins, binning)
    return _apply_edges(rows, edges)


def _discretize_sparse_features(
    data: SparseLabeledData, bins: int, binning: BinningStrategy
) -> BinnedFeatures:
    """Discretise each column of `data` through a dense copy without its redundant zeros.

    In a column of ``bins * (n_entries + 1)`` values, every quantile already lies among the zeros, and on the same
    side of their mid-rank as in any longer one. So further zeros do not change the edges.
    """

    def discretize_block(block: EntryBlock) -> BinnedFeatures:
        values = block.take_values(max_zeros=bins * (block.n_entries + 1) - block.n_entries)
        return discretize_features(FeatureMatrix(values, data.levels[block.features]), bins, binning)

    return BinnedFeatures(*encode_sparse_columns(data.columns, discretize_block))


def discretize_ternary(rows: FeatureMatrix, kind: TernaryBinningStrategy) -> BinnedFeatures:
    """Encode each value as low, medium or high, for Maji's crisp partitions. A value on an edge is medium.

    "crisp" cuts at half a standard deviation on each side of the mean, and "crisp-wide" at a whole one.
    """
    scaled = rows.memoize(scale_min_max)
    if kind == "equal-width":
        edges = np.tile([1 / 3, 2 / 3], (rows.n_features, 1))
    elif kind == "equal-frequency":
        edges = np.quantile(scaled, [1 / 3, 2 / 3], axis=1).T
    else:
        z_scores = np.array([-1.0, 1.0]) * (0.5 if kind == "crisp" else 1.0)
        edges = scaled.mean(axis=1)[:, None] + scaled.std(axis=1)[:, None] * z_scores
    widened_edges = edges + np.array([-RELATIVE_TOLERANCE, RELATIVE_TOLERANCE])
    return _apply_edges(rows.with_values(scaled), np.ascontiguousarray(widened_edges))


def _apply_edges(rows: FeatureMatrix, edges: FloatArray) -> BinnedFeatures:
    codes = np.empty(rows.columns.shape, np.uint32)
    n_categories = map_column_batches(
        lambda features: _assign_bins(rows.columns, rows.levels, features, edges, codes),
        np.arange(rows.n_features),
    )
    return BinnedFeatures(codes, n_categories)


def _compute_edges(rows: FeatureMatrix, bins: int, binning: BinningStrategy) -> FloatArray:
    """Return edges of shape (n_features, n_edges), with infinity for unused ones. `n_edges` is at most `bins`."""
    low, high = rows.memoize(compute_column_bounds)
    ranges = high - low
    steps = np.arange(1, bins)
    if binning == "equal-width":
        return low[:, None] + ranges[:, None] * (steps / bins + RELATIVE_TOLERANCE)

    # Integers in a range shorter than `bins` are codes already, and need no sorting.
    edges = np.full((rows.n_features, bins), np.inf)
    edges[:, :-1] = np.where(steps - 0.5 < ranges[:, None], low[:, None] + (steps - 0.5), np.inf)
    is_coded = (ranges < bins) & (binning != "equal-frequency")
    map_slices(
        lambda batch: _clear_non_integer_flags(rows.columns[batch], is_coded[batch]),
        rows.n_features,
        rows.n_rows,
    )

    def compute_batch_edges(features: IntArray) -> FloatArray:
        sorted_columns = rows.columns[features]
        sorted_columns.sort(axis=1)
        if binning == "auto":
            return _compute_mid_rank_edges(sorted_columns, bins)
        return _compute_quantile_edges(sorted_columns, bins, binning == "hazen")

    quantile_features = np.flatnonzero(~is_coded & (rows.levels == 0))
    if len(quantile_features):
        edges[quantile_features] = map_column_batches(
            compute_batch_edges, quantile_features, max_batch_size=_MAX_BATCH_CELLS // rows.n_rows
        )
    return edges


@compile_kernel
def _clear_non_integer_flags(columns: FloatArray, flags: BoolArray) -> None:
    """Compute `flags &= (columns == floor(columns)).all(axis=1)`, reading only the flagged columns."""
    for feature in range(len(columns)):
        n_non_integers = 0
        for row in range(columns.shape[1] if flags[feature] else 0):
            n_non_integers += columns[feature, row] != np.floor(columns[feature, row])
        flags[feature] = flags[feature] and n_non_integers == 0


@compile_kernel
def _compute_quantile_edges(sorted_columns: FloatArray, bins: int, separate_values: bool) -> FloatArray:
    """Return Hazen's quantiles; with `separate_values`, midpoints in a column of at most `bins` distinct values."""
    n_rows = sorted_columns.shape[1]
    edges = np.empty((len(sorted_columns), bins))
    for feature in range(len(sorted_columns)):
        x = sorted_columns[feature]
        n_increases = 0 if separate_values else bins  # reaching `bins` selects the quantiles
        edges[feature].fill(np.inf)
        for i in range(1, n_rows):
            if n_increases >= bins:
                break
            if x[i] > x[i - 1]:
                if n_increases < bins - 1:
                    edges[feature, n_increases] = x[i - 1] + (x[i] - x[i - 1]) * _BELOW_MIDPOINT
                n_increases += 1
        for step in range(1, bins if n_increases >= bins else 0):
            # Hazen's position np + 1/2, counted from 0, in integer arithmetic to avoid rounding errors.
            lower, remainder = divmod(max(2 * n_rows * step - bins, 0), 2 * bins)
            upper = min(lower + 1, n_rows - 1)
            edges[feature, step - 1] = x[lower] + (x[upper] - x[lower]) * (remainder / (2 * bins))
    return edges


@compile_kernel
def _compute_mid_rank_edges(sorted_columns: FloatArray, bins: int) -> FloatArray:
    """Return the midpoints between adjacent values whose mid-ranks lie in different quantile intervals.

    In a column of at most `bins` distinct values, every midpoint is an edge.
    """
    n_rows = sorted_columns.shape[1]
    edges = np.full((len(sorted_columns), bins), np.inf)
    for feature in range(len(sorted_columns)):
        x = sorted_columns[feature]
        n_distinct = 1
        for i in range(1, n_rows):
            n_distinct += x[i] > x[i - 1]
            if n_distinct > bins:
                break
        n_edges = 0
        if n_distinct <= bins:
            for i in range(1, n_rows):
                if x[i] > x[i - 1]:
                    edges[feature, n_edges] = x[i - 1] + (x[i] - x[i - 1]) * _BELOW_MIDPOINT
                    n_edges += 1
            continue
        previous_cut = 0
        for step in range(1, bins):
            for cut in _find_mid_rank_cuts(x, step, bins):
                if previous_cut < cut < n_rows:
                    edges[feature, n_edges] = x[cut - 1] + (x[cut] - x[cut - 1]) * _BELOW_MIDPOINT
                    n_edges += 1
                    previous_cut = cut
    return edges


@compile_kernel
def _find_mid_rank_cuts(x: FloatArray, step: int, bins: int) -> tuple[int, int]:
    """Return the lowest and highest cut for the quantile ``step / bins``, as counts of values of the sorted `x`.

    A value whose mid-rank equals the quantile joins the bin that is farther from the median, and the median joins
    the side whose values are nearer. The cuts differ only if `x` is symmetric about it: it then has its own bin.
    """
    n_rows = len(x)
    value = x[n_rows * step // bins]
    start = int(np.searchsorted(x, value, side="left"))
    stop = int(np.searchsorted(x, value, side="right"))
    excess = (start + stop) * bins - 2 * n_rows * step  # of the mid-rank over the quantile, as an integer
    if excess == 0:
        excess = 2 * step - bins
    for distance in range(start if excess == 0 else 0):
        lower = x[start - 1 - distance]
        upper = x[stop + distance]
        asymmetry = (value - lower) - (upper - value)
        if abs(asymmetry) > _ROUNDING_TOLERANCE * max(abs(lower), abs(upper)):
            excess = 1 if asymmetry > 0 else -1
            break
    return (start if excess >= 0 else stop), (start if excess > 0 else stop)


@compile_kernel
def _assign_bins(
    columns: FloatArray, levels: IntArray, features: IntArray, edges: FloatArray, codes: CodeArray
) -> IntArray:
    """Set `codes[f] = (columns[f, :, None] > edges[f]).sum(axis=1)` for f in `features`; return their code bounds.

    A nominal feature keeps its codes, and its bound includes the code of an unseen category.
    """
    n_categories = np.empty(len(features), np.intp)
    n_rows = columns.shape[1]
    for index, feature in enumerate(features):
        n_categories[index] = 1
        for start in range(0, n_rows, _TILE_ROWS):
            x = columns[feature, start : start + _TILE_ROWS]
            out = codes[feature, start : start + _TILE_ROWS]
            for i in range(len(x)):
                out[i] = x[i] if levels[feature] else 0
            for edge in edges[feature]:
                for i in range(len(x) if edge < np.inf and not levels[feature] else 0):
                    out[i] += x[i] > edge
        for edge in edges[feature]:
            n_categories[index] += edge < np.inf
        if levels[feature]:
            n_categories[index] = levels[feature] + 1
    return n_categories
