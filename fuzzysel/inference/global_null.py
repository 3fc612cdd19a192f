"""A permutation test of the global null hypothesis that no feature is associated with the target.

Each of several statistics detects one kind of signal. They are standardised over the draws, and their maximum
is compared with its own permutation distribution, so that together they have one error rate.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, combinations
from math import comb
from typing import NamedTuple

import numpy as np

from fuzzysel.core.arrays import Float32Array, FloatArray, IntArray, gen_batches
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.splits import complement_indices
from fuzzysel.inference.association import (
    MIN_Z_SCORE,
    center_and_normalize,
    compute_chi_square,
    compute_contingency_chi_square,
    compute_legendre_terms,
    compute_scaled_ranks,
    convert_chi_square_to_z,
    drop_high_cardinality_features,
    encode_discrete_features,
    limit_problem_size,
)
from fuzzysel.inference.contrasts import reduce_contrasts
from fuzzysel.inference.covariates import build_covariates
from fuzzysel.inference.permutation import (
    N_DRAWS,
    PERMUTATION_RANDOM_STATE,
    ContrastSet,
    assign_independent_blocks,
    iter_contrast_sets,
    map_tested_features,
)
from fuzzysel.inference.whitening import iter_whitened_batches
from fuzzysel.preprocessing.one_hot import encode_one_hot

GLOBAL_NULL_ALPHA = 0.05  # there is signal if the p-value is at most this

# In standard deviations, so that the rarer kinds of signal cost shifts little power.
_WHITENED_PENALTY = 0.5
_NONLINEAR_PENALTY = 1.0

_MAX_PRODUCT_SIZE = 3_000_000  # products x rows, for testing every product under every draw

# The limits of the screening of pairs, which replaces that test on wide data.
_MAX_SCREENED_COLUMNS = 4000
_MAX_SCREENING_ROWS = 2000
_MAX_SCREENING_COST = 1e10  # columns² x rows x contrasts
_N_SCREENED_PAIRS = 3
_HELD_OUT_BLOCK_STRIDE = 3  # every third block tests the pairs that the others select

# The statistics are computed in single precision, whose rounding error must not break a tie between draws.
_STATISTIC_DECIMALS = 3
_Z_SCORE_TOLERANCE = 1e-3
_STD_OFFSET = 1e-2  # gives a statistic that is constant over the draws a z-score of 0

_MIN_CONTRAST = 1e-6  # a row with no larger contrast in any draw takes no part in a test
_BATCH_SIZE = 512  # columns at a time, to limit memory


class _EncodedFeatures(NamedTuple):
    """The features as one-hot encoded `columns` and their `ranks`, both of shape (n_columns, n_rows)."""

    data: LabeledData
    columns: FloatArray
    ranks: Float32Array


def compute_global_null_p_value(data: LabeledData, forced_features: Sequence[int] = ()) -> float | None:
    """Test whether any feature adds information about the target to `forced_features`.

    Parameters
    ----------
    data : LabeledData
        Rows without missing values. The null draws respect their groups and time.
    forced_features : sequence of int, default=()
        The indices of the features for which the labels are adjusted.

    Returns
    -------
    p_value : float or None
        The fraction of the `N_DRAWS` draws that are at least as extreme as the observed labels. Those count as
        a draw, so it is at least ``1 / N_DRAWS``. None if there are too few rows or groups for a test.

    Examples
    --------
    >>> from fuzzysel.core.targets import ClassTarget
    >>> target = ClassTarget(np.repeat([0, 1], 20), np.arange(2))
    >>> compute_global_null_p_value(LabeledData(np.arange(40.0)[None], np.zeros(1, np.intp), target))
    0.005
    """
    rng = data.generator(PERMUTATION_RANDOM_STATE)
    data = limit_problem_size(data)
    forced = np.array(forced_features, np.intp)
    if data.target.is_constant or len(forced) == data.n_features:
        return 1.0
    contrast_sets = list(iter_contrast_sets(data, build_covariates(data.take_features(forced)), rng))
    if not contrast_sets:
        return None
    if len(forced):
        data = data.take_features(complement_indices(forced, data.n_features))
    features_by_set = map_tested_features(_encode_features, data, contrast_sets)
    tests = [_prepare_test(*pair) for pair in zip(features_by_set, contrast_sets, strict=True)]

    z_scores = _compute_max_z_scores(_iter_shift_statistics(*test) for test in tests)
    # Usually the observed shift exceeds that of every null draw, and no other statistic is needed.
    if (z_scores >= z_scores[0]).sum() > 1:
        whitened_z_scores = _compute_max_z_scores(_compute_whitened_statistics(*test) for test in tests)
        nonlinear_z_scores = _compute_max_z_scores(_iter_nonlinear_statistics(*test, rng) for test in tests)
        z_scores = np.maximum(z_scores, whitened_z_scores - _WHITENED_PENALTY)
        z_scores = np.maximum(z_scores, nonlinear_z_scores - _NONLINEAR_PENALTY)
    return float((z_scores >= z_scores[0] - _Z_SCORE_TOLERANCE).mean())


def _encode_features(data: LabeledData) -> _EncodedFeatures:
    columns = encode_one_hot(drop_high_cardinality_features(data)[1]).columns
    return _EncodedFeatures(data, columns, compute_scaled_ranks(columns))


def _prepare_test(
    features: _EncodedFeatures, contrast_set: ContrastSet
) -> tuple[_EncodedFeatures, ContrastSet]:
    """Drop the redundant contrast of `contrast_set`, and the rows that it does not sample.

    Ranks over all rows would be centred on the class with the larger groups, so the other would appear to differ.
    """
    contrasts = reduce_contrasts(contrast_set.contrasts, features.data.target)
    rows = contrast_set.sampled_rows
    if rows is None:
        return features, contrast_set._replace(contrasts=contrasts)
    return _encode_features(features.data.take(rows)), ContrastSet(
        contrasts[rows], contrast_set.block_ids[rows]
    )


def _iter_shift_statistics(features: _EncodedFeatures, contrast_set: ContrastSet) -> Iterator[FloatArray]:
    """Yield the statistics of a shift in the ranks, each of shape (n_draws,)."""
    yield from _compute_max_and_sum([features.ranks], contrast_set.contrasts)
    if contrast_set.has_dependent_rows:
        # The null variance of an autocorrelated column is so large that it would mask a shift in another.
        chi_square = compute_chi_square(features.ranks, contrast_set.contrasts)
        studentized = chi_square / (chi_square.mean(axis=1, keepdims=True) + _STD_OFFSET)
        yield studentized.max(axis=0, initial=0)


def _compute_whitened_statistics(
    features: _EncodedFeatures, contrast_set: ContrastSet
) -> Iterable[FloatArray]:
    """Compute the statistics of a shift in the decorrelated values, each of shape (n_draws,).

    The whitening uses only the variation that `contrast_set` tests: that within its blocks, in the rows where it
    is not zero.
    """
    rows = np.flatnonzero(abs(contrast_set.contrasts).max(axis=(1, 2)) > _MIN_CONTRAST)
    if not len(rows):
        return [np.zeros(N_DRAWS)]
    _, block_ids = np.unique(contrast_set.block_ids[rows], return_inverse=True)
    batches = iter_whitened_batches(features.columns[:, rows], block_ids)
    return _compute_max_and_sum(batches, contrast_set.contrasts[rows])


def _iter_nonlinear_statistics(
    features: _EncodedFeatures, contrast_set: ContrastSet, rng: np.random.Generator
) -> Iterator[FloatArray]:
    """Yield the statistics of spread, skew, contingency tables and products, each of shape (n_draws,)."""
    data, _, ranks = features
    contrasts = contrast_set.contrasts
    for polynomial in compute_legendre_terms(ranks):
        yield _compute_max_and_sum([polynomial], contrasts)[0]
    yield _compute_max_contingency_z_scores(data.memoize(encode_discrete_features).values(), contrasts)
    yield from _iter_product_statistics(ranks, contrasts, data.memoize(assign_independent_blocks), rng)


def _compute_max_and_sum(
    column_sets: Iterable[Float32Array], contrasts: Float32Array
) -> tuple[FloatArray, FloatArray]:
    """Compute the maximum and the sum of the chi-square statistics of all `column_sets` in each draw."""
    maximum = np.zeros(N_DRAWS)
    total = np.zeros(N_DRAWS)
    for columns in column_sets:
        for start, stop in gen_batches(len(columns), _BATCH_SIZE):
            chi_square = compute_chi_square(columns[start:stop], contrasts)
            maximum = np.maximum(maximum, chi_square.max(axis=0))
            total += chi_square.sum(axis=0)
    return maximum, total


def _compute_max_z_scores(statistics_by_set: Iterable[Iterable[FloatArray]]) -> FloatArray:
    """Standardise each statistic of each contrast set over the draws, and return their maximum in each draw."""
    values = np.array(list(chain.from_iterable(statistics_by_set))).round(_STATISTIC_DECIMALS)
    z_scores = (values - values.mean(axis=1)[:, None]) / (values.std(axis=1)[:, None] + _STD_OFFSET)
    return np.asarray(z_scores.max(axis=0))


def _compute_max_contingency_z_scores(
    discrete_features: Iterable[IntArray], contrasts: Float32Array
) -> FloatArray:
    """Compute the largest Pearson statistic in each draw, as a z-score that allows for the size of its table."""
    target_df = contrasts.shape[2]
    max_z_scores = np.full(N_DRAWS, MIN_Z_SCORE)
    for codes in discrete_features:
        chi_square = compute_contingency_chi_square(codes, contrasts)
        max_z_scores = np.maximum(max_z_scores, convert_chi_square_to_z(chi_square, codes.max() * target_df))
    return max_z_scores


def _iter_product_statistics(
    ranks: Float32Array, contrasts: Float32Array, block_ids: IntArray, rng: np.random.Generator
) -> Iterator[FloatArray]:
    """Yield the largest chi-square of a product of two columns, as in XOR, and of three if there are few."""
    n_columns, n_rows = ranks.shape
    for n_factors in (2, 3):
        if 0 < comb(n_columns, n_factors) * n_rows <= _MAX_PRODUCT_SIZE:
            factor_indices = np.array(list(combinations(range(n_columns), n_factors)))
            products = ranks[factor_indices].prod(axis=1)
            yield compute_chi_square(products, contrasts).max(axis=0)
        elif n_factors == 2 and n_columns > 1:
            is_held_out = (rng.permutation(block_ids.max() + 1) % _HELD_OUT_BLOCK_STRIDE == 0)[block_ids]
            screening_rows = rng.permutation(np.flatnonzero(~is_held_out))[:_MAX_SCREENING_ROWS]
            first, second = _screen_pairs(ranks[:, screening_rows], contrasts[screening_rows, 0], rng)
            products = (ranks[first] * ranks[second])[:, is_held_out]
            yield compute_chi_square(products, contrasts[is_held_out]).max(axis=0)


def _screen_pairs(
    ranks: Float32Array, observed_contrasts: Float32Array, rng: np.random.Generator
) -> tuple[IntArray, IntArray]:
    """Return the first and the second columns of the pairs whose products are most associated with the target."""
    max_columns_by_cost = int((_MAX_SCREENING_COST / max(observed_contrasts.size, 1)) ** 0.5)
    columns = rng.permutation(len(ranks))[: min(_MAX_SCREENED_COLUMNS, max_columns_by_cost)]
    normalized = center_and_normalize(ranks[columns])
    pair_scores = sum(((normalized * contrast) @ normalized.T) ** 2 for contrast in observed_contrasts.T)
    pair_scores = np.triu(pair_scores, 1)
    first = np.argsort(-pair_scores.max(axis=1))[:_N_SCREENED_PAIRS]
    second = pair_scores[first].argmax(axis=1)
    return columns[first], columns[second]
