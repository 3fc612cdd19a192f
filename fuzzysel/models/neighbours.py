"""The nearest neighbours of test rows, for the classifier and the regressor `knn`."""

from math import isqrt
from typing import Literal

from fuzzysel.core.arrays import TIE_TOLERANCE, FloatArray, IntArray
from fuzzysel.core.labeled_data import FeatureMatrix
from fuzzysel.measures.neighbours import count_prefix_votes
from fuzzysel.preprocessing.scaling import compute_column_bounds, scale_min_max

# Of squared distances. It covers the rounding errors of a column whose offset is a million times its spacing.
_RELATIVE_TOLERANCE = 1e-8


def resolve_neighbour_count(k: int | Literal["sqrt"], n_rows: int) -> int:
    """Convert the parameter `k` to a count of at most `n_rows`."""
    return isqrt(n_rows) if k == "sqrt" else min(int(k), n_rows)


def count_neighbour_votes(
    train: FeatureMatrix,
    test: FeatureMatrix,
    order: IntArray,
    sizes: IntArray,
    labels: IntArray,
    weights: FloatArray,
    *,
    k: int,
    scale: bool,
    invariant: bool,
    divide_ties: bool = True,
) -> FloatArray:
    """Sum the `weights` of each test row's `k` nearest rows of `train` by their `labels`, for each prefix of `order`.

    `scale` and `invariant` are the parameters of `knn`. The result has shape (n_sizes, n_test, n_labels).
    """
    train_columns = train.memoize(scale_min_max) if scale else train.columns
    test_columns = test.memoize(scale_min_max, train) if scale else test.columns
    absolute_tolerance = TIE_TOLERANCE
    if invariant and not scale:
        absolute_tolerance *= train.memoize(_compute_smallest_range) ** 2
    return count_prefix_votes(
        train_columns,
        test_columns,
        train.levels,
        order,
        sizes,
        labels,
        weights,
        int(labels.max()) + 1,
        k,
        divide_ties,
        _RELATIVE_TOLERANCE if invariant else 0.0,
        absolute_tolerance,
    )


def _compute_smallest_range(train: FeatureMatrix) -> float:
    """Return the smallest range of a column that is not constant, capped at 1."""
    low, high = train.memoize(compute_column_bounds)
    return float((high - low).min(where=high > low, initial=1.0))
