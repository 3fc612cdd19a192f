"""Fuzzy operators, and the kernel that combines any three of them over pairs of rows.

Let Δ be the difference between rows i and j on a feature, and σ that feature's standard deviation. The value of the
pair is connective(aggregate over the features of relation(Δ, σ), values[j]). The kernel reduces each row's pairs to
their sum, or to a weighted mean of the smallest.

>>> X, A = np.random.default_rng(0).random((3, 9)), np.linspace(0, 1, 9)
>>> R = np.prod(1 - abs(X[:, :, None] - X[:, None]), axis=0)
>>> pairs = PairwiseRelation(X, X.std(axis=1), linear, product_t_norm)
>>> lower = pairs.reduce_pairs(kleene_dienes_implicator, A, (0, 1), np.array([2]), weights=np.ones(1))
>>> assert np.allclose(lower, np.maximum(1 - R, A).min(axis=1))

A continuous target t, scaled to [0, 1], has the similarity R_d = 1 - |Δt|. Jensen and Shen's positive region is a
maximum over every row's concept R_d[x], which takes cubic time as written:

>>> R_d = 1 - abs(A[:, None] - A)
>>> expected = np.minimum(1, 1 - R[:, None] + R_d).min(axis=2).max(axis=1)
>>> positive = pairs.compute_continuous_positive_region(lukasiewicz_implicator, A, (0, 1), np.array([2]))
>>> assert np.allclose(positive, expected)

With Łukasiewicz's implicator, row i's lower approximation in concept x is ``1 - max(t[x] - low, high - t[x])``, where
``low = (t + 1 - R[i]).min()`` and ``high = (t - 1 + R[i]).max()``. So the best x is the nearest to their midpoint.

The relation is computed one row at a time, so memory is linear in the number of rows. The operators are plain
functions that also accept arrays. They are defined here because numba's cache tracks only the kernel's own file.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from math import factorial
from typing import Any, cast

import numba
import numpy as np
from numba.core.errors import NumbaError
from numba.extending import is_jitted, register_jitable

from fuzzysel.core.arrays import (
    FASTMATH_FLAGS,
    BoolArray,
    FloatArray,
    IntArray,
    compile_simd_kernel,
    gen_batches,
    map_column_batches,
)
from fuzzysel.core.errors import InputError

Operand = Any  # a number inside the kernel, and a number or an array outside it
FuzzyOperator = Callable[[Operand, Operand], Operand]

# Non-negative floats sort like their bit patterns, and only a minimum of integers compiles to SIMD.
# So the kernel compares degrees as int64, starting from this value.
_MAX_INT64 = (1 << 63) - 1

MAX_EXPONENTIAL_DISTANCE = 40.0  # exp(-40) is lost in rounding
_N_SQUARINGS = 6
# The Taylor series of exp(-x / 2**_N_SQUARINGS), from the highest power of x.
_EXPONENTIAL_SERIES = tuple((-(0.5**_N_SQUARINGS)) ** power / factorial(power) for power in range(8, -1, -1))
_CANDIDATES_PER_BATCH = 128  # their values stay in the CPU cache, and a smaller batch skips more rows
_REFERENCES_PER_BLOCK = 512  # their relation on the selected features stays in the CPU cache
_MIN_SORTED_ROWS_PER_WEIGHT = (
    256  # with fewer rows, comparing all pairs on one feature is faster than sorting
)
_MAX_TERM = 1e300  # finite, as SIMD kernels require


@cache
def _register_operator(function: FuzzyOperator) -> FuzzyOperator:
    """Make a plain function callable from compiled code, and return it."""
    if not is_jitted(function):
        register_jitable(fastmath=FASTMATH_FLAGS, error_model="numpy")(function)
    return function


@_register_operator
def linear(difference: Operand, spread: Operand) -> Operand:
    """Compute the linear relation 1 − Δ.

    Parameters
    ----------
    difference : float or ndarray
        Δ, the absolute difference of two min-max scaled values.
    spread : float or ndarray
        σ, the feature's standard deviation. This relation ignores it.

    Returns
    -------
    degree : float or ndarray

    Examples
    --------
    >>> linear(0.25, 0.5)
    0.75
    """
    return 1 - difference


@_register_operator
def gaussian(difference: Operand, spread: Operand) -> Operand:
    """Compute the Gaussian relation exp(−Δ² / 2σ²).

    Parameters
    ----------
    difference : float or ndarray
        Δ, the absolute difference of two min-max scaled values.
    spread : float or ndarray
        σ, the feature's standard deviation.

    Returns
    -------
    degree : float or ndarray

    Examples
    --------
    >>> gaussian(np.array([0.0, 0.5]), 0.5).round(3).tolist()
    [1.0, 0.607]
    """
    return np.exp(difference * difference * (-0.5 / (spread * spread)))


@_register_operator
def triangular(difference: Operand, spread: Operand) -> Operand:
    """Compute the triangular relation max(0, 1 − Δ / σ).

    Parameters
    ----------
    difference : float or ndarray
        Δ, the absolute difference of two min-max scaled values.
    spread : float or ndarray
        σ, the feature's standard deviation.

    Returns
    -------
    degree : float or ndarray

    Examples
    --------
    >>> triangular(np.array([0.25, 0.75]), 0.5).tolist()
    [0.5, 0.0]
    """
    return np.maximum(0.0, 1 - difference * (1 / spread))


@_register_operator
def min_t_norm(a: Operand, b: Operand) -> Operand:
    """Compute the minimum t-norm min(a, b).

    Parameters
    ----------
    a, b : float or ndarray
        Degrees in [0, 1].

    Returns
    -------
    degree : float or ndarray

    Examples
    --------
    >>> min_t_norm(np.array([0.25, 0.75]), 0.5).tolist()
    [0.25, 0.5]
    """
    return np.minimum(a, b)


@_register_operator
def product_t_norm(a: Operand, b: Operand) -> Operand:
    """Compute the product t-norm a b.

    Parameters
    ----------
    a, b : float or ndarray
        Degrees in [0, 1].

    Returns
    -------
    degree : float or ndarray

    Examples
    --------
    >>> product_t_norm(np.array([0.25, 0.75]), 0.5).tolist()
    [0.125, 0.375]
    """
    return a * b


@_register_operator
def lukasiewicz_t_norm(a: Operand, b: Operand) -> Operand:
    """Compute the Łukasiewicz t-norm max(0, a + b − 1).

    Parameters
    ----------
    a, b : float or ndarray
        Degrees in [0, 1].

    Returns
    -------
    degree : float or ndarray

    Examples
    --------
    >>> lukasiewicz_t_norm(np.array([0.25, 0.75]), 0.5).tolist()
    [0.0, 0.25]
    """
    return np.maximum(0.0, a + b - 1)


@_register_operator
def kleene_dienes_implicator(a: Operand, b: Operand) -> Operand:
    """Compute the Kleene-Dienes implicator max(1 − a, b).

    Parameters
    ----------
    a, b : float or ndarray
        Degrees of the antecedent and the consequent, in [0, 1].

    Returns
    -------
    degree : float or ndarray

    Examples
    --------
    >>> kleene_dienes_implicator(np.array([0.25, 0.75]), 0.5).tolist()
    [0.75, 0.5]
    """
    return np.maximum(1 - a, b)


@_register_operator
def reichenbach_implicator(a: Operand, b: Operand) -> Operand:
    """Compute the Reichenbach implicator 1 − a + a b.

    Parameters
    ----------
    a, b : float or ndarray
        Degrees of the antecedent and the consequent, in [0, 1].

    Returns
    -------
    degree : float or ndarray

    Examples
    --------
    >>> reichenbach_implicator(np.array([0.25, 0.75]), 0.5).tolist()
    [0.875, 0.625]
    """
    return 1 - a + a * b


@_register_operator
def lukasiewicz_implicator(a: Operand, b: Operand) -> Operand:
    """Compute the Łukasiewicz implicator min(1, 1 − a + b).

    Parameters
    ----------
    a, b : float or ndarray
        Degrees of the antecedent and the consequent, in [0, 1].

    Returns
    -------
    degree : float or ndarray

    Examples
    --------
    >>> lukasiewicz_implicator(np.array([0.25, 0.75]), 0.5).tolist()
    [1.0, 0.75]
    """
    return np.minimum(1.0, 1 - a + b)


@_register_operator
def compute_squared_difference(difference: Operand, spread: Operand) -> Operand:
    """Compute Δ². As the relation, with `add_distances` as the aggregator, it gives squared Euclidean distances."""
    return difference * difference


@_register_operator
def add_distances(a: Operand, b: Operand) -> Operand:
    """Compute a + b."""
    return a + b


@_register_operator
def get_difference(difference: Operand, spread: Operand) -> Operand:
    """Return Δ. As the relation, with `compute_max_distance` as the aggregator, it gives Chebyshev distances."""
    return difference


@_register_operator
def compute_max_distance(a: Operand, b: Operand) -> Operand:
    """Compute max(a, b)."""
    return np.maximum(a, b)


@_register_operator
def compute_exponential_implication(distance: Operand, b: Operand) -> Operand:
    """Compute Łukasiewicz's implicator of exp(−distance) and `b`, for a `distance` up to `MAX_EXPONENTIAL_DISTANCE`.

    `np.exp` does not compile to SIMD, so a Taylor polynomial is squared repeatedly. The error is below 1e-13.
    """
    degree = 0.0
    for coefficient in _EXPONENTIAL_SERIES:
        degree = degree * distance + coefficient
    for _ in range(_N_SQUARINGS):
        degree = degree * degree
    return lukasiewicz_implicator(degree, b)


def exponential_weights(m: int) -> FloatArray:
    """Make ordered weights that decrease exponentially: weight i, from 1 to `m`, is 2^(m−i) / (2^m − 1).

    Parameters
    ----------
    m : int
        Number of weights.

    Returns
    -------
    weights : ndarray of shape (m,)
        They sum to 1.

    Examples
    --------
    >>> exponential_weights(3).round(3).tolist()
    [0.571, 0.286, 0.143]
    """
    powers = 0.5 ** np.arange(m, dtype=np.float64)
    return powers / float(powers.sum())


def additive_weights(m: int) -> FloatArray:
    """Make ordered weights that decrease linearly: weight i, from 1 to `m`, is 2 (m + 1 − i) / m (m + 1).

    Parameters
    ----------
    m : int
        Number of weights.

    Returns
    -------
    weights : ndarray of shape (m,)
        They sum to 1.

    Examples
    --------
    >>> additive_weights(4).tolist()
    [0.4, 0.3, 0.2, 0.1]
    """
    return np.arange(m, 0, -1, dtype=np.float64) / (m * (m + 1) / 2)


@dataclass(frozen=True)
class PairwiseRelation:
    """A relation on all pairs of rows, which is evaluated on demand and never stored.

    Parameters
    ----------
    columns : ndarray of shape (n_features, n_rows)
        Min-max scaled values, or category codes. Differences are clipped to `max_difference`.
    standard_deviations : ndarray of shape (n_features,)
    relation : callable
        The relation on one feature, as a function of Δ and σ.
    aggregator : callable
        Combines the relations of several features; usually a t-norm.
    neutral_element : float, default=1.0
        The identity element of `aggregator`.
    max_difference : float, default=1.0
    """

    columns: FloatArray
    standard_deviations: FloatArray
    relation: FuzzyOperator
    aggregator: FuzzyOperator
    neutral_element: float = 1.0
    max_difference: float = 1.0

    def reduce_pairs(
        self,
        connective: FuzzyOperator,
        values: FloatArray,
        picked: Sequence[int],
        candidates: IntArray,
        *,
        weights: FloatArray | None = None,
        largest: bool = False,
        relates_values: bool = False,
        reference_mask: BoolArray | None = None,
    ) -> FloatArray:
        """Reduce ``connective(R[i, j], values[j])`` over the reference rows j, for each row i.

        Parameters
        ----------
        connective : callable
        values : ndarray of shape (n_rows,)
        picked : sequence of int
        candidates : ndarray of shape (n_candidates,)
            R is the relation on the features `picked` plus each candidate in turn.
        weights : ndarray of shape (n_weights,), default=None
            Ordered weights for a mean of the smallest terms. Those beyond the number of reference rows are
            dropped, and the rest are normalised. If None, all terms are summed.
        largest : bool, default=False
            Whether `weights` apply to the largest terms instead. No term may then exceed 1.
        relates_values : bool, default=False
            Whether the second argument of `connective` is the similarity ``1 - abs(values[i] - values[j])``.
        reference_mask : ndarray of shape (n_rows,), default=None
            The rows j. None means all rows.

        Returns
        -------
        reduced : ndarray of shape (n_candidates, n_rows)
        """
        if reference_mask is None:
            reference_mask = np.ones(len(values), bool)
        weights = np.empty(0) if weights is None else _normalize_weights(weights, int(reference_mask.sum()))
        operators = (self.relation, self.aggregator, connective)
        with _wrap_compilation_errors(operators):
            kernel = partial(
                _compile_reduction_kernel(*operators),
                self.columns,
                self.columns.compress(reference_mask, axis=1),
                self.standard_deviations,
                self.neutral_element,
                self.max_difference,
                values[reference_mask],
                values if relates_values else np.empty(0),
                weights,
                largest,
                np.array(picked, np.intp),
            )
            return map_column_batches(kernel, candidates)

    def reduce_over_other_classes(
        self,
        connective: FuzzyOperator,
        y: IntArray,
        picked: Sequence[int],
        candidates: IntArray,
        weights: FloatArray,
    ) -> FloatArray:
        """Compute each row i's weighted mean of the smallest ``connective(R[i, j], 0)`` over other classes' rows j.

        With the built-in operators, a term decreases neither with Δ nor with a further feature. So most pairs are
        skipped. The parameters are as in `reduce_pairs`, and `y` holds the class indices.

        Returns
        -------
        reduced : ndarray of shape (n_candidates, n_rows)
        """
        operators = (self.relation, self.aggregator, connective)
        is_monotonic = all(_is_built_in(operator) for operator in operators)
        reduced = np.empty((len(candidates), len(y)))
        for c in np.unique(y):
            rows = np.flatnonzero(y == c)
            references = np.flatnonzero(y != c)
            class_weights = _normalize_weights(weights, len(references))
            is_large = min(len(rows), len(references)) >= _MIN_SORTED_ROWS_PER_WEIGHT * len(class_weights)
            if is_monotonic and is_large and not len(picked):
                for index, feature in enumerate(candidates):
                    terms = self._find_smallest_terms(
                        connective, rows, references, feature, len(class_weights)
                    )
                    reduced[index, rows] = terms @ class_weights
            else:
                reduced[:, rows] = self._reduce_smallest_terms(
                    connective, rows, references, picked, candidates, class_weights, is_monotonic
                )
        return reduced

    def _find_smallest_terms(
        self, connective: FuzzyOperator, rows: IntArray, references: IntArray, feature: int, n_terms: int
    ) -> FloatArray:
        """Find each row's `n_terms` smallest terms on `feature` alone, which are those of the nearest `references`."""
        values = self.columns[feature, rows]
        sorted_references = np.sort(self.columns[feature, references])
        window_starts = np.searchsorted(sorted_references, values) - n_terms
        windows = window_starts.clip(0, len(references) - 2 * n_terms)[:, None] + np.arange(2 * n_terms)
        differences = np.minimum(abs(sorted_references[windows] - values[:, None]), self.max_difference)
        degrees = self.relation(np.sort(differences)[:, :n_terms], self.standard_deviations[feature])
        terms: FloatArray = connective(self.aggregator(self.neutral_element, degrees), 0.0)
        return terms

    def _reduce_smallest_terms(
        self,
        connective: FuzzyOperator,
        rows: IntArray,
        references: IntArray,
        picked: Sequence[int],
        candidates: IntArray,
        weights: FloatArray,
        is_monotonic: bool,
    ) -> FloatArray:
        """Compute the weighted mean of each row's smallest terms over `references`, as (n_candidates, len(rows))."""
        selected = np.array(picked, np.intp)
        selected_columns = self.columns[selected]
        first_blocks = np.zeros(len(self.columns[0]), np.intp)
        if len(selected):  # a row's search starts at the references that are nearest on the first feature
            first_column = selected_columns[0]
            references = references[np.argsort(first_column[references])]
            block_boundaries = first_column[references[_REFERENCES_PER_BLOCK::_REFERENCES_PER_BLOCK]]
            first_blocks[rows] = np.searchsorted(block_boundaries, first_column[rows])
        reference_columns = selected_columns.take(references, axis=1)

        reduced = np.empty((len(candidates), len(rows)))
        operators = (self.relation, self.aggregator, connective)
        for start, stop in gen_batches(len(candidates), _CANDIDATES_PER_BATCH):
            batch = candidates[start:stop]
            with _wrap_compilation_errors(operators):
                kernel = partial(
                    _compile_smallest_terms_kernel(*operators),
                    selected_columns,
                    reference_columns,
                    self.standard_deviations[selected],
                    np.ascontiguousarray(self.columns[batch].T),
                    self.standard_deviations[batch],
                    self.neutral_element,
                    self.max_difference,
                    weights,
                    is_monotonic,
                    references,
                    first_blocks,
                )
                reduced[start:stop] = map_column_batches(kernel, rows).T
        return reduced

    def compute_continuous_positive_region(
        self, implicator: FuzzyOperator, target: FloatArray, picked: Sequence[int], candidates: IntArray
    ) -> FloatArray:
        """Compute each row i's maximum over x of the minimum over j of ``I(R[i, j], 1 - abs(t[x] - t[j]))``.

        Parameters
        ----------
        implicator : callable
            I, which must be Łukasiewicz's: ``min(1, implicator(r, 0) + b)``. Adding a feature to R must not
            decrease it.
        target : ndarray of shape (n_rows,)
            The min-max scaled values t.
        picked : sequence of int
        candidates : ndarray of shape (n_candidates,)
            R is the relation on the features `picked` plus each candidate in turn.

        Returns
        -------
        memberships : ndarray of shape (n_candidates, n_rows)
        """
        order = np.argsort(target)
        selected = np.array(picked, np.intp)
        selected_columns = self.columns[selected].take(order, axis=1)
        memberships = np.empty((len(candidates), len(target)))
        operators = (self.relation, self.aggregator, implicator)
        for start, stop in gen_batches(len(candidates), _CANDIDATES_PER_BATCH):
            batch = candidates[start:stop]
            with _wrap_compilation_errors(operators):
                kernel = partial(
                    _compile_positive_region_kernel(*operators),
                    selected_columns,
                    self.standard_deviations[selected],
                    np.ascontiguousarray(self.columns[batch].T[order]),
                    self.standard_deviations[batch],
                    self.neutral_element,
                    self.max_difference,
                    target[order],
                )
                memberships[start:stop, order] = map_column_batches(kernel, np.arange(len(target))).T
        return memberships


def _normalize_weights(weights: FloatArray, n_references: int) -> FloatArray:
    """Drop the ordered `weights` beyond `n_references`, and scale the rest to a sum of 1."""
    weights = weights[:n_references]
    if len(weights) and not weights.any():
        raise InputError(
            f"the first {len(weights)} ordered weights are all 0, and there are only {len(weights)} rows to weight"
        )
    return weights / float(weights.sum())


@contextmanager
def _wrap_compilation_errors(operators: Sequence[FuzzyOperator]) -> Iterator[None]:
    """Convert numba's error to an InputError that names the user's functions among `operators`."""
    try:
        yield
    except NumbaError as error:
        names = ", ".join(operator.__name__ for operator in operators if not _is_built_in(operator))
        raise InputError(
            f"numba cannot compile {names}; use only arithmetic, `math`, NumPy and the operators of fuzzysel.fuzzy"
        ) from error


def _is_built_in(operator: FuzzyOperator) -> bool:
    return operator.__module__ == __name__


@compile_simd_kernel
def _sum_weighted_smallest(bits: IntArray, min_bits: int, weights: FloatArray) -> float:
    """Compute ``np.sort(bits.view(np.float64))[: len(weights)] @ weights``, where `min_bits` is ``bits.min()``.

    Nothing is sorted: each SIMD pass counts the occurrences of one value and finds the next larger value.
    """
    total = 0.0
    rank = 0
    while rank < len(weights) - 1:
        count = 0
        next_bits = _MAX_INT64
        for j in range(len(bits)):
            count += bits[j] == min_bits
            next_bits = min(next_bits, bits[j] if bits[j] > min_bits else _MAX_INT64)
        for _ in range(min(count, len(weights) - rank)):
            total += weights[rank] * np.int64(min_bits).view(np.float64)
            rank += 1
        min_bits = next_bits
    if rank < len(weights):  # the last value needs no count
        total += weights[rank] * np.int64(min_bits).view(np.float64)
    return total


@cache
def _compile_reduction_kernel(
    relation: FuzzyOperator, aggregator: FuzzyOperator, connective: FuzzyOperator
) -> Callable[..., FloatArray]:
    """Build the kernel of `PairwiseRelation.reduce_pairs` for three operators."""

    def reduce_rows(
        columns: FloatArray,
        reference_columns: FloatArray,
        standard_deviations: FloatArray,
        neutral_element: float,
        max_difference: float,
        values: FloatArray,
        row_values: FloatArray,
        weights: FloatArray,
        largest: bool,
        selected: IntArray,
        candidates: IntArray,
    ) -> FloatArray:
        n_references = len(values)
        reduced = np.empty((len(candidates), columns.shape[1]))
        selected_relation = np.empty(n_references)
        bits = np.empty(n_references, np.int64)
        concept = values.copy()
        # The largest terms t are found as the smallest of 1 - t.
        offset, sign = (1.0, -1.0) if largest else (0.0, 1.0)
        for i in range(columns.shape[1]):
            if len(row_values):
                for j in range(n_references):
                    concept[j] = 1 - abs(values[j] - row_values[i])
            selected_relation.fill(neutral_element)
            for f in selected:
                x = columns[f, i]
                sigma = standard_deviations[f]
                for j in range(n_references):
                    difference = min(abs(reference_columns[f, j] - x), max_difference)
                    selected_relation[j] = aggregator(selected_relation[j], relation(difference, sigma))
            for index, f in enumerate(candidates):
                x = columns[f, i]
                sigma = standard_deviations[f]
                total = 0.0
                min_bits = _MAX_INT64
                for j in range(n_references):
                    difference = min(abs(reference_columns[f, j] - x), max_difference)
                    degree = aggregator(selected_relation[j], relation(difference, sigma))
                    term = offset + sign * connective(degree, concept[j])
                    term_bits = int(np.float64(term).view(np.int64))
                    bits[j] = term_bits
                    total += term
                    min_bits = min(min_bits, term_bits)
                if len(weights) == 1:
                    total = np.int64(min_bits).view(np.float64)
                elif len(weights):
                    total = _sum_weighted_smallest(bits, min_bits, weights)
                reduced[index, i] = offset + sign * total
        return reduced

    return _compile_with_operators(reduce_rows, relation, aggregator, connective)


@compile_simd_kernel
def _insert_terms(terms: FloatArray, smallest: FloatArray) -> float:
    """Insert each of `terms` into its sorted column of `smallest`, and return ``smallest[-1].max()``.

    Ranks are updated from the largest, until no term belongs at a lower one.
    """
    max_bits = 0
    for rank in range(len(smallest) - 1, 0, -1):
        n_lower_terms = 0
        for f in range(len(terms)):
            previous = smallest[rank - 1, f]
            value = max(previous, min(smallest[rank, f], terms[f]))
            n_lower_terms += terms[f] < previous
            smallest[rank, f] = value
            max_bits = max(max_bits, int(np.float64(value).view(np.int64)))
        if not n_lower_terms:
            break
    for f in range(len(terms)):
        value = min(smallest[0, f], terms[f])
        smallest[0, f] = value
        max_bits = max(max_bits, int(np.float64(value).view(np.int64)))
    return float(np.int64(max_bits).view(np.float64))


@cache
def _compile_smallest_terms_kernel(
    relation: FuzzyOperator, aggregator: FuzzyOperator, connective: FuzzyOperator
) -> Callable[..., FloatArray]:
    """Build the kernel of `PairwiseRelation.reduce_over_other_classes` for three operators.

    If `is_monotonic`, a pair's term on the selected features is a lower bound for all candidates. The pair is skipped
    unless that is below the largest term that any candidate still holds. Blocks of references are visited outwards
    from the row's first block, so that this threshold decreases early.
    """

    def reduce_smallest_terms(
        selected_columns: FloatArray,
        reference_columns: FloatArray,
        selected_deviations: FloatArray,
        candidate_rows: FloatArray,
        candidate_deviations: FloatArray,
        neutral_element: float,
        max_difference: float,
        weights: FloatArray,
        is_monotonic: bool,
        references: IntArray,
        first_blocks: IntArray,
        rows: IntArray,
    ) -> FloatArray:
        n_candidates = len(candidate_deviations)
        n_blocks = -(-len(references) // _REFERENCES_PER_BLOCK)
        reduced = np.zeros((len(rows), n_candidates))
        selected_relation = np.empty(_REFERENCES_PER_BLOCK)
        terms = np.empty(n_candidates)
        smallest = np.empty((len(weights), n_candidates))
        for row_index in range(len(rows)):
            i = np.uint64(rows[row_index])
            smallest.fill(_MAX_TERM)
            threshold = _MAX_TERM
            for step in range(n_blocks):
                block_offset = (step + 1) // 2 if step % 2 else -step // 2
                block_start = (first_blocks[i] + block_offset) % n_blocks * _REFERENCES_PER_BLOCK
                start = np.uint64(block_start)
                size = np.uint64(min(_REFERENCES_PER_BLOCK, len(references) - block_start))
                for j in range(size):
                    selected_relation[j] = neutral_element
                for s in range(len(selected_columns)):
                    x = selected_columns[s, i]
                    sigma = selected_deviations[s]
                    for j in range(size):
                        difference = min(abs(reference_columns[s, start + j] - x), max_difference)
                        selected_relation[j] = aggregator(selected_relation[j], relation(difference, sigma))

                for j in range(size):
                    selected_degree = selected_relation[j]
                    if is_monotonic and connective(selected_degree, 0.0) >= threshold:
                        continue
                    other_row = np.uint64(references[start + j])
                    for f in range(n_candidates):
                        difference = min(
                            abs(candidate_rows[other_row, f] - candidate_rows[i, f]), max_difference
                        )
                        degree = aggregator(selected_degree, relation(difference, candidate_deviations[f]))
                        terms[f] = connective(degree, 0.0)
                    threshold = _insert_terms(terms, smallest)
            for rank in range(len(weights)):
                for f in range(n_candidates):
                    reduced[row_index, f] += weights[rank] * smallest[rank, f]
        return reduced

    return _compile_with_operators(reduce_smallest_terms, relation, aggregator, connective)


@compile_simd_kernel
def _compute_best_memberships(
    sorted_target: FloatArray, value: float, extents: FloatArray, indices: IntArray, out: FloatArray
) -> None:
    """Write ``1 - np.maximum(t - low, high - t).min()`` for each interval into `out`, where t is `sorted_target`.

    The intervals are ``low = value - extents[0]`` and ``high = value + extents[1]``. Their midpoints are bisected
    together, without branches. `indices` is a buffer.
    """
    indices.fill(0)
    size = len(sorted_target) - 1
    while size > 1:
        half = size // 2
        for f in range(len(out)):
            midpoint = value + (extents[1, f] - extents[0, f]) / 2
            indices[f] += half * (sorted_target[np.uint64(indices[f] + half)] <= midpoint)
        size -= half
    for f in range(len(out)):
        midpoint = value + (extents[1, f] - extents[0, f]) / 2
        distance = min(
            abs(sorted_target[indices[f]] - midpoint), abs(sorted_target[indices[f] + 1] - midpoint)
        )
        out[f] = 1 - (extents[0, f] + extents[1, f]) / 2 - distance


@cache
def _compile_positive_region_kernel(
    relation: FuzzyOperator, aggregator: FuzzyOperator, implicator: FuzzyOperator
) -> Callable[..., FloatArray]:
    """Build the kernel of `PairwiseRelation.compute_continuous_positive_region` for three operators.

    Its rows are sorted by the target. Row j extends row i's interval by ``abs(t[i] - t[j]) - (1 - R[i, j])``. The
    relation on the selected features bounds that for all candidates, so most rows j are skipped.
    """

    def find_positive_region(
        selected_columns: FloatArray,
        selected_deviations: FloatArray,
        candidate_rows: FloatArray,
        candidate_deviations: FloatArray,
        neutral_element: float,
        max_difference: float,
        target: FloatArray,
        rows: IntArray,
    ) -> FloatArray:
        n_rows, n_candidates = candidate_rows.shape
        memberships = np.empty((len(rows), n_candidates))
        selected_relation = np.empty(n_rows)
        bounds = np.empty(n_rows)
        extents = np.empty((2, n_candidates))  # below and above the row's own target
        indices = np.empty(n_candidates, np.intp)
        for row_index, i in enumerate(rows):
            value = target[i]
            selected_relation.fill(neutral_element)
            for f in range(len(selected_columns)):
                x = selected_columns[f, i]
                sigma = selected_deviations[f]
                for j in range(n_rows):
                    difference = min(abs(selected_columns[f, j] - x), max_difference)
                    selected_relation[j] = aggregator(selected_relation[j], relation(difference, sigma))
            for j in range(n_rows):
                bounds[j] = abs(target[j] - value) - implicator(selected_relation[j], 0.0)

            extents.fill(0.0)
            own_values = candidate_rows[i]
            for side in range(2):  # each side is scanned from its extreme towards row i
                side_extents = extents[side]
                min_extent = 0.0
                for offset in range(n_rows - 1 - i if side else i):
                    other_row = np.uint64(n_rows - 1 - offset if side else offset)
                    if bounds[other_row] <= min_extent:
                        continue
                    target_difference = abs(target[other_row] - value)
                    selected_degree = selected_relation[other_row]
                    min_bits = _MAX_INT64
                    for f in range(n_candidates):
                        difference = min(abs(candidate_rows[other_row, f] - own_values[f]), max_difference)
                        degree = aggregator(selected_degree, relation(difference, candidate_deviations[f]))
                        extent = max(side_extents[f], target_difference - implicator(degree, 0.0))
                        side_extents[f] = extent
                        min_bits = min(min_bits, int(np.float64(extent).view(np.int64)))
                    min_extent = np.int64(min_bits).view(np.float64)
            _compute_best_memberships(target, value, extents, indices, memberships[row_index])
        return memberships

    return _compile_with_operators(find_positive_region, relation, aggregator, implicator)


def _compile_with_operators(
    function: Callable[..., FloatArray], *operators: FuzzyOperator
) -> Callable[..., FloatArray]:
    """Compile `function`, a closure over `operators`. It is cached on disk only if they are all built in."""
    for operator in operators:
        _register_operator(operator)
    # Kernels that numba loads from disk need distinct names, or the linker may substitute one for another.
    function.__qualname__ = "_".join([function.__name__, *(operator.__name__ for operator in operators)])
    if all(_is_built_in(operator) for operator in operators):
        return compile_simd_kernel(function)
    function.__qualname__ += "_uncached"  # the disk cache would not detect an edit to a user's operator
    kernel = numba.njit(nogil=True, error_model="numpy", fastmath=FASTMATH_FLAGS)(function)
    return cast(Callable[..., FloatArray], kernel)
