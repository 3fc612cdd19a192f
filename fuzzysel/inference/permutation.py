"""Draws of the labels under the null hypothesis, which respect groups, time and forced features."""

from collections.abc import Callable, Iterator
from functools import cache
from math import log
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import orth
from scipy.special import gammaln
from scipy.stats import rankdata

from fuzzysel.core.arrays import BoolArray, Float32Array, FloatArray, IntArray
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.splits import SamplingUnits
from fuzzysel.inference.association import drop_high_cardinality_features
from fuzzysel.inference.contrasts import compute_contrasts, count_contrasts
from fuzzysel.inference.heterogeneity import is_association_heterogeneous
from fuzzysel.preprocessing.one_hot import encode_one_hot

# How residuals are redrawn: permuted within each block, or multiplied by a sign or a coefficient for each block.
type _Resampling = Literal["permute", "flip", "rotate"]

N_DRAWS = 200  # the observed labels, and 199 null draws
PERMUTATION_RANDOM_STATE = 2  # separates these draws from the others that `LabeledData.generator` seeds
MIN_INDEPENDENT_BLOCKS = 20  # flipping the signs of whole blocks needs this many, of similar size

_MIN_ARRANGEMENTS = 40  # with fewer distinct arrangements of the labels, hardly any could reach p = 0.05

# Rows in time order are divided into about this many blocks, and no shorter ones than this.
_N_TIME_BLOCKS = 40
_MIN_TIME_BLOCK_SIZE = 4
# The number of periods in panel data, and of the strata within which independent rows are permuted.
_N_STRATA = 10
_MIN_STRATUM_SIZE = 10

# Labels count as serially dependent if they change less often than by chance, by this many standard deviations.
_MIN_RUNS_Z_SCORE = 1

_MIN_ROTATED_GROUPS = 3  # two groups would leave a test with one degree of freedom, and no power
_N_HETEROGENEITY_DRAWS = 100

# Strata of the residuals' magnitude may account for this fraction of their variance, which the test then ignores.
_MAX_STRATUM_VARIANCE_FRACTION = 0.2

# A block's leverage is its weight in the fit to the covariates.
_NEGLIGIBLE_LEVERAGE = 0.02  # up to this, its residuals are not corrected
_MAX_LEVERAGE = 0.75  # limits the correction, 1 / (1 - leverage)

_TIE_DECIMALS = 9  # means and fitted values are rounded, so that rounding error breaks no tie


class Covariates(NamedTuple):
    """The terms for which the labels are adjusted.

    Attributes
    ----------
    base_terms : ndarray of shape (n_rows, n_base_terms)
    high_order_terms : ndarray of shape (n_rows, n_high_order_terms)
        Omitted from the test between groups if there are too few groups to support them.
    """

    base_terms: FloatArray
    high_order_terms: FloatArray


class ContrastSet(NamedTuple):
    """The observed and the null draws of the target, for one source of evidence.

    Attributes
    ----------
    contrasts : ndarray of shape (n_rows, N_DRAWS, n_contrasts)
        Draw 0 holds the observed labels.
    block_ids : ndarray of shape (n_rows,)
        The blocks within which the contrasts are centred.
    has_dependent_rows : bool, default=False
        Whether the blocks are groups whose rows were found to be dependent.
    sampled_rows : ndarray of int or None, default=None
        The rows that represent their groups, if not all do. The contrasts of the others are 0.
    """

    contrasts: Float32Array
    block_ids: IntArray
    has_dependent_rows: bool = False
    sampled_rows: IntArray | None = None


def map_tested_features[Result](
    compute: Callable[[LabeledData], Result], data: LabeledData, contrast_sets: list[ContrastSet]
) -> list[Result]:
    """Apply `compute` to the features of `data`, in the form in which each of `contrast_sets` tests them.

    Where rows are dependent, numeric features are taken relative to their group's median. Otherwise series that
    diverge from a common start would have a larger spread in whichever class comes later.
    """
    unchanged_result = cache(lambda: compute(data))
    return [
        compute(_subtract_block_medians(data, block_ids)) if has_dependent_rows else unchanged_result()
        for _, block_ids, has_dependent_rows, _ in contrast_sets
    ]


def _subtract_block_medians(data: LabeledData, block_ids: IntArray) -> LabeledData:
    columns = data.columns.copy()
    numeric_features = np.flatnonzero(data.levels == 0)
    for rows in _split_rows_by_block(block_ids):
        cells = np.ix_(numeric_features, rows)
        columns[cells] -= np.median(columns[cells], axis=1, keepdims=True)
    return data.with_values(columns)


def assign_independent_blocks(data: LabeledData) -> IntArray:
    """Return each row's block. Blocks are mutually independent: time intervals of whole groups, groups or rows."""
    time_block_ids = _assign_time_blocks(data)
    return data.memoize(SamplingUnits.from_data).group_ids if time_block_ids is None else time_block_ids


def _assign_time_blocks(data: LabeledData) -> IntArray | None:
    """Return each row's time interval, by the start time of its group.

    It is None without a time, if there are few distinct times, or if the groups start together as in a panel.
    """
    if data.time is None:
        return None
    group_ids = data.memoize(SamplingUnits.from_data).group_ids
    n_groups = group_ids.max() + 1
    start_times = np.full(n_groups, data.time.max())
    np.minimum.at(start_times, group_ids, data.time)
    block_size = max(len(start_times) // _N_TIME_BLOCKS, _MIN_TIME_BLOCK_SIZE)
    block_ids = _bin_by_rank(start_times, block_size)[group_ids]
    if block_ids.max() >= _N_STRATA or len(np.unique(start_times)) > n_groups / 2:
        return block_ids
    return None


def _assign_serial_blocks(data: LabeledData, group_ids: IntArray) -> IntArray | None:
    """Divide each group into blocks of consecutive rows, or return None unless the strata occur in runs in time."""
    if data.time is None:
        return None
    strata = data.target.get_strata()
    order = np.lexsort([data.time, group_ids])
    is_same_group = np.diff(group_ids[order]) == 0
    n_changes = np.count_nonzero(np.diff(strata[order])[is_same_group])

    cell_groups, cell_sizes = _count_values_by_block(strata, group_ids)
    group_sizes = np.bincount(group_ids)
    expected_changes = (group_sizes - np.bincount(cell_groups, cell_sizes**2) / group_sizes).sum()
    if not 0 < n_changes < expected_changes - _MIN_RUNS_Z_SCORE * expected_changes**0.5:
        return None

    block_size = max(data.n_rows // _N_TIME_BLOCKS, _MIN_TIME_BLOCK_SIZE)
    is_block_start = ~is_same_group | (np.arange(1, data.n_rows) % block_size == 0)
    return np.append(0, np.cumsum(is_block_start))[np.argsort(order)]


def _bin_by_rank(values: FloatArray | IntArray, bin_size: int) -> IntArray:
    """Assign the sorted `values` to consecutive bins of about `bin_size`. Equal values share a bin."""
    bins = (rankdata(values, method="min") - 1) // bin_size
    return np.asarray(np.unique(bins, return_inverse=True)[1])


def iter_contrast_sets(
    data: LabeledData, covariates: Covariates, rng: np.random.Generator
) -> Iterator[ContrastSet]:
    """Draw the residuals of the target's contrasts on `covariates`, under the null hypothesis.

    Parameters
    ----------
    data : LabeledData
    covariates : Covariates
    rng : numpy.random.Generator

    Yields
    ------
    contrast_set : ContrastSet
        Grouped rows give two sets: one for the evidence within the groups, and one for that between them. A set
        is omitted if the labels have too few arrangements for a test.
    """
    labels = compute_contrasts(data.target)
    terms = np.hstack(covariates)
    time_block_ids = _assign_time_blocks(data)
    if time_block_ids is not None:
        yield from _draw_within_blocks(data, np.hstack([labels, terms]), time_block_ids, rng, "flip")
        return

    if data.time is not None:  # an effect that is common to all the rows of a period is no evidence
        period_ids = _bin_by_rank(data.time, max(data.n_rows // _N_STRATA, 1))
        period_indicators = np.eye(period_ids.max() + 1)[period_ids]
        terms = np.hstack([period_indicators, terms])
    variables = np.hstack([labels, terms])
    group_ids = assign_independent_blocks(data)
    group_sizes = np.bincount(group_ids)
    if group_sizes.max() == 1:
        yield from _draw_within_blocks(data, variables, _assign_strata(labels, terms), rng, "permute")
        return

    yield from _draw_within_groups(data, variables, group_ids, rng)
    if 2 * terms.shape[1] >= len(group_sizes):
        n_base_columns = variables.shape[1] - covariates.high_order_terms.shape[1]
        variables = variables[:, :n_base_columns]
    yield from _draw_between_groups(data, variables, group_ids, rng)


def _draw_within_groups(
    data: LabeledData, variables: FloatArray, group_ids: IntArray, rng: np.random.Generator
) -> Iterator[ContrastSet]:
    """Permute the rows within each group if they are exchangeable, and else resample whole groups or blocks."""
    is_mixed = _find_mixed_blocks(data, group_ids)
    mixed_sizes = np.bincount(group_ids)[is_mixed]
    # Flipping a group's sign allows any dependence within it, but needs many groups of similar size.
    n_effective_groups = float(mixed_sizes.sum()) ** 2 / max(float((mixed_sizes**2).sum()), 1)
    if n_effective_groups >= MIN_INDEPENDENT_BLOCKS:
        return _draw_within_blocks(data, variables, group_ids, rng, "flip")
    serial_block_ids = _assign_serial_blocks(data, group_ids)
    if serial_block_ids is not None:
        return _draw_within_blocks(data, variables, serial_block_ids, rng, "flip")
    if is_mixed.sum() >= _MIN_ROTATED_GROUPS and _has_dependent_rows(data, group_ids, is_mixed, rng):
        return _draw_within_blocks(data, variables, group_ids, rng, "rotate")
    return _draw_within_blocks(data, variables, group_ids, rng, "permute")


def _has_dependent_rows(
    data: LabeledData, group_ids: IntArray, is_mixed: BoolArray, rng: np.random.Generator
) -> bool:
    """Test whether the groups in `is_mixed` differ in their associations by more than independent rows would."""
    columns = encode_one_hot(drop_high_cardinality_features(data)[1]).columns
    labels = center_blocks(compute_contrasts(data.target), group_ids)
    rows_by_group = _split_rows_by_block(group_ids)
    mixed_rows = [rows_by_group[group] for group in np.flatnonzero(is_mixed)]
    permutations = _draw_permutations(group_ids, rng.spawn(1)[0], _N_HETEROGENEITY_DRAWS)
    return is_association_heterogeneous(columns, labels, mixed_rows, permutations)


def _draw_within_blocks(
    data: LabeledData,
    variables: FloatArray,
    block_ids: IntArray,
    rng: np.random.Generator,
    resampling: _Resampling,
) -> Iterator[ContrastSet]:
    """Centre each block, and then redraw its residuals by `resampling`, if there are enough arrangements.

    The columns of `variables` are the target's contrasts, followed by the covariates.
    """
    if _compute_log_block_arrangements(data, block_ids, resampling) < log(_MIN_ARRANGEMENTS):
        return
    residuals, basis = _compute_residuals(center_blocks(variables, block_ids), count_contrasts(data.target))
    if resampling == "permute":
        draws = _project_out_and_rescale(residuals[_draw_permutations(block_ids, rng)], basis)
        yield ContrastSet(draws, block_ids)
        return

    if resampling == "flip":
        multipliers = rng.choice(np.array([-1, 1], np.float32), (block_ids.max() + 1, N_DRAWS))
        multipliers[:, 0] = 1
    else:
        multipliers = _draw_rotations(residuals, block_ids, _find_mixed_blocks(data, block_ids), rng)
    row_multipliers = multipliers[block_ids, :, None]
    draws = row_multipliers * _compute_jackknife_residuals(residuals, basis, block_ids)[:, None]
    draws[:, 0] = row_multipliers[:, 0] * residuals
    yield ContrastSet(_project_out(draws, basis), block_ids, has_dependent_rows=resampling == "rotate")


def _draw_rotations(
    residuals: Float32Array, block_ids: IntArray, is_mixed: BoolArray, rng: np.random.Generator
) -> Float32Array:
    """Draw a multiplier for each block's residuals, of shape (n_blocks, N_DRAWS). The first draw is the observed one.

    The blocks in `is_mixed` are scaled to equal norms, and then combined along a uniformly random direction. For
    one column that is a t-test over the blocks, which unlike sign flips can reject with fewer than seven.
    """
    directions = rng.normal(size=(is_mixed.sum(), N_DRAWS))
    directions[:, 0] = 1
    directions /= np.linalg.norm(directions, axis=0)
    squared_norms = np.bincount(block_ids, (residuals**2).sum(axis=1))[is_mixed].clip(min=1e-9)
    multipliers = np.zeros((len(is_mixed), N_DRAWS), np.float32)
    multipliers[is_mixed] = directions * np.sqrt(squared_norms.sum() / squared_norms)[:, None]
    return multipliers


def _draw_between_groups(
    data: LabeledData, variables: FloatArray, group_ids: IntArray, rng: np.random.Generator
) -> Iterator[ContrastSet]:
    """Permute the residuals of the groups' means, so that each group counts once.

    Each mean is over a sample of the group's rows, whose size is at most the median group size of the class
    with the smallest groups. Otherwise that class's means would have a higher variance than the others'.
    """
    group_sizes = np.bincount(group_ids)
    n_groups = len(group_sizes)
    strata = data.memoize(SamplingUnits.from_data).strata
    max_sample_size = min(np.median(group_sizes[strata == stratum]) for stratum in np.unique(strata))
    shuffled_ranks = np.empty(data.n_rows, np.intp)
    shuffled_ranks[np.lexsort([rng.random(data.n_rows), group_ids])] = np.arange(data.n_rows)
    group_offsets = np.cumsum(group_sizes) - group_sizes
    is_sampled = shuffled_ranks - group_offsets[group_ids] < max_sample_size

    averaging_matrix = _build_averaging_matrix(group_ids, is_sampled)
    group_means = averaging_matrix @ variables
    n_contrasts = count_contrasts(data.target)
    mean_labels = group_means[:, :n_contrasts].round(_TIE_DECIMALS)
    tie_counts = np.unique(mean_labels, axis=0, return_counts=True)[1]
    residuals, basis = _compute_residuals(group_means - group_means.mean(axis=0), n_contrasts)
    log_arrangements = _compute_log_arrangements(np.array([n_groups]), tie_counts)
    if log_arrangements < log(_MIN_ARRANGEMENTS) or basis.shape[1] >= n_groups / 2:
        return

    permutations = _draw_permutations(np.zeros(n_groups, np.intp), rng)
    group_draws = _project_out_and_rescale(residuals[permutations], basis)
    row_draws = averaging_matrix.T @ group_draws.reshape(n_groups, -1) * np.sqrt(max_sample_size)
    contrasts = row_draws.astype(np.float32).reshape(data.n_rows, N_DRAWS, -1)
    sampled_rows = None if is_sampled.all() else np.flatnonzero(is_sampled)
    yield ContrastSet(contrasts, np.zeros(data.n_rows, np.intp), sampled_rows=sampled_rows)


def _assign_strata(labels: FloatArray, terms: FloatArray) -> IntArray:
    """Stratify the rows so that the residuals of `labels` on `terms` are exchangeable within a stratum.

    The variance of a continuous target may depend on any feature, so its strata are bins of the residuals'
    magnitude, unless ties or skew make the magnitude predict the sign. The others are bins of the fitted values.
    """
    n_rows, n_contrasts = labels.shape
    stratum_size = max(n_rows // _N_STRATA, _MIN_STRATUM_SIZE)
    centered = labels - labels.mean(axis=0)
    fitted = np.zeros_like(centered)
    if terms.size:
        basis = orth(np.hstack([terms - terms.mean(axis=0), np.ones((n_rows, 1))]))
        fitted = basis @ (basis.T @ centered)

    if n_contrasts == 1:
        residuals = centered - fitted
        strata = _bin_by_rank(abs(residuals[:, 0]).round(_TIE_DECIMALS), stratum_size)
        if center_blocks(residuals, strata).var() >= (1 - _MAX_STRATUM_VARIANCE_FRACTION) * residuals.var():
            return strata
    if not terms.size:
        return np.zeros(n_rows, np.intp)
    first_component = np.linalg.svd(fitted, full_matrices=False)[0][:, 0].round(_TIE_DECIMALS)
    return _bin_by_rank(first_component, stratum_size)


def _compute_residuals(variables: FloatArray, n_contrasts: int) -> tuple[Float32Array, Float32Array]:
    """Regress the first `n_contrasts` centred `variables` on the rest. Return the residuals and the basis."""
    labels = variables[:, :n_contrasts]
    terms = variables[:, n_contrasts:]
    varying_terms = terms[:, abs(terms).max(axis=0) > 1e-9]
    basis = orth(varying_terms) if varying_terms.size else varying_terms
    residuals = labels - basis @ (basis.T @ labels)
    return residuals.astype(np.float32), basis.astype(np.float32)


def _compute_jackknife_residuals(
    residuals: Float32Array, basis: Float32Array, block_ids: IntArray
) -> Float32Array:
    """Compute each block's residuals from a fit on the orthonormal `basis` to the other blocks.

    A fit absorbs most of the smooth variation in its own rows, so draws of `residuals` would vary too little.
    """
    jackknife_residuals = residuals.copy()
    leverages = np.bincount(block_ids, (basis**2).sum(axis=1))
    rows_by_block = _split_rows_by_block(block_ids)
    for block in np.flatnonzero(leverages > _NEGLIGIBLE_LEVERAGE):
        rows = rows_by_block[block]
        singular_vectors, singular_values, _ = np.linalg.svd(basis[rows], full_matrices=False)
        inflation = 1 / (1 - np.minimum(singular_values**2, _MAX_LEVERAGE)) - 1
        jackknife_residuals[rows] += (singular_vectors * inflation) @ (singular_vectors.T @ residuals[rows])
    return jackknife_residuals


def _project_out(draws: Float32Array, basis: Float32Array) -> Float32Array:
    """Subtract from `draws` their projection onto the orthonormal `basis`."""
    if not basis.size:
        return draws
    coefficients = np.tensordot(basis.T, draws, 1)
    return np.asarray(draws - np.tensordot(basis, coefficients, 1))


def _project_out_and_rescale(draws: Float32Array, basis: Float32Array) -> Float32Array:
    """Project out `basis` and restore each draw's norm, since the projection does not shrink the observed draw."""
    if not basis.size:
        return draws
    projected = _project_out(draws, basis)
    original_norms = np.linalg.norm(draws, axis=(0, 2), keepdims=True)
    projected_norms = np.linalg.norm(projected, axis=(0, 2), keepdims=True)
    return np.asarray(projected * (original_norms / np.maximum(projected_norms, 1e-6)))


def _draw_permutations(block_ids: IntArray, rng: np.random.Generator, n_draws: int = N_DRAWS) -> IntArray:
    """Draw permutations of the rows within each block, of shape (n_rows, n_draws). The first is the identity."""
    n_rows = len(block_ids)
    shuffled_rows = np.argsort(block_ids + rng.random((n_draws, n_rows)), axis=1)
    permutations = np.empty((n_rows, n_draws), np.intp)
    permutations[np.argsort(block_ids, kind="stable")] = shuffled_rows.T
    permutations[:, 0] = np.arange(n_rows)
    return permutations


def _build_averaging_matrix(block_ids: IntArray, row_mask: BoolArray | None = None) -> sparse.csr_array:
    """Build the matrix of shape (n_blocks, n_rows) that averages each block's rows, or those in `row_mask`."""
    weights = np.ones(len(block_ids)) if row_mask is None else row_mask.astype(np.float64)
    weights = weights / np.bincount(block_ids, weights)[block_ids]
    return sparse.csr_array((weights, (block_ids, np.arange(len(block_ids)))))


def center_blocks(variables: FloatArray, block_ids: IntArray) -> FloatArray:
    """Subtract each block's mean from `variables`, of shape (n_rows, n_variables)."""
    block_means = _build_averaging_matrix(block_ids) @ variables
    return np.asarray(variables - block_means[block_ids])


def _split_rows_by_block(block_ids: IntArray) -> list[IntArray]:
    """Return the row indices of each block."""
    block_ends = np.cumsum(np.bincount(block_ids))
    return np.split(np.argsort(block_ids, kind="stable"), block_ends[:-1])


def _count_values_by_block(values: FloatArray | IntArray, block_ids: IntArray) -> tuple[IntArray, IntArray]:
    """Return the block and the row count of each distinct pair of a block and a value."""
    codes = np.unique(values, return_inverse=True)[1]
    n_codes = codes.max() + 1
    cells, cell_sizes = np.unique(block_ids * n_codes + codes, return_counts=True)
    return cells // n_codes, cell_sizes


def _find_mixed_blocks(data: LabeledData, block_ids: IntArray) -> BoolArray:
    """Return a mask of the blocks in which the target varies."""
    cell_blocks, _ = _count_values_by_block(data.y, block_ids)
    return np.bincount(cell_blocks) > 1


def _compute_log_block_arrangements(data: LabeledData, block_ids: IntArray, resampling: _Resampling) -> float:
    """Compute the log of the number of distinct draws that `resampling` can make of the target."""
    match resampling:
        case "permute":
            _, cell_sizes = _count_values_by_block(data.y, block_ids)
            return _compute_log_arrangements(np.bincount(block_ids), cell_sizes)
        case "flip":
            return (int(_find_mixed_blocks(data, block_ids).sum()) - 1) * log(2)
        case "rotate":
            return np.inf


def _compute_log_arrangements(block_sizes: IntArray, tie_counts: IntArray) -> float:
    """Compute the log of the number of permutations within blocks that differ by more than tied values."""
    return float(gammaln(block_sizes + 1).sum() - gammaln(tie_counts + 1).sum())
