"""The arrays that selectors and classifiers receive, with a memo of the results computed from them."""

from collections.abc import Callable, Hashable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fuzzysel.core.arrays import FloatArray, IntArray
from fuzzysel.core.targets import ClassTarget, Target

_SUBSAMPLE_RANDOM_STATE = 5  # a stream of `LabeledData.generator` that no other step uses
_MIN_ROWS_PER_STRATUM = 10  # so that a subsample does not lose a rare class


@dataclass(eq=False)
class FeatureMatrix:
    """Rows without labels. A classifier receives its test rows in this form.

    Attributes
    ----------
    columns : ndarray of shape (n_features, n_rows)
        C-contiguous, so that a feature's values are adjacent in memory.
    levels : ndarray of shape (n_features,)
        Each feature's number of categories, or 0 if it is numeric. A categorical feature holds the codes 0 to
        ``levels - 1``, and the code ``levels`` for a category that is absent from the training rows.
    """

    columns: FloatArray
    levels: IntArray
    _memo: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def n_features(self) -> int:
        return len(self.columns)

    @property
    def n_rows(self) -> int:
        return int(self.columns.shape[1])

    def memoize[Value](self, compute: Callable[..., Value], *args: Hashable) -> Value:
        """Return ``compute(self, *args)``, computed once for all the components that receive these rows."""
        key = (compute, *args)
        if key not in self._memo:
            self._memo[key] = compute(self, *args)
        value: Value = self._memo[key]
        return value

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_memo": {}}

    def with_values(self, columns: FloatArray, levels: IntArray | None = None) -> Self:
        """Return the same rows with new `columns`, and with new `levels` unless that is None."""
        return replace(self, columns=columns, levels=self.levels if levels is None else levels)

    def copy_if_user_component(self, component: object) -> Self:
        """Return these rows for a built-in `component`, and a deep copy for a user's, which may modify them."""
        is_built_in = type(component).__module__.startswith("fuzzysel.")
        return self if is_built_in else deepcopy(self)

    def take_features(self, features: IntArray) -> Self:
        """Return the same rows with only the `features` at these indices."""
        return self.with_values(self.columns[features], self.levels[features])

    def take_unlabeled_rows(self, rows: IntArray) -> FeatureMatrix:
        """Return the `rows` at these indices, without labels."""
        return FeatureMatrix(self.columns.take(rows, axis=1), self.levels)


@dataclass(eq=False)
class LabeledData(FeatureMatrix):
    """Rows with labels: the `data` that a selector, a protocol or a subset metric receives.

    Parameters
    ----------
    columns : ndarray of shape (n_features, n_rows)
        The feature values. `X` is their transpose.
    levels : ndarray of shape (n_features,)
        Each feature's number of categories, or 0 if it is numeric.
    target : Target
        The values to predict.
    groups : ndarray of shape (n_rows,), default=None
        Each row's subject, if subjects have several rows.
    seed : tuple of int, default=()
        The entropy for all random draws on these rows.
    time : ndarray of shape (n_rows,), default=None
        Each row's rank in time, if no row may be used to predict an earlier one.

    Examples
    --------
    >>> target = ClassTarget(np.array([0, 1, 1]), classes=np.arange(2))
    >>> data = LabeledData(np.array([[0.5, 1.5, 2.5]]), np.zeros(1, int), target)
    >>> data.X.shape, data.class_sizes.tolist()
    ((3, 1), [1, 2])
    """

    target: Target
    groups: IntArray | None = None
    seed: tuple[int, ...] = ()
    time: IntArray | None = None

    @property
    def y(self) -> NDArray[Any]:
        """The target's values, of shape (n_rows,): class indices, or floats for regression."""
        return self.target.values

    @property
    def class_target(self) -> ClassTarget:
        """`target`, for code that needs classes. It raises TypeError if the target is continuous."""
        if not isinstance(self.target, ClassTarget):
            raise TypeError("the target is continuous, so it has no classes")
        return self.target

    @property
    def n_classes(self) -> int:
        return self.class_target.n_classes

    @property
    def X(self) -> FloatArray:
        """A view of the feature values, of shape (n_rows, n_features)."""
        return self.columns.T

    @property
    def class_sizes(self) -> IntArray:
        """The number of rows in each class, of shape (n_classes,)."""
        return self.class_target.class_sizes

    def generator(self, random_state: int | None) -> np.random.Generator:
        """Make a random number generator that depends on the split, and not on the job order or the worker.

        Parameters
        ----------
        random_state : int or None
            Combined with `seed`, so that each value gives its own stream. None gives an unseeded generator.

        Returns
        -------
        rng : numpy.random.Generator
        """
        if random_state is None:
            return np.random.default_rng()
        return np.random.default_rng([random_state, len(self.seed), *self.seed])

    def take(self, rows: IntArray, seed: tuple[int, ...] = ()) -> LabeledData:
        """Return the `rows` at these indices, with their classes renumbered from 0. An empty `seed` is inherited."""
        columns = self.columns.take(rows, axis=1)
        groups = None if self.groups is None else self.groups[rows]
        time = None if self.time is None else self.time[rows]
        return LabeledData(columns, self.levels, self.target.take(rows), groups, seed or self.seed, time)

    def stratified_subsample(self, n_rows: int) -> LabeledData:
        """Draw a stratified subsample without replacement.

        Parameters
        ----------
        n_rows : int
            Approximate size of the subsample. Each stratum contributes at least ``min(10, its size)`` rows.

        Returns
        -------
        subsample : LabeledData
            The drawn rows, in their original order.
        """
        strata = self.target.get_strata()
        stratum_sizes = np.bincount(strata)
        proportional_counts = np.rint(stratum_sizes * n_rows / self.n_rows)
        counts = np.maximum(proportional_counts, _MIN_ROWS_PER_STRATUM).astype(np.intp)

        permutation = self.generator(_SUBSAMPLE_RANDOM_STATE).permutation(self.n_rows)
        order = permutation[np.argsort(strata[permutation], kind="stable")]
        rows_by_stratum = np.split(order, np.cumsum(stratum_sizes)[:-1])
        drawn_rows = [rows[:count] for rows, count in zip(rows_by_stratum, counts, strict=True)]

        subsample = self.take(np.sort(np.concatenate(drawn_rows)))
        if isinstance(self.target, ClassTarget):  # every class is drawn, so each keeps its original index
            return replace(subsample, target=replace(subsample.class_target, classes=self.target.classes))
        return subsample

    def with_class_target(self) -> LabeledData:
        """Return these rows with classes: their own, or the quantile bins of a continuous target."""
        classes = self.target.to_classes()
        return self if classes is self.target else replace(self, target=classes)

    def take_training_rows(self, rows: IntArray | None = None, seed: tuple[int, ...] = ()) -> LabeledData:
        """Return `rows`, or all rows if that is None, without those of the target's `rare_classes`."""
        rare_classes = self.target.rare_classes if isinstance(self.target, ClassTarget) else ()
        if rows is None and not rare_classes:
            return replace(self, seed=seed or self.seed)
        if rows is None:
            rows = np.arange(self.n_rows)
        if rare_classes:
            rows = rows[~np.isin(self.y[rows], rare_classes)]
        return self.take(rows, seed)


class Predictions(NamedTuple):
    """A model's predictions for some test rows.

    Attributes
    ----------
    labels : ndarray of shape (..., n_rows)
        The predicted classes, or the predicted values of a continuous target.
    scores : ndarray of shape (..., n_rows, n_classes) or None
        The score of each class, if scores were requested.
    """

    labels: NDArray[Any]
    scores: FloatArray | None

    def take_size(self, size_index: int) -> Predictions:
        """Return the predictions at one subset size, if the first axis is that of the sizes."""
        return Predictions(self.labels[size_index], None if self.scores is None else self.scores[size_index])


def stack_predictions(predictions_by_size: list[Predictions]) -> Predictions:
    """Stack the predictions at several subset sizes along a new first axis."""
    labels = [predictions.labels for predictions in predictions_by_size]
    scores = [predictions.scores for predictions in predictions_by_size if predictions.scores is not None]
    return Predictions(np.stack(labels), np.stack(scores) if scores else None)
