"""Ridge regression, with a penalty for each subset that maximises the marginal likelihood.

For standardised columns X, a centred target y and a penalty a, let ``q = y'y - y'X (X'X + aI)^-1 X'y``. With the noise
variance profiled out, -2 times the log marginal likelihood is a constant plus::

    (n - 1) log q + log det(X'X / a + I)
"""

from functools import partial
from typing import Literal

import numpy as np
from scipy.linalg.lapack import dtrtrs

from fuzzysel.core.arrays import FloatArray, IntArray
from fuzzysel.core.component import NonNegativeFloat, PositiveFloat
from fuzzysel.core.labeled_data import FeatureMatrix, LabeledData, Predictions
from fuzzysel.models.base import Predictor
from fuzzysel.preprocessing.scaling import standardize_columns
from fuzzysel.regressors.base import IncrementalRegressor
from fuzzysel.regressors.extrapolation import ExtrapolationLimits

# The candidates of `alpha="auto"`, per training row. Spectra need the smallest, and noise the largest.
_PENALTIES_PER_ROW = np.logspace(-8, 2, 21)
_MAX_CHOLESKY_SIZE = 512  # for a longer prefix, one eigendecomposition costs less than a factor per penalty
_MIN_RELATIVE_LOSS = 1e-15  # a smaller fraction of y'y is rounding error


class RidgeRegressor(IncrementalRegressor):
    """Ridge regression with an intercept, on standardised features.

    Parameters
    ----------
    alpha : float or "auto", default="auto"
        The L2 penalty, as in `sklearn.linear_model.Ridge`. "auto" takes, for each subset, the one of highest marginal
        likelihood among ``n_rows * 10 ** np.arange(-8, 2.5, 0.5)``.
    max_extrapolation : float or None, default=None
        How far beyond its training range a feature may be, in multiples of that range. A more extreme value is
        clipped. So is the prediction of any row outside the training ranges, by the target's range. None sets no limit.
    nominal : str, int, iterable of str or int, or None, default=None
        The names or indices of nominal columns, besides those whose dtype is nominal.
    invariant : bool, default=True
        Whether predictions are independent of row order and units. See `Regressor`.

    Notes
    -----
    No fixed penalty suits both spectra, which need a tiny one, and noisy or wide tables, which need a large one. A
    limit on extrapolation costs accuracy where a relation stays linear far beyond the training rows, as with a long
    trend.

    Examples
    --------
    >>> X = [[0], [1], [2], [7], [8], [9]]
    >>> y = [1.0, 1.0, 1.0, 5.0, 5.0, 5.0]
    >>> RidgeRegressor().fit(X, y).predict([[1], [8]]).round().tolist()
    [1.0, 5.0]
    """

    alpha: PositiveFloat | Literal["auto"] = "auto"
    max_extrapolation: NonNegativeFloat | None = None

    is_linear = True

    def predict_values(
        self, train: LabeledData, test: FeatureMatrix, order: IntArray, sizes: IntArray
    ) -> FloatArray:
        order = order[: sizes[-1]]
        limits = self._fit_limits(train, order)
        clipped_test = limits.clip_features(test) if limits else test
        test_columns = clipped_test.memoize(standardize_columns, train)[order]
        y_pred = self._fit_coefficients(train, order, sizes) @ test_columns + train.target.predict_baseline()
        return limits.clip_predictions(y_pred, test, sizes) if limits else y_pred

    def fit_predictor(self, train: LabeledData, features: IntArray) -> Predictor:
        [coefficients] = self._fit_coefficients(train, features, np.array([len(features)]))
        columns = train.columns[features]
        deviations = columns.std(axis=1)
        slopes = coefficients / np.where(deviations > 0, deviations, np.inf)
        intercept = train.target.predict_baseline()
        limits = self._fit_limits(train, features)
        return partial(_predict_linear, features, columns.mean(axis=1), slopes, intercept, limits)

    def _fit_limits(self, train: LabeledData, features: IntArray) -> ExtrapolationLimits | None:
        if self.max_extrapolation is None:
            return None
        return ExtrapolationLimits.fit(train, features, self.max_extrapolation)

    def _fit_coefficients(self, train: LabeledData, order: IntArray, sizes: IntArray) -> FloatArray:
        """Return the coefficients of the standardised `order`, of shape (n_sizes, n_ranked), with 0 beyond a prefix."""
        coefficients = np.zeros((len(sizes), len(order)))
        if train.target.is_constant:
            return coefficients
        columns = train.memoize(standardize_columns)[order]
        centered = train.y - train.target.predict_baseline()
        norm = np.linalg.norm(centered)
        y = centered / norm
        penalties = (
            train.n_rows * _PENALTIES_PER_ROW if self.alpha == "auto" else np.array([self.alpha], float)
        )

        n_short = int((sizes <= min(train.n_rows, _MAX_CHOLESKY_SIZE)).sum())
        if n_short:
            max_size = sizes[n_short - 1]
            coefficients[:n_short, :max_size] = _solve_prefixes(
                columns[:max_size], y, penalties, sizes[:n_short]
            )
        for size_index, size in enumerate(sizes[n_short:], n_short):
            coefficients[size_index, :size] = _solve_by_eigenvalues(columns[:size], y, penalties)
        return np.asarray(coefficients * norm)


def _solve_prefixes(columns: FloatArray, y: FloatArray, penalties: FloatArray, sizes: IntArray) -> FloatArray:
    """Fit each prefix of `columns` to the unit vector `y`. Their Cholesky factors are nested blocks."""
    n_features, n_rows = columns.shape
    # With y as a last column, the factor's last row is L^-1 X'y.
    augmented = np.vstack([columns, y])
    gram = augmented @ augmented.T
    gram[-1, -1] += 1.0  # keeps the last pivot positive in an exact fit, and changes nothing else
    matrices = np.tile(gram, (len(penalties), 1, 1))
    diagonal = np.arange(n_features)
    matrices[:, diagonal, diagonal] += penalties[:, None]
    factors = np.linalg.cholesky(matrices)

    projections = factors[:, -1, :-1]
    losses = 1 - np.cumsum(projections**2, axis=1)
    log_determinants = np.cumsum(np.log(factors[:, diagonal, diagonal] ** 2 / penalties[:, None]), axis=1)
    best_indices = _find_best_penalties(losses, log_determinants, n_rows)
    coefficients = np.zeros((len(sizes), n_features))
    for size_index, size in enumerate(sizes.tolist()):
        best = best_indices[size - 1]
        coefficients[size_index, :size], _ = dtrtrs(factors[best, :size, :size].T, projections[best, :size])
    return coefficients


def _solve_by_eigenvalues(columns: FloatArray, y: FloatArray, penalties: FloatArray) -> FloatArray:
    """Fit all `columns` to the unit vector `y`, by the eigendecomposition of the smaller of X'X and XX'."""
    n_features, n_rows = columns.shape
    is_wide = n_features > n_rows
    eigenvalues, eigenvectors = np.linalg.eigh(columns.T @ columns if is_wide else columns @ columns.T)
    eigenvalues = eigenvalues.clip(0)
    projections = (y if is_wide else columns @ y) @ eigenvectors
    solutions = projections / (eigenvalues + penalties[:, None])
    losses = penalties * (solutions @ projections) if is_wide else 1 - solutions @ projections
    log_determinants = np.log1p(eigenvalues / penalties[:, None]).sum(axis=1)
    solution = eigenvectors @ solutions[_find_best_penalties(losses, log_determinants, n_rows)]
    return np.asarray(columns @ solution if is_wide else solution)


def _find_best_penalties(losses: FloatArray, log_determinants: FloatArray, n_rows: int) -> IntArray:
    """Return the index of the highest marginal likelihood along the first axis, which is that of the penalties."""
    deviances = (n_rows - 1) * np.log(np.maximum(losses, _MIN_RELATIVE_LOSS)) + log_determinants
    return np.asarray(deviances.argmin(axis=0))


def _predict_linear(
    features: IntArray,
    means: FloatArray,
    slopes: FloatArray,
    intercept: float,
    limits: ExtrapolationLimits | None,
    test: FeatureMatrix,
    return_scores: bool,
) -> Predictions:
    clipped_test = limits.clip_features(test) if limits else test
    y_pred = (clipped_test.columns[features].T - means) @ slopes + intercept
    if limits:
        [y_pred] = limits.clip_predictions(y_pred[None], test, np.array([len(features)]))
    return Predictions(y_pred, None)
