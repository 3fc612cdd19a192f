"""The geometry of rows: their nearest neighbours, tight clusters, and rows that lie between two others.

`points` has shape (n_coordinates, n_rows). `neighbors` has shape (n_queries, n_neighbors), and holds row indices.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import ndtri

from fuzzysel.core.arrays import Float32Array
from fuzzysel.datasets.checks import evidence
from fuzzysel.datasets.table import BoolArray, FloatArray, IntArray

# Maps two broadcastable arrays of row indices to whether a structure relates the rows of each pair.
type Relation = Callable[[IntArray, IntArray], BoolArray]

# These limits keep the cost of a search linear in rows, and independent of the number of columns.
MAX_QUERIES = 500
MAX_COORDINATES = 100
N_NEIGHBORS = 128
# In fewer continuous columns, independent rows are often nearly equal or collinear.
MIN_CONTINUOUS_COLUMNS = 3

_CELLS_PER_BATCH = 1 << 23
_N_SCALING_ROWS = 2000
_WINSORIZED_QUANTILES = (0.01, 0.99)
_MAX_STANDARD_SCORE = 10

# Among independent rows a relative gap is exponential with mean 1, so 2% of rows have one this large.
_MIN_RELATIVE_GAP = 8
# In many dimensions, a negligible step in distance is already a large relative gap.
_MIN_DISTANCE_RATIO = 1.1
_MIN_DISTANCE = 1e-3

# In many dimensions, other interpolated rows are nearer than a row's sources, and chance collinearity is rare.
_COLLINEAR_NEIGHBORS_PER_COORDINATE = 8
_MAX_COLLINEAR_ANGLE = 0.02  # in radians
_NEARLY_COLLINEAR_ANGLE = 0.1


def standardize_columns(values: FloatArray) -> Float32Array:
    """Return `values` as points, scaled by each column's winsorized deviation. A missing value becomes the mean."""
    points = np.zeros(values.shape, dtype=np.float32)
    sampled_rows = evidence.sample_indices(values.shape[1], _N_SCALING_ROWS)
    for coordinate, column in zip(points, values, strict=True):
        sample = column[sampled_rows]
        sample = sample[np.isfinite(sample)]
        if len(sample) == 0:
            continue
        with np.errstate(all="ignore"):
            sample = sample.clip(*np.quantile(sample, _WINSORIZED_QUANTILES))
            scores = (column - sample.mean()) / (sample.std() or np.inf)
        coordinate[:] = np.nan_to_num(scores).clip(-_MAX_STANDARD_SCORE, _MAX_STANDARD_SCORE)
    return points


def select_continuous_coordinates(points: Float32Array, min_distinct_fraction: float = 0.0) -> Float32Array:
    """Return the coordinates of `points` that have many values, none of which is in half of the rows."""
    sample = np.sort(points[:, evidence.sample_indices(points.shape[1], _N_SCALING_ROWS)])
    n_distinct = (np.diff(sample) > 0).sum(axis=1) + 1
    has_many_values = n_distinct > max(evidence.MAX_LOW_CARDINALITY, min_distinct_fraction * sample.shape[1])
    is_median = sample == sample[:, [sample.shape[1] // 2]]
    return np.asarray(points[has_many_values & (is_median.mean(axis=1) < 0.5)])


def find_neighbors(points: Float32Array, query_points: Float32Array) -> IntArray:
    """Return the `N_NEIGHBORS` rows of `points` that are nearest to each of `query_points`, in no order."""
    n_rows = points.shape[1]
    n_neighbors = min(N_NEIGHBORS, n_rows)
    half_norms = np.einsum("ij,ij->j", points, points) / 2
    batch_size = max(1, _CELLS_PER_BATCH // n_rows)
    batches = []
    for start in range(0, query_points.shape[1], batch_size):
        # Half the squared distances, less a term that is constant for each query.
        distances = half_norms - query_points[:, start : start + batch_size].T @ points
        batches.append(np.argpartition(distances, n_neighbors - 1)[:, :n_neighbors].copy())
    return np.vstack(batches)


def compute_squared_distances(points: Float32Array, queries: IntArray, neighbors: IntArray) -> FloatArray:
    """Return the squared distance from each of the rows `queries` to each of its `neighbors`."""
    distances = np.zeros(neighbors.shape)
    for coordinate in points:
        distances += (coordinate[neighbors] - coordinate[queries, None]) ** 2
    return distances


def find_cluster_members(squared_distances: FloatArray) -> BoolArray:
    """Return the mask of the neighbours that a gap separates from all further ones.

    If `d(j)` is the distance to the j-th of independent rows, the gaps `j log(d(j + 1) / d(j))` are exponential with
    one mean, whatever the local density and dimension. A cluster ends at a gap that is far above that mean.

    Parameters
    ----------
    squared_distances : ndarray of shape (n_queries, n_neighbors)
        Infinite for a neighbour to ignore, such as the query itself.

    Returns
    -------
    is_member : ndarray of shape (n_queries, n_neighbors)
    """
    sorted_distances = np.sort(squared_distances)[:, : 1 + squared_distances.shape[1] // 2]
    with np.errstate(invalid="ignore"):
        log_ratios = np.diff(np.log(sorted_distances + _MIN_DISTANCE**2)) / 2
    log_ratios[~np.isfinite(log_ratios)] = 0
    gaps = log_ratios * np.arange(1, log_ratios.shape[1] + 1)
    last_members = gaps.argmax(axis=1, keepdims=True)
    largest_gaps = gaps.max(axis=1, keepdims=True)
    mean_gaps = (gaps.sum(axis=1, keepdims=True) - largest_gaps) / max(gaps.shape[1] - 1, 1)
    has_cluster = largest_gaps > _MIN_RELATIVE_GAP * mean_gaps
    has_cluster &= np.take_along_axis(log_ratios, last_members, axis=1) > np.log(_MIN_DISTANCE_RATIO)
    radii = np.take_along_axis(sorted_distances, last_members, axis=1)
    return np.asarray(has_cluster & (squared_distances <= radii))


def measure_clustering(points: Float32Array, rows: IntArray, n_neighbors: int, is_ignored: Relation) -> float:
    """Measure how much nearer `rows` are to their nearest neighbour than independent rows would be.

    A row's ratio is the distance to its nearest neighbour over that to the first beyond `n_neighbors`, which cancels
    the local density. The reference has the same marginal distributions and rank correlations, but no clusters.

    Parameters
    ----------
    points : ndarray of shape (n_coordinates, n_rows)
    rows : ndarray of int
        The rows to measure, and their only neighbours.
    n_neighbors : int
        Less than `N_NEIGHBORS` and `len(rows)`.
    is_ignored : callable
        The pairs of rows that are not neighbours. Nor are equal rows.

    Returns
    -------
    clustering : float
        The probability that a row's ratio is below that of a reference row: 0.5 without clusters, and up to 1.
    """
    queries = evidence.sample_indices(len(rows), MAX_QUERIES)

    def compute_ratios(sample: Float32Array) -> FloatArray:
        nearest = find_neighbors(sample, sample[:, queries])
        distances = compute_squared_distances(sample, queries, nearest)
        distances[(distances == 0) | is_ignored(rows[queries, None], rows[nearest])] = np.inf
        distances.sort()
        distances = distances[np.isfinite(distances[:, n_neighbors])]
        return np.asarray(distances[:, 0] / distances[:, n_neighbors])

    is_below = compute_ratios(points[:, rows])[:, None] < compute_ratios(_draw_copula_sample(points[:, rows]))
    return float(is_below.sum() / max(is_below.size, 1))


def _draw_copula_sample(points: Float32Array) -> Float32Array:
    """Rearrange each coordinate of `points` into independent rows from the Gaussian copula that fits them."""
    scores = ndtri(pd.DataFrame(points.T).rank().to_numpy() / (points.shape[1] + 1))
    scores -= scores.mean(axis=0)
    variances, axes = np.linalg.eigh(scores.T @ scores)
    draws = (axes * np.sqrt(variances.clip(0))) @ np.random.default_rng(0).normal(size=points.shape)
    return np.take_along_axis(np.sort(points), draws.argsort().argsort(), axis=1)


def find_interpolation_sources(points: Float32Array, queries: IntArray, neighbors: IntArray) -> BoolArray:
    """Return the mask of the `neighbors` that are opposite another one, with their query on the line between them."""
    distances = compute_squared_distances(points, queries, neighbors)
    n_nearest = _COLLINEAR_NEIGHBORS_PER_COORDINATE * len(points)
    nearest = np.argsort(np.where(distances > 0, distances, np.inf))[:, :n_nearest]
    directions = points.T[np.take_along_axis(neighbors, nearest, axis=1)] - points.T[queries, None]
    # Rows that differ in only one or two coordinates are collinear through a shared value or a missing one.
    directions[np.count_nonzero(directions, axis=2) < max(MIN_CONTINUOUS_COLUMNS, len(points) / 2)] = 0
    directions /= np.linalg.norm(directions, axis=2, keepdims=True).clip(_MIN_DISTANCE)
    cosines = directions @ directions.transpose(0, 2, 1)
    is_opposite = cosines < -np.cos(_MAX_COLLINEAR_ANGLE)
    # Where rows are collinear by chance, more of them are nearly collinear.
    n_nearly_opposite = (cosines < -np.cos(_NEARLY_COLLINEAR_ANGLE)).sum(axis=(1, 2))
    is_interpolated = 2 * is_opposite.sum(axis=(1, 2)) > n_nearly_opposite
    is_source = np.zeros(neighbors.shape, dtype=bool)
    np.put_along_axis(is_source, nearest, is_opposite.any(axis=2) & is_interpolated[:, None], axis=1)
    return is_source
