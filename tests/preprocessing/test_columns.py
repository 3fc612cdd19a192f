"""Column bounds, imputation and category encoding, against NumPy and pandas."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays

from fuzzysel.core.labeled_data import FeatureMatrix
from fuzzysel.preprocessing.encoding import TableEncoder
from fuzzysel.preprocessing.imputation import Imputer
from fuzzysel.preprocessing.scaling import compute_column_bounds


def make_numeric_matrix(columns):
    return FeatureMatrix(columns, np.zeros(len(columns), np.intp))


@given(arrays(np.float64, array_shapes(min_dims=2, max_dims=2, max_side=40)))
def test_column_bounds_match_numpy(columns):
    low, high = compute_column_bounds(make_numeric_matrix(columns))
    has_missing = np.isnan(columns).any(axis=1)
    np.testing.assert_array_equal(np.isnan(low) | np.isnan(high), has_missing)
    np.testing.assert_array_equal(low[~has_missing], columns[~has_missing].min(axis=1))
    np.testing.assert_array_equal(high[~has_missing], columns[~has_missing].max(axis=1))


@pytest.mark.parametrize("strategy", ["mean", "median"])
def test_imputer_fills_with_training_statistic(strategy):
    rng = np.random.default_rng(0)
    missing_rates = np.linspace(0, 1, 30)
    is_missing = rng.random((30, 9)) < missing_rates[:, None]
    columns = np.where(is_missing, np.nan, rng.normal(size=(30, 9)))
    imputer = Imputer.fit(make_numeric_matrix(columns), strategy)
    missing_row = make_numeric_matrix(np.full((30, 1), np.nan))
    expected = pd.DataFrame(columns).agg(strategy, axis=1).fillna(0)
    for fitted in (imputer, imputer.drop_training_rows()):
        assert fitted.transform(missing_row).columns[:, 0] == pytest.approx(expected)


@pytest.mark.parametrize("dtype", ["str", "string", "category", object])
def test_category_codes_are_independent_of_dtype(dtype):
    def make_frame(values):
        return pd.DataFrame({"size": [1.5, None, 3, 4], "colour": pd.Series(values, dtype=dtype)})

    encoder = TableEncoder.fit(make_frame(["red", "blue", None, "red"]))
    encoded = encoder.transform(make_frame(["blue", None, "green", "red"]))
    np.testing.assert_array_equal(encoded.columns, [[1.5, np.nan, 3, 4], [0, np.nan, -1, 1]])
    assert encoded.levels.tolist() == [0, 1]


@pytest.mark.parametrize("scale", [0.1, 1e-9, 1.8])
def test_imputed_mean_equals_observed_value_in_any_unit(scale):
    columns = (np.array([[0, 1, 2, 3, 4, 5, 6, np.nan]]) + np.arange(20)[:, None]) * scale
    rows = make_numeric_matrix(columns)
    np.testing.assert_array_equal(Imputer.fit(rows).transform(rows).columns[:, -1], columns[:, 3])
