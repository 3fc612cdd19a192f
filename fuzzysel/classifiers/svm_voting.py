"""The votes of the one-vs-one support vector machines that SMO fits along a ranking."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fuzzysel.core.arrays import FloatArray, IntArray, compute_batch_size, gen_batches
from fuzzysel.measures.svm_path import POLYNOMIAL_DEGREE, SVMPath

# A margin's error can exceed the violation that is left on the training rows, but seldom by this factor.
_TIE_MARGIN_FACTOR = 2
_MIN_TIE_MARGIN = 1e-9  # covers rounding errors where a solution is exact


@dataclass(frozen=True)
class PrefixMachines:
    """The result of `fit_svm_path`, with its arguments.

    Attributes
    ----------
    path : SVMPath
    columns : ndarray of shape (n_ranked, n_rows)
    class_sizes : ndarray of shape (n_classes,)
    class_costs : ndarray of shape (n_classes,)
    classes : ndarray of shape (n_classes,)
        The class index for each class of `path`.
    sizes : ndarray of shape (n_sizes,)
    kernel : {"linear", "rbf", "poly"}
    gammas : ndarray of shape (n_sizes,)
    """

    path: SVMPath
    columns: FloatArray
    class_sizes: IntArray
    class_costs: FloatArray
    classes: IntArray
    sizes: IntArray
    kernel: str
    gammas: FloatArray

    def has_unique_intercepts(self, size_index: int) -> bool:
        """Return whether every machine at `size_index` has a multiplier strictly between its bounds."""
        alphas = self.path.alphas[size_index]
        is_free = (alphas > 0) & (alphas < self.class_costs.repeat(self.class_sizes)[:, None])
        class_starts = self.class_sizes.cumsum() - self.class_sizes
        has_free_row = np.logical_or.reduceat(is_free, class_starts)
        np.fill_diagonal(has_free_row, True)  # a class has no machine against itself
        return bool((has_free_row | has_free_row.T).all())

    def count_votes(
        self, X: FloatArray, size_index: int, class_order: IntArray
    ) -> tuple[FloatArray, FloatArray, bool]:
        """Count the machines that vote for each class, at one subset size.

        On discrete features, many rows can lie exactly on a decision boundary, where the solver's remaining error would
        decide. A margin within that error is therefore a tie, so that the vote does not depend on the warm start.

        Parameters
        ----------
        X : ndarray of shape (n_test_rows, n_ranked)
        size_index : int
        class_order : ndarray of shape (n_classes,)
            A tied machine votes for the later of its two classes in this order, as in libsvm.

        Returns
        -------
        votes : ndarray of shape (n_test_rows, n_classes)
        margin_sums : ndarray of shape (n_test_rows, n_classes)
            The sum of each class's margins over the other classes.
        has_ties : bool
            Whether any machine is tied on any row.
        """
        n_classes = len(self.classes)
        ranks = class_order.argsort()[self.classes]
        tie_margins = _TIE_MARGIN_FACTOR * self.path.violations[size_index] + _MIN_TIE_MARGIN
        thresholds = tie_margins * np.sign(ranks - ranks[:, None])
        votes = np.empty((n_classes, len(X)))
        margin_sums = np.empty((n_classes, len(X)))
        has_ties = False
        batch_size = compute_batch_size(self.columns.shape[1] + n_classes**2)
        for start, stop in gen_batches(len(X), batch_size):
            margins = self._compute_margins(X[start:stop, : self.sizes[size_index]].T, size_index)
            votes[self.classes, start:stop] = (margins > thresholds[..., None]).sum(axis=1)
            margin_sums[self.classes, start:stop] = margins.sum(axis=1)
            has_ties |= bool((abs(margins) < abs(thresholds)[..., None]).any())
        return votes.T, margin_sums.T, has_ties

    def _compute_margins(self, test_columns: FloatArray, size_index: int) -> FloatArray:
        """Return the margin of each class over each other class, of shape (n_classes, n_classes, n_test_rows)."""
        n_classes = len(self.classes)
        size, n_test_rows = test_columns.shape
        class_terms = np.empty((n_classes, n_classes, n_test_rows))
        class_bounds = pairwise([0, *self.class_sizes.cumsum().tolist()])
        for class_index, (start, stop) in enumerate(class_bounds):
            alphas = self.path.alphas[size_index, start:stop]
            columns = self.columns[:size, start:stop]
            if self.kernel == "linear":
                class_terms[class_index] = (columns @ alphas).T @ test_columns
            else:
                is_support = alphas.any(axis=1)
                kernel_values = self._compute_kernel(
                    columns[:, is_support], test_columns, self.gammas[size_index]
                )
                class_terms[class_index] = alphas[is_support].T @ kernel_values
        return np.asarray(
            class_terms - class_terms.swapaxes(0, 1) + self.path.intercepts[size_index, ..., None]
        )

    def _compute_kernel(self, columns: FloatArray, test_columns: FloatArray, gamma: float) -> FloatArray:
        """Return the values of the non-linear kernel, of shape (n_support_vectors, n_test_rows)."""
        products = columns.T @ test_columns
        if self.kernel == "poly":
            return np.asarray((gamma * products) ** POLYNOMIAL_DEGREE)
        squared_distances = (columns**2).sum(axis=0)[:, None] + (test_columns**2).sum(axis=0) - 2 * products
        return np.asarray(np.exp(-gamma * squared_distances))
