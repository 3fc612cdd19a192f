"""Selection by f-information in fuzzy approximation spaces (Maji and Pal 2010)."""

from functools import cached_property, partial
from typing import Literal

import numpy as np

from fuzzysel.core.arrays import CodeArray, FloatArray, IntArray, compute_batch_size, map_column_batches
from fuzzysel.core.component import NonNegativeFloat, PositiveFloat
from fuzzysel.core.errors import InputError
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.targets import ALL_TASKS, ClassTarget
from fuzzysel.measures.continuous_target import convert_target_to_feature
from fuzzysel.measures.f_information import FInformationMeasure, JointFrequencies, compute_f_information
from fuzzysel.measures.information import compute_contingency_tables
from fuzzysel.measures.partitions import (
    compute_fuzzy_crisp_joint_frequencies,
    compute_fuzzy_joint_frequencies,
    compute_memberships,
    fit_fuzzy_sets,
)
from fuzzysel.preprocessing.binning import TernaryBinningStrategy, discretize_ternary
from fuzzysel.preprocessing.fuzzifying import scale_for_fuzzy_sets
from fuzzysel.selectors.base import Selector
from fuzzysel.selectors.search import ForwardSearch, ScoreIterator

PartitionKind = Literal["fuzzy"] | TernaryBinningStrategy
# Each group holds the indices of features whose tables have the same shape, and those tables.
JointFrequencyGroups = list[tuple[IntArray, JointFrequencies]]

# Memberships take three times the memory of the data, so they are cached only for data of up to this many values.
_MAX_STORED_VALUES = 1 << 20


class FInformation(Selector):
    """Select features by their f-information with the class, penalised by redundancy (eqs. 34-36).

    The score is F(f, C) minus `beta` times the mean of F(f, s) over the selected features s. A continuous target
    is partitioned as a numeric feature is, and takes the role of the class C.

    Parameters
    ----------
    measure : {"mi", "v", "i", "m", "chi", "renyi"}, default="mi"
        The measure F: mutual information, V, I_α, M_α, χ^α or Rényi's distance (eqs. 24-33).
    alpha : float, default=0.5
        Order of the last four measures. At most 1 for "m".
    beta : float, default=0.5
        Weight of the redundancy.
    eta : float, default=1.5
        Overlap of the medium fuzzy set with the low and the high set.
    partition : {"fuzzy", "crisp", "crisp-wide", "equal-width", "equal-frequency"}, default="fuzzy"
        Three fuzzy sets, or three bins. "crisp" cuts at the mean ± half a standard deviation, and "crisp-wide" at
        the mean ± one standard deviation.
    joint : {"divided", "undivided"}, default="divided"
        "divided" normalises each row's joint memberships to sum to 1, as eq. 10 requires. "undivided" is eq. 19
        as printed.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    Notes
    -----
    A column with mean m gets three fuzzy sets, centred on the mean mₗ of the values below m, on m, and on the mean
    mₕ of those above. The outer radii are σₗ = 2(m − mₗ) and σₕ = 2(mₕ − m), and the middle one is η [σₗ (max − m)
    + σₕ (m − min)] / (max − min). At t radii from a centre, membership is 1 − 2t² up to ½, 2(1 − t)² up to 1, and 0
    beyond. A row's three memberships are divided by their sum.

    Two partitions have mean memberships p and q, with products e. Their joint frequency r is the mean over the rows
    of the minimum of two memberships. F is then:

    - "mi": ``H(p) + H(q) − H(r)``, which can be slightly negative.
    - "v": ``Σ |r − e|``.
    - "i": ``(Σ r^α / e^(α−1) − 1) / (α(α − 1))``, or its limit at α = 1.
    - "m": ``Σ |r^α − e^α|^(1/α)``.
    - "chi": ``Σ |r − e|^α / e^(α−1)`` for α > 1, and otherwise "m".
    - "renyi": ``log(Σ r^α / e^(α−1)) / (α − 1)``, or its limit at α = 1.

    These choices are fuzzysel's. Joint memberships are normalised, since eq. 19 as printed gives frequencies that
    sum to about 2, and negative redundancies. A value outside all three sets is wholly low or wholly high. The
    paper does not define its crisp bins. It proposes the form for a continuous target, and reports no experiment
    with it.

    References
    ----------
    .. [1] Maji, P.; Pal, S. K. (2010). Feature selection using f-information measures in fuzzy approximation
       spaces. IEEE Transactions on Knowledge and Data Engineering 22, 854–867.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import FInformation
    >>> X, y = load_iris(return_X_y=True)
    >>> FInformation(n_features_to_select=2, measure="v").fit(X, y).order_.tolist()
    [2, 3]
    """

    measure: FInformationMeasure = "mi"
    alpha: PositiveFloat = 0.5
    beta: NonNegativeFloat = 0.5
    eta: PositiveFloat = 1.5
    partition: PartitionKind = "fuzzy"
    joint: Literal["divided", "undivided"] = "divided"

    supported_targets = ALL_TASKS

    def validate_params(self) -> None:
        super().validate_params()
        if self.measure == "m" and self.alpha > 1:
            raise InputError(f"alpha should be at most 1 with measure=m, not {self.alpha}")

    def get_fuzzy_set_overlap(self) -> float | None:
        return self.eta if self.partition == "fuzzy" else None

    def criterion(self, data: LabeledData, search: ForwardSearch) -> ScoreIterator:
        space = data.memoize(FuzzyPartitionSpace, self.partition, self.eta, self.joint == "divided")

        def compute_information(selected_feature: int | None) -> FloatArray:
            information = np.empty(data.n_features)
            for features, frequencies in space.get_joint_frequencies(selected_feature):
                information[features] = compute_f_information(frequencies, self.measure, self.alpha)
            return information

        relevance = compute_information(None)
        redundancy = np.zeros(data.n_features)
        yield relevance
        while True:
            if self.beta:
                redundancy += compute_information(search.picked[-1])
            yield relevance - self.beta * redundancy / len(search.picked)


class FuzzyPartitionSpace:
    """The partition of every feature, and a cache of joint frequencies that every `measure` and `beta` can use.

    Parameters
    ----------
    data : LabeledData
        Training data. A categorical feature is always partitioned by its categories.
    partition : str
        As in `FInformation`.
    eta : float
        As in `FInformation`.
    normalize_joint : bool
        Whether each row's joint memberships are divided by their sum.
    """

    def __init__(
        self, data: LabeledData, partition: PartitionKind, eta: float, normalize_joint: bool
    ) -> None:
        self._columns = data.memoize(scale_for_fuzzy_sets)
        self._target = convert_target_to_feature(data)
        self._has_classes = isinstance(data.target, ClassTarget)
        self._partition = partition
        self._eta = float(eta)
        self._normalize_joint = normalize_joint
        self._is_fuzzy = (data.levels == 0) & (partition == "fuzzy")
        self._fuzzy_features = np.flatnonzero(self._is_fuzzy)
        self._fuzzy_sets = map_column_batches(
            lambda batch: fit_fuzzy_sets(self._columns[batch[0] : batch[-1] + 1], self._eta),
            np.arange(data.n_features),
        )
        caches_memberships = len(self._fuzzy_features) > 0 and self._columns.size <= _MAX_STORED_VALUES
        n_cached = data.n_features if caches_memberships else 0
        self._cached_memberships = compute_memberships(self._columns[:n_cached], self._fuzzy_sets)
        self._crisp_groups: dict[int, IntArray] = {}  # the crisp features, by their number of categories
        crisp_features = np.flatnonzero(~self._is_fuzzy)
        if len(crisp_features):
            self._bins = data.memoize(discretize_ternary, "crisp" if partition == "fuzzy" else partition)
            category_counts = self._bins.n_categories[crisp_features]
            for n_categories in np.unique(category_counts).tolist():
                self._crisp_groups[n_categories] = crisp_features[category_counts == n_categories]
        self._cache: dict[int | None, JointFrequencyGroups] = {}

    def get_joint_frequencies(self, feature: int | None) -> JointFrequencyGroups:
        """Return every feature's joint frequencies (eqs. 19-20) with `feature`, or with the target if it is None."""
        if feature not in self._cache:
            if feature is None:
                self._cache[feature] = self._tabulate_with_target()
            elif self._is_fuzzy[feature]:
                feature_slice = slice(feature, feature + 1)
                self._cache[feature] = self._tabulate_with_fuzzy(
                    self._columns[feature_slice],
                    self._fuzzy_sets[feature_slice],
                    self._fuzzy_marginals[self._fuzzy_features == feature],
                )
            else:
                self._cache[feature] = self._tabulate_with_crisp(self._bins.codes[feature])
        return self._cache[feature]

    @cached_property
    def _fuzzy_marginals(self) -> FloatArray:
        """The mean memberships of the fuzzy features, of shape (n_fuzzy_features, 3).

        Between two fuzzy partitions they are not the table's sums, so they come from tables with a crisp partition.
        """
        if self._has_classes:
            _, frequencies = self.get_joint_frequencies(None)[0]
        else:
            frequencies = self._tabulate_fuzzy_features(np.zeros(self._columns.shape[1], np.uint32))
        return frequencies.column_marginals

    def _tabulate_with_target(self) -> JointFrequencyGroups:
        """Compute every feature's joint frequencies with the classes, or with a continuous target's partition."""
        if self._has_classes:
            return self._tabulate_with_crisp(self._target.columns[0].astype(np.uint32))
        if self._partition != "fuzzy":
            return self._tabulate_with_crisp(discretize_ternary(self._target, self._partition).codes[0])
        column = scale_for_fuzzy_sets(self._target)
        fuzzy_sets = fit_fuzzy_sets(column, self._eta)
        marginals = compute_memberships(column, fuzzy_sets).mean(axis=2)
        return self._tabulate_with_fuzzy(column, fuzzy_sets, marginals)

    def _tabulate_with_crisp(self, codes: CodeArray) -> JointFrequencyGroups:
        """Compute every feature's joint frequencies with the crisp partition `codes`."""
        n_codes = int(codes.max()) + 1
        groups = []
        if len(self._fuzzy_features):
            groups.append((self._fuzzy_features, self._tabulate_fuzzy_features(codes)))
        for n_categories, features in self._crisp_groups.items():
            counts = compute_contingency_tables(self._bins.codes, features, n_categories, codes, n_codes)
            groups.append((features, JointFrequencies.from_joint(counts / len(codes))))
        return groups

    def _tabulate_fuzzy_features(self, codes: CodeArray) -> JointFrequencies:
        """Compute the fuzzy features' joint frequencies with the crisp partition `codes`."""
        n_codes = int(codes.max()) + 1
        joint = map_column_batches(
            lambda batch: compute_fuzzy_crisp_joint_frequencies(
                self._columns, self._fuzzy_sets, batch, codes, n_codes
            ),
            self._fuzzy_features,
        )
        return JointFrequencies.from_joint(joint)

    def _tabulate_with_fuzzy(
        self, column: FloatArray, fuzzy_sets: FloatArray, marginals: FloatArray
    ) -> JointFrequencyGroups:
        """Compute every feature's joint frequencies with the fuzzy partition of one feature, or of the target.

        The shapes of its `column`, `fuzzy_sets` and mean memberships `marginals` are (1, n_rows), (1, 2, 3) and (1, 3).
        """
        groups = []
        if len(self._fuzzy_features):
            compute_joint = partial(
                compute_fuzzy_joint_frequencies,
                self._columns,
                self._fuzzy_sets,
                self._cached_memberships,
                compute_memberships(column, fuzzy_sets)[0],
                self._normalize_joint,
            )
            joint = map_column_batches(compute_joint, self._fuzzy_features, compute_batch_size(column.size))
            frequencies = JointFrequencies(joint, self._fuzzy_marginals, marginals.repeat(len(joint), axis=0))
            groups.append((self._fuzzy_features, frequencies))

        tabulate_column = partial(compute_fuzzy_crisp_joint_frequencies, column, fuzzy_sets, np.array([0]))
        for n_categories, features in self._crisp_groups.items():
            tables = [tabulate_column(self._bins.codes[feature], n_categories) for feature in features]
            groups.append((features, JointFrequencies.from_joint(np.concatenate(tables))))
        return groups
