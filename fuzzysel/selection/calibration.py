"""Calibrating a classifier's scores to probabilities at the true class priors."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from fuzzysel.core.arrays import BoolArray, FloatArray, IntArray

_N_CALIBRATION_BLOCKS = 10  # splits are pooled into this many blocks, which bounds the number of fits
_FLOOR_BOUNDS = 1e-9, 0.1
_MAX_PROBABILITY = 1 + 1e-6  # a larger score is a margin, and not a probability with rounding error
_MIN_LOGIT_SCALE = 0.01  # so that constant scores do not divide by zero

# The precisions of weak normal priors, on a slope of 1, a floor of 1 / n_rows, and a lead and intercepts of 0.
# They keep the fit finite if the classes are perfectly separated or one is absent.
_LOG_FLOOR_PRECISION = 0.1
_LEAD_PRECISION = 1.0
_INTERCEPT_PRECISION = 0.05

_N_PRIOR_ITERATIONS = 100
_MIN_MEAN_PROBABILITY = 1e-100  # below this, a class is never predicted, as when it is excluded as rare


@dataclass(frozen=True)
class Calibration:
    """The mapping ``softmax(slope * z + intercepts + lead)`` from a classifier's scores to probabilities.

    ``z`` is a margin, or ``log(probability + floor)``. For the margins of two classes this is Platt scaling.

    Attributes
    ----------
    slope : float
    intercepts : list of length n_classes
    floor : float or None
        Added to probabilities, since a few zeros or extreme values would flatten the slope. None for margins.
    lead : float, default=0.0
        Added for the class with the highest score, if there are more than two classes. It makes the mean
        probability of that class equal the fraction of rows in which it is correct.

    Examples
    --------
    >>> calibration = Calibration(slope=1.0, intercepts=[0.0, 0.0], floor=None)
    >>> calibration.transform(np.array([[-1.0, 1.0]])).round(2).tolist()
    [[0.12, 0.88]]
    """

    slope: float
    intercepts: list[float]
    floor: float | None
    lead: float = 0.0

    @classmethod
    def fit(cls, scores: FloatArray, y_true: IntArray, optimistic_bias: bool = False) -> Self:
        """Fit the mapping by penalized maximum likelihood.

        Parameters
        ----------
        scores : ndarray of shape (n_rows, n_classes)
            Held-out probabilities or margins.
        y_true : ndarray of shape (n_rows,)
            Class indices.
        optimistic_bias : bool, default=False
            Whether the rows were also used to select the features. If so, the mapping may make probabilities
            less extreme, but not more.

        Returns
        -------
        calibration : Calibration
        """
        n_rows, n_classes = scores.shape
        are_margins = scores.min() < 0 or scores.max() > _MAX_PROBABILITY
        initial_logits = _compute_centered_logits(scores, None if are_margins else 1 / n_rows)
        logit_scale = max(float(initial_logits.std()), _MIN_LOGIT_SCALE)
        y_one_hot = np.eye(n_classes)[y_true]
        is_top_class = _compute_top_class_indicator(scores)

        # The parameters are the slope times `logit_scale`, the log floor, the lead and the intercepts.
        prior_means = np.array([logit_scale, -np.log(n_rows), 0.0, *np.zeros(n_classes)])
        intercept_precisions = np.full(n_classes, _INTERCEPT_PRECISION)
        precisions = np.array([logit_scale**-2, _LOG_FLOOR_PRECISION, _LEAD_PRECISION, *intercept_precisions])

        def compute_loss_and_gradient(params: FloatArray) -> tuple[float, FloatArray]:
            slope = params[0] / logit_scale
            floor = None if are_margins else np.exp(params[1])
            logits = _compute_centered_logits(scores, floor)
            log_probabilities = log_softmax(slope * logits + params[2] * is_top_class + params[3:], axis=1)
            residuals = np.exp(log_probabilities) - y_one_hot

            slope_gradient = (residuals * logits).sum() / logit_scale
            floor_gradient = 0.0 if floor is None else slope * floor * (residuals / (scores + floor)).sum()
            lead_gradient = (residuals * is_top_class).sum()
            gradient = np.array([slope_gradient, floor_gradient, lead_gradient, *residuals.sum(axis=0)])

            penalty_gradient = precisions * (params - prior_means)
            penalty = penalty_gradient @ (params - prior_means) / 2
            log_likelihood = (y_one_hot * log_probabilities).sum()
            return (penalty - log_likelihood) / n_rows, (gradient + penalty_gradient) / n_rows

        max_slope = logit_scale if optimistic_bias and not are_margins else None
        max_lead = None if n_classes > 2 and not optimistic_bias else 0
        intercept_bounds = [(None, None)] * n_classes
        bounds = [(0, max_slope), np.log(_FLOOR_BOUNDS).tolist(), (0, max_lead), *intercept_bounds]
        initial_params = np.append(0.0, prior_means[1:])
        solution = minimize(compute_loss_and_gradient, initial_params, jac=True, bounds=bounds, tol=1e-10)
        scaled_slope, log_floor, lead, *intercepts = solution.x.tolist()
        floor = None if are_margins else float(np.exp(log_floor))
        return cls(scaled_slope / logit_scale, intercepts, floor, lead)

    def transform(self, scores: FloatArray) -> FloatArray:
        """Convert `scores` to probabilities. Both have shape (n_rows, n_classes)."""
        logits = self.slope * _compute_centered_logits(scores, self.floor)
        logits = logits + self.lead * _compute_top_class_indicator(scores)
        return np.asarray(softmax(logits + self.intercepts, axis=1))


def cross_calibrate_scores(
    scores: FloatArray, y_true: IntArray, split_indices: IntArray, has_features: BoolArray
) -> FloatArray:
    """Convert each split's held-out scores to probabilities, calibrating on the other splits if there are any.

    Parameters
    ----------
    scores : ndarray of shape (n_rows, n_classes)
    y_true : ndarray of shape (n_rows,)
        Class indices.
    split_indices : ndarray of shape (n_rows,)
        The split that held out each row.
    has_features : ndarray of shape (n_rows,)
        Whether that split selected any feature. If not, the row's scores are meaningless and it gets the class priors.

    Returns
    -------
    probabilities : ndarray of shape (n_rows, n_classes)
    """
    block_indices = split_indices % _N_CALIBRATION_BLOCKS
    probabilities = np.empty(scores.shape)
    for block_index in np.unique(block_indices):
        is_test = block_indices == block_index
        is_train = is_test if is_test.all() else ~is_test
        probabilities[is_test] = np.bincount(y_true[is_train], minlength=scores.shape[1]) / is_train.sum()
        is_scored_test = is_test & has_features
        is_scored_train = is_train & has_features
        if is_scored_test.any() and is_scored_train.any():
            calibration = Calibration.fit(scores[is_scored_train], y_true[is_scored_train])
            probabilities[is_scored_test] = calibration.transform(scores[is_scored_test])
    return probabilities


def adjust_to_priors(
    probabilities: FloatArray, reference: FloatArray, class_priors: FloatArray
) -> FloatArray:
    """Reweight the classes so that the `reference` rows average `class_priors`. Odds ratios are unchanged.

    Parameters
    ----------
    probabilities : ndarray of shape (n_rows, n_classes)
    reference : ndarray of shape (n_reference_rows, n_classes)
        The same model's probabilities for a representative sample of rows.
    class_priors : ndarray of shape (n_classes,)

    Returns
    -------
    adjusted : ndarray of shape (n_rows, n_classes)
    """
    reference = np.maximum(reference, 1e-300)
    weights = np.ones(len(class_priors))
    for _ in range(_N_PRIOR_ITERATIONS):
        means = weights * (reference.T @ (1 / (reference @ weights))) / len(reference)
        updated_weights = weights * class_priors / means.clip(_MIN_MEAN_PROBABILITY)
        weights = np.where(means > _MIN_MEAN_PROBABILITY, updated_weights, weights)
    return np.asarray(probabilities * weights / (probabilities @ weights)[:, None])


def get_reported_classes(labels: IntArray, positive: int | None) -> IntArray:
    """Return the class whose probability each row reports: `positive` or, if that is None, its predicted class."""
    return labels if positive is None else np.full(len(labels), positive)


def get_reported_probabilities(
    probabilities: FloatArray, labels: IntArray, positive: int | None
) -> FloatArray:
    """Return each row's probability of the class that `get_reported_classes` gives."""
    return np.asarray(probabilities[np.arange(len(labels)), get_reported_classes(labels, positive)])


def _compute_top_class_indicator(scores: FloatArray) -> FloatArray:
    """Return 1 for each row's highest score, divided equally among ties, and 0 elsewhere."""
    is_highest = scores == scores.max(axis=1, keepdims=True)
    return np.asarray(is_highest / is_highest.sum(axis=1, keepdims=True))


def _compute_centered_logits(scores: FloatArray, floor: float | None) -> FloatArray:
    logits = scores if floor is None else np.log(scores + floor)
    return np.asarray(logits - logits.mean(axis=1, keepdims=True))
