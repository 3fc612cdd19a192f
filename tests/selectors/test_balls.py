"""Tests of the ball counts that FNCE and FNRS use, against full distance matrices."""

import numpy as np
import pytest

from fuzzysel.core.arrays import use_threads
from fuzzysel.measures.balls import ChebyshevBalls, SortedColumns

N_FEATURES = 4


@pytest.mark.parametrize("stores_bitsets", [False, True])
@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(("n_rows", "n_balls"), [(1, 1), (7, 63), (64, 64), (65, 65), (40, 2048), (90, 4200)])
def test_ball_counts_match_numpy_including_boundary(n_rows, n_balls, n_jobs, stores_bitsets, monkeypatch):
    if not stores_bitsets:
        monkeypatch.setattr("fuzzysel.measures.balls._MAX_STORED_WORDS", 0)
    # Multiples of 1/8 are exact in floating point, so many rows lie exactly on a ball's boundary.
    rng = np.random.default_rng(n_balls)
    columns = rng.integers(8, size=(N_FEATURES, n_rows)) / 8
    centres = rng.integers(8, size=(N_FEATURES, n_balls)) / 8
    radii = rng.integers(4, size=n_balls) / 8
    contains = abs(columns[:, :, None] - centres[:, None, :]) <= radii
    all_features = np.arange(N_FEATURES)
    with use_threads(n_jobs):
        balls = ChebyshevBalls(SortedColumns.from_columns(columns), centres, radii)
        for selected in ([], [2], [3, 0, 1]):
            expected = (contains & contains[selected].all(axis=0)).sum(axis=2)
            np.testing.assert_array_equal(balls.count_with_each_candidate(selected, all_features), expected)
        expected = [np.delete(contains, f, axis=0).all(axis=0).sum(axis=1) for f in all_features]
        np.testing.assert_array_equal(balls.count_without_each_feature(), expected)
