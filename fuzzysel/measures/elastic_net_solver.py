"""An active-set Newton method for an elastic-net logistic or linear regression at one penalty.

While no coefficient changes its sign, the objective is smooth. So each iteration fixes the signs, and solves for the
Newton step by conjugate gradients, which need no Hessian matrix. A coefficient that reaches 0 on the way stays there
until the next iteration.

Weights are flat: that of design column j and output c is ``weights[j * n_outputs + c]``. Column 0 is not penalised.

>>> design, y = np.array([[1.0, 1.0, 1.0, 1.0], [1.0, 1.0, -1.0, -1.0]]), np.array([[3.0, 3.0, 1.0, 1.0]])
>>> weights = np.zeros(2)
>>> minimize_elastic_net(design, y, False, 0.25, 0.5, 1e-9, weights, np.empty((1, 4)))
>>> weights.round(6).tolist()
[2.0, 0.5]
"""

from math import exp
from typing import NamedTuple

import numpy as np

from fuzzysel.core.arrays import BoolArray, FloatArray, compile_simd_kernel

_MAX_NEWTON_ITERATIONS = 100
_MAX_CG_ITERATIONS_PER_WEIGHT = 10  # exact arithmetic needs one, and rounding errors and restarts need more
_MAX_STEP_HALVINGS = 60
_CG_REDUCTION = (
    0.03  # a logistic regression's Newton system is solved until its residual falls by this factor
)
_MAX_SLOPE_RATIO = (
    0.5  # a step is too long if the objective rises at its end at this fraction of the first descent
)
_MIN_CURVATURE = 1e-12  # keeps a step finite along collinear columns


class _Objective(NamedTuple):
    """The smooth part of the objective: the mean loss plus the L2 penalty."""

    design: FloatArray
    targets: FloatArray
    is_logistic: bool
    l2_penalty: float


@compile_simd_kernel
def minimize_elastic_net(
    design: FloatArray,
    targets: FloatArray,
    is_logistic: bool,
    l1_penalty: float,
    l2_penalty: float,
    tolerance: float,
    weights: FloatArray,
    residuals: FloatArray,
) -> None:
    """Minimise the mean loss plus `l1_penalty` |β|₁ + `l2_penalty` |β|² / 2, in place.

    Parameters
    ----------
    design : ndarray of shape (n_columns, n_rows)
        The intercept's column, then the features.
    targets : ndarray of shape (n_outputs, n_rows)
        Class indicators or continuous values. Two classes have one output.
    is_logistic : bool
        Whether the loss is the negative log-likelihood of the classes. Otherwise it is half the squared error.
    l1_penalty, l2_penalty : float
    tolerance : float
        The largest absolute subgradient at a solution.
    weights : ndarray of shape (n_columns * n_outputs,)
        The starting point, which is overwritten with the solution.
    residuals : ndarray of shape (n_outputs, n_rows)
        Overwritten with the solution's predictions minus `targets`.
    """
    objective = _Objective(design, targets, is_logistic, l2_penalty)
    n_weights = len(weights)
    predictions = np.empty(targets.shape)
    gradient = np.empty(n_weights)
    signs = np.empty(n_weights)  # 0 for an intercept, and for a coefficient that stays at 0
    descent = np.empty(n_weights)  # the direction of steepest descent
    is_free = np.empty(n_weights, np.bool_)
    _compute_gradient(objective, weights, predictions, residuals, gradient)
    for _ in range(_MAX_NEWTON_ITERATIONS):
        for k in range(n_weights):
            is_intercept = k < len(targets)
            is_free[k] = is_intercept or weights[k] != 0 or abs(gradient[k]) > l1_penalty
            is_positive = weights[k] > 0 if weights[k] != 0 else gradient[k] < 0
            signs[k] = 0.0 if is_intercept or not is_free[k] else 1.0 if is_positive else -1.0
            descent[k] = -gradient[k] - l1_penalty * signs[k] if is_free[k] else 0.0
        error = _compute_max_norm(descent)
        if error <= tolerance:
            return
        step_tolerance = max(tolerance / 2, _CG_REDUCTION * error * is_logistic)
        step = _solve_newton_step(objective, predictions, weights, signs, descent, step_tolerance, is_free)

        max_slope = _MAX_SLOPE_RATIO * _compute_dot(descent, step)
        _add_scaled(weights, 1.0, step)
        fraction = 1.0
        for _ in range(_MAX_STEP_HALVINGS):
            _compute_gradient(objective, weights, predictions, residuals, gradient)
            if _compute_dot(gradient, step) + l1_penalty * _compute_dot(signs, step) <= max_slope:
                break
            fraction /= 2
            _add_scaled(weights, -fraction, step)


@compile_simd_kernel
def _solve_newton_step(
    objective: _Objective,
    predictions: FloatArray,
    weights: FloatArray,
    signs: FloatArray,
    descent: FloatArray,
    tolerance: float,
    is_free: BoolArray,
) -> FloatArray:
    """Solve ``hessian @ step = descent`` for the weights in `is_free`, such that `weights` + step keeps its `signs`.

    A weight that reaches 0 is removed from `is_free`, and the conjugate gradients restart.
    """
    n_weights = len(weights)
    step = np.zeros(n_weights)
    remainder = descent.copy()
    direction = descent.copy()
    product = np.empty(n_weights)
    outputs = np.empty(predictions.shape)
    for _ in range(_MAX_CG_ITERATIONS_PER_WEIGHT * n_weights):
        _compute_hessian_product(objective, predictions, direction, is_free, outputs, product)
        squared_norm = _compute_dot(remainder, remainder)
        curvature = max(_compute_dot(direction, product), _MIN_CURVATURE * _compute_dot(direction, direction))
        length = squared_norm / curvature
        blocking_index = -1
        for k in range(n_weights):
            if signs[k] * direction[k] < 0 and -(weights[k] + step[k]) / direction[k] < length:
                length = -(weights[k] + step[k]) / direction[k]
                blocking_index = k
        _add_scaled(step, length, direction)
        _add_scaled(remainder, -length, product)
        if blocking_index >= 0:
            step[blocking_index] = -weights[blocking_index]
            remainder[blocking_index] = 0.0
            is_free[blocking_index] = False
        if _compute_max_norm(remainder) <= tolerance:
            break
        momentum = 0.0 if blocking_index >= 0 else _compute_dot(remainder, remainder) / squared_norm
        for k in range(n_weights):
            direction[k] = remainder[k] + momentum * direction[k]
    return step


@compile_simd_kernel
def _compute_gradient(
    objective: _Objective,
    weights: FloatArray,
    predictions: FloatArray,
    residuals: FloatArray,
    gradient: FloatArray,
) -> None:
    """Write the `predictions`, `residuals` and `gradient` of `objective` at `weights`."""
    n_outputs, n_rows = predictions.shape
    _compute_linear_outputs(objective.design, weights, predictions)
    if objective.is_logistic and n_outputs == 1:
        for i in range(n_rows):
            predictions[0, i] = 1 / (1 + exp(-predictions[0, i]))
    elif objective.is_logistic:
        for i in range(n_rows):
            max_logit = predictions[0, i]
            for c in range(1, n_outputs):
                max_logit = max(max_logit, predictions[c, i])
            total = 0.0
            for c in range(n_outputs):
                predictions[c, i] = exp(predictions[c, i] - max_logit)
                total += predictions[c, i]
            for c in range(n_outputs):
                predictions[c, i] *= 1 / total
    for c in range(n_outputs):
        for i in range(n_rows):
            residuals[c, i] = predictions[c, i] - objective.targets[c, i]
    for k in range(len(weights)):
        gradient[k] = _compute_partial_derivative(objective, residuals, weights, k)


@compile_simd_kernel
def _compute_hessian_product(
    objective: _Objective,
    predictions: FloatArray,
    direction: FloatArray,
    is_free: BoolArray,
    outputs: FloatArray,
    product: FloatArray,
) -> None:
    """Write the Hessian of `objective` times `direction` into `product`, with 0 outside `is_free`.

    A change u in the logits changes the probabilities p by ``p * (u - (p * u).sum(axis=0))``. `outputs` is a buffer.
    """
    n_outputs, n_rows = predictions.shape
    _compute_linear_outputs(objective.design, direction, outputs)
    if objective.is_logistic:
        means = np.zeros(n_rows)
        for c in range(n_outputs):
            for i in range(n_rows):
                means[i] += predictions[c, i] * outputs[c, i]
        for c in range(n_outputs):
            for i in range(n_rows):
                outputs[c, i] = predictions[c, i] * (outputs[c, i] - means[i])
    for k in range(len(direction)):
        product[k] = _compute_partial_derivative(objective, outputs, direction, k) if is_free[k] else 0.0


@compile_simd_kernel
def _compute_linear_outputs(design: FloatArray, weights: FloatArray, outputs: FloatArray) -> None:
    """Compute ``outputs[:] = weights.reshape(len(design), -1).T @ design``, skipping weights of 0."""
    n_outputs, n_rows = outputs.shape
    for c in range(n_outputs):
        for i in range(n_rows):
            outputs[c, i] = 0.0
        for j in range(len(design)):
            weight = weights[j * n_outputs + c]
            for i in range(n_rows if weight != 0 else 0):
                outputs[c, i] += weight * design[j, i]


@compile_simd_kernel
def _compute_partial_derivative(
    objective: _Objective, residuals: FloatArray, weights: FloatArray, index: int
) -> float:
    """Compute the derivative of `objective` by ``weights[index]``, from the `residuals` at `weights`."""
    n_outputs, n_rows = residuals.shape
    j = index // n_outputs
    c = index % n_outputs
    total = 0.0
    for i in range(n_rows):
        total += objective.design[j, i] * residuals[c, i]
    return float(total / n_rows + objective.l2_penalty * weights[index] * (j > 0))


@compile_simd_kernel
def _compute_dot(first: FloatArray, second: FloatArray) -> float:
    total = 0.0
    for k in range(len(first)):
        total += first[k] * second[k]
    return total


@compile_simd_kernel
def _compute_max_norm(values: FloatArray) -> float:
    norm = 0.0
    for k in range(len(values)):
        norm = max(norm, abs(values[k]))
    return norm


@compile_simd_kernel
def _add_scaled(total: FloatArray, factor: float, values: FloatArray) -> None:
    for k in range(len(total)):
        total[k] += factor * values[k]
