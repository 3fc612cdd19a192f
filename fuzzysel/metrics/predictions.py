"""Held-out predictions, from which every metric and test is derived."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzysel.core.arrays import FloatArray, IntArray, compile_kernel
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.splits import Split


@dataclass(frozen=True)
class HeldOutIndex:
    """The test rows of all the splits, concatenated in the order of the splits.

    Attributes
    ----------
    row_indices : ndarray of shape (n_held_out,)
        Each test row's index in the dataset.
    y_true : ndarray of shape (n_held_out,)
        Each test row's class, or its value of a continuous target.
    split_offsets : ndarray of shape (n_splits + 1,)
        Split ``i`` occupies ``split_offsets[i]:split_offsets[i + 1]``.
    repeat_ids : ndarray of shape (n_splits,)
        Each split's repeat.
    n_classes : int
        The number of classes in the dataset, or 0 if its target is continuous.
    """

    row_indices: IntArray
    y_true: NDArray[Any]
    split_offsets: IntArray
    repeat_ids: IntArray
    n_classes: int

    @classmethod
    def from_splits(cls, data: LabeledData, splits: list[Split]) -> HeldOutIndex:
        """Build the index of the test rows of `splits`."""
        row_indices = np.concatenate([split.test for split in splits])
        split_offsets = np.cumsum([0, *(len(split.test) for split in splits)])
        repeat_ids = np.array([split.repeat_index for split in splits])
        return cls(row_indices, data.y[row_indices], split_offsets, repeat_ids, data.target.n_scores)

    @classmethod
    def from_labels(cls, y_true: NDArray[Any], n_classes: int) -> HeldOutIndex:
        """Build the index of a single split that tests every row of `y_true`."""
        n_rows = len(y_true)
        return cls(np.arange(n_rows), y_true, np.array([0, n_rows]), np.zeros(1, np.intp), n_classes)

    @property
    def n_splits(self) -> int:
        return len(self.repeat_ids)

    @cached_property
    def split_ids(self) -> IntArray:
        """Each test row's split, of shape (n_held_out,)."""
        return np.repeat(np.arange(self.n_splits), np.diff(self.split_offsets))

    @cached_property
    def splits_by_repeat(self) -> list[IntArray]:
        """The indices of the splits of each repeat."""
        repeat_starts = np.flatnonzero(np.diff(self.repeat_ids)) + 1
        return np.split(np.arange(self.n_splits), repeat_starts)

    @cached_property
    def has_missing_class(self) -> bool:
        """Whether some split tests no row of a class that another split of its repeat does test."""
        is_tested = np.zeros((self.n_splits, self.n_classes), bool)
        is_tested[self.split_ids, self.y_true] = True
        for splits in self.splits_by_repeat:
            if len(splits) > 1 and (is_tested[splits] != is_tested[splits[0]]).any():
                return True
        return False

    def get_split_indices(self, splits: IntArray) -> IntArray:
        """Return the indices into `row_indices` and `y_true` of the test rows of `splits`."""
        if len(splits) == 1:
            return np.arange(self.split_offsets[splits[0]], self.split_offsets[splits[0] + 1])
        starts = self.split_offsets[splits]
        lengths = self.split_offsets[1:][splits] - starts
        output_starts = np.cumsum(lengths) - lengths
        return np.asarray(np.arange(lengths.sum()) + np.repeat(starts - output_starts, lengths))


@dataclass(frozen=True)
class OutOfFoldPredictions:
    """The held-out predictions of one selector and one model.

    Attributes
    ----------
    held_out : HeldOutIndex
        The test rows.
    labels : ndarray of shape (n_held_out, n_sizes)
        The predicted class or value at each subset size.
    scores : ndarray of shape (n_held_out, n_sizes, n_classes), optional
        The classifier's scores, if a metric needs them.
    """

    held_out: HeldOutIndex
    labels: NDArray[Any]
    scores: FloatArray | None = None

    @cached_property
    def confusion_counts(self) -> FloatArray:
        """The fields of `ConfusionCounts` for each split, of shape (n_splits, 3, n_sizes, n_classes)."""
        labels = np.require(self.labels, np.uint16, ["C", "W"])
        held_out = self.held_out
        return _count_predictions(labels, held_out.y_true, held_out.split_offsets, held_out.n_classes)

    def select_sizes(self, size_indices: list[int]) -> OutOfFoldPredictions:
        """Return the predictions at `size_indices` of the size axis."""
        scores = None if self.scores is None else self.scores[:, size_indices]
        return OutOfFoldPredictions(self.held_out, self.labels[:, size_indices], scores)

    def regroup_splits(self, indices: IntArray, split_ids: IntArray) -> OutOfFoldPredictions:
        """Return the predictions at `indices` as one repeat, with ``indices[i]`` in split ``split_ids[i]``."""
        indices = indices[np.argsort(split_ids, kind="stable")]
        split_sizes = np.bincount(split_ids)
        held_out = HeldOutIndex(
            row_indices=self.held_out.row_indices[indices],
            y_true=self.held_out.y_true[indices],
            split_offsets=np.append(0, np.cumsum(split_sizes)),
            repeat_ids=np.zeros(len(split_sizes), np.intp),
            n_classes=self.held_out.n_classes,
        )
        scores = None if self.scores is None else self.scores[indices]
        return OutOfFoldPredictions(held_out, self.labels[indices], scores)

    @staticmethod
    def concatenate_sizes(parts: list[OutOfFoldPredictions]) -> OutOfFoldPredictions:
        """Concatenate `parts`, which have the same test rows, along the size axis."""
        scores = [part.scores for part in parts if part.scores is not None]
        labels = np.hstack([part.labels for part in parts])
        return OutOfFoldPredictions(parts[0].held_out, labels, np.hstack(scores) if scores else None)


@compile_kernel
def _count_predictions(
    labels: IntArray, y_true: IntArray, split_offsets: IntArray, n_classes: int
) -> FloatArray:
    """Count the true positives, the actual rows and the predicted rows by split, size and class."""
    counts = np.zeros((len(split_offsets) - 1, 3, labels.shape[1], n_classes))
    for split in range(len(counts)):
        for row in range(split_offsets[split], split_offsets[split + 1]):
            for size_index in range(labels.shape[1]):
                counts[split, 0, size_index, y_true[row]] += labels[row, size_index] == y_true[row]
                counts[split, 1, size_index, y_true[row]] += 1
                counts[split, 2, size_index, labels[row, size_index]] += 1
    return counts
