"""Metrics of the predictions of a continuous target. An undefined value is NaN."""

import numpy as np
from scipy.special import stdtrit
from scipy.stats import rankdata

from fuzzysel.core.arrays import FloatArray
from fuzzysel.core.targets import REGRESSION, Target
from fuzzysel.metrics.classification import UPPER_QUANTILE, LabelInfo, PredictionMetric

_MAX_DEGREES_OF_FREEDOM = 9  # further splits reuse the same rows, whose largest errors dominate the variance
# The variance is at least the jackknife's over many blocks, so it is more certain than two splits alone would make it.
_MIN_DEGREES_OF_FREEDOM = 2


class RegressionMetric(PredictionMetric):
    """Base class of the metrics of a continuous target. A subclass defines `score_values`.

    It is computed on the pooled predictions of each repeat. Its interval is symmetric unless a subclass overrides
    `apply_margin`.

    Examples
    --------
    >>> class MaxError(RegressionMetric):
    ...     higher_is_better = False
    ...
    ...     def score_values(self, y_true, y_pred):
    ...         return abs(y_pred - y_true[:, None]).max(axis=0)
    >>> MaxError().score_values(np.array([1.0, 2.0]), np.array([[1.5], [4.0]])).tolist()
    [2.0]
    """

    supported_targets = REGRESSION
    always_pooled = True
    in_target_units = True
    needs_labels = True
    needs_every_class = False
    prefers_balanced = False
    needs_variance_floor = True  # stratified folds agree more closely than independent samples would

    def score_values(self, y_true: FloatArray, y_pred: FloatArray) -> FloatArray:
        """Compute the metric at each subset size.

        Parameters
        ----------
        y_true : ndarray of shape (n_rows,)
        y_pred : ndarray of shape (n_rows, n_sizes)

        Returns
        -------
        values : ndarray of shape (n_sizes,)
        """
        raise NotImplementedError

    def score_labels(self, truth: FloatArray, labels: FloatArray, roles: LabelInfo) -> FloatArray:
        return self.score_values(truth, labels)

    def get_label_info(self, target: Target) -> LabelInfo:
        return LabelInfo(positive=None, majority_class=0)

    def compute_scale(self, target: Target) -> float:
        """Return the magnitude of the metric for predictions in the reverse of the true order."""
        y_true = np.sort(target.values)
        with np.errstate(all="ignore"):
            scale = abs(np.ravel(self.score_values(y_true, y_true[::-1, None]))[0])
        return float(scale) if 0 < scale < np.inf else 1.0

    def compute_effective_sample_size(self, unit_counts: FloatArray, roles: LabelInfo) -> float:
        return float(unit_counts.sum())

    @property
    def has_interval(self) -> bool:
        return True

    def compute_interval(
        self, mean: float, variance: float, n_splits: int, n_trials: float
    ) -> tuple[float, float]:
        """Compute Student's 95% interval, on the scale that `apply_margin` chooses."""
        degrees_of_freedom = np.clip(n_splits - 1, _MIN_DEGREES_OF_FREEDOM, _MAX_DEGREES_OF_FREEDOM)
        quantile = stdtrit(degrees_of_freedom, UPPER_QUANTILE)
        with np.errstate(over="ignore"):
            low, high = self.apply_margin(mean, quantile * np.sqrt(variance))
        return float(low), float(high)

    def apply_margin(self, value: float, margin: float) -> tuple[float, float]:
        """Return the interval that is ``value ± margin`` to first order, within `bounds`."""
        low, high = np.clip([value - margin, value + margin], *self.bounds)
        return low, high

    def compute_standard_error(self, cv_score: float, target: Target) -> float:
        """Approximate the standard error by that of a root mean square of normal errors."""
        return float(abs(cv_score) / np.sqrt(2 * len(target.values)))


class R2(RegressionMetric):
    """The coefficient of determination, as in `sklearn.metrics.r2_score`.

    It is negative if the predictions are worse than the mean of the true values, and NaN if those are constant.

    Examples
    --------
    >>> R2().score_values(np.array([1.0, 2.0, 3.0]), np.array([[1.0], [2.0], [4.0]])).tolist()
    [0.5]
    """

    bounds = None, 1.0
    phrase = "R²"
    in_target_units = False
    detects_signal = True

    @property
    def in_percent(self) -> bool:
        return True

    def score_values(self, y_true: FloatArray, y_pred: FloatArray) -> FloatArray:
        variance = y_true.var() if np.ptp(y_true) else np.nan
        return np.asarray(1 - _compute_mean_squared_errors(y_true, y_pred) / variance)

    def apply_margin(self, value: float, margin: float) -> tuple[float, float]:
        low_loss, high_loss = _apply_log_margin(1 - value, margin)
        return 1 - high_loss, 1 - low_loss

    def compute_standard_error(self, cv_score: float, target: Target) -> float:
        """Approximate the standard error by that of a mean square of normal errors."""
        return float((1 - np.clip(cv_score, 0, 1)) * np.sqrt(2 / len(target.values)))


class ErrorMetric(RegressionMetric):
    """Base class of the non-negative errors in the target's unit. Their intervals are symmetric in the logarithm."""

    higher_is_better = False
    bounds = 0.0, None

    def apply_margin(self, value: float, margin: float) -> tuple[float, float]:
        return _apply_log_margin(value, margin)


class RMSE(ErrorMetric):
    """The root mean squared error.

    Examples
    --------
    >>> RMSE().score_values(np.array([1.0, 2.0]), np.array([[2.0], [9.0]])).tolist()
    [5.0]
    """

    phrase = "RMSE"

    def score_values(self, y_true: FloatArray, y_pred: FloatArray) -> FloatArray:
        return np.sqrt(_compute_mean_squared_errors(y_true, y_pred))


class MAE(ErrorMetric):
    """The mean absolute error.

    Examples
    --------
    >>> MAE().score_values(np.array([1.0, 2.0]), np.array([[2.0], [9.0]])).tolist()
    [4.0]
    """

    phrase = "MAE"

    def score_values(self, y_true: FloatArray, y_pred: FloatArray) -> FloatArray:
        return np.asarray(abs(y_pred - y_true[:, None]).mean(axis=0))


class Spearman(RegressionMetric):
    """Spearman's rank correlation, in [-1, 1]. It is 0 if the predictions are constant, and NaN if the target is.

    Examples
    --------
    >>> Spearman().score_values(np.array([1.0, 2.0, 3.0]), np.array([[1.0], [9.0], [4.0]])).tolist()
    [0.5]
    """

    bounds = -1.0, 1.0
    phrase = "Spearman's correlation"
    in_target_units = False
    detects_signal = True

    def score_values(self, y_true: FloatArray, y_pred: FloatArray) -> FloatArray:
        mean_rank = (len(y_true) + 1) / 2
        true_ranks = rankdata(y_true) - mean_rank
        predicted_ranks = rankdata(y_pred, axis=0) - mean_rank
        predicted_sums = (predicted_ranks**2).sum(axis=0)
        predicted_sums[predicted_sums == 0] = 1.0
        return np.asarray(true_ranks @ predicted_ranks / np.sqrt(true_ranks @ true_ranks * predicted_sums))

    def apply_margin(self, value: float, margin: float) -> tuple[float, float]:
        """Apply `margin` on the scale of Fisher's z."""
        if abs(value) >= 1:
            return value, value
        z_margin = margin / (1 - value**2)
        return np.tanh(np.arctanh(value) - z_margin), np.tanh(np.arctanh(value) + z_margin)

    def compute_standard_error(self, cv_score: float, target: Target) -> float:
        return float((1 - np.clip(cv_score, 0, 1) ** 2) / np.sqrt(len(target.values)))


def _compute_mean_squared_errors(y_true: FloatArray, y_pred: FloatArray) -> FloatArray:
    errors = y_pred - y_true[:, None]
    return np.asarray(np.einsum("ij,ij->j", errors, errors) / len(y_true))


def _apply_log_margin(loss: float, margin: float) -> tuple[float, float]:
    """Return the interval ``exp(log(loss) ± margin / loss)``."""
    factor = np.exp(margin / loss) if loss > 0 else 1.0
    return loss / factor, loss * factor
