"""Detecting rows that are duplicated more often than independent rows would be, as after oversampling."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import pdtrc

from fuzzysel.datasets.checks import evidence
from fuzzysel.datasets.checks.evidence import ClassAgreement, HashArray
from fuzzysel.datasets.table import BoolArray, FloatArray, IntArray

# Maps column indices to their values, with shape (n_columns, n_rows).
type ColumnReader = Callable[[IntArray], FloatArray]

# The columns are hashed in this many parts, which give seven partitions into two sides.
_N_PARTS = 4
# About this many evenly spaced columns are hashed first, because they rule out duplicates in most tables.
_N_SCREENING_COLUMNS = 8

# Fewer duplicates, as a fraction of a class or as a count, barely change a score.
_MIN_DUPLICATE_FRACTION = 0.05
_MIN_DUPLICATES = 3
# The expected number of duplicated rows is a rough estimate, so the observed number must be this many times larger.
_MIN_EXCESS_RATIO = 4
# Added to that expected number, so that an estimate of 0 does not make every duplicate significant.
_EXPECTED_COUNT_OFFSET = 0.1

# Copies keep their class, and independent rows with equal features need not. Either of these shows that they do.
_MIN_COPY_KAPPA = 0.5
_MAX_DISCORDANT_FRACTION = 0.05


@dataclass(frozen=True)
class DuplicateRows:
    """The rows that are equal in every feature and in class.

    Attributes
    ----------
    codes : ndarray of shape (n_rows,)
        The index of each row among the distinct rows.
    first_indices : ndarray of shape (n_distinct_rows,)
        The first occurrence of each distinct row.
    class_codes : ndarray of shape (n_rows,)
    partial_hashes : ndarray of shape (n_parts, n_rows)
        The row hashes over disjoint subsets of the columns.
    """

    codes: IntArray
    first_indices: IntArray
    class_codes: IntArray
    partial_hashes: HashArray

    @classmethod
    def from_columns(
        cls, read_columns: ColumnReader, column_indices: IntArray, class_codes: IntArray
    ) -> Self:
        """Find the rows that are equal in `column_indices` and in class."""
        partial_hashes = np.zeros((_N_PARTS, len(class_codes)), dtype=np.uint64)
        for hashes, part in zip(partial_hashes, np.array_split(column_indices, _N_PARTS), strict=True):
            for block in evidence.iter_column_blocks(part, len(class_codes)):
                hashes += evidence.hash_rows(read_columns(block), block)
        codes = pd.factorize(partial_hashes.sum(axis=0) + class_codes.astype(np.uint64))[0]
        nonempty_parts = partial_hashes[: max(1, len(column_indices))]
        return cls(codes, _find_first_occurrences(codes), class_codes, nonempty_parts)

    @property
    def duplicate_probabilities(self) -> FloatArray:
        """The probability that an independent row duplicates each distinct row."""
        return evidence.estimate_duplicate_probabilities(
            self.partial_hashes[:, self.first_indices], self.class_codes[self.first_indices]
        )

    @cached_property
    def has_excess_duplicates(self) -> bool:
        """Whether the table has significantly more duplicates than independent rows would."""
        is_duplicate = self.first_indices[self.codes] != np.arange(len(self.codes))
        return self.exceeds_chance_rate(np.ones_like(is_duplicate), is_duplicate)

    def exceeds_chance_rate(self, is_tested: BoolArray, is_duplicate: BoolArray) -> bool:
        """Test whether the rows in `is_tested` have an excess of `is_duplicate`, in any class or overall."""
        n_classes = self.class_codes.max() + 1

        def sum_by_class(rows: BoolArray | IntArray, weights: FloatArray | None = None) -> FloatArray:
            """Return the count or total weight of `rows` in each class, followed by the overall one."""
            sums = np.bincount(self.class_codes[rows], weights, n_classes).astype(float)
            return np.append(sums, sums.sum())

        min_duplicates = np.maximum(_MIN_DUPLICATE_FRACTION * sum_by_class(is_tested), _MIN_DUPLICATES)
        is_frequent = sum_by_class(is_duplicate) >= min_duplicates
        if len(self.partial_hashes) < 2 or not is_frequent.any() or not self._has_consistent_classes():
            return False

        tested_codes = pd.unique(self.codes[is_tested])
        duplicated_codes = pd.unique(self.codes[is_duplicate])
        observed = sum_by_class(self.first_indices[duplicated_codes])
        expected = sum_by_class(self.first_indices[tested_codes], self.duplicate_probabilities[tested_codes])
        p_values = pdtrc(observed - 1, expected + _EXPECTED_COUNT_OFFSET)
        is_significant = p_values < evidence.RELAXED_SIGNIFICANCE_LEVEL / n_classes
        return bool((is_frequent & is_significant & (observed > _MIN_EXCESS_RATIO * expected)).any())

    def _has_consistent_classes(self) -> bool:
        """Return whether rows with equal features mostly have the same class."""
        rows = evidence.sample_indices(len(self.codes))
        feature_codes = pd.factorize(self.partial_hashes.sum(axis=0))[0].astype(float)
        agreement, _ = ClassAgreement.from_values(feature_codes[None, rows], self.class_codes[rows])
        return bool(
            agreement.kappa[0] >= _MIN_COPY_KAPPA
            or agreement.n_discordant[0] <= _MAX_DISCORDANT_FRACTION * agreement.n_pairs[0]
        )

    def assign_groups(self, subjects: pd.Series | None) -> pd.Series:
        """Return a group for each row, shared with its duplicates. `subjects` that share a row are merged."""
        if subjects is None:
            return pd.Series(self.codes, name="distinct row")
        subject_codes, subject_names = pd.factorize(subjects)
        # A row that independent subjects are likely to share would merge them all, so it links none.
        is_rare = self.duplicate_probabilities[self.codes] < evidence.MIN_MATCHED_ROW_PROBABILITY
        rows = np.flatnonzero(is_rare)
        original_rows = self.first_indices[self.codes[rows]]
        components = evidence.label_components(
            subject_codes[rows], subject_codes[original_rows], len(subject_names)
        )
        _, first_subjects = np.unique(components, return_index=True)
        return pd.Series(subject_names.take(first_subjects[components[subject_codes]]), name=subjects.name)


def find_duplicate_rows(
    read_columns: ColumnReader, column_indices: IntArray, class_codes: IntArray
) -> DuplicateRows | None:
    """Find an excess of rows that are equal in all of `column_indices`, or in all but a few.

    Parameters
    ----------
    read_columns : callable
        Maps column indices to their values, with shape (n_columns, n_rows).
    column_indices : ndarray of shape (n_columns,)
    class_codes : ndarray of shape (n_rows,)

    Returns
    -------
    duplicates : DuplicateRows or None
        None if independent rows could have as many duplicates.
    """

    # Every copied column has ties. One that was added after the copying, such as a shuffle key, need not.
    def find_tied_columns(columns: IntArray) -> IntArray:
        blocks = evidence.iter_column_blocks(columns, len(class_codes))
        tie_counts = [
            len(class_codes) - len(pd.unique(column)) for block in blocks for column in read_columns(block)
        ]
        return columns[np.array(tie_counts, dtype=np.intp) >= _MIN_DUPLICATES]

    screening_columns = find_tied_columns(column_indices[:: 1 + len(column_indices) // _N_SCREENING_COLUMNS])
    screened = DuplicateRows.from_columns(read_columns, screening_columns, class_codes)
    if len(screening_columns) == 0 or len(class_codes) - len(screened.first_indices) < _MIN_DUPLICATES:
        return None
    copied_columns = find_tied_columns(column_indices)
    if len(copied_columns) < _N_PARTS * (len(column_indices) - len(copied_columns)):
        return None
    duplicates = DuplicateRows.from_columns(read_columns, copied_columns, class_codes)
    return duplicates if duplicates.has_excess_duplicates else None


def _find_first_occurrences(codes: IntArray) -> IntArray:
    """Return the first index of each code, for `codes` that are numbered in order of appearance."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
