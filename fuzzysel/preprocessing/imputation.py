"""Imputation of missing values and encoding of categories, both fitted on the training rows."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fuzzysel.core.arrays import FloatArray, IntArray
from fuzzysel.core.errors import InputError
from fuzzysel.core.labeled_data import FeatureMatrix
from fuzzysel.preprocessing.scaling import compute_column_bounds

# The rounding error of a mean, relative to the largest magnitude.
_MEAN_TOLERANCE = 8 * np.finfo(np.float64).eps


@dataclass(frozen=True)
class Imputer:
    """Imputes missing numeric values, and encodes categories as 0 to n_categories - 1.

    In a nominal column, a missing value is a category of its own.

    Attributes
    ----------
    train : FeatureMatrix
        The training rows, from which fill values are computed on demand.
    strategy : {"mean", "median"}
        The statistic that replaces a missing numeric value.
    categories : dict of int to ndarray
        The sorted distinct training values of each nominal column, by its index.
    n_categories : ndarray of shape (n_features,)
        The number of categories of each column, or 0 if it is numeric.
    """

    train: FeatureMatrix
    strategy: Literal["mean", "median"]
    categories: dict[int, FloatArray]
    n_categories: IntArray

    @classmethod
    def fit(
        cls,
        train: FeatureMatrix,
        centre: Literal["mean", "median"] = "mean",
        categorical_as_numeric: bool = False,
    ) -> Imputer:
        """Fit an imputer.

        Parameters
        ----------
        train : FeatureMatrix
            The training rows.
        centre : {"mean", "median"}, default="mean"
            The statistic that replaces a missing numeric value.
        categorical_as_numeric : bool, default=False
            Whether nominal columns become numeric. Their missing values then take the most frequent value.

        Returns
        -------
        imputer : Imputer
        """
        nominal_features = [] if categorical_as_numeric else np.flatnonzero(train.levels).tolist()
        categories = {feature: np.unique(train.columns[feature]) for feature in nominal_features}
        n_categories = np.zeros(train.n_features, np.intp)
        n_categories[nominal_features] = [len(values) for values in categories.values()]
        return cls(train, centre, categories, n_categories)

    def transform[Matrix: FeatureMatrix](self, rows: Matrix) -> Matrix:
        """Return `rows` with no missing values. A category that `fit` did not see gets the code n_categories."""
        low, high = rows.memoize(compute_column_bounds)
        non_finite_features = np.flatnonzero(~np.isfinite(low) | ~np.isfinite(high))
        if not len(non_finite_features) and not rows.levels.any():
            return rows
        columns = rows.columns.copy()
        infinite_features = non_finite_features[np.isinf(columns[non_finite_features]).any(axis=1)]
        if len(infinite_features):
            raise make_infinity_error(infinite_features[0])

        imputed_features = non_finite_features[self.n_categories[non_finite_features] == 0]
        fill_values = self._compute_fill_values(imputed_features)
        for feature, fill_value in zip(imputed_features, fill_values, strict=True):
            columns[feature, np.isnan(columns[feature])] = fill_value
        for feature, categories in self.categories.items():
            columns[feature] = _encode_categories(columns[feature], categories)
        return rows.with_values(columns, self.n_categories)

    def drop_training_rows(self) -> Imputer:
        """Return an equivalent imputer for a model to store, whose `train` is a single row of fill values."""
        fill_values = self._compute_fill_values(np.arange(self.train.n_features))
        return replace(self, train=FeatureMatrix(fill_values[:, None], self.train.levels))

    def _compute_fill_values(self, features: IntArray) -> FloatArray:
        values = self.train.columns[features]
        values.sort(axis=1)  # so that the row order cannot change the mean by rounding; NaN sorts last
        values[np.isnan(values[:, 0]), 0] = 0.0  # a column with no observed value is filled with 0
        n_observed = np.count_nonzero(values == values, axis=1)  # NaN is not equal to itself
        if self.strategy == "median":
            middle_indices = np.stack([(n_observed - 1) // 2, n_observed // 2], axis=1)
            fill_values: FloatArray = np.take_along_axis(values, middle_indices, axis=1).mean(axis=1)
        else:
            fill_values = values[:, 0] + np.nansum(values - values[:, :1], axis=1) / n_observed
        fill_values = round_to_observed(fill_values, values)
        for index in np.flatnonzero(self.train.levels[features]):
            categories, counts = np.unique(values[index, : n_observed[index]], return_counts=True)
            fill_values[index] = categories[counts.argmax()]
        return fill_values


def make_infinity_error(feature: int) -> InputError:
    """Make the error for an infinite value in the column at the index `feature`."""
    return InputError(f"column {feature} (counting from 0) contains an infinity")


def round_to_observed(fill_values: FloatArray, columns: FloatArray) -> FloatArray:
    """Replace each of `fill_values` by a value of its column that differs only by a rounding error, if there is one.

    Otherwise the column's unit would decide whether imputed and observed values are tied.
    """
    tolerances = _MEAN_TOLERANCE * np.nanmax(abs(columns), axis=1)
    differences = np.nan_to_num(abs(columns - fill_values[:, None]), nan=np.inf)
    nearest_values = columns[np.arange(len(columns)), differences.argmin(axis=1)]
    return np.where(abs(nearest_values - fill_values) <= tolerances, nearest_values, fill_values)


def _encode_categories(column: FloatArray, categories: FloatArray) -> IntArray:
    """Return each value's index in the sorted `categories`, which may end with NaN, or their length if absent."""
    codes = np.searchsorted(categories, column).clip(max=len(categories) - 1)
    candidates = categories[codes]
    is_seen = (candidates == column) | (np.isnan(candidates) & np.isnan(column))
    return np.where(is_seen, codes, len(categories))
