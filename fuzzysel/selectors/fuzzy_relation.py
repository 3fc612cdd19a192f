"""FFS-RRD and its two components (Salem, Liu, Chen and Chen 2020), on the relation exp(-|difference|)."""

from itertools import count

import numpy as np

from fuzzysel.core.arrays import FloatArray, IntArray
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.notes import Note
from fuzzysel.core.targets import ALL_TASKS, ContinuousTarget
from fuzzysel.measures.continuous_target import remove_all_features, scale_target
from fuzzysel.measures.fuzzy_entropy import compute_fuzzy_joint_entropies
from fuzzysel.measures.fuzzy_rough import (
    MAX_EXPONENTIAL_DISTANCE,
    PairwiseRelation,
    compute_exponential_implication,
    compute_max_distance,
    get_difference,
)
from fuzzysel.measures.nearest_enemy import NearestEnemySearch
from fuzzysel.preprocessing.scaling import scale_for_fuzzy_relation
from fuzzysel.selectors.base import Selector
from fuzzysel.selectors.information import compute_weighted_relevance
from fuzzysel.selectors.pairwise import CumulativeCriterionSelector, EntropyCache, FeaturePair
from fuzzysel.selectors.search import ForwardSearch, ScoreIterator, while_gaining


class FuzzyRelationSelector(Selector):
    """Base class of the selectors that use Salem's fuzzy relation.

    Parameters
    ----------
    scale : bool, default=True
        Whether to min-max scale the features, so that their units do not matter. Salem et al. do not scale.
    """

    scale: bool = True


class FWRFS(FuzzyRelationSelector, CumulativeCriterionSelector):
    """Select features by the criterion of `WRFS`, computed on fuzzy entropies (eqs. 3, 6 and 7).

    Parameters
    ----------
    scale : bool, default=True
        Whether to min-max scale the features, so that their units do not matter. Salem et al. do not scale.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    Notes
    -----
    A negative conditional information is not clipped. Like `WRFS`, it favours nearly constant features.

    References
    ----------
    .. [1] Salem, O. A. M.; Liu, F.; Chen, Y.-P. P.; Chen, X. (2020). Ensemble fuzzy feature selection based
       on relevancy, redundancy, and dependency criteria. Entropy 22, 757.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import FWRFS
    >>> X, y = load_iris(return_X_y=True)
    >>> FWRFS(scale=False).fit(X, y).order_.tolist()
    [2, 1, 0]
    """

    supported_targets = ALL_TASKS
    bins_target = True

    def get_entropy_cache(self, data: LabeledData) -> EntropyCache:
        return data.memoize(_make_fuzzy_entropy_cache, self.scale)

    def term(self, pair: FeaturePair) -> FloatArray:
        return compute_weighted_relevance(pair)


class LFRFS(FuzzyRelationSelector):
    """Select a reduct by adding features while the fuzzy-rough dependency increases (Salem et al., eq. 8).

    A continuous target has the similarity 1 − Δ on its min-max scaled values, whatever `scale` is. A row's positive
    region is then its highest lower approximation over every row's similarity class, as in Jensen and Shen (2009).

    Parameters
    ----------
    scale : bool, default=True
        Whether to min-max scale the features, so that their units do not matter. Salem et al. do not scale.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    Notes
    -----
    On scaled data the search seldom stops early. If no single feature has any dependency, the reduct is empty: the
    first column is then kept, `FFSRRD` equals `FWRFS`, and a note says so.

    References
    ----------
    .. [1] Jensen, R.; Shen, Q. (2009). New approaches to fuzzy-rough feature selection. IEEE Transactions on
       Fuzzy Systems 17, 824–838.
    .. [2] Salem, O. A. M.; Liu, F.; Chen, Y.-P. P.; Chen, X. (2020). Ensemble fuzzy feature selection based
       on relevancy, redundancy, and dependency criteria. Entropy 22, 757.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import LFRFS
    >>> X, y = load_iris(return_X_y=True)
    >>> LFRFS(scale=False).fit(X, y).order_.tolist()
    [2, 0, 3, 1]
    """

    supported_targets = ALL_TASKS
    stops_itself = True
    pairwise = True

    def criterion(self, data: LabeledData, search: ForwardSearch) -> ScoreIterator:
        compute_dependencies = _compute_class_dependencies
        start = 0.0
        if isinstance(data.target, ContinuousTarget):
            compute_dependencies = _compute_continuous_dependencies
            start = float(compute_dependencies(remove_all_features(data), self.scale, ())[0])
        return while_gaining(
            search, lambda selected: data.memoize(compute_dependencies, self.scale, selected), start=start
        )


class FFSRRD(FuzzyRelationSelector):
    """Rank features by the better of their ranks in `FWRFS` and `LFRFS`. That rank is their score.

    This is fuzzysel's interpretation of the method, and does not reproduce the values in the paper.

    Parameters
    ----------
    scale : bool, default=True
        Whether to min-max scale the features, so that their units do not matter. Salem et al. do not scale.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    Notes
    -----
    Our copy of the paper lacks its Algorithm 1. `FWRFS` wins a tie between two equal ranks.

    References
    ----------
    .. [1] Salem, O. A. M.; Liu, F.; Chen, Y.-P. P.; Chen, X. (2020). Ensemble fuzzy feature selection based
       on relevancy, redundancy, and dependency criteria. Entropy 22, 757.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import FFSRRD
    >>> X, y = load_iris(return_X_y=True)
    >>> FFSRRD(scale=False).fit(X, y).order_.tolist()
    [2, 1, 0]
    """

    supported_targets = ALL_TASKS
    bins_target = True
    pairwise = True

    def _run_search(self, data: LabeledData, search: ForwardSearch) -> None:
        fwrfs_search = ForwardSearch(search.n_features, search.max_features, search.forced_features)
        lfrfs_search = ForwardSearch(search.n_features, search.max_features, search.forced_features)
        fwrfs_features = fwrfs_search.iter_selections(FWRFS(scale=self.scale).criterion(data, fwrfs_search))
        lfrfs_features = lfrfs_search.iter_selections(LFRFS(scale=self.scale).criterion(data, lfrfs_search))
        for rank in count(1):
            for features in (fwrfs_features, lfrfs_features):  # FWRFS wins at an equal rank
                if len(search.picked) == search.max_features:
                    return
                feature = next(features, None)
                if feature is not None and feature not in search.picked:
                    search.add_feature(feature, rank)
            if not lfrfs_search.picked:
                search.note = Note("empty_reduct_as_fwrfs")


def _make_nearest_enemy_search(data: LabeledData, scale: bool) -> NearestEnemySearch:
    return NearestEnemySearch(data.memoize(scale_for_fuzzy_relation, scale), data.y)


def _compute_class_dependencies(data: LabeledData, scale: bool, selected: tuple[int, ...]) -> FloatArray:
    return data.memoize(_make_nearest_enemy_search, scale).compute_dependencies(selected)


def _compute_continuous_dependencies(data: LabeledData, scale: bool, selected: tuple[int, ...]) -> FloatArray:
    """Compute the dependency of a continuous target on `selected` plus each other feature. It is 0 for `selected`."""
    distances = PairwiseRelation(
        data.memoize(scale_for_fuzzy_relation, scale),
        np.ones(data.n_features),
        get_difference,
        compute_max_distance,
        neutral_element=0.0,
        max_difference=MAX_EXPONENTIAL_DISTANCE,
    )
    candidates = np.delete(np.arange(data.n_features), list(selected))
    memberships = distances.compute_continuous_positive_region(
        compute_exponential_implication, data.memoize(scale_target), selected, candidates
    )
    dependencies = np.zeros(data.n_features)
    dependencies[candidates] = memberships.mean(axis=1)
    return dependencies


def _make_fuzzy_entropy_cache(data: LabeledData, scale: bool) -> EntropyCache:
    columns = data.memoize(scale_for_fuzzy_relation, scale)
    y = data.y

    def compute_entropies(candidates: IntArray, selected_feature: int | None, with_class: bool) -> FloatArray:
        # A constant column relates all rows, and so leaves each candidate's relation unchanged.
        other_column = np.zeros(len(y)) if selected_feature is None else columns[selected_feature]
        return compute_fuzzy_joint_entropies(columns, candidates, other_column, y)

    return EntropyCache(compute_entropies, data.n_features, y)
