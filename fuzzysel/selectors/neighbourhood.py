"""FNCE (Xu et al. 2019) and its two baselines: reducts from fuzzy neighbourhoods of min-max scaled rows."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from fuzzysel.core.arrays import TIE_TOLERANCE, FloatArray
from fuzzysel.core.component import NonNegativeFloat, UnitInterval
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.targets import ALL_TASKS
from fuzzysel.measures import granules
from fuzzysel.measures.balls import SortedColumns
from fuzzysel.measures.relation_sums import (
    ClassSortedRows,
    compute_fuzzy_conditional_entropies,
    compute_fuzzy_decision,
)
from fuzzysel.preprocessing.scaling import scale_for_fuzzy_relation
from fuzzysel.selectors.base import Selector
from fuzzysel.selectors.search import ForwardSearch, ScoreIterator, while_gaining

FNCEVariant = Literal["radius", "printed"]


class FNCE(Selector):
    """Select a reduct by fuzzy neighbourhood conditional entropy (eq. 9).

    The search adds the feature that gives the lowest entropy, until that is within `beta` of the entropy of all the
    features.

    Parameters
    ----------
    alpha : float, default=0.1
        Radius of a neighbourhood. With ``reading="printed"``, the minimum relation of a row in a granule.
    beta : float, default=0.05
        Tolerance of the stopping rule.
    reading : {"radius", "printed"}, default="radius"
        "printed" follows the equations, and selects a single feature on each of the paper's datasets. "radius" is
        fuzzysel's correction, and not the authors' method.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    Notes
    -----
    Under "printed" the cut is α, and the fuzzy decision sums over every row. Under "radius" the cut is 1 − α, and
    it sums over the granule. The entropy is not monotone, despite the paper's Theorem 1, so a step may raise it. On
    wide data most features tie for the first step, and the one with the lowest entropy alone is then selected.

    References
    ----------
    .. [1] Xu, J.; Wang, Y.; Mu, H.; Huang, F. (2019). Feature genes selection based on fuzzy neighborhood
       conditional entropy. Journal of Intelligent & Fuzzy Systems 36, 117–126.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import FNCE
    >>> X, y = load_iris(return_X_y=True)
    >>> FNCE().fit(X, y).order_.tolist()
    [3, 0, 1]
    """

    alpha: UnitInterval = 0.1
    beta: NonNegativeFloat = 0.05
    reading: FNCEVariant = "radius"

    supported_targets = ALL_TASKS
    bins_target = True
    stops_itself = True
    pairwise = True
    minimises = True

    def criterion(self, data: LabeledData, search: ForwardSearch) -> ScoreIterator:
        granulation = data.memoize(Granulation, self.alpha, self.reading)
        return iter_fnce_scores(
            search, granulation.compute_entropies, granulation.full_set_entropy, self.beta
        )


def iter_fnce_scores(
    search: ForwardSearch,
    compute_entropies: Callable[[tuple[int, ...]], FloatArray],
    full_set_entropy: float,
    beta: float,
) -> ScoreIterator:
    """Yield entropies until the selected features' is at most `beta` above `full_set_entropy`.

    The search continues even through a step that increases the entropy.
    """
    while True:
        entropies = compute_entropies(tuple(search.picked))
        yield entropies
        has_converged = entropies[search.picked[-1]] - full_set_entropy <= beta + TIE_TOLERANCE
        if has_converged and not search.has_pending_forced_features:
            return


class _SearchState(NamedTuple):
    """The selected features that changed a granule count, their entropy with each feature, and their entropy."""

    effective_features: tuple[int, ...]
    candidate_entropies: FloatArray
    entropy: float


class Granulation:
    """A cache of FNCE's entropies for one `alpha` and `reading`.

    The order of selection does not depend on `beta`, so every `beta` uses the same cache.

    Attributes
    ----------
    full_set_entropy : float
        The entropy of all the features.
    """

    def __init__(self, data: LabeledData, alpha: float, reading: FNCEVariant) -> None:
        if reading == "radius":
            radius = granules.convert_cut_to_radius(1 - alpha)
            decision_radius = radius
        else:
            radius = granules.convert_cut_to_radius(alpha)
            decision_radius = granules.convert_cut_to_radius(0.0)
        decision = data.memoize(_compute_decision, decision_radius)
        self._measure = granules.NeighbourhoodConditionalEntropy(
            data.memoize(scale_for_fuzzy_relation, True), data.memoize(_sort_columns), decision, radius
        )
        self.full_set_entropy, significances = self._measure.compute_significances()

        # Only the features with the highest significance are candidates for the first step.
        first_candidates = np.flatnonzero(significances >= significances.max() - TIE_TOLERANCE)
        first_entropies = np.full(data.n_features, np.inf)
        first_entropies[first_candidates] = self._measure.compute_candidate_entropies((), first_candidates)
        self._states: dict[tuple[int, ...], _SearchState] = {(): _SearchState((), first_entropies, np.nan)}

    def compute_entropies(self, selected: tuple[int, ...]) -> FloatArray:
        """Compute the entropy of `selected` with each feature. Call it for each prefix of `selected` first."""
        if selected not in self._states:
            self._states[selected] = self._extend_state(self._states[selected[:-1]], selected[-1])
        return self._states[selected].candidate_entropies

    def _extend_state(self, state: _SearchState, feature: int) -> _SearchState:
        entropy = state.candidate_entropies[feature]
        # On wide data most late steps change no granule count, and so no entropy.
        has_same_entropy = abs(entropy - state.entropy) <= TIE_TOLERANCE
        if has_same_entropy and not self._measure.is_refined_by(state.effective_features, feature):
            return state
        effective_features = (*state.effective_features, feature)
        all_features = np.arange(len(state.candidate_entropies))
        candidate_entropies = self._measure.compute_candidate_entropies(effective_features, all_features)
        return _SearchState(effective_features, candidate_entropies, entropy)


class FISEN(Selector):
    """Select a reduct by adding features while the fuzzy conditional entropy of the class decreases.

    Parameters
    ----------
    radius : float, default=0.25
        Difference between min-max scaled values at which the triangular relation reaches 0.
    delta : float, default=0.001
        The search stops before a feature whose gain is at most `delta`.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    Notes
    -----
    The entropy is the mean over the rows i of log(Σ r(i, ·) / Σ r(i, its class)), where r = max(0, 1 − distance /
    `radius`). That is the reading of a third party's public code. At least one feature is kept.

    References
    ----------
    .. [1] Hu, Q.; Yu, D.; Xie, Z. (2006). Information-preserving hybrid data reduction based on fuzzy-rough
       techniques. Pattern Recognition Letters 27, 414–423.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import FISEN
    >>> X, y = load_iris(return_X_y=True)
    >>> FISEN().fit(X, y).order_.tolist()
    [3, 2]
    """

    radius: UnitInterval = 0.25
    delta: NonNegativeFloat = 0.001

    supported_targets = ALL_TASKS
    bins_target = True
    stops_itself = True
    pairwise = True
    minimises = True

    def criterion(self, data: LabeledData, search: ForwardSearch) -> ScoreIterator:
        rows = data.memoize(_sort_rows_by_class)
        radius = max(self.radius, TIE_TOLERANCE)

        def compute_entropies(selected: tuple[int, ...]) -> FloatArray:
            entropies = compute_fuzzy_conditional_entropies(rows, selected, search.candidates, radius)
            return search.spread_out(entropies)

        return while_gaining(search, compute_entropies, self.delta)


class FNRS(Selector):
    """Select a reduct by adding features while the fuzzy neighbourhood dependency increases.

    It follows Wang et al. (2016) in outline only, and the defaults are fuzzysel's.

    Parameters
    ----------
    cut : float, default=0.85
        λ, the minimum relation of a row in a granule.
    inclusion : float, default=1.0
        θ, the degree to which a row's granule must be included in its class for the row to be positive.
    delta : float, default=0.0
        The search stops before a feature whose gain is at most `delta`.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    Notes
    -----
    Row i is positive if, for a fraction `inclusion` of all rows, their membership of its granule at `cut` is at
    most their fuzzy decision for its class. The search goes on while no row is positive. ``cut=0.5, inclusion=0.6``
    comes near the sizes of Xu et al. (2019), but one nominal column can satisfy it.

    References
    ----------
    .. [1] Wang, C.; Shao, M.; He, Q.; Qian, Y.; Qi, Y. (2016). Feature subset selection based on fuzzy
       neighborhood rough sets. Knowledge-Based Systems 111, 173–179.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import FNRS
    >>> X, y = load_iris(return_X_y=True)
    >>> FNRS().fit(X, y).order_.tolist()
    [3, 0, 1, 2]
    """

    cut: UnitInterval = 0.85
    inclusion: UnitInterval = 1.0
    delta: NonNegativeFloat = 0.0

    supported_targets = ALL_TASKS
    bins_target = True
    stops_itself = True
    pairwise = True

    def criterion(self, data: LabeledData, search: ForwardSearch) -> ScoreIterator:
        measure = data.memoize(_make_inclusion_dependency, granules.convert_cut_to_radius(self.cut))

        def compute_dependencies(selected: tuple[int, ...]) -> FloatArray:
            dependencies = measure.compute_candidate_dependencies(selected, search.candidates, self.inclusion)
            return search.spread_out(dependencies)

        return while_gaining(search, compute_dependencies, self.delta, floor=0.0)


def _make_inclusion_dependency(data: LabeledData, radius: float) -> granules.InclusionDependency:
    columns = data.memoize(scale_for_fuzzy_relation, True)
    return granules.InclusionDependency(columns, data.y, data.memoize(_compute_decision, radius), radius)


def _compute_decision(data: LabeledData, radius: float) -> FloatArray:
    return compute_fuzzy_decision(data.memoize(_sort_rows_by_class), radius)


def _sort_rows_by_class(data: LabeledData) -> ClassSortedRows:
    return ClassSortedRows.from_columns(data.memoize(scale_for_fuzzy_relation, True), data.y)


def _sort_columns(data: LabeledData) -> SortedColumns:
    return SortedColumns.from_columns(data.memoize(scale_for_fuzzy_relation, True))
