"""Maji's fuzzy partitions into low, medium and high (eqs. 37-40), and their joint frequencies (eqs. 19-20).

Memberships take three times the memory of the data, so for a large table the kernels compute them on demand.
"""

import numpy as np

from fuzzysel.core.arrays import CodeArray, FloatArray, IntArray, compile_simd_kernel

RELATIVE_TOLERANCE = (
    1e-9  # a value this close to a centre or a cut point, as a fraction of the range, equals it
)
_CENTRE, _RADIUS = range(2)  # the rows of a feature's `sets`
_LOW, _MEDIUM, _HIGH = range(3)  # the columns of a feature's `sets`
_TILE_SIZE = 1024  # rows whose memberships are computed at a time

# Kernels keep small vectors in tuples, which need no allocation.
FloatTriple = tuple[float, float, float]
FloatTable3x3 = tuple[FloatTriple, FloatTriple, FloatTriple]


@compile_simd_kernel
def fit_fuzzy_sets(columns: FloatArray, eta: float) -> FloatArray:
    """Fit the centres and radii of each feature's three π functions.

    For one feature ``x`` with mean ``m``::

        centres = x[x < m].mean(), m, x[x > m].mean()
        left, right = 2 * (m - centres[0]), 2 * (centres[2] - m)
        radii = left, eta * (left * (x.max() - m) + right * (m - x.min())) / np.ptp(x), right

    Parameters
    ----------
    columns : ndarray of shape (n_features, n_rows)
    eta : float
        Multiplier of the medium set's radius.

    Returns
    -------
    sets : ndarray of shape (n_features, 2, 3)
        The centres, then the radii, of low, medium and high.
    """
    sets = np.ones((len(columns), 2, 3))
    for f in range(len(columns)):
        x = columns[f]
        total = 0.0
        minimum = x[0]
        maximum = x[0]
        for i in range(len(x)):
            total += x[i]
            minimum = min(minimum, x[i])
            maximum = max(maximum, x[i])
        mean = total / len(x)
        tolerance = RELATIVE_TOLERANCE * (maximum - minimum)
        if minimum == maximum:  # a constant is entirely medium: the other centres are two radii away
            sets[f, _CENTRE, _LOW] = minimum - 2
            sets[f, _CENTRE, _MEDIUM] = minimum
            sets[f, _CENTRE, _HIGH] = minimum + 2
            continue
        sum_below = 0.0
        sum_above = 0.0
        n_below = 0.0
        n_above = 0.0
        for i in range(len(x)):
            is_below = x[i] < mean - tolerance
            is_above = x[i] > mean + tolerance
            sum_below += x[i] * is_below
            n_below += is_below
            sum_above += x[i] * is_above
            n_above += is_above
        low_centre = sum_below / n_below
        high_centre = sum_above / n_above
        sets[f, _CENTRE, _LOW] = low_centre
        sets[f, _CENTRE, _MEDIUM] = mean
        sets[f, _CENTRE, _HIGH] = high_centre
        low_radius = 2 * (mean - low_centre)
        high_radius = 2 * (high_centre - mean)
        medium_radius = (
            eta * (low_radius * (maximum - mean) + high_radius * (mean - minimum)) / (maximum - minimum)
        )
        sets[f, _RADIUS, _LOW] = low_radius
        sets[f, _RADIUS, _MEDIUM] = medium_radius
        sets[f, _RADIUS, _HIGH] = high_radius
    return sets


@compile_simd_kernel
def _evaluate_pi_function(r: float) -> float:
    """Evaluate eq. 37 at `r` radii from the centre: 1 - 2r² up to 0.5, then 2(1 - r)² up to 1, then 0."""
    complement = 1 - r if r < 1 - RELATIVE_TOLERANCE else 0.0
    return 1 - 2 * r * r if r <= 0.5 else 2 * complement * complement


@compile_simd_kernel
def _unpack_sets(sets: FloatArray) -> tuple[FloatTriple, FloatTriple]:
    """Return one feature's centres, and the reciprocals of its radii."""
    centres = sets[_CENTRE, _LOW], sets[_CENTRE, _MEDIUM], sets[_CENTRE, _HIGH]
    inverse_radii = 1 / sets[_RADIUS, _LOW], 1 / sets[_RADIUS, _MEDIUM], 1 / sets[_RADIUS, _HIGH]
    return centres, inverse_radii


@compile_simd_kernel
def _fuzzify_value(x: float, centres: FloatTriple, inverse_radii: FloatTriple) -> FloatTriple:
    """Compute the memberships of `x`, normalised to sum to 1 (eq. 40).

    A value outside all three sets is entirely low or entirely high.
    """
    low = _evaluate_pi_function(abs(x - centres[_LOW]) * inverse_radii[_LOW])
    medium = _evaluate_pi_function(abs(x - centres[_MEDIUM]) * inverse_radii[_MEDIUM])
    high = _evaluate_pi_function(abs(x - centres[_HIGH]) * inverse_radii[_HIGH])
    is_outside = low + medium + high == 0
    low = 1.0 if is_outside & (x < centres[_MEDIUM]) else low
    high = 1.0 if is_outside & (x >= centres[_MEDIUM]) else high
    scale = 1 / (low + medium + high)
    return low * scale, medium * scale, high * scale


@compile_simd_kernel
def compute_memberships(columns: FloatArray, sets: FloatArray) -> FloatArray:
    """Compute each value's memberships of low, medium and high.

    Parameters
    ----------
    columns : ndarray of shape (n_features, n_rows)
    sets : ndarray of shape (n_features, 2, 3)
        The result of `fit_fuzzy_sets`.

    Returns
    -------
    memberships : ndarray of shape (n_features, 3, n_rows)
    """
    memberships = np.empty((len(columns), 3, columns.shape[1]))
    for f in range(len(columns)):
        _fuzzify_column(columns[f], sets[f], memberships[f])
    return memberships


@compile_simd_kernel
def _fuzzify_column(x: FloatArray, sets: FloatArray, out: FloatArray) -> None:
    """Write the memberships of `x` into ``out[:, : len(x)]``."""
    centres, inverse_radii = _unpack_sets(sets)
    for i in range(len(x)):
        out[_LOW, i], out[_MEDIUM, i], out[_HIGH, i] = _fuzzify_value(x[i], centres, inverse_radii)


@compile_simd_kernel
def _compute_minima(degree: float, others: FloatTriple) -> FloatTriple:
    return min(degree, others[0]), min(degree, others[1]), min(degree, others[2])


@compile_simd_kernel
def _add_weighted(sums: FloatTriple, terms: FloatTriple, weight: float) -> FloatTriple:
    return sums[0] + terms[0] * weight, sums[1] + terms[1] * weight, sums[2] + terms[2] * weight


@compile_simd_kernel
def compute_fuzzy_joint_frequencies(
    columns: FloatArray,
    sets: FloatArray,
    stored: FloatArray,
    other: FloatArray,
    divided: bool,
    candidates: IntArray,
) -> FloatArray:
    """Compute the joint frequencies of each candidate's fuzzy partition with the fuzzy partition `other`.

    For a candidate with memberships ``P``, of shape (3, n_rows)::

        joint = np.minimum(P[:, None], other)
        table = (joint / joint.sum(axis=(0, 1)) if divided else joint).mean(axis=2)

    Parameters
    ----------
    columns : ndarray of shape (n_features, n_rows)
    sets : ndarray of shape (n_features, 2, 3)
    stored : ndarray of shape (n_features, 3, n_rows) or (0, 3, n_rows)
        Precomputed memberships. If it is empty, they are computed from `columns` and `sets`.
    other : ndarray of shape (3, n_rows)
    divided : bool
        Whether each row's joint memberships are normalised to sum to 1.
    candidates : ndarray of shape (n_candidates,)

    Returns
    -------
    tables : ndarray of shape (n_candidates, 3, 3)
    """
    n = columns.shape[1]
    tables = np.empty((len(candidates), 3, 3))
    for index, f in enumerate(candidates):
        centres, inverse_radii = _unpack_sets(sets[f])
        table = (0.0, 0.0, 0.0), (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
        if len(stored):
            for i in range(n):
                degrees = stored[f, 0, i], stored[f, 1, i], stored[f, 2, i]
                table = _add_joint_memberships(
                    table, degrees, (other[0, i], other[1, i], other[2, i]), divided
                )
        else:
            for i in range(n):
                degrees = _fuzzify_value(columns[f, i], centres, inverse_radii)
                table = _add_joint_memberships(
                    table, degrees, (other[0, i], other[1, i], other[2, i]), divided
                )
        for j, sums in enumerate(table):
            for k, total in enumerate(sums):
                tables[index, j, k] = total / n
    return tables


@compile_simd_kernel
def _add_joint_memberships(
    table: FloatTable3x3, degrees: FloatTriple, other_degrees: FloatTriple, normalize: bool
) -> FloatTable3x3:
    """Return `table` plus one row's joint memberships (eq. 19)."""
    low = _compute_minima(degrees[_LOW], other_degrees)
    medium = _compute_minima(degrees[_MEDIUM], other_degrees)
    high = _compute_minima(degrees[_HIGH], other_degrees)
    weight = 1 / (sum(low) + sum(medium) + sum(high)) if normalize else 1.0
    return (
        _add_weighted(table[_LOW], low, weight),
        _add_weighted(table[_MEDIUM], medium, weight),
        _add_weighted(table[_HIGH], high, weight),
    )


@compile_simd_kernel
def compute_fuzzy_crisp_joint_frequencies(
    columns: FloatArray, sets: FloatArray, candidates: IntArray, codes: CodeArray, n_levels: int
) -> FloatArray:
    """Compute the joint frequencies of each candidate's fuzzy partition with the crisp partition `codes`.

    For a candidate with memberships ``P``, of shape (3, n_rows), that is ``np.eye(n_levels)[:, codes] @ P.T / n_rows``.
    ``P`` is computed one tile of rows at a time.

    Returns
    -------
    tables : ndarray of shape (n_candidates, n_levels, 3)
    """
    n = columns.shape[1]
    tables = np.zeros((len(candidates), n_levels, 3))
    memberships = np.empty((3, _TILE_SIZE))
    for index, f in enumerate(candidates):
        for start in range(0, n, _TILE_SIZE):
            _fuzzify_column(columns[f, start : start + _TILE_SIZE], sets[f], memberships)
            for i, code in enumerate(codes[start : start + _TILE_SIZE]):
                for j in range(3):
                    tables[index, code, j] += memberships[j, i] * (1 / n)
    return tables
