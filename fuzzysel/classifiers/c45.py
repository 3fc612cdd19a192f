"""C4.5 (Quinlan 1993), as Weka's J48 runs it at its defaults."""

from collections import deque
from dataclasses import dataclass
from statistics import NormalDist
from typing import Annotated

import numpy as np
from pydantic import Field

from fuzzysel.classifiers.base import (
    Predictor,
    ProbabilisticClassifier,
    normalize_class_scores,
    select_best_classes,
)
from fuzzysel.classifiers.c45_growing import FEATURE, FIRST_CHILD, N_BRANCHES, grow_tree
from fuzzysel.classifiers.c45_pruning import find_leaves, prune_tree
from fuzzysel.core.arrays import FloatArray, IntArray
from fuzzysel.core.component import PositiveInt
from fuzzysel.core.labeled_data import FeatureMatrix, LabeledData, Predictions
from fuzzysel.measures.information import make_k_log_k_table


@dataclass(frozen=True)
class C45Tree:
    """A pruned tree, which is a `Predictor`. Pruned nodes remain in the arrays, but are unreachable.

    Attributes
    ----------
    features : ndarray of shape (n_selected,)
        The column index for each feature index in `nodes`.
    nodes : ndarray of shape (n_nodes, 3)
        Each node's feature, first child and number of branches (0 for a leaf).
    thresholds : ndarray of shape (n_nodes,)
        Values up to the threshold go to the first child. NaN where a node branches on categories.
    class_counts : ndarray of shape (n_nodes, n_classes)
        The class counts of each node's training rows. An empty leaf has those of its parent.
    class_order : ndarray of shape (n_classes,)
        The class indices in their order of priority in a tied leaf.
    """

    features: IntArray
    nodes: IntArray
    thresholds: FloatArray
    class_counts: FloatArray
    class_order: IntArray

    def __call__(self, test: FeatureMatrix, return_scores: bool) -> Predictions:
        leaves = find_leaves(test.columns[self.features], self.nodes, self.thresholds)
        counts = self.class_counts[leaves]
        labels = select_best_classes(counts, self.class_order)
        return Predictions(labels, normalize_class_scores(counts) if return_scores else None)

    def list_splits(self) -> list[tuple[int, float, int]]:
        """List the column index, threshold and number of branches of each internal node, breadth first."""
        splits = []
        queue = deque([0])
        while queue:
            node = queue.popleft()
            n_branches = int(self.nodes[node, N_BRANCHES])
            if n_branches:
                column = int(self.features[self.nodes[node, FEATURE]])
                splits.append((column, float(self.thresholds[node]), n_branches))
                first_child = self.nodes[node, FIRST_CHILD]
                queue.extend(range(first_child, first_child + n_branches))
        return splits


class C45(ProbabilisticClassifier):
    """A gain-ratio tree, collapsed and then pruned by pessimistic error, with subtree raising.

    Parameters
    ----------
    confidence : float in (0, 0.5], default=0.25
        The confidence factor of the error estimate. Lower values prune more.
    min_rows : int, default=2
        At least two branches of each split must have this many rows.
    nominal : str, int, iterable of str or int, or None, default=None
        The names or indices of nominal columns, besides those whose dtype is nominal.
    invariant : bool, default=True
        Whether predictions are independent of row order, class names and units. False is exactly J48, which
        never separates values within 1e-5 of each other, and predicts the first class in a tied leaf.

    Notes
    -----
    The split with the best gain ratio among those of at least average gain is taken, with the MDL correction for
    numbers. Unlike J48, it imputes missing values first.

    Examples
    --------
    >>> X = [[0], [1], [2], [7], [8], [9]]
    >>> y = ["a", "a", "a", "b", "b", "b"]
    >>> C45().fit(X, y).predict([[1], [8]]).tolist()
    ['a', 'b']
    """

    confidence: Annotated[float, Field(gt=0, le=0.5)] = 0.25
    min_rows: PositiveInt = 2

    accepts_categorical = True
    order_dependent = True

    def fit_predictor(self, train: LabeledData, features: IntArray) -> Predictor:
        columns = train.columns[features]
        levels = train.levels[features]
        k_log_k = make_k_log_k_table(train.n_rows)
        sorted_rows = np.argsort(columns).astype(np.uint32)
        nodes, thresholds, errors = grow_tree(
            columns, levels, sorted_rows, train.y, train.n_classes, self.min_rows, k_log_k, not self.invariant
        )
        z = NormalDist().inv_cdf(1 - self.confidence)
        class_counts = prune_tree(
            columns, train.y, train.n_classes, nodes, thresholds, errors, float(self.confidence), z
        )
        return C45Tree(features, nodes, thresholds, class_counts, self._compute_class_order(train, features))
