"""The target of labelled rows, and the rules that infer whether it holds classes and which one is positive."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fuzzysel.core.arrays import BoolArray, FloatArray, IntArray

type Task = Literal["classification", "regression"]

CLASSIFICATION: frozenset[Task] = frozenset({"classification"})
REGRESSION: frozenset[Task] = frozenset({"regression"})
ALL_TASKS = CLASSIFICATION | REGRESSION
# The registry kind of the model that predicts each task's target. It names a column of the result tables too.
MODEL_KINDS: Mapping[Task, str] = {"classification": "classifier", "regression": "regressor"}

N_QUANTILE_BINS = 5  # the strata of a continuous target
MAX_CLASSES = 20  # more integer labels than this are classes only if they look like class codes
ZERO_PADDING = re.compile(r"^0+(?=\d)")
_TRUE_LABELS = frozenset({"1", "true", "yes", "y", "positive", "pos", "+"})
_POSITIVE_LABELS = (
    _TRUE_LABELS
    | {"+ve", "disease", "diseased", "sick", "ill", "abnormal", "case"}
    | {"malignant", "cancer", "tumor", "tumour"}
)
_NEGATIVE_LABELS = frozenset(
    {"false", "no", "none", "negative", "neg", "-ve", "absent", "normal", "healthy", "control", "benign"}
)

# Thresholds of `is_continuous_target`.
_MAX_PLAUSIBLE_CLASSES = 10  # more distinct values are suspect if they are fractional or mostly unique
_MAX_CODE_RANGE_FACTOR = (
    2  # class codes are nearly consecutive: their range is at most this times their number
)
_MIN_ROWS_PER_CODE = 3  # and each has several rows on average, unlike ages and prices
# The distinct values needed to recognise the shape of a count distribution. Starting at 0 is evidence too.
_MIN_COUNT_VALUES = 8
_MIN_COUNT_VALUES_FROM_ZERO = 6
# The total variation of a unimodal histogram is twice its peak. These allow for sampling noise.
_MAX_VARIATION_TO_PEAK = 2.2
_VARIATION_PER_VALUE = 0.25
_MAX_TAIL_TO_PEAK = 0.125  # the mean frequency of the largest quarter of the values, since counts thin out


class Target(ABC):
    """The values to predict, with the operations that depend on the task.

    Attributes
    ----------
    task : {"classification", "regression"}
        The name that a component must list in its `supported_targets`.
    strata_name : str
        What `get_strata` returns, as a plural noun phrase for reports.
    values : ndarray of shape (n_rows,)
    """

    task: ClassVar[Task]
    strata_name: ClassVar[str]
    values: NDArray[Any]

    @property
    @abstractmethod
    def prediction_dtype(self) -> np.dtype[Any]:
        """The dtype in which predictions of this target are stored without loss."""

    @property
    @abstractmethod
    def n_scores(self) -> int:
        """The number of scores that a model can give beside each prediction: one per class, or 0."""

    @property
    @abstractmethod
    def cache_key(self) -> tuple[object, ...]:
        """All that a result depends on, apart from `values`."""

    @abstractmethod
    def take(self, indices: IntArray) -> Self:
        """Return the target of the rows at `indices`, in that order."""

    def reorder(self, order: IntArray) -> Self:
        """Return the target with its rows in `order`, in a form that does not depend on the names of any classes."""
        return self.take(order)

    @abstractmethod
    def get_strata(self) -> IntArray:
        """Return each row's stratum, for stratified splitting and subsampling.

        Returns
        -------
        strata : ndarray of shape (n_rows,)
            Consecutive integers from 0, each of which has a row. The caller must not modify it.
        """

    @abstractmethod
    def get_contrasts(self) -> FloatArray:
        """Return the target as numeric columns, for linear fits and correlations.

        Returns
        -------
        contrasts : ndarray of shape (n_rows, n_contrasts)
            A new array, neither centred nor scaled.
        """

    @abstractmethod
    def get_sample_weights(self) -> FloatArray:
        """Return each row's weight in a fit or a loss, of shape (n_rows,). The weights sum to 1."""

    @abstractmethod
    def predict_baseline(self) -> float:
        """Return the best constant prediction, which uses no feature."""

    @abstractmethod
    def predict_baseline_scores(self) -> FloatArray:
        """Return the scores that accompany `predict_baseline`, of shape (n_scores,)."""

    @abstractmethod
    def restore_predictions(self, predictions: NDArray[Any]) -> NDArray[Any]:
        """Convert a model's `predictions` of this target to values of the target that it was taken from."""

    @abstractmethod
    def add_noise(self, is_changed: BoolArray, rng: np.random.Generator) -> Self:
        """Return a copy with a random value in each row where `is_changed`. The draws do not depend on that mask."""

    @abstractmethod
    def to_classes(self) -> ClassTarget:
        """Return the strata as classes, for a method that is defined only for classes."""

    @property
    def is_constant(self) -> bool:
        """Whether all rows have the same value, so that there is nothing to learn."""
        return bool((self.values == self.values[:1]).all())


@dataclass(frozen=True, eq=False)
class ClassTarget(Target):
    """A classification target.

    Parameters
    ----------
    values : ndarray of shape (n_rows,)
        Each row's class, from 0 to n_classes - 1 in the labels' sorted order. Every class has a row.
    classes : ndarray of shape (n_classes,)
        Each class's index in the target that this one was taken from.
    positive : int, optional
        The positive class, if the dataset has two.
    rare_classes : tuple of int, default=()
        The classes with too few rows to learn and to test. They never train, nor enter a mean over classes.

    Examples
    --------
    >>> target = ClassTarget(np.array([0, 1, 2, 2]), classes=np.arange(3))
    >>> target.predict_baseline()
    2
    >>> subset = target.take(np.array([0, 3]))
    >>> subset.values.tolist(), subset.classes.tolist()
    ([0, 1], [0, 2])
    """

    task: ClassVar[Task] = "classification"
    strata_name: ClassVar[str] = "classes"

    values: IntArray
    classes: IntArray
    positive: int | None = None
    rare_classes: tuple[int, ...] = ()

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def class_sizes(self) -> IntArray:
        return np.bincount(self.values)

    @property
    def prediction_dtype(self) -> np.dtype[np.unsignedinteger]:
        """uint8 for up to 256 classes, and otherwise uint16."""
        return np.dtype(np.uint8 if self.n_classes <= 256 else np.uint16)

    @property
    def n_scores(self) -> int:
        return self.n_classes

    @property
    def cache_key(self) -> tuple[object, ...]:
        return self.positive, self.rare_classes

    def take(self, indices: IntArray) -> Self:
        """Return the target of the rows at `indices`, with their classes renumbered from 0 and no `rare_classes`."""
        values, classes = reindex_labels(self.values[indices])
        positive = None if self.positive is None else int(classes.searchsorted(self.positive))
        return type(self)(values, classes, positive)

    def reorder(self, order: IntArray) -> Self:
        """Return the target with its rows in `order`, and its classes numbered by first appearance."""
        values, classes = pd.factorize(self.values[order])
        new_indices = {old_index: index for index, old_index in enumerate(classes.tolist())}
        positive = None if self.positive is None else new_indices.get(self.positive)
        rare_classes = tuple(new_indices[index] for index in self.rare_classes if index in new_indices)
        return type(self)(values, classes, positive, rare_classes)

    def get_strata(self) -> IntArray:
        """Return each row's class."""
        return self.values

    def get_contrasts(self) -> FloatArray:
        """Return the class indicators, of shape (n_rows, n_classes)."""
        return np.eye(self.n_classes)[self.values]

    def predict_baseline(self) -> int:
        """Return the majority class. The lowest index wins a tie."""
        return int(self.class_sizes.argmax())

    def predict_baseline_scores(self) -> FloatArray:
        """Return the class priors."""
        return self.class_sizes / len(self.values)

    def restore_predictions(self, predictions: IntArray) -> IntArray:
        return self.classes[predictions]

    def add_noise(self, is_changed: BoolArray, rng: np.random.Generator) -> Self:
        """Assign another class, drawn uniformly, to each row where `is_changed`."""
        class_offsets = rng.integers(1, max(self.n_classes, 2), len(self.values))
        noisy_labels = np.where(is_changed, (self.values + class_offsets) % self.n_classes, self.values)
        values, classes = reindex_labels(noisy_labels)
        return replace(self, values=values, classes=self.classes[classes])

    def get_sample_weights(self) -> FloatArray:
        """Return weights that give every class the same total."""
        return np.asarray(1 / (self.n_classes * self.class_sizes[self.values]))

    def to_classes(self) -> Self:
        return self


@dataclass(frozen=True, eq=False)
class ContinuousTarget(Target):
    """A regression target.

    Parameters
    ----------
    values : ndarray of shape (n_rows,)
        Finite float64 values, in the user's unit.

    Examples
    --------
    >>> target = ContinuousTarget(np.array([0.0, 0.0, 0.0, 1.5, 2.5, 8.0]))
    >>> target.predict_baseline()
    2.0
    >>> target.get_strata().tolist()
    [0, 0, 0, 1, 2, 3]
    """

    task: ClassVar[Task] = "regression"
    strata_name: ClassVar[str] = "quantile bins of the target"

    values: FloatArray

    @property
    def prediction_dtype(self) -> np.dtype[np.float64]:
        return np.dtype(np.float64)

    @property
    def n_scores(self) -> int:
        return 0

    @property
    def cache_key(self) -> tuple[object, ...]:
        return (self.task,)

    def take(self, indices: IntArray) -> Self:
        return type(self)(self.values[indices])

    def get_strata(self) -> IntArray:
        """Return each row's quantile bin. Equal values share the bin of their mean rank."""
        return self._quantile_bins

    @cached_property
    def _quantile_bins(self) -> IntArray:
        _, value_indices, counts = np.unique(self.values, return_inverse=True, return_counts=True)
        doubled_mean_ranks = 2 * np.cumsum(counts) - counts
        # A mean rank on a boundary goes to the outer bin, so that negating the values only reverses the bins.
        is_below_median = doubled_mean_ranks < len(self.values)
        value_bins = (doubled_mean_ranks * N_QUANTILE_BINS - is_below_median) // (2 * len(self.values))
        bins, _ = reindex_labels(value_bins[value_indices])
        return bins

    def get_contrasts(self) -> FloatArray:
        """Return the values as one column."""
        return self.values[:, None].copy()

    def get_sample_weights(self) -> FloatArray:
        """Return equal weights."""
        return np.full(len(self.values), 1 / len(self.values))

    def predict_baseline(self) -> float:
        """Return the mean."""
        return float(self.values.mean())

    def predict_baseline_scores(self) -> FloatArray:
        return np.empty(0)

    def restore_predictions(self, predictions: FloatArray) -> FloatArray:
        """Return `predictions` unchanged. Raise ValueError unless they are all finite."""
        if not np.isfinite(predictions).all():
            raise ValueError("the regressor must return a finite number for each row")
        return predictions

    def add_noise(self, is_changed: BoolArray, rng: np.random.Generator) -> Self:
        """Assign the value of a random row to each row where `is_changed`."""
        return type(self)(np.where(is_changed, rng.permutation(self.values), self.values))

    def to_classes(self) -> ClassTarget:
        strata = self.get_strata()
        return ClassTarget(strata, np.arange(strata.max() + 1))


def reindex_labels(y: IntArray) -> tuple[IntArray, IntArray]:
    """Renumber the labels in `y` consecutively from 0.

    Returns
    -------
    labels : ndarray of shape (n_rows,)
    classes : ndarray of shape (n_classes,)
        The original label of each new one.
    """
    is_present = np.bincount(y) > 0
    new_labels = np.cumsum(is_present) - 1
    return new_labels[y], np.flatnonzero(is_present)


def is_continuous_target(values: FloatArray, frequencies: IntArray) -> bool:
    """Infer whether a target holds measurements or counts, and not classes.

    Parameters
    ----------
    values : ndarray of shape (n_values,)
        The distinct values, with NaN for one that is not a number.
    frequencies : ndarray of shape (n_values,)
        The number of rows with each value.

    Returns
    -------
    is_continuous : bool
    """
    n_values = len(frequencies)
    n_rows = frequencies.sum()
    is_mostly_unique = bool(n_values > n_rows / 2)
    has_many_values = n_values > _MAX_PLAUSIBLE_CLASSES
    has_fractions = (values > np.floor(values)).any()
    if has_fractions:
        return has_many_values or (is_mostly_unique and n_values > 2)
    if has_many_values and is_mostly_unique:
        return True
    if np.isnan(values).any():
        return False
    is_class_codes = (
        values.min() <= 1
        and np.ptp(values) <= _MAX_CODE_RANGE_FACTOR * n_values
        and n_values <= n_rows / _MIN_ROWS_PER_CODE
    )
    if n_values > MAX_CLASSES and not is_class_codes:
        return True
    return _is_count_distribution(values, frequencies)


def _is_count_distribution(values: FloatArray, frequencies: IntArray) -> bool:
    """Check whether the histogram of integer `values` has one peak and a thin upper tail."""
    n_values = len(values)
    min_values = _MIN_COUNT_VALUES_FROM_ZERO if values.min() == 0 else _MIN_COUNT_VALUES
    if n_values < min_values:
        return False
    histogram = frequencies[np.argsort(values)]
    heights = np.sqrt(histogram)  # the square root stabilises the variance of counts
    total_variation = np.abs(np.diff(heights, prepend=0, append=0)).sum()
    is_unimodal = total_variation <= _MAX_VARIATION_TO_PEAK * heights.max() + _VARIATION_PER_VALUE * n_values
    upper_tail = histogram[-(n_values // 4) :]
    return bool(is_unimodal and upper_tail.mean() <= _MAX_TAIL_TO_PEAK * histogram.max())


def infer_positive_class(
    classes: Sequence[object], class_sizes: IntArray, clinical_labels: bool = True
) -> int:
    """Return the index of the default positive class of two.

    It is the one with a label such as 1, yes or disease; or else the one opposite a label such as no, normal or
    control; or else the rarer one. Without `clinical_labels`, only a label such as 1 or yes counts.

    Examples
    --------
    >>> infer_positive_class(["Glaucoma", "Normal"], np.array([90, 10]))
    0
    """
    labels = [normalize_label(label) for label in classes]
    if "2" not in labels:  # beside 2, the label 1 is only a class code
        positive_labels = _POSITIVE_LABELS if clinical_labels else _TRUE_LABELS
        positive_indices = [index for index, label in enumerate(labels) if label in positive_labels]
        if len(positive_indices) == 1:
            return positive_indices[0]
    negative_indices = [index for index, label in enumerate(labels) if label in _NEGATIVE_LABELS]
    if clinical_labels and len(negative_indices) == 1:
        return 1 - negative_indices[0]
    return 1 - int(class_sizes.argmax())


def normalize_label(label: object) -> str:
    """Convert `label` to text that ignores case, surrounding spaces, leading zeros and a trailing `.0`."""
    return ZERO_PADDING.sub("", str(label).strip().casefold().removesuffix(".0"))
