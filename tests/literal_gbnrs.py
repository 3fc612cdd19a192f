"""GBNRS with explicit centres and distances in NumPy. Ties go by row index, so pass rows in canonical order."""

import numpy as np
from scipy.spatial.distance import cdist

TOLERANCE = 1e-9


def embed_features(X, nominal=()):
    """Return each feature's coordinates: its scaled values, or indicators that put categories at distance 1."""
    return [
        (column[:, None] == np.unique(column)) / np.sqrt(2)
        if feature in nominal
        else ((column - column.min()) / np.ptp(column))[:, None]
        for feature, column in enumerate(X.T)
    ]


def compute_distances(points, rows, balls):
    centers = [points[ball].mean(axis=0) for ball in balls]
    return cdist(points[rows], centers, "sqeuclidean")


def split_rows(points, y, rows, min_purity=1.0):
    """Return the balls of `rows` as arrays of row indices, in order of their first rows."""
    offsets = points[rows] - points[rows].mean(axis=0)
    distances = (offsets**2).sum(axis=1)
    if np.bincount(y[rows]).max() / len(rows) >= min_purity or distances.max() <= TOLERANCE:
        return [rows]
    farthest = np.argmax(distances >= distances.max() - TOLERANCE)
    is_first = offsets @ offsets[farthest] > TOLERANCE
    while True:
        clusters = [rows[is_first], rows[~is_first]]
        first_distances, second_distances = compute_distances(points, rows, clusters).T
        is_nearer_first = first_distances < second_distances - TOLERANCE
        if np.array_equal(is_nearer_first, is_first):
            break
        is_first = is_nearer_first
    return sorted(
        (ball for cluster in clusters for ball in split_rows(points, y, cluster, min_purity)), key=min
    )


def assign_rows(points, balls):
    if not balls:
        return []
    rows = np.sort(np.concatenate(balls))
    distances = compute_distances(points, rows, balls)
    nearest = np.argmax(distances <= distances.min(axis=1, keepdims=True) + TOLERANCE, axis=1)
    return [rows[nearest == ball] for ball in np.unique(nearest)]


def generate_positive_balls(points, y):
    balls = [ball for ball in split_rows(points, y, np.arange(len(y))) if len(ball) > 1]
    while True:
        new_balls = assign_rows(points, balls)
        if list(map(list, new_balls)) == list(map(list, balls)):
            return [ball for ball in balls if len(set(y[ball])) == 1]
        balls = new_balls


def select_reduct(X, y, nominal=(), forced_features=()):
    """Return the significance of each feature of the reduct, by feature."""
    coordinates = embed_features(X, nominal)

    def stack_points(features):
        return np.hstack([np.zeros((len(y), 1)), *(coordinates[feature] for feature in sorted(features))])

    def count_lost_rows(features, balls):
        return sum(len(ball) for ball in assign_rows(stack_points(features), balls) if len(set(y[ball])) > 1)

    reduct = set(range(X.shape[1]))
    balls = generate_positive_balls(stack_points(reduct), y)
    for feature in range(X.shape[1]):
        is_removable = feature not in forced_features and len(reduct) > 1
        if is_removable and count_lost_rows(reduct - {feature}, balls) == 0:
            reduct.remove(feature)
            balls = generate_positive_balls(stack_points(reduct), y)
    return {feature: count_lost_rows(reduct - {feature}, balls) / len(y) for feature in sorted(reduct)}
