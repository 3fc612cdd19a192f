"""Fast cross-validated estimates of how well subsets of the features predict any kind of target.

A *gain* is the fraction of the baseline's weighted squared error on `Target.get_contrasts()` that a model removes on
held-out rows: 0 for a constant prediction, and 1 for a perfect one.
"""

from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np
from scipy.stats import rankdata

from fuzzysel.core.arrays import BoolArray, FloatArray, IntArray
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.splits import Split

_N_BINS = 8  # of a numeric feature
_MAX_CATEGORIES = 32  # the less frequent categories of a feature are merged
_N_KNOTS = 5  # of the piecewise linear function of a numeric feature's ranks
_N_SCREENED_FEATURES = 20  # in each training set, for a model of many features
_RIDGE_PENALTIES = np.array([0.1, 3.0, 30.0])  # in rows
_MAX_RESIDUAL_VARIANCE = 0.04  # of a feature that is a function of another, as a fraction of its variance
_MAX_COLUMNS_PER_ROW = 0.8  # with more, least squares fits any feature
_TIE_RANDOM_STATE = 0


class GainEstimator:
    """Estimates the gains of subsets of the features of `data`, by cross-validation on `splits`.

    Parameters
    ----------
    data : LabeledData
        It may have missing values, which form a category of their own.
    splits : list of Split

    Attributes
    ----------
    n_features : int
    is_discrete : ndarray of shape (n_features,)
        Whether each feature is categorical, or has at most `_N_BINS` distinct values.

    Examples
    --------
    >>> from fuzzysel.core.targets import ContinuousTarget
    >>> columns = np.tile([[0.0, 0, 1, 1], [0, 1, 0, 1]], 20)
    >>> data = LabeledData(columns, np.zeros(2, int), ContinuousTarget(columns.sum(axis=0)))
    >>> estimator = GainEstimator(data, [Split(np.arange(40), np.arange(40, 80))])
    >>> round(estimator.estimate_additive_gain([0]), 2), round(estimator.estimate_joint_gain([0, 1]), 2)
    (0.5, 1.0)
    """

    def __init__(self, data: LabeledData, splits: list[Split]) -> None:
        self.n_features = data.n_features
        self._data = data
        self._splits = [(split.train, split.test) for split in splits]
        self._weights = data.target.get_sample_weights() * data.n_rows
        contrasts = data.target.get_contrasts()
        self._contrasts = contrasts - np.average(contrasts, axis=0, weights=self._weights)
        self._weighted_contrasts = self._weights[:, None] * self._contrasts
        self._quantiles = _compute_quantiles(data.columns)
        self._codes, self.is_discrete = _discretize_features(data, self._quantiles)
        self._bases: dict[int, FloatArray] = {}

    @cached_property
    def marginal_gains(self) -> FloatArray:
        """Each feature's gain from the means of its bins on all rows, of shape (n_features,). It only ranks them."""
        return self._compute_binned_gains(self._codes, np.arange(self._data.n_rows))

    def estimate_additive_gain(self, features: Sequence[int]) -> float:
        """Estimate the gain of an additive ridge regression on `features`."""
        basis = self._build_design(features)
        return self._cross_validate([basis] * len(self._splits))

    def estimate_joint_gain(self, features: Sequence[int]) -> float:
        """Estimate the gain of the mean of each combination of the discrete `features`."""
        cells = self._combine_codes(features)
        n_cells = cells.max() + 1
        error = 0.0
        for train, test in self._splits:
            sums = np.zeros((n_cells, self._contrasts.shape[1]))
            np.add.at(sums, cells[train], self._weighted_contrasts[train])
            cell_weights = np.bincount(cells[train], self._weights[train], n_cells)
            means = sums / np.where(cell_weights > 0, cell_weights, 1)[:, None]
            error += self._compute_error(test, means[cells[test]])
        return 1 - error / self._baseline_error

    def estimate_remaining_gain(self, excluded: Collection[int]) -> float:
        """Estimate the additive gain of the features outside `excluded`, of which each training set screens some."""
        designs = []
        for order in self._screening_orders:
            screened = order[~np.isin(order, list(excluded))][:_N_SCREENED_FEATURES]
            designs.append(self._build_design(screened.tolist()))
        return self._cross_validate(designs)

    def find_best_addition(self, features: Sequence[int], candidates: Sequence[int]) -> int:
        """Return the one of `candidates` whose combinations with the discrete `features` fit all rows best."""
        cells = np.array([self._combine_codes([*features, candidate]) for candidate in candidates])
        return candidates[int(self._compute_binned_gains(cells, np.arange(self._data.n_rows)).argmax())]

    def is_function_of(self, feature: int, argument: int) -> bool:
        """Return whether `feature` is nearly constant between rows that are adjacent in the feature `argument`."""
        permutation = self._data.generator(_TIE_RANDOM_STATE).permutation(self._data.n_rows)
        order = permutation[np.argsort(self._quantiles[argument, permutation], kind="stable")]
        values = np.nan_to_num(self._quantiles[feature, order])
        residual_variance = np.square(np.diff(values)).mean() / 2
        return bool(residual_variance < _MAX_RESIDUAL_VARIANCE * values.var())

    def estimate_linear_fit(self, feature: int, excluded: Collection[int]) -> float:
        """Return the adjusted R² of the ranks of `feature` on the features outside `excluded`, or 0 for wide data."""
        quantiles = np.nan_to_num(self._quantiles, nan=0.5)
        quantiles -= quantiles.mean(axis=1, keepdims=True)
        design = np.delete(quantiles, list(excluded), axis=0).T
        n_rows, n_columns = design.shape
        if n_columns > _MAX_COLUMNS_PER_ROW * n_rows:
            return 0.0
        residuals = quantiles[feature] - design @ np.linalg.lstsq(design, quantiles[feature])[0]
        residual_variance = residuals @ residuals / (n_rows - n_columns - 1)
        return float(1 - residual_variance / quantiles[feature].var(ddof=1))

    @cached_property
    def _screening_orders(self) -> list[IntArray]:
        """For each split, the features by decreasing gain on its training rows."""
        gains_by_split = [self._compute_binned_gains(self._codes, train) for train, _ in self._splits]
        return [np.argsort(-gains, kind="stable") for gains in gains_by_split]

    @cached_property
    def _baseline_error(self) -> float:
        return sum(self._compute_error(test, np.zeros(1)) for _, test in self._splits) or np.inf

    def _compute_error(self, rows: IntArray, predictions: FloatArray) -> float:
        return float(self._weights[rows] @ np.square(self._contrasts[rows] - predictions).sum(axis=1))

    def _compute_binned_gains(self, codes: IntArray, rows: IntArray) -> FloatArray:
        """Compute the adjusted R² on `rows` of the bin means of each row of `codes`."""
        n_codes = codes.max() + 1
        shape = len(codes), n_codes
        cells = (codes[:, rows] + n_codes * np.arange(len(codes))[:, None]).ravel()

        def sum_by_cell(values: FloatArray) -> FloatArray:
            return np.bincount(cells, np.tile(values, len(codes)), len(codes) * n_codes).reshape(shape)

        weights = self._weights[rows]
        contrasts = self._contrasts[rows] - np.average(self._contrasts[rows], axis=0, weights=weights)
        cell_weights = sum_by_cell(weights)
        squared_sums = sum(np.square(sum_by_cell(weights * contrast)) for contrast in contrasts.T)
        explained = (squared_sums / np.where(cell_weights > 0, cell_weights, 1)).sum(axis=1)
        total = weights @ np.square(contrasts).sum(axis=1) or np.inf
        degrees_of_freedom = np.maximum(len(rows) - np.count_nonzero(cell_weights, axis=1), 1)
        return np.asarray(1 - (1 - explained / total) * (len(rows) - 1) / degrees_of_freedom)

    def _combine_codes(self, features: Sequence[int]) -> IntArray:
        """Number the distinct combinations of the codes of `features` from 0."""
        dimensions = (_MAX_CATEGORIES + 1,) * len(features)
        combinations = np.ravel_multi_index(tuple(self._codes[list(features)]), dimensions)
        return np.unique(combinations, return_inverse=True)[1]

    def _build_design(self, features: Sequence[int]) -> FloatArray:
        """Build the design matrix of `features`, of shape (n_rows, n_basis_functions)."""
        for feature in set(features) - self._bases.keys():
            self._bases[feature] = self._build_basis(feature)
        return np.hstack([self._bases[feature] for feature in features])

    def _build_basis(self, feature: int) -> FloatArray:
        """Build indicators of a discrete `feature`, or else linear splines of its ranks and a missing indicator."""
        if self.is_discrete[feature]:
            codes = self._codes[feature]
            return np.asarray(codes[:, None] == np.unique(codes), dtype=float)
        quantiles = self._quantiles[feature, :, None]
        # Each ramp rises between two adjacent knots, so the ridge penalty applies to the slopes.
        ramps = np.clip(quantiles * (_N_KNOTS - 1) - np.arange(_N_KNOTS - 1), 0, 1)
        return np.hstack([np.nan_to_num(ramps), np.isnan(quantiles)])

    def _cross_validate(self, designs: list[FloatArray]) -> float:
        """Return the gain of ridge regression on each split's design matrix, at the best of `_RIDGE_PENALTIES`."""
        errors = np.zeros(len(_RIDGE_PENALTIES))
        for design, (train, test) in zip(designs, self._splits, strict=True):
            weights = self._weights[train]
            centred = design - weights @ design[train] / weights.sum()
            intercept = self._weighted_contrasts[train].sum(axis=0) / weights.sum()
            gram = centred[train].T @ (weights[:, None] * centred[train])
            moments = centred[train].T @ self._weighted_contrasts[train]
            for index, penalty in enumerate(_RIDGE_PENALTIES):
                coefficients = np.linalg.solve(gram + penalty * np.eye(len(gram)), moments)
                predictions = np.clip(centred[test] @ coefficients + intercept, *self._contrast_range)
                errors[index] += self._compute_error(test, predictions)
        return float(1 - errors.min() / self._baseline_error)

    @cached_property
    def _contrast_range(self) -> tuple[FloatArray, FloatArray]:
        return self._contrasts.min(axis=0), self._contrasts.max(axis=0)


def _compute_quantiles(columns: FloatArray) -> FloatArray:
    """Convert each of `columns` to mid-ranks between 0 and 1. Missing values stay NaN."""
    is_missing = np.isnan(columns)
    ranks = rankdata(np.where(is_missing, np.inf, columns), axis=1)
    n_observed = np.maximum((~is_missing).sum(axis=1, keepdims=True), 1)
    return np.where(is_missing, np.nan, (ranks - 0.5) / n_observed)


def _discretize_features(data: LabeledData, quantiles: FloatArray) -> tuple[IntArray, BoolArray]:
    """Return each feature's codes, from 0 to `_MAX_CATEGORIES`, and whether they are its values and not bins."""
    codes = np.nan_to_num(quantiles * _N_BINS, nan=_N_BINS).astype(np.intp)
    n_distinct = 1 + (np.diff(np.sort(quantiles, axis=1), axis=1) > 0).sum(axis=1)
    is_discrete = (data.levels > 0) | (n_distinct <= _N_BINS)
    for feature in np.flatnonzero(is_discrete):
        _, value_indices, counts = np.unique(data.columns[feature], return_inverse=True, return_counts=True)
        frequency_ranks = np.argsort(np.argsort(-counts, kind="stable"))
        codes[feature] = np.minimum(frequency_ranks[value_indices], _MAX_CATEGORIES)
    return codes, is_discrete
