"""Collapsing and pruning a C4.5 tree, and routing rows to its leaves."""

from math import isnan, sqrt

import numpy as np

from fuzzysel.classifiers.c45_growing import FEATURE, FIRST_CHILD, N_BRANCHES, WEKA_TOLERANCE
from fuzzysel.core.arrays import FloatArray, IntArray, compile_kernel

_PRUNING_MARGIN = 0.1  # as in J48, a simpler tree is preferred unless it has this many more estimated errors


@compile_kernel
def estimate_pessimistic_error(n: float, errors: float, confidence: float, z: float) -> float:
    """Estimate the errors of a leaf with `n` rows and `errors` training errors, as an upper binomial bound.

    `z` is the standard normal quantile of `1 - confidence`.
    """
    if n == 0:
        return 0.0
    if errors == 0:
        error_rate: float = 1 - confidence ** (1 / n)
        return n * error_rate
    f = (errors + 0.5) / n
    return n * (f + z * z / (2 * n) + z * sqrt(f / n - f * f / n + z * z / (4 * n * n))) / (1 + z * z / n)


@compile_kernel
def _find_branch(columns: FloatArray, nodes: IntArray, thresholds: FloatArray, node: int, row: int) -> int:
    value = columns[nodes[node, FEATURE], row]
    return int(value) if isnan(thresholds[node]) else int(value > thresholds[node])


@compile_kernel
def _find_leaf(columns: FloatArray, nodes: IntArray, thresholds: FloatArray, node: int, row: int) -> int:
    """Return the leaf of `row` below `node`, or the internal node that has no branch for its category."""
    while nodes[node, N_BRANCHES]:
        branch = _find_branch(columns, nodes, thresholds, node, row)
        if branch >= nodes[node, N_BRANCHES]:
            break
        node = nodes[node, FIRST_CHILD] + branch
    return node


@compile_kernel
def find_leaves(columns: FloatArray, nodes: IntArray, thresholds: FloatArray) -> IntArray:
    """Return the index of the node that predicts each row of `columns`, which has shape (n_features, n_rows)."""
    leaves = np.zeros(columns.shape[1], np.intp)
    for row in range(len(leaves)):
        leaves[row] = _find_leaf(columns, nodes, thresholds, leaves[row], row)
    return leaves


@compile_kernel
def _estimate_leaf_error(class_counts: FloatArray, confidence: float, z: float) -> float:
    n_rows = 0.0
    majority_count = 0.0
    for count in class_counts:
        n_rows += count
        majority_count = max(majority_count, count)
    return estimate_pessimistic_error(n_rows, n_rows - majority_count, confidence, z)


@compile_kernel
def prune_tree(
    columns: FloatArray,
    y: IntArray,
    n_classes: int,
    nodes: IntArray,
    thresholds: FloatArray,
    errors: IntArray,
    confidence: float,
    z: float,
) -> FloatArray:
    """Collapse and prune a tree in place, in post-order.

    Parameters
    ----------
    columns : ndarray of shape (n_features, n_rows)
    y : ndarray of shape (n_rows,)
    n_classes : int
    nodes, thresholds, errors : ndarray
        The results of `grow_tree`. They are modified.
    confidence, z : float
        As in `estimate_pessimistic_error`.

    Returns
    -------
    class_counts : ndarray of shape (n_nodes, n_classes)
        The class counts of each node's training rows. An empty leaf has those of its parent.
    """
    n_rows = len(y)
    n_nodes = len(nodes)
    # Collapse each subtree that makes no fewer training errors than its root would as a leaf.
    for node in range(n_nodes - 1, -1, -1):
        child_errors = 0
        for child in range(nodes[node, FIRST_CHILD], nodes[node, FIRST_CHILD] + nodes[node, N_BRANCHES]):
            child_errors += errors[child]
        if child_errors >= errors[node]:
            nodes[node, N_BRANCHES] = 0
        elif nodes[node, N_BRANCHES]:
            errors[node] = child_errors

    class_counts = np.zeros((n_nodes, n_classes))
    raised_counts = np.zeros((n_nodes, n_classes))
    estimated_errors = np.zeros(n_nodes)
    # A node's rows are `rows[starts[node] : stops[node]]`.
    rows = np.arange(n_rows)
    starts = np.zeros(n_nodes, np.intp)
    stops = np.zeros(n_nodes, np.intp)
    buffer = np.empty(n_rows, np.intp)
    stack = np.zeros(n_nodes, np.intp)
    is_partitioned = np.zeros(n_nodes, np.intp)
    stops[0] = n_rows
    top = 0
    while top >= 0:
        node = stack[top]
        start = starts[node]
        stop = stops[node]
        first_child = nodes[node, FIRST_CHILD]
        child_stop = first_child + nodes[node, N_BRANCHES]
        has_children = child_stop > first_child

        if not is_partitioned[
            node
        ]:  # first visit: count the node's rows, and partition them among its children
            if stop > start:
                class_counts[node].fill(0.0)
            for child in range(first_child, child_stop):
                stops[child] = 0  # first the child's size, then its write index, and finally its stop
            for row in rows[start:stop]:
                class_counts[node, y[row]] += 1
                if has_children:
                    stops[first_child + _find_branch(columns, nodes, thresholds, node, row)] += 1
            child_start = start
            for child in range(first_child, child_stop):
                starts[child] = child_start
                child_start += stops[child]
                stops[child] = starts[child]
                is_partitioned[child] = 0
                for class_index in range(n_classes):
                    class_counts[child, class_index] = class_counts[node, class_index]
                top += 1
                stack[top] = child
            if has_children:
                for row in rows[start:stop]:
                    child = first_child + _find_branch(columns, nodes, thresholds, node, row)
                    buffer[stops[child]] = row
                    stops[child] += 1
                for i in range(start, stop):
                    rows[i] = buffer[i]
            is_partitioned[node] = 1
            continue

        # Second visit: compare the node as a leaf, its subtree, and its largest child raised to replace it.
        leaf_error = _estimate_leaf_error(class_counts[node], confidence, z) if stop > start else 0.0
        subtree_error = 0.0
        raised_error = 0.0
        largest_child = first_child
        for child in range(first_child, child_stop):
            subtree_error += estimated_errors[child]
            if stops[child] - starts[child] >= stops[largest_child] - starts[largest_child]:
                largest_child = child
        if has_children:
            for i in range(start, stop):
                buffer[i] = _find_leaf(columns, nodes, thresholds, largest_child, rows[i])
                raised_counts[buffer[i], y[rows[i]]] += 1
            for i in range(start, stop):
                raised_error += _estimate_leaf_error(raised_counts[buffer[i]], confidence, z)
                raised_counts[buffer[i]].fill(0.0)  # so that each leaf is added once
        if (
            not has_children
            or leaf_error <= min(subtree_error, raised_error) + _PRUNING_MARGIN + WEKA_TOLERANCE
        ):
            nodes[node, N_BRANCHES] = 0
            estimated_errors[node] = leaf_error
            top -= 1
        elif raised_error <= subtree_error + _PRUNING_MARGIN + WEKA_TOLERANCE:
            # Raise the largest child, and prune it again with all of this node's rows.
            for field in range(3):
                nodes[node, field] = nodes[largest_child, field]
            thresholds[node] = thresholds[largest_child]
            is_partitioned[node] = 0
        else:
            estimated_errors[node] = subtree_error
            top -= 1
    return class_counts
