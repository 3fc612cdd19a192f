"""CFS and FCBF, which measure relevance and redundancy by symmetrical uncertainty (SU) on Fayyad-Irani bins."""

from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from fuzzysel.core.arrays import TIE_TOLERANCE, FloatArray, IntArray
from fuzzysel.core.component import PositiveInt, UnitInterval
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.targets import ALL_TASKS
from fuzzysel.selectors.base import Selector
from fuzzysel.selectors.pairwise import FeaturePair
from fuzzysel.selectors.search import TIE_DECIMALS, ForwardSearch, ScoreIterator
from fuzzysel.selectors.univariate import SymmetricalUncertainty, make_mdl_entropy_cache

_MIN_MERIT_GAIN = 1e-5  # a smaller increase in merit is not an improvement, as in Weka
_EXCLUDED = -1.0  # the score of a feature that must not be selected; merits and SU are non-negative


class CFS(Selector):
    """Correlation-based feature selection: the subset with the highest merit in a best-first search.

    The merit of k features is Σ SU(f, C) / √(k + 2 Σ SU(f, g)), where SU is the symmetrical uncertainty on
    Fayyad-Irani bins. The features are ranked in the order in which the search added them.

    It depends on a feature's sign by definition where two cuts have equal entropy: as in Weka, the lower is taken.

    Parameters
    ----------
    patience : int, default=5
        The search ends after this many consecutive subsets have been expanded without a higher merit.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    Notes
    -----
    Weka's default then adds "locally predictive" features, and this does not.

    References
    ----------
    .. [1] Hall, M. A. (1999). Correlation-based Feature Selection for Machine Learning. PhD thesis,
       University of Waikato.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import CFS
    >>> X, y = load_iris(return_X_y=True)
    >>> CFS().fit(X, y).order_.tolist()
    [3, 2]
    """

    patience: PositiveInt = 5

    supported_targets = ALL_TASKS
    accepts_sparse = True
    bins_target = True
    stops_itself = True
    depends_on = frozenset({"sign"})

    def _run_search(self, data: LabeledData, search: ForwardSearch) -> None:
        relevance = SymmetricalUncertainty().score_features(data)
        relevant_features = np.flatnonzero(relevance > TIE_TOLERANCE)  # no other feature can increase a merit
        features = np.union1d(relevant_features, search.forced_features).astype(np.intp)
        subset_search = _BestFirstSearch(data, features, relevance[features])
        forced_subset = tuple(np.searchsorted(features, search.forced_features).tolist())
        best_subset = subset_search.find_best_subset(forced_subset, self.patience)
        for step, index in enumerate(best_subset[: search.max_features]):
            merit = subset_search.compute_merits(best_subset[:step])[index]
            search.add_feature(int(features[index]), merit)


class _MeritSums(NamedTuple):
    """A subset's total relevance, its merit's squared denominator, and each feature's total SU with its members."""

    relevance: float
    squared_denominator: float
    redundancies: FloatArray


class _BestFirstSearch:
    """The search of `CFS`. A subset is a tuple of indices into `features`, whose SU with the class is `relevance`."""

    def __init__(self, data: LabeledData, features: IntArray, relevance: FloatArray) -> None:
        self._data = data
        self._features = features
        self._relevance = relevance
        self._redundancies: dict[int, FloatArray] = {}
        self._sums: dict[tuple[int, ...], _MeritSums] = {(): _MeritSums(0.0, 0.0, np.zeros(len(features)))}

    def compute_merits(self, subset: tuple[int, ...]) -> FloatArray:
        """Compute the merit of `subset` extended by each feature."""
        sums = self._get_sums(subset)
        denominators = np.sqrt(sums.squared_denominator + 1 + 2 * sums.redundancies)
        return (sums.relevance + self._relevance) / denominators

    def _get_sums(self, subset: tuple[int, ...]) -> _MeritSums:
        if subset not in self._sums:
            parent_sums = self._get_sums(subset[:-1])
            index = subset[-1]
            if index not in self._redundancies:
                self._redundancies[index] = _compute_symmetrical_uncertainty(
                    self._data, self._features, int(self._features[index])
                )
            self._sums[subset] = _MeritSums(
                parent_sums.relevance + self._relevance[index],
                parent_sums.squared_denominator + 1 + 2 * parent_sums.redundancies[index],
                parent_sums.redundancies + self._redundancies[index],
            )
        return self._sums[subset]

    def find_best_subset(self, initial_subset: tuple[int, ...], patience: int) -> tuple[int, ...]:
        """Repeatedly expand the best unexpanded superset of `initial_subset`, and return the best subset seen."""
        best_subset = initial_subset
        best_merit = self.compute_merits(initial_subset[:-1])[initial_subset[-1]] if initial_subset else 0.0
        expanded: set[frozenset[int]] = set()
        # One entry for each expanded subset, keyed by the merit of its best unvisited child and then by its age.
        queue: list[tuple[float, int, tuple[int, ...], FloatArray]] = []

        def enqueue_children(expansion_index: int, parent: tuple[int, ...], merits: FloatArray) -> None:
            merit = merits.max(initial=_EXCLUDED)
            if merit >= 0:
                heappush(queue, (-merit, expansion_index, parent, merits))

        subset = initial_subset
        n_without_improvement = 0
        while n_without_improvement < patience:
            expanded.add(frozenset(subset))
            merits = self.compute_merits(subset).round(TIE_DECIMALS)
            merits[list(subset)] = _EXCLUDED
            enqueue_children(len(expanded), subset, merits)
            if merits.max(initial=_EXCLUDED) > best_merit + _MIN_MERIT_GAIN:
                best_subset = (*subset, int(merits.argmax()))
                best_merit = merits.max()
                n_without_improvement = 0
            else:
                n_without_improvement += 1

            while frozenset(subset) in expanded:
                if not queue:
                    return best_subset
                _, expansion_index, parent, merits = heappop(queue)
                subset = (*parent, int(merits.argmax()))
                merits[subset[-1]] = _EXCLUDED
                enqueue_children(expansion_index, parent, merits)
        return best_subset


class FCBF(Selector):
    """Fast correlation-based filter.

    Features are visited in decreasing order of their symmetrical uncertainty (SU) with the class. One is selected if
    its SU with every selected feature is less than its SU with the class.

    It depends on a feature's sign by definition where two cuts have equal entropy: as in Weka, the lower is taken.

    Parameters
    ----------
    delta : float, default=0.0
        Only features whose SU with the class exceeds `delta` are considered.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    References
    ----------
    .. [1] Yu, L.; Liu, H. (2003). Feature selection for high-dimensional data: a fast correlation-based
       filter solution. Proceedings of the 20th International Conference on Machine Learning, 856–863.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import FCBF
    >>> X, y = load_iris(return_X_y=True)
    >>> FCBF().fit(X, y).order_.tolist()
    [3, 2]
    """

    delta: UnitInterval = 0.0

    supported_targets = ALL_TASKS
    accepts_sparse = True
    bins_target = True
    stops_itself = True
    depends_on = frozenset({"sign"})

    def criterion(self, data: LabeledData, search: ForwardSearch) -> ScoreIterator:
        relevance = SymmetricalUncertainty().score_features(data)
        remaining = np.flatnonzero(relevance > self.delta + TIE_TOLERANCE)
        while len(remaining) or search.has_pending_forced_features:
            scores = np.full(data.n_features, _EXCLUDED)
            scores[remaining] = relevance[remaining]
            yield scores
            last_feature = search.picked[-1]
            remaining = remaining[remaining != last_feature]
            redundancies = _compute_symmetrical_uncertainty(data, remaining, last_feature)
            remaining = remaining[redundancies < relevance[remaining] - TIE_TOLERANCE]


def _compute_symmetrical_uncertainty(data: LabeledData, features: IntArray, other_feature: int) -> FloatArray:
    """Compute the SU of each of `features` with `other_feature`."""
    entropies = data.memoize(make_mdl_entropy_cache)
    pair = FeaturePair(entropies, features, other_feature)
    entropy_sums = entropies.feature_entropies[features] + pair.pick_entropy
    return 2 * pair.redundancy / np.maximum(entropy_sums, TIE_TOLERANCE)
