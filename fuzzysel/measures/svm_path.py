"""One-vs-one support vector machines for every prefix of a feature ranking, by warm-started SMO.

For a pair of classes with signs ``y`` and kernel matrix ``K``, the signed dual coefficients ``b = y * alpha`` sum to 0,
and lie between ``lower = minimum(y * C, 0)`` and ``upper = maximum(y * C, 0)``. One iteration, as in libsvm (Fan, Chen
and Lin 2005), is::

    residuals = y - K @ b
    i = argmax(where(b < upper, residuals, -inf))
    differences = where(b > lower, residuals[i] - residuals, 0).clip(0)
    if differences.max() < TOLERANCE:
        break
    curvatures = K[i, i] + diag(K) - 2 * K[i]
    j = argmax(differences**2 / curvatures)
    step = min(differences[j] / curvatures[j], upper[i] - b[i], b[j] - lower[j])
    b[i] += step
    b[j] -= step

The constraints do not involve the features, so each prefix starts from the coefficients of the one before. Inner
products are sums over features, so a row of the Gram matrix is updated with the features added since its last use. Rows
that no iteration needs are never computed.
"""

from typing import NamedTuple

import numpy as np

from fuzzysel.core.arrays import CodeArray, FloatArray, IntArray, compile_simd_kernel

TOLERANCE = 1e-3  # libsvm's default `eps`
KERNEL_NAMES = ("linear", "rbf", "poly")  # a kernel's code is its index
POLYNOMIAL_DEGREE = 3
_LINEAR = KERNEL_NAMES.index("linear")
_RBF = KERNEL_NAMES.index("rbf")

_MIN_CURVATURE = 1e-12  # libsvm's `TAU`
_MAX_ITERATIONS = 10_000_000  # per pair and prefix
_BOUND_TOLERANCE = 1e-12  # a coefficient within this fraction of C of a bound is set to the bound
_ITERATIONS_PER_ROUND = 24  # with every row active; a smaller active set gets proportionally more
_MIN_BLAS_FEATURES = 32  # for this many added features, one matrix product is faster than updating rows
_INDEX_MASK = (1 << 16) - 1  # the bits of a sort key that hold a row index, which limits the rows of a pair
_MIN_KEY = np.iinfo(np.int64).min
_MAX_KEY = np.iinfo(np.int64).max
_MAX_EXPONENT = 50.0  # exp(-50) is lost in rounding
_N_SQUARINGS = 10


class _KernelMatrix(NamedTuple):
    """The kernel matrix of a pair's rows on the first `size` of `columns`, with rows that are computed on demand.

    `gram[row]` holds the inner products over `gram_sizes[row]` features. `values[row]` holds the kernel's values if
    `is_current[row]`. For the linear kernel, `values` and `gram` are the same memory.
    """

    columns: FloatArray
    gram: FloatArray
    gram_sizes: IntArray
    values: FloatArray
    is_current: IntArray
    squared_norms: FloatArray
    size: int
    kernel_code: int
    gamma: float


def compute_cache_bytes(class_sizes: IntArray, kernel: str) -> int:
    """Return the memory that `fit_svm_path` reserves for the matrices of the two largest classes."""
    n_matrices = 1 if kernel == "linear" else 2
    return n_matrices * 8 * _count_largest_pair(class_sizes) ** 2


def compute_path_bytes(class_sizes: IntArray, n_sizes: int) -> int:
    """Return the memory of the `SVMPath` for `n_sizes` prefixes."""
    n_classes = len(class_sizes)
    return 8 * n_sizes * n_classes * (int(class_sizes.sum()) + 2 * n_classes)


def _count_largest_pair(class_sizes: IntArray) -> int:
    return sum(sorted(class_sizes.tolist())[-2:])


class SVMPath(NamedTuple):
    """The machines of every prefix and pair of classes.

    Attributes
    ----------
    alphas : ndarray of shape (n_sizes, n_rows, n_classes)
        The non-negative multiplier of each row in the machine of its class against each other class.
    intercepts : ndarray of shape (n_sizes, n_classes, n_classes)
        The intercept of the margin of one class over another. It is antisymmetric.
    violations : ndarray of shape (n_sizes, n_classes, n_classes)
        The largest remaining violation of the optimality conditions, which is below `TOLERANCE`. It is symmetric.
    """

    alphas: FloatArray
    intercepts: FloatArray
    violations: FloatArray


def fit_svm_path(
    columns: FloatArray,
    class_sizes: IntArray,
    class_costs: FloatArray,
    sizes: IntArray,
    kernel: str,
    gammas: FloatArray,
) -> SVMPath | None:
    """Fit a one-vs-one support vector machine to `columns[:size]`, for each of `sizes`.

    Parameters
    ----------
    columns : ndarray of shape (n_features, n_rows)
        The rows are sorted by class. Two classes together have at most 65,536.
    class_sizes : ndarray of shape (n_classes,)
    class_costs : ndarray of shape (n_classes,)
        The upper bound of the multipliers in each class: `C` times the class weight.
    sizes : ndarray of shape (n_sizes,)
        Prefix lengths in ascending order.
    kernel : {"linear", "rbf", "poly"}
    gammas : ndarray of shape (n_sizes,)
        The kernel's coefficient for each prefix.

    Returns
    -------
    path : SVMPath or None
        None if a machine did not converge in 10 million iterations.

    Examples
    --------
    >>> columns = np.array([[0.0, 1.0, 3.0]])
    >>> path = fit_svm_path(columns, np.array([2, 1]), np.ones(2), np.array([1]), "linear", np.ones(1))
    >>> path.alphas[0].tolist(), float(path.intercepts[0, 0, 1])
    ([[0.0, 0.0], [0.0, 0.5], [0.5, 0.0]], 2.0)
    """
    n_classes = len(class_sizes)
    path = SVMPath(
        alphas=np.zeros((len(sizes), columns.shape[1], n_classes)),
        intercepts=np.zeros((len(sizes), n_classes, n_classes)),
        violations=np.zeros((len(sizes), n_classes, n_classes)),
    )
    gram_buffer = np.empty(_count_largest_pair(class_sizes) ** 2)
    value_buffer = gram_buffer if kernel == "linear" else np.empty_like(gram_buffer)
    class_starts = np.append(0, np.cumsum(class_sizes))
    has_converged = _fit_pairs(
        np.ascontiguousarray(columns),
        class_starts,
        class_costs,
        np.ascontiguousarray(sizes, np.intp),
        KERNEL_NAMES.index(kernel),
        gammas,
        gram_buffer,
        value_buffer,
        path,
    )
    return path if has_converged else None


@compile_simd_kernel
def _fit_pairs(
    columns: FloatArray,
    class_starts: IntArray,
    class_costs: FloatArray,
    sizes: IntArray,
    kernel_code: int,
    gammas: FloatArray,
    gram_buffer: FloatArray,
    value_buffer: FloatArray,
    path: SVMPath,
) -> bool:
    """Fill `path`, one pair of classes at a time. Return whether every machine converged."""
    for first in range(len(class_costs)):
        for second in range(first + 1, len(class_costs)):
            n_first = class_starts[first + 1] - class_starts[first]
            n_rows = n_first + class_starts[second + 1] - class_starts[second]
            rows = np.empty(n_rows, np.uint32)
            lower = np.empty(n_rows)
            upper = np.empty(n_rows)
            coefficients = np.empty(n_rows)
            squared_norms = np.empty(n_rows)
            gram_sizes = np.empty(n_rows, np.intp)
            is_current = np.empty(n_rows, np.intp)
            for row in range(n_rows):
                is_first = row < n_first
                rows[row] = class_starts[first] + row if is_first else class_starts[second] + row - n_first
                lower[row] = 0.0 if is_first else -class_costs[second]
                upper[row] = class_costs[first] if is_first else 0.0
                coefficients[row] = 0.0
                squared_norms[row] = 0.0
                gram_sizes[row] = 0
            pair_columns = np.empty((len(columns), n_rows))
            for feature in range(len(columns)):
                for row in range(n_rows):
                    pair_columns[feature, row] = columns[feature, rows[row]]
            gram = gram_buffer[: n_rows * n_rows].reshape((n_rows, n_rows))
            values = value_buffer[: n_rows * n_rows].reshape((n_rows, n_rows))

            for size_index in range(len(sizes)):
                matrix = _KernelMatrix(
                    pair_columns,
                    gram,
                    gram_sizes,
                    values,
                    is_current,
                    squared_norms,
                    sizes[size_index],
                    kernel_code,
                    gammas[size_index],
                )
                _add_features(matrix, sizes[size_index - 1] if size_index else 0)
                intercept, violation = _solve_dual(matrix, lower, upper, coefficients)
                if violation >= TOLERANCE:
                    return False
                path.intercepts[size_index, first, second] = intercept
                path.intercepts[size_index, second, first] = -intercept
                path.violations[size_index, first, second] = violation
                path.violations[size_index, second, first] = violation
                for row in range(n_rows):
                    other_class = second if row < n_first else first
                    path.alphas[size_index, rows[row], other_class] = abs(coefficients[row])
    return True


@compile_simd_kernel
def _add_features(matrix: _KernelMatrix, previous_size: int) -> None:
    """Update the squared norms of `matrix` from `previous_size` features to its size, and invalidate its rows."""
    columns = matrix.columns
    n_rows = columns.shape[1]
    for feature in range(previous_size, matrix.size):
        for row in range(n_rows):
            matrix.squared_norms[row] += columns[feature, row] * columns[feature, row]
    for row in range(n_rows):
        matrix.is_current[row] = 0
    if matrix.size - previous_size >= _MIN_BLAS_FEATURES:
        prefix = columns[: matrix.size]
        np.dot(prefix.T, prefix, matrix.gram)
        for row in range(n_rows):
            matrix.gram_sizes[row] = matrix.size


@compile_simd_kernel
def _compute_row(matrix: _KernelMatrix, row: int | np.intp) -> None:
    """Make `matrix.values[row]` current."""
    columns = matrix.columns
    n_rows = columns.shape[1]
    products = matrix.gram[row]
    start = matrix.gram_sizes[row]
    if start == 0:
        for other in range(n_rows):
            products[other] = 0.0
    # Add two features per load and store. If only one is left, the second has a factor of 0.
    for feature in range(start, matrix.size, 2):
        has_second = feature + 1 < matrix.size
        first_column = columns[feature]
        second_column = columns[feature + 1 if has_second else feature]
        first_factor = first_column[row]
        second_factor = second_column[row] if has_second else 0.0
        for other in range(n_rows):
            products[other] += first_factor * first_column[other] + second_factor * second_column[other]
    matrix.gram_sizes[row] = matrix.size
    matrix.is_current[row] = 1

    values = matrix.values[row]
    squared_norms = matrix.squared_norms
    squared_norm = squared_norms[row]
    if matrix.kernel_code == _RBF:
        for other in range(n_rows):
            squared_distance = squared_norm + squared_norms[other] - 2 * products[other]
            values[other] = _compute_negative_exponential(matrix.gamma * squared_distance)
    elif matrix.kernel_code != _LINEAR:
        for other in range(n_rows):
            values[other] = (matrix.gamma * products[other]) ** POLYNOMIAL_DEGREE


@compile_simd_kernel
def _compute_negative_exponential(exponent: float) -> float:
    """Return ``exp(-exponent)`` for a non-negative `exponent`, to within 1e-12. Unlike `exp`, it compiles to SIMD.

    It squares the Taylor polynomial of ``exp(-exponent / 1024)`` ten times.
    """
    x = (exponent if exponent < _MAX_EXPONENT else _MAX_EXPONENT) * -(0.5**_N_SQUARINGS)
    value = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24))))
    for _ in range(_N_SQUARINGS):
        value *= value
    return value


@compile_simd_kernel
def _subtract_rows(matrix: _KernelMatrix, factors: FloatArray, residuals: FloatArray) -> None:
    """Compute ``residuals -= K @ factors``, from the rows of the kernel matrix whose factor is not 0."""
    for row in range(len(factors)):
        factor = factors[row]
        if factor:
            if not matrix.is_current[row]:
                _compute_row(matrix, row)
            values = matrix.values[row]
            for other in range(len(residuals)):
                residuals[other] -= factor * values[other]


@compile_simd_kernel
def _compute_residuals(matrix: _KernelMatrix, upper: FloatArray, coefficients: FloatArray) -> FloatArray:
    """Return ``y - K @ coefficients``. The linear kernel uses the hyperplane, and needs no row of the matrix."""
    n_rows = len(coefficients)
    residuals = np.empty(n_rows)
    for row in range(n_rows):
        residuals[row] = 1.0 if upper[row] > 0 else -1.0
    if matrix.kernel_code != _LINEAR:
        _subtract_rows(matrix, coefficients, residuals)
        return residuals
    for feature in range(matrix.size):
        column = matrix.columns[feature]
        weight = 0.0
        for row in range(n_rows):
            weight += coefficients[row] * column[row]
        for row in range(n_rows):
            residuals[row] -= weight * column[row]
    return residuals


@compile_simd_kernel
def _solve_dual(
    matrix: _KernelMatrix, lower: FloatArray, upper: FloatArray, coefficients: FloatArray
) -> tuple[float, float]:
    """Optimise the feasible `coefficients` in place. Return the intercept and the largest remaining violation.

    Each round iterates on the active rows: those that libsvm's shrinking keeps. The stopping rule covers all rows.
    """
    n_rows = len(coefficients)
    residuals = _compute_residuals(matrix, upper, coefficients)
    active_rows = np.empty(n_rows, np.uint32)
    changes = np.empty(n_rows)
    n_iterations = 0
    while True:
        max_row, min_row = _find_extreme_rows(residuals, lower, upper, coefficients)
        max_residual = residuals[max_row]
        min_residual = residuals[min_row]
        if max_residual - min_residual < TOLERANCE or n_iterations >= _MAX_ITERATIONS:
            break
        n_active = 0
        for row in range(n_rows):
            may_increase = (coefficients[row] < upper[row]) & (residuals[row] > min_residual)
            may_decrease = (coefficients[row] > lower[row]) & (residuals[row] < max_residual)
            active_rows[n_active] = row
            n_active += may_increase | may_decrease
            changes[row] = 0.0
        rows = active_rows[:n_active]
        active_coefficients = _take_rows(coefficients, rows)
        n_iterations += _iterate_on_rows(
            matrix,
            rows,
            _take_rows(residuals, rows),
            _take_rows(lower, rows),
            _take_rows(upper, rows),
            active_coefficients,
        )
        for index in range(n_active):
            changes[rows[index]] = active_coefficients[index] - coefficients[rows[index]]
            coefficients[rows[index]] = active_coefficients[index]
        _subtract_rows(matrix, changes, residuals)

    free_total = 0.0
    n_free = 0
    for row in range(n_rows):
        if lower[row] < coefficients[row] < upper[row]:
            free_total += residuals[row]
            n_free += 1
    intercept = free_total / n_free if n_free else (max_residual + min_residual) / 2
    return intercept, max(max_residual - min_residual, 0.0)


@compile_simd_kernel
def _iterate_on_rows(
    matrix: _KernelMatrix,
    rows: CodeArray,
    residuals: FloatArray,
    lower: FloatArray,
    upper: FloatArray,
    coefficients: FloatArray,
) -> int:
    """Run one round of SMO on `rows`, to which the other arrays are restricted. Return the number of iterations."""
    n_active = len(rows)
    values = matrix.values
    is_current = matrix.is_current
    diagonal = _take_rows(matrix.squared_norms, rows)
    if matrix.kernel_code != _LINEAR:
        for index in range(n_active):
            is_rbf = matrix.kernel_code == _RBF
            diagonal[index] = 1.0 if is_rbf else (matrix.gamma * diagonal[index]) ** POLYNOMIAL_DEGREE
    first_values = np.empty(n_active)
    max_iterations = _ITERATIONS_PER_ROUND * len(values) // n_active
    for iteration in range(max_iterations):
        i, min_index = _find_extreme_rows(residuals, lower, upper, coefficients)
        max_residual = residuals[i]
        if max_residual - residuals[min_index] < TOLERANCE:
            return iteration + 1
        first_row = np.intp(rows[i])
        if not is_current[first_row]:
            _compute_row(matrix, first_row)
        for index in range(n_active):
            first_values[index] = values[first_row, rows[index]]

        first_diagonal = diagonal[i]
        best_key = _MIN_KEY
        for index in range(n_active):
            difference = max_residual - residuals[index]
            curvature = _compute_curvature(first_diagonal, diagonal[index], first_values[index])
            key = _make_sort_key(difference * abs(difference) / curvature, index)
            best_key = max(best_key, key if coefficients[index] > lower[index] else _MIN_KEY)
        j = best_key & _INDEX_MASK
        second_row = np.intp(rows[j])
        if not is_current[second_row]:
            _compute_row(matrix, second_row)

        curvature = _compute_curvature(first_diagonal, diagonal[j], first_values[j])
        max_step = min(upper[i] - coefficients[i], coefficients[j] - lower[j])
        step = min((max_residual - residuals[j]) / curvature, max_step)
        # A rounding error must not leave a coefficient free, since the free ones determine the intercept.
        coefficients[i] += step
        if upper[i] - coefficients[i] < _BOUND_TOLERANCE * (upper[i] - lower[i]):
            coefficients[i] = upper[i]
        coefficients[j] -= step
        if coefficients[j] - lower[j] < _BOUND_TOLERANCE * (upper[j] - lower[j]):
            coefficients[j] = lower[j]
        for index in range(n_active):
            residuals[index] -= step * (first_values[index] - values[second_row, rows[index]])
    return max_iterations


@compile_simd_kernel
def _compute_curvature(first_diagonal: float, second_diagonal: float, kernel_value: float) -> float:
    curvature = first_diagonal + second_diagonal - 2 * kernel_value
    return curvature if curvature > _MIN_CURVATURE else _MIN_CURVATURE


@compile_simd_kernel
def _find_extreme_rows(
    residuals: FloatArray, lower: FloatArray, upper: FloatArray, coefficients: FloatArray
) -> tuple[int, int]:
    """Return the row with the largest residual whose coefficient can increase, and the smallest that can decrease."""
    max_key = _MIN_KEY
    min_key = _MAX_KEY
    for row in range(len(residuals)):
        key = _make_sort_key(residuals[row], row)
        max_key = max(max_key, key if coefficients[row] < upper[row] else _MIN_KEY)
        min_key = min(min_key, key if coefficients[row] > lower[row] else _MAX_KEY)
    return max_key & _INDEX_MASK, min_key & _INDEX_MASK


@compile_simd_kernel
def _make_sort_key(value: float, index: int) -> int:
    """Return an integer that sorts as `value` does, with `index` in its last bits. Its maximum compiles to SIMD."""
    bits: int = np.float64(value).view(np.int64)  # type: ignore[assignment]
    ordered_bits = bits ^ (bits >> 63 & _MAX_KEY)
    return ordered_bits & ~_INDEX_MASK | index


@compile_simd_kernel
def _take_rows(values: FloatArray, rows: CodeArray) -> FloatArray:
    """Return ``values[rows]``, which numba is slow to compile."""
    taken = np.empty(len(rows))
    for index in range(len(rows)):
        taken[index] = values[rows[index]]
    return taken
