"""The statistics that the column rules use, and their shared thresholds.

A matrix has shape (n_columns, n_rows) unless stated otherwise, with NaN for a missing value. Each statistic is
compared with its value under a null hypothesis. Samples and permutations have a fixed seed, so a table always gets
the same result.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import chdtrc, pdtr, rel_entr

from fuzzysel.core.targets import Target
from fuzzysel.datasets.table import BoolArray, FloatArray, IntArray

HashArray = NDArray[np.uint64]

# The family-wise level over all tested columns. It is strict because a false positive rejects a valid file.
SIGNIFICANCE_LEVEL = 1e-6
# The level for a column or table that other evidence has already made suspect.
RELAXED_SIGNIFICANCE_LEVEL = 1e-3
# A column with up to this many distinct values may be categorical. One with more may be an identifier.
MAX_LOW_CARDINALITY = 10
# From this `compute_sortedness`, a file counts as sorted by the column. It tolerates a few rows out of order.
MIN_SORTEDNESS = 0.9
# From this kappa, a column or a row order is related to the class. In a long table, less would be significant.
MIN_RELATED_KAPPA = 0.2
# The least duplicate probability of a row that has matches on both sides of a column partition.
MIN_MATCHED_ROW_PROBABILITY = 0.1

_CELLS_PER_BLOCK = 1 << 18  # 2 MB of float64
# The rows are sampled to about this many cells, within these limits, which bounds the cost of sorting each column.
_SAMPLE_CELLS = 4_000_000
_SAMPLE_ROW_LIMITS = (2000, 20_000)
_EPSILON = 1e-9  # the least denominator

# With no more reversals than this after a permutation, a column is too short or too constant to count as sorted.
_MAX_UNINFORMATIVE_REVERSALS = 2
# One mislabeled row is discordant with both of its neighbours.
_MAX_DISCORDANT_PAIRS = 2

# Serial numbers mostly have one step size. The other steps come from deleted rows.
_MIN_EQUAL_STEP_FRACTION = 0.9
# Measured integers with m steps of median s are expected to have at least m / (3 s) ties.
_EXPECTED_TIES_DIVISOR = 3
# Serial numbers repeat only through errors of entry.
_MAX_TIE_FRACTION = 0.05


def sample_indices(n_indices: int, max_size: int | None = None) -> IntArray:
    """Return a fixed random permutation of `range(n_indices)`, or a sample of up to `max_size` of them."""
    size = min(n_indices, max_size or n_indices)
    return np.random.default_rng(0).choice(n_indices, size, replace=False)


def sample_table_rows(n_rows: int, n_columns: int) -> IntArray:
    """Return a shuffled sample of `range(n_rows)` on which to test `n_columns` columns."""
    return sample_indices(n_rows, int(np.clip(_SAMPLE_CELLS // max(n_columns, 1), *_SAMPLE_ROW_LIMITS)))


def iter_column_blocks(column_indices: IntArray, n_rows: int) -> Iterator[IntArray]:
    """Yield `column_indices` in blocks of bounded size, so that no check needs a copy of the whole table."""
    block_size = max(1, _CELLS_PER_BLOCK // max(n_rows, 1))
    for start in range(0, len(column_indices), block_size):
        yield column_indices[start : start + block_size]


def label_components(first_nodes: IntArray, second_nodes: IntArray, n_nodes: int) -> IntArray:
    """Return the connected component of each of `n_nodes`, given edges from `first_nodes` to `second_nodes`."""
    graph = coo_array((np.ones(len(first_nodes)), (first_nodes, second_nodes)), shape=(n_nodes, n_nodes))
    return np.asarray(connected_components(graph, directed=False)[1], dtype=np.intp)


def is_integer_valued(values: FloatArray) -> BoolArray:
    """Return whether each column of `values` holds only integers and missing values."""
    return np.asarray(~(values > np.floor(values)).any(axis=-1))


def compute_sortedness(values: FloatArray) -> FloatArray:
    """Compute how close each column is to monotonic.

    Parameters
    ----------
    values : ndarray of shape (n_columns, n_rows)

    Returns
    -------
    sortedness : ndarray of shape (n_columns,)
        1 for an ascending or descending column, also with one reversal, and about 0 for a shuffled one.
    """
    n_shuffled_reversals = count_reversals(values[..., sample_indices(values.shape[-1])])
    n_excess_reversals = np.maximum(count_reversals(values) - 1, 0)
    sortedness = 1 - n_excess_reversals / np.maximum(n_shuffled_reversals, 1)
    return np.where(n_shuffled_reversals > _MAX_UNINFORMATIVE_REVERSALS, sortedness, 0.0)


def count_reversals(values: FloatArray) -> FloatArray:
    """Count each column's increases or decreases between adjacent rows, whichever are fewer."""
    n_increases = (values[..., 1:] > values[..., :-1]).sum(axis=-1)
    n_decreases = (values[..., 1:] < values[..., :-1]).sum(axis=-1)
    return np.asarray(np.minimum(n_increases, n_decreases), dtype=float)


def is_serial_numbering(steps: FloatArray, n_tests: int) -> BoolArray:
    """Test whether each column's integers are serial numbers rather than measurements.

    They are if nearly all steps are equal, or if far fewer steps are zero than measurements so dense would give.

    Parameters
    ----------
    steps : ndarray of shape (n_columns, n_rows - 1)
        The non-negative differences between consecutive values.
    n_tests : int
        The number of tested columns, for the Bonferroni correction.

    Returns
    -------
    is_serial : ndarray of shape (n_columns,)
    """
    steps = np.sort(steps, axis=1)
    n_steps = (~np.isnan(steps)).sum(axis=1)
    median_step = steps[np.arange(len(steps)), n_steps // 2]
    is_testable = (median_step > 0) & (n_steps >= MAX_LOW_CARDINALITY - 1)

    n_equal_steps = (steps == median_step[:, None]).sum(axis=1)
    is_evenly_spaced = n_equal_steps >= np.minimum(_MIN_EQUAL_STEP_FRACTION * n_steps, n_steps - 1)

    n_ties = (steps == 0).sum(axis=1)
    n_expected_ties = n_steps / (_EXPECTED_TIES_DIVISOR * np.maximum(median_step, 1))
    adjusted_p_value = n_tests * pdtr(n_ties, n_expected_ties)
    has_too_few_ties = (adjusted_p_value < SIGNIFICANCE_LEVEL) & (n_ties <= _MAX_TIE_FRACTION * n_steps)
    return np.asarray(is_testable & (is_evenly_spaced | has_too_few_ties))


@dataclass(frozen=True)
class ClassAgreement:
    """The agreement in class within pairs of rows, for each of several columns.

    Attributes
    ----------
    n_pairs : ndarray of shape (n_columns,)
        The number of pairs.
    n_discordant : ndarray of shape (n_columns,)
        The number of pairs whose rows differ in class.
    kappa : ndarray of shape (n_columns,)
        1 if no pair is discordant, and 0 if as many are as among independent rows.
    p_value : ndarray of shape (n_columns,)
        The probability of at least this agreement among independent rows, from a G-test of each class's pairs.
    """

    n_pairs: FloatArray
    n_discordant: FloatArray
    kappa: FloatArray
    p_value: FloatArray

    @classmethod
    def from_adjacent_rows(
        cls, class_codes: IntArray, pair_mask: BoolArray, is_ordinal: bool = False
    ) -> ClassAgreement:
        """Compute the agreement between each row and the next.

        Parameters
        ----------
        class_codes : ndarray of shape (n_columns, n_rows)
            The classes, in each column's row order.
        pair_mask : ndarray of shape (n_columns, n_rows - 1)
            Which adjacent pairs count.
        is_ordinal : bool, default=False
            Whether the pairs form one chain, which must change class `n_classes - 1` times. Those changes do not
            count as discordant.
        """
        n_columns = len(class_codes)
        n_class_codes = int(class_codes.max()) + 1
        flat_indices = class_codes[:, :-1] + n_class_codes * np.arange(n_columns)[:, None]

        def count_pairs_by_class(mask: BoolArray) -> IntArray:
            """Count the pairs in `mask` by column and by the class of their first row."""
            counts = np.bincount(flat_indices[mask], minlength=n_columns * n_class_codes)
            return counts.reshape(n_columns, n_class_codes)

        totals = count_pairs_by_class(pair_mask)
        concordant = count_pairs_by_class(pair_mask & (class_codes[:, 1:] == class_codes[:, :-1]))
        n_pairs = totals.sum(axis=1)
        n_classes = (totals > 0).sum(axis=1)
        expected = totals**2 / np.maximum(n_pairs, 1)[:, None]

        n_unavoidable = n_classes - 1 if is_ordinal else 0
        n_discordant = np.maximum(n_pairs - concordant.sum(axis=1) - n_unavoidable, 0)
        n_expected_discordant = n_pairs - expected.sum(axis=1) - n_unavoidable
        discordance_ratio = n_discordant / np.maximum(n_expected_discordant, _EPSILON)
        kappa = np.where(n_expected_discordant > 0, 1 - discordance_ratio, 0)

        # The G-test is one-sided: only classes with more concordant pairs than expected contribute.
        exceeds_expected = concordant > expected
        log_likelihood_ratios = np.where(exceeds_expected, rel_entr(concordant, expected), 0)
        log_likelihood_ratios += np.where(
            exceeds_expected, rel_entr(totals - concordant, totals - expected), 0
        )
        g_statistic = 2 * log_likelihood_ratios.sum(axis=1).clip(0)
        p_value = chdtrc(np.maximum(n_classes, 1), g_statistic)
        return cls(n_pairs.astype(np.float64), n_discordant, kappa, p_value)

    @classmethod
    def from_values(cls, values: FloatArray, class_codes: IntArray) -> tuple[ClassAgreement, ClassAgreement]:
        """Compute the agreement between rows that are adjacent when sorted by each column.

        Parameters
        ----------
        values : ndarray of shape (n_columns, n_rows)
            The rows must be shuffled, because ties keep their order.
        class_codes : ndarray of shape (n_rows,)

        Returns
        -------
        tie_agreement : ClassAgreement
            Over the pairs with equal values.
        rank_agreement : ClassAgreement
            Over all pairs without a missing value.
        """
        order = np.argsort(values, axis=1, kind="stable")
        sorted_values = np.take_along_axis(values, order, axis=1)
        sorted_classes = class_codes[order]
        return (
            cls.from_adjacent_rows(sorted_classes, sorted_values[:, 1:] == sorted_values[:, :-1]),
            cls.from_adjacent_rows(sorted_classes, ~np.isnan(sorted_values[:, 1:]), is_ordinal=True),
        )

    def is_significant(self, min_kappa: float, level: float | FloatArray) -> BoolArray:
        """Return whether the p-value is below `level`, and kappa reaches `min_kappa` or at most one row disagrees."""
        is_strong = (self.kappa >= min_kappa) | (self.n_discordant <= _MAX_DISCORDANT_PAIRS)
        return is_strong & (self.p_value < level)


def compute_rank_contrasts(target: Target) -> FloatArray:
    """Return the centred percentile ranks of the contrasts of `target`, with shape (n_rows, n_contrasts)."""
    ranks = pd.DataFrame(target.get_contrasts()).rank(pct=True).to_numpy()
    return np.asarray(ranks - ranks.mean(axis=0))


def assign_quantile_bins(values: FloatArray, n_bins: int) -> IntArray:
    """Return the bin of each of `values`, among up to `n_bins` of equal frequency. Missing values come last."""
    edges = np.sort(values)[np.arange(1, n_bins) * len(values) // n_bins]
    return np.searchsorted(edges, values) + np.searchsorted(edges, values, side="right")


def _compute_level_means(values: FloatArray | IntArray, contrasts: FloatArray) -> tuple[FloatArray, IntArray]:
    """Return the mean of `contrasts` and the row count for each of the distinct `values`, in ascending order."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    sums = np.zeros((len(counts), contrasts.shape[1]))
    np.add.at(sums, codes, contrasts)
    return sums / counts[:, None], counts


def compute_explained_variance(bins: IntArray, contrasts: FloatArray) -> tuple[float, float]:
    """Return the fraction of the variance of centred `contrasts` that `bins` explain beyond chance, and its p-value."""
    means, counts = _compute_level_means(bins, contrasts)
    covariance = contrasts.T @ contrasts
    total_variance = max(np.trace(covariance), _EPSILON)
    explained = counts @ (means**2).sum(axis=1) / total_variance
    n_dimensions = total_variance**2 / max((covariance**2).sum(), _EPSILON)  # Satterthwaite's approximation
    p_value = chdtrc(max(len(counts) - 1, 1) * n_dimensions, (len(bins) - 1) * n_dimensions * explained)
    return max(float(explained - (len(counts) - 1) / len(bins)), 0.0), float(p_value)


def compute_roughness(values: FloatArray, contrasts: FloatArray, n_ignored_jumps: int) -> tuple[float, float]:
    """Return how much centred `contrasts` change between consecutive distinct `values`, and its p-value.

    The change is half the squared distance between their means, as a fraction of the variance and less its
    expectation from noise. It is near 0 for a measurement, and near the explained variance for unordered codes.
    The `n_ignored_jumps` largest changes do not count, since a measurement has one at each class threshold.
    """
    means, counts = _compute_level_means(values, contrasts)
    variance = max((contrasts**2).sum() / len(values), _EPSILON)
    residual_sum = len(values) - counts @ (means**2).sum(axis=1) / variance
    residual_fraction = residual_sum / max(len(values) - len(counts), 1)
    means = means[counts > 1]
    counts = counts[counts > 1]
    weights = 1 / (1 / counts[1:] + 1 / counts[:-1])
    chi_squares = weights * (np.diff(means, axis=0) ** 2).sum(axis=1) / variance
    retained = np.argsort(chi_squares, kind="stable")[:-n_ignored_jumps]
    roughness = (chi_squares[retained] - residual_fraction).sum() / (2 * weights[retained].sum())
    # Each value is in two jumps, so the statistic and its degrees of freedom are halved.
    return float(roughness), float(chdtrc(len(retained) / 2, chi_squares[retained].sum() / 2))


def hash_rows(values: FloatArray, column_indices: IntArray) -> HashArray:
    """Hash each row of `values`. The hashes of disjoint `column_indices` sum to the hash of their union."""
    bits = np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)  # one NaN, and no negative zero
    bits += pd.util.hash_array(column_indices)[:, None]
    return np.asarray(pd.util.hash_array(bits.ravel()).reshape(bits.shape).sum(axis=0))


def estimate_duplicate_probabilities(partial_hashes: HashArray, class_codes: IntArray) -> FloatArray:
    """Estimate the probability that an independent row duplicates each distinct row.

    Partition the columns into two sides. If `a` other rows of its class match a row on one side, `b` on the other
    and `c` on neither, independent sides give it `a b / c` duplicates. Columns are correlated, so the partition with
    the largest estimate is used, and a row with matches on both sides gets at least `MIN_MATCHED_ROW_PROBABILITY`.
    A match on one side alone is no evidence of copying, so the estimate is also at least `max(a, b) / n_peers`,
    minimised over the partitions, where `n_peers` counts the other rows of the class.

    Parameters
    ----------
    partial_hashes : ndarray of shape (n_parts, n_distinct_rows)
        The row hashes over disjoint subsets of the columns.
    class_codes : ndarray of shape (n_distinct_rows,)

    Returns
    -------
    probabilities : ndarray of shape (n_distinct_rows,)
    """

    def count_matches(hashes: HashArray) -> IntArray:
        """Count the other rows with each row's hash and class."""
        codes = pd.factorize(hashes + class_codes.astype(np.uint64))[0]
        return np.asarray(np.bincount(codes)[codes] - 1)

    n_parts = len(partial_hashes)
    row_hashes = partial_hashes.sum(axis=0, dtype=np.uint64)
    n_peers = count_matches(np.zeros_like(partial_hashes[0]))
    max_estimate = np.zeros(len(class_codes))
    lower_bound = np.ones(len(class_codes))
    for side_size in range(1, n_parts):
        for side in combinations(range(1, n_parts), side_size):
            side_hashes = partial_hashes[list(side)].sum(axis=0, dtype=np.uint64)
            a = count_matches(side_hashes)
            b = count_matches(row_hashes - side_hashes)
            max_estimate = np.maximum(max_estimate, a * b / np.maximum(n_peers - a - b, 1))
            lower_bound = np.minimum(lower_bound, np.maximum(a, b) / np.maximum(n_peers, 1))
    estimate = np.where(max_estimate > 0, max_estimate.clip(MIN_MATCHED_ROW_PROBABILITY, 1), 0)
    return np.maximum(estimate, lower_bound)
