"""Base classes of greedy criteria that sum a term over the selected features, on crisp or fuzzy entropies.

In the formulas, C is the class, f a candidate feature and s a selected feature.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fuzzysel.core.arrays import FloatArray, IntArray
from fuzzysel.core.component import IntAtLeastTwo
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.sparse_data import take_dense_column
from fuzzysel.core.targets import ALL_TASKS
from fuzzysel.measures.information import compute_entropy
from fuzzysel.measures.sparse_information import make_contingency_tables
from fuzzysel.preprocessing.binning import BinnedFeatures, BinningStrategy, discretize_features
from fuzzysel.selectors.base import Selector
from fuzzysel.selectors.search import ForwardSearch, ScoreIterator


class EntropyCache:
    """The joint entropies H(f, s) and H(f, s, C), each computed when a criterion first requests it.

    Parameters
    ----------
    compute_entropies : callable
        ``compute_entropies(candidates, s, with_class)`` returns H(f, s) and H(f, s, C) as an array of shape
        (n_candidates, 2). The second column is read only if `with_class`. `s` is None for f alone.
    n_features : int
        Number of features.
    y : ndarray of shape (n_rows,)
        Class indices.
    keeps_history : bool, default=True
        Whether to keep the entropies for every s, in memory proportional to `n_features` for each, or only the last.

    Attributes
    ----------
    class_entropy : float
        H(C).
    feature_entropies : ndarray of shape (n_features,)
        H(f).
    relevance : ndarray of shape (n_features,)
        I(f; C).
    """

    def __init__(
        self,
        compute_entropies: Callable[[IntArray, int | None, bool], FloatArray],
        n_features: int,
        y: IntArray,
        keeps_history: bool = True,
    ) -> None:
        self._keeps_history = keeps_history
        self._compute_entropies = compute_entropies
        # For each s, the rows H(f, s) and H(f, s, C). NaN marks an entry that is not computed yet.
        self._cache: dict[int, FloatArray] = {}
        self._empty_entry = np.full((2, n_features), np.nan)
        self.class_entropy = compute_entropy(y)
        entropies = compute_entropies(np.arange(n_features), None, True)
        self.feature_entropies: FloatArray = entropies[:, 0]
        self.relevance: FloatArray = self.feature_entropies + self.class_entropy - entropies[:, 1]

    def compute_joint_entropy(
        self, candidates: IntArray, selected_feature: int, with_class: bool
    ) -> FloatArray:
        """Compute H(f, s, C) if `with_class`, and otherwise H(f, s), for each f in `candidates`."""
        row = int(with_class)
        cached = self._cache.get(selected_feature)
        if cached is None:
            if not self._keeps_history:
                self._cache.clear()
            cached = self._empty_entry.copy()
            self._cache[selected_feature] = cached
            uncached_features = candidates
        else:
            uncached_features = candidates[np.isnan(cached[row][candidates])]

        if len(uncached_features):
            computed = self._compute_entropies(uncached_features, selected_feature, with_class)
            cached[0][uncached_features] = computed[:, 0]
            if with_class:
                cached[1][uncached_features] = computed[:, 1]
        entropies: FloatArray = cached[row][candidates]
        return entropies


def make_crisp_entropy_cache(bins: BinnedFeatures, y: IntArray) -> EntropyCache:
    """Create a cache of the Shannon entropies of the bin codes `bins` and the class indices `y`."""
    tables = make_contingency_tables(*bins, y)

    def compute_entropies(candidates: IntArray, selected_feature: int | None, with_class: bool) -> FloatArray:
        if selected_feature is None:
            return tables.compute_joint_entropies(candidates, np.zeros(len(y), np.uint32), 1)
        n_categories = int(bins.n_categories[selected_feature])
        return tables.compute_joint_entropies(
            candidates, take_dense_column(bins.codes, selected_feature), n_categories, with_class
        )

    # The history would outgrow sparse codes, which no second selector shares.
    return EntropyCache(compute_entropies, len(bins.n_categories), y, isinstance(bins.codes, np.ndarray))


@dataclass(frozen=True)
class FeaturePair:
    """Information measures, in bits, of each candidate f with the last selected feature s and the class C.

    `InformationCriterion.term` receives an instance; see the example there. Each property that depends on f is an
    array of shape (n_candidates,).

    Parameters
    ----------
    entropies : EntropyCache
        Source of the entropies.
    candidates : ndarray of shape (n_candidates,)
        Indices of the features f.
    pick : int
        Index of the feature s.
    """

    entropies: EntropyCache
    candidates: IntArray
    pick: int

    @property
    def relevance(self) -> FloatArray:
        """I(f; C)."""
        return self.entropies.relevance[self.candidates]

    @property
    def pick_relevance(self) -> float:
        """I(s; C)."""
        return float(self.entropies.relevance[self.pick])

    @property
    def pick_entropy(self) -> float:
        """H(s)."""
        return float(self.entropies.feature_entropies[self.pick])

    @property
    def joint_entropy(self) -> FloatArray:
        """H(f, s, C)."""
        return self.entropies.compute_joint_entropy(self.candidates, self.pick, with_class=True)

    @property
    def joint(self) -> FloatArray:
        """I(f, s; C)."""
        joint_entropy = self.joint_entropy  # computed first, because that also caches H(f, s)
        return self._pair_entropy + self.entropies.class_entropy - joint_entropy

    @property
    def redundancy(self) -> FloatArray:
        """I(f; s)."""
        candidate_entropies: FloatArray = self.entropies.feature_entropies[self.candidates]
        return candidate_entropies + self.pick_entropy - self._pair_entropy

    @property
    def _pair_entropy(self) -> FloatArray:
        """H(f, s)."""
        return self.entropies.compute_joint_entropy(self.candidates, self.pick, with_class=False)


class CumulativeCriterionSelector(Selector):
    """Base class of criteria that sum `term` over the selected features, and score the sum by `combine`.

    The first feature selected is the one with the highest relevance I(f; C).
    """

    def get_entropy_cache(self, data: LabeledData) -> EntropyCache:
        """Return the entropies of `data` that the criterion is computed from."""
        raise NotImplementedError

    def term(self, pair: FeaturePair) -> FloatArray:
        """Compute what the last selected feature adds to each candidate's total.

        Parameters
        ----------
        pair : FeaturePair
            Information measures of each candidate with that feature.

        Returns
        -------
        term : ndarray of shape (n_candidates,)
        """
        raise NotImplementedError

    def combine(self, relevance: FloatArray, total: FloatArray, n_picked: int) -> FloatArray:
        """Compute each feature's score. The default is `total`.

        Parameters
        ----------
        relevance : ndarray of shape (n_features,)
            I(f; C).
        total : ndarray of shape (n_features,)
            Sum of `term` over the selected features.
        n_picked : int
            Number of selected features.

        Returns
        -------
        scores : ndarray of shape (n_features,)
        """
        return total

    def criterion(self, data: LabeledData, search: ForwardSearch) -> ScoreIterator:
        entropies = self.get_entropy_cache(data)
        total = np.zeros(data.n_features)
        yield entropies.relevance
        while True:
            pair = FeaturePair(entropies, search.candidates, search.picked[-1])
            total[search.candidates] += self.term(pair)
            yield self.combine(entropies.relevance, total, len(search.picked))


class DiscretizingSelector(Selector):
    """Base class of selectors that discretise numeric features.

    Parameters
    ----------
    bins : int, default=10
        Number of bins for a numeric feature.
    binning : {"auto", "hazen", "equal-frequency", "equal-width"}, default="auto"
        "auto" gives bins of about equal frequency that do not depend on the sign. See `InformationCriterion`.
        Salem et al. (2020) use "equal-frequency".
    """

    bins: IntAtLeastTwo = 10
    binning: BinningStrategy = "auto"

    supported_targets = ALL_TASKS
    bins_target = True

    def get_binned_features(self, data: LabeledData) -> BinnedFeatures:
        """Return the bin codes of `data`, and each feature's number of bins."""
        return data.memoize(discretize_features, self.bins, self.binning)

    def get_entropy_cache(self, data: LabeledData) -> EntropyCache:
        """Return the Shannon entropies of the bin codes of `data`."""
        return data.memoize(_make_binned_entropy_cache, self.bins, self.binning)


class InformationCriterion(DiscretizingSelector, CumulativeCriterionSelector):
    """Base class of greedy information criteria on discretised features.

    The first feature selected is the one with the highest I(f; C). After each step, `term` is added to every
    candidate's total. A subclass defines `term`, and also `combine` unless the total is the score.

    Parameters
    ----------
    bins : int, default=10
        Number of bins for a numeric feature.
    binning : {"auto", "hazen", "equal-frequency", "equal-width"}, default="auto"
        "auto" gives bins of about equal frequency that do not depend on the sign. See the notes.

    Notes
    -----
    A column with at most `bins` distinct values keeps them, under "auto" and "hazen". Otherwise `binning` is:

    - "auto": each distinct value goes to the quantile interval that holds its mid-rank, so a column and its
      negative get the same bins. A mid-rank on a boundary goes to the outer bin. A median on one goes to the side
      with nearer values, or to an extra bin if the column is symmetric.
    - "equal-frequency" and "hazen": cuts at Hazen's quantiles, as Salem's tables need. A column that is at its
      maximum in most rows can fall into one bin.
    - "equal-width": equal parts of the range.

    `term` receives these, in bits, for each candidate f, the newest selected feature s and the class C:

    - `relevance` and `pick_relevance`: I(f; C) and I(s; C).
    - `redundancy`: I(f; s).
    - `joint`: I(f, s; C).
    - `pick_entropy` and `joint_entropy`: H(s) and H(f, s, C).

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import InformationCriterion
    >>> class PenalisedJMI(InformationCriterion):
    ...     def term(self, pair):
    ...         return pair.joint - 0.5 * pair.redundancy
    >>> X, y = load_iris(return_X_y=True)
    >>> PenalisedJMI().fit(X, y).n_features_
    3
    """

    accepts_sparse = True


def _make_binned_entropy_cache(data: LabeledData, n_bins: int, binning: BinningStrategy) -> EntropyCache:
    return make_crisp_entropy_cache(data.memoize(discretize_features, n_bins, binning), data.y)
