"""Ridge logistic regression for every prefix of a feature ranking, by warm-started Newton iterations.

With a row of ones first in ``design``, the coefficients ``B`` of shape (n_classes, 1 + size) minimise::

    log_probabilities = log_softmax(B @ design, axis=0)
    loss = -(weights * log_probabilities[y, arange(n_rows)]).sum() + penalty / 2 * (B[:, 1:] ** 2).sum()

For two classes, the second row of ``B`` is fixed at 0, so there is one output instead of one per class. This is the
objective of scikit-learn's `LogisticRegression`.

The Hessian has ``(n_classes * size) ** 2`` entries, so conjugate gradients solve for each Newton step from products
with it. Their preconditioner is its block for each class, which for two classes is all of it. The blocks are factorised
again once the products since the last factorisation have cost as much as one. Wide subsets have no preconditioner.
"""

from math import exp, log, sqrt
from typing import NamedTuple

import numpy as np

from fuzzysel.core.arrays import FloatArray, IntArray, compile_simd_kernel

_TOLERANCE = 1e-8  # of the last step's squared Newton decrement, relative to the loss
_MAX_NEWTON_STEPS = 200
_MAX_CG_ITERATIONS = 500  # per Newton step
_CG_TOLERANCE = 1e-2  # of the squared norm of the residual, relative to that of the gradient
_MAX_HALVINGS = 40  # of a step, in the line search
_SUFFICIENT_DECREASE = 1e-4  # Armijo's constant
_MAX_FACTORIZED_SIZE = 400
_FEATURES_PER_PRODUCT = 6  # factorising costs one Hessian product for about this many features
_MIN_RELATIVE_PIVOT = 1e-12


class _Problem(NamedTuple):
    """The objective for one prefix. `design` has shape (1 + size, n_rows)."""

    design: FloatArray
    y: IntArray
    weights: FloatArray
    penalty: float


def fit_logistic_path(
    columns: FloatArray, y: IntArray, n_classes: int, weights: FloatArray, penalty: float, sizes: IntArray
) -> FloatArray:
    """Fit a ridge logistic regression to `columns[:size]`, for each of `sizes`.

    Parameters
    ----------
    columns : ndarray of shape (n_features, n_rows)
        Standardised features.
    y : ndarray of shape (n_rows,)
        Class indices.
    n_classes : int
    weights : ndarray of shape (n_rows,)
    penalty : float
        The L2 penalty on the slopes, which is positive.
    sizes : ndarray of shape (n_sizes,)
        Prefix lengths in ascending order.

    Returns
    -------
    coefficients : ndarray of shape (n_sizes, n_classes, 1 + n_features)
        The intercept and the slopes of each class's logit. Slopes beyond a prefix are 0.

    Examples
    --------
    >>> columns = np.array([[-1.0, -1.0, 1.0, 1.0]])
    >>> coefficients = fit_logistic_path(columns, np.array([0, 0, 1, 1]), 2, np.ones(4), 1.0, np.array([1]))
    >>> round(float(coefficients[0, 0, 1]), 3)
    -1.043
    """
    design = np.ones((1 + len(columns), len(y)))
    design[1:] = columns
    y = np.ascontiguousarray(y, np.intp)
    n_outputs = n_classes if n_classes > 2 else 1
    path = np.zeros((len(sizes), n_classes, len(design)))
    for size_index, size in enumerate(sizes.tolist()):
        coefficients = path[max(size_index - 1, 0), :n_outputs, : 1 + size].copy()
        _minimize_loss(_Problem(design[: 1 + size], y, weights, float(penalty)), coefficients)
        path[size_index, :n_outputs, : 1 + size] = coefficients
    return path


@compile_simd_kernel
def _minimize_loss(problem: _Problem, coefficients: FloatArray) -> None:
    """Optimise `coefficients`, of shape (n_outputs, 1 + size), in place."""
    n_outputs, n_terms = coefficients.shape
    n_rows = len(problem.y)
    probabilities = np.empty((n_outputs, n_rows))
    errors = np.empty((n_outputs, n_rows))
    gradient = np.empty((n_outputs, n_terms))
    step = np.empty((n_outputs, n_terms))
    can_factorize = n_terms <= min(n_rows, _MAX_FACTORIZED_SIZE)
    factors = np.empty((n_outputs, n_terms if can_factorize else 0, n_terms))
    n_products = n_terms  # since the last factorisation; the first step is due one
    loss = _compute_loss(problem, coefficients, probabilities)
    for _ in range(_MAX_NEWTON_STEPS):
        for output in range(n_outputs):
            for row in range(n_rows):
                errors[output, row] = problem.weights[row] * (
                    probabilities[output, row] - (problem.y[row] == output)
                )
        _compute_penalized_sums(problem, errors, coefficients, gradient)
        if can_factorize and n_products >= n_terms // _FEATURES_PER_PRODUCT:
            _factorize_blocks(problem, probabilities, factors)
            n_products = 0
        n_iterations, decrement = _solve_newton_step(problem, probabilities, factors, gradient, step)
        n_products += n_iterations

        _add_multiple(coefficients, -1.0, step)
        if decrement <= _TOLERANCE * loss:
            return
        step_length = 1.0
        previous_loss = loss
        for _halving in range(_MAX_HALVINGS):
            loss = _compute_loss(problem, coefficients, probabilities)
            if loss <= previous_loss - _SUFFICIENT_DECREASE * step_length * decrement:
                break
            step_length /= 2
            _add_multiple(coefficients, step_length, step)
        else:
            return  # no step lowers the loss by more than its rounding error


@compile_simd_kernel
def _compute_loss(problem: _Problem, coefficients: FloatArray, probabilities: FloatArray) -> float:
    """Return the loss at `coefficients`, and write the `probabilities` of shape (n_outputs, n_rows)."""
    n_outputs, n_terms = coefficients.shape
    logits = np.dot(coefficients, problem.design, probabilities)
    loss = 0.0
    for row in range(len(problem.y)):
        label = problem.y[row]
        if n_outputs == 1:
            logit = logits[0, row]
            odds = exp(-abs(logit))  # of the less probable class
            probabilities[0, row] = (1.0 if logit > 0 else odds) / (1 + odds)
            loss += problem.weights[row] * (log(1 + odds) + max(logit if label else -logit, 0.0))
            continue
        max_logit = logits[0, row]
        for output in range(n_outputs):
            max_logit = max(max_logit, logits[output, row])
        true_logit = logits[label, row]
        total = 0.0
        for output in range(n_outputs):
            probabilities[output, row] = exp(logits[output, row] - max_logit)
            total += probabilities[output, row]
        for output in range(n_outputs):
            probabilities[output, row] /= total
        loss += problem.weights[row] * (log(total) + (max_logit - true_logit))
    for output in range(n_outputs):
        for term in range(1, n_terms):
            loss += problem.penalty / 2 * coefficients[output, term] * coefficients[output, term]
    return loss


@compile_simd_kernel
def _compute_penalized_sums(
    problem: _Problem, row_values: FloatArray, coefficients: FloatArray, out: FloatArray
) -> None:
    """Compute ``out[:] = row_values @ design.T``, and add the penalty times the slopes in `coefficients`."""
    np.dot(row_values, problem.design.T, out)
    for output in range(len(out)):
        for term in range(1, out.shape[1]):
            out[output, term] += problem.penalty * coefficients[output, term]


@compile_simd_kernel
def _solve_newton_step(
    problem: _Problem, probabilities: FloatArray, factors: FloatArray, residual: FloatArray, step: FloatArray
) -> tuple[int, float]:
    """Solve ``hessian @ step = residual`` approximately, by conjugate gradients, which overwrite `residual`.

    Return the number of iterations, and the squared Newton decrement ``step @ hessian @ step``.
    """
    n_outputs, n_terms = step.shape
    n_rows = len(problem.y)
    direction = np.empty((n_outputs, n_terms))
    preconditioned = np.empty((n_outputs, n_terms))
    product = np.empty((n_outputs, n_terms))
    logit_changes = np.empty((n_outputs, n_rows))
    mean_changes = np.empty(n_rows)
    for output in range(n_outputs):
        for term in range(n_terms):
            step[output, term] = 0.0
    _apply_preconditioner(factors, residual, direction)
    squared_norm = _compute_inner_product(residual, direction)
    max_squared_norm = _CG_TOLERANCE * squared_norm
    decrement = 0.0
    n_iterations = 0
    while squared_norm > max_squared_norm and n_iterations < _MAX_CG_ITERATIONS:
        n_iterations += 1
        np.dot(direction, problem.design, logit_changes)
        for row in range(n_rows):
            mean_changes[row] = 0.0
        for output in range(n_outputs):
            for row in range(n_rows):
                mean_changes[row] += probabilities[output, row] * logit_changes[output, row]
        for output in range(n_outputs):
            for row in range(n_rows):
                centered_change = logit_changes[output, row] - mean_changes[row]
                logit_changes[output, row] = (
                    problem.weights[row] * probabilities[output, row] * centered_change
                )
        _compute_penalized_sums(problem, logit_changes, direction, product)
        curvature = _compute_inner_product(direction, product)
        if curvature <= 0:  # only by rounding, when the gradient is 0
            break

        length = squared_norm / curvature
        decrement += length * squared_norm
        _add_multiple(step, length, direction)
        _add_multiple(residual, -length, product)
        _apply_preconditioner(factors, residual, preconditioned)
        previous_squared_norm = squared_norm
        squared_norm = _compute_inner_product(residual, preconditioned)
        _add_multiple(preconditioned, squared_norm / previous_squared_norm, direction)
        direction, preconditioned = preconditioned, direction
    return n_iterations, decrement


@compile_simd_kernel
def _factorize_blocks(problem: _Problem, probabilities: FloatArray, factors: FloatArray) -> None:
    """Write the Cholesky factor of each output's block of the Hessian to the lower triangles of `factors`."""
    n_terms, n_rows = problem.design.shape
    weighted_design = np.empty((n_terms, n_rows))
    curvatures = np.empty(n_rows)
    for output in range(len(factors)):
        for row in range(n_rows):
            curvatures[row] = (
                problem.weights[row] * probabilities[output, row] * (1 - probabilities[output, row])
            )
        for term in range(n_terms):
            for row in range(n_rows):
                weighted_design[term, row] = curvatures[row] * problem.design[term, row]
        factor = factors[output]
        np.dot(weighted_design, problem.design.T, factor)
        for i in range(n_terms):
            if i:
                factor[i, i] += problem.penalty
            min_pivot = _MIN_RELATIVE_PIVOT * (factor[i, i] + problem.penalty)
            for j in range(i + 1):
                value = factor[i, j]
                for k in range(j):
                    value -= factor[i, k] * factor[j, k]
                factor[i, j] = value / factor[j, j] if j < i else sqrt(max(value, min_pivot))


@compile_simd_kernel
def _apply_preconditioner(factors: FloatArray, residual: FloatArray, out: FloatArray) -> None:
    """Solve with each output's block, or copy `residual` if `factors` is empty. Then centre `out` over the classes.

    Adding one vector to the coefficients of every class changes only the penalty, so the solution's sum is 0.
    """
    n_outputs, n_terms = out.shape
    n_factorized = factors.shape[1]
    for output in range(n_outputs):
        for i in range(n_terms):
            out[output, i] = residual[output, i]
        for i in range(n_factorized):
            value = out[output, i]
            for k in range(i):
                value -= factors[output, i, k] * out[output, k]
            out[output, i] = value / factors[output, i, i]
        for i in range(n_factorized - 1, -1, -1):
            value = out[output, i] / factors[output, i, i]
            out[output, i] = value
            for k in range(i):
                out[output, k] -= factors[output, i, k] * value
    if n_outputs > 1:
        for term in range(n_terms):
            total = 0.0
            for output in range(n_outputs):
                total += out[output, term]
            for output in range(n_outputs):
                out[output, term] -= total / n_outputs


@compile_simd_kernel
def _compute_inner_product(first: FloatArray, second: FloatArray) -> float:
    total = 0.0
    for output in range(len(first)):
        for term in range(first.shape[1]):
            total += first[output, term] * second[output, term]
    return total


@compile_simd_kernel
def _add_multiple(out: FloatArray, factor: float, values: FloatArray) -> None:
    """Compute ``out += factor * values``, which numba is slow to compile."""
    for output in range(len(out)):
        for term in range(out.shape[1]):
            out[output, term] += factor * values[output, term]
