"""Protocols, which split the rows. No split may divide a group, or train on rows later than those it tests."""

import warnings
from collections.abc import Iterator
from copy import copy
from itertools import pairwise
from textwrap import shorten
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import Field

from fuzzysel.core.arrays import IntArray
from fuzzysel.core.component import Component, IntAtLeastTwo, PositiveInt
from fuzzysel.core.errors import InputError, wrap_user_errors
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.splits import SamplingUnits, Split, complement_indices

SplitIterator = Iterator[tuple[IntArray, IntArray]]

_DEFAULT_TEST_FRACTION = 0.3
# In panel data the same groups recur, so holding out all those of a block would leave few training rows.
_MAX_EXCLUDED_TRAIN_FRACTION = 0.5
_PANEL_GROUP_STRIDE = 3  # a block of panel data tests every third group
_MAX_DESCRIPTION_LENGTH = 120


class VarianceCorrection(NamedTuple):
    """The variance of a mean over splits is `factor` times their variance, with `df` degrees of freedom."""

    factor: float
    df: int


class Protocol(Component):
    """Base class of the protocols that split a dataset into training and test rows.

    A subclass declares its parameters as annotated attributes, and defines `split`. If it has a parameter
    `repeats`, `split` is called that many times.

    Examples
    --------
    >>> class LastTenth(Protocol):
    ...     def split(self, data, rng):
    ...         yield np.split(np.arange(data.n_rows), [data.n_rows * 9 // 10])
    >>> from fuzzysel.core.targets import ClassTarget
    >>> data = LabeledData(np.zeros((1, 12)), np.zeros(1, int), ClassTarget(np.arange(12) % 2, np.arange(2)))
    >>> [split.test.tolist() for split in LastTenth().make_splits(data, seed=(0,))]
    [[10, 11]]
    """

    registry_kind = "protocol"

    def split(self, data: LabeledData, rng: np.random.Generator) -> SplitIterator:
        """Generate the splits of one repeat.

        Parameters
        ----------
        data : LabeledData
            All the rows.
        rng : numpy.random.Generator
            Seeded for this repeat.

        Yields
        ------
        train, test : ndarray
            The row indices of one split. Lists and boolean masks are also accepted. A row may be in neither.
        """
        raise NotImplementedError

    def describe(self) -> str:
        """Return a phrase for the methods paragraph of the report."""
        return type(self).__name__

    def get_repeat_count(self) -> int:
        """Return how many times `split` is called: the parameter `repeats`, or 1 without one."""
        return getattr(self, "repeats", 1)

    def get_fold_count(self) -> int:
        """Return the splits per repeat, for the memory estimate: the parameter `folds`, or 1 without one."""
        return getattr(self, "folds", 1)

    def limit_repeats(self, max_repeats: int | None) -> Self:
        """Return this protocol with at most `max_repeats` repeats. None is no limit."""
        if not max_repeats or self.get_repeat_count() <= max_repeats:
            return self
        limited = copy(self)
        vars(limited)["repeats"] = max_repeats
        return limited

    def resolve_for_dataset(self, data: LabeledData, train_rows: int | None) -> Protocol:
        """Return the protocol that splits `data`; by default `self`.

        `train_rows` is the number of leading training rows in the dataset's predefined split, if it has one.
        """
        return self

    def make_splits(self, data: LabeledData, seed: tuple[int, ...]) -> list[Split]:
        """Generate and validate the splits of all the repeats.

        Parameters
        ----------
        data : LabeledData
            All the rows.
        seed : tuple of int
            The entropy of the random draws. Increasing `repeats` appends splits, and changes no earlier one.

        Returns
        -------
        splits : list of Split
            A new `repeat_index` starts at each call of `split`, and whenever a row would be tested twice.

        Raises
        ------
        InputError
            If there is no split, or one has an empty side, divides a group or trains on later rows.
        """
        splits: list[Split] = []
        repeat_index = -1
        rows = np.arange(data.n_rows)
        for draw in range(self.get_repeat_count()):
            is_tested = np.ones(data.n_rows, bool)  # so that the first split starts a repeat
            for train, test in self.split(data, np.random.default_rng([draw, *seed])):
                train = _convert_to_indices(train, rows)
                test = _convert_to_indices(test, rows)
                self._validate_split(data, train, test)
                if is_tested[test].any():
                    is_tested[:] = False
                    repeat_index += 1
                is_tested[test] = True
                splits.append(Split(train, test, len(splits), repeat_index))
        if not splits:
            raise InputError(f"{self.describe()} gives no split of {data.n_rows} rows")
        return splits

    def compute_variance_correction(
        self, splits: list[Split], nadeau_bengio: bool = False
    ) -> VarianceCorrection | None:
        """Compute the correction of the variance of a mean over `splits` for their overlapping training rows.

        Parameters
        ----------
        splits : list of Split
        nadeau_bengio : bool, default=False
            Whether ``k`` is the number of splits, as in Nadeau and Bengio's form. Repeats reuse the same rows,
            so by default it is only the number of splits that it takes to test every row once.

        Returns
        -------
        correction : VarianceCorrection or None
            Its `factor` is ``1 / k + n_test / n_train``. None if the splits give no estimate of the variance.
        """
        n_splits = len(splits)
        if n_splits < 2:
            return None
        test_train_ratio = sum(len(split.test) for split in splits) / sum(split.n_train for split in splits)
        n_folds = n_splits // (splits[-1].repeat_index + 1)
        if nadeau_bengio:
            return VarianceCorrection(1 / n_splits + test_train_ratio, df=n_splits - 1)
        if n_folds > 1:
            return VarianceCorrection(1 / n_folds + test_train_ratio, df=n_folds - 1)
        n_effective_splits = min(n_splits, 1 + 1 / test_train_ratio)
        return VarianceCorrection(1 / n_effective_splits + test_train_ratio, df=n_splits - 1)

    def _validate_split(self, data: LabeledData, train: IntArray, test: IntArray) -> None:
        units = data.memoize(SamplingUnits.from_data)
        unit_name = "row" if data.groups is None else "group"
        if not len(train) or not len(test):
            raise InputError(f"{len(units)} {unit_name}s are too few for {self.describe()}")
        if units.find_overlapping_rows(test, train).any():
            raise InputError(
                f"{self.describe()} puts a {unit_name} on both sides of a split; use another protocol"
            )
        if data.time is not None and data.time[train].max() > data.time[test].min():
            raise InputError(f"{self.describe()} trains on later rows than it tests; use time-ordered")


def _convert_to_indices(selection: IntArray, rows: IntArray) -> IntArray:
    """Return the `rows` in `selection`, which may also be a list or a boolean mask."""
    return rows[selection] if len(selection) else rows[:0]


def _format_repeats(n_repeats: int) -> str:
    return f", repeated {n_repeats:,} times" if n_repeats > 1 else ""


class CrossValidation(Protocol):
    """Repeated stratified k-fold cross-validation. If the rows have a time, `TimeOrdered` replaces it.

    Parameters
    ----------
    folds : int, default=10
        The number of folds. If there are fewer rows or groups, each one is a fold.
    repeats : int, default=3
        The number of random partitions into folds.

    Examples
    --------
    >>> from fuzzysel.core.targets import ClassTarget
    >>> data = LabeledData(np.zeros((1, 12)), np.zeros(1, int), ClassTarget(np.arange(12) % 2, np.arange(2)))
    >>> [len(split.test) for split in CrossValidation(folds=3, repeats=2).make_splits(data, seed=(0,))]
    [4, 4, 4, 4, 4, 4]
    """

    folds: IntAtLeastTwo = 10
    repeats: PositiveInt = 3

    def resolve_for_dataset(self, data: LabeledData, train_rows: int | None) -> Protocol:
        return self if data.time is None else TimeOrdered(folds=self.folds)

    def split(self, data: LabeledData, rng: np.random.Generator) -> SplitIterator:
        units = data.memoize(SamplingUnits.from_data)
        fold_ids = (units.draw_stratified_ranks(rng) % self.folds)[units.group_ids]
        for fold_index in range(min(self.folds, len(units))):
            yield np.flatnonzero(fold_ids != fold_index), np.flatnonzero(fold_ids == fold_index)

    def describe(self) -> str:
        return f"stratified {self.folds}-fold cross-validation{_format_repeats(self.repeats)}"


class HalfSplits(Protocol):
    """Random stratified splits into halves. A class of odd size has its extra row in the training half.

    Parameters
    ----------
    repeats : int, default=100
        The number of splits.

    Examples
    --------
    >>> from fuzzysel.core.targets import ClassTarget
    >>> data = LabeledData(np.zeros((1, 12)), np.zeros(1, int), ClassTarget(np.arange(12) % 2, np.arange(2)))
    >>> [len(split.test) for split in HalfSplits(repeats=2).make_splits(data, seed=(0,))]
    [6, 6]
    """

    repeats: PositiveInt = 100

    def split(self, data: LabeledData, rng: np.random.Generator) -> SplitIterator:
        units = data.memoize(SamplingUnits.from_data)
        test = units.draw_rows(rng, np.bincount(units.strata) // 2)
        yield complement_indices(test, data.n_rows), test

    def describe(self) -> str:
        return f"a random stratified split into halves{_format_repeats(self.repeats)}"


class Holdout(Protocol):
    """A fixed or a random stratified hold-out.

    With the default parameters, a dataset that has a predefined split uses it, and any other holds out 30%.

    Parameters
    ----------
    train_rows : int, optional
        The number of leading rows to train on. The rest are tested. It excludes the other two parameters.
    test_share : float, optional
        The fraction of the rows or groups of each class to hold out at random.
    repeats : int, default=1
        The number of random splits.

    Examples
    --------
    >>> from fuzzysel.core.targets import ClassTarget
    >>> data = LabeledData(np.zeros((1, 12)), np.zeros(1, int), ClassTarget(np.arange(12) % 2, np.arange(2)))
    >>> [split.test.tolist() for split in Holdout(train_rows=9).make_splits(data, seed=(0,))]
    [[9, 10, 11]]
    """

    train_rows: PositiveInt | None = None
    test_share: Annotated[float, Field(gt=0, lt=1)] | None = None
    repeats: PositiveInt = 1

    def validate_params(self) -> None:
        super().validate_params()
        if self.train_rows and (self.test_share or self.repeats > 1):
            raise InputError(
                f"train_rows={self.train_rows} fixes the split, so it cannot be combined with test_share or repeats"
            )

    def resolve_for_dataset(self, data: LabeledData, train_rows: int | None) -> Protocol:
        has_default_params = vars(self) == vars(Holdout())
        return Holdout(train_rows=train_rows) if has_default_params else self

    @property
    def _test_fraction(self) -> float:
        return self.test_share or _DEFAULT_TEST_FRACTION

    def split(self, data: LabeledData, rng: np.random.Generator) -> SplitIterator:
        if self.train_rows:
            test = np.arange(self.train_rows, data.n_rows)
        else:
            units = data.memoize(SamplingUnits.from_data)
            stratum_sizes = np.bincount(units.strata)
            test_counts = np.rint(stratum_sizes * self._test_fraction).astype(np.intp)
            test = units.draw_rows(rng, np.minimum(test_counts, stratum_sizes - 1))
        yield complement_indices(test, data.n_rows), test

    def describe(self) -> str:
        if self.train_rows:
            return f"a fixed hold-out after the first {self.train_rows:,} rows"
        return f"a random stratified hold-out of {self._test_fraction:.0%}{_format_repeats(self.repeats)}"


class LeaveOneOut(Protocol):
    """Leave-one-out cross-validation over the rows, or over the groups. It gives no interval and no t-test.

    Examples
    --------
    >>> from fuzzysel.core.targets import ClassTarget
    >>> data = LabeledData(np.zeros((1, 12)), np.zeros(1, int), ClassTarget(np.arange(12) % 2, np.arange(2)))
    >>> len(LeaveOneOut().make_splits(data, seed=(0,)))
    12
    """

    def split(self, data: LabeledData, rng: np.random.Generator) -> SplitIterator:
        units = data.memoize(SamplingUnits.from_data)
        for unit in range(len(units)):
            yield np.flatnonzero(units.group_ids != unit), np.flatnonzero(units.group_ids == unit)

    def describe(self) -> str:
        return "leave-one-out cross-validation"

    def compute_variance_correction(self, splits: list[Split], nadeau_bengio: bool = False) -> None:
        return None


class TimeOrdered(Protocol):
    """Predicts each of the last blocks of rows from the rows before it, as `TimeSeriesSplit` does.

    Rows with equal times stay in one block, and a tested group is excluded from training. If that would
    exclude more than half of the earlier rows, the block tests only a third of its groups.

    Parameters
    ----------
    folds : int, default=10
        The number of test blocks.

    Examples
    --------
    >>> from fuzzysel.core.targets import ClassTarget
    >>> data = LabeledData(np.zeros((1, 12)), np.zeros(1, int), ClassTarget(np.arange(12) % 2, np.arange(2)))
    >>> [split.test.tolist() for split in TimeOrdered(folds=3).make_splits(data, seed=(0,))]
    [[3, 4, 5], [6, 7, 8], [9, 10, 11]]
    """

    folds: IntAtLeastTwo = 10

    def split(self, data: LabeledData, rng: np.random.Generator) -> SplitIterator:
        time = np.arange(data.n_rows) if data.time is None else data.time
        units = data.memoize(SamplingUnits.from_data)
        unit_ranks = units.draw_stratified_ranks(rng)
        for block_index, (start, stop) in enumerate(pairwise(self._compute_block_edges(time))):
            train = np.flatnonzero(time < start)
            test = np.flatnonzero((start <= time) & (time < stop))
            n_excluded = units.find_overlapping_rows(train, test).sum()
            if n_excluded > _MAX_EXCLUDED_TRAIN_FRACTION * len(train):
                block_units = np.unique(units.group_ids[test])
                shuffled_units = block_units[np.argsort(unit_ranks[block_units])]
                test_units = shuffled_units[block_index % _PANEL_GROUP_STRIDE :: _PANEL_GROUP_STRIDE]
                if len(test_units):
                    test = test[np.isin(units.group_ids[test], test_units)]
            yield train[~units.find_overlapping_rows(train, test)], test

    def _compute_block_edges(self, time: IntArray) -> list[int]:
        """Return the start time of each test block, followed by a time after the last row."""
        block_size = max(len(time) // (self.folds + 1), 1)
        start_indices = len(time) - block_size * np.arange(1, self.folds + 1)
        start_times = np.sort(time)[start_indices.clip(0)]
        edges = np.setdiff1d(start_times, time.min()).tolist()  # the earliest time has no rows to train on
        if not edges:
            edges = [int(time.max())]
        return [*edges, int(time.max()) + 1]

    def describe(self) -> str:
        return f"time-ordered validation, each of {self.folds} blocks being predicted from the rows before it"


class SplitterAdapter(Protocol):
    """The adapter for a scikit-learn splitter.

    Parameters
    ----------
    splitter : object
        It receives the rows sorted by time. If its `random_state` is None, it is seeded from the run's seed.
    """

    splitter: Any = None

    def split(self, data: LabeledData, rng: np.random.Generator) -> SplitIterator:
        splitter = copy(self.splitter)
        if getattr(splitter, "random_state", 0) is None:
            splitter.random_state = int(rng.integers(1 << 31))
        order = np.arange(data.n_rows) if data.time is None else np.argsort(data.time, kind="stable")
        sorted_data = data.take(order)
        # A splitter may warn that it ignores the groups, which `make_splits` validates anyway.
        with wrap_user_errors(self.describe()), warnings.catch_warnings(action="ignore"):
            splits = list(splitter.split(sorted_data.X, sorted_data.y, sorted_data.groups))
        for train, test in splits:
            yield order[train], order[test]

    def describe(self) -> str:
        return shorten(repr(self.splitter), _MAX_DESCRIPTION_LENGTH).partition(" object at ")[0]

    def compute_variance_correction(
        self, splits: list[Split], nadeau_bengio: bool = False
    ) -> VarianceCorrection | None:
        is_leave_one_out = all(len(split.test) <= 1 for split in splits)
        return None if is_leave_one_out else super().compute_variance_correction(splits, nadeau_bengio)


def adapt_protocol(splitter: object) -> Protocol:
    """Wrap a user's scikit-learn `splitter` in a `Protocol`."""
    if not hasattr(splitter, "split"):
        raise InputError(f"expected a splitter with a method `split`, not {type(splitter).__name__}")
    return SplitterAdapter(splitter=splitter)
