"""The penalty at which each feature enters the regularisation path of an elastic-net logistic or linear regression.

The objective is glmnet's: the mean negative log-likelihood plus λ (α |β|₁ + (1 − α) |β|² / 2), with unpenalised
intercepts. A coefficient becomes non-zero where its gradient reaches the threshold α λ. So λ decreases in steps, only
the features that have exceeded the threshold are fitted, and an entry point is interpolated between two steps.
"""

from collections.abc import Iterator

import numpy as np

from fuzzysel.core.arrays import FloatArray
from fuzzysel.core.targets import ContinuousTarget, Target
from fuzzysel.measures.elastic_net_solver import minimize_elastic_net

_STEP_RATIO = 0.9  # each threshold over the previous one
_MIN_THRESHOLD_RATIO = 1e-3  # the last threshold over the first
_MIN_THRESHOLD = 1e-9  # ends the path at once if every gradient is 0 up to rounding
# A gradient must exceed the threshold by this fraction, which a duplicate of an active feature never does.
_ENTRY_MARGIN = 1e-3
_TIE_TOLERANCE = 1e-9  # entry points this close, relatively, are tied, and the lower feature index wins
_GRADIENT_TOLERANCE = _ENTRY_MARGIN / 10  # the solver's error in a gradient, relative to the threshold
_MAX_COMPRESSED_FEATURES = 512  # with more, decomposing the Gram matrix can cost more than a short path


def iter_entry_penalties(columns: FloatArray, target: Target, l1_ratio: float) -> Iterator[FloatArray]:
    """Follow the regularisation path, and yield the entry penalties after each step.

    Parameters
    ----------
    columns : ndarray of shape (n_features, n_rows)
        Standardised values.
    target : Target
        Classes give a logistic regression. Continuous values, which must be standardised, give a linear one.
    l1_ratio : float
        α, in (0, 1].

    Yields
    ------
    entry_penalties : ndarray of shape (n_features,)
        The λ at which each feature entered, or 0 if it has not. In the last array, a feature that never entered
        has the λ at which the threshold would equal its gradient.
    """
    model = _ActiveSetModel(columns, target, l1_ratio)
    entry_penalties = np.zeros(len(columns))
    gradients = model.compute_gradient_norms()
    threshold = gradients.max()
    final_threshold = max(_MIN_THRESHOLD_RATIO * threshold, _MIN_THRESHOLD)
    while threshold > final_threshold:
        previous_threshold = threshold
        previous_slack = np.maximum(previous_threshold - gradients, 0)
        threshold = previous_threshold * _STEP_RATIO
        entry_thresholds = np.zeros(len(columns))
        while True:  # activate one feature at a time, until none exceeds the threshold
            model.fit(threshold)
            gradients = model.compute_gradient_norms()
            excess = gradients - threshold
            excess[model.active] = 0
            violators = np.flatnonzero(excess > _ENTRY_MARGIN * threshold)
            if not len(violators):
                break
            step = previous_threshold - threshold
            crossings = threshold + step * excess[violators] / (excess[violators] + previous_slack[violators])
            earliest = int(np.argmax(crossings >= crossings.max() * (1 - _TIE_TOLERANCE)))
            entry_thresholds[violators[earliest]] = crossings[earliest]
            model.add_feature(violators[earliest])
        model.drop_zero_features()
        new_features = model.active[entry_penalties[model.active] == 0]
        entry_penalties[new_features] = entry_thresholds[new_features] / l1_ratio
        yield entry_penalties
    extrapolated = np.minimum(gradients, threshold * (1 - _ENTRY_MARGIN)) / l1_ratio
    yield np.where(entry_penalties > 0, entry_penalties, extrapolated)


def _compress_rows(columns: FloatArray, y: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Replace the rows by ``n_features + 1`` rows with the same mean products, and so the same squared loss."""
    covariances = columns @ y
    gram = np.block([[columns @ columns.T, covariances[:, None]], [covariances, y @ y]]) / len(y)
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    compressed = np.ascontiguousarray(eigenvectors * np.sqrt(eigenvalues.clip(0) * len(gram)))
    return compressed[:-1], compressed[-1]


class _ActiveSetModel:
    """An elastic-net regression on a subset of the features.

    Attributes
    ----------
    active : ndarray of shape (n_active,)
        Indices of the fitted features.
    weights : ndarray of shape (1 + n_active, n_outputs)
        The intercepts, then the coefficients. More than two classes have one output each, and otherwise there is one.
    """

    def __init__(self, columns: FloatArray, target: Target, l1_ratio: float) -> None:
        n_features, n_rows = columns.shape
        self._is_logistic = not isinstance(target, ContinuousTarget)
        if self._is_logistic:
            indicators = (target.values == np.arange(target.values.max() + 1)[:, None]).astype(np.float64)
            fitted_classes = slice(1 if len(indicators) == 2 else 0, None)
            priors = indicators.mean(axis=1)
            self._targets = indicators[fitted_classes]
            self._residuals = priors[fitted_classes, None] - self._targets
            self.weights = np.log(priors / priors[0])[None, fitted_classes].copy()
        else:
            y = target.values
            if n_features <= _MAX_COMPRESSED_FEATURES and n_rows > 2 * n_features:
                columns, y = _compress_rows(columns, y)
            self._targets = y[None].copy()
            self._residuals = -self._targets
            self.weights = np.zeros((1, 1))
        self._columns = columns
        # The intercept's column, then the active columns. A linear regression on centred values has no intercept.
        self._design = np.full((1, columns.shape[1]), float(self._is_logistic))
        self._l2_over_l1 = (1 - l1_ratio) / l1_ratio
        self.active = np.empty(0, np.intp)

    def add_feature(self, feature: int) -> None:
        self.active = np.concatenate([self.active, [feature]])
        self.weights = np.concatenate([self.weights, np.zeros((1, len(self._targets)))])
        self._design = np.concatenate([self._design, self._columns[feature : feature + 1]])

    def drop_zero_features(self) -> None:
        is_retained = self.weights.any(axis=1)
        is_retained[0] = True
        if not is_retained.all():
            self.active = self.active[is_retained[1:]]
            self.weights = self.weights[is_retained]
            self._design = self._design[is_retained]

    def compute_gradient_norms(self) -> FloatArray:
        """Compute each feature's largest absolute gradient of the loss, over the outputs."""
        norms: FloatArray = abs(self._residuals @ self._columns.T).max(axis=0) / self._columns.shape[1]
        return norms

    def fit(self, l1_penalty: float) -> None:
        """Minimise the objective at α λ = `l1_penalty`, starting from the current weights."""
        minimize_elastic_net(
            self._design,
            self._targets,
            self._is_logistic,
            l1_penalty,
            self._l2_over_l1 * l1_penalty,
            _GRADIENT_TOLERANCE * l1_penalty,
            self.weights.reshape(-1),
            self._residuals,
        )
