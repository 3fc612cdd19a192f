"""Tests of each feature's association with the target, alone or in a pair, and the resulting q-values.

The marginal statistics are chi-squares, converted to z-scores. A feature's marginal z-score is their maximum,
after a penalty on the rarer kinds of association.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from math import isqrt
from sys import maxsize
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import orth
from scipy.special import log_ndtr, ndtri, ndtri_exp
from scipy.stats import false_discovery_control

from fuzzysel.core.arrays import Float32Array, FloatArray, IntArray, gen_batches
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.splits import complement_indices
from fuzzysel.inference.association import (
    MIN_Z_SCORE,
    center_and_normalize,
    compute_chi_square,
    compute_contingency_chi_square,
    compute_scaled_ranks,
    convert_chi_square_to_z,
    count_distinct_values,
    drop_high_cardinality_features,
    encode_discrete_features,
    limit_problem_size,
)
from fuzzysel.inference.contrasts import compute_contrasts, count_contrasts, count_target_df, reduce_contrasts
from fuzzysel.inference.covariates import build_covariates
from fuzzysel.inference.permutation import (
    MIN_INDEPENDENT_BLOCKS,
    N_DRAWS,
    PERMUTATION_RANDOM_STATE,
    assign_independent_blocks,
    iter_contrast_sets,
    map_tested_features,
)
from fuzzysel.preprocessing.one_hot import compute_source_features, encode_one_hot

# With more features per row only the strongest pairs are detectable, so the asymptotic ranking pairs no more.
MAX_FEATURES_PER_SAMPLE = 4

_TESTED_DEGREES = (2, 4, 6)  # the polynomials up to each of these degrees are tested jointly
_NONLINEAR_PENALTY = 0.5  # in standard deviations, on all but a shift and a categorical feature's table
_MIN_SHIFT_Z_SCORE = 2.0  # the direction of a weaker shift is not reported

_PAIR_ALPHA_FRACTION = 0.2  # the part of the error rate that the test of pairs spends
_PARTNER_ALPHA = 0.05  # a partner is reported only if the pair's adjusted p-value is below this
_MAX_PAIR_SEARCH_COST = 2e10  # features² x rows x contrasts
_MAX_INTERACTING_FEATURES = 20  # that `find_interacting_features` returns, besides their partners

# The features pool their null draws, so with very many features each needs fewer.
_NULL_POOL_SIZE = 10_000_000
_MIN_DRAWS = 50

# The statistics are computed in single precision, whose rounding error must not break a tie.
_Z_SCORE_DECIMALS = 3
_Z_SCORE_TOLERANCE = np.float32(1e-4)
_LOG_P_OFFSET = 1e-9  # keeps the z-score of p = 1 finite

_BATCH_SIZE = 128  # columns at a time, so that they stay in the CPU cache


class RelevanceResult(NamedTuple):
    """The result of `compute_relevance`.

    Attributes
    ----------
    q_values : ndarray of shape (n_features,)
        The lowest false discovery rate at which each feature is selected. NaN for a forced feature.
    z_scores : ndarray of shape (n_features,)
        The evidence as a z-score, which increases as the q-value decreases.
    interaction_partners : ndarray of shape (n_features,)
        The feature with which each has more evidence than alone, or -1.
    class_shifts : ndarray of shape (n_features, n_contrasts)
        How far each class lies above the others, in standard errors. A continuous target has one column, which is
        positive if the target increases with the feature. 0 if no shift is significant.
    """

    q_values: FloatArray
    z_scores: FloatArray
    interaction_partners: IntArray
    class_shifts: FloatArray


class _Test(NamedTuple):
    """The contrasts of one `ContrastSet`, and the terms that they are tested against."""

    terms: _FeatureTerms
    contrasts: Float32Array


def compute_relevance(data: LabeledData, forced_features: Sequence[int] = ()) -> RelevanceResult:
    """Test whether each feature adds information about the target to `forced_features`.

    Parameters
    ----------
    data : LabeledData
        Rows without missing values. The null draws respect their groups and time.
    forced_features : sequence of int, default=()
        The indices of the features for which the labels are adjusted.

    Returns
    -------
    result : RelevanceResult
        Every q-value is 1 if there are too few rows or groups for a test.

    Examples
    --------
    >>> from fuzzysel.core.targets import ClassTarget
    >>> target = ClassTarget(np.repeat([0, 1], 20), np.arange(2))
    >>> columns = np.array([np.arange(40.0), np.arange(40.0) % 2])
    >>> result = compute_relevance(LabeledData(columns, np.zeros(2, np.intp), target))
    >>> (result.q_values < 0.05).tolist()
    [True, False]
    """
    n_original_contrasts = count_contrasts(data.target)
    rng = data.generator(PERMUTATION_RANDOM_STATE)
    data = limit_problem_size(data)
    forced = np.array(forced_features, np.intp)
    contrast_sets = list(iter_contrast_sets(data, build_covariates(data.take_features(forced)), rng))
    non_constant = np.flatnonzero(np.ptp(data.columns, axis=1))
    tested = np.intersect1d(complement_indices(forced, data.n_features), non_constant)

    q_values = np.ones(data.n_features)
    q_values[forced] = np.nan
    partners = np.full(data.n_features, -1)
    class_shifts = np.zeros((data.n_features, n_original_contrasts))
    if not contrast_sets or not len(tested):
        return RelevanceResult(q_values, compute_asymptotic_z_scores(data), partners, class_shifts)

    terms_by_set = map_tested_features(_FeatureTerms, data, contrast_sets)
    tests = [
        _Test(terms, contrast_set.contrasts)
        for terms, contrast_set in zip(terms_by_set, contrast_sets, strict=True)
    ]

    # A weighted Bonferroni correction divides each test's p-value by its part of the error rate.
    is_exchangeable = data.groups is None and data.time is None and not len(forced)
    marginal_log_p = _test_marginals(tests, tested, is_exchangeable)
    marginal_log_p -= np.log(1 - _PAIR_ALPHA_FRACTION)
    pair_log_p, best_partners = _test_pairs(tests, tested, forced)
    pair_log_p += np.log(len(contrast_sets) / _PAIR_ALPHA_FRACTION)
    log_p = np.minimum(marginal_log_p, pair_log_p)

    q_values[tested] = false_discovery_control(np.exp(log_p).clip(max=1))
    z_scores = np.full(data.n_features, -np.inf)
    z_scores[tested] = _convert_log_p_to_z(log_p + np.log(1 - _PAIR_ALPHA_FRACTION))
    has_partner = pair_log_p < np.minimum(marginal_log_p, np.log(_PARTNER_ALPHA))
    partners[tested] = np.where(has_partner, best_partners, -1)
    if (
        count_contrasts(data.target) == n_original_contrasts
    ):  # otherwise `limit_problem_size` has merged classes
        class_shifts = _compute_class_shifts(data, tests)
    return RelevanceResult(q_values, z_scores.round(_Z_SCORE_DECIMALS), partners, class_shifts)


def _test_marginals(tests: list[_Test], tested: IntArray, is_exchangeable: bool) -> FloatArray:
    """Compute the log p-value of each of the `tested` features alone."""
    n_draws = max(_NULL_POOL_SIZE // len(tested), _MIN_DRAWS) if is_exchangeable else N_DRAWS
    z_scores_by_set = (
        terms.compute_marginal_z_scores(contrasts[:, :n_draws], is_exchangeable)[tested]
        for terms, contrasts in tests
    )
    z_scores = reduce(np.maximum, z_scores_by_set)
    return _compute_pooled_log_p(z_scores[:, 0], z_scores[:, 1:])


def _test_pairs(tests: list[_Test], tested: IntArray, forced: IntArray) -> tuple[FloatArray, IntArray]:
    """Return each `tested` feature's lowest log p-value in a pair over `tests`, and that partner."""
    results = [terms.search_pairs(contrasts, forced) for terms, contrasts in tests]
    log_p_by_set = np.array([log_p for log_p, _ in results])
    partners_by_set = np.array([partners for _, partners in results])
    best_sets = log_p_by_set.argmin(axis=0)[tested]
    return log_p_by_set[best_sets, tested], partners_by_set[best_sets, tested]


def _compute_class_shifts(data: LabeledData, tests: list[_Test]) -> FloatArray:
    """Compute `RelevanceResult.class_shifts`, which are 0 for a categorical feature."""
    shifts = np.zeros((data.n_features, count_contrasts(data.target)))
    for terms, contrasts in tests:
        shifts[terms.ordinal_features] += terms.normal_scores @ contrasts[:, 0]
    z_scores = convert_chi_square_to_z((shifts**2).sum(axis=1), count_target_df(data.target))
    is_reported = (z_scores > _MIN_SHIFT_Z_SCORE) & (data.levels == 0)
    return np.asarray(shifts * is_reported[:, None])


def compute_asymptotic_z_scores(data: LabeledData, all_pairs: bool = False) -> FloatArray:
    """Compute each feature's z-score from asymptotic distributions, without null draws.

    That is sufficient for ranking, and much faster than `compute_relevance`.

    Parameters
    ----------
    data : LabeledData
        Rows without missing values.
    all_pairs : bool, default=False
        Whether to search for pairs among more features than `compute_max_paired_features` allows.

    Returns
    -------
    z_scores : ndarray of shape (n_features,)
    """
    data = limit_problem_size(data)
    contrasts = _compute_observed_contrasts(data)
    terms = _FeatureTerms(data)
    max_columns = maxsize if all_pairs else compute_max_paired_features(data)
    pair_log_p, _ = terms.search_pairs(contrasts, forced=np.arange(0), max_columns=max_columns)
    pair_z_scores = _convert_log_p_to_z(pair_log_p) - _NONLINEAR_PENALTY
    marginal_z_scores = terms.compute_marginal_z_scores(contrasts, is_exchangeable=True)[:, 0]
    return np.asarray(np.maximum(marginal_z_scores, pair_z_scores).round(_Z_SCORE_DECIMALS))


def compute_max_paired_features(data: LabeledData) -> int:
    """Compute the maximum number of features that `compute_asymptotic_z_scores` pairs without `all_pairs`."""
    return min(MAX_FEATURES_PER_SAMPLE * data.n_rows, _compute_max_columns(data, _MAX_PAIR_SEARCH_COST / 4))


def find_interacting_features(data: LabeledData, level: float = np.inf) -> IntArray:
    """Find the features whose pairwise products are most associated with the target, as in XOR.

    Parameters
    ----------
    data : LabeledData
        Rows without missing values.
    level : float, default=inf
        The threshold for a pair's p-value, adjusted for the number of pairs.

    Returns
    -------
    features : ndarray of int
        The sorted indices of the members of the strongest pairs. Empty if `data` is too wide to test every
        pair, since a sample of the features would seldom contain both members of one.
    """
    if data.target.is_constant or data.n_features > _compute_max_columns(data, _MAX_PAIR_SEARCH_COST / 2):
        return np.arange(0)
    contrasts = _compute_observed_contrasts(data)
    log_p, partners = _FeatureTerms(data).search_pairs(contrasts, forced=np.arange(0), max_degree=1)
    best_features = np.argsort(log_p, kind="stable")[:_MAX_INTERACTING_FEATURES]
    is_significant = log_p[best_features] + np.log(data.n_features / 2) < np.log(level)
    best_features = best_features[is_significant & (partners[best_features] >= 0)]
    return np.union1d(best_features, partners[best_features])


def _compute_max_columns(data: LabeledData, max_cost: float) -> int:
    """Compute the largest number of columns for which columns² x rows x contrasts is at most `max_cost`."""
    n_contrasts = count_contrasts(data.target)
    n_distinct_contrasts = n_contrasts if n_contrasts > 2 else 1
    return isqrt(int(max_cost / (data.n_rows * n_distinct_contrasts)))


def _compute_observed_contrasts(data: LabeledData) -> Float32Array:
    """Compute the centred contrasts as a single draw, of shape (n_rows, 1, n_contrasts)."""
    labels = compute_contrasts(data.target)
    return np.asarray(labels - labels.mean(axis=0), np.float32)[:, None]


def _convert_log_p_to_z(log_p: FloatArray) -> FloatArray:
    return np.asarray(-ndtri_exp(log_p - _LOG_P_OFFSET))


class _MarginalStatistic(NamedTuple):
    """One kind of statistic for a batch of features."""

    features: IntArray
    chi_square: FloatArray  # of shape (len(features), n_draws)
    n_terms: IntArray  # each feature's degrees of freedom per contrast
    penalty: float


class _FeatureTerms:
    """The functions of the features that are tested against the target.

    Attributes
    ----------
    ranks : ndarray of shape (n_columns, n_rows)
        The scaled ranks of the one-hot encoded features, except those with many categories.
    source_features : ndarray of shape (n_columns,)
        The feature that each column encodes.
    ordinal_features, ordinal_columns : ndarray of shape (n_ordinal,)
        The numeric and the binary features, and the first column of each.
    normal_scores : ndarray of shape (n_ordinal, n_rows)
        Their normal scores, with zero mean and unit norm.
    """

    def __init__(self, data: LabeledData) -> None:
        self.data = data
        features, reduced_data = drop_high_cardinality_features(data)
        self.source_features = features[compute_source_features(reduced_data.levels)]
        self.ranks = compute_scaled_ranks(encode_one_hot(reduced_data).columns)
        is_ordinal = data.levels[self.source_features] <= 2
        self.ordinal_features, first_indices = np.unique(self.source_features[is_ordinal], return_index=True)
        self.ordinal_columns = np.flatnonzero(is_ordinal)[first_indices]
        self.normal_scores = center_and_normalize(ndtri((self.ranks[self.ordinal_columns] + 1) / 2))

    def compute_marginal_z_scores(self, contrasts: Float32Array, is_exchangeable: bool) -> Float32Array:
        """Compute the z-score of each feature alone, of shape (n_features, n_draws).

        The null mean of a statistic equals its degrees of freedom only if `is_exchangeable`, that is, if the
        draws permute all the rows. Otherwise it is rescaled by its mean over the draws. That mean includes the
        observed draw, or else only the null draws would be shrunk by their own extreme values.
        """
        contrasts = reduce_contrasts(contrasts, self.data.target)
        max_z_scores = np.full((self.data.n_features, contrasts.shape[1]), MIN_Z_SCORE, np.float32)
        for features, chi_square, n_terms, penalty in self._iter_marginal_statistics(contrasts):
            df = np.maximum(n_terms, 1) * float(contrasts.shape[2])
            scale = 1.0 if is_exchangeable else np.maximum(chi_square.mean(axis=1) / df, 1e-3)[:, None]
            z_scores = convert_chi_square_to_z(chi_square / scale, df[:, None]) - penalty
            max_z_scores[features] = np.maximum(max_z_scores[features], z_scores)
        return max_z_scores

    def _iter_marginal_statistics(self, contrasts: Float32Array) -> Iterator[_MarginalStatistic]:
        """Yield the statistics of shifts, of polynomials and of contingency tables."""
        for start, stop in gen_batches(len(self.ordinal_features), _BATCH_SIZE):
            features = self.ordinal_features[start:stop]
            chi_square = compute_chi_square(self.normal_scores[start:stop], contrasts)
            yield _MarginalStatistic(features, chi_square, np.ones(len(features), np.intp), 0.0)

            chi_square = np.zeros((len(features), contrasts.shape[1]))
            n_terms = np.zeros(len(features), np.intp)
            ranks = self.ranks[self.ordinal_columns[start:stop]]
            for degree, polynomial in enumerate(_compute_polynomials(ranks, max(_TESTED_DEGREES)), 1):
                chi_square = chi_square + compute_chi_square(polynomial, contrasts)
                n_terms = n_terms + polynomial.any(axis=1)
                if degree in _TESTED_DEGREES:
                    yield _MarginalStatistic(features, chi_square, n_terms, _NONLINEAR_PENALTY)

        for feature, codes in self.data.memoize(encode_discrete_features).items():
            chi_square = compute_contingency_chi_square(codes, contrasts)
            penalty = 0.0 if self.data.levels[feature] else _NONLINEAR_PENALTY
            yield _MarginalStatistic(np.array([feature]), chi_square[None], codes.max(keepdims=True), penalty)

    def search_pairs(
        self, contrasts: Float32Array, forced: IntArray, max_columns: int = maxsize, max_degree: int = 2
    ) -> tuple[FloatArray, IntArray]:
        """Find each feature's best partner, by the product of their polynomials.

        Parameters
        ----------
        contrasts : ndarray of shape (n_rows, n_draws, n_contrasts)
        forced : ndarray of int
            The features whose polynomials are projected out of the others'.
        max_columns : int, optional
            If there are more columns, only those with the strongest marginal association are paired.
        max_degree : int, default=2
            Products of polynomials of degree 1 detect XOR, and those of degree 2 detect a ring.

        Returns
        -------
        log_p : ndarray of shape (n_features,)
            The log p-value, with the Bonferroni correction for all the feature's products. At most 0.
        partners : ndarray of shape (n_features,)
            The partner's index, or -1 where `log_p` is 0.
        """
        data = self.data
        distinct_contrasts = contrasts[:, :, 1:] if contrasts.shape[2] == 2 else contrasts
        max_columns = min(max_columns, _compute_max_columns(data, _MAX_PAIR_SEARCH_COST))
        log_p = np.zeros(data.n_features)
        partners = np.full(data.n_features, -1)
        for polynomial in _compute_polynomials(self.ranks, max_degree):
            columns = _screen_columns(polynomial, contrasts, max_columns)
            terms = polynomial[columns]
            features = self.source_features[columns]
            if len(np.unique(features)) < 2:
                continue
            is_forced = np.isin(features, forced)
            if is_forced.any():
                basis = orth(terms[is_forced].T)
                terms[~is_forced] = center_and_normalize(
                    terms[~is_forced] - terms[~is_forced] @ basis @ basis.T
                )
            best_terms = _find_best_partners(terms, features, distinct_contrasts[:, 0])
            z_scores = _compute_robust_z_scores(data, terms * terms[best_terms], distinct_contrasts)
            # Two signs, two degrees, each contrast, each of the feature's own terms and each partner.
            n_tests = 4 * distinct_contrasts.shape[2] * np.bincount(features)[features] * (len(columns) - 1)
            term_log_p = log_ndtr(-z_scores) + np.log(n_tests)
            for term_index in np.flatnonzero(term_log_p < 0):
                feature = features[term_index]
                if term_log_p[term_index] < log_p[feature]:
                    log_p[feature] = term_log_p[term_index]
                    partners[feature] = features[best_terms[term_index]]
        return log_p, partners


def _compute_polynomials(ranks: Float32Array, max_degree: int) -> Float32Array:
    """Compute the polynomials of degree 1 to `max_degree` that are orthonormal on each column's own values.

    Returns
    -------
    polynomials : ndarray of shape (max_degree, n_columns, n_rows)
        0 where a column has too few distinct values for the degree.
    """
    polynomials = np.zeros((max_degree, *ranks.shape), np.float32)
    polynomials[0] = center_and_normalize(ranks)
    n_distinct = count_distinct_values(ranks)
    for index in range(1, max_degree):
        degree = index + 1
        term = ranks * polynomials[index - 1]
        for previous in polynomials[max(index - 2, 0) : index]:  # Stieltjes's recurrence needs the last two
            term -= previous * np.einsum("fn,fn->f", term, previous)[:, None]
        polynomials[index] = center_and_normalize(term) * (n_distinct > degree)[:, None]
    return polynomials


def _screen_columns(polynomial: Float32Array, contrasts: Float32Array, max_columns: int) -> IntArray:
    """Return the sorted indices of at most `max_columns` non-zero columns, by their observed chi-square."""
    columns = np.flatnonzero(polynomial.any(axis=1))
    if len(columns) <= max_columns:
        return columns
    chi_square = compute_chi_square(polynomial[columns], contrasts[:, :1])[:, 0]
    return np.sort(columns[np.argsort(-chi_square, kind="stable")[:max_columns]])


def _find_best_partners(
    terms: Float32Array, features: IntArray, observed_contrasts: Float32Array
) -> IntArray:
    """For each of `terms`, find the term of another feature whose product with it best matches some contrast.

    `features` holds each term's feature, in ascending order.
    """
    best_terms = np.empty(len(terms), np.intp)
    same_feature_ranges = np.searchsorted(features, [features, features + 1]).T
    for start, stop in gen_batches(len(terms), _BATCH_SIZE):
        batch = terms[start:stop]
        scores_by_contrast = (abs((batch * contrast) @ terms.T) for contrast in observed_contrasts.T)
        scores = reduce(np.maximum, scores_by_contrast)
        for term_scores, (first, end) in zip(scores, same_feature_ranges[start:stop].tolist(), strict=True):
            term_scores[first:end] = -1
        best_terms[start:stop] = scores.argmax(axis=1)
    return best_terms


def _compute_robust_z_scores(
    data: LabeledData, products: Float32Array, contrasts: Float32Array
) -> FloatArray:
    """Compute each product's largest absolute z-score over the contrasts.

    The best of all pairs lies further in the tail than the null draws reach. So the variance is the larger of
    the draws' variance and the sum of squares over independent blocks, under which a few rows cannot produce a
    large z-score.
    """
    block_ids = data.memoize(assign_independent_blocks)
    if block_ids.max() < MIN_INDEPENDENT_BLOCKS:
        block_ids = np.arange(data.n_rows)
    block_indicators = sparse.csr_array(
        (np.ones(data.n_rows, np.float32), (block_ids, np.arange(data.n_rows)))
    )
    products = center_and_normalize(products)
    max_z_scores = np.zeros(len(products))
    for draws in np.moveaxis(contrasts, 2, 0):
        statistics = products @ draws
        null_variance = (statistics[:, 1:] ** 2).mean(axis=1) if draws.shape[1] > 1 else draws.var()
        block_variance = ((block_indicators @ (products * draws[:, 0]).T) ** 2).sum(axis=0)
        variance = np.maximum(block_variance, null_variance)
        max_z_scores = np.maximum(max_z_scores, abs(statistics[:, 0]) / np.sqrt(variance + 1e-6))
    return max_z_scores


def _compute_pooled_log_p(observed: Float32Array, null_draws: Float32Array) -> FloatArray:
    """Compute the log permutation p-value of each `observed` z-score against all the features' `null_draws`.

    The observed value counts as a draw. Beyond the largest null value, the p-value decays as a normal tail.
    """
    null_values = np.sort(null_draws, axis=None)
    n_as_extreme = len(null_values) - np.searchsorted(null_values, observed - _Z_SCORE_TOLERANCE)
    log_p = np.log((1 + n_as_extreme) / (1 + len(null_values)))
    log_tail_ratio = log_ndtr(-observed.astype(float)) - log_ndtr(-float(null_values[-1]))
    return np.asarray(log_p + np.minimum(log_tail_ratio, 0.0))
