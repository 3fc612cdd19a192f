"""Growing a C4.5 tree. Each feature's rows are sorted once, and stay sorted as the nodes partition them."""

from math import log2

import numpy as np

from fuzzysel.core.arrays import CodeArray, FloatArray, IntArray, compile_kernel

# The columns of a tree's `nodes`.
FEATURE = 0
FIRST_CHILD = 1
N_BRANCHES = 2

# The columns of `candidates`, which holds each feature's best split of one node.
_GAIN = 0
_SPLIT_INFORMATION = 1
_CUT = 2  # 0 if the feature has no valid split

# These are the constants of Weka's J48.
WEKA_TOLERANCE = 1e-6  # in comparisons
_MIN_VALUE_SPACING = 1e-5  # with absolute tolerances, closer values are never separated
_MEAN_GAIN_TOLERANCE = 1e-3
_MAX_CATEGORY_FRACTION = 0.3  # a feature with this many categories per row is excluded from the mean gain
# Each side of a numeric split needs this fraction of the node's rows per class, up to the cap.
_MIN_BRANCH_FRACTION = 0.1
_MIN_BRANCH_ROWS_CAP = 25.0


@compile_kernel
def _evaluate_numeric_split(
    x: FloatArray,
    rows: CodeArray,
    y: IntArray,
    class_counts: IntArray,
    min_branch_rows: float,
    min_spacing: float,
    k_log_k: FloatArray,
    branch_counts: IntArray,
) -> tuple[float, float, int]:
    """Find the best binary split of `rows`, which are sorted by `x`, between values over `min_spacing` apart.

    Return its gain after the MDL correction, the entropy of the branch sizes, and the number of rows left of the
    cut; or zeros if there is no valid split. `branch_counts` is a scratch buffer of shape (2, n_classes).
    """
    n = len(rows)
    count_terms = 0.0  # the sum of k_log_k over `branch_counts`
    for class_index, count in enumerate(class_counts):
        branch_counts[0, class_index] = 0
        branch_counts[1, class_index] = count
        count_terms += k_log_k[count]
    parent_bits = k_log_k[n] - count_terms
    best_gain = 0.0
    cut = 0
    n_cuts = 0
    value = x[rows[0]]
    for i in range(1, n):
        # Unsigned indices compile without a check for negative values.
        label = np.uint64(y[rows[i - 1]])
        left = np.uint64(branch_counts[0, label])
        right = np.uint64(branch_counts[1, label] - 1)
        count_terms += (
            k_log_k[left + np.uint64(1)] - k_log_k[left] + k_log_k[right] - k_log_k[right + np.uint64(1)]
        )
        branch_counts[0, label] += 1
        branch_counts[1, label] = right
        previous_value = value
        value = x[rows[i]]
        if previous_value + min_spacing < value and min(i, n - i) > min_branch_rows - WEKA_TOLERANCE:
            n_cuts += 1
            gain = parent_bits - (k_log_k[i] + k_log_k[n - i] - count_terms)
            if gain > best_gain + WEKA_TOLERANCE * n:
                best_gain = gain
                cut = i
    if cut == 0 or best_gain - log2(n_cuts) < WEKA_TOLERANCE * n:
        return 0.0, 0.0, 0
    corrected_gain = (best_gain - log2(n_cuts)) / n
    split_information = (k_log_k[n] - k_log_k[cut] - k_log_k[n - cut]) / n
    return corrected_gain, split_information, cut


@compile_kernel
def _evaluate_nominal_split(
    x: FloatArray,
    rows: CodeArray,
    y: IntArray,
    class_counts: IntArray,
    min_branch_rows: int,
    k_log_k: FloatArray,
    branch_counts: IntArray,
) -> tuple[float, float, int]:
    """Evaluate one branch per category, as `_evaluate_numeric_split`. The last value is 1 if it is valid, else 0."""
    n = len(rows)
    n_large_branches = 0
    start = 0
    gain = k_log_k[n]
    split_information = k_log_k[n]
    for class_index, count in enumerate(class_counts):
        branch_counts[0, class_index] = 0
        gain -= k_log_k[count]
    for i in range(1, n + 1):
        branch_counts[0, y[rows[i - 1]]] += 1
        if i == n or x[rows[i]] != x[rows[start]]:
            for class_index in range(len(class_counts)):
                gain += k_log_k[branch_counts[0, class_index]]
                branch_counts[0, class_index] = 0
            branch_size = i - start
            gain -= k_log_k[branch_size]
            split_information -= k_log_k[branch_size]
            n_large_branches += branch_size >= min_branch_rows
            start = i
    return gain / n, split_information / n, 1 if n_large_branches >= 2 else 0


@compile_kernel
def _select_feature(candidates: FloatArray, is_averaged: IntArray) -> int:
    """Return the feature with the highest gain ratio among those with at least the mean gain, or -1 if none."""
    total_gain = 0.0
    n_averaged = 0.0
    for feature in range(len(candidates)):
        if candidates[feature, _CUT] and is_averaged[feature]:
            total_gain += candidates[feature, _GAIN]
            n_averaged += 1
    best_feature = -1
    best_ratio = 0.0
    for feature in range(len(candidates) if n_averaged else 0):
        gain = candidates[feature, _GAIN]
        if candidates[feature, _CUT] and gain >= total_gain / n_averaged - _MEAN_GAIN_TOLERANCE:
            gain_ratio = gain / candidates[feature, _SPLIT_INFORMATION]
            if gain_ratio > best_ratio + WEKA_TOLERANCE:
                best_feature = feature
                best_ratio = gain_ratio
    return best_feature


@compile_kernel
def grow_tree(
    columns: FloatArray,
    levels: IntArray,
    sorted_rows: CodeArray,
    y: IntArray,
    n_classes: int,
    min_rows: int,
    k_log_k: FloatArray,
    absolute_tolerances: bool,
) -> tuple[IntArray, FloatArray, IntArray]:
    """Grow an unpruned tree, breadth first.

    Parameters
    ----------
    columns : ndarray of shape (n_features, n_rows)
    levels : ndarray of shape (n_features,)
        Each feature's number of categories, or 0 if it is numeric.
    sorted_rows : ndarray of uint32 of shape (n_features, n_rows)
        `argsort(columns)`. It is overwritten.
    y : ndarray of shape (n_rows,)
    n_classes : int
    min_rows : int
        At least two branches of each split must have this many rows.
    k_log_k : ndarray
        The result of `make_k_log_k_table(n_rows)`.
    absolute_tolerances : bool
        Whether feature values are compared with J48's tolerances, which depend on their unit.

    Returns
    -------
    nodes : ndarray of shape (n_nodes, 3)
    thresholds : ndarray of shape (n_nodes,)
        These two are described in `C45Tree`.
    errors : ndarray of shape (n_nodes,)
        The number of training errors that each node would make as a leaf.
    """
    n_features, n_rows = columns.shape
    min_spacing = _MIN_VALUE_SPACING if absolute_tolerances else 0.0
    is_averaged = np.empty(n_features, np.intp)
    n_averaged = 0
    max_branches = 2
    for feature in range(n_features):
        is_averaged[feature] = levels[feature] < _MAX_CATEGORY_FRACTION * n_rows
        n_averaged += is_averaged[feature]
        max_branches = max(max_branches, levels[feature])
    if n_averaged == 0:
        is_averaged.fill(1)

    max_nodes = 1 + n_rows * max_branches  # most of these pages are never written, and so never committed
    nodes = np.empty((max_nodes, 3), np.intp)
    thresholds = np.empty(max_nodes)
    errors = np.empty(max_nodes, np.intp)
    # A node's rows are `sorted_rows[:, starts[node] : stops[node]]`.
    starts = np.empty(max_nodes, np.intp)
    stops = np.empty(max_nodes, np.intp)
    class_counts = np.empty(n_classes, np.intp)
    branch_counts = np.empty((2, n_classes), np.intp)
    candidates = np.empty((n_features, 3))
    row_branches = np.empty(n_rows, np.uint32)
    row_buffer = np.empty(n_rows, np.uint32)
    branch_sizes = np.empty(max_branches, np.intp)
    write_indices = np.empty(max_branches, np.intp)

    starts[0] = 0
    stops[0] = n_rows
    node = -1
    n_nodes = 1
    while node + 1 < n_nodes:
        # Initialise the next node as a leaf.
        node += 1
        start = starts[node]
        stop = stops[node]
        majority_count = 0
        class_counts.fill(0)
        for row in sorted_rows[0, start:stop]:
            class_counts[y[row]] += 1
            majority_count = max(majority_count, class_counts[y[row]])
        errors[node] = stop - start - majority_count
        nodes[node, FEATURE] = 0
        nodes[node, FIRST_CHILD] = 0
        nodes[node, N_BRANCHES] = 0
        thresholds[node] = np.nan
        if stop - start < 2 * min_rows or errors[node] == 0:
            continue

        # Select its split.
        min_branch_rows = min(_MIN_BRANCH_FRACTION * (stop - start) / n_classes, _MIN_BRANCH_ROWS_CAP)
        min_branch_rows = max(min_branch_rows, float(min_rows))
        for feature in range(n_features):
            rows = sorted_rows[feature, start:stop]
            if levels[feature]:
                gain, split_information, cut = _evaluate_nominal_split(
                    columns[feature], rows, y, class_counts, min_rows, k_log_k, branch_counts
                )
            else:
                gain, split_information, cut = _evaluate_numeric_split(
                    columns[feature],
                    rows,
                    y,
                    class_counts,
                    min_branch_rows,
                    min_spacing,
                    k_log_k,
                    branch_counts,
                )
            candidates[feature, _GAIN] = gain
            candidates[feature, _SPLIT_INFORMATION] = split_information
            candidates[feature, _CUT] = cut
        best_feature = _select_feature(candidates, is_averaged)
        if best_feature < 0:
            continue
        x = columns[best_feature]
        rows = sorted_rows[best_feature, start:stop]
        n_branches = max(levels[best_feature], 2)
        if not levels[best_feature]:  # the threshold is the largest training value up to the midpoint
            cut = int(candidates[best_feature, _CUT])
            lower = x[rows[cut - 1]]
            upper = x[rows[cut]]
            tolerance = WEKA_TOLERANCE if absolute_tolerances else WEKA_TOLERANCE * (upper - lower)
            midpoint = (lower + upper) / 2 + tolerance
            threshold = lower
            for value in x:
                threshold = max(threshold, value if value <= midpoint and value < upper else threshold)
            thresholds[node] = threshold

        # Create its children.
        branch_sizes.fill(0)
        for row in rows:
            if levels[best_feature]:
                row_branches[row] = x[row]
            else:
                row_branches[row] = x[row] > thresholds[node]
            branch_sizes[row_branches[row]] += 1
        nodes[node, FEATURE] = best_feature
        nodes[node, FIRST_CHILD] = n_nodes
        nodes[node, N_BRANCHES] = n_branches
        for branch in range(n_branches):
            child = n_nodes + branch
            starts[child] = stops[child - 1] if branch else start
            stops[child] = starts[child] + branch_sizes[branch]

        # Partition each feature's rows among them. The partition is stable, so the rows stay sorted.
        for feature in range(n_features):
            for branch in range(n_branches):
                write_indices[branch] = starts[n_nodes + branch] - start
            rows = sorted_rows[feature, start:stop]
            for row in rows:
                row_buffer[np.uint64(write_indices[row_branches[row]])] = row
                write_indices[row_branches[row]] += 1
            for i in range(len(rows)):
                rows[i] = row_buffer[i]
        n_nodes += n_branches
    return nodes[:n_nodes].copy(), thresholds[:n_nodes].copy(), errors[:n_nodes].copy()
