"""Dataset generators: the built-in synthetic problems, and the base class for a user's generator or loader."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np
import pandas as pd

from fuzzysel.core.arrays import BoolArray, FloatArray
from fuzzysel.core.component import Component, IntAtLeastTwo, NonNegativeFloat, PositiveInt, RandomSeed
from fuzzysel.core.dataset import Dataset
from fuzzysel.core.errors import InputError
from fuzzysel.core.targets import Task

# The geometry of Passemiers et al. (2023, arXiv 2304.02383). The thresholds in `compute_labels` are theirs too.
_RING_RADIUS = 0.35
_SUM_NOISE_STD = 0.2

_NOISE_BLOCK_SIZE = 10


class DatasetGenerator(Component):
    """Base class for datasets that code creates or loads.

    A subclass declares its parameters as annotated class attributes, and implements `generate`. A function without
    parameters that returns a `Dataset` or a DataFrame can be used instead.

    Examples
    --------
    >>> class Parity(DatasetGenerator):
    ...     rows: int = 4
    ...
    ...     def generate(self):
    ...         return pd.DataFrame({"x": range(self.rows), "class": np.arange(self.rows) % 2})
    >>> Parity(rows=6).generate().shape
    (6, 2)
    """

    registry_kind = "generator"

    def generate(self) -> Dataset | pd.DataFrame:
        """Create the data, to which the column rules are then applied.

        Returns
        -------
        data : Dataset or DataFrame of shape (n_rows, n_features + 1)
            A DataFrame includes the target column.
        """
        raise NotImplementedError


class _FunctionGenerator(DatasetGenerator):
    function: Callable[[], Dataset | pd.DataFrame]

    def generate(self) -> Dataset | pd.DataFrame:
        return self.function()


def adapt_generator(function: object) -> DatasetGenerator:
    """Wrap a user's `function` in a `DatasetGenerator`."""
    if not callable(function):
        raise InputError(f"expected a subclass of DatasetGenerator, not {type(function).__name__}")
    return _FunctionGenerator(function=function)


class SyntheticGenerator(DatasetGenerator):
    """Base class for binary or regression problems whose informative features are known.

    The columns are named `true_<index>` or `noise_<index>`. They are shuffled, so that a selector that breaks ties by
    position does not favour the informative ones.

    Parameters
    ----------
    rows : int, default=1000
    columns : int, default=256
        The number of features, which must be at least `n_informative`.
    seed : int, default=0
    """

    task: ClassVar[Task] = "classification"

    rows: IntAtLeastTwo = 1000
    columns: IntAtLeastTwo = 256
    seed: RandomSeed = 0

    @property
    def n_informative(self) -> int:
        """The number of informative features."""
        raise NotImplementedError

    def draw_samples(self, rng: np.random.Generator) -> tuple[FloatArray, BoolArray | FloatArray]:
        """Draw `X` of shape (rows, columns), with the informative columns first, and `y` of shape (rows,)."""
        raise NotImplementedError

    def validate_params(self) -> None:
        super().validate_params()
        if self.columns < self.n_informative:
            raise InputError(
                f"columns={self.columns} is too small; expected at least the {self.n_informative} true features"
            )

    def generate(self) -> Dataset:
        """Draw the dataset. Its `truth` names the informative features."""
        rng = np.random.default_rng(self.seed)
        X, y = self.draw_samples(rng)
        informative_names = [f"true_{index}" for index in range(self.n_informative)]
        noise_names = [f"noise_{index}" for index in range(self.n_informative, self.columns)]
        frame = pd.DataFrame(X, columns=informative_names + noise_names).iloc[
            :, rng.permutation(self.columns)
        ]
        target = (
            pd.Series(y, name="target")
            if self.task == "regression"
            else pd.Series(y.astype(int), name="class")
        )
        return Dataset("", frame, target, truth=tuple(informative_names), task=self.task)


class UniformGenerator(SyntheticGenerator):
    """Base class for the problems of Passemiers et al. (2023), in which every column is uniform on [0, 1]."""

    n_informative = 2

    def draw_samples(self, rng: np.random.Generator) -> tuple[FloatArray, BoolArray]:
        X = rng.random((self.rows, self.columns))
        return X, self.compute_labels(X, rng)

    def compute_labels(self, X: FloatArray, rng: np.random.Generator) -> BoolArray:
        """Return whether each row of `X` is in class 1."""
        raise NotImplementedError


class Ring(UniformGenerator):
    """A ring in two uniform columns (Passemiers et al. 2023).

    The class is 1 where ``ring = |‖(x0, x1) − 0.5‖ − 0.35|`` is at most 0.1151.

    Parameters
    ----------
    rows : int, default=1000
    columns : int, default=256
        The number of features, of which 2 are informative.
    seed : int, default=0

    Examples
    --------
    >>> dataset = Ring(rows=10, columns=5).generate()
    >>> dataset.X.shape, dataset.truth
    ((10, 5), ('true_0', 'true_1'))
    """

    def compute_labels(self, X: FloatArray, rng: np.random.Generator) -> BoolArray:
        return _compute_ring_distance(X) <= 0.1151


class XOR(UniformGenerator):
    """The exclusive or of two uniform columns (Passemiers et al. 2023).

    The class is 1 where xor(x0, x1) = (x0 − 0.5)(0.5 − x1) is at least 0. Neither column is informative alone.

    Parameters
    ----------
    rows : int, default=1000
    columns : int, default=256
        The number of features, of which 2 are informative.
    seed : int, default=0

    Examples
    --------
    >>> dataset = XOR(rows=10, columns=5).generate()
    >>> is_high = dataset.X > 0.5
    >>> dataset.y.tolist() == (is_high["true_0"] ^ is_high["true_1"]).tolist()
    True
    """

    def compute_labels(self, X: FloatArray, rng: np.random.Generator) -> BoolArray:
        return _compute_xor(X[:, 0], X[:, 1]) >= 0


class RingXOR(UniformGenerator):
    """The union of `Ring` and `XOR`, in four uniform columns (Passemiers et al. 2023).

    The class is 1 where ring ≤ 0.0704 or xor(x2, x3) ≥ 0.0337.

    Parameters
    ----------
    rows : int, default=1000
    columns : int, default=256
        The number of features, of which 4 are informative.
    seed : int, default=0

    Examples
    --------
    >>> RingXOR(rows=10, columns=5).generate().truth
    ('true_0', 'true_1', 'true_2', 'true_3')
    """

    n_informative = 4

    def compute_labels(self, X: FloatArray, rng: np.random.Generator) -> BoolArray:
        return (_compute_ring_distance(X) <= 0.0704) | (_compute_xor(X[:, 2], X[:, 3]) >= 0.0337)


class RingXORSum(UniformGenerator):
    """The union of `Ring`, `XOR` and a noisy sum, in six uniform columns (Passemiers et al. 2023).

    The class is 1 where ring ≤ 0.0479, xor(x2, x3) ≥ 0.0598, or x4 + x5 + N(0, 0.2²) ≥ 1.4074.

    Parameters
    ----------
    rows : int, default=1000
    columns : int, default=256
        The number of features, of which 6 are informative.
    seed : int, default=0

    Examples
    --------
    >>> len(RingXORSum(rows=10, columns=8).generate().truth)
    6
    """

    n_informative = 6

    def compute_labels(self, X: FloatArray, rng: np.random.Generator) -> BoolArray:
        noisy_sum = X[:, 4] + X[:, 5] + rng.normal(0, _SUM_NOISE_STD, len(X))
        is_in_ring = _compute_ring_distance(X) <= 0.0479
        is_in_xor = _compute_xor(X[:, 2], X[:, 3]) >= 0.0598
        return is_in_ring | is_in_xor | (noisy_sum >= 1.4074)


class Shifted(SyntheticGenerator):
    """Two classes of equal size, which differ in the mean of some standard normal columns.

    The informative columns are independent. The others are correlated at 0.5 within blocks of ten.

    Parameters
    ----------
    rows : int, default=1000
    columns : int, default=256
        The number of features, of which `true` are informative.
    seed : int, default=0
    true : int, default=10
        The number of informative features.
    shift : float, default=0.5
        Added to each informative feature in class 1, in standard deviations.

    Examples
    --------
    >>> dataset = Shifted(rows=10, columns=5, true=1).generate()
    >>> dataset.truth, int(dataset.y.sum())
    (('true_0',), 5)
    """

    true: PositiveInt = 10
    shift: NonNegativeFloat = 0.5

    @property
    def n_informative(self) -> int:
        return self.true

    def draw_samples(self, rng: np.random.Generator) -> tuple[FloatArray, BoolArray]:
        X = rng.normal(size=(self.rows, self.columns))
        y = rng.permutation(self.rows) % 2 == 1
        _correlate_in_blocks(X[:, self.true :], rng, n_factors=self.columns // _NOISE_BLOCK_SIZE + 1)
        X[y, : self.true] += self.shift
        return X, y


class Friedman1(SyntheticGenerator):
    """Friedman's (1991) first regression problem, in five uniform columns.

    The target is 10 sin(π x0 x1) + 20 (x2 − 0.5)² + 10 x3 + 5 x4 + N(0, noise²). x2 is uncorrelated with it.

    Parameters
    ----------
    rows : int, default=1000
    columns : int, default=100
        The number of features, of which 5 are informative.
    seed : int, default=0
    noise : float, default=1.0
        The standard deviation of the noise in the target.

    Examples
    --------
    >>> dataset = Friedman1(rows=10, columns=8).generate()
    >>> dataset.task, len(dataset.truth)
    ('regression', 5)
    """

    task = "regression"
    n_informative = 5

    columns: IntAtLeastTwo = 100
    noise: NonNegativeFloat = 1.0

    def draw_samples(self, rng: np.random.Generator) -> tuple[FloatArray, FloatArray]:
        X = rng.random((self.rows, self.columns))
        signal = (
            10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3] + 5 * X[:, 4]
        )
        return X, signal + rng.normal(0, self.noise, self.rows)


class SparseLinear(SyntheticGenerator):
    """A target that is linear in a few standard normal columns.

    The informative columns are independent, and their coefficients are ±1 / √true in turn, so the signal has unit
    variance and the best possible R² is 1 / (1 + noise²). The others are correlated at 0.5 within blocks of ten.

    Parameters
    ----------
    rows : int, default=1000
    columns : int, default=256
        The number of features, of which `true` are informative.
    seed : int, default=0
    true : int, default=10
        The number of informative features.
    noise : float, default=0.5
        The standard deviation of the normal noise in the target.

    Examples
    --------
    >>> dataset = SparseLinear(rows=10, columns=5, true=1, noise=0).generate()
    >>> dataset.y.tolist() == dataset.X["true_0"].tolist()
    True
    """

    task = "regression"

    true: PositiveInt = 10
    noise: NonNegativeFloat = 0.5

    @property
    def n_informative(self) -> int:
        return self.true

    def draw_samples(self, rng: np.random.Generator) -> tuple[FloatArray, FloatArray]:
        X = rng.normal(size=(self.rows, self.columns))
        _correlate_in_blocks(X[:, self.true :], rng, n_factors=self.columns // _NOISE_BLOCK_SIZE + 1)
        coefficients = np.resize([1.0, -1.0], self.true) / np.sqrt(self.true)
        return X, X[:, : self.true] @ coefficients + rng.normal(0, self.noise, self.rows)


def _correlate_in_blocks(X: FloatArray, rng: np.random.Generator, n_factors: int) -> None:
    """Correlate the standard normal columns of `X` at 0.5 within blocks, in place. Each block uses one factor."""
    block_factors = rng.normal(size=(len(X), n_factors))
    X += block_factors[:, np.arange(X.shape[1]) // _NOISE_BLOCK_SIZE]
    X *= 0.5**0.5  # restores unit variance


def _compute_ring_distance(X: FloatArray) -> FloatArray:
    """Return each row's distance from the circle around (0.5, 0.5), in the first two columns."""
    return np.asarray(abs(np.hypot(X[:, 0] - 0.5, X[:, 1] - 0.5) - _RING_RADIUS))


def _compute_xor(a: FloatArray, b: FloatArray) -> FloatArray:
    """Return a value that is positive where exactly one of `a` and `b` exceeds 0.5."""
    return (a - 0.5) * (0.5 - b)
