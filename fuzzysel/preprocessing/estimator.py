"""The base class of selectors and models, which converts the arguments of `fit(X, y)` to `LabeledData`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from fuzzysel.core.arrays import IntArray
from fuzzysel.core.component import Component
from fuzzysel.core.errors import InputError
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.targets import (
    ALL_TASKS,
    CLASSIFICATION,
    REGRESSION,
    ClassTarget,
    ContinuousTarget,
    Target,
    Task,
    infer_positive_class,
    is_continuous_target,
)
from fuzzysel.preprocessing.encoding import TableEncoder
from fuzzysel.preprocessing.frames import convert_polars_frame
from fuzzysel.preprocessing.imputation import Imputer

type MatrixLike = ArrayLike | pd.DataFrame | sparse.sparray | sparse.spmatrix

# Fewer class codes are never taken for a quantity: they may be numbered by their frequency, which makes them
# resemble counts.
_MAX_UNCHECKED_CLASSES = 10
_N_CLASSES_TO_VALIDATE = 20  # enough for scikit-learn to infer the type of labels that are not numbers
_SEED_LIMIT = 1 << 31


class Estimator(Component, BaseEstimator):
    """An estimator that accepts raw input, including missing values and nominal columns.

    Subclasses have a parameter `nominal`.

    Attributes
    ----------
    supported_targets : frozenset of str, default={"classification"}
        Tag: the tasks for which it is defined.
    pairwise : bool, default=False
        Tag: its run time is quadratic in the rows, so `max_pairwise_rows` subsamples its training rows.
    cross_validates : bool, default=False
        Tag: it cross-validates inside its training rows by its parameter `metric`, which `select` sets.
    accepts_balanced : bool, default=False
        Tag: its parameter `balanced` weights the classes equally. `select` sets it to suit the metric.
    """

    supported_targets: ClassVar[frozenset[str]] = CLASSIFICATION
    pairwise: ClassVar[bool] = False
    cross_validates: ClassVar[bool] = False
    accepts_balanced: ClassVar[bool] = False

    # Under scikit-learn's metadata routing, a search or a pipeline passes `groups` on to `fit`.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def _prepare_training_data(
        self, X: MatrixLike, y: ArrayLike | None, groups: ArrayLike | None
    ) -> tuple[LabeledData, TableEncoder, Imputer]:
        """Validate, encode and impute the arguments of `fit`, and set `classes_` if `y` holds classes.

        Return the training data, and the fitted encoder and imputer for transforming new rows.
        """
        X, target, group_ids = self._validate_training_input(X, y, groups)
        encoder = TableEncoder.fit(X, self.nominal)
        encoded = encoder.transform(X)
        data = LabeledData(encoded.columns, encoded.levels, target, group_ids)
        imputer = Imputer.fit(data)
        return imputer.transform(data), encoder, imputer

    def _validate_training_input(
        self, X: MatrixLike, y: ArrayLike | None, groups: ArrayLike | None
    ) -> tuple[Any, Target, IntArray | None]:
        """Validate the arguments of `fit`. Return `X` as `_validate_input` does, the target, and the group codes."""
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        X = self._validate_input(X, reset=True)
        labels = np.asarray(y) if _is_numeric_array(y, ndim=1) else column_or_1d(y, warn=True)
        if groups is not None or X.shape[0] != len(labels):
            check_consistent_length(X, labels, groups)
        is_categorical = isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)
        target = self._encode_target(labels, is_categorical)
        group_ids = None if groups is None else pd.factorize(np.asarray(groups), use_na_sentinel=False)[0]
        return X, target, group_ids

    def _encode_target(self, y: NDArray[Any], is_categorical: bool) -> Target:
        """Validate `y` as the target of the parameter `task`, or else of the supported task that its values suggest."""
        if y.dtype.names:
            raise InputError(
                f"y has the fields {y.dtype.names}, as survival data has; expected one value per row"
            )
        if y.dtype == object:
            y = pd.Series(y).infer_objects().to_numpy()
        forced_task = self._get_forced_task()
        if forced_task and forced_task not in self.supported_targets:
            raise InputError(f"{type(self).__name__} does not support task={forced_task!r}")
        tasks = {forced_task} if forced_task else self.supported_targets
        if tasks == REGRESSION or (tasks == ALL_TASKS and not is_categorical and _is_quantity(y)):
            if hasattr(self, "classes_"):  # of an earlier fit
                delattr(self, "classes_")
            return self._make_continuous_target(y)

        codes, classes = _encode_labels(y, may_be_quantity=not is_categorical and not forced_task)
        self.classes_ = classes
        pos_label = infer_positive_class(classes.tolist(), np.bincount(codes)) if len(classes) == 2 else None
        return ClassTarget(codes, np.arange(len(classes)), pos_label)

    def _get_forced_task(self) -> str | None:
        """Return the parameter `task`, if there is one. In a user's subclass it may have another meaning."""
        task = getattr(self, "task", None)
        return task if task in tuple(ALL_TASKS) else None

    def _make_continuous_target(self, y: NDArray[Any]) -> ContinuousTarget:
        if y.dtype.kind not in "biuf":
            raise InputError(f"Unknown label type {y.dtype} of y; regression needs a number in each row")
        target = ContinuousTarget(y.astype(np.float64))
        if not np.isfinite(target.values).all():
            cause = "NaN" if np.isnan(target.values).any() else "infinity"
            raise InputError(f"Input y contains {cause}: remove the rows whose target is not a finite number")
        if target.is_constant and not is_regressor(self):
            raise InputError(f"y is constant at {target.values[0]:g}; expected at least two distinct values")
        return target

    def get_task_params(self, task: Task) -> dict[str, object]:
        """Return the value that each parameter takes for `task`, where that differs from its current value."""
        return {}

    def check_task(self, task: Task) -> None:
        """Raise InputError if a parameter does not suit `task`."""
        if self._get_forced_task() not in (None, task):
            raise InputError(f"task={self._get_forced_task()!r}, but the task of the data is {task}; omit it")

    def _validate_input(self, X: Any, reset: bool) -> Any:
        """Return `X` as an array, sparse matrix or DataFrame. With `reset` record its features, else check them."""
        X = convert_polars_frame(X)
        if _is_numeric_array(X, ndim=2) or (isinstance(X, pd.DataFrame) and not X.empty):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        array = check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False, estimator=self)
        if array.dtype.kind in "US" and isinstance(X, list):  # NumPy has converted the numbers to strings too
            array = np.array(X, dtype=object)
        validate_data(self, X if hasattr(X, "columns") else array, reset=reset, skip_check_array=True)
        return array

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.target_tags.required = True
        return tags


def _is_quantity(y: NDArray[Any]) -> bool:
    """Return whether `y` holds numbers that cannot be class labels, or that are probably not."""
    if y.dtype.kind not in "iuf":
        return False
    if y.dtype.kind == "f" and (y != np.floor(y)).any():
        return True
    codes, values = pd.factorize(y)
    return len(values) > _MAX_UNCHECKED_CLASSES and is_continuous_target(values * 1.0, np.bincount(codes))


def _encode_labels(labels: NDArray[Any], may_be_quantity: bool) -> tuple[IntArray, NDArray[Any]]:
    """Return each row's class index and the sorted classes. Raise if `labels` is not a classification target."""
    codes, classes = pd.factorize(labels, sort=True)
    if codes.min() < 0:
        raise InputError("Input y contains NaN: remove the rows whose label is missing")
    if classes.dtype.kind == "f" and may_be_quantity:
        check_classification_targets(labels)
    elif classes.dtype.kind not in "iuf":
        check_classification_targets(classes[:_N_CLASSES_TO_VALIDATE])
    if may_be_quantity and len(classes) > _MAX_UNCHECKED_CLASSES and _is_quantity(labels):
        raise InputError(
            f"y is probably a quantity, with {len(classes):,} values in {len(codes):,} rows; discretise it into"
            " classes, or pass it as strings or as a pandas category if each value is a class"
        )
    if len(classes) < 2:
        raise InputError("y contains only one class; expected at least two")
    return codes, classes


def _is_numeric_array(values: object, ndim: int) -> bool:
    """Return whether `values` can skip scikit-learn's checks, which take longer than a fast selector does."""
    return (
        type(values) is np.ndarray and values.ndim == ndim and values.size > 0 and values.dtype.kind in "iuf"
    )


def clone_with_seed(estimator: Any, data: LabeledData) -> Any:
    """Clone a user's `estimator`, replacing each `random_state=None` by a seed derived from `data.seed`."""
    cloned = clone(estimator, safe=False)
    params = cloned.get_params() if hasattr(cloned, "get_params") else {}
    unseeded_names = [
        name for name, value in params.items() if name.endswith("random_state") and value is None
    ]
    if unseeded_names:
        cloned.set_params(**dict.fromkeys(unseeded_names, _derive_seed(data)))
    return cloned


def fit_seeded_clone(estimator: Any, train: LabeledData, features: IntArray) -> Any:
    """Fit a clone of a user's `estimator` to `features` of `train`, with every random draw seeded from `train.seed`."""
    cloned = clone_with_seed(estimator, train)
    with seed_global_rng(train):
        cloned.fit(train.columns[features].T, train.y.copy())
    return cloned


@contextmanager
def seed_global_rng(data: LabeledData) -> Iterator[None]:
    """Seed NumPy's global generator from `data.seed`, for user code that draws from it, and restore it on exit."""
    state = np.random.get_state()  # noqa: NPY002
    np.random.seed(_derive_seed(data))  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(state)  # noqa: NPY002


def _derive_seed(data: LabeledData) -> int:
    return int(data.generator(0).integers(_SEED_LIMIT))
