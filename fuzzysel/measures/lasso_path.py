"""The penalty at which each column enters the lasso path of a linear regression, by least angle regression.

The objective is half the mean squared error plus λ |β|₁. The path is linear between the events at which a column
enters or leaves the active set, so it is followed exactly, from one event to the next (Efron et al. 2004).

Only the active columns' rows of the Gram matrix are needed. One pass over the data computes the row of an entering
column together with those of the columns that are likely to enter next.
"""

from collections.abc import Iterator

import numpy as np

from fuzzysel.core.arrays import BoolArray, FloatArray, IntArray, compile_simd_kernel

_MIN_PENALTY = 1e-7  # the end of the path, as in scikit-learn's `lars_path`
# A correlation must approach λ at this rate, which that of a duplicate of an active column never does.
_MIN_APPROACH_RATE = 1e-9
_MIN_RESIDUAL_VARIANCE = 1e-13  # below it, a column is a linear combination of the active columns
_TIE_TOLERANCE = 1e-11  # entry points this close, relative to λ, are tied, and the lower column index wins
_EXTRAPOLATION_FACTOR = 0.999  # puts a column that never enters below all that do
_MAX_EVENTS_PER_COLUMN = 50  # ends a path that cycles between tied events
_GRAM_BLOCK_SIZE = 16  # rows of the Gram matrix that are computed in one pass
_MAX_FULL_GRAM_COLUMNS = 128  # up to this, the whole Gram matrix costs no more than a few blocks
_NO_COLUMN = -1
_NO_EVENT = 1e300  # the step to an event that does not occur; finite, as SIMD kernels require


def iter_lasso_entry_penalties(columns: FloatArray, target: FloatArray) -> Iterator[FloatArray]:
    """Follow the lasso path, and yield the entry penalties whenever a column enters for the first time.

    Parameters
    ----------
    columns : ndarray of shape (n_columns, n_rows)
        Standardised values.
    target : ndarray of shape (n_rows,)
        Standardised values.

    Yields
    ------
    entry_penalties : ndarray of shape (n_columns,)
        The λ at which each column first entered, or 0 if it has not. In the last array, a column that never
        entered has about its absolute covariance with the final residual.

    Examples
    --------
    >>> columns = np.array([[1.0, 1.0, -1.0, -1.0], [1.0, -1.0, 1.0, -1.0]])
    >>> *_, entry_penalties = iter_lasso_entry_penalties(columns, 0.6 * columns[0] - 0.8 * columns[1])
    >>> entry_penalties.round(6).tolist()
    [0.6, 0.8]
    """
    path = _LassoPath(columns, target)
    entry_penalties = np.zeros(len(columns))
    for _ in range(_MAX_EVENTS_PER_COLUMN * min(columns.shape)):
        column = path.advance_to_next_event()
        if column == _NO_COLUMN:
            break
        if path.is_active(column):
            path.drop_column(column)
        elif path.add_column(column) and not entry_penalties[column]:
            entry_penalties[column] = path.penalty
            yield entry_penalties
    extrapolated = _EXTRAPOLATION_FACTOR * np.minimum(abs(path.covariances), path.penalty)
    yield np.where(entry_penalties > 0, entry_penalties, extrapolated)


class _LassoPath:
    """The lasso's solution at one penalty, which moves along the path.

    Attributes
    ----------
    penalty : float
        The current λ.
    covariances : ndarray of shape (n_columns,)
        Each column's covariance with the residual. It is ±λ for an active column.
    """

    def __init__(self, columns: FloatArray, target: FloatArray) -> None:
        n_columns, n_rows = columns.shape
        self._columns = columns
        self.covariances = columns @ (target / n_rows)
        self.penalty = float(abs(self.covariances).max())
        self._can_enter = np.ones(n_columns, bool)
        self._entry_steps = np.empty(n_columns)  # the decrease in λ at which each column would enter
        self._gram_rows: dict[int, FloatArray] = {}

        # The first `_n_active` entries of these arrays describe the active columns, in order of entry.
        max_active = min(n_columns, n_rows)
        self._n_active = 0
        self._active = np.empty(max_active, np.intp)
        self._coefficients = np.empty(max_active)
        self._active_gram = np.empty((max_active, n_columns))
        self._cholesky = np.empty((max_active, max_active))

    def is_active(self, column: int) -> bool:
        """Return whether `column`, which `advance_to_next_event` returned, is in the active set."""
        return not self._can_enter[column]

    def advance_to_next_event(self) -> int:
        """Decrease λ until a column enters or leaves, and return its index, or `_NO_COLUMN` at the path's end."""
        self.penalty, column = _advance_solution(
            self._active[: self._n_active],
            self._active_gram,
            self._cholesky,
            self._can_enter,
            self.penalty,
            self._coefficients,
            self.covariances,
            self._entry_steps,
        )
        return column

    def add_column(self, column: int) -> bool:
        """Activate `column` and return True, unless it is collinear with the active columns. Then exclude it."""
        self._can_enter[column] = False
        index = self._n_active
        if index == len(self._active):
            return False
        if column not in self._gram_rows:
            self._compute_gram_rows(column)
        self._active[index] = column
        self._coefficients[index] = 0.0
        self._active_gram[index] = self._gram_rows[column]
        is_independent = _update_cholesky(self._active[: index + 1], self._active_gram, self._cholesky, index)
        self._n_active += is_independent
        return is_independent

    def drop_column(self, column: int) -> None:
        """Remove `column`, whose coefficient has reached 0, from the active set."""
        index = self._active[: self._n_active].tolist().index(column)
        for values in (self._active, self._coefficients, self._active_gram):
            values[index : self._n_active - 1] = values[index + 1 : self._n_active]
        self._n_active -= 1
        self._can_enter[column] = True
        _update_cholesky(self._active[: self._n_active], self._active_gram, self._cholesky, index)

    def _compute_gram_rows(self, column: int) -> None:
        """Store the Gram matrix's row for `column`, and those for the columns that are nearest to entering."""
        n_columns, n_rows = self._columns.shape
        if n_columns <= _MAX_FULL_GRAM_COLUMNS:
            self._gram_rows = dict(enumerate(self._columns @ self._columns.T / n_rows))
            return
        priorities = self._entry_steps.copy()
        priorities[list(self._gram_rows)] = np.inf
        priorities[column] = -np.inf
        block = np.argpartition(priorities, _GRAM_BLOCK_SIZE)[:_GRAM_BLOCK_SIZE]
        rows = (self._columns[block] / n_rows) @ self._columns.T
        self._gram_rows.update(zip(block.tolist(), rows, strict=True))


@compile_simd_kernel
def _update_cholesky(active: IntArray, active_gram: FloatArray, cholesky: FloatArray, start: int) -> bool:
    """Compute the rows from `start` of ``np.linalg.cholesky(active_gram[: len(active), active])``, in `cholesky`.

    Return whether the last column of `active` is linearly independent of the others.
    """
    residual = 1.0
    for row in range(start, len(active)):
        for column in range(row + 1):
            residual = active_gram[row, active[column]]
            for k in range(column):
                residual -= cholesky[row, k] * cholesky[column, k]
            if column < row:
                cholesky[row, column] = residual / cholesky[column, column]
        cholesky[row, row] = np.sqrt(max(residual, _MIN_RESIDUAL_VARIANCE))
    return residual > _MIN_RESIDUAL_VARIANCE


@compile_simd_kernel
def _advance_solution(
    active: IntArray,
    active_gram: FloatArray,
    cholesky: FloatArray,
    can_enter: BoolArray,
    penalty: float,
    coefficients: FloatArray,
    covariances: FloatArray,
    entry_steps: FloatArray,
) -> tuple[float, int]:
    """Move `coefficients` and `covariances` to the next event, fill `entry_steps`, and return its λ and column.

    As λ decreases by a step, with ``G = active_gram[: len(active)]``::

        direction = np.linalg.solve(G[:, active], np.sign(covariances[active]))
        coefficients += step * direction
        covariances -= step * direction @ G
    """
    n_active = len(active)
    n_columns = len(covariances)
    direction = np.empty(n_active)
    for row in range(n_active):
        residual = np.sign(covariances[active[row]])
        for k in range(row):
            residual -= cholesky[row, k] * direction[k]
        direction[row] = residual / cholesky[row, row]
    slopes = np.zeros(n_columns)
    for row in range(n_active - 1, -1, -1):
        weight = direction[row] / cholesky[row, row]
        direction[row] = weight
        for k in range(row):
            direction[k] -= cholesky[row, k] * weight
        for f in range(n_columns):
            slopes[f] += weight * active_gram[row, f]

    for f in range(n_columns):
        upper_rate = 1 - slopes[f]
        lower_rate = 1 + slopes[f]
        to_upper = (penalty - covariances[f]) / upper_rate if upper_rate > _MIN_APPROACH_RATE else _NO_EVENT
        to_lower = (penalty + covariances[f]) / lower_rate if lower_rate > _MIN_APPROACH_RATE else _NO_EVENT
        entry_steps[f] = max(min(to_upper, to_lower), 0.0) if can_enter[f] else _NO_EVENT

    step = max(penalty - _MIN_PENALTY, 0.0)
    event_column = _NO_COLUMN
    tolerance = _TIE_TOLERANCE * penalty
    for f in range(n_columns):
        if entry_steps[f] < step - tolerance:
            step = entry_steps[f]
            event_column = f
    for row in range(n_active):
        is_shrinking = direction[row] * covariances[active[row]] < 0
        if is_shrinking and abs(coefficients[row] / direction[row]) < step:
            step = abs(coefficients[row] / direction[row])
            event_column = active[row]

    for row in range(n_active):
        coefficients[row] += step * direction[row]
    for f in range(n_columns):
        covariances[f] -= step * slopes[f]
    return penalty - step, event_column
