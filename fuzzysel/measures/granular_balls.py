"""Granular balls: clusters from recursive 2-means, their refinement by k-means, and GBNRS's positive region.

A partition is an array `balls` with each row's ball, or `NO_BALL`. Rows enter only through inner products, so one
algorithm serves long data, where they are computed from the features, and wide data, where they are read from a Gram
matrix that is updated when a feature is removed. Ties go by row index, so callers sort the rows canonically.
"""

from typing import NamedTuple

import numpy as np

from fuzzysel.core.arrays import (
    BoolArray,
    CodeArray,
    FloatArray,
    IntArray,
    compile_kernel,
    compile_simd_kernel,
)

NO_BALL = -1
_DISTANCE_TOLERANCE = 1e-9  # squared distances that differ by less are tied; it exceeds the updates' rounding
_MAX_ITERATIONS = 300  # of one k-means
_CATEGORY_PRODUCT = 0.5  # the inner product of equal categories, so that unequal ones are at distance 1
_GATHER_COST = 4  # of an indexed read of the Gram matrix, in contiguous reads
_MAX_GRAM_ROWS = 6000  # a Gram matrix of 288 MB
_MAX_GRAM_ROWS_PER_FEATURE = 20  # with more, products are computed faster than the matrix is updated


class InnerProducts(NamedTuple):
    """The kernels' input: either `gram`, or else `numeric` and `categories`. The unused arrays have no columns.

    Attributes
    ----------
    squared_norms : ndarray of shape (n_rows,)
    gram : ndarray of shape (n_rows, n_rows)
    numeric : ndarray of shape (n_rows, n_numeric)
    categories : ndarray of shape (n_rows, n_nominal)
        Category codes, offset so that no two features share one.
    n_categories : int
        An upper bound of `categories`.
    """

    squared_norms: FloatArray
    gram: FloatArray
    numeric: FloatArray
    categories: CodeArray
    n_categories: int


class FeatureSpace:
    """Rows as points in the Euclidean space of the active features. All features are active at first.

    Parameters
    ----------
    columns : ndarray of shape (n_features, n_rows)
        Scaled values, or category codes.
    levels : ndarray of shape (n_features,)
        Each feature's number of categories, or 0 if it is numeric.
    use_gram : bool, default=False
        Whether to keep the Gram matrix. It changes the cost, and not the results.

    Attributes
    ----------
    is_active : ndarray of shape (n_features,)
    """

    def __init__(self, columns: FloatArray, levels: IntArray, use_gram: bool = False) -> None:
        self.is_active = np.ones(len(columns), bool)
        self._is_nominal = levels > 0
        # Centring reduces the cancellation in distances that are computed from inner products.
        self._columns = columns - np.where(self._is_nominal, 0.0, columns.mean(axis=1))[:, None]
        self._category_offsets = np.cumsum(levels) - levels
        self._n_categories = int(levels.sum())
        self._gram = self._compute_gram() if use_gram else None

    def set_active(self, feature: int, is_active: bool) -> None:
        """Add `feature` to the space, or remove it."""
        weight = float(is_active) - float(self.is_active[feature])
        self.is_active[feature] = is_active
        if self._gram is not None:
            _update_gram(self._gram, self._columns[feature], self._is_nominal[feature], weight)

    def get_inner_products(self) -> InnerProducts:
        """Return the kernels' input for the active features. It is valid until `set_active` is called."""
        empty = np.empty((self._columns.shape[1], 0))
        if self._gram is not None:
            return InnerProducts(self._gram.diagonal().copy(), self._gram, empty, empty.astype(np.uint32), 0)
        numeric = np.ascontiguousarray(self._columns[self.is_active & ~self._is_nominal].T)
        nominal_features = np.flatnonzero(self.is_active & self._is_nominal)
        codes = self._columns[nominal_features].T + self._category_offsets[nominal_features]
        squared_norms = np.square(numeric).sum(axis=1) + _CATEGORY_PRODUCT * len(nominal_features)
        categories = np.ascontiguousarray(codes, np.uint32)
        return InnerProducts(squared_norms, empty, numeric, categories, self._n_categories)

    def _compute_gram(self) -> FloatArray:
        numeric_columns = self._columns[~self._is_nominal]
        gram: FloatArray = numeric_columns.T @ numeric_columns
        for column in self._columns[self._is_nominal]:
            _update_gram(gram, column, True, 1.0)
        return gram


def is_gram_faster(n_rows: int, n_features: int) -> bool:
    """Return whether a Gram matrix fits in memory and speeds up the removal of one feature after another."""
    return n_rows <= min(_MAX_GRAM_ROWS, _MAX_GRAM_ROWS_PER_FEATURE * n_features)


def split_into_balls(products: InnerProducts, y: IntArray, min_purity: float = 1.0) -> IntArray:
    """Split the rows by 2-means until each ball has `min_purity`, or consists of identical rows.

    Returns
    -------
    balls : ndarray of shape (n_rows,)
        Each row's ball, identified by the index of its first row.
    """
    return _split_recursively(products, y, int(y.max()) + 1, float(min_purity))


def compute_positive_balls(products: InnerProducts, y: IntArray) -> IntArray:
    """Compute GBNRS's balls: split until pure, drop single rows, refine by k-means, and drop impure balls.

    Returns
    -------
    balls : ndarray of shape (n_rows,)
        Each row's ball, or `NO_BALL` for a row outside the positive region.
    """
    balls = split_into_balls(products, y)
    balls[np.bincount(balls)[balls] == 1] = NO_BALL
    balls = _run_k_means(products, balls)
    balls[_find_rows_in_impure_balls(balls, y)] = NO_BALL
    return balls


def count_lost_rows(products: InnerProducts, y: IntArray, balls: IntArray) -> int:
    """Assign each row of `balls` to the nearest centre under `products`, and count the rows in impure balls."""
    nearest_balls = _assign_to_centers(products, balls, np.ones(len(y), bool), np.empty(len(y)))
    return int(np.count_nonzero(_find_rows_in_impure_balls(nearest_balls, y)))


@compile_simd_kernel
def _update_gram(gram: FloatArray, column: FloatArray, is_nominal: bool, weight: float) -> None:
    """Compute ``gram += weight * np.outer(column, column)`` in place, or the same with category products."""
    for row in range(len(column)):
        value = column[row]
        if is_nominal:
            for other in range(len(column)):
                gram[row, other] += weight * _CATEGORY_PRODUCT * (value == column[other])
        else:
            for other in range(len(column)):
                gram[row, other] += weight * value * column[other]


@compile_simd_kernel
def _add_products(
    products: InnerProducts, members: CodeArray, rows: CodeArray, weight: float, sums: FloatArray
) -> None:
    """Compute ``sums[:len(rows)] += weight * gram[members][:, rows].sum(axis=0)``.

    For many `rows`, whole rows of the Gram matrix are summed, which uses SIMD.
    Without a Gram matrix the `members` are summed first, so the cost is linear in their number plus that of `rows`.
    """
    squared_norms, gram, numeric, categories, n_categories = products
    if gram.size:
        if len(members) > 2 and _GATHER_COST * len(rows) > len(squared_norms):
            all_sums = np.zeros(len(squared_norms))
            for member in members:
                member_products = gram[member]
                for other in range(len(all_sums)):
                    all_sums[other] += member_products[other]
            for index in range(len(rows)):
                sums[index] += weight * all_sums[rows[index]]
        else:
            for member in members:
                member_products = gram[member]
                for index in range(len(rows)):
                    sums[index] += weight * member_products[rows[index]]
        return
    numeric_sums = np.zeros(numeric.shape[1])
    category_sums = np.zeros(n_categories)
    for member in members:
        for feature in range(numeric.shape[1]):
            numeric_sums[feature] += numeric[member, feature]
        for feature in range(categories.shape[1]):
            category_sums[categories[member, feature]] += _CATEGORY_PRODUCT
    for index in range(len(rows)):
        row = rows[index]
        product = 0.0
        for feature in range(numeric.shape[1]):
            product += numeric_sums[feature] * numeric[row, feature]
        for feature in range(categories.shape[1]):
            product += category_sums[categories[row, feature]]
        sums[index] += weight * product


@compile_kernel
def _seed_bisection(products: InnerProducts, rows: CodeArray, totals: FloatArray) -> BoolArray:
    """Compute ``(X - center) @ (farthest_row - center) > 0`` on `rows`, whose summed products are `totals`.

    The result is all False if the rows are identical.
    """
    size = len(rows)
    center_norm = totals.sum() / size**2
    farthest = 0
    max_distance = -1.0
    for index in range(size):
        distance = products.squared_norms[rows[index]] - 2 * totals[index] / size + center_norm
        if distance > max_distance + _DISTANCE_TOLERANCE:
            farthest = index
            max_distance = distance
    farthest_products = np.zeros(size)
    _add_products(products, rows[farthest : farthest + 1], rows, 1.0, farthest_products)
    is_first = np.empty(size, np.bool_)
    for index in range(size):
        projection = farthest_products[index] - (totals[index] + totals[farthest]) / size + center_norm
        is_first[index] = projection > _DISTANCE_TOLERANCE
    return is_first


@compile_kernel
def _run_two_means(
    products: InnerProducts, rows: CodeArray, totals: FloatArray
) -> tuple[BoolArray, FloatArray]:
    """Bisect `rows`. Return the mask of the first cluster, and each row's summed products with that cluster.

    The sums are updated only by the rows that change cluster. Those of the second cluster are ``totals - sums``.
    """
    size = len(rows)
    is_first = np.zeros(size, np.bool_)
    sums = np.zeros(size)
    is_nearer_first = _seed_bisection(products, rows, totals)
    joined_rows = np.empty(size, np.uint32)
    departed_rows = np.empty(size, np.uint32)
    n_first = 0
    for _ in range(_MAX_ITERATIONS):
        n_joined = 0
        n_departed = 0
        for index in range(size):
            joined_rows[n_joined] = rows[index]
            departed_rows[n_departed] = rows[index]
            n_joined += is_nearer_first[index] > is_first[index]
            n_departed += is_nearer_first[index] < is_first[index]
        n_first += n_joined - n_departed
        if n_joined + n_departed == 0 or n_first == 0 or n_first == size:
            break
        _add_products(products, joined_rows[:n_joined], rows, 1.0, sums)
        _add_products(products, departed_rows[:n_departed], rows, -1.0, sums)

        n_second = size - n_first
        first_norm = 0.0
        second_norm = 0.0
        for index in range(size):
            is_first[index] = is_nearer_first[index]
            first_norm += is_first[index] * sums[index]
            second_norm += (1 - is_first[index]) * (totals[index] - sums[index])
        for index in range(size):
            first_distance = first_norm / n_first**2 - 2 * sums[index] / n_first
            second_distance = second_norm / n_second**2 - 2 * (totals[index] - sums[index]) / n_second
            is_nearer_first[index] = first_distance < second_distance - _DISTANCE_TOLERANCE
    return is_first, sums


@compile_kernel
def _compute_purity(y: IntArray, rows: CodeArray, n_classes: int) -> float:
    """Compute ``np.bincount(y[rows]).max() / len(rows)``."""
    class_counts = np.zeros(n_classes, np.intp)
    max_count = 0
    for row in rows:
        class_counts[y[row]] += 1
        max_count = max(max_count, class_counts[y[row]])
    return max_count / len(rows)


@compile_kernel
def _split_recursively(products: InnerProducts, y: IntArray, n_classes: int, min_purity: float) -> IntArray:
    """Compute `split_into_balls`. A ball inherits its rows' summed products from the 2-means that made it."""
    all_rows = np.empty(len(y), np.uint32)
    for index in range(len(y)):
        all_rows[index] = index
    all_totals = np.zeros(len(y))
    _add_products(products, all_rows, all_rows, 1.0, all_totals)
    balls = np.empty(len(y), np.intp)
    pending = [(all_rows, all_totals)]
    while pending:
        rows, totals = pending.pop()
        for row in rows:
            balls[row] = rows[0]
        if _compute_purity(y, rows, n_classes) >= min_purity:
            continue
        is_first, sums = _run_two_means(products, rows, totals)
        for cluster in (True, False):
            cluster_rows = np.empty(len(rows), np.uint32)
            cluster_totals = np.empty(len(rows))
            size = 0
            for index in range(len(rows)):
                cluster_rows[size] = rows[index]
                cluster_totals[size] = sums[index] if cluster else totals[index] - sums[index]
                size += is_first[index] == cluster
            if 0 < size < len(rows):
                pending.append((cluster_rows[:size], cluster_totals[:size]))
    return balls


@compile_kernel
def _group_by_ball(balls: IntArray) -> tuple[CodeArray, IntArray]:
    """Sort the rows that have a ball by counting. Ball b has ``rows[bounds[b]:bounds[b + 1]]``."""
    bounds = np.zeros(len(balls) + 2, np.intp)
    for ball in balls:
        if ball != NO_BALL:
            bounds[ball + 2] += 1
    for index in range(1, len(bounds)):
        bounds[index] += bounds[index - 1]
    rows = np.empty(bounds[-1], np.uint32)
    for row, ball in enumerate(balls):
        if ball != NO_BALL:
            rows[bounds[ball + 1]] = row
            bounds[ball + 1] += 1
    return rows, bounds


@compile_kernel
def _assign_to_centers(
    products: InnerProducts, balls: IntArray, has_moved: BoolArray, distances: FloatArray
) -> IntArray:
    """Find the nearest centre of each row that has a ball. The lowest ball wins a tie.

    `distances` holds each row's squared distance to its nearest centre, less its squared norm, and is updated.
    Unless ``has_moved[ball]``, the rows of a ball keep that distance and are compared only with the moved centres.
    """
    rows = np.empty(len(balls), np.uint32)
    stale_rows = np.empty(len(balls), np.uint32)
    n_rows = 0
    n_stale = 0
    for row, ball in enumerate(balls):
        if ball != NO_BALL:
            rows[n_rows] = row
            n_rows += 1
            if has_moved[ball]:
                stale_rows[n_stale] = row
                n_stale += 1
                distances[row] = np.inf

    grouped_rows, bounds = _group_by_ball(balls)
    nearest_balls = balls.copy()
    for ball in range(len(balls)):
        members = grouped_rows[bounds[ball] : bounds[ball + 1]]
        if len(members) == 0:
            continue
        member_products = np.zeros(len(members))
        _add_products(products, members, members, 1 / len(members) ** 2, member_products)
        center_norm = member_products.sum()
        compared_rows = rows[:n_rows] if has_moved[ball] else stale_rows[:n_stale]
        cross_terms = np.zeros(len(compared_rows))
        _add_products(products, members, compared_rows, -2 / len(members), cross_terms)
        for index, row in enumerate(compared_rows):
            distance = center_norm + cross_terms[index]
            if distance > distances[row] + _DISTANCE_TOLERANCE:
                continue
            if distance < distances[row] - _DISTANCE_TOLERANCE or ball < nearest_balls[row]:
                distances[row] = distance
                nearest_balls[row] = ball
    return nearest_balls


def _run_k_means(products: InnerProducts, balls: IntArray) -> IntArray:
    """Run Lloyd's algorithm from the partition `balls`. A ball that loses all its rows is dropped."""
    has_moved = np.ones(len(balls), bool)
    distances = np.empty(len(balls))
    for _ in range(_MAX_ITERATIONS):
        nearest_balls = _assign_to_centers(products, balls, has_moved, distances)
        changed_rows = np.flatnonzero(nearest_balls != balls)
        if not len(changed_rows):
            break
        has_moved[:] = False
        has_moved[balls[changed_rows]] = True
        has_moved[nearest_balls[changed_rows]] = True
        balls = nearest_balls
    return balls


def _find_rows_in_impure_balls(balls: IntArray, y: IntArray) -> BoolArray:
    """Return the mask of the rows whose ball has several classes."""
    # The extra entry is the one that `NO_BALL` indexes.
    member_classes = np.empty(len(balls) + 1, y.dtype)
    member_classes[balls] = y
    is_impure = np.zeros(len(balls) + 1, bool)
    is_impure[balls[member_classes[balls] != y]] = True
    is_impure[NO_BALL] = False
    return is_impure[balls]
