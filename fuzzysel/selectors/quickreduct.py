"""The two QuickReduct searches that Maji and Pal (2010) compare with. Equation numbers are theirs."""

from functools import partial

import numpy as np

from fuzzysel.core.arrays import CodeArray, FloatArray, IntArray, map_column_batches
from fuzzysel.core.component import PositiveFloat, PositiveInt
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.notes import Note
from fuzzysel.core.targets import ALL_TASKS
from fuzzysel.measures.dependency import (
    compute_class_dependencies,
    count_positive_region,
    refine_boundary_region,
)
from fuzzysel.preprocessing.binning import TernaryBinningStrategy, discretize_ternary
from fuzzysel.preprocessing.fuzzifying import fuzzify_features
from fuzzysel.selectors.base import Selector
from fuzzysel.selectors.search import ForwardSearch, ScoreIterator, while_gaining


class RoughQuickReduct(Selector):
    """Select a rough-set reduct on three crisp bins for each numeric feature.

    The search adds the feature that gives the highest dependency (Maji and Pal, eq. 3), even without a gain, until
    the dependency equals that of all the features.

    Parameters
    ----------
    partition : {"crisp", "crisp-wide", "equal-width", "equal-frequency"}, default="crisp"
        Edges of the three bins, as in `FInformation`.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    Notes
    -----
    The dependency is the fraction of rows whose block of bins holds one class. A search that stopped at the first
    step without a gain would often keep nothing.

    References
    ----------
    .. [1] Chouchoulas, A.; Shen, Q. (2001). Rough set-aided keyword reduction for text categorization.
       Applied Artificial Intelligence 15, 843–873.
    .. [2] Maji, P.; Pal, S. K. (2010). Feature selection using f-information measures in fuzzy approximation
       spaces. IEEE Transactions on Knowledge and Data Engineering 22, 854–867.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import RoughQuickReduct
    >>> X, y = load_iris(return_X_y=True)
    >>> RoughQuickReduct().fit(X, y).order_.tolist()
    [2, 3, 1, 0]
    """

    partition: TernaryBinningStrategy = "crisp"

    supported_targets = ALL_TASKS
    bins_target = True
    stops_itself = True

    def criterion(self, data: LabeledData, search: ForwardSearch) -> ScoreIterator:
        codes, n_categories = data.memoize(discretize_ternary, self.partition)
        min_boundary_size = _count_inseparable_rows(codes, n_categories, data.y)

        # A row leaves the boundary region once its block (equivalence class) contains only one class.
        boundary_rows = np.arange(data.n_rows)
        blocks = np.zeros(data.n_rows, np.uint32)
        while (
            search.has_pending_forced_features or not search.picked or len(boundary_rows) > min_boundary_size
        ):
            count_rows = partial(count_positive_region, codes, n_categories, boundary_rows, blocks, data.y)
            n_new_positive = map_column_batches(count_rows, search.candidates)
            n_positive = data.n_rows - len(boundary_rows) + n_new_positive
            yield search.spread_out(n_positive / data.n_rows)
            feature = search.picked[-1]
            boundary_rows, blocks = refine_boundary_region(
                codes[feature], n_categories[feature], boundary_rows, blocks, data.y
            )


class FuzzyRoughQuickReduct(Selector):
    """Select a fuzzy-rough reduct on three fuzzy sets for each numeric feature.

    The search adds the feature that gives the highest fuzzy dependency (Maji and Pal, eqs. 11-12), while that
    increases.

    Parameters
    ----------
    eta : float, default=1.5
        Overlap of the fuzzy sets, as in `FInformation`.
    cap : int, default=10
        Maximum number of features to select. Each one triples the cost of a step.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    Notes
    -----
    The dependency is the mean over the rows of max min(P, L(P)), over the intersections P of the selected features'
    sets. L(P) is the maximum over the classes X of the minimum over the rows of max(1 − P, X).

    References
    ----------
    .. [1] Jensen, R.; Shen, Q. (2004). Semantics-preserving dimensionality reduction: rough and
       fuzzy-rough-based approaches. IEEE Transactions on Knowledge and Data Engineering 16, 1457–1471.
    .. [2] Maji, P.; Pal, S. K. (2010). Feature selection using f-information measures in fuzzy approximation
       spaces. IEEE Transactions on Knowledge and Data Engineering 22, 854–867.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import FuzzyRoughQuickReduct
    >>> X, y = load_iris(return_X_y=True)
    >>> FuzzyRoughQuickReduct().fit(X, y).order_.tolist()
    [3, 2]
    """

    eta: PositiveFloat = 1.5
    cap: PositiveInt = 10

    supported_targets = ALL_TASKS
    bins_target = True
    stops_itself = True

    def get_fuzzy_set_overlap(self) -> float:
        return self.eta

    def criterion(self, data: LabeledData, search: ForwardSearch) -> ScoreIterator:
        memberships, feature_offsets = data.memoize(fuzzify_features, self.eta)

        def compute_dependencies(selected: tuple[int, ...]) -> FloatArray:
            return compute_class_dependencies(memberships, feature_offsets, selected, data.y)

        for scores in while_gaining(search, compute_dependencies):
            yield scores
            if len(search.picked) >= self.cap and not search.has_pending_forced_features:
                search.note = Note("search_capped", max_features=self.cap)
                return


def _count_inseparable_rows(codes: CodeArray, n_categories: IntArray, y: IntArray) -> int:
    """Count the rows in the boundary region of all the features."""
    boundary_rows = np.arange(len(y))
    blocks = np.zeros(len(y), np.uint32)
    for feature_codes, n_codes in zip(codes, n_categories, strict=True):
        if not len(boundary_rows):
            break
        boundary_rows, blocks = refine_boundary_region(feature_codes, n_codes, boundary_rows, blocks, y)
    return len(boundary_rows)
