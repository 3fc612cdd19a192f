"""The standard baselines among fuzzy and neighbourhood rough sets: FRFS, NRS and HANDI."""

from typing import Literal

import numpy as np

from fuzzysel import fuzzy
from fuzzysel.core.arrays import TIE_TOLERANCE, FloatArray, IntArray
from fuzzysel.core.component import NonNegativeFloat, PositiveInt, UnitInterval
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.targets import ALL_TASKS, ContinuousTarget
from fuzzysel.measures.balls import ChebyshevBalls, SortedColumns
from fuzzysel.measures.continuous_target import remove_all_features
from fuzzysel.measures.fuzzy_rough import PairwiseRelation, add_distances, compute_squared_difference
from fuzzysel.preprocessing.scaling import scale_for_fuzzy_relation, scale_min_max
from fuzzysel.selectors.base import Selector
from fuzzysel.selectors.search import ForwardSearch, ScoreIterator, while_gaining


class FRFS(Selector):
    """Select a reduct by adding features while the fuzzy-rough dependency increases.

    A continuous target has the similarity 1 − Δ on its min-max scaled values, whatever `relation` is. See
    `fuzzysel.fuzzy.ApproximationSpace.positive_region`.

    Parameters
    ----------
    relation : {"linear", "gaussian", "triangular"}, default="linear"
        Similarity relation on one feature, from `fuzzysel.fuzzy`.
    t_norm : {"min", "product", "lukasiewicz"}, default="lukasiewicz"
        T-norm that combines the relations of several features, from `fuzzysel.fuzzy`.
    neighbours : int, default=1
        Number of rows of other classes that a lower approximation averages, with exponential ordered weights
        (Cornelis, Verbiest and Jensen 2010). With 1 it is the strict minimum.
    delta : float, default=0.001
        Once the dependency exceeds that of the empty subset by more than `delta`, the search stops before a feature
        whose gain is at most `delta`.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    Notes
    -----
    The dependency is the mean over the rows of the lower approximation of their class. On many tables no single
    feature has any, so the search goes on while it is at most `delta`, which is fuzzysel's choice.

    For a continuous target t, it is the mean over the rows i of ``maxₓ minⱼ min(1, 1 − R(i, j) + 1 − |tₓ − tⱼ|)``.
    The target's similarity is fuzzysel's choice: it gives that maximum a closed form, and a target with two values
    the reduct of two classes. With `neighbours` above 1, x = i replaces the maximum.

    References
    ----------
    .. [1] Jensen, R.; Shen, Q. (2009). New approaches to fuzzy-rough feature selection. IEEE Transactions on
       Fuzzy Systems 17, 824–838.
    .. [2] Cornelis, C.; Verbiest, N.; Jensen, R. (2010). Ordered weighted average based fuzzy rough sets.
       Rough Set and Knowledge Technology, 78–85.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import FRFS
    >>> X, y = load_iris(return_X_y=True)
    >>> FRFS().fit(X, y).order_.tolist()
    [3, 2, 1, 0]
    """

    relation: Literal["linear", "gaussian", "triangular"] = "linear"
    t_norm: Literal["min", "product", "lukasiewicz"] = "lukasiewicz"
    neighbours: PositiveInt = 1
    delta: NonNegativeFloat = 0.001

    supported_targets = ALL_TASKS
    stops_itself = True
    pairwise = True

    def criterion(self, data: LabeledData, search: ForwardSearch) -> ScoreIterator:
        relation = getattr(fuzzy, self.relation)
        t_norm = getattr(fuzzy, f"{self.t_norm}_t_norm")
        space = fuzzy.ApproximationSpace(data, relation=relation, t_norm=t_norm)
        weights = fuzzy.exponential_weights(min(self.neighbours, data.n_rows))

        def compute_dependencies(selected: tuple[int, ...]) -> FloatArray:
            memberships = space.positive_region(selected, weights=weights, skip_picked=True)
            dependencies: FloatArray = memberships.mean(axis=1)
            return dependencies

        floor = self.delta
        if isinstance(data.target, ContinuousTarget):
            empty_space = fuzzy.ApproximationSpace(
                remove_all_features(data), relation=relation, t_norm=t_norm
            )
            floor += float(empty_space.positive_region(weights=weights).mean())
        return while_gaining(search, compute_dependencies, self.delta, floor=floor)


class NRS(Selector):
    """Select a reduct by neighbourhood rough sets.

    The dependency is the fraction of rows that have no row of another class in their neighbourhood. The search adds
    features while it increases.

    Parameters
    ----------
    radius : float, default=0.15
        Radius of a neighbourhood, in Euclidean distance on min-max scaled values.
    delta : float, default=0.0
        Once the dependency exceeds `delta`, the search stops before a feature whose gain is at most `delta`.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    Notes
    -----
    Two choices are fuzzysel's: the search goes on while the dependency is at most `delta`, and of equal
    dependencies, the larger mean distance to the nearest row of another class wins.

    References
    ----------
    .. [1] Hu, Q.; Yu, D.; Liu, J.; Wu, C. (2008). Neighborhood rough set based heterogeneous feature subset
       selection. Information Sciences 178, 3577–3594.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import NRS
    >>> X, y = load_iris(return_X_y=True)
    >>> NRS().fit(X, y).order_.tolist()
    [3, 2, 1, 0]
    """

    radius: NonNegativeFloat = 0.15
    delta: NonNegativeFloat = 0.0

    supported_targets = ALL_TASKS
    bins_target = True
    stops_itself = True
    pairwise = True

    def criterion(self, data: LabeledData, search: ForwardSearch) -> ScoreIterator:
        relation = PairwiseRelation(
            data.memoize(scale_min_max),
            np.ones(data.n_features),
            compute_squared_difference,
            add_distances,
            neutral_element=0.0,
        )

        def compute_dependencies(selected: tuple[int, ...]) -> FloatArray:
            # The distance to the nearest row of another class, with shape (n_candidates, n_rows).
            distances = np.sqrt(
                relation.reduce_over_other_classes(
                    add_distances, data.y, selected, search.candidates, np.ones(1)
                )
            )
            dependencies = (distances > self.radius + TIE_TOLERANCE).mean(axis=1)
            if not search.has_pending_forced_features:
                # Break ties by the largest mean distance. A score of -1 excludes a candidate.
                margins = np.where(dependencies == dependencies.max(), distances.mean(axis=1), -1)
                dependencies[margins < margins.max() - TIE_TOLERANCE] = -1
            return search.spread_out(dependencies)

        return while_gaining(search, compute_dependencies, self.delta, floor=self.delta)


class HANDI(Selector):
    """Select a reduct by adding features while the conditional discrimination index of the class decreases.

    The index is log2 of the number of pairs of rows within `radius`, over the number of those in the same class.

    Parameters
    ----------
    radius : float, default=0.15
        Radius of a neighbourhood, in Chebyshev distance on min-max scaled values.
    delta : float, default=0.001
        The search stops before a feature whose gain is at most `delta`.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    Notes
    -----
    Only the paper's abstract was available, which settles neither the distance nor whether a row pairs with itself.
    Those pairs are counted, so that the index is always defined.

    References
    ----------
    .. [1] Wang, C.; Hu, Q.; Wang, X.; Chen, D.; Qian, Y.; Dong, Z. (2018). Feature selection based on
       neighborhood discrimination index. IEEE Transactions on Neural Networks and Learning Systems 29,
       2986–2999.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import HANDI
    >>> X, y = load_iris(return_X_y=True)
    >>> HANDI().fit(X, y).order_.tolist()
    [3, 2, 1, 0]
    """

    radius: UnitInterval = 0.15
    delta: NonNegativeFloat = 0.001

    supported_targets = ALL_TASKS
    bins_target = True
    stops_itself = True
    pairwise = True
    minimises = True

    def criterion(self, data: LabeledData, search: ForwardSearch) -> ScoreIterator:
        def make_balls(columns: FloatArray) -> ChebyshevBalls:
            return ChebyshevBalls(SortedColumns.from_columns(columns), columns, self.radius + TIE_TOLERANCE)

        def count_pairs(balls: ChebyshevBalls, selected: tuple[int, ...]) -> IntArray:
            counts: IntArray = balls.count_with_each_candidate(selected, search.candidates).sum(axis=1)
            return counts

        columns = data.memoize(scale_for_fuzzy_relation, True)
        all_balls = make_balls(columns)
        class_balls = [
            make_balls(columns.compress(data.y == class_index, axis=1))
            for class_index in range(data.n_classes)
        ]

        def compute_discrimination_index(selected: tuple[int, ...]) -> FloatArray:
            n_pairs = count_pairs(all_balls, selected)
            n_same_class_pairs = np.sum([count_pairs(balls, selected) for balls in class_balls], axis=0)
            return search.spread_out(np.log2(n_pairs / n_same_class_pairs))

        return while_gaining(search, compute_discrimination_index, self.delta)
