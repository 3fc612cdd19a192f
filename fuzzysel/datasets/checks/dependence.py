"""The structures that no column names: series, blocks of adjacent rows, clusters, and interpolated rows."""

from contextlib import suppress
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from fuzzysel.core.arrays import Float32Array
from fuzzysel.core.errors import InputError
from fuzzysel.core.notes import Note
from fuzzysel.datasets.checks import evidence, neighbors
from fuzzysel.datasets.checks.columns import ColumnDecisions, is_check_skipped
from fuzzysel.datasets.checks.holdout import NeighborModel
from fuzzysel.datasets.checks.neighbors import Relation
from fuzzysel.datasets.checks.times import read_times
from fuzzysel.datasets.options import COPIES_KEYWORD, ORDER_KEYWORD, ROW_KEYWORD, ReadOptions
from fuzzysel.datasets.table import BoolArray, IntArray

# Clusters or interpolated rows are a candidate if a stratum has this fraction of its queries in them, and this many.
_MIN_AFFECTED_FRACTION = 0.15
_MIN_AFFECTED_ROWS = 8
# A cluster with more of a class's rows is a mode of that class.
_MAX_CLUSTER_FRACTION = 1 / 3
# Finding the cluster of every row takes quadratic time, so a longer table is rejected and not grouped.
_MAX_CLUSTERED_ROWS = 10_000
# Clusters that split or merge their sources still leak. They serve as groups only if this fraction of the rows with
# members find exactly their whole cluster.
_MIN_CLUSTER_AGREEMENT = 0.8
# With fewer distinct values for each row, coordinates form a lattice, whose rows are collinear too.
_MIN_DISTINCT_FRACTION = 0.1
_MAX_SPARED_FRACTION = 0.02
# Oversampling balances classes only approximately, so the original majority may have this fraction of the largest.
_MIN_MAJORITY_SIZE_RATIO = 0.8
# A neighbourhood holds this fraction of a row's stratum, up to this many rows.
_NEIGHBORHOOD_FRACTION = 0.2
_MAX_NEIGHBORHOOD_SIZE = 32
# A real signal also loses some of its score without a row's neighbourhood, and copies of noise lose nearly all.
_MIN_RELATIVE_NEIGHBORHOOD_LOSS = 0.7
# From this `neighbors.measure_clustering`, a stratum of at least this many rows has repeated sources.
_MIN_CLUSTERING = 0.8
_MIN_CLUSTERED_STRATUM_ROWS = 30
# Columns that vary within a source hide its cluster, so subsets of this many most relevant ones are also searched.
_N_SUBSPACE_CANDIDATES = 4

_MAX_TIME_COLUMNS = 3
# The window that is held out covers this many mean runs of a stratum on each side, within these fractions of the rows.
_WINDOW_RUN_LENGTHS = 2
_WINDOW_FRACTIONS = (0.1, 0.25)
# A window also hides the rows of a category that the file is sorted by, so a series must lose more than a subject.
_MIN_RELATIVE_SERIES_LOSS = 1 / 3
# A series both rises and falls, unlike a sort key or a factor of a design.
_MIN_REVERSAL_FRACTION = 0.15
_MIN_REVERSAL_RATIO = 0.6
# In a series, the adjacent rows predict a row better than those at this lag do. For independent rows half do.
_FAR_LAG = 5
_MIN_SMOOTH_FRACTION = 0.65
# A file that is sorted by class has long runs by design, so it is a series only if most nearest rows are adjacent.
_MAX_RUNS_PER_SORTED_CLASS = 2
_MIN_SORTED_RELATED_FRACTION = 0.8
# A block covers this fraction of each stratum on both sides of a row.
_BLOCK_FRACTION = 0.2
# A weighted model that retains more than this fraction of its score without a row's block has a real signal.
_MAX_RETAINED_BLOCK_SCORE = 5 / 6
# A subject shifts most features, and a region or a year that orders the file only a few.
_MIN_BLOCK_AUTOCORRELATION = 0.2
# A sort key changes in one direction. It may change this often in the other, through ties or missing values.
_MAX_SORT_KEY_REVERSAL_RATIO = 0.1


def check_row_dependence(
    decisions: ColumnDecisions, model: NeighborModel, options: ReadOptions, time_columns: list[int]
) -> None:
    """Group or reject the rows if clusters, interpolation, or an order by `time_columns` or file inflate the score."""
    checks_order = options.time is None and not is_check_skipped(decisions.table, options, ORDER_KEYWORD)
    if checks_order:
        _check_series(decisions, model, time_columns)
    # The rows of a series are also clustered and collinear.
    if not decisions.row_errors and not is_check_skipped(decisions.table, options, COPIES_KEYWORD):
        _check_similar_rows(decisions, model)
    has_subjects = decisions.groups is not None or bool(decisions.subjects)
    if checks_order and not decisions.row_errors and not has_subjects and _has_dependent_blocks(model):
        decisions.row_errors.append(
            "rows with a similar target resemble each other more where they are near in the file, as repeated"
            " measurements do, so random splits would overstate the score; give --group a column that names each"
            f" row's subject or batch, or --allow {ORDER_KEYWORD} if the rows are independent"
        )


def _check_similar_rows(decisions: ColumnDecisions, model: NeighborModel) -> None:
    """Group or reject the rows if the score depends on interpolated rows, copies or subjects that no column names."""
    if _has_interpolated_rows(model):
        decisions.row_errors.append(
            "many rows lie on a line between two others, as after SMOTE, so any split would test on rows that were"
            " made from its training rows; give the table from before the oversampling,"
            f" or --allow {COPIES_KEYWORD} if every row was measured"
        )
        return

    stratum_sizes = np.bincount(model.strata)
    neighborhood_sizes = (
        (_NEIGHBORHOOD_FRACTION * stratum_sizes).astype(np.intp).clip(max=_MAX_NEIGHBORHOOD_SIZE)
    )
    neighborhood_result = model.compare_neighborhoods(neighborhood_sizes[model.strata[model.queries]])
    is_inflated = neighborhood_result.is_inflated(min_relative_loss=_MIN_RELATIVE_NEIGHBORHOOD_LOSS)
    points = neighbors.select_continuous_coordinates(model.points)
    clusters = None
    if len(points) >= neighbors.MIN_CONTINUOUS_COLUMNS:
        is_member = _find_cluster_members(
            model, points, model.queries, model.references[:, : model.n_nearest]
        )
        if _is_frequent(model, is_member.any(axis=1)):
            is_inflated |= model.compare_masked(is_member).is_inflated()
            clusters = _label_clusters(model, points) if is_inflated else None

    if clusters is not None and decisions.groups is None:
        sizes = np.bincount(clusters)
        groups = -1 - np.arange(len(decisions.table))  # duplicate rows join their originals later
        groups[model.rows] = clusters
        note = Note("clustered_rows", n_rows=sizes[sizes > 1].sum(), n_clusters=(sizes > 1).sum())
        decisions.infer_groups(groups, "cluster", note)
    elif clusters is not None or (is_inflated and _has_clustered_stratum(model, neighborhood_sizes)):
        decisions.row_errors.append(
            "rows form tight clusters that share the target, as repeated measurements or perturbed copies do, so random"
            " splits would overstate the score; give --group a column that names each row's source, give the table"
            f" from before any oversampling, or --allow {COPIES_KEYWORD} if the rows are independent"
        )


def _has_clustered_stratum(model: NeighborModel, neighborhood_sizes: IntArray) -> bool:
    """Return whether the rows of some stratum are clustered within neighbourhoods of `neighborhood_sizes` rows."""
    subspaces = [model.points, *_select_relevant_subspaces(model)]
    for stratum in np.flatnonzero(np.bincount(model.strata) >= _MIN_CLUSTERED_STRATUM_ROWS):
        rows = np.flatnonzero(model.strata == stratum)
        for points in subspaces:
            clustering = neighbors.measure_clustering(
                points, rows, neighborhood_sizes[stratum], model.are_related
            )
            if clustering >= _MIN_CLUSTERING:
                return True
    return False


def _select_relevant_subspaces(model: NeighborModel) -> list[Float32Array]:
    """Return each subset of `MIN_CONTINUOUS_COLUMNS` among the continuous coordinates with the largest weights."""
    points = neighbors.select_continuous_coordinates(model.weighted_points, _MIN_DISTINCT_FRACTION)
    candidates = np.argsort(-points.std(axis=1), kind="stable")[:_N_SUBSPACE_CANDIDATES]
    return [points[list(subset)] for subset in combinations(candidates, neighbors.MIN_CONTINUOUS_COLUMNS)]


def _find_cluster_members(
    model: NeighborModel, points: Float32Array, queries: IntArray, nearest_rows: IntArray
) -> BoolArray:
    """Return the mask of the `nearest_rows` that are in their query's cluster, and not yet held out with it."""
    distances = neighbors.compute_squared_distances(points, queries, nearest_rows)
    distances[model.are_related(queries[:, None], nearest_rows)] = np.inf
    is_member = neighbors.find_cluster_members(distances)
    query_strata = model.strata[queries, None]
    n_in_stratum = (is_member & (model.strata[nearest_rows] == query_strata)).sum(axis=1, keepdims=True)
    return np.asarray(
        is_member & (n_in_stratum < _MAX_CLUSTER_FRACTION * np.bincount(model.strata)[query_strata])
    )


def _label_clusters(model: NeighborModel, points: Float32Array) -> IntArray | None:
    """Return each row's cluster, or None if the rows are too many, or disagree on their clusters' members."""
    if len(model.rows) > _MAX_CLUSTERED_ROWS:
        return None
    rows = np.arange(len(model.rows))
    nearest_rows = model.find_nearest_rows(rows)
    is_member = _find_cluster_members(model, points, rows, nearest_rows)
    n_members = is_member.sum(axis=1)
    sources = np.nonzero(is_member)[0]
    members = nearest_rows[is_member]
    is_mutual = np.isin(sources * len(rows) + members, members * len(rows) + sources)
    # Where many members have no gap of their own, other clusters are missed altogether, so only mutual ones count.
    mutual_clusters = evidence.label_components(sources[is_mutual], members[is_mutual], len(rows))
    finds_whole_cluster = n_members == np.bincount(mutual_clusters)[mutual_clusters] - 1
    if finds_whole_cluster[n_members > 0].mean() < _MIN_CLUSTER_AGREEMENT:
        return None
    # A member that has none of its own joins a row of its stratum, as a copy would.
    is_edge = is_mutual | ((n_members[members] == 0) & (model.strata[sources] == model.strata[members]))
    return evidence.label_components(sources[is_edge], members[is_edge], len(rows))


def _has_interpolated_rows(model: NeighborModel) -> bool:
    """Test whether many rows lie on a line between two others, but not in a large stratum, as after SMOTE."""
    points = neighbors.select_continuous_coordinates(model.points, _MIN_DISTINCT_FRACTION)
    if len(points) < neighbors.MIN_CONTINUOUS_COLUMNS:
        return False
    nearest_rows = model.references[:, : model.n_nearest]
    is_source = neighbors.find_interpolation_sources(points, model.queries, nearest_rows)
    if not _is_frequent(model, is_source.any(axis=1)):
        return False

    query_strata = model.strata[model.queries]
    stratum_sizes = np.bincount(query_strata)
    is_spared = np.bincount(query_strata, is_source.any(axis=1)) < _MAX_SPARED_FRACTION * stratum_sizes
    # Oversampling spares the majority class, which a curve through the features would not.
    return bool(is_spared[stratum_sizes >= _MIN_MAJORITY_SIZE_RATIO * stratum_sizes.max()].any())


def _is_frequent(model: NeighborModel, is_affected: BoolArray) -> bool:
    """Return whether the queries in `is_affected` are a substantial part of some stratum."""
    query_strata = model.strata[model.queries]
    min_counts = np.maximum(_MIN_AFFECTED_FRACTION * np.bincount(query_strata), _MIN_AFFECTED_ROWS)
    return bool((np.bincount(query_strata, is_affected) >= min_counts).any())


def _has_dependent_blocks(model: NeighborModel) -> bool:
    """Test whether contiguous blocks within each stratum score below random ones, in a file that no feature sorts.

    Independent rows of one stratum are exchangeable, so this holds its level however the strata are ordered.
    """
    order = np.argsort(model.strata, kind="stable")
    points = neighbors.select_continuous_coordinates(model.points)
    if len(points) < neighbors.MIN_CONTINUOUS_COLUMNS:
        return False  # the rows of a factorial design are adjacent by their factors
    frame = pd.DataFrame(points[:, order].T)
    residuals = frame - frame.groupby(model.strata[order]).transform("mean")
    autocorrelations = (residuals * residuals.shift()).sum() / (residuals**2).sum()
    if autocorrelations.median() < _MIN_BLOCK_AUTOCORRELATION:
        return False
    steps = np.diff(model.points[:, order])[:, np.diff(model.strata[order]) == 0]
    n_rarer, n_commoner = np.sort([(steps > 0).sum(axis=1), (steps < 0).sum(axis=1)], axis=0)
    if (n_rarer < _MAX_SORT_KEY_REVERSAL_RATIO * n_commoner).any():
        return False
    positions = pd.Series(np.arange(len(order))).groupby(model.strata).rank(pct=True).to_numpy()

    def is_same_block(first_rows: IntArray, second_rows: IntArray) -> BoolArray:
        return np.asarray(abs(positions[first_rows] - positions[second_rows]) <= _BLOCK_FRACTION)

    result = model.compare_relation(is_same_block)
    if result.holdout_score > _MAX_RETAINED_BLOCK_SCORE * result.random_score:
        return False
    if result.is_inflated(min_relative_loss=_MIN_RELATIVE_SERIES_LOSS):
        return True
    # Relevance weights are fitted to the held-out blocks too, so they carry those blocks' offsets into the score.
    unweighted_result = model.remove_weights().compare_relation(is_same_block)
    return unweighted_result.is_inflated(min_relative_loss=_MIN_RELATIVE_SERIES_LOSS)


def _check_series(decisions: ColumnDecisions, model: NeighborModel, time_columns: list[int]) -> None:
    """Reject a table that is a series in one of `time_columns` or in file order."""
    table = decisions.table
    orderings = []  # the description, the value of --time and the ordered rows
    for index in time_columns[:_MAX_TIME_COLUMNS]:
        with suppress(InputError):  # a column that --time would reject cannot be suggested
            times = read_times(table, index).to_numpy()[model.rows]
            orderings.append((repr(table.names[index]), table.names[index], np.argsort(times, kind="stable")))
    orderings.append(("the file", ROW_KEYWORD, np.arange(len(model.rows))))

    n_runs = np.count_nonzero(np.diff(model.strata)) + 1
    is_file_sorted = n_runs <= _MAX_RUNS_PER_SORTED_CLASS * (model.strata.max() + 1)
    for description, time_option, order in orderings:
        if not _has_serial_correlation(model, order):
            continue
        result = model.compare_relation(relate_adjacent_rows(model, order))
        is_sorted = time_option == ROW_KEYWORD and is_file_sorted
        if is_sorted and result.related_fraction < _MIN_SORTED_RELATED_FRACTION:
            continue
        if result.is_inflated(len(orderings), _MIN_RELATIVE_SERIES_LOSS):
            decisions.row_errors.append(
                f"rows next to each other in {description} are similar and share the target, so random splits"
                f" would overstate the score; give --time {time_option!r} to test on later rows,"
                f" --group if they share a subject, or --allow {ORDER_KEYWORD} if they are independent"
            )
            return


def relate_adjacent_rows(model: NeighborModel, order: IntArray) -> Relation:
    """Return the relation between rows that are within a window of each other in `order`."""
    run_ids = np.cumsum(np.diff(model.strata[order], prepend=-1) != 0)
    mean_run_length = np.bincount(run_ids)[run_ids].mean()
    window = len(order) * np.clip(_WINDOW_RUN_LENGTHS * mean_run_length / len(order), *_WINDOW_FRACTIONS)
    positions = np.argsort(order)
    return lambda first_rows, second_rows: abs(positions[first_rows] - positions[second_rows]) <= window


def _has_serial_correlation(model: NeighborModel, order: IntArray) -> bool:
    """Test whether one coordinate, or all together, are smooth in `order`. A trend alone does not count."""
    n_interior_rows = max(len(order) - 2 * _FAR_LAG, 0)
    positions = _FAR_LAG + evidence.sample_indices(n_interior_rows, 4 * neighbors.MAX_QUERIES)
    # The rows of a known subject are similar in any order.
    positions = positions[~model.are_related(order[positions], order[positions + 1])]
    if len(positions) == 0:
        return False
    values = model.points[:, order[positions]]
    steps = model.points[:, order[positions + 1]] - values
    rarer_steps, commoner_steps = np.sort([(steps > 0).mean(axis=1), (steps < 0).mean(axis=1)], axis=0)
    is_varying = rarer_steps >= np.maximum(_MIN_REVERSAL_RATIO * commoner_steps, _MIN_REVERSAL_FRACTION)

    def compute_residuals(lag: int) -> Float32Array:
        """Return the distances from the mean of the rows `lag` before and after, by coordinate and in total."""
        means = (model.points[:, order[positions - lag]] + model.points[:, order[positions + lag]]) / 2
        residuals = abs(values - means)[is_varying]
        return np.vstack([residuals, residuals.sum(axis=0)])

    differences = compute_residuals(_FAR_LAG) - compute_residuals(1)
    n_smooth = (differences > 0).sum(axis=1)
    n_unequal = (differences != 0).sum(axis=1)
    is_significant = bdtrc(n_smooth - 1, n_unequal, 0.5) < evidence.RELAXED_SIGNIFICANCE_LEVEL / len(
        differences
    )
    return bool((is_significant & (n_smooth >= _MIN_SMOOTH_FRACTION * n_unequal)).any())
