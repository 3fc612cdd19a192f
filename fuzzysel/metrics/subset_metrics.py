"""Metrics of a subset on the training rows, which need no classifier: Maji's five indexes (eqs. 41-49)."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from fuzzysel.core.arrays import FloatArray
from fuzzysel.core.component import PositiveFloat
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.targets import ALL_TASKS
from fuzzysel.measures import scatter
from fuzzysel.measures.dependency import compute_class_dependencies, compute_partition_dependencies
from fuzzysel.metrics.classification import Metric
from fuzzysel.preprocessing.fuzzifying import fuzzify_features
from fuzzysel.preprocessing.one_hot import encode_one_hot
from fuzzysel.preprocessing.scaling import scale_min_max

_DEFAULT_ETA = 1.5  # the overlap of the fuzzy sets, if neither the metric nor the selector sets one


class FeatureGroundTruth(NamedTuple):
    """The name of every feature, and the indices of the informative features and of the probes."""

    feature_names: tuple[str, ...] = ()
    informative_features: frozenset[int] = frozenset()
    probe_features: frozenset[int] = frozenset()


@dataclass(frozen=True)
class Subset:
    """The features that a selector selected in one split.

    Attributes
    ----------
    train : LabeledData
        The training rows, with all the features.
    features : tuple of int
        The indices of the selected features, in the dataset's column order.
    size : int or None
        The requested number of features, or None if the selector chose it. A reduct may be shorter.
    ground_truth : FeatureGroundTruth
        The feature names, and the informative features and probes if they are known.
    eta : float or None
        The overlap of the selector's fuzzy sets, if it used any.

    Examples
    --------
    >>> ground_truth = FeatureGroundTruth(feature_names=("age", "weight", "height"))
    >>> Subset(train=None, features=(0, 2), size=2, ground_truth=ground_truth, eta=None).names
    ('age', 'height')
    """

    train: LabeledData
    features: tuple[int, ...]
    size: int | None
    ground_truth: FeatureGroundTruth
    eta: float | None

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the selected features."""
        return tuple(self.ground_truth.feature_names[feature] for feature in self.features)

    @cached_property
    def data(self) -> LabeledData:
        """The training rows, with only the selected features."""
        return self.train.take_features(np.array(self.features))


class SubsetMetric(Metric):
    """Base class of the metrics of a selected subset. A subclass defines `measure`.

    Notes
    -----
    Besides the tags of `Metric`, it has these:

    in_percent : bool, default=False
        Reports display the value as a percentage.
    accepts_empty : bool, default=False
        `measure` is also called for an empty subset. Otherwise that subset's value is undefined.
    required_ground_truth : {"truth", "probes"} or None, default=None
        Whether the dataset must have known informative features, or probes.

    Examples
    --------
    >>> class LabTests(SubsetMetric):
    ...     higher_is_better = False
    ...
    ...     def measure(self, subset):
    ...         return sum(name.startswith("lab_") for name in subset.names)
    """

    in_percent: ClassVar[bool] = False
    accepts_empty: ClassVar[bool] = False
    required_ground_truth: ClassVar[Literal["truth", "probes"] | None] = None

    def measure(self, subset: Subset) -> float:
        """Compute the metric of one subset.

        Parameters
        ----------
        subset : Subset
            The selected features and their training rows.

        Returns
        -------
        value : float
            NaN if it is undefined.
        """
        raise NotImplementedError


class Relev(SubsetMetric):
    """The mean fuzzy-rough dependency of the class on a selected feature (Maji's eq. 41).

    Parameters
    ----------
    eta : float, optional
        The overlap of the fuzzy sets. By default it is the selector's, or 1.5 if the selector has none.

    Examples
    --------
    >>> from fuzzysel.core.targets import ClassTarget
    >>> target = ClassTarget(np.array([0, 0, 1, 1]), np.arange(2))
    >>> train = LabeledData(np.array([[0.0, 1, 3, 4], [2, 0, 1, 4]]), np.zeros(2, np.intp), target)
    >>> subset = Subset(train, features=(0, 1), size=2, ground_truth=FeatureGroundTruth(), eta=None)
    >>> round(Relev().measure(subset), 3)
    0.546
    """

    eta: PositiveFloat | None = None

    bounds = 0.0, 1.0

    def measure(self, subset: Subset) -> float:
        memberships, offsets = fuzzify_features(subset.data, self._resolve_eta(subset))
        return float(compute_class_dependencies(memberships, offsets, (), subset.data.y).mean())

    def _resolve_eta(self, subset: Subset) -> float:
        return self.eta or subset.eta or _DEFAULT_ETA


class Redun(Relev):
    """The mean fuzzy-rough dependency over ordered pairs of selected features (Maji's eq. 42).

    Lower is better. It is undefined for a single feature.

    Parameters
    ----------
    eta : float, optional
        The overlap of the fuzzy sets. By default it is the selector's, or 1.5 if the selector has none.

    Examples
    --------
    >>> from fuzzysel.core.targets import ClassTarget
    >>> target = ClassTarget(np.array([0, 0, 1, 1]), np.arange(2))
    >>> train = LabeledData(np.array([[0.0, 1, 3, 4], [2, 0, 1, 4]]), np.zeros(2, np.intp), target)
    >>> subset = Subset(train, features=(0, 1), size=2, ground_truth=FeatureGroundTruth(), eta=None)
    >>> round(Redun().measure(subset), 3)
    0.51
    """

    supported_targets = ALL_TASKS
    higher_is_better = False

    def measure(self, subset: Subset) -> float:
        n_features = len(subset.features)
        if n_features < 2:
            return np.nan
        memberships, offsets = fuzzify_features(subset.data, self._resolve_eta(subset))
        dependencies = np.empty((n_features, n_features))
        for feature in range(n_features):
            partition = memberships[:, offsets[feature] : offsets[feature + 1]]
            dependencies[feature] = compute_partition_dependencies(partition, memberships, offsets)
        return float((dependencies.sum() - dependencies.trace()) / (n_features * (n_features - 1)))


class ScaledSubsetMetric(SubsetMetric):
    """Base class of the indexes of min-max scaled features. A subclass defines `score_columns`.

    The value is memoized, so it is computed once for all the selectors that select the same subset.
    """

    bounds = 0.0, None

    def score_columns(self, columns: FloatArray, data: LabeledData) -> float:
        """Compute the index of the encoded and scaled `columns` of `data`, of shape (n_columns, n_rows)."""
        raise NotImplementedError

    def measure(self, subset: Subset) -> float:
        return subset.train.memoize(self._score_features, subset.features)

    def _score_features(self, train: LabeledData, features: tuple[int, ...]) -> float:
        encoded = encode_one_hot(train.take_features(np.array(features)))
        return self.score_columns(scale_min_max(encoded), train)


class ClassSeparability(ScaledSubsetMetric):
    """The within-class scatter relative to the between-class scatter (Maji's eqs. 43-45).

    Lower is better. Values at different subset sizes are not comparable.

    Notes
    -----
    It is trace(S_b⁺ S_w). The printed inverse seldom exists, so the pseudo-inverse is used.

    Examples
    --------
    >>> from fuzzysel.core.targets import ClassTarget
    >>> target = ClassTarget(np.array([0, 0, 1, 1]), np.arange(2))
    >>> train = LabeledData(np.array([[0.0, 1, 3, 4], [2, 0, 1, 4]]), np.zeros(2, np.intp), target)
    >>> subset = Subset(train, features=(0, 1), size=2, ground_truth=FeatureGroundTruth(), eta=None)
    >>> round(ClassSeparability().measure(subset), 3)
    0.111
    """

    higher_is_better = False

    def score_columns(self, columns: FloatArray, data: LabeledData) -> float:
        return scatter.compute_class_separability(columns, data.y)


class Entropy(ScaledSubsetMetric):
    """The mean entropy of the similarities between pairs of rows (Maji's eqs. 46-47). Lower is better.

    Notes
    -----
    The similarity is 2^(−distance / mean distance). The paper prints a sum over the pairs, and this is their mean.

    Examples
    --------
    >>> from fuzzysel.core.targets import ClassTarget
    >>> target = ClassTarget(np.array([0, 0, 1, 1]), np.arange(2))
    >>> train = LabeledData(np.array([[0.0, 1, 3, 4], [2, 0, 1, 4]]), np.zeros(2, np.intp), target)
    >>> subset = Subset(train, features=(0, 1), size=2, ground_truth=FeatureGroundTruth(), eta=None)
    >>> round(Entropy().measure(subset), 3)
    0.968
    """

    supported_targets = ALL_TASKS
    higher_is_better = False

    def score_columns(self, columns: FloatArray, data: LabeledData) -> float:
        return scatter.compute_pairwise_similarity_entropy(columns)


class RepresentationEntropy(ScaledSubsetMetric):
    """The entropy of the normalised eigenvalues of the covariance matrix (Maji's eqs. 48-49).

    Examples
    --------
    >>> from fuzzysel.core.targets import ClassTarget
    >>> target = ClassTarget(np.array([0, 0, 1, 1]), np.arange(2))
    >>> train = LabeledData(np.array([[0.0, 1, 3, 4], [2, 0, 1, 4]]), np.zeros(2, np.intp), target)
    >>> subset = Subset(train, features=(0, 1), size=2, ground_truth=FeatureGroundTruth(), eta=None)
    >>> round(RepresentationEntropy().measure(subset), 3)
    0.78
    """

    supported_targets = ALL_TASKS

    def score_columns(self, columns: FloatArray, data: LabeledData) -> float:
        return scatter.compute_representation_entropy(columns)
