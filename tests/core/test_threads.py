"""Thread parallelism in array code."""

import numpy as np
import pytest

from fuzzysel import make_selector
from fuzzysel.core.arrays import parallel_map, use_threads
from tests.generated import make_shifted_classes


def test_nested_parallel_map_preserves_order():
    with use_threads(3):
        table = parallel_map(lambda row: parallel_map(lambda column: row * column, range(20)), range(50))
    np.testing.assert_array_equal(table, np.outer(range(50), range(20)))


@pytest.mark.parametrize("failing_item", [0, 1, 199])
def test_parallel_map_propagates_error_from_any_thread(failing_item):
    with use_threads(2), pytest.raises(ZeroDivisionError):
        parallel_map(lambda item: (np.sort(np.arange(20_000)), 1 / (item - failing_item)), range(200))


@pytest.mark.parametrize("name", ["jmi", "fuzzy-entropy", "f-information"])
@pytest.mark.parametrize("shape", [(40, 30_000), (60_000, 20)])
def test_threaded_fit_matches_serial_scores(name, shape):
    X, y = make_shifted_classes(0, *shape)
    serial = make_selector(name, n_features_to_select=4).fit(np.asfortranarray(X), y)
    threaded = make_selector(name, n_features_to_select=4, n_jobs=2).fit(X, y)
    np.testing.assert_array_equal(threaded.scores_, serial.scores_)
