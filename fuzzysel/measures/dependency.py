"""Maji's dependency γ of one partition on another (eqs. 3, 11 and 12).

For fuzzy partitions ``F`` and ``Q``, each of shape (n_sets, n_rows)::

    L = np.maximum(1 - F[:, None], Q).min(axis=2).max(axis=1)  # the lower approximation of each set of F
    gamma = np.minimum(F, L[:, None]).max(axis=0).mean()

The fuzzy partitions of all features are concatenated in one matrix `sets` of shape (n_rows, n_sets), in which
feature f has the columns ``starts[f]:starts[f + 1]``. Empty sets may follow as padding for the last SIMD vector.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from fuzzysel.core.arrays import (
    BoolArray,
    CodeArray,
    FloatArray,
    IntArray,
    compile_kernel,
    compile_simd_kernel,
    gen_batches,
    parallel_map,
)

_FEATURES_PER_BATCH = 256


def compute_class_dependencies(
    sets: FloatArray, starts: IntArray, picked: Sequence[int], y: IntArray
) -> FloatArray:
    """Compute γ of the class on the features `picked` plus each feature in turn.

    Parameters
    ----------
    sets : ndarray of shape (n_rows, n_sets)
    starts : ndarray of shape (n_features + 1,)
    picked : sequence of int
    y : ndarray of shape (n_rows,)

    Returns
    -------
    dependencies : ndarray of shape (n_features,)
    """
    n_rows = len(y)
    n_classes = int(y.max()) + 1
    n_features = len(starts) - 1
    partitions = [np.ascontiguousarray(sets[:, starts[f] : starts[f + 1]].T) for f in picked]

    def compute_batch(bounds: tuple[int, int]) -> FloatArray:
        start, stop = bounds
        first_set = starts[start]
        stop_set = starts[stop] if stop < n_features else None  # the last batch includes the padding
        batch_sets = np.ascontiguousarray(sets[:, first_set:stop_set])
        scores = np.zeros_like(batch_sets)
        floors = np.zeros(n_rows)
        for rows, degrees in _iter_intersections(partitions, np.arange(n_rows), np.ones(n_rows)):
            lower = _compute_crisp_lower_approximations(batch_sets, rows, degrees, y, n_classes)
            _update_scores(rows, degrees, lower, scores, floors)
        return _average_positive_regions(batch_sets, scores, floors, starts[start : stop + 1] - first_set)

    return np.concatenate(parallel_map(compute_batch, gen_batches(n_features, _FEATURES_PER_BATCH)))


def compute_partition_dependencies(other: FloatArray, sets: FloatArray, starts: IntArray) -> FloatArray:
    """Compute γ of the fuzzy partition `other` on each single feature.

    Parameters
    ----------
    other : ndarray of shape (n_rows, n_other_sets)
    sets : ndarray of shape (n_rows, n_sets)
    starts : ndarray of shape (n_features + 1,)

    Returns
    -------
    dependencies : ndarray of shape (n_features,)
    """
    n_rows = len(sets)
    lower = _compute_fuzzy_lower_approximations(sets, np.ascontiguousarray(other))
    scores = np.tile(lower, (n_rows, 1))
    return _average_positive_regions(sets, scores, np.zeros(n_rows), starts)


@compile_simd_kernel
def _average_positive_regions(
    sets: FloatArray, scores: FloatArray, floors: FloatArray, starts: IntArray
) -> FloatArray:
    """Compute, for each feature f, the mean membership of its positive region.

    In NumPy::

        clipped = np.minimum(sets, np.maximum(scores, floors[:, None]))
        means[f] = clipped[:, starts[f] : starts[f + 1]].max(axis=1).mean()
    """
    means = np.zeros(len(starts) - 1)
    clipped = np.empty(sets.shape[1])
    for row, floor in enumerate(floors):
        for j in range(len(clipped)):
            clipped[j] = min(sets[row, j], max(scores[row, j], floor))
        for f in range(len(means)):
            membership = 0.0
            set_index = np.uint64(starts[f])
            while set_index < np.uint64(starts[f + 1]):
                membership = max(membership, clipped[set_index])
                set_index += np.uint64(1)
            means[f] += membership * (1 / len(scores))
    return means


def _iter_intersections(
    partitions: Sequence[FloatArray], rows: IntArray, degrees: FloatArray
) -> Iterator[tuple[IntArray, FloatArray]]:
    """Yield each non-empty intersection of one set from every partition, as its rows and their degrees."""
    if not partitions:
        yield rows, degrees
        return
    for memberships in partitions[0]:
        common_rows, common_degrees = _intersect_sets(rows, degrees, memberships)
        if len(common_rows):
            yield from _iter_intersections(partitions[1:], common_rows, common_degrees)


@compile_simd_kernel
def _intersect_sets(
    rows: IntArray, degrees: FloatArray, memberships: FloatArray
) -> tuple[IntArray, FloatArray]:
    """Return `rows` and ``np.minimum(degrees, memberships[rows])``, where ``memberships[rows] > 0``."""
    common_rows = np.empty_like(rows)
    common_degrees = np.empty_like(degrees)
    count = np.uint64(0)
    for index, row in enumerate(rows):
        common_rows[count] = row
        common_degrees[count] = min(degrees[index], memberships[row])
        count += np.uint64(memberships[row] > 0)
    return common_rows[:count], common_degrees[:count]


@compile_simd_kernel
def _compute_crisp_lower_approximations(
    sets: FloatArray, rows: IntArray, degrees: FloatArray, y: IntArray, n_classes: int
) -> FloatArray:
    """Compute L against crisp classes, for the intersection of (`rows`, `degrees`) with each of `sets`.

    L is 1 minus the second largest of the classes' maximum memberships. An L above every degree clips none of
    them, so its exact value is irrelevant, and the rows that could only yield such an L are skipped.
    """
    n_sets = sets.shape[1]
    max_degree = 0.0
    for degree in degrees:
        max_degree = max(max_degree, degree)
    class_maxima = np.zeros((n_classes, n_sets))
    lower = np.empty(n_sets)
    for index, row in enumerate(rows):
        degree = degrees[index]
        c = y[row]
        if 1 - degree < max_degree:
            for j in range(n_sets):
                class_maxima[c, j] = max(class_maxima[c, j], min(degree, sets[row, j]))
    for j in range(n_sets):
        largest = 0.0
        second_largest = 0.0
        for c in range(n_classes):
            second_largest = max(second_largest, min(largest, class_maxima[c, j]))
            largest = max(largest, class_maxima[c, j])
        lower[j] = 1 - second_largest
    return lower


@compile_simd_kernel
def _compute_fuzzy_lower_approximations(sets: FloatArray, other: FloatArray) -> FloatArray:
    """Compute L of each set: ``np.maximum(1 - sets[:, :, None], other[:, None]).min(axis=0).max(axis=1)``."""
    n_sets = sets.shape[1]
    lower = np.zeros(n_sets)
    minima = np.empty(n_sets)
    for k in range(other.shape[1]):
        minima.fill(1.0)
        for row in range(len(sets)):
            degree = other[row, k]
            for j in range(n_sets):
                minima[j] = min(minima[j], max(1 - sets[row, j], degree))
        for j in range(n_sets):
            lower[j] = max(lower[j], minima[j])
    return lower


@compile_simd_kernel
def _update_scores(
    rows: IntArray, degrees: FloatArray, lower: FloatArray, scores: FloatArray, floors: FloatArray
) -> None:
    """Raise the scores of `rows` to at least ``np.minimum(degrees[:, None], lower)``.

    A row's effective scores are ``np.maximum(scores[row], floors[row])``. A degree that no L clips raises all of
    them equally, so it updates only the floor.
    """
    min_lower = 1.0
    for value in lower:
        min_lower = min(min_lower, value)
    for index, row in enumerate(rows):
        degree = degrees[index]
        floors[row] = max(floors[row], min(degree, min_lower))
        if degree > floors[row]:
            for j in range(len(lower)):
                scores[row, j] = max(scores[row, j], min(degree, lower[j]))


@compile_kernel
def _split_blocks(
    feature_codes: CodeArray, n_levels: int, rows: IntArray, blocks: CodeArray, y: IntArray
) -> tuple[NDArray[np.uint64], BoolArray]:
    """Split `blocks` by one feature. Return each row's cell, and whether each cell contains several classes."""
    cells = np.empty(len(rows), np.uint64)
    n_cells = 0
    for i, row in enumerate(rows):
        cells[i] = blocks[i] * np.uint64(n_levels) + feature_codes[np.uint64(row)]
        n_cells = max(n_cells, int(np.int64(cells[i])) + 1)
    last_labels = np.empty(n_cells, np.intp)
    is_impure = np.zeros(n_cells, np.bool_)
    for i, row in enumerate(rows):
        last_labels[cells[i]] = y[np.uint64(row)]
    for i, row in enumerate(rows):
        is_impure[cells[i]] |= last_labels[cells[i]] != y[np.uint64(row)]
    return cells, is_impure


@compile_kernel
def count_positive_region(
    codes: CodeArray, levels: IntArray, rows: IntArray, blocks: CodeArray, y: IntArray, candidates: IntArray
) -> FloatArray:
    """Count the `rows` that lie in a single-class block after each candidate splits `blocks` (eq. 3's numerator).

    Parameters
    ----------
    codes : ndarray of shape (n_features, n_rows)
    levels : ndarray of shape (n_features,)
    rows, blocks : ndarray of shape (n_boundary_rows,)
        Indices of the rows in the boundary region, and the equivalence class of each.
    y : ndarray of shape (n_rows,)
    candidates : ndarray of shape (n_candidates,)

    Returns
    -------
    counts : ndarray of shape (n_candidates,)
    """
    counts = np.zeros(len(candidates))
    for index, f in enumerate(candidates):
        cells, is_impure = _split_blocks(codes[f], levels[f], rows, blocks, y)
        n_impure_rows = 0
        for cell in cells:
            n_impure_rows += is_impure[cell]
        counts[index] = len(rows) - n_impure_rows
    return counts


@compile_kernel
def refine_boundary_region(
    code: CodeArray, n_levels: int, rows: IntArray, blocks: CodeArray, y: IntArray
) -> tuple[IntArray, CodeArray]:
    """Split `blocks` by one feature's `code`, of shape (n_rows,), and drop the single-class blocks.

    Returns
    -------
    rows, blocks : ndarray of shape (n_remaining_rows,)
        The new boundary region, as `count_positive_region` takes it. Blocks are renumbered from 0.
    """
    cells, is_impure = _split_blocks(code, n_levels, rows, blocks, y)
    block_numbers = np.cumsum(is_impure)
    count = np.uint64(0)
    new_rows = np.empty_like(rows)
    new_blocks = np.empty_like(blocks)
    for i, cell in enumerate(cells):
        new_rows[count] = rows[i]
        new_blocks[count] = block_numbers[cell] - 1
        count += np.uint64(is_impure[cell])
    return new_rows[:count], new_blocks[:count]
