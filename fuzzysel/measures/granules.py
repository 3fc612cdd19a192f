"""The two measures that count the members of Xu's fuzzy neighbourhood granules.

The relation (eq. 7) is 1 - d, where d is the Chebyshev distance on scaled values, so this module works in distances.
A row is in another row's granule (eq. 3) if d <= reach, and its membership is at most a fuzzy decision FD if
d >= 1 - FD. Both conditions reduce to counting the balls that contain a row.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from fuzzysel.core.arrays import (
    TIE_TOLERANCE,
    CodeArray,
    FloatArray,
    IntArray,
    compile_simd_kernel,
    map_column_batches,
    parallel_map,
)
from fuzzysel.core.memory import require_memory
from fuzzysel.measures.balls import ChebyshevBalls, SortedColumns

_BYTES_PER_INTERVAL = 8  # `ChebyshevBalls` stores two uint32 for each ball and feature


def convert_cut_to_radius(cut: float) -> float:
    """Return the largest distance whose relation is positive and at least `cut`."""
    return 1 - max(cut - TIE_TOLERANCE, TIE_TOLERANCE)


class NeighbourhoodConditionalEntropy:
    """The fuzzy neighbourhood conditional entropy E (eq. 9), for a fixed fuzzy decision.

    Parameters
    ----------
    columns : ndarray of shape (n_features, n_rows)
        Scaled values.
    rows : SortedColumns
        `columns`, sorted.
    decision : ndarray of shape (n_rows, n_classes)
        The fuzzy decision FD.
    reach : float
        The radius of a granule.
    """

    def __init__(self, columns: FloatArray, rows: SortedColumns, decision: FloatArray, reach: float) -> None:
        def build_shell(inner_radii: FloatArray) -> list[ChebyshevBalls]:
            """Build one class's outer and inner balls, omitting an empty set. M is the difference of their counts."""
            has_outer = inner_radii <= reach
            has_inner = has_outer & (inner_radii > 0)
            shell = []
            if has_outer.any():
                shell.append(ChebyshevBalls(rows, columns.compress(has_outer, axis=1), reach))
            if has_inner.any():
                shell.append(
                    ChebyshevBalls(rows, columns.compress(has_inner, axis=1), inner_radii[has_inner])
                )
            return shell

        class_radii = 1 - decision.T - TIE_TOLERANCE
        max_balls = 2 * int((class_radii <= reach).sum())
        require_memory(_BYTES_PER_INTERVAL * len(columns) * max_balls, "indexing each class's neighbourhoods")
        self._granules = ChebyshevBalls(rows, columns, reach)
        self._class_shells = [shell for shell in parallel_map(build_shell, list(class_radii)) if shell]
        self._log_table = np.log2(np.arange(len(decision) + 1).clip(1))
        self._n_features = len(columns)

    def compute_candidate_entropies(self, picked: Sequence[int], candidates: IntArray) -> FloatArray:
        """Compute E of the features `picked` plus each candidate in turn, as (n_candidates,)."""
        return self._compute_entropies(lambda balls: balls.count_with_each_candidate(picked, candidates))

    def compute_significances(self) -> tuple[float, FloatArray]:
        """Compute the significance of each feature within the set A of all features.

        Returns
        -------
        full_entropy : float
            E(A).
        significances : ndarray of shape (n_features,)
            E(A - {a}) - E(A), for each feature a.
        """
        [full_entropy] = self.compute_candidate_entropies(range(1, self._n_features), np.zeros(1, np.intp))
        leave_one_out_entropies = self._compute_entropies(ChebyshevBalls.count_without_each_feature)
        return float(full_entropy), leave_one_out_entropies - full_entropy

    def is_refined_by(self, picked: Sequence[int], feature: int) -> bool:
        """Return whether adding `feature` to the non-empty `picked` removes any row from any ball."""
        candidates = np.array(
            [picked[0], feature]
        )  # adding picked[0] again gives the counts of `picked` alone
        ball_sets = [self._granules]
        for shell in self._class_shells:
            ball_sets.extend(shell)
        for balls in ball_sets:
            counts_before, counts_after = balls.count_with_each_candidate(picked, candidates)
            if not np.array_equal(counts_before, counts_after):
                return True
        return False

    def _compute_entropies(self, count_balls: Callable[[ChebyshevBalls], CodeArray]) -> FloatArray:
        """Compute E of each feature subset for which `count_balls` returns counts."""
        granule_sizes = count_balls(self._granules)
        n_subsets = len(granule_sizes)

        def compute_class_term(shell: list[ChebyshevBalls]) -> FloatArray:
            shell_sizes = count_balls(shell[0])
            for inner_balls in shell[1:]:
                shell_sizes -= count_balls(inner_balls)
            kernel = partial(_average_entropy_terms, shell_sizes, granule_sizes, self._log_table)
            return map_column_batches(kernel, np.arange(n_subsets))

        return sum(parallel_map(compute_class_term, self._class_shells), np.zeros(n_subsets))


@compile_simd_kernel
def _average_entropy_terms(
    M: CodeArray, N: CodeArray, log_table: FloatArray, subsets: IntArray
) -> FloatArray:
    """Compute ``(M / N * np.log2(N / M)).mean(axis=1)[subsets]`` for Definition 8's counts, with 0 log 0 = 0.

    The counts are integers, so their logarithms are read from `log_table`.
    """
    means = np.empty(len(subsets))
    for index, s in enumerate(subsets):
        total = 0.0
        for i in range(M.shape[1]):
            total += M[s, i] / N[s, i] * (log_table[N[s, i]] - log_table[M[s, i]])
        means[index] = total / M.shape[1]
    return means


class InclusionDependency:
    """The dependency of FNRS.

    Row j violates the inclusion of row i's granule in i's class if their distance is below both `reach` and
    ``1 - decision[j, y[i]]``.

    Parameters
    ----------
    columns : ndarray of shape (n_features, n_rows)
        Scaled values.
    y : ndarray of shape (n_rows,)
    decision : ndarray of shape (n_rows, n_classes)
        The fuzzy decision FD.
    reach : float
        The radius of a granule, which is inclusive.
    """

    def __init__(self, columns: FloatArray, y: IntArray, decision: FloatArray, reach: float) -> None:
        def build_violation_balls(c: int) -> ChebyshevBalls:
            radii = np.minimum(1 - decision[:, c] - TIE_TOLERANCE, reach)
            has_ball = radii > 0
            class_rows = SortedColumns.from_columns(columns.compress(y == c, axis=1))
            return ChebyshevBalls(class_rows, columns.compress(has_ball, axis=1), radii[has_ball])

        require_memory(
            _BYTES_PER_INTERVAL * len(columns) * decision.size, "indexing each class's neighbourhoods"
        )
        self._class_balls = parallel_map(build_violation_balls, range(decision.shape[1]))
        self._n_rows = len(y)

    def compute_candidate_dependencies(
        self, picked: Sequence[int], candidates: IntArray, degree: float
    ) -> FloatArray:
        """Compute the fraction of rows whose granule is included in their class to at least `degree`.

        Returns
        -------
        dependencies : ndarray of shape (n_candidates,)
            For the features `picked` plus each candidate in turn.
        """
        max_violations = int((1 - degree + TIE_TOLERANCE) * self._n_rows)

        def count_included_rows(balls: ChebyshevBalls) -> IntArray:
            n_violations = balls.count_with_each_candidate(picked, candidates)
            counts: IntArray = (n_violations <= max_violations).sum(axis=1)
            return counts

        class_counts = parallel_map(count_included_rows, self._class_balls)
        dependencies: FloatArray = np.sum(class_counts, axis=0) / self._n_rows
        return dependencies
