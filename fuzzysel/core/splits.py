"""A train/test split, and the sampling units from which splits are drawn."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b

import numpy as np

from fuzzysel.core.arrays import BoolArray, IntArray
from fuzzysel.core.labeled_data import FeatureMatrix, LabeledData

_KEY_BYTES = 7  # so that a key fits in SQLite's signed 64-bit integer
_CAP_RANDOM_STATE = 3  # a stream of `LabeledData.generator` that no other step uses


class Split:
    """The training rows and the test rows of one split. A row may be in neither.

    Parameters
    ----------
    train : ndarray of shape (n_train,)
    test : ndarray of shape (n_test,)
    index : int, default=0
        The index among all the splits of the protocol, counted across repeats.
    repeat_index : int, default=0
    """

    def __init__(self, train: IntArray, test: IntArray, index: int = 0, repeat_index: int = 0) -> None:
        self.test = test
        self.index = index
        self.repeat_index = repeat_index
        self.n_train = len(train)
        # The complement of the test rows is not stored, or leave-one-out would need O(n²) memory.
        n_rows = len(train) + len(test)
        is_complement = test.max() < n_rows and np.array_equal(train, complement_indices(test, n_rows))
        self._train = None if is_complement else train

    @property
    def train(self) -> IntArray:
        """The indices of the training rows."""
        if self._train is None:
            return complement_indices(self.test, self.n_train + len(self.test))
        return self._train

    @cached_property
    def key(self) -> int:
        """The split's cache key: a hash of its rows and of `index`, which seeds the random draws on it."""
        train = () if self._train is None else self._train
        fields = np.concatenate([[self.index, self.n_train], self.test, train])
        digest = blake2b(fields.astype(np.int64).data, digest_size=_KEY_BYTES).digest()
        return int.from_bytes(digest)

    def split_data(self, data: LabeledData) -> tuple[LabeledData, FeatureMatrix]:
        """Return the training rows of `data` with this split's seed, and the test rows without labels."""
        seed = (*data.seed, self.index + 1)
        return data.take_training_rows(self.train, seed), data.take_unlabeled_rows(self.test)


def complement_indices(rows: IntArray, n_rows: int) -> IntArray:
    """Return the sorted indices in ``range(n_rows)`` that are not in `rows`."""
    mask = np.ones(n_rows, bool)
    mask[rows] = False
    return np.flatnonzero(mask)


def interleave_strata(rows: IntArray, strata: IntArray) -> IntArray:
    """Reorder `rows` to take one from each of their `strata[rows]` in turn, keeping their order within a stratum."""
    rows_by_stratum = rows[np.argsort(strata[rows], kind="stable")]
    sorted_strata = strata[rows_by_stratum]
    ranks_in_stratum = np.arange(len(rows)) - np.searchsorted(sorted_strata, sorted_strata)
    return rows_by_stratum[np.argsort(ranks_in_stratum, kind="stable")]


@dataclass(frozen=True)
class SamplingUnits:
    """The units that a splitter assigns to folds: the groups, or the rows if there are no groups.

    Attributes
    ----------
    group_ids : ndarray of shape (n_rows,)
        Each row's unit.
    strata : ndarray of shape (n_units,)
        Each unit's most frequent stratum. Strata are numbered by first appearance, so that renaming the classes
        does not change a split.
    """

    group_ids: IntArray
    strata: IntArray

    @classmethod
    def from_data(cls, data: LabeledData) -> SamplingUnits:
        """Build the units from the groups and the target's strata of `data`."""
        target_strata = data.target.get_strata()
        _, first_rows = np.unique(target_strata, return_index=True)
        appearance_ranks = np.argsort(np.argsort(first_rows))
        row_strata = appearance_ranks[target_strata]
        if data.groups is None:
            return cls(np.arange(data.n_rows), row_strata)
        _, group_ids = np.unique(data.groups, return_inverse=True)
        n_groups = group_ids.max() + 1
        n_strata = len(first_rows)
        counts = np.bincount(group_ids * n_strata + row_strata, minlength=n_groups * n_strata)
        return cls(group_ids, counts.reshape(-1, n_strata).argmax(axis=1))

    def __len__(self) -> int:
        return len(self.strata)

    def draw_stratified_ranks(self, rng: np.random.Generator) -> IntArray:
        """Return each unit's rank in an order that is sorted by stratum, and random within a stratum."""
        permutation = rng.permutation(len(self))
        order = permutation[np.argsort(self.strata[permutation], kind="stable")]
        ranks = np.empty(len(self), np.intp)
        ranks[order] = np.arange(len(self))
        return ranks

    def draw_rows(self, rng: np.random.Generator, counts: IntArray) -> IntArray:
        """Draw ``counts[s]`` units without replacement from each stratum s, and return their sorted rows."""
        stratum_sizes = np.bincount(self.strata)
        stratum_starts = np.cumsum(stratum_sizes) - stratum_sizes
        ranks_in_stratum = self.draw_stratified_ranks(rng) - stratum_starts[self.strata]
        is_drawn = ranks_in_stratum < counts[self.strata]
        return np.flatnonzero(is_drawn[self.group_ids])

    def find_overlapping_rows(self, rows: IntArray, other_rows: IntArray) -> BoolArray:
        """Return a mask over `rows` of those whose unit also contains one of `other_rows`."""
        has_other_row = np.zeros(len(self), bool)
        has_other_row[self.group_ids[other_rows]] = True
        return has_other_row[self.group_ids[rows]]


def cap_class_sizes(data: LabeledData, n_rows: int) -> LabeledData:
    """Subsample `data` to about `n_rows` rows if it has more, by removing random rows from the largest strata.

    The cap on a stratum's size is the smallest that leaves at least `n_rows` rows.
    """
    if data.n_rows <= n_rows:
        return data
    strata = data.target.get_strata()
    stratum_sizes = np.bincount(strata)
    caps = np.arange(1, n_rows + 1)
    capped_totals = np.minimum(stratum_sizes, caps[:, None]).sum(axis=1)
    cap = caps[capped_totals >= n_rows][0]
    units = SamplingUnits(np.arange(data.n_rows), strata)
    rows = units.draw_rows(data.generator(_CAP_RANDOM_STATE), np.minimum(stratum_sizes, cap))
    return data.take(rows)
