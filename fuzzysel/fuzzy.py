"""Building blocks of a fuzzy-rough selector: operators, ordered weights, approximations and granular balls.

A relation is a function of two rows' difference on a min-max scaled feature, and of that feature's standard
deviation. A t-norm or an implicator is a function of two degrees. Each can be your own plain function of two numbers,
which numba then compiles.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from inspect import isfunction
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fuzzysel.core.arrays import TIE_TOLERANCE, FloatArray, IntArray
from fuzzysel.core.errors import InputError
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.targets import ContinuousTarget
from fuzzysel.measures.continuous_target import scale_target
from fuzzysel.measures.fuzzy_rough import (
    FuzzyOperator,
    PairwiseRelation,
    additive_weights,
    exponential_weights,
    gaussian,
    kleene_dienes_implicator,
    linear,
    lukasiewicz_implicator,
    lukasiewicz_t_norm,
    min_t_norm,
    product_t_norm,
    reichenbach_implicator,
    triangular,
)
from fuzzysel.measures.granular_balls import FeatureSpace, split_into_balls
from fuzzysel.measures.row_order import compute_row_order
from fuzzysel.preprocessing.scaling import scale_min_max

__all__ = [
    "ApproximationSpace",
    "GranularBalls",
    "additive_weights",
    "exponential_weights",
    "gaussian",
    "generate_granular_balls",
    "kleene_dienes_implicator",
    "linear",
    "lukasiewicz_implicator",
    "lukasiewicz_t_norm",
    "min_t_norm",
    "product_t_norm",
    "reichenbach_implicator",
    "triangular",
]

_VALIDATION_GRID = tuple(np.linspace(0, 1, 11))  # the degrees at which an operator's range is checked


class ApproximationSpace:
    """The rows of `data` under a fuzzy relation R, which a t-norm T aggregates over a set of features.

    Every method takes the features `picked` so far, and returns each row's value on `picked` plus each feature in
    turn. A feature counts once, so the result for a feature in `picked` is the value on `picked` alone.

    Parameters
    ----------
    data : LabeledData
        The data that a selector receives.
    relation : callable, default=linear
        R on one feature, as a function of the difference Δ and the standard deviation σ. Unequal categories have
        Δ = 1.
    t_norm : callable, default=lukasiewicz_t_norm
        T, a function of two degrees.
    implicator : callable, default=lukasiewicz_implicator
        I, a function of two degrees.

    Examples
    --------
    >>> from fuzzysel.selectors import Selector
    >>> class Dependency(Selector):
    ...     def score_features(self, data):
    ...         return ApproximationSpace(data).positive_region().mean(axis=1)
    >>> Dependency().fit([[0, 0], [4, 1], [1, 3], [3, 4]], list("aabb")).scores_.tolist()
    [0.25, 0.625]
    """

    def __init__(
        self,
        data: LabeledData,
        *,
        relation: FuzzyOperator = linear,
        t_norm: FuzzyOperator = lukasiewicz_t_norm,
        implicator: FuzzyOperator = lukasiewicz_implicator,
    ) -> None:
        standard_deviations = data.memoize(_compute_standard_deviations)
        _validate_operator("relation", relation, (standard_deviations.min(), standard_deviations.max()))
        _validate_operator("t_norm", t_norm, _VALIDATION_GRID)
        _validate_operator("implicator", implicator, _VALIDATION_GRID)
        self._pairs = PairwiseRelation(data.memoize(scale_min_max), standard_deviations, relation, t_norm)
        self._is_continuous = isinstance(data.target, ContinuousTarget)
        self._y = data.memoize(scale_target) if self._is_continuous else data.y
        self._t_norm = t_norm
        self._implicator = implicator

    def positive_region(
        self, picked: Sequence[int] = (), *, weights: ArrayLike = (1,), skip_picked: bool = False
    ) -> FloatArray:
        """Compute each row's membership of the lower approximation of its own class.

        For a continuous target, each row x defines a concept: the similarity 1 − Δ of the min-max scaled target to
        that of x. The result is the highest membership over all concepts (Jensen and Shen 2009). With several
        `weights` or another implicator than Łukasiewicz's, it is the membership for the row's own concept.

        Parameters
        ----------
        picked : sequence of int, default=()
            Indices of the features selected so far.
        weights : array-like of shape (n_weights,), default=(1,)
            Ordered weights, as in `lower`.
        skip_picked : bool, default=False
            Whether the result is 0 for the features in `picked`. That saves a pass over all pairs of rows.

        Returns
        -------
        memberships : ndarray of shape (n_features, n_rows)
            Their mean over the rows is the dependency γ.
        """
        ordered_weights = _validate_weights(weights)
        reduce_pairs: Callable[..., FloatArray]
        if not self._is_continuous:
            reduce_pairs = partial(self._pairs.reduce_over_other_classes, weights=ordered_weights)
        elif len(ordered_weights) == 1 and self._implicator is lukasiewicz_implicator:
            reduce_pairs = self._pairs.compute_continuous_positive_region
        else:
            reduce_pairs = partial(self._pairs.reduce_pairs, weights=ordered_weights, relates_values=True)
        return self._reduce_per_feature(picked, partial(reduce_pairs, self._implicator, self._y), skip_picked)

    def lower(
        self, concept: ArrayLike, picked: Sequence[int] = (), *, weights: ArrayLike = (1,)
    ) -> FloatArray:
        """Compute the lower approximation of a concept A.

        For row i, it is the weighted mean of the smallest I(R(i, j), A(j)), over the rows j with A(j) < 1.

        Parameters
        ----------
        concept : array-like of shape (n_rows,)
            Each row's degree of membership of A, in [0, 1].
        picked : sequence of int, default=()
            Indices of the features selected so far.
        weights : array-like of shape (n_weights,), default=(1,)
            Ordered weights, which are divided by their sum. The first applies to the smallest value.

        Returns
        -------
        memberships : ndarray of shape (n_features, n_rows)
        """
        degrees = self._validate_concept(concept)
        is_below_one = degrees < 1
        reduce_pairs = partial(
            self._pairs.reduce_pairs,
            self._implicator,
            degrees,
            weights=_validate_weights(weights),
            reference_mask=is_below_one if is_below_one.any() else None,
        )
        return self._reduce_per_feature(picked, reduce_pairs)

    def upper(
        self, concept: ArrayLike, picked: Sequence[int] = (), *, weights: ArrayLike = (1,)
    ) -> FloatArray:
        """Compute the upper approximation of a concept A.

        For row i, it is the weighted mean of the largest T(R(i, j), A(j)), over the rows j with A(j) > 0.

        Parameters
        ----------
        concept : array-like of shape (n_rows,)
            Each row's degree of membership of A, in [0, 1].
        picked : sequence of int, default=()
            Indices of the features selected so far.
        weights : array-like of shape (n_weights,), default=(1,)
            Ordered weights, which are divided by their sum. The first applies to the largest value.

        Returns
        -------
        memberships : ndarray of shape (n_features, n_rows)
        """
        degrees = self._validate_concept(concept)
        is_positive = degrees > 0
        reduce_pairs = partial(
            self._pairs.reduce_pairs,
            self._t_norm,
            degrees,
            weights=_validate_weights(weights),
            largest=True,
            reference_mask=is_positive if is_positive.any() else None,
        )
        return self._reduce_per_feature(picked, reduce_pairs)

    def cardinality(self, concept: ArrayLike, picked: Sequence[int] = ()) -> FloatArray:
        """Compute the cardinality of the intersection of each row's fuzzy neighbourhood with a concept A.

        For row i, it is the sum over j of T(R(i, j), A(j)).

        Parameters
        ----------
        concept : array-like of shape (n_rows,)
            Each row's degree of membership of A, in [0, 1].
        picked : sequence of int, default=()
            Indices of the features selected so far.

        Returns
        -------
        cardinalities : ndarray of shape (n_features, n_rows)
        """
        degrees = self._validate_concept(concept)
        reduce_pairs = partial(self._pairs.reduce_pairs, self._t_norm, degrees, reference_mask=degrees > 0)
        return self._reduce_per_feature(picked, reduce_pairs)

    def _reduce_per_feature(
        self,
        picked: Sequence[int],
        reduce_pairs: Callable[[Sequence[int], IntArray], FloatArray],
        skip_picked: bool = False,
    ) -> FloatArray:
        """Evaluate ``reduce_pairs(selected, candidates)`` for all features, counting each feature once."""
        features = np.arange(len(self._pairs.columns))
        selected = _validate_features("picked", picked, len(features))
        candidates = np.delete(features, selected)
        result = np.zeros(self._pairs.columns.shape)
        result[candidates] = reduce_pairs(selected, candidates)
        if selected and not skip_picked:
            # The value on `selected` alone, computed with its last feature as the candidate.
            result[selected] = reduce_pairs(selected[:-1], features[selected[-1:]])
        return result

    def _validate_concept(self, concept: ArrayLike) -> FloatArray:
        degrees = np.asarray(concept, np.float64)
        if degrees.shape != self._y.shape:
            raise InputError(
                f"concept has shape {degrees.shape}; expected one degree for each of the {len(self._y):,} rows"
            )
        is_valid = (degrees >= 0) & (degrees <= 1)
        if not is_valid.all():
            raise InputError(f"concept contains {degrees[~is_valid][0]}; expected degrees from 0 to 1")
        return degrees


class GranularBalls(NamedTuple):
    """A partition of rows into granular balls, which are numbered in order of their first rows.

    Attributes
    ----------
    ball_indices : ndarray of shape (n_rows,)
        Each row's ball.
    centers : ndarray of shape (n_balls, n_features)
        The mean of each min-max scaled feature. For a nominal feature, the code of its most frequent category.
    radii : ndarray of shape (n_balls,)
        The mean distance of a ball's rows to their mean.
    sizes : ndarray of shape (n_balls,)
        The number of rows.
    labels : ndarray of shape (n_balls,)
        The most frequent class, or the lowest of several.
    purities : ndarray of shape (n_balls,)
        The fraction of a ball's rows that have its label.
    """

    ball_indices: IntArray
    centers: FloatArray
    radii: FloatArray
    sizes: IntArray
    labels: IntArray
    purities: FloatArray


def generate_granular_balls(
    data: LabeledData, features: Sequence[int] | None = None, *, min_purity: float = 1.0
) -> GranularBalls:
    """Partition the rows into granular balls, by splitting each ball with 2-means until it is pure enough.

    Distances are Euclidean on min-max scaled features, and unequal categories differ by 1. Each 2-means starts from
    the hyperplane through the ball's centre that is normal to the direction of its farthest row, so the partition is
    deterministic. It does not depend on the order of the rows, on the class names or on the features' units.

    Parameters
    ----------
    data : LabeledData
        The data that a selector receives. Its target must have classes.
    features : sequence of int or None, default=None
        Indices of the features to use, each of which counts once. None uses all of them.
    min_purity : float, default=1.0
        A ball is split while its most frequent class has a smaller fraction of its rows. A ball of identical rows
        cannot be split, so its purity may be lower.

    Returns
    -------
    balls : GranularBalls
        Each row's ball, and each ball's centre, radius, size, label and purity.

    Examples
    --------
    >>> from fuzzysel.selectors import Selector
    >>> class MeanBallSize(Selector):
    ...     def score_features(self, data):
    ...         features = range(data.n_features)
    ...         return [generate_granular_balls(data, [feature]).sizes.mean() for feature in features]
    >>> MeanBallSize().fit([[0, 0], [4, 1], [1, 3], [5, 4]], list("aabb")).scores_.tolist()
    [1.0, 2.0]
    """
    if not isinstance(data, LabeledData):
        raise InputError(
            f"data is a {type(data).__name__}; expected the `data` that a Selector's score_features receives"
        )
    if not 0 < min_purity <= 1:
        raise InputError(f"min_purity={min_purity} is not valid; expected a number above 0 and at most 1")
    requested_features = range(data.n_features) if features is None else features
    selected = np.array(_validate_features("features", requested_features, data.n_features), np.intp)
    y = data.class_target.values
    columns = data.memoize(scale_min_max)[selected]
    levels = data.levels[selected]

    order = data.memoize(compute_row_order)
    products = FeatureSpace(columns[:, order], levels).get_inner_products()
    balls = np.empty(data.n_rows, np.intp)
    balls[order] = split_into_balls(products, y[order], min_purity)
    return _summarize_balls(pd.factorize(balls)[0], columns, levels, y)


def _summarize_balls(
    ball_indices: IntArray, columns: FloatArray, levels: IntArray, y: IntArray
) -> GranularBalls:
    """Compute the statistics of each ball of `ball_indices`, from the scaled `columns` and the classes `y`."""
    sizes = np.bincount(ball_indices)
    centers = np.empty((len(sizes), len(columns)))
    squared_distances = np.zeros(len(y))
    for feature, column in enumerate(columns):
        if levels[feature]:
            codes = column.astype(np.intp)
            proportions = _count_by_ball(ball_indices, codes) / sizes[:, None]
            centers[:, feature] = proportions.argmax(axis=1)
            center_norms = np.square(proportions).sum(axis=1)
            squared_distances += (1 + center_norms[ball_indices]) / 2 - proportions[ball_indices, codes]
        else:
            centers[:, feature] = np.bincount(ball_indices, column) / sizes
            squared_distances += np.square(column - centers[ball_indices, feature])
    radii = np.bincount(ball_indices, np.sqrt(squared_distances)) / sizes
    class_counts = _count_by_ball(ball_indices, y)
    purities = class_counts.max(axis=1) / sizes
    return GranularBalls(ball_indices, centers, radii, sizes, class_counts.argmax(axis=1), purities)


def _count_by_ball(ball_indices: IntArray, codes: IntArray) -> IntArray:
    """Count the rows of each ball and code, in an array of shape (n_balls, n_codes)."""
    counts = np.zeros((ball_indices.max() + 1, codes.max() + 1), np.intp)
    np.add.at(counts, (ball_indices, codes), 1)
    return counts


def _validate_features(parameter_name: str, features: Sequence[int], n_features: int) -> list[int]:
    """Return the distinct indices of `features` in order, or raise InputError if one is out of range."""
    selected = list(dict.fromkeys(features))
    if not np.isin(selected, np.arange(n_features)).all():
        raise InputError(
            f"{parameter_name}={selected} is not valid; expected indices among {n_features} features"
        )
    return selected


def _compute_standard_deviations(data: LabeledData) -> FloatArray:
    """Compute each feature's σ, or 1 if it is constant.

    σ is the root of half the mean squared difference, which extends the standard deviation to nominal features.
    """
    standard_deviations: FloatArray = data.memoize(scale_min_max).std(axis=1)
    for feature in np.flatnonzero(data.levels):
        proportions = np.bincount(data.columns[feature].astype(np.intp)) / data.n_rows
        standard_deviations[feature] = np.sqrt((1 - proportions @ proportions) / 2)
    return np.where(standard_deviations > 0, standard_deviations, 1.0)


def _validate_weights(weights: ArrayLike) -> FloatArray:
    values = np.asarray(weights, np.float64)
    is_valid = np.isfinite(values) & (values >= 0)
    if values.ndim != 1 or not is_valid.all() or not values.any():
        raise InputError(
            f"weights={weights!r} are not valid ordered weights; expected a list of finite, non-negative numbers "
            "that are not all 0"
        )
    return values


@lru_cache
def _validate_operator(
    parameter_name: str, operator: FuzzyOperator, second_arguments: tuple[float, ...]
) -> None:
    """Check on a grid that `operator` returns degrees, since other values silently corrupt the kernel's results."""
    python_function = getattr(
        operator, "py_func", operator
    )  # a numba dispatcher stores the original function
    if not isfunction(python_function):
        raise InputError(
            f"{parameter_name}={operator!r} is not valid; expected a plain function of two numbers"
        )
    for a in _VALIDATION_GRID:
        for b in second_arguments:
            value = operator(a, b)
            if not -TIE_TOLERANCE <= value <= 1 + TIE_TOLERANCE:
                raise InputError(
                    f"{parameter_name}={operator.__name__} must return values in [0, 1], "
                    f"but returns {value} at ({a:g}, {b:g})"
                )
